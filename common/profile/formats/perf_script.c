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
#include "profile/formats/perf_events.h"
#include "profile/formats/perf_heading.h"

enum {
    LINES_TO_RECOGNIZE = 10,
    REMEMBERED_BYTES = 8 * 1024 * 1024, /* for each of the two tables of frames */
};

typedef struct {
    Lines lines;
    Profile *profile;
    PerfEvents events;
    Omissions strange;

    /* Frames that were seen before: whole, and as a name and a module without an address. */
    Lexicon *by_line, *by_name;
    GString *buffer;

    /* The sample being read. `thread` is NULL between samples, and in one that is left out. */
    ProfileThread *thread;
    double weight;
    GArray *frames;      /* of FunctionId */
    GArray *frame_lines; /* of LineId, as far as `-F +srcline` gave them */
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

/* "ledger.c:41", below its frame. */
static void read_source_line(Reader *reader, Span text)
{
    const unsigned depth = reader->frames->len;
    const char *colon = memrchr(text.start, ':', span_length(text));
    uint64_t number = 0;
    if (colon == NULL || !span_take_decimal(&(Span){colon + 1, text.end}, &number)) {
        return;
    }
    for (GArray *lines = reader->frame_lines; lines->len < depth;) {
        const FunctionId function = g_array_index(reader->frames, FunctionId, lines->len);
        const LineId line = lines->len + 1 < depth ? LINE_NONE
                                                   : frames_line(reader->profile, function,
                                                                 (Span){text.start, colon}, number);
        g_array_append_val(lines, line);
    }
}

static bool read_frame(Reader *reader, Span frame, GError **error)
{
    FunctionId function = lexicon_find(reader->by_line, frame);
    Span rest = frame;
    if (function != LEXICON_NONE) {
        return frames_push(reader->frames, function, error);
    }
    if (!take_address(&rest)) {
        read_source_line(reader, span_trim(frame));
        return true;
    }
    const Span module = unless_it_is(unless_it_is(take_module(&rest), "[unknown]"), "inlined");
    Span symbol = unless_it_is(without_offset(span_trim(rest)), "[unknown]");
    const unsigned depth = reader->frames->len;
    for (Span inner; !span_is_empty(inner = frames_take_inlined(&symbol, module));) {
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
        frames_take_lines(thread, reader->frame_lines, reader->weight);
    }
    if (leaf != NULL && reader->events.switches != NULL) {
        switches_add_sample(reader->events.switches, thread, (NodeId)(leaf - thread->tree->nodes));
    }
    return leaf != NULL;
}

/* Lines such as PERF_RECORD_SWITCH have a heading, but are no samples. */
static bool read_side_record(Reader *reader, const PerfHeading *heading)
{
    Span rest = heading->rest;
    span_skip_spaces(&rest);
    if (reader->events.switches != NULL) {
        switches_add_record(reader->events.switches, heading);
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
    if (read_side_record(reader, heading) ||
        !perf_events_accept(&reader->events, heading->event, heading->has_period)) {
        return true;
    }
    Profile *profile = reader->profile;
    reader->thread = profile_thread(profile, heading->tid, heading->pid);
    if (!span_equals(heading->name, span_of(reader->thread->name))) {
        reader->thread->name = profile_text(profile, span_text(heading->name, reader->buffer));
    }
    reader->weight = perf_events_weigh(&reader->events, heading->period);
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

static Profile *perf_script_read(InStream *input, const ProfileOptions *options, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_SAMPLES);
    Reader reader = {
        .lines = lines_of(input),
        .profile = profile,
        .events = perf_events_start(arena, profile, options),
        .by_line = lexicon_new(arena),
        .by_name = lexicon_new(arena),
        .buffer = arena_string(arena),
        .frame_lines = arena_vector(arena, sizeof(LineId)),
        .frames = arena_vector(arena, sizeof(FunctionId)),
    };
    if (!lines_read(&reader.lines, profile, read_line, &reader, error) ||
        !end_sample(&reader, error) || !perf_events_conclude(&reader.events, error)) {
        return NULL;
    }
    omissions_warn(&reader.strange, profile, "is not part of a sample");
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
