#include "run/benchmark/scanner.h"

#include "base/text/number.h"
#include "base/text/secrets.h"
#include "base/text/text.h"
#include "run/process/plain_text.h"

#include <math.h>
#include <string.h>

enum {
    WINDOW_BYTES = 8 * 1024 * 1024,
    /* A match that starts this near a window's end is left to the next window. */
    OVERLAP_BYTES = 64 * 1024,
    /* What is shown around a match, and what a pattern can look behind at. */
    CONTEXT_BYTES = 200,
    EXCERPT_BYTES = 16 * 1024,
};

typedef struct {
    GString *text;
    PlainState plain;
    size_t metric_from; /* where in `text` matching goes on */
    size_t digest_from;
    Reading reading;
    uint64_t digest_matches;
    GChecksum *hash;
    GString *excerpt;
} Scan;

struct Scanner {
    const GRegex *metric;
    const GRegex *digest;
    Scan scans[STREAM_COUNT];
    GError *error;
};

typedef struct {
    size_t start, end;
} Range;

static void scanner_clear(void *data)
{
    Scanner *scanner = data;
    for (Stream stream = 0; stream < STREAM_COUNT; stream++) {
        g_checksum_free(scanner->scans[stream].hash);
        reading_clear(&scanner->scans[stream].reading);
    }
    g_clear_error(&scanner->error);
}

Scanner *scanner_new(Arena *arena, const GRegex *metric, const GRegex *digest)
{
    Scanner *scanner = arena_value(arena, Scanner, {.metric = metric, .digest = digest});
    for (Stream stream = 0; stream < STREAM_COUNT; stream++) {
        scanner->scans[stream] = (Scan){.text = arena_string(arena),
                                        .hash = g_checksum_new(G_CHECKSUM_SHA256),
                                        .excerpt = arena_string(arena)};
    }
    return arena_keep(arena, scanner, scanner_clear);
}

/* A group that took no part in the match is empty, at the match's start. */
static Range group_span(const GMatchInfo *match, int group)
{
    int start = -1;
    int end = -1;
    if (!g_match_info_fetch_pos(match, group, &start, &end) || start < 0) {
        g_match_info_fetch_pos(match, 0, &start, NULL);
        end = start;
    }
    return (Range){(size_t)start, (size_t)MAX(start, end)};
}

static char *line_around(const GString *text, Range span)
{
    const size_t earliest = span.start - MIN(span.start, CONTEXT_BYTES);
    const size_t latest = MIN(text->len, span.start + CONTEXT_BYTES);
    const char *before = memrchr(text->str + earliest, '\n', span.start - earliest);
    const char *after = memchr(text->str + span.start, '\n', latest - span.start);
    const char *start = before != NULL ? before + 1 : text->str + earliest;
    g_autoptr(Secrets) secrets = secrets_in_force();
    g_autoptr(GString) line = g_string_new(NULL);
    secrets_append_masked(secrets, line, (Span){text->str, text->str + text->len},
                          (Span){start, after != NULL ? after : text->str + latest});
    return g_strstrip(text_printable(line->str, (gssize)line->len));
}

/* The group may hold the unit too, as in (\S+) on 1.2ms. */
static void read_figure(const GString *text, Range group, Reading *reading)
{
    g_autofree char *digits = text_find("^(.*?\\d) ?(?:[A-Za-z/]|µ|μ)", reading->text);
    Number number = number_read(reading->text, DECIMAL_UNKNOWN);
    size_t end = group.end;
    if (isnan(number.value) && digits != NULL) {
        number = number_read(digits, DECIMAL_UNKNOWN);
        end = MIN(group.start + strlen(digits), end);
    }
    const size_t earliest = group.start - MIN(group.start, CONTEXT_BYTES);
    g_autofree char *before = g_strndup(text->str + earliest, group.start - earliest);
    g_autofree char *after = g_strndup(text->str + end, MIN(text->len - end, CONTEXT_BYTES));
    after[strcspn(after, "\n")] = '\0';
    const char *newline = strrchr(before, '\n');
    reading->printed = unit_beside(newline != NULL ? newline + 1 : before, after, &number.value);
    reading->value = end == group.end || *reading->printed.base != '\0' ? number.value : NAN;
    reading->ambiguous = number.ambiguous;
}

/* A group that stops inside a number, as ([0-9.]+) does in 1.2e4, grows to the whole number,
 * except on a side where the pattern itself says what comes next. */
static void keep_reading(Scan *scan, Range whole, Range number)
{
    const GString *text = scan->text;
    if (number.start < number.end) {
        if (number.start == whole.start && g_ascii_isdigit(text->str[number.start])) {
            number.start = number_find_start(text->str, number.start);
        }
        if (number.end == whole.end && g_ascii_isdigit(text->str[number.end - 1])) {
            number.end = number_find_end(text->str, text->len, number.end);
        }
    }
    reading_clear(&scan->reading);
    scan->reading.text = text_printable(text->str + number.start,
                                        (gssize)MIN(number.end - number.start, CONTEXT_BYTES));
    scan->reading.line = line_around(text, number);
    read_figure(text, number, &scan->reading);
}

/* Both scans match in the first `length` bytes, and take what starts before `limit`. */
static void scan_metric(Scanner *scanner, Scan *scan, size_t length, size_t limit)
{
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(scanner->metric, scan->text->str, (gssize)length, (int)scan->metric_from, 0,
                       &match, &scanner->error);
    Range whole = {0};
    Range number = {0};
    const uint64_t earlier = scan->reading.matches;
    for (; g_match_info_matches(match) && group_span(match, 0).start < limit;
         g_match_info_next(match, &scanner->error)) {
        whole = group_span(match, 0);
        number = group_span(match, 1);
        scan->reading.matches++;
    }
    if (scan->reading.matches > earlier) {
        keep_reading(scan, whole, number);
    }
    scan->metric_from = MAX(whole.end, MAX(limit, scan->metric_from));
}

static void add_to_digest(Scan *scan, const char *data, size_t length)
{
    g_checksum_update(scan->hash, (const guchar *)data, (gssize)length);
    g_string_append_len(scan->excerpt, data,
                        (gssize)MIN(length, EXCERPT_BYTES - scan->excerpt->len));
}

static void scan_digest(Scanner *scanner, Scan *scan, size_t length, size_t limit)
{
    const int groups = g_regex_get_capture_count(scanner->digest);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(scanner->digest, scan->text->str, (gssize)length, (int)scan->digest_from, 0,
                       &match, &scanner->error);
    for (; g_match_info_matches(match) && group_span(match, 0).start < limit;
         g_match_info_next(match, &scanner->error)) {
        for (int group = MIN(groups, 1); group <= groups; group++) {
            const Range span = group_span(match, group);
            add_to_digest(scan, scan->text->str + span.start, span.end - span.start);
            add_to_digest(scan, group < groups ? "\t" : "\n", 1);
        }
        scan->digest_matches++;
        scan->digest_from = group_span(match, 0).end;
    }
    scan->digest_from = MAX(scan->digest_from, limit);
}

static void scan_window(Scanner *scanner, Scan *scan, size_t length, size_t limit)
{
    if (scanner->metric != NULL && scanner->error == NULL) {
        scan_metric(scanner, scan, length, limit);
    }
    if (scanner->digest != NULL && scanner->error == NULL) {
        scan_digest(scanner, scan, length, limit);
    }
}

void scanner_read(void *context, Stream stream, const char *data, size_t length)
{
    Scanner *scanner = context;
    Scan *scan = &scanner->scans[stream];
    if (scanner->metric == NULL && scanner->digest == NULL) {
        return;
    }
    plain_text_append(scan->text, &scan->plain, data, length);
    /* Windows lie at fixed offsets, so the digest does not depend on how the output arrived. */
    while (scan->text->len >= WINDOW_BYTES) {
        const size_t done = WINDOW_BYTES - OVERLAP_BYTES - CONTEXT_BYTES;
        scan_window(scanner, scan, WINDOW_BYTES, WINDOW_BYTES - OVERLAP_BYTES);
        g_string_erase(scan->text, 0, (gssize)done);
        scan->metric_from -= MIN(scan->metric_from, done);
        scan->digest_from -= MIN(scan->digest_from, done);
    }
}

static Digest join_digests(const Scan *out, const Scan *err)
{
    g_autofree char *hashes =
        g_strconcat(g_checksum_get_string(out->hash), g_checksum_get_string(err->hash), NULL);
    g_string_append_len(out->excerpt, err->excerpt->str, (gssize)err->excerpt->len);
    return (Digest){
        .matches = out->digest_matches + err->digest_matches,
        .hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, hashes, -1),
        .excerpt = g_strchomp(text_printable(out->excerpt->str, (gssize)out->excerpt->len)),
    };
}

bool scanner_finish(Scanner *scanner, Reading *reading, Digest *digest, GError **error)
{
    Scan *out = &scanner->scans[STREAM_OUT];
    Scan *err = &scanner->scans[STREAM_ERR];
    scan_window(scanner, out, out->text->len, out->text->len);
    scan_window(scanner, err, err->text->len, err->text->len);
    if (scanner->error != NULL) {
        return error_set(error, ERROR_FAILED, "%s", scanner->error->message);
    }
    Reading *chosen = out->reading.matches > 0 ? &out->reading : &err->reading;
    if (chosen->matches > 0) {
        *reading = *chosen;
        reading->matches = out->reading.matches + err->reading.matches;
        *chosen = (Reading){0};
    }
    if (scanner->digest != NULL) {
        *digest = join_digests(out, err);
    }
    return true;
}

char *scanner_blame(const GError *cause)
{
    return g_strdup_printf("printed output that is too costly to match; simplify the pattern (%s)",
                           cause->message);
}
