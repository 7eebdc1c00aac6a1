#include "capture/runtimes/cpython.h"

#include "base/text/text.h"
#include "run/process/procfs.h"

#include <elfutils/libdwfl.h>
#include <string.h>
#include <unistd.h>

/* The memory may change while it is read, so every list and length has a bound. */
enum {
    MOST_THREADS = 4096,
    MOST_FRAMES = 4096,
    LONGEST_NAME = 4096,
    LONGEST_TABLE = 1 << 22,
    MOST_CODES = 200000,
};

/* Offsets that all known versions share, on 64-bit machines. */
enum {
    OBJECT_TYPE = 8,
    OBJECT_LENGTH = 16,
    BYTES_DATA = 32,
    TEXT_STATE = 32,
    THREAD_NEXT = 8,
    FRAME_INSTRUCTION = 56,
    FRAME_SIZE = 64,
    CODE_FILE = 112,
    CODE_NAME = 128,
    CODE_LINES = 136,
    CODE_SIZE = 144,

    /* From 3.13 on, the runtime's state begins with a table of offsets. */
    TABLE_FREE_THREADED = 16,
    TABLE_INTERPRETERS = 40,
    TABLE_NEXT_INTERPRETER = 64,
    TABLE_THREADS = 72,
};

typedef struct {
    unsigned minor;
    unsigned interpreters, next_interpreter, threads; /* all 0: see the table */
    unsigned thread_id, thread_frame;
    int inner_frame; /* where `thread_frame` leads to a _PyCFrame; otherwise -1 */
    unsigned frame_code, frame_caller;
    unsigned code_first_line, code_instructions;
    unsigned ascii_data, wide_data;
} Layout;

static const Layout layouts[] = {
    {11, 40, 0, 16, 160, 56, 8, 32, 48, 72, 184, 48, 72},
    {12, 40, 0, 72, 144, 56, 0, 0, 8, 68, 192, 40, 56},
    {13, 0, 0, 0, 160, 72, -1, 0, 8, 68, 200, 40, 56},
    {14, 0, 0, 0, 160, 72, -1, 0, 8, 68, 208, 40, 56},
};

/* A code object. Another may come to lie at its address, which `marks` then tell. */
typedef struct {
    uint64_t marks[4];
    FunctionId function; /* FUNCTION_NONE for the interpreter's own glue */
    bool is_part;        /* a comprehension or a lambda, which goes by its function's name */
    int first_line;
    GBytes *lines;
} Code;

struct CPython {
    pid_t pid;
    Fd memory;
    Layout layout;
    uint64_t runtime, version, code_type; /* addresses */
    Profile *profile;
    GHashTable *codes; /* by address */
};

static bool read_bytes(const CPython *python, uint64_t address, void *bytes, size_t length)
{
    return pread(python->memory, bytes, length, (off_t)address) == (ssize_t)length;
}

/* 0 if it cannot be read. */
static uint64_t read_word(const CPython *python, uint64_t address)
{
    uint64_t word = 0;
    return read_bytes(python, address, &word, sizeof word) ? word : 0;
}

static uint64_t word_at(const uint8_t *bytes, unsigned offset)
{
    uint64_t word = 0;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

static int find_symbols(Dwfl_Module *module, void **data G_GNUC_UNUSED, const char *path,
                        Dwarf_Addr start G_GNUC_UNUSED, void *context)
{
    CPython *python = context;
    const int count = text_matches("python[^/]*$", path) ? dwfl_module_getsymtab(module) : 0;
    for (int i = count > 0 ? dwfl_module_getsymtab_first_global(module) : 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address = 0;
        const char *name =
            dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL) ?: "";
        uint64_t *place = g_str_equal(name, "_PyRuntime")    ? &python->runtime
                          : g_str_equal(name, "Py_Version")  ? &python->version
                          : g_str_equal(name, "PyCode_Type") ? &python->code_type
                                                             : NULL;
        if (place != NULL && *place == 0 && symbol.st_shndx != SHN_UNDEF) {
            *place = address;
        }
    }
    return DWARF_CB_OK;
}

static int find_no_debug_file(Dwfl_Module *module G_GNUC_UNUSED, void **data G_GNUC_UNUSED,
                              const char *name G_GNUC_UNUSED, Dwarf_Addr base G_GNUC_UNUSED,
                              const char *path G_GNUC_UNUSED, const char *link G_GNUC_UNUSED,
                              GElf_Word sum G_GNUC_UNUSED, char **found G_GNUC_UNUSED)
{
    return -1;
}

static bool find_layout(CPython *python)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = find_no_debug_file};
    Dwfl *modules = dwfl_begin(&callbacks);
    if (dwfl_linux_proc_report(modules, python->pid) == 0) {
        dwfl_report_end(modules, NULL, NULL);
        dwfl_getmodules(modules, find_symbols, python, 0);
    }
    dwfl_end(modules);
    const uint64_t version = read_word(python, python->version) >> 16;
    Layout *layout = &python->layout;
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        *layout = version == (3 << 8 | layouts[i].minor) ? layouts[i] : *layout;
    }
    if (layout->minor != 0 && layout->interpreters == 0 &&
        read_word(python, python->runtime + TABLE_FREE_THREADED) == 0) {
        layout->interpreters = read_word(python, python->runtime + TABLE_INTERPRETERS);
        layout->next_interpreter = read_word(python, python->runtime + TABLE_NEXT_INTERPRETER);
        layout->threads = read_word(python, python->runtime + TABLE_THREADS);
    }
    return layout->interpreters != 0 && python->code_type != 0;
}

static void code_free(void *code)
{
    g_bytes_unref(((Code *)code)->lines);
    g_free(code);
}

CPython *cpython_open(pid_t pid, Profile *profile)
{
    CPython *python = g_new(CPython, 1);
    *python = (CPython){pid, procfs_open_memory(pid), .profile = profile,
                        .codes = g_hash_table_new_full(NULL, NULL, NULL, code_free)};
    if (python->memory < 0 || !find_layout(python)) {
        g_clear_pointer(&python, cpython_free);
    }
    return python;
}

void cpython_free(CPython *python)
{
    fd_close(&python->memory);
    g_hash_table_unref(python->codes);
    g_free(python);
}

bool cpython_threads(const CPython *python, GArray *threads)
{
    const Layout *layout = &python->layout;
    uint64_t interpreter = 0;
    g_array_set_size(threads, 0);
    if (!read_bytes(python, python->runtime + layout->interpreters, &interpreter,
                    sizeof interpreter)) {
        return false;
    }
    for (unsigned steps = 0; interpreter != 0 && steps < MOST_THREADS; steps++) {
        uint64_t state = read_word(python, interpreter + layout->threads);
        for (; state != 0 && steps < MOST_THREADS; steps++) {
            const PythonThread thread = {(pid_t)read_word(python, state + layout->thread_id),
                                         state};
            g_array_append_val(threads, thread);
            state = read_word(python, state + THREAD_NEXT);
        }
        interpreter = read_word(python, interpreter + layout->next_interpreter);
    }
    return true;
}

/* A str as UTF-8; empty if it cannot be read. */
static char *read_text(const CPython *python, uint64_t address)
{
    const uint64_t length = read_word(python, address + OBJECT_LENGTH);
    const uint64_t state = read_word(python, address + TEXT_STATE);
    const size_t width = state >> 2 & 7;
    const bool is_ascii = (state >> 6 & 1) != 0;
    const unsigned data = is_ascii ? python->layout.ascii_data : python->layout.wide_data;
    uint8_t units[LONGEST_NAME * sizeof(gunichar)];
    GString *text = g_string_new(NULL);
    const bool is_read = length <= LONGEST_NAME && width <= sizeof(gunichar) &&
                         read_bytes(python, address + data, units, length * width);
    for (size_t i = 0; is_read && i < length; i++) {
        gunichar character = 0;
        memcpy(&character, units + i * width, width);
        /* That is how Python holds a stray byte of a file's name. */
        if (character >= 0xdc80 && character <= 0xdcff) {
            g_string_append_c(text, (char)character);
        } else {
            g_string_append_unichar(text, character);
        }
    }
    return g_string_free(text, FALSE);
}

static GBytes *read_table(const CPython *python, uint64_t address)
{
    const size_t length = MIN(read_word(python, address + OBJECT_LENGTH), LONGEST_TABLE);
    void *table = g_malloc(length);
    return g_bytes_new_take(table,
                            read_bytes(python, address + BYTES_DATA, table, length) ? length : 0);
}

/* "shop/cart.py" gives "cart", and "shop/__init__.py" gives "shop". */
static char *module_name(const char *file)
{
    return text_find("([^/ .<>]+)(?:/__(?:init|main)__)?(?:\\.\\w+)?>?$", file) ?: g_strdup("code");
}

static void name_code(CPython *python, Code *code, const char *file, const char *qualified)
{
    g_autoptr(GString) name = g_string_new(qualified);
    g_string_replace(name, ".<locals>", "", 0);
    code->is_part = strchr(name->str, '<') != NULL && !g_str_equal(name->str, "<module>");
    g_string_truncate(name, strcspn(name->str, "<"));
    g_string_truncate(name, name->len - g_str_has_suffix(name->str, "."));
    g_autofree char *module = module_name(file);
    g_autofree char *symbol = name->len > 0 ? g_strdup_printf("%s.%s", module, name->str)
                                            : g_strdup_printf("%s (top level)", module);
    g_autofree char *link = g_strdup_printf("/proc/%d/cwd", python->pid);
    g_autofree char *folder = g_file_read_link(link, NULL);
    const bool is_file = *file != '<';
    g_autofree char *path = is_file ? g_canonicalize_filename(file, folder) : g_strdup(file);
    code->function = profile_intern_at(python->profile, symbol, NULL, g_str_hash(path));
    Function *function = &python->profile->functions[code->function];
    if (function->file == NULL || !code->is_part) {
        function->file = profile_text(python->profile, path);
        function->line = (uint32_t)code->first_line;
    }
}

/* NULL if no code object is there. */
static const Code *find_code(CPython *python, uint64_t address)
{
    uint8_t raw[CODE_SIZE];
    if (!read_bytes(python, address, raw, sizeof raw) ||
        word_at(raw, OBJECT_TYPE) != python->code_type) {
        return NULL;
    }
    Code fresh = {.function = FUNCTION_NONE,
                  .first_line = (int32_t)word_at(raw, python->layout.code_first_line)};
    const uint64_t marks[] = {word_at(raw, CODE_FILE), word_at(raw, CODE_NAME),
                              word_at(raw, CODE_LINES), (uint64_t)fresh.first_line};
    Code *code = g_hash_table_lookup(python->codes, GSIZE_TO_POINTER(address));
    if (code != NULL && memcmp(code->marks, marks, sizeof marks) == 0) {
        return code;
    }
    if (g_hash_table_size(python->codes) >= MOST_CODES) {
        g_hash_table_remove_all(python->codes);
    }
    memcpy(fresh.marks, marks, sizeof marks);
    fresh.lines = read_table(python, word_at(raw, CODE_LINES));
    g_autofree char *file = read_text(python, word_at(raw, CODE_FILE));
    g_autofree char *name = read_text(python, word_at(raw, CODE_NAME));
    if (*file != '\0' && !g_str_equal(file, "<shim>") && !g_str_equal(file, "__init__")) {
        name_code(python, &fresh, file, name);
    }
    code = g_memdup2(&fresh, sizeof fresh);
    g_hash_table_insert(python->codes, GSIZE_TO_POINTER(address), code);
    return code;
}

/* Six bits to a byte, the lowest first; the lowest of all is the sign. */
static int read_signed(const uint8_t *at, const uint8_t *end)
{
    unsigned value = 0;
    for (unsigned shift = 0; at < end && shift < 30; shift += 6, at++) {
        value |= (*at & 63U) << shift;
        if ((*at & 64) == 0) {
            break;
        }
    }
    return (value & 1) != 0 ? -(int)(value >> 1) : (int)(value >> 1);
}

/* By CPython's table of locations. An entry's first byte has the top bit, four bits for its form,
 * and three for the instructions that it covers. One without a line goes with the line before. */
static uint32_t line_of(const Code *code, int64_t instruction)
{
    enum {
        ONE_LINE_FIRST = 10,
        ONE_LINE_LAST = 12,
        NO_COLUMNS = 13,
        LONG = 14
    };
    size_t length = 0;
    const uint8_t *table = g_bytes_get_data(code->lines, &length);
    int64_t line = code->first_line;
    for (size_t at = 0; at < length && instruction >= 0; at++) {
        if ((table[at] & 128) != 0) {
            const int form = table[at] >> 3 & 15;
            line += form == NO_COLUMNS || form == LONG ? read_signed(table + at + 1, table + length)
                    : form >= ONE_LINE_FIRST && form <= ONE_LINE_LAST ? form - ONE_LINE_FIRST
                                                                      : 0;
            instruction -= (table[at] & 7) + 1;
        }
    }
    return (uint32_t)MAX(line, 0);
}

void cpython_stack(CPython *python, const PythonThread *thread, GArray *functions, GArray *lines)
{
    const Layout *layout = &python->layout;
    g_array_set_size(functions, 0);
    g_array_set_size(lines, 0);
    uint64_t frame = read_word(python, thread->state + layout->thread_frame);
    frame = layout->inner_frame >= 0 ? read_word(python, frame + layout->inner_frame) : frame;
    FunctionId part_of = FUNCTION_NONE;
    uint8_t raw[FRAME_SIZE];
    for (unsigned depth = 0; depth < MOST_FRAMES && read_bytes(python, frame, raw, sizeof raw);
         depth++, frame = word_at(raw, layout->frame_caller)) {
        /* From 3.14 on, the low bits are a tag. */
        const uint64_t address = word_at(raw, layout->frame_code) & ~(uint64_t)3;
        const Code *code = find_code(python, address);
        if (code == NULL || code->function == FUNCTION_NONE) {
            continue;
        }
        const int64_t offset =
            (int64_t)(word_at(raw, FRAME_INSTRUCTION) - address - layout->code_instructions);
        const LineId line = profile_line(python->profile, code->function,
                                         python->profile->functions[code->function].file,
                                         line_of(code, offset / 2));
        g_array_append_val(lines, line);
        g_array_append_vals(functions, &code->function, code->function != part_of);
        part_of = code->is_part ? code->function : FUNCTION_NONE;
    }
}
