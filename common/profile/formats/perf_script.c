/* The text of `perf script`, with its default fields or any others that include the thread, and the
 * time, the process or the event. A sample is a heading and then its frames, leaf first:
 *
 *     tx worker 15053/15056 [001] 784.541288:    1001001 cpu-clock:u:
 *             14d3 verify+0x13 (/usr/bin/ledger)
 *
 * Without call graphs, the one frame ends the heading's line. */
#include "base/text/lexicon.h"
#include "profile/formats/formats.h"
#include "profile/formats/frames.h"
#include "profile/formats/lines.h"
#include "profile/formats/perf_heading.h"
#include "profile/formats/switches.h"

enum {
    LINES_TO_RECOGNIZE = 10,
    MOST_EVENTS = 64,
    REMEMBERED_BYTES = 8 * 1024 * 1024, /* for each of the two tables of frames */
};

typedef struct {
    Arena *arena;
    Lines lines;
    Profile *profile;
    const char *wanted_event; /* or NULL for the first */
    GPtrArray *other_events;  /* their samples are left out */
    Omissions strange;
    Switches *switches;      /* if that is what was sampled */
    double samples, periods; /* in all */

    /* Frames that were seen before: whole, and as a name and a module without an address. */
    Lexicon *by_line, *by_name;
    GString *buffer;

    /* The sample being read. `thread` is NULL between samples, and in one that is left out. */
    ProfileThread *thread;
    double weight;
    GArray *frames; /* of FunctionId */
} Reader;

/* Cuts " (module)" off the end of a frame. The path may hold parentheses, as in "(deleted)". */
static Span take_module(Span *frame)
{
    int open = 0;
    for (const char *at = frame->end - 1; at > frame->start && frame->end[-1] == ')'; at--) {
        open += (*at == ')') - (*at == '(');
        if (open == 0 && at[-1] == ' ') {
            const Span module = {at + 1, frame->end - 1};
            frame->end = at;
            return module;
        }
        if (open == 0) {
            break;
        }
    }
    return (Span){frame->end, frame->end};
}

static Span without_offset(Span symbol)
{
    const char *at = symbol.end;
    while (at > symbol.start && g_ascii_isxdigit(at[-1])) {
        at--;
    }
    const bool has_offset = at - symbol.start > 3 && memcmp(at - 3, "+0x", 3) == 0;
    return (Span){symbol.start, has_offset ? at - 3 : symbol.end};
}

static Span unless_it_is(Span span, const char *placeholder)
{
    return span_equals(span, span_of(placeholder)) ? span_of("") : span;
}

static void remember(Lexicon *lexicon, Span key, FunctionId function)
{
    if (lexicon_bytes(lexicon) > REMEMBERED_BYTES) {
        lexicon_empty(lexicon);
    }
    lexicon_add(lexicon, key, function);
}

/* Text that does not start with an address is no frame: a source line, say. */
static bool take_address(Span *frame)
{
    uint64_t address = 0;
    span_skip_spaces(frame);
    return span_take_hex(frame, &address) && (span_is_empty(*frame) || *frame->start == ' ');
}

/* Whether it is a frame even without being indented. */
static bool is_whole_frame(Span line)
{
    return take_address(&line) && !span_is_empty(take_module(&line));
}

/* Cuts the last "->Class::method" off, as Java's perf maps name what is inlined. Empty if none. */
static Span take_inlined(Span *symbol, Span module)
{
    const char *arrow =
        span_ends_with(module, ".map") ? memrchr(symbol->start, '>', span_length(*symbol)) : NULL;
    while (arrow != NULL && arrow > symbol->start && arrow[-1] != '-') { /* as in <init> */
        arrow = memrchr(symbol->start, '>', (size_t)(arrow - symbol->start));
    }
    const Span inner = {arrow != NULL ? arrow + 1 : symbol->end, symbol->end};
    if (arrow == symbol->start || span_find(inner, "::") == NULL) {
        return span_of("");
    }
    symbol->end = arrow - 1;
    return inner;
}

static FunctionId find_function(Reader *reader, Span symbol, Span module)
{
    GString *key = reader->buffer;
    span_text(symbol, key);
    g_string_append_len(g_string_append_c(key, '\n'), module.start, (gssize)span_length(module));
    FunctionId function = lexicon_find(reader->by_name, (Span){key->str, key->str + key->len});
    if (function == LEXICON_NONE) {
        function = frames_intern(reader->profile, symbol, module);
        remember(reader->by_name, (Span){key->str, key->str + key->len}, function);
    }
    return function;
}

static bool read_frame(Reader *reader, Span frame, GError **error)
{
    FunctionId function = lexicon_find(reader->by_line, frame);
    Span rest = frame;
    if (function != LEXICON_NONE || !take_address(&rest)) {
        return function == LEXICON_NONE || frames_push(reader->frames, function, error);
    }
    const Span module = unless_it_is(unless_it_is(take_module(&rest), "[unknown]"), "inlined");
    Span symbol = unless_it_is(without_offset(span_trim(rest)), "[unknown]");
    const unsigned depth = reader->frames->len;
    for (Span inner; !span_is_empty(inner = take_inlined(&symbol, module));) {
        if (!frames_push(reader->frames, find_function(reader, inner, module), error)) {
            return false;
        }
    }
    function = find_function(reader, symbol, module);
    if (reader->frames->len == depth) {
        remember(reader->by_line, frame, function);
    }
    return frames_push(reader->frames, function, error);
}

static bool end_sample(Reader *reader, GError **error)
{
    ProfileThread *thread = g_steal_pointer(&reader->thread);
    if (thread == NULL) {
        return true;
    }
    CallNode *leaf = frames_take_stack(reader->profile, thread, reader->frames, error);
    if (leaf != NULL) {
        leaf->self += reader->weight;
    }
    if (leaf != NULL && reader->switches != NULL) {
        switches_add_sample(reader->switches, thread, (NodeId)(leaf - thread->tree->nodes));
    }
    return leaf != NULL;
}

static ProfileUnit unit_of(Span event, bool has_period)
{
    if (has_period &&
        (span_starts_with(event, "cpu-clock") || span_starts_with(event, "task-clock"))) {
        return PROFILE_UNIT_NS;
    }
    return has_period && span_starts_with(event, "instructions") ? PROFILE_UNIT_INSTRUCTIONS
                                                                 : PROFILE_UNIT_SAMPLES;
}

/* "cycles" also names "cycles:u" and "cycles/P". */
static bool is_wanted(const Reader *reader, Span event)
{
    return reader->wanted_event == NULL ||
           (span_take(&event, reader->wanted_event) &&
            (span_is_empty(event) || *event.start == ':' || *event.start == '/'));
}

static void note_other_event(Reader *reader, Span event)
{
    GPtrArray *others = reader->other_events;
    if (others->len < MOST_EVENTS &&
        !g_ptr_array_find_with_equal_func(others, span_text(event, reader->buffer), g_str_equal,
                                          NULL)) {
        g_ptr_array_add(others, arena_text(reader->arena, reader->buffer->str));
    }
}

static bool accept_event(Reader *reader, const PerfHeading *heading)
{
    /* A hybrid CPU has one event under two names, for its two kinds of core. */
    Span event = heading->event;
    if (!span_take(&event, "cpu_core/")) {
        span_take(&event, "cpu_atom/");
    }
    Profile *profile = reader->profile;
    if (profile->cost == NULL && is_wanted(reader, event)) {
        profile->cost = profile_text(profile, span_text(event, reader->buffer));
        profile->unit = unit_of(event, heading->has_period);
        reader->switches = switches_are_sampled_by(event) ? switches_new(reader->arena) : NULL;
    }
    const bool same = profile->cost != NULL && span_equals(event, span_of(profile->cost));
    if (!same) {
        note_other_event(reader, event);
    }
    return same;
}

/* Lines such as PERF_RECORD_SWITCH have a heading, but are no samples. */
static bool read_side_record(Reader *reader, const PerfHeading *heading)
{
    Span rest = heading->rest;
    span_skip_spaces(&rest);
    if (reader->switches != NULL) {
        switches_add_record(reader->switches, heading);
    }
    uint64_t lost = 0;
    if (span_take(&rest, "PERF_RECORD_LOST lost ") && span_take_decimal(&rest, &lost)) {
        reader->profile->lost_records += lost;
        return true;
    }
    return span_starts_with(rest, "PERF_RECORD_") ||
           span_starts_with(heading->event, "PERF_RECORD_");
}

static bool start_sample(Reader *reader, const PerfHeading *heading, GError **error)
{
    if (read_side_record(reader, heading) || !accept_event(reader, heading)) {
        return true;
    }
    Profile *profile = reader->profile;
    reader->thread = profile_thread(profile, heading->tid, heading->pid);
    if (!span_equals(heading->name, span_of(reader->thread->name))) {
        reader->thread->name = profile_text(profile, span_text(heading->name, reader->buffer));
    }
    reader->weight = (double)MAX(heading->period, profile->unit == PROFILE_UNIT_SAMPLES);
    reader->samples++;
    reader->periods += reader->weight;
    return span_is_empty(heading->rest) || read_frame(reader, heading->rest, error);
}

static bool read_line(void *context, Span line, GError **error)
{
    Reader *reader = context;
    PerfHeading heading;
    if (*line.start != '\t' && perf_heading_parse(line, &heading)) {
        return end_sample(reader, error) && start_sample(reader, &heading, error);
    }
    if (!g_ascii_isspace(*line.start) && !is_whole_frame(line)) {
        omissions_add(&reader->strange, &reader->lines);
        return end_sample(reader, error);
    }
    return reader->thread == NULL || read_frame(reader, line, error);
}

static bool report_omissions(const Reader *reader, const ProfileOptions *options, GError **error)
{
    Profile *profile = reader->profile;
    if (reader->other_events->len > 0) {
        const char *const *others = (const char *const *)reader->other_events->pdata;
        if (profile->cost == NULL) {
            return format_choose_cost(options, others, 0, error) >= 0;
        }
        if (reader->wanted_event == NULL) {
            profile_warn(profile, "only the samples of %s are used, not those of %s; see --cost",
                         profile->cost, others[0]);
        }
    }
    omissions_warn(&reader->strange, profile, "is not part of a sample");
    if (profile->lost_records > 0) {
        profile_warn(profile,
                     "perf lost %" G_GUINT64_FORMAT
                     " samples; record with a lower -F or a larger -m",
                     profile->lost_records);
    }
    return true;
}

/* perf varies the period to keep its frequency, so one sample may stand for one event and the next
 * for a million. In mean periods, both the shares and the number of samples are `perf report`'s. */
static void count_in_mean_periods(const Reader *reader)
{
    const GPtrArray *threads = reader->profile->threads;
    for (unsigned i = 0; i < threads->len; i++) {
        CallTree *tree = ((ProfileThread *)threads->pdata[i])->tree;
        for (NodeId id = 1; id < tree->count; id++) {
            tree->nodes[id].self /= reader->periods / reader->samples;
        }
    }
}

static Profile *perf_script_read(InStream *input, const ProfileOptions *options, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_SAMPLES);
    Reader reader = {
        .arena = arena,
        .lines = lines_of(input),
        .profile = profile,
        .wanted_event = options->cost,
        .other_events = arena_list(arena),
        .by_line = lexicon_new(arena),
        .by_name = lexicon_new(arena),
        .buffer = arena_string(arena),
        .frames = arena_vector(arena, sizeof(FunctionId)),
    };
    if (!lines_read(&reader.lines, profile, read_line, &reader, error) ||
        !end_sample(&reader, error) || !report_omissions(&reader, options, error)) {
        return NULL;
    }
    if (reader.switches != NULL) {
        switches_settle(reader.switches, options->ended_ns, profile);
    }
    if (profile->unit == PROFILE_UNIT_SAMPLES) {
        count_in_mean_periods(&reader);
    }
    frames_guess_pids(profile);
    return g_steal_pointer(&profile);
}

static bool perf_script_recognize(Span start)
{
    Lines lines = lines_of_start(start);
    Span line;
    for (int seen = 0; seen < LINES_TO_RECOGNIZE && lines_next(&lines, &line); seen++) {
        PerfHeading heading;
        if (perf_heading_parse(line, &heading) &&
            (!span_is_empty(heading.time) || span_starts_with(lines.rest, "\t") ||
             is_whole_frame(heading.rest) ||
             is_whole_frame(
                 span_trim(span_take_line(&(Span){lines.rest.start, lines.rest.end}))))) {
            return true;
        }
    }
    return false;
}

const ProfileFormat perf_script_format = {"the output of `perf script`", false,
                                          perf_script_recognize, perf_script_read};
