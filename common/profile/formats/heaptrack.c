/* heaptrack's recordings. A line is a letter and numbers in hex. Each of the first four kinds adds
 * to a table, whose rows later lines name: from 1, with 0 for none, but allocations from 0.
 *
 *     s LENGTH TEXT                                  a string
 *     i ADDRESS MODULE [FUNCTION [FILE LINE]]...     a place in the code, innermost function first
 *     t PLACE CALLER                                 a trace
 *     a SIZE TRACE                                   a kind of allocation
 *     + KIND, - KIND                                 one was made, or freed
 *
 * Threads are not recorded. */
#include "base/arena.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "profile/formats/formats.h"
#include "profile/formats/frames.h"
#include "profile/formats/lines.h"

typedef enum {
    HEAP_ALLOCATIONS,
    HEAP_BYTES,     /* of all allocations, freed or not */
    HEAP_PEAK,      /* in use when the whole heap was largest */
    HEAP_LEAKS,     /* in use at the end */
    HEAP_TEMPORARY, /* allocations that were freed before anything else happened */
    HEAP_COST_COUNT,
} HeapCost;

/* By HeapCost. */
static const char *const heap_cost_names[] = {"allocations", "bytes",     "peak",
                                              "leaks",       "temporary", NULL};

typedef struct {
    NodeId stack;
    uint32_t trace;
    uint64_t size, made, temporary, in_use;

    /* What was in use at the peak numbered `peak_seen`. It is noted only before the next change, so
     * that a new peak costs nothing. */
    uint64_t at_peak, peak_seen;
} Kind;

/* Follows a program's allocations and frees, in one pass. */
typedef struct {
    GArray *kinds;
    uint64_t frees, bytes_in_use, peak_bytes, peak_number;
    uint64_t last_made; /* after a free it is kind 0, as in heaptrack, whose count this matches */
} HeapLedger;

/* A kind of allocation is a size and a stack. Kinds are numbered from 0. */
static void heap_ledger_add_kind(HeapLedger *ledger, NodeId stack, uint32_t trace, uint64_t size)
{
    g_array_append_vals(ledger->kinds, &(Kind){.stack = stack, .trace = trace, .size = size}, 1);
}

static uint64_t in_use_at_peak(const HeapLedger *ledger, const Kind *kind)
{
    return kind->peak_seen == ledger->peak_number ? kind->at_peak : kind->in_use;
}

static Kind *kind_to_change(HeapLedger *ledger, uint64_t number)
{
    if (number >= ledger->kinds->len) {
        return NULL;
    }
    Kind *kind = &g_array_index(ledger->kinds, Kind, number);
    kind->at_peak = in_use_at_peak(ledger, kind);
    kind->peak_seen = ledger->peak_number;
    return kind;
}

/* Both return false for an unknown kind. */
static bool heap_ledger_allocate(HeapLedger *ledger, uint64_t number)
{
    Kind *kind = kind_to_change(ledger, number);
    if (kind == NULL) {
        return false;
    }
    kind->made++;
    kind->in_use++;
    ledger->last_made = number;
    ledger->bytes_in_use += kind->size;
    if (ledger->bytes_in_use > ledger->peak_bytes) {
        ledger->peak_bytes = ledger->bytes_in_use;
        ledger->peak_number++;
    }
    return true;
}

static bool heap_ledger_release(HeapLedger *ledger, uint64_t number)
{
    Kind *kind = kind_to_change(ledger, number);
    if (kind != NULL && kind->in_use > 0) {
        kind->in_use--;
        kind->temporary += ledger->last_made == number;
        ledger->last_made = 0;
        ledger->bytes_in_use -= kind->size;
        ledger->frees++;
    }
    return kind != NULL;
}

static void describe(Profile *profile, HeapCost cost)
{
    static const char *const measures[HEAP_COST_COUNT] = {NULL, "allocated", "in use at the peak",
                                                          "leaked", "that were freed at once"};
    const bool is_count = cost == HEAP_ALLOCATIONS || cost == HEAP_TEMPORARY;
    profile->unit = is_count ? PROFILE_UNIT_ALLOCATIONS : PROFILE_UNIT_BYTES;
    profile->cost = profile_text(profile, heap_cost_names[cost]);
    profile->measure = profile_text(profile, measures[cost]);
    profile->charges_callers = true;
}

/* Weighs the tree's stacks and the traces by one cost, and gives the profile the totals of all.
 * What leaks below a function that is `suppressed` (by FunctionId) is not counted. */
static void heap_ledger_settle(const HeapLedger *ledger, HeapCost cost, const bool *suppressed,
                               Profile *profile, CallTree *tree, double *by_trace)
{
    g_autofree bool *may_leak = g_new0(bool, tree->count);
    for (NodeId id = 1; id < tree->count; id++) {
        may_leak[id] = may_leak[tree->nodes[id].parent] || suppressed[tree->nodes[id].function];
    }
    double totals[HEAP_COST_COUNT] = {0};
    for (unsigned i = 0; i < ledger->kinds->len; i++) {
        const Kind *kind = &g_array_index(ledger->kinds, Kind, i);
        const double size = (double)kind->size;
        const double costs[HEAP_COST_COUNT] = {
            [HEAP_ALLOCATIONS] = (double)kind->made,
            [HEAP_BYTES] = size * (double)kind->made,
            [HEAP_PEAK] = size * (double)in_use_at_peak(ledger, kind),
            [HEAP_LEAKS] = may_leak[kind->stack] ? 0 : size * (double)kind->in_use,
            [HEAP_TEMPORARY] = (double)kind->temporary,
        };
        tree->nodes[kind->stack].self += costs[cost];
        by_trace[kind->trace] += costs[cost];
        for (int each = 0; each < HEAP_COST_COUNT; each++) {
            totals[each] += costs[each];
        }
    }
    describe(profile, cost);
    profile_add_total(profile, "allocations", PROFILE_UNIT_ALLOCATIONS, totals[HEAP_ALLOCATIONS]);
    profile_add_total(profile, "frees", PROFILE_UNIT_EVENTS, (double)ledger->frees);
    profile_add_total(profile, "temporary_allocations", PROFILE_UNIT_ALLOCATIONS,
                      totals[HEAP_TEMPORARY]);
    profile_add_total(profile, "allocated_bytes", PROFILE_UNIT_BYTES, totals[HEAP_BYTES]);
    profile_add_total(profile, "peak_bytes", PROFILE_UNIT_BYTES, totals[HEAP_PEAK]);
    profile_add_total(profile, "leaked_bytes", PROFILE_UNIT_BYTES, totals[HEAP_LEAKS]);
}

enum {
    NEWEST_VERSION = 3,
    FIRST_VERSION_WITH_LENGTHS = 3,
    MOST_ROWS = 50 * 1000 * 1000, /* in all tables together */
    MOST_SUPPRESSIONS = 1000,
    MOST_LINES = 1000, /* of a stack, from its leaf */
};

/* A run of `Reader.functions`. */
typedef struct {
    uint32_t first, count;
} Place;

typedef struct {
    NodeId node;
    uint32_t place, caller;
} Trace;

typedef struct {
    Lines lines;
    Profile *profile;
    CallTree *tree;
    uint64_t version;
    GString *buffer;
    GPtrArray *strings;      /* the profile's */
    GArray *functions;       /* of FunctionId */
    GArray *code_lines;      /* of LineId, one for each of those */
    GArray *places;          /* of Place */
    GArray *traces;          /* of Trace */
    GPtrArray *suppressions; /* globs for the functions whose leaks are meant */
    HeapLedger *ledger;
    size_t rows;
    bool is_complete;
} Reader;

static bool take_number(Span *line, uint64_t *number)
{
    return span_take(line, " ") && span_take_hex(line, number);
}

static bool take_row(Span *line, size_t rows, uint64_t *row)
{
    return take_number(line, row) && *row < rows;
}

static bool take_string(const Reader *reader, Span *line, Span *text)
{
    uint64_t row = 0;
    const bool found = take_row(line, reader->strings->len, &row);
    *text = span_of(found ? reader->strings->pdata[row] : "");
    return found;
}

static bool read_string(Reader *reader, Span line)
{
    uint64_t length = 0;
    if (reader->version >= FIRST_VERSION_WITH_LENGTHS && !take_number(&line, &length)) {
        return false;
    }
    span_take(&line, " ");
    const char *text = profile_text(reader->profile, span_text(line, reader->buffer));
    g_ptr_array_add(reader->strings, (gpointer)text);
    return true;
}

static bool read_place(Reader *reader, Span line)
{
    uint64_t number = 0;
    Span module, symbol, file;
    if (!take_number(&line, &number) || !take_string(reader, &line, &module)) {
        return false;
    }
    Place place = {.first = reader->functions->len};
    do {
        take_string(reader, &line, &symbol);
        const FunctionId function = frames_intern(reader->profile, symbol, module);
        LineId code_line = LINE_NONE;
        if (take_string(reader, &line, &file) && take_number(&line, &number)) {
            frames_locate(reader->profile, function, file, number);
            code_line = frames_line(reader->profile, function, file, number);
        }
        g_array_append_val(reader->code_lines, code_line);
        g_array_append_val(reader->functions, function);
    } while (++place.count < PROFILE_MAX_DEPTH && span_starts_with(line, " "));
    reader->rows += place.count;
    g_array_append_val(reader->places, place);
    return span_is_empty(line);
}

/* Returns false without an error for a line that is damaged. */
static bool read_trace(Reader *reader, Span line, GError **error)
{
    uint64_t row = 0;
    uint64_t caller = 0;
    if (!take_row(&line, reader->places->len, &row) ||
        !take_row(&line, reader->traces->len, &caller)) {
        return false;
    }
    const Place *place = &g_array_index(reader->places, Place, row);
    NodeId node = g_array_index(reader->traces, Trace, caller).node;
    for (uint32_t i = place->count; i-- > 0 && node != NODE_NONE;) {
        const FunctionId function = g_array_index(reader->functions, FunctionId, place->first + i);
        node = call_tree_child(reader->tree, node, function, error);
    }
    g_array_append_vals(reader->traces, &(Trace){node, (uint32_t)row, (uint32_t)caller}, 1);
    return node != NODE_NONE;
}

static bool is_operator_new(const Reader *reader, FunctionId function)
{
    return g_str_has_prefix(reader->profile->functions[function].name, "operator new");
}

/* `operator new` is as much the allocator as malloc is, which no trace shows. */
static bool read_kind(Reader *reader, Span line, GError **error)
{
    uint64_t size = 0;
    uint64_t trace = 0;
    if (!take_number(&line, &size) || !take_row(&line, reader->traces->len, &trace)) {
        return false;
    }
    NodeId node = g_array_index(reader->traces, Trace, trace).node;
    while (node != NODE_ROOT && is_operator_new(reader, reader->tree->nodes[node].function)) {
        node = reader->tree->nodes[node].parent;
    }
    if (node == NODE_ROOT) {
        const FunctionId unknown = profile_intern(reader->profile, "[unknown]", NULL);
        node = call_tree_child(reader->tree, NODE_ROOT, unknown, error);
    }
    if (node != NODE_NONE) {
        heap_ledger_add_kind(reader->ledger, node, (uint32_t)trace, size);
    }
    return node != NODE_NONE;
}

static bool read_version(Reader *reader, Span line, GError **error)
{
    uint64_t release = 0;
    if (!take_number(&line, &release) || !take_number(&line, &reader->version)) {
        return false;
    }
    return (reader->version > 0 && reader->version <= NEWEST_VERSION) ||
           error_set(error, ERROR_INPUT,
                     "the file has version %" G_GUINT64_FORMAT ", and perfctl reads 1 to %d. "
                     "`heaptrack_print -F` makes collapsed stacks of it",
                     reader->version, NEWEST_VERSION);
}

static void read_suppression(Reader *reader, Span line)
{
    if (span_take(&line, " leak:") && reader->suppressions->len < MOST_SUPPRESSIONS) {
        const char *before = span_take(&line, "^") ? "" : "*";
        const bool is_anchored = span_ends_with(line, "$");
        g_ptr_array_add(reader->suppressions,
                        g_strdup_printf("%s%.*s%s", before, (int)span_length(line) - is_anchored,
                                        line.start, is_anchored ? "" : "*"));
    }
}

static bool read_record(Reader *reader, Span line, GError **error)
{
    uint64_t kind = 0;
    const char letter = *line.start++;
    reader->rows += letter == 's' || letter == 't' || letter == 'a';
    switch (letter) {
    case '+':
        return take_number(&line, &kind) && heap_ledger_allocate(reader->ledger, kind);
    case '-':
        return take_number(&line, &kind) && heap_ledger_release(reader->ledger, kind);
    case 's':
        return read_string(reader, line);
    case 'i':
        return read_place(reader, line);
    case 't':
        return read_trace(reader, line, error);
    case 'a':
        return read_kind(reader, line, error);
    case 'v':
        return read_version(reader, line, error);
    case 'S':
        read_suppression(reader, line);
        return true;
    case '#':
        reader->is_complete |= span_starts_with(line, " strings:");
        return true;
    case 'm':
    case 'x':
        return error_set(error, ERROR_INPUT,
                         "this is a raw recording. Run `heaptrack --interpret` on it first");
    default:
        return true;
    }
}

static bool read_line(void *context, Span line, GError **error)
{
    Reader *reader = context;
    if (!reader->lines.ended && *line.start != '#') {
        return true; /* cut short, so its numbers may be wrong */
    }
    GError *cause = NULL;
    if (!read_record(reader, line, &cause)) {
        return cause != NULL ? error_pass_on(error, &cause)
                             : error_set(error, ERROR_INPUT,
                                         "it is damaged, or names what no line before it defines");
    }
    return reader->rows <= MOST_ROWS ||
           error_set(error, ERROR_INPUT, "there are more traces and sizes than the limit of %s",
                     units_count(MOST_ROWS).text);
}

/* The system's libraries never free what these allocate, and heaptrack counts no leak there. */
static bool is_suppressed(const Reader *reader, const Function *function)
{
    static const char *const system[] = {
        "__nss_module_allocate", "__gconv_read_conf",  "__new_exitfn", "tzset_internal",
        "dl_open_worker",        "g_main_context_new", "g_thread_self"};
    bool found = false;
    for (size_t i = 0; i < G_N_ELEMENTS(system); i++) {
        found |= strstr(function->name, system[i]) != NULL;
    }
    for (unsigned i = 0; i < reader->suppressions->len && !found; i++) {
        const char *glob = reader->suppressions->pdata[i];
        found = text_matches_glob(glob, function->name) ||
                (function->module != NULL && text_matches_glob(glob, function->module));
    }
    return found;
}

static void weigh_lines(const Reader *reader, uint32_t row, double weight)
{
    LineId stack[MOST_LINES];
    size_t depth = 0;
    for (size_t left = MOST_LINES; row != 0 && left > 0; left--) {
        const Trace *trace = &g_array_index(reader->traces, Trace, row);
        const Place *place = &g_array_index(reader->places, Place, trace->place);
        for (uint32_t i = place->first; i < place->first + place->count && depth < MOST_LINES;
             i++) {
            stack[depth] = g_array_index(reader->code_lines, LineId, i);
            depth += depth > 0 ||
                     !is_operator_new(reader, g_array_index(reader->functions, FunctionId, i));
        }
        row = trace->caller;
    }
    thread_weigh_stack(profile_thread(reader->profile, 0, 0), stack, depth, weight);
}

static void settle(const Reader *reader, HeapCost cost)
{
    Profile *profile = reader->profile;
    g_autofree bool *suppressed = g_new(bool, profile->function_count + 1);
    for (FunctionId id = 0; id < profile->function_count; id++) {
        suppressed[id] = is_suppressed(reader, &profile->functions[id]);
    }
    g_autofree double *by_trace = g_new0(double, reader->traces->len);
    heap_ledger_settle(reader->ledger, cost, suppressed, profile, reader->tree, by_trace);
    for (uint32_t row = 1; row < reader->traces->len; row++) {
        if (by_trace[row] > 0) {
            weigh_lines(reader, row, by_trace[row]);
        }
    }
    if (!reader->is_complete) {
        profile_warn(profile,
                     "the recording stops early, so what was still in use counts as leaked");
    }
}

static Profile *heaptrack_read(InStream *input, const ProfileOptions *options, GError **error)
{
    const int cost = format_choose_cost(options, heap_cost_names, HEAP_ALLOCATIONS, error);
    if (cost < 0) {
        return NULL;
    }
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_BYTES);
    Reader reader = {
        .lines = {.stream = input, .keeps_comments = true},
        .profile = profile,
        .buffer = arena_string(arena),
        .strings = arena_list(arena),
        .functions = arena_vector(arena, sizeof(FunctionId)),
        .code_lines = arena_vector(arena, sizeof(LineId)),
        .places = g_array_set_size(arena_vector(arena, sizeof(Place)), 1),
        .traces = g_array_set_size(arena_vector(arena, sizeof(Trace)), 1),
        .suppressions = arena_keep(arena, g_ptr_array_new_with_free_func(g_free),
                                   (GDestroyNotify)g_ptr_array_unref),
        .ledger = &(HeapLedger){.kinds = arena_vector(arena, sizeof(Kind))},
    };
    g_ptr_array_add(reader.strings, "");
    reader.tree = profile_thread(profile, 0, 0)->tree;
    if (!lines_read(&reader.lines, profile, read_line, &reader, error)) {
        return NULL;
    }
    settle(&reader, cost);
    if (profile_total(profile, "allocations") == 0) {
        error_set(error, ERROR_INPUT,
                  "heaptrack saw no allocation. It sees none in a static program, in one with an "
                  "allocator of its own, or in the programs that a script starts");
        return NULL;
    }
    return g_steal_pointer(&profile);
}

static bool heaptrack_recognize(Span start)
{
    Lines lines = lines_of_start(start);
    Span line;
    uint64_t release = 0;
    uint64_t version = 0;
    return lines_next(&lines, &line) && span_take(&line, "v") && take_number(&line, &release) &&
           take_number(&line, &version) && span_is_empty(line);
}

const ProfileFormat heaptrack_format = {"heaptrack's recordings", false, heaptrack_recognize,
                                        heaptrack_read};
