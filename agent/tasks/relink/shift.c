#include "tasks/relink/shift.h"

#include <ar.h>
#include <elf.h>
#include <sodium.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    LINE_BYTES = 64,
    PAGE_BYTES = 4096,
    MOST_BYTES = 1 << 30, /* with its copied sections, it still fits a GByteArray */
};

typedef struct {
    GByteArray *bytes;
    Elf64_Shdr *sections; /* a copy, since the bytes move as they grow */
    size_t count;
    uint64_t *padding; /* by section */
} Object;

static bool holds(const Object *object, uint64_t offset, uint64_t size)
{
    return offset <= object->bytes->len && size <= object->bytes->len - offset;
}

static void *content_of(const Object *object, const Elf64_Shdr *section)
{
    return object->bytes->data + section->sh_offset;
}

static bool is_sound(const Object *object, const Elf64_Shdr *section)
{
    const bool is_aligned = section->sh_offset % sizeof(uint64_t) == 0;
    const bool has_target = section->sh_info < object->count;
    if (section->sh_type != SHT_NOBITS && !holds(object, section->sh_offset, section->sh_size)) {
        return false;
    }
    if (section->sh_type == SHT_RELA) {
        return is_aligned && has_target && section->sh_link < object->count &&
               object->sections[section->sh_link].sh_type == SHT_SYMTAB;
    }
    /* Other kinds of relocation could not follow what moves. */
    if (section->sh_type == SHT_REL || (section->sh_flags & SHF_INFO_LINK) != 0) {
        return has_target && (object->sections[section->sh_info].sh_flags & SHF_ALLOC) == 0 &&
               section->sh_type != SHT_SYMTAB;
    }
    return section->sh_type != SHT_SYMTAB || is_aligned;
}

/* Others, such as .init or a table that the linker gathers, must stay in one piece. Data that has a
 * section for each variable would be spread too thin. */
static bool may_move(const Object *object, const Elf64_Shdr *names, const Elf64_Shdr *section)
{
    if (names->sh_type != SHT_STRTAB || section->sh_name >= names->sh_size ||
        (section->sh_type != SHT_PROGBITS && section->sh_type != SHT_NOBITS) ||
        section->sh_size == 0 || section->sh_addralign > PAGE_BYTES / 2 ||
        (section->sh_flags & (SHF_ALLOC | SHF_MERGE | SHF_TLS)) != SHF_ALLOC) {
        return false;
    }
    g_autofree char *name = g_strndup((const char *)content_of(object, names) + section->sh_name,
                                      MIN(names->sh_size - section->sh_name, sizeof ".rodata"));
    return g_str_has_prefix(name, ".text.") ||
           g_strv_contains((const char *[]){".text", ".rodata", ".data", ".bss", NULL}, name);
}

/* Aligns the section to a period that suits its size, and returns its offset within that. The
 * offset is never 0, so a shifted program always differs. */
static uint64_t place(const Object *object, Elf64_Shdr *section, uint64_t seed)
{
    const uint64_t unit = MAX(section->sh_addralign, 1);
    uint64_t period = MAX(LINE_BYTES, 2 * unit);
    while (period < PAGE_BYTES && 4 * period <= section->sh_size) {
        period *= 2;
    }
    const uint64_t key[crypto_shorthash_KEYBYTES / sizeof(uint64_t)] = {seed, section->sh_size};
    const bool has_bytes = section->sh_type != SHT_NOBITS;
    uint64_t draw = 0;
    crypto_shorthash((unsigned char *)&draw, has_bytes ? content_of(object, section) : "",
                     has_bytes ? section->sh_size : 0, (const unsigned char *)key);
    section->sh_addralign = period;
    return unit * (1 + draw % (period / unit));
}

static uint64_t padding_at(const Object *object, const Elf64_Sym *symbol)
{
    return symbol->st_shndx < object->count ? object->padding[symbol->st_shndx] : 0;
}

static void move_symbols(const Object *object, const Elf64_Shdr *table)
{
    Elf64_Sym *symbols = content_of(object, table);
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        if (ELF64_ST_TYPE(symbols[i].st_info) != STT_SECTION) {
            symbols[i].st_value += padding_at(object, &symbols[i]);
        }
    }
}

static void move_relocations(const Object *object, const Elf64_Shdr *table)
{
    const Elf64_Shdr *symbol_table = &object->sections[table->sh_link];
    const Elf64_Sym *symbols = content_of(object, symbol_table);
    Elf64_Rela *entries = content_of(object, table);
    for (size_t i = 0; i < table->sh_size / sizeof *entries; i++) {
        const size_t target = ELF64_R_SYM(entries[i].r_info);
        entries[i].r_offset += object->padding[table->sh_info];
        if (target < symbol_table->sh_size / sizeof *symbols &&
            ELF64_ST_TYPE(symbols[target].st_info) == STT_SECTION) {
            entries[i].r_addend =
                (int64_t)((uint64_t)entries[i].r_addend + padding_at(object, &symbols[target]));
        }
    }
}

/* The padded section is a new one at the end of the file, so that nothing else need move. */
static bool pad_section(const Object *object, Elf64_Shdr *section, uint64_t padding)
{
    if (section->sh_type != SHT_NOBITS) {
        const uint64_t end = object->bytes->len;
        const uint64_t start = (end + LINE_BYTES - 1) / LINE_BYTES * LINE_BYTES;
        if (start + padding + section->sh_size > G_MAXINT) {
            return false;
        }
        g_byte_array_set_size(object->bytes, (guint)(start + padding + section->sh_size));
        memset(object->bytes->data + end, 0, start + padding - end);
        memcpy(object->bytes->data + start + padding, content_of(object, section),
               section->sh_size);
        section->sh_offset = start;
    }
    section->sh_size += padding;
    return true;
}

static bool shift_sections(const Object *object, const Elf64_Shdr *names, uint64_t seed)
{
    bool moved = false;
    for (size_t i = 0; i < object->count; i++) {
        if (!is_sound(object, &object->sections[i])) {
            return false;
        }
    }
    for (size_t i = 1; i < object->count; i++) {
        if (may_move(object, names, &object->sections[i])) {
            object->padding[i] = place(object, &object->sections[i], seed);
            moved = true;
        }
    }
    for (size_t i = 0; moved && i < object->count; i++) {
        Elf64_Shdr *section = &object->sections[i];
        if (section->sh_type == SHT_SYMTAB) {
            move_symbols(object, section);
        } else if (section->sh_type == SHT_RELA) {
            move_relocations(object, section);
        } else if (object->padding[i] > 0) {
            moved = pad_section(object, section, object->padding[i]);
        }
    }
    return moved;
}

static GBytes *shift_object(const uint8_t *data, size_t size, uint64_t seed)
{
    Elf64_Ehdr header = {0};
    memcpy(&header, data, MIN(size, sizeof header));
    const size_t table_bytes = header.e_shnum * sizeof(Elf64_Shdr);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_type != ET_REL || header.e_shentsize != sizeof(Elf64_Shdr) ||
        header.e_shstrndx >= header.e_shnum || header.e_shnum >= SHN_LORESERVE ||
        header.e_shoff > size || table_bytes > size - header.e_shoff) {
        return NULL;
    }
    g_autoptr(GByteArray) bytes = g_byte_array_append(g_byte_array_new(), data, (guint)size);
    g_autofree Elf64_Shdr *sections = g_memdup2(data + header.e_shoff, table_bytes);
    g_autofree uint64_t *padding = g_new0(uint64_t, header.e_shnum);
    const Object object = {bytes, sections, header.e_shnum, padding};
    if (!shift_sections(&object, &sections[header.e_shstrndx], seed)) {
        return NULL;
    }
    memcpy(bytes->data + header.e_shoff, sections, table_bytes);
    return g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
}

static void append_member(GString *archive, struct ar_hdr header, const void *data, size_t size)
{
    char digits[sizeof header.ar_size + 1];
    snprintf(digits, sizeof digits, "%-10u", (unsigned)size);
    memcpy(header.ar_size, digits, sizeof header.ar_size);
    g_string_append_len(archive, (const char *)&header, sizeof header);
    g_string_append_len(archive, data, (gssize)size);
    g_string_append_len(archive, "\n", (gssize)(size % 2));
}

static uint32_t read_big_endian(const char *place)
{
    uint32_t value = 0;
    memcpy(&value, place, sizeof value);
    return GUINT32_FROM_BE(value);
}

/* The first member may be an index: a count, and then for each symbol where its member starts. */
static bool mend_index(GString *archive, GHashTable *starts)
{
    char *index = archive->str + SARMAG + sizeof(struct ar_hdr);
    const size_t words = (size_t)(archive->str + archive->len - index) / sizeof(uint32_t);
    if (!g_str_has_prefix(archive->str + SARMAG, "/ ")) {
        return !g_str_has_prefix(archive->str + SARMAG, "/SYM64/");
    }
    const size_t count = words > 0 ? read_big_endian(index) : 0;
    for (size_t i = 1; i <= count; i++) {
        char *entry = index + i * sizeof(uint32_t);
        const void *start =
            i < words ? g_hash_table_lookup(starts, GUINT_TO_POINTER(read_big_endian(entry)))
                      : NULL;
        if (start == NULL) {
            return false;
        }
        memcpy(entry, &(uint32_t){GUINT32_TO_BE(GPOINTER_TO_UINT(start))}, sizeof(uint32_t));
    }
    return true;
}

static GBytes *shift_archive(const uint8_t *data, size_t size, uint64_t seed)
{
    g_autoptr(GString) archive = g_string_new(ARMAG);
    g_autoptr(GHashTable) starts = g_hash_table_new(NULL, NULL);
    bool moved = false;
    for (size_t at = SARMAG; at + sizeof(struct ar_hdr) <= size;) {
        struct ar_hdr header;
        memcpy(&header, data + at, sizeof header);
        g_autofree char *digits = g_strndup(header.ar_size, sizeof header.ar_size);
        const size_t length = g_ascii_strtoull(digits, NULL, 10);
        g_hash_table_insert(starts, GUINT_TO_POINTER(at), GUINT_TO_POINTER(archive->len));
        at += sizeof header;
        if (length > size - at || archive->len > G_MAXINT) {
            return NULL;
        }
        g_autoptr(GBytes) shifted = shift_object(data + at, length, seed);
        append_member(archive, header,
                      shifted != NULL ? g_bytes_get_data(shifted, NULL) : data + at,
                      shifted != NULL ? g_bytes_get_size(shifted) : length);
        moved = moved || shifted != NULL;
        at += length + length % 2;
    }
    return moved && mend_index(archive, starts) ? g_string_free_to_bytes(g_steal_pointer(&archive))
                                                : NULL;
}

GBytes *shift_file(GBytes *file, uint64_t seed)
{
    size_t size = 0;
    const uint8_t *data = g_bytes_get_data(file, &size);
    if (size < SARMAG || size > MOST_BYTES) {
        return NULL;
    }
    return (memcmp(data, ARMAG, SARMAG) == 0 ? shift_archive : shift_object)(data, size, seed);
}
