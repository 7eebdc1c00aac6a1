#include "cli/comparing/contest.h"

#include "base/arena.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text/number.h"
#include "base/text/terminal.h"
#include "base/text/units.h"
#include "cli/comparing/sharing.h"
#include "client/series.h"
#include "client/upload.h"
#include "loop/limits.h"
#include "project/git/checkout.h"
#include "report/row.h"
#include "run/benchmark/preset.h"
#include "run/benchmark/rounds.h"
#include "run/host_lock.h"
#include "run/process/counters.h"
#include "run/process/shell_line.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

/* How often progress is shown on a terminal, and in a log. */
static const uint64_t LIVE_INTERVAL_NS = 200 * NS_PER_MS;
static const uint64_t LOGGED_INTERVAL_NS = 15 * NS_PER_SECOND;

typedef struct {
    Job job;
    Runner *runner;  /* for when it takes turns */
    GArray *counted; /* of ComparedRun */
    GArray *set_aside;
} Record;

typedef struct {
    Arena *arena;
    const ContestPlan *plan;
    Comparison *comparison;
    ComparedSide *sides;
    Record *records;
    bool warned_of_reading;
    uint64_t started_ns, shown_ns;
    Runner *runner;
    Benchmark *benchmark;
    const char *obstacle; /* to taking turns, or NULL */
    bool is_interleaved;  /* the rounds so far */
} Contest;

/* Worked out once, not for every run. If one command pays for a shell, all do. */
static void plan_jobs(Contest *contest)
{
    const ContestPlan *plan = contest->plan;
    Arena *arena = contest->arena;
    const char *folder = arena_keep(arena, g_get_current_dir(), g_free);
    bool through_shell = false;
    for (size_t side = 0; plan->commands[side] != NULL; side++) {
        GStrv words = shell_line_words(plan->commands[side], folder, environ);
        through_shell = through_shell || words == NULL;
        contest->records[side].job =
            (Job){.argv = arena_keep(arena, words, (GDestroyNotify)g_strfreev),
                  .folder = folder,
                  .timeout_ns = plan->timeout_ns,
                  .cpus = plan->cpus,
                  .cancel_fd = plan->cancel_fd};
    }
    for (size_t side = 0; plan->commands[side] != NULL; side++) {
        Job *job = &contest->records[side].job;
        if (through_shell) {
            GStrv words = g_strdupv((char **)ARGV("/bin/sh", "-c", plan->commands[side]));
            job->argv = arena_keep(arena, words, (GDestroyNotify)g_strfreev);
        }
        job->program = arena_keep(arena, shell_find_program(job->argv[0], folder, environ), g_free);
    }
}

static void line_up(Contest *contest)
{
    const ContestPlan *plan = contest->plan;
    Arena *arena = contest->arena;
    const size_t count = contest->comparison->side_count = g_strv_length((char **)plan->commands);
    const size_t named = plan->names != NULL ? g_strv_length((char **)plan->names) : 0;
    contest->comparison->sides = contest->sides = arena_array(arena, ComparedSide, count);
    contest->records = arena_array(arena, Record, count);
    for (size_t side = 0; side < count; side++) {
        const char *command = plan->commands[side];
        contest->sides[side] =
            (ComparedSide){.name = side < named ? plan->names[side] : command, .command = command};
        contest->records[side] =
            (Record){.runner = arena_keep(arena, runner_new(), (GDestroyNotify)runner_free),
                     .counted = arena_vector(arena, sizeof(ComparedRun)),
                     .set_aside = arena_vector(arena, sizeof(ComparedRun))};
    }
    plan_jobs(contest);
}

static void append_standing(GString *text, const Comparison *comparison)
{
    const Gain gain = comparison_verdict(comparison, comparison->side_count - 1).gain;
    g_string_append_printf(text, "; gain so far %s", units_gain(100 * gain.estimate).text);
    if (isfinite(gain.low) && isfinite(gain.high)) {
        g_string_append_printf(text, " (%s)", units_interval(100 * gain.low, 100 * gain.high).text);
    }
}

/* Only between runs, so that drawing never competes with one. */
static void show_progress(Contest *contest, const PlannedRun *planned)
{
    const bool live = terminal_is_live(stderr);
    const uint64_t now = units_now_ns();
    const uint64_t last = live ? contest->shown_ns : MAX(contest->shown_ns, contest->started_ns);
    if (now - last < (live ? LIVE_INTERVAL_NS : LOGGED_INTERVAL_NS)) {
        return;
    }
    g_autoptr(GString) text = g_string_new("Warming up");
    if (!planned->warm_up) {
        g_string_printf(text, "Round %u of at most %u", planned->round + 1,
                        contest->comparison->decision.max_pairs);
    }
    g_string_append_printf(text, ", %.0f s", (double)(now - contest->started_ns) / NS_PER_SECOND);
    if (contest->comparison->rounds > 0) {
        append_standing(text, contest->comparison);
    }
    if (live) {
        log_progress(text->str);
    } else {
        log_info("%s", text->str);
    }
    contest->shown_ns = units_now_ns();
}

static bool prepare(Contest *contest, GError **error)
{
    const ContestPlan *plan = contest->plan;
    const Job job = {
        .line = plan->prepare, .timeout_ns = plan->timeout_ns, .cancel_fd = plan->cancel_fd};
    g_auto(JobResult) result = {0};
    if (!runner_run(contest->runner, &job, &result, error)) {
        return false;
    }
    return job_succeeded(&result) ||
           error_set(error, ERROR_FAILED, "--prepare `%s` %s%s%s", job.line, result.ending,
                     *result.tail != '\0' ? "\n" : "", result.tail);
}

static void warn_of_reading(Contest *contest, const Reading *reading)
{
    /* A point that is read as a point surprises nobody. */
    const double value = reading->ambiguous ? number_read(reading->text, DECIMAL_UNKNOWN).value : 0;
    if (value >= 1000 && !contest->warned_of_reading) {
        log_warning("the metric '%s' is read as %.10g", reading->text, value);
        contest->warned_of_reading = true;
    }
}

static bool check_run(Contest *contest, const PlannedRun *planned, const Measurement *measurement,
                      GError **error)
{
    if (measurement->outcome != RUN_MEASURED) {
        return error_set(error, ERROR_FAILED, "`%s` %s", contest->plan->commands[planned->side],
                         measurement->failure);
    }
    warn_of_reading(contest, &measurement->reading);
    return true;
}

/* A warm-up that shows whether the commands may be alive at once. The watch keeps sudo from
 * working, so a run that fails for that is left unmeasured. */
static bool run_watched(Contest *contest, const Job *job, Measurement *measurement, GError **error)
{
    Sharing sharing = {.arena = contest->arena};
    Interceptor *interceptor = sharing_watch(&sharing);
    runner_confine(contest->runner, NULL, interceptor);
    const bool ran = benchmark_run(contest->benchmark, job, 0, measurement, error);
    runner_confine(contest->runner, NULL, NULL);
    interceptor_free(interceptor);
    if (sharing.finding != NULL) {
        contest->obstacle = arena_printf(
            contest->arena, "a command %s, and nothing keeps the sides apart", sharing.finding);
    } else if (!sharing.has_seen) {
        contest->obstacle = "a command could not be watched for what it shares with the others";
    }
    if (measurement->outcome != RUN_MEASURED && sharing.has_run_setuid) {
        measurement_clear(measurement);
    }
    return ran;
}

static bool run_alone(void *context, const PlannedRun *planned, Measurement *measurement,
                      GError **error)
{
    Contest *contest = context;
    const ContestPlan *plan = contest->plan;
    show_progress(contest, planned);
    Job job = contest->records[planned->side].job;
    job.manner = planned->manner;
    const bool is_watched =
        planned->warm_up && contest->obstacle == NULL && plan->pairing == PB__PAIRING_CHOICE__AUTO;
    return (plan->prepare == NULL || prepare(contest, error)) &&
           (!is_watched || run_watched(contest, &job, measurement, error)) &&
           (measurement->arena != NULL ||
            benchmark_run(contest->benchmark, &job, planned->padding, measurement, error)) &&
           check_run(contest, planned, measurement, error);
}

/* Where a program's pages happen to lie in memory makes it a little faster or slower for as long as
 * they are cached. Reading it anew turns that bias into noise. */
static void renew_pages(const char *program)
{
    g_auto(Fd) fd = program != NULL ? open(program, O_RDONLY | O_CLOEXEC) : -1;
    char block[1 << 16];
    fdatasync(fd);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    while (read(fd, block, sizeof block) > 0) {
    }
}

static BenchmarkRun *begin_side(void *context, const PlannedRun *planned, GError **error)
{
    Contest *contest = context;
    const Record *record = &contest->records[planned->side];
    show_progress(contest, planned);
    Job job = record->job;
    job.manner = planned->manner;
    renew_pages(job.program);
    return benchmark_begin(contest->benchmark, record->runner, &job, planned->padding, error);
}

static bool end_side(void *context, const PlannedRun *planned, BenchmarkRun *run,
                     Measurement *measurement, GError **error)
{
    return benchmark_end(run, measurement, error) &&
           check_run(context, planned, measurement, error);
}

static const char *find_obstacle(void *context)
{
    return ((const Contest *)context)->obstacle;
}

static const char *first_obstacle(const ContestPlan *plan)
{
    if (plan->prepare != NULL) {
        return "each run must come right after its own --prepare";
    }
    return !plan->warm_up && plan->pairing == PB__PAIRING_CHOICE__AUTO
               ? "there was no warm-up to show what the commands share"
               : NULL;
}

static void refuse_run(void *context, unsigned side, const char *problem, GError **error)
{
    error_set(error, ERROR_FAILED, "`%s` %s", ((Contest *)context)->plan->commands[side], problem);
}

/* The baseline's first run tells the unit, and which figures there are beside the verdict's. */
static void learn_figures(Contest *contest, const Measurement *first)
{
    Arena *arena = contest->arena;
    const Preset *preset = preset_find(contest->plan->benchmark.metric);
    const bool is_suite = preset != NULL && preset->is_suite;
    GArray *figures = arena_vector(arena, sizeof(ComparedFigure));
    FOR_EACH_READING (reading, first->figures) {
        const bool is_in_all = reading->in_goal || !contest->plan->benchmark.goal_only;
        if (reading->is_result ? is_suite || !reading->in_goal
                               : is_in_all && goal_kind(reading->metric) == GOAL_LATENCY) {
            const ComparedFigure figure = {arena_text(arena, reading->metric),
                                           arena_text(arena, reading->unit),
                                           reading->better == BETTER_LOWER, reading->is_result};
            g_array_append_val(figures, figure);
        }
    }
    contest->comparison->unit = first->unit;
    contest->comparison->figures = (const ComparedFigure *)figures->data;
    contest->comparison->figure_count = figures->len;
}

static const double *figures_of(const Contest *contest, const Measurement *made)
{
    const Comparison *comparison = contest->comparison;
    double *values = arena_array(contest->arena, double, comparison->figure_count);
    for (size_t i = 0; i < comparison->figure_count; i++) {
        const ComparedFigure *figure = &comparison->figures[i];
        const Reading *reading = readings_find(made->figures, figure->name, figure->is_result);
        values[i] = reading != NULL ? reading->value : NAN;
    }
    return values;
}

/* What ended the turns may have falsified them. */
static void set_turns_aside(const Contest *contest)
{
    for (size_t side = 0; side < contest->comparison->side_count; side++) {
        const Record *record = &contest->records[side];
        for (guint i = 0; i < record->counted->len; i++) {
            ComparedRun run = g_array_index(record->counted, ComparedRun, i);
            run.set_aside = "turns were given up later";
            g_array_append_val(record->set_aside, run);
        }
        g_array_set_size(record->counted, 0);
    }
}

static bool take_round(void *context, const Round *round)
{
    Contest *contest = context;
    if (round->warm_up) {
        return true;
    }
    if (contest->comparison->rounds == 0) {
        learn_figures(contest, &round->runs[0]);
    }
    if (contest->is_interleaved && !round->is_interleaved) {
        set_turns_aside(contest);
    }
    contest->is_interleaved = round->is_interleaved;
    const char *reason = arena_text(contest->arena, round->set_aside);
    for (unsigned side = 0; side < round->sides; side++) {
        const Measurement *made = &round->runs[side];
        const ComparedRun run = {made->reading.value, made->usage, made->host, reason,
                                 figures_of(contest, made)};
        const Record *record = &contest->records[side];
        g_array_append_val(reason == NULL ? record->counted : record->set_aside, run);
        contest->sides[side].runs = (const ComparedRun *)record->counted->data;
        contest->sides[side].set_aside = (const ComparedRun *)record->set_aside->data;
    }
    Comparison *comparison = contest->comparison;
    comparison->rounds = contest->records[0].counted->len;
    comparison->rounds_set_aside = contest->records[0].set_aside->len;

    /* Judging takes longer as rounds add up, so past a few hundred it is done less often. */
    const size_t rounds = comparison->rounds;
    const bool due =
        rounds >= comparison->decision.min_pairs && rounds % (rounds / 200 * 10 + 1) == 0;
    return rounds < comparison->decision.max_pairs && !(due && comparison_is_settled(comparison));
}

bool contest_run(Arena *arena, const ContestPlan *plan, Comparison *comparison, GError **error)
{
    g_autoptr(Runner) runner = runner_new();
    g_autoptr(Benchmark) benchmark = benchmark_new(runner, &plan->benchmark, error);
    Contest contest = {.arena = arena,
                       .plan = plan,
                       .comparison = comparison,
                       .runner = runner,
                       .benchmark = benchmark,
                       .obstacle = first_obstacle(plan)};
    line_up(&contest);
    if (benchmark == NULL) {
        return false;
    }
    g_autoptr(HostLock) lock =
        host_lock_await(HOST_LOCK_EXCLUSIVE, plan->cancel_fd,
                        "Waiting for another measurement or build on this host to end", error);
    if (lock == NULL) {
        return false;
    }
    contest.started_ns = units_now_ns();
    const PairingTerms terms = {plan->pairing, .allows_set_time = true};
    const Interleaving interleaving = {pairer_new(arena, &terms, (unsigned)comparison->side_count),
                                       find_obstacle, begin_side, .end = end_side};
    const Rounds rounds = {.sides = (unsigned)comparison->side_count,
                           .warm_up = plan->warm_up,
                           .seed = comparison->seed,
                           .run = run_alone,
                           .refuse = refuse_run,
                           .finished = take_round,
                           .context = &contest,
                           .interleaving = &interleaving};
    const bool ran = rounds_run(&rounds, error);
    log_progress(NULL);
    comparison->why_sequential = pairer_state(interleaving.pairer)->why_sequential;
    return ran;
}

static uint64_t whole(const json_t *row, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(row, key));
}

static ComparedRun read_run(Arena *arena, const json_t *row)
{
    ComparedRun run = {
        .rate = json_get_figure(row, "tps"),
        .set_aside = arena_text(arena, json_get_text(row, "set_aside")),
        .usage = {.wall_ns = whole(row, "wall_ns"),
                  .user_ns = whole(row, "user_ns"),
                  .system_ns = whole(row, "system_ns"),
                  .peak_memory_bytes = whole(row, "peak_memory_bytes"),
                  .minor_faults = whole(row, "minor_faults"),
                  .major_faults = whole(row, "major_faults"),
                  .voluntary_switches = whole(row, "voluntary_switches"),
                  .involuntary_switches = whole(row, "involuntary_switches")},
        .host = {.steal_pct = json_get_figure(row, "steal_pct"),
                 .cpu_pressure_pct = json_get_figure(row, "cpu_pressure_pct"),
                 .load = json_get_figure(row, "load")},
    };
    const char *governor = json_get_text(row, "governor");
    g_strlcpy(run.host.governor, governor ?: "", sizeof run.host.governor);
    const json_t *counters = json_object_get(row, "counters");
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        run.usage.counted[counter] = json_object_get(counters, counter_name(counter)) != NULL;
        run.usage.counters[counter] = whole(counters, counter_name(counter));
    }
    return run;
}

/* Both sides have the same number of runs, so either sets the comparison's counts. */
static ComparedSide read_side(Arena *arena, const json_t *rows, const char *side,
                              Comparison *comparison)
{
    GArray *counted = arena_vector(arena, sizeof(ComparedRun));
    GArray *set_aside = arena_vector(arena, sizeof(ComparedRun));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (g_str_equal(json_get_text(json_array_get(rows, i), "side"), side)) {
            const ComparedRun run = read_run(arena, json_array_get(rows, i));
            g_array_append_val(run.set_aside != NULL ? set_aside : counted, run);
        }
    }
    comparison->rounds = counted->len;
    comparison->rounds_set_aside = set_aside->len;
    return (ComparedSide){.runs = (void *)counted->data, .set_aside = (void *)set_aside->data};
}

static bool read_sides(Client *client, Arena *arena, const char *const *revisions,
                       const char *const *commits, Comparison *comparison, GError **error)
{
    json_t *rows = client_show(client, PB__SHOW__TOPIC__RUNS, 0, error);
    const json_t *session =
        rows != NULL ? client_show(client, PB__SHOW__TOPIC__SESSION, 0, error) : NULL;
    comparison->unit = row_unit(session);
    const json_t *layouts = json_object_get(session, "layouts");
    comparison->layout_note = arena_text(arena, json_get_text(layouts, "note"));
    comparison->layout_bar = json_number_value(json_object_get(layouts, "bar_pct")) / 100;
    comparison->why_sequential = arena_text(
        arena, json_get_text(json_array_get(rows, json_array_size(rows) - 1), "why_sequential"));
    ComparedSide *sides = arena_array(arena, ComparedSide, 2);
    for (size_t i = 0; i < 2; i++) {
        sides[i] = read_side(arena, rows, i == 0 ? "baseline" : "candidate", comparison);
        sides[i].name = revisions[i];
        sides[i].command = commits[i];
    }
    comparison->sides = sides;
    comparison->side_count = 2;
    /* The session may have gone on past the first pair that would settle it. */
    comparison->decision.min_pairs = MIN(comparison->rounds, comparison->decision.max_pairs);
    return session != NULL;
}

void turn_guards_off(const ConfigFile *file)
{
    Pb__Config *config = file->config;
    config->n_guards = GUARD_COUNT;
    config->guards = arena_array(file->arena, Pb__Guard *, GUARD_COUNT);
    for (GuardKind guard = 0; guard < GUARD_COUNT; guard++) {
        config->guards[guard] = arena_value(file->arena, Pb__Guard, PB__GUARD__INIT);
        config->guards[guard]->name = (char *)guard_names[guard];
    }
}

bool compare_revisions(ConfigFile *file, const char *const *revisions, Comparison *comparison,
                       GError **error)
{
    const char *commits[2];
    for (size_t i = 0; i < G_N_ELEMENTS(commits); i++) {
        commits[i] =
            arena_keep(file->arena, checkout_resolve(file->top, revisions[i], error), g_free);
        if (commits[i] == NULL) {
            return false;
        }
    }
    comparing_adapt_config(file->config, &comparison->decision);
    if (isnan(comparison->slowdown_limit)) {
        turn_guards_off(file);
    }
    g_autoptr(Arena) arena = arena_new();
    Client *client = client_open(arena, error);
    if (client == NULL || !upload_session(client, file, commits[0], commits[1], NULL, error)) {
        return false;
    }
    g_autoptr(GError) cause = NULL;
    const json_t *session = comparing_run(client, &cause);
    if (session == NULL && error_kind(cause) != ERROR_CANCELED) {
        return error_pass_on(error, &cause);
    }
    comparison->metrics = arena_keep(file->arena, json_incref(json_object_get(session, "metrics")),
                                     (GDestroyNotify)json_decref);
    return read_sides(client, file->arena, revisions, commits, comparison, error) &&
           (cause == NULL || error_pass_on(error, &cause));
}
