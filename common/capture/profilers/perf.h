/* Drives `perf record` and `perf script`, in the way that works for a plain user too. As with
 * uftrace.h, a script stands in for the program, and each start leaves one file in a folder. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct {
    const char *tool; /* the perf program */
    const char *binary;
    const char *folder;
    uint64_t period_ns; /* the CPU time that one sample stands for */
} PerfSetup;

/* A period that suits a run of this length: long runs are sampled less often. */
uint64_t perf_period_ns(uint64_t expected_cpu_ns);

/* Empties the folder and writes the script. */
bool perf_prepare(const PerfSetup *setup, const char *script, GError **error);

/* A shell line that writes all that was sampled to `output`, as the text of `perf script`. */
char *perf_script_line(const PerfSetup *setup, const char *output);

/* Whether that text has samples of time in the kernel too, charged to the calls that led there. */
bool perf_sampled_kernel(const char *output);
