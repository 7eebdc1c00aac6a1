/* The three exports of tracy-csvexport. Only the unwrapped one (-u) has threads and nesting, which
 * follows from the times of its entries. */
#include "base/arena.h"
#include "base/text/number.h"
#include "base/text/span.h"
#include "base/text/units.h"
#include "profile/formats/formats.h"
#include "profile/formats/frames.h"
#include "profile/formats/lines.h"
#include "profile/formats/zones.h"

#include <math.h>

enum {
    LINES_TO_RECOGNIZE = 10, /* Tracy's own messages, or a title, may come before the header */
    MOST_ENTRIES = 50 * 1000 * 1000,
    MOST_NUMBERS = 4,
    MOST_NAME_CELLS = 100,
};

/* The rows of tracy-csvexport's files.
 *
 *     name,src_file,src_line,total_ns,total_perc,counts,...            one for each zone
 *     name,src_file,src_line,ns_since_start,exec_time_ns,thread,value  one for each entry (-u)
 *
 * Tracy quotes nothing, though names and values may hold the separator. A spreadsheet that saved
 * the file again may have quoted anything. */

typedef struct {
    char separator;
    bool is_unwrapped;
    unsigned numbers; /* the columns that are used, after the file */
    unsigned others;  /* those that follow them */
} TracyLayout;

typedef struct {
    Span name; /* as it is written; see tracy_decode_name */
    Span file;
    double line, duration_ns;
    double start_ns, thread; /* if unwrapped */
    double calls;            /* if not */
} TracyRow;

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

static bool tracy_parse_header(Span line, TracyLayout *layout)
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
static bool tracy_parse_row(Span line, const TracyLayout *layout, TracyRow *row)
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

/* Makes `name` hold the row's name, without a spreadsheet's quotes. */
static void tracy_decode_name(const TracyRow *row, const TracyLayout *layout, GString *name)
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

typedef struct {
    Lines lines;
    Profile *profile;
    TracyLayout layout; /* all zero before the header */
    GString *name;
    GArray *entries;
    Omissions strange, unfinished;
} Reader;

static uint32_t as_id(double number)
{
    return number > 0 && number < 0x1p64 ? (uint32_t)(uint64_t)number : 0;
}

/* A zone's name is the user's own words, so nothing in it is taken for a compiler's suffix. */
static FunctionId intern_zone(Reader *reader, const TracyRow *row)
{
    tracy_decode_name(row, &reader->layout, reader->name);
    Profile *profile = reader->profile;
    const FunctionId id =
        profile_intern(profile, reader->name->len > 0 ? reader->name->str : "[unknown]", NULL);
    profile->functions[id].normalized = profile->functions[id].name;
    frames_locate(profile, id, row->file, as_id(row->line));
    return id;
}

static bool add_zone(Reader *reader, const TracyRow *row, GError **error)
{
    CallTree *tree = profile_thread(reader->profile, 0, 0)->tree;
    const NodeId node = call_tree_child(tree, NODE_ROOT, intern_zone(reader, row), error);
    if (node != NODE_NONE) {
        tree->nodes[node].self += row->duration_ns;
        tree->nodes[node].calls += (uint64_t)CLAMP(row->calls, 0, 0x1p53);
    }
    return node != NODE_NONE;
}

static bool add_entry(Reader *reader, const TracyRow *row, GError **error)
{
    const Zone entry = {row->start_ns, row->start_ns + row->duration_ns, as_id(row->thread),
                        intern_zone(reader, row)};
    return g_array_append_val(reader->entries, entry)->len <= MOST_ENTRIES ||
           error_set(error, ERROR_INPUT,
                     "there are more entries than the limit of %s. Export with -e instead of -u",
                     units_count(MOST_ENTRIES).text);
}

static bool is_blank(Span line, char separator)
{
    while (!span_is_empty(line) && (*line.start == separator || *line.start == '"')) {
        line.start++;
    }
    return span_is_empty(line);
}

static bool read_line(void *context, Span line, GError **error)
{
    Reader *reader = context;
    TracyLayout layout;
    if (reader->layout.numbers == 0) {
        reader->layout = tracy_parse_header(line, &layout) ? layout : reader->layout;
        return true;
    }
    TracyRow row;
    if (!tracy_parse_row(line, &reader->layout, &row)) {
        if (!is_blank(line, reader->layout.separator)) {
            omissions_add(&reader->strange, &reader->lines);
        }
        return true;
    }
    if (row.duration_ns < 0) {
        omissions_add(&reader->unfinished, &reader->lines);
        return true;
    }
    return reader->layout.is_unwrapped ? add_entry(reader, &row, error)
                                       : add_zone(reader, &row, error);
}

static bool nest_entries(Reader *reader, GError **error)
{
    size_t overlaps = 0;
    if (!zones_nest(reader->profile, reader->entries, 0, &overlaps, error)) {
        return false;
    }
    if (overlaps > 0) {
        profile_warn(reader->profile,
                     "%zu entries overlap others without lying inside them, so the nesting is "
                     "unsure. Export with -u alone, without -e",
                     overlaps);
    }
    frames_guess_pids(reader->profile);
    return true;
}

static Profile *tracy_read(InStream *input, const ProfileOptions *options G_GNUC_UNUSED,
                           GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_NS);
    Reader reader = {
        .lines = {.stream = input, .keeps_comments = true},
        .profile = profile,
        .name = arena_string(arena),
        .entries = arena_vector(arena, sizeof(Zone)),
    };
    if (!lines_read(&reader.lines, profile, read_line, &reader, error) ||
        !nest_entries(&reader, error)) {
        return NULL;
    }
    if (profile->threads->len == 0 && reader.strange.count > 0) {
        error_set(error, ERROR_INPUT, "line %zu does not have the columns of Tracy's header",
                  reader.strange.first);
        return NULL;
    }
    profile->measure = profile_text(profile, "in zones");
    omissions_warn(&reader.strange, profile, "is not a zone");
    omissions_warn(&reader.unfinished, profile, "is a zone that never ended");
    if (!reader.layout.is_unwrapped) {
        profile_warn(
            profile,
            "this export has no nesting: unless it was made with -e, a zone's time also "
            "counts in the zones around it. `tracy-csvexport -u` gives stacks and threads");
    }
    return g_steal_pointer(&profile);
}

static bool tracy_recognize(Span start)
{
    Lines lines = lines_of_start(start);
    Span line;
    for (int seen = 0; seen < LINES_TO_RECOGNIZE && lines_next(&lines, &line); seen++) {
        if (tracy_parse_header(line, &(TracyLayout){0})) {
            return true;
        }
    }
    return false;
}

const ProfileFormat tracy_format = {"Tracy's CSV exports", false, tracy_recognize, tracy_read};
