/* perf, attached to a process that it did not start. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

typedef enum {
    PERF_SCOPE_USER,    /* a process's own code */
    PERF_SCOPE_KERNEL,  /* and the kernel's, on its behalf */
    PERF_SCOPE_MACHINE, /* every process */
} PerfScope;

/* Whether perf is installed, and the kernel lets this user watch `pid` that far. The error says
 * what would allow it. */
bool perf_tool_check(pid_t pid, PerfScope scope, GError **error);

/* The most pages up to `wanted`, a power of two, that this user may lock for each CPU's buffer. */
unsigned perf_tool_buffer_pages(unsigned wanted);

typedef struct PerfTool PerfTool;

/* Runs `perf ARGUMENTS`, and returns once it is at work. It works until it is stopped or this
 * process ends, however that happens. */
PerfTool *perf_tool_start(const char *const *arguments, GError **error);

/* Waits until it has completed its output. */
bool perf_tool_stop(PerfTool *perf, GError **error);

void perf_tool_free(PerfTool *perf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfTool, perf_tool_free)

/* Starts `perf record OPTIONS` on processes ("412,415") and on all that they start from now on. */
PerfTool *perf_tool_record(const char *pids, const char *const *options, const char *path,
                           GError **error);

/* Stops it, and readies its file for `perf script`. */
bool perf_tool_complete(PerfTool *perf, const char *path, GError **error);
