#include "fuzz.h"
#include "run/benchmark/scanner.h"
#include "run/pattern.h"

/* The first line is the pattern, and the rest is output, which arrives in two pieces. */
FUZZ_TARGET(data, size)
{
    const char *end = memchr(data, '\n', MIN(size, 60));
    if (end == NULL) {
        return;
    }
    g_autofree char *pattern = g_strndup(data, end - data);
    GError *error = NULL;
    g_autoptr(GRegex) regex = pattern_for_metric(pattern, &error);
    if (!fuzz_check(regex != NULL, &error)) {
        return;
    }
    g_autoptr(Arena) arena = arena_new();
    Scanner *scanner = scanner_new(arena, regex, regex);
    const size_t length = size - (size_t)(end - data);
    scanner_read(scanner, STREAM_OUT, end, length / 2);
    scanner_read(scanner, STREAM_OUT, end + length / 2, length - length / 2);
    Reading reading = {0};
    Digest digest = {0};
    if (scanner_finish(scanner, &reading, &digest, NULL)) {
        g_assert(reading.matches == 0 || g_utf8_validate(reading.line, -1, NULL));
        g_assert(strchr(digest.excerpt, '\x1b') == NULL);
    }
    reading_clear(&reading);
    digest_clear(&digest);
}
