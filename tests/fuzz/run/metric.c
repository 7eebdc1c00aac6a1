/* A benchmark's output gives the same result however the pipe happens to cut it. */
#include "base/text/number.h"
#include "fuzz.h"
#include "run/benchmark/scanner.h"
#include "run/pattern.h"

#include <math.h>

typedef struct {
    Reading reading;
    Digest digest;
} Found;

static void found_clear(Found *found)
{
    reading_clear(&found->reading);
    digest_clear(&found->digest);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Found, found_clear)

static Found scan(const char *data, size_t size, size_t piece)
{
    g_autoptr(GRegex) metric = pattern_for_metric(METRIC_DEFAULT, NULL);
    g_autoptr(GRegex) digest = pattern_for_digest("hash: (\\w+)", NULL);
    g_autoptr(Arena) arena = arena_new();
    Scanner *scanner = scanner_new(arena, metric, digest);
    for (size_t at = 0; at < size; at += piece) {
        scanner_read(scanner, STREAM_OUT, data + at, MIN(piece, size - at));
    }
    Found found = {0};
    const bool finished = scanner_finish(scanner, &found.reading, &found.digest, NULL);
    g_assert(finished);
    return found;
}

FUZZ_TARGET(data, size)
{
    g_auto(Found) whole = scan(data, size, size);
    g_auto(Found) pieces = scan(data, size, 3);
    g_assert(g_strcmp0(whole.reading.text, pieces.reading.text) == 0);
    g_assert(g_strcmp0(whole.digest.hash, pieces.digest.hash) == 0);

    g_autofree char *text = g_strndup(data, size);
    const Number point = number_read(text, DECIMAL_POINT);
    const Number comma = number_read(text, DECIMAL_COMMA);
    g_assert(point.ambiguous || isnan(point.value) || point.value == comma.value);
}
