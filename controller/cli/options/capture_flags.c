#include "cli/options/capture_flags.h"

#include "base/text/units.h"

#include <string.h>

#define USUAL_DURATION_NS (30 * NS_PER_SECOND)
#define USUAL_MAX_BYTES UINT64_C(2000000000)

enum {
    MOST_HERTZ = 100000,
    MOST_RUNS = 10000,
};

static bool refuse_unheeded(const CaptureKind *kind, const char *option, Heeds heeds,
                            GError **error)
{
    g_autoptr(GString) others = g_string_new(NULL);
    for (const CaptureKind *const *other = capture_kinds; *other != NULL; other++) {
        if (((*other)->heeds & heeds) != 0) {
            g_string_append_printf(others, "%s%s", others->len > 0 ? " or " : "", (*other)->name);
        }
    }
    return error_set(error, ERROR_INPUT, "%s is for --kind %s, not for %s", option, others->str,
                     kind->name);
}

static bool check_heeded(const CaptureFlags *flags, const ProfileInput *input, GError **error)
{
    const struct {
        const char *name;
        bool is_given;
        Heeds heeds;
    } options[] = {
        {"--frequency", flags->frequency != NULL, HEEDS_FREQUENCY},
        {"--event", flags->event != NULL, HEEDS_EVENT},
        {"--call-graph", flags->call_graph != NULL, HEEDS_STACK_OPTIONS},
        {"--kernel", flags->kernel, HEEDS_STACK_OPTIONS},
        {"--gdb", flags->gdb, HEEDS_DEBUGGER},
        {"--min-time", input->min_time != NULL, HEEDS_MIN_TIME},
        {"--repeat", flags->repeat != NULL, HEEDS_COUNTER_OPTIONS},
        {"--counters", flags->counters != NULL, HEEDS_COUNTER_OPTIONS},
        {"--per-core", flags->per_core, HEEDS_COUNTER_OPTIONS},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        if (options[i].is_given && (flags->kind->heeds & options[i].heeds) == 0) {
            return refuse_unheeded(flags->kind, options[i].name, options[i].heeds, error);
        }
    }
    return true;
}

static bool parse_frequency(const char *text, unsigned *hertz, GError **error)
{
    g_autofree char *number = text != NULL ? g_ascii_strdown(text, -1) : NULL;
    if (number != NULL && g_str_has_suffix(number, "hz")) {
        number[strlen(number) - strlen("hz")] = '\0';
        g_strchomp(number);
    }
    return option_read_whole("--frequency", number, MOST_HERTZ, hertz, error);
}

static bool parse_subject(CaptureRequest *request, ProfileInput *input, GStrv command,
                          GError **error)
{
    char *pid = g_steal_pointer(&input->pid);
    if ((pid != NULL) == (*command != NULL)) {
        return error_set(error, ERROR_INPUT,
                         "name either a process with --pid N, or a command after --; see `perfctl "
                         "profile --help`");
    }
    guint64 number = 0;
    if (pid != NULL &&
        !g_ascii_string_to_unsigned(g_strstrip(pid), 10, 1, INT32_MAX, &number, NULL)) {
        return error_set(error, ERROR_INPUT, "--pid takes one process's number, not '%s'", pid);
    }
    request->pid = (pid_t)number;
    request->command = pid == NULL ? (const char *const *)command : NULL;
    request->duration_ns = pid != NULL ? USUAL_DURATION_NS : 0;
    return true;
}

static bool check_call_graph(const char *text, GError **error)
{
    return text == NULL ||
           g_regex_match_simple("^(fp|lbr|dwarf(,[0-9]+)?)$", text, G_REGEX_RAW, 0) ||
           error_set(error, ERROR_INPUT,
                     "--call-graph takes fp, lbr, dwarf, or dwarf with up to 65528 bytes of stack "
                     "(dwarf,65528), not '%s'",
                     text);
}

bool capture_flags_check(CaptureFlags *flags, ProfileInput *input, GStrv command, GError **error)
{
    CaptureRequest *request = &flags->request;
    *request = (CaptureRequest){.max_bytes = USUAL_MAX_BYTES,
                                .event = flags->event,
                                .call_graph = flags->call_graph,
                                .kernel = flags->kernel,
                                .prefers_gdb = flags->gdb,
                                .counters = flags->counters,
                                .per_core = flags->per_core};
    flags->kind = capture_kind_find(flags->kind_name ?: "cpu", error);
    return flags->kind != NULL && check_heeded(flags, input, error) &&
           parse_subject(request, input, command, error) &&
           option_read("--duration", flags->duration, units_parse_duration, &request->duration_ns,
                       error) &&
           option_read("--max-size", flags->max_size, units_parse_bytes, &request->max_bytes,
                       error) &&
           option_read("--min-time", input->min_time, units_parse_duration, &request->min_time_ns,
                       error) &&
           parse_frequency(flags->frequency, &request->frequency, error) &&
           option_read_whole("--repeat", flags->repeat, MOST_RUNS, &request->repeat, error) &&
           check_call_graph(flags->call_graph, error);
}
