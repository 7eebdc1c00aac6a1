#include "capture/profilers/hooks.h"

#include "base/files.h"
#include "profile/elf_file.h"
#include "profile/names.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* x86-64 machine code. Each instruction ends in a 32-bit distance from its own end. */
enum {
    DISTANCE_BYTES = 4,
    OPCODE_CALL = 0xe8,
    OPCODE_INDIRECT = 0xff,
    INDIRECT_CALL = 0x15,
    INDIRECT_JUMP = 0x25,
    DIRECT_CALL_BYTES = 5,
    INDIRECT_BYTES = 6,
    STUB_PREFIX_BYTES = 5, /* endbr64 and bnd may come before a stub's jump */
    PROLOGUE_BYTES = 256,
    MAX_TARGETS = 8,
};

static const uint8_t no_op_5[] = {0x0f, 0x1f, 0x44, 0x00, 0x00};
static const uint8_t no_op_6[] = {0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00};

static const char *const removable_hooks[] = {"mcount", "_mcount", "__fentry__", NULL};
static const char *const all_hooks[] = {"mcount", "_mcount", "__fentry__",
                                        "__cyg_profile_func_enter", NULL};

/* Where a call of a hook can go: through a slot of the GOT, or to a stub that jumps through it. */
typedef struct {
    uint64_t slots[MAX_TARGETS];
    unsigned slot_count;
    uint64_t stubs[MAX_TARGETS];
    unsigned stub_count;
} Targets;

typedef struct {
    GElf_Sym entry;
    const char *name;
} Symbol;

static bool symbol_at(const ElfFile *file, const ElfSection *table, size_t index, Symbol *symbol)
{
    if (gelf_getsym(elf_getdata(table->handle, NULL), (int)index, &symbol->entry) == NULL) {
        return false;
    }
    symbol->name = elf_strptr(file->elf, table->header.sh_link, symbol->entry.st_name) ?: "";
    return true;
}

static void find_slots(const ElfFile *file, const char *const *hooks, Targets *targets)
{
    ElfSection imports;
    if (!elf_file_find_section(file, ".dynsym", &imports)) {
        return;
    }
    for (ElfSection section = {0}; elf_file_next_section(file, &section);) {
        if (section.header.sh_type != SHT_RELA ||
            section.header.sh_link != elf_ndxscn(imports.handle)) {
            continue;
        }
        Elf_Data *data = elf_getdata(section.handle, NULL);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(data, i, &relocation) != NULL; i++) {
            Symbol symbol;
            if (symbol_at(file, &imports, GELF_R_SYM(relocation.r_info), &symbol) &&
                g_strv_contains(hooks, symbol.name) && targets->slot_count < MAX_TARGETS) {
                targets->slots[targets->slot_count++] = relocation.r_offset;
            }
        }
    }
}

static uint64_t destination(const ElfSection *code, size_t at, size_t length)
{
    int32_t distance;
    memcpy(&distance, code->bytes + at + length - DISTANCE_BYTES, sizeof distance);
    return code->header.sh_addr + at + length + (uint64_t)(int64_t)distance;
}

static bool goes_through_slot(const Targets *targets, const ElfSection *code, size_t at,
                              uint8_t operation)
{
    if (code->bytes[at] != OPCODE_INDIRECT || at + INDIRECT_BYTES > code->header.sh_size ||
        code->bytes[at + 1] != operation) {
        return false;
    }
    for (unsigned i = 0; i < targets->slot_count; i++) {
        if (targets->slots[i] == destination(code, at, INDIRECT_BYTES)) {
            return true;
        }
    }
    return false;
}

static Targets find_targets(const ElfFile *file, const char *const *hooks)
{
    Targets targets = {0};
    find_slots(file, hooks, &targets);
    for (ElfSection code = {0}; elf_file_next_section(file, &code);) {
        bool holds_stubs = code.bytes != NULL && g_str_has_prefix(code.name, ".plt");
        for (size_t at = 0; holds_stubs && at < code.header.sh_size; at++) {
            if (goes_through_slot(&targets, &code, at, INDIRECT_JUMP) &&
                targets.stub_count < MAX_TARGETS) {
                targets.stubs[targets.stub_count++] = code.header.sh_addr + at;
            }
        }
    }
    return targets;
}

/* The length of the call of a hook at `at`, or 0. */
static size_t hook_call_at(const Targets *targets, const ElfSection *code, size_t at)
{
    if (code->bytes[at] == OPCODE_CALL && at + DIRECT_CALL_BYTES <= code->header.sh_size) {
        for (unsigned i = 0; i < targets->stub_count; i++) {
            if (targets->stubs[i] - destination(code, at, DIRECT_CALL_BYTES) <= STUB_PREFIX_BYTES) {
                return DIRECT_CALL_BYTES;
            }
        }
    }
    return goes_through_slot(targets, code, at, INDIRECT_CALL) ? INDIRECT_BYTES : 0;
}

static bool is_code(const ElfSection *section)
{
    return section->bytes != NULL && (section->header.sh_flags & SHF_EXECINSTR) != 0;
}

bool hooks_are_called(const char *path)
{
    g_autoptr(ElfFile) file = elf_file_open(path);
    Targets targets = file != NULL ? find_targets(file, all_hooks) : (Targets){0};
    if (targets.slot_count == 0 || file->header.e_machine != EM_X86_64) {
        return targets.slot_count > 0;
    }
    for (ElfSection code = {0}; elf_file_next_section(file, &code);) {
        for (size_t at = 0; is_code(&code) && at < code.header.sh_size; at++) {
            if (hook_call_at(&targets, &code, at) > 0) {
                return true;
            }
        }
    }
    return false;
}

static bool imports_any(const ElfFile *file, const char *const *names)
{
    Targets targets = {0};
    find_slots(file, names, &targets);
    return targets.slot_count > 0;
}

bool hooks_may_be_skipped(const char *path)
{
    static const char *const jumps[] = {"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", NULL};
    g_autoptr(ElfFile) file = elf_file_open(path);
    return file != NULL && imports_any(file, jumps);
}

/* Whether a section of strings has one like "zig 0.13.0". */
static bool names_zig(const ElfFile *file, const char *name)
{
    ElfSection section;
    if (!elf_file_find_section(file, name, &section) || section.bytes == NULL) {
        return false;
    }
    const char *text = (const char *)section.bytes;
    const size_t size = section.header.sh_size;
    const size_t length = strlen("zig ");
    for (size_t at = 0; at + length < size; at += strnlen(text + at, size - at) + 1) {
        if (memcmp(text + at, "zig ", length) == 0 && g_ascii_isdigit(text[at + length])) {
            return true;
        }
    }
    return false;
}

/* Where LLD did the linking, only the debug info names the compiler. */
static bool is_from_zig(const ElfFile *file)
{
    return names_zig(file, ".comment") || names_zig(file, ".debug_str");
}

const char *hooks_obstacle(const char *path)
{
    g_autoptr(ElfFile) file = elf_file_open(path);
    if (file == NULL) {
        return "is a script or another kind of file, not a compiled program";
    }
    if (elf_file_find_section(file, ".go.buildinfo", NULL)) {
        return "is a Go program, which uftrace cannot follow";
    }
    if (!elf_file_has_loader(file)) {
        return "is statically linked, so uftrace cannot load itself into it";
    }
    if (is_from_zig(file) && !hooks_are_called(path)) {
        return "is a Zig program, which uftrace cannot follow";
    }
    if (imports_any(file,
                    (const char *const[]){"swapcontext", "setcontext", "jump_fcontext", NULL})) {
        return "switches between stacks, as coroutines do, which uftrace cannot follow";
    }
    if (!elf_file_find_section(file, ".symtab", NULL)) {
        return "is stripped of its symbols, so a trace could name no function";
    }
    return NULL;
}

/* Steps `index` to the next function in `names`, and returns the set's copy of its name. */
static const char *next_named(const ElfFile *file, const ElfSection *table, GHashTable *names,
                              size_t *index, Symbol *symbol)
{
    while (symbol_at(file, table, (*index)++, symbol)) {
        if (GELF_ST_TYPE(symbol->entry.st_info) == STT_FUNC && symbol->entry.st_size > 0) {
            g_autofree char *demangled = name_demangle(symbol->name);
            g_autofree char *normalized = name_normalize(demangled);
            const char *name = g_hash_table_lookup(names, normalized);
            if (name != NULL) {
                return name;
            }
        }
    }
    return NULL;
}

/* The length of the function's call of a hook, or 0, and its place in the file. */
static size_t find_hook_call(const ElfFile *file, const Targets *targets, const Symbol *function,
                             off_t *offset)
{
    for (ElfSection code = {0}; elf_file_next_section(file, &code);) {
        size_t start = function->entry.st_value - code.header.sh_addr;
        if (!is_code(&code) || start >= code.header.sh_size) {
            continue;
        }
        size_t end = MIN(start + MIN(function->entry.st_size, PROLOGUE_BYTES), code.header.sh_size);
        for (size_t at = start; at < end; at++) {
            size_t length = hook_call_at(targets, &code, at);
            if (length > 0) {
                *offset = (off_t)(code.header.sh_offset + at);
                return length;
            }
        }
    }
    return 0;
}

bool hooks_remove(const char *path, GHashTable *names, GHashTable *removed, GError **error)
{
    g_autoptr(ElfFile) file = g_hash_table_size(names) > 0 ? elf_file_open(path) : NULL;
    ElfSection table;
    if (file == NULL || file->header.e_machine != EM_X86_64 ||
        !elf_file_find_section(file, ".symtab", &table)) {
        return true;
    }
    g_auto(Fd) fd = chmod(path, 0755) == 0 ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (fd < 0) {
        return error_set_errno(error, "cannot open %s to remove hooks", path);
    }
    Targets targets = find_targets(file, removable_hooks);
    Symbol function;
    size_t index = 0;
    for (const char *name; (name = next_named(file, &table, names, &index, &function)) != NULL;) {
        off_t offset = 0;
        size_t length = find_hook_call(file, &targets, &function, &offset);
        if (length == 0) {
            continue;
        }
        if (pwrite(fd, length == sizeof no_op_5 ? no_op_5 : no_op_6, length, offset) < 0) {
            return error_set_errno(error, "cannot remove a hook from %s", path);
        }
        g_hash_table_add(removed, g_strdup(name));
    }
    return true;
}

GPtrArray *hooks_find_symbols(const char *path, GHashTable *names, GHashTable *found)
{
    GPtrArray *symbols = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(ElfFile) file = g_hash_table_size(names) > 0 ? elf_file_open(path) : NULL;
    ElfSection table;
    if (file == NULL || !elf_file_find_section(file, ".symtab", &table)) {
        return symbols;
    }
    Symbol function;
    size_t index = 0;
    for (const char *name; (name = next_named(file, &table, names, &index, &function)) != NULL;) {
        g_ptr_array_add(symbols, g_strdup(function.name));
        g_hash_table_add(found, g_strdup(name));
    }
    return symbols;
}
