#include "blob/entry_name.h"

#include <glib.h>

char *entry_name_clean(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    if (*path == '/' || g_strv_contains((const char *const *)parts, "..")) {
        return NULL;
    }
    GString *name = g_string_new(NULL);
    for (char **part = parts; *part != NULL; part++) {
        if (**part != '\0' && !g_str_equal(*part, ".")) {
            g_string_append(name, name->len > 0 ? "/" : "");
            g_string_append(name, *part);
        }
    }
    return g_string_free(name, FALSE);
}
