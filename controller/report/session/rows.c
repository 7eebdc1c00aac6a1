#include "report/session/session.h"

#include <math.h>

enum {
    CATEGORIES_SHOWN = 8
};

double session_best_tps(const json_t *session)
{
    const double final = json_get_figure(session, "final_tps");
    return isnan(final) ? json_get_figure(session, "estimated_tps") : final;
}

bool hypothesis_is_accepted(const json_t *hypothesis)
{
    return row_has(hypothesis, "status", "accepted");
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
    return json_get_text(lead, "category") ?: row_text(lead, "title");
}

bool category_is_among_first(const json_t *category)
{
    return json_get_figure(category, "rank") <= CATEGORIES_SHOWN;
}
