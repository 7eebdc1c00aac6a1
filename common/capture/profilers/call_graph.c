#include "capture/profilers/call_graph.h"

#include "profile/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

enum {
    FRAME_POINTER = 6, /* rbp, as DWARF numbers it */
    SHORTEST_LOOP = 12,
    MOST_FUNCTIONS = 5000,
};

/* .eh_frame_hdr as every linker writes it. A sorted table of functions follows. */
typedef struct {
    uint8_t version, pointer_encoding, count_encoding, table_encoding;
    int32_t pointer;
    uint32_t count;
} IndexHeader;

typedef struct {
    int32_t start, description; /* from the header */
} IndexEntry;

/* Reads the function's unwinding rules from `start`, until they end or reach `limit`. */
static bool lacks_frame_pointer(Dwarf_CFI *rules, uint64_t start, uint64_t limit)
{
    uint64_t at = start;
    for (Dwarf_Frame *row = NULL; at < limit && dwarf_cfi_addrframe(rules, at, &row) == 0;) {
        Dwarf_Op *base = NULL;
        size_t count = 0;
        Dwarf_Addr end = limit;
        dwarf_frame_info(row, NULL, &end, NULL);
        /* A frame with a realigned stack has an expression, which goes through rbp too. */
        const bool has_pointer = dwarf_frame_cfa(row, &base, &count) == 0 && count > 0 &&
                                 (count > 1 || base->number == FRAME_POINTER);
        free(row);
        if (has_pointer) {
            return false;
        }
        at = MAX(end, at + 1);
    }
    return at - start >= SHORTEST_LOOP;
}

static bool all_have_frame_pointers(const ElfFile *file, Dwarf_CFI *rules, const ElfSection *index,
                                    const GElf_Shdr *code)
{
    IndexHeader header;
    memcpy(&header, index->bytes, sizeof header);
    if (header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        header.count > (index->header.sh_size - sizeof header) / sizeof(IndexEntry)) {
        return false;
    }
    const uint64_t code_end = code->sh_addr + code->sh_size;
    for (size_t i = 0; i < header.count; i += 1 + header.count / MOST_FUNCTIONS) {
        IndexEntry entries[2];
        const bool is_last = i + 1 == header.count;
        memcpy(entries, index->bytes + sizeof header + i * sizeof *entries,
               is_last ? sizeof *entries : sizeof entries);
        const uint64_t start = index->header.sh_addr + entries[0].start;
        const uint64_t limit = is_last ? code_end : index->header.sh_addr + entries[1].start;
        if (start >= code->sh_addr && start != file->header.e_entry &&
            lacks_frame_pointer(rules, start, MIN(limit, code_end))) {
            return false;
        }
    }
    return true;
}

bool call_graph_suits_frame_pointers(const char *program)
{
    g_autoptr(ElfFile) file = elf_file_open(program);
    ElfSection code;
    ElfSection index;
    if (file == NULL || !elf_file_find_section(file, ".text", &code)) {
        return false;
    }
    if (elf_file_find_section(file, ".go.buildinfo", NULL) ||
        !elf_file_find_section(file, ".eh_frame", NULL)) {
        return true;
    }
    if (file->header.e_machine != EM_X86_64 ||
        !elf_file_find_section(file, ".eh_frame_hdr", &index) || index.bytes == NULL ||
        index.header.sh_size < sizeof(IndexHeader)) {
        return false;
    }
    Dwarf_CFI *rules = dwarf_getcfi_elf(file->elf);
    const bool suits = rules != NULL && all_have_frame_pointers(file, rules, &index, &code.header);
    dwarf_cfi_end(rules);
    return suits;
}

bool call_graph_defies_dwarf(const char *program)
{
    g_autoptr(ElfFile) file = elf_file_open(program);
    return file != NULL && !elf_file_find_section(file, ".eh_frame_hdr", NULL);
}
