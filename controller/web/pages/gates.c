#include "web/pages/gates.h"

#include "loop/footprint.h"
#include "run/benchmark/metric.h"

#include <math.h>
#include <string.h>

typedef struct {
    Arena *arena;
    const json_t *hypothesis;
    const Pb__Config *config;
} Trial;

typedef struct {
    const char *outcome;
    const char *detail;
} Finding;

static const Finding NOT_REACHED = {"not_reached", NULL};

/* A hold comes after all of its checks, but only the first objection becomes the reason. */
static const Finding PART_OF_HOLD = {"skipped", "If this objects too, the text above says so."};

static bool ended_with(const Trial *trial, const char *reason)
{
    return row_has(trial->hypothesis, "reason", reason);
}

static const json_t *last_task(const Trial *trial, const char *purpose)
{
    const json_t *last = NULL;
    FOR_EACH_ROW (task, json_object_get(trial->hypothesis, "trial")) {
        last = row_has(task, "purpose", purpose) ? task : last;
    }
    return last;
}

static const json_t *comparison_for(const Trial *trial, const char *purpose)
{
    return rows_find(json_object_get(trial->hypothesis, "comparisons"), "purpose", purpose);
}

static Finding task_finding(const Trial *trial, const char *purpose, const char *if_done,
                            const char *if_failed)
{
    const json_t *task = last_task(trial, purpose);
    if (row_has(task, "status", "done")) {
        return (Finding){"passed", if_done};
    }
    if (row_has(task, "status", "failed")) {
        return (Finding){"failed", ended_with(trial, "timeout") ? "It timed out." : if_failed};
    }
    if (row_has(task, "status", "running") || row_has(task, "status", "queued")) {
        return (Finding){"running", row_has(task, "status", "queued") ? "Queued." : "Under way."};
    }
    return NOT_REACHED;
}

static Finding apply_gate(const Trial *trial)
{
    if (ended_with(trial, "does_not_apply")) {
        return (Finding){"failed", "It does not fit the best commit."};
    }
    if (ended_with(trial, "protected_path")) {
        return (Finding){"failed", "It touches a protected path."};
    }
    if (!isnan(json_get_figure(trial->hypothesis, "revision"))) {
        return (Finding){"passed", "It fits, and touches no protected path."};
    }
    return ended_with(trial, "same_binary") ? (Finding){"failed", "It changes nothing."}
                                            : NOT_REACHED;
}

static Finding build_gate(const Trial *trial)
{
    if (ended_with(trial, "same_binary") && last_task(trial, "build") != NULL) {
        return (Finding){"failed", "The build is the same as before."};
    }
    return task_finding(trial, "build", "The build succeeded.", "The build failed.");
}

static Finding behavior_gate(const Trial *trial)
{
    static const char same[] = "Every run's results equal the baseline's.";
    if (ended_with(trial, "behavior_changed")) {
        return (Finding){"failed", "Its results differ from the baseline's."};
    }
    if (ended_with(trial, "hard_coded")) {
        return (Finding){"unsure", "Its source or its build holds the expected result."};
    }
    const Finding check = task_finding(trial, "check", same, "The run failed.");
    const Pb__Behavior *behavior = trial->config->behavior;
    if (behavior->digest == NULL && behavior->n_files == 0 &&
        !g_str_equal(check.outcome, "failed")) {
        return (Finding){"skipped", "No digest or files are set."};
    }
    if (last_task(trial, "check") != NULL) {
        return check;
    }
    const Finding runs = task_finding(trial, "compare", same, NULL);
    return g_str_equal(runs.outcome, "failed") ? NOT_REACHED : runs;
}

static Finding tests_gate(const Trial *trial)
{
    if (trial->config->behavior->verify == NULL) {
        return (Finding){"skipped", "No verify command is set."};
    }
    return task_finding(trial, "verify", "The verify command passed.",
                        "The verify command failed.");
}

static Finding comparison_finding(const Trial *trial, const char *purpose)
{
    const json_t *comparison = comparison_for(trial, purpose);
    if (comparison == NULL) {
        const Finding runs = task_finding(trial, purpose, NULL, "A run failed.");
        const bool between_slices = g_str_equal(runs.outcome, "passed");
        if (between_slices && row_has(trial->hypothesis, "status", "testing")) {
            return (Finding){"running", "Under way."};
        }
        return between_slices || ended_with(trial, "behavior_changed") ? NOT_REACHED : runs;
    }
    const char *verdict = row_text(comparison, "verdict");
    char *detail = arena_printf(trial->arena, "%s: %s in %.0f pairs.", verdict,
                                units_gain(json_get_figure(comparison, "gain_pct")).text,
                                json_get_figure(comparison, "pairs"));
    *detail = g_ascii_toupper(*g_strdelimit(detail, "_", ' '));
    if (g_str_equal(verdict, "faster")) {
        return (Finding){"passed", detail};
    }
    return (Finding){g_str_equal(verdict, "inconclusive") ? "unsure" : "failed", detail};
}

static Finding speed_gate(const Trial *trial)
{
    return comparison_finding(trial, "compare");
}

static bool passed_holds(const Trial *trial)
{
    return row_has(trial->hypothesis, "status", "accepted") ||
           json_get_text(trial->hypothesis, "movement") != NULL ||
           last_task(trial, "recheck") != NULL;
}

static Finding outside_gate(const Trial *trial)
{
    if (ended_with(trial, "outside_state")) {
        return (Finding){"unsure", "The gain may rest on what a run keeps outside its folder."};
    }
    if (row_flag(trial->hypothesis, "approved")) {
        return (Finding){"skipped", "A person waived this check."};
    }
    if (ended_with(trial, "hard_coded")) {
        return PART_OF_HOLD;
    }
    const Finding watch =
        task_finding(trial, "watch", "A run reaches nothing new outside its folder.", NULL);
    if (g_str_equal(watch.outcome, "running")) {
        return watch;
    }
    if (!passed_holds(trial) && !ended_with(trial, "clock_mismatch")) {
        return NOT_REACHED;
    }
    const char *detail = json_get_text(trial->hypothesis, "detail") ?: "";
    return g_str_equal(watch.outcome, "passed") && strstr(detail, FOOTPRINT_UNCHECKED) == NULL
               ? watch
               : (Finding){"skipped", "A run could not be watched."};
}

static Finding clock_gate(const Trial *trial)
{
    if (g_str_equal(trial->config->benchmark->metric, METRIC_WALL)) {
        return (Finding){"skipped", "The figure is the agent's own clock."};
    }
    if (row_flag(trial->hypothesis, "approved")) {
        return (Finding){"skipped", "A person waived this check."};
    }
    if (ended_with(trial, "clock_mismatch")) {
        return (Finding){"unsure", "The agent's clock does not show the gain."};
    }
    if (ended_with(trial, "hard_coded") || ended_with(trial, "outside_state")) {
        return PART_OF_HOLD;
    }
    return passed_holds(trial) ? (Finding){"passed", "The agent's clock does not contradict it."}
                               : NOT_REACHED;
}

static Finding profile_gate(const Trial *trial)
{
    if (json_get_text(trial->hypothesis, "movement") != NULL) {
        return row_flag(trial->hypothesis, "targets_fell")
                   ? (Finding){"passed", "Its targets take less time."}
                   : (Finding){"unsure", "Its targets do not explain the gain."};
    }
    if (row_has(trial->hypothesis, "status", "accepted") || last_task(trial, "recheck") != NULL) {
        return (Finding){"skipped", row_has(trial->hypothesis, "source", "tuning")
                                        ? "A tuning has no target function."
                                        : "There were no two traces to compare."};
    }
    return row_has(trial->hypothesis, "status", "testing") &&
                   last_task(trial, "trace_build") != NULL
               ? (Finding){"running", "Under way."}
               : NOT_REACHED;
}

static json_t *gate_json(const char *name, const char *title, Finding finding)
{
    return json_pack("{ss ss ss ss?}", "gate", name, "title", title, "outcome", finding.outcome,
                     "detail", finding.detail);
}

json_t *gates_of(Arena *arena, const json_t *hypothesis, const Pb__Config *config)
{
    static const struct {
        const char *name, *title;
        Finding (*judge)(const Trial *trial);
    } gates[] = {
        {"apply", "Applies", apply_gate},
        {"build", "Builds", build_gate},
        {"behavior", "Same results", behavior_gate},
        {"tests", "Tests", tests_gate},
        {"speed", "Speed", speed_gate},
        {"outside", "Outside state", outside_gate},
        {"clock", "Clock", clock_gate},
        {"profile", "Profile", profile_gate},
    };
    const Trial trial = {arena, hypothesis, config};
    json_t *list = json_array();
    const bool has_trial = !row_has(hypothesis, "source", "profile") &&
                           !ended_with(&trial, "no_patch") &&
                           json_get_text(hypothesis, "remembered_session") == NULL;
    for (size_t i = 0; has_trial && i < G_N_ELEMENTS(gates); i++) {
        json_array_append_new(list,
                              gate_json(gates[i].name, gates[i].title, gates[i].judge(&trial)));
    }
    if (last_task(&trial, "recheck") != NULL) {
        json_array_append_new(
            list, gate_json("recheck", "Holds again", comparison_finding(&trial, "recheck")));
    }
    return list;
}
