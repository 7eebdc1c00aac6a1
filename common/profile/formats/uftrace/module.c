#include "profile/formats/uftrace/module.h"

#include "base/files.h"
#include "base/text/text.h"
#include "profile/binary.h"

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

const Symbol *module_find(const Module *module, uint64_t address)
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

Module *module_read(const Recording *recording, const char *path, const char *build_id)
{
    Module *module = g_new(Module, 1);
    *module = (Module){g_strdup(path), g_strdup(build_id),
                       g_array_new(false, false, sizeof(Symbol)), g_string_chunk_new(16 * 1024)};
    g_autofree char *saved = read_saved(recording, module, ".sym");
    if (saved != NULL && *build_id == '\0') {
        g_free(module->build_id);
        module->build_id = header_value(saved, "# build-id: ");
    }
    for (char *rest = saved, *line; (line = recording_next_line(&rest)) != NULL;) {
        parse_symbol(module, line);
    }
    if (module->symbols->len == 0) {
        read_binary(module);
    }
    settle_symbols(module->symbols);
    g_autofree char *debug = read_saved(recording, module, ".dbg");
    parse_debug_lines(module, debug);
    return module;
}

void module_free(Module *module)
{
    g_array_unref(module->symbols);
    g_string_chunk_free(module->texts);
    g_free(module->build_id);
    g_free(module->path);
    g_free(module);
}
