#include "project/patch/lax_flags.h"

#include <string.h>

static const struct {
    const char *name;
    const char *pattern; /* as build files and pragmas spell it */
} FLAGS[] = {
    {"-Ofast", "[-\"]Ofast\\b"},
    {"-ffast-math", "(-f|[\",])fast-math\\b"},
    {"-funsafe-math-optimizations", "(-f|[\",])unsafe-math-optimizations\\b"},
    {"-ffinite-math-only", "(-f|[\",])finite-math-only\\b"},
    {"-fassociative-math", "(-f|[\",])associative-math\\b"},
    {"-freciprocal-math", "(-f|[\",])reciprocal-math\\b"},
    {"NDEBUG", "(-D\\s*|define\\s+|definitions\\(.*\\b)NDEBUG\\b|b_ndebug\\s*=\\s*true"},
    {"-fno-stack-protector", "-fno-stack-protector\\b"},
    {"overflow-checks = false", "overflow-checks\\s*=\\s*(false|off|no)\\b"},
    {"debug-assertions = false", "debug-assertions\\s*=\\s*(false|off|no)\\b"},
};

/* The added lines that match, less the removed ones. */
static int net_matches(const char *pattern, GBytes *diff)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    gsize size = 0;
    const char *line = g_bytes_get_data(diff, &size);
    int net = 0;
    for (const char *next, *end = line + size; line < end; line = next + 1) {
        next = memchr(line, '\n', (size_t)(end - line)) ?: end;
        const int sign = (*line == '+') - (*line == '-');
        if (sign != 0 && g_regex_match_full(regex, line + 1, next - line - 1, 0, 0, NULL, NULL)) {
            net += sign;
        }
    }
    return net;
}

char *lax_flags_added(const Mirror *mirror, const char *from, const char *to, GError **error)
{
    g_autoptr(GBytes) diff = git_output(
        mirror->git, ARGV("diff-tree", "--find-renames", "--unified=0", from, to), NULL, error);
    if (diff == NULL) {
        return NULL;
    }
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(FLAGS); i++) {
        if (net_matches(FLAGS[i].pattern, diff) > 0) {
            g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", FLAGS[i].name);
        }
    }
    return g_string_free(names, FALSE);
}
