#include "report/session/cells.h"

#include "base/text/units.h"
#include "loop/leads.h"
#include "report/session/session.h"
#include "report/wording.h"

#include <math.h>

enum {
    CATEGORIES_SHOWN = 8
};

static const double LEAST_UNTIMED_SHARE = 0.1;

double session_best_tps(const json_t *session)
{
    const double final = json_get_figure(session, "final_tps");
    return isnan(final) ? json_get_figure(session, "estimated_tps") : final;
}

const char *session_shown_status(const json_t *session)
{
    const bool has_ended_well =
        row_has(session, "status", "target_reached") || row_has(session, "status", "gap_remaining");
    if (!has_ended_well || row_has(session, "kind", "optimize")) {
        return row_text(session, "status");
    }
    const char *outcome = json_get_text(session, "search_outcome");
    return outcome == NULL || g_str_equal(outcome, "found") ? "done" : outcome;
}

bool hypothesis_is_accepted(const json_t *hypothesis)
{
    return row_has(hypothesis, "status", "accepted");
}

bool hypothesis_is_kept(const json_t *hypothesis)
{
    return hypothesis_is_accepted(hypothesis) || !isnan(json_get_figure(hypothesis, "kept_as"));
}

/* An idea may come without one, and then goes last. */
static int by_expected_gain(const void *a, const void *b)
{
    const double first = fmax(json_get_figure(*(json_t *const *)a, "expected_gain_pct"), -1);
    const double second = fmax(json_get_figure(*(json_t *const *)b, "expected_gain_pct"), -1);
    return (first < second) - (first > second);
}

GPtrArray *session_open_leads(const json_t *session)
{
    GPtrArray *leads = g_ptr_array_new();
    FOR_EACH_ROW (hypothesis, json_object_get(session, "hypotheses")) {
        if (row_has(hypothesis, "source", "profile") && row_has(hypothesis, "status", "pending")) {
            g_ptr_array_add(leads, (json_t *)hypothesis);
        }
    }
    g_ptr_array_sort(leads, by_expected_gain);
    return leads;
}

const char *lead_name(const json_t *lead)
{
    const char *title = row_text(lead, "title");
    return g_str_has_prefix(title, LEAD_TITLE_PREFIX) ? title + strlen(LEAD_TITLE_PREFIX)
                                                      : json_get_text(lead, "category") ?: title;
}

bool category_is_among_first(const json_t *category)
{
    return json_get_figure(category, "rank") <= CATEGORIES_SHOWN;
}

char *session_explain_tps(const json_t *session, bool final)
{
    const double baseline = json_get_figure(session, "baseline_tps");
    const double tps = final ? json_get_figure(session, "final_tps") : baseline;
    const RateUnit unit = row_unit(session);
    const double transactions = rate_is_tps(&unit) ? json_get_figure(session, "transactions") : NAN;
    if (isnan(tps)) {
        return NULL;
    }
    /* Where the TPS covers the whole run, the run's length follows from it. The median of the
     * lengths, which is scaled by a ratio of its own, would not quite agree. */
    const double work_ns = 1e9 * (isnan(transactions) ? 1 : transactions);
    const bool is_all_timed =
        rate_is_tps(&unit) &&
        fabs(json_get_figure(session, "baseline_wall_ns") * baseline / work_ns - 1) <
            LEAST_UNTIMED_SHARE;
    const double run_ns =
        is_all_timed ? work_ns / tps
                     : json_get_figure(session, final ? "final_wall_ns" : "baseline_wall_ns");
    GString *text = g_string_new(NULL);
    if (!isnan(transactions)) {
        g_string_printf(text, "%s in %s%s",
                        wording_count((uint64_t)transactions, "transaction", "transactions").text,
                        units_duration(work_ns / tps).text, is_all_timed ? "" : ", of ");
    }
    if (isnan(transactions) || !is_all_timed) {
        g_string_append_printf(text, "%s a run", units_duration(run_ns).text);
    }
    if (final && !isnan(json_get_figure(session, "final_pairs"))) {
        g_string_append(text, "; scaled from the baseline");
    }
    return g_string_free(text, FALSE);
}

static char *tps_cell(const json_t *session, const char *key)
{
    g_autofree char *how = session_explain_tps(session, g_str_equal(key, "final_tps"));
    const RateUnit unit = row_unit(session);
    const bool lacks_count = rate_is_tps(&unit) && isnan(json_get_figure(session, "transactions"));
    return how == NULL
               ? NULL
               : g_strdup_printf("%s (%s%s)", rate_text(&unit, json_get_figure(session, key)).text,
                                 how, lacks_count ? "; `benchmark.transactions` is not set" : "");
}

static char *estimate_cell(const json_t *session, const char *key)
{
    const double tps = json_get_figure(session, key);
    const double gain = tps / json_get_figure(session, "baseline_tps") - 1;
    if (!isnan(json_get_figure(session, "final_tps")) || !(gain > 0)) {
        return NULL;
    }
    return g_strdup_printf(
        "about %s (%s), scaled from the baseline and not yet measured against it",
        row_rate(session, tps).text, units_gain(100 * gain).text);
}

static char *improvement_cell(const json_t *session, const char *key)
{
    const double low = json_get_figure(session, "improvement_low_pct");
    if (isnan(low)) {
        return cell_gain(session, key);
    }
    return g_strdup_printf(
        "%s (%s, from %.0f fresh pairs of runs)", units_gain(json_get_figure(session, key)).text,
        units_interval(low, json_get_figure(session, "improvement_high_pct")).text,
        json_get_figure(session, "final_pairs"));
}

static char *status_cell(const json_t *session, const char *key)
{
    GString *text = g_string_new(session_shown_status(session));
    g_string_replace(text, "_", " ", 0);
    const RateUnit unit = row_unit(session);
    const double target = json_get_figure(session, "target_tps");
    const double final = json_get_figure(session, "final_tps");
    if (row_has(session, key, "gap_remaining") && target > final) {
        g_string_append_printf(text, " (%s short)", rate_distance(&unit, final, target).text);
    }
    if (json_get_text(session, "detail") != NULL) {
        g_string_append_printf(text, "\n%s", json_get_text(session, "detail"));
    }
    return g_string_free(text, FALSE);
}

char *cell_memory(const json_t *row, const char *key G_GNUC_UNUSED)
{
    const double before = json_get_figure(row, "memory_before_bytes");
    return isnan(before)
               ? NULL
               : g_strdup_printf("%s -> %s", units_bytes(before).text,
                                 units_bytes(json_get_figure(row, "memory_after_bytes")).text);
}

char *cell_cost(const json_t *row, const char *key G_GNUC_UNUSED)
{
    const double cost = json_get_figure(row, "cost_usd");
    const double each = json_get_figure(row, "cost_per_accepted_usd");
    if (isnan(cost)) {
        return NULL;
    }
    return isnan(each) ? g_strdup_printf("$%.2f", cost)
                       : g_strdup_printf("$%.2f ($%.2f for each accepted patch)", cost, each);
}

static char *first_slow_cell(const json_t *session, const char *key)
{
    const json_t *found = json_object_get(session, key);
    if (!json_is_object(found)) {
        return NULL;
    }
    g_autofree char *subject = cell_first_line(found, "subject");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%.12s %s (%s)", json_get_text(found, "commit"), subject ?: "",
                    units_gain(json_get_figure(found, "gain_pct")).text);
    FOR_EACH_ROW (commit, json_object_get(found, "skipped_suspects")) {
        g_string_append_printf(text, ", or the skipped %.12s", json_string_value(commit));
    }
    return g_string_free(text, FALSE);
}

const Column session_head[] = {
    {"Cause", first_slow_cell, "first_slow_commit"},
    {"Goal", cell_text, "goal"},
    {"Baseline", tps_cell, "baseline_tps"},
    {"So far", estimate_cell, "estimated_tps"},
    {"Final", tps_cell, "final_tps"},
    {"Target", cell_rate, "target_tps"},
    {"Improvement", improvement_cell, "improvement_pct"},
    {"Peak memory", cell_memory, NULL},
    {"Cost", cell_cost, NULL},
    {"Status", status_cell, "status"},
    {"Now", cell_text, "activity"},
    {"Branch", cell_text, "branch"},
    {0},
};

static char *sampled_cell(const json_t *category, const char *key)
{
    g_autofree char *share = cell_percent(category, key);
    const bool disagrees = row_flag(category, "disagrees");
    return share != NULL ? g_strconcat(disagrees ? "(disagrees) " : "", share, NULL) : NULL;
}

const Column session_profile_columns[] = {
    {"~Category", cell_text, "name"},
    {">Self-time", cell_duration, "self"},
    {">% of active", cell_percent, "active_pct"},
    {">Per-TX avg", cell_duration, "per_tx"},
    {">Sampled", sampled_cell, "sampled_pct"},
    {0},
};

char *cell_outcome(const json_t *hypothesis, const char *key G_GNUC_UNUSED)
{
    const char *status = json_get_text(hypothesis, "status");
    const char *reason = json_get_text(hypothesis, "reason");
    const double kept_as = json_get_figure(hypothesis, "kept_as");
    if (reason != NULL && !isnan(kept_as)) {
        return g_strdup_printf("%s (%s), but kept as #%.0f", status, reason, kept_as);
    }
    if (reason != NULL) {
        return g_strdup_printf("%s (%s)", status, reason);
    }
    return g_strconcat(status, row_has(hypothesis, "source", "profile") ? " (lead)" : "", NULL);
}

char *cell_measured_gain(const json_t *hypothesis, const char *key G_GNUC_UNUSED)
{
    const double gain = json_get_figure(hypothesis, "gain_pct");
    const double low = json_get_figure(hypothesis, "gain_low_pct");
    if (isnan(gain)) {
        return NULL;
    }
    GString *text = g_string_new(units_gain(gain).text);
    if (!isnan(low)) {
        g_string_append_printf(
            text, " (%s)", units_interval(low, json_get_figure(hypothesis, "gain_high_pct")).text);
    }
    g_autofree char *others = cell_list(hypothesis, "together_with");
    if (others != NULL) {
        g_string_append_printf(text, ", jointly with %s", others);
    }
    return g_string_free(text, FALSE);
}

char *cell_expected_gain(const json_t *hypothesis, const char *key G_GNUC_UNUSED)
{
    const double tps = json_get_figure(hypothesis, "expected_gain_tps");
    g_autofree char *gain = cell_gain(hypothesis, "expected_gain_pct");
    const RateUnit unit = row_unit(hypothesis);
    return isnan(tps) || !rate_is_tps(&unit)
               ? g_steal_pointer(&gain)
               : g_strdup_printf("%s (+%s TPS)", gain, units_number(tps).text);
}

char *cell_self_times(const json_t *hypothesis, const char *key G_GNUC_UNUSED)
{
    const double after = json_get_figure(hypothesis, "self_after_ns");
    g_autofree char *before = cell_duration(hypothesis, "self_before_ns");
    if (before == NULL || isnan(after)) {
        return g_steal_pointer(&before);
    }
    return g_strdup_printf("%s -> %s", before, after > 0 ? units_duration(after).text : "gone");
}
