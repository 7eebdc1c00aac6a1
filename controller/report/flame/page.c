#include "report/flame/page.h"

#include "base/embedded.h"
#include "report/svg.h"

#include <float.h>
#include <math.h>

extern const EmbeddedFile report_files[];

enum {
    TITLE_SIZE = 18,
    TITLE_Y = 26,
    SUBTITLE_Y = 46,
    TOOLBAR_TOP = 56,
    LEGEND_TOP = 88,
    LEGEND_CELL = 230, /* at least */
    SWATCH = 12,
    DETAILS_HEIGHT = 28,
    SMALL_PAGE = 400,
    TALLEST_ROW = 36,
    LEAST_LIST =
        8 * PAGE_LINE, /* under a differential graph, which has no frame for what is gone */
};

/* Of the room for frames, what the thin levels may keep. */
#define THIN_SHARE 0.2

static unsigned legend_columns(const FlamePage *page)
{
    return MAX(1, (unsigned)(page->span / LEGEND_CELL));
}

static unsigned most_legend_entries(const FlamePage *page)
{
    return MAX(2, legend_columns(page) * (page->height < SMALL_PAGE ? 1 : 3));
}

/* The levels that have a frame of at least this width. */
static unsigned count_levels(const FlamePage *page, double pixels)
{
    const double least = flame_graph_total(page->graph) * (pixels / page->span);
    uint32_t deepest = 0;
    for (unsigned i = 0; i < page->frames->len; i++) {
        const CallNode *node =
            &page->graph->tree->nodes[g_array_index(page->frames, FlameFrame, i).node];
        deepest = node->active >= least ? MAX(deepest, node->depth) : deepest;
    }
    return deepest + 1;
}

/* flame.js does the same after a zoom. */
static void squeeze_rows(FlamePage *page, unsigned levels)
{
    const double label = PAGE_LEAST_LABEL_COLUMNS * PAGE_FONT_SIZE * PAGE_CHARACTER_WIDTH;
    const unsigned wide = count_levels(page, label + 2 * PAGE_LABEL_PADDING);
    const double thin_wants = (levels - wide) * PAGE_READABLE_ROW;
    if (page->graph->options.height == 0) {
        const double wide_wants = wide * PAGE_READABLE_ROW;
        const double wanted = MIN(wide_wants + thin_wants, ceil(wide_wants / (1 - THIN_SHARE)));
        page->height = MAX(page->height, page->frames_top + wanted + DETAILS_HEIGHT);
    }
    page->frames_bottom = page->height - DETAILS_HEIGHT;
    const double room = page->frames_bottom - page->frames_top;
    const double for_wide = MAX(room - MIN(thin_wants, room * THIN_SHARE), room / levels * wide);
    page->wide_levels = wide;
    page->row = MIN(PAGE_READABLE_ROW, for_wide / wide);
    page->thin_row = MIN(page->row, (room - wide * page->row) / MAX(levels - wide, 1));
}

static void place_frames(FlamePage *page)
{
    const unsigned entries = page->legend->len;
    const unsigned legend_lines = (entries + legend_columns(page) - 1) / legend_columns(page);
    page->frames_top = LEGEND_TOP + legend_lines * PAGE_LINE + PAGE_MARGIN;

    const unsigned levels = count_levels(page, 0);
    const double fitting = (page->height - page->frames_top - DETAILS_HEIGHT) / levels;
    if (fitting < PAGE_READABLE_ROW) {
        squeeze_rows(page, levels);
        return;
    }
    const double leaving_half = CLAMP(fitting / 2, PAGE_READABLE_ROW + 2, TALLEST_ROW);
    page->wide_levels = levels;
    page->row = floor(MIN(fitting, leaving_half));
    page->frames_bottom = page->frames_top + levels * page->row;
}

static void write_line(const FlamePage *page, const char *id, double y, double size,
                       const char *text, GString *out)
{
    g_string_append_printf(out, "<text id=\"%s\" x=\"%d\" y=\"%.2f\" font-size=\"%g\">", id,
                           PAGE_MARGIN, y, size);
    svg_append(out, "", text, page_columns(page->span, size), "</text>\n");
}

static char *subtitle_of(const FlamePage *page)
{
    const FlameGraph *graph = page->graph;
    GString *text = g_string_new(NULL);
    if (graph->base != NULL) {
        flame_page_append_change(page, graph->base[NODE_ROOT].active, flame_graph_total(graph),
                                 text);
    } else {
        g_string_append(text, flame_graph_weight(graph, flame_graph_total(graph)).text);
    }
    if (graph->profile->measure != NULL || graph->profile->unit == PROFILE_UNIT_NS) {
        g_string_append_printf(text, " %s", graph->profile->measure ?: "on the CPU");
    }
    if (graph->options.subtitle != NULL) {
        g_string_append_printf(text, " \xc2\xb7 %s", graph->options.subtitle);
    }
    if (graph->folded > 0) {
        g_string_append_printf(text, " \xc2\xb7 minor calls under %s are in their callers",
                               units_duration((double)graph->options.fold_below_ns).text);
    }
    return g_string_free(text, FALSE);
}

static void write_toolbar(const FlamePage *page, GString *out)
{
    g_string_append_printf(
        out,
        "<foreignObject x=\"%d\" y=\"%d\" width=\"%g\" height=\"%d\">"
        "<div xmlns=\"http://www.w3.org/1999/xhtml\" id=\"toolbar\">"
        "<input id=\"search\" type=\"text\" placeholder=\"Search (Ctrl-F)\" aria-label=\"Search\" "
        "spellcheck=\"false\"/><span id=\"matched\"></span>"
        "<button id=\"reset\" disabled=\"disabled\">Reset zoom</button></div></foreignObject>\n",
        PAGE_MARGIN, TOOLBAR_TOP, page->span, LEGEND_TOP - TOOLBAR_TOP);
}

static void write_legend(const FlamePage *page, GString *out)
{
    const GArray *legend = page->legend;
    const unsigned columns = legend_columns(page);
    const double cell = floor(page->span / columns);
    g_string_append(out, "<g id=\"legend\">\n");
    for (unsigned i = 0; i < legend->len; i++) {
        const LegendEntry *entry = &g_array_index(legend, LegendEntry, i);
        const double x = PAGE_MARGIN + i % columns * cell;
        const unsigned y = LEGEND_TOP + i / columns * PAGE_LINE + 4;
        g_string_append_printf(out, "<g transform=\"translate(%g %u)\"", x, y);
        if (entry->category != NULL) {
            svg_append(out, " data-category=\"", entry->category, PAGE_LONGEST_NAME, "\"");
        }
        g_string_append_printf(
            out, "><rect width=\"%d\" height=\"%d\" fill=\"#%06x\"/><text x=\"%d\" y=\"%d\">",
            SWATCH, SWATCH, entry->color, SWATCH + 5, SWATCH - 2);
        svg_append(out, "", entry->label, page_columns(cell - 2 * SWATCH, PAGE_FONT_SIZE),
                   "</text></g>\n");
    }
    g_string_append(out, "</g>\n");
}

static void write_head(const FlamePage *page, GString *out)
{
    g_string_append_printf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
        "viewBox=\"0 0 %.0f %.0f\" font-size=\"%d\" data-follows=\"%d\">\n<style>\n%s</style>\n"
        "<rect id=\"background\" width=\"100%%\" height=\"100%%\" fill=\"#ffffff\"/>\n",
        page->width, page->height, page->width, page->height, PAGE_FONT_SIZE,
        page->graph->follows_window, embedded_text(report_files, "flame/flame.css"));
    write_line(page, "title", TITLE_Y, TITLE_SIZE, page->graph->options.title, out);
    g_autofree char *subtitle = subtitle_of(page);
    write_line(page, "subtitle", SUBTITLE_Y, PAGE_FONT_SIZE, subtitle, out);
}

static void write_body(const FlamePage *page, GString *out)
{
    write_toolbar(page, out);
    write_legend(page, out);
    flame_page_write_frames(page, out);
    write_line(
        page, "details", page->frames_bottom + PAGE_LINE - 2, PAGE_FONT_SIZE,
        "Click or Enter zooms; Escape goes back. For details, point at a frame or use the arrows.",
        out);
    flame_page_write_hottest(page, page->frames_bottom + DETAILS_HEIGHT + PAGE_MARGIN, out);
    g_string_append_printf(out, "<script><![CDATA[\n%s]]></script>\n",
                           embedded_text(report_files, "flame/flame.js"));
}

void flame_graph_write_svg(const FlameGraph *graph, GString *out)
{
    const FlameOptions *options = &graph->options;
    g_autoptr(Arena) arena = arena_new();
    FlamePage page = {
        .arena = arena,
        .graph = graph,
        .width = options->width,
        .height = options->height > 0 ? options->height : FLAME_DEFAULT_HEIGHT,
        .span = options->width - 2 * PAGE_MARGIN,
    };
    const double least = flame_graph_total(graph) * options->min_width.value /
                         (options->min_width.unit == FLAME_WIDTH_PIXELS ? page.span : 1);
    g_autoptr(GArray) frames = flame_graph_frames(graph, MAX(least, DBL_TRUE_MIN));
    page.frames = frames;
    flame_page_choose_colors(&page, most_legend_entries(&page));
    place_frames(&page);
    if (graph->base != NULL && options->height == 0) {
        page.height = MAX(page.height, ceil(page.frames_bottom) + DETAILS_HEIGHT + LEAST_LIST);
    }

    write_head(&page, out);
    if (flame_graph_total(graph) > 0) {
        write_body(&page, out);
    } else {
        write_line(&page, "details", LEGEND_TOP, PAGE_FONT_SIZE, "There is nothing to draw.", out);
    }
    g_string_append(out, "</svg>\n");
}
