/* The stages that loop_next goes through, and the steps that they share. Private to loop/.
 * A stage gives STEP_NONE when it has nothing left to do. */
#pragma once

#include "loop/loop.h"

/* Returns from the enclosing stage unless `expression` is STEP_NONE. */
#define FIRST(expression)                                                                          \
    do {                                                                                           \
        const Step first = (expression);                                                           \
        if (first.kind != STEP_NONE) {                                                             \
            return first;                                                                          \
        }                                                                                          \
    } while (0)

#define STAGE_OVER ((Step){.kind = STEP_NONE})

/* Builds, measures and verifies the baseline. */
Step baseline_next(const Session *session);

/* Ranks the pending patches, then starts the trial of the most promising one. */
Step patches_next(const Session *session, bool only_insisted);

/* Whether the result branch may stay behind for now. Its record lists every hypothesis, so a long
 * queue has it rewritten only for every tenth rejection. */
bool patches_defer_publishing(const Session *session);

/* A gain that was too small to show may do so once others have made its share larger. */
Step patches_retry_grown(const Session *session);

/* Gains too small to show one by one may show together. Each patch gets one such try. */
Step patches_retry_inconclusive(const Session *session);

/* The `max_pairs` of the trial's comparison. For one that must show promise, that is its next look,
 * or the look at which it showed none. */
unsigned patches_most_pairs(const Session *session, const Decision *decision);

/* Whether the hypothesis has alternatives that must race before any gets a trial. */
bool race_is_due(const Session *session, const Hypothesis *hypothesis);

/* `trial` is a step of patches_next. Gives that, or the step of a race that comes first. */
Step race_before(const Session *session, Step trial);

/* `end` is a step of trial_next. Notes in it whether a search has another choice worth a trial. */
Step race_after(const Session *session, Step end);

/* Whether other measure hosts may run pairs of that work. */
bool pool_may_share(const Session *session, const Work *work);

/* Any step. An order for many pairs becomes one for each measure host. */
Step pool_spread(const Session *session, Step order);

/* While the stages wait: work that they may need next. */
Step ahead_next(const Session *session);

/* Takes the candidate through its gates. Over only if the budget has run out; its
 * `gates` are set even then. */
Step trial_next(const Session *session);

/* Waits for the proposer or for a person, while the budget lasts and either may bring a patch. */
Step proposals_next(const Session *session);

/* Once that is over: which limit ended it, as a sentence; NULL if there was nothing to wait for. */
const char *proposals_why_none(const Session *session);

/* Measures the best revision against the baseline, afresh and from clean builds. Sets `verdict`
 * once it is over. */
Step final_next(const Session *session, Verdict *verdict);

/* Whether that verdict meets the target, and the step that says so. */
bool final_reaches_target(const Session *session, const Verdict *verdict);
Step final_conclusion(const Session *session, const Verdict *verdict);

/* All of a SESSION_TRACK or SESSION_BISECT. */
Step series_next(const Session *session);

/* All of a SESSION_COMPARE. */
Step final_compare_only(const Session *session);

Step work_step(StepKind kind, const Work *work);

/* Orders the work unless it is done or has failed. Ends the session on FAILURE_AGENT. */
Step work_attempt(const Session *session, const Work *work);

/* As work_attempt, but any failure ends the session with `what` and the cause. */
Step work_require(const Session *session, const Work *work, const char *what);

/* Both are orders, though `orders` may also be STAGE_OVER. */
Step work_order_together(const Session *session, Step orders, Step another);

/* Ends the session if the work failed in a run of the best commit, not of the one named. */
Step work_trust_best(const Session *session, const Work *work, const char *name);

/* Why a candidate is turned down whose work has failed. */
Reason work_failure_reason(const Work *work);

/* Than the baseline's build. */
bool work_has_other_compilers(const Session *session, const Work *build);

/* Ends the session unless this finished build is comparable with the baseline's. */
Step work_require_same_compilers(const Session *session, const Work *build);

/* Orders pairs until there is a verdict, which it then has recorded. Over once that is so, with
 * `verdict` set, or once the work has failed. */
Step work_compare(const Session *session, const Work *work, Verdict *verdict);

/* Orders `count` more pairs of a comparison, whatever its verdict. */
Step work_more_pairs(const Session *session, const Work *work, unsigned count);

/* Before a comparison goes on or records its `verdict`, which may be undecided. Over unless it must
 * first turn to fresh layouts, or to a higher bar. */
Step layouts_consider(const Session *session, const Work *work, const Verdict *verdict);

/* Fits an order for pairs to the comparison's layouts, or gives the step that must come first. */
Step layouts_supply(const Session *session, const Work *work, Step order);

/* Takes a comparison back to the builds if its baseline cannot stand relinking. */
Step layouts_recover(const Session *session);

/* Orders the trace build and the profile. Over when that has samples or a trace, or can have none.
 */
Step work_profile(const Session *session, const Revision *revision);

/* Why work_profile gave neither; NULL if it gave either. */
const char *work_profile_problem(const Session *session, const Revision *revision);

const char *work_describe_verdict(const Session *session, Purpose purpose, const Verdict *verdict);

/* Ends the session as failed: "`what`: the work's own account". */
Step work_fail_session(const Session *session, const Work *work, const char *what);
