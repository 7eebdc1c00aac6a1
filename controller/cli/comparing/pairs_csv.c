#include "cli/comparing/pairs_csv.h"

#include "base/log.h"
#include "base/text/number.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "stats/verdict.h"

#include <math.h>
#include <string.h>

enum {
    SIDES = 2,
    MOST_LINES_ABOVE_HEADER = 100,
    LONGEST_LABEL = 200,
};

/* Each matches within one word in lower case. Work is a cost unless it turns out to be per second.
 */
#define TIME "time|timing|latenc|duration|elapsed|^wall$|^lower$"
#define WORK "^(cycles|instructions)$"
#define RATE "^k?(tps|qps|rps|iops|fps)$|^[kmg]?hz$|throughput"
#define BEFORE_A_RATES_UNIT "^(per|inv|k?ops|[kmg]i?b)$"

/* The records of a CSV as spreadsheets save it. */

typedef struct {
    const char *next;
    unsigned line; /* of `next` */
    char delimiter;
} CsvCursor;

static void skip_blanks(CsvCursor *cursor)
{
    cursor->next += strspn(cursor->next, cursor->delimiter == '\t' ? " " : " \t");
}

/* A quote that never closes is ordinary text, and so ends up in an error about its own line. */
static void read_quoted(CsvCursor *cursor, GString *cell)
{
    const char *next = cursor->next + 1;
    unsigned lines = 0;
    for (; *next != '\0' && (*next != '"' || *++next == '"'); next++) {
        lines += *next == '\n';
        g_string_append_c(cell, *next);
    }
    if (next[-1] == '"' && next > cursor->next + 1) {
        cursor->next = next;
        cursor->line += lines;
    } else {
        g_string_truncate(cell, 0);
    }
}

static char *read_cell(CsvCursor *cursor)
{
    GString *cell = g_string_new(NULL);
    skip_blanks(cursor);
    if (*cursor->next == '"') {
        read_quoted(cursor, cell);
    }
    const size_t length = strcspn(cursor->next, (char[]){cursor->delimiter, '\n', '\0'});
    g_string_append_len(cell, cursor->next, (gssize)length);
    cursor->next += length;
    g_string_replace(cell, "\u00a0", " ", 0);
    return g_strstrip(g_string_free(cell, FALSE));
}

/* The next record's cells, trimmed, and without empty ones at its end. */
static GPtrArray *csv_cursor_next(CsvCursor *cursor)
{
    GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);
    do {
        g_ptr_array_add(cells, read_cell(cursor));
    } while (*cursor->next != '\0' && *cursor->next++ != '\n');
    cursor->line++;
    while (cells->len > 0 && *(char *)cells->pdata[cells->len - 1] == '\0') {
        g_ptr_array_remove_index(cells, cells->len - 1);
    }
    return cells;
}

/* What the cells of a header say of their columns. */

/* NULL unless the cell starts with the word `title`. */
static const char *after_title(const char *cell, const char *title)
{
    const size_t length = strlen(title);
    cell += strspn(cell, "# ");
    return g_ascii_strncasecmp(cell, title, length) == 0 && !g_ascii_isalnum(cell[length])
               ? cell + length
               : NULL;
}

/* Finds the one cell that is `title` or, if `loose`, starts with it as "Baseline (TPS)" does. */
static bool column_title_find(const GPtrArray *cells, const char *title, bool loose,
                              unsigned *column)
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

/* Whether less is better, by what follows `title` in `cell`: true of "baseline_ms" and
 * "Baseline (ns/op)", but not of "baseline (ops/s)".
 * The first word that tells decides, as in "TPS (30 s run)" and "ms at 100 qps". */
static bool column_title_is_cost(const char *cell, const char *title)
{
    g_autofree char *label = g_strndup(after_title(cell, title) ?: "", LONGEST_LABEL);
    g_auto(GStrv) words = split_words(label);
    bool names_work = false;
    for (size_t i = 0; words[i] != NULL; i++) {
        if (is_time_unit(words[i])) {
            return i == 0 || !text_matches(BEFORE_A_RATES_UNIT, words[i - 1]);
        }
        if (text_matches(TIME, words[i]) || text_matches(RATE, words[i])) {
            return text_matches(TIME, words[i]);
        }
        names_work |= text_matches(WORK, words[i]);
    }
    return names_work;
}

static const char *const TITLES[SIDES] = {"baseline", "candidate"};
static const char *const SUMMARY_LABELS[] = {"total", "totals", "sum",    "grand total", "average",
                                             "avg",   "mean",   "median", NULL};

typedef struct {
    CsvCursor at;
    unsigned columns[SIDES];
    unsigned header_line;
    bool header_is_comment;
    unsigned width; /* of the header */
} Reader;

typedef struct {
    unsigned line;
    char *cells[SIDES];
} Row;

static void row_clear(void *data)
{
    Row *row = data;
    g_free(row->cells[0]);
    g_free(row->cells[1]);
}

static const char *cell_at(const GPtrArray *cells, unsigned column)
{
    return column < cells->len ? cells->pdata[column] : "";
}

static unsigned count_numbers(const GPtrArray *cells, const unsigned columns[SIDES])
{
    unsigned count = 0;
    for (unsigned side = 0; side < SIDES; side++) {
        count += !isnan(number_read(cell_at(cells, columns[side]), DECIMAL_UNKNOWN).value);
    }
    return count;
}

static bool names_both(const GPtrArray *cells, bool loose, unsigned columns[SIDES])
{
    return column_title_find(cells, TITLES[0], loose, &columns[0]) &&
           column_title_find(cells, TITLES[1], loose, &columns[1]);
}

/* Sets `header` to the start of the first line that names both columns. Returns whether the first
 * number below is part of a pair; if not, that line may be a title with other separators. */
static bool seek_header(Reader reader, bool loose, Reader *header)
{
    while (*reader.at.next != '\0' && reader.at.line <= MOST_LINES_ABOVE_HEADER) {
        Reader line = reader;
        g_autoptr(GPtrArray) cells = csv_cursor_next(&reader.at);
        if (header->at.next == NULL && names_both(cells, loose, line.columns)) {
            line.header_line = line.at.line;
            line.header_is_comment = *cell_at(cells, 0) == '#';
            *header = line;
        } else if (header->at.next != NULL && count_numbers(cells, header->columns) > 0) {
            return count_numbers(cells, header->columns) == SIDES;
        }
    }
    return false;
}

/* Leaves the reader at the header. The likeliest forms go first, so that a title such as
 * "baseline vs candidate" is not taken for it. */
static bool find_header(const char *text, Reader *reader)
{
    static const struct {
        const char *delimiters;
        bool loose;
    } forms[] = {{",;\t|", false}, {",;\t|", true}, {" ", false}};
    *reader = (Reader){0};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        for (const char *delimiter = forms[i].delimiters; *delimiter != '\0'; delimiter++) {
            Reader header = {0};
            const Reader start = {.at = {.next = text, .line = 1, .delimiter = *delimiter}};
            if (seek_header(start, forms[i].loose, &header)) {
                *reader = header;
                return true;
            }
            *reader = reader->at.next != NULL ? *reader : header;
        }
    }
    return reader->at.next != NULL;
}

/* Takes the header, or a line that may as well be it. Swapped columns, or times that are read as
 * throughputs, would reverse the verdict. */
static bool read_header(Reader *reader, const GPtrArray *cells, unsigned line, GError **error)
{
    unsigned columns[SIDES];
    if (line != reader->header_line && names_both(cells, true, columns) &&
        memcmp(columns, reader->columns, sizeof columns) != 0) {
        return error_set(error, ERROR_INPUT,
                         "lines %u and %u both look like the header, with the columns in different "
                         "places; remove the one that is not",
                         reader->header_line, line);
    }
    for (unsigned side = 0; side < SIDES; side++) {
        const char *cell = cell_at(cells, reader->columns[side]);
        if (column_title_is_cost(cell, TITLES[side])) {
            return error_set(error, ERROR_INPUT,
                             "line %u: '%.60s' names a time or a cost, but pairs are throughputs, "
                             "where higher is better. Name the column `%s`, and if it holds times, "
                             "give 1 divided by each",
                             line, cell, TITLES[side]);
        }
    }
    reader->width = MAX(reader->width, cells->len);
    reader->header_is_comment &= *cell_at(cells, 0) == '#';
    return true;
}

static bool may_be_header(const Reader *reader, const GPtrArray *cells, unsigned line)
{
    unsigned columns[SIDES];
    return line == reader->header_line ||
           (names_both(cells, true, columns) && count_numbers(cells, reader->columns) < SIDES &&
            (reader->header_is_comment || *cell_at(cells, 0) != '#'));
}

static bool is_summary(const GPtrArray *cells)
{
    g_autofree char *label = g_ascii_strdown(cell_at(cells, 0), -1);
    label[strcspn(label, ":")] = '\0';
    return g_strv_contains(SUMMARY_LABELS, label);
}

/* Not a spreadsheet's error, such as #N/A, nor a row's number, such as #1. */
static bool is_comment(const Reader *reader, const GPtrArray *cells)
{
    const char *text = cell_at(cells, 0);
    if (reader->columns[0] == 0 || reader->columns[1] == 0) {
        return g_str_has_prefix(text, "```") ||
               (*text == '#' && !(cells->len > 1 && g_ascii_isupper(text[1])));
    }
    return *text == '#' && !g_ascii_isdigit(text[1]);
}

/* Blank lines, comments, rules, notes on the baseline and totals hold no pair. */
static bool holds_no_pair(const Reader *reader, const GPtrArray *cells, unsigned line)
{
    const char *first = cell_at(cells, reader->columns[0]);
    const char *second = cell_at(cells, reader->columns[1]);
    if (is_summary(cells)) {
        log_warning("line %u is left out, since it is labeled '%s'", line, cell_at(cells, 0));
        return true;
    }
    return is_comment(reader, cells) || (*first == '\0' && *second == '\0') ||
           strstr(first, "---") != NULL ||
           g_ascii_strncasecmp(first, TITLES[0], strlen(TITLES[0])) == 0;
}

static bool read_rows(Reader *reader, GArray *rows, GError **error)
{
    while (*reader->at.next != '\0') {
        Row row = {.line = reader->at.line};
        g_autoptr(GPtrArray) cells = csv_cursor_next(&reader->at);
        const bool is_header = may_be_header(reader, cells, row.line);
        if (is_header && !read_header(reader, cells, row.line, error)) {
            return false;
        }
        if (is_header || holds_no_pair(reader, cells, row.line)) {
            continue;
        }
        if (cells->len > reader->width) {
            return error_set(error, ERROR_INPUT,
                             "line %u has %u cells, but the header has %u; if a number holds a "
                             "separator, put it in quotes",
                             row.line, cells->len, reader->width);
        }
        for (unsigned side = 0; side < SIDES; side++) {
            const char *cell = cell_at(cells, reader->columns[side]);
            row.cells[side] = g_strdup(cell + (*cell == '\'')); /* a spreadsheet's mark for text */
        }
        g_array_append_val(rows, row);
    }
    return rows->len > 0 || error_set(error, ERROR_INPUT, "there are no pairs below the header");
}

/* The decimal mark that the file's numbers agree on, or else the one that its delimiter implies. */
static DecimalMark find_decimal_mark(const GArray *rows, char delimiter)
{
    bool seen[DECIMAL_COMMA + 1] = {false};
    for (unsigned i = 0; i < rows->len * SIDES; i++) {
        const Row *row = &g_array_index(rows, Row, i / SIDES);
        seen[number_read(row->cells[i % SIDES], DECIMAL_UNKNOWN).mark] = true;
    }
    if (seen[DECIMAL_POINT] != seen[DECIMAL_COMMA]) {
        return seen[DECIMAL_POINT] ? DECIMAL_POINT : DECIMAL_COMMA;
    }
    return delimiter == ',' && !seen[DECIMAL_COMMA] ? DECIMAL_POINT : DECIMAL_UNKNOWN;
}

static bool read_pair(const Row *row, DecimalMark mark, Pair *pair, GError **error)
{
    Number numbers[SIDES];
    for (unsigned side = 0; side < SIDES; side++) {
        numbers[side] = number_read(row->cells[side], mark);
        if (*row->cells[side] == '\0') {
            return error_set(error, ERROR_INPUT,
                             "line %u has no %s; complete the pair or remove it", row->line,
                             TITLES[side]);
        }
        if (!isfinite(numbers[side].value) || numbers[side].value <= 0) {
            return error_set(error, ERROR_INPUT,
                             "line %u: the %s is '%.60s', but a throughput is a number above zero",
                             row->line, TITLES[side], row->cells[side]);
        }
    }
    *pair = (Pair){numbers[0].value, numbers[1].value};
    /* Only the ratio matters, and that is often the same in both readings. */
    const double other_ratio = number_read(row->cells[1], DECIMAL_COMMA).value /
                               number_read(row->cells[0], DECIMAL_COMMA).value;
    if (mark == DECIMAL_UNKNOWN && fabs(log(other_ratio * pair->baseline / pair->candidate)) > 1) {
        return error_set(error, ERROR_INPUT,
                         "line %u: '%s' may have decimals or a thousands separator; save the "
                         "numbers without thousands separators, or with other than three decimals",
                         row->line, row->cells[numbers[0].ambiguous ? 0 : 1]);
    }
    return true;
}

GArray *pairs_csv_parse(const char *text, GError **error)
{
    Reader reader;
    if (!find_header(text, &reader)) {
        error_set(
            error, ERROR_INPUT,
            "%s; it needs the header baseline,candidate and then one pair of throughputs a row",
            text[strspn(text, " \t\n")] == '\0' ? "the file is empty"
                                                : "no line names both columns once");
        return NULL;
    }
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(Row));
    g_array_set_clear_func(rows, row_clear);
    if (!read_rows(&reader, rows, error)) {
        return NULL;
    }
    const DecimalMark mark = find_decimal_mark(rows, reader.at.delimiter);
    g_autoptr(GArray) pairs = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(Pair)), rows->len);
    for (unsigned i = 0; i < rows->len; i++) {
        if (!read_pair(&g_array_index(rows, Row, i), mark, &g_array_index(pairs, Pair, i), error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&pairs);
}
