#include "profile/formats/perf/modules.h"

#include "base/files.h"
#include "perf/cursor.h"
#include "profile/formats/perf/symbols.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    RECENT_BITS = 14,
};

/* A process's mappings are a list, the newest first, whose tail its children share. */
typedef struct Mapping {
    uint64_t start, length, offset;
    Module *module;
    const struct Mapping *older;
} Mapping;

struct Space {
    uint32_t pid;
    const Mapping *newest;
};

typedef struct {
    const Mapping *newest;
    uint64_t address;
    Site *site;
} Recent;

struct Modules {
    Arena *arena;
    const PerfData *data;
    GHashTable *by_key, *spaces;
    GPtrArray *all;
    Module *nothing;
    Mapping kernel;

    /* A kernel has another address after each boot, which one of its symbols gives away. */
    const char *anchor;
    uint64_t anchor_address;

    Recent recent[1 << RECENT_BITS];
};

static Module *find_module(Modules *modules, Module wanted)
{
    g_autofree char *key = g_strdup_printf("%d %" G_GUINT64_FORMAT " %s %s", wanted.kind,
                                           wanted.inode, wanted.build_id ?: "", wanted.path);
    Module *module = g_hash_table_lookup(modules->by_key, key);
    if (module == NULL) {
        Arena *arena = modules->arena;
        module = arena_array(arena, Module, 1);
        *module = wanted;
        module->path = arena_text(arena, wanted.path);
        module->build_id = arena_text(arena, wanted.build_id);
        module->sites = arena_table(arena, NULL, NULL);
        g_hash_table_insert(modules->by_key, arena_text(arena, key), module);
        g_ptr_array_add(modules->all, module);
    }
    return module;
}

Modules *modules_new(Arena *arena, const PerfData *data)
{
    Modules *modules = arena_array(arena, Modules, 1);
    modules->arena = arena;
    modules->data = data;
    modules->by_key = arena_table(arena, g_str_hash, g_str_equal);
    modules->spaces = arena_table(arena, NULL, NULL);
    modules->all = arena_list(arena);
    modules->anchor = "";
    modules->nothing = find_module(modules, (Module){.kind = MODULE_NONE, .path = ""});
    modules->kernel.length = UINT64_MAX;
    modules->kernel.module =
        find_module(modules, (Module){.kind = MODULE_KERNEL, .path = KERNEL_MODULE});
    return modules;
}

Space *modules_space(Modules *modules, uint32_t pid)
{
    Space *space = g_hash_table_lookup(modules->spaces, GUINT_TO_POINTER(pid));
    if (space == NULL) {
        space = arena_value(modules->arena, Space, {.pid = pid});
        g_hash_table_insert(modules->spaces, GUINT_TO_POINTER(pid), space);
    }
    return space;
}

static bool is_anonymous(Span path)
{
    static const char *const starts[] = {
        "//anon", "/dev/zero", "/anon_hugepage", "/memfd:", "/SYSV", "[anon", "[heap]", "[stack"};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        if (span_starts_with(path, starts[i])) {
            return true;
        }
    }
    return false;
}

static void add_mapping(Modules *modules, const PerfRecord *record)
{
    const PerfMapping *mapped = &record->mapping;
    const bool is_jit = is_anonymous(mapped->path);
    g_autofree char *path =
        is_jit ? g_strdup_printf("/tmp/perf-%u.map", record->pid) : span_copy(mapped->path);
    g_autofree char *id = span_is_empty(mapped->build_id) ? NULL : cursor_hex(mapped->build_id);
    const Module wanted = {.kind = is_jit ? MODULE_JIT : MODULE_FILE,
                           .path = path,
                           .build_id = id ?: g_hash_table_lookup(modules->data->build_ids, path),
                           .inode = is_jit ? 0 : mapped->inode,
                           .pid = record->pid};
    Space *space = modules_space(modules, record->pid);
    space->newest =
        arena_value(modules->arena, Mapping,
                    {mapped->start, mapped->length, is_jit ? mapped->start : mapped->offset,
                     find_module(modules, wanted), space->newest});
}

void modules_follow(Modules *modules, const PerfRecord *record)
{
    if (record->type == PERF_RECORD_FORK) {
        modules_space(modules, record->pid)->newest =
            modules_space(modules, record->parent.pid)->newest;
    } else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC)) {
        modules_space(modules, record->pid)->newest = NULL;
    } else if (record->type == PERF_RECORD_MMAP && !(record->misc & PERF_RECORD_MISC_MMAP_DATA)) {
        Span anchor = record->mapping.path;
        if (span_take(&anchor, KERNEL_MODULE)) {
            modules->anchor = arena_keep(modules->arena, span_copy(anchor), g_free);
            modules->anchor_address = record->mapping.offset;
        } else {
            add_mapping(modules, record);
        }
    }
}

static Site *find_site(Modules *modules, const Mapping *mapping, uint64_t address)
{
    while (mapping != NULL && address - mapping->start >= mapping->length) {
        mapping = mapping->older;
    }
    Module *module = mapping != NULL ? mapping->module : modules->nothing;
    const uint64_t offset = mapping != NULL ? address - mapping->start + mapping->offset : 0;
    Site *site = g_hash_table_lookup(module->sites, GSIZE_TO_POINTER(offset));
    if (site == NULL) {
        site = arena_value(modules->arena, Site, {.module = module, .offset = offset});
        g_hash_table_insert(module->sites, GSIZE_TO_POINTER(offset), site);
    }
    return site;
}

Site *modules_site(Modules *modules, const Space *space, uint64_t address)
{
    const Mapping *newest = space != NULL ? space->newest : &modules->kernel;
    Recent *recent = &modules->recent[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
    if (recent->site == NULL || recent->address != address || recent->newest != newest) {
        *recent = (Recent){newest, address, find_site(modules, newest, address)};
    }
    return recent->site;
}

/* Every process gets the same one from its kernel, this one too. */
static Binary *open_vdso(const char *build_id)
{
    const Elf64_Ehdr *image = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
    g_auto(Fd) copy = memfd_create("vdso", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", copy);
    return image != NULL &&
                   fd_write_all(copy, image,
                                image->e_shoff + (size_t)image->e_shnum * image->e_shentsize)
               ? binary_open(path, build_id)
               : NULL;
}

/* A process in a container has files of its own, which can be reached while it lives. */
static Binary *open_binary(Arena *arena, const Module *module)
{
    if (g_str_equal(module->path, "[vdso]")) {
        return open_vdso(module->build_id);
    }
    const char *inside = arena_printf(arena, "/proc/%u/root%s", module->pid, module->path);
    struct stat file;
    const bool is_inside = stat(inside, &file) == 0 && file.st_ino == module->inode &&
                           !files_are_same(inside, module->path);
    Binary *binary = binary_open(is_inside ? inside : module->path, module->build_id);
    return binary != NULL || module->build_id == NULL
               ? binary
               : binary_open(symbols_cached_path(arena, module->build_id, "elf"), module->build_id);
}

static void add_symbols(Binary *binary, GArray *symbols)
{
    g_autoptr(GArray) own = binary != NULL ? binary_symbols(binary) : NULL;
    for (unsigned i = 0; own != NULL && i < own->len; i++) {
        BinarySymbol symbol = g_array_index(own, BinarySymbol, i);
        symbol.address += binary->base;
        g_array_append_val(symbols, symbol);
    }
}

static void free_rules(void *rules)
{
    dwarf_cfi_end(rules);
}

static void open_module(Modules *modules, Module *module)
{
    Arena *arena = modules->arena;
    module->is_open = true;
    module->symbols = arena_vector(arena, sizeof(BinarySymbol));
    if (module->kind == MODULE_KERNEL) {
        const uint64_t now =
            symbols_add_kernel(arena, modules->data, modules->anchor, module->symbols);
        module->shift =
            now != 0 && modules->anchor_address != 0 ? now - modules->anchor_address : 0;
    } else if (module->kind == MODULE_JIT) {
        symbols_add_jit(arena, module->path, module->symbols);
    } else if (module->kind == MODULE_FILE) {
        module->binary = arena_keep(arena, open_binary(arena, module), (GDestroyNotify)binary_free);
    }
    if (module->binary != NULL) {
        module->debug_file =
            arena_keep(arena, binary_open_debug_file(module->binary), (GDestroyNotify)binary_free);
        module->rules = arena_keep(arena, dwarf_getcfi_elf(module->binary->file->elf), free_rules);
        add_symbols(module->debug_file, module->symbols);
        add_symbols(module->binary, module->symbols);
        module->go_table = go_table_open(arena, module->binary->file);
    }
    if (module->go_table != NULL) {
        go_table_add_symbols(module->go_table, module->symbols);
    }
    symbols_sort(module->symbols);
}

Site *modules_image_site(Modules *modules, const char *path, const char *build_id, uint64_t address)
{
    Module *module =
        find_module(modules, (Module){.kind = MODULE_FILE, .path = path, .build_id = build_id});
    if (!module->is_open) {
        open_module(modules, module);
    }
    const Binary *binary = module->binary;
    uint64_t offset = address;
    GElf_Phdr segment;
    for (int i = 0; binary != NULL && gelf_getphdr(binary->file->elf, i, &segment); i++) {
        const uint64_t inside = binary->base + address - segment.p_vaddr;
        offset = segment.p_type == PT_LOAD && inside < segment.p_filesz ? segment.p_offset + inside
                                                                        : offset;
    }
    return find_site(modules, &(Mapping){.length = UINT64_MAX, .module = module}, offset);
}

uint64_t modules_open(Modules *modules, const Site *site)
{
    Module *module = site->module;
    if (!module->is_open) {
        open_module(modules, module);
    }
    GElf_Phdr segment;
    for (int i = 0; module->binary && gelf_getphdr(module->binary->file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && site->offset - segment.p_offset < segment.p_filesz) {
            return site->offset - segment.p_offset + segment.p_vaddr;
        }
    }
    return site->offset + module->shift;
}

DebugInfo *modules_debug_info(Modules *modules, Module *module)
{
    if (!module->has_read_dwarf && module->binary != NULL) {
        module->has_read_dwarf = true;
        Dwarf *dwarf = binary_dwarf(module->debug_file ?: module->binary);
        module->debug_info = dwarf != NULL ? debug_info_new(modules->arena, dwarf) : NULL;
    }
    return module->debug_info;
}

GPtrArray *modules_missing(const Modules *modules)
{
    GPtrArray *paths = arena_list(modules->arena);
    for (unsigned i = 0; i < modules->all->len; i++) {
        const Module *module = modules->all->pdata[i];
        if (module->kind == MODULE_FILE && module->binary == NULL && module->samples > 0 &&
            *module->path == '/') {
            g_ptr_array_add(paths, (char *)module->path);
        }
    }
    return paths;
}
