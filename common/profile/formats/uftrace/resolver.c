#include "profile/formats/uftrace/resolver.h"

#include "base/files.h"
#include "base/text/text.h"
#include "profile/binary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The value of a "# key: value" line at the top of a symbol file; "" if there is none. */
static char *header_value(const char *text, const char *key)
{
    for (const char *line = text; *line == '#'; line += strspn(line, "\n")) {
        size_t length = strcspn(line, "\n");
        if (g_str_has_prefix(line, key)) {
            return g_strndup(line + strlen(key), length - strlen(key));
        }
        line += length;
    }
    return g_strdup("");
}

static bool describes(const char *text, const Module *module)
{
    g_autofree char *path = header_value(text, "# path name: ");
    g_autofree char *build_id = header_value(text, "# build-id: ");
    if (*build_id != '\0' && *module->build_id != '\0') {
        return g_str_equal(build_id, module->build_id);
    }
    return *path == '\0' || g_str_equal(path, module->path);
}

/* The module's ".sym" or ".dbg" file. Those of modules with one base name end in "-XXXX". */
static char *read_saved(const Recording *recording, const Module *module, const char *extension)
{
    g_autofree char *base = g_path_get_basename(module->path);
    g_autofree char *plain_name = g_strconcat(base, extension, NULL);
    g_autofree char *plain = recording_read_text(recording, plain_name);
    if (plain == NULL || describes(plain, module)) {
        return g_steal_pointer(&plain);
    }
    g_autofree char *pattern = g_strconcat(base, "-????", extension, NULL);
    g_auto(GStrv) names = files_list(recording->folder, NULL);
    for (GStrv name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *text =
            text_matches_glob(pattern, *name) ? recording_read_text(recording, *name) : NULL;
        if (text != NULL && describes(text, module)) {
            return g_steal_pointer(&text);
        }
    }
    /* A library that was opened by two paths is saved under the first. */
    return *module->build_id == '\0' ? g_steal_pointer(&plain) : NULL;
}

/* "ADDRESS TYPE NAME", or since uftrace 0.14 "ADDRESS SIZE TYPE NAME". */
static void parse_symbol(Module *module, char *line)
{
    char *rest = NULL;
    Symbol symbol = {.address = g_ascii_strtoull(line, &rest, 16)};
    if (rest == line || rest[0] != ' ' || rest[1] == '\0') {
        return;
    }
    if (rest[2] != ' ') {
        uint64_t size = g_ascii_strtoull(rest, &rest, 16);
        symbol.end = size > 0 ? symbol.address + size : 0;
    }
    if (strlen(rest) < strlen(" T f")) {
        return;
    }
    if (strchr("TtWwP", rest[1]) != NULL) {
        symbol.name =
            g_string_chunk_insert_len(module->texts, rest + 3, (gssize)strcspn(rest + 3, "\t"));
        symbol.is_stub = rest[1] == 'P';
    }
    g_array_append_val(module->symbols, symbol);
}

static void read_binary(Module *module)
{
    g_autoptr(Binary) binary = binary_open(module->path, module->build_id);
    g_autoptr(GArray) symbols = binary != NULL ? binary_symbols(binary) : NULL;
    for (unsigned i = 0; symbols != NULL && i < symbols->len; i++) {
        const BinarySymbol *found = &g_array_index(symbols, BinarySymbol, i);
        Symbol symbol = {
            .address = found->address,
            .end = found->size > 0 ? found->address + found->size : 0,
            .name = g_string_chunk_insert(module->texts, found->name),
            .is_stub = found->is_stub,
        };
        g_array_append_val(module->symbols, symbol);
    }
}

static int compare_symbols(gconstpointer left, gconstpointer right)
{
    const Symbol *a = left;
    const Symbol *b = right;
    if (a->address == b->address) {
        return (a->name == NULL) - (b->name == NULL);
    }
    return a->address > b->address ? 1 : -1;
}

/* Keeps the first of aliases, and ends each symbol without a size where the next starts. */
static void settle_symbols(GArray *symbols)
{
    g_array_sort(symbols, compare_symbols);
    Symbol *all = (Symbol *)symbols->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < symbols->len; i++) {
        if (kept > 0 && all[kept - 1].address == all[i].address) {
            continue;
        }
        if (kept > 0 && all[kept - 1].end == 0) {
            all[kept - 1].end = all[i].address;
        }
        all[kept++] = all[i];
    }
    g_array_set_size(symbols, kept);
}

/* The function that holds `address`, or NULL. */
static const Symbol *module_find(const Module *module, uint64_t address)
{
    unsigned low = 0;
    for (unsigned high = module->symbols->len; low < high;) {
        unsigned middle = low + (high - low) / 2;
        if (g_array_index(module->symbols, Symbol, middle).address <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const Symbol *symbol = low > 0 ? &g_array_index(module->symbols, Symbol, low - 1) : NULL;
    return symbol != NULL && symbol->name != NULL && address < symbol->end ? symbol : NULL;
}

static void parse_debug_lines(Module *module, char *text)
{
    Symbol *symbol = NULL;
    for (char *line; (line = recording_next_line(&text)) != NULL;) {
        if (g_str_has_prefix(line, "F: ")) {
            symbol = (Symbol *)module_find(module, g_ascii_strtoull(line + 3, NULL, 16));
        } else if (symbol != NULL && g_str_has_prefix(line, "L: ")) {
            symbol->line = (uint32_t)g_ascii_strtoull(line + 3, &line, 10);
            symbol->file = g_string_chunk_insert_const(module->texts, g_strchug(line));
        } else if (symbol != NULL && g_str_has_prefix(line, "A: @")) {
            symbol->argument_specs = g_string_chunk_insert_const(module->texts, line + 4);
        } else if (symbol != NULL && g_str_has_prefix(line, "R: @")) {
            symbol->return_specs = g_string_chunk_insert_const(module->texts, line + 4);
        }
    }
}

static Module *module_read(const Recording *recording, FolderMove move, const char *path,
                           const char *build_id)
{
    Arena *arena = recording->arena;
    GStringChunk *texts =
        arena_keep(arena, g_string_chunk_new(16 * 1024), (GDestroyNotify)g_string_chunk_free);
    Module *module = arena_value(arena, Module,
                                 {arena_text(arena, path), arena_text(arena, build_id),
                                  arena_vector(arena, sizeof(Symbol)), texts});
    g_autofree char *saved = read_saved(recording, module, ".sym");
    if (saved != NULL && *build_id == '\0') {
        module->build_id = arena_keep(arena, header_value(saved, "# build-id: "), g_free);
    }
    g_autofree char *debug = read_saved(recording, module, ".dbg");
    module->path = folder_move_apply(arena, move, module->path);
    for (char *rest = saved, *line; (line = recording_next_line(&rest)) != NULL;) {
        parse_symbol(module, line);
    }
    if (module->symbols->len == 0) {
        read_binary(module);
    }
    settle_symbols(module->symbols);
    parse_debug_lines(module, debug);
    return module;
}

typedef struct {
    uint64_t start, end;
    const char *path, *build_id;
    const Module *module; /* once needed */
} Mapping;

struct Resolver {
    const Recording *recording;
    const Tasks *tasks;
    FolderMove move;
    GMutex lock;
    GHashTable *maps;    /* Image to an array of Mapping */
    GHashTable *modules; /* build id and path to Module */
};

Resolver *resolver_new(const Recording *recording, const Tasks *tasks, FolderMove move)
{
    Arena *arena = recording->arena;
    Resolver *resolver =
        arena_value(arena, Resolver,
                    {recording, tasks, move, .maps = arena_table(arena, NULL, NULL),
                     .modules = arena_table(arena, g_str_hash, g_str_equal)});
    g_mutex_init(&resolver->lock);
    arena_keep(arena, &resolver->lock, (GDestroyNotify)g_mutex_clear);
    return resolver;
}

/* Borrows the texts. */
static void add_mapping(GArray *map, uint64_t start, uint64_t end, const char *path,
                        const char *build_id)
{
    Mapping mapping = {start, end, path, build_id, NULL};
    g_array_append_val(map, mapping);
}

/* Whether uftrace, which cuts paths at their first space, would write `path` as `cut`. */
static bool is_cut_from(const char *cut, const char *path)
{
    return g_str_has_prefix(path, cut) && path[strlen(cut)] == ' ';
}

/* Libraries with the same cut path even share a line when they are neighbors. The loader places
 * them downward in the order in which they are needed, so their sizes tell which they are. */
static bool add_cut_libraries(GArray *map, const Mapping *line, const GPtrArray *libraries,
                              unsigned first)
{
    unsigned length = map->len;
    uint64_t end = line->end;
    for (unsigned i = first; i < libraries->len && end > line->start; i++) {
        const char *path = libraries->pdata[i];
        g_autoptr(Binary) binary = is_cut_from(line->path, path) ? binary_open(path, NULL) : NULL;
        if (binary == NULL) {
            break;
        }
        const uint64_t size = binary->end - binary->base;
        add_mapping(map, end - size, end, path, "");
        end -= size;
    }
    if (end != line->start) {
        g_array_set_size(map, length);
    }
    return end == line->start;
}

/* Adds the modules behind a line whose path may be cut, if exactly one choice of them fits. */
static bool add_cut_modules(Arena *arena, GArray *map, const Mapping *line, const Image *image)
{
    if (map->len == 0 && is_cut_from(line->path, image->program)) {
        add_mapping(map, line->start, line->end, image->program, "");
        return true;
    }
    g_autoptr(Binary) program = binary_open(image->program, NULL);
    const GPtrArray *libraries =
        arena_keep(arena, program != NULL ? binary_library_paths(program) : NULL,
                   (GDestroyNotify)g_ptr_array_unref);
    unsigned length = map->len;
    unsigned fits = 0;
    for (unsigned first = 0; libraries != NULL && first < libraries->len; first++) {
        fits += add_cut_libraries(map, line, libraries, first);
    }
    if (fits != 1) {
        g_array_set_size(map, length);
    }
    return fits == 1;
}

static void parse_mapping(Arena *arena, GArray *map, char *text, const Image *image)
{
    Mapping line = {0};
    int path_at = 0;
    if (sscanf(text, "%" SCNx64 "-%" SCNx64 " %*s %*s %*s %*s %n", &line.start, &line.end,
               &path_at) != 2 ||
        path_at == 0) {
        return;
    }
    line.path = text + path_at;
    char *build_id = strstr(line.path, " build-id:");
    if (build_id != NULL) {
        *build_id = '\0';
        add_mapping(map, line.start, line.end, line.path, build_id + strlen(" build-id:"));
    } else if (line.path[0] != '/' || !add_cut_modules(arena, map, &line, image)) {
        add_mapping(map, line.start, line.end, line.path, "");
    }
}

static GArray *map_of(Resolver *resolver, const Image *image)
{
    GArray *map = g_hash_table_lookup(resolver->maps, image);
    if (map != NULL) {
        return map;
    }
    Arena *arena = resolver->recording->arena;
    map = arena_vector(arena, sizeof(Mapping));
    g_hash_table_insert(resolver->maps, (gpointer)image, map);
    g_autofree char *name = g_strdup_printf("sid-%s.map", image->id);
    char *text = arena_keep(arena, recording_read_text(resolver->recording, name), g_free);
    for (char *rest = text, *line; (line = recording_next_line(&rest)) != NULL;) {
        parse_mapping(arena, map, line, image);
    }
    return map;
}

static const Module *module_of(Resolver *resolver, const char *path, const char *build_id)
{
    g_autofree char *key = g_strconcat(build_id, " ", path, NULL);
    Module *module = g_hash_table_lookup(resolver->modules, key);
    if (module == NULL) {
        module = module_read(resolver->recording, resolver->move, path, build_id);
        g_hash_table_insert(resolver->modules, arena_text(resolver->recording->arena, key), module);
    }
    return module;
}

static Resolved find_in(const Resolver *resolver, const Module *module, uint64_t base,
                        uint64_t address)
{
    bool is_relative = (resolver->recording->features & FEATURE_RELATIVE_SYMBOLS) != 0;
    return (Resolved){module, module_find(module, is_relative ? address - base : address)};
}

/* Libraries can reuse a base, and nothing records their closing, so the newest wins. */
static Resolved find_opened(Resolver *resolver, const Image *image, const Task *process,
                            uint64_t time, uint64_t address)
{
    for (unsigned i = image->opened->len; i-- > 0;) {
        const OpenedLibrary *library = &g_array_index(image->opened, OpenedLibrary, i);
        bool is_ours = library->pid == process->pid || library->time <= process->fork_time;
        if (is_ours && library->time <= time && library->base <= address) {
            const Module *module = module_of(resolver, library->path, "");
            Resolved resolved = find_in(resolver, module, library->base, address);
            if (resolved.symbol != NULL) {
                return resolved;
            }
        }
    }
    return (Resolved){0};
}

Resolved resolver_find(Resolver *resolver, uint32_t pid, uint64_t time, uint64_t address)
{
    const Image *image = tasks_image_at(resolver->tasks, pid, time);
    if (image == NULL) {
        return (Resolved){0};
    }
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&resolver->lock);
    GArray *map = map_of(resolver, image);
    for (unsigned i = 0; i < map->len; i++) {
        Mapping *mapping = &g_array_index(map, Mapping, i);
        if (address >= mapping->start && address < mapping->end) {
            if (mapping->module == NULL) {
                mapping->module = module_of(resolver, mapping->path, mapping->build_id);
            }
            return find_in(resolver, mapping->module, mapping->start, address);
        }
    }
    return find_opened(resolver, image, tasks_find(resolver->tasks, pid), time, address);
}
