/* What commands did to things outside their folder. The host is asked about each thing when it is
 * first named, which is before the call that names it. */
#pragma once

#include "proto/task.pb-c.h"
#include "run/sandbox/sandbox.h"

typedef enum {
    ACT_PROBE,
    ACT_READ,
    ACT_LIST,
    ACT_UPDATE,  /* of one that exists */
    ACT_ENSURE,  /* an update, or else it is made */
    ACT_REPLACE, /* it is made, or all that it held is dropped */
    ACT_MAKE,    /* unless it exists */
    ACT_REMOVE,
} Act;

typedef struct {
    const char *name; /* a path, or words */
    unsigned uses;    /* of Pb__Use */
    mode_t mode;      /* 0 if the host had no such thing */
    int64_t changed_us, born_us;
    bool is_own; /* it holds nothing from before */
    bool is_gone;
    bool is_new_folder; /* in a sandbox */
    unsigned run;       /* the first that named it */
    bool recurs;        /* a later one wrote it */
} Entry;

typedef struct {
    Arena *arena;
    const Sandbox *sandbox; /* that the commands are in now; NULL for none */
    GPtrArray *own;         /* the folders that are not outside */
    unsigned runs;          /* or builds, so far */
    bool skips_system;      /* what is only read in /usr and /lib */

    GHashTable *entries;  /* by name */
    GHashTable *programs; /* the set of those that were run */
    GHashTable *looks;    /* the set of Pb__Footprint's */
    uint64_t calls, flushes;
    bool used_io_uring;
    const char *blind; /* why some calls could not be followed, or NULL */

    bool used_network;
    GHashTable *unwritable; /* the set of folders that failed sandbox_can_write */
    const char *refused;    /* a clause on something that no sandbox can allow, or NULL */

    /* The host's, from before the first command; see sockets.h. */
    const GArray *listeners;
    const GPtrArray *socket_names;
} Ledger;

/* The arena is the ledger's alone while calls come in. */
Ledger *ledger_new(Arena *arena);

/* `path` is absolute, and passes through no link. */
void ledger_note(Ledger *ledger, const char *path, Act act);

/* For a use of something that is no file. */
void ledger_note_words(Ledger *ledger, const char *words);

/* For one that is seen afterward. Its path may also start at the tree's top. */
void ledger_note_write(Ledger *ledger, const char *path, WriteKind kind);

/* Adds what the sandbox's layers hold, which covers commands that were not watched. */
void ledger_note_layers(Ledger *ledger);

/* The nearest entry of a folder above `path` that was made or removed, or NULL. */
const Entry *ledger_replaced_above(const Ledger *ledger, const char *path);
