/* Private to the uftrace reader: replays one thread's records on a stack, and adds up its calling
 * contexts. It knows nothing of files or names. */
#pragma once

#include "profile/formats/uftrace/contexts.h"
#include "profile/formats/uftrace/tasks.h"

#include <stdatomic.h>

typedef struct {
    uint64_t time;
    uint64_t
        word; /* from the lowest bit: 2 of type, 1 of "more", 3 of magic, 10 of depth, address */
} Record;

typedef enum {
    RECORD_ENTRY,
    RECORD_EXIT,
    RECORD_LOST,
    RECORD_EVENT,
} RecordType;

#define RECORD_TYPE(word) ((RecordType)(3 & (word)))
#define RECORD_MORE 4U /* a payload follows */
#define RECORD_MAGIC 0x28U
#define RECORD_IS_SOUND(word) ((0x38 & (word)) == RECORD_MAGIC)
#define RECORD_DEPTH(word) ((unsigned)((word) >> 6 & 1023))

/* A key is an address with its epoch above it. An epoch lasts until the next exec or dlopen, so
 * one key means one function. The last epoch is for frames that have no address. */
#define KEY_ADDRESS(key) ((key) & ((UINT64_C(1) << 48) - 1))
#define KEY_EPOCH(key) ((unsigned)((key) >> 48))
#define EPOCH_SPECIAL 0xffffU
#define KEY_LOST UINT64_MAX /* stands for dropped records; other special keys index `unseen` */

/* A frame whose entry is not in the file, since it came before a fork or was lost. */
typedef struct {
    uint64_t key; /* from its exit, or 0 */
    unsigned depth;
    bool is_inherited;
} UnseenFrame;

/* What a replay leaves. */
typedef struct {
    CallTree *tree;
    GArray *keys;        /* of uint64_t, by the tree's FunctionId */
    GArray *epochs;      /* of uint64_t: a time in each */
    GArray *unseen;      /* of UnseenFrame */
    GHashTable *forks;   /* a child's tid to an array of the keys on the stack at the time */
    uint64_t lost;       /* records */
    uint64_t last_time;  /* of a record */
    unsigned open_calls; /* at the end */
    uint64_t innermost;  /* the key of the last of those */
    uint64_t tail;       /* time on the CPU after the last record, with calls open */
} Replayed;

void replayed_clear(Replayed *replayed);

/* What all of a recording's replays share. */
typedef struct {
    uint64_t min_time_ns;
    unsigned max_depth;
    atomic_uint contexts; /* so far; replays give up past PROFILE_MAX_NODES */
} ReplayLimits;

typedef struct Replay Replay;

Replay *replay_new(const Task *task, ReplayLimits *limits);

/* The fast path. Takes records for as long as they are plain entries and exits, and returns the
 * first that is not. */
const Record *replay_run(Replay *replay, const Record *record, const Record *end);

/* Takes any sound record, and returns the key of its function, if it has one. */
uint64_t replay_step(Replay *replay, Record record);

/* Whether `record` could well come next. */
bool replay_expects(const Replay *replay, Record record);

/* A time at which a key's address meant its function. */
uint64_t replay_time_of(const Replay *replay, uint64_t key);

/* Closes open frames and frees the replay. A file that is whole ends when its thread did, and one
 * that is cut short at its last record. */
Replayed replay_finish(Replay *replay, bool is_whole);
