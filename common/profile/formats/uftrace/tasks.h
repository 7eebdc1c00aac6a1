/* Private to the uftrace reader: a recording's threads and programs, and what happened to them
 * apart from calls. From `task.txt` and the `perf-cpuN.dat` files. */
#pragma once

#include "profile/formats/uftrace/info.h"

typedef struct {
    uint64_t time, base;
    uint32_t pid;
    char *path;
} OpenedLibrary;

/* One program as one process ran it; uftrace calls this a session. */
typedef struct {
    uint64_t time;
    char *id, *program;
    GArray *opened; /* of OpenedLibrary, in order of time */
} Image;

typedef enum {
    MOMENT_IDLE,
    MOMENT_PREEMPTED,
    MOMENT_RESUMED, /* only while reading: ends one of the two above */
    MOMENT_EXEC,
    MOMENT_DLOPEN,
    MOMENT_FORK,
} MomentKind;

typedef struct {
    uint64_t time;
    union {
        uint64_t end;   /* of time off the CPU */
        uint32_t child; /* of a fork */
    };
    MomentKind kind;
} Moment;

typedef struct {
    uint32_t tid, pid;
    GString *name; /* NULL if the kernel reported none */
    uint64_t name_time;
    uint64_t last_time; /* of the last sign of life outside its own file */
    GArray *moments;    /* in order of time */

    /* For the first thread of a process. */
    GPtrArray *images;
    uint32_t parent_pid, parent_tid; /* 0 unless it was forked */
    uint64_t fork_time;
} Task;

typedef struct {
    Arena *arena;
    GHashTable *by_tid;
    GPtrArray *recorded; /* the tasks that have a file of calls; the main thread first */
    uint32_t first_pid;
    uint64_t lost_switches;
    bool has_broken_switches; /* a file of them is truncated or damaged */
} Tasks;

Tasks *tasks_read(const Recording *recording, GError **error);

/* NULL if there is none. */
const Task *tasks_find(const Tasks *tasks, uint32_t tid);

/* What a process was running at a time; NULL if the recording does not say. */
const Image *tasks_image_at(const Tasks *tasks, uint32_t pid, uint64_t time);
