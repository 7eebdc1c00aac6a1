/* pprof's profile.proto, as Go and many other profilers write it. A sample has a stack, labels, and
 * one value for each sample type. */
#include "profile/formats/pprof/pprof.h"
#include "base/text/lexicon.h"
#include "profile/formats/formats.h"
#include "profile/formats/frames.h"
#include "profile/formats/pprof/protobuf.h"
#include "profile/formats/pprof/tables.h"

enum {
    MOST_TYPES = 64,
    LONGEST_THREAD_NAME = 256,
    FIRST_MADE_UP_ID = 5 * 1000 * 1000, /* above any that Linux gives */
};

typedef struct {
    ProfileUnit unit;
    double scale; /* from the file's unit to that */
    double total;
} SampleType;

typedef struct {
    Profile *profile;
    PprofTables *tables;
    GArray *frames;       /* of FunctionId */
    GArray *lines;        /* of LineId */
    Lexicon *made_up_ids; /* by pid and name, for threads that have only names */
    uint32_t last_made_up_id;

    SampleType types[MOST_TYPES];
    const char *names[MOST_TYPES + 1];
    int type_count, chosen;
    int calls, idle, preempted; /* the types that perfctl itself writes for a trace, or -1 */
    size_t negative_samples;
} Reader;

typedef struct {
    int64_t values[MOST_TYPES];
    int value_count;
    uint64_t tid, pid;
    Span thread_name;
} Sample;

static SampleType type_of(const char *name, Span unit)
{
    static const struct {
        const char *unit;
        SampleType type;
    } units[] = {
        {"nanosecond", {PROFILE_UNIT_NS, 1, 0}},
        {"microsecond", {PROFILE_UNIT_NS, 1e3, 0}},
        {"millisecond", {PROFILE_UNIT_NS, 1e6, 0}},
        {"second", {PROFILE_UNIT_NS, 1e9, 0}},
        {"byte", {PROFILE_UNIT_BYTES, 1, 0}},
        {"kilobyte", {PROFILE_UNIT_BYTES, 0x1p10, 0}},
        {"megabyte", {PROFILE_UNIT_BYTES, 0x1p20, 0}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (span_starts_with(unit, units[i].unit)) {
            return units[i].type;
        }
    }
    if (g_str_has_suffix(name, "objects") || g_str_has_suffix(name, "allocations")) {
        return (SampleType){.unit = PROFILE_UNIT_ALLOCATIONS, .scale = 1};
    }
    if (g_str_equal(name, "instructions")) {
        return (SampleType){.unit = PROFILE_UNIT_INSTRUCTIONS, .scale = 1};
    }
    const bool is_samples = g_str_has_prefix(name, "sample");
    return (SampleType){.unit = is_samples ? PROFILE_UNIT_SAMPLES : PROFILE_UNIT_EVENTS,
                        .scale = 1};
}

static int find_type(const Reader *reader, Span name, int otherwise)
{
    for (int i = 0; i < reader->type_count; i++) {
        if (span_equals(name, span_of(reader->names[i]))) {
            return i;
        }
    }
    return otherwise;
}

static void describe_choice(Reader *reader)
{
    Profile *profile = reader->profile;
    profile->unit = reader->types[reader->chosen].unit;
    profile->cost = reader->names[reader->chosen];
    const bool is_cpu = g_str_equal(profile->cost, PPROF_TYPE_CPU);
    if (!is_cpu && !g_str_equal(profile->cost, profile_unit_name(profile->unit))) {
        g_autofree char *measure = g_strconcat("of ", profile->cost, NULL);
        profile->measure = profile_text(profile, measure);
    }
    reader->calls = is_cpu ? find_type(reader, span_of(PPROF_TYPE_CALLS), -1) : -1;
    reader->idle = is_cpu ? find_type(reader, span_of(PPROF_TYPE_IDLE), -1) : -1;
    reader->preempted = is_cpu ? find_type(reader, span_of(PPROF_TYPE_PREEMPTED), -1) : -1;
}

/* As in pprof, the usual type is the one that the file names, or else the last. */
static bool read_types(Reader *reader, Span content, const ProfileOptions *options, GError **error)
{
    const GArray *types = reader->tables->sample_types;
    if (types->len > MOST_TYPES) {
        return error_set(error, ERROR_INPUT, "there are more sample types than the limit of %d",
                         MOST_TYPES);
    }
    for (unsigned i = 0; i < types->len; i++) {
        const Span type = g_array_index(types, Span, i);
        g_autofree char *name = span_copy(pprof_text(reader->tables, type, PPROF_TYPE_NAME));
        reader->names[i] = profile_text(reader->profile, name);
        reader->types[i] = type_of(name, pprof_text(reader->tables, type, PPROF_TYPE_UNIT));
    }
    reader->type_count = (int)types->len;
    const int usual = find_type(reader, pprof_text(reader->tables, content, PPROF_DEFAULT_TYPE),
                                reader->type_count - 1);
    reader->chosen = format_choose_cost(options, reader->names, usual, error);
    if (reader->chosen >= 0) {
        describe_choice(reader);
    }
    return reader->chosen >= 0;
}

static bool is_one_of(Span key, const char *const *names)
{
    while (*names != NULL && !span_equals(key, span_of(*names))) {
        names++;
    }
    return *names != NULL;
}

static void read_label(const Reader *reader, Span label, Sample *sample)
{
    static const char *const tids[] = {PPROF_LABEL_TID, "thread_id", "thread id", NULL};
    static const char *const pids[] = {PPROF_LABEL_PID, "process_id", NULL};
    static const char *const names[] = {PPROF_LABEL_THREAD, "thread_name", "thread name", NULL};
    const Span key = pprof_text(reader->tables, label, PPROF_LABEL_KEY);
    Span text = pprof_text(reader->tables, label, PPROF_LABEL_TEXT);
    text.end = text.start + MIN(span_length(text), LONGEST_THREAD_NAME);
    uint64_t *id = is_one_of(key, tids) ? &sample->tid : is_one_of(key, pids) ? &sample->pid : NULL;
    if (id != NULL && !span_take_decimal(&text, id)) {
        *id = proto_number(label, PPROF_LABEL_NUMBER);
    } else if (is_one_of(key, names)) {
        sample->thread_name = text;
    }
}

/* A list of numbers may be packed into one field, or be a field for each. */
static bool read_sample_field(Reader *reader, ProtoField field, Sample *sample, GError **error)
{
    uint64_t number = 0;
    if (field.number == PPROF_SAMPLE_LABEL) {
        read_label(reader, field.bytes, sample);
    }
    while (field.number == PPROF_SAMPLE_VALUE && proto_take_number(&field.bytes, &number)) {
        sample->values[sample->value_count++ % MOST_TYPES] = (int64_t)number;
    }
    while (field.number == PPROF_SAMPLE_LOCATION && proto_take_number(&field.bytes, &number)) {
        if (!pprof_push_location(reader->tables, number, reader->frames, reader->lines, error)) {
            return false;
        }
    }
    return true;
}

static double value_of(const Reader *reader, const Sample *sample, int type)
{
    return type < 0 ? 0 : (double)MAX(sample->values[type], 0) * reader->types[type].scale;
}

/* A thread that the usual runtimes call the main one gets the process's id. */
static void make_up_ids(Reader *reader, Sample *sample)
{
    char bytes[sizeof sample->pid + LONGEST_THREAD_NAME];
    const Span name = sample->thread_name;
    sample->pid = sample->pid ?: FIRST_MADE_UP_ID;
    const Span key = {bytes, mempcpy(mempcpy(bytes, &sample->pid, sizeof sample->pid), name.start,
                                     span_length(name))};
    sample->tid = lexicon_find(reader->made_up_ids, key);
    if (sample->tid == LEXICON_NONE) {
        const bool is_main = is_one_of(name, (const char *const[]){"main", "MainThread", NULL});
        sample->tid = is_main ? sample->pid : ++reader->last_made_up_id;
        lexicon_add(reader->made_up_ids, key, (uint32_t)sample->tid);
    }
}

static bool add_sample(Reader *reader, const Sample *sample, GError **error)
{
    Profile *profile = reader->profile;
    ProfileThread *thread = profile_thread(profile, (uint32_t)sample->tid, (uint32_t)sample->pid);
    if (*thread->name == '\0' && !span_is_empty(sample->thread_name)) {
        g_autofree char *name = span_copy(sample->thread_name);
        thread->name = profile_text(profile, name);
    }
    CallNode *leaf = frames_take_stack(profile, thread, reader->frames, error);
    if (leaf == NULL) {
        return false;
    }
    leaf->self += value_of(reader, sample, reader->chosen);
    frames_take_lines(thread, reader->lines, value_of(reader, sample, reader->chosen));
    leaf->idle += value_of(reader, sample, reader->idle);
    leaf->preempted += value_of(reader, sample, reader->preempted);
    leaf->calls += reader->calls < 0 ? 0 : (uint64_t)MAX(sample->values[reader->calls], 0);
    reader->negative_samples += sample->values[reader->chosen] < 0;
    for (int i = 0; i < reader->type_count; i++) {
        reader->types[i].total += value_of(reader, sample, i);
    }
    return profile_check_size(profile, error);
}

static bool read_sample(Reader *reader, Span message, GError **error)
{
    Sample sample = {0};
    for (ProtoField field; proto_take_field(&message, &field);) {
        if (!read_sample_field(reader, field, &sample, error)) {
            return false;
        }
    }
    if (!span_is_empty(message) || sample.value_count != reader->type_count) {
        return pprof_refuse_damage("a sample lacks one value for each sample type", error);
    }
    if (sample.tid == 0 && !span_is_empty(sample.thread_name)) {
        make_up_ids(reader, &sample);
    }
    return add_sample(reader, &sample, error);
}

static void conclude(const Reader *reader)
{
    Profile *profile = reader->profile;
    for (int i = 0; i < reader->type_count; i++) {
        profile_add_total(profile, reader->names[i], reader->types[i].unit, reader->types[i].total);
    }
    if (reader->negative_samples > 0) {
        profile_warn(profile,
                     "%zu samples are negative, as in a difference, and were left out. To compare "
                     "two profiles, give one as the input and the other to --diff",
                     reader->negative_samples);
    }
    for (unsigned i = 0; i < profile->threads->len && !reader->tables->has_lines; i++) {
        thread_forget_lines(profile->threads->pdata[i]);
    }
    frames_guess_pids(profile);
}

static Profile *pprof_read(InStream *input, const ProfileOptions *options, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_SAMPLES);
    Reader reader = {.profile = profile,
                     .frames = arena_vector(arena, sizeof(FunctionId)),
                     .lines = arena_vector(arena, sizeof(LineId)),
                     .made_up_ids = lexicon_new(arena),
                     .last_made_up_id = FIRST_MADE_UP_ID};
    Span content;
    if (!format_read_whole(input, &content, error)) {
        return NULL;
    }
    reader.tables = pprof_tables_new(arena, content, profile, error);
    if (reader.tables == NULL || !read_types(&reader, content, options, error)) {
        return NULL;
    }
    for (ProtoField field; proto_take_field(&content, &field);) {
        if (field.number == PPROF_SAMPLE && !read_sample(&reader, field.bytes, error)) {
            return NULL;
        }
    }
    conclude(&reader);
    return g_steal_pointer(&profile);
}

/* The format has no magic number. It is a run of the right fields, and the rows of its tables start
 * with bytes that text does not hold. */
static bool pprof_recognize(Span start)
{
    for (ProtoField field; proto_take_field(&start, &field);) {
        if (field.number > PPROF_LAST_FIELD || (field.number <= PPROF_STRING && !field.is_bytes)) {
            return false;
        }
        const bool is_table = field.number <= PPROF_FUNCTION;
        if (is_table &&
            (span_starts_with(field.bytes, "\b") || span_starts_with(field.bytes, "\x10"))) {
            return true;
        }
    }
    return false;
}

const ProfileFormat pprof_format = {"pprof", true, pprof_recognize, pprof_read};
