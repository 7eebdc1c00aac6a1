/* perf.data. Equal stacks of addresses are counted first, and each address gets its names once. */
#include "base/text/lexicon.h"
#include "profile/formats/formats.h"
#include "profile/formats/frames.h"
#include "profile/formats/perf/site_frames.h"
#include "profile/formats/perf/unwind.h"
#include "profile/formats/perf_events.h"

enum {
    MOST_SITES = 8192,                /* as many as a record has room for */
    COUNTED_BYTES = 64 * 1024 * 1024, /* of stacks that wait for their names */
};

/* Only the sites that it has are stored. */
typedef struct {
    ProfileThread *thread;
    Site *sites[MOST_SITES];
} Stack;

typedef struct {
    const char *bytes; /* of a Stack */
    size_t depth;
    double weight;
} CountedStack;

typedef struct {
    Profile *profile;
    PerfEvents events;
    Modules *modules;
    Unwinder unwinder;
    SiteFrames site_frames;
    GHashTable *names; /* by tid */

    Stack *stack; /* the one at hand */
    size_t depth;
    Lexicon *known; /* a stack's bytes to its index in `counted` */
    GArray *counted;
    GArray *functions, *lines;
    size_t damaged;
    bool lacks_unwinder;
} Reader;

static size_t stack_size(size_t depth)
{
    return offsetof(Stack, sites) + depth * sizeof(Site *);
}

static void add_site(Reader *reader, const Space *space, uint64_t address)
{
    if (reader->depth < MOST_SITES) {
        reader->stack->sites[reader->depth++] = modules_site(reader->modules, space, address);
    }
}

/* Each side's first address is where it was, and the others are just past their calls. */
static void add_chain(Reader *reader, const Space *process, Span chain, bool only_kernel)
{
    const Space *space = process;
    bool has_called = false;
    for (size_t i = 0; i < perf_word_count(chain); i++) {
        const uint64_t address = perf_word(chain, i);
        if (address >= PERF_CONTEXT_MAX) {
            space = address == PERF_CONTEXT_KERNEL ? NULL : process;
        } else if (space == NULL || !only_kernel) {
            add_site(reader, space, address - has_called);
        }
        has_called = address < PERF_CONTEXT_MAX;
    }
}

static void find_sites(Reader *reader, const PerfRecord *record)
{
    const PerfSample *sample = &record->sample;
    const Space *process = modules_space(reader->modules, record->pid);
    const bool has_copy = !span_is_empty(sample->registers) &&
                          (record->event->settings.sample_type & PERF_SAMPLE_STACK_USER);
    const bool unwinds = has_copy && reader->unwinder.machine != NULL;
    reader->lacks_unwinder |= has_copy && !unwinds;
    reader->depth = 0;
    add_chain(reader, process, sample->chain, unwinds || !span_is_empty(sample->branches));
    if (unwinds) {
        reader->depth +=
            unwind_sample(&reader->unwinder, process, record, &reader->stack->sites[reader->depth],
                          MOST_SITES - reader->depth);
    }
    if (reader->depth == 0) {
        const bool is_kernel =
            (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
        add_site(reader, is_kernel ? NULL : process, sample->address);
    }
    for (size_t i = 0; i < perf_word_count(sample->branches); i += 3) {
        add_site(reader, process, perf_word(sample->branches, i));
    }
}

/* Puts the stack at hand into the profile. Past a limit: NULL. */
static CallNode *add_stack(Reader *reader, double weight, GError **error)
{
    for (size_t i = 0; i < reader->depth; i++) {
        Site *site = reader->stack->sites[i];
        const SiteFrame *frames = site_frames(&reader->site_frames, site);
        for (uint32_t j = 0; j < site->frame_count; j++) {
            g_array_append_val(reader->lines, frames[j].line);
            if (!frames_push(reader->functions, frames[j].function, error)) {
                return NULL;
            }
        }
    }
    ProfileThread *thread = reader->stack->thread;
    CallNode *leaf = frames_take_stack(reader->profile, thread, reader->functions, error);
    if (leaf == NULL || !profile_check_size(reader->profile, error)) {
        return NULL;
    }
    leaf->self += weight;
    frames_take_lines(thread, reader->lines, weight);
    return leaf;
}

static bool add_counted(Reader *reader, GError **error)
{
    for (unsigned i = 0; i < reader->counted->len; i++) {
        const CountedStack *counted = &g_array_index(reader->counted, CountedStack, i);
        memcpy(reader->stack, counted->bytes, stack_size(reader->depth = counted->depth));
        if (add_stack(reader, counted->weight, error) == NULL) {
            return false;
        }
    }
    g_array_set_size(reader->counted, 0);
    lexicon_empty(reader->known);
    return true;
}

static bool count_stack(Reader *reader, double weight, GError **error)
{
    const char *bytes = (const char *)reader->stack;
    const Span key = {bytes, bytes + stack_size(reader->depth)};
    const uint32_t index = lexicon_find(reader->known, key);
    if (index != LEXICON_NONE) {
        g_array_index(reader->counted, CountedStack, index).weight += weight;
        return true;
    }
    const CountedStack counted = {lexicon_add(reader->known, key, reader->counted->len),
                                  reader->depth, weight};
    g_array_append_val(reader->counted, counted);
    return lexicon_bytes(reader->known) < COUNTED_BYTES || add_counted(reader, error);
}

/* A wait's length is known only later, so its lines get no weight. */
static bool add_switch(Reader *reader, double weight, GError **error)
{
    CallNode *leaf = add_stack(reader, 0, error);
    if (leaf != NULL) {
        const ProfileThread *thread = reader->stack->thread;
        leaf->self += weight;
        switches_add_sample(reader->events.switches, thread, (NodeId)(leaf - thread->tree->nodes));
    }
    return leaf != NULL;
}

static bool read_sample(Reader *reader, const PerfRecord *record, GError **error)
{
    if (!perf_events_accept(&reader->events, span_of(record->event->name), true)) {
        return true;
    }
    /* A task that has ended has no ids. */
    const bool has_ended = record->tid == UINT32_MAX;
    ProfileThread *thread =
        profile_thread(reader->profile, has_ended ? 0 : record->tid, has_ended ? 0 : record->pid);
    thread->name =
        g_hash_table_lookup(reader->names, GUINT_TO_POINTER(record->tid)) ?: thread->name;
    reader->stack->thread = thread;
    find_sites(reader, record);
    reader->stack->sites[0]->module->samples++;
    const double weight = perf_events_weigh(&reader->events, record->sample.period);
    return (reader->events.switches != NULL ? add_switch : count_stack)(reader, weight, error);
}

static void read_other(Reader *reader, const PerfRecord *record)
{
    Switches *switches = reader->events.switches;
    modules_follow(reader->modules, record);
    if (record->type == PERF_RECORD_COMM) {
        g_autofree char *name = span_copy(record->name);
        g_hash_table_insert(reader->names, GUINT_TO_POINTER(record->tid),
                            (char *)profile_text(reader->profile, name));
    } else if (record->type == PERF_RECORD_FORK) {
        g_hash_table_insert(
            reader->names, GUINT_TO_POINTER(record->tid),
            g_hash_table_lookup(reader->names, GUINT_TO_POINTER(record->parent.tid)));
    } else if (record->type == PERF_RECORD_LOST) {
        reader->profile->lost_records += MIN(record->lost, UINT32_MAX);
        if (switches != NULL) {
            switches_add_loss(switches);
        }
    } else if (switches != NULL && (record->type == PERF_RECORD_SWITCH ||
                                    record->type == PERF_RECORD_SWITCH_CPU_WIDE)) {
        const SwitchKind out =
            (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) ? SWITCH_PREEMPTED : SWITCH_OUT;
        switches_add(switches, record->tid, record->time,
                     (record->misc & PERF_RECORD_MISC_SWITCH_OUT) ? out : SWITCH_IN);
    }
    reader->damaged += record->type == 0;
}

static bool report_flaws(const Reader *reader, const PerfData *data, GError **error)
{
    Profile *profile = reader->profile;
    const bool is_broken = data->is_cut || reader->damaged > 0;
    if (is_broken && (profile->threads->len == 0 || reader->events.options->needs_all)) {
        return error_set(error, ERROR_INPUT, "the recording is damaged or cut short");
    }
    if (is_broken) {
        profile_warn(profile, "the recording is damaged or cut short, so samples may be missing");
    }
    if (reader->lacks_unwinder) {
        profile_warn(profile,
                     "stacks of %s cannot be unwound. Give the output of `perf script` instead",
                     data->machine ?: "this machine");
    }
    site_frames_warn(&reader->site_frames);
    return profile->threads->len > 0 ||
           error_set(error, ERROR_INPUT,
                     "the recording holds no samples. Record for longer, or with a higher -F");
}

static Profile *perf_data_read(InStream *input, const ProfileOptions *options, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const PerfData *data = perf_data_open(arena, input, error);
    if (data == NULL) {
        return NULL;
    }
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_SAMPLES);
    Modules *modules = modules_new(arena, data);
    Reader reader = {
        .profile = profile,
        .events = perf_events_start(arena, profile, options),
        .modules = modules,
        .unwinder = {arena, modules, unwind_machine(data->machine)},
        .site_frames = {profile, options, modules, &reader.events.samples,
                        arena_vector(arena, sizeof(SiteFrame))},
        .names = arena_table(arena, NULL, NULL),
        .stack = arena_array(arena, Stack, 1),
        .known = lexicon_new(arena),
        .counted = arena_vector(arena, sizeof(CountedStack)),
        .functions = arena_vector(arena, sizeof(FunctionId)),
        .lines = arena_vector(arena, sizeof(LineId)),
    };
    for (size_t i = 0; i < data->record_count; i++) {
        PerfRecord record;
        perf_data_record(data, i, &record);
        if (record.type != PERF_RECORD_SAMPLE) {
            read_other(&reader, &record);
        } else if (!read_sample(&reader, &record, error)) {
            return NULL;
        }
    }
    return add_counted(&reader, error) && perf_events_conclude(&reader.events, error) &&
                   report_flaws(&reader, data, error)
               ? g_steal_pointer(&profile)
               : NULL;
}

static bool perf_data_recognize(Span start)
{
    return span_starts_with(start, PERF_DATA_MAGIC) || span_starts_with(start, "2ELIFREP");
}

const ProfileFormat perf_data_format = {"perf.data", true, perf_data_recognize, perf_data_read};
