#include "profile/formats/pprof/tables.h"

#include "base/text/units.h"
#include "profile/formats/frames.h"
#include "profile/formats/load.h"
#include "profile/formats/pprof/protobuf.h"

/* In all tables together. */
#define MOST_ROWS 20000000U

/* A few bytes can name a long stack or a long name again and again, so the frames that are pushed
 * and the bytes that are looked through for them have one limit together. */
#define MOST_WORK (UINT64_C(4) << 30)

typedef struct {
    uint64_t id;
    Span message;
    uint32_t first, count; /* of a location that was used: its run of `resolved` */
} Row;

typedef struct {
    FunctionId function;
    LineId line;
} Frame;

bool pprof_refuse_damage(const char *what, GError **error)
{
    return error_set(error, ERROR_INPUT, "the pprof file is damaged or cut short: %s", what);
}

static int compare_rows(gconstpointer left, gconstpointer right)
{
    const Row *a = left;
    const Row *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static Row *find_row(GArray *rows, uint64_t id)
{
    guint at = 0;
    if (id - 1 < rows->len && g_array_index(rows, Row, id - 1).id == id) {
        return &g_array_index(rows, Row, id - 1);
    }
    const bool found = g_array_binary_search(rows, &(Row){.id = id}, compare_rows, &at);
    return found ? &g_array_index(rows, Row, at) : NULL;
}

/* Returns whether the field is a row of some table. */
static bool add_row(PprofTables *tables, const ProtoField *field)
{
    GArray *const destinations[] = {
        [PPROF_SAMPLE_TYPE] = tables->sample_types, [PPROF_MAPPING] = tables->mappings,
        [PPROF_LOCATION] = tables->locations,       [PPROF_FUNCTION] = tables->functions,
        [PPROF_STRING] = tables->strings,
    };
    GArray *table = field->number < G_N_ELEMENTS(destinations) ? destinations[field->number] : NULL;
    if (table == tables->strings || table == tables->sample_types) {
        g_array_append_val(table, field->bytes);
    } else if (table != NULL) {
        const Row row = {.id = proto_number(field->bytes, PPROF_ID), .message = field->bytes};
        g_array_append_val(table, row);
    }
    return table != NULL;
}

static bool index_content(PprofTables *tables, Span content, GError **error)
{
    size_t rows = 0;
    for (ProtoField field; proto_take_field(&content, &field);) {
        if ((rows += add_row(tables, &field)) > MOST_ROWS) {
            return error_set(error, ERROR_INPUT,
                             "there are more strings and locations than the limit of %s",
                             units_count(MOST_ROWS).text);
        }
    }
    if (!span_is_empty(content)) {
        return pprof_refuse_damage("its last field is not whole", error);
    }
    if (tables->strings->len == 0 || tables->sample_types->len == 0) {
        return pprof_refuse_damage("it has no strings or no sample types", error);
    }
    g_array_sort(tables->mappings, compare_rows);
    g_array_sort(tables->locations, compare_rows);
    g_array_sort(tables->functions, compare_rows);
    return true;
}

PprofTables *pprof_tables_new(Arena *arena, Span content, Profile *profile, GError **error)
{
    PprofTables *tables = arena_array(arena, PprofTables, 1);
    *tables = (PprofTables){
        .profile = profile,
        .strings = arena_vector(arena, sizeof(Span)),
        .sample_types = arena_vector(arena, sizeof(Span)),
        .mappings = arena_vector(arena, sizeof(Row)),
        .locations = arena_vector(arena, sizeof(Row)),
        .functions = arena_vector(arena, sizeof(Row)),
        .resolved = arena_vector(arena, sizeof(Frame)),
    };
    return index_content(tables, content, error) ? tables : NULL;
}

Span pprof_text(const PprofTables *tables, Span message, uint64_t field_number)
{
    const uint64_t index = proto_number(message, field_number);
    Span text = index > 0 && index < tables->strings->len
                    ? g_array_index(tables->strings, Span, index)
                    : span_of("");
    text.end = text.start + MIN(span_length(text), PROFILE_MAX_LINE);
    return text;
}

static bool add_work(PprofTables *tables, size_t work, GError **error)
{
    return (tables->work += work) <= MOST_WORK ||
           error_set(error, ERROR_INPUT, "its stacks add up to more than the limit of %s frames",
                     units_count(MOST_WORK).text);
}

static bool resolve_line(PprofTables *tables, Span line, Span module, GError **error)
{
    const Row *row = find_row(tables->functions, proto_number(line, PPROF_LINE_FUNCTION));
    if (row == NULL) {
        return pprof_refuse_damage("a location names a function that is missing", error);
    }
    Span symbol = pprof_text(tables, row->message, PPROF_FUNCTION_SYMBOL);
    if (!span_starts_with(symbol, "_Z") && !span_starts_with(symbol, "_R")) {
        const Span name = pprof_text(tables, row->message, PPROF_FUNCTION_NAME);
        symbol = span_is_empty(name) ? symbol : name;
    }
    const Span file = pprof_text(tables, row->message, PPROF_FUNCTION_FILE);
    const FunctionId id = frames_intern(tables->profile, symbol, module);
    const uint64_t start = proto_number(row->message, PPROF_FUNCTION_LINE);
    const uint64_t number = proto_number(line, PPROF_LINE_NUMBER);
    frames_locate(tables->profile, id, file, start ?: number);
    tables->has_lines |= number != start;
    /* Go's main.cold is a function of the package main, and no clone. */
    if (span_ends_with(file, ".go") || span_starts_with(symbol, "runtime.")) {
        tables->profile->functions[id].normalized = tables->profile->functions[id].name;
    }
    const Frame frame = {id, frames_line(tables->profile, id, file, number)};
    g_array_append_val(tables->resolved, frame);
    return profile_check_size(tables->profile, error) &&
           (tables->resolved->len <= MOST_ROWS || call_tree_refuse_size(error)) &&
           add_work(tables,
                    span_length(row->message) + span_length(symbol) + span_length(module) +
                        span_length(file),
                    error);
}

static bool resolve(PprofTables *tables, Row *location, GError **error)
{
    const Row *mapping =
        find_row(tables->mappings, proto_number(location->message, PPROF_LOCATION_MAPPING));
    const Span described = mapping != NULL ? mapping->message : span_of("");
    const Span module = pprof_text(tables, described, PPROF_MAPPING_FILE);
    location->first = tables->resolved->len;
    Span rest = location->message;
    for (ProtoField field; proto_take_field(&rest, &field);) {
        if (field.number == PPROF_LOCATION_LINE &&
            !resolve_line(tables, field.bytes, module, error)) {
            return false;
        }
    }
    if (tables->resolved->len == location->first) {
        const Frame unnamed = {frames_intern(tables->profile, span_of(""), module), LINE_NONE};
        g_array_append_val(tables->resolved, unnamed);
    }
    location->count = tables->resolved->len - location->first;
    for (uint32_t i = location->first; i + 1 < tables->resolved->len; i++) {
        const FunctionId inner = g_array_index(tables->resolved, Frame, i).function;
        tables->profile->functions[inner].is_inlined = true;
    }
    return add_work(tables, span_length(described) + span_length(module), error);
}

bool pprof_push_location(PprofTables *tables, uint64_t id, GArray *frames, GArray *lines,
                         GError **error)
{
    Row *location = find_row(tables->locations, id);
    if (location == NULL) {
        return pprof_refuse_damage("a sample names a location that is missing", error);
    }
    if (location->count == 0 && !resolve(tables, location, error)) {
        return false;
    }
    for (uint32_t i = location->first; i < location->first + location->count; i++) {
        const Frame *frame = &g_array_index(tables->resolved, Frame, i);
        g_array_append_val(lines, frame->line);
        if (!frames_push(frames, frame->function, error)) {
            return false;
        }
    }
    return add_work(tables, location->count, error);
}
