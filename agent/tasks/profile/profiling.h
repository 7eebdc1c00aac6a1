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
    PlainRun plain; /* zero without a measurement build */
    bool samples_whole_line;
    GPtrArray *entries; /* of Entry, in the order recorded */
    GPtrArray *notes;   /* of sentences for the report */
} Profiling;

/* NULL if that kind is not wanted. */
Entry *profiling_find(const Profiling *profiling, const CaptureKind *kind);

/* The job that runs `benchmark.trace_run` with `program` as its {binary}. */
Job profiling_job(const Attempt *attempt, const RunFolder *run, const char *program);

/* Leaves the entry without views, and with the reason. */
void profiling_give_up(const Profiling *profiling, Entry *entry, const GError *trouble,
                       Pb__KindProfile__Cause cause);

/* For samples of the whole command line: whether they are called for, and could show anything. */
bool whole_line_is_needed(const Attempt *attempt, bool is_compiled);
bool whole_line_is_worthwhile(const PlainRun *plain);

/* As profiling_job, with the line, or the server's, given to `shell`. */
Job whole_line_job(const Attempt *attempt, const RunFolder *run, const char *shell);

/* Takes the samples, and gives those of the processes that run the project's code, in which all
 * other code is a library's. Fails if that leaves nothing. */
Profile *whole_line_sift(Profile *samples, GError **error);

/* With a goal that is only a part of a suite, gives the attempt a `benchmark.trace_run` that runs
 * that part, unless the user gave one. Adds a note if it cannot. */
bool narrowing_apply(Attempt *attempt, GPtrArray *notes, GError **error);

/* The ways to fill an entry's views. The first captures each start of the measurement build in one
 * run, and the second samples as many runs as it takes; their failure goes into the entry. The
 * third records the trace build, and its failure is an error. */
bool starts_record(const Profiling *profiling, Entry *entry, GError **error);
bool sampling_record(const Profiling *profiling, Entry *entry, GError **error);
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
