#include "run/pattern.h"

#include <string.h>

static const char UNUSABLE_NUMBERS[] = "(?<![\\w.])(?:-\\d[\\d.,]*|[-+]?(?i:nan|inf|infinity)\\b)|";

static GRegex *compile(const char *pattern, GError **error)
{
    g_autoptr(GError) cause = NULL;
    GRegex *regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_OPTIMIZE,
                                G_REGEX_MATCH_NOTEMPTY, &cause);
    if (regex == NULL) {
        error_set(error, ERROR_INPUT, "'%s' is not a valid pattern: %s", pattern,
                  strrchr(cause->message, ':') != NULL ? strrchr(cause->message, ':') + 2
                                                       : cause->message);
    }
    return regex;
}

/* Where the body of the first capturing group starts; NULL if that is unclear. */
static const char *group_body(const char *pattern)
{
    bool in_class = false;
    for (const char *next = pattern; *next != '\0'; next++) {
        if (*next == '\\' && next[1] != '\0') {
            next++;
        } else if (*next == '[' || *next == ']') {
            in_class = *next == '[';
        } else if (*next == '(' && !in_class && next[1] != '?' && next[1] != '*') {
            return next + 1;
        } else if (!in_class && (g_str_has_prefix(next, "(?P<") ||
                                 (g_str_has_prefix(next, "(?<") && g_ascii_isalpha(next[3])))) {
            return strchr(next, '>') != NULL ? strchr(next, '>') + 1 : NULL;
        }
    }
    return NULL;
}

GRegex *pattern_for_metric(const char *pattern, GError **error)
{
    g_autoptr(GRegex) regex = compile(pattern, error);
    if (regex == NULL) {
        return NULL;
    }
    const int groups = g_regex_get_capture_count(regex);
    if (groups != 1) {
        error_set(error, ERROR_INPUT, "the pattern '%s' has %d groups; %s", pattern, groups,
                  groups == 0 ? "put one around the number, as in 'TPS: ([0-9.,]+)', or use `wall`"
                              : "keep the one around the number, and write the others as (?:...)");
        return NULL;
    }
    const char *body = strstr(pattern, "\\Q") == NULL ? group_body(pattern) : NULL;
    if (body == NULL) {
        return g_steal_pointer(&regex);
    }
    g_autofree char *widened =
        g_strdup_printf("%.*s%s%s", (int)(body - pattern), pattern, UNUSABLE_NUMBERS, body);
    GRegex *wide = compile(widened, NULL);
    return wide != NULL ? wide : g_steal_pointer(&regex);
}

GRegex *pattern_for_digest(const char *pattern, GError **error)
{
    if (*pattern == '\0') {
        error_set(error, ERROR_INPUT, "the pattern is empty; '.+' matches all of the output");
        return NULL;
    }
    return compile(pattern, error);
}
