#include "loop/gates/name_shape.h"

#include <glib.h>
#include <string.h>

#define LOWER_CASE G_CSET_a_2_z "_"
#define WORD LOWER_CASE G_CSET_A_2_Z G_CSET_DIGITS

typedef bool Match(const char *a, size_t a_length, const char *b, size_t b_length);

/* Whether all is equal but for runs of the characters in `set`, and those match. */
static bool are_alike(const char *a, const char *b, const char *set, Match *match)
{
    for (;; a++, b++) {
        const size_t a_length = strspn(a, set);
        const size_t b_length = strspn(b, set);
        if ((a_length != b_length || memcmp(a, b, a_length) != 0) &&
            !match(a, a_length, b, b_length)) {
            return false;
        }
        a += a_length;
        b += b_length;
        if (*a != *b || *a == '\0') {
            return *a == *b;
        }
    }
}

static bool are_numbers(const char *a G_GNUC_UNUSED, size_t a_length, const char *b G_GNUC_UNUSED,
                        size_t b_length)
{
    return a_length > 0 && b_length > 0;
}

bool names_differ_in_numbers(const char *a, const char *b)
{
    return are_alike(a, b, G_CSET_DIGITS, are_numbers);
}

/* A random word lacks digits and capitals now and then, but two seldom do. One that is a number in
 * base 16 or 36 may be a digit short. */
static bool are_random(const char *a, size_t a_length, const char *b, size_t b_length)
{
    const int jumbled = (strspn(a, LOWER_CASE) < a_length) + (strspn(b, LOWER_CASE) < b_length);
    if (a_length == b_length) {
        return jumbled > 0;
    }
    g_autofree char *a_word = g_strndup(a, a_length);
    g_autofree char *b_word = g_strndup(b, b_length);
    return names_differ_in_numbers(a_word, b_word) ||
           (jumbled == 2 && (a_length == b_length + 1 || b_length == a_length + 1));
}

bool names_differ_by_chance(const char *a, const char *b)
{
    return are_alike(a, b, WORD, are_random);
}
