/* What one run did to each thing that it named, in the light of what it had done before: to read
 * what the run has made itself is to read nothing that was kept. */
#pragma once

#include "base/arena.h"
#include "proto/task.pb-c.h"

#include <stdbool.h>

typedef enum {
    ACT_MISS,    /* looked for it in vain */
    ACT_PROBE,   /* learned that it is there, and its size and times */
    ACT_READ,    /* or executed it, or connected to it */
    ACT_LIST,    /* a folder */
    ACT_UPDATE,  /* changed it, and kept some of what it was */
    ACT_ENSURE,  /* made it unless it was there */
    ACT_REPLACE, /* emptied it, or moved another in its place */
    ACT_MAKE,    /* where there was none */
    ACT_REMOVE,
} Act;

typedef struct {
    const char *name; /* an absolute path, or words for what is no file */
    unsigned uses;    /* of Pb__Use */
    bool missing;     /* at the last look */
    bool own;         /* nothing is left of what it was before the run */
    bool made;        /* the run's first use of it made it, or may have */
    bool remade;      /* later, the run put another in its place */
    bool sought;      /* the run looked for it in vain */
    bool reusable;    /* then it made it and read it, so a later run would only read it */
} Entry;

typedef struct {
    Arena *arena;
    GHashTable *entries; /* of Entry, by name */
    GHashTable *threads; /* the set of the run's process and thread ids */
    GHashTable *looks;   /* the set of ways in which it could have seen the watch, in words */
    uint64_t flushes;
    bool used_io_uring;
} Ledger;

/* The arena owns it. */
Ledger *ledger_new(Arena *arena);

void ledger_note(Ledger *ledger, const char *name, Act act);

/* What the run has done to it so far turns out not to count. */
void ledger_forget(Ledger *ledger, const char *name);

/* The run has made a thing that it cannot leave behind by itself, such as a port. */
void ledger_note_passing(Ledger *ledger, const char *name);
