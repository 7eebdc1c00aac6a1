#include "cli/comparing/column_title.h"

#include "base/text/time_unit.h"

#include <string.h>

enum {
    LONGEST_LABEL = 200,
};

/* Each matches within one word in lower case. Work is a cost unless it turns out to be per second.
 */
#define TIME "time|timing|latenc|duration|elapsed|^wall$|^lower$"
#define WORK "^(cycles|instructions)$"
#define RATE "^k?(tps|qps|rps|iops|fps)$|^[kmg]?hz$|throughput"
#define BEFORE_A_RATES_UNIT "^(per|inv|k?ops|[kmg]i?b)$"

/* NULL unless the cell starts with the word `title`. */
static const char *after_title(const char *cell, const char *title)
{
    const size_t length = strlen(title);
    cell += strspn(cell, "# ");
    return g_ascii_strncasecmp(cell, title, length) == 0 && !g_ascii_isalnum(cell[length])
               ? cell + length
               : NULL;
}

bool column_title_find(const GPtrArray *cells, const char *title, bool loose, unsigned *column)
{
    unsigned found = 0;
    for (unsigned i = 0; i < cells->len; i++) {
        const char *rest = after_title(cells->pdata[i], title);
        if (rest != NULL && (loose || *rest == '\0')) {
            *column = i;
            found++;
        }
    }
    return found == 1;
}

static bool matches(const char *pattern, const char *word)
{
    return g_regex_match_simple(pattern, word, G_REGEX_RAW, 0);
}

/* Any other lone letter is more likely a version's name than a unit. */
static bool is_time_unit(const char *word)
{
    return time_unit_ns(span_of(word)) > 0 && (word[1] != '\0' || *word == 's');
}

/* In lower case. A slash is the word "per", except as physicists write it, in "baseline / ms". */
static GStrv split_words(const char *label)
{
    g_autoptr(GString) spaced = g_string_new(NULL);
    for (const char *at = label + strspn(label, " /"); *at != '\0'; at++) {
        if (*at == '/') {
            g_string_append(spaced, " per ");
        } else {
            g_string_append_c(spaced, g_ascii_tolower(*at));
            const bool ends_a_hump =
                g_ascii_islower(*at) && g_ascii_isupper(at[1]) && g_ascii_islower(at[2]);
            g_string_append(spaced, ends_a_hump ? " " : "");
        }
    }
    return g_regex_split_simple("[^a-z0-9'\\x80-\\xff]+", spaced->str, G_REGEX_RAW, 0);
}

/* The first word that tells decides, as in "TPS (30 s run)" and "ms at 100 qps". */
bool column_title_is_cost(const char *cell, const char *title)
{
    g_autofree char *label = g_strndup(after_title(cell, title) ?: "", LONGEST_LABEL);
    g_auto(GStrv) words = split_words(label);
    bool names_work = false;
    for (size_t i = 0; words[i] != NULL; i++) {
        if (is_time_unit(words[i])) {
            return i == 0 || !matches(BEFORE_A_RATES_UNIT, words[i - 1]);
        }
        if (matches(TIME, words[i]) || matches(RATE, words[i])) {
            return matches(TIME, words[i]);
        }
        names_work |= matches(WORK, words[i]);
    }
    return names_work;
}
