/* Code is not disassembled: any bytes that could refer to a function count as doing so. That finds
 * too many ways to make a call, and never too few. */
#include "profile/formats/uftrace/jumps.h"

#include "base/arena.h"
#include "profile/binary.h"

#include <string.h>

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    OPCODE_ESCAPE = 0x0f, /* before the opcode of a far branch */
    CONDITION_BITS = 0x0f,
    OPCODE_SHORT_BRANCH = 0x70,
    OPCODE_FAR_BRANCH = 0x80,
};

/* One function's code. */
typedef struct {
    uint64_t start, end;
    bool is_pointed_to;
    bool is_traced;
    GPtrArray *callers; /* of Routine; NULL if there are none */

    bool is_explored;
    GHashTable *traced_callers; /* a set of Routine; NULL if there may be others */
} Routine;

/* One module's functions, and what refers to them. */
typedef struct {
    Arena *arena;
    GHashTable *by_start;
    GPtrArray *routines;
    uint64_t first, last; /* of their starts */
    bool traces_inlined;  /* as -finstrument-functions does */
} Code;

struct Jumps {
    Arena *arena;
    const Profile *profile;
    GHashTable *build_ids;
    GHashTable *modules; /* a path to its Code */
};

static Routine *routine_at(const Code *code, uint64_t start)
{
    return start >= code->first && start <= code->last
               ? g_hash_table_lookup(code->by_start, GSIZE_TO_POINTER(start))
               : NULL;
}

static void list_routines(Code *code, Binary *binary)
{
    g_autoptr(GArray) symbols = binary_symbols(binary);
    for (unsigned i = 0; i < symbols->len; i++) {
        const BinarySymbol *symbol = &g_array_index(symbols, BinarySymbol, i);
        code->traces_inlined |= g_str_equal(symbol->name, "__cyg_profile_func_enter");
        Routine *routine = routine_at(code, symbol->address);
        if (routine == NULL) {
            routine = arena_value(code->arena, Routine, {.start = symbol->address});
            g_hash_table_insert(code->by_start, GSIZE_TO_POINTER(routine->start), routine);
            g_ptr_array_add(code->routines, routine);
            code->first = MIN(code->first, routine->start);
            code->last = MAX(code->last, routine->start);
        }
        routine->end = MAX(routine->end, symbol->address + symbol->size);
    }
}

/* `from` is NULL for data, and for code without a symbol. With -finstrument-functions, each
 * function passes its own address to the hooks. */
static void note_reference(const Code *code, Routine *from, uint64_t address, bool is_call)
{
    Routine *to = routine_at(code, address);
    if (to == NULL) {
        return;
    }
    if (is_call && from != NULL) {
        to->callers = to->callers ?: arena_list(code->arena);
        g_ptr_array_add(to->callers, from);
    } else if (to != from) {
        to->is_pointed_to = true;
    }
}

static void scan_code(const Code *code, const ElfSection *section, const Binary *binary)
{
    const uint8_t *bytes = section->bytes;
    const bool is_fixed = binary->file->header.e_type == ET_EXEC;
    Routine *from = NULL;
    for (size_t at = 0; at + 1 < section->header.sh_size; at++) {
        const uint64_t address = section->header.sh_addr - binary->base + at;
        from = routine_at(code, address) ?: from;
        from = from != NULL && address < from->end ? from : NULL;
        const int family = bytes[at] & ~CONDITION_BITS;
        if (from != NULL && (bytes[at] == OPCODE_SHORT_JUMP || family == OPCODE_SHORT_BRANCH)) {
            note_reference(code, from, address + 2 + (uint64_t)(int8_t)bytes[at + 1], true);
        }
        int32_t operand;
        if (at + 1 + sizeof operand > section->header.sh_size) {
            continue;
        }
        memcpy(&operand, bytes + at + 1, sizeof operand);
        const bool is_call =
            bytes[at] == OPCODE_CALL || bytes[at] == OPCODE_JUMP ||
            (family == OPCODE_FAR_BRANCH && at > 0 && bytes[at - 1] == OPCODE_ESCAPE);
        /* Zeros, which are common, seem to lead to whatever starts after them. */
        if (is_call || operand != 0) {
            note_reference(code, from, address + 1 + sizeof operand + (uint64_t)operand, is_call);
        }
        if (is_fixed) {
            note_reference(code, from, (uint32_t)operand - binary->base, false);
        }
    }
}

/* This covers relocations and exported symbols too. */
static void scan_data(const Code *code, const ElfSection *section, const Binary *binary)
{
    uint64_t word;
    for (size_t at = 0; at + sizeof word <= section->header.sh_size; at += sizeof(uint32_t)) {
        memcpy(&word, section->bytes + at, sizeof word);
        note_reference(code, NULL, word - binary->base, false);
    }
}

static Code *read_code(const Jumps *jumps, const char *module)
{
    Arena *arena = jumps->arena;
    Code *code = arena_value(
        arena, Code,
        {arena, arena_table(arena, NULL, NULL), arena_list(arena), .first = UINT64_MAX});
    const char *build_id = g_hash_table_lookup(jumps->build_ids, module);
    g_autoptr(Binary) binary =
        build_id != NULL && *build_id != '\0' ? binary_open(module, build_id) : NULL;
    if (binary == NULL || binary->file->header.e_machine != EM_X86_64) {
        return code;
    }
    list_routines(code, binary);
    for (ElfSection section = {0}; elf_file_next_section(binary->file, &section);) {
        if (section.bytes != NULL && (section.header.sh_flags & SHF_ALLOC) != 0) {
            (section.header.sh_flags & SHF_EXECINSTR ? scan_code : scan_data)(code, &section,
                                                                              binary);
        }
    }
    for (FunctionId id = 0; id < jumps->profile->function_count; id++) {
        const Function *function = &jumps->profile->functions[id];
        Routine *routine = routine_at(code, function->address);
        if (routine != NULL && g_strcmp0(function->module, module) == 0) {
            routine->is_traced = true;
        }
    }
    return code;
}

static Routine *routine_of(Jumps *jumps, const CallNode *node)
{
    const Function *function = &jumps->profile->functions[node->function];
    if (function->module == NULL) {
        return NULL;
    }
    if (!g_hash_table_contains(jumps->modules, function->module)) {
        g_hash_table_insert(jumps->modules, (char *)function->module,
                            read_code(jumps, function->module));
    }
    return routine_at(g_hash_table_lookup(jumps->modules, function->module), function->address);
}

/* Those that call it, also by way of functions that the trace lacks. NULL if any function may. */
static GHashTable *find_traced_callers(Arena *arena, Routine *callee)
{
    GHashTable *traced = arena_table(arena, NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    g_ptr_array_add(reached, callee);
    for (unsigned i = 0; i < reached->len; i++) {
        const Routine *routine = reached->pdata[i];
        if (routine->is_pointed_to || routine->callers == NULL) {
            return NULL;
        }
        for (unsigned j = 0; j < routine->callers->len; j++) {
            Routine *caller = routine->callers->pdata[j];
            if (caller->is_traced) {
                g_hash_table_add(traced, caller);
            } else if (g_hash_table_add(seen, caller)) {
                g_ptr_array_add(reached, caller);
            }
        }
    }
    return traced;
}

/* The calls of an inlined function are in its caller's code, which passes its address to the hooks.
 */
static bool may_be_inlined(Jumps *jumps, const CallNode *frame, const CallNode *callee)
{
    const char *module = jumps->profile->functions[callee->function].module;
    const Code *code = g_hash_table_lookup(jumps->modules, module);
    const Routine *routine = routine_of(jumps, frame);
    return code->traces_inlined &&
           (routine->is_pointed_to || routine_at(code, routine->start) != routine);
}

Jumps *jumps_new(const Profile *profile, GHashTable *build_ids)
{
    Arena *arena = arena_new();
    return arena_value(arena, Jumps,
                       {arena, profile, build_ids, arena_table(arena, g_str_hash, g_str_equal)});
}

void jumps_free(Jumps *jumps)
{
    arena_free(jumps->arena);
}

NodeId jumps_true_caller(Jumps *jumps, const CallTree *tree, NodeId id)
{
    const CallNode *nodes = tree->nodes;
    const NodeId above = nodes[id].parent;
    Routine *callee = nodes[id].depth > 2 ? routine_of(jumps, &nodes[id]) : NULL;
    if (callee == NULL || routine_of(jumps, &nodes[above]) == NULL ||
        may_be_inlined(jumps, &nodes[above], &nodes[id])) {
        return NODE_NONE;
    }
    if (!callee->is_explored) {
        callee->is_explored = true;
        callee->traced_callers = find_traced_callers(jumps->arena, callee);
    }
    for (NodeId frame = above; frame != NODE_ROOT && callee->traced_callers != NULL;
         frame = nodes[frame].parent) {
        if (g_hash_table_contains(callee->traced_callers, routine_of(jumps, &nodes[frame]))) {
            return frame != above ? frame : NODE_NONE;
        }
    }
    return NODE_NONE;
}
