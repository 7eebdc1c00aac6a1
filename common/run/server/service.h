/* Runs a load generator against a server that lives for that one run. docs/reference/servers.md has
 * the rules. */
#pragma once

#include "run/process/runner.h"
#include "run/server/port.h"

struct Service {
    const char *command; /* a line for /bin/sh */
    char *const *env;
    char *const *variables; /* or NULL: each NAME=value, which it gets over `env` */
    const char *binary;     /* tells the server's process from those around it */
    const Port *port;       /* fills {port} in every line, pattern and environment, the job's too */
    const char *ready;      /* a pattern for its output; NULL: it is ready once the port is open */
    const char *stop;       /* a line, or a name for service_signal; NULL: SIGTERM */
    uint64_t timeout_ns;    /* to get ready, and again to stop */
    OutputReader read_output; /* may be NULL; called on another thread */
    void *context;
};

/* The number for a name such as SIGINT or INT; 0 if it is none. */
int service_signal(const char *name);

/* As runner_run. If the job has a `service`, that starts first, and stops after it. The result's
 * usage is then the server's, but for the start and the wall time. A server that does not get
 * ready, dies or does not stop gives JOB_SERVER_FAILED, with its output as the tail. */
bool service_run(Runner *runner, const Job *job, JobResult *result, GError **error);
