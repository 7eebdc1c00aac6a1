#include "tasks/measure/clues.h"

#include "base/arena.h"
#include "base/text/text.h"

#include <inttypes.h>
#include <string.h>

/* A decimal number, perhaps grouped or with a fraction, or a hexadecimal one. */
#define NUMBER_PATTERN                                                                             \
    "(?<![0-9A-Za-z])(?:-?\\d{1,3}(?:,\\d{3})+(?![\\d,])|-?\\d+\\.\\d+|-\\d+|(?:0[xX])?"           \
    "[0-9A-Fa-f]+)(?![0-9A-Za-z])"

enum {
    FEWEST_DIGITS = 6,
    DECISIVE_DIGITS = 10,
    FEWEST_DIFFERENT_DIGITS = 3,
    FEWEST_BIT_CHANGES = 4,
    /* Programs are full of small offsets, whose other bytes are all 00 or ff. */
    FEWEST_BUSY_BYTES = 4,
    DECISIVE_BUSY_BYTES = 6,
    WORD_HEX_DIGITS = 16,

    MOST_NUMBERS = 32,
    NUMBERS_WITHIN_BYTES = 64 << 10,
    MOST_PASSAGES = 16,
    PASSAGE_BYTES = 32,
    SHORTEST_PASSAGE = 12,
    FEWEST_DIFFERENT_BYTES = 8,
    PREFIXES = 1 << 16,
};

/* The ways in which source code or a compiled program may spell a number. */

typedef struct {
    const char *data;
    size_t size;      /* 4 or more */
    bool is_digits;   /* so it must not be the middle of a longer number */
    bool is_decisive; /* too long to turn up by chance */
} ClueForm;

typedef struct {
    Arena *arena;
    GArray *forms;
} Spelling;

static bool is_plain(const char *digits)
{
    const size_t length = strlen(digits);
    unsigned different = 0;
    for (size_t i = 0; i < length; i++) {
        different += digits[i] != '.' && memchr(digits, digits[i], i) == NULL;
    }
    return length < FEWEST_DIGITS + (strchr(digits, '.') != NULL) ||
           different < FEWEST_DIFFERENT_DIGITS ||
           (g_str_has_suffix(digits, "000") && length - strspn(digits, "0") < WORD_HEX_DIGITS) ||
           strstr("0123456789abcdef", digits) != NULL || strstr("1234567890", digits) != NULL;
}

static void add_digits(const Spelling *spelling, const char *digits)
{
    if (is_plain(digits)) {
        return;
    }
    ClueForm form = {digits, strlen(digits), true, strlen(digits) >= DECISIVE_DIGITS};
    g_array_append_val(spelling->forms, form);
    form.data = arena_keep(spelling->arena, g_ascii_strup(digits, -1), g_free);
    if (!g_str_equal(form.data, digits)) {
        g_array_append_val(spelling->forms, form);
    }
}

static void add_bytes(const Spelling *spelling, const void *bytes, size_t size)
{
    const guint8 *data = arena_keep(spelling->arena, g_memdup2(bytes, size), g_free);
    unsigned busy = 0;
    for (size_t i = 0; i < size; i++) {
        busy += data[i] != 0 && data[i] != UINT8_MAX;
    }
    const ClueForm form = {(const char *)data, size, false, busy >= DECISIVE_BUSY_BYTES};
    if (busy >= FEWEST_BUSY_BYTES) {
        g_array_append_val(spelling->forms, form);
    }
}

static void add_binary(const Spelling *spelling, uint64_t value)
{
    if (value <= UINT32_MAX || ~value <= INT32_MAX) {
        add_bytes(spelling, &(uint32_t){GUINT32_TO_LE((uint32_t)value)}, sizeof(uint32_t));
        add_bytes(spelling, &(uint32_t){GUINT32_TO_BE((uint32_t)value)}, sizeof(uint32_t));
        return;
    }
    const uint64_t as_two_words = value << 32 | value >> 32;
    add_bytes(spelling, &(uint64_t){GUINT64_TO_LE(value)}, sizeof value);
    add_bytes(spelling, &(uint64_t){GUINT64_TO_BE(value)}, sizeof value);
    add_bytes(spelling, &(uint64_t){GUINT64_TO_LE(as_two_words)}, sizeof value);
}

static bool is_mask(uint64_t value)
{
    return __builtin_popcountll(value ^ value >> 1) < FEWEST_BIT_CHANGES;
}

static void add_value(const Spelling *spelling, uint64_t value, bool is_negative)
{
    const char *decimal = arena_printf(spelling->arena, "%" PRIu64, value);
    if (is_plain(decimal) || is_mask(value)) {
        return;
    }
    add_digits(spelling, decimal);
    add_digits(spelling, arena_printf(spelling->arena, "%" PRIx64, value));
    add_binary(spelling, is_negative ? -value : value);
}

/* A long hash is kept as text, as bytes or as words, so each 64 bits of it stand for it. */
static void add_hexadecimal(const Spelling *spelling, const char *digits)
{
    const size_t length = strlen(digits);
    for (size_t at = 0; at == 0 || (at + WORD_HEX_DIGITS <= length && at < 128);
         at += WORD_HEX_DIGITS) {
        g_autofree char *word = g_strndup(digits + at, WORD_HEX_DIGITS);
        if (!is_plain(word)) {
            add_value(spelling, g_ascii_strtoull(word, NULL, 16), false);
        }
    }
    if (length > WORD_HEX_DIGITS) {
        add_digits(spelling, digits);
    }
}

/* Of ClueForm; empty for a number that is short, round or a bit mask. `number` is decimal, perhaps
 * with a sign, commas or a fraction, or hexadecimal of any length. */
static GArray *clue_forms_of_number(Arena *arena, const char *number)
{
    const Spelling spelling = {arena, arena_vector(arena, sizeof(ClueForm))};
    const bool is_negative = *number == '-';
    g_autoptr(GString) bare = g_string_ascii_down(g_string_new(number + is_negative));
    const bool is_grouped = g_string_replace(bare, ",", "", 0) > 0;
    const bool is_marked_hex = g_string_replace(bare, "0x", "", 1) > 0;
    const char *digits = arena_text(arena, bare->str);
    guint64 value = 0;
    const bool is_decimal =
        !is_marked_hex && g_ascii_string_to_unsigned(digits, 10, 0, UINT64_MAX, &value, NULL);
    if (is_plain(digits) || (is_decimal && is_mask(value))) {
        return spelling.forms;
    }
    if (is_decimal) {
        add_value(&spelling, value, is_negative);
    }
    if (strchr(digits, '.') != NULL) {
        add_digits(&spelling, digits);
    } else if (!is_negative && !is_grouped) {
        add_hexadecimal(&spelling, digits);
    }
    return spelling.forms;
}

static bool clue_form_is_at(const ClueForm *form, const char *data, size_t size, size_t at)
{
    const size_t end = at + form->size;
    if (end > size || memcmp(data + at, form->data, form->size) != 0) {
        return false;
    }
    if (!form->is_digits || form->is_decisive) {
        return true;
    }
    while (at > 0 && data[at - 1] == '0') {
        at--;
    }
    return (at == 0 || !g_ascii_isxdigit(data[at - 1])) &&
           (end == size || !g_ascii_isxdigit(data[end]));
}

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
    g_auto(GStrv) numbers =
        text_find_all(NUMBER_PATTERN, (Span){data, data + MIN(size, NUMBERS_WITHIN_BYTES)});
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **number = numbers; *number != NULL && clues->all->len < MOST_NUMBERS; number++) {
        if (g_hash_table_add(seen, *number)) {
            add_clue(clues, arena_text(clues->arena, *number),
                     clue_forms_of_number(clues->arena, *number));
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
