/* Writes pprof's format. load.h reads it. */
#pragma once

#include "profile/profile.h"

/* The sample types of a trace, and the labels that tell threads apart. */
#define PPROF_TYPE_CPU "cpu"
#define PPROF_TYPE_CALLS "calls"
#define PPROF_TYPE_IDLE "idle"
#define PPROF_TYPE_PREEMPTED "preempted"
#define PPROF_LABEL_TID "tid"
#define PPROF_LABEL_PID "pid"
#define PPROF_LABEL_THREAD "thread"

/* Appends a selection of threads as a gzipped profile.proto. Its values are whole numbers, so
 * fractional weights are rounded in a way that keeps their sum. */
void pprof_write(const Profile *profile, const GPtrArray *threads, GString *out);
