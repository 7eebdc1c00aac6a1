/* speedscope's own format: shared frames, and for each thread either samples with weights, or the
 * events that open and close frames. */
#include "profile/formats/json/reading.h"

#include <math.h>

typedef struct {
    const char *name;
    ProfileUnit unit;
    double scale;
} Unit;

typedef struct {
    FunctionId function;
    LineId line;
} Frame;

typedef struct {
    Reading *reading;
    GArray *frames; /* of Frame */
    bool has_lines; /* not if each function has one line, which is then where it starts */

    /* Of one thread. */
    const Unit *unit;
    CallTree *tree; /* its functions are indexes of frames */
} Reader;

static bool refuse(const char *what, GError **error)
{
    return error_set(error, ERROR_INPUT, "the speedscope profile is damaged: %s", what);
}

static const Unit *find_unit(Span name)
{
    static const Unit units[] = {
        {"none", PROFILE_UNIT_SAMPLES, 1},      {"bytes", PROFILE_UNIT_BYTES, 1},
        {"nanoseconds", PROFILE_UNIT_NS, 1},    {"microseconds", PROFILE_UNIT_NS, 1e3},
        {"milliseconds", PROFILE_UNIT_NS, 1e6}, {"seconds", PROFILE_UNIT_NS, 1e9},
    };
    const Unit *unit = &units[G_N_ELEMENTS(units) - 1];
    while (unit > units && !value_is(name, unit->name)) {
        unit--;
    }
    return unit;
}

static double weight_of(const Reader *reader, Span value)
{
    const double weight = value_number(value) * reader->unit->scale;
    return reader->unit->scale > 1 ? round(weight) : weight;
}

static bool read_frames(Reader *reader, Span list, GError **error)
{
    Reading *reading = reader->reading;
    for (Span items = value_items(list), item, name, file, line; value_next(&items, &item);) {
        VALUE_PICK(item, {"name", &name}, {"file", &file}, {"line", &line});
        const uint32_t functions = reading->profile->function_count;
        const uint32_t lines = reading->profile->lines->len;
        Frame frame = {.function =
                           reading_function(reading, value_text(name, reading->name),
                                            value_text(file, reading->file), value_number(line))};
        frame.line = reading_line(reading, frame.function, value_number(line));
        reader->has_lines |= frame.function < functions && reading->profile->lines->len > lines;
        g_array_append_val(reader->frames, frame);
        if (!profile_check_size(reading->profile, error)) {
            return false;
        }
    }
    return true;
}

static bool enter(Reader *reader, Span frame, NodeId *node, GError **error)
{
    const uint32_t index = value_index(value_number(frame));
    if (index >= reader->frames->len) {
        return refuse("it names a frame that it does not have", error);
    }
    *node = call_tree_child(reader->tree, *node, index, error);
    return *node != NODE_NONE;
}

static bool read_samples(Reader *reader, Span samples, Span weights, GError **error)
{
    weights = value_items(weights);
    for (Span stacks = value_items(samples), stack, value; value_next(&stacks, &stack);) {
        NodeId node = NODE_ROOT;
        for (Span frames = value_items(stack), frame; value_next(&frames, &frame);) {
            if (!enter(reader, frame, &node, error)) {
                return false;
            }
        }
        const double weight = value_next(&weights, &value) ? weight_of(reader, value) : NAN;
        if (!(weight >= 0)) {
            return refuse("a sample has no weight of 0 or more", error);
        }
        reader->tree->nodes[node].self += weight;
    }
    return true;
}

static bool read_events(Reader *reader, Span events, Span end, GError **error)
{
    NodeId node = NODE_ROOT;
    double now = -INFINITY;
    for (Span items = value_items(events), item, type, at, frame; value_next(&items, &item);) {
        VALUE_PICK(item, {"type", &type}, {"at", &at}, {"frame", &frame});
        const double time = weight_of(reader, at);
        if (!(time >= now)) {
            return refuse("its events are not in the order of their times", error);
        }
        CallNode *open = &reader->tree->nodes[node];
        open->self += node != NODE_ROOT ? time - now : 0;
        now = time;
        if (value_is(type, "O")) {
            if (!enter(reader, frame, &node, error)) {
                return false;
            }
        } else if (node != NODE_ROOT && open->function == value_number(frame)) {
            node = open->parent;
        } else {
            return refuse("an event closes a frame that is not the innermost open one", error);
        }
    }
    reader->tree->nodes[node].self += node != NODE_ROOT ? fmax(weight_of(reader, end) - now, 0) : 0;
    return true;
}

/* As in speedscope, what has no frame is left out. */
static bool give_tree(Reader *reader, ProfileThread *thread, GError **error)
{
    Stacks *stacks = reader->reading->stacks;
    g_array_set_size(stacks->rows, 0);
    for (NodeId id = 1; id < reader->tree->count; id++) {
        const CallNode *node = &reader->tree->nodes[id];
        const Frame *frame = &g_array_index(reader->frames, Frame, node->function);
        const uint32_t row =
            stacks_add(stacks, node->parent != NODE_ROOT ? node->parent - 1 : STACK_NONE,
                       frame->function, reader->has_lines ? frame->line : LINE_NONE);
        CallNode *weights = stacks_weigh(stacks, row, error);
        if (weights == NULL) {
            return false;
        }
        weights->self = node->self;
    }
    return stacks_give(stacks, thread, error);
}

static bool read_thread(Reader *reader, Span value, GError **error)
{
    Profile *profile = reader->reading->profile;
    Span name, unit, samples, weights, events, end;
    VALUE_PICK(value, {"name", &name}, {"unit", &unit}, {"samples", &samples},
               {"weights", &weights}, {"events", &events}, {"endValue", &end});
    reader->unit = find_unit(unit);
    profile->unit = profile->threads->len == 0 ? reader->unit->unit : profile->unit;
    if (reader->unit->unit != profile->unit) {
        if (profile->warnings->len == 0) {
            profile_warn(profile,
                         "only those of its profiles are read that count %s, as the first does",
                         profile_unit_name(profile->unit));
        }
        return true;
    }
    ProfileThread *thread = reading_new_thread(reader->reading, 0);
    reading_name_thread(reader->reading, thread, name);
    g_autoptr(CallTree) tree = reader->tree = call_tree_new();
    return read_samples(reader, samples, weights, error) &&
           read_events(reader, events, end, error) && give_tree(reader, thread, error);
}

bool speedscope_read(Reading *reading, Span document, GError **error)
{
    Reader reader = {.reading = reading, .frames = arena_vector(reading->arena, sizeof(Frame))};
    Span shared, profiles;
    VALUE_PICK(document, {"shared", &shared}, {"profiles", &profiles});
    if (!read_frames(&reader, value_get(shared, "frames"), error)) {
        return false;
    }
    for (Span items = value_items(profiles), item; value_next(&items, &item);) {
        if (!read_thread(&reader, item, error)) {
            return false;
        }
    }
    return true;
}
