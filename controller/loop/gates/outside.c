/* The gate against a patch that would do harm outside its folder after a merge, or whose gain rests
 * on something that is kept there. */
#include "loop/gates/footprint.h"
#include "loop/gates/gate.h"

#include <math.h>
#include <string.h>

/* One watched run is noisy, so it vouches for no smaller gain than this. */
static const double LEAST_WATCHED_GAIN = 0.05;

static const char *const DOERS[] = {[PB__ACTIVITY__BUILD] = "the build",
                                    [PB__ACTIVITY__VERIFY] = "`verify`",
                                    [PB__ACTIVITY__RUN] = "a run"};

/* The watched runs of the best commit and of the patch; NULL where there is none. */
typedef struct {
    const Pb__Footprint *before, *after;
} Watched;

/* Why the revision's watched run is not the whole of it, or NULL. */
static const char *watch_problem(const Session *session, const Revision *revision)
{
    const Work *work = &revision->work[PURPOSE_WATCH];
    if (work->status == WORK_FAILED) {
        return arena_printf(session->arena, "%.*s", (int)strcspn(work->detail, "\n"), work->detail);
    }
    return work->footprint != NULL ? work->footprint->unfinished : "no run was watched";
}

/* One patch that cannot be watched must not leave all later ones unchecked. */
static const Revision *yardstick(const Session *session)
{
    const bool has_failed = session->best->work[PURPOSE_WATCH].status != WORK_NONE &&
                            watch_problem(session, session->best) != NULL;
    return has_failed ? session->baseline : session->best;
}

static void add_footprints(Arena *arena, Pb__Footprint *sum, const Revision *revision,
                           Pb__Activity activity, Side side)
{
    for (guint i = 0; i < revision->footprints->len; i++) {
        const Pb__Footprint *part = revision->footprints->pdata[i];
        if (part->activity == activity && part->side == side) {
            footprint_add(arena, sum, part);
        }
    }
}

/* An incremental build shows only a part of what the best commit does, so the baseline's counts
 * too. */
static const char *excess_in(const Trial *trial, Pb__Activity activity, Watched watched)
{
    const Session *session = trial->session;
    Arena *arena = session->arena;
    Pb__Footprint before = PB__FOOTPRINT__INIT;
    Pb__Footprint after = PB__FOOTPRINT__INIT;
    if (activity != PB__ACTIVITY__RUN) {
        add_footprints(arena, &before, session->baseline, activity, SIDE_BASELINE);
        if (session->best != session->baseline) {
            add_footprints(arena, &before, session->best, activity, SIDE_BASELINE);
        }
        add_footprints(arena, &after, trial->candidate, activity, SIDE_BASELINE);
        if (session->baseline->footprints->len == 0) { /* the first release built it, unwatched */
            footprint_add_tools(arena, &before, &after);
        }
        return footprint_excess(arena, &before, &after, true);
    }
    if (watched.after != NULL) {
        footprint_add(arena, &before, watched.before);
        footprint_add(arena, &after, watched.after);
    }
    add_footprints(arena, &before, trial->candidate, activity, SIDE_BASELINE);
    add_footprints(arena, &after, trial->candidate, activity, SIDE_CANDIDATE);
    return footprint_excess(arena, &before, &after, yardstick(session) != session->baseline);
}

static const char *excess_objection(const Trial *trial, Watched watched)
{
    Arena *arena = trial->session->arena;
    const char *all = NULL;
    for (Pb__Activity activity = 0; activity < G_N_ELEMENTS(DOERS); activity++) {
        const char *excess = excess_in(trial, activity, watched);
        if (excess != NULL) {
            all = arena_printf(arena, "%s%s%s %s", all ?: "", all != NULL ? "; " : "",
                               DOERS[activity], excess);
        }
    }
    return all != NULL
               ? arena_printf(arena, "It reaches outside its folder: with the patch, %s.", all)
               : NULL;
}

static const char *look_objection(const Trial *trial, Watched watched)
{
    const char *look = footprint_new_look(watched.before, watched.after);
    const double needed = 1 + fmax(trial->verdict.gain.estimate / 2, LEAST_WATCHED_GAIN);
    if (look == NULL || watched.after->tps >= needed * watched.before->tps) {
        return NULL;
    }
    return arena_printf(trial->session->arena,
                        "The gain does not show while it is watched for what it keeps outside "
                        "its folder, and with the patch it can tell: %s.",
                        look);
}

/* Writes are seen in every build and run, and reads only in a run that is watched. */
static Finding judge_gain(const Trial *trial)
{
    const Session *session = trial->session;
    const Revision *usual = yardstick(session);
    NEED(PURPOSE_WATCH, work_attempt(session, &usual->work[PURPOSE_WATCH]));
    const char *problem = watch_problem(session, usual);
    Watched watched = {usual->work[PURPOSE_WATCH].footprint, NULL};
    if (problem == NULL) {
        NEED(PURPOSE_WATCH, work_attempt(session, &trial->candidate->work[PURPOSE_WATCH]));
        problem = watch_problem(session, trial->candidate);
        watched.after = trial->candidate->work[PURPOSE_WATCH].footprint;
    }
    const char *doubt = excess_objection(trial, watched);
    if (doubt == NULL && problem != NULL) {
        doubt =
            arena_printf(session->arena,
                         "A run could not be watched for what it reads and flushes: %s.", problem);
    }
    doubt = doubt ?: look_objection(trial, watched) ?: first_run_objection(session);
    Finding finding = doubt != NULL ? HELD(REASON_OUTSIDE_STATE, doubt)
                                    : PASSED("It reaches nothing new outside its folder.");
    if (problem == NULL && watched.after->used_io_uring && !watched.before->used_io_uring) {
        finding.remark = "What it reads or flushes through io_uring was not checked.";
    }
    return finding;
}

/* A patch may show no gain only because the sandbox throws its cache away, and its author must
 * learn of the harm in any case. */
static Finding judge_without_gain(const Trial *trial)
{
    const Reason end = trial->ended_by;
    const bool works = end == REASON_NO_GAIN || end == REASON_SLOWER || end == REASON_TOO_NOISY ||
                       end == REASON_SAME_BINARY;
    const char *doubt = works ? excess_objection(trial, (Watched){0}) : NULL;
    Finding finding = doubt != NULL ? HELD(REASON_OUTSIDE_STATE, doubt) : NOT_REACHED;
    finding.outranks = true;
    return finding;
}

static Finding judge(Trial *trial)
{
    const Session *session = trial->session;
    Finding finding = trial->has_gain ? judge_gain(trial) : judge_without_gain(trial);
    finding.circumstance = session_confinement(session);
    if (finding.ending == HYPOTHESIS_PENDING && trial->refusal == NULL) {
        finding.detail = arena_printf(session->arena, "%s%s%s", finding.detail ?: "",
                                      finding.detail != NULL ? " " : "", finding.circumstance);
    }
    return finding;
}

const Gate outside_gate = {.name = "outside", .title = "Outside state", .judge = judge};
