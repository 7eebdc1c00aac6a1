#include "tasks/sanitize/symbols.h"

#include "base/files.h"
#include "base/text/text.h"
#include "profile/elf_file.h"
#include "profile/names.h"

#include <string.h>

/* Pointers in constants are written once, by the loader. */
static bool is_writable(const ElfFile *file, const GElf_Sym *symbol)
{
    size_t names;
    GElf_Shdr header;
    return GELF_ST_TYPE(symbol->st_info) == STT_OBJECT &&
           gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &header) != NULL &&
           (header.sh_flags & SHF_WRITE) != 0 && elf_getshdrstrndx(file->elf, &names) == 0 &&
           !g_str_has_prefix(elf_strptr(file->elf, names, header.sh_name) ?: "", ".data.rel.ro");
}

/* Compilers number the static variables of functions. */
static void add_global(Arena *arena, GHashTable *globals, const char *symbol)
{
    if (g_str_has_prefix(symbol, "__") || g_str_has_prefix(symbol, "_ZG") || *symbol == '.') {
        return; /* the instrumentation's, or a guard of C++ */
    }
    char *name = arena_keep(arena, name_demangle(symbol), g_free);
    char *suffix = strrchr(name, '.');
    if (suffix != NULL && g_ascii_isdigit(suffix[1])) {
        *suffix = '\0';
    }
    const unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(globals, name));
    g_hash_table_insert(globals, name, GUINT_TO_POINTER(count + 1));
}

static void read_table(Arena *arena, const ElfFile *file, const ElfSection *table, Symbols *symbols)
{
    Elf_Data *data = elf_getdata(table->handle, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol) != NULL; i++) {
        const char *name = elf_strptr(file->elf, table->header.sh_link, symbol.st_name);
        if (name == NULL || symbol.st_shndx == SHN_UNDEF) {
            continue;
        }
        symbols->has_runtime |= g_str_equal(name, "__asan_init") ||
                                g_str_equal(name, "__tsan_init") ||
                                g_str_equal(name, "__ubsan_handle_add_overflow");
        /* A sanitizer's own is weak. */
        symbols->has_own_malloc |= g_str_equal(name, "malloc") && elf_file_has_loader(file) &&
                                   GELF_ST_BIND(symbol.st_info) == STB_GLOBAL;
        symbols->has_go_counters |= g_str_has_prefix(name, "internal/coverage/encodecounter.");
        symbols->has_rust |= g_str_equal(name, "rust_eh_personality");
        if (is_writable(file, &symbol)) {
            add_global(arena, symbols->globals, name);
        }
    }
}

/* The highest that `pattern` finds among the compilers' signatures, or `known`. */
static unsigned find_version(const ElfSection *comment, const char *pattern, unsigned known)
{
    const char *text = (const char *)comment->bytes;
    g_auto(GStrv) versions = text_find_all(pattern, (Span){text, text + comment->header.sh_size});
    for (char **version = versions; *version != NULL; version++) {
        known = MAX(known, (unsigned)g_ascii_strtoull(*version, NULL, 10));
    }
    return known;
}

static void read_file(Arena *arena, const ElfFile *file, Symbols *symbols)
{
    ElfSection section;
    symbols->is_go |= elf_file_find_section(file, ".go.buildinfo", NULL);
    if (elf_file_find_section(file, ".symtab", &section) ||
        elf_file_find_section(file, ".dynsym", &section)) {
        read_table(arena, file, &section, symbols);
    }
    if (elf_file_find_section(file, ".comment", &section) && section.bytes != NULL) {
        symbols->clang_version =
            find_version(&section, "clang version (\\d+)", symbols->clang_version);
        symbols->gcc_version =
            find_version(&section, "GCC: \\(.*?\\) (\\d+)", symbols->gcc_version);
    }
}

Symbols symbols_read(Arena *arena, const char *outputs)
{
    Symbols symbols = {.globals = arena_table(arena, g_str_hash, g_str_equal)};
    g_autoptr(GPtrArray) names = tree_list(outputs);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(outputs, names->pdata[i], NULL);
        g_autoptr(ElfFile) file =
            g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? NULL : elf_file_open(path);
        if (file != NULL) {
            read_file(arena, file, &symbols);
        }
    }
    return symbols;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* A library's, which the patch only causes to be linked in, is not the patch's. */
static bool is_named_in(const char *text, const char *name)
{
    g_autofree char *word = text_find("(\\w+)(?:\\[abi:\\w+\\]|<.*>)*$", name);
    g_autofree char *pattern = word != NULL ? g_strdup_printf("\\b%s\\b", word) : NULL;
    return pattern != NULL && text_matches(pattern, text);
}

GPtrArray *symbols_new_globals(Arena *arena, const Symbols *before, const Symbols *after,
                               const Patch *patch)
{
    const char *added = patch_text(patch, AFTER);
    GPtrArray *names = arena_list(arena);
    GHashTableIter each;
    void *name;
    void *count;
    g_hash_table_iter_init(&each, after->globals);
    while (g_hash_table_iter_next(&each, &name, &count)) {
        if (GPOINTER_TO_UINT(count) >
                GPOINTER_TO_UINT(g_hash_table_lookup(before->globals, name)) &&
            is_named_in(added, name)) {
            g_ptr_array_add(names, name);
        }
    }
    g_ptr_array_sort(names, compare_names);
    return names;
}
