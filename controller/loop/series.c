/* A session of `track` or `bisect`: each commit that a client adds is measured in its turn. */
#include "loop/stages.h"

#include "base/text/units.h"

#include <math.h>

enum {
    PAIRS_BETWEEN_LOOKS = 4
};

static Purpose comparison_of(const Session *session)
{
    return session->entry.blamed ? PURPOSE_RECHECK : PURPOSE_COMPARE;
}

/* A commit that cannot be measured costs only its own place in the series. */
static Step skip_if_failed(const Session *session, Purpose purpose)
{
    const Work *work = &session->candidate->work[purpose];
    if (work->status != WORK_FAILED) {
        return STAGE_OVER;
    }
    if (purpose != PURPOSE_BUILD && work->failed_side == SIDE_BASELINE) {
        return work_fail_session(
            session, work,
            arena_printf(session->arena, "The run of %.12s failed", session->best->commit));
    }
    return (Step){
        .kind = STEP_SKIP_COMMIT, .reason = work_failure_reason(work), .detail = work->detail};
}

static unsigned pairs_missing(const Session *session, const Pair *pairs, size_t count)
{
    const Decision *decision = &session->rules.decision;
    const SeriesEntry *entry = &session->entry;
    const size_t fewest = MAX(entry->pairs, verdict_fewest_pairs(decision));
    if (count < fewest) {
        return fewest - count;
    }
    if (entry->pairs > 0 || count >= decision->max_pairs) {
        return 0;
    }
    const Gain gain = verdict_gain(decision, pairs, count);
    const bool is_clear = gain.low > entry->threshold || gain.high < entry->threshold;
    return is_clear ? 0 : MIN(PAIRS_BETWEEN_LOOKS, decision->max_pairs - count);
}

/* Over once a verdict is recorded, or the work has failed. */
static Step compare(const Session *session)
{
    const SeriesEntry *entry = &session->entry;
    const Work *work = &session->candidate->work[comparison_of(session)];
    if (entry->blamed || work->status == WORK_FAILED ||
        (entry->pairs == 0 && isnan(entry->threshold))) {
        Verdict verdict = {0};
        return work_compare(session, work, &verdict);
    }
    if (work->recorded) {
        return STAGE_OVER;
    }
    const size_t count = work->pairs->len;
    const Pair *pairs = (const Pair *)work->pairs->data;
    const unsigned missing = pairs_missing(session, pairs, count);
    if (missing > 0) {
        FIRST(layouts_consider(session, work, &(Verdict){.kind = VERDICT_UNDECIDED}));
        return work_more_pairs(session, work, missing);
    }
    Decision decision = session->rules.decision;
    decision.min_pairs = decision.max_pairs = count;
    verdict_allow_for_luck(&decision, work->layouts.bar);
    Step step = work_step(STEP_RECORD, work);
    step.verdict = verdict_conclude(&decision, pairs, count);
    FIRST(layouts_consider(session, work, &step.verdict));
    return step;
}

static Step announced(const Session *session, Step step)
{
    if (step.kind == STEP_RECORD) {
        const Work *work = &session->candidate->work[step.purpose];
        g_autofree char *pairing = verdict_describe_pairing(work->why_sequential);
        const char *note = work->layouts.note;
        step.announcement =
            arena_printf(session->arena, "%.12s against %.12s: %s in %u pairs. %s%s%s",
                         session->candidate->commit, session->best->commit,
                         units_gain(100 * step.verdict.gain.estimate).text, step.verdict.pairs,
                         pairing, note != NULL ? " " : "", note ?: "");
        const Work *build = &session->candidate->work[PURPOSE_BUILD];
        if (work_has_other_compilers(session, build)) {
            step.announcement =
                arena_printf(session->arena, "%s Other compilers built it than the reference.",
                             step.announcement);
        }
    }
    return step;
}

static Step explain(const Session *session)
{
    const Revision *const sides[] = {session->best, session->candidate};
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
        FIRST(work_profile(session, sides[i]));
        const char *problem = work_profile_problem(session, sides[i]);
        if (problem != NULL) {
            return (Step){.kind = STEP_SETTLE_COMMIT,
                          .detail = arena_printf(session->arena, "No profile of %.12s: %s",
                                                 sides[i]->commit, problem)};
        }
    }
    return (Step){.kind = STEP_EXPLAIN};
}

Step series_next(const Session *session)
{
    FIRST(work_require(session, &session->baseline->work[PURPOSE_BUILD],
                       arena_printf(session->arena, "The reference, %.12s, does not build",
                                    session->baseline->commit)));
    if (session->candidate == NULL) {
        return (Step){.kind = STEP_FINISH, .status = SESSION_TARGET_REACHED};
    }
    FIRST(work_require(
        session, &session->best->work[PURPOSE_BUILD],
        arena_printf(session->arena, "%.12s no longer builds", session->best->commit)));
    FIRST(work_attempt(session, &session->candidate->work[PURPOSE_BUILD]));
    FIRST(skip_if_failed(session, PURPOSE_BUILD));
    FIRST(announced(session, compare(session)));
    FIRST(skip_if_failed(session, comparison_of(session)));
    return session->entry.blamed ? explain(session) : (Step){.kind = STEP_SETTLE_COMMIT};
}
