/* A function's source in a brief: each line's share, and what the compiler says of the hot ones. */
#include "report/brief/parts.h"

#include "base/text/text.h"
#include "profile/names.h"

#include <string.h>

enum {
    SOURCE_LINES = 160,
    CALLER_LINES = 60,
    TYPES_SHOWN = 6,
    TYPE_LINES = 50,
    IMPORT_LINES = 30,
    REMARKS_SHOWN = 8,
    REMARKS_FOR_A_LINE = 3,
    LONGEST_REMARK = 240,
};

static const double LEAST_LISTED_SHARE = 0.001;
static const double LEAST_REMARKED_SHARE = 0.01;

typedef struct {
    uint32_t number; /* in the best commit */
    double share;
    const GPtrArray *remarks;
} RemarkedLine;

static const char *language_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot != NULL && g_regex_match_simple("^\\.\\w+\\z", dot, G_REGEX_RAW, 0) ? dot + 1 : "";
}

static size_t indent_of(const ListingRow *row)
{
    return strspn(row->text, " \t");
}

/* A compiler names a loop by its first line, and the body is what follows with a deeper indent. */
static double share_of_block(const GArray *rows, unsigned start)
{
    const ListingRow *head = &g_array_index(rows, ListingRow, start);
    double share = head->total;
    for (unsigned i = start + 1; i < rows->len; i++) {
        const ListingRow *row = &g_array_index(rows, ListingRow, i);
        const char first = row->text[indent_of(row)];
        if (indent_of(row) <= indent_of(head) && strchr("{#", first) == NULL) {
            break;
        }
        share += row->total;
    }
    return MIN(share, 1);
}

static int by_share(gconstpointer left, gconstpointer right)
{
    const RemarkedLine *a = left;
    const RemarkedLine *b = right;
    return (a->share < b->share) - (a->share > b->share);
}

/* "get", of a symbol or of gcc's "int Map<T>::get(int) [with T = int]". */
static char *bare_name(const char *function)
{
    g_autofree char *name = name_demangle(function);
    *(strstr(name, " [with ") ?: strchr(name, '\0')) = '\0';
    g_autofree char *normalized = name_normalize(name);
    g_autofree char *path = name_path(normalized);
    return text_find("([^\\s:*&]*)$", path);
}

/* Remarks are of the trace build, which inlines a little less. So one on a call counts only if the
 * samples show the callee as a function of the project's that is really called. */
static bool is_called(const Profile *samples, const char *bare)
{
    for (FunctionId id = 0; id < samples->function_count && *bare != '\0'; id++) {
        const Function *function = &samples->functions[id];
        if (strstr(function->normalized, bare) != NULL && !function->is_inlined &&
            !function_is_library(function)) {
            g_autofree char *own = bare_name(function->normalized);
            if (g_strcmp0(own, bare) == 0) {
                return true;
            }
        }
    }
    return false;
}

/* `own` has the remarks on one file, without its name. Inlining saves the cost of a call, so it
 * matters only where the calling line has samples of its own. */
static GPtrArray *remarks_on(Arena *arena, const Profile *samples, char *const *own,
                             const ListingRow *row)
{
    GPtrArray *remarks = arena_list(arena);
    const char *start = arena_printf(arena, "%u\t", row->number);
    for (; *own != NULL && remarks->len < REMARKS_FOR_A_LINE; own++) {
        g_auto(GStrv) parts = g_str_has_prefix(*own, start) ? g_strsplit(*own, "\t", 3) : NULL;
        if (parts == NULL || parts[2] == NULL) {
            continue;
        }
        g_autofree char *callee = *parts[1] != '\0' ? bare_name(parts[1]) : NULL;
        char *remark = arena_printf(arena, "%s%s%s", callee ?: "", callee ? " " : "", parts[2]);
        if ((callee == NULL || (row->self >= LEAST_LISTED_SHARE && is_called(samples, callee))) &&
            !g_ptr_array_find_with_equal_func(remarks, remark, g_str_equal, NULL)) {
            g_ptr_array_add(remarks, remark);
        }
    }
    return remarks;
}

/* The listing has the numbers of the profiled commit, as the remarks have. */
static GArray *find_remarks(Arena *arena, const Brief *brief, const Listing *listing,
                            uint32_t shift)
{
    GArray *found = arena_vector(arena, sizeof(RemarkedLine));
    g_autofree char *file = g_regex_escape_string(listing->file, -1);
    g_auto(GStrv) own = text_find_all(arena_printf(arena, "(?m)^(?:.*/)?%s\t(.*)", file),
                                      span_of(brief->remarks ?: ""));
    for (unsigned i = 0; i < listing->rows->len; i++) {
        const ListingRow *row = &g_array_index(listing->rows, ListingRow, i);
        RemarkedLine line = {row->number + shift, share_of_block(listing->rows, i), NULL};
        if (line.share >= LEAST_REMARKED_SHARE) {
            line.remarks = remarks_on(arena, brief->lines->profile, own, row);
            g_array_append_vals(found, &line, line.remarks->len > 0);
        }
    }
    g_array_sort(found, by_share);
    return found;
}

static void write_remarks(const GArray *lines, GString *out)
{
    for (unsigned i = 0; i < MIN(lines->len, REMARKS_SHOWN); i++) {
        const RemarkedLine *line = &g_array_index(lines, RemarkedLine, i);
        g_string_append_printf(out, "%s- Line %u (%s)",
                               i == 0 ? "\nWhat the compiler could not vectorize or inline:\n\n"
                                      : "",
                               line->number, listing_share(line->share).text);
        for (unsigned j = 0; j < line->remarks->len; j++) {
            g_autofree char *whole = text_one_line(line->remarks->pdata[j]);
            g_autofree char *remark = text_shorten(whole, LONGEST_REMARK);
            brief_append_code(out, j == 0 ? ": " : "; ", remark, "");
        }
        g_string_append_c(out, '\n');
    }
}

/* Where the function starts in the profiled commit, nearest to where it does now. 0 if it has
 * changed since. */
static uint32_t find_profiled(const Brief *brief, const BriefFunction *function, const char *file)
{
    g_auto(GStrv) lines = g_strsplit(function->source, "\n", -1);
    const uint32_t count = function->last_line - function->first_line + 1;
    uint32_t found = 0;
    for (uint32_t start = 1; source_files_line(brief->files, file, start) != NULL; start++) {
        uint32_t same = 0;
        while (same < count && lines[same] != NULL &&
               g_strcmp0(lines[same], source_files_line(brief->files, file, start + same)) == 0) {
            same++;
        }
        found = same == count && (found == 0 || start <= function->first_line) ? start : found;
    }
    return found;
}

/* The hottest of its lines in the file that is shown. */
static const HotLine *find_hot_line(const Brief *brief, const BriefFunction *function)
{
    const GPtrArray *own =
        brief->lines != NULL ? hot_lines_of(brief->lines, &(Function){.normalized = function->name})
                             : NULL;
    for (unsigned i = 0; own != NULL && i < own->len; i++) {
        const HotLine *line = own->pdata[i];
        if (g_str_has_suffix(function->path, line->file)) {
            return line;
        }
    }
    return NULL;
}

void brief_append_source(GString *out, const Brief *brief, const BriefFunction *function)
{
    const HotLine *hot = find_hot_line(brief, function);
    const uint32_t first = hot != NULL ? find_profiled(brief, function, hot->file) : 0;
    if (first == 0) {
        g_string_append(out, hot != NULL ? "- It has changed since it was profiled\n" : "");
        brief_append_block(out, language_of(function->path), function->source, SOURCE_LINES);
        return;
    }
    g_autoptr(Arena) arena = arena_new();
    const unsigned most = function->reached_from != NULL ? CALLER_LINES : SOURCE_LINES;
    const uint32_t shift = function->first_line - first;
    const Listing *listing = listing_new(arena, brief->files, brief->lines, hot->function,
                                         hot->file, first, function->last_line - shift, most);
    const GArray *remarked = find_remarks(arena, brief, listing, shift);
    /* Code that can be copied as it is comes first, unless it is too long. */
    const bool is_whole = function->last_line - function->first_line < most;
    if (is_whole) {
        brief_append_block(out, language_of(function->path), function->source, SOURCE_LINES);
    }
    const Listing shown = {hot->file, arena_vector(arena, sizeof(ListingRow))};
    for (unsigned i = 0; i < listing->rows->len; i++) {
        ListingRow row = g_array_index(listing->rows, ListingRow, i);
        row.number += shift;
        g_array_append_vals(shown.rows, &row, !is_whole || row.total >= LEAST_LISTED_SHARE);
    }
    if (shown.rows->len > 0) {
        GString *text = arena_string(arena);
        listing_write(&shown, !is_whole, text);
        brief_append_block(out, "text", text->str, UINT_MAX);
    }
    write_remarks(remarked, out);
}

void brief_append_types(GString *out, const Brief *brief)
{
    for (guint i = 0; brief->types != NULL && i < MIN(brief->types->len, TYPES_SHOWN); i++) {
        const BriefType *type = brief->types->pdata[i];
        brief_append_code(out, i == 0 ? "\n## Types that they use\n\n" : "\n", type->path, "");
        g_string_append_printf(out, ", lines %u to %u:\n", type->first_line, type->last_line);
        brief_append_block(out, language_of(type->path), type->source, TYPE_LINES);
    }
}

void brief_append_imports(GString *out, const Brief *brief)
{
    g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < brief->functions->len; i++) {
        const BriefFunction *function = brief->functions->pdata[i];
        if (function->reached_from == NULL && function->source != NULL &&
            *function->imports != '\0' && g_hash_table_add(shown, (char *)function->path)) {
            brief_append_code(
                out, g_hash_table_size(shown) == 1 ? "\n## What their files import\n\n" : "\n",
                function->path, ":\n");
            brief_append_block(out, language_of(function->path), function->imports, IMPORT_LINES);
        }
    }
}
