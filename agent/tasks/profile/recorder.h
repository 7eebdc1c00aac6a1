/* Records `benchmark.trace_run` of the trace build with uftrace, within bounds. */
#pragma once

#include "tasks/attempt.h"

typedef struct {
    uint64_t min_time_ns;
    GHashTable *unhooked; /* normalized names to record without */
    uint64_t max_bytes;
    uint64_t max_ns; /* 0: until the task's time-out, which is a failure */
    bool may_fail;   /* a failed run is RECORDING_FAILED, and no error */
} RecordingPlan;

typedef enum {
    RECORDING_WHOLE,
    RECORDING_TOO_LARGE,
    RECORDING_TOO_LONG,
    RECORDING_FAILED,
} RecordingEnd;

typedef struct {
    RecordingEnd end;
    char *folder; /* valid until the next recording; may be NULL unless it is whole */
    uint64_t wall_ns;
    GHashTable *unhooked; /* those of the plan's that the build let go */
} Recording;

void recording_clear(Recording *recording);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recording, recording_clear)

/* Leaves `run` on the stage, where the recording's modules can be read. */
bool recorder_record(const Attempt *attempt, RunFolder *run, RecordingPlan plan,
                     Recording *recording, GError **error);
