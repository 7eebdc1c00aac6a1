/* The measure task: fair rounds of one or two programs, each run checked by the behavior gate. */
#include "base/text/text.h"
#include "base/text/units.h"
#include "run/benchmark/rounds.h"
#include "run/benchmark/seed.h"
#include "run/process/counters.h"
#include "stats/luck.h"
#include "tasks/measure/behavior.h"
#include "tasks/measure/blame.h"
#include "tasks/measure/layouts.h"
#include "tasks/measure/portability.h"
#include "wire/decision.h"

#include <math.h>
#include <string.h>

static Pb__HostState *host_message(Arena *arena, const HostState *host)
{
    Pb__HostState *message = arena_value(arena, Pb__HostState, PB__HOST_STATE__INIT);
    message->has_steal_pct = isfinite(host->steal_pct);
    message->steal_pct = host->steal_pct;
    message->has_cpu_pressure_pct = isfinite(host->cpu_pressure_pct);
    message->cpu_pressure_pct = host->cpu_pressure_pct;
    message->has_load = isfinite(host->load);
    message->load = host->load;
    message->governor = host->governor[0] != '\0' ? arena_text(arena, host->governor) : NULL;
    return message;
}

static void fill_usage(Arena *arena, Pb__Run *run, const Usage *usage)
{
    run->started_at_us = usage->started_at_us;
    run->wall_ns = usage->wall_ns;
    run->user_ns = usage->user_ns;
    run->system_ns = usage->system_ns;
    run->peak_memory_bytes = usage->peak_memory_bytes;
    run->minor_faults = usage->minor_faults;
    run->major_faults = usage->major_faults;
    run->voluntary_switches = usage->voluntary_switches;
    run->involuntary_switches = usage->involuntary_switches;
    run->counters = arena_array(arena, Pb__Counter *, COUNTER_COUNT);
    for (Counter i = 0; i < COUNTER_COUNT; i++) {
        if (usage->counted[i]) {
            Pb__Counter *counter = arena_value(arena, Pb__Counter, PB__COUNTER__INIT);
            counter->name = arena_text(arena, counter_name(i));
            counter->value = usage->counters[i];
            run->counters[run->n_counters++] = counter;
        }
    }
}

static void fill_readings(Arena *arena, Pb__Run *run, const Measurement *measurement)
{
    g_autoptr(GArray) readings = measurement_readings(measurement);
    run->readings = arena_array(arena, Pb__Reading *, readings->len);
    for (guint i = 0; i < readings->len; i++) {
        const Reading *reading = &g_array_index(readings, Reading, i);
        Pb__Reading *message = arena_value(arena, Pb__Reading, PB__READING__INIT);
        message->metric = arena_text(arena, reading->metric);
        message->unit = arena_text(arena, reading->unit);
        message->lower_is_better = reading->better == BETTER_LOWER;
        message->value = reading->value;
        message->has_is_result = message->is_result = reading->is_result;
        message->has_in_goal = message->in_goal = reading->in_goal;
        run->readings[run->n_readings++] = message;
    }
}

static Pb__Readout *run_message_readout(Arena *arena, const Measurement *measurement)
{
    Pb__Readout *readout = arena_value(arena, Pb__Readout, PB__READOUT__INIT);
    readout->metric_text = arena_text(arena, measurement->reading.text);
    readout->metric_line = arena_text(arena, measurement->reading.line);
    readout->ambiguous = measurement->reading.ambiguous;
    readout->metric_matches = measurement->reading.matches;
    readout->digest_matches = measurement->digest.matches;
    readout->unit = arena_text(arena, measurement->unit.name);
    readout->has_unit_factor = readout->has_lower_is_better = true;
    readout->unit_factor = measurement->unit.factor;
    readout->lower_is_better = measurement->unit.lower_is_better;
    return readout;
}

static Pb__Run *run_message_new(Arena *arena, const Round *round, unsigned side, uint32_t seed)
{
    const Measurement *measurement = &round->runs[side];
    Pb__Run *run = arena_value(arena, Pb__Run, PB__RUN__INIT);
    run->side = side;
    run->round = round->number;
    run->warm_up = round->warm_up;
    run->set_aside = arena_text(arena, round->set_aside);
    run->seed = seed;
    run->has_seed = seed != 0;
    fill_readings(arena, run, measurement);
    run->host = host_message(arena, &measurement->host);
    fill_usage(arena, run, &measurement->usage);
    return run;
}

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
    unsigned turns; /* begun so far */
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

static bool run_side(Measuring *measuring, const PlannedRun *planned, Measurement *measurement,
                     GError **error)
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
    uint64_t prepare_ns = 0;
    if (!attempt_prepare_timed(attempt, folder, measuring->task->timeout_ns, &prepare_ns, error)) {
        return false;
    }
    Job job = attempt_workload(attempt, folder, attempt->config->benchmark->run, place->binary);
    job.timeout_ns = measuring->task->timeout_ns;
    job.cpus = attempt->context->cpus;
    job.cancel_fd = attempt->context->cancel_fd;
    /* One round's output shows how runs look, and a failure quotes its own. */
    if (measuring->runs->len == 0) {
        attempt_log_job(attempt, &job);
        job.log_fd = attempt->context->log_fd;
    }
    if (!benchmark_run(measuring->benchmark, &job, planned->padding, measurement, error)) {
        return false;
    }
    measurement->usage.setup_ns += prepare_ns;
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

/* Two runs in a row share one: the sides of a pair, or the first two of a program alone. */
static uint32_t next_seed(const Measuring *measuring, unsigned round)
{
    const Pb__MeasureTask *task = measuring->task;
    if (measuring->attempt->config->benchmark->seeds != PB__BENCHMARK__SEEDS__FRESH_INPUTS) {
        return 0;
    }
    if (round < task->n_seeds) {
        return task->seeds[round];
    }
    if (task->has_expected_seed) {
        return task->expected_seed;
    }
    const bool is_second = task->n_sides == 1 ? measuring->turns == 1 : measuring->turns % 2 == 1;
    return is_second ? measuring->attempt->seed : seed_draw();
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

static bool run_turn(void *context, const PlannedRun *planned, Measurement *measurement,
                     GError **error)
{
    Measuring *measuring = context;
    Attempt *attempt = measuring->attempt;
    attempt->seed = next_seed(measuring, planned->round);
    layouts_choose(attempt, measuring->folders, planned->round);
    measuring->turns++;
    if (!run_side(measuring, planned, measurement, error)) {
        blame_fairly(attempt, run_again, measuring, error);
        return attempt_name_seed(attempt->seed, error);
    }
    return !measuring->task->seek_answers || measuring->turns != 2 ||
           known_answer_seek(attempt, behavior_gate_products(measuring->gate),
                             &measuring->result->known_answer, error);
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
    Rounds rounds = {
        .sides = (unsigned)task->n_sides,
        .warm_up = task->warm_up,
        .seed = task->seed,
        .run = run_turn,
        .refuse = refuse_run,
        .finished = finish_round,
        .context = &measuring,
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
