#include "cli/setup/init.h"

#include "run/benchmark/metric.h"
#include "run/pattern.h"

#include <string.h>

#define FIGURE "\\d[\\d.,]*"
#define RATE_UNIT                                                                                  \
    "\\w*/s(?:ec(?:ond)?)?\\b|(?:\\w+ )?per sec(?:ond)?\\b|\\b[TQR]PS\\b|\\b[FI]O?PS\\b"
#define TIME_UNIT "(?:[nuµm]?s|m?secs?|\\w*seconds?|min|cycles|ticks)\\b"
#define COST_WORD "\\b(?:time|elapsed|took|duration|throughput|latency|speed|rss|memory|heap)\\b"
/* Two runs may agree on these by chance, and a faster program would not. */
#define UNSTEADY RATE_UNIT "|\\d ?" TIME_UNIT "|\\d\\d:\\d\\d|" COST_WORD ".*\\d"
#define CHECKSUM "\\b(?:checksum|hash|digest|crc\\d*|sum|result)[:= ]+(?=\\w)"
#define VALUE "-?\\w+(?:[.,]\\d+)*"
/* Too long for two runs to agree on by chance. */
#define LONG_VALUE "^-?(?:(?:0x)?[\\da-f]{3,}|\\d+(?:,\\d{3})+|\\d+\\.\\d{5,})$"

enum {
    MOST_EXCEPTIONS = 8,
    MOST_PARTS = 8,
    MOST_LINES_SEARCHED = 20,
};

static GRegex *compile(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

/* A pattern for `text`, in which runs of blanks may have any length. */
static char *literal(const char *text, size_t length)
{
    g_autofree char *escaped = g_regex_escape_string(text, (int)length);
    g_autoptr(GRegex) blanks = compile("[ \\t]{2,}|\\t|[ \\t]$");
    return g_regex_replace_literal(blanks, escaped, -1, 0, "\\s+", 0, NULL);
}

static char *fetch_literal(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return literal(text ?: "", strlen(text ?: ""));
}

char *output_guess_metric(const char *output)
{
    if (g_regex_match_simple(METRIC_DEFAULT, output, G_REGEX_RAW, 0)) {
        return g_strdup(METRIC_DEFAULT);
    }
    g_autoptr(GRegex) rate = compile("(?<![\\w.])" FIGURE "( ?(?:" RATE_UNIT "))|((?:" RATE_UNIT
                                     "|throughput)\\)? ?[:=][ \\t]*)" FIGURE);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(rate, output, 0, &match)) {
        return NULL;
    }
    g_autofree char *unit = fetch_literal(match, 1);
    g_autofree char *label = fetch_literal(match, 2);
    return g_match_info_next(match, NULL) ? NULL : g_strconcat(label, "([0-9.,]+)", unit, NULL);
}

/* A pattern for the start of every line of this one's kind: its label, or else its first words.
 * NULL if it has neither. */
static char *kind_of(const char *line)
{
    g_autoptr(GRegex) words =
        compile("^([^\\d\\x00-\\x08\\x80-\\xff]+?[:=])|(?<!\\w)([a-z][a-z /_-]*[a-z])(?!\\w)|"
                "(?<=\\d)( ?[a-z]+)\\b");
    g_autoptr(GMatchInfo) match = NULL;
    int start = 0;
    int end = 0;
    if (!g_regex_match(words, line, 0, &match) || !g_match_info_fetch_pos(match, 0, &start, &end)) {
        return NULL;
    }
    g_autofree char *text = literal(line + start, (size_t)(end - start));
    const bool is_unit = g_match_info_get_match_count(match) == 4;
    return g_strconcat(start == 0 ? ""
                       : is_unit  ? ".*\\d"
                                  : ".*",
                       text, is_unit ? "\\b" : "", NULL);
}

static void add_once(GPtrArray *patterns, char *pattern)
{
    if (g_ptr_array_find_with_equal_func(patterns, pattern, g_str_equal, NULL)) {
        g_free(pattern);
    } else {
        g_ptr_array_add(patterns, pattern);
    }
}

/* Adds patterns for the starts of the lines of `own` that vary. False if those cannot be told from
 * the others. */
static bool find_exceptions(const char *own, const char *other, GPtrArray *exceptions)
{
    g_auto(GStrv) lines = g_strsplit(own, "\n", -1);
    g_auto(GStrv) other_lines = g_strsplit(other, "\n", -1);
    g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **line = other_lines; *line != NULL; line++) {
        g_hash_table_add(shared, *line);
    }
    g_autoptr(GRegex) unsteady = compile(UNSTEADY);
    for (char **line = lines; *line != NULL && exceptions->len <= MOST_EXCEPTIONS; line++) {
        if (**line != '\0' &&
            (!g_hash_table_contains(shared, *line) || g_regex_match(unsteady, *line, 0, NULL))) {
            add_once(exceptions, kind_of(*line) ?: g_strdup("[\\d\\W]+$"));
        }
    }
    return exceptions->len <= MOST_EXCEPTIONS;
}

char *output_guess_matches(const char *pattern, const char *output)
{
    GString *found = g_string_new(NULL);
    g_autoptr(GRegex) regex = pattern_for_digest(pattern, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (bool more = regex != NULL && g_regex_match(regex, output, 0, &match); more;
         more = g_match_info_next(match, NULL)) {
        const int groups = g_regex_get_capture_count(regex);
        for (int group = MIN(groups, 1); group <= groups; group++) {
            g_autofree char *text = g_match_info_fetch(match, group);
            g_string_append_printf(found, "%s%c", text ?: "", group < groups ? '\t' : '\n');
        }
    }
    return g_string_free(found, false);
}

/* What is left beside the timings may be a mere banner, which checks nothing. */
static bool checks_something(const char *pattern, const char *first, const char *second)
{
    g_autofree char *one = output_guess_matches(pattern, first);
    g_autofree char *two = output_guess_matches(pattern, second);
    return g_str_equal(one, two) && matches("\\d|\\b(ok|pass(ed)?|correct|true)\\b", one);
}

/* A pattern for a value that looks like a result, by the text since the value before it and the
 * rest of its line. NULL for any other. */
static char *result_pattern(const char *before, const char *value, const char *after)
{
    if (!matches(LONG_VALUE, value) || matches(COST_WORD "|" RATE_UNIT, before) ||
        matches("^(?:[-:/]\\d| ?(?:%|[kmg]i?b\\b|" TIME_UNIT "|" RATE_UNIT "))", after)) {
        return NULL;
    }
    const bool has_label = *before != '\0';
    g_autoptr(GRegex) word = compile(has_label ? "\\b[a-z_]+[:= \\t]+$" : "^ [a-z]+");
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(word, has_label ? before : after, 0, &match)) {
        return NULL;
    }
    g_autofree char *text = fetch_literal(match, 0);
    return has_label ? g_strconcat(text, VALUE, NULL) : g_strconcat("^" VALUE, text, NULL);
}

/* Adds patterns for what may be results in a line that also has a timing. */
static void find_results(const char *line, GPtrArray *found)
{
    g_autoptr(GRegex) values = compile("(" CHECKSUM ")" VALUE "|(?<![\\w.])(?=-?\\w*\\d)" VALUE);
    g_autoptr(GMatchInfo) match = NULL;
    int start = 0;
    int end = 0;
    for (g_regex_match(values, line, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        const int last_end = end;
        g_match_info_fetch_pos(match, 0, &start, &end);
        g_autofree char *label = fetch_literal(match, 1);
        g_autofree char *before = g_strndup(line + last_end, (size_t)(start - last_end));
        g_autofree char *value = g_match_info_fetch(match, 0);
        /* The unit of the value before says nothing of this one. */
        const char *clause = strpbrk(before, ",;|") ?: before;
        char *pattern = *label != '\0' ? g_strconcat(label, VALUE, NULL)
                                       : result_pattern(clause, value, line + end);
        if (pattern != NULL) {
            add_once(found, pattern);
        }
    }
}

/* Patterns for the results in lines that start with `varying`, on which both runs agree. */
static GPtrArray *find_parts(const char *varying, const char *first, const char *second)
{
    g_autofree char *pattern = g_strdup_printf("^(?=%s).+", varying);
    g_autofree char *text = output_guess_matches(pattern, first);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    const guint count = g_strv_length(lines);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    /* Results come last. */
    for (guint i = count - MIN(count, MOST_LINES_SEARCHED); i < count; i++) {
        find_results(lines[i], found);
    }
    GPtrArray *parts = g_ptr_array_new_null_terminated(1, g_free, true);
    for (guint i = found->len; i-- > 0 && parts->len < MOST_PARTS;) {
        if (checks_something(found->pdata[i], first, second)) {
            g_ptr_array_insert(parts, 0, g_strdup(found->pdata[i]));
        }
    }
    return parts;
}

static char *join(GPtrArray *patterns)
{
    return g_strjoinv("|", (char **)patterns->pdata);
}

char *output_guess_digest(const char *first, const char *second)
{
    const bool is_binary = !g_utf8_validate(first, -1, NULL);
    if (g_str_equal(first, second) && (is_binary || !matches(UNSTEADY, first))) {
        return matches("\\S", first) ? g_strdup(".+") : NULL;
    }
    g_autoptr(GPtrArray) exceptions = g_ptr_array_new_null_terminated(1, g_free, true);
    const bool is_told =
        find_exceptions(first, second, exceptions) && find_exceptions(second, first, exceptions);
    g_autofree char *varying = join(exceptions);
    g_autoptr(GPtrArray) results = find_parts(is_told ? varying : "", first, second);
    g_autofree char *parts = join(results);
    g_autofree char *lines = g_strdup_printf("^(?!%s).+", varying);
    g_autofree char *both = g_strjoin("|", lines, parts, NULL);
    const char *const choices[] = {is_told && *parts != '\0' ? both : "", is_told ? lines : "",
                                   parts};
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        if (*choices[i] != '\0' && checks_something(choices[i], first, second)) {
            return g_strdup(choices[i]);
        }
    }
    return NULL;
}
