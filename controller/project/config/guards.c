/* The sections `workloads` and `guards`. */
#include "project/config/sections.h"

#include "base/text/text.h"
#include "loop/limits.h"

/* These describe the benchmark's own run, or what to improve in it. */
static const char *const NEVER_INHERITED[] = {"trace_run", "train_run", "trace_transactions",
                                              "goal", NULL};

static bool inherits(const Node *workload, const char *key)
{
    return node_find(workload, key) == NULL && !g_strv_contains(NEVER_INHERITED, key) &&
           !(g_str_equal(key, "better") && node_find(workload, "metric") != NULL);
}

static const Node *with_inherited(Arena *arena, const Node *workload, const Node *benchmark)
{
    Node *whole = arena_value(arena, Node, {.kind = NODE_MAP});
    whole->entries = arena_array(arena, NodeEntry, workload->count + benchmark->count);
    for (unsigned i = 0; i < workload->count; i++) {
        whole->entries[whole->count++] = workload->entries[i];
    }
    for (unsigned i = 0; i < benchmark->count; i++) {
        if (inherits(workload, benchmark->entries[i].key)) {
            whole->entries[whole->count++] = benchmark->entries[i];
        }
    }
    return whole;
}

static Pb__Benchmark *read_workload(Setting setting, Setting benchmark)
{
    if (!text_matches("^[^[:cntrl:]]{1,60}\\z", setting.key)) {
        setting_fail(setting, "needs a name of at most 60 bytes, on one line");
    }
    if (setting_count_keys(setting, WORKLOADS_EXAMPLE) == 0) {
        setting_fail(setting, "must say how it differs from the benchmark, as in\n%s",
                     WORKLOADS_EXAMPLE);
    }
    if (setting.settings->error != NULL) {
        return NULL;
    }
    setting.value = with_inherited(setting_arena(setting), setting.value, benchmark.value);
    Pb__Benchmark *workload = config_benchmark_read(setting);
    workload->workload = arena_text(setting_arena(setting), setting.key);
    return workload;
}

void config_workloads_read(Setting top)
{
    Pb__Config *config = top.settings->file->config;
    const Setting section = setting_child(top, "workloads");
    const unsigned count = setting_count_keys(section, WORKLOADS_EXAMPLE);
    config->workloads = arena_array(setting_arena(top), Pb__Benchmark *, count);
    for (unsigned i = 0; i < count; i++) {
        Pb__Benchmark *workload =
            read_workload(setting_at(section, i), setting_child(top, "benchmark"));
        if (workload != NULL) {
            config->workloads[config->n_workloads++] = workload;
        }
    }
}

/* A bare 0 or 1 could be a share as well as a switch. */
static bool is_switch(Setting setting)
{
    return setting_is_flag(setting) && !g_ascii_isdigit(*setting_text(setting));
}

void config_guards_read(Setting top)
{
    Pb__Config *config = top.settings->file->config;
    const Setting section = setting_child(top, "guards");
    config->guards = arena_array(setting_arena(top), Pb__Guard *, GUARD_COUNT);
    for (GuardKind kind = 0; kind < GUARD_COUNT; kind++) {
        const bool is_one_switch = setting_is_flag(section);
        const Setting setting = is_one_switch ? section : setting_child(section, guard_names[kind]);
        const bool has_limit = !is_one_switch && !is_switch(setting);
        if (setting_text(setting) == NULL || (!has_limit && setting_flag(setting, true))) {
            continue;
        }
        Pb__Guard *guard = arena_value(setting_arena(top), Pb__Guard, PB__GUARD__INIT);
        guard->name = (char *)guard_names[kind];
        guard->has_limit = has_limit;
        guard->limit = has_limit ? setting_percent(setting, 0) : 0;
        config->guards[config->n_guards++] = guard;
    }
}
