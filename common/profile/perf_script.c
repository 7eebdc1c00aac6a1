/* The text of `perf script`, with its default fields or any others that include the thread and the
 * time. A sample is a heading and then its frames, leaf first:
 *
 *     tx worker 15053/15056 [001] 784.541288:    1001001 cpu-clock:u:
 *             14d3 verify+0x13 (/usr/bin/ledger)
 *
 * Without call graphs, the one frame ends the heading's line. */
#include "profile/formats.h"
#include "profile/lines.h"

#include <string.h>

enum {
    LINES_TO_RECOGNIZE = 10,
    LONGEST_HEADING = 256, /* bounds the pattern's backtracking */
};

typedef enum {
    FIELD_NAME = 1,
    FIELD_PID,
    FIELD_TID,
    FIELD_PERIOD,
    FIELD_EVENT,
    FIELD_COUNT,
} Field;

/* A field that is absent is empty. Field 0 is the whole heading. */
typedef struct {
    Span fields[FIELD_COUNT];
} Heading;

typedef struct {
    Profile *profile;
    GRegex *pattern;
    GString *symbol, *module;
    char *event;       /* the first one seen; samples of others are left out */
    char *other_event; /* one of those others */
    size_t strange_lines, first_strange_line;

    /* The sample being read. `thread` is NULL between samples, and in one that is left out. */
    ProfileThread *thread;
    double weight;
    GArray *frames; /* of FunctionId */
} Reader;

static void reader_clear(Reader *reader)
{
    profile_free(reader->profile);
    g_regex_unref(reader->pattern);
    g_string_free(reader->symbol, TRUE);
    g_string_free(reader->module, TRUE);
    g_free(reader->event);
    g_free(reader->other_event);
    g_array_unref(reader->frames);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

static GRegex *heading_pattern(void)
{
    return g_regex_new("^ *+(?:(.+?) ++)?(?:(-?\\d++)/)?(-?\\d++) ++(?:\\[-?\\d+\\] ++)?"
                       "\\d++\\.\\d++:(?: ++(\\d++)(?= *$| +\\S+:(?: |$)| +[0-9a-f]+ ))?"
                       "(?: ++(\\S+):(?= |$))?",
                       G_REGEX_RAW, 0, NULL);
}

static bool heading_parse(const GRegex *pattern, Span line, Heading *heading)
{
    g_autoptr(GMatchInfo) match = NULL;
    const gssize length = (gssize)MIN(span_length(line), LONGEST_HEADING);
    if (*line.start == '\t' ||
        !g_regex_match_full(pattern, line.start, length, 0, 0, &match, NULL)) {
        return false;
    }
    for (int field = 0; field < FIELD_COUNT; field++) {
        int start = -1;
        int end = -1;
        const bool found = g_match_info_fetch_pos(match, field, &start, &end) && start >= 0;
        heading->fields[field] =
            found ? (Span){line.start + start, line.start + end} : (Span){line.start, line.start};
    }
    return true;
}

/* 0 for what is absent, and for the -1 of a task that has ended. */
static uint64_t number_of(Span digits)
{
    uint64_t number = 0;
    for (const char *at = digits.start; at < digits.end && g_ascii_isdigit(*at); at++) {
        number = number * 10 + (uint64_t)(*at - '0');
    }
    return number;
}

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

/* Code without a symbol is named after its module: [libz.so.1]. */
static FunctionId intern(Reader *reader, Span symbol_span, Span module_span)
{
    const char *symbol = span_text(symbol_span, reader->symbol);
    const char *module = span_text(module_span, reader->module);
    if (*module == '\0' || g_str_equal(module, "[unknown]") || g_str_equal(module, "inlined")) {
        module = NULL;
    }
    if (*symbol == '\0' || g_str_equal(symbol, "[unknown]")) {
        g_autofree char *base = g_path_get_basename(module != NULL ? module : "unknown");
        g_string_printf(reader->symbol, *base == '[' ? "%s" : "[%s]", base);
    }
    return profile_intern(reader->profile, reader->symbol->str, module);
}

/* Text that does not start with an address is no frame: a source line, say. */
static void read_frame(Reader *reader, Span frame)
{
    frame = span_trim(frame);
    const char *address = frame.start;
    while (frame.start < frame.end && g_ascii_isxdigit(*frame.start)) {
        frame.start++;
    }
    if (frame.start == address || (frame.start < frame.end && *frame.start != ' ')) {
        return;
    }
    const Span module = take_module(&frame);
    const FunctionId function = intern(reader, without_offset(span_trim(frame)), module);
    g_array_append_val(reader->frames, function);
}

static bool end_sample(Reader *reader, GError **error)
{
    const ProfileThread *thread = g_steal_pointer(&reader->thread);
    if (thread == NULL) {
        return true;
    }
    if (reader->frames->len == 0) {
        const FunctionId unknown = profile_intern(reader->profile, "[unknown]", NULL);
        g_array_append_val(reader->frames, unknown);
    }
    NodeId node = NODE_ROOT;
    for (unsigned i = reader->frames->len; i-- > 0;) {
        node = call_tree_child(thread->tree, node, g_array_index(reader->frames, FunctionId, i),
                               error);
        if (node == NODE_NONE) {
            return false;
        }
    }
    thread->tree->nodes[node].self += reader->weight;
    g_array_set_size(reader->frames, 0);
    return true;
}

static ProfileUnit unit_of(const char *event, bool has_period)
{
    if (has_period &&
        (g_str_has_prefix(event, "cpu-clock") || g_str_has_prefix(event, "task-clock"))) {
        return PROFILE_UNIT_NS;
    }
    return has_period && g_str_has_prefix(event, "instructions") ? PROFILE_UNIT_INSTRUCTIONS
                                                                 : PROFILE_UNIT_SAMPLES;
}

/* cpu_core/cycles/ and cpu_atom/cycles/ are one event, on the two kinds of core of a hybrid CPU. */
static const char *without_core_kind(const char *event)
{
    const bool hybrid =
        g_str_has_prefix(event, "cpu_core/") || g_str_has_prefix(event, "cpu_atom/");
    return hybrid ? strchr(event, '/') + 1 : event;
}

static bool accept_event(Reader *reader, const Heading *heading)
{
    const char *event = without_core_kind(span_text(heading->fields[FIELD_EVENT], reader->symbol));
    if (reader->event == NULL) {
        reader->event = g_strdup(event);
        reader->profile->unit = unit_of(event, span_length(heading->fields[FIELD_PERIOD]) > 0);
    }
    const bool same = g_str_equal(event, reader->event);
    if (!same && reader->other_event == NULL) {
        reader->other_event = g_strdup(event);
    }
    return same;
}

/* Lines such as PERF_RECORD_SWITCH have a heading, but are no samples. */
static bool read_side_record(Reader *reader, Span line)
{
    const char *record = strstr(span_text(line, reader->symbol), ": PERF_RECORD_");
    static const char lost[] = ": PERF_RECORD_LOST lost ";
    if (record != NULL && g_str_has_prefix(record, lost)) {
        reader->profile->lost_records += g_ascii_strtoull(record + strlen(lost), NULL, 10);
    }
    return record != NULL;
}

static void start_sample(Reader *reader, const Heading *heading, Span line)
{
    if (read_side_record(reader, line) || !accept_event(reader, heading)) {
        return;
    }
    const Span *fields = heading->fields;
    Profile *profile = reader->profile;
    reader->thread = profile_thread(profile, (uint32_t)number_of(fields[FIELD_TID]),
                                    (uint32_t)number_of(fields[FIELD_PID]));
    reader->thread->name = profile_text(profile, span_text(fields[FIELD_NAME], reader->symbol));
    reader->weight =
        profile->unit == PROFILE_UNIT_SAMPLES ? 1 : (double)number_of(fields[FIELD_PERIOD]);
    read_frame(reader, (Span){fields[0].end, line.end});
}

static bool read_line(Reader *reader, Span line, size_t number, GError **error)
{
    if (!line_check(line, error)) {
        return false;
    }
    Heading heading;
    if (heading_parse(reader->pattern, line, &heading)) {
        if (!end_sample(reader, error)) {
            return false;
        }
        start_sample(reader, &heading, line);
    } else if (!g_ascii_isspace(*line.start)) {
        if (reader->strange_lines++ == 0) {
            reader->first_strange_line = number;
        }
        return end_sample(reader, error);
    } else if (reader->thread != NULL) {
        read_frame(reader, line);
    }
    return reader->frames->len <= PROFILE_MAX_DEPTH || call_tree_refuse_depth(error);
}

/* The default fields have no pid. A process's first thread usually has its lowest tid. */
static void guess_missing_pids(Profile *profile)
{
    uint32_t lowest = UINT32_MAX;
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const ProfileThread *thread = profile->threads->pdata[i];
        if (thread->pid != 0) {
            return;
        }
        lowest = MIN(lowest, thread->tid);
    }
    for (unsigned i = 0; i < profile->threads->len; i++) {
        ((ProfileThread *)profile->threads->pdata[i])->pid = lowest;
    }
}

static void warn_of_omissions(const Reader *reader)
{
    if (reader->other_event != NULL) {
        profile_warn(reader->profile, "only the samples of %s are used, not those of %s",
                     reader->event, reader->other_event);
    }
    if (reader->strange_lines > 0) {
        profile_warn(reader->profile, "line %zu is not part of a sample; %zu such were left out",
                     reader->first_strange_line, reader->strange_lines);
    }
    if (reader->profile->lost_records > 0) {
        profile_warn(reader->profile,
                     "perf lost %" G_GUINT64_FORMAT
                     " samples; record with a lower -F or a larger -m",
                     reader->profile->lost_records);
    }
}

static Profile *perf_script_read(const char *data, size_t length, GError **error)
{
    g_auto(Lines) lines = lines_of(data, length);
    g_auto(Reader) reader = {
        .profile = profile_new(PROFILE_UNIT_SAMPLES),
        .pattern = heading_pattern(),
        .symbol = g_string_new(NULL),
        .module = g_string_new(NULL),
        .frames = g_array_new(FALSE, FALSE, sizeof(FunctionId)),
    };
    bool read = true;
    for (Span line; read && lines_next(&lines, &line);) {
        read = read_line(&reader, line, lines.number, error);
    }
    if (!read || !end_sample(&reader, error)) {
        g_prefix_error(error, "line %zu: ", lines.number);
        return NULL;
    }
    guess_missing_pids(reader.profile);
    warn_of_omissions(&reader);
    return g_steal_pointer(&reader.profile);
}

static bool perf_script_recognize(const char *data, size_t length)
{
    g_auto(Lines) lines = lines_of_start(data, length);
    g_autoptr(GRegex) pattern = heading_pattern();
    Span line;
    for (int seen = 0; seen < LINES_TO_RECOGNIZE && lines_next(&lines, &line); seen++) {
        Heading heading;
        if (heading_parse(pattern, line, &heading)) {
            return true;
        }
    }
    return false;
}

const ProfileFormat perf_script_format = {"the output of `perf script`", perf_script_recognize,
                                          perf_script_read};
