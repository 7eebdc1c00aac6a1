#include "logs/log_lines.h"

#include "base/text/text.h"
#include "base/text/units.h"

/* A file ends, and one that was truncated under its writer may begin with any number of NULs. A
 * pipe, a device or compressed data might never come to a line break. */
#define LONGEST_STREAMED_LINE (1000U * 1000 * 1000)

static bool is_endless(const LogLines *lines)
{
    return lines->long_line_bytes > LONGEST_STREAMED_LINE &&
           stream_plain_file(lines->input) == NULL;
}

LogLines log_lines_of(Arena *arena, InStream *input, LogSummary *summary)
{
    stream_expect_text(input);
    return (LogLines){.input = input, .summary = summary, .plain = arena_string(arena)};
}

static bool refill(LogLines *lines)
{
    Span *rest = &lines->rest;
    do {
        *rest = stream_take_lines(lines->input, LOG_MAX_LINE);
        if (span_is_empty(*rest) || is_endless(lines)) {
            *rest = span_of("");
            return false;
        }
        if (lines->is_in_long_line) {
            const char *newline = memchr(rest->start, '\n', span_length(*rest));
            lines->is_in_long_line = newline == NULL;
            lines->long_line_bytes += (size_t)((newline ?: rest->end) - rest->start);
            rest->start = newline != NULL ? newline + 1 : rest->end;
        }
    } while (span_is_empty(*rest));
    lines->may_be_colored = colors_are_in(*rest);
    return true;
}

bool log_lines_next(LogLines *lines, Span *line)
{
    Span *rest = &lines->rest;
    if (span_is_empty(*rest) && !refill(lines)) {
        return false;
    }
    const char *newline = memchr(rest->start, '\n', span_length(*rest));
    *line = (Span){rest->start, newline != NULL ? newline : rest->end};
    rest->start = line->end + (newline != NULL);
    if (span_length(*line) > LOG_MAX_LINE) {
        lines->long_line_bytes = span_length(*line);
        line->end = line->start + LOG_MAX_LINE;
        lines->is_in_long_line = newline == NULL;
        lines->long_lines++;
    }
    while (line->end > line->start && line->end[-1] == '\r') {
        line->end--;
    }
    if (lines->may_be_colored) {
        *line = colors_strip(*line, lines->plain);
    }
    lines->summary->lines++;
    return true;
}

bool log_lines_check(const LogLines *lines, GError **error)
{
    if (is_endless(lines)) {
        return error_set(
            error, ERROR_INPUT,
            "line %s is longer than the limit of %s. If this is a log, give it as a plain file",
            units_count(lines->summary->lines).text, units_bytes(LONGEST_STREAMED_LINE).text);
    }
    if (stream_was_cut(lines->input)) {
        log_summary_warn(lines->summary,
                         "the compressed data is cut short, so the end of the log is missing");
    }
    if (lines->long_lines > 0) {
        log_summary_warn(lines->summary, "only the first %s of a line is read, and %s had more",
                         units_bytes(LOG_MAX_LINE).text, units_count(lines->long_lines).text);
    }
    return stream_check(lines->input, error);
}
