#include "project/config/sections.h"
#include "capture/kind.h"

#include "base/command/choice.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "project/config/hosts.h"
#include "project/config/keys.h"
#include "project/config/proposer.h"
#include "project/config/seed.h"
#include "project/config/service.h"
#include "project/config/tunings.h"
#include "run/benchmark/metric.h"
#include "run/benchmark/preset.h"
#include "wire/decision.h"

#include <pwd.h>
#include <string.h>

#define DEFAULT_BUILD_TIMEOUT_NS (3600 * NS_PER_SECOND)
#define DEFAULT_TRACE_MIN_TIME_NS (10 * NS_PER_US)
#define DEFAULT_TRACE_MAX_BYTES UINT64_C(1000000000)

static char *required(Setting setting, char *(*read)(Setting), const char *example)
{
    char *text = read(setting);
    if (text == NULL) {
        setting_fail(setting, "is missing; add it, as in\n  %.*s:\n    %s: %s",
                     (int)strcspn(setting.name, "."), setting.name, setting.key, example);
    }
    return text;
}

/* A path that names something in the file's folder or beside it, not the folder itself. */
static char *read_file_path(Setting setting)
{
    char *path = setting_path(setting);
    if (path != NULL &&
        (g_str_equal(path, ".") || g_str_equal(path, "..") || g_str_has_suffix(path, "/.."))) {
        setting_fail(setting, "names the project's own folder; give a path inside it");
    }
    return path;
}

static Pb__Build *read_build(Setting section)
{
    Pb__Build *build = arena_value(setting_arena(section), Pb__Build, PB__BUILD__INIT);
    build->command = required(setting_child(section, "command"), setting_text, "make");
    build->binary = required(setting_child(section, "binary"), read_file_path, "build/program");
    build->outputs =
        setting_list(setting_child(section, "outputs"), setting_path, &build->n_outputs);
    build->trace_command = setting_text(setting_child(section, "trace_command"));
    build->timeout_ns = setting_quantity(setting_child(section, "timeout"), units_parse_duration, 1,
                                         DEFAULT_BUILD_TIMEOUT_NS);
    return build;
}

static char *read_metric(Setting setting)
{
    const char *word = setting_text(setting);
    if (word != NULL && g_ascii_strcasecmp(word, METRIC_WALL) == 0) {
        return METRIC_WALL;
    }
    const Preset *preset = word != NULL ? preset_find(word) : NULL;
    return preset != NULL ? (char *)preset_name(preset)
                          : config_read_pattern(setting, metric_check) ?: METRIC_DEFAULT;
}

static void read_fixed_duration(Setting setting, Pb__Benchmark *benchmark)
{
    const Preset *preset = benchmark->metric != NULL ? preset_find(benchmark->metric) : NULL;
    bool is_fixed = false;
    const bool is_told = preset != NULL && benchmark->run != NULL &&
                         preset_tells_duration(preset, benchmark->run, &is_fixed);
    benchmark->has_fixed_duration = setting_is_set(setting) || is_told;
    benchmark->fixed_duration = setting_flag(setting, is_told && is_fixed);
}

static Pb__Variable *read_variable(Setting setting, bool is_assignment)
{
    Pb__Variable *variable = arena_value(setting_arena(setting), Pb__Variable, PB__VARIABLE__INIT);
    setting_doubt_comment(setting);
    char *text = setting_exact_text(setting);
    char *equals = is_assignment && text != NULL ? strchr(text, '=') : NULL;
    if (equals != NULL) {
        *equals = '\0';
        variable->name = text;
        variable->value = equals + 1;
    } else {
        variable->name = is_assignment ? "" : (char *)setting.key;
        variable->value = text != NULL || is_assignment ? text : (char *)setting.value->text;
    }
    if (!g_regex_match_simple("^[A-Za-z_][\\w.-]*$", variable->name, 0, 0)) {
        setting_fail(setting, "must give each variable as `NAME: value`, as in {RUST_LOG: warn}");
    }
    return variable;
}

/* A section, or a list of NAME=value. */
static void read_environment(Setting setting, Pb__Benchmark *benchmark)
{
    const bool is_list = setting_is_set(setting) && setting.value->kind == NODE_LIST;
    benchmark->n_env =
        is_list ? setting.value->count : setting_count_keys(setting, "  env: {RUST_LOG: warn}");
    benchmark->env = arena_array(setting_arena(setting), Pb__Variable *, benchmark->n_env);
    for (unsigned i = 0; i < benchmark->n_env; i++) {
        benchmark->env[i] = read_variable(setting_at(setting, i), is_list);
    }
}

static char *expand_home(const char *path)
{
    const size_t length = strcspn(path, "/");
    if (*path != '~') {
        return g_strdup(path);
    }
    g_autofree char *user = g_strndup(path + 1, length - 1);
    const struct passwd *account = length > 1 ? getpwnam(user) : NULL;
    if (length > 1 && account == NULL) {
        return g_strdup(path);
    }
    return g_strconcat(account != NULL ? account->pw_dir : g_get_home_dir(), path + length, NULL);
}

static Pb__Fixture *read_fixture(Setting setting)
{
    Pb__Fixture *fixture = arena_value(setting_arena(setting), Pb__Fixture, PB__FIXTURE__INIT);
    Setting name = setting;
    name.value = &(Node){.kind = NODE_TEXT, .text = setting.key};
    fixture->name = read_file_path(name);
    const char *source = setting_text(setting);
    if (fixture->name == NULL || source == NULL) {
        setting_fail(setting, "needs a name and a source, as in `state: ~/snapshots/today`");
        return fixture;
    }
    g_autofree char *expanded = expand_home(source);
    fixture->source =
        arena_keep(setting_arena(setting),
                   g_canonicalize_filename(expanded, setting.settings->folder), g_free);
    if (!g_file_test(fixture->source, G_FILE_TEST_EXISTS)) {
        setting_warn(setting, "is %s, which does not exist; a session cannot start without it",
                     fixture->source);
    }
    return fixture;
}

static void read_fixtures(Setting section, Pb__Benchmark *benchmark)
{
    benchmark->n_fixtures = setting_count_keys(section, "  fixtures: {state: ~/snapshots/today}");
    benchmark->fixtures = arena_array(setting_arena(section), Pb__Fixture *, benchmark->n_fixtures);
    for (unsigned i = 0; i < benchmark->n_fixtures; i++) {
        benchmark->fixtures[i] = read_fixture(setting_at(section, i));
    }
}

static Pb__Benchmark *read_benchmark(Setting section)
{
    Pb__Benchmark *benchmark =
        arena_value(setting_arena(section), Pb__Benchmark, PB__BENCHMARK__INIT);
    benchmark->run =
        required(setting_child(section, "run"), config_read_line, "'{binary} --bench'");
    char *trace_run = config_read_line(setting_child(section, "trace_run"));
    benchmark->trace_run = trace_run != NULL ? trace_run : benchmark->run;
    benchmark->train_run = config_read_line(setting_child(section, "train_run"));
    benchmark->metric = read_metric(setting_child(section, "metric"));
    benchmark->transactions =
        setting_quantity(setting_child(section, "transactions"), units_parse_count, 1,
                         g_strcmp0(benchmark->metric, METRIC_WALL) == 0 ? 1 : 0);
    benchmark->trace_transactions = setting_quantity(setting_child(section, "trace_transactions"),
                                                     units_parse_count, 1, benchmark->transactions);
    benchmark->timeout_ns =
        setting_quantity(setting_child(section, "timeout"), units_parse_duration, 1, 0);
    benchmark->has_timeout_ns = benchmark->timeout_ns > 0;
    benchmark->prepare = setting_text(setting_child(section, "prepare"));
    read_fixed_duration(setting_child(section, "fixed_duration"), benchmark);
    read_environment(setting_child(section, "env"), benchmark);
    read_fixtures(setting_child(section, "fixtures"), benchmark);
    config_service_read(section, benchmark);
    return benchmark;
}

static Pb__Behavior *read_behavior(Setting section)
{
    Pb__Behavior *behavior = arena_value(setting_arena(section), Pb__Behavior, PB__BEHAVIOR__INIT);
    const Setting digest = setting_child(section, "digest");
    behavior->digest = config_read_pattern(digest, digest_check);
    behavior->files =
        setting_list(setting_child(section, "files"), read_file_path, &behavior->n_files);
    behavior->verify = setting_text(setting_child(section, "verify"));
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

static Pb__Trace *read_trace(Setting section)
{
    Pb__Trace *trace = arena_value(setting_arena(section), Pb__Trace, PB__TRACE__INIT);
    trace->min_time_ns = setting_quantity(setting_child(section, "min_time"), units_parse_duration,
                                          0, DEFAULT_TRACE_MIN_TIME_NS);
    trace->max_bytes = setting_quantity(setting_child(section, "max_size"), units_parse_bytes, 1,
                                        DEFAULT_TRACE_MAX_BYTES);
    trace->also = setting_list(setting_child(section, "also"), read_extra_kind, &trace->n_also);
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

static unsigned read_pairs(Setting setting, unsigned least, unsigned fallback)
{
    const uint64_t pairs = setting_quantity(setting, units_parse_count, least, fallback);
    if (pairs > DECISION_MOST_PAIRS) {
        setting_fail(setting, "may be at most %u", DECISION_MOST_PAIRS);
    }
    return (unsigned)pairs;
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
    rules.min_pairs = read_pairs(min_pairs, 0, rules.min_pairs);
    rules.max_pairs = read_pairs(max_pairs, 1, MAX(rules.max_pairs, rules.min_pairs));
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
    return decision;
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
    config->benchmark = read_benchmark(setting_child(top, "benchmark"));
    config->behavior = read_behavior(setting_child(top, "behavior"));
    config_seed_read(top);
    config->protect = setting_list(setting_child(top, "protect"), setting_path, &config->n_protect);
    config->unprotect =
        setting_list(setting_child(top, "unprotect"), setting_path, &config->n_unprotect);
    config_sections_read_categories(top);
    config->trace = read_trace(setting_child(top, "trace"));
    config->decision = read_decision(setting_child(top, "decision"));
    config->patches = setting_path(setting_child(setting_child(top, "hypotheses"), "patches"));
    config_tunings_read(setting_child(top, "hypotheses"));
    config_proposer_read(setting_child(top, "hypotheses"));
    config_hosts_read(setting_child(top, "hosts"));
}
