/* What runner.c and perf-runner say to each other over a stream socket. Both come from one build.
 * perf-runner's stdin, stdout and stderr are those of every command that it runs. It first gets a
 * Joining, and then requests. */
#pragma once

#include "run/process/usage.h"

#include <sched.h>

/* The one argument of perf-runner. */
#define RUNNER_VERSION "--serve=" PERFCTL_VERSION

enum {
    RUNNER_SOCKET = 3
};

typedef enum {
    REQUEST_RUN,
    REQUEST_CANCEL,  /* ignored if the command has just ended */
    REQUEST_RELEASE, /* likewise; takes back `lingers` */
    REQUEST_TURN,    /* after REPLY_STOPPED: let it run for `timeout_ns` */
} RequestKind;

/* Followed by `text_size` bytes of strings: the folder, the program, its arguments and its
 * environment. */
typedef struct {
    RequestKind kind;
    uint32_t text_size;
    uint32_t argument_count;
    uint32_t variable_count;
    uint64_t timeout_ns;
    bool join_streams;
    bool pinned;
    bool counting;
    bool sums_memory;
    bool lingers; /* after a command that succeeds, wait for its descendants too */
    Manner manner;
    cpu_set_t cpus;
    CounterEvent events[COUNTER_COUNT];
} Request;

typedef enum {
    REPLY_ENDED, /* `code` is a wait status */
    REPLY_TIMED_OUT,
    REPLY_CANCELED,
    REPLY_STOPPED,   /* it takes turns, and awaits its first or next one; only `wall_ns` is set */
    REPLY_NO_FOLDER, /* from here on, `code` is an errno */
    REPLY_NO_CPUS,
    REPLY_NO_PROCESS,
} ReplyKind;

/* Any but REPLY_STOPPED is sent when the whole tree is gone. */
typedef struct {
    ReplyKind kind;
    int code;
    Usage usage;
} Reply;
