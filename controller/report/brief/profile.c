/* The part of a brief that shows the whole profile. */
#include "report/brief/parts.h"

#include "base/text/units.h"
#include "profile/sources.h"
#include "profile/threads.h"
#include "report/table.h"

enum {
    CATEGORIES_SHOWN = 8,
    FUNCTIONS_SHOWN = 12,
    LEADS_SHOWN = 8,
};

static const double LEAST_SHARE_SHOWN = 0.003;

static Table *shares_table(const Summary *summary, const char *title, const char *last_title)
{
    return summary->has_samples
               ? table_new((const char *const[]){title, ">Traced", ">Sampled", last_title, NULL})
               : table_new((const char *const[]){title, ">Traced", last_title, NULL});
}

static void add_shares(Table *table, const Summary *summary, const char *name, const Shares *shares)
{
    table_add(table, name);
    table_addf(table, "%.1f%%", 100 * shares->traced);
    if (summary->has_samples) {
        table_addf(table, "%.1f%%", 100 * shares->sampled);
    }
}

static void write_shares(const Summary *summary, GString *out)
{
    g_autoptr(Table) categories = shares_table(summary, "Category", NULL);
    for (guint i = 0; i < MIN(summary->categories->len, CATEGORIES_SHOWN); i++) {
        const CategorySummary *category = summary->categories->pdata[i];
        if (i == 0 || shares_best(&category->share) >= LEAST_SHARE_SHOWN) {
            add_shares(categories, summary, category->name, &category->share);
        }
    }
    g_autoptr(Table) functions = shares_table(summary, "Function", "Source");
    for (guint i = 0; i < MIN(summary->functions->len, FUNCTIONS_SHOWN); i++) {
        const FunctionSummary *row = summary->functions->pdata[i];
        if (i == 0 || shares_best(&row->share) >= LEAST_SHARE_SHOWN) {
            g_autofree char *place = function_location(row->function);
            g_autofree char *name = brief_short_name(row->name);
            add_shares(functions, summary, name, &row->share);
            table_add(functions, place);
        }
    }
    table_write_markdown(categories, out);
    g_string_append_c(out, '\n');
    table_write_markdown(functions, out);
}

/* Shares leave out waiting, which may be what holds the program up. */
static void write_threads(const Profile *trace, GString *out)
{
    g_autoptr(GPtrArray) threads = threads_all(trace);
    g_autoptr(GPtrArray) groups = threads_group(threads, GROUP_BY_ROLE);
    for (guint i = 0; i < groups->len; i++) {
        const GPtrArray *group = groups->pdata[i];
        const ProfileThread *first = group->pdata[0];
        double active = 0;
        double idle = 0;
        for (guint j = 0; j < group->len; j++) {
            active += ((const ProfileThread *)group->pdata[j])->active;
            idle += ((const ProfileThread *)group->pdata[j])->idle;
        }
        g_string_append_printf(
            out, "- %u %s thread%s: %s on the CPU and %s waiting, in the trace\n", group->len,
            thread_role_name(first->role), group->len == 1 ? "" : "s", units_duration(active).text,
            units_duration(idle).text);
    }
    g_string_append_c(out, '\n');
}

void brief_write_profile(const Brief *brief, GString *out)
{
    if (brief->summary != NULL) {
        g_string_append(out, "\n## Where the time goes\n\n");
        write_threads(brief->trace, out);
        write_shares(brief->summary, out);
    }
    const json_t *leads = json_object_get(brief->document, "leads");
    for (size_t i = 0; i < MIN(json_array_size(leads), LEADS_SHOWN); i++) {
        const json_t *lead = json_array_get(leads, i);
        const json_t *targets = json_object_get(lead, "targets");
        g_string_append_printf(out, "%s- #%.0f ",
                               i == 0 ? "\nThe other open leads, each for a patch of its own:\n\n"
                                      : "",
                               json_get_figure(lead, "number"));
        markdown_append_text(out, json_get_text(lead, "title"));
        g_string_append(out, json_array_size(targets) > 0 ? ": " : "");
        brief_append_names(out, targets);
        g_string_append_c(out, '\n');
    }
}
