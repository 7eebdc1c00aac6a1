#include "report/flame/page.h"

#include <math.h>
#include <string.h>

/* All are light enough for dark labels. Purple is kept for search results. */
static const Color palette[] = {0xf6a15e, 0x7fb8e6, 0x8fd08a, 0xf3d361, 0xf08c88, 0x6fd0c5,
                                0xd0a98a, 0xc5d86d, 0xf7b9cf, 0xa9aff0, 0xb5e3f5, 0xfcd2a4};
enum {
    COLOR_OTHER = 0xd9d6d0,
    COLOR_UNCHANGED = 0xe9e7e3,
    COLOR_MORE = 0xf2695c,
    COLOR_LESS = 0x5b9fe3,
};

/* A category below this share is not worth a color. */
#define LEAST_COLORED_SHARE 0.001

typedef struct {
    const char *name;
    double self;
    Color color;
} Category;

static void add_entry(FlamePage *page, const char *label, Color color, const char *category)
{
    g_array_append_vals(page->legend, &(LegendEntry){label, color, category}, 1);
}

static int compare_categories(const void *left, const void *right)
{
    const Category *a = *(const Category *const *)left;
    const Category *b = *(const Category *const *)right;
    return a->self != b->self ? (a->self < b->self) - (a->self > b->self)
                              : strcmp(a->name, b->name);
}

/* Heaviest first. */
static GPtrArray *weigh_categories(FlamePage *page)
{
    const FlameGraph *graph = page->graph;
    page->category_names =
        arena_keep(page->arena, categories_assign(graph->options.categories, graph->profile),
                   (GDestroyNotify)g_strfreev);
    page->categories = arena_keep(page->arena, g_hash_table_new(g_str_hash, g_str_equal),
                                  (GDestroyNotify)g_hash_table_unref);
    GPtrArray *ranked = g_ptr_array_new();
    for (FunctionId id = 0; id < graph->function_count; id++) {
        char *name = page->category_names[id];
        Category *category = g_hash_table_lookup(page->categories, name);
        if (category == NULL) {
            category = arena_value(page->arena, Category, {name, 0, COLOR_OTHER});
            g_hash_table_insert(page->categories, name, category);
            g_ptr_array_add(ranked, category);
        }
        category->self += graph->functions[id].self;
    }
    g_ptr_array_sort(ranked, compare_categories);
    return ranked;
}

/* By name, so that a category tends to keep its color from one picture to the next. */
static Color take_color(const char *name, bool *taken)
{
    size_t slot = g_str_hash(name) % G_N_ELEMENTS(palette);
    while (taken[slot]) {
        slot = (slot + 1) % G_N_ELEMENTS(palette);
    }
    taken[slot] = true;
    return palette[slot];
}

static void color_by_category(FlamePage *page, unsigned most_entries)
{
    const double total = flame_graph_total(page->graph);
    g_autoptr(GPtrArray) ranked = weigh_categories(page);
    bool taken[G_N_ELEMENTS(palette)] = {false};
    double others = 0;
    for (unsigned i = 0; i < ranked->len; i++) {
        Category *category = ranked->pdata[i];
        const double share = category->self / total;
        if (i < MIN(most_entries - 1, G_N_ELEMENTS(palette)) && share >= LEAST_COLORED_SHARE) {
            category->color = take_color(category->name, taken);
            add_entry(page, arena_printf(page->arena, "%.1f%% %s", 100 * share, category->name),
                      category->color, category->name);
        } else {
            others += share;
        }
    }
    if (page->legend->len < ranked->len && total > 0) {
        add_entry(page, arena_printf(page->arena, "%.1f%% all others", 100 * others), COLOR_OTHER,
                  NULL);
    }
}

static double change_of(const FlameGraph *graph, const FlameFrame *frame)
{
    return frame->self - graph->base[frame->node].self;
}

static void color_by_change(FlamePage *page)
{
    /* The floor keeps two nearly equal profiles from glowing with their noise. */
    page->largest_change = flame_graph_total(page->graph) / 20;
    for (unsigned i = 0; i < page->frames->len; i++) {
        const double change = change_of(page->graph, &g_array_index(page->frames, FlameFrame, i));
        page->largest_change = MAX(page->largest_change, fabs(change));
    }
    add_entry(page, "More self than base", COLOR_MORE, NULL);
    add_entry(page, "Less self than base", COLOR_LESS, NULL);
}

void flame_page_choose_colors(FlamePage *page, unsigned most_entries)
{
    page->legend = arena_vector(page->arena, sizeof(LegendEntry));
    if (page->graph->base != NULL) {
        color_by_change(page);
    } else {
        color_by_category(page, most_entries);
    }
}

static Color blend(Color from, Color to, double amount)
{
    Color blended = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        const double channel =
            (from >> shift & 0xff) * (1 - amount) + (to >> shift & 0xff) * amount;
        blended |= (Color)lround(channel) << shift;
    }
    return blended;
}

Color flame_page_frame_color(const FlamePage *page, const FlameFrame *frame)
{
    const FlameGraph *graph = page->graph;
    if (graph->base == NULL) {
        const FunctionId function = graph->tree->nodes[frame->node].function;
        return function != FUNCTION_NONE ? flame_page_function_color(page, function) : COLOR_OTHER;
    }
    const double change = change_of(graph, frame);
    const double strength = change != 0 ? sqrt(fabs(change) / page->largest_change) : 0;
    return blend(COLOR_UNCHANGED, change > 0 ? COLOR_MORE : COLOR_LESS, strength);
}

Color flame_page_function_color(const FlamePage *page, FunctionId function)
{
    if (page->graph->base != NULL) {
        const FlameFunction *weights = &page->graph->functions[function];
        return weights->self > weights->base_self ? COLOR_MORE : COLOR_LESS;
    }
    const Category *category =
        g_hash_table_lookup(page->categories, page->category_names[function]);
    return category->color;
}
