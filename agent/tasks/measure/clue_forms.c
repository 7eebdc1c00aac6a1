#include "tasks/measure/clue_forms.h"

#include <inttypes.h>
#include <string.h>

enum {
    FEWEST_DIGITS = 6,
    DECISIVE_DIGITS = 10,
    FEWEST_DIFFERENT_DIGITS = 3,
    FEWEST_BIT_CHANGES = 4,
    /* Programs are full of small offsets, whose other bytes are all 00 or ff. */
    FEWEST_BUSY_BYTES = 4,
    DECISIVE_BUSY_BYTES = 6,
    WORD_HEX_DIGITS = 16,
};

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

GArray *clue_forms_of_number(Arena *arena, const char *number)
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

bool clue_form_is_at(const ClueForm *form, const char *data, size_t size, size_t at)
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
