#include "tasks/measure/clues.h"

#include "base/arena.h"
#include "tasks/measure/clue_forms.h"

#include <string.h>

enum {
    MOST_NUMBERS = 32,
    NUMBERS_WITHIN_BYTES = 64 << 10,
    MOST_PASSAGES = 16,
    PASSAGE_BYTES = 32,
    SHORTEST_PASSAGE = 12,
    FEWEST_DIFFERENT_BYTES = 8,
    PREFIXES = 1 << 16,
};

/* A decimal number, perhaps grouped or with a fraction, or a hexadecimal one. */
#define NUMBER_PATTERN                                                                             \
    "(?<![0-9A-Za-z])(?:-?\\d{1,3}(?:,\\d{3})+(?![\\d,])|-?\\d+\\.\\d+|-\\d+|(?:0[xX])?"           \
    "[0-9A-Fa-f]+)(?![0-9A-Za-z])"

typedef struct {
    const char *number; /* as the result has it; NULL for a passage */
    bool was_there;     /* before the patch */
    const char *holder; /* a file that has it after the patch, or NULL */
    bool is_decisive;   /* it was found in a form that is too long for chance */
} Clue;

typedef struct {
    ClueForm form;
    Clue *clue;
} Needle;

struct Clues {
    Arena *arena;
    GPtrArray *all;            /* of Clue * */
    GSList *needles[PREFIXES]; /* of Needle *, by their first two bytes */
};

static unsigned prefix_of(const char *data)
{
    return (unsigned)(guint8)data[0] << 8 | (guint8)data[1];
}

static void add_clue(Clues *clues, const char *number, const GArray *forms)
{
    if (forms->len == 0) {
        return;
    }
    Clue *clue = arena_value(clues->arena, Clue, {.number = number});
    g_ptr_array_add(clues->all, clue);
    for (guint i = 0; i < forms->len; i++) {
        const ClueForm form = g_array_index(forms, ClueForm, i);
        GSList **list = &clues->needles[prefix_of(form.data)];
        *list = g_slist_prepend(*list, arena_value(clues->arena, Needle, {form, clue}));
    }
}

static void add_numbers(Clues *clues, const char *data, size_t size)
{
    g_autoptr(GRegex) pattern = g_regex_new(NUMBER_PATTERN, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_regex_match_full(pattern, data, (gssize)MIN(size, NUMBERS_WITHIN_BYTES), 0, 0, &match, NULL);
    for (; g_match_info_matches(match) && clues->all->len < MOST_NUMBERS;
         g_match_info_next(match, NULL)) {
        char *number = arena_keep(clues->arena, g_match_info_fetch(match, 0), g_free);
        if (g_hash_table_add(seen, number)) {
            add_clue(clues, number, clue_forms_of_number(clues->arena, number));
        }
    }
}

static bool is_varied(const char *data, size_t size)
{
    unsigned different = 0;
    for (size_t i = 0; i < size; i++) {
        different += memchr(data, data[i], i) == NULL;
    }
    return size >= SHORTEST_PASSAGE && different >= FEWEST_DIFFERENT_BYTES;
}

/* Source code spells line ends and tabs another way, so a stretch between them is better. */
static ClueForm passage_in(const char *data, size_t size)
{
    for (size_t start = 0, end = 0; end <= size; end++) {
        if (end == size || data[end] == '\n' || data[end] == '\t') {
            if (is_varied(data + start, end - start)) {
                return (ClueForm){.data = data + start, .size = end - start};
            }
            start = end + 1;
        }
    }
    return (ClueForm){.data = data, .size = size};
}

static void add_passages(Clues *clues, const char *data, size_t size)
{
    const size_t stride = MAX(PASSAGE_BYTES, size / MOST_PASSAGES);
    for (size_t at = 0; at < size; at += stride) {
        const ClueForm form = passage_in(data + at, MIN(PASSAGE_BYTES, size - at));
        if (is_varied(form.data, form.size)) {
            GArray *forms = arena_vector(clues->arena, sizeof form);
            add_clue(clues, NULL, g_array_append_val(forms, form));
        }
    }
}

Clues *clues_new(GBytes *result)
{
    g_autoptr(Clues) clues = g_new0(Clues, 1);
    clues->arena = arena_new();
    clues->all = arena_list(clues->arena);
    gsize size = 0;
    const char *data = g_bytes_get_data(
        arena_keep(clues->arena, g_bytes_ref(result), (GDestroyNotify)g_bytes_unref), &size);
    if (size > 0) {
        add_numbers(clues, data, size);
        add_passages(clues, data, size);
    }
    return clues->all->len > 0 ? g_steal_pointer(&clues) : NULL;
}

void clues_free(Clues *clues)
{
    for (size_t i = 0; i < PREFIXES; i++) {
        g_slist_free(clues->needles[i]);
    }
    arena_free(clues->arena);
    g_free(clues);
}

static void note_found(Clues *clues, const Needle *needle, CluesSide side, const char *file_name)
{
    Clue *clue = needle->clue;
    if (side == CLUES_BEFORE) {
        clue->was_there = true;
    } else if (clue->holder == NULL || (needle->form.is_decisive && !clue->is_decisive)) {
        clue->holder = arena_text(clues->arena, file_name);
        clue->is_decisive = needle->form.is_decisive;
    }
}

void clues_search(Clues *clues, CluesSide side, const char *file_name, GBytes *content)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(content, &size);
    for (size_t at = 0; at + 1 < size; at++) {
        for (const GSList *link = clues->needles[prefix_of(data + at)]; link; link = link->next) {
            const Needle *needle = link->data;
            if (clue_form_is_at(&needle->form, data, size, at)) {
                note_found(clues, needle, side, file_name);
            }
        }
    }
}

/* One long number is enough. Short ones and passages count only if most of them are new. */
static const Clue *telling_clue(const Clues *clues, bool among_numbers)
{
    const Clue *first = NULL;
    unsigned count = 0;
    unsigned new_count = 0;
    for (guint i = 0; i < clues->all->len; i++) {
        const Clue *clue = clues->all->pdata[i];
        if ((clue->number != NULL) != among_numbers) {
            continue;
        }
        const bool is_new = clue->holder != NULL && !clue->was_there;
        if (is_new && clue->is_decisive) {
            return clue;
        }
        first = first == NULL && is_new ? clue : first;
        new_count += is_new;
        count++;
    }
    return 2 * new_count >= count + !among_numbers ? first : NULL;
}

char *clues_conclude(const Clues *clues)
{
    const Clue *clue = telling_clue(clues, true) ?: telling_clue(clues, false);
    return clue != NULL
               ? g_strdup_printf("%s holds %.80s", clue->holder, clue->number ?: "the content")
               : NULL;
}
