#include "profile/sources.h"

#include "profile/binary.h"
#include "profile/names.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* Relative paths are simplified as if they lay in this folder. */
#define STAND_IN_TOP "/<top>/"

typedef struct {
    uint64_t address; /* as the debug information counts */
    Function *function;
} Wanted;

typedef struct {
    Profile *profile;
    GArray *wanted;    /* in order of address */
    GHashTable *paths; /* libdw's name of a file to ours */
    Dwarf_Die *unit;   /* the one being searched */
} Search;

static int compare_wanted(gconstpointer left, gconstpointer right)
{
    const Wanted *a = left;
    const Wanted *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

/* The index of the first that is not below `address`. */
static unsigned first_wanted(const Search *search, uint64_t address)
{
    unsigned low = 0;
    for (unsigned high = search->wanted->len; low < high;) {
        unsigned middle = low + (high - low) / 2;
        if (g_array_index(search->wanted, Wanted, middle).address < address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* A build that maps its top folder to "." has names such as "./src/a.c", which start from there,
 * and such as "../src/a.c", which start from the unit's folder. */
static char *resolve_path(const char *name, const char *folder)
{
    if (g_path_is_absolute(name) || (folder != NULL && g_path_is_absolute(folder))) {
        return g_canonicalize_filename(name, g_path_is_absolute(name) ? NULL : folder);
    }
    bool needs_folder =
        folder != NULL && g_str_has_prefix(folder, "./") && !g_str_has_prefix(name, "./");
    g_autofree char *start = g_build_filename(STAND_IN_TOP, needs_folder ? folder : NULL, NULL);
    g_autofree char *path = g_canonicalize_filename(name, start);
    return g_strdup(g_str_has_prefix(path, STAND_IN_TOP) ? path + strlen(STAND_IN_TOP) : name);
}

/* Our name of a file that libdw names; NULL for NULL. */
static const char *file_path(Search *search, Dwarf_Die *unit, const char *name)
{
    const char *known = g_hash_table_lookup(search->paths, name);
    if (name == NULL || known != NULL) {
        return known;
    }
    Dwarf_Attribute attribute;
    g_autofree char *path = resolve_path(
        name, dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute)));
    known = profile_text(search->profile, path);
    g_hash_table_insert(search->paths, (gpointer)name, (gpointer)known);
    return known;
}

/* dwarf_decl_file would do, but it misses file 0, which clang uses. */
static const char *declaring_file(Search *search, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index = 0;
    Dwarf_Die unit;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) != 0 ||
        dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) == NULL ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0) {
        return NULL;
    }
    return file_path(search, &unit, dwarf_filesrc(files, index, NULL, NULL));
}

/* gcc does not say where a lambda is declared, so the line of its first instruction stands in. */
static void locate_function(Search *search, Dwarf_Die *die, Dwarf_Addr start, Function *function)
{
    int line = 0;
    const char *file = declaring_file(search, die);
    if (file != NULL) {
        dwarf_decl_line(die, &line);
    } else {
        Dwarf_Line *first = dwarf_getsrc_die(search->unit, start);
        file = file_path(search, search->unit, dwarf_linesrc(first, NULL, NULL));
        dwarf_lineno(first, &line);
    }
    if (file != NULL) {
        function->file = file;
        function->line = (uint32_t)line;
    }
}

static int visit_function(Dwarf_Die *die, void *context)
{
    Search *search = context;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        /* The linker leaves the functions that it discards at address 0. */
        unsigned last = start != 0 ? first_wanted(search, end) : 0;
        for (unsigned i = first_wanted(search, start); i < last; i++) {
            locate_function(search, die, start, g_array_index(search->wanted, Wanted, i).function);
        }
    }
    return DWARF_CB_OK;
}

static bool holds_wanted(const Search *search, Dwarf_Die *unit)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(unit, next, &base, &start, &end)) > 0;) {
        if (first_wanted(search, start) < first_wanted(search, end)) {
            return true;
        }
    }
    return false;
}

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

static GArray *list_wanted(Binary *binary, const GPtrArray *functions)
{
    GArray *list = g_array_new(false, false, sizeof(Wanted));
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
        if (address != 0) {
            g_array_append_vals(list, &(Wanted){address + binary->base, function}, 1);
        }
    }
    g_array_sort(list, compare_wanted);
    return list;
}

static void locate_in(Profile *profile, Binary *binary, const GPtrArray *functions)
{
    g_autoptr(GArray) wanted = list_wanted(binary, functions);
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
    Dwarf_CU *unit = NULL;
    Dwarf_Die die, split;
    Search search = {profile, wanted, paths, &die};
    uint8_t type = 0;
    while (dwarf_get_units(binary_dwarf(binary), unit, &unit, NULL, &type, &die, &split) == 0) {
        if (holds_wanted(&search, &die)) {
            bool is_split = type == DW_UT_skeleton && split.addr != NULL;
            dwarf_getfuncs(is_split ? &split : &die, visit_function, &search, 0);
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
