/* Shorthands for trace tasks and their profiles. */
#pragma once

#include "lab.h"
#include "profile/analysis/summary.h"
#include "profile/formats/packed.h"
#include "profile/threads.h"

/* `measured` may be NULL. */
static inline Pb__TaskResult *lab_try_trace(Lab *lab, Pb__Source *source,
                                            const Pb__BuildResult *traced,
                                            const Pb__BuildResult *measured)
{
    Pb__TraceTask task = {
        LAB_BASE(trace_task),
        .traced = lab_program(lab, source, traced),
        .measured = measured != NULL ? lab_program(lab, source, measured) : NULL,
        .min_time_ns = 10 * NS_PER_US,
        .timeout_ns = LAB_TIMEOUT_NS,
    };
    return lab_run(lab, (Pb__Task){.kind_case = PB__TASK__KIND_TRACE, .trace = &task});
}

/* Builds and traces, without samples. */
static inline Pb__TraceResult *lab_trace(Lab *lab, Pb__Source *source)
{
    Pb__BuildResult *traced = lab_build_traced(lab, source);
    if (traced->untraceable != NULL) {
        fputs(lab->log, stderr);
        fail_msg("%s", traced->untraceable);
    }
    return lab_passed(lab, lab_try_trace(lab, source, traced, NULL))->trace;
}

static inline Profile *lab_profile(Lab *lab, const char *blob)
{
    g_autoptr(GBytes) packed = blob_store_get_bytes(lab->blobs, blob, SIZE_MAX / 2, NULL);
    Profile *profile = profile_unpack(packed, NULL);
    assert_non_null(profile);
    return arena_keep(lab->arena, profile, (GDestroyNotify)profile_free);
}

static inline Summary *lab_summary(Lab *lab, const char *blob, SummaryOptions options)
{
    Profile *profile = lab_profile(lab, blob);
    GPtrArray *threads =
        arena_keep(lab->arena, threads_all(profile), (GDestroyNotify)g_ptr_array_unref);
    return arena_keep(lab->arena, summary_new(profile, threads, &options),
                      (GDestroyNotify)summary_free);
}

static inline const FunctionSummary *lab_function(Lab *lab, const char *blob, const char *name)
{
    GPtrArray *functions = lab_summary(lab, blob, (SummaryOptions){0})->functions;
    for (unsigned i = 0; i < functions->len; i++) {
        if (strcmp(((FunctionSummary *)functions->pdata[i])->name, name) == 0) {
            return functions->pdata[i];
        }
    }
    fputs(lab->log, stderr);
    fail_msg("the profile lacks %s", name);
    abort();
}

static inline const char *lab_notes(Lab *lab, const Pb__TraceResult *trace)
{
    const char *notes = "";
    for (size_t i = 0; i < trace->n_notes; i++) {
        notes = arena_printf(lab->arena, "%s%s\n", notes, trace->notes[i]);
    }
    return notes;
}

/* The output of `uftrace report` on the stored recording, which lands in $LAB/recording. */
static inline const char *lab_uftrace_report(Lab *lab, const Pb__TraceResult *trace)
{
    const char *folder = lab_path(lab, "recording");
    assert_true(blob_unpack(lab->blobs, trace->recording, folder, UINT64_MAX, NULL));
    char *report = process_text(&(Process){.argv = ARGV("uftrace", "report", "-d", folder)}, NULL);
    return arena_keep(lab->arena, report, g_free);
}
