/* One recording of a command or of a running process: what is asked for, and how it went. */
#pragma once

#include "base/arena.h"
#include "base/files.h"

#include <stdint.h>
#include <sys/resource.h>

/* The domain of one error: the profiler worked, and saw nothing. Its kind is ERROR_FAILED. */
#define CAPTURE_EMPTY (capture_empty_quark())
GQuark capture_empty_quark(void);

/* As error_set. */
#define capture_fail_empty(error, ...)                                                             \
    (g_set_error(error, CAPTURE_EMPTY, 0, __VA_ARGS__), error_raised())

/* Zero is the default of every field, but one of `command` and `pid` must be set. */
typedef struct {
    const char *const *command;
    char *const *env;   /* the command's; NULL for this process's */
    bool spares_stdout; /* the command's stdout goes to stderr */
    pid_t pid;
    uint64_t duration_ns; /* 0: until the subject ends */
    uint64_t max_bytes;   /* of raw data, at which the recording ends; 0 for no limit */
    bool is_unattended;   /* nobody gives flags, as in a session, so errors suggest none */

    unsigned frequency;      /* in Hz */
    uint64_t wanted_samples; /* for a session, whose plan sets the frequency by it */
    const char *event;       /* as for `perf record -e` */
    const char *call_graph;  /* as for `perf record --call-graph` */
    bool kernel;
    bool prefers_gdb;
    uint64_t min_time_ns;
    unsigned repeat;
    const char *counters; /* as for `perf stat -e` */
    bool per_core;
} CaptureRequest;

typedef enum {
    CAPTURE_RUNNING,
    CAPTURE_SUBJECT_ENDED,
    CAPTURE_TIME_UP,
    CAPTURE_INTERRUPTED,
    CAPTURE_TOO_LARGE,
    CAPTURE_DEADLOCKED,
} CaptureEnd;

typedef struct {
    const CaptureRequest *request;
    const char *folder; /* receives the raw data */
    int stop_fd;        /* from interruption_catch */
    Arena *arena;

    /* Set while recording. */
    CaptureEnd end;
    const char *method;   /* "perf at 99 Hz, with frame pointers" */
    const char *raw;      /* the file or folder that profile_load can read again */
    const char *deadlock; /* a sentence, if one was seen */
    GPtrArray *notes;     /* of sentences */
    uint64_t released_ns,
        wall_ns;     /* when the subject was let go, and for how long it was watched */
    bool has_status; /* a command ended by itself */
    int status;      /* as from wait() */
    struct rusage usage;
    uint64_t main_busy_ns; /* of a command's main thread: on a core, or waiting for one */

    pid_t pid; /* while the subject is open */

    /* Private to subject.c. */
    Fd pid_fd; /* once a command has ended, of a process that it left running */
    Fd gate;
    bool is_wrapped, misses_forks, has_left_orphan;
    const GArray *strangers; /* of pid_t: descendants from before the command, as after `exec` */
    uint64_t weighed_ns;
} Capture;

/* `request` and `folder` are borrowed. */
Capture capture_new(const CaptureRequest *request, const char *folder, int stop_fd);
void capture_clear(Capture *capture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Capture, capture_clear)

/* A path in the capture's folder, which the capture owns. */
const char *capture_path(const Capture *capture, const char *name);

/* One of the times in its `usage`. */
double capture_ns(struct timeval time);

void capture_note(Capture *capture, const char *format, ...) G_GNUC_PRINTF(2, 3);
