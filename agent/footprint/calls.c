#include "footprint/calls.h"

#include "footprint/meaning.h"

#include <stdlib.h>
#include <string.h>

#define CLONING_CALLS "clone", "clone3", "fork", "vfork"

typedef struct {
    Ledger *ledger;
    GHashTable *meanings; /* by a call's name */
    GHashTable *threads;  /* of Thread, by id */
    GHashTable *ipc_names;
    Thread first;
    Thread *unborn; /* what a clone that is under way will make, or NULL */
} Reading;

static GHashTable *index_meanings(void)
{
    GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Meaning *const tables[] = {file_meanings, other_meanings};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const Meaning *meaning = tables[i]; meaning->calls != NULL; meaning++) {
            g_autofree char **names = g_strsplit(meaning->calls, ",", -1);
            for (char **name = names; *name != NULL; name++) {
                g_hash_table_insert(index, *name, (Meaning *)meaning);
            }
        }
    }
    return index;
}

/* "?" lets strace pass over a call that it or this architecture does not have. */
char *calls_watched(void)
{
    g_autoptr(GHashTable) meanings = index_meanings();
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(meanings, NULL);
    g_autofree char *list = g_strjoinv(",?", names);
    g_autofree char *cloning = g_strjoin(",?", CLONING_CALLS, NULL);
    return g_strconcat("?", list, ",?", cloning, NULL);
}

static Thread *child_of(Arena *arena, const Thread *parent, bool shares_folder)
{
    Thread *child = arena_value(arena, Thread, {parent->folder, parent->program});
    if (!shares_folder) {
        child->folder = arena_array(arena, const char *, 1);
        *child->folder = *parent->folder;
    }
    return child;
}

/* A child's first calls may be logged before its parent learns its id. */
static Thread *find_thread(Reading *reading, int id)
{
    Thread *thread = g_hash_table_lookup(reading->threads, GINT_TO_POINTER(id));
    if (thread == NULL) {
        thread = g_steal_pointer(&reading->unborn)
                     ?: child_of(reading->ledger->arena, &reading->first, false);
        g_hash_table_insert(reading->threads, GINT_TO_POINTER(id), thread);
        g_hash_table_add(reading->ledger->threads, GINT_TO_POINTER(id));
    }
    return thread;
}

static void enter_clone(Reading *reading, const Event *event)
{
    const bool shares_folder = event_has(event, 0, "CLONE_FS") || event_has(event, 1, "CLONE_FS");
    if (event_has(event, 0, "CLONE_UNTRACED") || event_has(event, 1, "CLONE_UNTRACED")) {
        event_note_look(event, "starts a process that cannot be traced");
    }
    reading->unborn = child_of(reading->ledger->arena, event->thread, shares_folder);
    if (event->succeeded) {
        find_thread(reading, (int)strtol(event->call->result, NULL, 10));
    }
    if (event->call->result != NULL) {
        reading->unborn = NULL;
    }
}

static void enter_call(void *context, const SystemCall *call)
{
    Reading *reading = context;
    const Event event = {call, reading->ledger, find_thread(reading, call->thread),
                         reading->ipc_names,
                         .succeeded = call->result != NULL && g_ascii_isdigit(*call->result)};
    const Meaning *meaning = g_hash_table_lookup(reading->meanings, call->name);
    if (g_strv_contains((const char *const[]){CLONING_CALLS, NULL}, call->name)) {
        enter_clone(reading, &event);
    } else if (meaning != NULL && call->result != NULL && *call->result != '?') {
        meaning->enter(&event, meaning);
    }
}

bool calls_enter(Ledger *ledger, const char *const *logs, const char *folder)
{
    g_autoptr(GHashTable) meanings = index_meanings();
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) ipc_names =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Reading reading = {ledger, meanings, threads, ipc_names, .first = {&folder, "sh"}};
    const StraceOutcome outcome = strace_read(logs, enter_call, &reading);
    if (outcome == STRACE_LOG_DAMAGED) {
        ledger_note(ledger, "the log of the watch", ACT_UPDATE);
    }
    return outcome != STRACE_SAW_NOTHING;
}
