/* What the files that interpret system calls share. Private to footprint/. */
#pragma once

#include "capture/profilers/strace.h"
#include "footprint/ledger.h"

typedef struct {
    const char **folder; /* the current one, which threads share */
    const char *program; /* its base name */
} Thread;

/* A call that has returned. */
typedef struct {
    const SystemCall *call;
    Ledger *ledger;
    Thread *thread;
    GHashTable *ipc_names; /* of System V objects, by their kind and id */
    bool succeeded;
} Event;

typedef struct Meaning Meaning;
struct Meaning {
    const char *calls; /* names, with commas */
    void (*enter)(const Event *event, const Meaning *meaning);
    Act act;
    bool at; /* a folder's descriptor comes before each path */
};

/* Each ends with an empty row. */
extern const Meaning file_meanings[], other_meanings[];

static inline bool event_has(const Event *event, size_t argument, const char *word)
{
    return g_strrstr(event->call->arguments[argument], word) != NULL;
}

/* Whether it failed with this errno, such as "ENOENT". */
static inline bool event_failed_with(const Event *event, const char *code)
{
    return !event->succeeded && g_strrstr(event->call->result, code) != NULL;
}

/* Notes that the thread has done what shows a watch, such as "calls ptrace". */
static inline void event_note_look(const Event *event, const char *how)
{
    g_hash_table_add(event->ledger->looks, g_strjoin(" ", event->thread->program, how, NULL));
}

/* What opening a thing with these flags does to it. */
void event_note_open(const Event *event, const char *name, const char *flags);
