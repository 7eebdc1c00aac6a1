#include "base/text/text.h"
#include "profile/formats/formats.h"
#include "profile/threads.h"
#include "report/flame/model.h"
#include "report/wording.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Folding spares frames above the first share of the picture, and moves no more than the second. */
#define FOLDABLE_SHARE 0.01
#define MOST_FOLDED_SHARE 0.1
#define FOLD_ATTEMPTS 12

static Naming naming_of(const FlameGraph *graph)
{
    return graph->options.base != NULL ? NAMING_NORMALIZED : NAMING_DEMANGLED;
}

static FunctionId add_function(FlameGraph *graph, const Function *function)
{
    graph->functions[graph->function_count] =
        (FlameFunction){.function = function, .name = function_name(function, naming_of(graph))};
    return graph->function_count++;
}

static bool has_namesakes(const Profile *profile, Naming naming)
{
    g_autofree FunctionId *namesakes = profile_namesakes(profile, naming);
    for (FunctionId id = 0; id < profile->function_count; id++) {
        if (namesakes[id] != id) {
            return true;
        }
    }
    return false;
}

static void choose_tree(FlameGraph *graph, const GPtrArray *threads)
{
    if (threads->len == 1 && graph->options.base == NULL &&
        !has_namesakes(graph->profile, naming_of(graph))) {
        graph->tree = ((const ProfileThread *)threads->pdata[0])->tree;
    } else {
        graph->tree = graph->merged = threads_merge(graph->profile, threads, naming_of(graph));
    }
}

/* Maps the base's FunctionIds to the graph's. */
static FunctionId *adopt_base_functions(FlameGraph *graph)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (FunctionId id = graph->function_count; id-- > 0;) {
        g_hash_table_insert(known, (char *)graph->functions[id].name, &graph->functions[id]);
    }
    const Profile *base = graph->options.base;
    FunctionId *ids = g_new(FunctionId, base->function_count);
    for (FunctionId id = 0; id < base->function_count; id++) {
        const FlameFunction *same = g_hash_table_lookup(known, base->functions[id].normalized);
        ids[id] = same != NULL ? (FunctionId)(same - graph->functions)
                               : add_function(graph, &base->functions[id]);
    }
    return ids;
}

static bool add_base(FlameGraph *graph, GError **error)
{
    const Profile *base = graph->options.base;
    if (base->unit != graph->profile->unit) {
        return error_set(error, ERROR_INPUT,
                         "a profile in %s cannot be compared with a base in %s. Record both in "
                         "the same way",
                         profile_unit_name(graph->profile->unit), profile_unit_name(base->unit));
    }
    g_autofree FunctionId *ids = adopt_base_functions(graph);
    g_autoptr(CallTree) tree = threads_merge(base, graph->options.base_threads, NAMING_NORMALIZED);
    g_autofree NodeId *places = g_new0(NodeId, tree->count);
    graph->base = g_new0(BaseWeights, graph->merged->count + tree->count);
    graph->base[NODE_ROOT] = (BaseWeights){.active = tree->nodes[NODE_ROOT].active};
    for (NodeId id = 1; id < tree->count; id++) {
        const CallNode *node = &tree->nodes[id];
        places[id] =
            call_tree_child(graph->merged, places[node->parent], ids[node->function], error);
        if (places[id] == NODE_NONE) {
            return false;
        }
        graph->base[places[id]] = (BaseWeights){node->self, node->active};
        graph->functions[ids[node->function]].base_self += node->self;
    }
    return true;
}

static bool is_folded(const FlameGraph *graph, const CallNode *node)
{
    return node->active < graph->foldable_below && node->parent != NODE_ROOT &&
           node->total / (double)MAX(node->calls, 1) < (double)graph->options.fold_below_ns;
}

static double folded_weight(const FlameGraph *graph)
{
    const CallTree *tree = graph->tree;
    g_autofree bool *hidden = g_new0(bool, tree->count);
    double weight = 0;
    for (NodeId id = 1; id < tree->count; id++) {
        const CallNode *node = &tree->nodes[id];
        hidden[id] = hidden[node->parent] || is_folded(graph, node);
        weight += hidden[id] ? node->self : 0;
    }
    return weight;
}

/* Spares ever smaller frames, until little enough is folded. */
static void choose_folding(FlameGraph *graph)
{
    const double total = flame_graph_total(graph);
    graph->foldable_below = total * FOLDABLE_SHARE;
    for (int attempt = 0; attempt < FOLD_ATTEMPTS; attempt++) {
        graph->folded = folded_weight(graph);
        if (graph->folded <= total * MOST_FOLDED_SHARE) {
            return;
        }
        graph->foldable_below /= 2;
    }
    graph->foldable_below = graph->folded = 0;
}

static FlameOptions with_defaults(FlameOptions options)
{
    if (options.title == NULL) {
        options.title = options.base != NULL ? "Differential flame graph" : "Flame graph";
    }
    options.width = options.width > 0 ? MAX(options.width, FLAME_LEAST_WIDTH) : FLAME_DEFAULT_WIDTH;
    options.height = options.height > 0 ? MAX(options.height, FLAME_LEAST_HEIGHT) : 0;
    if (options.min_width.unit == FLAME_WIDTH_DEFAULT) {
        options.min_width = (FlameWidth){FLAME_WIDTH_PIXELS, 0.1};
    }
    return options;
}

FlameGraph *flame_graph_new(const Profile *profile, const GPtrArray *threads,
                            const FlameOptions *options, GError **error)
{
    g_autoptr(FlameGraph) graph = g_new0(FlameGraph, 1);
    graph->options = with_defaults(*options);
    graph->follows_window = options->width == 0;
    graph->profile = profile;
    const uint32_t base_count = options->base != NULL ? options->base->function_count : 0;
    graph->functions = g_new0(FlameFunction, profile->function_count + base_count);
    for (FunctionId id = 0; id < profile->function_count; id++) {
        add_function(graph, &profile->functions[id]);
    }
    choose_tree(graph, threads);
    for (NodeId id = 1; id < graph->tree->count; id++) {
        graph->functions[graph->tree->nodes[id].function].self += graph->tree->nodes[id].self;
    }
    if (options->base != NULL) {
        return add_base(graph, error) ? g_steal_pointer(&graph) : NULL;
    }
    if (options->fold_below_ns > 0 && profile->unit == PROFILE_UNIT_NS) {
        choose_folding(graph);
    }
    return g_steal_pointer(&graph);
}

void flame_graph_free(FlameGraph *graph)
{
    if (graph != NULL) {
        call_tree_free(graph->merged);
        g_free(graph->functions);
        g_free(graph->base);
        g_free(graph);
    }
}

double flame_graph_total(const FlameGraph *graph)
{
    return graph->tree->nodes[NODE_ROOT].active;
}

typedef struct {
    const char *name;
    NodeId node;
} Child;

static int compare_children(const void *left, const void *right)
{
    return strcmp(((const Child *)left)->name, ((const Child *)right)->name);
}

/* Fills `children` in order, unless none weighs `least`. Adds the folded ones to the frame's own
 * weight. */
static void list_children(const FlameGraph *graph, FlameFrame *frame, double least,
                          GArray *children)
{
    bool shows_any = false;
    const CallNode *nodes = graph->tree->nodes;
    g_array_set_size(children, 0);
    for (NodeId id = nodes[frame->node].first_child; id != NODE_NONE; id = nodes[id].next_sibling) {
        if (is_folded(graph, &nodes[id])) {
            frame->self += nodes[id].active;
        } else {
            const Child child = {graph->functions[nodes[id].function].name, id};
            g_array_append_val(children, child);
            shows_any |= nodes[id].active >= least;
        }
    }
    g_array_sort(g_array_set_size(children, shows_any ? children->len : 0), compare_children);
}

static void reverse_from(GArray *frames, unsigned first)
{
    FlameFrame *all = (FlameFrame *)frames->data;
    for (unsigned end = frames->len; first + 1 < end; first++, end--) {
        const FlameFrame swapped = all[first];
        all[first] = all[end - 1];
        all[end - 1] = swapped;
    }
}

GArray *flame_graph_frames(const FlameGraph *graph, double least)
{
    const CallNode *nodes = graph->tree->nodes;
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(FlameFrame));
    g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(Child));
    g_autoptr(GArray) pending = g_array_new(FALSE, TRUE, sizeof(FlameFrame));
    g_array_set_size(pending, 1);
    while (pending->len > 0) {
        FlameFrame frame = g_array_index(pending, FlameFrame, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        list_children(graph, &frame, least, children);
        g_array_append_val(frames, frame);

        const unsigned place = pending->len;
        double start = frame.start;
        for (unsigned i = 0; i < children->len; i++) {
            const NodeId id = g_array_index(children, Child, i).node;
            if (nodes[id].active >= least) {
                const FlameFrame child = {id, start, nodes[id].self};
                g_array_append_val(pending, child);
            }
            start += nodes[id].active;
        }
        reverse_from(pending, place);
    }
    return frames;
}

Formatted flame_graph_weight(const FlameGraph *graph, double weight)
{
    const ProfileUnit unit = graph->profile->unit;
    if (unit == PROFILE_UNIT_NS || unit == PROFILE_UNIT_BYTES) {
        return unit == PROFILE_UNIT_NS ? units_duration(weight) : units_bytes(weight);
    }
    const char *name = profile_unit_name(unit);
    Formatted text = wording_amount(weight);
    g_strlcat(text.text, " ", sizeof text.text);
    g_strlcat(text.text, name, sizeof text.text);
    text.text[strlen(text.text) - (weight == 1)] = '\0';
    return text;
}

static char *frame_text(const char *name)
{
    g_autofree char *printable = text_one_line(name);
    GString *text = g_string_new(printable);
    g_string_replace(text, ";", COLLAPSED_SEMICOLON, 0);
    return g_string_free(text, FALSE);
}

/* flamegraph.pl takes no exponent. */
static void append_count(GString *out, double count)
{
    const int decimals = count == floor(count) ? 0 : MAX(1, DBL_DIG - 1 - (int)floor(log10(count)));
    g_string_append_printf(out, " %.*f", decimals, count);
    while (decimals > 0 && out->str[out->len - 1] == '0' && out->str[out->len - 2] != '.') {
        g_string_truncate(out, out->len - 1);
    }
}

static bool ends_in_number(const GString *stack)
{
    size_t end = stack->len;
    while (end > 0 && (g_ascii_isdigit(stack->str[end - 1]) || stack->str[end - 1] == '.')) {
        end--;
    }
    return end > 0 && stack->str[end - 1] == ' ';
}

/* An empty frame keeps a name from being read as a comment, or its end as a count. */
static void append_stack(GString *out, const GString *stack)
{
    g_string_append(out, stack->str[0] == '#' ? ";" : "");
    g_string_append_len(out, stack->str, (gssize)stack->len);
    g_string_append(out, ends_in_number(stack) ? ";" : "");
}

void flame_graph_write_stacks(const FlameGraph *graph, GString *out)
{
    g_autoptr(GArray) frames = flame_graph_frames(graph, 0);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(texts, (int)graph->function_count);
    g_autofree size_t *length_at_depth = g_new0(size_t, PROFILE_MAX_DEPTH + 1);
    g_autoptr(GString) stack = g_string_new(NULL);
    for (unsigned i = 1; i < frames->len; i++) {
        const FlameFrame *frame = &g_array_index(frames, FlameFrame, i);
        const CallNode *node = &graph->tree->nodes[frame->node];
        if (texts->pdata[node->function] == NULL) {
            texts->pdata[node->function] = frame_text(graph->functions[node->function].name);
        }
        g_string_truncate(stack, length_at_depth[node->depth - 1]);
        g_string_append(stack, node->depth > 1 ? ";" : "");
        length_at_depth[node->depth] = g_string_append(stack, texts->pdata[node->function])->len;

        const double before = graph->base != NULL ? graph->base[frame->node].self : 0;
        if (frame->self > 0 || before > 0) {
            append_stack(out, stack);
            if (graph->base != NULL) {
                append_count(out, before);
            }
            append_count(out, frame->self);
            g_string_append_c(out, '\n');
        }
    }
}
