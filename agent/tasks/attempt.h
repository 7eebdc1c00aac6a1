/* What the kinds of task share: one attempt's surroundings, commands and failures. */
#pragma once

#include "run/process/runner.h"
#include "tasks/task.h"
#include "workspace/run_folder.h"

/* Errors of this domain are the program's, and their code is a Pb__Failure__Kind.
 * ERROR_INPUT counts as COMMAND. Any other is ERROR_CANCELED or the agent's own trouble. */
#define TASK_FAILURE (task_failure_quark())
GQuark task_failure_quark(void);

/* As error_set: `return task_fail(error, BEHAVIOR, "...")`. */
#define task_fail(error, kind, ...)                                                                \
    (g_set_error(error, TASK_FAILURE, PB__FAILURE__KIND__##kind, __VA_ARGS__), error_raised())

typedef struct Confinement Confinement;

typedef struct {
    const TaskContext *context;
    const Pb__Task *task;
    const Pb__Config *config;
    Arena *arena;
    WorkFolder *work;
    Runner *runner;
    Confinement *confinement;
    GStrv env; /* for every command */
    Pb__TaskResult *result;
    int side; /* whose run a failure would belong to, or -1 */
    bool is_warming_up;
    uint32_t seed; /* for the workload's commands, or 0 */
} Attempt;

typedef struct {
    Pb__Task__KindCase kind;
    const char *name;
    bool owns_host;
    void (*list_inputs)(const Pb__Task *task, GPtrArray *blobs);
    void (*list_outputs)(const Pb__TaskResult *result, GPtrArray *blobs); /* or NULL */
    bool (*run)(Attempt *attempt, GError **error);
} TaskKind;

/* Each adds what is not in `blobs` yet, and ignores NULL. */
void blobs_add(GPtrArray *blobs, const char *blob);
void blobs_add_source(GPtrArray *blobs, const Pb__Source *source);
void blobs_add_program(GPtrArray *blobs, const Pb__Config *config, const Pb__Program *program);

/* Writes a line to the task's log. */
void attempt_log(const Attempt *attempt, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Says what the task does next, to whoever watches and in the log. */
void attempt_progress(const Attempt *attempt, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* That of the last command; NULL with `sandbox: off`. */
const Sandbox *attempt_sandbox(const Attempt *attempt);

/* A path in the work folder as commands see it. The arena owns it. */
const char *attempt_seen_path(const Attempt *attempt, const char *path);

/* The job for one run of the user's workload. `line` is benchmark.run or the like, and `program`
 * stands for the program under test: its binary, or a script around that. With benchmark.service
 * that is the server, which the job then carries. The arena owns all of it. */
Job attempt_workload(const Attempt *attempt, const RunFolder *run, const char *line,
                     const char *program);

/* Says in a failure of the program which seed repeats it. Returns false. */
bool attempt_name_seed(uint32_t seed, GError **error);

/* Logs a job's line, as it will be run. */
void attempt_log_job(const Attempt *attempt, const Job *job);

/* Logs and runs a command, which stops when the task is canceled (or as `job.cancel_fd` says). */
bool attempt_run(const Attempt *attempt, Job job, JobResult *result, GError **error);

/* The failure for a command that did not succeed. `what` names it: "build.command". */
bool attempt_blame(const char *what, const JobResult *result, GError **error);

/* attempt_run, and attempt_blame unless it succeeded. */
bool attempt_require(const Attempt *attempt, const char *what, Job job, GError **error);

/* The job for `benchmark.prepare` in a folder that is on the stage; without one, it has no line. */
Job attempt_prepare_job(const Attempt *attempt, const RunFolder *run, uint64_t timeout_ns);

/* Puts the run folder on the stage afresh, in a sandbox that lasts until the next run or build. */
bool attempt_begin_run(const Attempt *attempt, RunFolder *run, GError **error);

/* That, and runs `benchmark.prepare` in it. */
bool attempt_prepare_run(const Attempt *attempt, RunFolder *run, uint64_t timeout_ns,
                         GError **error);

/* Likewise, and tells how long `benchmark.prepare` ran. */
bool attempt_prepare_timed(const Attempt *attempt, RunFolder *run, uint64_t timeout_ns,
                           uint64_t *took_ns, GError **error);
