#include "profile/formats/perf/symbols.h"

#include "profile/formats/load.h"

#include <sys/utsname.h>

/* The last symbol without a size is taken to have this one. */
#define LAST_SIZE 4096

/* Of compiled code at one address, the last has replaced the others. */
#define JIT_BINDING STB_LOOS

static int by_address(gconstpointer left, gconstpointer right)
{
    const BinarySymbol *a = left;
    const BinarySymbol *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

void symbols_sort(GArray *symbols)
{
    for (unsigned i = 1; i < symbols->len; i++) {
        const BinarySymbol *symbol = &g_array_index(symbols, BinarySymbol, i);
        if (symbol->address < symbol[-1].address) {
            g_array_sort(symbols, by_address);
            return;
        }
    }
}

static bool is_better(const BinarySymbol *a, const BinarySymbol *b)
{
    const ptrdiff_t leads[] = {
        (a->size > 0) - (b->size > 0),
        (a->binding != STB_WEAK) - (b->binding != STB_WEAK),
        (a->binding == STB_GLOBAL) - (b->binding == STB_GLOBAL),
        (ptrdiff_t)strspn(b->name, "_") - (ptrdiff_t)strspn(a->name, "_"),
        (ptrdiff_t)strlen(a->name) - (ptrdiff_t)strlen(b->name),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(leads); i++) {
        if (leads[i] != 0) {
            return leads[i] > 0;
        }
    }
    return true;
}

const BinarySymbol *symbols_find(const GArray *symbols, uint64_t address)
{
    const BinarySymbol *all = (const BinarySymbol *)symbols->data;
    unsigned after = 0;
    for (unsigned high = symbols->len; after < high;) {
        const unsigned middle = after + (high - after) / 2;
        if (all[middle].address <= address) {
            after = middle + 1;
        } else {
            high = middle;
        }
    }
    if (after == 0) {
        return NULL;
    }
    const BinarySymbol *best = &all[after - 1];
    for (unsigned i = after - 1; i-- > 0 && all[i].address == best->address;) {
        best = best->binding != JIT_BINDING && is_better(&all[i], best) ? &all[i] : best;
    }
    const uint64_t size = best->size ?: after < symbols->len ? UINT64_MAX : LAST_SIZE;
    return address - best->address < size ? best : NULL;
}

/* Writable, so that names can end in place. Empty if it cannot be read. */
static Span read_list(Arena *arena, const char *path)
{
    GBytes *bytes = g_file_test(path, G_FILE_TEST_IS_REGULAR)
                        ? files_read(path, PROFILE_MAX_WHOLE, NULL)
                        : NULL;
    arena_keep(arena, bytes, (GDestroyNotify)g_bytes_unref);
    return span_of(bytes != NULL && g_bytes_get_size(bytes) > 0 ? g_bytes_get_data(bytes, NULL)
                                                                : "");
}

static const char *end_in_place(Span name)
{
    *(char *)name.end = '\0';
    return name.start;
}

char *symbols_cached_path(Arena *arena, const char *build_id, const char *name)
{
    return arena_printf(arena, "%s/.debug/.build-id/%.2s/%s/%s", g_get_home_dir(), build_id,
                        build_id + strnlen(build_id, 2), name);
}

/* "ffffffff81000000 T _text". Those who may not know the addresses see zeros. */
uint64_t symbols_add_kernel(Arena *arena, const PerfData *data, const char *anchor, GArray *symbols)
{
    struct utsname host = {0};
    uname(&host);
    const char *id = g_hash_table_lookup(data->build_ids, KERNEL_MODULE) ?: "";
    const bool is_running = data->release == NULL || g_str_equal(data->release, host.release);
    Span list = read_list(arena, is_running ? "/proc/kallsyms"
                                            : symbols_cached_path(arena, id, "kallsyms"));
    uint64_t anchored = 0;
    for (Span line; !span_is_empty(line = span_take_line(&list));) {
        BinarySymbol symbol = {0};
        span_take_hex(&line, &symbol.address);
        const Span type = span_take_word(&line);
        const Span name = span_take_word(&line);
        if (symbol.address != 0 && !span_is_empty(name) && strchr("tTwW", *type.start) != NULL) {
            symbol.name = end_in_place(name);
            symbol.binding = *type.start == 'T'   ? STB_GLOBAL
                             : *type.start == 't' ? STB_LOCAL
                                                  : STB_WEAK;
            anchored = g_str_equal(symbol.name, anchor) ? symbol.address : anchored;
            g_array_append_val(symbols, symbol);
        }
    }
    return anchored;
}

static bool take_hex_word(Span *line, uint64_t *number)
{
    Span word = span_take_word(line);
    span_take(&word, "0x");
    return span_take_hex(&word, number);
}

/* "7f3a10 1c0 Ledger::add" */
void symbols_add_jit(Arena *arena, const char *path, GArray *symbols)
{
    for (Span list = read_list(arena, path); !span_is_empty(list);) {
        Span line = span_take_line(&list);
        BinarySymbol symbol = {.binding = JIT_BINDING};
        if (take_hex_word(&line, &symbol.address) && take_hex_word(&line, &symbol.size)) {
            symbol.name = end_in_place(span_trim(line));
            g_array_append_val(symbols, symbol);
        }
    }
}
