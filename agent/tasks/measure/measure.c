/* The measure task: fair rounds of one or two programs, each run checked by the behavior gate. */
#include "base/text/text.h"
#include "base/text/units.h"
#include "run/benchmark/rounds.h"
#include "run/benchmark/seed.h"
#include "stats/luck.h"
#include "tasks/confinement.h"
#include "tasks/measure/behavior.h"
#include "tasks/measure/blame.h"
#include "tasks/measure/layouts.h"
#include "tasks/measure/portability.h"
#include "tasks/measure/run_message.h"
#include "wire/decision.h"

#include <string.h>

enum {
    MOST_SIDES = 2
};

typedef struct {
    Attempt *attempt;
    const Pb__MeasureTask *task;
    Pb__MeasureResult *result;
    Benchmark *benchmark;
    BehaviorGate *gate;
    GPtrArray *folders; /* of RunFolder *, by side */
    GPtrArray *runs;    /* of Pb__Run *; the arena's */
    GArray *pairs;      /* of Pair, the prior ones first */
    unsigned counted;
    unsigned checked;                /* runs so far, apart from those that seek blame */
    uint64_t prepare_ns[MOST_SIDES]; /* of each side's last run */
    uint64_t started_ns;
} Measuring;

static void list_inputs(const Pb__Task *task, GPtrArray *blobs)
{
    for (size_t i = 0; i < task->measure->n_sides; i++) {
        blobs_add_program(blobs, task->config, task->measure->sides[i]);
    }
    blobs_add_program(blobs, task->config, task->measure->control);
    blobs_add(blobs, task->measure->layouts != NULL ? task->measure->layouts->blob : NULL);
}

static const Pb__Program *program_of(const Measuring *measuring, unsigned side)
{
    const Pb__MeasureTask *task = measuring->task;
    return side < task->n_sides ? task->sides[side] : task->control;
}

static bool fail_run(const Measuring *measuring, const RunPlace *place,
                     const Measurement *measurement, GError **error)
{
    const char *failure = measurement->failure;
    if (measurement->outcome == RUN_TIMED_OUT) {
        return task_fail(error, TIMEOUT, "the benchmark %s", failure);
    }
    g_autofree char *problem = portability_load_problem(place->binary, failure);
    if (problem != NULL) {
        return task_fail(error, COMMAND, "%s\nThe benchmark %s", problem, failure);
    }
    if (strstr(failure, "SIGILL") != NULL || strstr(failure, "Illegal instruction") != NULL) {
        return task_fail(error, COMMAND,
                         "the benchmark %s\nA build with -march=native fails so on another kind of "
                         "CPU than the one that built it.",
                         failure);
    }
    const bool is_first = measuring->task->n_expected == 0;
    g_autofree char *hint =
        is_first ? portability_foreign_path(
                       attempt_seen_path(measuring->attempt, measuring->attempt->work->tree),
                       place->binary)
                 : NULL;
    if (hint == NULL && text_matches("No such file|not found|[Cc]annot open", failure)) {
        hint = g_strdup("A run gets only the committed files, build.binary, build.outputs and "
                        "benchmark.fixtures.");
    }
    return task_fail(error, COMMAND, "the benchmark %s%s%s", failure, hint != NULL ? "\n" : "",
                     hint ?: "");
}

/* Puts the side on the stage, and gives the job to run there. */
static bool prepare_side(Measuring *measuring, const PlannedRun *planned, Job *job, GError **error)
{
    Attempt *attempt = measuring->attempt;
    RunFolder *folder = measuring->folders->pdata[planned->side];
    const RunPlace *place = run_folder_place(folder);
    attempt->side = (int)planned->side;
    attempt->is_warming_up = planned->warm_up;
    const char *commit = program_of(measuring, planned->side)->source->commit;
    if (planned->warm_up) {
        attempt_progress(attempt, "warming up %.8s", commit);
    } else {
        attempt_progress(attempt, "run %zu of %.8s", measuring->task->n_prior + planned->round + 1,
                         commit);
    }
    if (!attempt_prepare_timed(attempt, folder, measuring->task->timeout_ns,
                               &measuring->prepare_ns[planned->side], error)) {
        return false;
    }
    *job = attempt_workload(attempt, folder, attempt->config->benchmark->run, place->binary);
    job->timeout_ns = measuring->task->timeout_ns;
    job->cpus = attempt->context->cpus;
    job->cancel_fd = attempt->context->cancel_fd;
    job->manner = planned->manner;
    /* One round's output shows how runs look, and a failure quotes its own. */
    if (measuring->runs->len == 0) {
        attempt_log_job(attempt, job);
        job->log_fd = attempt->context->log_fd;
    }
    return true;
}

/* Checks the run of the side that is on the stage, and takes that off. */
static bool check_side(const Measuring *measuring, Measurement *measurement, GError **error)
{
    const Attempt *attempt = measuring->attempt;
    RunFolder *folder = measuring->folders->pdata[attempt->side];
    const RunPlace *place = run_folder_place(folder);
    measurement->usage.setup_ns += measuring->prepare_ns[attempt->side];
    if (measurement->outcome != RUN_MEASURED) {
        return fail_run(measuring, place, measurement, error);
    }
    attempt_log(attempt, "# %s in %s",
                rate_text(&measurement->unit, measurement->reading.value).text,
                units_duration(measurement->usage.wall_ns).text);
    return run_folder_check_launch(folder, error) &&
           behavior_gate_check(measuring->gate, &measurement->digest, place->folder,
                               measurement->tail, error) &&
           run_folder_leave(folder, error);
}

static bool run_side(Measuring *measuring, const PlannedRun *planned, Measurement *measurement,
                     GError **error)
{
    Job job;
    return prepare_side(measuring, planned, &job, error) &&
           benchmark_run(measuring->benchmark, &job, planned->padding, measurement, error) &&
           check_side(measuring, measurement, error);
}

/* Two runs in a row share one: the sides of a pair, or the first two of a program alone. */
static uint32_t next_seed(const Measuring *measuring, const PlannedRun *planned)
{
    const Pb__MeasureTask *task = measuring->task;
    if (measuring->attempt->config->benchmark->seeds != PB__BENCHMARK__SEEDS__FRESH_INPUTS) {
        return 0;
    }
    if (planned->round < task->n_seeds) {
        return task->seeds[planned->round];
    }
    if (task->has_expected_seed) {
        return task->expected_seed;
    }
    const bool is_repeat =
        task->n_sides == 1 ? measuring->checked == 1 : !planned->is_first || planned->keeps_input;
    return is_repeat ? measuring->attempt->seed : seed_draw();
}

static void choose_input(const Measuring *measuring, const PlannedRun *planned)
{
    measuring->attempt->seed = next_seed(measuring, planned);
    layouts_choose(measuring->attempt, measuring->folders, planned->round);
}

static bool open_side(Measuring *measuring, GError **error)
{
    Attempt *attempt = measuring->attempt;
    const unsigned side = measuring->folders->len;
    attempt->side = (int)side;
    RunFolder *folder = run_folder_new(attempt->work, attempt->config, program_of(measuring, side),
                                       attempt->env, side, error);
    if (folder != NULL) {
        g_ptr_array_add(measuring->folders, folder);
    }
    return folder != NULL;
}

/* A run on the present seed that is only checked. */
static bool run_again(void *context, unsigned side, GError **error)
{
    Measuring *measuring = context;
    g_auto(Measurement) measurement = {0};
    return run_folder_leave(measuring->folders->pdata[measuring->attempt->side], error) &&
           (side < measuring->folders->len || open_side(measuring, error)) &&
           run_side(measuring, &(PlannedRun){.side = side, .warm_up = true}, &measurement, error);
}

static bool lay_blame(Measuring *measuring, GError **error)
{
    blame_fairly(measuring->attempt, run_again, measuring, error);
    return attempt_name_seed(measuring->attempt->seed, error);
}

static bool seek_answer(Measuring *measuring, GError **error)
{
    return ++measuring->checked != 2 || !measuring->task->seek_answers ||
           known_answer_seek(measuring->attempt, behavior_gate_products(measuring->gate),
                             &measuring->result->known_answer, error);
}

static bool run_alone(void *context, const PlannedRun *planned, Measurement *measurement,
                      GError **error)
{
    Measuring *measuring = context;
    choose_input(measuring, planned);
    return run_side(measuring, planned, measurement, error) ? seek_answer(measuring, error)
                                                            : lay_blame(measuring, error);
}

static const char *find_obstacle(void *context)
{
    const Measuring *measuring = context;
    if (measuring->attempt->config->benchmark->service != NULL) {
        return "the benchmark has a server";
    }
    return measuring->task->n_seeds > 0 ? "they repeat a slow input"
                                        : confinement_find_sharing(measuring->attempt->confinement);
}

/* Its sandbox keeps the folder, so the stage is free for the other side. */
static BenchmarkRun *begin_side(void *context, const PlannedRun *planned, GError **error)
{
    Measuring *measuring = context;
    Confinement *confinement = measuring->attempt->confinement;
    choose_input(measuring, planned);
    Job job;
    BenchmarkRun *run = prepare_side(measuring, planned, &job, error)
                            ? benchmark_begin(measuring->benchmark, confinement_runner(confinement),
                                              &job, planned->padding, error)
                            : NULL;
    if (run != NULL && !run_folder_leave(measuring->folders->pdata[planned->side], error)) {
        g_clear_pointer(&run, benchmark_abandon);
    }
    confinement_swap(confinement);
    return run;
}

static bool end_side(void *context, const PlannedRun *planned, BenchmarkRun *run,
                     Measurement *measurement, GError **error)
{
    Measuring *measuring = context;
    Attempt *attempt = measuring->attempt;
    attempt->side = (int)planned->side;
    if (!run_folder_return(measuring->folders->pdata[planned->side], error)) {
        benchmark_abandon(run);
        return false;
    }
    const bool passed = benchmark_end(run, measurement, error) &&
                        check_side(measuring, measurement, error) && seek_answer(measuring, error);
    confinement_leave(attempt->confinement);
    confinement_swap(attempt->confinement);
    return passed;
}

/* Leaves both sandboxes, and ends on the first. */
static void abandon_sides(void *context, GError **error)
{
    Measuring *measuring = context;
    const Attempt *attempt = measuring->attempt;
    confinement_leave(attempt->confinement);
    confinement_swap(attempt->confinement);
    confinement_leave(attempt->confinement);
    if (confinement_runner(attempt->confinement) != attempt->runner) {
        confinement_swap(attempt->confinement);
    }
    if (*error != NULL) {
        lay_blame(measuring, error);
    }
}

static void refuse_run(void *context, unsigned side, const char *problem, GError **error)
{
    Attempt *attempt = ((Measuring *)context)->attempt;
    attempt->side = (int)side;
    task_fail(error, COMMAND, "the benchmark %s", problem);
}

static void report_round(Measuring *measuring, const Round *round)
{
    Arena *arena = measuring->attempt->arena;
    if (measuring->result->readout == NULL) {
        measuring->result->readout = run_message_readout(arena, &round->runs[0]);
    }
    for (unsigned i = 0; i < round->sides; i++) {
        Pb__Run *run = run_message_new(arena, round, round->order[i], measuring->attempt->seed);
        g_ptr_array_add(measuring->runs, run);
    }
    measuring->result->runs = (Pb__Run **)measuring->runs->pdata;
    measuring->result->n_runs = measuring->runs->len;
}

static bool is_settled(const Measuring *measuring)
{
    const Pb__Decision *given = measuring->task->decision;
    if (given == NULL) {
        return false;
    }
    const Decision decision = decision_from_message(given);
    return verdict_is_settled(&decision, (const Pair *)measuring->pairs->data,
                              measuring->pairs->len);
}

static bool finish_round(void *context, const Round *round)
{
    Measuring *measuring = context;
    const Pb__MeasureTask *task = measuring->task;
    report_round(measuring, round);
    if (!round_counts(round)) {
        return true;
    }
    if (round->sides == 2) {
        Pair pair = {round->runs[0].reading.value, round->runs[1].reading.value};
        g_array_append_val(measuring->pairs, pair);
    }
    measuring->counted++;
    return measuring->counted < task->max_rounds && !is_settled(measuring) &&
           !luck_is_in_sight((const Pair *)measuring->pairs->data, measuring->pairs->len,
                             task->luck_reach) &&
           (measuring->counted < task->min_rounds ||
            units_now_ns() - measuring->started_ns < task->slice_ns);
}

static bool open_sides(Measuring *measuring, GError **error)
{
    while (measuring->folders->len < measuring->task->n_sides) {
        if (!open_side(measuring, error)) {
            return false;
        }
    }
    return measuring->folders->len > 0 ||
           error_set(error, ERROR_FAILED, "the task names no program to measure");
}

static GArray *prior_pairs(const Pb__MeasureTask *task)
{
    GArray *pairs = g_array_new(false, false, sizeof(Pair));
    for (size_t i = 0; i < task->n_prior; i++) {
        Pair pair = {task->prior[i]->baseline_tps, task->prior[i]->candidate_tps};
        g_array_append_val(pairs, pair);
    }
    return pairs;
}

static bool run(Attempt *attempt, GError **error)
{
    const Pb__MeasureTask *task = attempt->task->measure;
    const Pb__Config *config = attempt->config;
    Pb__MeasureResult *result =
        arena_value(attempt->arena, Pb__MeasureResult, PB__MEASURE_RESULT__INIT);
    attempt->result->kind_case = PB__TASK_RESULT__KIND_MEASURE;
    attempt->result->measure = result;

    const BenchmarkSpec spec = benchmark_spec_of(config->benchmark, config->behavior->digest);
    g_autoptr(Benchmark) benchmark = benchmark_new(attempt->runner, &spec, error);
    g_autoptr(BehaviorGate) gate = behavior_gate_new(attempt, result);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func((GDestroyNotify)run_folder_free);
    g_autoptr(GArray) pairs = prior_pairs(task);
    Measuring measuring = {
        .attempt = attempt,
        .task = task,
        .result = result,
        .benchmark = benchmark,
        .gate = gate,
        .folders = folders,
        .runs = arena_keep(attempt->arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref),
        .pairs = pairs,
        .started_ns = units_now_ns(),
    };
    const PairingTerms terms = {config->pairing, .earlier = task->pairing,
                                .inputs_vary =
                                    config->benchmark->seeds == PB__BENCHMARK__SEEDS__FRESH_INPUTS};
    const Interleaving interleaving = {pairer_new(attempt->arena, &terms, (unsigned)task->n_sides),
                                       find_obstacle,
                                       begin_side,
                                       end_side,
                                       abandon_sides,
                                       .suspects_candidates = true};
    result->pairing = task->n_sides == MOST_SIDES ? pairer_state(interleaving.pairer) : NULL;
    Rounds rounds = {
        .sides = (unsigned)task->n_sides,
        .warm_up = task->warm_up,
        .seed = task->seed,
        .run = run_alone,
        .refuse = refuse_run,
        .finished = finish_round,
        .context = &measuring,
        .interleaving = result->pairing != NULL ? &interleaving : NULL,
    };
    return benchmark != NULL && layouts_unpack(attempt, error) && open_sides(&measuring, error) &&
           rounds_run(&rounds, error);
}

const TaskKind measure_task = {
    .kind = PB__TASK__KIND_MEASURE,
    .name = "measure",
    .owns_host = true,
    .list_inputs = list_inputs,
    .run = run,
};
