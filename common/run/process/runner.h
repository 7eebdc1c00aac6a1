/* Runs users' commands (builds, checks, benchmarks) under perf-runner, a small program that
 * measures a command and ends its whole process tree: when the command exits, times out or is
 * canceled, and when this process or the runner dies, even by SIGKILL.
 *
 *     g_autoptr(Runner) runner = runner_new();
 *     g_auto(JobResult) result = {0};
 *     if (!runner_run(runner, &(Job){.line = "make", .folder = tree}, &result, error)) ...
 *     if (!job_succeeded(&result)) ... "make %s:\n%s", result.ending, result.tail
 *
 * A command reads /dev/null, has no terminal, and inherits no other descriptor, blocked signal or
 * ignored signal. A Runner serves one thread and one job at a time; keep it for many jobs. */
#pragma once

#include "base/error.h"
#include "run/process/usage.h"
#include "run/sandbox/interceptor.h"
#include "run/sandbox/sandbox.h"

#include <sys/types.h>

typedef struct Runner Runner;
typedef struct Service Service;

typedef enum {
    STREAM_OUT,
    STREAM_ERR,
    STREAM_COUNT,
} Stream;

/* Gets output in pieces of any size, while the command runs. */
typedef void (*OutputReader)(void *context, Stream stream, const char *data, size_t length);

/* Zero is the default of every field. */
typedef struct {
    const char *line;             /* for /bin/sh, which is left out if the line does not need it */
    const char *const *argv;      /* instead of `line`; the first is looked up on the job's PATH */
    const char *program;          /* with `argv`: where the first leads, to save looking it up */
    const char *folder;           /* NULL: the current one */
    char *const *env;             /* NULL: this process's */
    uint64_t timeout_ns;          /* 0: none */
    const char *cpus;             /* pins the tree to a list such as "2,4-7" */
    int cancel_fd;                /* if above 0, cancels the job once readable; it is never read */
    int log_fd;                   /* if above 0, gets the output's first 4 MB and then its tail */
    const CounterEvent *counters; /* COUNTER_COUNT events to count, as in run/process/counters.h */
    OutputReader read_output;     /* without one, stderr joins stdout, which keeps their order */
    void *context;                /* for `read_output` and `on_start` */
    void (*on_start)(void *context, pid_t runner); /* the ancestor of all the job's processes */
    /* If above 0, and until it is readable, the job outlasts a command that succeeds for as long
     * as a daemon of that lives. It then ends as the last process did. */
    int release_fd;
    const Service *service; /* for service_run, as in run/server/service.h */
    Manner manner;
} Job;

typedef enum {
    JOB_EXITED, /* a program that could not be started exits with 126 or 127, as in a shell */
    JOB_SIGNALED,
    JOB_TIMED_OUT,
    JOB_SERVER_FAILED,
} JobEnd;

typedef struct {
    JobEnd end;
    int status;   /* the exit status, or the signal's number */
    char *ending; /* "exited with status 2", "was killed by SIGSEGV (...)", "timed out after 5 s" */
    char *tail;   /* the last lines of output, printable and without color codes; may be "" */
    Usage usage;
    bool daemonized; /* the job's server outlasted the command that started it */
} JobResult;

void job_result_clear(JobResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobResult, job_result_clear)

/* Whether it exited with status 0. */
bool job_succeeded(const JobResult *result);

/* perf-runner starts with the first job, and again after it was killed. */
Runner *runner_new(void);
void runner_free(Runner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Runner, runner_free)

/* Runs later jobs in the sandbox and under the interceptor, which it borrows until the next call.
 * Either may be NULL. Jobs go on naming shared folders by the host's paths. */
void runner_confine(Runner *runner, const Sandbox *sandbox, Interceptor *interceptor);

/* One that is confined alike, so that the two jobs share a view. */
Runner *runner_new_beside(const Runner *other);

/* A process that is in the same network as the jobs. */
pid_t runner_neighbor(const Runner *runner);

/* Returns once the whole tree is gone. A command that fails or times out is a result, not an
 * error. Errors are ERROR_CANCELED, and trouble of our own, such as a missing folder. */
bool runner_run(Runner *runner, const Job *job, JobResult *result, GError **error);

/* runner_run in parts, for a job that takes turns. It is borrowed until runner_end. Its program is
 * looked up now, and starts with its first turn. */
bool runner_begin(Runner *runner, const Job *job, GError **error);

/* Lets the job run for about that long, and stops it. Returns whether it needs another turn. */
bool runner_give_turn(Runner *runner, uint64_t turn_ns);

/* The time that it has had so far. */
uint64_t runner_job_ns(const Runner *runner);

/* Whether it has timed out, or ended with another status than 0. */
bool runner_job_failed(const Runner *runner);

/* Cancels a job that is not over. */
bool runner_end(Runner *runner, JobResult *result, GError **error);
