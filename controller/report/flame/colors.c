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

struct FlameColors {
    const FlameGraph *graph;
    GArray *legend;
    GStrv category_names;   /* by FunctionId */
    GHashTable *categories; /* name to Category */
    double largest_change;
};

static void add_entry(FlameColors *colors, char *label, Color color, const char *category)
{
    g_array_set_size(colors->legend, colors->legend->len + 1);
    LegendEntry *entry = &g_array_index(colors->legend, LegendEntry, colors->legend->len - 1);
    entry->label = label;
    entry->color = color;
    entry->category = category;
}

static void entry_clear(void *entry)
{
    g_free(((LegendEntry *)entry)->label);
}

static int compare_categories(const void *left, const void *right)
{
    const Category *a = *(const Category *const *)left;
    const Category *b = *(const Category *const *)right;
    return a->self != b->self ? (a->self < b->self) - (a->self > b->self)
                              : strcmp(a->name, b->name);
}

/* Heaviest first. */
static GPtrArray *weigh_categories(FlameColors *colors)
{
    const FlameGraph *graph = colors->graph;
    colors->category_names = categories_assign(graph->options.categories, graph->profile);
    colors->categories = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    GPtrArray *ranked = g_ptr_array_new();
    for (FunctionId id = 0; id < graph->function_count; id++) {
        char *name = colors->category_names[id];
        Category *category = g_hash_table_lookup(colors->categories, name);
        if (category == NULL) {
            category = g_memdup2(&(Category){name, 0, COLOR_OTHER}, sizeof(Category));
            g_hash_table_insert(colors->categories, name, category);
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

static void color_by_category(FlameColors *colors, unsigned most_entries)
{
    const double total = flame_graph_total(colors->graph);
    g_autoptr(GPtrArray) ranked = weigh_categories(colors);
    bool taken[G_N_ELEMENTS(palette)] = {false};
    double others = 0;
    for (unsigned i = 0; i < ranked->len; i++) {
        Category *category = ranked->pdata[i];
        const double share = category->self / total;
        if (i < MIN(most_entries - 1, G_N_ELEMENTS(palette)) && share >= LEAST_COLORED_SHARE) {
            category->color = take_color(category->name, taken);
            add_entry(colors, g_strdup_printf("%.1f%% %s", 100 * share, category->name),
                      category->color, category->name);
        } else {
            others += share;
        }
    }
    if (colors->legend->len < ranked->len && total > 0) {
        add_entry(colors, g_strdup_printf("%.1f%% all others", 100 * others), COLOR_OTHER, NULL);
    }
}

static double change_of(const FlameGraph *graph, const FlameFrame *frame)
{
    return frame->self - graph->base[frame->node].self;
}

static void color_by_change(FlameColors *colors, const GArray *frames)
{
    /* The floor keeps two nearly equal profiles from glowing with their noise. */
    colors->largest_change = flame_graph_total(colors->graph) / 20;
    for (unsigned i = 0; i < frames->len; i++) {
        const double change = change_of(colors->graph, &g_array_index(frames, FlameFrame, i));
        colors->largest_change = MAX(colors->largest_change, fabs(change));
    }
    add_entry(colors, g_strdup("More self than base"), COLOR_MORE, NULL);
    add_entry(colors, g_strdup("Less self than base"), COLOR_LESS, NULL);
}

FlameColors *flame_colors_new(const FlameGraph *graph, const GArray *frames, unsigned most_entries)
{
    FlameColors *colors = g_new0(FlameColors, 1);
    colors->graph = graph;
    colors->legend = g_array_new(FALSE, FALSE, sizeof(LegendEntry));
    g_array_set_clear_func(colors->legend, entry_clear);
    if (graph->base != NULL) {
        color_by_change(colors, frames);
    } else {
        color_by_category(colors, most_entries);
    }
    return colors;
}

void flame_colors_free(FlameColors *colors)
{
    g_array_unref(colors->legend);
    g_clear_pointer(&colors->categories, g_hash_table_unref);
    g_strfreev(colors->category_names);
    g_free(colors);
}

const GArray *flame_colors_legend(const FlameColors *colors)
{
    return colors->legend;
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

Color flame_colors_of_frame(const FlameColors *colors, const FlameFrame *frame)
{
    const FlameGraph *graph = colors->graph;
    if (graph->base == NULL) {
        const FunctionId function = graph->tree->nodes[frame->node].function;
        return function != FUNCTION_NONE ? flame_colors_of_function(colors, function) : COLOR_OTHER;
    }
    const double change = change_of(graph, frame);
    const double strength = change != 0 ? sqrt(fabs(change) / colors->largest_change) : 0;
    return blend(COLOR_UNCHANGED, change > 0 ? COLOR_MORE : COLOR_LESS, strength);
}

Color flame_colors_of_function(const FlameColors *colors, FunctionId function)
{
    if (colors->graph->base != NULL) {
        const FlameFunction *weights = &colors->graph->functions[function];
        return weights->self > weights->base_self ? COLOR_MORE : COLOR_LESS;
    }
    const Category *category =
        g_hash_table_lookup(colors->categories, colors->category_names[function]);
    return category->color;
}

const char *flame_colors_category(const FlameColors *colors, FunctionId function)
{
    return colors->category_names != NULL ? colors->category_names[function] : NULL;
}
