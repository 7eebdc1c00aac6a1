#include "workspace/paths.h"

#include <string.h>

char *config_path(const Pb__Config *config, const char *path, GError **error)
{
    /* A top that no path can name, so that leaving it and coming back is noticed too. */
    static const char top[] = "/\n/";
    g_autofree char *folder = g_build_filename(top, config->folder, NULL);
    g_autofree char *full = g_canonicalize_filename(path, folder);
    if (!g_str_has_prefix(full, top)) {
        error_set(error, ERROR_INPUT, "%s is not inside the repository", path);
        return NULL;
    }
    return g_strdup(full + strlen(top));
}

char *path_within(const char *root, const char *relative, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(relative, root);
    size_t length = strlen(root);
    bool inside = strncmp(path, root, length) == 0 && path[length] == '/';
    for (char *slash = path + length; inside && (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        inside = !g_file_test(path, G_FILE_TEST_IS_SYMLINK);
        *slash = '/';
    }
    if (!inside) {
        error_set(error, ERROR_INPUT, "%s lies behind a link or outside the repository", relative);
        return NULL;
    }
    return g_steal_pointer(&path);
}
