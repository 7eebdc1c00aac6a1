/* One session's rows in memory, and a program whose patches have known effects. It stands in for
 * controller/store and for the agents' work, so that the real loop can be run through whole
 * sessions in any order of events. It checks the loop's invariants as it goes. */
#pragma once

#include "unit.h"

#include "loop/loop.h"

#include <math.h>

enum {
    WORLD_PATCHES = 5,
    WORLD_MOST_REVISIONS = 64,
    WORLD_MOST_STEPS = 1000,
};

static const double WORLD_GAIN = 1.25;

typedef enum {
    EFFECT_FASTER,
    EFFECT_NONE,
    EFFECT_BREAKS_BUILD,
    EFFECT_WRONG_RESULT,
    EFFECT_NEEDS_PREVIOUS, /* faster, and applies only once the patch before it is accepted */
    EFFECT_COUNT,
} Effect;

typedef struct {
    Effect effect;
    HypothesisStatus status;
    int revision; /* or 0 */
    int ranked_on, applied_ahead_on;
    bool applies;
} WorldPatch;

typedef struct {
    int parent, patch;
    double ratio; /* its true speed over the baseline's */
    double tps;
    bool surveyed, examined;
    bool recorded[PURPOSE_COUNT];
} WorldRevision;

typedef enum {
    WORLD_TASK_OPEN, /* queued or running */
    WORLD_TASK_DONE,
    WORLD_TASK_FAILED,
    WORLD_TASK_CANCELED,
} WorldTaskStatus;

typedef struct {
    int id; /* its index + 1 */
    int revision, against;
    Purpose purpose;
    Plan plan;
    WorldTaskStatus status;
    bool ahead, stopping, retired;
    unsigned rounds;
    double host_tps; /* of the baseline, on the host that ran it */
} WorldTask;

typedef struct {
    GRand *random;
    Rules rules;
    bool overlaps;
    SessionStatus status;
    double host_tps;
    bool needs_baseline;
    int best, revision_count;
    WorldRevision revisions[WORLD_MOST_REVISIONS];
    WorldPatch patches[WORLD_PATCHES];
    GPtrArray *tasks; /* of WorldTask */
} World;

static inline bool world_chance(const World *world, double probability)
{
    return g_rand_double(world->random) < probability;
}

/* With `overlaps`, builds and traces have hosts of their own. */
static inline World *world_new(uint32_t seed, bool overlaps)
{
    World *world = g_new(World, 1);
    *world = (World){.random = g_rand_new_with_seed(seed),
                     .rules = {.decision = DECISION_DEFAULT, .metric_is_wall = true},
                     .overlaps = overlaps,
                     .host_tps = 100,
                     .revision_count = 1,
                     .revisions = {{.patch = -1, .ratio = 1, .tps = NAN}},
                     .tasks = g_ptr_array_new_with_free_func(g_free)};
    world->rules.has_verify = world_chance(world, 0.5);
    /* The paired rule's intervals would take most of the simulation's time. */
    world->rules.decision.rule = seed % 32 == 0 ? RULE_PAIRED : RULE_MEDIAN3;
    for (int i = 0; i < WORLD_PATCHES; i++) {
        world->patches[i] =
            (WorldPatch){.effect = (Effect)g_rand_int_range(world->random, 0, EFFECT_COUNT),
                         .ranked_on = -1,
                         .applied_ahead_on = -1};
    }
    return world;
}

static inline void world_free(World *world)
{
    g_rand_free(world->random);
    g_ptr_array_unref(world->tasks);
    g_free(world);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(World, world_free)

static inline bool world_measures(Purpose purpose)
{
    return purpose == PURPOSE_BASELINE || purpose == PURPOSE_CHECK || purpose == PURPOSE_COMPARE ||
           purpose == PURPOSE_RECHECK || purpose == PURPOSE_FINAL;
}

/* Loading, as store/state.c does. */

static inline void world_add_runs(const World *world, const WorldTask *task, Work *work)
{
    const double before = task->host_tps * world->revisions[MAX(task->against, 0)].ratio;
    const double tps = task->host_tps * world->revisions[task->revision].ratio;
    const ClockRun own = {.tps = tps, .wall_ns = 1e9 / tps};
    for (unsigned round = 0; round < task->rounds; round++) {
        if (task->against < 0) {
            g_array_append_val(work->runs[SIDE_BASELINE], own);
        } else {
            session_add_pair(work, (ClockRun){.tps = before, .wall_ns = 1e9 / before}, own);
        }
    }
}

static inline void world_load_revision(const World *world, Revision *revision)
{
    static const Pb__ReviewResult no_findings = PB__REVIEW_RESULT__INIT;
    static const Pb__Footprint no_footprint = PB__FOOTPRINT__INIT;
    static const char *const identities[] = {"0", "1", "2", "3", "4", "5"};
    const WorldRevision *row = &world->revisions[revision->number];
    revision->parent = row->parent;
    revision->commit = identities[row->patch + 1];
    revision->tps = row->tps;
    revision->wall_ns = 1e9 / row->tps;
    revision->surveyed = row->surveyed;
    revision->movement = row->examined ? "It fell." : NULL;
    revision->targets_fell = row->patch % 2 == 0;
    for (guint i = 0; i < world->tasks->len; i++) {
        const WorldTask *task = world->tasks->pdata[i];
        if (task->revision != revision->number || task->retired) {
            continue;
        }
        Work *work = &revision->work[task->purpose];
        work->busy = task->status == WORLD_TASK_OPEN;
        work->warm = task->status == WORLD_TASK_DONE;
        work->recorded = row->recorded[task->purpose];
        if (task->status == WORLD_TASK_FAILED) {
            work->status = WORK_FAILED;
            work->failure = task->purpose == PURPOSE_BUILD ? FAILURE_COMMAND : FAILURE_BEHAVIOR;
            work->failed_side = SIDE_CANDIDATE;
            work->detail = "it failed";
        } else if (work->warm && work->status != WORK_FAILED) {
            work->status = WORK_DONE;
            work->identity = revision->commit;
            work->review = &no_findings;
            work->footprint = &no_footprint;
        }
        world_add_runs(world, task, work);
    }
}

static inline Revision *world_revision(const World *world, const Session *session, int number)
{
    Revision *revision = session_new_revision(session, number);
    world_load_revision(world, revision);
    return revision;
}

static inline bool world_has_candidate(const World *world, const WorldPatch *patch)
{
    return patch->revision != 0 && world->revisions[patch->revision].parent == world->best;
}

static inline void world_load_hypothesis(const World *world, Session *session, int index)
{
    const WorldPatch *patch = &world->patches[index];
    Hypothesis hypothesis = {.number = index + 1,
                             .title = "patch",
                             .has_targets = true,
                             .status = patch->status,
                             .expected_gain = NAN,
                             .gain = NAN,
                             .ranked = patch->ranked_on == world->best,
                             .applies = patch->applies,
                             .applied_ahead = patch->applied_ahead_on == world->best};
    if (patch->status == HYPOTHESIS_TESTING) {
        session->candidate = world_revision(world, session, patch->revision);
    } else if (world_has_candidate(world, patch)) {
        hypothesis.candidate = world_revision(world, session, patch->revision);
    }
    g_array_append_val(session->hypotheses, hypothesis);
}

static inline Session *world_load(const World *world)
{
    Session *session = session_new("0123abcd");
    session->rules = world->rules;
    session->status = world->status;
    session->target_gain = 100;
    session->builds_elsewhere = session->traces_elsewhere = world->overlaps;
    for (guint i = 0; i < world->tasks->len; i++) {
        const WorldTask *task = world->tasks->pdata[i];
        session->busy |= task->status == WORLD_TASK_OPEN && !task->ahead;
    }
    if (session_only_waits(session)) {
        return session;
    }
    world_load_revision(world, session->baseline);
    if (world->needs_baseline) {
        session->baseline->tps = session->baseline->wall_ns = NAN;
    }
    if (world->best != 0) {
        session->best = world_revision(world, session, world->best);
    }
    for (int i = 0; i < WORLD_PATCHES; i++) {
        if (world->patches[i].status <= HYPOTHESIS_TESTING) {
            world_load_hypothesis(world, session, i);
        }
    }
    return session;
}

/* Carrying out steps, as controller/dispatch does. */

static inline void world_order(World *world, const Step *step)
{
    for (guint i = 0; i < world->tasks->len; i++) {
        const WorldTask *other = world->tasks->pdata[i];
        const bool same = other->revision == step->revision->number &&
                          other->purpose == step->purpose && !other->retired;
        const bool measures = world_measures(step->purpose);
        assert_false(other->status == WORLD_TASK_OPEN &&
                     (same || (measures && world_measures(other->purpose))));
        assert_false(same && !measures && other->status != WORLD_TASK_CANCELED);
    }
    assert_false(step->ahead && (!world->overlaps || world_measures(step->purpose)));
    const bool on_best = step->purpose == PURPOSE_COMPARE || step->purpose == PURPOSE_RECHECK;
    WorldTask *task = g_new(WorldTask, 1);
    *task = (WorldTask){.id = (int)world->tasks->len + 1,
                        .revision = step->revision->number,
                        .against = on_best ? world->best : (step->purpose == PURPOSE_FINAL) - 1,
                        .purpose = step->purpose,
                        .plan = step->plan,
                        .ahead = step->ahead};
    g_ptr_array_add(world->tasks, task);
}

static inline void world_hurry(const World *world, const Step *step)
{
    for (guint i = 0; i < world->tasks->len; i++) {
        WorldTask *task = world->tasks->pdata[i];
        task->ahead &= task->revision != step->revision->number || task->purpose != step->purpose;
    }
}

static inline bool world_applies(const World *world, int index)
{
    return world->patches[index].effect != EFFECT_NEEDS_PREVIOUS ||
           (index > 0 && world->patches[index - 1].status == HYPOTHESIS_ACCEPTED);
}

static inline bool world_gains(Effect effect)
{
    return effect == EFFECT_FASTER || effect == EFFECT_NEEDS_PREVIOUS;
}

static inline void world_apply(World *world, int index, bool ahead)
{
    WorldPatch *patch = &world->patches[index];
    patch->applied_ahead_on = ahead ? world->best : -1;
    if (world_applies(world, index)) {
        assert_true(world->revision_count < WORLD_MOST_REVISIONS);
        const double ratio = patch->effect == EFFECT_NONE ? 1 : WORLD_GAIN;
        patch->revision = world->revision_count++;
        world->revisions[patch->revision] =
            (WorldRevision){.parent = world->best,
                            .patch = index,
                            .ratio = world->revisions[world->best].ratio * ratio,
                            .tps = NAN};
    }
    if (!ahead) {
        patch->status = world_applies(world, index) ? HYPOTHESIS_TESTING : HYPOTHESIS_REJECTED;
    }
}

static inline void world_end_trial(World *world, const Session *session, HypothesisStatus status)
{
    const WorldRevision *candidate = &world->revisions[session->candidate->number];
    assert_int_equal(candidate->parent, world->best);
    world->patches[candidate->patch].status = status;
    world->best = status == HYPOTHESIS_ACCEPTED ? session->candidate->number : world->best;
    for (guint i = 0; i < world->tasks->len; i++) {
        WorldTask *task = world->tasks->pdata[i];
        const int index = world->revisions[task->revision].patch;
        task->stopping |=
            task->ahead && (index < 0 || world->patches[index].status != HYPOTHESIS_PENDING ||
                            world->revisions[task->revision].parent != world->best);
    }
}

/* A verdict rests on one host, and on as many pairs as its tasks gave. */
static inline void world_record(World *world, const Step *step)
{
    unsigned rounds = 0;
    for (guint i = 0; i < world->tasks->len; i++) {
        const WorldTask *task = world->tasks->pdata[i];
        if (task->revision == step->revision->number && task->purpose == step->purpose &&
            !task->retired && task->rounds > 0) {
            assert_true(task->host_tps == world->host_tps);
            rounds += task->rounds;
        }
    }
    assert_in_range(step->verdict.pairs, 3, rounds);
    assert_false(world->revisions[step->revision->number].recorded[step->purpose]);
    world->revisions[step->revision->number].recorded[step->purpose] = true;
}

static inline void world_set_baseline(World *world, double tps)
{
    for (int i = world->revision_count - 1; i > 0; i--) {
        world->revisions[i].tps *= tps / world->revisions[0].tps;
    }
    world->revisions[0].tps = tps;
    world->needs_baseline = false;
}

/* As `perfctl pause` and `resume` do, or the end of the session. */
static inline void world_set_status(World *world, SessionStatus status)
{
    world->status = status;
    for (guint i = 0; status != SESSION_RUNNING && i < world->tasks->len; i++) {
        ((WorldTask *)world->tasks->pdata[i])->stopping = true;
    }
}

static inline int world_index_of(const Step *step, guint position)
{
    return ((const Hypothesis *)step->hypotheses->pdata[position])->number - 1;
}

static inline void world_carry_out(World *world, const Session *session, const Step *step)
{
    switch (step->kind) {
    case STEP_ORDER:
        return world_order(world, step);
    case STEP_HURRY:
        return world_hurry(world, step);
    case STEP_SET_BASELINE:
        return world_set_baseline(world, step->tps);
    case STEP_SURVEY:
        world->revisions[step->revision->number].surveyed = true;
        return;
    case STEP_RANK:
        for (guint i = 0; i < step->hypotheses->len; i++) {
            const int index = world_index_of(step, i);
            world->patches[index].ranked_on = world->best;
            world->patches[index].applies = world_applies(world, index);
        }
        return;
    case STEP_APPLY:
        return world_apply(world, world_index_of(step, 0), step->ahead);
    case STEP_RESUME_TRIAL:
        world->patches[world_index_of(step, 0)].status = HYPOTHESIS_TESTING;
        world->patches[world_index_of(step, 0)].applied_ahead_on = -1;
        return;
    case STEP_RECORD:
        return world_record(world, step);
    case STEP_EXAMINE:
        world->revisions[session->candidate->number].examined = true;
        return;
    case STEP_ACCEPT:
        world->revisions[session->candidate->number].tps = step->tps;
        return world_end_trial(world, session, HYPOTHESIS_ACCEPTED);
    case STEP_SETTLE:
        return world_end_trial(world, session, step->outcome);
    case STEP_FINISH:
        return world_set_status(world, step->status);
    default:
        fail_msg("step %d has no place in this world", step->kind);
    }
}

/* What a simulation calls. */

/* Loads the rows and carries out one step. False if that was to wait. A controller that crashes
 * does so between two of these, since a step is one transaction. */
static inline bool world_step(World *world)
{
    g_autoptr(Session) session = world_load(world);
    const Step step = loop_next(session);
    if (step.kind != STEP_WAIT) {
        world_carry_out(world, session, &step);
    }
    return step.kind != STEP_WAIT;
}

static inline void world_drive(World *world)
{
    for (int steps = 0; world_step(world); steps++) {
        assert_true(steps < WORLD_MOST_STEPS);
    }
}

/* Stores an open task's result. One that is stopping ends as canceled, with what it had finished.
 * Storing a second result fails the test. */
static inline void world_finish_task(const World *world, WorldTask *task)
{
    assert_int_equal(task->status, WORLD_TASK_OPEN);
    const int index = world->revisions[task->revision].patch;
    const Effect effect = index < 0 ? EFFECT_NONE : world->patches[index].effect;
    const bool measures = world_measures(task->purpose);
    const bool fails = (effect == EFFECT_BREAKS_BUILD && task->purpose == PURPOSE_BUILD) ||
                       (effect == EFFECT_WRONG_RESULT && measures);
    task->host_tps = world->host_tps;
    if (task->stopping) {
        task->status = WORLD_TASK_CANCELED;
        task->rounds = measures && !fails && task->plan.max_rounds > 0 && world_chance(world, 0.5);
        return;
    }
    task->status = fails ? WORLD_TASK_FAILED : WORLD_TASK_DONE;
    if (measures && !fails) {
        const unsigned slice = (unsigned)g_rand_int_range(world->random, 1, 12);
        task->rounds = CLAMP(slice, task->plan.min_rounds, task->plan.max_rounds);
    }
}

/* As sessions_lose_measure_host does. The next host has another speed. */
static inline void world_lose_measure_host(World *world)
{
    world->host_tps *= g_rand_double_range(world->random, 0.5, 2);
    world->needs_baseline = true;
    for (guint i = 0; i < world->tasks->len; i++) {
        WorldTask *task = world->tasks->pdata[i];
        WorldRevision *revision = &world->revisions[task->revision];
        if (!world_measures(task->purpose)) {
            continue;
        }
        task->status = task->status == WORLD_TASK_OPEN ? WORLD_TASK_CANCELED : task->status;
        if (task->purpose == PURPOSE_BASELINE ||
            (task->purpose == PURPOSE_FINAL && task->revision == world->best) ||
            world->patches[revision->patch].status <= HYPOTHESIS_TESTING) {
            task->retired = task->status != WORLD_TASK_FAILED;
            revision->recorded[task->purpose] = false;
        }
    }
}

static inline bool world_is_over(const World *world)
{
    for (guint i = 0; i < world->tasks->len; i++) {
        if (((const WorldTask *)world->tasks->pdata[i])->status == WORLD_TASK_OPEN) {
            return false;
        }
    }
    return world->status != SESSION_RUNNING && world->status != SESSION_PAUSED;
}

/* Exactly the patches that help were accepted, and the figures are those of the last host. */
static inline void world_assert_outcome(const World *world)
{
    assert_int_equal(world->status, SESSION_GAP_REMAINING);
    double ratio = 1;
    for (int i = 0; i < WORLD_PATCHES; i++) {
        const bool helps = world_gains(world->patches[i].effect) && world_applies(world, i);
        assert_int_equal(world->patches[i].status,
                         helps ? HYPOTHESIS_ACCEPTED : HYPOTHESIS_REJECTED);
        ratio *= helps ? WORLD_GAIN : 1;
    }
    const WorldRevision *best = &world->revisions[world->best];
    assert_float_equal(best->ratio, ratio, 1e-6);
    assert_float_equal(best->tps / world->host_tps, ratio, 1e-6);
    assert_true(world->best == 0 || best->recorded[PURPOSE_FINAL]);
}
