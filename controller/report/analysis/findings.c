#include "report/analysis/parts.h"

#include "capture/findings.h"

enum {
    MOST_ROWS = 5,
    MOST_STACKS = 10,
};

/* A stack is too long for a table's cell, so each frame gets a row. */
static Table *stacks_table(const Analysis *analysis, const GArray *findings, size_t count)
{
    Table *table = table_new((const char *const[]){">Seen", ">%", ">Threads", "~Stack", NULL});
    for (size_t i = 0; i < count; i++) {
        const Finding *finding = &g_array_index(findings, Finding, i);
        g_auto(GStrv) frames = g_strsplit(finding->stack, " < ", -1);
        for (char **frame = frames; *frame != NULL; frame++) {
            const bool is_first = frame == frames;
            table_add(table, is_first ? analysis_weight(analysis, finding->weight).text : NULL);
            table_add(table, is_first ? analysis_percent(finding->share).text : NULL);
            table_add(table, is_first ? units_count(finding->threads).text : NULL);
            table_addf(table, "%s%s", is_first ? "" : "  ", *frame);
        }
    }
    return table;
}

static Table *functions_table(const Analysis *analysis, const GArray *findings, size_t count)
{
    const bool are_waits = analysis->profile->unit == PROFILE_UNIT_NS;
    Table *table =
        table_new(are_waits ? (const char *const[]){">Time", ">%", "Waits for", ">Threads",
                                                    "~Source", "~Function", NULL}
                            : (const char *const[]){">Amount", ">%", "~Source", "~Function", NULL});
    for (size_t i = 0; i < count; i++) {
        const Finding *finding = &g_array_index(findings, Finding, i);
        table_add(table, analysis_weight(analysis, finding->weight).text);
        table_add(table, analysis_percent(finding->share).text);
        if (are_waits) {
            table_addf(table, "%s%s", finding->cause, finding->is_stall ? "" : " (may be idle)");
            table_add(table, units_count(finding->threads).text);
        }
        table_add(table, finding->location);
        table_add(table, finding->function);
    }
    return table;
}

void analysis_write_findings(const Analysis *analysis, const AnalysisFindings *list, GString *out)
{
    const GArray *findings = list->findings;
    if (findings->len == 0) {
        analysis_note(analysis, out, "%s: nothing.", list->title);
        return;
    }
    Analysis own = *analysis;
    own.profile = list->profile;
    const bool are_stacks = g_array_index(findings, Finding, 0).is_of_stack;
    const size_t usual =
        are_stacks || own.profile->unit == PROFILE_UNIT_NS ? MOST_STACKS : MOST_ROWS;
    const size_t count =
        analysis_shown(&own, own.top > 0 ? MIN(findings->len, usual) : findings->len);
    g_autoptr(Table) table = (are_stacks ? stacks_table : functions_table)(&own, findings, count);
    analysis_heading(&own, out, "%s", list->title);
    analysis_table(&own, table, out);
}
