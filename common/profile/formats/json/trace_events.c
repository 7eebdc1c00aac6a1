/* Chrome's trace events, in a list or under "traceEvents". Those that lie on a thread's stack are
 * read: a whole one (X), or a beginning (B) and an end (E). So are the V8 profiles that Chrome and
 * Node put into a trace (P). Times are in microseconds. */
#include "profile/formats/json/reading.h"
#include "profile/formats/zones.h"

#include <math.h>

/* Writers round a start and a duration each by itself. */
#define SLACK_NS 1000

typedef struct {
    Span phase, name, time, duration, pid, tid, id, args;
} Event;

/* A B or an E. */
typedef struct {
    double time;
    uint32_t tid;
    FunctionId function; /* FUNCTION_NONE for an E without a name */
    bool begins;
} Mark;

typedef struct {
    ProfileThread *thread;
    GArray *pieces; /* of V8Piece */
} Sampling;

typedef struct {
    Reading *reading;
    Lexicon *functions; /* by the text of a name */
    GArray *zones, *marks;
    GArray *samplings;
    Lexicon *sampling_indexes; /* by pid and id */
    double origin; /* the first time, since a double cannot hold a date in nanoseconds */
    double last_time;
    bool is_written_at_ends; /* an event has come after one that it holds */
    bool has_samples;
    size_t unmatched;
} Reader;

/* An event's name is the user's own words, so nothing in it is taken for a compiler's suffix. */
static FunctionId intern(Reader *reader, Span name)
{
    FunctionId id = lexicon_find(reader->functions, name);
    if (id == LEXICON_NONE) {
        Profile *profile = reader->reading->profile;
        id = frames_intern(profile, value_text(name, reader->reading->name), span_of(""));
        profile->functions[id].normalized = profile->functions[id].name;
        lexicon_add(reader->functions, name, id);
    }
    return id;
}

/* clang's -ftime-trace repeats all of its time in sums, on threads that it makes up. */
static bool is_sum(const Event *event)
{
    return span_starts_with(event->name, "\"Total ") &&
           !span_is_empty(value_get(event->args, "avg ms"));
}

static void add_zone(Reader *reader, Zone zone)
{
    if (reader->zones->len > 0) {
        const Zone *before = &g_array_index(reader->zones, Zone, reader->zones->len - 1);
        reader->is_written_at_ends |= before->tid == zone.tid && zone.start < before->start &&
                                      zone.end + SLACK_NS >= before->end;
    }
    g_array_append_val(reader->zones, zone);
}

static bool add_timed(Reader *reader, const Event *event, GError **error)
{
    const double microseconds = value_number(event->time);
    reader->origin = isnan(reader->origin) ? microseconds : reader->origin;
    const double time = round((microseconds - reader->origin) * 1e3);
    const double end = time + round(value_number(event->duration) * 1e3);
    if (!isfinite(time)) {
        return error_set(error, ERROR_INPUT, "it has no time in \"ts\"");
    }
    const uint32_t tid = reading_thread(reader->reading, event->pid, event->tid)->tid;
    const bool begins = !value_is(event->phase, "E");
    const bool has_name = begins || span_length(event->name) > strlen("\"\"");
    const FunctionId function = has_name ? intern(reader, event->name) : FUNCTION_NONE;
    if (!value_is(event->phase, "X")) {
        g_array_append_vals(reader->marks, &(Mark){time, tid, function, begins}, 1);
    } else if (end >= time) {
        add_zone(reader, (Zone){time, end, tid, function});
    } else {
        reader->unmatched++;
    }
    reader->last_time = fmax(reader->last_time, fmax(time, end));
    return true;
}

/* The first event of a sampling is on the sampled thread, and its pieces on any of that process. */
static void add_piece(Reader *reader, const Event *event)
{
    Arena *arena = reader->reading->arena;
    GString *both = reader->reading->file;
    span_text(event->pid, both);
    g_string_append_len(g_string_append_c(both, ' '), event->id.start,
                        (gssize)span_length(event->id));
    const Span key = {both->str, both->str + both->len};
    uint32_t index = lexicon_find(reader->sampling_indexes, key);
    if (index == LEXICON_NONE) {
        const Sampling sampling = {NULL, arena_vector(arena, sizeof(V8Piece))};
        index = g_array_append_val(reader->samplings, sampling)->len - 1;
        lexicon_add(reader->sampling_indexes, key, index);
    }
    Sampling *sampling = &g_array_index(reader->samplings, Sampling, index);
    if (sampling->thread == NULL || value_is(event->name, "Profile")) {
        sampling->thread = reading_thread(reader->reading, event->pid, event->tid);
    }
    Span profile, deltas, lines;
    VALUE_PICK(value_get(event->args, "data"), {"cpuProfile", &profile}, {"timeDeltas", &deltas},
               {"lines", &lines});
    V8Piece piece = v8_piece(profile);
    if (!span_is_empty(deltas)) {
        piece.time_deltas = deltas;
        piece.lines = lines;
    }
    reader->has_samples |= !span_is_empty(piece.samples);
    g_array_append_val(sampling->pieces, piece);
}

static bool add_event(Reader *reader, Span value, GError **error)
{
    Event event;
    VALUE_PICK(value, {"ph", &event.phase}, {"name", &event.name}, {"ts", &event.time},
               {"dur", &event.duration}, {"pid", &event.pid}, {"tid", &event.tid},
               {"id", &event.id}, {"args", &event.args});
    if (value_is(event.phase, "B") || value_is(event.phase, "E") ||
        (value_is(event.phase, "X") && !is_sum(&event))) {
        return add_timed(reader, &event, error);
    }
    if (value_is(event.phase, "M") && value_is(event.name, "thread_name")) {
        reading_name_thread(reader->reading, reading_thread(reader->reading, event.pid, event.tid),
                            value_get(event.args, "name"));
    } else if (value_is(event.name, "Profile") || value_is(event.name, "ProfileChunk") ||
               value_is(event.name, "CpuProfile")) {
        add_piece(reader, &event);
    }
    return true;
}

static int compare_marks(gconstpointer left, gconstpointer right)
{
    const Mark *a = left;
    const Mark *b = right;
    return a->tid != b->tid ? (a->tid > b->tid) - (a->tid < b->tid)
                            : (a->time > b->time) - (a->time < b->time);
}

/* The zones that have begun on one thread and not ended. */
typedef struct {
    GArray *indexes;
    uint32_t *counts; /* by FunctionId */
} OpenZones;

/* Ends the innermost zone of a function, and those in it that got no end. Returns how many ended.
 */
static size_t end_zones(Reader *reader, OpenZones *open, FunctionId function, double time)
{
    size_t ended = 0;
    for (bool goes_on = function == FUNCTION_NONE || open->counts[function] > 0;
         goes_on && open->indexes->len > 0; ended++) {
        const unsigned last = open->indexes->len - 1;
        Zone *zone =
            &g_array_index(reader->zones, Zone, g_array_index(open->indexes, unsigned, last));
        g_array_set_size(open->indexes, last);
        open->counts[zone->function]--;
        zone->end = time;
        goes_on = function != FUNCTION_NONE && function != zone->function;
    }
    return ended;
}

static void pair_marks(Reader *reader)
{
    Arena *arena = reader->reading->arena;
    OpenZones open = {arena_vector(arena, sizeof(unsigned)),
                      arena_array(arena, uint32_t, reader->reading->profile->function_count + 1)};
    g_array_sort(reader->marks, compare_marks);
    for (unsigned i = 0; i < reader->marks->len; i++) {
        const Mark *mark = &g_array_index(reader->marks, Mark, i);
        if (mark->begins) {
            g_array_append_val(open.indexes, reader->zones->len);
            g_array_append_vals(reader->zones, &(Zone){mark->time, 0, mark->tid, mark->function},
                                1);
            open.counts[mark->function]++;
        } else {
            reader->unmatched += end_zones(reader, &open, mark->function, mark->time) != 1;
        }
        const bool is_last = i + 1 == reader->marks->len || mark[1].tid != mark->tid;
        while (is_last && end_zones(reader, &open, FUNCTION_NONE, reader->last_time) > 0) {
            reader->unmatched++;
        }
    }
}

static bool give_zones(Reader *reader, GError **error)
{
    Profile *profile = reader->reading->profile;
    Zone *zones = (Zone *)reader->zones->data;
    const unsigned count = reader->zones->len;
    for (unsigned i = 0; reader->is_written_at_ends && i < count / 2; i++) {
        const Zone swapped = zones[i];
        zones[i] = zones[count - 1 - i];
        zones[count - 1 - i] = swapped;
    }
    pair_marks(reader);
    size_t overlaps = 0;
    if (!zones_nest(profile, reader->zones, SLACK_NS, &overlaps, error)) {
        return false;
    }
    profile->measure = profile_text(profile, "in events");
    if (reader->unmatched > 0) {
        profile_warn(profile, "%zu events lack their beginning or their end", reader->unmatched);
    }
    if (overlaps > 0) {
        profile_warn(profile,
                     "%zu events overlap others of their thread without lying inside them, so that "
                     "time counts twice",
                     overlaps);
    }
    return reader->zones->len > 0 ||
           error_set(
               error, ERROR_INPUT,
               "the trace has no events of the phases B, E or X, which are what makes stacks");
}

static bool give_samples(Reader *reader, GError **error)
{
    for (unsigned i = 0; i < reader->samplings->len; i++) {
        const Sampling *sampling = &g_array_index(reader->samplings, Sampling, i);
        if (!v8_read_pieces(reader->reading, (const V8Piece *)sampling->pieces->data,
                            sampling->pieces->len, sampling->thread, error)) {
            return false;
        }
    }
    return true;
}

bool trace_events_read(Reading *reading, Span document, GError **error)
{
    Arena *arena = reading->arena;
    Reader reader = {.reading = reading,
                     .functions = lexicon_new(arena),
                     .zones = arena_vector(arena, sizeof(Zone)),
                     .marks = arena_vector(arena, sizeof(Mark)),
                     .samplings = arena_vector(arena, sizeof(Sampling)),
                     .sampling_indexes = lexicon_new(arena),
                     .origin = NAN};
    const Span list =
        span_starts_with(document, "[") ? document : value_get(document, "traceEvents");
    size_t number = 1;
    for (Span events = value_items(list), event; value_next(&events, &event); number++) {
        if (!add_event(&reader, event, error) || !profile_check_size(reading->profile, error)) {
            return error_prefix(error, "event %zu: ", number);
        }
    }
    static const char *const all_costs[] = {"cpu", "samples", "events", NULL};
    const char *const *costs = all_costs + (reader.has_samples ? 0 : 2);
    if (!reading_choose_cost(reading, costs, error)) {
        return false;
    }
    return g_str_equal(reading->profile->cost, "events") ? give_zones(&reader, error)
                                                         : give_samples(&reader, error);
}
