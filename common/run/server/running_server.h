/* A benchmark's server while it runs: a job on a thread and a perf-runner of its own. It may stay
 * in the foreground or daemonize. service.c decides what happens to it. */
#pragma once

#include "run/server/server_processes.h"
#include "run/server/service.h"

typedef struct RunningServer RunningServer;

/* Runs `service->command` in the folder and on the CPUs of `job`, with its counters. */
RunningServer *running_server_start(const Service *service, const Job *job, GError **error);

/* Ends whatever is left of it. */
void running_server_free(RunningServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunningServer, running_server_free)

/* Readable once all of its processes are gone. */
int running_server_ended_fd(const RunningServer *server);

/* Whether it has printed a line that matches `service->ready`. */
bool running_server_said_ready(const RunningServer *server);

ServerProcesses running_server_processes(const RunningServer *server);

/* From now on it ends with its command, and what that leaves behind is killed. */
void running_server_release(RunningServer *server);

/* Kills it unless it has ended, and adds its output to the log of `job`. `result` gets its `tail`
 * in any case, and the rest only if it ended by itself. Fails as runner_run does. */
bool running_server_finish(RunningServer *server, JobResult *result, GError **error);
