/* The boxes of a flame graph. flame.js reads their attributes and titles, and labels them again
 * after a zoom by the same rules. */
#include "report/flame/page.h"

#include "base/huge_pages.h"
#include "profile/names.h"
#include "report/svg.h"

#include <math.h>
#include <string.h>

enum {
    THIN_FRAME = 4, /* narrower ones get no outline */
    USUAL_FRAME_BYTES = 400,
};

typedef struct {
    double x, y, width, height;
} Box;

/* printf would take most of the time of a large picture. */
static void append_decimal(GString *out, double value, int decimals)
{
    char digits[32];
    char *at = digits + sizeof digits;
    static const double scales[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    uint64_t scaled = (uint64_t)(value * scales[decimals] + 0.5);
    for (int place = -decimals; place <= 0 || scaled > 0; place++, scaled /= 10) {
        if (place == 0 && decimals > 0) {
            *--at = '.';
        }
        *--at = (char)('0' + scaled % 10);
    }
    g_string_append_len(out, at, digits + sizeof digits - at);
}

static void append_attribute(GString *out, const char *name, double value, int decimals)
{
    g_string_append_c(out, ' ');
    g_string_append(out, name);
    g_string_append(out, "=\"");
    append_decimal(out, value, decimals);
    g_string_append_c(out, '"');
}

static void append_weight(const FlamePage *page, double weight, GString *out)
{
    g_string_append(out, flame_graph_weight(page->graph, weight).text);
    g_string_append(out, ", ");
    append_decimal(out, weight / flame_graph_total(page->graph) * 100, 2);
    g_string_append_c(out, '%');
}

void flame_page_append_change(const FlamePage *page, double before, double after, GString *out)
{
    g_string_append_printf(out, "%s \xe2\x86\x92 %s (%s)",
                           flame_graph_weight(page->graph, before).text,
                           flame_graph_weight(page->graph, after).text,
                           before == after ? "same"
                           : before == 0   ? "new"
                           : after == 0    ? "gone"
                                           : units_gain(100 * (after / before - 1)).text);
}

/* What all frames of a function share. */
typedef struct {
    const char *name;
    const char *short_name; /* without generic arguments and parameters; NULL if it has none */
    const char *opening;    /* from the last attribute to the name in the title */
    const char *details;    /* the title's last lines */
} Markup;

static const char *short_name_of(Arena *arena, const FlameFunction *function)
{
    if (strpbrk(function->name, "<(") == NULL) {
        return NULL;
    }
    const char *path = arena_keep(arena, name_path(function->function->normalized), g_free);
    return *path != '\0' && !g_str_equal(path, function->name) ? path : NULL;
}

static void append_function_details(const FlamePage *page, FunctionId id, GString *out)
{
    if (page->category_names != NULL) {
        svg_append(out, "\nCategory: ", page->category_names[id], PAGE_LONGEST_NAME, "");
    }
    const Function *function = page->graph->functions[id].function;
    if (function->file != NULL) {
        svg_append(out, "\nSource: ", function->file, PAGE_LONGEST_NAME, "");
        g_string_append_printf(out, function->line > 0 ? ":%u" : "", function->line);
    }
}

static Markup markup_of(const FlamePage *page, FunctionId id)
{
    Markup markup = {.name = "all"};
    g_autoptr(GString) opening = g_string_new(NULL);
    g_autoptr(GString) details = g_string_new(NULL);
    if (id != FUNCTION_NONE) {
        markup.name = page->graph->functions[id].name;
        markup.short_name = short_name_of(page->arena, &page->graph->functions[id]);
        append_function_details(page, id, details);
    }
    if (markup.short_name != NULL) {
        svg_append(opening, " data-short=\"", markup.short_name, PAGE_LONGEST_NAME, "\"");
    }
    svg_append(opening, "><title>", markup.name, PAGE_LONGEST_NAME, "");
    markup.opening = arena_text(page->arena, opening->str);
    markup.details = arena_text(page->arena, details->str);
    return markup;
}

static void write_title(const FlamePage *page, const FlameFrame *frame, const Markup *markup,
                        GString *out)
{
    const FlameGraph *graph = page->graph;
    const CallNode *node = &graph->tree->nodes[frame->node];
    g_string_append(out, markup->opening);
    g_string_append(out, " (");
    append_weight(page, node->active, out);
    g_string_append(out, ")\nSelf: ");
    if (graph->base != NULL) {
        flame_page_append_change(page, graph->base[frame->node].self, frame->self, out);
        g_string_append(out, "\nTotal: ");
        flame_page_append_change(page, graph->base[frame->node].active, node->active, out);
    } else {
        append_weight(page, frame->self, out);
    }
    if (node->calls > 0) {
        g_string_append(out, "\nCalls: ");
        g_string_append(out, units_count(node->calls).text);
    }
    g_string_append(out, markup->details);
    g_string_append(out, "</title>");
}

/* The end of a path says more than its start. */
static const char *without_namespaces(const char *name, size_t columns)
{
    for (size_t length = strlen(name); length > columns;) {
        size_t word = 0;
        while (g_ascii_isalnum(name[word]) || name[word] == '_') {
            word++;
        }
        if (word == 0 || strncmp(name + word, "::", 2) != 0) {
            break;
        }
        name += word + 2;
        length -= word + 2;
    }
    return name;
}

static double label_size(const FlamePage *page)
{
    return CLAMP(floor(page->row - 2), 1, PAGE_FONT_SIZE);
}

static void write_label(const FlamePage *page, const Markup *markup, Box box, GString *out)
{
    const size_t columns = page_columns(box.width - 2 * PAGE_LABEL_PADDING, label_size(page));
    if (columns >= PAGE_LEAST_LABEL_COLUMNS &&
        box.height >= MAX(label_size(page), PAGE_LEAST_LABELED_ROW - 1)) {
        g_string_append(out, "<text");
        append_attribute(out, "x", box.x + PAGE_LABEL_PADDING, 2);
        append_attribute(out, "y", box.y + box.height / 2 + label_size(page) * 0.3, 2);
        const bool shorten = markup->short_name != NULL && strlen(markup->name) > columns;
        const char *label = shorten ? markup->short_name : markup->name;
        svg_append(out, ">", without_namespaces(label, columns), columns, "</text>");
    }
}

static Box box_of(const FlamePage *page, double start, double share, unsigned depth)
{
    const unsigned wide = MIN(depth, page->wide_levels);
    const double offset = wide * page->row + (depth - wide) * page->thin_row;
    const double row = depth < page->wide_levels ? page->row : page->thin_row;
    return (Box){
        .x = PAGE_MARGIN + start * page->span,
        .y = page->graph->options.inverted ? page->frames_top + offset
                                           : page->frames_bottom - offset - row,
        .width = share * page->span,
        .height = row >= PAGE_LEAST_LABELED_ROW ? row - 1 : MAX(row, 0.01),
    };
}

static void write_frame(const FlamePage *page, const FlameFrame *frame, const Markup *markup,
                        GString *out)
{
    const CallNode *node = &page->graph->tree->nodes[frame->node];
    const double start = frame->start / flame_graph_total(page->graph);
    const double share = node->active / flame_graph_total(page->graph);
    const Box box = box_of(page, start, share, node->depth);
    g_string_append(out, "<g");
    append_attribute(out, "data-depth", node->depth, 0);
    append_attribute(out, "data-start", start, 9);
    append_attribute(out, "data-share", share, 9);
    write_title(page, frame, markup, out);
    g_string_append(out, "<rect");
    append_attribute(out, "x", box.x, 2);
    append_attribute(out, "y", box.y, 2);
    append_attribute(out, "width", box.width, 2);
    append_attribute(out, "height", box.height, 2);
    g_string_append(out, " fill=\"#");
    const Color color = flame_page_frame_color(page, frame);
    for (int shift = 20; shift >= 0; shift -= 4) {
        g_string_append_c(out, "0123456789abcdef"[color >> shift & 0xf]);
    }
    g_string_append(out, MIN(box.width, box.height) < THIN_FRAME ? "\" class=\"thin\"/>" : "\"/>");
    write_label(page, markup, box, out);
    g_string_append(out, "</g>\n");
}

/* Whether the frames that are too narrow to draw could change a search's result. */
static bool omits_much(const FlamePage *page)
{
    double drawn = 0;
    for (unsigned i = 0; i < page->frames->len; i++) {
        drawn += g_array_index(page->frames, FlameFrame, i).self;
    }
    return drawn < flame_graph_total(page->graph) * 0.9995;
}

void flame_page_write_frames(const FlamePage *page, GString *out)
{
    g_string_append_printf(
        out,
        "<g id=\"frames\" tabindex=\"0\" font-size=\"%g\" data-left=\"%d\" data-span=\"%g\" "
        "data-top=\"%.0f\" data-bottom=\"%.0f\" data-inverted=\"%d\" data-omits=\"%d\">\n",
        label_size(page), PAGE_MARGIN, page->span, page->frames_top, page->frames_bottom,
        page->graph->options.inverted, omits_much(page));
    const uint32_t root_slot = page->graph->function_count;
    const size_t length = out->len;
    g_string_truncate(
        g_string_set_size(out, length + (size_t)page->frames->len * USUAL_FRAME_BYTES), length);
    huge_pages_advise(out->str);
    Markup *markups = arena_array(page->arena, Markup, root_slot + 1);
    for (unsigned i = 0; i < page->frames->len; i++) {
        const FlameFrame *frame = &g_array_index(page->frames, FlameFrame, i);
        const FunctionId function = page->graph->tree->nodes[frame->node].function;
        Markup *markup = &markups[MIN(function, root_slot)];
        if (markup->name == NULL) {
            *markup = markup_of(page, function);
        }
        write_frame(page, frame, markup, out);
    }
    g_string_append(out, "</g>\n");
}
