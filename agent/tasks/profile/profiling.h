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

/* The two ways to fill an entry's views: by a capture of each start of the measurement build,
 * whose failure goes into the entry, and by a recording of the trace build, whose failure is the
 * task's. */
bool starts_record(const Profiling *profiling, Entry *entry, GError **error);
bool trace_record(const Profiling *profiling, Entry *entry, GError **error);
