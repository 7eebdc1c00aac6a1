#include "footprint/ledger.h"

#include <string.h>

static const unsigned USES[] = {
    [ACT_MISS] = 0,
    [ACT_PROBE] = PB__USE__PROBE,
    [ACT_READ] = PB__USE__PROBE | PB__USE__READ,
    [ACT_LIST] = PB__USE__PROBE | PB__USE__LIST,
    [ACT_UPDATE] = PB__USE__PROBE | PB__USE__WRITE,
    [ACT_ENSURE] = PB__USE__PROBE | PB__USE__WRITE,
    [ACT_REPLACE] = PB__USE__WRITE,
    [ACT_MAKE] = PB__USE__WRITE,
    [ACT_REMOVE] = PB__USE__WRITE,
};

static GHashTable *new_table(Arena *arena, GHashFunc hash, GEqualFunc equal,
                             GDestroyNotify free_key)
{
    return arena_keep(arena, g_hash_table_new_full(hash, equal, free_key, NULL),
                      (GDestroyNotify)g_hash_table_unref);
}

Ledger *ledger_new(Arena *arena)
{
    return arena_value(arena, Ledger,
                       {.arena = arena,
                        .entries = new_table(arena, g_str_hash, g_str_equal, NULL),
                        .threads = new_table(arena, NULL, NULL, NULL),
                        .looks = new_table(arena, g_str_hash, g_str_equal, g_free)});
}

static bool is_in_own_folder(const Ledger *ledger, const char *name)
{
    g_autofree char *folder = g_strdup(name);
    for (char *slash; *name == '/' && (slash = strrchr(folder, '/')) != NULL;) {
        *slash = '\0';
        const Entry *entry = g_hash_table_lookup(ledger->entries, folder);
        if (entry != NULL && entry->own) {
            return true;
        }
    }
    return false;
}

/* As by `rm -r`. What a run clears away unread depends on the run before it, and tells nothing. */
static bool is_swept(const Ledger *ledger, const Entry *entry)
{
    g_autofree char *folder = g_path_get_dirname(entry->name);
    const Entry *above = g_hash_table_lookup(ledger->entries, folder);
    const bool was_read = (entry->uses & PB__USE__READ) && !(entry->uses & PB__USE__LIST);
    return !was_read && above != NULL && (above->uses & PB__USE__LIST);
}

void ledger_note(Ledger *ledger, const char *name, Act act)
{
    Entry *entry = g_hash_table_lookup(ledger->entries, name);
    if ((entry == NULL || entry->uses == 0) && is_in_own_folder(ledger, name)) {
        return;
    }
    if (entry == NULL) {
        entry = arena_value(ledger->arena, Entry, {.name = arena_text(ledger->arena, name)});
        g_hash_table_insert(ledger->entries, (char *)entry->name, entry);
    }
    if (act == ACT_REMOVE && is_swept(ledger, entry)) {
        *entry = (Entry){.name = entry->name, .missing = true};
        return;
    }
    act = act == ACT_ENSURE && entry->missing ? ACT_MAKE : act;
    entry->remade |= entry->uses != 0 && !entry->own && (act == ACT_REPLACE || act == ACT_MAKE);
    entry->made |= entry->uses == 0 && (act == ACT_ENSURE || act == ACT_REPLACE || act == ACT_MAKE);
    entry->sought |= act == ACT_MISS;
    entry->reusable |= entry->sought && entry->own && act == ACT_READ;
    entry->uses |= entry->own ? 0 : USES[act];
    entry->own |= act == ACT_REPLACE || act == ACT_MAKE;
    /* A port, or shared memory that is marked for removal, can be used while it is on its way out.
     */
    const bool lingers = entry->missing && *name != '/' && (USES[act] & PB__USE__WRITE) == 0;
    entry->missing = act == ACT_MISS || act == ACT_REMOVE || lingers;
}

void ledger_forget(Ledger *ledger, const char *name)
{
    g_hash_table_remove(ledger->entries, name);
}

void ledger_note_passing(Ledger *ledger, const char *name)
{
    ledger_note(ledger, name, ACT_MAKE);
    ledger_note(ledger, name, ACT_REMOVE);
}
