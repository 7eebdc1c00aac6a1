#include "report/analysis/parts.h"

#include <math.h>

static void add_difference(const Analysis *analysis, Table *table, const FunctionChange *change)
{
    double difference = change->after.self - change->before.self;
    const char *sign = difference < 0 ? "-" : "+";
    table_addf(table, "%s%s", difference != 0 ? sign : "",
               analysis_weight(analysis, fabs(difference)).text);
    if (change->before.present && change->after.present) {
        double percent = 100 * difference / change->before.self;
        table_add(table, isfinite(percent) ? units_gain(percent).text : "-");
    } else {
        table_add(table, change->after.present ? "new" : "absent");
    }
}

static void add_calls(Table *table, const FunctionChange *change)
{
    if (change->before.calls == change->after.calls) {
        table_add(table, change->after.calls > 0 ? units_count(change->after.calls).text : "-");
    } else {
        table_addf(table, "%s -> %s", units_count(change->before.calls).text,
                   units_count(change->after.calls).text);
    }
}

void analysis_write_diff(const Analysis *analysis, DiffSide base, GString *out)
{
    static const char *const titles[] = {">Self before", ">Self after", ">Change",   ">%",
                                         ">Calls",       "~Source",     "~Function", NULL};
    g_autoptr(GArray) changes =
        diff_functions(base, (DiffSide){analysis->profile, analysis->threads});
    g_autoptr(Table) table = table_new(titles);
    size_t shown = analysis_shown(analysis, changes->len);
    double before = 0, after = 0;
    bool has_absent = false;
    for (size_t i = 0; i < changes->len; i++) {
        const FunctionChange *change = &g_array_index(changes, FunctionChange, i);
        before += change->before.self;
        after += change->after.self;
        if (i < shown) {
            table_add(table, analysis_weight(analysis, change->before.self).text);
            table_add(table, analysis_weight(analysis, change->after.self).text);
            add_difference(analysis, table, change);
            add_calls(table, change);
            analysis_add_place(table, change->function);
            table_add(table, change->name);
            has_absent |= !change->after.present;
        }
    }
    analysis_heading(analysis, out, "Changes: %s -> %s in all (%zu of %u functions)",
                     analysis_weight(analysis, before).text, analysis_weight(analysis, after).text,
                     shown, changes->len);
    analysis_table(analysis, table, out);
    if (has_absent) {
        analysis_note(analysis, out,
                      "An absent function may be renamed, inlined or under the time filter: look "
                      "for its time in a new function or in its caller.");
    }
}
