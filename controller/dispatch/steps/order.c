/* Turns the loop's order into the task that an agent gets. */
#include "dispatch/steps/turn.h"

#include "dispatch/steps/fixed_input.h"
#include "dispatch/steps/tuned.h"
#include "project/patch/hunks.h"
#include "store/fleet/queue.h"
#include "store/fleet/results.h"
#include "store/session/layouts.h"
#include "store/session/revisions.h"
#include "wire/decision.h"

enum {
    SANITIZER_SLOWDOWN = 30, /* the most that `verify` is allowed */
};

typedef struct {
    const Turn *turn;
    Txn *txn;
    Pb__Task *task;
    const Revision *against; /* or NULL */
    Pb__Training *training;
    const GPtrArray *hunks; /* of Pb__Hunk, for PURPOSE_SANITIZE */
} TaskSpec;

static Pb__Source *source_of(const TaskSpec *spec, int revision)
{
    return revisions_source(spec->txn, spec->turn->arena, spec->turn->session->id, revision);
}

static const Pb__TaskResult *result_of(const TaskSpec *spec, const Revision *revision,
                                       Purpose purpose)
{
    return results_find(spec->txn, spec->turn->arena, spec->turn->session->id, revision->number,
                        purpose, MAIN_WORKLOAD);
}

static Pb__Program *program_of(const TaskSpec *spec, const Revision *revision, Purpose build)
{
    Pb__Program *program = arena_value(spec->turn->arena, Pb__Program, PB__PROGRAM__INIT);
    const Pb__TaskResult *result = result_of(spec, revision, build);
    program->source = source_of(spec, revision->number);
    program->outputs = result != NULL ? result->build->outputs : NULL;
    return program;
}

static Pb__Program *measured_program(const TaskSpec *spec)
{
    const Revision *revision = spec->turn->step.revision;
    const bool rebuilt = revision->work[PURPOSE_CLEAN_BUILD].status == WORK_DONE;
    return program_of(spec, revision, rebuilt ? PURPOSE_CLEAN_BUILD : PURPOSE_BUILD);
}

/* Only a candidate builds on earlier state. The baseline and the final build are clean. */
static Pb__Source *parent_of(const TaskSpec *spec)
{
    const Turn *turn = spec->turn;
    const bool builds_on = turn->session->kind == SESSION_OPTIMIZE &&
                           turn->step.revision != turn->session->baseline &&
                           turn->step.revision != turn->session->best;
    return builds_on ? source_of(spec, turn->step.revision->parent) : NULL;
}

static void specify_build(TaskSpec *spec)
{
    const Step *step = &spec->turn->step;
    Pb__BuildTask *build = arena_value(spec->turn->arena, Pb__BuildTask, PB__BUILD_TASK__INIT);
    build->source = source_of(spec, step->revision->number);
    build->parent = parent_of(spec);
    build->training = spec->training;
    build->variant = step->purpose == PURPOSE_TRACE_BUILD ? PB__BUILD_TASK__VARIANT__TRACE
                                                          : PB__BUILD_TASK__VARIANT__MEASURE;
    if (step->purpose == PURPOSE_TRACE_BUILD) {
        const Pb__TaskResult *own = result_of(spec, spec->turn->session->baseline, PURPOSE_BUILD);
        build->has_add_lines = build->add_lines =
            own != NULL && own->build != NULL && own->build->lacks_lines;
    }
    spec->task->kind_case = PB__TASK__KIND_BUILD;
    spec->task->build = build;
}

static void specify_verify(TaskSpec *spec)
{
    const Step *step = &spec->turn->step;
    Pb__VerifyTask *verify = arena_value(spec->turn->arena, Pb__VerifyTask, PB__VERIFY_TASK__INIT);
    verify->source = source_of(spec, step->revision->number);
    verify->parent = parent_of(spec);
    verify->training = spec->training;
    verify->timeout_ns = step->plan.timeout_ns;
    spec->task->kind_case = PB__TASK__KIND_VERIFY;
    spec->task->verify = verify;
}

static void specify_sanitize(TaskSpec *spec)
{
    const Turn *turn = spec->turn;
    const double verified_ns = turn->step.revision->work[PURPOSE_VERIFY].busy_ns;
    Pb__SanitizeTask *task = arena_value(turn->arena, Pb__SanitizeTask, PB__SANITIZE_TASK__INIT);
    task->source = source_of(spec, turn->step.revision->number);
    task->parent = source_of(spec, turn->step.revision->parent);
    task->hunks = (Pb__Hunk **)spec->hunks->pdata;
    task->n_hunks = spec->hunks->len;
    task->timeout_ns = turn->step.plan.timeout_ns;
    task->verify_timeout_ns = MAX(task->timeout_ns, (uint64_t)(SANITIZER_SLOWDOWN * verified_ns));
    spec->task->kind_case = PB__TASK__KIND_SANITIZE;
    spec->task->sanitize = task;
}

static void specify_trace(TaskSpec *spec)
{
    const Turn *turn = spec->turn;
    const Pb__Trace *settings = turn->setup->config->trace;
    Pb__ProfileTask *trace = arena_value(turn->arena, Pb__ProfileTask, PB__PROFILE_TASK__INIT);
    trace->kinds = arena_array(turn->arena, char *, 2 + settings->n_also);
    trace->kinds[trace->n_kinds++] = (char *)cpu_kind.name;
    if (work_trace_obstacle(turn->session, turn->step.revision) == NULL) {
        trace->kinds[trace->n_kinds++] = (char *)trace_kind.name;
        trace->traced = program_of(spec, turn->step.revision, PURPOSE_TRACE_BUILD);
    }
    for (size_t i = 0; i < settings->n_also; i++) {
        trace->kinds[trace->n_kinds++] = settings->also[i];
    }
    trace->measured = program_of(spec, turn->step.revision, PURPOSE_BUILD);
    const Pb__TaskResult *built = result_of(spec, turn->step.revision, PURPOSE_TRACE_BUILD);
    if (trace->measured != NULL && built != NULL && built->build != NULL) {
        trace->measured->outputs = built->build->outputs_with_lines ?: trace->measured->outputs;
    }
    trace->min_time_ns = settings->min_time_ns;
    trace->timeout_ns = turn->step.plan.timeout_ns;
    /* Two traces compare only if they were recorded alike. */
    const Pb__KindProfile *before =
        profiles_find(result_of(spec, turn->session->best, PURPOSE_TRACE), &trace_kind);
    if (before != NULL) {
        trace->min_time_ns = before->min_time_ns;
        trace->n_unhooked = before->n_unhooked;
        trace->unhooked = before->unhooked;
    }
    spec->task->kind_case = PB__TASK__KIND_TRACE;
    spec->task->trace = trace;
}

static void specify_watch(TaskSpec *spec)
{
    const Turn *turn = spec->turn;
    Pb__WatchTask *watch = arena_value(turn->arena, Pb__WatchTask, PB__WATCH_TASK__INIT);
    watch->program = program_of(spec, turn->step.revision, PURPOSE_BUILD);
    watch->timeout_ns = turn->step.plan.timeout_ns;
    const Pb__TaskResult *baseline = result_of(spec, turn->session->baseline, PURPOSE_BASELINE);
    if (baseline != NULL && baseline->measure->n_runs > 0) {
        const Pb__Run *last = baseline->measure->runs[baseline->measure->n_runs - 1];
        watch->since_us = last->started_at_us;
    }
    spec->task->kind_case = PB__TASK__KIND_WATCH;
    spec->task->watch = watch;
}

static void specify_review(TaskSpec *spec)
{
    const Turn *turn = spec->turn;
    Pb__ReviewTask *review = arena_value(turn->arena, Pb__ReviewTask, PB__REVIEW_TASK__INIT);
    review->before = program_of(spec, turn->session->best, PURPOSE_BUILD);
    review->after = program_of(spec, turn->step.revision, PURPOSE_BUILD);
    const Pb__TaskResult *baseline = result_of(spec, turn->session->baseline, PURPOSE_BASELINE);
    review->readout = baseline != NULL ? baseline->measure->readout : NULL;
    spec->task->kind_case = PB__TASK__KIND_REVIEW;
    spec->task->review = review;
}

static uint64_t draw_seed(void)
{
    return (uint64_t)g_random_int() << 32 | g_random_int();
}

static void specify_relink(TaskSpec *spec)
{
    const Step *step = &spec->turn->step;
    Pb__RelinkTask *relink = arena_value(spec->turn->arena, Pb__RelinkTask, PB__RELINK_TASK__INIT);
    relink->baseline = program_of(spec, spec->against, PURPOSE_BUILD);
    relink->candidate = measured_program(spec);
    relink->count = step->plan.max_rounds;
    relink->seed = draw_seed();
    relink->training = spec->training;
    spec->task->kind_case = PB__TASK__KIND_RELINK;
    spec->task->relink = relink;
}

static void add_stopping_rule(const Turn *turn, Pb__MeasureTask *measure)
{
    const Step *step = &turn->step;
    measure->decision = arena_value(turn->arena, Pb__Decision, PB__DECISION__INIT);
    *measure->decision = decision_to_message(&step->plan.decision);
    const Work *work = session_work(turn->session, step->revision, step->purpose, step->workload);
    const Pair *pairs = (const Pair *)work->pairs->data;
    measure->n_prior = work->pairs->len;
    measure->prior = arena_array(turn->arena, Pb__Pair *, measure->n_prior);
    for (size_t i = 0; i < measure->n_prior; i++) {
        measure->prior[i] = arena_value(turn->arena, Pb__Pair, PB__PAIR__INIT);
        measure->prior[i]->baseline_tps = pairs[i].baseline;
        measure->prior[i]->candidate_tps = pairs[i].candidate;
    }
}

/* Turns stay given up, even if the task that gave them up was cut short. */
static Pb__Pairing *pairing_so_far(const TaskSpec *spec)
{
    const Turn *turn = spec->turn;
    const Step *step = &turn->step;
    const Work *work = session_work(turn->session, step->revision, step->purpose, step->workload);
    if (work->why_sequential != NULL) {
        Pb__Pairing *pairing = arena_value(turn->arena, Pb__Pairing, PB__PAIRING__INIT);
        pairing->why_sequential = (char *)work->why_sequential;
        return pairing;
    }
    const Pb__TaskResult *last =
        results_find(spec->txn, turn->arena, turn->session->id, step->revision->number,
                     step->purpose, step->workload);
    return last != NULL && last->measure != NULL ? last->measure->pairing : NULL;
}

/* Measures the step's revision: alone, or after `against`. */
static void specify_runs(TaskSpec *spec)
{
    const Turn *turn = spec->turn;
    const Plan *plan = &turn->step.plan;
    Pb__MeasureTask *measure = arena_value(turn->arena, Pb__MeasureTask, PB__MEASURE_TASK__INIT);
    measure->sides = arena_array(turn->arena, Pb__Program *, SIDE_COUNT);
    if (spec->against != NULL) {
        measure->sides[measure->n_sides++] = program_of(spec, spec->against, PURPOSE_BUILD);
    }
    measure->sides[measure->n_sides++] = measured_program(spec);
    if (turn->step.purpose == PURPOSE_CHECK) {
        measure->control = program_of(spec, turn->session->best, PURPOSE_BUILD);
    }
    measure->pairing = pairing_so_far(spec);
    measure->warm_up = plan->warm_up;
    measure->min_rounds = plan->min_rounds;
    measure->max_rounds = plan->max_rounds;
    measure->slice_ns = plan->slice_ns;
    measure->timeout_ns = plan->timeout_ns;
    measure->seed = draw_seed();
    measure->layouts = plan->layouts;
    measure->has_luck_reach = plan->luck_reach > 0;
    measure->luck_reach = plan->luck_reach;
    if (plan->seeds != NULL) {
        measure->n_seeds = plan->seeds->len;
        measure->seeds = (uint32_t *)plan->seeds->data;
    }
    if (plan->until_verdict) {
        add_stopping_rule(turn, measure);
    }
    fixed_input_expect(turn, spec->txn, measure);
    spec->task->kind_case = PB__TASK__KIND_MEASURE;
    spec->task->measure = measure;
}

/* PGO and the sanitizers run every workload in one task, so that goes by one that connects. */
static const Pb__Needs *needs_of_runs(const Session *session, const Step *step, HostRole role)
{
    for (size_t i = 0; role == HOST_ROLE_BUILD && i < session->rules.workload_count; i++) {
        const Work *runs = session_work(session, session->baseline, PURPOSE_BASELINE,
                                        session->rules.workloads[i].name);
        if (runs->needs != NULL && (runs->needs->network || runs->needs->n_sockets > 0)) {
            return runs->needs;
        }
    }
    return work_needs(session,
                      session_work(session, step->revision, step->purpose, step->workload));
}

/* What the baseline needs, as far as that is known by now. */
static void specify_sandbox(const TaskSpec *spec, HostRole role)
{
    const Session *session = spec->turn->session;
    const Step *step = &spec->turn->step;
    const Pb__Needs *const taught[] = {session->baseline->work[PURPOSE_BUILD].needs,
                                       session->baseline->work[PURPOSE_VERIFY].needs,
                                       needs_of_runs(session, step, role)};
    Pb__Task *task = spec->task;
    task->needs = arena_array(spec->turn->arena, Pb__Needs *, G_N_ELEMENTS(taught));
    for (size_t i = 0; i < G_N_ELEMENTS(taught); i++) {
        if (taught[i] != NULL) {
            task->needs[task->n_needs++] = (Pb__Needs *)taught[i];
        }
    }
    task->has_is_baseline = task->is_baseline = step->revision == session->baseline;
}

typedef enum {
    ALONE,
    AGAINST_BEST,
    AGAINST_BASELINE,
} Rival;

static const struct {
    void (*specify)(TaskSpec *spec);
    const char *activity;
    HostRole role;
    Rival rival;
} PURPOSES[PURPOSE_COUNT] = {
    [PURPOSE_BUILD] = {specify_build, "building", HOST_ROLE_BUILD},
    [PURPOSE_BASELINE] = {specify_runs, "measuring", HOST_ROLE_MEASURE},
    [PURPOSE_CHECK] = {specify_runs, "checking its results", HOST_ROLE_MEASURE},
    [PURPOSE_VERIFY] = {specify_verify, "verifying", HOST_ROLE_BUILD},
    [PURPOSE_COMPARE] = {specify_runs, "measuring", HOST_ROLE_MEASURE, AGAINST_BEST},
    [PURPOSE_WATCH] = {specify_watch, "watching what a run reaches", HOST_ROLE_MEASURE},
    [PURPOSE_REVIEW] = {specify_review, "reviewing its build", HOST_ROLE_BUILD},
    [PURPOSE_SANITIZE] = {specify_sanitize, "running it with sanitizers", HOST_ROLE_BUILD},
    [PURPOSE_TRACE_BUILD] = {specify_build, "building for the trace", HOST_ROLE_BUILD},
    [PURPOSE_TRACE] = {specify_trace, "profiling", HOST_ROLE_TRACE},
    [PURPOSE_RECHECK] = {specify_runs, "measuring afresh", HOST_ROLE_MEASURE, AGAINST_BEST},
    [PURPOSE_CLEAN_BUILD] = {specify_build, "building from scratch", HOST_ROLE_BUILD},
    [PURPOSE_FINAL] = {specify_runs, "measuring against the baseline", HOST_ROLE_MEASURE,
                       AGAINST_BASELINE},
    [PURPOSE_SWEEP] = {specify_runs, "trying more seeds", HOST_ROLE_MEASURE},
    [PURPOSE_SEEDS] = {specify_runs, "repeating a slow seed", HOST_ROLE_MEASURE, AGAINST_BEST},
    [PURPOSE_FINAL_SEEDS] = {specify_runs, "repeating a slow seed", HOST_ROLE_MEASURE,
                             AGAINST_BASELINE},
    [PURPOSE_RELINK] = {specify_relink, "linking fresh layouts", HOST_ROLE_BUILD, AGAINST_BEST},
    [PURPOSE_FINAL_RELINK] = {specify_relink, "linking fresh layouts", HOST_ROLE_BUILD,
                              AGAINST_BASELINE},
    [PURPOSE_RACE] = {specify_runs, "racing", HOST_ROLE_MEASURE, AGAINST_BEST},
};

static const char *subject(const Turn *turn)
{
    const Session *session = turn->session;
    if (session->kind != SESSION_OPTIMIZE) {
        return arena_printf(turn->arena, "%.12s", turn->step.revision->commit);
    }
    if (turn->step.revision == session->candidate) {
        return session_trial_name(session);
    }
    if (turn->step.subject != NULL) {
        return turn->step.subject;
    }
    if (turn->step.revision == session->baseline) {
        return "Baseline";
    }
    return turn->step.purpose == PURPOSE_WATCH ? "Best so far" : "Result";
}

static const GPtrArray *candidate_hunks(const Turn *turn, GError **error)
{
    const Mirror *mirror = turn_mirror(turn, error);
    return mirror != NULL ? hunks_between(mirror, turn->session->best->commit,
                                          turn->step.revision->commit, turn->arena, error)
                          : NULL;
}

static const char *label(const Turn *turn)
{
    const Step *step = &turn->step;
    const char *whole =
        arena_printf(turn->arena, "%s: %s", subject(turn), PURPOSES[step->purpose].activity);
    return *step->workload != '\0' ? arena_printf(turn->arena, "%s (%s)", whole, step->workload)
                                   : whole;
}

/* A backup may be reading them. It is then for `gc` to free them. */
static void remove_blobs(const Turn *turn, const GPtrArray *blobs)
{
    const Services *services = turn->services;
    for (guint i = 0; blobs != NULL && i < blobs->len &&
                      !files_is_locked(arena_path(turn->arena, services->folder, UPKEEP_LOCK));
         i++) {
        blob_store_remove(services->blobs, blobs->pdata[i]);
    }
}

/* What a task needs from git, which is read before the transaction. */
static bool prepare(TaskSpec *spec, GError **error)
{
    const Turn *turn = spec->turn;
    const Revision *const rivals[] = {
        [AGAINST_BEST] = turn->session->best, [AGAINST_BASELINE] = turn->session->baseline};
    spec->against = rivals[PURPOSES[turn->step.purpose].rival];
    spec->task = arena_value(turn->arena, Pb__Task, PB__TASK__INIT);
    spec->task->session = (char *)turn->session->id;
    spec->task->config = fixed_input_config(turn);
    spec->training = tuned_training(turn);
    spec->hunks = turn->step.purpose == PURPOSE_SANITIZE ? candidate_hunks(turn, error)
                                                         : arena_list(turn->arena);
    return spec->hunks != NULL;
}

static void add_task(TaskSpec *spec)
{
    const Step *step = &spec->turn->step;
    PURPOSES[step->purpose].specify(spec);
    specify_sandbox(spec, PURPOSES[step->purpose].role);
    queue_add(spec->txn,
              &(Order){
                  .revision = step->revision->number,
                  .against = spec->against != NULL ? spec->against->number : QUEUE_NO_REVISION,
                  .purpose = step->purpose,
                  .workload = step->workload,
                  .ahead = step->ahead,
                  .pooled = step->plan.pooled,
                  .role = PURPOSES[step->purpose].role,
                  .label = label(spec->turn),
                  .task = spec->task,
              });
}

bool step_order(const Turn *turn, GError **error)
{
    const Step *step = &turn->step;
    const guint count = 1 + (step->also != NULL ? step->also->len : 0);
    TaskSpec *specs = arena_array(turn->arena, TaskSpec, count);
    for (guint i = 0; i < count; i++) {
        Turn *own = arena_keep(turn->arena, g_memdup2(turn, sizeof *turn), g_free);
        own->step = i == 0 ? *step : g_array_index(step->also, Step, i - 1);
        specs[i].turn = own;
        if (!prepare(&specs[i], error)) {
            return false;
        }
    }
    const char *caveat = tuned_training_caveat(turn);
    g_autoptr(Txn) txn = turn_write(turn);
    sessions_tell(txn, turn->session->id, EVENT_NOTE, caveat);
    /* However long a session is, it keeps one batch of layouts. */
    const GPtrArray *spent = PURPOSES[step->purpose].specify == specify_relink
                                 ? layouts_retire(txn, turn->arena, turn->session->id)
                                 : NULL;
    for (guint i = 0; i < count; i++) {
        specs[i].txn = txn;
        add_task(&specs[i]);
    }
    if (!txn_commit(txn, error)) {
        return false;
    }
    remove_blobs(turn, spent);
    return true;
}
