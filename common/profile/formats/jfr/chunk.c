/* A chunk is a header and a run of events, each with its size and its type first. Type 0 is the
 * description of the types, as a tree of elements. Type 1 holds constants. */
#include "profile/formats/jfr/chunk.h"

enum {
    HEADER_BYTES = 68,
    SIZE_AT = 8,
    METADATA_AT = 24,
    TICKS_PER_SECOND_AT = 56,
    CONSTANTS_EVENT = 1,
    MOST_LEVELS = 32,
    STEPS_PER_BYTE = 500, /* bounds the work on constants that are used over and over */
};

typedef enum {
    KIND_RECORD,
    KIND_NUMBER,
    KIND_BYTE,
    KIND_FLOAT,
    KIND_DOUBLE,
    KIND_STRING
} Kind;

typedef enum {
    TEXT_NULL,
    TEXT_EMPTY,
    TEXT_KEY,
    TEXT_UTF8,
    TEXT_CHARACTERS,
    TEXT_LATIN1
} Encoding;

typedef struct {
    const char *name;
    uint64_t type_id;
    bool is_key, is_array;
} Field;

struct JfrType {
    uint64_t id;
    Kind kind;
    GArray *fields;        /* of Field */
    GHashTable *constants; /* a key to where its value starts */
};

struct JfrChunk {
    Arena *arena;
    Span bytes;
    GHashTable *types_by_id, *types_by_name;
    GPtrArray *strings; /* of the description */
    int64_t steps_left;
    const char *damage;
};

static uint64_t header_field(Span bytes, size_t offset)
{
    uint64_t field = 0;
    memcpy(&field, bytes.start + offset, sizeof field);
    return GUINT64_FROM_BE(field);
}

static void damage(JfrChunk *chunk, const char *what)
{
    chunk->damage = chunk->damage ?: what;
}

/* Returns where the bytes started. */
static const char *take_bytes(JfrChunk *chunk, const char **at, uint64_t count)
{
    const char *start = *at;
    if (count > (uint64_t)(chunk->bytes.end - start)) {
        damage(chunk, "a value goes past the end of its chunk");
    }
    if (--chunk->steps_left < 0) {
        damage(chunk, "its constants are far larger than a JVM makes them");
    }
    *at += chunk->damage == NULL ? count : 0;
    return start;
}

static uint8_t take_byte(JfrChunk *chunk, const char **at)
{
    const char *byte = take_bytes(chunk, at, 1);
    return chunk->damage == NULL ? (uint8_t)*byte : 0;
}

/* Seven bits to a byte, the lowest first; a ninth byte has eight. */
static uint64_t take_number(JfrChunk *chunk, const char **at)
{
    uint64_t number = 0;
    for (int shift = 0;; shift += 7) {
        const uint64_t byte = take_byte(chunk, at);
        number |= (shift < 56 ? byte & 0x7f : byte) << shift;
        if (byte < 0x80 || shift == 56) {
            return number;
        }
    }
}

/* Loops over a count that was read, and ends at the first damage. */
#define FOR_COUNT(chunk, at)                                                                       \
    for (uint64_t left = take_number(chunk, at); left > 0 && (chunk)->damage == NULL; left--)

static JfrType *type_of(JfrChunk *chunk, uint64_t id)
{
    JfrType *type = g_hash_table_lookup(chunk->types_by_id, GSIZE_TO_POINTER(id));
    if (type == NULL) {
        damage(chunk, "it uses a type that it does not describe");
    }
    return type;
}

static JfrValue find_constant(const JfrType *type, uint64_t key)
{
    const char *start =
        type != NULL ? g_hash_table_lookup(type->constants, GSIZE_TO_POINTER(key)) : NULL;
    return (JfrValue){start != NULL ? type : NULL, start, false};
}

static void take_characters(JfrChunk *chunk, const char **at, Encoding encoding, GString *out)
{
    gunichar before = 0;
    FOR_COUNT(chunk, at)
    {
        gunichar code =
            encoding == TEXT_CHARACTERS ? (uint16_t)take_number(chunk, at) : take_byte(chunk, at);
        if (out != NULL && encoding == TEXT_UTF8) {
            g_string_append_c(out, (char)code);
        } else if (out != NULL && code >> 10 != 0xd800 >> 10) {
            const bool is_pair = before >> 10 == 0xd800 >> 10;
            g_string_append_unichar(
                out, is_pair ? 0x10000 + ((before & 0x3ff) << 10 | (code & 0x3ff)) : code);
        }
        before = code;
    }
}

/* Appends to `out` unless that is NULL. If the string is a constant, returns that instead. */
static JfrValue take_string(JfrChunk *chunk, const char **at, GString *out)
{
    const Encoding encoding = take_byte(chunk, at);
    if (encoding == TEXT_KEY) {
        return find_constant(g_hash_table_lookup(chunk->types_by_name, "java.lang.String"),
                             take_number(chunk, at));
    }
    if (encoding > TEXT_LATIN1) {
        damage(chunk, "a string has an unknown encoding");
    } else if (encoding > TEXT_KEY) {
        take_characters(chunk, at, encoding, out);
    }
    return (JfrValue){0};
}

static void skip_field(JfrChunk *chunk, const char **at, const Field *field, int level);

static void skip_value(JfrChunk *chunk, const char **at, const JfrType *type, int level)
{
    if (type->kind == KIND_NUMBER) {
        take_number(chunk, at);
    } else if (type->kind == KIND_STRING) {
        take_string(chunk, at, NULL);
    } else if (type->kind != KIND_RECORD) {
        take_bytes(chunk, at, type->kind == KIND_BYTE ? 1 : type->kind == KIND_FLOAT ? 4 : 8);
    } else if (level == MOST_LEVELS || type->fields->len == 0) {
        damage(chunk, "a type holds itself, or nothing");
    }
    for (unsigned i = 0; i < type->fields->len && chunk->damage == NULL; i++) {
        skip_field(chunk, at, &g_array_index(type->fields, Field, i), level + 1);
    }
}

static void skip_field(JfrChunk *chunk, const char **at, const Field *field, int level)
{
    const JfrType *type = field->is_key ? NULL : type_of(chunk, field->type_id);
    for (uint64_t left = field->is_array ? take_number(chunk, at) : 1;
         left > 0 && chunk->damage == NULL; left--) {
        if (type == NULL) {
            take_number(chunk, at);
        } else {
            skip_value(chunk, at, type, level);
        }
    }
}

static JfrType *add_type(JfrChunk *chunk, const char *name, uint64_t id)
{
    static const struct {
        const char *name;
        Kind kind;
    } kinds[] = {
        {"long", KIND_NUMBER}, {"int", KIND_NUMBER},    {"short", KIND_NUMBER},
        {"char", KIND_NUMBER}, {"boolean", KIND_BYTE},  {"byte", KIND_BYTE},
        {"float", KIND_FLOAT}, {"double", KIND_DOUBLE}, {"java.lang.String", KIND_STRING},
    };
    JfrType *type = arena_array(chunk->arena, JfrType, 1);
    *type = (JfrType){id, KIND_RECORD, arena_vector(chunk->arena, sizeof(Field)),
                      arena_table(chunk->arena, NULL, NULL)};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        type->kind = g_str_equal(name, kinds[i].name) ? kinds[i].kind : type->kind;
    }
    g_hash_table_insert(chunk->types_by_id, GSIZE_TO_POINTER(id), type);
    g_hash_table_insert(chunk->types_by_name, (char *)name, type);
    return type;
}

static const char *take_word(JfrChunk *chunk, const char **at)
{
    const uint64_t index = take_number(chunk, at);
    return index < chunk->strings->len ? chunk->strings->pdata[index] : "";
}

/* `owner` is the class whose child the element is, or NULL. */
static void take_element(JfrChunk *chunk, const char **at, JfrType *owner, int level)
{
    const char *tag = take_word(chunk, at);
    Field field = {.name = ""};
    FOR_COUNT(chunk, at)
    {
        const char *key = take_word(chunk, at);
        const char *value = take_word(chunk, at);
        field.name = g_str_equal(key, "name") ? value : field.name;
        field.is_key |= g_str_equal(key, "constantPool") && g_str_equal(value, "true");
        field.is_array |= g_str_equal(key, "dimension") && !g_str_equal(value, "0");
        if (g_str_equal(key, "id") || g_str_equal(key, "class")) {
            field.type_id = g_ascii_strtoull(value, NULL, 10);
        }
    }
    if (owner != NULL && owner->kind == KIND_RECORD && g_str_equal(tag, "field")) {
        g_array_append_val(owner->fields, field);
    }
    if (level == MOST_LEVELS || g_hash_table_size(chunk->types_by_id) > G_MAXUINT16) {
        damage(chunk, "its description of types is too deep or too long");
    }
    JfrType *type = g_str_equal(tag, "class") ? add_type(chunk, field.name, field.type_id) : NULL;
    FOR_COUNT(chunk, at)
    {
        take_element(chunk, at, type, level + 1);
    }
}

static void skip_numbers(JfrChunk *chunk, const char **at, int count)
{
    while (count-- > 0) {
        take_number(chunk, at);
    }
}

static void read_types(JfrChunk *chunk)
{
    const char *at = chunk->bytes.start;
    take_bytes(chunk, &at, header_field(chunk->bytes, METADATA_AT));
    skip_numbers(chunk, &at, 5); /* size, type, time, duration and id */
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_COUNT(chunk, &at)
    {
        take_string(chunk, &at, g_string_truncate(text, 0));
        g_ptr_array_add(chunk->strings, text->len > 0 ? arena_text(chunk->arena, text->str) : "");
    }
    take_element(chunk, &at, NULL, 0);
}

/* Where the fields of the next event of a type start, or NULL. */
static const char *next_event(JfrChunk *chunk, uint64_t type_id, size_t *offset)
{
    *offset = MAX(*offset, HEADER_BYTES);
    while (*offset < span_length(chunk->bytes) && chunk->damage == NULL) {
        const char *at = chunk->bytes.start + *offset;
        const uint64_t size = take_number(chunk, &at);
        if (size == 0 || size > span_length(chunk->bytes) - *offset) {
            damage(chunk, "an event has a wrong size");
        }
        *offset += size;
        if (take_number(chunk, &at) == type_id && chunk->damage == NULL) {
            return at;
        }
    }
    return NULL;
}

static void read_pool(JfrChunk *chunk, const char **at)
{
    const JfrType *type = type_of(chunk, take_number(chunk, at));
    FOR_COUNT(chunk, at)
    {
        const uint64_t key = take_number(chunk, at);
        g_hash_table_insert(type->constants, GSIZE_TO_POINTER(key), (char *)*at);
        skip_value(chunk, at, type, 0);
    }
}

Span jfr_chunk_bytes(Span file)
{
    const bool is_whole = span_length(file) >= HEADER_BYTES &&
                          header_field(file, METADATA_AT) != 0 &&
                          header_field(file, SIZE_AT) >= HEADER_BYTES &&
                          header_field(file, SIZE_AT) <= span_length(file);
    return (Span){file.start, file.start + (is_whole ? header_field(file, SIZE_AT) : 0)};
}

JfrChunk *jfr_chunk_new(Arena *arena, Span bytes, GError **error)
{
    const unsigned version = header_field(bytes, 0) >> 16 & G_MAXUINT16;
    if (version != 1 && version != 2) {
        error_set(error, ERROR_INPUT,
                  "it has version %u of JFR's format. Record with OpenJDK 8u262 or later", version);
        return NULL;
    }
    JfrChunk *chunk = arena_array(arena, JfrChunk, 1);
    *chunk = (JfrChunk){arena,
                        bytes,
                        arena_table(arena, NULL, NULL),
                        arena_table(arena, g_str_hash, g_str_equal),
                        arena_list(arena),
                        (int64_t)span_length(bytes) * STEPS_PER_BYTE,
                        NULL};
    read_types(chunk);
    size_t offset = 0;
    for (const char *at; (at = next_event(chunk, CONSTANTS_EVENT, &offset)) != NULL;) {
        skip_numbers(chunk, &at, 3); /* time, duration, and the way to the previous such event */
        take_byte(chunk, &at);
        FOR_COUNT(chunk, &at)
        {
            read_pool(chunk, &at);
        }
    }
    return jfr_check(chunk, error) ? chunk : NULL;
}

bool jfr_check(const JfrChunk *chunk, GError **error)
{
    return chunk->damage == NULL ||
           error_set(error, ERROR_INPUT, "the recording is damaged: %s", chunk->damage);
}

bool jfr_next_event(JfrChunk *chunk, const char *type, size_t *offset, JfrValue *event)
{
    *event = (JfrValue){.type = g_hash_table_lookup(chunk->types_by_name, type)};
    event->start = event->type != NULL ? next_event(chunk, event->type->id, offset) : NULL;
    return event->start != NULL;
}

/* A field as it is written, which may be a key or an array. */
static JfrValue find_field(JfrChunk *chunk, JfrValue value, const char *name, bool is_array)
{
    for (unsigned i = 0; value.type != NULL && i < value.type->fields->len && chunk->damage == NULL;
         i++) {
        const Field *field = &g_array_index(value.type->fields, Field, i);
        if (g_str_equal(field->name, name) && field->is_array == is_array) {
            return (JfrValue){type_of(chunk, field->type_id), value.start, field->is_key};
        }
        skip_field(chunk, &value.start, field, 0);
    }
    return (JfrValue){0};
}

JfrValue jfr_field(JfrChunk *chunk, JfrValue value, const char *name)
{
    JfrValue field = find_field(chunk, value, name, false);
    return field.is_key ? find_constant(field.type, take_number(chunk, &field.start)) : field;
}

uint64_t jfr_array(JfrChunk *chunk, JfrValue value, const char *name, JfrValue *items)
{
    *items = find_field(chunk, value, name, true);
    return items->type != NULL ? take_number(chunk, &items->start) : 0;
}

JfrValue jfr_next_item(JfrChunk *chunk, JfrValue *items)
{
    if (items->is_key) {
        return find_constant(items->type, take_number(chunk, &items->start));
    }
    const JfrValue item = *items;
    skip_value(chunk, &items->start, items->type, 0);
    return item;
}

int64_t jfr_number(JfrChunk *chunk, JfrValue value, const char *name)
{
    JfrValue field = jfr_field(chunk, value, name);
    const Kind kind = field.type != NULL ? field.type->kind : KIND_RECORD;
    return kind == KIND_NUMBER ? (int64_t)take_number(chunk, &field.start)
           : kind == KIND_BYTE ? take_byte(chunk, &field.start)
                               : 0;
}

char *jfr_text(JfrChunk *chunk, JfrValue value, const char *name)
{
    value = jfr_field(chunk, value, name);
    if (value.type != NULL && value.type->kind == KIND_RECORD) {
        value = jfr_field(chunk, value, "string");
    }
    GString *text = g_string_new(NULL);
    for (int hops = 0; hops < 2 && value.type != NULL && value.type->kind == KIND_STRING; hops++) {
        value = take_string(chunk, &value.start, text);
    }
    return g_string_free(text, false);
}

double jfr_ns_per_tick(const JfrChunk *chunk)
{
    return 1e9 / (double)MAX(header_field(chunk->bytes, TICKS_PER_SECOND_AT), 1);
}
