/* The one driver of perf: finding it, and attaching it to processes. data.h reads what it wrote. */
#pragma once

#include "base/profiler.h"

#include <sys/types.h>

typedef enum {
    PERF_SCOPE_USER,    /* a process's own code */
    PERF_SCOPE_KERNEL,  /* and the kernel's, on its behalf */
    PERF_SCOPE_MACHINE, /* every process */
} PerfScope;

/* Whether perf is installed, and the kernel lets this user watch `pid` that far. The error says
 * what would allow it. */
bool perf_check(pid_t pid, PerfScope scope, GError **error);

/* The most pages up to `wanted`, a power of two, that this user may lock for each CPU's buffer. */
unsigned perf_buffer_pages(unsigned wanted);

/* A perf that is at work once it is returned, and until it is stopped or this process ends, however
 * that happens. */
typedef struct Perf Perf;

/* Waits until it has completed its output. */
bool perf_stop(Perf *perf, GError **error);

void perf_free(Perf *perf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Perf, perf_free)

/* Starts `perf record OPTIONS` on processes ("412,415") and on all that they start from now on. */
Perf *perf_record(const char *pids, const char *const *options, const char *path, GError **error);

/* Starts `perf stat` on a process, or on each core of the machine. It writes CSV to `path`. */
Perf *perf_stat(pid_t pid, bool per_core, const char *events, const char *path, GError **error);

/* Whether it is a recording without one sample. */
bool perf_file_is_empty(const char *path);
