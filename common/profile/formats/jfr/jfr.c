/* Java Flight Recorder's files: chunks that each stand alone, with events that have a stack. */
#include "profile/formats/formats.h"
#include "profile/formats/frames.h"
#include "profile/formats/jfr/chunk.h"

#include <math.h>

typedef enum {
    COST_SAMPLES,
    COST_CPU,
    COST_BYTES,
    COST_LOCKS,
    COST_NATIVE,
    COST_COUNT
} Cost;

static const char *const cost_names[COST_COUNT + 1] = {"samples", "cpu", "bytes", "locks",
                                                       "native"};

static const struct {
    ProfileUnit unit;
    const char *measure;
} costs[COST_COUNT] = {
    [COST_SAMPLES] = {PROFILE_UNIT_SAMPLES, NULL},
    [COST_CPU] = {PROFILE_UNIT_NS, NULL},
    [COST_BYTES] = {PROFILE_UNIT_BYTES, "allocated"},
    [COST_LOCKS] = {PROFILE_UNIT_NS, "waiting for locks"},
    [COST_NATIVE] = {PROFILE_UNIT_SAMPLES, "in native methods"},
};

typedef struct {
    Cost cost;
    bool stands_in; /* only for a chunk that has no events of the rows above */
    const char *type, *thread;
    const char *weight; /* a field, in bytes or ticks; NULL if each event counts as 1 */
} EventRow;

static const EventRow event_rows[] = {
    {COST_SAMPLES, false, "jdk.ExecutionSample", "sampledThread", NULL},
    {COST_CPU, false, "jdk.CPUTimeSample", "eventThread", "samplingPeriod"},
    {COST_BYTES, false, "jdk.ObjectAllocationInNewTLAB", "eventThread", "tlabSize"},
    {COST_BYTES, false, "jdk.ObjectAllocationOutsideTLAB", "eventThread", "allocationSize"},
    {COST_BYTES, true, "jdk.ObjectAllocationSample", "eventThread", "weight"},
    {COST_LOCKS, false, "jdk.JavaMonitorEnter", "eventThread", "duration"},
    {COST_NATIVE, false, "jdk.NativeMethodSample", "sampledThread", NULL},
};

/* All of a chunk's events that have one thread and one stack. */
typedef struct {
    JfrValue thread, stack;
    double weight;
} Sum;

typedef struct {
    Profile *profile;
    Cost cost;
    uint32_t main_tid;
    size_t truncated_stacks;
    GArray *frames, *lines;

    /* Of one chunk. */
    Arena *arena;
    JfrChunk *chunk;
    GPtrArray *sums;
    GHashTable *known_sums;
    GHashTable *methods; /* the start of one to its Method */
} Reader;

typedef struct {
    FunctionId function; /* FUNCTION_NONE for one that the JVM hides, such as a lambda's adapter */
    const char *file;
} Method;

static guint sum_hash(gconstpointer pointer)
{
    const Sum *sum = pointer;
    return g_direct_hash(sum->thread.start) * 8191 + g_direct_hash(sum->stack.start);
}

static gboolean sum_equal(gconstpointer left, gconstpointer right)
{
    const Sum *a = left;
    const Sum *b = right;
    return a->thread.start == b->thread.start && a->stack.start == b->stack.start;
}

static void add_events(Reader *reader, const EventRow *row)
{
    JfrChunk *chunk = reader->chunk;
    const double scale = costs[row->cost].unit == PROFILE_UNIT_NS ? jfr_ns_per_tick(chunk) : 1;
    JfrValue event;
    for (size_t offset = 0; jfr_next_event(chunk, row->type, &offset, &event);) {
        const Sum key = {jfr_field(chunk, event, row->thread),
                         jfr_field(chunk, event, "stackTrace"), 0};
        Sum *sum = g_hash_table_lookup(reader->known_sums, &key);
        if (sum == NULL) {
            sum = arena_keep(reader->arena, g_memdup2(&key, sizeof key), g_free);
            g_hash_table_add(reader->known_sums, sum);
            g_ptr_array_add(reader->sums, sum);
        }
        const int64_t weight = row->weight != NULL ? jfr_number(chunk, event, row->weight) : 1;
        sum->weight += round((double)MAX(weight, 0) * scale);
    }
}

/* The format names no files, so one is assumed: com/acme/Cart.java for com.acme.Cart$Line. */
static Method name_method(Reader *reader, JfrValue method)
{
    JfrChunk *chunk = reader->chunk;
    g_autofree char *class = jfr_text(chunk, jfr_field(chunk, method, "type"), "name");
    g_autofree char *name = jfr_text(chunk, method, "name");
    g_strdelimit(class, ".", '/');
    g_autofree char *file = g_strdup_printf("%.*s.java", (int)strcspn(class, "$"), class);
    /* The brackets keep a method called cold from being taken for a compiler's suffix. */
    g_autofree char *symbol = g_strconcat(g_strdelimit(class, "/", '.'), *class != '\0' ? "." : "",
                                          *name != '\0' ? name : "[unknown]",
                                          g_str_equal(name, "cold") ? "()" : "", NULL);
    return (Method){profile_intern(reader->profile, symbol, NULL),
                    profile_text(reader->profile, file)};
}

static const Method *find_method(Reader *reader, JfrValue value)
{
    Method *method = g_hash_table_lookup(reader->methods, value.start);
    if (method == NULL) {
        method = arena_array(reader->arena, Method, 1);
        *method = jfr_number(reader->chunk, value, "hidden") != 0 ? (Method){FUNCTION_NONE, NULL}
                                                                  : name_method(reader, value);
        g_hash_table_insert(reader->methods, (char *)value.start, method);
    }
    return method;
}

static bool push_frame(Reader *reader, JfrValue frame, GError **error)
{
    const Method *method = find_method(reader, jfr_field(reader->chunk, frame, "method"));
    if (method->function == FUNCTION_NONE) {
        return true;
    }
    const int32_t number = (int32_t)jfr_number(reader->chunk, frame, "lineNumber");
    LineId line = LINE_NONE;
    if (number > 0) {
        frames_locate_lowest(reader->profile, method->function, method->file, (uint32_t)number);
        line = profile_line(reader->profile, method->function, method->file, (uint32_t)number);
    }
    g_array_append_val(reader->lines, line);
    return frames_push(reader->frames, method->function, error) &&
           profile_check_size(reader->profile, error);
}

/* Virtual threads have no id of the system's, so they all become thread 0. */
static ProfileThread *find_thread(Reader *reader, JfrValue value)
{
    const uint32_t tid = (uint32_t)jfr_number(reader->chunk, value, "osThreadId");
    ProfileThread *thread = profile_thread(reader->profile, tid, 0);
    if (*thread->name == '\0') {
        g_autofree char *java_name = jfr_text(reader->chunk, value, "javaName");
        g_autofree char *system_name = jfr_text(reader->chunk, value, "osName");
        thread->name = profile_text(reader->profile, *java_name != '\0' ? java_name : system_name);
        reader->main_tid = g_str_equal(java_name, "main") ? tid : reader->main_tid;
    }
    return thread;
}

static bool add_sum(Reader *reader, const Sum *sum, GError **error)
{
    JfrChunk *chunk = reader->chunk;
    JfrValue frames;
    for (uint64_t left = jfr_array(chunk, sum->stack, "frames", &frames); left > 0; left--) {
        if (!jfr_check(chunk, error) || !push_frame(reader, jfr_next_item(chunk, &frames), error)) {
            return false;
        }
    }
    reader->truncated_stacks += jfr_number(chunk, sum->stack, "truncated") != 0;
    ProfileThread *thread = find_thread(reader, sum->thread);
    CallNode *leaf = frames_take_stack(reader->profile, thread, reader->frames, error);
    if (leaf == NULL) {
        return false;
    }
    leaf->self += sum->weight;
    frames_take_lines(thread, reader->lines, sum->weight);
    return profile_check_size(reader->profile, error);
}

static bool read_chunk(Reader *reader, Span bytes, GError **error)
{
    g_autoptr(Arena) arena = reader->arena = arena_new();
    reader->chunk = jfr_chunk_new(arena, bytes, error);
    if (reader->chunk == NULL) {
        return false;
    }
    reader->sums = arena_list(arena);
    reader->known_sums = arena_table(arena, sum_hash, sum_equal);
    reader->methods = arena_table(arena, NULL, NULL);
    for (const EventRow *row = event_rows; row < event_rows + G_N_ELEMENTS(event_rows); row++) {
        if (row->cost == reader->cost && !(row->stands_in && reader->sums->len > 0)) {
            add_events(reader, row);
        }
    }
    for (unsigned i = 0; i < reader->sums->len; i++) {
        if (!add_sum(reader, reader->sums->pdata[i], error)) {
            return false;
        }
    }
    return jfr_check(reader->chunk, error);
}

static bool jfr_recognize(Span start)
{
    return span_length(start) >= 4 && memcmp(start.start, JFR_MAGIC, 4) == 0;
}

/* Takes the whole chunks from the front of `rest`. */
static bool read_chunks(Reader *reader, Span *rest, GError **error)
{
    for (Span bytes; jfr_recognize(*rest) && !span_is_empty(bytes = jfr_chunk_bytes(*rest));
         rest->start = bytes.end) {
        if (!read_chunk(reader, bytes, error)) {
            return false;
        }
    }
    return true;
}

static void conclude(const Reader *reader, bool is_cut)
{
    Profile *profile = reader->profile;
    profile->unit = costs[reader->cost].unit;
    profile->cost = profile_text(profile, cost_names[reader->cost]);
    profile->measure = profile_text(profile, costs[reader->cost].measure);
    for (unsigned i = 0; i < profile->threads->len; i++) {
        ((ProfileThread *)profile->threads->pdata[i])->pid = reader->main_tid;
    }
    frames_guess_pids(profile);
    if (reader->truncated_stacks > 0) {
        profile_warn(profile,
                     "%zu stacks lack their outermost frames. Record with "
                     "-XX:FlightRecorderOptions=stackdepth=2048",
                     reader->truncated_stacks);
    }
    if (is_cut) {
        profile_warn(profile, "the recording's last chunk is cut short, and is left out");
    }
}

static Profile *jfr_read(InStream *input, const ProfileOptions *options, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_SAMPLES);
    Reader reader = {.profile = profile,
                     .frames = arena_vector(arena, sizeof(FunctionId)),
                     .lines = arena_vector(arena, sizeof(LineId))};
    Span file;
    const int first = format_choose_cost(options, cost_names, COST_SAMPLES, error);
    if (first < 0 || !format_read_whole(input, &file, error)) {
        return NULL;
    }
    Span rest = file;
    for (int cost = first; cost < (options->cost != NULL ? first + 1 : COST_COUNT); cost++) {
        reader.cost = cost;
        rest = file;
        if (!read_chunks(&reader, &rest, error)) {
            return NULL;
        }
        if (profile->threads->len > 0) {
            conclude(&reader, !span_is_empty(rest));
            return g_steal_pointer(&profile);
        }
    }
    if (rest.start == file.start) {
        error_set(
            error, ERROR_INPUT,
            "the recording is cut short. Let the JVM end, or save it with `jcmd PID JFR.dump`");
    } else {
        error_set(error, ERROR_INPUT,
                  "the recording has no events for the cost '%s'. Record for longer, with "
                  "-XX:StartFlightRecording=settings=profile",
                  cost_names[first]);
    }
    return NULL;
}

const ProfileFormat jfr_format = {"Java Flight Recorder files", true, jfr_recognize, jfr_read};
