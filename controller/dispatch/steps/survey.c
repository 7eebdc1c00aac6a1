/* Turns the best revision's trace into pictures, rows and leads. */
#include "dispatch/steps/turn.h"

#include "base/text/units.h"
#include "dispatch/steps/survey_extras.h"
#include "profile/threads.h"
#include "report/analysis/analysis.h"
#include "store/session/hypotheses.h"
#include "store/session/revisions.h"

enum {
    FUNCTIONS_IN_ANALYSIS = 30,
    CATEGORIES_ANNOUNCED = 3,
};

/* A smaller gain would not show in a picture. */
static const double GAIN_WORTH_DRAWING = 0.03;

static bool draw(const Surveying *surveying, const char *stem, const GPtrArray *threads,
                 FlameOptions options, GError **error)
{
    options.categories = surveying->survey->options.categories;
    return artifacts_draw(surveying->artifacts, stem, surveying->survey->traced, threads, options,
                          error);
}

static bool write_analysis(const Surveying *surveying, const char *name, const GPtrArray *threads,
                           AnalysisStyle style, void (*write)(const Analysis *, GString *),
                           GError **error)
{
    const Analysis analysis = {
        .profile = surveying->survey->traced,
        .threads = threads,
        .summary = surveying->survey->options,
        .top = FUNCTIONS_IN_ANALYSIS,
        .transactions = (double)surveying->turn->setup->config->benchmark->trace_transactions,
        .style = style,
    };
    g_autoptr(GString) text = g_string_new(NULL);
    write(&analysis, text);
    return artifacts_add_file(surveying->artifacts, name, text, error);
}

static bool draw_baseline(const Surveying *surveying, GError **error)
{
    const Profile *profile = surveying->survey->traced;
    g_autoptr(GPtrArray) workers = threads_workers(profile);
    g_autoptr(GPtrArray) main_thread = threads_only(threads_main(profile));
    g_autoptr(GPtrArray) one_worker = threads_only(threads_typical_worker(profile));
    artifacts_add_folder(surveying->artifacts, "uftrace.data", surveying->survey->trace->recording);
    return draw(surveying, "flamegraph-workers", workers,
                (FlameOptions){.title = "Workers", .fold_below_ns = 100 * NS_PER_US}, error) &&
           draw(surveying, "flamegraph-main", main_thread,
                (FlameOptions){.title = "Main thread", .fold_below_ns = NS_PER_MS}, error) &&
           draw(surveying, "flamegraph-worker-detail", one_worker,
                (FlameOptions){.title = "One worker, in full detail"}, error) &&
           write_analysis(surveying, "callgraph-worker.txt", one_worker, ANALYSIS_TEXT,
                          analysis_write_graph, error) &&
           write_analysis(surveying, "profile.md", NULL, ANALYSIS_MARKDOWN, analysis_write, error);
}

static bool draw_result(const Surveying *surveying, GError **error)
{
    const Session *session = surveying->turn->session;
    artifacts_add_folder(surveying->artifacts, "uftrace-final.data",
                         surveying->survey->trace->recording);
    if (!write_analysis(surveying, "profile-final.md", NULL, ANALYSIS_MARKDOWN, analysis_write,
                        error)) {
        return false;
    }
    g_autoptr(GPtrArray) workers = threads_workers(surveying->survey->traced);
    return session->best->tps <= session->baseline->tps * (1 + GAIN_WORTH_DRAWING) ||
           draw(surveying, "flamegraph-workers-final", workers,
                (FlameOptions){.title = "Workers, with the accepted changes",
                               .fold_below_ns = 100 * NS_PER_US},
                error);
}

static void announce(const Turn *turn, Txn *txn, const Survey *survey, const Extras *extras)
{
    const GPtrArray *categories = survey->summary->categories;
    g_autoptr(GString) hottest = g_string_new(NULL);
    for (guint i = 0; i < MIN(categories->len, CATEGORIES_ANNOUNCED); i++) {
        const CategorySummary *category = categories->pdata[i];
        g_string_append_printf(hottest, "%s%s %.0f%%", i > 0 ? ", " : "", category->name,
                               100 * shares_best(&category->share));
    }
    const bool is_baseline = turn->step.revision == turn->session->baseline;
    turn_say(turn, txn, "%s %s.", is_baseline ? "The time goes to" : "  The time now goes to",
             hottest->str);
    const Pb__ProfileResult *result = survey->result;
    const double slowdown = survey->trace->slowdown;
    if (is_baseline && survey->trace->has_slowdown) {
        sessions_tell(txn, turn->session->id, EVENT_NOTE,
                      arena_printf(turn->arena, "Tracing slowdown: %.2fx%s.", slowdown,
                                   slowdown < 1 ? ", so less than single runs vary" : ""));
    }
    for (size_t i = 0; is_baseline && i < result->n_notes; i++) {
        sessions_tell(txn, turn->session->id, EVENT_NOTE, result->notes[i]);
    }
    for (guint i = 0; is_baseline && i < extras->notes->len; i++) {
        sessions_tell(txn, turn->session->id, EVENT_NOTE, extras->notes->pdata[i]);
    }
    for (guint i = 0; i < survey->traced->warnings->len; i++) {
        sessions_tell(txn, turn->session->id, EVENT_WARNING, survey->traced->warnings->pdata[i]);
    }
}

bool step_survey(const Turn *turn, GError **error)
{
    const char *id = turn->session->id;
    const Revision *revision = turn->step.revision;
    const Surveying surveying = {turn, turn_survey(turn, revision, error), artifacts_new(turn)};
    Extras extras;
    if (surveying.survey == NULL ||
        !(revision == turn->session->baseline ? draw_baseline : draw_result)(&surveying, error) ||
        !survey_extras(&surveying, &extras, error)) {
        return false;
    }
    const Summary *summary = surveying.survey->summary;
    const GArray *leads =
        survey_extras_join(turn->arena, &extras, leads_find(turn->arena, summary, revision->tps));

    g_autoptr(Txn) txn = turn_write(turn);
    artifacts_store(surveying.artifacts, txn);
    profiles_store(txn, id, revision->number, summary,
                   turn->setup->config->benchmark->trace_transactions);
    hypotheses_set_leads(txn, id, leads, extras.leads->len + LEADS_NEW_PER_PROFILE);
    revisions_set_surveyed(txn, id, revision->number);
    announce(turn, txn, surveying.survey, &extras);
    return txn_commit(txn, error);
}
