/* Commits the candidate under the message that states its gain, and makes it the best. */
#include "dispatch/steps/turn.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "loop/leads.h"
#include "project/patch/patch.h"
#include "store/session/parents.h"
#include "store/session/revisions.h"
#include "store/session/tunings.h"

#include <string.h>

enum {
    LONGEST_TARGETS_IN_SUBJECT = 48,
};

/* "with lto, mimalloc"; NULL if there is a patch or a knob among them. */
static const char *name_settings(const Turn *turn, const GPtrArray *proposals)
{
    const char *names = NULL;
    for (guint i = 0; i < proposals->len && !session_trial_has_targets(turn->session); i++) {
        const Proposal *proposal = proposals->pdata[i];
        for (const char *const *setting = proposal->settings; *setting != NULL; setting++) {
            names = arena_printf(turn->arena, "%s%s %.*s", names ?: "with",
                                 names != NULL ? "," : "", (int)strcspn(*setting, "="), *setting);
        }
    }
    return names;
}

/* A lead's title names the place, and so does one that reads like ours, whose figure is outdated.
 */
static const char *name_by_title(const Turn *turn, const char *title)
{
    char *place =
        text_find("^(?:" LEAD_TITLE_PREFIX "|(?:Optimi[sz]e )+)(.+?)(?:: [-+]\\S+% .*)?$", title);
    return arena_keep(turn->arena, place, g_free)
               ?: arena_printf(turn->arena, "with \"%s\"", title);
}

/* The functions that got faster, where those are known and few. Otherwise the patch's title. */
static const char *what_was_optimized(const Turn *turn, const GPtrArray *proposals)
{
    const char *targets =
        arena_keep(turn->arena, g_strjoinv(", ", (char **)turn_targets(turn, proposals)), g_free);
    if (turn->step.reason == REASON_FASTER && *targets != '\0' &&
        strlen(targets) <= LONGEST_TARGETS_IN_SUBJECT) {
        return targets;
    }
    return proposals->len == 1 ? name_by_title(turn, ((const Proposal *)proposals->pdata[0])->title)
                               : arena_printf(turn->arena, "%u small things", proposals->len);
}

/* Without separators, so that scripts can read the subject. */
static const char *plain_tps(const Turn *turn, double tps)
{
    return tps >= 100 ? arena_printf(turn->arena, "%.0f", tps)
                      : arena_text(turn->arena, units_number(tps).text);
}

static const char *describe_change(const Turn *turn)
{
    const RateUnit *unit = &turn->session->unit;
    const double before = turn->session->best->tps;
    return rate_is_tps(unit)
               ? arena_printf(turn->arena, "TPS (%s -> %s)", plain_tps(turn, before),
                              plain_tps(turn, turn->step.tps))
               : arena_printf(turn->arena, "(%s)", rate_change(unit, before, turn->step.tps).text);
}

/* The metrics, a line each, if the verdict has no room for them all. */
static const char *long_list(const Turn *turn)
{
    const GArray *metrics = turn->step.metrics.rows;
    if (metrics == NULL || metrics->len <= METRICS_IN_VERDICT) {
        return "";
    }
    GString *list = arena_string(turn->arena);
    for (guint i = 0; i < metrics->len; i++) {
        g_string_append_printf(list, "  %s\n",
                               metric_describe(turn->arena, &g_array_index(metrics, Metric, i)));
    }
    return g_string_append_c(list, '\n')->str;
}

static void append_own_messages(const Turn *turn, const GPtrArray *proposals, GString *message)
{
    for (guint i = 0; i < proposals->len; i++) {
        const Proposal *proposal = proposals->pdata[i];
        const char *body =
            proposal->message ?: patch_read_message(turn->arena, proposal->patch).body;
        g_string_append_printf(message, "%s\n\n%s%s", proposal->title, body, *body ? "\n\n" : "");
        append_own_messages(turn, proposal->parents, message);
    }
}

static const char *commit_message(const Turn *turn, const GPtrArray *proposals)
{
    const Step *step = &turn->step;
    GString *message = g_string_new(NULL);
    g_string_printf(message, "Optimize %s: %s %s\n\n",
                    name_settings(turn, proposals) ?: what_was_optimized(turn, proposals),
                    units_gain(100 * step->verdict.gain.estimate).text, describe_change(turn));
    append_own_messages(turn, proposals, message);
    g_autofree char *detail = text_wrap(step->detail, 0, COMMIT_COLUMNS);
    g_string_append_printf(message, "%s\n\n%sPerfctl-Session: %s\n", detail, long_list(turn),
                           turn->session->id);
    return arena_keep(turn->arena, g_string_free(message, FALSE), g_free);
}

static const char *commit_result(const Turn *turn, const Mirror *mirror, GError **error)
{
    const Session *session = turn->session;
    g_autoptr(Txn) txn = turn_read(turn);
    const GPtrArray *proposals = turn_proposals(turn, txn, session_under_test(session));
    const Authorship authorship = turn_authorship(turn, txn);
    if (!txn_commit(txn, error)) {
        return NULL;
    }
    g_clear_pointer(&txn, txn_free);
    return arena_keep(turn->arena,
                      mirror_commit(mirror, session->candidate->commit, session->best->commit,
                                    commit_message(turn, proposals), &authorship, error),
                      g_free);
}

static bool promote(const Turn *turn, const Mirror *mirror, GError **error)
{
    const Session *session = turn->session;
    const Step *step = &turn->step;
    const char *commit = commit_result(turn, mirror, error);
    if (commit == NULL) {
        return false;
    }
    g_autoptr(Txn) txn = turn_write(turn);
    revisions_promote(txn, session->id, session->candidate->number, commit, step->tps);
    tunings_note_accepted(txn, session->id);
    hypotheses_reject_losers(txn, session->id);
    hypotheses_settle_trial(txn, session->id, HYPOTHESIS_ACCEPTED, step->reason, step->detail);
    parents_accept(txn, session->id, session->candidate->number);
    ahead_stop_outdated(txn, session->id);
    turn_say(turn, txn, "  accepted (%s): %s Now about %s.", reason_names[step->reason],
             step->detail, rate_text(&turn->session->unit, step->tps).text);
    parents_requeue_children(txn, session->id);
    return txn_commit(txn, error);
}

bool step_accept(const Turn *turn, GError **error)
{
    const Mirror *mirror = turn_mirror(turn, error);
    return mirror != NULL && promote(turn, mirror, error);
}
