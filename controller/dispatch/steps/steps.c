/* The table of steps, and those that are only SQL. */
#include "dispatch/steps/turn.h"

#include "base/text/units.h"
#include "store/fleet/queue.h"
#include "store/session/hypotheses.h"
#include "store/session/layouts.h"
#include "store/session/memory.h"
#include "store/session/openings.h"
#include "store/session/parents.h"
#include "store/session/revisions.h"
#include "store/session/searches.h"

static void hurry(const Turn *turn, Txn *txn)
{
    ahead_hurry(txn, turn->session->id, &turn->step);
}

static void set_baseline(const Turn *turn, Txn *txn)
{
    revisions_set_baseline(txn, turn->session->id, turn->step.tps, turn->step.wall_ns);
}

static void skip_survey(const Turn *turn, Txn *txn)
{
    revisions_set_surveyed(txn, turn->session->id, turn->step.revision->number);
    if (turn->session->rules.proposer != NULL) {
        openings_add_blind_lead(txn, turn->session->id);
    }
}

static void await(const Turn *turn, Txn *txn)
{
    openings_await(txn, turn->session->id, turn->step.awaited, turn->step.awaited_hypothesis);
}

static void resume_trial(const Turn *turn, Txn *txn)
{
    const Hypothesis *hypothesis = turn->step.hypotheses->pdata[0];
    hypotheses_resume_trial(txn, turn->session->id, hypothesis->number);
    memory_count_trials(txn, turn->session->id, hypothesis->candidate->number);
    if (hypothesis->applied_ahead) {
        turn_announce_trial(turn, txn, hypothesis);
    } else {
        turn_say(turn, txn, "Going on with #%d %s", hypothesis->number, hypothesis->title);
    }
}

static void plan_knobs(const Turn *turn, Txn *txn)
{
    searches_add_of_config(txn, turn->session->id, turn->session->rules.knobs);
}

static void crown(const Turn *turn, Txn *txn)
{
    for (guint i = 0; i < turn->step.losses->len; i++) {
        const Hypothesis *loser = turn->step.hypotheses->pdata[i + 1];
        hypotheses_note_loss(txn, turn->session->id, loser->number, turn->step.losses->pdata[i]);
    }
    resume_trial(turn, txn);
}

static void dismiss(const Turn *turn, Txn *txn)
{
    const Step *step = &turn->step;
    const int number = ((const Hypothesis *)step->hypotheses->pdata[0])->number;
    hypotheses_reject(txn, turn->session->id, number, step->reason, step->detail);
    turn_say(turn, txn, "#%d is rejected (%s): %s", number, reason_names[step->reason],
             step->detail);
}

static void set_layouts(const Turn *turn, Txn *txn)
{
    layouts_store(txn, turn->session, &turn->step);
}

static void record(const Turn *turn, Txn *txn)
{
    const Step *step = &turn->step;
    const bool is_final = step->purpose == PURPOSE_FINAL;
    revisions_record_verdict(txn, turn->session->id, step, is_final ? 0 : step->revision->parent);
    const double gain = step->verdict.gain.estimate;
    if (is_final && turn->session->kind == SESSION_OPTIMIZE) {
        revisions_take_final(txn, turn->session->id);
        turn_say(turn, txn,
                 "Measured afresh against the baseline: %s in %u pairs, which scales it to %s.",
                 units_gain(100 * gain).text, step->verdict.pairs,
                 rate_text(&turn->session->unit, turn->session->baseline->tps * (1 + gain)).text);
    }
}

static void settle(const Turn *turn, Txn *txn)
{
    const Step *step = &turn->step;
    if (race_is_decided_by(step->reason)) {
        hypotheses_reject_losers(txn, turn->session->id);
    }
    if (step->search_goes_on) {
        searches_go_on(txn, turn->session->id, step->reason, step->detail);
    }
    hypotheses_settle_trial(txn, turn->session->id, step->outcome, step->reason, step->detail);
    ahead_stop_outdated(txn, turn->session->id);
    /* A sanitizer's stacks would bury the progress; `hypothesis show` has them. */
    const size_t shown = strcspn(step->detail, step->reason == REASON_UNSAFE ? "\n" : "");
    turn_say(turn, txn, "  %s (%s): %.*s", hypothesis_status_names[step->outcome],
             reason_names[step->reason], (int)shown, step->detail);
    parents_requeue_children(txn, turn->session->id);
}

static void abandon_retry(const Turn *turn, Txn *txn)
{
    hypotheses_abandon_retry(txn, turn->session->id, turn->step.detail);
    ahead_stop_outdated(txn, turn->session->id);
    turn_say(turn, txn, "  %s", turn->step.detail);
}

static void finish(const Turn *turn, Txn *txn)
{
    queue_note_fatal(txn, turn->step.failed_task);
    sessions_set_status(txn, turn->session->id, turn->step.status, turn->step.detail);
}

/* A step has one or the other. */
static const struct {
    bool (*carry_out)(const Turn *turn, GError **error);
    void (*store)(const Turn *turn, Txn *txn);
} STEPS[STEP_KIND_COUNT] = {
    [STEP_PUBLISH] = {.carry_out = step_publish},
    [STEP_ORDER] = {.carry_out = step_order},
    [STEP_HURRY] = {.store = hurry},
    [STEP_SET_BASELINE] = {.store = set_baseline},
    [STEP_SURVEY] = {.carry_out = step_survey},
    [STEP_SKIP_SURVEY] = {.store = skip_survey},
    [STEP_RANK] = {.carry_out = step_rank},
    [STEP_PLAN_TUNINGS] = {.carry_out = step_plan_tunings},
    [STEP_PLAN_KNOBS] = {.store = plan_knobs},
    [STEP_ENTER] = {.carry_out = step_enter},
    [STEP_CHOOSE] = {.carry_out = step_choose},
    [STEP_CROWN] = {.store = crown},
    [STEP_DISMISS] = {.store = dismiss},
    [STEP_APPLY] = {.carry_out = step_apply},
    [STEP_RESUME_TRIAL] = {.store = resume_trial},
    [STEP_SET_LAYOUTS] = {.store = set_layouts},
    [STEP_RECORD] = {.store = record},
    [STEP_EXAMINE] = {.carry_out = step_examine},
    [STEP_ACCEPT] = {.carry_out = step_accept},
    [STEP_SETTLE] = {.store = settle},
    [STEP_ABANDON_RETRY] = {.store = abandon_retry},
    [STEP_SETTLE_COMMIT] = {.carry_out = step_settle_commit},
    [STEP_SKIP_COMMIT] = {.carry_out = step_settle_commit},
    [STEP_EXPLAIN] = {.carry_out = step_explain},
    [STEP_AWAIT] = {.store = await},
    [STEP_FINISH] = {.store = finish},
};

bool turn_carry_out(const Turn *turn, GError **error)
{
    if (STEPS[turn->step.kind].carry_out != NULL) {
        return STEPS[turn->step.kind].carry_out(turn, error);
    }
    g_autoptr(Txn) txn = turn_write(turn);
    STEPS[turn->step.kind].store(turn, txn);
    return txn_commit(txn, error);
}
