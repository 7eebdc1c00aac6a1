#include "project/config/sections.h"

#include "base/command/choice.h"
#include "base/files.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "capture/kind.h"
#include "loop/names.h"
#include "run/benchmark/goal.h"
#include "run/benchmark/metric.h"
#include "run/benchmark/pairing.h"
#include "wire/decision.h"

#define DEFAULT_BUILD_TIMEOUT_NS (3600 * NS_PER_SECOND)
#define DEFAULT_TRACE_MIN_TIME_NS (10 * NS_PER_US)
#define DEFAULT_TRACE_MAX_BYTES UINT64_C(1000000000)
#define DEFAULT_PROPOSER_TIMEOUT_NS (NS_PER_SECOND * 60 * 20)
#define HOSTS_EXAMPLE "  hosts:\n    measure: {pool: quiet}"

enum {
    DEFAULT_RETRIES = 2,
    DEFAULT_MAX_PROPOSALS = 10,
    LARGEST_COUNT = 10000,
    MOST_RIVALS = 16,
    NOTES_MAX_BYTES = 200 * 1000,
};

/* A script needs no command, and may be named as the binary or not. A command must leave a run
 * something: the binary, or outputs for an interpreter to read. */
static Pb__Build *read_build(Setting section)
{
    Pb__Build *build = arena_value(setting_arena(section), Pb__Build, PB__BUILD__INIT);
    const Setting command = setting_child(section, "command");
    const Setting binary = setting_child(section, "binary");
    build->outputs =
        setting_list(setting_child(section, "outputs"), setting_path, &build->n_outputs);
    build->trace_command = setting_text(setting_child(section, "trace_command"));
    build->command = build->n_outputs > 0 || build->trace_command != NULL
                         ? setting_required(command, setting_text, "make")
                         : setting_text(command);
    build->binary = build->command != NULL && build->n_outputs == 0
                        ? setting_required(binary, setting_inner_path, "build/program")
                        : setting_inner_path(binary);
    build->command = build->command ?: "";
    build->binary = build->binary ?: "";
    build->timeout_ns = setting_quantity(setting_child(section, "timeout"), units_parse_duration, 1,
                                         DEFAULT_BUILD_TIMEOUT_NS);
    return build;
}

static char *read_sanitizer(Setting item)
{
    static const char *const names[] = {"address", "undefined", "thread", NULL};
    const char *word = setting_text(item);
    for (const char *const *name = names; word != NULL && *name != NULL; name++) {
        if (g_ascii_strcasecmp(word, *name) == 0) {
            return (char *)*name;
        }
    }
    if (word != NULL) {
        setting_fail(item,
                     "must be true, false, or a list of address, undefined and thread, not '%s'%s",
                     word, choice_hint(word, names).text);
    }
    return NULL;
}

static void read_sanitizers(Setting setting, Pb__Behavior *behavior)
{
    const bool is_flag = !setting_is_set(setting) || setting_is_flag(setting);
    if (is_flag && setting_flag(setting, true)) {
        return;
    }
    size_t count = 0;
    const char *const *names =
        is_flag ? (const char *const[]){NULL}
                : (const char *const *)setting_list(setting, read_sanitizer, &count);
    behavior->has_sanitize_address = behavior->has_sanitize_undefined =
        behavior->has_sanitize_thread = true;
    behavior->sanitize_address = g_strv_contains(names, "address");
    behavior->sanitize_undefined = g_strv_contains(names, "undefined");
    behavior->sanitize_thread = g_strv_contains(names, "thread");
}

static Pb__Behavior *read_behavior(Setting section)
{
    Pb__Behavior *behavior = arena_value(setting_arena(section), Pb__Behavior, PB__BEHAVIOR__INIT);
    const Setting digest = setting_child(section, "digest");
    behavior->digest = setting_pattern(digest, digest_check);
    behavior->files =
        setting_list(setting_child(section, "files"), setting_inner_path, &behavior->n_files);
    behavior->verify = config_command_read(setting_child(section, "verify"));
    read_sanitizers(setting_child(section, "sanitizers"), behavior);
    if (behavior->digest == NULL && behavior->n_files == 0 && behavior->verify == NULL &&
        !config_keys_is_unchecked(section)) {
        setting_fail(section,
                     "needs a check, or a patch that is faster because it is wrong would be "
                     "accepted. Give at least one of\n"
                     "  behavior:\n"
                     "    digest: 'Result: (\\w+)'  # output that must not change\n"
                     "    files: [out/result.bin]  # files that must not change\n"
                     "    verify: make test        # a command that must pass\n"
                     "or write `behavior: unchecked`");
    }
    return behavior;
}

static char *read_writable(Setting item)
{
    char *path = setting_text(item);
    if (path != NULL && !text_matches("^(~/|/+[^/])", path)) {
        setting_fail(item,
                     "takes paths that start with / or ~/, such as ~/.ccache, not '%s'; a "
                     "command's own folder is writable anyway, and `sandbox: off` frees all",
                     path);
    }
    return path;
}

static Pb__Sandbox *read_sandbox(Setting section)
{
    Pb__Sandbox *sandbox = arena_value(setting_arena(section), Pb__Sandbox, PB__SANDBOX__INIT);
    if (setting_is_flag(section)) {
        sandbox->has_off = sandbox->off = !setting_flag(section, true);
        return sandbox;
    }
    const Setting network = setting_child(section, "network");
    sandbox->writable =
        setting_list(setting_child(section, "writable"), read_writable, &sandbox->n_writable);
    sandbox->has_network = setting_is_set(network);
    sandbox->network = setting_flag(network, false);
    return sandbox;
}

static char *read_extra_kind(Setting item)
{
    const char *name = setting_text(item);
    if (name == NULL) {
        return NULL;
    }
    const CaptureKind *kind = capture_kind_find(name, NULL);
    if (kind == NULL || !kind->joins_sessions) {
        setting_fail(item, "takes offcpu and memory, as in [offcpu, memory], not '%s'%s", name,
                     kind != NULL
                         ? "; `perfctl profile` records the other kinds"
                         : choice_hint(name, (const char *const[]){"offcpu", "memory", NULL}).text);
        return NULL;
    }
    return arena_text(setting_arena(item), kind->name);
}

static Pb__Trace *read_trace(Setting section, const Pb__Benchmark *benchmark)
{
    Pb__Trace *trace = arena_value(setting_arena(section), Pb__Trace, PB__TRACE__INIT);
    trace->min_time_ns = setting_quantity(setting_child(section, "min_time"), units_parse_duration,
                                          0, DEFAULT_TRACE_MIN_TIME_NS);
    trace->max_bytes = setting_quantity(setting_child(section, "max_size"), units_parse_bytes, 1,
                                        DEFAULT_TRACE_MAX_BYTES);
    trace->also = setting_list(setting_child(section, "also"), read_extra_kind, &trace->n_also);
    if (setting_child(section, "also").value == NULL && goal_kind(benchmark->goal) == GOAL_MEMORY) {
        trace->also[trace->n_also++] = "memory";
    }
    return trace;
}

static Rule read_rule(Setting setting)
{
    const char *word = setting_text(setting);
    if (word != NULL && g_ascii_strcasecmp(word, "median3") == 0) {
        setting_warn(setting, ": %s", median3_warning);
        return RULE_MEDIAN3;
    }
    if (word != NULL && g_ascii_strcasecmp(word, "paired") != 0) {
        setting_fail(setting, "must be paired or median3, not '%s'%s", word,
                     choice_hint(word, (const char *const[]){"paired", "median3", NULL}).text);
    }
    return RULE_PAIRED;
}

static Decision read_decision_rules(Setting section)
{
    const Setting false_accept = setting_child(section, "false_accept");
    const Setting min_pairs = setting_child(section, "min_pairs");
    const Setting max_pairs = setting_child(section, "max_pairs");
    Decision rules = DECISION_DEFAULT;
    rules.rule = read_rule(setting_child(section, "rule"));
    rules.min_gain = setting_percent(setting_child(section, "min_gain"), rules.min_gain);
    rules.false_accept = setting_percent(false_accept, rules.false_accept);
    rules.min_pairs = setting_count(min_pairs, 0, DECISION_MOST_PAIRS, rules.min_pairs);
    rules.max_pairs =
        setting_count(max_pairs, 1, DECISION_MOST_PAIRS, MAX(rules.max_pairs, rules.min_pairs));
    if (!(rules.false_accept > 0 && rules.false_accept < 0.5)) {
        setting_fail(false_accept, "must be above 0%% and below 50%%; 1%% is usual");
    } else if (rules.min_pairs > rules.max_pairs) {
        setting_fail(min_pairs, "is above max_pairs (%u); lower it, or raise that",
                     rules.max_pairs);
    } else if (section.settings->error == NULL && rules.rule == RULE_PAIRED &&
               rules.max_pairs < verdict_fewest_pairs(&rules)) {
        setting_warn(max_pairs,
                     "is too few for any verdict, so no patch can be accepted; give %u or more",
                     verdict_fewest_pairs(&rules));
    }
    return rules;
}

static Pb__Decision *read_decision(Setting section)
{
    const Decision rules = read_decision_rules(section);
    Pb__Decision *decision = arena_value(setting_arena(section), Pb__Decision, PB__DECISION__INIT);
    *decision = decision_to_message(&rules);
    const Setting final_time = setting_child(section, "final_time");
    decision->final_ns = setting_quantity(final_time, units_parse_duration, 1, 0);
    decision->has_final_ns = decision->final_ns > 0;
    return decision;
}

static void read_pairing(Setting setting, Pb__Config *config)
{
    g_autoptr(GError) error = NULL;
    config->has_pairing = setting_text(setting) != NULL;
    if (!pairing_choice_read("", setting_text(setting), &config->pairing, &error)) {
        setting_fail(setting, "%s", g_strchug(error->message));
    }
}

static Pb__Proposer *read_proposer(Setting hypotheses)
{
    const Setting command = setting_child(hypotheses, "proposer");
    Pb__Proposer *proposer = arena_value(setting_arena(command), Pb__Proposer, PB__PROPOSER__INIT);
    proposer->command = setting_text(command);
    proposer->timeout_ns = setting_quantity(setting_child(hypotheses, "proposer_timeout"),
                                            units_parse_duration, 1, DEFAULT_PROPOSER_TIMEOUT_NS);
    proposer->retries = setting_count(setting_child(hypotheses, "proposer_retries"), 0,
                                      LARGEST_COUNT, DEFAULT_RETRIES);
    proposer->has_candidates = proposer->has_parallel = true;
    proposer->candidates =
        setting_count(setting_child(hypotheses, "candidates"), 1, MOST_RIVALS, 1);
    proposer->parallel = setting_count(setting_child(hypotheses, "parallel"), 1, MOST_RIVALS, 1);
    proposer->max_proposals =
        setting_count(setting_child(hypotheses, "max_proposals"), 0, LARGEST_COUNT,
                      DEFAULT_MAX_PROPOSALS * proposer->candidates);
    const Setting cost = setting_child(hypotheses, "max_cost");
    GError *cause = NULL;
    proposer->has_max_cost = setting_text(cost) != NULL &&
                             units_parse_dollars(setting_text(cost), &proposer->max_cost, &cause);
    setting_take_error(cost, &cause);
    if (proposer->command == NULL) {
        return NULL;
    }
    if (strstr(proposer->command, "${brief}") || strstr(proposer->command, "{{brief}}")) {
        setting_fail(command, "must name the brief as {brief}, with one pair of braces and no $");
    }
    return proposer;
}

static Pb__Notes *read_notes(Setting setting)
{
    Pb__Notes *notes = arena_value(setting_arena(setting), Pb__Notes, PB__NOTES__INIT);
    notes->path = setting_path(setting);
    if (notes->path == NULL) {
        return NULL;
    }
    g_autofree char *path = g_canonicalize_filename(notes->path, setting.settings->folder);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        setting_warn(setting, "must name a file, and %s is none; briefs will have no notes", path);
        return notes;
    }
    GError *cause = NULL;
    notes->text =
        arena_keep(setting_arena(setting), files_read_text(path, NOTES_MAX_BYTES, &cause), g_free);
    setting_take_error(setting, &cause);
    return notes;
}

static void check_role(Setting role)
{
    if (g_strv_contains(host_role_names, role.key)) {
        return;
    }
    const char *nearest = text_nearest(role.key, host_role_names);
    if (nearest != NULL) {
        setting_fail(role, "is not a role; did you mean `%s`?", nearest);
    } else {
        setting_fail(role, "is not a role; put labels under build, measure or trace, as in\n%s",
                     HOSTS_EXAMPLE);
    }
}

static Pb__HostLabel *read_label(Setting role, Setting setting)
{
    Arena *arena = setting_arena(role);
    Pb__HostLabel *label = arena_value(arena, Pb__HostLabel, PB__HOST_LABEL__INIT);
    label->role = arena_text(arena, role.key);
    label->name = arena_text(arena, setting.key);
    label->value = setting_text(setting);
    if (strchr(label->name, '=') != NULL || label->value == NULL) {
        setting_fail(setting, "needs a name, a colon and a value, as in\n%s", HOSTS_EXAMPLE);
    }
    return label;
}

static void read_hosts(Setting section)
{
    GPtrArray *labels = arena_list(setting_arena(section));
    const unsigned roles = setting_count_keys(section, HOSTS_EXAMPLE);
    for (unsigned i = 0; i < roles; i++) {
        const Setting role = setting_at(section, i);
        check_role(role);
        const unsigned count = setting_count_keys(role, HOSTS_EXAMPLE);
        for (unsigned j = 0; j < count; j++) {
            g_ptr_array_add(labels, read_label(role, setting_at(role, j)));
        }
    }
    Pb__Config *config = section.settings->file->config;
    config->hosts = (Pb__HostLabel **)labels->pdata;
    config->n_hosts = labels->len;
}

void config_sections_read_categories(Setting top)
{
    Pb__Config *config = top.settings->file->config;
    const Setting section = setting_child(top, "categories");
    config->n_categories =
        setting_count_keys(section, "  categories:\n    Hashing: [\"*sha256*\"]");
    config->categories = arena_array(setting_arena(top), Pb__Category *, config->n_categories);
    for (unsigned i = 0; i < config->n_categories; i++) {
        const Setting setting = setting_at(section, i);
        Pb__Category *category = arena_value(setting_arena(top), Pb__Category, PB__CATEGORY__INIT);
        category->name = arena_keep(setting_arena(top), text_one_line(setting.key), g_free);
        category->patterns = setting_list(setting, setting_text, &category->n_patterns);
        if (category->n_patterns == 0 || *category->name == '\0') {
            setting_fail(setting, "needs a name and patterns of function names, as in\n"
                                  "  Hashing: [\"*sha256*\"]");
        }
        config->categories[i] = category;
    }
}

void config_sections_read(Setting top)
{
    config_keys_check(top);
    if (top.settings->error != NULL) {
        return;
    }
    Pb__Config *config = top.settings->file->config;
    const char *name = setting_text(setting_child(top, "name"));
    g_autofree char *folder_name = g_path_get_basename(top.settings->folder);
    config->name =
        arena_keep(setting_arena(top), text_one_line(name != NULL ? name : folder_name), g_free);
    config->build = read_build(setting_child(top, "build"));
    config->benchmark = config_benchmark_read(setting_child(top, "benchmark"));
    config->behavior = read_behavior(setting_child(top, "behavior"));
    config_workloads_read(top);
    config_guards_read(top);
    config_seed_read(top);
    config->sandbox = read_sandbox(setting_child(top, "sandbox"));
    config->protect = setting_list(setting_child(top, "protect"), setting_path, &config->n_protect);
    config->unprotect =
        setting_list(setting_child(top, "unprotect"), setting_path, &config->n_unprotect);
    config_sections_read_categories(top);
    config->trace = read_trace(setting_child(top, "trace"), config->benchmark);
    config->decision = read_decision(setting_child(top, "decision"));
    read_pairing(setting_child(setting_child(top, "decision"), "pairing"), config);
    const Setting hypotheses = setting_child(top, "hypotheses");
    config->patches = setting_path(setting_child(hypotheses, "patches"));
    config_tunings_read(hypotheses);
    config->proposer = read_proposer(hypotheses);
    config->notes = read_notes(setting_child(hypotheses, "notes"));
    config->search = config_knobs_read(setting_child(top, "knobs"));
    read_hosts(setting_child(top, "hosts"));
}
