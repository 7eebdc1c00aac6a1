/* The output of callgrind, and of the other tools that write its format.
 *
 *     events: Ir Dr          the costs on each line, after one position or those of `positions:`
 *     fn=(12) verify         what follows is in this function; a later "fn=(12)" names it again
 *     14 300 80              its own costs at one position
 *     cfn=(13) hash          the callee of the next call; cob= and cfi= give its module and file
 *     calls=5 40             so many calls, whose whole costs are on the next line
 *
 * It has no stacks, so call_costs.h derives them. Threads and parts are added together. */
#include "base/text/lexicon.h"
#include "profile/formats/call_costs.h"
#include "profile/formats/formats.h"
#include "profile/formats/frames.h"
#include "profile/formats/lines.h"

enum {
    LINES_TO_RECOGNIZE = 50,
    MOST_EVENTS = 64,
    MOST_NAMES = 5 * 1000 * 1000,
};

#define VERTEX_NONE LEXICON_NONE

typedef enum {
    NAME_MODULE,
    NAME_FILE,
    NAME_FUNCTION,
    NAME_KINDS,
} NameKind;

typedef struct {
    Lines lines;
    Profile *profile;
    const ProfileOptions *options;
    CallCosts *costs;
    GHashTable *names[NAME_KINDS]; /* by number; all names are the profile's texts */
    Lexicon *vertices;             /* by the addresses of a module's name and a function's */
    size_t name_count;
    GString *buffer;

    unsigned positions, line_position; /* how many there are, and which is the line */
    uint64_t line;
    const char *events[MOST_EVENTS + 1];
    double totals[MOST_EVENTS];
    int chosen;
    double scale; /* from the chosen event to the profile's unit */
    bool is_callgrind, has_totals;

    const char *module, *file, *callee_module, *callee_name;
    const char *line_file; /* not `file` in inlined code */
    VertexId function;
    bool is_in_call;
    uint64_t calls;
} Reader;

static bool read_name(Reader *reader, NameKind kind, Span text, const char **name, GError **error)
{
    Span rest = span_trim(text);
    uint64_t number = 0;
    const bool has_number =
        span_take(&rest, "(") && span_take_decimal(&rest, &number) && span_take(&rest, ")");
    text = span_trim(has_number ? rest : text);
    if (has_number && span_is_empty(text)) {
        *name = g_hash_table_lookup(reader->names[kind], GSIZE_TO_POINTER(number));
        return *name != NULL ||
               error_set(error, ERROR_INPUT,
                         "no line before it gives (%" G_GUINT64_FORMAT ") a name", number);
    }
    const bool is_unknown = span_equals(text, span_of("???"));
    *name = profile_text(reader->profile, is_unknown ? "" : span_text(text, reader->buffer));
    if (has_number) {
        reader->name_count +=
            g_hash_table_insert(reader->names[kind], GSIZE_TO_POINTER(number), (gpointer)*name);
    }
    return true;
}

/* "f'2" is f called recursively, and "f'g" is f called by g. Rust and C++ have apostrophes too. */
static Span without_context(const char *name)
{
    const char *mark = *name != '\0' ? strchr(name + 1, '\'') : NULL;
    while (mark != NULL && !g_ascii_isdigit(mark[1]) && strchr("<& :", mark[-1]) != NULL) {
        mark = strchr(mark + 1, '\'');
    }
    const bool is_lambda = mark != NULL && mark[1] == '(';
    return mark != NULL && !is_lambda ? (Span){name, mark} : span_of(name);
}

static VertexId find_vertex(Reader *reader, const char *module, const char *name)
{
    const char *const both[] = {module, name};
    const Span key = {(const char *)both, (const char *)both + sizeof both};
    VertexId vertex = lexicon_find(reader->vertices, key);
    if (vertex == VERTEX_NONE) {
        const Span symbol = g_str_has_prefix(name, "0x") ? span_of("") : without_context(name);
        vertex = call_costs_add_vertex(reader->costs,
                                       frames_intern(reader->profile, symbol, span_of(module)));
        lexicon_add(reader->vertices, key, vertex);
        reader->name_count++;
    }
    return vertex;
}

/* callgrind repeats a relative folder: ./elf/./elf/rtld.c */
static const char *plain_path(const char *file)
{
    const char *again = *file == '.' ? strstr(file, "/./") : NULL;
    return again != NULL ? again + 1 : file;
}

static bool start_function(Reader *reader, Span text, GError **error)
{
    const char *name = NULL;
    if (!read_name(reader, NAME_FUNCTION, text, &name, error)) {
        return false;
    }
    reader->function = find_vertex(reader, reader->module, name);
    reader->line_file = reader->file;
    frames_locate(reader->profile, call_costs_function(reader->costs, reader->function),
                  span_of(plain_path(reader->file)), 0);
    return true;
}

static bool take_count(Span *line, uint64_t *count)
{
    Span word = span_take_word(line);
    const bool is_hex = span_take(&word, "0x");
    return (is_hex ? span_take_hex(&word, count) : span_take_decimal(&word, count)) ||
           span_equals(word, span_of("."));
}

/* A position is a number, a distance from the one before, or "*" for the same. */
static LineId take_line(Reader *reader, Span *text)
{
    for (unsigned i = 0; i < reader->positions; i++) {
        Span word = span_take_word(text);
        const int sign = span_take(&word, "+") ? 1 : -span_take(&word, "-");
        uint64_t number = 0;
        if (i == reader->line_position && take_count(&word, &number)) {
            reader->line = sign == 0 ? number : reader->line + (uint64_t)sign * number;
        }
    }
    return profile_line(reader->profile, call_costs_function(reader->costs, reader->function),
                        plain_path(reader->line_file), (uint32_t)reader->line);
}

static bool read_costs(Reader *reader, Span line, GError **error)
{
    if (reader->function == VERTEX_NONE || reader->events[0] == NULL) {
        return error_set(error, ERROR_INPUT,
                         "it has costs, but no `events:` and `fn=` came before");
    }
    const LineId place = take_line(reader, &line);
    double cost = 0;
    for (int i = 0; reader->events[i] != NULL && !span_is_empty(line); i++) {
        /* Xdebug's memory may be negative, which does no harm to its time. */
        uint64_t count = 0;
        if (!take_count(&line, &count) && i == reader->chosen) {
            return error_set(error, ERROR_INPUT,
                             "its %s is not a plain count. Only positions may have +, - or *",
                             reader->events[i]);
        }
        reader->totals[i] += reader->is_in_call ? 0 : (double)count;
        cost = i == reader->chosen ? (double)count * reader->scale : cost;
    }
    ProfileThread *thread = profile_thread(reader->profile, 0, 0);
    if (!reader->is_in_call) {
        thread_weigh_line(thread, place, cost, cost);
        call_costs_add_self(reader->costs, reader->function, cost);
        return true;
    }
    reader->is_in_call = false;
    const char *module = g_steal_pointer(&reader->callee_module) ?: reader->module;
    const VertexId callee = find_vertex(reader, module, reader->callee_name);
    /* The cost of a recursive call is on the function's lines already. */
    if (call_costs_function(reader->costs, callee) !=
        call_costs_function(reader->costs, reader->function)) {
        thread_weigh_line(thread, place, 0, cost);
    }
    return call_costs_add_calls(reader->costs, reader->function, callee, reader->calls, cost,
                                error);
}

static bool start_call(Reader *reader, Span text, GError **error)
{
    reader->is_in_call = true;
    return (reader->callee_name != NULL && take_count(&text, &reader->calls)) ||
           error_set(error, ERROR_INPUT, "a call needs a count, and a `cfn=` before it");
}

typedef struct {
    const char *event;
    ProfileUnit unit;
    double scale;
} EventUnit;

/* The format has no units, but valgrind, Xdebug and pyprof2calltree have these names. */
static EventUnit unit_of(const char *event)
{
    static const EventUnit known[] = {{"Ir", PROFILE_UNIT_INSTRUCTIONS, 1},
                                      {"Time_(10ns)", PROFILE_UNIT_NS, 10},
                                      {"ns", PROFILE_UNIT_NS, 1},
                                      {"Memory_(bytes)", PROFILE_UNIT_BYTES, 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (g_strcmp0(event, known[i].event) == 0) {
            return known[i];
        }
    }
    return (EventUnit){event, PROFILE_UNIT_EVENTS, 1};
}

static bool read_events(Reader *reader, Span text, GError **error)
{
    const bool is_first = reader->events[0] == NULL;
    for (int i = 0; i < MOST_EVENTS && !span_is_empty(text); i++) {
        const char *event =
            profile_text(reader->profile, span_text(span_take_word(&text), reader->buffer));
        if (!is_first && event != reader->events[i]) {
            return error_set(error, ERROR_INPUT, "this part has other events than the first");
        }
        reader->events[i] = event;
    }
    reader->chosen = format_choose_cost(reader->options, reader->events, 0, error);
    reader->scale = unit_of(reader->events[MAX(reader->chosen, 0)]).scale;
    return reader->chosen >= 0;
}

static bool read_heading(Reader *reader, Span line, GError **error)
{
    if (span_take(&line, "events:")) {
        return read_events(reader, line, error);
    }
    if (span_take(&line, "positions:")) {
        reader->positions = 0;
        reader->line_position = UINT_MAX;
        for (Span word; reader->positions < 3 && !span_is_empty(word = span_take_word(&line));
             reader->positions++) {
            reader->line_position =
                span_equals(word, span_of("line")) ? reader->positions : reader->line_position;
        }
    }
    reader->is_callgrind |= span_starts_with(line, "creator: callgrind");
    reader->has_totals |= span_starts_with(line, "totals:");
    return true;
}

static bool read_statement(Reader *reader, Span line, GError **error)
{
    const char *unused = NULL;
    if (g_ascii_isdigit(*line.start) || strchr("+-*", *line.start) != NULL) {
        return read_costs(reader, line, error);
    }
    if (span_take(&line, "fn=")) {
        return start_function(reader, line, error);
    }
    if (span_take(&line, "calls=")) {
        return start_call(reader, line, error);
    }
    const struct {
        const char *prefix;
        NameKind kind;
        const char **name;
    } naming[] = {
        {"ob=", NAME_MODULE, &reader->module},  {"cob=", NAME_MODULE, &reader->callee_module},
        {"fl=", NAME_FILE, &reader->file},      {"cfn=", NAME_FUNCTION, &reader->callee_name},
        {"fi=", NAME_FILE, &reader->line_file}, {"fe=", NAME_FILE, &reader->line_file},
        {"cfi=", NAME_FILE, &unused},           {"cfl=", NAME_FILE, &unused},
        {"jfi=", NAME_FILE, &unused},           {"jfn=", NAME_FUNCTION, &unused},
        {"frfn=", NAME_FUNCTION, &unused},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(naming); i++) {
        if (span_take(&line, naming[i].prefix)) {
            return read_name(reader, naming[i].kind, line, naming[i].name, error);
        }
    }
    return read_heading(reader, line, error);
}

static bool read_line(void *context, Span line, GError **error)
{
    Reader *reader = context;
    return read_statement(reader, line, error) &&
           (reader->name_count <= MOST_NAMES ||
            error_set(error, ERROR_INPUT, "there are more names than the limit of %d", MOST_NAMES));
}

static void describe(const Reader *reader)
{
    Profile *profile = reader->profile;
    for (int i = 0; reader->events[i] != NULL; i++) {
        const EventUnit each = unit_of(reader->events[i]);
        profile_add_total(profile, reader->events[i], each.unit, reader->totals[i] * each.scale);
    }
    profile->cost = reader->events[reader->chosen] ?: "";
    profile->unit = unit_of(profile->cost).unit;
    if (profile->unit == PROFILE_UNIT_EVENTS) {
        g_string_printf(reader->buffer, "of %s", profile->cost);
        profile->measure = profile_text(profile, reader->buffer->str);
    }
    if (reader->is_callgrind && !reader->has_totals) {
        profile_warn(profile, "the file lacks its last line, `totals:`, so costs may be missing");
    }
}

static Profile *callgrind_read(InStream *input, const ProfileOptions *options, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_INSTRUCTIONS);
    Reader reader = {
        .lines = lines_of(input),
        .profile = profile,
        .options = options,
        .costs = call_costs_new(arena),
        .vertices = lexicon_new(arena),
        .buffer = arena_string(arena),
        .positions = 1,
        .function = VERTEX_NONE,
    };
    for (NameKind kind = 0; kind < NAME_KINDS; kind++) {
        reader.names[kind] = arena_table(arena, NULL, NULL);
    }
    reader.module = reader.file = reader.line_file = profile_text(profile, "");
    if (!lines_read(&reader.lines, profile, read_line, &reader, error) ||
        !call_costs_unfold(reader.costs, profile_thread(profile, 0, 0)->tree, error)) {
        return NULL;
    }
    describe(&reader);
    return g_steal_pointer(&profile);
}

static bool callgrind_recognize(Span start)
{
    Lines lines = lines_of_start(start);
    Span line;
    for (int seen = 0; seen < LINES_TO_RECOGNIZE && lines_next(&lines, &line); seen++) {
        if (span_starts_with(line, "events: ")) {
            return true;
        }
    }
    return false;
}

const ProfileFormat callgrind_format = {"callgrind's output", false, callgrind_recognize,
                                        callgrind_read};
