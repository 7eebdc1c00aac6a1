#include "profile/sources.h"

#include "profile/binary.h"
#include "profile/debug_info.h"
#include "profile/names.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* Maps the binary's symbols, and their normalized names, to their addresses. */
static GHashTable *index_addresses(Binary *binary)
{
    GHashTable *addresses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) symbols = binary_symbols(binary);
    for (unsigned i = 0; i < symbols->len; i++) {
        const BinarySymbol *symbol = &g_array_index(symbols, BinarySymbol, i);
        g_autofree char *name = name_demangle(symbol->name);
        g_autofree char *normalized = name_normalize(name);
        if (!g_hash_table_contains(addresses, normalized)) {
            g_hash_table_insert(addresses, g_steal_pointer(&normalized),
                                GSIZE_TO_POINTER(symbol->address));
        }
        if (!symbol->is_stub) {
            g_hash_table_insert(addresses, g_strdup(symbol->name),
                                GSIZE_TO_POINTER(symbol->address));
        }
    }
    return addresses;
}

static void locate_in(Profile *profile, Binary *binary, const GPtrArray *functions)
{
    g_autoptr(Arena) arena = arena_new();
    DebugInfo *info = debug_info_new(arena, binary_dwarf(binary));
    g_autoptr(GHashTable) addresses = NULL;
    for (unsigned i = 0; i < functions->len; i++) {
        Function *function = functions->pdata[i];
        uint64_t address = function->address;
        if (address == 0) {
            addresses = addresses != NULL ? addresses : index_addresses(binary);
            bool exact = g_hash_table_contains(addresses, function->symbol);
            address = GPOINTER_TO_SIZE(
                g_hash_table_lookup(addresses, exact ? function->symbol : function->normalized));
        }
        const SourcePlace place = debug_info_function(info, address + binary->base);
        if (address != 0 && place.file != NULL) {
            function->file = profile_text(profile, place.file);
            function->line = place.line;
        }
    }
}

/* Maps each module to an array of its functions. */
static GHashTable *group_by_module(Profile *profile)
{
    GHashTable *groups =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (FunctionId id = 0; id < profile->function_count; id++) {
        Function *function = &profile->functions[id];
        if (function->module == NULL) {
            continue;
        }
        if (!g_hash_table_contains(groups, function->module)) {
            g_hash_table_insert(groups, (gpointer)function->module, g_ptr_array_new());
        }
        g_ptr_array_add(g_hash_table_lookup(groups, function->module), function);
    }
    return groups;
}

void sources_locate(Profile *profile, GHashTable *build_ids)
{
    g_autoptr(GHashTable) groups = group_by_module(profile);
    GHashTableIter modules;
    g_hash_table_iter_init(&modules, groups);
    for (gpointer module, functions; g_hash_table_iter_next(&modules, &module, &functions);) {
        g_autoptr(Binary) binary =
            binary_open(module, build_ids != NULL ? g_hash_table_lookup(build_ids, module) : NULL);
        if (binary != NULL && binary_dwarf(binary) != NULL) {
            locate_in(profile, binary, functions);
        }
    }
}

bool sources_are_unknown(const char *program)
{
    g_autoptr(Binary) binary = binary_open(program, NULL);
    Dwarf *dwarf = binary != NULL ? binary_dwarf(binary) : NULL;
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
        Dwarf_Attribute attribute;
        const char *folder = dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &attribute)) ?: "";
        if (!g_str_has_prefix(folder, "/rustc/") && !g_str_has_prefix(folder, "/rust/")) {
            return false;
        }
    }
    return binary != NULL;
}

static void strip_file(Profile *profile, const char **file, const char *folder)
{
    const size_t length = strlen(folder);
    if (*file != NULL && strncmp(*file, folder, length) == 0 && (*file)[length] == '/') {
        *file = profile_text(profile, *file + length + 1);
    }
}

static void strip_folder(Profile *profile, const char *folder)
{
    for (FunctionId id = 0; id < profile->function_count; id++) {
        strip_file(profile, &profile->functions[id].file, folder);
    }
    for (LineId id = 0; id < profile->lines->len; id++) {
        strip_file(profile, &g_array_index(profile->lines, CodeLine, id).file, folder);
    }
}

void sources_strip(Profile *profile, const char *const *folders)
{
    for (; folders != NULL && *folders != NULL; folders++) {
        g_autofree char *as_given = g_canonicalize_filename(*folders, NULL);
        g_autofree char *without_links = realpath(*folders, NULL);
        strip_folder(profile, as_given);
        strip_folder(profile, without_links != NULL ? without_links : as_given);
    }
}

char *function_location(const Function *function)
{
    const char *file = function->file;
    if (file != NULL && g_str_has_prefix(file, "/rustc/") && strstr(file, "/library/") != NULL) {
        file = strstr(file, "/library/") + 1;
    }
    return file != NULL && function->line > 0 ? g_strdup_printf("%s:%u", file, function->line)
                                              : g_strdup(file);
}
