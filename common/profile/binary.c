#include "profile/binary.h"

#include "base/arena.h"

#include <elfutils/libdwelf.h>

#define PAGE_MASK UINT64_C(0xfff)
#define STUB_SIZE 16

/* A section of fixed-size entries, with the section that it links to. */
typedef struct {
    Elf_Data *data;
    size_t count, link;
    uint64_t address;
} Section;

static char *build_id_of(const Binary *binary)
{
    const void *bytes = NULL;
    ssize_t length = dwelf_elf_gnu_build_id(binary->file->elf, &bytes);
    GString *hex = g_string_new(NULL);
    for (ssize_t i = 0; i < length; i++) {
        g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
    }
    return g_string_free(hex, FALSE);
}

static bool has_build_id(const Binary *binary, const char *wanted)
{
    g_autofree char *id = build_id_of(binary);
    /* uftrace and perf cut longer ids to 20 bytes. */
    return g_str_has_prefix(id, wanted);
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

Binary *binary_open_debug_file(const Binary *binary)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *id = build_id_of(binary);
    g_autofree char *folder = g_path_get_dirname(binary->path);
    GElf_Word checksum = 0;
    const char *name = dwelf_elf_gnu_debuglink(binary->file->elf, &checksum) ?: "";
    const char *const paths[] = {
        arena_printf(arena, "/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + strnlen(id, 2)),
        arena_printf(arena, "%s/%s", folder, name),
        arena_printf(arena, "%s/.debug/%s", folder, name),
        arena_printf(arena, "/usr/lib/debug/%s/%s", folder, name),
    };
    Binary *found = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(paths) && found == NULL; i++) {
        found = binary_open(paths[i], id);
    }
    return found;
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
            BinarySymbol symbol = {entry.st_value - binary->base, entry.st_size, name, false,
                                   GELF_ST_BIND(entry.st_info)};
            g_array_append_val(symbols, symbol);
        }
    }
}

/* The stubs of x86-64 follow one of their own size, in the order of their relocations. Under
 * -fcf-protection, calls go through a second row of them. */
static void add_stubs(const Binary *binary, GArray *symbols)
{
    Section relocations = find_section(binary, ".rela.plt");
    Section table = find_section(binary, ".dynsym");
    uint64_t first = find_section(binary, ".plt").address - binary->base + STUB_SIZE;
    const uint64_t second_row = find_section(binary, ".plt.sec").address;
    for (size_t i = 0; i < relocations.count; i++) {
        GElf_Rela relocation;
        GElf_Sym entry;
        if (gelf_getrela(relocations.data, (int)i, &relocation) == NULL ||
            GELF_R_TYPE(relocation.r_info) != R_X86_64_JUMP_SLOT ||
            gelf_getsym(table.data, (int)GELF_R_SYM(relocation.r_info), &entry) == NULL) {
            continue;
        }
        BinarySymbol symbol = {first + i * STUB_SIZE, STUB_SIZE,
                               elf_strptr(binary->file->elf, table.link, entry.st_name), true,
                               STB_GLOBAL};
        if (symbol.name != NULL) {
            g_array_append_val(symbols, symbol);
        }
        if (symbol.name != NULL && second_row != 0) {
            symbol.address = second_row - binary->base + i * STUB_SIZE;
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
