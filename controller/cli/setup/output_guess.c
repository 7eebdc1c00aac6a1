#include "cli/setup/init.h"

#include "base/text/text.h"
#include "run/benchmark/metric.h"
#include "run/pattern.h"

#include <string.h>

#define FIGURE "\\d[\\d.,]*"
#define RATE_UNIT                                                                                  \
    "\\w*/s(?:ec(?:ond)?)?\\b|(?:\\w+ )?per sec(?:ond)?\\b|\\b[TQR]PS\\b|\\b[FI]O?PS\\b"
#define TIME_UNIT "(?:[nuµm]?s|m?secs?|\\w*seconds?|min|cycles|ticks)\\b"
#define COST_WORD "\\b(?:time|elapsed|took|duration|throughput|latency|speed|rss|memory|heap)\\b"
/* Two runs may agree on these by chance, and a faster program would not. */
#define LIKE_A_TIMING RATE_UNIT "|\\d ?" TIME_UNIT "|\\d\\d:\\d\\d|" COST_WORD ".*\\d"
/* A line that tells what runs and where, not what came of it. */
#define BANNER                                                                                     \
    "^\\W*(?:$|(?:running|starting|benchmark\\w*|warm\\w*|measuring|using|platform|copyright|cpu|" \
    "os|"                                                                                          \
    "threads|iterations|samples|runs)\\b|(?:done|finished)\\W*$)|\\bv\\d+\\.\\d|\\bversion\\b|"    \
    "(?<![\\d.])\\d+\\.\\d+\\.\\d+(?![\\d.])|^\\W*\\d+ "                                           \
    "(?:benchmarks?|iterations|samples|runs)\\W*$"
#define CHECKSUM "\\b(?:checksum|hash|digest|crc\\d*|sum|result)[:= ]+(?=\\w)"
#define VALUE "-?\\w+(?:[.,]\\d+)*"
/* Too long for two runs to agree on by chance. */
#define LONG_VALUE "^-?(?:(?:0x)?[\\da-f]{3,}|\\d+(?:,\\d{3})+|\\d+\\.\\d{5,})$"

enum {
    MOST_EXCEPTIONS = 32,
    MOST_LITERAL_LINES = 32,
    LINES_OF_A_TEXT = 5,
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

/* A pattern for the whole line, with any numbers in place of its own. */
static char *shape_of(const char *line)
{
    g_autofree char *valid = g_utf8_make_valid(line, -1);
    g_autofree char *escaped = literal(valid, strlen(valid));
    g_autoptr(GRegex) numbers =
        compile("\\b(?=[a-f]*\\d)(?=\\d*[a-fx])(?:0x)?[\\da-f]{6,}\\b|(\\d(?:[\\d,]|\\\\\\.)*)");
    g_autoptr(GMatchInfo) match = NULL;
    GString *shape = g_string_new(NULL);
    int done = 0;
    for (g_regex_match(numbers, escaped, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        int start = 0;
        int end = 0;
        g_match_info_fetch_pos(match, 0, &start, &end);
        g_string_append_len(shape, escaped + done, start - done);
        g_string_append(shape, g_match_info_get_match_count(match) > 1 ? "[\\d.,]+" : "\\w+");
        done = end;
    }
    g_string_append_printf(shape, "%s$", escaped + done);
    return g_string_free(shape, false);
}

/* The lines of all runs, each once. */
typedef struct {
    GPtrArray *steady;
    GPtrArray *varying;
} Lines;

/* CPU time does not grow in a stalled run, so it is known by its size. */
static bool tells_cpu_time(const char *line, uint64_t cpu_ns)
{
    static const double SHORTEST_NS = 50e6;
    g_autofree char *text =
        text_find("(?i)\\b(?:cpu|user|time|elapsed|took|in)\\b\\D*(\\d.*)", line);
    char *rest = NULL;
    const double number = g_ascii_strtod(text ?: "", &rest);
    const Unit unit = unit_read(rest);
    const double ns = g_str_equal(unit.base, "ns") ? number * unit.scale : 0;
    return ns >= SHORTEST_NS && ns > (double)cpu_ns / 2 && ns < (double)cpu_ns * 2;
}

/* A pattern for today's date and for this minute, which will not last through a session. */
static char *now_pattern(void)
{
    g_autoptr(GDateTime) local = g_date_time_new_now_local();
    g_autoptr(GDateTime) utc = g_date_time_new_now_utc();
    static const char format[] = "%Y.%m.%d|%b +%-d\\b|\\b%-d %b|(?<![\\d:])%H:%M\\b";
    g_autofree char *here = g_date_time_format(local, format);
    g_autofree char *there = g_date_time_format(utc, format);
    return g_strjoin("|", here, there, NULL);
}

/* Those of `lines` whose start fits the pattern. */
static GPtrArray *lines_starting(Arena *arena, const GPtrArray *lines, const char *pattern)
{
    GPtrArray *found = arena_list(arena);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
    for (guint i = 0; regex != NULL && i < lines->len; i++) {
        if (g_regex_match(regex, lines->pdata[i], 0, NULL)) {
            g_ptr_array_add(found, lines->pdata[i]);
        }
    }
    return found;
}

/* A line that tells the date or the run's CPU time will vary, though it has not yet. One among
 * others of its shape is data that only happens to. */
static void take_out_clock_lines(Arena *arena, const Lines *lines, uint64_t cpu_ns)
{
    g_autofree char *now_text = now_pattern();
    g_autoptr(GRegex) now = compile(now_text);
    g_autoptr(GRegex) timing = compile("\\d ?" TIME_UNIT);
    for (guint i = lines->steady->len, looks = 0; i-- > 0 && looks < MOST_LINES_SEARCHED;) {
        const char *line = lines->steady->pdata[i];
        if (g_regex_match(now, line, 0, NULL) ||
            (g_regex_match(timing, line, 0, NULL) && tells_cpu_time(line, cpu_ns))) {
            g_autofree char *shape = shape_of(line);
            looks++;
            if (lines_starting(arena, lines->steady, shape)->len == 1) {
                g_ptr_array_add(lines->varying, g_ptr_array_steal_index(lines->steady, i));
            }
        }
    }
}

static Lines sort_lines(Arena *arena, const Printed *printed)
{
    GHashTable *seen_in = arena_table(arena, g_str_hash, g_str_equal); /* a bit for each run */
    GPtrArray *all = arena_list(arena);
    unsigned runs = 0;
    for (; printed->outputs[runs] != NULL; runs++) {
        GStrv lines = arena_keep(arena, g_strsplit(printed->outputs[runs], "\n", -1),
                                 (GDestroyNotify)g_strfreev);
        for (; *lines != NULL; lines++) {
            const unsigned bits = GPOINTER_TO_UINT(g_hash_table_lookup(seen_in, *lines));
            if (g_hash_table_insert(seen_in, *lines, GUINT_TO_POINTER(bits | 1U << runs)) &&
                **lines != '\0') {
                g_ptr_array_add(all, *lines);
            }
        }
    }
    g_autoptr(GRegex) metric =
        printed->metric != NULL ? pattern_for_metric(printed->metric, NULL) : NULL;
    const Lines lines = {arena_list(arena), arena_list(arena)};
    for (char **line = (char **)all->pdata; *line != NULL; line++) {
        const bool varies =
            GPOINTER_TO_UINT(g_hash_table_lookup(seen_in, *line)) != (1U << runs) - 1 ||
            (metric != NULL && g_regex_match(metric, *line, 0, NULL));
        g_ptr_array_add(varies ? lines.varying : lines.steady, *line);
    }
    take_out_clock_lines(arena, &lines, printed->cpu_ns);
    return lines;
}

bool output_guess_has_doubts(const Printed *printed)
{
    g_autoptr(Arena) arena = arena_new();
    Printed plain = *printed;
    plain.metric = NULL;
    return lines_starting(arena, sort_lines(arena, &plain).steady, "(?i).*(?:" LIKE_A_TIMING ")")
               ->len > 0;
}

static char *join(GPtrArray *patterns)
{
    return patterns->len > 0 ? g_strjoinv("|", (char **)patterns->pdata) : g_strdup("");
}

/* Patterns for the starts of the lines that vary: each as loose as it can be without taking steady
 * lines along. NULL if there are too many kinds. */
static char *find_exceptions(Arena *arena, const Lines *lines)
{
    g_autoptr(GPtrArray) exceptions = g_ptr_array_new_null_terminated(1, g_free, true);
    g_autoptr(GRegex) covered = NULL;
    for (char **line = (char **)lines->varying->pdata; line != NULL && *line != NULL; line++) {
        if (covered != NULL && g_regex_match(covered, *line, 0, NULL)) {
            continue;
        }
        if (exceptions->len == MOST_EXCEPTIONS) {
            return NULL;
        }
        g_autofree char *kind = kind_of(*line) ?: g_strdup("[\\d\\W]+$");
        const bool is_apart = lines_starting(arena, lines->steady, kind)->len == 0;
        add_once(exceptions, is_apart ? g_steal_pointer(&kind) : shape_of(*line));
        g_autofree char *all = join(exceptions);
        g_clear_pointer(&covered, g_regex_unref);
        covered = g_regex_new(all, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
    }
    return join(exceptions);
}

/* Adds the steady lines that have just the shape of a varying one, as they stand. But a timing
 * among timings is one too. False if there are too many. */
static bool add_literal_lines(Arena *arena, const Lines *lines, const char *exceptions,
                              GString *digest)
{
    const GPtrArray *taken = lines_starting(arena, lines->steady, exceptions);
    for (guint i = 0, count = 0; i < taken->len; i++) {
        const char *line = taken->pdata[i];
        if (!matches(LIKE_A_TIMING, line) && g_utf8_validate(line, -1, NULL)) {
            g_autofree char *text = g_regex_escape_string(line, -1);
            g_string_append_printf(digest, "|^%s$", text);
            if (++count > MOST_LITERAL_LINES) {
                return false;
            }
        }
    }
    return true;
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

static bool is_steady(const char *pattern, const Printed *printed)
{
    g_autofree char *first = output_guess_matches(pattern, printed->outputs[0]);
    bool is_same = *first != '\0';
    for (const char *const *output = printed->outputs + 1; is_same && *output != NULL; output++) {
        g_autofree char *other = output_guess_matches(pattern, *output);
        is_same = g_str_equal(first, other);
    }
    return is_same;
}

/* A mere banner checks nothing. Beside timings, a few lines of words are taken for one too. */
static bool checks_something(const char *pattern, const Printed *printed, bool has_timings)
{
    g_autofree char *found = output_guess_matches(pattern, printed->outputs[0]);
    g_auto(GStrv) lines = g_strsplit(found, "\n", -1);
    g_autoptr(GRegex) banner = compile(BANNER);
    unsigned count = 0;
    for (char **line = lines; *line != NULL; line++) {
        const bool is_text = g_utf8_validate(*line, -1, NULL);
        if ((!is_text || !g_regex_match(banner, *line, 0, NULL) || matches(CHECKSUM, *line)) &&
            (!has_timings || ++count == LINES_OF_A_TEXT ||
             matches("\\d|\\b(ok|pass(ed)?|correct|true)\\b", *line))) {
            return is_steady(pattern, printed);
        }
    }
    return false;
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

/* Patterns for the results in lines that start with `varying`, on which the runs agree. */
static char *find_parts(const char *varying, const Printed *printed)
{
    g_autofree char *pattern = g_strdup_printf("^(?=%s).+", varying);
    g_autofree char *text = output_guess_matches(pattern, printed->outputs[0]);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    const guint count = g_strv_length(lines);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    /* Results come last. */
    for (guint i = count - MIN(count, MOST_LINES_SEARCHED); i < count; i++) {
        find_results(lines[i], found);
    }
    g_autoptr(GPtrArray) parts = g_ptr_array_new_null_terminated(1, g_free, true);
    for (guint i = found->len; i-- > 0 && parts->len < MOST_PARTS;) {
        if (checks_something(found->pdata[i], printed, true)) {
            g_ptr_array_insert(parts, 0, g_strdup(found->pdata[i]));
        }
    }
    return join(parts);
}

char *output_guess_digest(const Printed *printed)
{
    g_autoptr(Arena) arena = arena_new();
    const Lines lines = sort_lines(arena, printed);
    if (lines.varying->len == 0 && checks_something(".+", printed, false)) {
        return g_strdup(".+");
    }
    g_autofree char *exceptions = lines.varying->len > 0 ? find_exceptions(arena, &lines) : NULL;
    GString *steady = arena_string(arena);
    g_string_printf(steady, "^(?!%s).+", exceptions ?: "");
    const bool is_told = exceptions != NULL && add_literal_lines(arena, &lines, exceptions, steady);
    g_autofree char *parts = find_parts(is_told ? exceptions : "", printed);
    const char *const choices[] = {
        is_told && *parts != '\0' ? arena_printf(arena, "%s|%s", steady->str, parts) : "",
        is_told ? steady->str : "", parts};
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        if (*choices[i] != '\0' && checks_something(choices[i], printed, true)) {
            return g_strdup(choices[i]);
        }
    }
    return NULL;
}

/* A harness repeats a benchmark as often as its speed allows, so only what is printed once counts.
 */
char *output_guess_checksums(const Printed *printed)
{
    g_auto(GStrv) labels = text_find_all("(?i)" CHECKSUM, span_of(printed->outputs[0]));
    g_autoptr(GPtrArray) parts = g_ptr_array_new_null_terminated(1, g_free, true);
    for (char **label = labels; *label != NULL && parts->len < MOST_PARTS; label++) {
        g_autofree char *text = literal(*label, strlen(*label));
        g_autofree char *pattern = g_strconcat(text, VALUE, NULL);
        g_autofree char *found = output_guess_matches(pattern, printed->outputs[0]);
        if (text_matches("\\A.*\\d.*\\n\\z", found) && is_steady(pattern, printed)) {
            add_once(parts, g_steal_pointer(&pattern));
        }
    }
    return parts->len > 0 ? join(parts) : NULL;
}
