#include "profile/binary.h"

#include <elfutils/libdwelf.h>

#define PAGE_MASK UINT64_C(0xfff)
#define STUB_SIZE 16

/* A section of fixed-size entries, with the section that it links to. */
typedef struct {
    Elf_Data *data;
    size_t count, link;
    uint64_t address;
} Section;

static bool has_build_id(Binary *binary, const char *wanted)
{
    const void *bytes = NULL;
    ssize_t length = dwelf_elf_gnu_build_id(binary->file->elf, &bytes);
    g_autoptr(GString) hex = g_string_new(NULL);
    for (ssize_t i = 0; i < length; i++) {
        g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
    }
    /* uftrace cuts longer ids to 20 bytes. */
    return g_str_has_prefix(hex->str, wanted);
}

static void measure_image(Binary *binary)
{
    binary->base = UINT64_MAX;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary->file->elf, i, &segment) != NULL; i++) {
        if (segment.p_type == PT_LOAD) {
            binary->base = MIN(binary->base, segment.p_vaddr & ~PAGE_MASK);
            binary->end = (segment.p_vaddr + segment.p_filesz + PAGE_MASK) & ~PAGE_MASK;
        }
    }
}

Binary *binary_open(const char *path, const char *build_id)
{
    g_autoptr(Binary) binary = g_new0(Binary, 1);
    binary->path = g_strdup(path);
    binary->file = elf_file_open(path);
    if (binary->file == NULL || (build_id != NULL && !has_build_id(binary, build_id))) {
        return NULL;
    }
    measure_image(binary);
    return g_steal_pointer(&binary);
}

void binary_free(Binary *binary)
{
    if (binary != NULL) {
        dwarf_end(binary->dwarf);
        g_clear_pointer(&binary->file, elf_file_free);
        g_free(binary->path);
        g_free(binary);
    }
}

Dwarf *binary_dwarf(Binary *binary)
{
    if (binary->dwarf == NULL) {
        binary->dwarf = dwarf_begin_elf(binary->file->elf, DWARF_C_READ, NULL);
    }
    return binary->dwarf;
}

/* All zero if there is none. */
static Section find_section(const Binary *binary, const char *wanted)
{
    ElfSection section;
    if (!elf_file_find_section(binary->file, wanted, &section)) {
        return (Section){0};
    }
    Elf_Data *data = elf_getdata(section.handle, NULL);
    size_t count = data != NULL ? data->d_size / MAX(section.header.sh_entsize, 1) : 0;
    return (Section){data, count, section.header.sh_link, section.header.sh_addr};
}

static void add_functions(const Binary *binary, Section table, GArray *symbols)
{
    GElf_Sym entry;
    for (size_t i = 0; i < table.count && gelf_getsym(table.data, (int)i, &entry) != NULL; i++) {
        const char *name = elf_strptr(binary->file->elf, table.link, entry.st_name);
        if (GELF_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_shndx != SHN_UNDEF &&
            name != NULL) {
            BinarySymbol symbol = {entry.st_value - binary->base, entry.st_size, name, false};
            g_array_append_val(symbols, symbol);
        }
    }
}

/* The stubs of x86-64 follow one of their own size, in the order of their relocations. */
static void add_stubs(const Binary *binary, GArray *symbols)
{
    Section relocations = find_section(binary, ".rela.plt");
    Section table = find_section(binary, ".dynsym");
    uint64_t first = find_section(binary, ".plt").address - binary->base + STUB_SIZE;
    for (size_t i = 0; i < relocations.count; i++) {
        GElf_Rela relocation;
        GElf_Sym entry;
        if (gelf_getrela(relocations.data, (int)i, &relocation) == NULL ||
            GELF_R_TYPE(relocation.r_info) != R_X86_64_JUMP_SLOT ||
            gelf_getsym(table.data, (int)GELF_R_SYM(relocation.r_info), &entry) == NULL) {
            continue;
        }
        BinarySymbol symbol = {first + i * STUB_SIZE, STUB_SIZE,
                               elf_strptr(binary->file->elf, table.link, entry.st_name), true};
        if (symbol.name != NULL) {
            g_array_append_val(symbols, symbol);
        }
    }
}

GArray *binary_symbols(Binary *binary)
{
    GArray *symbols = g_array_new(false, false, sizeof(BinarySymbol));
    Section table = find_section(binary, ".symtab");
    add_functions(binary, table.count > 0 ? table : find_section(binary, ".dynsym"), symbols);
    add_stubs(binary, symbols);
    return symbols;
}

/* The strings of the dynamic section's entries with a tag, each followed by a colon. */
static void append_dynamic(const Binary *binary, int64_t tag, GString *list)
{
    g_auto(GStrv) texts = elf_file_dynamic_texts(binary->file, tag);
    for (GStrv text = texts; *text != NULL; text++) {
        g_string_append_printf(list, "%s:", *text);
    }
}

GPtrArray *binary_library_paths(Binary *binary)
{
    g_autoptr(GString) search = g_string_new(NULL);
    append_dynamic(binary, DT_RUNPATH, search);
    append_dynamic(binary, DT_RPATH, search);
    g_string_append(search, "$ORIGIN:$ORIGIN/lib:$ORIGIN/../lib");
    g_autofree char *origin = g_path_get_dirname(binary->path);
    g_string_replace(search, "${ORIGIN}", "$ORIGIN", 0);
    g_string_replace(search, "$ORIGIN", origin, 0);

    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) names = elf_file_dynamic_texts(binary->file, DT_NEEDED);
    g_auto(GStrv) folders = g_strsplit(search->str, ":", -1);
    for (GStrv name = names; *name != NULL; name++) {
        for (GStrv folder = folders; *folder != NULL; folder++) {
            g_autofree char *path = g_build_filename(*folder, *name, NULL);
            if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
                g_ptr_array_add(paths, g_canonicalize_filename(path, NULL));
                break;
            }
        }
    }
    return paths;
}
