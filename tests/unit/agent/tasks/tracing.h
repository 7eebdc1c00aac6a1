/* Shorthands for trace tasks and their profiles. */
#pragma once

#include "lab.h"
#include "profile/analysis/summary.h"
#include "profile/formats/packed.h"
#include "profile/threads.h"

/* Asks for samples if there is a `measured`, and for a trace if there is a `traced`. */
static inline Pb__TaskResult *lab_try_trace(Lab *lab, Pb__Source *source,
                                            const Pb__BuildResult *traced,
                                            const Pb__BuildResult *measured)
{
    char *kinds[] = {"cpu", "trace"};
    Pb__ProfileTask task = {
        LAB_BASE(profile_task),
        .traced = traced != NULL ? lab_program(lab, source, traced) : NULL,
        .measured = measured != NULL ? lab_program(lab, source, measured) : NULL,
        .min_time_ns = 10 * NS_PER_US,
        .timeout_ns = LAB_TIMEOUT_NS,
        .kinds = kinds + (measured == NULL),
        .n_kinds = (traced != NULL) + (measured != NULL),
    };
    return lab_run(lab, (Pb__Task){.kind_case = PB__TASK__KIND_TRACE, .trace = &task});
}

static inline const Pb__KindProfile *lab_kind(const Pb__ProfileResult *result, const char *kind)
{
    for (size_t i = 0; i < result->n_profiles; i++) {
        if (g_str_equal(result->profiles[i]->kind, kind)) {
            return result->profiles[i];
        }
    }
    fail_msg("the result lacks the kind %s", kind);
    abort();
}

/* The blob of a kind's first view, which must be there. */
static inline const char *lab_view(const Pb__ProfileResult *result, const char *kind)
{
    const Pb__KindProfile *profile = lab_kind(result, kind);
    if (profile->n_views == 0) {
        fail_msg("there is no %s profile: %s", kind, profile->failure);
        abort();
    }
    return profile->views[0];
}

/* Builds and traces, without samples. */
static inline Pb__ProfileResult *lab_trace(Lab *lab, Pb__Source *source)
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

static inline const char *lab_notes(Lab *lab, const Pb__ProfileResult *trace)
{
    const char *notes = "";
    for (size_t i = 0; i < trace->n_notes; i++) {
        notes = arena_printf(lab->arena, "%s%s\n", notes, trace->notes[i]);
    }
    return notes;
}

/* The output of `uftrace report` on the stored recording, which lands in $LAB/recording. */
static inline const char *lab_uftrace_report(Lab *lab, const Pb__ProfileResult *trace)
{
    const char *folder = lab_path(lab, "recording");
    assert_true(
        blob_unpack(lab->blobs, lab_kind(trace, "trace")->recording, folder, UINT64_MAX, NULL));
    char *report = process_text(&(Process){.argv = ARGV("uftrace", "report", "-d", folder)}, NULL);
    return arena_keep(lab->arena, report, g_free);
}
