#include "footprint/ledger.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const unsigned USES[] = {
    [ACT_PROBE] = PB__USE__PROBE,
    [ACT_READ] = PB__USE__PROBE | PB__USE__READ,
    [ACT_LIST] = PB__USE__PROBE | PB__USE__LIST,
    [ACT_UPDATE] = PB__USE__PROBE | PB__USE__WRITE,
    [ACT_ENSURE] = PB__USE__PROBE | PB__USE__WRITE,
    [ACT_REPLACE] = PB__USE__WRITE,
    [ACT_MAKE] = PB__USE__WRITE,
    [ACT_REMOVE] = PB__USE__WRITE,
};

Ledger *ledger_new(Arena *arena)
{
    return arena_value(arena, Ledger,
                       {.arena = arena,
                        .own = arena_list(arena),
                        .entries = arena_table(arena, g_str_hash, g_str_equal),
                        .programs = arena_table(arena, g_str_hash, g_str_equal),
                        .looks = arena_table(arena, g_str_hash, g_str_equal),
                        .unwritable = arena_table(arena, g_str_hash, g_str_equal)});
}

const Entry *ledger_replaced_above(const Ledger *ledger, const char *path)
{
    g_autofree char *folder = g_strdup(path);
    for (char *slash; *path == '/' && (slash = strrchr(folder, '/')) != NULL;) {
        *slash = '\0';
        const Entry *entry = g_hash_table_lookup(ledger->entries, folder);
        if (entry != NULL && entry->is_own) {
            return entry;
        }
    }
    return NULL;
}

static int64_t microseconds(struct statx_timestamp time)
{
    return time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

static Entry *find_entry(Ledger *ledger, const char *name)
{
    Entry *entry = g_hash_table_lookup(ledger->entries, name);
    if (entry != NULL) {
        return entry;
    }
    entry = arena_value(ledger->arena, Entry,
                        {.name = arena_text(ledger->arena, name), .run = ledger->runs});
    g_hash_table_insert(ledger->entries, (char *)entry->name, entry);
    struct statx status;
    if (*name == '/' && statx(AT_FDCWD, name, AT_SYMLINK_NOFOLLOW,
                              STATX_MODE | STATX_CTIME | STATX_BTIME, &status) == 0) {
        entry->mode = status.stx_mode;
        entry->changed_us = microseconds(status.stx_ctime);
        entry->born_us = status.stx_mask & STATX_BTIME ? microseconds(status.stx_btime) : 0;
    }
    return entry;
}

static bool is_kernels(const char *path)
{
    return files_is_within(path, "/proc") || files_is_within(path, "/sys");
}

/* Whether the write would work on the host. If it then does not work here, that is noted. */
static bool weigh_write(Ledger *ledger, const Entry *entry, bool changes_folder)
{
    g_autofree char *folder = g_path_get_dirname(entry->name);
    if (access(changes_folder ? folder : entry->name, W_OK) != 0) {
        return false;
    }
    const char *needed = changes_folder && !S_ISREG(entry->mode) ? folder : entry->name;
    if (ledger->sandbox == NULL || sandbox_can_write(ledger->sandbox, needed)) {
        return true;
    }
    if (is_kernels(entry->name)) {
        ledger->refused = arena_printf(ledger->arena,
                                       "writes to %s, which `sandbox.writable` must "
                                       "then list",
                                       entry->name);
    } else {
        const bool is_alone = S_ISREG(entry->mode) && sandbox_can_write(ledger->sandbox, folder);
        g_hash_table_add(ledger->unwritable,
                         arena_text(ledger->arena, is_alone ? entry->name : folder));
    }
    return true;
}

/* What the call comes to, given what is there. */
static Act settle(Ledger *ledger, const Entry *entry, Act act)
{
    const bool exists = (entry->mode != 0 || entry->is_own) && !entry->is_gone;
    const bool may_make = act == ACT_ENSURE || act == ACT_REPLACE || act == ACT_MAKE;
    if ((USES[act] & PB__USE__WRITE) == 0) {
        return act;
    }
    if ((exists ? act == ACT_MAKE : !may_make) ||
        (!entry->is_own && !weigh_write(ledger, entry, !exists || act == ACT_REMOVE))) {
        return ACT_PROBE;
    }
    return exists ? act : ACT_MAKE;
}

static bool is_outside(const Ledger *ledger, const char *path)
{
    return !files_is_within_any(path, (char *const *)ledger->own->pdata) &&
           (g_hash_table_contains(ledger->entries, path) ||
            ledger_replaced_above(ledger, path) == NULL);
}

void ledger_note(Ledger *ledger, const char *path, Act act)
{
    const bool writes = (USES[act] & PB__USE__WRITE) != 0;
    const bool is_setting = writes && !g_str_has_prefix(path, "/proc/self/") &&
                            !g_ascii_isdigit(path[MIN(strlen(path), strlen("/proc/"))]);
    if (!is_outside(ledger, path) || (is_kernels(path) && !is_setting)) {
        return;
    }
    Entry *entry = find_entry(ledger, path);
    if (S_ISCHR(entry->mode) && act != ACT_REMOVE) {
        return;
    }
    act = settle(ledger, entry, act);
    if (!entry->is_own && (entry->mode != 0 || act == ACT_MAKE)) {
        entry->uses |= USES[act];
    }
    if (act == ACT_MAKE || act == ACT_REPLACE || act == ACT_REMOVE) {
        entry->is_own = true;
        entry->is_gone = act == ACT_REMOVE;
    }
}

void ledger_note_words(Ledger *ledger, const char *words)
{
    find_entry(ledger, words)->uses = PB__USE__READ;
}

void ledger_note_write(Ledger *ledger, const char *path, WriteKind kind)
{
    Entry *entry = find_entry(ledger, path);
    entry->uses |= PB__USE__WRITE;
    entry->is_own |= kind != WRITE_CHANGED;
    entry->is_gone = kind == WRITE_REMOVED;
    entry->is_new_folder = kind == WRITE_CREATED_FOLDER;
    entry->recurs |= entry->run != ledger->runs;
}

static void note_write(void *ledger, const char *path, WriteKind kind)
{
    ledger_note_write(ledger, path, kind);
}

void ledger_note_layers(Ledger *ledger)
{
    sandbox_list_writes(ledger->sandbox, note_write, ledger);
}
