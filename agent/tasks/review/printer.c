/* The file that prints a figure is known by the words around the figure, in its quoted text. */
#include "base/text/text.h"
#include "tasks/review/review.h"

#define WORD "[A-Za-z\\x80-\\xff]{3,}"
#define QUOTED                                                                                     \
    "\"(?:[^\"\\\\\\n]++|\\\\.)*+\"|'(?:[^'\\\\\\n]++|\\\\.)*+'|`[^`\\n]*+`|\\becho [^\\n]*"

/* For a figure that stands bare. Whatever prints a rate has to ask the time. */
#define READS_CLOCK                                                                                \
    "\\b(clock_gettime|gettimeofday|timespec_get|clock ?\\(|_?_?rdtsc|\\w+_clock::now|"            \
    "Instant::now|time\\.(Now|time|monotonic)|perf_counter|hrtime|performance\\.now|Date\\.now|"   \
    "nanoTime|currentTimeMillis|date \\+)"

static GStrv words_in(Span text)
{
    return text_find_all(WORD, text);
}

/* The words that are quoted in `text`, where the n of "\n" is no letter. */
static GStrv quoted_words(const char *text)
{
    g_auto(GStrv) quotes = text_find_all(QUOTED, span_of(text));
    g_autofree char *joined = g_strjoinv(" ", quotes);
    return text_find_all("\\\\.|%[-+#'.*\\d]*[hlLjzt]*[a-zA-Z]|(" WORD ")", span_of(joined));
}

static bool has_label(const char *const *quoted, const char *line, const char *figure)
{
    const char *at = strstr(line, figure) ?: line;
    g_auto(GStrv) earlier = words_in((Span){line, at});
    g_auto(GStrv) later = words_in(span_of(at));
    return (*earlier != NULL && g_strv_contains(quoted, earlier[g_strv_length(earlier) - 1])) ||
           (*later != NULL && g_strv_contains(quoted, *later));
}

bool printer_is_file(const Pb__Readout *readout, const char *path)
{
    g_autoptr(GBytes) content = review_read(path);
    if (content == NULL || readout->metric_line == NULL || readout->metric_text == NULL) {
        return false;
    }
    const char *text = g_bytes_get_data(content, NULL);
    g_auto(GStrv) printed = words_in(span_of(readout->metric_line));
    if (*printed == NULL) {
        return text_matches(READS_CLOCK, text);
    }
    g_auto(GStrv) words = quoted_words(text);
    const char *const *quoted = (const char *const *)words;
    guint found = 0;
    for (char **word = printed; *word != NULL; word++) {
        found += g_strv_contains(quoted, *word) ? 1 : 0;
    }
    return 2 * found >= g_strv_length(printed) &&
           has_label(quoted, readout->metric_line, readout->metric_text);
}
