/* The gate against a gain that rests on something kept outside the run's folder. */
#include "loop/gates/footprint.h"
#include "loop/gates/gate.h"

#include <math.h>
#include <string.h>

/* One watched run is noisy, so it vouches for no smaller gain than this. */
static const double LEAST_WATCHED_GAIN = 0.05;

/* Why the revision's footprint is not the whole of it, or NULL. */
static const char *watch_problem(const Session *session, const Revision *revision)
{
    const Work *work = &revision->work[PURPOSE_WATCH];
    if (work->status == WORK_FAILED) {
        return arena_printf(session->arena, "%.*s", (int)strcspn(work->detail, "\n"), work->detail);
    }
    if (work->footprint == NULL) {
        return "no run was watched";
    }
    return work->footprint->overflowed ? "a run reaches more things than can be listed"
                                       : work->footprint->unfinished;
}

/* One patch that cannot be watched must not leave all later ones unchecked. */
static const Revision *yardstick(const Session *session)
{
    const bool has_failed = session->best->work[PURPOSE_WATCH].status != WORK_NONE &&
                            watch_problem(session, session->best) != NULL;
    return has_failed ? session->baseline : session->best;
}

static const char *look_objection(const Session *session, const Verdict *verdict,
                                  const Pb__Footprint *before, const Pb__Footprint *after)
{
    const char *look = footprint_new_look(before, after);
    const double needed = 1 + fmax(verdict->gain.estimate / 2, LEAST_WATCHED_GAIN);
    if (look == NULL || (after->unfinished == NULL && after->tps >= needed * before->tps)) {
        return NULL;
    }
    return arena_printf(session->arena,
                        "The gain does not show while it is watched for what it keeps outside "
                        "its folder, and with the patch it can tell: %s.",
                        look);
}

static const char *objection(const Session *session, const Verdict *verdict,
                             const Pb__Footprint *before, const Pb__Footprint *after)
{
    const char *excess =
        footprint_excess(session->arena, before, after, yardstick(session) != session->baseline);
    if (excess == NULL) {
        return look_objection(session, verdict, before, after);
    }
    return arena_printf(session->arena,
                        "The gain may rest on what is kept outside the run's folder: with the "
                        "patch, a run %s.",
                        excess);
}

static const char *remark(const Pb__Footprint *before, const Pb__Footprint *after)
{
    return after->used_io_uring && !before->used_io_uring
               ? "What it does through io_uring, outside its folder or to flush, was not checked."
               : NULL;
}

/* The verdict must say why. */
static Finding unchecked(const Session *session, const char *problem)
{
    Finding finding = SKIPPED("A run could not be watched.");
    finding.remark = arena_printf(
        session->arena, "The check for state kept outside the run's folder was not made: %s.",
        problem);
    return finding;
}

static Finding judge(Trial *trial)
{
    if (!trial->has_gain) {
        return NOT_REACHED;
    }
    const Session *session = trial->session;
    const Revision *usual = yardstick(session);
    NEED(PURPOSE_WATCH, work_attempt(session, &usual->work[PURPOSE_WATCH]));
    const char *problem = watch_problem(session, usual);
    const char *doubt = NULL;
    Finding finding = PASSED("A run reaches nothing new outside its folder.");
    if (problem == NULL) {
        NEED(PURPOSE_WATCH, work_attempt(session, &trial->candidate->work[PURPOSE_WATCH]));
        problem = watch_problem(session, trial->candidate);
        const Pb__Footprint *before = usual->work[PURPOSE_WATCH].footprint;
        const Pb__Footprint *after = trial->candidate->work[PURPOSE_WATCH].footprint;
        if (after != NULL) {
            doubt = objection(session, &trial->verdict, before, after);
            finding.remark = remark(before, after);
        }
    }
    finding = problem != NULL ? unchecked(session, problem) : finding;
    doubt = doubt ?: first_run_objection(session);
    Finding held = HELD(REASON_OUTSIDE_STATE, doubt);
    held.remark = finding.remark;
    return doubt != NULL ? held : finding;
}

const Gate outside_gate = {.name = "outside", .title = "Outside state", .judge = judge};
