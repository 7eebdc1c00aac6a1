#include "report/listing.h"

#include "base/text/text.h"
#include "profile/analysis/categories.h"
#include "profile/sources.h"

#include <float.h>
#include <string.h>

enum {
    MOST_ROWS = 120,
    MOST_FILES = 4,
    MOST_LINES_AFTER = 30,
    LONGEST_LINE = 300,
    LONGEST_CELL = 100,
    LONGEST_FUNCTION = 100000, /* in lines */
};

/* What a line passes on to the next of its claim to be shown. */
static const double FADING = 0.6;

/* The claim of the first line, as a part of the hottest one's. */
static const double HEAD_CLAIM = 0.5;

static const double LEAST_SHARE_SHOWN = 0.003;

struct SourceFiles {
    Arena *arena;
    SourceReader read;
    void *context;
    GHashTable *lines; /* a file to an array of them */
};

SourceFiles *source_files_new(Arena *arena, SourceReader read, void *context)
{
    return arena_value(arena, SourceFiles,
                       {arena, read, context, arena_table(arena, g_str_hash, g_str_equal)});
}

const char *source_files_line(SourceFiles *files, const char *file, uint32_t number)
{
    GPtrArray *lines = files != NULL ? g_hash_table_lookup(files->lines, file) : NULL;
    if (files != NULL && lines == NULL) {
        lines = arena_list(files->arena);
        g_hash_table_insert(files->lines, arena_text(files->arena, file), lines);
        char *rest = arena_keep(files->arena, files->read(files->context, file), g_free);
        while (rest != NULL && *rest != '\0') {
            g_ptr_array_add(lines, g_strchomp(strsep(&rest, "\n")));
        }
    }
    return lines != NULL && number - 1 < lines->len ? lines->pdata[number - 1] : NULL;
}

typedef struct {
    ListingRow row;
    double claim;
} Candidate;

static int by_claim(gconstpointer left, gconstpointer right)
{
    const Candidate *a = left;
    const Candidate *b = right;
    return (a->claim < b->claim) - (a->claim > b->claim);
}

static int by_number(gconstpointer left, gconstpointer right)
{
    const ListingRow *a = left;
    const ListingRow *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

static void spread_claims(Candidate *all, size_t count)
{
    double hottest = DBL_MIN;
    for (size_t i = 0; i < count; i++) {
        all[i].claim = all[i].row.total;
        hottest = MAX(hottest, all[i].claim);
    }
    all[0].claim = MAX(all[0].claim, HEAD_CLAIM * hottest);
    for (size_t i = 1; i < count; i++) {
        all[i].claim = MAX(all[i].claim, FADING * all[i - 1].claim);
    }
    for (size_t i = count - 1; i-- > 0;) {
        all[i].claim = MAX(all[i].claim, FADING * all[i + 1].claim);
    }
}

Listing *listing_new(Arena *arena, SourceFiles *files, const HotLines *lines,
                     const Function *function, const char *file, uint32_t first, uint32_t last,
                     unsigned most)
{
    const size_t count = (size_t)MIN(last - first, LONGEST_FUNCTION) + 1;
    g_autoptr(GArray) candidates =
        g_array_set_size(g_array_new(false, true, sizeof(Candidate)), (guint)count);
    Candidate *all = (Candidate *)candidates->data;
    const GPtrArray *own = function != NULL ? hot_lines_of(lines, function) : NULL;
    for (unsigned i = 0; own != NULL && i < own->len; i++) {
        const HotLine *line = own->pdata[i];
        if (line->number - first < count && g_str_equal(line->file, file)) {
            all[line->number - first].row.self = line->self / lines->active;
            all[line->number - first].row.total = line->total / lines->active;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        all[i].row.number = first + i;
        all[i].row.text = source_files_line(files, file, first + i);
    }
    spread_claims(all, count);
    g_array_sort(candidates, by_claim);
    GArray *rows = arena_vector(arena, sizeof(ListingRow));
    for (size_t i = 0; i < count && rows->len < most; i++) {
        ListingRow row = all[i].row;
        if (row.text != NULL || row.total > 0) {
            row.text = row.text ?: "";
            g_array_append_val(rows, row);
        }
    }
    g_array_sort(rows, by_number);
    return arena_value(arena, Listing, {file, rows});
}

/* Debug information does not say where a function ends. That is where its indent does. */
static uint32_t find_end(SourceFiles *files, const char *file, uint32_t first, uint32_t last)
{
    const size_t indent = strspn(source_files_line(files, file, first) ?: "", " \t");
    uint32_t end = last;
    for (uint32_t number = last; number - last < MOST_LINES_AFTER; number++) {
        const char *text = source_files_line(files, file, number) ?: "";
        const char *code = text + strspn(text, " \t");
        if (*code == '\0' || *code == '#') {
            continue;
        }
        if ((size_t)(code - text) <= indent && number > first && *code != '{') {
            return *code == '}' ? number : end;
        }
        end = number;
    }
    return end;
}

static Listing *list_file(Arena *arena, SourceFiles *files, const HotLines *lines,
                          const HotLine *hottest)
{
    const Function *function = hottest->function;
    const GPtrArray *own = hot_lines_of(lines, function);
    const bool is_declared = function->line > 0 && g_strcmp0(function->file, hottest->file) == 0;
    uint32_t first = is_declared ? function->line : hottest->number;
    uint32_t last = hottest->number;
    for (unsigned i = 0; i < own->len; i++) {
        const HotLine *line = own->pdata[i];
        if (g_str_equal(line->file, hottest->file)) {
            first = MIN(first, line->number);
            last = MAX(last, line->number);
        }
    }
    return listing_new(arena, files, lines, function, hottest->file, first,
                       find_end(files, hottest->file, first, last), MOST_ROWS);
}

GPtrArray *listings_of(Arena *arena, SourceFiles *files, const HotLines *lines,
                       const Function *function)
{
    GPtrArray *listings = arena_list(arena);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    const GPtrArray *own = hot_lines_of(lines, function);
    for (unsigned i = 0; own != NULL && i < own->len && listings->len < MOST_FILES; i++) {
        const HotLine *line = own->pdata[i];
        if (g_hash_table_add(seen, (char *)line->file)) {
            g_ptr_array_add(listings, list_file(arena, files, lines, line));
        }
    }
    return listings;
}

Formatted listing_share(double share)
{
    Formatted formatted = {"<0.1%"};
    if (share == 0 || share >= 0.0005) {
        g_snprintf(formatted.text, sizeof formatted.text, share > 0 ? "%.1f%%" : "", 100 * share);
    }
    return formatted;
}

void listing_write(const Listing *listing, bool marks_gaps, GString *out)
{
    g_string_append(out, "  Self  Total  Line\n");
    for (unsigned i = 0; i < listing->rows->len; i++) {
        const ListingRow *row = &g_array_index(listing->rows, ListingRow, i);
        g_autofree char *printable = text_printable(row->text, -1);
        g_autofree char *code = text_shorten(printable, LONGEST_LINE);
        if (marks_gaps && i > 0 && row->number > row[-1].number + 1 && *row->text != '\0') {
            g_string_append(out, "                ...\n");
        }
        g_string_append_printf(out, "%6s %6s %5u%s%s\n", listing_share(row->self).text,
                               listing_share(row->total).text, row->number,
                               *code != '\0' ? "  " : "", code);
    }
}

Table *listing_hottest(SourceFiles *files, const HotLines *lines, LinesScope scope, size_t most)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    bool has_code = false;
    for (unsigned i = 0; i < lines->all->len && chosen->len < most; i++) {
        HotLine *line = lines->all->pdata[i];
        if (line->self > LEAST_SHARE_SHOWN * lines->active &&
            (scope == LINES_OF_ALL || !function_is_library(line->function))) {
            g_ptr_array_add(chosen, line);
            has_code |= source_files_line(files, line->file, line->number) != NULL;
        }
    }
    const size_t count = chosen->len;
    Table *table =
        count > 0 ? table_of(">Share", "~Line", "~In", has_code ? "~Code" : TABLE_HIDDEN) : NULL;
    for (size_t i = 0; i < count; i++) {
        const HotLine *line = chosen->pdata[i];
        g_autofree char *place =
            function_location(&(Function){.file = line->file, .line = line->number});
        g_autofree char *code =
            text_one_line(source_files_line(files, line->file, line->number) ?: "");
        g_autofree char *cell = text_shorten(g_strchug(code), LONGEST_CELL);
        table_add(table, listing_share(line->self / lines->active).text);
        table_add(table, place);
        table_add(table, line->function->normalized);
        table_add(table, cell);
    }
    return table;
}
