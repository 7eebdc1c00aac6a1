#include "base/arena.h"
#include "profile/analysis/categories.h"
#include "profile/formats/pprof/pprof.h"
#include "profile/formats/pprof/protobuf.h"

#include <math.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    GZIP_MEMORY_LEVEL = 8,
    CHUNK = 64 * 1024,
};

/* The sample types, with the usual one last. */
typedef enum {
    COLUMN_CALLS,
    COLUMN_IDLE,
    COLUMN_PREEMPTED,
    COLUMN_SELF,
    COLUMN_COUNT,
} Column;

/* Function f has the id f + 1, and so has its one location. */
typedef struct {
    const Profile *profile;
    GString *out;
    z_stream gzip;
    GString *top, *row, *inner; /* the messages being built, the outermost first */
    GHashTable *strings, *mappings;
    bool *is_used; /* by FunctionId */
    bool has[COLUMN_COUNT];
    double remainders[COLUMN_COUNT];
} Writer;

static void compress_top(Writer *writer, int flush)
{
    z_stream *gzip = &writer->gzip;
    gzip->next_in = (const Bytef *)writer->top->str;
    gzip->avail_in = (uInt)writer->top->len;
    do {
        const size_t length = writer->out->len;
        gzip->next_out = (Bytef *)g_string_set_size(writer->out, length + CHUNK)->str + length;
        gzip->avail_out = CHUNK;
        deflate(gzip, flush);
        g_string_truncate(writer->out, length + CHUNK - gzip->avail_out);
    } while (gzip->avail_out == 0);
    g_string_truncate(writer->top, 0);
}

static void end_row(Writer *writer, uint64_t field_number)
{
    proto_move_field(writer->top, field_number, writer->row);
    if (writer->top->len >= CHUNK) {
        compress_top(writer, Z_NO_FLUSH);
    }
}

/* `text` must outlive the writer. A protocol buffer's strings are UTF-8. */
static uint64_t string_index(Writer *writer, const char *text)
{
    gpointer index = NULL;
    if (!g_hash_table_lookup_extended(writer->strings, text, NULL, &index)) {
        index = GUINT_TO_POINTER(g_hash_table_size(writer->strings));
        g_hash_table_insert(writer->strings, (gpointer)text, index);
        g_autofree char *valid = g_utf8_make_valid(text, -1);
        proto_put_bytes_field(writer->top, PPROF_STRING, span_of(valid));
    }
    return GPOINTER_TO_UINT(index);
}

static void put_text(Writer *writer, GString *message, uint64_t field_number, const char *text)
{
    proto_put_number_field(message, field_number, string_index(writer, text != NULL ? text : ""));
}

static double node_value(const CallNode *node, Column column)
{
    const double values[COLUMN_COUNT] = {(double)node->calls, node->idle, node->preempted,
                                         node->self};
    return values[column];
}

static void find_columns(Writer *writer, const GPtrArray *threads)
{
    writer->has[COLUMN_SELF] = true;
    for (unsigned i = 0; i < threads->len; i++) {
        const CallTree *tree = ((const ProfileThread *)threads->pdata[i])->tree;
        for (NodeId id = 1; id < tree->count; id++) {
            writer->is_used[tree->nodes[id].function] = true;
            for (Column column = 0; column < COLUMN_SELF; column++) {
                writer->has[column] |= node_value(&tree->nodes[id], column) > 0;
            }
        }
    }
}

static const char *main_type(const Profile *profile)
{
    if (profile->unit == PROFILE_UNIT_NS) {
        return profile->measure == NULL ? PPROF_TYPE_CPU : profile->cost ?: profile->measure;
    }
    const bool has_own_name = profile->unit == PROFILE_UNIT_BYTES ||
                              profile->unit == PROFILE_UNIT_EVENTS ||
                              (profile->cost != NULL && g_str_has_suffix(profile->cost, "objects"));
    return has_own_name && profile->cost != NULL ? profile->cost : profile_unit_name(profile->unit);
}

static void write_types(Writer *writer)
{
    const ProfileUnit unit = writer->profile->unit;
    const char *const names[COLUMN_COUNT] = {PPROF_TYPE_CALLS, PPROF_TYPE_IDLE,
                                             PPROF_TYPE_PREEMPTED, main_type(writer->profile)};
    const char *weight = unit == PROFILE_UNIT_BYTES ? "bytes" : "count";
    weight = unit == PROFILE_UNIT_NS ? "nanoseconds" : weight;
    for (Column column = 0; column < COLUMN_COUNT; column++) {
        if (writer->has[column]) {
            put_text(writer, writer->row, PPROF_TYPE_NAME, names[column]);
            put_text(writer, writer->row, PPROF_TYPE_UNIT,
                     column == COLUMN_CALLS ? "count" : weight);
            end_row(writer, PPROF_SAMPLE_TYPE);
        }
    }
    put_text(writer, writer->top, PPROF_DEFAULT_TYPE, names[COLUMN_SELF]);
}

static uint64_t mapping_id(Writer *writer, const char *module)
{
    uint64_t id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->mappings, module));
    if (id == 0) {
        id = g_hash_table_size(writer->mappings) + 1;
        g_hash_table_insert(writer->mappings, (gpointer)module, GUINT_TO_POINTER(id));
        proto_put_number_field(writer->row, PPROF_ID, id);
        put_text(writer, writer->row, PPROF_MAPPING_FILE, module);
        proto_put_number_field(writer->row, PPROF_MAPPING_HAS_FUNCTIONS, true);
        end_row(writer, PPROF_MAPPING);
    }
    return id;
}

static void write_function(Writer *writer, FunctionId id)
{
    const Function *function = &writer->profile->functions[id];
    const uint64_t mapping = mapping_id(writer, function->module ?: "");
    proto_put_number_field(writer->row, PPROF_ID, id + 1);
    put_text(writer, writer->row, PPROF_FUNCTION_NAME, function->name);
    /* pprof rewrites a name that equals its symbol, and would cut "a (b)" down to "a". */
    put_text(writer, writer->row, PPROF_FUNCTION_SYMBOL,
             g_str_equal(function->symbol, function->name) ? NULL : function->symbol);
    put_text(writer, writer->row, PPROF_FUNCTION_FILE, function->file);
    proto_put_number_field(writer->row, PPROF_FUNCTION_LINE, function->line);
    end_row(writer, PPROF_FUNCTION);

    proto_put_number_field(writer->row, PPROF_ID, id + 1);
    proto_put_number_field(writer->row, PPROF_LOCATION_MAPPING, mapping);
    proto_put_number_field(writer->inner, PPROF_LINE_FUNCTION, id + 1);
    proto_put_number_field(writer->inner, PPROF_LINE_NUMBER, function->line);
    proto_move_field(writer->row, PPROF_LOCATION_LINE, writer->inner);
    end_row(writer, PPROF_LOCATION);
}

/* pprof takes the first mapping for the program, so the user's own code goes first. */
static void write_functions(Writer *writer)
{
    const Profile *profile = writer->profile;
    for (int of_libraries = false; of_libraries <= true; of_libraries++) {
        for (FunctionId id = 0; id < profile->function_count; id++) {
            const Function *function = &profile->functions[id];
            if (writer->is_used[id] &&
                (function->module == NULL || function_is_library(function)) == of_libraries) {
                write_function(writer, id);
            }
        }
    }
}

static void put_label(Writer *writer, GString *labels, const char *key, const char *text,
                      uint32_t number)
{
    put_text(writer, writer->inner, PPROF_LABEL_KEY, key);
    if (text != NULL) {
        put_text(writer, writer->inner, PPROF_LABEL_TEXT, text);
    } else {
        proto_put_number_field(writer->inner, PPROF_LABEL_NUMBER, number);
    }
    proto_move_field(labels, PPROF_SAMPLE_LABEL, writer->inner);
}

/* Returns whether any is above 0. */
static bool put_values(Writer *writer, const CallNode *node)
{
    bool has_weight = false;
    for (Column column = 0; column < COLUMN_COUNT; column++) {
        if (writer->has[column]) {
            const double exact = MIN(node_value(node, column) + writer->remainders[column], 0x1p62);
            const double whole = floor(exact + 0.5);
            writer->remainders[column] = exact - whole;
            proto_put_number(writer->inner, (uint64_t)whole);
            has_weight |= whole > 0;
        }
    }
    proto_move_field(writer->row, PPROF_SAMPLE_VALUE, writer->inner);
    return has_weight;
}

static void write_thread(Writer *writer, const ProfileThread *thread)
{
    g_autoptr(GString) labels = g_string_new(NULL);
    if (thread->tid != 0) {
        put_label(writer, labels, PPROF_LABEL_TID, NULL, thread->tid);
        put_label(writer, labels, PPROF_LABEL_PID, NULL, thread->pid);
        put_label(writer, labels, PPROF_LABEL_THREAD, thread->name, 0);
    }
    const CallNode *nodes = thread->tree->nodes;
    for (NodeId id = 1; id < thread->tree->count; id++) {
        if (!put_values(writer, &nodes[id])) {
            g_string_truncate(writer->row, 0);
            continue;
        }
        for (NodeId at = id; at != NODE_ROOT; at = nodes[at].parent) {
            proto_put_number(writer->inner, nodes[at].function + 1);
        }
        proto_move_field(writer->row, PPROF_SAMPLE_LOCATION, writer->inner);
        g_string_append_len(writer->row, labels->str, (gssize)labels->len);
        end_row(writer, PPROF_SAMPLE);
    }
}

void pprof_write(const Profile *profile, const GPtrArray *threads, GString *out)
{
    g_autoptr(Arena) arena = arena_new();
    Writer writer = {.profile = profile,
                     .out = out,
                     .top = arena_string(arena),
                     .row = arena_string(arena),
                     .inner = arena_string(arena),
                     .strings = arena_table(arena, g_str_hash, g_str_equal),
                     .mappings = arena_table(arena, g_str_hash, g_str_equal),
                     .is_used = arena_array(arena, bool, profile->function_count + 1)};
    deflateInit2(&writer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    string_index(&writer, "");
    find_columns(&writer, threads);
    write_types(&writer);
    write_functions(&writer);
    for (unsigned i = 0; i < threads->len; i++) {
        write_thread(&writer, threads->pdata[i]);
    }
    for (unsigned i = 0; i < profile->warnings->len; i++) {
        put_text(&writer, writer.top, PPROF_COMMENT, profile->warnings->pdata[i]);
    }
    compress_top(&writer, Z_FINISH);
    deflateEnd(&writer.gzip);
}
