#include "project/config/service.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "run/benchmark/metric.h"
#include "run/server/service.h"

#include <string.h>

#define DEFAULT_SERVICE_TIMEOUT_NS (60 * NS_PER_SECOND)

static bool mentions(const char *text, const char *placeholder)
{
    return text != NULL && strstr(text, placeholder) != NULL;
}

static const char *const PLACEHOLDERS[] = {"binary", "port", "seed", NULL};

/* Only a warning, since braces may be the shell's or the program's own. */
static void doubt_braces(Setting setting, const char *line)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("(?<![$%])\\{ *([A-Za-z]{3,20}) *\\}", line ?: "", G_REGEX_RAW, 0);
    for (size_t i = 1; parts[i - 1] != NULL && parts[i] != NULL; i += 2) {
        g_autofree char *word = g_ascii_strdown(parts[i], -1);
        const char *meant = text_nearest(word, PLACEHOLDERS) ?: "";
        g_autofree char *placeholder = g_strdup_printf("{%s}", meant);
        /* With a letter of its own it is another word, such as {host} or {speed}. */
        if (word[strspn(word, meant)] == '\0' && !mentions(line, placeholder)) {
            setting_warn(setting, "has `%s` in braces, which stays as typed; did you mean %s?",
                         parts[i], placeholder);
            return;
        }
    }
}

char *config_read_line(Setting setting)
{
    char *line = setting_text(setting);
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

char *config_read_pattern(Setting setting, bool (*check)(const char *, GError **))
{
    setting_doubt_comment(setting);
    char *pattern = setting_text(setting) != NULL ? setting_exact_text(setting) : NULL;
    GError *cause = NULL;
    if (pattern != NULL && strchr(pattern, '\b') != NULL) {
        setting_fail(setting, "holds a backspace, which is what \\b means in double quotes; use "
                              "single quotes");
    }
    if (pattern != NULL && !check(pattern, &cause)) {
        setting_take_error(setting, &cause);
    }
    return pattern;
}

static void expect_binary(Setting setting)
{
    if (setting_is_set(setting) && !mentions(setting_text(setting), "{binary}")) {
        setting_warn(setting,
                     "does not mention {binary}, so no tracer can be put around the program: there "
                     "will be no profile, leads or flame graphs, and patches are judged on TPS and "
                     "behavior alone. Write {binary} where the program is started.");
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
    char *stop = config_read_line(setting);
    if (stop != NULL && service_signal(stop) == 0 &&
        g_regex_match_simple("^(SIG\\w+|-?\\d+)$", stop, G_REGEX_RAW, 0)) {
        setting_fail(setting, "must be a signal's name, such as SIGINT, or a command; not '%s'",
                     stop);
    }
    return stop;
}

void config_service_read(Setting section, Pb__Benchmark *benchmark)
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
    service->command = config_read_line(command);
    if (service->command == NULL) {
        setting_fail(command, "is missing; add it, as in\n  service:\n"
                              "    command: '{binary} --port {port}'");
    }
    service->ready = config_read_pattern(ready, digest_check);
    service->stop = read_stop(setting_child(setting, "stop"));
    service->timeout_ns = setting_quantity(
        setting_child(setting, "timeout"), units_parse_duration, 1,
        benchmark->has_timeout_ns ? benchmark->timeout_ns : DEFAULT_SERVICE_TIMEOUT_NS);
    check_port(command, benchmark);
    expect_binary(command);
}
