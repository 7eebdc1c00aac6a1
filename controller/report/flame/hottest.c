/* The list under a flame graph. It shows what the frames cannot: a function's sum over all its
 * callers, and in a differential graph, the functions that are gone. */
#include "report/flame/page.h"

#include "report/svg.h"

#include <math.h>
#include <string.h>

enum {
    MOST_ROWS = 15,
    GAP = 8,
};

/* Without a base, this is the self weight. */
static double change_of(const FlameFunction *function)
{
    return fabs(function->self - function->base_self);
}

static bool ranks_before(const FlameFunction *a, const FlameFunction *b)
{
    return change_of(a) != change_of(b) ? change_of(a) > change_of(b)
                                        : strcmp(a->name, b->name) < 0;
}

static GPtrArray *pick_hottest(const FlameGraph *graph, unsigned most)
{
    GPtrArray *hottest = g_ptr_array_new();
    for (FunctionId id = 0; id < graph->function_count; id++) {
        FlameFunction *function = &graph->functions[id];
        unsigned place = hottest->len;
        while (place > 0 && ranks_before(function, hottest->pdata[place - 1])) {
            place--;
        }
        if (place < most && change_of(function) > 0) {
            g_ptr_array_insert(hottest, (int)place, function);
            g_ptr_array_set_size(hottest, (int)MIN(hottest->len, most));
        }
    }
    return hottest;
}

static char *describe(const FlamePage *page, const FlameFunction *function)
{
    GString *text = g_string_new(NULL);
    if (page->graph->base != NULL) {
        flame_page_append_change(page, function->base_self, function->self, text);
    } else {
        g_string_printf(text, "%s %5.1f%%", flame_graph_weight(page->graph, function->self).text,
                        function->self / flame_graph_total(page->graph) * 100);
    }
    return g_string_free(text, FALSE);
}

/* The bar lies behind the figures, which leaves a narrow picture room for the name. */
static void write_row(const FlamePage *page, const FlameFunction *function, const char *figures,
                      double bar, double name_x, double y, GString *out)
{
    const FunctionId id = (FunctionId)(function - page->graph->functions);
    svg_append(out, "<g data-function=\"", function->name, PAGE_LONGEST_NAME, "");
    g_string_append_printf(
        out,
        "\"><rect x=\"%d\" y=\"%.2f\" width=\"%.2f\" height=\"16\" fill=\"#%06x\"/>"
        "<text x=\"%.2f\" y=\"%.2f\" class=\"figures\">%s</text>"
        "<text x=\"%.2f\" y=\"%.2f\">",
        PAGE_MARGIN, y - 12, MAX(bar * (name_x - GAP - PAGE_MARGIN), 1),
        flame_page_function_color(page, id), name_x - GAP, y, figures, name_x, y);
    svg_append(out, "", function->name,
               page_columns(PAGE_MARGIN + page->span - name_x, PAGE_FONT_SIZE), "</text></g>\n");
}

void flame_page_write_hottest(const FlamePage *page, double top, GString *out)
{
    const double room = floor((page->height - PAGE_MARGIN - top) / PAGE_LINE) - 1;
    g_autoptr(GPtrArray) hottest = pick_hottest(page->graph, (unsigned)CLAMP(room, 0, MOST_ROWS));
    g_autoptr(GPtrArray) figures = g_ptr_array_new_with_free_func(g_free);
    long columns = 0;
    for (unsigned i = 0; i < hottest->len; i++) {
        g_ptr_array_add(figures, describe(page, hottest->pdata[i]));
        columns = MAX(columns, g_utf8_strlen(figures->pdata[i], -1));
    }
    const double name_x = PAGE_MARGIN + GAP + columns * PAGE_FONT_SIZE * PAGE_CHARACTER_WIDTH;
    if (hottest->len == 0) {
        return;
    }
    g_string_append_printf(
        out, "<g id=\"hottest\"><text x=\"%d\" y=\"%.2f\" class=\"heading\">%s</text>\n",
        PAGE_MARGIN, top + PAGE_LINE,
        page->graph->base != NULL ? "Largest changes of self, over all callers"
                                  : "Hottest functions by self, over all callers");
    for (unsigned i = 0; i < hottest->len; i++) {
        write_row(page, hottest->pdata[i], figures->pdata[i],
                  change_of(hottest->pdata[i]) / change_of(hottest->pdata[0]), name_x,
                  top + (i + 2) * PAGE_LINE, out);
    }
    g_string_append(out, "</g>\n");
}
