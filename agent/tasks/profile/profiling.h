/* What the parts of a profile task share. */
#pragma once

#include "capture/kind.h"
#include "tasks/attempt.h"

/* Run folders that take turns. */
enum {
    TRACED_SLOT,
    MEASURED_SLOT,
};

/* One profile on its way into the result. */
typedef struct {
    const CaptureKind *kind;
    CaptureRequest request;
    Pb__KindProfile *message;
    GPtrArray *views; /* of Profile, as the kind lists them; empty if it failed */
} Entry;

/* The attempt's arena owns all of it. */
typedef struct {
    const Attempt *attempt;
    PlainRun plain;     /* zero without a measurement build */
    GPtrArray *entries; /* of Entry, in the order recorded */
    GPtrArray *notes;   /* of sentences for the report */
} Profiling;

/* NULL if that kind is not wanted. */
Entry *profiling_find(const Profiling *profiling, const CaptureKind *kind);

/* The job that runs `benchmark.trace_run` with `program` as its {binary}. */
Job profiling_job(const Attempt *attempt, const RunFolder *run, const char *program);

/* With a goal that is only a part of a suite, gives the attempt a `benchmark.trace_run` that runs
 * that part, unless the user gave one. Adds a note if it cannot. */
bool narrowing_apply(Attempt *attempt, GPtrArray *notes, GError **error);

/* The two ways to fill an entry's views: by a capture of each start of the measurement build,
 * whose failure goes into the entry, and by a recording of the trace build, whose failure is the
 * task's. */
bool starts_record(const Profiling *profiling, Entry *entry, GError **error);
bool trace_record(const Profiling *profiling, Entry *entry, GError **error);

/* Records `benchmark.trace_run` of the trace build with uftrace, within bounds. */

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

/* The measurement build inlines functions that the trace build keeps, such as a static function
 * with one caller. Their samples land on that caller, which would then be the lead. This gives a
 * copy of `samples` in which each such caller's samples are divided between it and the functions
 * that were inlined into it, in proportion to their self times in `trace`. `kept` is the set of
 * normalized names that the measurement build has symbols for. Reports the share that moved. */
Profile *inlining_undo(const Profile *samples, uint64_t period_ns, const Profile *trace,
                       GHashTable *kept, double *moved_share, GError **error);
