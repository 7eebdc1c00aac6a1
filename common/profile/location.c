#include "profile/location.h"

#include <string.h>

char *function_location(const Function *function)
{
    const char *file = function->file;
    if (file != NULL && g_str_has_prefix(file, "/rustc/") && strstr(file, "/library/") != NULL) {
        file = strstr(file, "/library/") + 1;
    }
    return file != NULL && function->line > 0 ? g_strdup_printf("%s:%u", file, function->line)
                                              : g_strdup(file);
}
