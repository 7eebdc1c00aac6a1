#include "workspace/dependency_files.h"

#include "workspace/folder_copy.h"
#include "workspace/tree_list.h"

#include <string.h>

#define ENDINGS "\\.(d|ninja_deps|Po|Plo)$"

static bool file_mentions(const char *path, const char *name)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    const char *text = file != NULL ? g_mapped_file_get_contents(file) : NULL;
    const char *end = text != NULL ? text + g_mapped_file_get_length(file) : NULL;
    for (const char *at = text;
         at != NULL && (at = memmem(at, (size_t)(end - at), name, strlen(name))) != NULL; at++) {
        if (at == text || !g_ascii_isalnum(at[-1])) {
            return true;
        }
    }
    return false;
}

void dependency_files_clear(DependencyFiles *lists)
{
    g_clear_pointer(&lists->paths, g_ptr_array_unref);
}

static GPtrArray *find_dependency_files(const char *built)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GRegex) wanted = g_regex_new(ENDINGS, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    g_autoptr(GPtrArray) files = tree_list(built);
    for (unsigned i = 0; i < files->len; i++) {
        if (g_regex_match(wanted, files->pdata[i], 0, NULL)) {
            g_ptr_array_add(paths, g_build_filename(built, files->pdata[i], NULL));
        }
    }
    return paths;
}

int64_t dependency_files_list_since(DependencyFiles *lists, const char *path)
{
    int64_t oldest_ns = INT64_MAX;
    g_autofree char *name = g_path_get_basename(path);
    lists->paths = lists->paths ?: find_dependency_files(lists->built);
    for (unsigned i = 0; i < lists->paths->len; i++) {
        const char *list = lists->paths->pdata[i];
        struct stat status;
        if (file_mentions(list, name) && stat(list, &status) == 0) {
            oldest_ns = MIN(oldest_ns, timespec_ns(status.st_mtim));
        }
    }
    return oldest_ns;
}
