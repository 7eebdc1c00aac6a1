#include "profile/formats/tracy_rows.h"

#include "base/text/number.h"

#include <math.h>

enum {
    MOST_NUMBERS = 4,
    MOST_NAME_CELLS = 100,
};

static bool is_quoted(Span cell)
{
    return span_length(cell) >= 2 && *cell.start == '"' && cell.end[-1] == '"';
}

static Span bare(Span cell)
{
    cell = span_trim(cell);
    return is_quoted(cell) ? (Span){cell.start + 1, cell.end - 1} : cell;
}

/* Also takes the separator after it. A cell that is quoted as a whole may hold separators. */
static Span take_cell(Span *line, char separator)
{
    const char *from = line->start;
    if (span_starts_with(*line, "\"")) {
        const char *close = memchr(from + 1, '"', span_length(*line) - 1);
        while (close != NULL && close + 1 < line->end && close[1] == '"') {
            close = memchr(close + 2, '"', (size_t)(line->end - close - 2));
        }
        from = close != NULL && (close + 1 == line->end || close[1] == separator) ? close : from;
    }
    const char *end = memchr(from, separator, (size_t)(line->end - from));
    const Span cell = {line->start, end != NULL ? end : line->end};
    line->start = cell.end + (end != NULL);
    return cell;
}

static bool take_title(Span *line, char separator, const char *title)
{
    Span rest = *line;
    const Span cell = bare(take_cell(&rest, separator));
    const bool found = span_length(cell) == strlen(title) &&
                       g_ascii_strncasecmp(cell.start, title, strlen(title)) == 0;
    *line = found ? rest : *line;
    return found;
}

/* Empty cells at the end do not count. */
static unsigned count_cells(Span line, char separator)
{
    unsigned count = 0;
    for (unsigned seen = 1; !span_is_empty(line); seen++) {
        count = span_is_empty(bare(take_cell(&line, separator))) ? count : seen;
    }
    return count;
}

bool tracy_parse_header(Span line, TracyLayout *layout)
{
    const char *after_name = line.start;
    while (after_name < line.end && (g_ascii_isalpha(*after_name) || strchr("\" ", *after_name))) {
        after_name++;
    }
    if (after_name == line.end) {
        return false;
    }
    const char separator = *after_name;
    if (!take_title(&line, separator, "name") || !take_title(&line, separator, "src_file") ||
        !take_title(&line, separator, "src_line")) {
        return false;
    }
    if (take_title(&line, separator, "total_ns")) {
        const bool has_counts =
            take_title(&line, separator, "total_perc") && take_title(&line, separator, "counts");
        *layout = (TracyLayout){separator, false, MOST_NUMBERS, count_cells(line, separator)};
        return has_counts;
    }
    const bool has_times = take_title(&line, separator, "ns_since_start") &&
                           take_title(&line, separator, "exec_time_ns");
    *layout = (TracyLayout){separator, true, take_title(&line, separator, "thread") ? 4 : 3, 0};
    return has_times;
}

/* Figures that Tracy derives may be "nan". Those that we use are whole, so where a spreadsheet
 * wrote 1,500 or 1.500, either mark groups digits. */
static bool parse_number(Span cell, double *number)
{
    cell = bare(cell);
    Span digits = cell;
    uint64_t whole = 0;
    if (span_take_decimal(&digits, &whole) && span_is_empty(digits)) {
        *number = (double)whole;
        return true;
    }
    const DecimalMark other = span_find(cell, ".") != NULL ? DECIMAL_COMMA : DECIMAL_POINT;
    *number = number_read_span(cell, other).value;
    span_take(&cell, "-");
    return !isnan(*number) || span_equals(cell, span_of("nan")) || span_starts_with(cell, "nan(") ||
           span_equals(cell, span_of("inf"));
}

/* A zone's figures end its row, but an entry's value may follow them. */
static bool parse_numbers(Span rest, const TracyLayout *layout, TracyRow *row)
{
    double numbers[MOST_NUMBERS] = {0};
    for (unsigned i = 0; i < layout->numbers; i++) {
        if (!parse_number(take_cell(&rest, layout->separator), &numbers[i])) {
            return false;
        }
    }
    row->line = numbers[0];
    if (layout->is_unwrapped) {
        row->start_ns = numbers[1];
        row->duration_ns = numbers[2];
        row->thread = numbers[3];
        return isfinite(numbers[0] + numbers[1] + numbers[2] + numbers[3]);
    }
    row->duration_ns = numbers[1];
    row->calls = numbers[3];
    return isfinite(numbers[0] + numbers[1] + numbers[3]) &&
           count_cells(rest, layout->separator) <= layout->others;
}

/* The file is the first cell after the name's first that is no number and has the numbers after it.
 */
bool tracy_parse_row(Span line, const TracyLayout *layout, TracyRow *row)
{
    Span name = take_cell(&line, layout->separator);
    for (int cells = 1; cells < MOST_NAME_CELLS && !span_is_empty(line); cells++) {
        const Span file = take_cell(&line, layout->separator);
        double number = 0;
        if (!span_is_empty(bare(file)) && !parse_number(file, &number) &&
            parse_numbers(line, layout, row)) {
            row->name = span_trim(name);
            row->file = bare(file);
            return true;
        }
        name.end = file.end;
    }
    return false;
}

void tracy_decode_name(const TracyRow *row, const TracyLayout *layout, GString *name)
{
    g_string_truncate(name, 0);
    for (Span rest = row->name; !span_is_empty(rest);) {
        const Span cell = take_cell(&rest, layout->separator);
        const bool has_quotes = is_quoted(cell);
        for (const char *at = cell.start + has_quotes; at < cell.end - has_quotes; at++) {
            g_string_append_c(name, *at);
            at += has_quotes && at[0] == '"' && at[1] == '"';
        }
        g_string_append_len(name, cell.end, rest.start - cell.end);
    }
}
