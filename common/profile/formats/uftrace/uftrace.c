/* The files are scanned into trees of raw addresses. Only then are names looked up, once for each
 * address, and in a fixed order, so that a recording always gives the same profile. */
#include "profile/formats/formats.h"

#include "base/text/units.h"
#include "profile/formats/uftrace/jumps.h"
#include "profile/formats/uftrace/scan.h"
#include "profile/sources.h"

#include <inttypes.h>

#define LOST_NAME "<lost records>"
#define UNKNOWN_NAME "<unknown caller>"
#define STUB_MODULE "[library calls]"

/* Of each kind; a recording may have thousands of threads. */
#define MAX_WARNINGS 8

typedef struct {
    Profile *profile;
    const Tasks *tasks;
    Resolver *resolver;
    GHashTable *scans;      /* tid to Scan */
    GHashTable *build_ids;  /* a module's path to its build */
    GHashTable *unresolved; /* the paths of modules with nameless functions; "" for no module */
    bool has_own_calls;     /* other than into libraries */
} Reader;

static FunctionId intern_address(Reader *reader, const Scan *scan, uint64_t key)
{
    uint64_t time = g_array_index(scan->replayed.epochs, uint64_t, KEY_EPOCH(key));
    Resolved found = resolver_find(reader->resolver, scan->task->pid, time, KEY_ADDRESS(key));
    const Symbol *symbol = found.symbol;
    reader->has_own_calls |= symbol == NULL || !symbol->is_stub;
    if (symbol == NULL) {
        g_hash_table_add(reader->unresolved, found.module != NULL ? found.module->path : "");
        g_autofree char *name = g_strdup_printf("<%" PRIx64 ">", KEY_ADDRESS(key));
        return profile_intern(reader->profile, name, NULL);
    }
    const char *module = symbol->is_stub ? STUB_MODULE : found.module->path;
    g_hash_table_insert(reader->build_ids, found.module->path, found.module->build_id);
    FunctionId id = profile_intern_at(reader->profile, symbol->name, module, symbol->address);
    reader->profile->functions[id].file = profile_text(reader->profile, symbol->file);
    reader->profile->functions[id].line = symbol->line;
    return id;
}

/* The key of an unseen frame: from its exit, or else from the stack that was forked, in which case
 * `*scan` becomes the parent's. 0 if neither says. */
static uint64_t identify_unseen(const Reader *reader, const Scan **scan, uint64_t key)
{
    const Task *task = (*scan)->task;
    UnseenFrame frame = g_array_index((*scan)->replayed.unseen, UnseenFrame, KEY_ADDRESS(key));
    const Scan *parent = g_hash_table_lookup(reader->scans, GUINT_TO_POINTER(task->parent_tid));
    if (frame.key != 0 || !frame.is_inherited || parent == NULL) {
        return frame.key;
    }
    const GArray *stack = g_hash_table_lookup(parent->replayed.forks, GUINT_TO_POINTER(task->tid));
    *scan = parent;
    return stack != NULL && frame.depth < stack->len ? g_array_index(stack, uint64_t, frame.depth)
                                                     : 0;
}

static FunctionId intern_key(Reader *reader, const Scan *scan, uint64_t key)
{
    for (unsigned left = g_hash_table_size(reader->scans); left > 0; left--) {
        if (KEY_EPOCH(key) == EPOCH_SPECIAL && key != KEY_LOST) {
            key = identify_unseen(reader, &scan, key);
        }
        if (key == 0 || key == KEY_LOST) {
            break;
        }
        if (KEY_EPOCH(key) != EPOCH_SPECIAL) {
            return intern_address(reader, scan, key);
        }
    }
    return profile_intern(reader->profile, key == KEY_LOST ? LOST_NAME : UNKNOWN_NAME, NULL);
}

/* Gives the scanned tree the profile's functions. Where two keys turn out to be one function, as
 * after a dlopen, their nodes have to be merged. */
static void name_calls(Reader *reader, Scan *scan, ProfileThread *thread)
{
    const GArray *keys = scan->replayed.keys;
    g_autofree FunctionId *functions = g_new(FunctionId, keys->len);
    g_autoptr(GHashTable) distinct = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < keys->len; i++) {
        functions[i] = intern_key(reader, scan, g_array_index(keys, uint64_t, i));
        g_hash_table_add(distinct, GUINT_TO_POINTER(functions[i]));
    }
    g_autoptr(CallTree) tree = g_steal_pointer(&scan->replayed.tree);
    if (g_hash_table_size(distinct) < keys->len) {
        call_tree_add(thread->tree, tree, functions, NULL);
        return;
    }
    for (NodeId id = 1; id < tree->count; id++) {
        tree->nodes[id].function = functions[tree->nodes[id].function];
    }
    call_tree_free(thread->tree);
    thread->tree = g_steal_pointer(&tree);
}

static void add_thread(Reader *reader, Scan *scan)
{
    const Task *task = scan->task;
    ProfileThread *thread = profile_thread(reader->profile, task->tid, task->pid);
    const Image *image = tasks_image_at(reader->tasks, task->pid, UINT64_MAX);
    g_autofree char *program = image != NULL ? g_path_get_basename(image->program) : g_strdup("");
    thread->name = profile_text(reader->profile, task->name != NULL ? task->name->str : program);
    reader->profile->lost_records += scan->replayed.lost;
    name_calls(reader, scan, thread);
}

/* Whether the thread was left inside a call that is not meant to return. */
static bool called_exit(Reader *reader, const Scan *scan)
{
    static const char *const exits[] = {"exit",         "_exit",  "_Exit",  "quick_exit", "abort",
                                        "pthread_exit", "execl",  "execle", "execlp",     "execv",
                                        "execve",       "execvp", NULL};
    FunctionId innermost = intern_key(reader, scan, scan->replayed.innermost);
    return g_strv_contains(exits, reader->profile->functions[innermost].symbol);
}

/* Whether nobody waited for the thread, so that it ended with its process. */
static bool outlived_main(const Reader *reader, const Task *task)
{
    const Scan *first = g_hash_table_lookup(reader->scans, GUINT_TO_POINTER(task->pid));
    return task->tid != task->pid && first != NULL && task->last_time >= first->replayed.last_time;
}

/* NULL if the thread's file ended as it should. */
static char *describe_ending(Reader *reader, const Scan *scan)
{
    static const char *const faults[] = {
        [SCAN_CUT_SHORT] = "is truncated",
        [SCAN_DAMAGED] = "is damaged",
        [SCAN_UNREADABLE] = "cannot be read",
    };
    const Task *task = scan->task;
    if (scan->ending != SCAN_WHOLE) {
        return g_strdup_printf("%u.dat %s at byte %s; the calls before that are shown", task->tid,
                               faults[scan->ending], units_count(scan->used).text);
    }
    const Replayed *replayed = &scan->replayed;
    if (scan->size == 0) {
        return g_strdup_printf("%u.dat is truncated to nothing", task->tid);
    }
    if (replayed->open_calls == 0 || outlived_main(reader, task) || called_exit(reader, scan)) {
        return NULL;
    }
    return g_strdup_printf(
        "thread %u ends with %u call%s still open, counted through its last %s "
        "on the CPU: it ended there, or its file is truncated, or it left them by "
        "longjmp or a switch of stacks, which makes its later stacks false",
        task->tid, replayed->open_calls, replayed->open_calls == 1 ? "" : "s",
        units_duration((double)replayed->tail).text);
}

static void warn_of_endings(Reader *reader, const GArray *scans)
{
    unsigned count = 0;
    for (unsigned i = 0; i < scans->len; i++) {
        g_autofree char *ending = describe_ending(reader, &g_array_index(scans, Scan, i));
        if (ending != NULL && ++count <= MAX_WARNINGS) {
            profile_warn(reader->profile, "%s", ending);
        }
    }
    if (count > MAX_WARNINGS) {
        profile_warn(reader->profile, "%u more threads end early", count - MAX_WARNINGS);
    }
}

static void warn_of_gaps(const Reader *reader)
{
    Profile *profile = reader->profile;
    if (profile->lost_records > 0) {
        profile_warn(profile,
                     "uftrace lost %" PRIu64 " records; their time is shown as " LOST_NAME
                     ". Record with a larger --buffer or a time filter",
                     profile->lost_records);
    }
    if (reader->tasks->lost_switches > 0) {
        profile_warn(profile,
                     "uftrace lost %" PRIu64 " context switches, so self times include "
                     "some waiting",
                     reader->tasks->lost_switches);
    }
    if (reader->tasks->has_broken_switches) {
        profile_warn(
            profile,
            "a perf-cpuN.dat file is truncated or damaged, so self times may include some waiting");
    }
    g_autoptr(GList) modules =
        g_list_sort(g_hash_table_get_keys(reader->unresolved), (GCompareFunc)g_strcmp0);
    unsigned count = 0;
    for (GList *module = modules; module != NULL && count++ < MAX_WARNINGS; module = module->next) {
        const char *path = module->data;
        profile_warn(profile, "some functions%s%s have no symbols, and are shown as addresses",
                     *path != '\0' ? " of " : "", path);
    }
    if (reader->tasks->first_pid == 0) {
        profile_warn(profile, "task.txt is missing or truncated, so the program is unknown. Copy "
                              "the whole folder, or record again");
    }
    if (!reader->has_own_calls) {
        profile_warn(profile, "only library calls were recorded, as the program has no "
                              "instrumented functions. Build it with -pg");
    }
}

static bool reaches_depth(const CallTree *tree, unsigned depth)
{
    for (NodeId id = depth; id < tree->count; id++) {
        if (tree->nodes[id].depth == depth) {
            return true;
        }
    }
    return false;
}

static void warn_of_depth(Profile *profile, unsigned max_depth)
{
    for (unsigned i = 0; i < profile->threads->len && max_depth > 0; i++) {
        const ProfileThread *thread = profile->threads->pdata[i];
        if (reaches_depth(thread->tree, max_depth)) {
            profile_warn(profile,
                         "stacks reach the recording's limit of %s calls (uftrace's --max-stack), "
                         "so any deeper calls count as their caller's self time",
                         units_count(max_depth).text);
            return;
        }
    }
}

static bool refuse_no_calls(uint64_t min_time_ns, GError **error)
{
    if (min_time_ns > 0) {
        return error_set(error, ERROR_INPUT,
                         "the recording holds no instrumented calls of %s or longer. Lower the "
                         "time filter, and check that the program was built with -pg",
                         units_duration((double)min_time_ns).text);
    }
    return error_set(error, ERROR_INPUT,
                     "the recording holds no instrumented calls. Build the program with -pg (for "
                     "Rust, -Z instrument-mcount) and record again");
}

static bool add_threads(Reader *reader, GArray *scans, GError **error)
{
    for (unsigned i = 0; i < scans->len; i++) {
        Scan *scan = &g_array_index(scans, Scan, i);
        g_hash_table_insert(reader->scans, GUINT_TO_POINTER(scan->task->tid), scan);
    }
    for (unsigned i = 0; i < scans->len; i++) {
        add_thread(reader, &g_array_index(scans, Scan, i));
    }
    warn_of_endings(reader, scans);
    if (reader->profile->function_count == 0 && reader->profile->warnings->len > 0) {
        return error_set(error, ERROR_INPUT, "the recording holds no calls: %s",
                         (const char *)reader->profile->warnings->pdata[0]);
    }
    warn_of_gaps(reader);
    return reader->profile->function_count > 0 ||
           refuse_no_calls(reader->profile->min_time_ns, error);
}

static bool check_thread(const Profile *profile, const CallTree *tree, Jumps *jumps,
                         GHashTable *left, GError **error)
{
    const CallNode *nodes = tree->nodes;
    for (NodeId id = 1; id < tree->count; id++) {
        const NodeId caller = jumps_true_caller(jumps, tree, id);
        if (caller == NODE_NONE) {
            continue;
        }
        if (left == NULL) {
            const Function *functions = profile->functions;
            return error_set(
                error, ERROR_INPUT,
                "the trace has false stacks: %s calls %s, but it is recorded under %s. "
                "The program jumps out of functions or switches between stacks, as "
                "longjmp and coroutines do, and uftrace did not follow. Take samples "
                "instead, with `perfctl profile --kind cpu`",
                functions[nodes[caller].function].name, functions[nodes[id].function].name,
                functions[nodes[nodes[id].parent].function].name);
        }
        for (NodeId frame = nodes[id].parent; frame != caller; frame = nodes[frame].parent) {
            g_hash_table_add(left, g_strdup(profile->functions[nodes[frame].function].normalized));
        }
    }
    return true;
}

/* uftrace never catches up after a jump, so only a thread that ends with open calls has had one. */
static bool check_stacks(const Reader *reader, GHashTable *left, GError **error)
{
    const Profile *profile = reader->profile;
    g_autoptr(Jumps) jumps = jumps_new(profile, reader->build_ids);
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const ProfileThread *thread = profile->threads->pdata[i];
        const Scan *scan = g_hash_table_lookup(reader->scans, GUINT_TO_POINTER(thread->tid));
        if (scan->replayed.open_calls > 0 &&
            !check_thread(profile, thread->tree, jumps, left, error)) {
            return false;
        }
    }
    return true;
}

Profile *uftrace_read(const char *folder, const ProfileOptions *options, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Recording *recording = recording_open(arena, folder, error);
    const Tasks *tasks = recording != NULL ? tasks_read(recording, error) : NULL;
    if (tasks == NULL) {
        return NULL;
    }
    uint64_t min_time = options->min_time_ns > 0 ? options->min_time_ns : recording->min_time_ns;
    Resolver *resolver = resolver_new(recording, tasks, options->moved);
    g_autoptr(GArray) scans = scan_files(recording, tasks, resolver, min_time, error);
    if (scans == NULL) {
        return NULL;
    }
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_NS);
    profile->min_time_ns = MAX(min_time, recording->min_time_ns);
    g_autoptr(GHashTable) by_tid = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) build_ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) unresolved = g_hash_table_new(g_str_hash, g_str_equal);
    Reader reader = {profile, tasks, resolver, by_tid, build_ids, unresolved, false};
    if (!add_threads(&reader, scans, error) ||
        !check_stacks(&reader, options->jumped_out_of, error)) {
        return NULL;
    }
    warn_of_depth(profile, recording->max_depth);
    if (!options->skip_sources) {
        sources_locate(profile, build_ids);
    }
    return g_steal_pointer(&profile);
}
