#include "profile/names.h"
#include "fuzz.h"
#include "profile/analysis/categories.h"

/* The input is a symbol, and after a newline what a user typed. Demangling is libiberty's. */
FUZZ_TARGET(data, size)
{
    g_autofree char *text = g_strndup(size > 0 ? data : "", size);
    char *wanted = text;
    const char *name = strsep(&wanted, "\n");
    g_autofree char *normalized = name_normalize(name);
    g_assert(strlen(normalized) <= strlen(name));
    g_autofree char *path = name_path(normalized);
    builtin_category(normalized, path, false);
    name_matches(wanted != NULL ? wanted : name, normalized);
}
