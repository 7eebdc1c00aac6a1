#include "dispatch/steps/drivers.h"

#include "base/disk.h"
#include "base/log.h"
#include "dispatch/steps/turn.h"
#include "loop/session.h"
#include "proto/config.pb-c.h"
#include "run/benchmark/goal.h"
#include "run/benchmark/preset.h"
#include "store/session/state.h"
#include "wire/decision.h"
#include "wire/workloads.h"

#include <stdatomic.h>

static RunLength run_length(const Pb__Benchmark *benchmark)
{
    if (!benchmark->has_fixed_duration) {
        return RUN_LENGTH_UNKNOWN;
    }
    return benchmark->fixed_duration ? RUN_LENGTH_FIXED_DURATION : RUN_LENGTH_FIXED_WORK;
}

static FigureKind figure_kind(const Pb__Benchmark *benchmark, const RateUnit *unit)
{
    static const FigureKind kinds[] = {[GOAL_RESULTS] = FIGURE_SPEED,
                                       [GOAL_LATENCY] = FIGURE_OTHER,
                                       [GOAL_MEMORY] = FIGURE_MEMORY,
                                       [GOAL_CPU] = FIGURE_CPU};
    const FigureKind kind = kinds[goal_kind(benchmark->goal)];
    return kind == FIGURE_SPEED && *unit->name != '\0' &&
                   !unit_tells_speed(unit_read(unit->name).base)
               ? FIGURE_OTHER
               : kind;
}

static Rules rules_from_config(const Pb__Config *config)
{
    const Pb__Benchmark *benchmark = config->benchmark;
    return (Rules){
        .decision = decision_from_message(config->decision),
        .final_ns = config->decision->final_ns,
        .has_verify = config->behavior->verify != NULL,
        .checks_results = config->behavior->digest != NULL || config->behavior->n_files > 0,
        .has_build = *config->build->command != '\0',
        .has_sanitizers = config->behavior->sanitize_address ||
                          config->behavior->sanitize_undefined || config->behavior->sanitize_thread,
        .has_tunings = config->n_tunings > 0,
        .knobs = config->search,
        .has_service = benchmark->service != NULL,
        .metric_is_wall = g_str_equal(benchmark->metric, METRIC_WALL),
        .fresh_inputs = benchmark->seeds == PB__BENCHMARK__SEEDS__FRESH_INPUTS,
        .run_length = run_length(benchmark),
        .transactions = benchmark->transactions,
        .run_timeout_ns = benchmark->has_timeout_ns ? benchmark->timeout_ns : 0,
        .build_timeout_ns = config->build->timeout_ns,
        .sandbox = config->sandbox,
        .proposer = config->proposer,
    };
}

static void add_guard_rules(Session *session, const Pb__Config *config)
{
    for (GuardKind guard = 0; guard < GUARD_COUNT; guard++) {
        session->rules.limits[guard] = limits_find(config, guard);
    }
    Workload *workloads = arena_array(session->arena, Workload, config->n_workloads + 1);
    for (size_t i = 0; i <= config->n_workloads; i++) {
        const Pb__Benchmark *given = workloads_at(config, i);
        const Preset *preset = preset_find(given->metric);
        workloads[i] =
            (Workload){.name = given->workload ?: MAIN_WORKLOAD,
                       .is_suite = preset != NULL && preset->is_suite,
                       .metric_is_wall = g_str_equal(given->metric, METRIC_WALL),
                       .fresh_inputs = given->seeds == PB__BENCHMARK__SEEDS__FRESH_INPUTS,
                       .run_length = run_length(given),
                       .transactions = given->transactions,
                       .run_timeout_ns = given->has_timeout_ns ? given->timeout_ns : 0};
    }
    session->rules.workloads = workloads;
    session->rules.workload_count = config->n_workloads + 1;
}

struct Drivers {
    const Services *services;
    Background *background;
    DriverListener listener;
    void *listener_data;
    GHashTable *at_work; /* Drive by session id */
    atomic_bool stopped;
};

typedef struct {
    Drivers *drivers;
    char *session;
    bool kicked_again; /* only the socket loop touches this */
    bool stalled;
    bool goes_on; /* it broke off only so that its new task is handed out at once */
} Drive;

static Session *load(const Services *services, const char *id, const SessionSetup **setup,
                     GError **error)
{
    g_autoptr(Txn) txn = store_read(services->store);
    g_autoptr(Session) session = state_load(txn, id);
    *setup = sessions_setup(txn, session->arena, id);
    if (!txn_commit(txn, error)) {
        return NULL;
    }
    session->rules = rules_from_config((*setup)->config);
    session->rules.figure = figure_kind((*setup)->config->benchmark, &session->unit);
    add_guard_rules(session, (*setup)->config);
    return g_steal_pointer(&session);
}

static bool fail_session(const Turn *turn, const GError *cause, GError **error)
{
    log_error("session %s: %s", turn->session->id, cause->message);
    Turn failing = *turn;
    failing.step = (Step){
        .kind = STEP_FINISH,
        .status = SESSION_FAILED,
        .detail = arena_printf(turn->arena, "The controller could not go on: %s", cause->message),
    };
    return turn_carry_out(&failing, error);
}

/* False once a task is ordered or there is nothing to do but wait, or on an error. */
static bool take_step(Drive *drive, GError **error)
{
    const Services *services = drive->drivers->services;
    const SessionSetup *setup = NULL;
    g_autoptr(Session) session = load(services, drive->session, &setup, error);
    if (session == NULL) {
        return false;
    }
    const Turn turn = {services, session, setup, loop_next(session), session->arena};
    if (turn.step.kind == STEP_WAIT) {
        return false;
    }
    /* On a full disk, git would fail in ways that look like a patch's fault. */
    if (!disk_check_space(services->sessions_folder, error)) {
        return false;
    }
    g_autoptr(DiskWatch) disk = disk_watch_new(services->sessions_folder);
    g_autoptr(GError) cause = NULL;
    if (turn_carry_out(&turn, &cause)) {
        const bool ordered = turn.step.kind == STEP_ORDER;
        drive->goes_on = ordered && (session->builds_elsewhere || session->traces_elsewhere);
        return !ordered;
    }
    if (error_kind(cause) == ERROR_CANCELED) {
        return true;
    }
    if (error_may_pass(cause) || disk_watch_blame(disk, &cause) ||
        session->status != SESSION_RUNNING) {
        return error_pass_on(error, &cause);
    }
    return fail_session(&turn, cause, error);
}

static void drive(void *data)
{
    Drive *drive = data;
    g_autoptr(GError) error = NULL;
    while (!drive->drivers->stopped && take_step(drive, &error)) {
    }
    drive->stalled = error != NULL;
    if (drive->stalled) {
        log_warning("session %s waits: %s", drive->session, error->message);
    }
}

static void finish_drive(void *data)
{
    g_autofree Drive *drive = data;
    g_autofree char *session = drive->session;
    Drivers *drivers = drive->drivers;
    g_hash_table_remove(drivers->at_work, session);
    if (drive->kicked_again || drive->goes_on) {
        drivers_kick(drivers, session);
    }
    if (!drivers->stopped) {
        drivers->listener(drivers->listener_data, drive->stalled);
    }
}

Drivers *drivers_new(const Services *services, Background *background, DriverListener listener,
                     void *data)
{
    Drivers *drivers = g_new(Drivers, 1);
    *drivers = (Drivers){
        services, background, listener, data, g_hash_table_new(g_str_hash, g_str_equal), false};
    return drivers;
}

void drivers_stop(Drivers *drivers)
{
    drivers->stopped = true;
}

void drivers_free(Drivers *drivers)
{
    g_hash_table_unref(drivers->at_work);
    g_free(drivers);
}

void drivers_kick(Drivers *drivers, const char *session)
{
    Drive *current = g_hash_table_lookup(drivers->at_work, session);
    if (current != NULL) {
        current->kicked_again = true;
    } else if (!drivers->stopped) {
        Drive *next = g_new(Drive, 1);
        *next = (Drive){.drivers = drivers, .session = g_strdup(session)};
        g_hash_table_insert(drivers->at_work, next->session, next);
        background_submit(drivers->background, drive, finish_drive, next);
    }
}
