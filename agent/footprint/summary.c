#include "footprint/summary.h"

#include "base/text/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* One of those, or one of headers. A few folders in the home only hold those of tools. */
#define TOOL_FOLDER                                                                                \
    "^(\\Q%s\\E/(?:\\.(?:cache|config|local/share|local/state)/[^/]+|" TOOLS_OWN ")|.*/include)/"

enum {
    MOST_THINGS = 4000,
    MOST_OF_A_TOOL = 3,
    MOST_NEEDS = 200,
    LONGEST_NAME = 300,
};

static const char *const SYSTEM_FOLDERS[] = {
    "/bin",       "/etc", "/gnu/store", "/lib",  "/lib32", "/lib64",
    "/nix/store", "/opt", "/sbin",      "/snap", "/usr",   NULL,
};

/* Those beside the folder of an installed program. */
static const char *const PREFIX_PARTS[] = {"lib",   "lib64", "libexec", "include",
                                           "share", "pkg",   "src",     NULL};

/* Those that every program may know of, and whose times say nothing. */
static const char *const COMMON_FOLDERS[] = {"/",    "/dev", "/dev/shm", "/run",
                                             "/tmp", "/var", "/var/tmp", NULL};

typedef struct {
    const Ledger *ledger;
    const Surroundings *around;
    Arena *arena;
    const char *home;
    GPtrArray *installed;  /* folders of programs and libraries */
    GPtrArray *tool_homes; /* those that variables such as CARGO_HOME name */
    GPtrArray *caches;     /* and such as GOCACHE */
    GRegex *tool_folder;
    GHashTable *on_the_way; /* the set of folders above what was named */
} Summary;

static bool is_common(const Summary *summary, const char *folder)
{
    return g_strv_contains(COMMON_FOLDERS, folder) || g_str_equal(folder, summary->home);
}

static void add_folder(const Summary *summary, GPtrArray *folders, const char *path)
{
    char *real = *path == '/' ? arena_keep(summary->arena, realpath(path, NULL), free) : NULL;
    if (*path == '/' && !is_common(summary, real ?: path)) {
        g_ptr_array_add(folders, real ?: arena_text(summary->arena, path));
    }
}

/* The shims of a version manager, such as pyenv, run scripts from all over its folder. */
static void add_prefix(const Summary *summary, const char *programs)
{
    if (g_str_has_suffix(programs, "/shims")) {
        add_folder(summary, summary->installed, arena_printf(summary->arena, "%s/..", programs));
    }
    const bool is_new = g_str_has_suffix(programs, "/bin") && !files_is_within(programs, "/usr");
    for (const char *const *part = PREFIX_PARTS; is_new && *part != NULL; part++) {
        add_folder(summary, summary->installed,
                   arena_printf(summary->arena, "%s/../%s", programs, *part));
    }
}

/* An interpreter or a toolchain in a home folder is part of the system too. */
static void learn_from_variable(const Summary *summary, const char *entry)
{
    g_autofree char *name = g_strndup(entry, strcspn(entry, "="));
    GPtrArray *folders = g_str_has_suffix(name, "PATH") ? summary->installed
                         : strcasestr(name, "CACHE")    ? summary->caches
                         : strstr(name, "_HOME")        ? summary->tool_homes
                                                        : NULL;
    if (folders == NULL || entry[strlen(name)] == '\0' || g_str_has_prefix(name, "PERFCTL")) {
        return;
    }
    g_auto(GStrv) paths = g_strsplit(entry + strlen(name) + 1, ":", -1);
    for (char **path = paths; *path != NULL; path++) {
        add_folder(summary, folders, *path);
        add_prefix(summary, *path);
    }
}

static void find_tools(const Summary *summary)
{
    for (const char *const *folder = SYSTEM_FOLDERS; *folder != NULL; folder++) {
        g_ptr_array_add(summary->installed, (char *)*folder);
    }
    add_prefix(summary, arena_path(summary->arena, summary->home, ".local/bin"));
    for (char *const *entry = summary->around->env; *entry != NULL; entry++) {
        learn_from_variable(summary, *entry);
    }
    g_autoptr(GList) programs = g_hash_table_get_keys(summary->ledger->programs);
    for (const GList *program = programs; program != NULL; program = program->next) {
        g_autofree char *folder = g_path_get_dirname(program->data);
        add_prefix(summary, folder);
    }
}

static const char *folder_holding(const GPtrArray *folders, const char *path)
{
    for (guint i = 0; i < folders->len; i++) {
        if (files_is_within(path, folders->pdata[i])) {
            return folders->pdata[i];
        }
    }
    return NULL;
}

/* Each build uses other files there. Only in a cache may it also change or drop old ones. */
static char *find_tool_folder(const Summary *summary, const Entry *entry, const Pb__Reached *thing)
{
    const char *cache = folder_holding(summary->caches, entry->name);
    const char *folder = cache ?: folder_holding(summary->tool_homes, entry->name);
    g_autoptr(GMatchInfo) match = NULL;
    if (folder == NULL && g_regex_match(summary->tool_folder, entry->name, 0, &match)) {
        folder = arena_keep(summary->arena, g_match_info_fetch(match, 1), g_free);
    }
    const bool is_cached = cache != NULL || (folder != NULL && strstr(folder, "cache") != NULL);
    const bool spoils = (thing->uses & (PB__USE__WRITE | PB__USE__REMOVE)) && !thing->created;
    return spoils && (!is_cached || S_ISDIR(entry->mode)) ? NULL : (char *)folder;
}

/* Resolving a path and searching for a library both look at folders and links. That tells nothing,
 * unless a patch can have made them. */
static bool is_only_passed(const Summary *summary, const Entry *entry)
{
    const int64_t since_us = summary->around->since_us;
    if (S_ISLNK(entry->mode)) {
        return entry->changed_us <= since_us;
    }
    return S_ISDIR(entry->mode) && (files_is_within(summary->around->work, entry->name) ||
                                    is_common(summary, entry->name) ||
                                    (entry->born_us <= since_us &&
                                     g_hash_table_contains(summary->on_the_way, entry->name)));
}

/* Of what was only watched briefly, no more is known than what was opened. */
static unsigned uses_that_tell(const Summary *summary, const Entry *entry)
{
    const unsigned uses = S_ISDIR(entry->mode) ? entry->uses & ~PB__USE__READ : entry->uses;
    if (entry->is_gone) {
        return entry->mode != 0 ? PB__USE__REMOVE | (uses & PB__USE__READ) : 0;
    }
    if (summary->around->depth == WATCH_CLOSELY) {
        return uses == PB__USE__PROBE && is_only_passed(summary, entry) ? 0 : uses;
    }
    const bool tells_reads = summary->around->activity == PB__ACTIVITY__BUILD && entry->mode != 0;
    return uses & (PB__USE__WRITE | (tells_reads ? PB__USE__READ : 0));
}

/* Where writes are real, it is on the host. */
static bool is_new_folder(const Entry *entry)
{
    return entry->is_new_folder ||
           (*entry->name == '/' && sandbox_kind_of_new(entry->name) == WRITE_CREATED_FOLDER);
}

/* NULL if it does not count. Python compiles a module there when it is first imported. */
static Pb__Reached *describe(const Summary *summary, const Entry *entry)
{
    Pb__Reached thing = PB__REACHED__INIT;
    thing.name = (char *)entry->name;
    thing.uses = uses_that_tell(summary, entry);
    thing.system = folder_holding(summary->installed, entry->name) != NULL;
    thing.changed = entry->changed_us > summary->around->since_us;
    thing.created = entry->mode == 0 && entry->is_own;
    thing.has_is_folder = thing.is_folder = thing.created && is_new_folder(entry);
    thing.has_run = true;
    thing.run = entry->run;
    thing.has_recurs = thing.recurs = entry->recurs;
    const bool writes = (thing.uses & (PB__USE__WRITE | PB__USE__REMOVE)) != 0;
    if (thing.uses == 0 || (thing.system && !writes && summary->around->depth != WATCH_CLOSELY) ||
        strstr(entry->name, "/__pycache__") != NULL ||
        ledger_replaced_above(summary->ledger, entry->name) != NULL) {
        return NULL;
    }
    if (summary->around->activity != PB__ACTIVITY__RUN) {
        thing.tool_folder = find_tool_folder(summary, entry, &thing);
    }
    return arena_keep(summary->arena, g_memdup2(&thing, sizeof thing), g_free);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static char **sorted_keys(Arena *arena, GHashTable *table)
{
    char **keys = arena_keep(arena, g_hash_table_get_keys_as_array(table, NULL), g_free);
    qsort(keys, g_hash_table_size(table), sizeof *keys, compare_names);
    return keys;
}

static char *presentable(Arena *arena, const char *name)
{
    g_autofree char *line = name != NULL ? text_one_line(name) : NULL;
    return line != NULL ? arena_keep(arena, text_shorten(line, LONGEST_NAME), g_free) : NULL;
}

static GPtrArray *list_things(const Summary *summary)
{
    GPtrArray *things = arena_list(summary->arena);
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **name = sorted_keys(summary->arena, summary->ledger->entries); *name; name++) {
        Pb__Reached *thing =
            describe(summary, g_hash_table_lookup(summary->ledger->entries, *name));
        if (thing == NULL) {
            continue;
        }
        thing->name = presentable(summary->arena, thing->name);
        thing->tool_folder = presentable(summary->arena, thing->tool_folder);
        char *group = thing->tool_folder ?: thing->name;
        const unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, group));
        g_hash_table_insert(counts, group, GUINT_TO_POINTER(count + 1));
        if (count < MOST_OF_A_TOOL) {
            g_ptr_array_add(things, thing);
        }
    }
    return things;
}

/* Lets the folder of the longest names stand for them, with the uses of them all. */
static GPtrArray *fold_deepest(Arena *arena, const GPtrArray *things, unsigned depth)
{
    GPtrArray *folded = arena_list(arena);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < things->len; i++) {
        Pb__Reached *thing = things->pdata[i];
        const char *end = thing->name;
        for (unsigned level = 0; end != NULL && level < depth; level++) {
            end = strchr(end + 1, '/');
        }
        if (end != NULL) {
            thing->name = arena_printf(arena, "%.*s/...", (int)(end - thing->name), thing->name);
        }
        Pb__Reached *namesake = g_hash_table_lookup(by_name, thing->name);
        if (namesake != NULL) {
            namesake->uses |= thing->uses;
            namesake->changed |= thing->changed;
            namesake->created &= thing->created;
        } else {
            g_hash_table_insert(by_name, thing->name, thing);
            g_ptr_array_add(folded, thing);
        }
    }
    return folded;
}

static void add_folders_above(GHashTable *folders, const char *path)
{
    bool is_new = *path == '/';
    for (g_autofree char *folder = g_strdup(path); is_new && strrchr(folder, '/') != NULL;) {
        *strrchr(folder, '/') = '\0';
        is_new = g_hash_table_add(folders, g_strdup(folder));
    }
}

static GPtrArray *summarize(const Ledger *ledger, const Surroundings *around)
{
    Arena *arena = ledger->arena;
    const char *given = g_environ_getenv((char **)around->env, "HOME") ?: "/";
    const char *home = arena_keep(arena, realpath(given, NULL), free) ?: given;
    g_autoptr(GHashTable) on_the_way = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GRegex) tool_folder =
        g_regex_new(arena_printf(arena, TOOL_FOLDER, home), G_REGEX_RAW, 0, NULL);
    const Summary summary = {ledger,
                             around,
                             arena,
                             home,
                             arena_list(arena),
                             arena_list(arena),
                             arena_list(arena),
                             tool_folder,
                             on_the_way};
    find_tools(&summary);
    for (char **name = sorted_keys(arena, ledger->entries); *name != NULL; name++) {
        add_folders_above(on_the_way, *name);
    }
    GPtrArray *things = list_things(&summary);
    for (unsigned depth = LONGEST_NAME / 10; things->len > MOST_THINGS && depth-- > 0;) {
        things = fold_deepest(arena, things, depth);
    }
    return things;
}

Pb__Footprint *summary_footprint(const Ledger *ledger, const Surroundings *around)
{
    Arena *arena = ledger->arena;
    Pb__Footprint *footprint = arena_value(arena, Pb__Footprint, PB__FOOTPRINT__INIT);
    const GPtrArray *things = summarize(ledger, around);
    footprint->has_activity = true;
    footprint->activity = around->activity;
    footprint->has_runs = true;
    footprint->runs = ledger->runs;
    footprint->things = (Pb__Reached **)things->pdata;
    footprint->n_things = things->len;
    if (around->depth != WATCH_CLOSELY) {
        return footprint;
    }
    footprint->looks = sorted_keys(arena, ledger->looks);
    footprint->n_looks = MIN(g_hash_table_size(ledger->looks), MOST_THINGS);
    for (size_t i = 0; i < footprint->n_looks; i++) {
        footprint->looks[i] = presentable(arena, footprint->looks[i]);
    }
    footprint->flushes = ledger->flushes;
    footprint->used_io_uring = ledger->used_io_uring;
    footprint->unfinished =
        (char *)(ledger->calls == 0 ? "the host forbids seccomp" : ledger->blind);
    return footprint;
}

static void add_need(GPtrArray *paths, const char *path)
{
    if (paths->len < MOST_NEEDS && g_utf8_validate(path, -1, NULL)) {
        g_ptr_array_add(paths, (char *)path);
    }
}

Pb__Needs *summary_needs(const Ledger *ledger, Pb__Activity activity)
{
    Arena *arena = ledger->arena;
    Pb__Needs *needs = arena_value(arena, Pb__Needs, PB__NEEDS__INIT);
    GPtrArray *sockets = arena_list(arena);
    GPtrArray *files = arena_list(arena);
    GPtrArray *folders = arena_list(arena);
    for (char **name = sorted_keys(arena, ledger->entries); *name != NULL; name++) {
        const Entry *entry = g_hash_table_lookup(ledger->entries, *name);
        const bool writes = (entry->uses & PB__USE__WRITE) != 0;
        needs->writes |= writes;
        if (!entry->is_own && (S_ISSOCK(entry->mode) || (S_ISREG(entry->mode) && writes))) {
            add_need(S_ISSOCK(entry->mode) ? sockets : files, *name);
        }
    }
    for (char **name = sorted_keys(arena, ledger->unwritable); *name != NULL; name++) {
        add_need(folders, *name);
    }
    needs->activity = activity;
    needs->network = ledger->used_network || ledger->calls == 0 || ledger->blind != NULL;
    needs->sockets = (char **)sockets->pdata;
    needs->n_sockets = sockets->len;
    needs->files = (char **)files->pdata;
    needs->n_files = activity == PB__ACTIVITY__RUN ? files->len : 0;
    needs->folders = (char **)folders->pdata;
    needs->n_folders = folders->len;
    return needs;
}
