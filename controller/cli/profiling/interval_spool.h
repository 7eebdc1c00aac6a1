/* Intervals of continuous profiling on their way to the controller. Each is a file in the home,
 * until the controller has committed it. Any number of profilers may share the spool. */
#pragma once

#include "base/files.h"
#include "proto/continuous.pb-c.h"

/* Keeps a second profiler of this process out, which would count all of its time again. */
Fd interval_spool_claim(pid_t pid, GError **error);

/* Once this returns, the interval outlasts a crash. */
bool interval_spool_add(const Pb__AddInterval *interval, GError **error);

unsigned interval_spool_count(void);

/* Sends all that is there now. */
bool interval_spool_flush(GError **error);

/* A child process that does so again and again, so that no outage holds up the sampling. */
typedef struct {
    pid_t pid;
    Fd line;
} IntervalSender;

/* Call it before any thread starts. */
bool interval_sender_start(IntervalSender *sender, GError **error);

/* Says that there is something new. */
void interval_sender_wake(const IntervalSender *sender);

/* Waits a while for its last try. It also ends if this process is killed. */
void interval_sender_stop(IntervalSender *sender);
