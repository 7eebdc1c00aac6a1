#include "project/config/sections.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "project/program.h"
#include "run/benchmark/goal.h"
#include "run/benchmark/preset.h"
#include "run/benchmark/seed.h"
#include "run/server/service.h"
#include "wire/workloads.h"

#include <pwd.h>

#define DEFAULT_SERVICE_TIMEOUT_NS (60 * NS_PER_SECOND)

static bool mentions(const char *text, const char *placeholder)
{
    return text != NULL && strstr(text, placeholder) != NULL;
}

static const char *const PLACEHOLDERS[] = {"binary", "port", "seed", NULL};

/* Only a warning, since braces may be the shell's or the program's own. */
static void doubt_braces(Setting setting, const char *line)
{
    g_auto(GStrv) braced =
        text_find_all("(?<![$%])\\{ *([A-Za-z]{3,20}) *\\}", span_of(line ?: ""));
    for (char **typed = braced; *typed != NULL; typed++) {
        g_autofree char *word = g_ascii_strdown(*typed, -1);
        const char *meant = text_nearest(word, PLACEHOLDERS) ?: "";
        g_autofree char *placeholder = g_strdup_printf("{%s}", meant);
        /* With a letter of its own it is another word, such as {host} or {speed}. */
        if (word[strspn(word, meant)] == '\0' && !mentions(line, placeholder)) {
            setting_warn(setting, "has `%s` in braces, which stays as typed; did you mean %s?",
                         *typed, placeholder);
            return;
        }
    }
}

char *config_command_read(Setting setting)
{
    char *line = setting_text(setting);
    if (mentions(line, "{binary}") && *setting.settings->file->config->build->binary == '\0') {
        setting_fail(setting, "has {binary}, but build.binary is missing; add it, as in\n"
                              "  build:\n    command: make\n    binary: build/program");
    }
    return line;
}

/* A line that may name {binary}. NULL if it is not set. */
static char *read_line(Setting setting)
{
    char *line = config_command_read(setting);
    doubt_braces(setting, line);
    for (size_t i = 0; PLACEHOLDERS[i] != NULL; i++) {
        g_autofree char *as_variable = g_strdup_printf("${%s}", PLACEHOLDERS[i]);
        g_autofree char *as_template = g_strdup_printf("{{%s}}", PLACEHOLDERS[i]);
        g_autofree char *assignment = g_strdup_printf("%s=", PLACEHOLDERS[i]);
        if ((mentions(line, as_variable) && !mentions(line, assignment)) ||
            mentions(line, as_template)) {
            setting_fail(setting, "must name the %s as {%s}, with one pair of braces and no $",
                         i == 0 ? "program" : PLACEHOLDERS[i], PLACEHOLDERS[i]);
        }
    }
    return line;
}

static void expect_binary(Setting setting)
{
    const bool is_traced = config_builds_binary(setting.settings->file->config) &&
                           !g_str_has_prefix(setting.name, "workloads.");
    if (is_traced && setting_is_set(setting) && !mentions(setting_text(setting), "{binary}")) {
        setting_warn(
            setting,
            "does not mention {binary}, so no tracer can be put around the program: its "
            "profile will have no call counts. Write {binary} where the program is started.");
    }
}

static void check_without_service(Setting section)
{
    static const char *const keys[] = {"run", "trace_run", "train_run"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const Setting setting = setting_child(section, keys[i]);
        const char *line = setting_text(setting);
        if (mentions(line, PORT_PLACEHOLDER) && !mentions(line, "$" PORT_PLACEHOLDER)) {
            setting_fail(setting, "has {port}, but no server to listen there; add\n"
                                  "  service:\n    command: '{binary} --port {port}'");
        }
        expect_binary(setting);
    }
}

static bool server_is_told_port(const Pb__Benchmark *benchmark)
{
    bool told = mentions(benchmark->service->command, PORT_PLACEHOLDER) ||
                mentions(benchmark->prepare, PORT_PLACEHOLDER);
    for (size_t i = 0; i < benchmark->n_env; i++) {
        told = told || mentions(benchmark->env[i]->value, PORT_PLACEHOLDER);
    }
    return told;
}

static void check_port(Setting command, const Pb__Benchmark *benchmark)
{
    if (server_is_told_port(benchmark)) {
        return;
    }
    if (mentions(benchmark->run, PORT_PLACEHOLDER)) {
        setting_fail(command, "lacks the {port} that benchmark.run connects to; pass it, as in "
                              "'{binary} --port {port}', or set it in benchmark.env");
    } else if (benchmark->service->ready == NULL) {
        setting_fail(command,
                     "has no {port} to wait for; pass one, as in '{binary} --port {port}', "
                     "or give `ready`, a pattern that the server prints when it is");
    }
}

static char *read_stop(Setting setting)
{
    char *stop = read_line(setting);
    if (stop != NULL && service_signal(stop) == 0 && text_matches("^(SIG\\w+|-?\\d+)$", stop)) {
        setting_fail(setting, "must be a signal's name, such as SIGINT, or a command; not '%s'",
                     stop);
    }
    return stop;
}

/* Once the rest of the benchmark is read. Checks that {binary} and {port} stand where they are of
 * use, with a service or without. */
static void read_service(Setting section, Pb__Benchmark *benchmark)
{
    const Setting setting = setting_child(section, "service");
    if (!setting_is_set(setting)) {
        check_without_service(section);
        return;
    }
    const Setting command = setting_child(setting, "command");
    const Setting ready = setting_child(setting, "ready");
    Pb__Service *service = arena_value(setting_arena(setting), Pb__Service, PB__SERVICE__INIT);
    benchmark->service = service;
    service->command = read_line(command);
    if (service->command == NULL) {
        setting_fail(command, "is missing; add it, as in\n  service:\n"
                              "    command: '{binary} --port {port}'");
    }
    service->ready = setting_pattern(ready, digest_check);
    service->stop = read_stop(setting_child(setting, "stop"));
    service->timeout_ns = setting_quantity(
        setting_child(setting, "timeout"), units_parse_duration, 1,
        benchmark->has_timeout_ns ? benchmark->timeout_ns : DEFAULT_SERVICE_TIMEOUT_NS);
    check_port(command, benchmark);
    expect_binary(command);
}

static char *read_metric(Setting setting)
{
    const char *word = setting_text(setting);
    if (word != NULL && g_ascii_strcasecmp(word, METRIC_WALL) == 0) {
        return METRIC_WALL;
    }
    const Preset *preset = word != NULL ? preset_find(word) : NULL;
    return preset != NULL ? (char *)preset->name
                          : setting_pattern(setting, metric_check) ?: METRIC_DEFAULT;
}

static void read_goal(Setting section, Pb__Benchmark *benchmark)
{
    const Setting goal = setting_child(section, "goal");
    const Setting better = setting_child(section, "better");
    g_autoptr(GError) cause = NULL;
    preset_check_command(benchmark->run ?: "", &cause);
    setting_take_error(setting_child(section, "run"), &cause);
    benchmark->goal = setting_text(goal);
    goal_check(benchmark->goal, benchmark->metric, &cause);
    setting_take_error(goal, &cause);
    Better direction = BETTER_HIGHER;
    benchmark->has_lower_is_better = setting_is_set(better);
    better_read(setting_text(better), benchmark->metric, &direction, &cause);
    setting_take_error(better, &cause);
    benchmark->lower_is_better = direction == BETTER_LOWER;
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
    fixture->name = setting_inner_path(name);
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

Pb__Benchmark *config_benchmark_read(Setting section)
{
    Pb__Benchmark *benchmark =
        arena_value(setting_arena(section), Pb__Benchmark, PB__BENCHMARK__INIT);
    benchmark->run =
        setting_required(setting_child(section, "run"), read_line, "'{binary} --bench'");
    char *trace_run = read_line(setting_child(section, "trace_run"));
    benchmark->trace_run = trace_run != NULL ? trace_run : benchmark->run;
    benchmark->train_run = read_line(setting_child(section, "train_run"));
    benchmark->metric = read_metric(setting_child(section, "metric"));
    read_goal(section, benchmark);
    benchmark->transactions =
        setting_quantity(setting_child(section, "transactions"), units_parse_count, 1,
                         g_strcmp0(benchmark->metric, METRIC_WALL) == 0 ? 1 : 0);
    benchmark->trace_transactions = setting_quantity(setting_child(section, "trace_transactions"),
                                                     units_parse_count, 1, benchmark->transactions);
    benchmark->timeout_ns =
        setting_quantity(setting_child(section, "timeout"), units_parse_duration, 1, 0);
    benchmark->has_timeout_ns = benchmark->timeout_ns > 0;
    benchmark->prepare = config_command_read(setting_child(section, "prepare"));
    read_fixed_duration(setting_child(section, "fixed_duration"), benchmark);
    read_environment(setting_child(section, "env"), benchmark);
    read_fixtures(setting_child(section, "fixtures"), benchmark);
    read_service(section, benchmark);
    return benchmark;
}

static bool reaches_runs(const Pb__Benchmark *benchmark)
{
    bool reaches = seed_is_mentioned(benchmark->run) || seed_is_mentioned(benchmark->prepare) ||
                   (benchmark->service != NULL && seed_is_mentioned(benchmark->service->command));
    for (size_t i = 0; i < benchmark->n_env; i++) {
        reaches = reaches || seed_is_mentioned(benchmark->env[i]->value);
    }
    return reaches;
}

static void set_seeds(const Pb__Config *config, Pb__Benchmark *benchmark)
{
    if (reaches_runs(benchmark)) {
        benchmark->seeds = PB__BENCHMARK__SEEDS__FRESH_INPUTS;
    } else if (seed_is_mentioned(benchmark->trace_run) || seed_is_mentioned(benchmark->train_run) ||
               seed_is_mentioned(config->behavior->verify)) {
        benchmark->seeds = PB__BENCHMARK__SEEDS__OUTSIDE_RUNS;
    }
    benchmark->has_seeds = benchmark->seeds != PB__BENCHMARK__SEEDS__NONE;
}

void config_seed_read(Setting top)
{
    const Pb__Config *config = top.settings->file->config;
    const Setting build = setting_child(setting_child(top, "build"), "command");
    if (seed_is_mentioned(config->build->command)) {
        setting_fail(build, "cannot have the seed, since one build serves every run; make the "
                            "input in benchmark.prepare");
    }
    for (size_t i = 0; i <= config->n_workloads; i++) {
        set_seeds(config, workloads_at(config, i));
    }
}
