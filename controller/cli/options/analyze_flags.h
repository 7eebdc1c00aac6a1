/* The options of every command that prints a profile's analysis, and the report that they ask for.
 *
 *     ProfileInput input = {.arena = arena};
 *     AnalyzeFlags flags = {0};
 *     const GOptionEntry options[] = {ANALYZE_FLAGS(&flags), OPTION_JSON(&flags.json), {0}};
 *     command_parse(...); analyze_flags_check(&flags, error);
 *     then profile_input_load or profile_input_adopt, and analyze_flags_report. */
#pragma once

#include "cli/options/profile_input.h"
#include "report/analysis/analysis.h"

typedef struct {
    /* As typed. */
    char *top, *sort, *by, *transactions, *function, *output;
    gboolean graph, json;

    /* A command may set these, which are borrowed: a sampled profile to show beside a trace, and an
     * object whose members are added to the JSON document. */
    const Profile *samples;
    const json_t *extra;

    /* And these, which come before the overview. */
    const AnalysisFindings *findings;
    size_t findings_count;

    Analysis analysis; /* set by analyze_flags_check */
} AnalyzeFlags;

/* clang-format off */
#define ANALYZE_FLAGS(flags) \
    OPTION_TEXT("top", &(flags)->top, "Functions in each list; 0 for all (20)", "N"), \
    OPTION_TEXT("sort", &(flags)->sort, "What ranks the functions (self)", \
                "self|total|calls|samples"), \
    OPTION_TEXT("by", &(flags)->by, "One list for each of these, or one for all (role)", \
                "role|thread|process|all"), \
    OPTION_FLAG("graph", &(flags)->graph, "Show the call graph and its critical path"), \
    OPTION_TEXT("function", &(flags)->function, "Show this function's callers, callees and lines", \
                "NAME"), \
    OPTION_TEXT("transactions", &(flags)->transactions, \
                "Transactions in the run, to show the cost of each", "N"), \
    OPTION_TEXT("output", &(flags)->output, "Also write the report as Markdown", "F.md")
/* clang-format on */

/* Reads the values. Call it before any long work, so that a typo costs no time. */
bool analyze_flags_check(AnalyzeFlags *flags, GError **error);

/* Prints the report on stdout, and writes the Markdown if that was asked for. */
bool analyze_flags_report(const AnalyzeFlags *flags, const ProfileInput *input, GError **error);
