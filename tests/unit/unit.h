/* cmocka with the headers that it needs first, and shorthands for GLib. */
#pragma once

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        const char *whole = (text);                                                                \
        if (whole == NULL || strstr(whole, part) == NULL) {                                        \
            fail_msg("'%s' is not in '%s'", part, whole != NULL ? whole : "(null)");               \
        }                                                                                          \
    } while (0)

#define assert_no_error(error)                                                                     \
    do {                                                                                           \
        if ((error) != NULL) {                                                                     \
            fail_msg("%s", (error)->message);                                                      \
        }                                                                                          \
    } while (0)
