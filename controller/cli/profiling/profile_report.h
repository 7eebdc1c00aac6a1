/* What `perfctl profile` makes of a recording. */
#pragma once

#include "capture/kind.h"
#include "cli/options/analyze_flags.h"
#include "cli/options/flame_flags.h"

typedef struct {
    const CaptureKind *kind;
    const char *title;  /* what was recorded */
    ProfileInput input; /* its arena owns the rest too */
    AnalyzeFlags analysis;
    FlameFlags flame;

    /* Set by profile_report_read. The first profile is the one to report in full. */
    GPtrArray *profiles;
    GPtrArray *views; /* of const CaptureView * */
    const GArray *counts;
} ProfileReport;

/* Finds mistakes in the options, and files that could not be written, before any recording. */
bool profile_report_check(ProfileReport *report, GError **error);

/* Whether stdout is to hold a document, and nothing else. */
bool profile_report_takes_stdout(const ProfileReport *report);

/* After this, the capture's folder may go. */
bool profile_report_read(ProfileReport *report, Capture *capture, GError **error);

/* Prints it, and writes the files that were asked for. `kept` is the raw data's path, or NULL. */
bool profile_report_write(ProfileReport *report, const Capture *capture, const char *kept,
                          GError **error);
