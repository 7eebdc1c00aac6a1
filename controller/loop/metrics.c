/* From one workload's readings to its guarded metrics: which limit each has, and how it stands. */
#include "loop/guards.h"

#include "base/text/units.h"
#include "stats/summary.h"

#include <math.h>

enum {
    FEWEST_EXTRA_PAIRS = 4
};

/* However much of its limit the accepted patches have used, so small a loss counts as none. */
static const double LEAST_ROOM = 0.01;
static const double LEAST_SHARE_OF_LIMIT = 0.1;

/* Keeps the logarithm of a reading of 0 finite. */
static const double SMALLEST_READING = 1e-9;

/* The readings that are guarded beside a benchmark's results. A rise by `trifle` never counts. */
static const struct {
    const char *name;
    GuardKind guard;
    double trifle;
} KNOWN[] = {
    {"wall", GUARD_WORKLOADS, 2e6}, {"p99", GUARD_P99, 2e6},     {"cpu", GUARD_CPU, 5e6},
    {"memory", GUARD_MEMORY, 8e6},  {"setup", GUARD_SETUP, 6e6},
};

typedef struct {
    const Audit *audit;
    Arena *arena;
    const Workload *workload;
    const Work *work;
    bool is_main;
    unsigned results; /* how many of its readings are */
    /* For each pair, how many times the baseline's work the candidate did. */
    const double *work_done;
} Judging;

static const Readings *readings_at(const Judging *judging, guint index)
{
    return &g_array_index(judging->work->readings, Readings, index);
}

static const ClockRun *runs_of(const Judging *judging, Side side)
{
    return (const ClockRun *)judging->work->runs[side]->data;
}

/* As a load of fixed duration does, and a harness that picks its own number of iterations. */
static bool does_more_when_faster(const Judging *judging)
{
    const Workload *workload = judging->workload;
    if (workload->metric_is_wall) {
        return false;
    }
    if (workload->is_suite) {
        return true;
    }
    const ClockEvidence evidence = {.baseline = runs_of(judging, SIDE_BASELINE),
                                    .candidate = runs_of(judging, SIDE_CANDIDATE),
                                    .pairs = judging->work->pairs->len,
                                    .transactions = workload->transactions,
                                    .final = true,
                                    .inputs_vary = workload->fresh_inputs};
    return workload->run_length == RUN_LENGTH_UNKNOWN
               ? clock_gate_judge(&evidence).outcome == CLOCK_FIXED_DURATION
               : workload->run_length != RUN_LENGTH_FIXED_WORK;
}

static double times_worse(Pair pair, bool lower_is_better)
{
    const double ratio =
        fmax(pair.candidate, SMALLEST_READING) / fmax(pair.baseline, SMALLEST_READING);
    return lower_is_better ? ratio : 1 / ratio;
}

/* In one pair: by the goal if that is made of results, and else by them all. */
static double times_slower(const Judging *judging, guint pair)
{
    double logs = 0;
    bool by_goal = judging->results == 0;
    for (guint i = 0; i < judging->work->readings->len; i++) {
        const Readings *readings = readings_at(judging, i);
        if (readings->is_result) {
            by_goal = by_goal || readings->in_goal;
            logs += log(times_worse(g_array_index(readings->values, Pair, pair),
                                    readings->lower_is_better));
        }
    }
    return by_goal ? times_worse(g_array_index(judging->work->pairs, Pair, pair), false)
                   : exp(logs / judging->results);
}

static const double *find_work_done(const Judging *judging)
{
    const GArray *pairs = judging->work->pairs;
    const bool varies = judging->work->readings->len > 0 && does_more_when_faster(judging);
    double *done = arena_array(judging->arena, double, pairs->len);
    for (guint i = 0; i < pairs->len; i++) {
        const double longer = runs_of(judging, SIDE_CANDIDATE)[i].wall_ns /
                              runs_of(judging, SIDE_BASELINE)[i].wall_ns;
        done[i] = varies ? longer / times_slower(judging, i) : 1;
    }
    return done;
}

/* By a run that does the baseline's amount of work. */
static double time_saved_ns(const Judging *judging)
{
    const guint count = judging->work->pairs->len;
    double *saved = arena_array(judging->arena, double, count);
    for (guint i = 0; i < count; i++) {
        saved[i] = runs_of(judging, SIDE_BASELINE)[i].wall_ns -
                   runs_of(judging, SIDE_CANDIDATE)[i].wall_ns / judging->work_done[i];
    }
    return summary_center(saved, count);
}

/* False for a reading that is not shown at all. */
static bool find_guard(const Judging *judging, const Readings *readings, GuardKind *guard,
                       double *trifle)
{
    const bool by_wall = judging->workload->metric_is_wall;
    *guard = GUARD_WORKLOADS;
    *trifle = 0;
    if (readings->is_rate) {
        return !by_wall && !judging->is_main && judging->results == 0;
    }
    if (readings->is_result) {
        return !by_wall && (judging->workload->is_suite || !judging->is_main || !readings->in_goal);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(KNOWN); i++) {
        if (g_str_equal(readings->name, KNOWN[i].name)) {
            *guard = KNOWN[i].guard;
            *trifle = KNOWN[i].trifle;
            if (*guard == GUARD_WORKLOADS) {
                return by_wall && (!judging->is_main || judging->results > 0);
            }
            return *guard != GUARD_SETUP || judging->is_main;
        }
    }
    return false;
}

Spent metric_spent(const Session *session, const Metric *metric)
{
    for (guint i = 0; i < session->spent->len; i++) {
        const Spent *spent = &g_array_index(session->spent, Spent, i);
        if (spent->guard == metric->guard && g_str_equal(spent->name, metric->name) &&
            g_str_equal(spent->workload, metric->workload)) {
            return *spent;
        }
    }
    return (Spent){0};
}

static double find_spent(const Judging *judging, const Metric *metric)
{
    const Audit *audit = judging->audit;
    return audit->purpose == PURPOSE_FINAL ? 0 : metric_spent(audit->session, metric).loss;
}

/* Each patch pays for its own set-up. One that saves no time is held to the limit of a workload. */
static double room_for_setup(const Judging *judging, const Metric *metric, double trifle)
{
    const double saved_ns = time_saved_ns(judging);
    const Limit *other = &judging->audit->session->rules.limits[GUARD_WORKLOADS];
    const double allowed_ns = judging->audit->claims_gain && saved_ns > trifle
                                  ? metric->limit.share * saved_ns
                                  : (other->is_on ? other->share : INFINITY) *
                                        (metric->before + runs_of(judging, SIDE_BASELINE)->wall_ns);
    return log1p(fmax(allowed_ns, trifle) / fmax(metric->before, 1));
}

static double find_room(const Judging *judging, const Metric *metric, double trifle)
{
    if (metric->guard == GUARD_SETUP) {
        return room_for_setup(judging, metric, trifle);
    }
    const double spent = find_spent(judging, metric);
    const Audit *audit = judging->audit;
    const double luck = audit->revision->work[audit->purpose].layouts.bar;
    const double share = fmax(metric->limit.share, metric->guard == GUARD_WORKLOADS ? luck : 0);
    const double at_baseline = fmax(metric->before, SMALLEST_READING) / exp(spent);
    const double whole = metric->lower_is_better ? log1p(fmax(share, trifle / at_baseline))
                                                 : -log1p(-fmin(share, 1));
    return fmax(whole - spent, fmin(LEAST_SHARE_OF_LIMIT * whole, LEAST_ROOM));
}

static const char *name_of(Arena *arena, const Metric *metric)
{
    return *metric->workload != '\0' ? arena_printf(arena, "%s: %s", metric->workload, metric->name)
                                     : metric->name;
}

static const char *figures_of(Arena *arena, const Metric *metric)
{
    return arena_printf(arena, "%s -> %s (%s)", units_reading(metric->before, metric->unit).text,
                        units_reading(metric->after, metric->unit).text,
                        units_gain(100 * metric->change.estimate).text);
}

const char *metric_describe(Arena *arena, const Metric *metric)
{
    return arena_printf(arena, "%s %s", name_of(arena, metric), figures_of(arena, metric));
}

static const char *describe_doubt(const Judging *judging, const Metric *metric)
{
    Arena *arena = judging->arena;
    const char *limit = arena_printf(arena, "%g%% (`guards.%s`)", 100 * metric->limit.share,
                                     guard_names[metric->guard]);
    const char *standing = metric->outcome == GUARD_OVER ? "over" : "too close to";
    if (metric->guard == GUARD_SETUP) {
        return arena_printf(arena,
                            "The time before a run, in `prepare` and a server's start, goes from "
                            "%s to %s, while a run saves %s. That is %s the limit of %s.",
                            units_duration(metric->before).text, units_duration(metric->after).text,
                            units_duration(fmax(time_saved_ns(judging), 0)).text, standing, limit);
    }
    const double spent = find_spent(judging, metric);
    const double total = expm1((metric->lower_is_better ? 1 : -1) * (spent + metric->loss));
    return arena_printf(
        arena, "The metric `%s`%s goes %s%s, which is %s its limit of %s.", metric->name,
        judging->is_main ? "" : arena_printf(arena, " of the workload `%s`", metric->workload),
        figures_of(arena, metric),
        spent > LEAST_ROOM ? arena_printf(arena, ", and %s with the accepted patches",
                                          units_gain(100 * total).text)
                           : "",
        standing, limit);
}

/* Sets the metric's figures, and returns each pair's loss. */
static const double *measure(const Judging *judging, const Decision *decision,
                             const Readings *readings, Metric *metric)
{
    const guint count = readings->values->len;
    g_autofree Pair *pairs = g_new(Pair, count);
    g_autofree double *before = g_new(double, count);
    g_autofree double *after = g_new(double, count);
    double *losses = arena_array(judging->arena, double, count);
    for (guint i = 0; i < count; i++) {
        const Pair read = g_array_index(readings->values, Pair, i);
        before[i] = read.baseline;
        after[i] = read.candidate / (metric->guard == GUARD_CPU ? judging->work_done[i] : 1);
        pairs[i] = (Pair){fmax(before[i], SMALLEST_READING), fmax(after[i], SMALLEST_READING)};
        losses[i] = log(times_worse(pairs[i], readings->lower_is_better));
    }
    metric->before = summary_median(before, count);
    metric->change = verdict_gain(decision, pairs, count);
    /* On a noisy host, a second median could contradict the change that the pairs show. */
    const double scaled = metric->before * (1 + metric->change.estimate);
    const double median = summary_median(after, count);
    metric->after =
        scaled > 0 && isfinite(scaled) && fabs(median / scaled - 1) > 1e-9 ? scaled : median;
    metric->loss = summary_center(losses, count);
    return losses;
}

/* Returns how many pairs it needs in all. */
static unsigned add_metric(const Judging *judging, const Readings *readings, GuardKind guard,
                           double trifle)
{
    const Audit *audit = judging->audit;
    const unsigned count = readings->values->len;
    Decision decision = audit_decision(audit);
    decision.false_accept /= readings->is_result ? judging->results : 1;
    const unsigned fewest = verdict_fewest_pairs(&decision);
    decision.max_pairs = audit->is_last ? count : decision.max_pairs;
    Metric metric = {.workload = judging->workload->name,
                     .name = readings->name,
                     .unit = readings->unit,
                     .lower_is_better = readings->lower_is_better,
                     .guard = guard,
                     .limit = audit->session->rules.limits[guard]};
    /* What alone is the goal has a verdict of its own. */
    metric.limit.is_on &=
        !(judging->is_main && readings->in_goal && (!readings->is_result || judging->results == 1));
    const double *losses = measure(judging, &decision, readings, &metric);
    if (metric.limit.is_on) {
        metric.outcome = guard_judge(&decision, losses, count, find_room(judging, &metric, trifle));
    }
    if (metric.outcome == GUARD_OVER || metric.outcome == GUARD_UNCLEAR) {
        metric.doubt = describe_doubt(judging, &metric);
    }
    g_array_append_val(audit->metrics, metric);
    if (count < fewest) {
        return fewest;
    }
    return count + (metric.outcome == GUARD_OPEN ? MAX(FEWEST_EXTRA_PAIRS, count / 16 * 4) : 0);
}

unsigned metrics_add(const Audit *audit, const Workload *workload, const Work *work)
{
    Judging judging = {.audit = audit,
                       .arena = audit->session->arena,
                       .workload = workload,
                       .work = work,
                       .is_main = g_str_equal(workload->name, MAIN_WORKLOAD)};
    for (guint i = 0; i < work->readings->len; i++) {
        judging.results += readings_at(&judging, i)->is_result;
    }
    judging.work_done = find_work_done(&judging);
    unsigned wanted = 0;
    for (guint i = 0; i < work->readings->len; i++) {
        GuardKind guard = 0;
        double trifle = 0;
        if (find_guard(&judging, readings_at(&judging, i), &guard, &trifle)) {
            const unsigned own = add_metric(&judging, readings_at(&judging, i), guard, trifle);
            wanted = MAX(wanted, own);
        }
    }
    return wanted;
}
