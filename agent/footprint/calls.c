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
} LogReader;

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
static Thread *find_thread(LogReader *reader, int id)
{
    Thread *thread = g_hash_table_lookup(reader->threads, GINT_TO_POINTER(id));
    if (thread == NULL) {
        thread = g_steal_pointer(&reader->unborn)
                     ?: child_of(reader->ledger->arena, &reader->first, false);
        g_hash_table_insert(reader->threads, GINT_TO_POINTER(id), thread);
        g_hash_table_add(reader->ledger->threads, GINT_TO_POINTER(id));
    }
    return thread;
}

static void enter_clone(LogReader *reader, const Event *event)
{
    const bool shares_folder = event_has(event, 0, "CLONE_FS") || event_has(event, 1, "CLONE_FS");
    if (event_has(event, 0, "CLONE_UNTRACED") || event_has(event, 1, "CLONE_UNTRACED")) {
        event_note_look(event, "starts a process that cannot be traced");
    }
    reader->unborn = child_of(reader->ledger->arena, event->thread, shares_folder);
    if (event->succeeded) {
        find_thread(reader, (int)strtol(event->call->result, NULL, 10));
    }
    if (event->call->result != NULL) {
        reader->unborn = NULL;
    }
}

static void enter_call(void *context, const SystemCall *call)
{
    LogReader *reader = context;
    const Event event = {call, reader->ledger, find_thread(reader, call->thread), reader->ipc_names,
                         .succeeded = call->result != NULL && g_ascii_isdigit(*call->result)};
    const Meaning *meaning = g_hash_table_lookup(reader->meanings, call->name);
    if (g_strv_contains((const char *const[]){CLONING_CALLS, NULL}, call->name)) {
        enter_clone(reader, &event);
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
    LogReader reader = {ledger, meanings, threads, ipc_names, .first = {&folder, "sh"}};
    const StraceOutcome outcome = strace_read(logs, enter_call, &reader);
    if (outcome == STRACE_LOG_DAMAGED) {
        ledger_note(ledger, "the log of the watch", ACT_UPDATE);
    }
    return outcome != STRACE_SAW_NOTHING;
}
