/* Luck of layout. A comparison starts on the programs as they were built. If its difference is
 * small enough to be luck, it starts over, with a fresh layout of both sides for each pair. Where
 * there can be none, it stays on the builds, and must pass a higher bar. */
#include "loop/stages.h"

#include "stats/luck.h"

#include <math.h>
#include <string.h>

enum {
    SMALLEST_BATCH = 12,
    LARGEST_BATCH = 48,
};

/* A shorter run is mostly the start of a process, so layout will hardly hide a gain in it. */
static const double LEAST_COMPUTING_NS = 20e6;

/* That of the main workload, whose way the others follow. */
static const Layouts *layouts_of(const Work *work)
{
    return &work->revision->work[work->purpose].layouts;
}

static const Work *relinks_for(const Work *work)
{
    return &work->revision
                ->work[work->purpose == PURPOSE_FINAL ? PURPOSE_FINAL_RELINK : PURPOSE_RELINK];
}

static bool code_differs(const Session *session, const Work *work)
{
    const Revision *rival = work->purpose == PURPOSE_FINAL ? session->baseline : session->best;
    const Work *before = &rival->work[PURPOSE_BUILD];
    const Work *after = &work->revision->work[PURPOSE_BUILD];
    return before->code != NULL && after->code != NULL
               ? !g_str_equal(before->code, after->code)
               : session->rules.has_build && g_strcmp0(before->identity, after->identity) != 0;
}

/* Then it is no time, but perhaps a size, which padding would falsify. */
static bool is_constant(const Work *work)
{
    const Pair *pairs = (const Pair *)work->pairs->data;
    bool constant = true;
    for (guint i = 1; i < work->pairs->len; i++) {
        constant = constant && pairs[i].baseline == pairs[0].baseline &&
                   pairs[i].candidate == pairs[0].candidate;
    }
    return constant && work->pairs->len > 1;
}

/* Whether the comparison is still on the builds, and their layouts may play a part in it. */
static bool is_open(const Session *session, const Work *work)
{
    const Rules *rules = &session->rules;
    const bool has_verdict = work->purpose == PURPOSE_COMPARE || work->purpose == PURPOSE_RECHECK ||
                             work->purpose == PURPOSE_FINAL;
    return has_verdict && *work->workload == '\0' && !work->recorded &&
           layouts_of(work)->note == NULL && rules->decision.rule == RULE_PAIRED &&
           rules->figure != FIGURE_MEMORY &&
           !(rules->figure == FIGURE_OTHER && is_constant(work)) && code_differs(session, work);
}

/* True while there is no run to tell. */
static bool computes(const Session *session, const Work *work)
{
    const GArray *runs = work->pairs->len > 0
                             ? work->runs[SIDE_BASELINE]
                             : session->baseline->work[PURPOSE_BASELINE].runs[SIDE_BASELINE];
    return runs->len == 0 || g_array_index(runs, ClockRun, 0).cpu_ns >= LEAST_COMPUTING_NS;
}

/* The gain that a search asks about. */
static double center_of(const Session *session)
{
    const SeriesEntry *entry = &session->entry;
    return session->kind == SESSION_BISECT && !entry->blamed && isfinite(entry->threshold)
               ? entry->threshold
               : 0;
}

/* Bad luck can hide a gain as good luck can feign one. So within this reach, layouts take over
 * without waiting for a verdict; 0 if they wait. A tracked commit is set against its neighbors, so
 * its luck matters however far it is from the reference. */
static double early_reach(const Session *session, const Work *work)
{
    const bool confirms = session->kind == SESSION_OPTIMIZE && work->purpose != PURPOSE_COMPARE;
    if (!is_open(session, work) || center_of(session) != 0 ||
        !(confirms || computes(session, work))) {
        return 0;
    }
    return session->kind == SESSION_TRACK && !is_constant(work) ? INFINITY : LUCK_REACH;
}

static bool may_be_luck(const Session *session, const Work *work, const Verdict *verdict)
{
    if (luck_is_in_sight((const Pair *)work->pairs->data, work->pairs->len,
                         early_reach(session, work))) {
        return true;
    }
    const bool decides = center_of(session) != 0
                             ? verdict->kind != VERDICT_UNDECIDED
                             : verdict->kind == VERDICT_FASTER || verdict->kind == VERDICT_SLOWER;
    return decides && is_open(session, work) &&
           !luck_is_ruled_out(&verdict->gain, center_of(session));
}

static Step raise_bar(const Session *session, const Work *work, const char *cause)
{
    Step step = work_step(STEP_SET_LAYOUTS, work);
    step.layouts = (Layouts){
        .bar = LUCK_BAR,
        .note = arena_printf(session->arena,
                             "The program could not be relinked (%.*s), so a gain or a loss counts "
                             "only beyond the %g%% that luck of layout can give.",
                             (int)strcspn(cause, "\n"), cause, 100 * LUCK_BAR)};
    return step;
}

static unsigned layouts_left(const Work *relinks)
{
    const Pb__Layouts *batch = relinks->batch;
    return batch != NULL && batch->used < batch->count ? batch->count - batch->used : 0;
}

/* Over once there is an unused layout. Batches grow with the comparison, so that neither many tasks
 * nor many links are wasted. */
static Step require_layouts(const Session *session, const Work *work, unsigned wanted)
{
    const Work *relinks = relinks_for(work);
    if (relinks->status == WORK_FAILED) {
        FIRST(work_attempt(session, relinks));
        return raise_bar(session, work, relinks->detail);
    }
    if (layouts_left(relinks) > 0) {
        return STAGE_OVER;
    }
    Work next = *relinks;
    next.status = WORK_NONE;
    Step step = work_attempt(session, &next);
    step.plan.max_rounds = MIN(wanted, CLAMP(work->pairs->len / 2, SMALLEST_BATCH, LARGEST_BATCH));
    return step;
}

Step layouts_consider(const Session *session, const Work *work, const Verdict *verdict)
{
    if (!may_be_luck(session, work, verdict)) {
        return STAGE_OVER;
    }
    FIRST(require_layouts(session, work, SMALLEST_BATCH));
    Step step = work_step(STEP_SET_LAYOUTS, work);
    step.layouts =
        (Layouts){.are_fresh = true, .note = "Each pair ran fresh layouts of both sides."};
    step.announcement = "  So small a difference may be luck of layout; starting over across fresh "
                        "layouts.";
    return step;
}

Step layouts_supply(const Session *session, const Work *work, Step order)
{
    if (order.kind != STEP_ORDER || !layouts_of(work)->are_fresh) {
        order.plan.luck_reach = early_reach(session, work);
        return order;
    }
    FIRST(require_layouts(session, work, order.plan.max_rounds));
    order.plan.layouts = relinks_for(work)->batch;
    order.plan.max_rounds = MIN(order.plan.max_rounds, layouts_left(relinks_for(work)));
    /* The baseline then runs first, and shows whether the program can stand relinking. */
    order.plan.warm_up |= work->pairs->len == 0;
    return order;
}

static Step recover(const Session *session, const Revision *revision, Purpose purpose)
{
    if (revision == NULL || !revision->work[purpose].layouts.are_fresh) {
        return STAGE_OVER;
    }
    for (size_t i = 0; i < session->rules.workload_count; i++) {
        const Work *work =
            session_work(session, revision, purpose, session->rules.workloads[i].name);
        if (work->status == WORK_FAILED && work->failure != FAILURE_AGENT &&
            work->failed_side == SIDE_BASELINE) {
            return raise_bar(session, work, "the baseline went wrong in another layout");
        }
    }
    return STAGE_OVER;
}

Step layouts_recover(const Session *session)
{
    FIRST(recover(session, session->candidate, PURPOSE_COMPARE));
    FIRST(recover(session, session->candidate, PURPOSE_RECHECK));
    return recover(session, session->best, PURPOSE_FINAL);
}
