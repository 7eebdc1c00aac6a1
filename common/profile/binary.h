/* Private to this folder: an ELF program or library on disk.
 * Addresses count from the start of its image in memory, for fixed-address programs too. */
#pragma once

#include "profile/elf_file.h"

#include <elfutils/libdw.h>

typedef struct {
    char *path;
    ElfFile *file;
    Dwarf *dwarf;  /* see binary_dwarf */
    uint64_t base; /* the address that debug information gives to the start of the image */
    uint64_t end;  /* of what is mapped from the file */
} Binary;

/* NULL unless it is a readable ELF file with the `build_id` in hex; NULL or "" accepts any. */
Binary *binary_open(const char *path, const char *build_id);
void binary_free(Binary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_free)

typedef struct {
    uint64_t address, size;
    const char *name;
    bool is_stub;    /* for calls into another library */
    uint8_t binding; /* STB_GLOBAL, STB_WEAK or STB_LOCAL */
} BinarySymbol;

/* Its functions, in no order. The names live as long as the binary. */
GArray *binary_symbols(Binary *binary);

/* Where the libraries that it needs would be, beside it or on its run path, in loading order. */
GPtrArray *binary_library_paths(Binary *binary);

/* The file into which its symbols and debug information were split off, beside it or in
 * /usr/lib/debug; NULL if there is none. */
Binary *binary_open_debug_file(const Binary *binary);

/* NULL if it has no debug information. */
Dwarf *binary_dwarf(Binary *binary);
