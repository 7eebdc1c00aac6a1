#include "logs/postgres_log.h"

#include "base/text/units.h"
#include "logs/log_lines.h"
#include "logs/postgres_calls.h"

#include <math.h>

#define SQLSTATE_LENGTH 5
#define LONGEST_WRAPPER 96

/* Of the processes whose pieces may alternate in syslog. */
#define MOST_SPLIT 16
#define LONGEST_SPLIT (LOG_MAX_LINE / MOST_SPLIT)

/* An entry whose statement may go on. */
typedef struct {
    PostgresEntry entry;
    GString *text;
    uint64_t piece; /* the number of the last one, if syslog may have split it; or 0 */
} Statement;

struct PostgresLog {
    LogSummary *summary;
    LogSummary *plans; /* auto_explain's, in case nothing else is timed */
    uint64_t plan_count;
    PostgresCalls *calls;
    GString *buffer;

    enum {
        CLOSED,
        INDENTED,
        QUOTED
    } state;
    Statement last;
    char prefix[LONGEST_WRAPPER]; /* the start of its first line */
    size_t prefix_length;

    Statement split[MOST_SPLIT]; /* these await more pieces, the oldest first */
    unsigned split_count;
};

PostgresLog *postgres_log_new(Arena *arena, LogSummary *summary)
{
    PostgresLog *log = arena_array(arena, PostgresLog, 1);
    log->summary = summary;
    log->plans =
        arena_keep(arena, log_summary_new(summary->most_groups), (GDestroyNotify)log_summary_free);
    log->calls = postgres_calls_new(arena, summary);
    log->buffer = arena_string(arena);
    log->last.text = arena_string(arena);
    for (unsigned i = 0; i < MOST_SPLIT; i++) {
        log->split[i].text = arena_string(arena);
    }
    return log;
}

/* In a plan as text, the query ends before its parameters or the first line with costs. Empty if
 * the plan is neither text nor JSON. */
static Span query_of_plan(Span plan, GString *buffer)
{
    plan = span_trim(plan);
    Span query = span_of("");
    if (span_starts_with(plan, "{")) {
        log_json_find(plan, (const char *const[]){"Query Text", NULL}, &query);
        return log_json_unescape(query, buffer);
    }
    if (!span_take(&plan, "Query Text: ") || span_starts_with(plan, "\"")) {
        return query;
    }
    const char *next = span_find(plan, "Query Parameters: ") ?: span_find(plan, "  (cost=");
    return (Span){plan.start,
                  memrchr(plan.start, '\n', (size_t)((next ?: plan.end) - plan.start)) ?: plan.end};
}

static void add_plan(PostgresLog *log, Span plan, double ns)
{
    g_autoptr(GString) unescaped = g_string_new(NULL);
    const Span query = log->summary->matched == 0 ? query_of_plan(plan, unescaped) : span_of("");
    log->plan_count++;
    if (!span_is_empty(query)) {
        log->plans->lines = log->summary->lines;
        log->plans->matched++;
        log_summary_count(log->plans, query_group(log->plans, query, SQL_POSTGRESQL, log->buffer),
                          ns);
    }
}

static void add_statement(PostgresLog *log, Statement *statement)
{
    const Span text = {statement->text->str, statement->text->str + statement->text->len};
    /* rsyslog writes tabs and line breaks in octal. */
    for (char *at = statement->text->str; (at = strchr(at, '#')) != NULL; at++) {
        if (at[1] == '0' && at[2] == '1' && (at[3] == '1' || at[3] == '2' || at[3] == '5')) {
            at[3] = at[3] == '2' ? '\n' : ' ';
            memset(at, ' ', 3);
        }
    }
    if (statement->entry.step == STEP_PLAN) {
        add_plan(log, text, statement->entry.ns);
        return;
    }
    statement->entry.query = query_group(log->summary, text, SQL_POSTGRESQL, log->buffer);
    postgres_calls_add(log->calls, &statement->entry);
}

static void close_split(PostgresLog *log, unsigned index)
{
    Statement *statement = &log->split[index];
    add_statement(log, statement);
    GString *spare = statement->text;
    memmove(statement, statement + 1, (--log->split_count - index) * sizeof *statement);
    log->split[log->split_count].text = spare;
}

static void close_entry(PostgresLog *log)
{
    const GString *text = log->last.text;
    if (log->state != CLOSED && (log->last.piece == 0 || text->len > LONGEST_SPLIT)) {
        add_statement(log, &log->last);
    } else if (log->state != CLOSED) {
        if (log->split_count == MOST_SPLIT) {
            close_split(log, 0);
        }
        Statement *statement = &log->split[log->split_count++];
        *statement = (Statement){log->last.entry, statement->text, 1};
        span_text((Span){text->str, text->str + text->len}, statement->text);
    }
    log->state = CLOSED;
}

static void append(PostgresLog *log, Span text)
{
    if (log->last.text->len < LOG_MAX_LINE) {
        g_string_append_len(log->last.text, text.start, (gssize)span_length(text));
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

/* Takes all up to syslog's "[MESSAGE-PIECE] " or "[PIECE] ", and returns the piece, or else 0. */
static uint64_t take_piece(Span *line)
{
    for (Span rest = *line; (rest.start = memchr(rest.start, '[', span_length(rest))) != NULL;) {
        const bool is_apart = rest.start == line->start || rest.start[-1] == ' ';
        uint64_t piece = 0;
        rest.start++;
        if (is_apart && span_take_decimal(&rest, &piece)) {
            if (span_take(&rest, "-")) {
                span_take_decimal(&rest, &piece);
            }
            *line = rest;
            return span_take(line, "] ") ? piece : 0;
        }
    }
    return 0;
}

/* `docker compose logs` and the like put a name or a time before every line, also before the tab
 * that continues a statement. */
static Span without_wrapper(const PostgresLog *log, Span line)
{
    const char *tab = memchr(line.start, '\t', MIN(span_length(line), log->prefix_length));
    if (tab == NULL || tab == line.start || tab[-1] != ' ' ||
        take_piece(&(Span){line.start, tab}) > 0) {
        return line;
    }
    for (const char *at = line.start, *first = log->prefix; at < tab; at++, first++) {
        if (*at != *first && !(g_ascii_isdigit(*at) && g_ascii_isdigit(*first))) {
            return line;
        }
    }
    return (Span){tab, line.end};
}

/* The first number in brackets, as in [412], [412-1] and Heroku's [postgres.412], or after pid=,
 * or alone in a cell of CSV. */
static uint32_t find_pid(Span prefix, bool is_csv)
{
    uint64_t pid = 0;
    const char opener = is_csv ? ',' : '[';
    for (Span rest = prefix;
         (rest.start = memchr(rest.start, opener, span_length(rest))) != NULL;) {
        rest.start++;
        span_take(&rest, "postgres.");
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

/* syslog cuts a message at its line breaks, and every 900 bytes. The statement ends at any other
 * line of its process, or at a piece such as "DETAIL:  ". */
static bool continue_split(PostgresLog *log, Span line)
{
    const uint32_t pid = find_pid(line, false);
    unsigned index = 0;
    while (index < log->split_count && log->split[index].entry.pid != pid) {
        index++;
    }
    if (index == log->split_count) {
        return false;
    }
    Statement *statement = &log->split[index];
    const bool is_next = take_piece(&line) == ++statement->piece;
    const bool is_new_line = span_starts_with(line, "\t") || span_starts_with(line, "#011");
    const char *colon = is_new_line ? NULL : log_find(line, ":  ", 0);
    if (!is_next || (colon != NULL && g_ascii_isupper(colon[-1]))) {
        close_split(log, index);
        return false;
    }
    if (statement->text->len < LONGEST_SPLIT) {
        g_string_append(statement->text, is_new_line ? "\n" : "");
        g_string_append_len(statement->text, line.start, (gssize)span_length(line));
    }
    log->summary->statements++;
    return true;
}

bool postgres_log_continue(PostgresLog *log, Span line)
{
    line = log->state == INDENTED ? without_wrapper(log, line) : line;
    /* A log whose every line is indented has entries there too. */
    const bool is_indented = span_is_empty(line) || *line.start == '\t' ||
                             (*line.start == ' ' && log_find(line, "LOG:  ", 2) == NULL);
    if (log->state == CLOSED || (log->state == INDENTED && !is_indented)) {
        close_entry(log);
        return log->split_count > 0 && continue_split(log, line);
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
        *step = STEP_SIMPLE;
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
        entry.step = span_take(&message, "plan:") ? STEP_PLAN : entry.step;
    }
    if (entry.step == STEP_PLAN || take_step(&message, &entry.step)) {
        log->last.entry = entry;
        log->last.piece = 0;
        log->summary->statements += isnan(entry.ns) != 0;
        log->state = is_quoted ? QUOTED : INDENTED;
        g_string_truncate(log->last.text, 0);
        (is_quoted ? append_quoted : append)(log, message);
    }
}

void postgres_log_read_message(PostgresLog *log, Span severity, Span message, uint32_t pid)
{
    if (span_equals(severity, span_of("ERROR"))) {
        postgres_calls_fail(log->calls, pid);
    } else {
        read_message(log, message, pid, false);
    }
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
        log->last.piece = take_piece(&(Span){prefix.start, prefix.end}) == 1;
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
    while (log->split_count > 0) {
        close_split(log, 0);
    }
    postgres_calls_finish(log->calls);
    LogSummary *summary = log->summary;
    /* Beside timed statements, plans would count the same calls again. */
    if (summary->matched == 0 && log->plans->matched > 0) {
        const LogSummary untimed = *summary;
        *summary = *log->plans;
        *log->plans = untimed;
        summary->lines = untimed.lines;
        summary->statements = untimed.statements;
        log->plan_count -= summary->matched;
    }
    if (log->plan_count > 0) {
        log_summary_warn(summary, "the durations of auto_explain's plans were left out: %s",
                         units_count(log->plan_count).text);
    }
}
