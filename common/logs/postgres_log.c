#include "logs/postgres_log.h"

#include "base/text/units.h"
#include "logs/log_duration.h"
#include "logs/log_lines.h"
#include "logs/postgres_calls.h"
#include "logs/query_groups.h"

#include <math.h>

#define SQLSTATE_LENGTH 5
#define LONGEST_WRAPPER 96

struct PostgresLog {
    LogSummary *summary;
    PostgresCalls *calls;
    GString *buffer;

    /* The entry whose statement may go on in the next line. */
    enum {
        CLOSED,
        INDENTED,
        QUOTED
    } state;
    PostgresEntry entry;
    GString *statement;
    char prefix[LONGEST_WRAPPER]; /* the start of its first line */
    size_t prefix_length;
    uint64_t plans;
};

PostgresLog *postgres_log_new(LogSummary *summary)
{
    PostgresLog *log = g_new(PostgresLog, 1);
    *log = (PostgresLog){.summary = summary,
                         .calls = postgres_calls_new(summary),
                         .buffer = g_string_new(NULL),
                         .statement = g_string_new(NULL)};
    return log;
}

void postgres_log_free(PostgresLog *log)
{
    postgres_calls_free(log->calls);
    g_string_free(log->buffer, TRUE);
    g_string_free(log->statement, TRUE);
    g_free(log);
}

static void close_entry(PostgresLog *log)
{
    if (log->state != CLOSED) {
        const GString *text = log->statement;
        log->entry.query = query_group(log->summary, (Span){text->str, text->str + text->len},
                                       SQL_POSTGRESQL, log->buffer);
        postgres_calls_add(log->calls, &log->entry);
        log->state = CLOSED;
    }
}

static void append(PostgresLog *log, Span text)
{
    if (log->statement->len < LOG_MAX_LINE) {
        g_string_append_len(log->statement, text.start, (gssize)span_length(text));
    }
}

/* In csvlog, a quote that is not doubled ends the message. */
static void append_quoted(PostgresLog *log, Span text)
{
    for (const char *quote; (quote = memchr(text.start, '"', span_length(text))) != NULL;) {
        const bool is_doubled = quote + 1 < text.end && quote[1] == '"';
        append(log, (Span){text.start, quote + is_doubled});
        if (!is_doubled) {
            close_entry(log);
            return;
        }
        text.start = quote + 2;
    }
    append(log, text);
}

/* `docker compose logs` and the like put a name or a time before every line, also before the tab
 * that continues a statement. */
static Span without_wrapper(const PostgresLog *log, Span line)
{
    const char *tab = memchr(line.start, '\t', MIN(span_length(line), log->prefix_length));
    if (tab == NULL || tab == line.start || tab[-1] != ' ') {
        return line;
    }
    for (const char *at = line.start, *first = log->prefix; at < tab; at++, first++) {
        if (*at != *first && !(g_ascii_isdigit(*at) && g_ascii_isdigit(*first))) {
            return line;
        }
    }
    return (Span){tab, line.end};
}

bool postgres_log_continue(PostgresLog *log, Span line)
{
    line = log->state == INDENTED ? without_wrapper(log, line) : line;
    const bool is_indented = span_is_empty(line) || *line.start == '\t' || *line.start == ' ';
    if (log->state == CLOSED || (log->state == INDENTED && !is_indented)) {
        close_entry(log);
        return false;
    }
    /* A log whose every line is indented has entries there too. */
    if (log->state == INDENTED && span_starts_with(line, " ") && log_find(line, "LOG:  ", 2)) {
        close_entry(log);
        return false;
    }
    log->summary->statements += !span_is_empty(line);
    append(log, span_of("\n"));
    (log->state == QUOTED ? append_quoted : append)(log, line);
    return true;
}

/* Takes "statement: " or "execute NAME: " and the like. */
static bool take_step(Span *message, PostgresStep *step)
{
    static const struct {
        const char *words;
        PostgresStep step;
    } steps[] = {{"execute fetch from ", STEP_FETCH},
                 {"execute ", STEP_EXECUTE},
                 {"bind ", STEP_BIND},
                 {"parse ", STEP_PARSE}};
    if (span_take(message, "statement:")) {
        *step = STEP_EXECUTE;
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(steps) && !span_is_empty(*message); i++) {
        if (*message->start == *steps[i].words && span_take(message, steps[i].words)) {
            const char *colon = log_find(*message, ": ", 0);
            message->start = colon != NULL ? colon + 1 : message->end;
            *step = steps[i].step;
            return colon != NULL || span_ends_with((Span){message->end - 1, message->end}, ":");
        }
    }
    return false;
}

static void read_message(PostgresLog *log, Span message, uint32_t pid, bool is_quoted)
{
    PostgresEntry entry = {.pid = pid, .ns = NAN};
    if (span_take(&message, "duration: ")) {
        if (!log_take_duration(&message, (double)NS_PER_MS, &(LogSpelling){0}, &entry.ns)) {
            return;
        }
        span_skip_spaces(&message);
        if (span_is_empty(message) || (is_quoted && *message.start == '"')) {
            postgres_calls_add(log->calls, &entry);
            return;
        }
        log->plans += span_starts_with(message, "plan:");
    }
    if (take_step(&message, &entry.step)) {
        log->entry = entry;
        log->summary->statements += isnan(entry.ns) != 0;
        log->state = is_quoted ? QUOTED : INDENTED;
        g_string_truncate(log->statement, 0);
        (is_quoted ? append_quoted : append)(log, message);
    }
}

void postgres_log_read_message(PostgresLog *log, Span message, uint32_t pid)
{
    read_message(log, message, pid, false);
}

/* The first number in brackets, as in [412] and [412-1], or after pid=, or alone in a cell of CSV.
 */
static uint32_t find_pid(Span prefix, bool is_csv)
{
    uint64_t pid = 0;
    const char opener = is_csv ? ',' : '[';
    for (Span rest = prefix;
         (rest.start = memchr(rest.start, opener, span_length(rest))) != NULL;) {
        rest.start++;
        const char *start = rest.start;
        if (span_take_decimal(&rest, &pid) &&
            (span_starts_with(rest, is_csv ? "," : "]") ||
             /* But [2026-03-01 is a date. */
             (!is_csv && span_starts_with(rest, "-") &&
              (rest.start - start != 4 || span_length(rest) < 4 || rest.start[3] != '-')))) {
            return (uint32_t)pid;
        }
    }
    const char *named = log_find(prefix, "pid=", 3);
    return named != NULL && span_take_decimal(&(Span){named + strlen("pid="), prefix.end}, &pid)
               ? (uint32_t)pid
               : 0;
}

/* With log_error_verbosity = verbose, "00000: " comes before the message. */
static Span after_severity(Span text)
{
    span_skip_spaces(&text);
    if (span_length(text) > SQLSTATE_LENGTH && g_ascii_isdigit(*text.start) &&
        text.start[SQLSTATE_LENGTH] == ':') {
        text.start += SQLSTATE_LENGTH + 1;
        span_skip_spaces(&text);
    }
    return text;
}

/* The first colon with two spaces after it ends the severity, whatever the statement holds. */
void postgres_log_read(PostgresLog *log, Span line)
{
    if (span_starts_with(line, "\t")) {
        return;
    }
    const char *colon = log_find(line, ":  ", 0);
    const Span prefix = {line.start, colon != NULL ? colon : line.end};
    if (colon != NULL && span_ends_with(prefix, "LOG")) {
        log->prefix_length = MIN(span_length(prefix), LONGEST_WRAPPER);
        memcpy(log->prefix, prefix.start, log->prefix_length);
        read_message(log, after_severity((Span){colon + 1, line.end}), find_pid(prefix, false),
                     false);
        return;
    }
    if (colon != NULL && span_ends_with(prefix, "ERROR")) {
        postgres_calls_fail(log->calls, find_pid(prefix, false));
        return;
    }
    const char *mark = log_find(prefix, "LOG", 2);
    Span rest = {mark != NULL ? mark : line.start, line.end};
    const bool is_csv = span_take(&rest, "LOG,00000,\"");
    if (is_csv || span_take(&rest, "LOG: ") || span_starts_with(rest = line, "duration: ")) {
        read_message(log, rest, find_pid((Span){line.start, rest.start}, is_csv), is_csv);
    }
}

void postgres_log_finish(PostgresLog *log)
{
    close_entry(log);
    postgres_calls_finish(log->calls);
    if (log->plans > 0) {
        log_summary_warn(log->summary, "the durations of auto_explain's plans were left out: %s",
                         units_count(log->plans).text);
    }
}
