#include "profile/formats/lines.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "profile/formats/load.h"

static bool refill(Lines *lines)
{
    if (lines->stream != NULL) {
        lines->rest = stream_take_lines(lines->stream, PROFILE_MAX_LINE);
        lines->starts_block = true;
    }
    return !span_is_empty(lines->rest);
}

bool lines_next(Lines *lines, Span *line)
{
    Span *rest = &lines->rest;
    lines->starts_block = false;
    while (!span_is_empty(*rest) || refill(lines)) {
        const char *newline = memchr(rest->start, '\n', span_length(*rest));
        lines->ended = newline != NULL;
        lines->number++;
        *line = (Span){rest->start, lines->ended ? newline : rest->end};
        rest->start = line->end + lines->ended;
        if (span_length(*line) > PROFILE_MAX_LINE) {
            return true;
        }
        span_take(line, TEXT_BOM); /* where `cat` joined two files */
        const Span text = span_trim(*line);
        if (!span_is_empty(text) && (*text.start != '#' || lines->keeps_comments)) {
            line->end = text.end;
            return true;
        }
    }
    return false;
}

static bool check_line(Span line, bool may_hold_nul, GError **error)
{
    if (span_length(line) > PROFILE_MAX_LINE) {
        return error_set(error, ERROR_INPUT, "it is longer than the limit of %s",
                         units_bytes(PROFILE_MAX_LINE).text);
    }
    return !may_hold_nul || memchr(line.start, '\0', span_length(line)) == NULL ||
           error_set(error, ERROR_INPUT, "it holds a NUL byte, so the file is damaged or not text");
}

bool lines_read(Lines *lines, const Profile *profile, LineReader read, void *reader, GError **error)
{
    bool block_holds_nul = true;
    for (Span line; lines_next(lines, &line);) {
        if (lines->starts_block) {
            block_holds_nul = memchr(line.start, 0, (size_t)(lines->rest.end - line.start)) != NULL;
        }
        if (!check_line(line, block_holds_nul, error) || !read(reader, line, error) ||
            !profile_check_size(profile, error)) {
            return error_prefix(error, "line %zu: ", lines->number);
        }
    }
    return true;
}

void omissions_add(Omissions *omissions, const Lines *lines)
{
    if (omissions->count++ == 0) {
        omissions->first = lines->number;
    }
}

void omissions_warn(const Omissions *omissions, Profile *profile, const char *complaint)
{
    if (omissions->count > 0) {
        profile_warn(profile, "line %zu %s; %zu such were left out", omissions->first, complaint,
                     omissions->count);
    }
}
