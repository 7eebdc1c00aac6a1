#include "profile/elf_file.h"

#include "base/files.h"

#include <fcntl.h>
#include <string.h>

static const char *const inessential_prefixes[] = {
    ".debug_",   ".zdebug_", ".gdb_index",         ".gnu_debuglink",   ".symtab", ".strtab",
    ".shstrtab", ".comment", ".note.gnu.build-id", ".note.go.buildid", NULL,
};

ElfFile *elf_file_open(const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        return NULL;
    }
    g_autoptr(ElfFile) file = g_new0(ElfFile, 1);
    file->fd = open(path, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    file->elf = file->fd >= 0 ? elf_begin(file->fd, ELF_C_READ_MMAP, NULL) : NULL;
    if (gelf_getehdr(file->elf, &file->header) == NULL) {
        return NULL;
    }
    file->bytes = (const uint8_t *)elf_rawfile(file->elf, &file->length);
    return file->bytes != NULL ? g_steal_pointer(&file) : NULL;
}

void elf_file_free(ElfFile *file)
{
    elf_end(file->elf);
    fd_close(&file->fd);
    g_free(file);
}

bool elf_file_next_section(const ElfFile *file, ElfSection *section)
{
    size_t names;
    section->handle = elf_nextscn(file->elf, section->handle);
    if (section->handle == NULL || gelf_getshdr(section->handle, &section->header) == NULL ||
        elf_getshdrstrndx(file->elf, &names) != 0) {
        return false;
    }
    const GElf_Shdr *header = &section->header;
    bool held = header->sh_type != SHT_NOBITS && header->sh_offset <= file->length &&
                header->sh_size <= file->length - header->sh_offset;
    section->name = elf_strptr(file->elf, names, header->sh_name) ?: "";
    section->bytes = held ? file->bytes + header->sh_offset : NULL;
    return true;
}

bool elf_file_find_section(const ElfFile *file, const char *name, ElfSection *section)
{
    for (ElfSection each = {0}; elf_file_next_section(file, &each);) {
        if (strcmp(each.name, name) == 0) {
            if (section != NULL) {
                *section = each;
            }
            return true;
        }
    }
    return false;
}

bool elf_file_has_loader(const ElfFile *file)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment) != NULL; i++) {
        if (segment.p_type == PT_INTERP) {
            return true;
        }
    }
    return false;
}

GStrv elf_file_dynamic_texts(const ElfFile *file, int64_t tag)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    ElfSection dynamic;
    if (elf_file_find_section(file, ".dynamic", &dynamic)) {
        Elf_Data *data = elf_getdata(dynamic.handle, NULL);
        GElf_Dyn entry;
        for (int i = 0; gelf_getdyn(data, i, &entry) != NULL; i++) {
            if (entry.d_tag == tag) {
                g_strv_builder_add(
                    names, elf_strptr(file->elf, dynamic.header.sh_link, entry.d_un.d_val) ?: "");
            }
        }
    }
    return g_strv_builder_end(names);
}

bool elf_file_defines(const ElfFile *file, const char *pattern)
{
    g_autoptr(GRegex) wanted = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    for (ElfSection table = {0}; elf_file_next_section(file, &table);) {
        const bool has_symbols =
            table.header.sh_type == SHT_SYMTAB || table.header.sh_type == SHT_DYNSYM;
        Elf_Data *data = has_symbols ? elf_getdata(table.handle, NULL) : NULL;
        GElf_Sym symbol;
        for (int i = 0; data != NULL && gelf_getsym(data, i, &symbol) != NULL; i++) {
            const char *name = elf_strptr(file->elf, table.header.sh_link, symbol.st_name);
            if (name != NULL && symbol.st_shndx != SHN_UNDEF &&
                GELF_ST_BIND(symbol.st_info) != STB_LOCAL && g_regex_match(wanted, name, 0, NULL)) {
                return true;
            }
        }
    }
    return false;
}

static bool is_essential(const ElfSection *section)
{
    for (const char *const *prefix = inessential_prefixes; *prefix != NULL; prefix++) {
        if (g_str_has_prefix(section->name, *prefix)) {
            return false;
        }
    }
    return true;
}

bool elf_file_visit_essence(const ElfFile *file,
                            void (*visit)(const void *data, size_t length, void *context),
                            void *context)
{
    const GElf_Ehdr *header = &file->header;
    if (header->e_shnum == 0) {
        return false;
    }
    visit(&header->e_entry, sizeof header->e_entry, context);
    uint64_t end = header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize;
    for (ElfSection section = {0}; elf_file_next_section(file, &section);) {
        if (section.bytes != NULL) {
            end = MAX(end, section.header.sh_offset + section.header.sh_size);
        }
        if (is_essential(&section)) {
            const uint64_t place[] = {section.header.sh_addr, section.header.sh_size};
            visit(place, sizeof place, context);
            visit(section.bytes ?: (const uint8_t *)"", section.bytes != NULL ? place[1] : 0,
                  context);
        }
    }
    /* Some programs carry a payload after their last section. */
    if (end < file->length) {
        visit(file->bytes + end, file->length - end, context);
    }
    return true;
}
