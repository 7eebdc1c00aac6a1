/* What builds, tracers and profile readers need to know about a program or a shared library. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

typedef struct {
    Elf *elf;
    GElf_Ehdr header;
    const uint8_t *bytes; /* all of the file */
    size_t length;
    int fd; /* libdw finds split debug files by it */
} ElfFile;

typedef struct {
    const char *name;
    GElf_Shdr header;
    Elf_Scn *handle;
    const uint8_t *bytes; /* `header.sh_size` of them; NULL if the file holds none */
} ElfSection;

/* NULL if it cannot be read or is no ELF file. */
ElfFile *elf_file_open(const char *path);
void elf_file_free(ElfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_free)

/* Steps through the sections, from a zeroed `section`. */
bool elf_file_next_section(const ElfFile *file, ElfSection *section);

/* `section` may be NULL. */
bool elf_file_find_section(const ElfFile *file, const char *name, ElfSection *section);

/* Whether it is a program that starts through the dynamic loader. */
bool elf_file_has_loader(const ElfFile *file);

/* The texts of the dynamic entries with a tag: for DT_NEEDED, the libraries that it names. */
GStrv elf_file_dynamic_texts(const ElfFile *file, int64_t tag);

/* Whether it defines a global symbol whose name matches the regular expression. */
bool elf_file_defines(const ElfFile *file, const char *pattern);

/* Visits all that can affect a run, which leaves out debug info, symbol tables and build ids.
 * False, having visited nothing, for a file without sections. */
bool elf_file_visit_essence(const ElfFile *file,
                            void (*visit)(const void *data, size_t length, void *context),
                            void *context);
