#include "footprint/summary.h"

#include "base/text/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MOST_THINGS = 4000, /* of the system's, and again of others */
    LONGEST_NAME = 300,
};

static const char *const SYSTEM_FOLDERS[] = {
    "/bin",       "/etc", "/gnu/store", "/lib",  "/lib32", "/lib64",
    "/nix/store", "/opt", "/sbin",      "/snap", "/usr",   NULL,
};

/* Those that every program may know of, and whose times say nothing. */
static const char *const COMMON_FOLDERS[] = {"/",    "/dev", "/dev/shm", "/run",
                                             "/tmp", "/var", "/var/tmp", NULL};

static const char *const STREAMS[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr", NULL};

typedef struct {
    const Ledger *ledger;
    const Surroundings *around;
    Arena *arena;
    GPtrArray *installed;   /* folders of programs and libraries */
    GHashTable *on_the_way; /* the set of folders above what the run named */
} Summary;

static bool is_within(const char *path, const char *folder)
{
    const size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

static bool is_within_any(const char *path, char *const *folders)
{
    while (*folders != NULL && !is_within(path, *folders)) {
        folders++;
    }
    return *folders != NULL;
}

static void add_installed(const Summary *summary, const char *folder)
{
    char *real = *folder == '/' ? arena_keep(summary->arena, realpath(folder, NULL), free) : NULL;
    if (real != NULL && !g_strv_contains(COMMON_FOLDERS, real) &&
        g_strcmp0(real, g_environ_getenv((char **)summary->around->env, "HOME")) != 0) {
        g_ptr_array_add(summary->installed, real);
    }
}

/* An interpreter or a toolchain in a home folder is part of the system too. */
static void find_installed(const Summary *summary)
{
    char **env = (char **)summary->around->env;
    for (const char *const *folder = SYSTEM_FOLDERS; *folder != NULL; folder++) {
        g_ptr_array_add(summary->installed, (char *)*folder);
    }
    g_auto(GStrv) libraries = g_strsplit(g_environ_getenv(env, "LD_LIBRARY_PATH") ?: "", ":", -1);
    for (char **folder = libraries; *folder != NULL; folder++) {
        add_installed(summary, *folder);
    }
    g_auto(GStrv) programs = g_strsplit(g_environ_getenv(env, "PATH") ?: "", ":", -1);
    for (char **folder = programs; *folder != NULL; folder++) {
        add_installed(summary, *folder);
        add_installed(summary, arena_printf(summary->arena, "%s/../lib", *folder));
    }
}

static bool is_installed(const Summary *summary, const char *path)
{
    return is_within_any(path, (char *const *)summary->installed->pdata) &&
           !is_within(path, summary->around->work);
}

static void add_folders_above(GHashTable *folders, const char *path)
{
    bool is_new = *path == '/';
    for (g_autofree char *folder = g_strdup(path); is_new && strrchr(folder, '/') != NULL;) {
        *strrchr(folder, '/') = '\0';
        is_new = g_hash_table_add(folders, g_strdup(folder));
    }
}

static int64_t microseconds(struct statx_timestamp time)
{
    return time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

/* Resolving a path and searching for a library both look at folders and links. That tells nothing,
 * unless a patch can have made them. */
static bool is_only_passed(const Summary *summary, const Pb__Reached *thing,
                           const struct statx *status)
{
    if (S_ISLNK(status->stx_mode)) {
        return thing->uses == PB__USE__PROBE &&
               microseconds(status->stx_ctime) <= summary->around->since_us;
    }
    const bool is_new = (status->stx_mask & STATX_BTIME) != 0 &&
                        microseconds(status->stx_btime) > summary->around->since_us;
    const char *home = g_environ_getenv((char **)summary->around->env, "HOME");
    return thing->uses == PB__USE__PROBE &&
           (is_within(summary->around->stage, thing->name) ||
            g_strv_contains(COMMON_FOLDERS, thing->name) || g_strcmp0(home, thing->name) == 0 ||
            (!is_new && g_hash_table_contains(summary->on_the_way, thing->name)));
}

/* Each of the following completes `thing`, and says whether it counts. */

static bool describe_kernel_file(const Summary *summary, Pb__Reached *thing)
{
    char *rest = NULL;
    const bool in_proc = g_str_has_prefix(thing->name, "/proc/");
    const long process = in_proc ? strtol(thing->name + strlen("/proc/"), &rest, 10) : 0;
    if (process > 0) {
        /* Threads and descriptors, further down, come and go. */
        const int length = *rest != '\0' ? 1 + (int)strcspn(rest + 1, "/") : 0;
        thing->name =
            arena_printf(summary->arena, "/proc/PID%.*s of another process", length, rest);
        return !g_hash_table_contains(summary->ledger->threads, GINT_TO_POINTER(process));
    }
    return (thing->uses & PB__USE__WRITE) != 0;
}

static bool describe_file(const Summary *summary, const Entry *entry, Pb__Reached *thing)
{
    const Surroundings *around = summary->around;
    const bool writes = (thing->uses & PB__USE__WRITE) != 0;
    struct statx status;
    if (is_within(entry->name, around->stage) ||
        (is_within_any(entry->name, around->lent) && !writes)) {
        return false;
    }
    if (statx(AT_FDCWD, entry->name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME,
              &status) != 0) {
        /* It was temporary, or the run could not look at it either. */
        return errno == ENOENT || errno == ENOTDIR
                   ? !entry->made
                   : errno != EACCES || thing->uses != PB__USE__PROBE;
    }
    if (S_ISDIR(status.stx_mode)) {
        thing->uses &= ~(unsigned)PB__USE__READ;
    }
    const bool is_on_the_way = S_ISDIR(status.stx_mode) || S_ISLNK(status.stx_mode);
    if (S_ISCHR(status.stx_mode) || (is_on_the_way && is_only_passed(summary, thing, &status))) {
        return false;
    }
    thing->system = is_installed(summary, entry->name);
    thing->changed = microseconds(status.stx_ctime) > around->since_us;
    thing->created =
        entry->made && !entry->remade &&
        ((status.stx_mask & STATX_BTIME) != 0 ? microseconds(status.stx_btime) >= around->started_us
                                              : entry->own);
    if (thing->created) {
        thing->uses = PB__USE__WRITE | (entry->reusable ? PB__USE__PROBE | PB__USE__READ : 0);
    }
    return true;
}

static bool describe(const Summary *summary, const Entry *entry, Pb__Reached *thing)
{
    thing->name = (char *)entry->name;
    thing->uses = entry->uses;
    if (entry->uses == 0 || is_within(entry->name, "/dev/fd") ||
        g_strv_contains(STREAMS, entry->name)) {
        return false;
    }
    if (*entry->name != '/') {
        return !(entry->made && entry->missing);
    }
    return is_within(entry->name, "/proc") || is_within(entry->name, "/sys")
               ? describe_kernel_file(summary, thing)
               : describe_file(summary, entry, thing);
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
    g_autofree char *line = text_one_line(name);
    return arena_keep(arena, text_shorten(line, LONGEST_NAME), g_free);
}

static void list_things(const Summary *summary, Pb__Footprint *footprint)
{
    GPtrArray *things = arena_list(summary->arena);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    size_t system_count = 0;
    for (char **name = sorted_keys(summary->arena, summary->ledger->entries); *name; name++) {
        Pb__Reached thing = PB__REACHED__INIT;
        if (!describe(summary, g_hash_table_lookup(summary->ledger->entries, *name), &thing)) {
            continue;
        }
        Pb__Reached *namesake = g_hash_table_lookup(listed, thing.name);
        if (namesake != NULL) {
            namesake->uses |= thing.uses;
            continue;
        }
        const bool is_harmless = thing.system && !thing.changed;
        if ((is_harmless ? system_count : things->len - system_count) == MOST_THINGS) {
            footprint->overflowed |= !is_harmless;
            continue;
        }
        system_count += is_harmless;
        Pb__Reached *kept = arena_keep(summary->arena, g_memdup2(&thing, sizeof thing), g_free);
        kept->name = presentable(summary->arena, thing.name);
        g_hash_table_insert(listed, thing.name, kept);
        g_ptr_array_add(things, kept);
    }
    footprint->things = (Pb__Reached **)things->pdata;
    footprint->n_things = things->len;
}

void summary_write(const Ledger *ledger, const Surroundings *around, Arena *arena,
                   Pb__Footprint *footprint)
{
    g_autoptr(GHashTable) on_the_way = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Summary summary = {ledger, around, arena, arena_list(arena), on_the_way};
    find_installed(&summary);
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(ledger->entries, NULL);
    for (char **name = names; *name != NULL; name++) {
        add_folders_above(on_the_way, *name);
    }
    list_things(&summary, footprint);
    footprint->looks = sorted_keys(arena, ledger->looks);
    footprint->n_looks = MIN(g_hash_table_size(ledger->looks), MOST_THINGS);
    for (size_t i = 0; i < footprint->n_looks; i++) {
        footprint->looks[i] = presentable(arena, footprint->looks[i]);
    }
    footprint->flushes = ledger->flushes;
    footprint->used_io_uring = ledger->used_io_uring;
}

bool summary_reaches_work(const Pb__Footprint *footprint, const Surroundings *around)
{
    for (size_t i = 0; i < footprint->n_things; i++) {
        if (is_within(footprint->things[i]->name, around->work)) {
            return true;
        }
    }
    return false;
}
