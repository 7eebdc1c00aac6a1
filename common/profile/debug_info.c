#include "profile/debug_info.h"

#include <dwarf.h>
#include <string.h>

/* Relative paths are simplified as if they lay in this folder. */
#define STAND_IN_TOP "/<top>/"

/* A unit, a function in it, or a call that was inlined into that. */
typedef struct Scope {
    Dwarf_Die die;
    GArray
        *parts; /* of Range: a unit's functions, or a function's inlined calls; NULL until used */
    struct Scope *caller;
    Dwarf_Die split;  /* of a unit whose functions are in a .dwo file */
    DebugFrame frame; /* `reached` is where it is called */
    bool is_described;
} Scope;

typedef struct {
    uint64_t start, end;
    Scope *scope;
} Range;

struct DebugInfo {
    Arena *arena;
    GArray *units;     /* of Range */
    GHashTable *paths; /* libdw's name of a file to ours */
};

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
static const char *file_path(DebugInfo *info, Dwarf_Die *unit, const char *name)
{
    char *path = g_hash_table_lookup(info->paths, name);
    if (name != NULL && path == NULL) {
        Dwarf_Attribute attribute;
        const char *folder =
            dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));
        path = arena_keep(info->arena, resolve_path(name, folder), g_free);
        g_hash_table_insert(info->paths, (gpointer)name, path);
    }
    return path;
}

/* dwarf_decl_file would do for declarations, but it misses file 0, which clang uses. */
static SourcePlace read_place(DebugInfo *info, Dwarf_Die *die, unsigned file_key, unsigned line_key)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index = 0, line = 0;
    Dwarf_Die unit;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr_integrate(die, file_key, &attribute), &index) != 0 ||
        dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) == NULL ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0) {
        return (SourcePlace){0};
    }
    dwarf_formudata(dwarf_attr_integrate(die, line_key, &attribute), &line);
    return (SourcePlace){file_path(info, &unit, dwarf_filesrc(files, index, NULL, NULL)),
                         (uint32_t)line};
}

static SourcePlace line_at(DebugInfo *info, Scope *unit, uint64_t address)
{
    int number = 0;
    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
    dwarf_lineno(line, &number);
    return (SourcePlace){file_path(info, &unit->die, dwarf_linesrc(line, NULL, NULL)),
                         (uint32_t)number};
}

/* Returns its scope, or NULL if it has no code. */
static Scope *add_ranges(Arena *arena, Dwarf_Die *die, GArray *ranges)
{
    Scope *scope = NULL;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        /* The linker leaves the functions that it discards at address 0. */
        if (start != 0 && start < end) {
            scope = scope ?: arena_value(arena, Scope, {.die = *die});
            g_array_append_vals(ranges, &(Range){start, end, scope}, 1);
        }
    }
    return scope;
}

static int by_start(gconstpointer left, gconstpointer right)
{
    const Range *a = left;
    const Range *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Among sorted ones. NULL if none holds it. */
static const Range *find_range(const GArray *ranges, uint64_t address)
{
    unsigned low = 0;
    for (unsigned high = ranges->len; low < high;) {
        const unsigned middle = low + (high - low) / 2;
        if (g_array_index(ranges, Range, middle).start <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const Range *range = low > 0 ? &g_array_index(ranges, Range, low - 1) : NULL;
    return range != NULL && address < range->end ? range : NULL;
}

DebugInfo *debug_info_new(Arena *arena, Dwarf *dwarf)
{
    GArray *units = arena_vector(arena, sizeof(Range));
    Dwarf_CU *unit = NULL;
    Dwarf_Die die, split;
    uint8_t type = 0;
    while (dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split) == 0) {
        Scope *scope = add_ranges(arena, &die, units);
        if (scope != NULL && type == DW_UT_skeleton) {
            scope->split = split;
        }
    }
    g_array_sort(units, by_start);
    return arena_value(arena, DebugInfo, {arena, units, arena_table(arena, NULL, NULL)});
}

typedef struct {
    Arena *arena;
    GArray *functions;
} Listing;

static int list_function(Dwarf_Die *die, void *context)
{
    const Listing *listing = context;
    add_ranges(listing->arena, die, listing->functions);
    return DWARF_CB_OK;
}

/* The function's part that holds an address, or NULL. */
static const Range *find_function(DebugInfo *info, Scope *unit, uint64_t address)
{
    if (unit->parts == NULL) {
        unit->parts = arena_vector(info->arena, sizeof(Range));
        dwarf_getfuncs(unit->split.addr != NULL ? &unit->split : &unit->die, list_function,
                       &(Listing){info->arena, unit->parts}, 0);
        g_array_sort(unit->parts, by_start);
    }
    return find_range(unit->parts, address);
}

/* Callers come before what is inlined into them. */
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static void list_inlined(Arena *arena, Dwarf_Die *parent, Scope *caller, unsigned depth,
                         GArray *calls)
{
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); end == 0; end = dwarf_siblingof(&die, &die)) {
        const int tag = dwarf_tag(&die);
        Scope *call = tag == DW_TAG_inlined_subroutine ? add_ranges(arena, &die, calls) : NULL;
        if (call != NULL) {
            call->caller = caller;
        }
        if ((call != NULL || tag == DW_TAG_lexical_block) && depth < DEBUG_MAX_INLINED) {
            list_inlined(arena, &die, call ?: caller, depth + 1, calls);
        }
    }
}

static Scope *find_innermost(DebugInfo *info, Scope *function, uint64_t address)
{
    if (function->parts == NULL) {
        function->parts = arena_vector(info->arena, sizeof(Range));
        list_inlined(info->arena, &function->die, function, 1, function->parts);
    }
    for (unsigned i = function->parts->len; i-- > 0;) {
        const Range *range = &g_array_index(function->parts, Range, i);
        if (range->start <= address && address < range->end) {
            return range->scope;
        }
    }
    return function;
}

/* Moves to the child that is or holds `wanted`. */
static bool step_toward(Dwarf_Die *scope, const Dwarf_Die *wanted)
{
    if (dwarf_child(scope, scope) != 0) {
        return false;
    }
    for (Dwarf_Die next; dwarf_siblingof(scope, &next) == 0 && next.addr <= wanted->addr;) {
        *scope = next;
    }
    return scope->addr < wanted->addr;
}

/* gcc gives no symbol to what is local to a file, such as a lambda. */
static char *qualified_name(Dwarf_Die die)
{
    Dwarf_Attribute attribute;
    for (int left = DEBUG_MAX_INLINED; left > 0; left--) {
        if (dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute)
                                  ?: dwarf_attr(&die, DW_AT_specification, &attribute),
                              &die) == NULL) {
            break;
        }
    }
    GString *name = g_string_new(NULL);
    Dwarf_Die scope;
    const int language = dwarf_diecu(&die, &scope, NULL, NULL) ? dwarf_srclang(&scope) : DW_LANG_C;
    while (language != DW_LANG_C && language != DW_LANG_C11 && language != DW_LANG_Go &&
           step_toward(&scope, &die)) {
        const int tag = dwarf_tag(&scope);
        if (tag != DW_TAG_lexical_block) {
            g_string_append_printf(name, "%s::",
                                   dwarf_diename(&scope)
                                       ?: tag == DW_TAG_namespace ? "(anonymous namespace)"
                                                                  : "{lambda}");
        }
    }
    return g_string_free(g_string_append(name, dwarf_diename(&die) ?: "[unknown]"), FALSE);
}

static const char *inlined_symbol(Arena *arena, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute))
               ?: arena_keep(arena, qualified_name(*call), g_free);
}

/* gcc does not say where a lambda is declared, so the line of its first instruction stands in. */
static const DebugFrame *describe(DebugInfo *info, Scope *unit, Scope *scope, uint64_t start)
{
    DebugFrame *frame = &scope->frame;
    if (!scope->is_described) {
        scope->is_described = true;
        frame->declared = read_place(info, &scope->die, DW_AT_decl_file, DW_AT_decl_line);
        frame->declared = frame->declared.file != NULL || scope->caller != NULL
                              ? frame->declared
                              : line_at(info, unit, start);
        if (scope->caller != NULL) {
            frame->symbol = inlined_symbol(info->arena, &scope->die);
            frame->reached = read_place(info, &scope->die, DW_AT_call_file, DW_AT_call_line);
        }
    }
    return frame;
}

SourcePlace debug_info_function(DebugInfo *info, uint64_t address)
{
    const Range *unit = find_range(info->units, address);
    const Range *code = unit != NULL ? find_function(info, unit->scope, address) : NULL;
    return code != NULL ? describe(info, unit->scope, code->scope, code->start)->declared
                        : (SourcePlace){0};
}

static bool is_same(SourcePlace a, SourcePlace b)
{
    return a.file != NULL && a.line == b.line && g_strcmp0(a.file, b.file) == 0;
}

size_t debug_info_frames(DebugInfo *info, uint64_t address,
                         DebugFrame frames[DEBUG_MAX_INLINED + 1])
{
    const Range *unit = find_range(info->units, address);
    const Range *code = unit != NULL ? find_function(info, unit->scope, address) : NULL;
    SourcePlace reached = unit != NULL ? line_at(info, unit->scope, address) : (SourcePlace){0};
    frames[0] = (DebugFrame){.reached = reached};
    size_t count = 0;
    const char *inner_name = NULL;
    for (Scope *scope = code != NULL ? find_innermost(info, code->scope, address) : NULL;
         scope != NULL; scope = scope->caller) {
        const DebugFrame *frame = describe(info, unit->scope, scope, code->start);
        /* gcc splits a function, and may inline a part again: that has no line of its own. */
        const bool is_own_part = count > 0 && is_same(reached, frame->declared) &&
                                 g_strcmp0(inner_name, dwarf_diename(&scope->die)) == 0;
        inner_name = dwarf_diename(&scope->die);
        reached = is_own_part ? frames[--count].reached : reached;
        frames[count++] = (DebugFrame){
            frame->symbol, frame->declared.file != NULL ? frame->declared : reached, reached};
        reached = frame->reached;
    }
    return MAX(count, 1);
}
