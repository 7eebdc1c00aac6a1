#include "project/config/config.h"

#include "loop/limits.h"
#include "loop/names.h"
#include "run/benchmark/pairing.h"

static json_t *texts_json(char *const *texts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(array, json_text(texts[i]));
    }
    return array;
}

/* Null for 0, which stands for unknown. */
static json_t *known_json(uint64_t value)
{
    return value > 0 ? json_integer((json_int_t)MIN(value, INT64_MAX)) : json_null();
}

static json_t *build_json(const Pb__Build *build)
{
    return json_pack("{so so so so so}", "command",
                     json_text(*build->command ? build->command : NULL), "binary",
                     json_text(*build->binary ? build->binary : NULL), "outputs",
                     texts_json(build->outputs, build->n_outputs), "trace_command",
                     json_text(build->trace_command), "timeout_ns", known_json(build->timeout_ns));
}

static json_t *service_json(const Pb__Service *service)
{
    if (service == NULL) {
        return json_null();
    }
    return json_pack("{so so so so}", "command", json_text(service->command), "ready",
                     json_text(service->ready), "stop", json_text(service->stop ?: "SIGTERM"),
                     "timeout_ns", known_json(service->timeout_ns));
}

static json_t *benchmark_json(const Pb__Benchmark *benchmark)
{
    json_t *env = json_object();
    for (size_t i = 0; i < benchmark->n_env; i++) {
        json_object_set_new(env, benchmark->env[i]->name, json_text(benchmark->env[i]->value));
    }
    json_t *fixtures = json_object();
    for (size_t i = 0; i < benchmark->n_fixtures; i++) {
        json_object_set_new(fixtures, benchmark->fixtures[i]->name,
                            json_text(benchmark->fixtures[i]->source));
    }
    return json_pack(
        "{so so so so so so so so so so so so so ss?}", "run", json_text(benchmark->run),
        "trace_run", json_text(benchmark->trace_run), "metric", json_text(benchmark->metric),
        "transactions", known_json(benchmark->transactions), "trace_transactions",
        known_json(benchmark->trace_transactions), "timeout_ns", known_json(benchmark->timeout_ns),
        "env", env, "prepare", json_text(benchmark->prepare), "fixtures", fixtures,
        "fixed_duration",
        benchmark->has_fixed_duration ? json_boolean(benchmark->fixed_duration) : json_null(),
        "service", service_json(benchmark->service), "train_run", json_text(benchmark->train_run),
        "goal", json_text(benchmark->goal), "better",
        !benchmark->has_lower_is_better ? NULL
        : benchmark->lower_is_better    ? "lower"
                                        : "higher");
}

static json_t *sanitizers_json(const Pb__Behavior *behavior)
{
    return json_pack("[s* s* s*]", behavior->sanitize_address ? "address" : NULL,
                     behavior->sanitize_undefined ? "undefined" : NULL,
                     behavior->sanitize_thread ? "thread" : NULL);
}

static json_t *workloads_json(const Pb__Config *config)
{
    json_t *workloads = json_object();
    for (size_t i = 0; i < config->n_workloads; i++) {
        json_object_set_new(workloads, config->workloads[i]->workload,
                            benchmark_json(config->workloads[i]));
    }
    return workloads;
}

static json_t *guards_json(const Pb__Config *config)
{
    json_t *guards = json_object();
    for (GuardKind kind = 0; kind < GUARD_COUNT; kind++) {
        const Limit limit = limits_find(config, kind);
        g_autofree char *key = g_strconcat(guard_names[kind], "_pct", NULL);
        json_object_set_new(guards, key,
                            limit.is_on ? json_figure(100 * limit.share) : json_null());
    }
    return guards;
}

static json_t *behavior_json(const Pb__Behavior *behavior)
{
    const bool unchecked = !behavior->digest && behavior->n_files == 0 && !behavior->verify;
    return json_pack("{sb so so so so}", "unchecked", unchecked, "digest",
                     json_text(behavior->digest), "files",
                     texts_json(behavior->files, behavior->n_files), "verify",
                     json_text(behavior->verify), "sanitizers", sanitizers_json(behavior));
}

static json_t *sandbox_json(const Pb__Sandbox *given)
{
    static const Pb__Sandbox usual = PB__SANDBOX__INIT;
    const Pb__Sandbox *sandbox = given ?: &usual;
    return json_pack("{sb so so}", "off", sandbox->off, "writable",
                     texts_json(sandbox->writable, sandbox->n_writable), "network",
                     sandbox->has_network ? json_boolean(sandbox->network) : json_null());
}

static json_t *categories_json(const Pb__Config *config)
{
    json_t *categories = json_object();
    for (size_t i = 0; i < config->n_categories; i++) {
        const Pb__Category *category = config->categories[i];
        json_object_set_new(categories, category->name,
                            texts_json(category->patterns, category->n_patterns));
    }
    return categories;
}

static json_t *trace_json(const Pb__Trace *trace)
{
    return json_pack("{sI so so}", "min_time_ns", (json_int_t)trace->min_time_ns, "max_size_bytes",
                     known_json(trace->max_bytes), "also", texts_json(trace->also, trace->n_also));
}

static json_t *decision_json(const Pb__Config *config)
{
    const Pb__Decision *decision = config->decision;
    return json_pack("{ss so so si si so ss}", "rule",
                     decision->rule == PB__DECISION__RULE__MEDIAN3 ? "median3" : "paired",
                     "min_gain_pct", json_figure(100 * decision->min_gain), "false_accept_pct",
                     json_figure(100 * decision->false_accept), "min_pairs",
                     (int)decision->min_pairs, "max_pairs", (int)decision->max_pairs,
                     "final_time_ns", known_json(decision->final_ns), "pairing",
                     pairing_choice_name(config->pairing));
}

static json_t *hypotheses_json(const Pb__Config *config)
{
    const Pb__Proposer *proposer = config->proposer;
    return json_pack(
        "{so so so so so so so so so so}", "patches", json_text(config->patches), "proposer",
        json_text(proposer ? proposer->command : NULL), "proposer_timeout_ns",
        known_json(proposer ? proposer->timeout_ns : 0), "proposer_retries",
        proposer ? json_integer(proposer->retries) : json_null(), "max_proposals",
        proposer ? json_integer(proposer->max_proposals) : json_null(), "max_cost_usd",
        proposer && proposer->has_max_cost ? json_figure(proposer->max_cost) : json_null(),
        "candidates", proposer ? json_integer(proposer->candidates) : json_null(), "parallel",
        proposer ? json_integer(proposer->parallel) : json_null(), "notes",
        json_text(config->notes ? config->notes->path : NULL), "tunings",
        texts_json(config->tunings, config->n_tunings));
}

static json_t *hosts_json(const Pb__Config *config)
{
    json_t *hosts = json_object();
    for (const char *const *role = host_role_names; *role != NULL; role++) {
        json_object_set_new(hosts, *role, json_object());
    }
    for (size_t i = 0; i < config->n_hosts; i++) {
        const Pb__HostLabel *label = config->hosts[i];
        json_object_set_new(json_object_get(hosts, label->role), label->name,
                            json_text(label->value));
    }
    return hosts;
}

static json_t *knobs_json(const Pb__Search *search)
{
    json_t *knobs = json_object();
    for (size_t i = 0; search != NULL && i < search->n_knobs; i++) {
        const Pb__Knob *knob = search->knobs[i];
        json_object_set_new(knobs, knob->name,
                            json_pack("{so so so so}", "file", json_text(knob->file), "pattern",
                                      json_text(knob->pattern), "env", json_text(knob->env),
                                      "values", texts_json(knob->values, knob->n_values)));
    }
    return knobs;
}

json_t *config_to_json(const Pb__Config *config)
{
    json_t *whole = json_pack(
        "{so so so so so so so so so so so so}", "name", json_text(config->name), "build",
        build_json(config->build), "benchmark", benchmark_json(config->benchmark), "behavior",
        behavior_json(config->behavior), "protect", texts_json(config->protect, config->n_protect),
        "unprotect", texts_json(config->unprotect, config->n_unprotect), "categories",
        categories_json(config), "trace", trace_json(config->trace), "decision",
        decision_json(config), "hypotheses", hypotheses_json(config), "hosts", hosts_json(config),
        "sandbox", sandbox_json(config->sandbox));
    json_object_set_new(whole, "workloads", workloads_json(config));
    json_object_set_new(whole, "guards", guards_json(config));
    json_object_set_new(whole, "knobs", knobs_json(config->search));
    return whole;
}
