/* The end of a target for one kind of log: every report must cope with whatever was read. */
#pragma once

#include "base/json.h"
#include "fuzz.h"
#include "report/logs/report.h"

static inline void fuzz_log_reports(const LogSummary *summary)
{
    g_assert(summary->matched + summary->statements <= summary->lines);
    for (int compares = 0; compares < 2 && summary->groups->len > 0; compares++) {
        const LogReport report = {summary, "log", compares ? summary : NULL, "log", 5, 80};
        g_autoptr(GString) out = g_string_new(NULL);
        log_report_write_json(&report, out);
        g_autoptr(json_t) document = json_loads(out->str, JSON_DECODE_INT_AS_REAL, NULL);
        g_assert(document != NULL);
        log_report_write_text(&report, out);
        log_report_write_csv(&report, out);
        log_report_write_chart(&report, out);
        g_assert(g_utf8_validate(out->str, (gssize)out->len, NULL));
    }
}
