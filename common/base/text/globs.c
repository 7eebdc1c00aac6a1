#include "base/text/globs.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

char *globs_escape(const char *text)
{
    GString *escaped = g_string_new(NULL);
    for (; *text != '\0'; text++) {
        g_string_append(escaped, strchr("*?[]{}\\", *text) != NULL ? "\\" : "");
        g_string_append_c(escaped, *text);
    }
    return g_string_free(escaped, false);
}
