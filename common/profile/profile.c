#include "profile/profile.h"

#include "base/text/lexicon.h"
#include "base/text/units.h"
#include "profile/code_lines.h"
#include "profile/names.h"
#include "profile/threads.h"

#include <math.h>
#include <string.h>

/* What a function or a text takes beside its bytes. */
#define ENTRY_OVERHEAD 128

typedef struct {
    const char *symbol, *module;
    uint64_t address;
} FunctionKey;

struct ProfileIndex {
    GStringChunk *texts;
    GHashTable *functions; /* FunctionKey to FunctionId */
    GHashTable *lines;     /* CodeLine to LineId */
    GHashTable *threads;   /* tid to ProfileThread */
    uint32_t function_capacity;
    GHashTable *known_texts;
    size_t name_bytes, node_count;
};

static guint key_hash(gconstpointer pointer)
{
    const FunctionKey *key = pointer;
    return lexicon_hash(key->symbol) + (guint)key->address;
}

static gboolean key_equal(gconstpointer left, gconstpointer right)
{
    const FunctionKey *a = left;
    const FunctionKey *b = right;
    return a->address == b->address && strcmp(a->symbol, b->symbol) == 0 &&
           g_strcmp0(a->module, b->module) == 0;
}

static guint line_hash(gconstpointer pointer)
{
    const CodeLine *line = pointer;
    return (line->function * 8191 + line->number) ^ g_direct_hash(line->file);
}

static gboolean line_equal(gconstpointer left, gconstpointer right)
{
    const CodeLine *a = left;
    const CodeLine *b = right;
    return a->function == b->function && a->number == b->number && a->file == b->file;
}

static void thread_free(gpointer pointer)
{
    ProfileThread *thread = pointer;
    call_tree_free(thread->tree);
    thread_forget_lines(thread);
    g_free(thread);
}

Profile *profile_new(ProfileUnit unit)
{
    Profile *profile = g_new0(Profile, 1);
    profile->unit = unit;
    profile->warnings = g_ptr_array_new_with_free_func(g_free);
    profile->totals = g_array_new(false, false, sizeof(ProfileTotal));
    profile->lines = g_array_new(false, false, sizeof(CodeLine));
    profile->threads = g_ptr_array_new();
    profile->index = g_new0(struct ProfileIndex, 1);
    profile->index->texts = g_string_chunk_new(16 * 1024);
    profile->index->known_texts = g_hash_table_new(lexicon_hash, g_str_equal);
    profile->index->functions = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
    profile->index->lines = g_hash_table_new_full(line_hash, line_equal, g_free, NULL);
    profile->index->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
    return profile;
}

void profile_free(Profile *profile)
{
    if (profile == NULL) {
        return;
    }
    g_hash_table_unref(profile->index->functions);
    g_hash_table_unref(profile->index->lines);
    g_hash_table_unref(profile->index->threads);
    g_hash_table_unref(profile->index->known_texts);
    g_string_chunk_free(profile->index->texts);
    g_free(profile->index);
    g_ptr_array_unref(profile->threads);
    g_ptr_array_unref(profile->warnings);
    g_array_unref(profile->totals);
    g_array_unref(profile->lines);
    g_free(profile->functions);
    g_free(profile);
}

static char *keep_text(Profile *profile, const char *text)
{
    profile->index->name_bytes += strlen(text) + ENTRY_OVERHEAD;
    return g_string_chunk_insert(profile->index->texts, text);
}

const char *profile_text(Profile *profile, const char *text)
{
    char *kept = text != NULL ? g_hash_table_lookup(profile->index->known_texts, text) : NULL;
    if (text != NULL && kept == NULL) {
        g_hash_table_add(profile->index->known_texts, kept = keep_text(profile, text));
    }
    return kept;
}

/* Takes `text`, and returns `usual` if that is the same, as it is for most C functions. */
static const char *keep_name(Profile *profile, char *text, const char *usual)
{
    g_autofree char *owned = text;
    return strcmp(owned, usual) == 0 ? usual : keep_text(profile, owned);
}

FunctionId profile_intern_at(Profile *profile, const char *symbol, const char *module,
                             uint64_t address)
{
    struct ProfileIndex *index = profile->index;
    FunctionKey key = {symbol, module, address};
    gpointer found = NULL;
    if (g_hash_table_lookup_extended(index->functions, &key, NULL, &found)) {
        return GPOINTER_TO_UINT(found);
    }
    if (profile->function_count == index->function_capacity) {
        index->function_capacity = MAX(64, index->function_capacity * 2);
        profile->functions = g_renew(Function, profile->functions, index->function_capacity);
    }
    key.symbol = keep_text(profile, symbol);
    key.module = profile_text(profile, module);
    Function function = {.symbol = key.symbol, .module = key.module, .address = address};
    function.name = keep_name(profile, name_demangle(symbol), function.symbol);
    function.normalized = keep_name(profile, name_normalize(function.name), function.name);

    FunctionId id = profile->function_count++;
    profile->functions[id] = function;
    g_hash_table_insert(index->functions, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(id));
    return id;
}

FunctionId profile_intern(Profile *profile, const char *symbol, const char *module)
{
    return profile_intern_at(profile, symbol, module, 0);
}

LineId profile_line(Profile *profile, FunctionId function, const char *file, uint32_t number)
{
    if (file == NULL || *file == '\0' || number == 0) {
        return LINE_NONE;
    }
    const CodeLine line = {function, number, profile_text(profile, file)};
    gpointer id = NULL;
    if (!g_hash_table_lookup_extended(profile->index->lines, &line, NULL, &id)) {
        id = GUINT_TO_POINTER(profile->lines->len);
        g_array_append_val(profile->lines, line);
        g_hash_table_insert(profile->index->lines, g_memdup2(&line, sizeof line), id);
        profile->index->name_bytes += ENTRY_OVERHEAD;
    }
    return GPOINTER_TO_UINT(id);
}

ProfileThread *profile_thread(Profile *profile, uint32_t tid, uint32_t pid)
{
    ProfileThread *thread = g_hash_table_lookup(profile->index->threads, GUINT_TO_POINTER(tid));
    if (thread == NULL) {
        thread = g_new(ProfileThread, 1);
        *thread = (ProfileThread){.tid = tid, .pid = pid, .name = "", .tree = call_tree_new()};
        g_hash_table_insert(profile->index->threads, GUINT_TO_POINTER(tid), thread);
        g_ptr_array_add(profile->threads, thread);
    }
    return thread;
}

void profile_warn(Profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(profile->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void profile_add_total(Profile *profile, const char *name, ProfileUnit unit, double value)
{
    const ProfileTotal total = {profile_text(profile, name), unit, value};
    g_array_append_val(profile->totals, total);
}

double profile_total(const Profile *profile, const char *name)
{
    for (unsigned i = 0; i < profile->totals->len; i++) {
        const ProfileTotal *total = &g_array_index(profile->totals, ProfileTotal, i);
        if (g_str_equal(total->name, name)) {
            return total->value;
        }
    }
    return NAN;
}

bool profile_check_size(const Profile *profile, GError **error)
{
    if (profile->threads->len > PROFILE_MAX_THREADS) {
        return error_set(error, ERROR_INPUT, "there are more threads than the limit of %s",
                         units_count(PROFILE_MAX_THREADS).text);
    }
    return profile->index->name_bytes <= PROFILE_MAX_NAME_BYTES ||
           error_set(error, ERROR_INPUT, "the names take more than the limit of %s",
                     units_bytes((double)PROFILE_MAX_NAME_BYTES).text);
}

bool profile_count_nodes(Profile *profile, uint32_t added, GError **error)
{
    profile->index->node_count += added;
    return profile->index->node_count <= PROFILE_MAX_NODES || call_tree_refuse_size(error);
}

static void thread_sum(ProfileThread *thread)
{
    call_tree_sum(thread->tree);
    thread->active = thread->tree->nodes[NODE_ROOT].active;
    thread->idle = 0;
    thread->preempted = 0;
    for (NodeId id = 0; id < thread->tree->count; id++) {
        thread->idle += thread->tree->nodes[id].idle;
        thread->preempted += thread->tree->nodes[id].preempted;
    }
}

static void move_main_first(GPtrArray *threads)
{
    for (unsigned i = 0; i < threads->len; i++) {
        const ProfileThread *thread = threads->pdata[i];
        if (thread->tid == thread->pid) {
            g_ptr_array_insert(threads, 0, g_ptr_array_steal_index(threads, i));
            return;
        }
    }
}

bool profile_finish(Profile *profile, GError **error)
{
    uint64_t nodes = 0;
    double total = 0;
    unsigned kept = 0;
    for (unsigned i = 0; i < profile->threads->len; i++) {
        ProfileThread *thread = profile->threads->pdata[i];
        if (thread->tree->count > 1) {
            thread_sum(thread);
            nodes += thread->tree->count - 1;
            total += thread->tree->nodes[NODE_ROOT].total;
            profile->threads->pdata[kept++] = thread;
        }
    }
    g_ptr_array_set_size(profile->threads, (int)kept);
    if (kept == 0) {
        return error_set(error, ERROR_INPUT, "the profile holds no stacks");
    }
    if (nodes > PROFILE_MAX_NODES) {
        return call_tree_refuse_size(error);
    }
    if (!isfinite(total)) {
        return error_set(error, ERROR_INPUT, "the weights are too large to add up");
    }
    move_main_first(profile->threads);
    roles_assign(profile);
    return true;
}

const char *function_name(const Function *function, Naming naming)
{
    if (naming == NAMING_SYMBOL) {
        return function->symbol;
    }
    return naming == NAMING_DEMANGLED ? function->name : function->normalized;
}

FunctionId *profile_namesakes(const Profile *profile, Naming naming)
{
    FunctionId *firsts = g_new(FunctionId, profile->function_count + 1);
    g_autoptr(GHashTable) seen = g_hash_table_new(lexicon_hash, g_str_equal);
    for (FunctionId id = 0; id < profile->function_count; id++) {
        const char *name = function_name(&profile->functions[id], naming);
        const FunctionId *first = g_hash_table_lookup(seen, name);
        firsts[id] = first != NULL ? *first : id;
        if (first == NULL) {
            g_hash_table_insert(seen, (gpointer)name, &firsts[id]);
        }
    }
    return firsts;
}

const char *profile_unit_name(ProfileUnit unit)
{
    static const char *const names[PROFILE_UNIT_COUNT] = {"ns",          "samples",      "bytes",
                                                          "allocations", "instructions", "events"};
    return names[unit];
}
