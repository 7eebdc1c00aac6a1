/* A benchmark's server while it runs: a job on a thread and a perf-runner of its own. It may stay
 * in the foreground or daemonize. service.c decides what happens to it. */
#pragma once

#include "run/server/port.h"
#include "run/server/service.h"

/* Tells a server from the shells and profilers around it. Only the server may get the signal to
 * stop: the others end by themselves once it has, with their files complete. */

typedef struct {
    GArray *servers;  /* of pid_t: the topmost that run the binary or listen on the port */
    GArray *wrappers; /* those above them */
    GArray *all;
} ServerProcesses;

/* Looks among the descendants of a perf-runner, as Job's `on_start` names it. */
ServerProcesses server_processes_find(pid_t runner, const char *binary, const Port *port);
void server_processes_clear(ServerProcesses *processes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ServerProcesses, server_processes_clear)

/* Signals the servers, or all if none could be told. */
void server_processes_signal(const ServerProcesses *processes, int signal_number);

/* Whether the servers and their wrappers have ended. */
bool server_processes_are_gone(const ServerProcesses *processes);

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
