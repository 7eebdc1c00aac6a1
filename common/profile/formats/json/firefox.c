/* The Firefox Profiler's two formats: the processed one, which samply writes too, and Gecko's own.
 * Both have tables that point into each other: samples, stacks, frames and, once processed,
 * functions. Newer versions moved them one by one from each thread to "shared". */
#include "profile/formats/json/reading.h"
#include "profile/formats/perf/site_frames.h"

#include <math.h>

/* Newer versions mark the cells that hold something with these flags, and not the others by null.
 */
enum {
    FRAME_HAS_ADDRESS = 1 << 1,
    FRAME_HAS_LINE = 1 << 4,
    FUNCTION_HAS_RESOURCE = 1 << 2,
    FUNCTION_HAS_SOURCE = 1 << 3,
    FUNCTION_HAS_LINE = 1 << 4,
};

/* A run of SiteFrame, the innermost first. An address may stand for several. */
typedef struct {
    uint32_t first, count;
} Frame;

typedef struct {
    Reading *reading;
    SiteFrames sites;
    double samples;   /* stays 0, so the lines of all libraries are read */
    double cpu_scale; /* from threadCPUDelta to nanoseconds; 0 if it is no time */
    bool has_unit;

    /* Of one process. Lists are arrays of Span. */
    GArray *libraries, *strings, *source_names;
    GArray *frames; /* of Frame, for the latest tables */
} Reader;

static bool refuse(const char *what, GError **error)
{
    return error_set(error, ERROR_INPUT, "the Firefox profile is damaged: %s", what);
}

/* As an array of double, with NaN for null. A table has a list for each column, or else rows and a
 * schema that numbers their cells. */
static GArray *column(Arena *arena, Span table, const char *name)
{
    GArray *numbers = arena_vector(arena, sizeof(double));
    Span list, schema, rows;
    VALUE_PICK(table, {name, &list}, {"schema", &schema}, {"data", &rows});
    const uint32_t place = value_index(value_number(value_get(schema, name)));
    for (Span items = value_items(place != UINT32_MAX ? rows : list), item;
         value_next(&items, &item);) {
        Span cells = value_items(item);
        for (uint32_t i = 0; place != UINT32_MAX && i <= place && value_next(&cells, &item); i++) {
        }
        g_array_append_vals(numbers, &(double){value_number(item)}, 1);
    }
    return numbers;
}

static double cell(const GArray *numbers, double row)
{
    return value_index(row) < numbers->len ? g_array_index(numbers, double, value_index(row)) : NAN;
}

static GArray *flagged_column(Arena *arena, Span table, const char *name, unsigned flag)
{
    GArray *numbers = column(arena, table, name);
    const GArray *flags = column(arena, table, "flags");
    for (unsigned row = 0; row < MIN(numbers->len, flags->len); row++) {
        if ((value_index(cell(flags, row)) & flag) == 0) {
            g_array_index(numbers, double, row) = NAN;
        }
    }
    return numbers;
}

static Span string_at(const Reader *reader, double index, GString *buffer)
{
    return value_text(value_at(reader->strings, index), buffer);
}

static Frame named_frame(Reader *reader, FunctionId function, double line)
{
    const SiteFrame frame = {function, reading_line(reader->reading, function, line)};
    return (Frame){g_array_append_val(reader->sites.frames, frame)->len - 1, 1};
}

typedef struct {
    const char *path, *build_id;
    double start, end, offset; /* in Gecko's format */
} Library;

static const Library *library_at(const Reader *reader, double index)
{
    return value_index(index) < reader->libraries->len
               ? &g_array_index(reader->libraries, Library, value_index(index))
               : NULL;
}

static Frame address_frame(Reader *reader, const Library *library, double address)
{
    Site *site = modules_image_site(reader->sites.modules, library->path, library->build_id,
                                    value_index(address));
    site->module->samples++;
    site_frames(&reader->sites, site);
    return (Frame){site->first_frame, site->frame_count};
}

static FunctionId native_function(Reader *reader, Span name, Span module, Span file, double line)
{
    Profile *profile = reader->reading->profile;
    const FunctionId id = frames_intern(profile, name, module);
    frames_locate(profile, id, file, value_index(line) % UINT32_MAX);
    return id;
}

typedef struct {
    Span functions, frames, stacks, resources;
} Tables;

static bool read_processed_frames(Reader *reader, Arena *arena, const Tables *tables,
                                  GError **error)
{
    Reading *reading = reader->reading;
    const GArray *functions = column(arena, tables->frames, "func");
    const GArray *addresses = flagged_column(arena, tables->frames, "address", FRAME_HAS_ADDRESS);
    const GArray *frame_libraries = flagged_column(arena, tables->frames, "lib", FRAME_HAS_ADDRESS);
    const GArray *lines = flagged_column(arena, tables->frames, "line", FRAME_HAS_LINE);
    const GArray *names = column(arena, tables->functions, "name");
    const GArray *files = column(arena, tables->functions, "fileName");
    const GArray *sources = flagged_column(arena, tables->functions, "source", FUNCTION_HAS_SOURCE);
    const GArray *starts =
        flagged_column(arena, tables->functions, "lineNumber", FUNCTION_HAS_LINE);
    const GArray *resources =
        flagged_column(arena, tables->functions, "resource", FUNCTION_HAS_RESOURCE);
    const GArray *libraries = column(arena, tables->resources, "lib");
    for (unsigned row = 0; row < functions->len; row++) {
        const double function = cell(functions, row);
        const Library *library =
            library_at(reader, cell(frame_libraries, row))
                ?: library_at(reader, cell(libraries, cell(resources, function)));
        const Span name = string_at(reader, cell(names, function), reading->name);
        const Span file = string_at(
            reader,
            fmax(cell(files, function), cell(reader->source_names, cell(sources, function))),
            reading->file);
        const double start = cell(starts, function);
        Frame frame;
        if (library == NULL) {
            frame =
                named_frame(reader, reading_function(reading, name, file, start), cell(lines, row));
        } else if (span_starts_with(name, "0x") && cell(addresses, row) >= 0) {
            frame = address_frame(reader, library, cell(addresses, row));
        } else {
            frame = named_frame(reader,
                                native_function(reader, name, span_of(library->path), file, start),
                                cell(lines, row));
        }
        g_array_append_val(reader->frames, frame);
        if (!profile_check_size(reading->profile, error)) {
            return false;
        }
    }
    return true;
}

/* Cuts ":12" off the end. */
static bool take_last_number(Span *place, double *number)
{
    const char *colon =
        span_is_empty(*place) ? NULL : memrchr(place->start, ':', span_length(*place));
    const double found = colon != NULL ? value_number((Span){colon + 1, place->end}) : NAN;
    if (found >= 0) {
        *number = found;
        place->end = colon;
    }
    return found >= 0;
}

/* "draw (https://a.example/b.js:12:5)[3]", "file:///b.js[3]", "memcpy (in libc.so.6) + 40", or a
 * label. */
static FunctionId parse_location(Reader *reader, Span text)
{
    const char *module = span_find(text, " (in ");
    const char *close = span_is_empty(text) ? NULL : memrchr(text.start, ')', span_length(text));
    if (module != NULL && close > module) {
        return native_function(reader, (Span){text.start, module},
                               (Span){module + strlen(" (in "), close}, span_of(""), 0);
    }
    const char *open = span_find(text, " (");
    const bool has_name = open != NULL && close > open;
    Span place = has_name ? (Span){open + 2, close} : text;
    if (span_ends_with(place, "]")) {
        const char *index = memrchr(place.start, '[', span_length(place));
        place.end = index ?: place.end;
    }
    double line = 0;
    if (!take_last_number(&place, &line) && (has_name || span_find(place, "://") == NULL)) {
        return reading_function(reader->reading, text, span_of(""), 0);
    }
    take_last_number(&place, &line);
    return reading_function(reader->reading, (Span){text.start, has_name ? open : text.start},
                            place, line);
}

/* Gecko lists its libraries in the order of their addresses. */
static int compare_address(const void *address, const void *element)
{
    const Library *library = element;
    return (*(const double *)address >= library->end) - (*(const double *)address < library->start);
}

static bool read_gecko_frames(Reader *reader, Arena *arena, const Tables *tables, GError **error)
{
    const GArray *locations = column(arena, tables->frames, "location");
    const GArray *lines = column(arena, tables->frames, "line");
    const GArray *all = reader->libraries;
    for (unsigned row = 0; row < locations->len; row++) {
        const Span text = string_at(reader, cell(locations, row), reader->reading->file);
        const bool is_address = span_starts_with(text, "0x");
        const double address = value_number(text);
        const Library *library =
            is_address && address >= 0 && all->len > 0
                ? bsearch(&address, all->data, all->len, sizeof(Library), compare_address)
                : NULL;
        const Frame frame =
            library != NULL
                ? address_frame(reader, library, address - library->start + library->offset)
                : named_frame(reader,
                              parse_location(reader, is_address ? span_of("[unknown]") : text),
                              cell(lines, row));
        g_array_append_val(reader->frames, frame);
        if (!profile_check_size(reader->reading->profile, error)) {
            return false;
        }
    }
    return true;
}

/* Each of their stacks keeps its number as a row. Functions inlined at an address get later rows.
 */
static bool read_stacks(Reader *reader, Arena *arena, Span table, GError **error)
{
    Stacks *stacks = reader->reading->stacks;
    const GArray *frames = column(arena, table, "frame");
    const GArray *prefixes = column(arena, table, "prefix");
    const GArray *offsets = column(arena, table, "prefixOffset");
    g_array_set_size(stacks->rows, frames->len);
    for (uint32_t row = 0; row < frames->len; row++) {
        const uint32_t index = value_index(cell(frames, row));
        const double prefix =
            cell(offsets, row) > 0 ? row - cell(offsets, row) : cell(prefixes, row);
        if (index >= reader->frames->len || prefix >= frames->len) {
            return refuse("a stack names a frame or a caller that it does not have", error);
        }
        const Frame frame = g_array_index(reader->frames, Frame, index);
        const SiteFrame *inner = &g_array_index(reader->sites.frames, SiteFrame, frame.first);
        uint32_t caller = value_index(prefix);
        for (uint32_t i = frame.count - 1; i > 0; i--) {
            caller = stacks_add(stacks, caller, inner[i].function, inner[i].line);
        }
        *stacks_row(stacks, row) =
            (StackRow){.caller = caller, .function = inner->function, .line = inner->line};
        if (stacks->rows->len - frames->len > PROFILE_MAX_NODES) {
            return call_tree_refuse_size(error);
        }
    }
    return true;
}

static void read_libraries(Reader *reader, Span list)
{
    Reading *reading = reader->reading;
    Profile *profile = reading->profile;
    g_array_set_size(reader->libraries, 0);
    for (Span items = value_items(list), item, path, id, start, end, offset;
         value_next(&items, &item);) {
        VALUE_PICK(item, {"path", &path}, {"codeId", &id}, {"start", &start}, {"end", &end},
                   {"offset", &offset});
        g_autofree char *path_text = span_copy(value_text(path, reading->name));
        g_autofree char *id_text = span_copy(value_text(id, reading->name));
        const Library library = {profile_text(profile, path_text),
                                 *id_text != '\0' ? profile_text(profile, id_text) : NULL,
                                 value_number(start), value_number(end),
                                 fmax(value_number(offset), 0)};
        g_array_append_val(reader->libraries, library);
    }
}

/* Takes the tables that a thread, or "shared", has. */
static bool read_tables(Reader *reader, Span holder, GError **error)
{
    Tables tables;
    Span array, table, sources, libraries;
    VALUE_PICK(holder, {"funcTable", &tables.functions}, {"frameTable", &tables.frames},
               {"stackTable", &tables.stacks}, {"resourceTable", &tables.resources},
               {"stringArray", &array}, {"stringTable", &table}, {"sources", &sources},
               {"libs", &libraries});
    if (!span_is_empty(array) || !span_is_empty(table)) {
        value_list(span_is_empty(array) ? table : array, reader->strings);
    }
    if (!span_is_empty(sources)) {
        reader->source_names = column(reader->reading->arena, sources, "filename");
    }
    if (!span_is_empty(libraries)) {
        read_libraries(reader, libraries);
    }
    if (span_is_empty(tables.stacks)) {
        return true;
    }
    g_autoptr(Arena) arena = arena_new();
    g_array_set_size(reader->frames, 0);
    return read_processed_frames(reader, arena, &tables, error) &&
           read_gecko_frames(reader, arena, &tables, error) &&
           read_stacks(reader, arena, tables.stacks, error);
}

/* What a thread's weights must be multiplied by. 0 leaves out one whose unit is not the first's. */
static double choose_scale(Reader *reader, Span samples)
{
    Profile *profile = reader->reading->profile;
    if (g_str_equal(profile->cost, "cpu")) {
        return reader->cpu_scale;
    }
    const Span type = value_get(samples, "weightType");
    const ProfileUnit unit = value_is(type, "tracing-ms") ? PROFILE_UNIT_NS
                             : value_is(type, "bytes")    ? PROFILE_UNIT_BYTES
                                                          : PROFILE_UNIT_SAMPLES;
    profile->unit = reader->has_unit ? profile->unit : unit;
    reader->has_unit = true;
    return unit != profile->unit ? 0 : unit == PROFILE_UNIT_NS ? 1e6 : 1;
}

static bool read_samples(Reader *reader, Span samples, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const bool is_cpu = g_str_equal(reader->reading->profile->cost, "cpu");
    const GArray *stacks = column(arena, samples, "stack");
    const GArray *weights = column(arena, samples, is_cpu ? "threadCPUDelta" : "weight");
    const double scale = stacks->len > 0 ? choose_scale(reader, samples) : 0;
    for (unsigned i = 0; i < stacks->len; i++) {
        const double weight = (isnan(cell(weights, i)) ? !is_cpu : cell(weights, i)) * scale;
        if (weight < 0) {
            return error_set(error, ERROR_INPUT,
                             "it has negative weights, as a difference has. To compare two "
                             "profiles, give one as the input and the other to --diff");
        }
        if (weight > 0 && cell(stacks, i) >= 0) {
            CallNode *node =
                stacks_weigh(reader->reading->stacks, value_index(cell(stacks, i)), error);
            if (node == NULL) {
                return false;
            }
            node->self += weight;
        }
    }
    return true;
}

static bool read_process(Reader *reader, Span process, GError **error)
{
    Reading *reading = reader->reading;
    Span libraries, shared, threads;
    VALUE_PICK(process, {"libs", &libraries}, {"shared", &shared}, {"threads", &threads});
    read_libraries(reader, libraries);
    if (!read_tables(reader, shared, error)) {
        return false;
    }
    for (Span items = value_items(threads), item, pid, tid, name, samples;
         value_next(&items, &item);) {
        VALUE_PICK(item, {"pid", &pid}, {"tid", &tid}, {"name", &name}, {"samples", &samples});
        ProfileThread *thread = reading_thread(reading, pid, tid);
        reading_name_thread(reading, thread, name);
        if (!read_tables(reader, item, error) || !read_samples(reader, samples, error) ||
            !stacks_give(reading->stacks, thread, error)) {
            return false;
        }
    }
    return true;
}

bool firefox_read(Reading *reading, Span document, GError **error)
{
    Arena *arena = reading->arena;
    Reader reader = {.reading = reading,
                     .libraries = arena_vector(arena, sizeof(Library)),
                     .strings = arena_vector(arena, sizeof(Span)),
                     .source_names = arena_vector(arena, sizeof(double)),
                     .frames = arena_vector(arena, sizeof(Frame))};
    reader.sites = site_frames_start(arena, reading->profile, reading->options, &reader.samples);
    Span meta, processes;
    VALUE_PICK(document, {"meta", &meta}, {"processes", &processes});
    const Span unit =
        value_text(value_get(value_get(meta, "sampleUnits"), "threadCPUDelta"), reading->name);
    reader.cpu_scale = span_equals(unit, span_of("ns"))   ? 1
                       : span_equals(unit, span_of("µs")) ? 1e3
                                                          : 0;
    const char *const costs[] = {"samples", reader.cpu_scale > 0 ? "cpu" : NULL, NULL};
    if (!reading_choose_cost(reading, costs, error) || !read_process(&reader, document, error)) {
        return false;
    }
    for (Span items = value_items(processes), item; value_next(&items, &item);) {
        if (!read_process(&reader, item, error)) {
            return false;
        }
    }
    site_frames_warn(&reader.sites);
    return true;
}
