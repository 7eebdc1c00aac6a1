#include "profile/formats/perf/unwind.h"

#include <dwarf.h>
#include <stdlib.h>
#include <sys/utsname.h>

enum {
    REGISTER_COUNT = 33,
    EXPRESSION_DEPTH = 16,
    FOLLOWED = 3,
};

/* Registers have DWARF's numbers. */
struct Machine {
    const char *name;
    uint8_t pc, sp;
    uint8_t
        followed[FOLLOWED]; /* the return address, the frame pointer, and one that may act as it */
    uint64_t address_mask;
    uint8_t recorded[REGISTER_COUNT]; /* for each of perf's; the last number stands for no use */
};

/* clang-format off */
static const Machine machines[] = {
    {"x86_64", 16, 7, {16, 6, 3}, UINT64_MAX,
     {0, 3, 2, 1, 4, 5, 6, 7, 16, 32, 32, 32, 32, 32, 32, 32, 8, 9, 10, 11, 12, 13, 14, 15,
      32, 32, 32, 32, 32, 32, 32, 32, 32}},
    {"aarch64", 32, 31, {30, 29, 19}, UINT64_MAX >> 16,
     {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
      24, 25, 26, 27, 28, 29, 30, 31, 32}},
};
/* clang-format on */

typedef struct {
    const Dwarf_Op *operations;
    size_t count;
} Expression;

/* How to get from a frame to its caller's. */
typedef struct UnwindRule {
    Expression frame;           /* gives the caller's stack pointer */
    Expression saved[FOLLOWED]; /* where each is kept; empty if it is unchanged */
    bool is_outermost, is_signal;
} UnwindRule;

typedef struct {
    uint64_t registers[REGISTER_COUNT];
    uint64_t frame;
    Span stack;
    uint64_t stack_start;
} State;

const Machine *unwind_machine(const char *name)
{
    struct utsname host = {0};
    uname(&host);
    for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
        if (g_str_equal(name ?: host.machine, machines[i].name)) {
            return &machines[i];
        }
    }
    return NULL;
}

static bool read_stack(const State *state, uint64_t address, uint64_t *word)
{
    const uint64_t offset = address - state->stack_start;
    if (offset > span_length(state->stack) || span_length(state->stack) - offset < sizeof *word) {
        return false;
    }
    memcpy(word, state->stack.start + offset, sizeof *word);
    return true;
}

/* The operations that only add a value. */
static bool produce(const State *state, const Dwarf_Op *operation, uint64_t *value)
{
    const uint8_t atom = operation->atom;
    if (atom == DW_OP_call_frame_cfa) {
        *value = state->frame;
    } else if ((atom == DW_OP_bregx || atom == DW_OP_regx) && operation->number < REGISTER_COUNT) {
        *value =
            state->registers[operation->number] + (atom == DW_OP_bregx ? operation->number2 : 0);
    } else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
        *value = state->registers[atom - DW_OP_breg0] + operation->number;
    } else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
        *value = atom - DW_OP_lit0;
    } else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
        *value = operation->number;
    } else {
        return false;
    }
    return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left <<= right & 63;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

/* It knows what compilers, linkers and the C library use. */
static bool evaluate(const State *state, Expression expression, uint64_t *result)
{
    uint64_t values[EXPRESSION_DEPTH];
    size_t depth = 0;
    for (size_t i = 0; i < expression.count; i++) {
        const Dwarf_Op *operation = &expression.operations[i];
        bool is_done = true;
        if (depth > 0 && operation->atom == DW_OP_plus_uconst) {
            values[depth - 1] += operation->number;
        } else if (depth < EXPRESSION_DEPTH && produce(state, operation, &values[depth])) {
            depth++;
        } else if (depth > 0 && operation->atom == DW_OP_deref) {
            is_done = read_stack(state, values[depth - 1], &values[depth - 1]);
        } else if (operation->atom != DW_OP_stack_value) {
            is_done = depth > 1 && combine(operation->atom, &values[depth - 2], values[depth - 1]);
            depth--;
        }
        if (!is_done) {
            return false;
        }
    }
    *result = depth > 0 ? values[depth - 1] : 0;
    return depth > 0;
}

/* False leaves the value as it is. */
static bool restore(const State *state, Expression saved, uint64_t *value)
{
    uint64_t result = 0;
    if (saved.count == 0 || !evaluate(state, saved, &result)) {
        return saved.count == 0;
    }
    const uint8_t last = saved.operations[saved.count - 1].atom;
    if (last == DW_OP_stack_value || last == DW_OP_regx) {
        *value = result;
        return true;
    }
    return read_stack(state, result, value);
}

static Expression keep(Arena *arena, const Dwarf_Op *operations, size_t count)
{
    return (Expression){
        arena_keep(arena, g_memdup2(operations, count * sizeof *operations), g_free), count};
}

/* Code without rules, such as a JIT compiler's, usually has a frame pointer. */
static void assume_frame_pointer(const Unwinder *unwinder, UnwindRule *rule)
{
    const uint8_t pointer = unwinder->machine->followed[1];
    const Dwarf_Op above[] = {{.atom = DW_OP_bregx, .number = pointer, .number2 = 16},
                              {.atom = DW_OP_bregx, .number = pointer, .number2 = 8},
                              {.atom = DW_OP_bregx, .number = pointer}};
    rule->frame = keep(unwinder->arena, &above[0], 1);
    rule->saved[0] = keep(unwinder->arena, &above[1], 1);
    rule->saved[1] = keep(unwinder->arena, &above[2], 1);
}

/* Go has its rules among its debug information. The caller frees them. */
static Dwarf_Frame *look_up(const Module *module, uint64_t address)
{
    Dwarf_Frame *frame = NULL;
    if (module->binary == NULL || dwarf_cfi_addrframe(module->rules, address, &frame) == 0) {
        return frame;
    }
    return elf_file_find_section(module->binary->file, ".debug_frame", NULL) &&
                   dwarf_cfi_addrframe(dwarf_getcfi(binary_dwarf(module->binary)), address,
                                       &frame) == 0
               ? frame
               : NULL;
}

static const UnwindRule *find_rule(const Unwinder *unwinder, const Site *site)
{
    UnwindRule *rule = arena_array(unwinder->arena, UnwindRule, 1);
    Dwarf_Frame *frame = look_up(site->module, modules_open(unwinder->modules, site));
    Dwarf_Op room[3], *operations = NULL;
    size_t count = 0;
    if (frame == NULL || dwarf_frame_cfa(frame, &operations, &count) != 0) {
        assume_frame_pointer(unwinder, rule);
        free(frame);
        return rule;
    }
    rule->frame = keep(unwinder->arena, operations, count);
    dwarf_frame_info(frame, NULL, NULL, &rule->is_signal);
    for (size_t i = 0; i < FOLLOWED; i++) {
        if (dwarf_frame_register(frame, unwinder->machine->followed[i], room, &operations,
                                 &count) == 0) {
            rule->saved[i] = keep(unwinder->arena, operations, count);
            rule->is_outermost |= i == 0 && count == 0 && operations != NULL;
        }
    }
    free(frame);
    return rule;
}

/* A function's last instructions have taken registers off the stack, where its rules still look
 * for them. Those are back in place, so only the return address must be found. */
static bool step(const Machine *machine, const UnwindRule *rule, State *state)
{
    uint64_t *registers = state->registers;
    if (rule->is_outermost || !evaluate(state, rule->frame, &state->frame) ||
        state->frame < registers[machine->sp]) {
        return false;
    }
    uint64_t values[FOLLOWED];
    for (size_t i = 0; i < FOLLOWED; i++) {
        values[i] = registers[machine->followed[i]];
        if (!restore(state, rule->saved[i], &values[i]) && i == 0) {
            return false;
        }
    }
    const uint64_t pc = values[0] & machine->address_mask;
    const bool has_moved = state->frame != registers[machine->sp] || pc != registers[machine->pc];
    for (size_t i = 0; i < FOLLOWED; i++) {
        registers[machine->followed[i]] = values[i];
    }
    registers[machine->sp] = state->frame;
    registers[machine->pc] = pc;
    return has_moved && pc != 0;
}

size_t unwind_sample(const Unwinder *unwinder, const Space *space, const PerfRecord *record,
                     Site **sites, size_t most)
{
    const Machine *machine = unwinder->machine;
    State state = {.stack = record->sample.stack};
    for (size_t bit = 0, next = 0; bit < REGISTER_COUNT; bit++) {
        if (record->event->settings.sample_regs_user >> bit & 1) {
            state.registers[machine->recorded[bit]] = perf_word(record->sample.registers, next++);
        }
    }
    state.stack_start = state.registers[machine->sp];
    size_t count = 0;
    /* A return address may be the next function's or line's, so the byte before it stands in. */
    for (bool has_called = false; count < most;) {
        Site *site =
            modules_site(unwinder->modules, space, state.registers[machine->pc] - has_called);
        if (site->module->kind == MODULE_NONE && count > 0) {
            break;
        }
        sites[count++] = site;
        site->rule = site->rule ?: find_rule(unwinder, site);
        if (!step(machine, site->rule, &state)) {
            break;
        }
        has_called = !site->rule->is_signal;
    }
    return count;
}
