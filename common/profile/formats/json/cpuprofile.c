/* V8's CPU profile: a tree of nodes, the node of each sample, and the microseconds between samples.
 * A node names its children or its parent, and counts its own samples by line. */
#include "profile/formats/json/reading.h"

#include <math.h>

typedef struct {
    Span children, parent, position_ticks;
    double hits, weight;
    bool is_root, is_idle, has_parent;
} Node;

typedef struct {
    double time_ns, line;
    uint32_t node;
} Sample;

typedef struct {
    Reading *reading;
    ProfileThread *thread;
    uint32_t first_row;  /* in the table of stacks, of the first node */
    GArray *nodes;       /* of Node */
    GHashTable *indexes; /* an id to its node's index, plus 1 */
    GArray *samples;     /* of Sample */
} Reader;

static bool refuse(const char *what, GError **error)
{
    return error_set(error, ERROR_INPUT, "the V8 profile is damaged: %s", what);
}

static Node *node_at(const Reader *reader, uint32_t index)
{
    return &g_array_index(reader->nodes, Node, index);
}

static StackRow *row_at(const Reader *reader, uint32_t index)
{
    return stacks_row(reader->reading->stacks, reader->first_row + index);
}

static bool find_node(const Reader *reader, Span id, uint32_t *index, GError **error)
{
    const gpointer key = GUINT_TO_POINTER(value_index(value_number(id)));
    *index = GPOINTER_TO_UINT(g_hash_table_lookup(reader->indexes, key)) - 1;
    return *index != UINT32_MAX || refuse("it names a node that it does not have", error);
}

static bool add_node(Reader *reader, Span value, GError **error)
{
    Reading *reading = reader->reading;
    Node node = {0};
    Span id, frame, hits, name, url, line;
    VALUE_PICK(value, {"id", &id}, {"callFrame", &frame}, {"hitCount", &hits},
               {"children", &node.children}, {"parent", &node.parent},
               {"positionTicks", &node.position_ticks});
    VALUE_PICK(frame, {"functionName", &name}, {"url", &url}, {"lineNumber", &line});
    node.hits = fmax(value_number(hits), 0);
    node.is_root = value_is(name, "(root)");
    node.is_idle = value_is(name, "(idle)");
    const uint32_t key = value_index(value_number(id));
    if (key == UINT32_MAX || span_is_empty(frame) ||
        !g_hash_table_insert(reader->indexes, GUINT_TO_POINTER(key),
                             GUINT_TO_POINTER(g_array_append_val(reader->nodes, node)->len))) {
        return refuse("a node lacks a callFrame or an id of its own", error);
    }
    const FunctionId function =
        reading_function(reading, value_text(name, reading->name), value_text(url, reading->file),
                         value_number(line) + 1);
    stacks_add(reading->stacks, STACK_NONE, function, LINE_NONE);
    return profile_check_size(reading->profile, error);
}

static bool link_node(Reader *reader, uint32_t parent, uint32_t child, GError **error)
{
    const uint32_t caller =
        node_at(reader, parent)->is_root ? STACK_NONE : reader->first_row + parent;
    Node *node = node_at(reader, child);
    if (node->is_root || (node->has_parent && row_at(reader, child)->caller != caller)) {
        return refuse("its nodes form a cycle, or one has two parents", error);
    }
    node->has_parent = true;
    row_at(reader, child)->caller = caller;
    return true;
}

static bool link_nodes(Reader *reader, GError **error)
{
    for (uint32_t index = 0, other = 0; index < reader->nodes->len; index++) {
        const Node *node = node_at(reader, index);
        if (value_number(node->parent) > 0 && !(find_node(reader, node->parent, &other, error) &&
                                                link_node(reader, other, index, error))) {
            return false;
        }
        for (Span ids = value_items(node->children), id; value_next(&ids, &id);) {
            if (!find_node(reader, id, &other, error) || !link_node(reader, index, other, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool add_samples(Reader *reader, const V8Piece *piece, double *now_ns, GError **error)
{
    Span deltas = value_items(piece->time_deltas), lines = value_items(piece->lines);
    for (Span ids = value_items(piece->samples), id, delta, line; value_next(&ids, &id);) {
        *now_ns += value_next(&deltas, &delta) ? value_number(delta) * 1e3 : NAN;
        Sample sample = {*now_ns, value_next(&lines, &line) ? value_number(line) : 0, 0};
        if (!isfinite(*now_ns)) {
            return refuse("a sample has no time in timeDeltas", error);
        }
        if (!find_node(reader, id, &sample.node, error)) {
            return false;
        }
        g_array_append_val(reader->samples, sample);
    }
    return true;
}

static int compare_times(gconstpointer left, gconstpointer right)
{
    const Sample *a = left;
    const Sample *b = right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static void weigh_line(const Reader *reader, uint32_t node, double number, double weight)
{
    const LineId line = reading_line(reader->reading, row_at(reader, node)->function, number);
    thread_weigh_line(reader->thread, line, weight, weight);
}

/* As in Chrome's DevTools, a sample lasts until the next, and the last one as long as the mean. */
static void weigh_samples(Reader *reader)
{
    g_array_sort(reader->samples, compare_times);
    const Sample *samples = (const Sample *)reader->samples->data;
    const unsigned last = reader->samples->len - 1;
    const double mean = last > 0 ? round((samples[last].time_ns - samples[0].time_ns) / last)
                                 : fmax(samples[0].time_ns, 0);
    for (unsigned i = 0; i <= last; i++) {
        const double time = i < last ? samples[i + 1].time_ns - samples[i].time_ns : mean;
        const double weight = reader->reading->profile->unit == PROFILE_UNIT_NS ? time : 1;
        node_at(reader, samples[i].node)->weight += weight;
        weigh_line(reader, samples[i].node, samples[i].line, weight);
    }
}

/* Without samples, the nodes' counts share the recording's time. */
static void weigh_hits(Reader *reader, double duration_ns)
{
    double hits = 0;
    for (uint32_t index = 0; index < reader->nodes->len; index++) {
        hits += node_at(reader, index)->hits;
    }
    const bool is_time = reader->reading->profile->unit == PROFILE_UNIT_NS;
    for (uint32_t index = 0; index < reader->nodes->len; index++) {
        Node *node = node_at(reader, index);
        node->weight = is_time ? node->hits / hits * duration_ns : node->hits;
    }
}

static void weigh_positions(const Reader *reader, uint32_t index)
{
    const Node *node = node_at(reader, index);
    double all = 0;
    for (Span items = value_items(node->position_ticks), item; value_next(&items, &item);) {
        all += fmax(value_number(value_get(item, "ticks")), 0);
    }
    for (Span items = value_items(node->position_ticks), item; value_next(&items, &item);) {
        const double share = value_number(value_get(item, "ticks")) / fmax(all, node->hits);
        weigh_line(reader, index, value_number(value_get(item, "line")), node->weight * share);
    }
}

static bool give_weights(Reader *reader, GError **error)
{
    Stacks *stacks = reader->reading->stacks;
    for (uint32_t index = 0; index < reader->nodes->len; index++) {
        const Node *node = node_at(reader, index);
        if (node->weight > 0) {
            CallNode *weights = stacks_weigh(stacks, reader->first_row + index, error);
            if (weights == NULL) {
                return false;
            }
            *(node->is_idle ? &weights->idle : &weights->self) += node->weight;
            weigh_positions(reader, index);
        }
    }
    return stacks_give(stacks, reader->thread, error);
}

bool v8_read_pieces(Reading *reading, const V8Piece *pieces, size_t count, ProfileThread *thread,
                    GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Reader reader = {reading,
                     thread,
                     reading->stacks->rows->len,
                     arena_vector(arena, sizeof(Node)),
                     arena_table(arena, NULL, NULL),
                     arena_vector(arena, sizeof(Sample))};
    double now_ns = 0;
    for (const V8Piece *piece = pieces; piece < pieces + count; piece++) {
        for (Span nodes = value_items(piece->nodes), node; value_next(&nodes, &node);) {
            if (!add_node(&reader, node, error)) {
                return false;
            }
        }
        if (!add_samples(&reader, piece, &now_ns, error)) {
            return false;
        }
    }
    if (reader.samples->len > 0) {
        weigh_samples(&reader);
    } else {
        weigh_hits(&reader, pieces->duration_ns);
    }
    return link_nodes(&reader, error) && give_weights(&reader, error);
}

V8Piece v8_piece(Span profile)
{
    V8Piece piece = {0};
    Span start, end;
    VALUE_PICK(profile, {"nodes", &piece.nodes}, {"samples", &piece.samples},
               {"timeDeltas", &piece.time_deltas}, {"lines", &piece.lines}, {"startTime", &start},
               {"endTime", &end});
    piece.duration_ns = (value_number(end) - value_number(start)) * 1e3;
    return piece;
}

bool cpuprofile_read(Reading *reading, Span document, GError **error)
{
    static const char *const costs[] = {"cpu", "samples", NULL};
    const V8Piece whole = v8_piece(document);
    return reading_choose_cost(reading, costs, error) &&
           v8_read_pieces(reading, &whole, 1, profile_thread(reading->profile, 0, 0), error);
}
