#include "logs/postgres_log.h"

#include "base/text/units.h"
#include "logs/log_lines.h"

#include <math.h>

#define SQLSTATE_LENGTH 5
#define LONGEST_WRAPPER 96

/* Processes share a slot only if their ids differ by a multiple of this. */
#define SLOTS 65536U

/* Puts the entries of PostgreSQL's log together into calls of queries. */

typedef enum {
    STEP_EXECUTE, /* or a whole simple statement */
    STEP_PARSE,
    STEP_BIND,
    STEP_FETCH, /* more rows of a query that was executed before */
} PostgresStep;

/* It has a query, a duration, or both. */
typedef struct {
    uint32_t pid; /* 0 if the log does not say */
    PostgresStep step;
    LogGroup *query; /* or NULL */
    double ns;       /* or NaN */
} PostgresEntry;

/* The steps that wait for an execute: of one process, or without process ids, of one query. */
typedef struct {
    LogGroup *query; /* NULL if there are none, or only durations without a statement */
    double ns;
    uint32_t pid;
    uint32_t binds;
    uint32_t bare_durations; /* with log_statement, a parse and a bind are logged so */
    bool awaits_duration;    /* the statement was logged by itself */
} Waiting;

typedef struct {
    LogSummary *summary;
    Waiting *slots;
    uint32_t first_used, end_of_used;
    uint64_t without_statement;
} PostgresCalls;

static PostgresCalls *postgres_calls_new(LogSummary *summary)
{
    PostgresCalls *calls = g_new(PostgresCalls, 1);
    *calls =
        (PostgresCalls){.summary = summary, .slots = g_new0(Waiting, SLOTS), .first_used = SLOTS};
    return calls;
}

static void postgres_calls_free(PostgresCalls *calls)
{
    g_free(calls->slots);
    g_free(calls);
}

/* A bind whose execute was too quick to be logged is still a call. A parse by itself prepares a
 * statement for later, so it only adds time. */
static void stop_waiting(PostgresCalls *calls, Waiting *waiting)
{
    for (uint32_t i = 0; i < waiting->binds; i++) {
        log_summary_count(calls->summary, waiting->query, waiting->ns / waiting->binds);
    }
    if (waiting->query != NULL && waiting->binds == 0) {
        waiting->query->durations.total += waiting->ns;
    }
    calls->without_statement += waiting->bare_durations;
    *waiting = (Waiting){.pid = waiting->pid};
}

/* Of several binds, it is not known which is this execute's, so it takes their mean. */
static void execute(PostgresCalls *calls, Waiting *waiting, double ns)
{
    const double before = waiting->ns / MAX(waiting->binds, 1);
    log_summary_count(calls->summary, waiting->query, before + ns);
    if (waiting->binds > 1) {
        waiting->binds--;
        waiting->ns -= before;
    } else {
        *waiting = (Waiting){.pid = waiting->pid};
    }
}

static void add_bare_duration(PostgresCalls *calls, Waiting *waiting, double ns)
{
    if (waiting->awaits_duration) {
        calls->summary->matched++;
        execute(calls, waiting, ns);
        return;
    }
    if (waiting->query != NULL || waiting->bare_durations == 2) {
        stop_waiting(calls, waiting);
    }
    waiting->ns += ns;
    waiting->bare_durations++;
}

static void add_bare_statement(PostgresCalls *calls, Waiting *waiting, LogGroup *query)
{
    if (waiting->query != NULL) {
        stop_waiting(calls, waiting);
    }
    calls->summary->matched += waiting->bare_durations;
    *waiting = (Waiting){query, waiting->ns, waiting->pid, .awaits_duration = true};
}

static void add_step(PostgresCalls *calls, Waiting *waiting, const PostgresEntry *entry)
{
    const bool starts_over = entry->pid != 0 && entry->step != STEP_EXECUTE && waiting->binds > 0;
    if (waiting->query != entry->query || waiting->awaits_duration || starts_over) {
        stop_waiting(calls, waiting);
    }
    calls->summary->matched++;
    waiting->query = entry->query;
    if (entry->step == STEP_EXECUTE) {
        execute(calls, waiting, entry->ns);
    } else if (entry->step == STEP_FETCH) {
        entry->query->durations.total += entry->ns;
    } else {
        waiting->ns += entry->ns;
        waiting->binds += entry->step == STEP_BIND;
    }
}

static void postgres_calls_add(PostgresCalls *calls, const PostgresEntry *entry)
{
    const bool is_whole = entry->query != NULL && !isnan(entry->ns);
    const uint32_t slot = (entry->pid == 0 && is_whole ? entry->query->id + 1 : entry->pid) % SLOTS;
    calls->first_used = MIN(calls->first_used, slot);
    calls->end_of_used = MAX(calls->end_of_used, slot + 1);
    Waiting *waiting = &calls->slots[slot];
    if (waiting->pid != entry->pid) {
        stop_waiting(calls, waiting);
        waiting->pid = entry->pid;
    }
    if (is_whole) {
        add_step(calls, waiting, entry);
    } else if (entry->query != NULL) {
        add_bare_statement(calls, waiting, entry->query);
    } else {
        add_bare_duration(calls, waiting, entry->ns);
    }
}

/* The process's statement ended in an error, so no duration will follow. */
static void postgres_calls_fail(PostgresCalls *calls, uint32_t pid)
{
    Waiting *waiting = &calls->slots[pid % SLOTS];
    if (waiting->pid == pid) {
        stop_waiting(calls, waiting);
    }
}

/* Counts what is still waiting for its execute. */
static void postgres_calls_finish(PostgresCalls *calls)
{
    LogSummary *summary = calls->summary;
    for (uint32_t i = calls->first_used; i < calls->end_of_used; i++) {
        stop_waiting(calls, &calls->slots[i]);
    }
    /* A statement that was only ever parsed counts once. */
    for (unsigned i = 0; i < summary->groups->len; i++) {
        LogGroup *query = summary->groups->pdata[i];
        const double ns = query->durations.total;
        if (query->durations.count == 0 && ns > 0) {
            query->durations.total = 0;
            log_summary_count(summary, query, ns);
        }
    }
    if (calls->without_statement > 0) {
        log_summary_warn(summary,
                         "durations without a statement were left out: %s. With "
                         "log_min_duration_statement = 0, PostgreSQL logs the two together",
                         units_count(calls->without_statement).text);
    }
}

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
