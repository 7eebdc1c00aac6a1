#include "cli/comparing/column_title.h"

#include "base/time_unit.h"

#include <string.h>

static const char *const COSTS[] = {"time",    "times",        "duration", "latency",
                                    "elapsed", "runtime",      "wall",     "walltime",
                                    "cycles",  "instructions", NULL};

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

/* Any other lone letter is more likely a version's name than a unit. */
static bool is_cost(const char *word)
{
    return g_strv_contains(COSTS, word) ||
           (time_unit_ns(span_of(word)) > 0 && (word[1] != '\0' || *word == 's'));
}

bool column_title_is_cost(const char *cell, const char *title)
{
    g_autofree char *label = g_ascii_strdown(after_title(cell, title) ?: "", -1);
    /* Physicists write a unit as "baseline / ms". */
    char *numerator = label + strspn(label, " /");
    numerator[strcspn(numerator, "/")] = '\0';
    g_auto(GStrv) words = g_strsplit_set(numerator, " _-.,:()[]", -1);
    for (char **word = words; *word != NULL && !g_str_equal(*word, "per"); word++) {
        if (is_cost(*word)) {
            return true;
        }
    }
    return false;
}
