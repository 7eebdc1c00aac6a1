/* perfctl bisect. Only the client has the repository's history, so it chooses the commits. All that
 * it knows comes from the session's document, so an interrupted search goes on where it was. */
#include "cli/bisect.h"

#include "base/log.h"
#include "cli/commands.h"
#include "client/follow.h"
#include "client/series.h"
#include "client/upload.h"
#include "project/git/checkout.h"
#include "report/history.h"
#include "report/row.h"

#include <math.h>

enum {
    /* The whole regression's size sets the threshold for every later step. */
    FEWEST_PAIRS = 12,
};

typedef struct {
    Arena *arena;
    Series series;
    const char *good, *bad;
    json_t *session; /* its document, as of the last step */
} Bisection;

/* What the steps so far have shown. */
typedef struct {
    double threshold; /* halfway between good and bad, as a gain over good */
    const char *first_bad;
    GPtrArray *untested; /* suspects, the most telling first */
    GPtrArray *skipped;  /* suspects that could not be measured */
    unsigned failures;   /* the latest steps in a row that were skipped */
} Knowledge;

static const json_t *steps_of(const Bisection *bisection)
{
    return json_object_get(json_object_get(bisection->session, "bisection"), "steps");
}

static bool is_skipped(const json_t *step)
{
    return step != NULL && isnan(json_get_figure(step, "gain_pct"));
}

static bool run_queued(Bisection *bisection, GError **error)
{
    Client *client = bisection->series.client;
    bisection->session = comparing_run(client, error);
    /* Fresh facts, so that the next step does not show this one's events again. */
    return bisection->session != NULL && client_find_session(client, client->facts->session, error);
}

/* Without a threshold, by the ordinary test. */
static bool measure(Bisection *bisection, const char *commit, double threshold, GError **error)
{
    Pb__AddCommit rule = PB__ADD_COMMIT__INIT;
    rule.has_threshold = !isnan(threshold);
    rule.threshold = threshold;
    return series_queue(&bisection->series, commit, rule, error) && run_queued(bisection, error);
}

static bool take_stock(const Bisection *bisection, Knowledge *known, GError **error)
{
    const ConfigFile *file = bisection->series.file;
    const json_t *steps = steps_of(bisection);
    const double whole = json_get_figure(json_array_get(steps, 0), "gain_pct") / 100;
    *known = (Knowledge){sqrt(1 + whole) - 1, bisection->bad, arena_list(file->arena),
                         arena_list(file->arena), 0};
    GPtrArray *goods = arena_list(file->arena);
    g_ptr_array_add(goods, (char *)bisection->good);
    for (size_t i = 1; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        char *commit = arena_text(file->arena, json_get_text(step, "commit"));
        known->failures = is_skipped(step) ? known->failures + 1 : 0;
        if (json_get_figure(step, "gain_pct") / 100 < known->threshold) {
            known->first_bad = commit;
        } else if (!is_skipped(step)) {
            g_ptr_array_add(goods, commit);
        }
    }
    GStrv suspects = arena_keep(
        file->arena,
        ancestry_suspects(file->top, known->first_bad, (const char *const *)goods->pdata, error),
        (GDestroyNotify)g_strfreev);
    for (char **suspect = suspects; suspects != NULL && *suspect != NULL; suspect++) {
        const json_t *step = rows_find(steps, "commit", *suspect);
        if (step == NULL || is_skipped(step)) {
            g_ptr_array_add(step == NULL ? known->untested : known->skipped, *suspect);
        }
    }
    return suspects != NULL;
}

/* Broken commits come in stretches, so after each one the search jumps farther from the middle. */
static bool narrow_down(Bisection *bisection, Knowledge *known, GError **error)
{
    while (take_stock(bisection, known, error)) {
        const guint left = known->untested->len;
        if (left == 0) {
            return true;
        }
        log_info("%u suspect%s left to measure, in about %u step%s.", left, left == 1 ? "" : "s",
                 g_bit_storage(left), left == 1 ? "" : "s");
        const guint choice = ((1U << MIN(2 * known->failures, 30)) - 1) % left;
        if (!measure(bisection, known->untested->pdata[choice], known->threshold, error)) {
            return false;
        }
    }
    return false;
}

/* The nearest of its first parents that can be measured. */
static const char *find_predecessor(Bisection *bisection, const Knowledge *known, GError **error)
{
    const ConfigFile *file = bisection->series.file;
    const char *commit = known->first_bad;
    do {
        commit = arena_keep(
            file->arena,
            checkout_resolve(file->top, arena_printf(file->arena, "%s^", commit), error), g_free);
        if (commit == NULL || g_str_equal(commit, bisection->good)) {
            return commit;
        }
        if (rows_find(steps_of(bisection), "commit", commit) == NULL &&
            !measure(bisection, commit, known->threshold, error)) {
            return NULL;
        }
    } while (is_skipped(rows_find(steps_of(bisection), "commit", commit)));
    return commit;
}

/* Each step only had to choose a side, so the blame rests on a comparison of its own. */
static bool confirm(Bisection *bisection, const Knowledge *known, GError **error)
{
    Pb__AddCommit request = PB__ADD_COMMIT__INIT;
    request.blamed_against = (char *)find_predecessor(bisection, known, error);
    if (request.blamed_against == NULL) {
        return false;
    }
    request.suspects = (char **)known->skipped->pdata;
    request.n_suspects = known->skipped->len;
    log_info("Comparing %.12s with %.12s directly, and tracing both.", known->first_bad,
             request.blamed_against);
    return series_queue(&bisection->series, known->first_bad, request, error) &&
           run_queued(bisection, error);
}

static bool take_series(Bisection *bisection, GError **error)
{
    Series *series = &bisection->series;
    const char *name = arena_printf(series->file->arena, "%s..%s", bisection->good, bisection->bad);
    if (!series_find(series, bisection->arena, PB__SERIES__KIND__BISECT, name, error)) {
        return false;
    }
    if (series->is_unfinished && series->status != SESSION_CANCELED) {
        log_info("Going on with the search in session %s.", series->client->facts->session);
        return true;
    }
    return series_begin_at(series, bisection->good, FEWEST_PAIRS, error);
}

static bool search(Bisection *bisection, GError **error)
{
    if (!measure(bisection, bisection->bad, NAN, error)) {
        return false;
    }
    const json_t *whole = json_array_get(steps_of(bisection), 0);
    if (is_skipped(whole)) {
        return error_set(error, ERROR_FAILED, "the bad commit, %.12s, cannot be measured: %s",
                         bisection->bad, json_get_text(whole, "detail"));
    }
    Knowledge known = {0};
    return !row_has(bisection->session, "search_outcome", "unfinished") ||
           (narrow_down(bisection, &known, error) && confirm(bisection, &known, error));
}

json_t *bisect_resume(Client *client, const json_t *session, GError **error)
{
    const json_t *found = json_object_get(session, "bisection");
    Bisection bisection = {
        .series.client = client, .good = row_text(found, "good"), .bad = row_text(found, "bad")};
    const char *top = follow_repository(client);
    if (top == NULL) {
        error_set(error, ERROR_INPUT,
                  "a bisection needs its commits; run this in a clone that has %.12s",
                  bisection.bad);
        return NULL;
    }
    bisection.series.file = upload_check_project(
        client->arena, arena_path(client->arena, top, row_text(session, "config_path")), error);
    return bisection.series.file != NULL && search(&bisection, error) ? bisection.session : NULL;
}

static bool resolve_ends(Bisection *bisection, char **operands, GError **error)
{
    const ConfigFile *file = bisection->series.file;
    const char **ends[] = {&bisection->good, &bisection->bad};
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        *ends[i] = arena_keep(file->arena, checkout_resolve(file->top, operands[i], error), g_free);
        if (*ends[i] == NULL) {
            return false;
        }
    }
    if (g_str_equal(bisection->good, bisection->bad)) {
        return error_set(error, ERROR_INPUT, "%s and %s are the same commit", operands[0],
                         operands[1]);
    }
    return ancestry_descends(file->top, bisection->bad, bisection->good) ||
           error_set(error, ERROR_INPUT,
                     "%s is not an ancestor of %s; name the older, fast commit first%s",
                     operands[0], operands[1],
                     ancestry_is_shallow(file->top) ? ", and run `git fetch --unshallow`" : "");
}

static bool run(Invocation *invocation, GError **error)
{
    Bisection bisection = {.arena = invocation->arena};
    const char *config = NULL;
    const GOptionEntry options[] = {OPTION_CONFIG(&config), OPTION_JSON(&invocation->json), {0}};
    if (!command_parse(invocation, options, 2, 2, error)) {
        return false;
    }
    bisection.series.file = upload_check_project(invocation->arena, config, error);
    if (bisection.series.file == NULL || !resolve_ends(&bisection, invocation->arguments, error) ||
        !take_series(&bisection, error) || !search(&bisection, error)) {
        return false;
    }
    json_t *document = json_object_get(bisection.session, "bisection");
    json_object_set(document, "artifacts", json_object_get(bisection.session, "artifacts"));
    return output_document(invocation, document, history_write_bisection);
}

const Command bisect_command = {
    .name = "bisect",
    .operands = "GOOD BAD",
    .summary = "Find the commit behind a regression, and the functions that grew",
    .examples = "  perfctl bisect v1.4 HEAD\n",
    .run = run,
};
