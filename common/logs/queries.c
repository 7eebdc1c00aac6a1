#include "logs/queries.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "logs/log_lines.h"
#include "logs/postgres_log.h"

#define SQLITE_MARKER "sqlite trace profile"
#define SQLITE_MARKER_RARE 1

typedef struct {
    LogSummary *summary;
    PostgresLog *postgres;
    GString *message, *plain, *query, *shape;

    /* A program that does not escape its queries spreads one record over several lines. */
    GString *unfinished; /* the members so far, or empty */
    uint64_t unfinished_lines, cut_short;
} Reader;

/* Whether the object's end or its next key follows. */
static bool ends_member(Span rest)
{
    if (!span_take(&rest, ",")) {
        return span_starts_with(rest, "}");
    }
    span_skip_spaces(&rest);
    const char *close = span_take(&rest, "\"") ? span_find(rest, "\"") : NULL;
    return close != NULL && span_starts_with(span_trim((Span){close + 1, rest.end}), ":");
}

/* `rest` follows the first quote that could end the query. If that quote was the query's own, the
 * last one ends it. Returns whether the query ends in this text. */
static bool find_query_end(Span *query, Span rest)
{
    const bool has_quote = query->end < rest.end;
    rest = span_trim(rest);
    if (has_quote && ends_member(rest)) {
        return true;
    }
    query->end = span_ends_with(rest, "\"}") ? rest.end - strlen("\"}") : NULL;
    return query->end != NULL;
}

static void drop_unfinished(Reader *reader)
{
    reader->cut_short += reader->unfinished->len > 0;
    reader->unfinished_lines = 0;
    g_string_truncate(reader->unfinished, 0);
}

/* {"millis":1,"query":"SELECT ..."}, with the members in any order and the time in any unit. */
static bool read_sqlite_members(Reader *reader, Span text)
{
    const Span whole = text;
    Span query = {0};
    double ns = -1;
    for (JsonMember member; (query.start == NULL || ns < 0) && log_json_next(&text, &member);) {
        if (span_equals(member.key, span_of("query")) || span_equals(member.key, span_of("sql"))) {
            query = member.value;
            if (!find_query_end(&query, text)) {
                g_string_append_len(reader->unfinished, whole.start, (gssize)span_length(whole));
                return false;
            }
            continue;
        }
        const bool is_millis = span_equals(member.key, span_of("millis"));
        const double unit = is_millis ? 1e6 : log_unit_of_name(member.key, 0);
        if (ns < 0 && unit > 0 && !log_take_duration(&member.value, unit, &(LogSpelling){0}, &ns)) {
            ns = -1;
        }
    }
    if (query.start == NULL || ns < 0) {
        return false;
    }
    LogSummary *summary = reader->summary;
    query = log_json_unescape(query, reader->query);
    log_summary_count(summary, query_group(summary, query, SQL_SQLITE, reader->shape), ns);
    summary->matched++;
    return true;
}

/* `json` is the line that `text` is the message of, or else empty. */
static bool read_sqlite(Reader *reader, Span text, Span json)
{
    const char *marker = log_find(text, SQLITE_MARKER, SQLITE_MARKER_RARE);
    if (marker == NULL) {
        return false;
    }
    drop_unfinished(reader);
    return read_sqlite_members(reader, (Span){marker + strlen(SQLITE_MARKER), text.end}) ||
           read_sqlite_members(reader, json);
}

/* The record may just as well be cut short, so the line is still read by itself too. */
static void continue_sqlite(Reader *reader, Span line)
{
    GString *text = reader->unfinished;
    if (text->len > LOG_MAX_LINE || log_json_is_object(line) ||
        log_find(line, SQLITE_MARKER, SQLITE_MARKER_RARE) != NULL) {
        drop_unfinished(reader);
        return;
    }
    g_string_append_len(g_string_append_c(text, '\n'), line.start, (gssize)span_length(line));
    reader->unfinished_lines += !span_is_empty(line);
    if (span_ends_with(line, "}")) {
        g_autofree char *record = g_strdup(text->str);
        g_string_truncate(text, 0);
        if (read_sqlite_members(reader, span_of(record))) {
            reader->summary->statements += reader->unfinished_lines;
        }
        drop_unfinished(reader);
    }
}

/* The message is PostgreSQL's own if its severity is beside it, as in jsonlog and CloudNativePG's
 * records. Otherwise it is a line of another log, as Docker and systemd keep them. */
static void read_json_line(Reader *reader, Span line)
{
    const char *key = log_find(line, "\"error_severity\"", 6);
    Span message;
    const bool is_record =
        key != NULL && log_json_find(line, (const char *const[]){"message", NULL}, &message);
    if (!is_record && !log_json_find_message(line, &message)) {
        postgres_log_continue(reader->postgres, line);
        return;
    }
    message = colors_strip(log_json_unescape(message, reader->message), reader->plain);
    if (postgres_log_continue(reader->postgres, message) || read_sqlite(reader, message, line)) {
        return;
    }
    JsonMember severity;
    if (is_record && log_json_next(&(Span){key, line.end}, &severity)) {
        Span pid = span_of("");
        uint64_t number = 0;
        log_json_find(line, (const char *const[]){"pid", "process_id", NULL}, &pid);
        span_take_decimal(&pid, &number);
        postgres_log_read_message(reader->postgres, severity.value, message, (uint32_t)number);
    } else {
        postgres_log_read(reader->postgres, message);
    }
}

static void read_line(Reader *reader, Span line)
{
    if (reader->unfinished->len > 0) {
        continue_sqlite(reader, line);
    }
    if (span_starts_with(line, "{\"") && span_ends_with(line, "}")) {
        read_json_line(reader, line);
    } else if (!postgres_log_continue(reader->postgres, line) &&
               !read_sqlite(reader, line, span_of(""))) {
        postgres_log_read(reader->postgres, line);
    }
}

LogSummary *queries_read(InStream *input, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(LogSummary) summary = log_summary_new(QUERIES_MAX_SHAPES);
    Reader reader = {.summary = summary,
                     .postgres = postgres_log_new(arena, summary),
                     .message = arena_string(arena),
                     .plain = arena_string(arena),
                     .query = arena_string(arena),
                     .shape = arena_string(arena),
                     .unfinished = arena_string(arena)};
    LogLines lines = log_lines_of(arena, input, summary);
    for (Span line; log_lines_next(&lines, &line);) {
        read_line(&reader, line);
    }
    if (!log_lines_check(&lines, error)) {
        return NULL;
    }
    drop_unfinished(&reader);
    if (reader.cut_short > 0) {
        log_summary_warn(summary, "SQLite's lines that end in mid-query were left out: %s",
                         units_count(reader.cut_short).text);
    }
    postgres_log_finish(reader.postgres);
    log_summary_finish(summary);
    return g_steal_pointer(&summary);
}
