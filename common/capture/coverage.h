/* How much of the time perf may watch a service that is to pay under 1% for it.
 *
 * Samples cost next to nothing. But while perf is attached, even with its events off, every context
 * switch of the service takes longer. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* So far, of the live threads of a process and its descendants. */
typedef struct {
    uint64_t cpu_ns, switches;
} Activity;

Activity coverage_read_activity(pid_t pid);

/* From 0.05 to 1; or `usual`, if the two readings do not tell. */
double coverage_affordable(Activity before, Activity after, double usual);
