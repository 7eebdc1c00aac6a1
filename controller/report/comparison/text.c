/* A comparison as text, Markdown and CSV. */
#include "base/text/text.h"
#include "base/text/units.h"
#include "report/comparison/measures.h"
#include "report/table.h"

#include <math.h>

static void add_typical(Table *table, const Measure *measure, const MeasureSummary *summary)
{
    table_add(table, measure->format(summary->median).text);
    const double spread = 100 * summary->spread / summary->median;
    if (isfinite(spread)) {
        table_addf(table, "\u00b1%.*f%%", spread < 9.95 ? 1 : 0, spread);
    } else {
        table_add(table, NULL);
    }
}

static void add_change(Table *table, const Gain *change)
{
    table_add(table, isfinite(change->estimate) ? units_gain(100 * change->estimate).text : NULL);
    table_add(table, units_interval(100 * change->low, 100 * change->high).text);
}

/* Rows that are missing, or zero in every run, are left out. */
static Table *measures_table(const Comparison *comparison, size_t side)
{
    g_autofree char *interval = g_strdup_printf(
        ">%.4g%% interval", 100 - 200 * comparison_decision(comparison).false_accept);
    Table *table = table_new((const char *const[]){"Median", ">Baseline", "", ">Candidate", "",
                                                   ">Change", interval, NULL});
    for (const Measure *measure = comparison_measures; measure->key != NULL; measure++) {
        const MeasureSummary before = measure_summarize(measure, comparison, 0);
        const MeasureSummary after = measure_summarize(measure, comparison, side);
        if (before.most + after.most > 0) {
            table_add(table, measure->title);
            add_typical(table, measure, &before);
            add_typical(table, measure, &after);
            add_change(table, &after.change);
        }
    }
    return table;
}

/* The verdict is about throughput. Most people think of commands in time, so say that too. */
static char *conclusion(const Comparison *comparison, size_t side)
{
    const Decision decision = comparison_decision(comparison);
    const Verdict verdict = comparison_verdict(comparison, side);
    g_autofree char *sentence = verdict_describe(&decision, &verdict);
    GString *text = g_string_new(sentence);
    const bool differs = verdict.kind == VERDICT_FASTER || verdict.kind == VERDICT_SLOWER;
    if (differs && comparison->metric == COMPARE_WALL) {
        const double ratio = 1 + verdict.gain.estimate;
        g_string_append_printf(text, " The %s takes %s times as long.",
                               ratio > 1 ? "baseline" : "candidate",
                               units_number(fmax(ratio, 1 / ratio)).text);
    }
    if (!isnan(comparison->slowdown_limit)) {
        g_autofree char *finding = NULL;
        comparison_check_limit(comparison, side, &finding);
        g_string_append_printf(text, "\n%s", finding);
    }
    return g_string_free(text, FALSE);
}

static void append_line(GString *out, const char *label, const char *text)
{
    g_autofree char *line = text_one_line(text);
    g_string_append_printf(out, "%s%s\n", label, line);
}

void comparison_write_text(const Comparison *comparison, size_t width, GString *out)
{
    for (size_t side = 1; side < comparison->side_count; side++) {
        append_line(out, side > 1 ? "\nBaseline:  " : "Baseline:  ", comparison->sides[0].name);
        append_line(out, "Candidate: ", comparison->sides[side].name);
        g_string_append_c(out, '\n');
        g_autoptr(Table) table = measures_table(comparison, side);
        table_write_text(table, "  ", width, out);
        g_autofree char *text = conclusion(comparison, side);
        g_string_append_printf(out, "\n%s\n", text);
    }
    g_auto(GStrv) notes = comparison_notes(comparison);
    for (char **note = notes; *note != NULL; note++) {
        append_line(out, note == notes ? "\n" : "", *note);
    }
}

void comparison_write_markdown(const Comparison *comparison, GString *out)
{
    for (size_t side = 1; side < comparison->side_count; side++) {
        g_string_append(out, side > 1 ? "\n### " : "### ");
        markdown_append_text(out, comparison->sides[side].name);
        g_string_append(out, "\n\nBaseline: ");
        markdown_append_text(out, comparison->sides[0].name);
        g_autofree char *text = conclusion(comparison, side);
        g_string_append_printf(out, "\n\n**%s**\n\n", g_strdelimit(text, "\n", ' '));
        g_autoptr(Table) table = measures_table(comparison, side);
        table_write_markdown(table, out);
    }
    g_auto(GStrv) notes = comparison_notes(comparison);
    for (char **note = notes; *note != NULL; note++) {
        g_string_append(out, note == notes ? "\n- " : "- ");
        markdown_append_text(out, *note);
        g_string_append_c(out, '\n');
    }
}

void comparison_write_csv(const Comparison *comparison, GString *out)
{
    g_string_append(out, "baseline");
    for (size_t side = 1; side + 1 < comparison->side_count; side++) {
        g_string_append_printf(out, ",command_%zu", side + 1);
    }
    g_string_append(out, ",candidate\n");
    for (size_t i = 0; i < comparison->rounds; i++) {
        for (size_t side = 0; side < comparison->side_count; side++) {
            char text[G_ASCII_DTOSTR_BUF_SIZE];
            const double value =
                comparison_throughput(comparison, &comparison->sides[side].runs[i]);
            g_string_append(out, g_ascii_formatd(text, sizeof text, "%.15g", value));
            g_string_append_c(out, side + 1 < comparison->side_count ? ',' : '\n');
        }
    }
}
