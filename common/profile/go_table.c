#include "profile/go_table.h"

#include "base/text/span.h"

#include <string.h>

/* Offsets in the table's header, and in a function's record. */
enum {
    HEADER_POINTER_SIZE = 7,
    HEADER_FUNCTION_COUNT = 8,
    HEADER_TEXT = 24,
    HEADER_NAMES = 32,
    HEADER_UNITS = 40,
    HEADER_FILES = 48,
    HEADER_VALUES = 56,
    HEADER_FUNCTIONS = 64,
    HEADER_SIZE = 72,

    FUNCTION_NAME = 4,
    FUNCTION_FILES = 20,
    FUNCTION_LINES = 24,
    FUNCTION_TABLE_COUNT = 28,
    FUNCTION_UNIT = 32,
    FUNCTION_FIRST_LINE = 36,

    /* Among the tables and the data that follow a record. */
    INLINING_TABLE = 2,
    INLINED_CALLS = 3,
};

typedef struct {
    uint32_t magic;
    bool has_first_lines;
    unsigned record_size;
    unsigned data_word; /* which word of the runtime's `moduledata` leads to functions' data */
    unsigned call_size, call_name, call_site, call_first_line;
} Version;

static const Version versions[] = {
    {0xfffffff0, false, 40, 38, 20, 12, 16, 0}, /* 1.18 */
    {0xfffffff1, true, 44, 40, 16, 4, 8, 12},   /* 1.20 */
};

struct GoTable {
    const Version *version;
    uint64_t text;
    uint32_t count, step; /* of functions; of addresses */
    Span names, units, files, values, functions;
    Span data; /* empty if it was not found, and then no inlined call is */
};

/* These three give nothing past the end. */
static Span from(Span span, uint64_t offset)
{
    return (Span){span.start + MIN(offset, span_length(span)), span.end};
}

static uint64_t number_at(Span span, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    span = from(span, offset);
    if (span_length(span) >= size) {
        memcpy(&number, span.start, size);
    }
    return number;
}

static const char *text_at(Span span, uint64_t offset)
{
    span = from(span, offset);
    return !span_is_empty(span) && memchr(span.start, '\0', span_length(span)) != NULL ? span.start
                                                                                       : NULL;
}

static uint32_t u32_at(Span span, uint64_t offset)
{
    return (uint32_t)number_at(span, offset, sizeof(uint32_t));
}

static uint64_t u64_at(Span span, uint64_t offset)
{
    return number_at(span, offset, sizeof(uint64_t));
}

static Span bytes_of(const ElfSection *section)
{
    const char *start = (const char *)section->bytes;
    return start != NULL ? (Span){start, start + section->header.sh_size} : span_of("");
}

/* The runtime's `moduledata` begins with the addresses of the table and of its names. */
static Span find_data(const ElfFile *file, const GoTable *table, uint64_t header, uint64_t names)
{
    ElfSection section;
    const Span variables = elf_file_find_section(file, ".go.module", &section) ||
                                   elf_file_find_section(file, ".noptrdata", &section)
                               ? bytes_of(&section)
                               : span_of("");
    const uint64_t marks[] = {header, header + names};
    const char *module = memmem(variables.start, span_length(variables), marks, sizeof marks);
    const uint64_t address =
        module != NULL ? u64_at((Span){module, variables.end}, table->version->data_word * 8ULL)
                       : 0;
    for (section = (ElfSection){0}; address != 0 && elf_file_next_section(file, &section);) {
        if (address - section.header.sh_addr < section.header.sh_size) {
            return from(bytes_of(&section), address - section.header.sh_addr);
        }
    }
    return span_of("");
}

const GoTable *go_table_open(Arena *arena, const ElfFile *file)
{
    ElfSection section, code;
    if (!(elf_file_find_section(file, ".gopclntab", &section) ||
          elf_file_find_section(file, ".data.rel.ro.gopclntab", &section)) ||
        !elf_file_find_section(file, ".text", &code)) {
        return NULL;
    }
    const Span all = bytes_of(&section);
    GoTable table = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++) {
        table.version = versions[i].magic == u32_at(all, 0) ? &versions[i] : table.version;
    }
    if (table.version == NULL || span_length(all) < HEADER_SIZE ||
        all.start[HEADER_POINTER_SIZE] != sizeof(uint64_t)) {
        return NULL;
    }
    table.step = (uint8_t)all.start[HEADER_POINTER_SIZE - 1];
    table.text = u64_at(all, HEADER_TEXT) ?: code.header.sh_addr;
    table.names = from(all, u64_at(all, HEADER_NAMES));
    table.units = from(all, u64_at(all, HEADER_UNITS));
    table.files = from(all, u64_at(all, HEADER_FILES));
    table.values = from(all, u64_at(all, HEADER_VALUES));
    table.functions = from(all, u64_at(all, HEADER_FUNCTIONS));
    table.count = MIN(u64_at(all, HEADER_FUNCTION_COUNT), span_length(table.functions) / 8);
    table.data = find_data(file, &table, section.header.sh_addr, u64_at(all, HEADER_NAMES));
    return arena_keep(arena, g_memdup2(&table, sizeof table), g_free);
}

/* The list of functions has, for each, where its code and its record are. It ends with the end. */
static uint64_t entry_of(const GoTable *table, uint32_t index)
{
    return table->text + u32_at(table->functions, index * 8ULL);
}

static Span record_of(const GoTable *table, uint32_t index)
{
    return from(table->functions, u32_at(table->functions, index * 8ULL + 4));
}

void go_table_add_symbols(const GoTable *table, GArray *symbols)
{
    for (uint32_t i = 0; i < table->count; i++) {
        const BinarySymbol symbol = {
            .address = entry_of(table, i),
            .size = entry_of(table, i + 1) - entry_of(table, i),
            .name = text_at(table->names, u32_at(record_of(table, i), FUNCTION_NAME))};
        g_array_append_vals(symbols, &symbol, symbol.name != NULL);
    }
}

static uint32_t take_varint(Span *span)
{
    uint32_t number = 0;
    for (unsigned shift = 0; !span_is_empty(*span) && shift < 32; shift += 7) {
        const uint8_t byte = (uint8_t)*span->start++;
        number |= (byte & 127U) << shift;
        if (byte < 128) {
            break;
        }
    }
    return number;
}

/* A table of values alternates between a change of the value and the length of code that has it.
 * `distance` is from the function's entry. UINT32_MAX stands for none. */
static uint32_t value_at(const GoTable *table, uint32_t offset, uint64_t distance)
{
    Span rest = from(table->values, offset);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; offset != 0 && !span_is_empty(rest);) {
        const uint32_t change = take_varint(&rest);
        if (change == 0 && end > 0) {
            break;
        }
        value += (change & 1) != 0 ? ~(change >> 1) : change >> 1;
        end += (uint64_t)take_varint(&rest) * table->step;
        if (distance < end) {
            return value;
        }
    }
    return UINT32_MAX;
}

static SourcePlace place_at(const GoTable *table, Span record, uint64_t distance)
{
    const uint64_t file = value_at(table, u32_at(record, FUNCTION_FILES), distance);
    const uint32_t line = value_at(table, u32_at(record, FUNCTION_LINES), distance);
    const uint32_t name = u32_at(table->units, (u32_at(record, FUNCTION_UNIT) + file) * 4);
    return file != UINT32_MAX && line != UINT32_MAX
               ? (SourcePlace){text_at(table->files, name), line}
               : (SourcePlace){0};
}

/* The record of the innermost inlined call there; empty if there is none. */
static Span call_at(const GoTable *table, Span record, uint64_t distance)
{
    const Version *version = table->version;
    const uint64_t table_count = u32_at(record, FUNCTION_TABLE_COUNT);
    const Span lists = from(record, version->record_size);
    if (table_count <= INLINING_TABLE ||
        number_at(record, version->record_size - 1, 1) <= INLINED_CALLS) {
        return span_of("");
    }
    const uint64_t index = value_at(table, u32_at(lists, INLINING_TABLE * 4ULL), distance);
    const Span calls = from(table->data, u32_at(lists, (table_count + INLINED_CALLS) * 4));
    return index != UINT32_MAX ? from(calls, index * version->call_size) : span_of("");
}

size_t go_table_frames(const GoTable *table, uint64_t address,
                       DebugFrame frames[DEBUG_MAX_INLINED + 1])
{
    if (address < entry_of(table, 0) || address >= entry_of(table, table->count)) {
        return 0;
    }
    uint32_t index = 0;
    for (uint32_t high = table->count; index + 1 < high;) {
        const uint32_t middle = index + (high - index) / 2;
        *(entry_of(table, middle) <= address ? &index : &high) = middle;
    }
    const Version *version = table->version;
    const Span record = record_of(table, index);
    uint64_t distance = address - entry_of(table, index);
    size_t count = 0;
    for (Span call;
         count < DEBUG_MAX_INLINED && !span_is_empty(call = call_at(table, record, distance));) {
        const SourcePlace place = place_at(table, record, distance);
        const uint32_t first_line =
            version->has_first_lines ? u32_at(call, version->call_first_line) : place.line;
        frames[count++] =
            (DebugFrame){text_at(table->names, u32_at(call, version->call_name)) ?: "[unknown]",
                         {place.file, first_line},
                         place};
        distance = u32_at(call, version->call_site);
    }
    SourcePlace start = place_at(table, record, 0);
    if (start.file == NULL) {
        return 0;
    }
    start.line = version->has_first_lines ? u32_at(record, FUNCTION_FIRST_LINE) : start.line;
    frames[count] = (DebugFrame){NULL, start, place_at(table, record, distance)};
    return count + 1;
}
