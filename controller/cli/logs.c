#include "base/files.h"
#include "base/log.h"
#include "base/text/terminal.h"
#include "base/text/units.h"
#include "cli/commands.h"
#include "client/output.h"
#include "logs/queries.h"
#include "logs/timers.h"
#include "report/logs/report.h"

#define DEFAULT_TOP 20

/* What both commands take, as typed. */
typedef struct {
    char *against, *chart, *top;
    gboolean csv, json;
} Flags;

/* clang-format off */
#define LOG_FLAGS(flags) \
    OPTION_TEXT("against", &(flags)->against, "Compare with this earlier log", "FILE"), \
    OPTION_TEXT("chart", &(flags)->chart, "Also draw a chart", "F.svg"), \
    OPTION_TEXT("top", &(flags)->top, "How many to show; 0 for all (20; all in CSV and JSON)", "N"), \
    OPTION_FLAG("csv", &(flags)->csv, "Print CSV"), \
    OPTION_JSON(&(flags)->json)
/* clang-format on */

static bool check_flags(const Flags *flags, const char *path, GError **error)
{
    if (flags->csv + flags->json + (g_strcmp0(flags->chart, "-") == 0) > 1) {
        return error_set(error, ERROR_INPUT,
                         "only one of --csv, --json and --chart - can have stdout");
    }
    if (g_str_equal(path, "-") && g_strcmp0(flags->against, "-") == 0) {
        return error_set(error, ERROR_INPUT, "only one of the two logs can be standard input");
    }
    return !(files_are_same(flags->chart, path) || files_are_same(flags->chart, flags->against)) ||
           error_set(error, ERROR_INPUT, "--chart would overwrite the log %s", flags->chart);
}

static bool refuse_unmatched(const LogSummary *summary, const TimerOptions *timers, GError **error)
{
    const char *advice = "times a query. These do: SQLite's `sqlite trace profile {\"millis\":1,"
                         "\"query\":\"...\"}`, and PostgreSQL's `duration:` lines, which "
                         "log_min_duration_statement = 0 turns on. Its messages must be in "
                         "English: set lc_messages = 'C'";
    if (timers != NULL && timers->pattern != NULL) {
        advice = "matches --pattern with a number for the time";
    } else if (timers != NULL && timers->time_key != NULL) {
        advice = "is JSON with both of the --fields";
    } else if (timers != NULL) {
        advice = "is a timer such as `<commit>timeCost: 12`. Describe yours, as in --pattern "
                 "'(\\w+) took ([\\d.]+)', or for JSON --fields stage,elapsed_ms";
    }
    return summary->lines == 0 ? error_set(error, ERROR_INPUT, "the log is empty")
                               : error_set(error, ERROR_INPUT, "none of its %s lines %s",
                                           units_count(summary->lines).text, advice);
}

/* `timers` is NULL for queries. */
static LogSummary *read_log(const char *path, const TimerOptions *timers, GError **error)
{
    g_autoptr(InStream) input = stream_open(path, error);
    g_autoptr(LogSummary) summary = NULL;
    if (input != NULL) {
        summary = timers != NULL ? timers_read(input, timers, error) : queries_read(input, error);
    }
    for (unsigned i = 0; summary != NULL && i < summary->warnings->len; i++) {
        log_warning("%s: %s", stream_title(path), (const char *)summary->warnings->pdata[i]);
    }
    if (summary != NULL && summary->groups->len == 0) {
        refuse_unmatched(summary, timers, error);
        stream_blame_encoding(input, error);
    }
    if (summary == NULL || summary->groups->len == 0) {
        g_prefix_error(error, "%s: ", stream_title(path));
        return NULL;
    }
    return g_steal_pointer(&summary);
}

static bool save_chart(const LogReport *report, const char *path, GError **error)
{
    g_autoptr(GString) chart = g_string_new(NULL);
    log_report_write_chart(report, chart);
    return save_text(path, chart, error);
}

static bool print_report(const Flags *flags, const LogReport *report, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    if (flags->json) {
        log_report_write_json(report, out);
    } else if (flags->csv) {
        log_report_write_csv(report, out);
        log_info("%s of %s lines matched", units_count(report->summary->matched).text,
                 units_count(report->summary->lines).text);
    } else if (g_strcmp0(flags->chart, "-") != 0) {
        g_autoptr(GString) text = g_string_new(NULL);
        log_report_write_text(report, text);
        terminal_print(text->str);
    }
    return files_write_output("-", out, error) &&
           (flags->chart == NULL || save_chart(report, flags->chart, error));
}

static bool summarize(const Flags *flags, const char *path, const TimerOptions *timers,
                      GError **error)
{
    uint64_t top = flags->csv || flags->json ? 0 : DEFAULT_TOP;
    g_autoptr(LogSummary) summary = NULL;
    g_autoptr(LogSummary) before = NULL;
    if (!option_read("--top", flags->top, units_parse_count, &top, error) ||
        !check_flags(flags, path, error) || !(summary = read_log(path, timers, error)) ||
        (flags->against != NULL && !(before = read_log(flags->against, timers, error)))) {
        return false;
    }
    const LogReport report = {
        .summary = summary,
        .title = stream_title(path),
        .before = before,
        .before_title = before != NULL ? stream_title(flags->against) : NULL,
        .top = top,
        .width = terminal_width(stdout),
    };
    return print_report(flags, &report, error);
}

static bool parse_every(const char *text, TimerOptions *timers, GError **error)
{
    uint64_t ns = 0;
    if (timers->block != NULL) {
        return error_set(error, ERROR_INPUT, "--block and --every both split the run; give one");
    }
    if (!units_parse_duration(text, &ns, error)) {
        return error_prefix(error, "--every: ");
    }
    timers->every_ms = (int64_t)(ns / NS_PER_MS);
    return timers->every_ms > 0 || error_set(error, ERROR_INPUT, "--every must be 1ms or more");
}

/* Splits `text` in place. */
static bool parse_fields(char *text, TimerOptions *timers, GError **error)
{
    char *comma = strchr(text, ',');
    if (timers->pattern != NULL) {
        return error_set(error, ERROR_INPUT, "--pattern and --fields both find timers; give one");
    }
    if (comma == NULL || comma == text || comma[1] == '\0') {
        return error_set(error, ERROR_INPUT,
                         "--fields takes two keys, as in stage,elapsed_ms, not '%s'", text);
    }
    *comma = '\0';
    timers->stage_key = g_strstrip(text);
    timers->time_key = g_strstrip(comma + 1);
    return true;
}

static bool timers_run(Invocation *invocation, GError **error)
{
    Flags flags = {0};
    TimerOptions timers = {0};
    char *fields = NULL;
    const char *unit = NULL;
    const char *every = NULL;
    const GOptionEntry options[] = {
        OPTION_TEXT("pattern", &timers.pattern,
                    "Timer lines: a regular expression with groups for the stage and the time",
                    "PATTERN"),
        OPTION_TEXT("fields", &fields, "Or their keys, in a JSON log", "STAGE,TIME"),
        OPTION_TEXT("unit", &unit, "Of a time that names none (ms)", "ns|us|ms|s"),
        OPTION_TEXT("block", &timers.block,
                    "The line that starts a block; a group in it names the block", "PATTERN"),
        OPTION_TEXT("every", &every, "Or the length of a block in time (chosen to fit)", "1m"),
        LOG_FLAGS(&flags),
        {0},
    };
    return command_parse(invocation, options, 1, 1, error) &&
           option_read("--unit", unit, timers_parse_unit, &timers.unit_ns, error) &&
           (every == NULL || parse_every(every, &timers, error)) &&
           (fields == NULL || parse_fields(fields, &timers, error)) &&
           summarize(&flags, invocation->arguments[0], &timers, error);
}

const Command logs_timers_command = {
    .name = "logs timers",
    .operands = "FILE",
    .summary = "Show each timed stage of a log over the run, and which one degrades",
    .examples =
        "  perfctl logs timers node.log                # lines such as <commit>timeCost: 12\n"
        "  perfctl logs timers node.log --block 'height=(\\d+)' --chart stages.svg\n"
        "  perfctl logs timers app.log.gz --pattern '(\\w+) took ([\\d.]+)' --every 1m --csv\n"
        "  perfctl logs timers app.json --fields step,elapsed_us\n"
        "  perfctl logs timers after.log --against before.log\n",
    .run = timers_run,
};

static bool sql_run(Invocation *invocation, GError **error)
{
    Flags flags = {0};
    const GOptionEntry options[] = {LOG_FLAGS(&flags), {0}};
    return command_parse(invocation, options, 1, 1, error) &&
           summarize(&flags, invocation->arguments[0], NULL, error);
}

const Command logs_sql_command = {
    .name = "logs sql",
    .operands = "FILE",
    .summary = "Rank the queries in a PostgreSQL log or a SQLite trace by total time",
    .examples = "  perfctl logs sql /var/log/postgresql/postgresql-15-main.log\n"
                "  cat node.log.*.gz | perfctl logs sql - --top 5 --chart queries.svg\n"
                "  perfctl logs sql after.log --against before.log\n",
    .run = sql_run,
};
