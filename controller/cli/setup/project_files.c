#include "cli/setup/recipe.h"

#include "base/text/text.h"

/* Other people's code, and data. */
#define FOREIGN "(^|/)(\\.[^/]+|node_modules|vendor|third[-_]party|testdata|site-packages)/"

GPtrArray *project_files(Arena *arena, const char *folder)
{
    GPtrArray *files = arena_list(arena);
    g_autoptr(GPtrArray) names = tree_list(folder);
    for (guint i = 0; i < names->len; i++) {
        if (g_utf8_validate(names->pdata[i], -1, NULL)) {
            g_ptr_array_add(files, arena_text(arena, names->pdata[i]));
        }
    }
    return files;
}

bool project_has(const Project *project, const char *name)
{
    return g_file_test(arena_path(project->arena, project->folder, name), G_FILE_TEST_EXISTS);
}

char *project_read(const Project *project, const char *name)
{
    g_autofree char *path = g_build_filename(project->folder, name, NULL);
    char *text = NULL;
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) && g_file_get_contents(path, &text, NULL, NULL)
               ? text
               : g_strdup("");
}

GPtrArray *project_find(const Project *project, const char *path, const char *text)
{
    GPtrArray *found = arena_list(project->arena);
    g_autoptr(GRegex) wanted = g_regex_new(path, G_REGEX_RAW, 0, NULL);
    for (guint i = 0; i < project->files->len; i++) {
        char *name = project->files->pdata[i];
        if (g_regex_match(wanted, name, 0, NULL) && !text_matches(FOREIGN, name)) {
            g_autofree char *content = text != NULL ? project_read(project, name) : NULL;
            if (text == NULL || text_matches(text, content)) {
                g_ptr_array_add(found, name);
            }
        }
    }
    return found;
}

bool project_mentions(const Project *project, const char *path, const char *text)
{
    return project_find(project, path, text)->len > 0;
}

bool project_wants_benchmarks(const Project *project)
{
    const Draft *given = project->given;
    return given->run == NULL && given->service == NULL && given->binary == NULL;
}
