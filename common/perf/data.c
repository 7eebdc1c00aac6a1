/* A file has a heading, the events' settings, records, and then sections called features. A pipe
 * has only records, of which the first stand for the rest. */
#include "perf/data.h"

#include "base/files.h"
#include "base/text/units.h"
#include "perf/cursor.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

enum {
    PIPE_HEADING_SIZE = 16,
    MOST_EVENTS = 10000,
    BUILD_ID_ROOM = 20,
    BUILD_ID_HAS_SIZE = 1 << 15,
    UPDATE_OF_NAME = 2,
};

/* The records that perf itself adds. */
enum {
    RECORD_EVENT = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_PROCESSOR_TRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_WITH_SIZE = 83,
};

enum {
    FEATURE_BUILD_IDS = 2,
    FEATURE_RELEASE = 4,
    FEATURE_MACHINE = 6,
    FEATURE_EVENT_NAMES = 12,
};

typedef struct {
    uint64_t time;
    Span bytes;
} TimedRecord;

/* Recordings can be larger than memory, so what was piped or compressed goes to a file without a
 * name. */
static Fd spool_open(void)
{
    g_autofree char *name = g_build_filename(g_get_tmp_dir(), "perf-data-XXXXXX", NULL);
    const Fd fd = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, 0600);
    unlink(name);
    return fd;
}

static bool refuse_spool(GError **error)
{
    return error_set_errno(error, "cannot be unpacked into %s", g_get_tmp_dir());
}

/* Takes the mapping, which may be NULL. */
static bool keep_mapping(Arena *arena, GMappedFile *mapping, Span *content)
{
    const char *start = mapping != NULL ? g_mapped_file_get_contents(mapping) : NULL;
    *content =
        start != NULL ? (Span){start, start + g_mapped_file_get_length(mapping)} : span_of("");
    return arena_keep(arena, mapping, (GDestroyNotify)g_mapped_file_unref) != NULL;
}

static bool map_input(Arena *arena, InStream *input, Span *content, GError **error)
{
    const char *path = stream_plain_file(input);
    if (path != NULL) {
        return keep_mapping(arena, g_mapped_file_new(path, FALSE, error), content);
    }
    g_auto(Fd) spool = spool_open();
    for (Span part; !span_is_empty(part = stream_peek(input, 1));) {
        if (spool < 0 || !fd_write_all(spool, part.start, span_length(part))) {
            return refuse_spool(error);
        }
        stream_skip(input, span_length(part));
    }
    return keep_mapping(arena, g_mapped_file_new_from_fd(spool, FALSE, error), content);
}

static void free_zstd(void *zstd)
{
    ZSTD_freeDStream(zstd);
}

/* The records that hold compressed ones are pieces of one stream. */
static bool unpack(PerfData *data, const GArray *pieces, Span *content, GError **error)
{
    ZSTD_DStream *zstd = arena_keep(data->arena, ZSTD_createDStream(), free_zstd);
    ZSTD_outBuffer out = {arena_array(data->arena, char, ZSTD_DStreamOutSize()),
                          ZSTD_DStreamOutSize(), 0};
    g_auto(Fd) spool = spool_open();
    uint64_t length = 0;
    for (unsigned i = 0; i < pieces->len; i++) {
        const Span piece = g_array_index(pieces, Span, i);
        ZSTD_inBuffer in = {piece.start, span_length(piece), 0};
        do {
            out.pos = 0;
            if (ZSTD_isError(ZSTD_decompressStream(zstd, &out, &in))) {
                return error_set(error, ERROR_INPUT, "its compressed records are damaged");
            }
            if ((length += out.pos) > STREAM_MAX_UNPACKED) {
                return error_set(error, ERROR_INPUT, "unpacked, it is larger than the limit of %s",
                                 units_bytes((double)STREAM_MAX_UNPACKED).text);
            }
            if (spool < 0 || !fd_write_all(spool, out.dst, out.pos)) {
                return refuse_spool(error);
            }
        } while (in.pos < in.size || out.pos == out.size);
    }
    return keep_mapping(data->arena, g_mapped_file_new_from_fd(spool, FALSE, error), content);
}

static char *keep_text(const PerfData *data, Span padded)
{
    return arena_keep(data->arena, span_copy(cursor_text(padded)), g_free);
}

static char *take_string(const PerfData *data, Cursor *in)
{
    return keep_text(data, cursor_take(in, cursor_u32(in), 1));
}

/* A perf that was killed has not written the names. */
static const char *guess_name(const PerfData *data, const struct perf_event_attr *settings)
{
    static const char *const names[][4] = {
        [PERF_TYPE_HARDWARE] = {"cycles", "instructions", "cache-references", "cache-misses"},
        [PERF_TYPE_SOFTWARE] = {"cpu-clock", "task-clock", "page-faults", "context-switches"},
    };
    const bool is_known =
        settings->type < G_N_ELEMENTS(names) && settings->config < G_N_ELEMENTS(names[0]);
    return is_known ? arena_printf(data->arena, "%s%s", names[settings->type][settings->config],
                                   settings->exclude_kernel ? ":u" : "")
                    : arena_printf(data->arena, "event-%u", data->events->len + 1);
}

static void add_event(PerfData *data, Span settings, Span ids)
{
    if (data->events->len == MOST_EVENTS) {
        return;
    }
    PerfEvent *event = arena_array(data->arena, PerfEvent, 1);
    memcpy(&event->settings, settings.start, MIN(span_length(settings), sizeof event->settings));
    event->name = guess_name(data, &event->settings);
    g_ptr_array_add(data->events, event);
    for (size_t i = 0; i < MIN(perf_word_count(ids), UINT16_MAX); i++) {
        g_hash_table_insert(data->events_by_id, GSIZE_TO_POINTER(perf_word(ids, i)), event);
    }
}

/* Empty at the end, and at a record that is not whole. */
static Span take_record(Span *rest, struct perf_event_header *header)
{
    const char *start = rest->start;
    if (span_length(*rest) >= sizeof *header) {
        memcpy(header, start, sizeof *header);
        rest->start +=
            header->size >= sizeof *header && header->size <= span_length(*rest) ? header->size : 0;
    }
    return (Span){start, rest->start};
}

static void read_build_ids(PerfData *data, Span rest)
{
    struct perf_event_header header;
    for (Span record; !span_is_empty(record = take_record(&rest, &header));) {
        Cursor in = {record, false};
        cursor_take(&in, 1, sizeof header + sizeof(pid_t));
        Span id = cursor_take(&in, BUILD_ID_ROOM, 1);
        const size_t size = cursor_u32(&in) & 0xff;
        if (!in.is_short && (header.misc & BUILD_ID_HAS_SIZE) != 0) {
            id.end = id.start + MIN(size, BUILD_ID_ROOM);
        }
        g_hash_table_insert(data->build_ids, keep_text(data, in.rest),
                            arena_keep(data->arena, cursor_hex(id), g_free));
    }
}

static void read_event_names(PerfData *data, Cursor *in)
{
    const uint32_t count = cursor_u32(in);
    const uint32_t settings_size = cursor_u32(in);
    for (uint32_t i = 0; i < MIN(count, data->events->len); i++) {
        cursor_take(in, settings_size, 1);
        const uint32_t id_count = cursor_u32(in);
        const char *name = take_string(data, in);
        cursor_take(in, id_count, sizeof(uint64_t));
        if (!in->is_short) {
            ((PerfEvent *)data->events->pdata[i])->name = name;
        }
    }
}

static void read_feature(PerfData *data, uint64_t feature, Span bytes)
{
    Cursor in = {bytes, false};
    if (feature == FEATURE_BUILD_IDS) {
        read_build_ids(data, bytes);
    } else if (feature == FEATURE_EVENT_NAMES) {
        read_event_names(data, &in);
    } else if ((feature == FEATURE_RELEASE || feature == FEATURE_MACHINE) &&
               !span_is_empty(bytes)) {
        *(feature == FEATURE_RELEASE ? &data->release : &data->machine) = take_string(data, &in);
    }
}

/* Returns how many bytes follow the record and belong to it. */
static uint64_t read_own_record(PerfData *data, uint32_t type, Span record, GArray *pieces)
{
    Cursor in = {{record.start + sizeof(struct perf_event_header), record.end}, false};
    Cursor ahead = in;
    const uint64_t first = cursor_u64(&ahead);
    if (type == RECORD_EVENT) {
        const Span settings = cursor_take(&in, first >> 32, 1);
        add_event(data, settings, in.rest);
    } else if (type == RECORD_BUILD_ID) {
        read_build_ids(data, record);
    } else if (type == RECORD_FEATURE) {
        read_feature(data, first, ahead.rest);
    } else if (type == RECORD_EVENT_UPDATE && first == UPDATE_OF_NAME) {
        PerfEvent *event =
            g_hash_table_lookup(data->events_by_id, GSIZE_TO_POINTER(cursor_u64(&ahead)));
        if (event != NULL) {
            event->name = keep_text(data, ahead.rest);
        }
    } else if (type == RECORD_COMPRESSED || type == RECORD_COMPRESSED_WITH_SIZE) {
        const Span piece = type == RECORD_COMPRESSED ? in.rest : cursor_take(&ahead, first, 1);
        g_array_append_val(pieces, piece);
    }
    return type == RECORD_TRACING_DATA      ? cursor_u32(&in)
           : type == RECORD_PROCESSOR_TRACE ? first
                                            : 0;
}

static void read_records(PerfData *data, Span rest, GArray *pieces)
{
    struct perf_event_header header;
    for (Span bytes; !span_is_empty(bytes = take_record(&rest, &header));) {
        if (header.type >= RECORD_EVENT) {
            const uint64_t more = read_own_record(data, header.type, bytes, pieces);
            rest.start += MIN(more, span_length(rest));
        } else if (data->events->len > 0) {
            PerfRecord record;
            perf_record_parse(data, bytes, &record);
            const TimedRecord timed = {record.time, bytes};
            g_array_append_val(data->records, timed);
        }
    }
    data->is_cut |= !span_is_empty(rest);
}

/* What the file holds of the section that an offset and a size describe. */
static Span take_section(PerfData *data, Cursor *in, Span file)
{
    const uint64_t offset = cursor_u64(in);
    const uint64_t size = cursor_u64(in);
    Span section = {file.start + MIN(offset, span_length(file)), file.end};
    data->is_cut |= size > span_length(section);
    section.end = section.start + MIN(size, span_length(section));
    return section;
}

/* Returns the records. */
static Span read_heading(PerfData *data, Span file)
{
    Cursor in = {file, false};
    cursor_u64(&in);
    if (cursor_u64(&in) == PIPE_HEADING_SIZE) {
        return in.rest;
    }
    const uint64_t entry_size = cursor_u64(&in);
    Cursor events = {take_section(data, &in, file), false};
    Span records = take_section(data, &in, file);
    cursor_take(&in, 2, sizeof(uint64_t));
    while (!events.is_short && !span_is_empty(events.rest)) {
        const Span settings = cursor_take(&events, entry_size - 2 * sizeof(uint64_t), 1);
        add_event(data, settings, take_section(data, &events, file));
    }
    /* perf writes the size last. */
    if (span_is_empty(records)) {
        data->is_cut = true;
        return (Span){records.start, file.end};
    }
    const uint64_t features = cursor_u64(&in);
    Cursor sections = {{records.end, file.end}, false};
    for (uint64_t feature = 0; feature <= FEATURE_EVENT_NAMES; feature++) {
        if (features >> feature & 1) {
            read_feature(data, feature, take_section(data, &sections, file));
        }
    }
    return records;
}

static int by_time(const void *left, const void *right)
{
    const TimedRecord *a = left;
    const TimedRecord *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

PerfData *perf_data_open(Arena *arena, InStream *input, GError **error)
{
    if (!span_starts_with(stream_peek(input, strlen(PERF_DATA_MAGIC)), PERF_DATA_MAGIC)) {
        error_set(error, ERROR_INPUT,
                  "it is from a big-endian machine. Give the output of `perf script` instead");
        return NULL;
    }
    PerfData *data = arena_array(arena, PerfData, 1);
    *data = (PerfData){.arena = arena,
                       .build_ids = arena_table(arena, g_str_hash, g_str_equal),
                       .events = arena_list(arena),
                       .events_by_id = arena_table(arena, NULL, NULL),
                       .records = arena_vector(arena, sizeof(TimedRecord))};
    GArray *pieces = arena_vector(arena, sizeof(Span));
    Span content;
    if (!map_input(arena, input, &content, error)) {
        return NULL;
    }
    read_records(data, read_heading(data, content), pieces);
    if (pieces->len > 0) {
        if (!unpack(data, pieces, &content, error)) {
            return NULL;
        }
        read_records(data, content, pieces);
    }
    /* The file holds them core by core. */
    g_array_sort(data->records, by_time);
    data->record_count = data->records->len;
    return data;
}

void perf_data_record(const PerfData *data, size_t index, PerfRecord *record)
{
    perf_record_parse(data, g_array_index(data->records, TimedRecord, index).bytes, record);
}
