/* perfctl track and history */
#include "base/log.h"
#include "base/process.h"
#include "base/text/units.h"
#include "cli/commands.h"
#include "cli/options/decision_flags.h"
#include "client/series.h"
#include "client/upload.h"
#include "project/git/checkout.h"
#include "report/history.h"
#include "report/row.h"
#include "wire/message.h"

#include <math.h>

enum {
    USUAL_PAIRS = 20,
    MOST_COMMITS = 1000,
};

typedef struct {
    char *config, *series, *reference, *pairs, *fail_if_slower;
    gboolean detach;
} TrackFlags;

/* Of commits' hashes. */
static const GPtrArray *list_commits(const ConfigFile *file, char **operands, GError **error)
{
    GPtrArray *commits = arena_list(file->arena);
    for (const char *const *operand = *operands != NULL ? (const char *const *)operands
                                                        : ARGV("HEAD");
         *operand != NULL; operand++) {
        GStrv found = arena_keep(file->arena, ancestry_expand(file->top, *operand, error),
                                 (GDestroyNotify)g_strfreev);
        if (found == NULL) {
            return NULL;
        }
        if (*found == NULL) {
            error_set(error, ERROR_INPUT, "the range %s has no commits; the older end goes first",
                      *operand);
            return NULL;
        }
        for (; *found != NULL; found++) {
            g_ptr_array_add(commits, *found);
        }
    }
    if (commits->len > MOST_COMMITS) {
        error_set(error, ERROR_INPUT,
                  "that is %u commits, and one call takes %d; track a shorter range, or some tags",
                  commits->len, MOST_COMMITS);
        return NULL;
    }
    return commits;
}

/* Fixtures are left out, since only the series' copy names their contents. */
static GBytes *pack_method(const Pb__Config *config)
{
    Pb__Benchmark benchmark = *config->benchmark;
    benchmark.n_fixtures = 0;
    g_autoptr(GBytes) building = message_pack(&config->build->base);
    g_autoptr(GBytes) running = message_pack(&benchmark.base);
    GByteArray *both = g_bytes_unref_to_array(g_steal_pointer(&building));
    g_byte_array_append(both, g_bytes_get_data(running, NULL), g_bytes_get_size(running));
    return g_byte_array_free_to_bytes(both);
}

static void warn_if_the_config_moved_on(const Series *series)
{
    g_autoptr(GBytes) frozen = pack_method(series->client->facts->config);
    g_autoptr(GBytes) current = pack_method(series->file->config);
    if (!g_bytes_equal(frozen, current)) {
        log_warning("`build` or `benchmark` has changed in %s, but a series keeps those that it "
                    "began with. `perfctl track --reference HEAD` begins a new one.",
                    series->file->config->file_name);
    }
}

/* A reference that is pinned already may be named again, as a CI job will. */
static bool take_series(Series *series, Arena *arena, const TrackFlags *flags, const char *first,
                        GError **error)
{
    g_autofree char *reference = flags->reference != NULL
                                     ? checkout_resolve(series->file->top, flags->reference, error)
                                     : g_strdup(first);
    if (reference == NULL ||
        !series_find(series, arena, PB__SERIES__KIND__TRACK, flags->series, error)) {
        return false;
    }
    if (series->status != SESSION_CANCELED &&
        (flags->reference == NULL ||
         g_str_equal(reference, series->client->facts->baseline_commit))) {
        warn_if_the_config_moved_on(series);
        return true;
    }
    if (!series_begin_at(series, reference, 0, error)) {
        return false;
    }
    log_info("A new series, session %s, with %.12s as its reference.",
             series->client->facts->session, reference);
    return true;
}

/* The reference is a point too, without which a first slow commit would begin no level. Only a new
 * series gets it: built later than the others, it could differ by its compilers. */
static bool queue_new_commits(const Series *series, const GPtrArray *named, unsigned pairs,
                              GError **error)
{
    json_t *rows = series_document(series, error);
    Pb__AddCommit rule = PB__ADD_COMMIT__INIT;
    rule.has_pairs = true;
    rule.pairs = pairs;
    g_autoptr(GPtrArray) commits = g_ptr_array_copy((GPtrArray *)named, NULL, NULL);
    char *reference = series->client->facts->baseline_commit;
    if (json_array_size(rows) == 0 &&
        !g_ptr_array_find_with_equal_func(commits, reference, g_str_equal, NULL) &&
        checkout_has_commit(series->file->top, reference)) {
        g_ptr_array_insert(commits, 0, reference);
    }
    for (guint i = 0; rows != NULL && i < commits->len; i++) {
        g_autofree char *progress =
            g_strdup_printf("Uploading commit %u of %u", i + 1, commits->len);
        log_progress(progress);
        if (rows_find(rows, "commit", commits->pdata[i]) == NULL &&
            !series_queue(series, commits->pdata[i], rule, error)) {
            return false;
        }
    }
    log_progress(NULL);
    return rows != NULL;
}

static bool measure(Client *client, bool detach, GError **error)
{
    if (detach) {
        log_info("It runs in the background; `perfctl history` shows how far it is.");
        return client_control(client, PB__CONTROL_SESSION__ACTION__RESUME, NULL, error);
    }
    return comparing_run(client, error) != NULL;
}

static bool is_measured_commit(const json_t *row)
{
    return row_has(row, "status", "measured") &&
           !row_has(row, "commit", row_text(row, "reference_commit"));
}

/* The first commit is held against the reference directly. No level need come before it, as on a
 * branch that the reference has left behind. But one that led up to it made nothing slower. */
static double change_at(const char *top, const json_t *rows, const json_t *row)
{
    g_autoptr(json_t) measured = rows_filter(rows, is_measured_commit);
    const double luck = json_number_value(json_object_get(row, "layout_bar_pct")) / 100;
    const bool opens_slower =
        row == json_array_get(measured, 0) && json_get_figure(row, "ratio_high") < 1 - luck &&
        !ancestry_descends(top, row_text(row, "reference_commit"), row_text(row, "commit"));
    return opens_slower ? json_get_figure(row, "ratio") - 1
                        : json_get_figure(row, "change_pct") / 100;
}

/* A commit that could not be measured must not pass a gate. */
static bool judge(const char *top, const json_t *rows, const GPtrArray *commits, double limit,
                  Invocation *invocation, GError **error)
{
    for (guint i = 0; i < commits->len; i++) {
        const json_t *row = rows_find(rows, "commit", commits->pdata[i]);
        if (isnan(json_get_figure(row, "ratio"))) {
            return error_set(error, ERROR_FAILED, "%.12s was not measured (%s)",
                             (const char *)commits->pdata[i], json_get_text(row, "status"));
        }
        if (change_at(top, rows, row) < -limit) {
            invocation->status = EXIT_GOAL_MISSED;
        }
    }
    return true;
}

static bool read_figures(const TrackFlags *flags, unsigned *pairs, double *limit, GError **error)
{
    if (flags->fail_if_slower != NULL && flags->detach) {
        return error_set(error, ERROR_INPUT,
                         "--fail-if-slower needs the result, so it does not go with --detach");
    }
    return decision_flags_read_pairs("--pairs", flags->pairs, pairs, error) &&
           option_read("--fail-if-slower", flags->fail_if_slower, units_parse_percent, limit,
                       error);
}

static bool run_track(Invocation *invocation, GError **error)
{
    Series series = {0};
    TrackFlags flags = {0};
    const GOptionEntry options[] = {
        OPTION_CONFIG(&flags.config),
        OPTION_SERIES(&flags.series),
        OPTION_TEXT("reference", &flags.reference,
                    "Begin a new series, measured against this commit", "REV"),
        OPTION_TEXT("pairs", &flags.pairs, "Pairs of runs for each commit (20)", "N"),
        OPTION_TEXT("fail-if-slower", &flags.fail_if_slower,
                    "Exit with 3 if one of the commits begins a level this much slower", "PERCENT"),
        OPTION_FLAG("detach", &flags.detach, "Leave the commits to be measured"),
        OPTION_JSON(&invocation->json),
        {0},
    };
    unsigned pairs = USUAL_PAIRS;
    double limit = NAN;
    if (!command_parse(invocation, options, 0, MOST_COMMITS, error) ||
        !read_figures(&flags, &pairs, &limit, error)) {
        return false;
    }
    series.file = upload_check_project(invocation->arena, flags.config, error);
    const GPtrArray *commits =
        series.file != NULL ? list_commits(series.file, invocation->arguments, error) : NULL;
    if (commits == NULL ||
        !take_series(&series, invocation->arena, &flags, commits->pdata[0], error) ||
        !queue_new_commits(&series, commits, pairs, error) ||
        !measure(series.client, flags.detach, error)) {
        return false;
    }
    json_t *rows = series_document(&series, error);
    return output_document(invocation, rows, history_write) &&
           (isnan(limit) || judge(series.file->top, rows, commits, limit, invocation, error));
}

const Command track_command = {
    .name = "track",
    .operands = "[REV|A..B]...",
    .summary = "Measure commits against a pinned reference build, for the history",
    .examples = "  perfctl track v1.0..HEAD\n"
                "  perfctl track --fail-if-slower 3%\n",
    .run = run_track,
};

static bool run_history(Invocation *invocation, GError **error)
{
    Series series = {0};
    const char *config = NULL;
    const char *name = NULL;
    const GOptionEntry options[] = {
        OPTION_CONFIG(&config), OPTION_SERIES(&name), OPTION_JSON(&invocation->json), {0}};
    if (!command_parse(invocation, options, 0, 0, error)) {
        return false;
    }
    series.file = upload_load_project(invocation->arena, config, error);
    if (series.file == NULL ||
        !series_find(&series, invocation->arena, PB__SERIES__KIND__TRACK, name, error)) {
        return false;
    }
    g_autoptr(json_t) none = json_array();
    return output_document(invocation,
                           series.client->facts != NULL ? series_document(&series, error) : none,
                           history_write);
}

const Command history_command = {
    .name = "history",
    .summary = "Show the tracked commits' throughput, and where it changed",
    .examples = "  perfctl history\n"
                "  perfctl history --series release --json\n",
    .run = run_history,
};
