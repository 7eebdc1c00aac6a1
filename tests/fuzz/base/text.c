#include "base/text/text.h"
#include "fuzz.h"

enum {
    COLUMNS = 10
};

FUZZ_TARGET(data, size)
{
    GError *error = NULL;
    g_autofree char *decoded = text_decode(data, size, &error);
    if (fuzz_check(decoded != NULL, &error)) {
        g_assert(g_utf8_validate(decoded, -1, NULL) && strchr(decoded, '\r') == NULL);
    }
    g_autofree char *printable = text_printable(data, (gssize)size);
    g_assert(g_utf8_validate(printable, -1, NULL) && strpbrk(printable, "\x1b\r\b") == NULL);
    g_autofree char *shortened = text_shorten(printable, COLUMNS);
    g_assert(text_width(shortened) <= COLUMNS);
}
