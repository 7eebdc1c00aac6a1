/* The ends of a commit's turn in a series. */
#include "dispatch/steps/turn.h"

#include "dispatch/steps/artifacts.h"
#include "loop/profiles.h"
#include "profile/threads.h"
#include "report/analysis/analysis.h"
#include "store/session/series.h"

enum {
    FUNCTIONS_IN_DIFFERENCE = 30
};

bool step_settle_commit(const Turn *turn, GError **error)
{
    const Session *session = turn->session;
    const Step *step = &turn->step;
    const bool skipped = step->kind == STEP_SKIP_COMMIT;
    g_autoptr(Txn) txn = turn_write(turn);
    series_settle_commit(txn, session->id, session->candidate->number,
                         skipped ? &step->reason : NULL, step->detail);
    if (skipped) {
        turn_say(turn, txn, "%.12s: skipped (%s): %.*s", session->candidate->commit,
                 reason_names[step->reason], (int)strcspn(step->detail, "\n"), step->detail);
    } else if (session->kind == SESSION_TRACK) {
        series_mark_changes(txn, session->id, session->rules.decision.min_gain);
    }
    return txn_commit(txn, error);
}

static bool draw_difference(const Turn *turn, Artifacts *artifacts, const Profile *before,
                            const Profile *after, const Categories *categories, GError **error)
{
    const Session *session = turn->session;
    g_autoptr(GPtrArray) threads = threads_all(after);
    g_autoptr(GPtrArray) base_threads = threads_all(before);
    const FlameOptions options = {
        .title = arena_printf(turn->arena, "%.12s against %.12s", session->candidate->commit,
                              session->best->commit),
        .subtitle = turn->setup->config->name,
        .categories = categories,
        .base = before,
        .base_threads = base_threads,
    };
    return artifacts_draw(artifacts, "flamegraph-diff", after, threads, options, error);
}

static bool write_difference(Artifacts *artifacts, const Profile *before, const Profile *after,
                             GError **error)
{
    const Analysis analysis = {
        .profile = after, .top = FUNCTIONS_IN_DIFFERENCE, .style = ANALYSIS_MARKDOWN};
    g_autoptr(GString) text = g_string_new(NULL);
    analysis_write_diff(&analysis, (DiffSide){.profile = before}, text);
    return artifacts_add_file(artifacts, "profile-diff.md", text, error);
}

/* The table is by the traces where there are two, since those count calls. */
static bool show_difference(const Turn *turn, Artifacts *artifacts, const Survey *before,
                            const Survey *after, GError **error)
{
    const ProfilePair pair = profiles_pair((Profiles){before->samples, before->traced},
                                           (Profiles){after->samples, after->traced});
    const ProfilePair tabled = before->traced != NULL && after->traced != NULL
                                   ? (ProfilePair){before->traced, after->traced}
                                   : pair;
    return pair.before == NULL || (draw_difference(turn, artifacts, pair.before, pair.after,
                                                   after->options.categories, error) &&
                                   write_difference(artifacts, tabled.before, tabled.after, error));
}

bool step_explain(const Turn *turn, GError **error)
{
    const Session *session = turn->session;
    const Survey *before = turn_survey(turn, session->best, error);
    const Survey *after = before != NULL ? turn_survey(turn, session->candidate, error) : NULL;
    Artifacts *artifacts = artifacts_new(turn);
    if (after == NULL || !show_difference(turn, artifacts, before, after, error)) {
        return false;
    }
    const uint64_t transactions = turn->setup->config->benchmark->trace_transactions;
    g_autoptr(Txn) txn = turn_write(turn);
    artifacts_store(artifacts, txn);
    profiles_store(txn, session->id, session->best->number, before->summary, before->traced != NULL,
                   transactions);
    profiles_store(txn, session->id, session->candidate->number, after->summary,
                   after->traced != NULL, transactions);
    series_settle_commit(txn, session->id, session->candidate->number, NULL, NULL);
    return txn_commit(txn, error);
}
