/* What a brief is about: a lead, a patch that failed, or a near miss. */
#include "report/brief/parts.h"

#include "report/session/cells.h"

enum {
    DETAIL_LINES = 80,
    PATCH_LINES = 400,
    RIVAL_LINES = 120,
    FUNCTIONS_COMPARED = 12,
};

/* Runs that work side by side cannot see each other, so each starts from another of these. */
static const char *const APPROACHES[] = {
    "the change that you judge to gain most",
    "another algorithm or data structure, rather than a faster version of the present one",
    "the callers: call it less often, by caching, batching or hoisting, and leave its inside alone",
    "memory: fewer allocations and copies, and a layout that suits the cache",
    "the smallest edit to the hottest lines that gains anything clear",
    "the inner loop: fewer branches, precomputed tables, and code that vectorizes",
};

static void write_race(const json_t *race, GString *out)
{
    const size_t place = (size_t)json_get_figure(race, "place");
    g_string_append_printf(
        out,
        "\n## Proposal %zu of %.0f\n\nSeveral patches for this lead will race, and only the "
        "fastest is "
        "kept; of equals, the smaller. One that repeats another is wasted. Others may be at work "
        "now, so look first at %s. If that has nothing to offer, take an approach that another is "
        "unlikely to take.\n",
        place, json_get_figure(race, "size"), APPROACHES[(place - 1) % G_N_ELEMENTS(APPROACHES)]);
    FOR_EACH_ROW (rival, json_object_get(race, "rivals")) {
        g_string_append_printf(out, "\nAlready proposed, and not in the code, is #%.0f, ",
                               json_get_figure(rival, "number"));
        markdown_append(out, "", json_get_text(rival, "title"), ". Do something different.\n");
        brief_append_patch(out, rival, RIVAL_LINES);
    }
}

static double share_of(const Summary *summary, const char *name)
{
    for (guint i = 0; i < summary->functions->len; i++) {
        const FunctionSummary *function = summary->functions->pdata[i];
        if (g_str_equal(function->name, name)) {
            return shares_best(&function->share);
        }
    }
    return 0;
}

/* The hottest with the patch, and then those that it took off that list. */
static void write_profiles(const Summary *before, const Summary *after, GString *out)
{
    g_autoptr(Table) table = table_of("Function", ">Without it", ">With it");
    g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
    const GPtrArray *const lists[] = {after->functions, before->functions};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        for (guint i = 0; i < MIN(lists[list]->len, FUNCTIONS_COMPARED); i++) {
            const char *name = ((const FunctionSummary *)lists[list]->pdata[i])->name;
            if (g_hash_table_add(shown, (char *)name)) {
                g_autofree char *short_name = brief_short_name(name);
                table_add(table, short_name);
                table_addf(table, "%.1f%%", 100 * share_of(before, name));
                table_addf(table, "%.1f%%", 100 * share_of(after, name));
            }
        }
    }
    table_write_readable(table, g_string_append(out, "\nEach function's share of the time:\n\n"));
}

void brief_append_subject(GString *out, const Brief *brief, const json_t *subject)
{
    const char *detail = json_get_text(subject, "detail");
    const bool has_patch = json_get_text(subject, "patch_base64") != NULL;
    const bool fell_short = has_patch && (row_has(subject, "status", "inconclusive") ||
                                          row_has(subject, "reason", "no_gain"));
    const bool has_failed = has_patch && !fell_short && row_has(subject, "status", "rejected");
    const char *kind = fell_short                           ? "Improve patch"
                       : has_failed                         ? "Repair patch"
                       : has_patch                          ? "Patch"
                       : row_has(subject, "source", "knob") ? "Knobs"
                                                            : "Lead";
    g_string_append_printf(out, "\n## %s #%.0f: ", kind, json_get_figure(subject, "number"));
    markdown_append(out, "", json_get_text(subject, "title"), "\n");
    if (has_patch || !row_has(subject, "status", "pending")) {
        g_autofree char *outcome = cell_outcome(subject, NULL);
        g_autofree char *gain = cell_measured_gain(subject, NULL);
        g_string_append_printf(out, "\nIt is **%s**%s%s.\n", outcome, gain ? ", at " : "",
                               gain ?: "");
    }
    if (detail != NULL) {
        brief_append_block(out, "text", detail, DETAIL_LINES);
    }
    if (has_patch && brief->before != NULL && brief->after != NULL) {
        write_profiles(brief->before, brief->after, out);
    }
    if (fell_short || has_failed) {
        g_string_append_printf(
            out,
            "\nThe patch below is **not** in the code. %s If perfctl started you, `git "
            "apply " BRIEF_FAILED_PATCH_FILE "` puts it back.\n",
            has_failed
                ? "Make its change again, without the mistake."
                : "It works, but gains too little to prove. Find what still takes the time, and "
                  "hand in a stronger version of the whole change, or give up.");
    }
    brief_append_patch(out, subject, PATCH_LINES);
    const json_t *race = json_object_get(brief->document, "race");
    if (json_is_object(race)) {
        write_race(race, out);
    }
}
