#include "loop/session.h"

#include <math.h>

Session *session_new(const char *id)
{
    Arena *arena = arena_new();
    Session *session = arena_array(arena, Session, 1);
    *session = (Session){
        .arena = arena,
        .id = arena_text(arena, id),
        .rules.decision = DECISION_DEFAULT,
        .target_tps = NAN,
        .budget_ns = NAN,
        .target_gain = NAN,
        .budget_left_ns = INFINITY,
        .measure_hosts = 1,
        .hypotheses = arena_vector(arena, sizeof(Hypothesis)),
        .spent = arena_vector(arena, sizeof(Spent)),
    };
    session->baseline = session->best = session_new_revision(session, 0);
    return session;
}

void session_free(Session *session)
{
    g_clear_error(&session->damage);
    arena_free(session->arena);
}

bool session_only_waits(const Session *session)
{
    return session->busy && !session->builds_elsewhere && !session->traces_elsewhere;
}

static Work blank_work(Arena *arena, const Revision *revision, Purpose purpose,
                       const char *workload)
{
    return (Work){
        .revision = revision,
        .purpose = purpose,
        .workload = workload,
        .runs = {arena_vector(arena, sizeof(ClockRun)), arena_vector(arena, sizeof(ClockRun))},
        .pairs = arena_vector(arena, sizeof(Pair)),
        .seeds = arena_vector(arena, sizeof(uint32_t)),
        .readings = arena_vector(arena, sizeof(Readings)),
    };
}

Revision *session_new_revision(const Session *session, int number)
{
    Revision *revision =
        arena_value(session->arena, Revision, {.number = number, .tps = NAN, .wall_ns = NAN});
    revision->other_work = arena_list(session->arena);
    revision->footprints = arena_list(session->arena);
    for (Purpose purpose = 0; purpose < PURPOSE_COUNT; purpose++) {
        revision->work[purpose] = blank_work(session->arena, revision, purpose, MAIN_WORKLOAD);
    }
    return revision;
}

Work *session_work(const Session *session, const Revision *revision, Purpose purpose,
                   const char *workload)
{
    if (g_str_equal(workload, MAIN_WORKLOAD)) {
        return (Work *)&revision->work[purpose];
    }
    for (guint i = 0; i < revision->other_work->len; i++) {
        Work *work = revision->other_work->pdata[i];
        if (work->purpose == purpose && g_str_equal(work->workload, workload)) {
            return work;
        }
    }
    Work *work = arena_array(session->arena, Work, 1);
    *work = blank_work(session->arena, revision, purpose, arena_text(session->arena, workload));
    g_ptr_array_add(revision->other_work, work);
    return work;
}

void session_add_pair(const Work *work, ClockRun baseline, ClockRun candidate)
{
    const Pair pair = {baseline.tps, candidate.tps};
    g_array_append_val(work->pairs, pair);
    g_array_append_val(work->runs[SIDE_BASELINE], baseline);
    g_array_append_val(work->runs[SIDE_CANDIDATE], candidate);
}

GPtrArray *session_under_test(const Session *session)
{
    GPtrArray *tested = arena_list(session->arena);
    for (guint i = 0; i < session->hypotheses->len; i++) {
        Hypothesis *hypothesis = &g_array_index(session->hypotheses, Hypothesis, i);
        if (hypothesis->status == HYPOTHESIS_TESTING) {
            g_ptr_array_add(tested, hypothesis);
        }
    }
    return tested;
}

bool session_trial_has_targets(const Session *session)
{
    const GPtrArray *tested = session_under_test(session);
    for (guint i = 0; i < tested->len; i++) {
        if (((const Hypothesis *)tested->pdata[i])->has_targets) {
            return true;
        }
    }
    return false;
}

const char *session_trial_name(const Session *session)
{
    const GPtrArray *tested = session_under_test(session);
    GString *name = g_string_new(NULL);
    for (guint i = 0; i < tested->len; i++) {
        const Hypothesis *hypothesis = tested->pdata[i];
        const bool last = i + 1 == tested->len;
        g_string_append_printf(name, "%s#%d", i == 0 ? "" : (last ? " and " : ", "),
                               hypothesis->number);
        if (last) {
            g_string_append_printf(name, " %s", i == 0 ? hypothesis->title : "together");
        }
    }
    return arena_keep(session->arena, g_string_free(name, FALSE), g_free);
}

static const char *reach_of_runs(const Session *session)
{
    const Pb__Sandbox *sandbox = session->rules.sandbox;
    const Pb__Needs *needs = session->baseline->work[PURPOSE_BASELINE].needs;
    if (sandbox != NULL && sandbox->has_network) {
        return sandbox->network ? "the host's network" : "only their own loopback";
    }
    if (needs == NULL || needs->network) {
        return needs != NULL ? "the host's network, which the baseline uses" : "the host's network";
    }
    return needs->n_sockets == 0
               ? "only their own loopback"
               : arena_printf(session->arena,
                              "their own loopback and the sockets that the baseline uses");
}

const char *session_confinement(const Session *session)
{
    const Pb__Sandbox *sandbox = session->rules.sandbox;
    if (sandbox != NULL && sandbox->off) {
        return "The sandbox is off, so builds and runs are not confined.";
    }
    return arena_printf(session->arena, "Builds and runs are in the sandbox%s, and runs have %s.",
                        sandbox != NULL && sandbox->n_writable > 0 ? ", but for `sandbox.writable`"
                                                                   : "",
                        reach_of_runs(session));
}

double session_target_tps(const Session *session)
{
    return isnan(session->target_tps) ? session->baseline->tps * (1 + session->target_gain)
                                      : session->target_tps;
}

const char *session_goal_name(const Session *session)
{
    return rate_is_tps(&session->unit) ? "TPS" : "the goal";
}
