/* Backtraces as gdb and eu-stack print them, any number in a row. Each stack is one sample.
 *
 *     Thread 2 (Thread 0x7f3 (LWP 412) "tx worker"):          TID 412:
 *     #0  0x00007f45 in wait (fd=3) at net.c:48               #0  0x00007f45 wait
 *     #1  0x00007fa3 in ?? () from /lib/libz.so.1             #1  0x00007fa3 - 1 - /lib/libz.so.1
 *
 * Whatever else the tools say in between is passed over. */
#include "base/arena.h"
#include "base/text/text.h"
#include "profile/formats/formats.h"
#include "profile/formats/frames.h"
#include "profile/formats/lines.h"

/* gdb says much before the first stack: a line for each thread and library. */
#define LINES_TO_RECOGNIZE 10000

typedef struct {
    Span symbol, module, file;
    uint64_t line;
} Frame;

typedef struct {
    Lines lines;
    Profile *profile;
    uint32_t pid;
    ProfileThread *thread; /* of the stack being read, if a heading named it */
    GArray *frames;        /* of FunctionId */
    GArray *frame_lines;   /* of LineId */
    GString *wrapped;      /* the last frame's text, which more lines may continue */
    GString *plain;
} Reader;

static bool take_frame_number(Span *line, uint64_t *number)
{
    Span rest = *line;
    if (!span_take(&rest, "#") || !span_take_decimal(&rest, number) || !span_take(&rest, " ")) {
        return false;
    }
    *line = span_trim(rest);
    return true;
}

/* Whether what follows " (" is gdb's list of arguments, rather than part of a C++ name. */
static bool are_arguments(Span rest)
{
    if (span_take(&rest, ")") || span_take(&rest, "...)")) {
        return span_is_empty(rest) || span_starts_with(rest, " at ") ||
               span_starts_with(rest, " from ");
    }
    span_skip_spaces(&rest);
    while (!span_is_empty(rest) &&
           (g_ascii_isalnum(*rest.start) || strchr("_@#$.~", *rest.start) != NULL)) {
        rest.start++;
    }
    return span_is_empty(rest) || *rest.start == '=';
}

/* What follows the last `word`, or nothing. */
static Span after_last(Span text, const char *word)
{
    Span found = {text.end, text.end};
    for (const char *at; (at = span_find(text, word)) != NULL;) {
        text.start = found.start = at + strlen(word);
    }
    return found;
}

static Frame parse_gdb_frame(Span text)
{
    Frame frame = {.symbol = text};
    for (Span rest = text; (rest.start = span_find(rest, " (")) != NULL;) {
        rest.start += strlen(" (");
        if (are_arguments(rest)) {
            frame.symbol.end = rest.start - strlen(" (");
            break;
        }
    }
    const Span details = {frame.symbol.end, text.end};
    const Span place = after_last(details, ") at ");
    Span line = after_last(place, ":");
    const char *line_start = line.start;
    if (span_take_decimal(&line, &frame.line) && span_is_empty(line)) {
        frame.file = (Span){place.start, line_start - 1};
    } else {
        frame.module = after_last(details, ") from ");
    }
    frame.symbol = span_equals(frame.symbol, span_of("??")) ? span_of("") : frame.symbol;
    return frame;
}

static Frame parse_eu_stack_frame(Span text)
{
    if (span_starts_with(text, " - 1 ") || span_equals(text, span_of(" - 1"))) {
        span_take(&text, " - 1");
    }
    const char *dash = span_find(text, " - /") ?: span_find(text, " - [");
    if (dash == NULL) {
        return (Frame){.symbol = span_trim(text)};
    }
    return (Frame){span_trim((Span){text.start, dash}), .module = {dash + strlen(" - "), text.end}};
}

static Frame parse_frame(Span text)
{
    uint64_t address = 0;
    const bool has_address = span_take(&text, "0x") && span_take_hex(&text, &address);
    return !has_address || span_take(&text, " in ") ? parse_gdb_frame(text)
                                                    : parse_eu_stack_frame(text);
}

static bool end_frame(Reader *reader, GError **error)
{
    if (reader->wrapped->len == 0) {
        return true;
    }
    const Frame frame = parse_frame(span_of(reader->wrapped->str));
    const FunctionId function = frames_intern(reader->profile, frame.symbol, frame.module);
    frames_locate(reader->profile, function, frame.file, frame.line);
    const LineId line = frames_line(reader->profile, function, frame.file, frame.line);
    g_array_append_val(reader->frame_lines, line);
    g_string_truncate(reader->wrapped, 0);
    return frames_push(reader->frames, function, error);
}

/* On loading a core, gdb shows the top frame once by itself. That is no sample if more follows. */
static bool end_stack(Reader *reader, bool is_last, GError **error)
{
    if (!end_frame(reader, error)) {
        return false;
    }
    if (reader->frames->len == 0) {
        return true;
    }
    ProfileThread *thread = g_steal_pointer(&reader->thread);
    if (thread == NULL && reader->frames->len == 1 && !is_last) {
        g_array_set_size(reader->frames, 0);
        g_array_set_size(reader->frame_lines, 0);
        return true;
    }
    thread = thread != NULL ? thread : profile_thread(reader->profile, 0, 0);
    CallNode *leaf = frames_take_stack(reader->profile, thread, reader->frames, error);
    if (leaf != NULL) {
        leaf->self++;
        frames_take_lines(thread, reader->frame_lines, 1);
    }
    return leaf != NULL;
}

/* Where gdb does not know a thread's id, its own number for the thread stands in. */
static bool parse_heading(Span line, uint64_t *tid, Span *name)
{
    *name = span_of("");
    if (span_take(&line, "TID ")) {
        return span_take_decimal(&line, tid) && span_equals(line, span_of(":"));
    }
    if (!span_take(&line, "Thread ") || !span_take_decimal(&line, tid) ||
        !span_ends_with(line, "):")) {
        return false;
    }
    const char *quote = span_find(line, " \"");
    const Span ids = {line.start, quote != NULL ? quote : line.end};
    Span id = after_last(ids, span_find(ids, "LWP ") != NULL ? "LWP " : "process ");
    if (!span_is_empty(id)) {
        span_take_decimal(&id, tid);
    }
    if (quote != NULL && span_ends_with((Span){quote + 2, line.end}, "\"):")) {
        *name = (Span){quote + 2, line.end - strlen("\"):")};
    }
    return true;
}

/* gdb wraps a frame that is wider than its terminal. Variables are indented more, and what eu-stack
 * adds below a frame is a path or starts with a bracket. */
static bool continues_frame(const Reader *reader, Span line)
{
    const GString *frame = reader->wrapped;
    return frame->len > 0 && frame->len < PROFILE_MAX_LINE && span_take(&line, "    ") &&
           !span_is_empty(line) &&
           (span_starts_with(line, "at ") || span_starts_with(line, "from ") ||
            *line.start == '(' || strchr(",(", frame->str[frame->len - 1]) != NULL);
}

static bool read_line(void *context, Span line, GError **error)
{
    Reader *reader = context;
    uint64_t number = 0;
    Span name;
    line = colors_strip(line, reader->plain);
    if (take_frame_number(&line, &number)) {
        const bool ended = number == 0 ? end_stack(reader, false, error) : end_frame(reader, error);
        span_text(line, reader->wrapped);
        return ended;
    }
    if (continues_frame(reader, line)) {
        line = span_trim(line);
        g_string_append_c(reader->wrapped, ' ');
        g_string_append_len(reader->wrapped, line.start, (gssize)span_length(line));
        return true;
    }
    if (!parse_heading(line, &number, &name)) {
        if (span_take(&line, "PID ") && span_take_decimal(&line, &number)) {
            reader->pid = (uint32_t)number;
        }
        return end_frame(reader, error);
    }
    if (!end_stack(reader, false, error)) {
        return false;
    }
    reader->thread = profile_thread(reader->profile, (uint32_t)number, reader->pid);
    if (!span_is_empty(name)) {
        g_autofree char *text = span_copy(name);
        reader->thread->name = profile_text(reader->profile, text);
    }
    return true;
}

static Profile *backtraces_read(InStream *input, const ProfileOptions *options G_GNUC_UNUSED,
                                GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_SAMPLES);
    Reader reader = {
        .lines = {.stream = input, .keeps_comments = true},
        .profile = profile,
        .frames = arena_vector(arena, sizeof(FunctionId)),
        .frame_lines = arena_vector(arena, sizeof(LineId)),
        .wrapped = arena_string(arena),
        .plain = arena_string(arena),
    };
    if (!lines_read(&reader.lines, profile, read_line, &reader, error) ||
        !end_stack(&reader, true, error)) {
        return NULL;
    }
    frames_guess_pids(profile);
    return g_steal_pointer(&profile);
}

static bool backtraces_recognize(Span start)
{
    Lines lines = {.rest = start, .keeps_comments = true};
    g_autoptr(GString) plain = g_string_new(NULL);
    Span line;
    for (int seen = 0; seen < LINES_TO_RECOGNIZE && lines_next(&lines, &line); seen++) {
        line = colors_strip(line, plain);
        if (span_take(&line, "#0  ") && (span_starts_with(line, "0x") || span_find(line, " ("))) {
            return true;
        }
    }
    return false;
}

const ProfileFormat backtraces_format = {"backtraces by gdb or eu-stack", false,
                                         backtraces_recognize, backtraces_read};
