#include "project/config/config.h"
#include "project/git/checkout.h"

#include "base/files.h"
#include "project/config/sections.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define CONFIG_NAME "perfctl.yaml"

enum {
    MAX_CONFIG_BYTES = 1000 * 1000,
};

static bool folder_has(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static char *config_in(const char *folder)
{
    const char *name = folder_has(folder, CONFIG_NAME)     ? CONFIG_NAME
                       : folder_has(folder, "perfctl.yml") ? "perfctl.yml"
                                                           : NULL;
    return name != NULL ? g_build_filename(folder, name, NULL) : NULL;
}

char *config_find(void)
{
    g_autofree char *folder = realpath(".", NULL);
    g_autofree char *nearest = folder != NULL ? config_in(folder) : NULL;
    if (nearest != NULL || folder == NULL) {
        return g_steal_pointer(&nearest);
    }
    while (!folder_has(folder, ".git")) {
        if (g_str_equal(folder, "/")) {
            return NULL;
        }
        g_autofree char *child = folder;
        folder = g_path_get_dirname(child);
        nearest = nearest != NULL ? nearest : config_in(folder);
    }
    return g_steal_pointer(&nearest);
}

static char *locate(const char *given, GError **error)
{
    char *path = given == NULL                            ? config_find()
                 : g_file_test(given, G_FILE_TEST_IS_DIR) ? config_in(given)
                                                          : g_strdup(given);
    if (path == NULL) {
        error_set(error, ERROR_INPUT,
                  "there is no " CONFIG_NAME
                  " in %s; name one with --config, or write one with `perfctl init`",
                  given != NULL ? given : "this folder, or above it in the repository");
    }
    return path;
}

static void find_repository(ConfigFile *file, const char *folder)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *top = checkout_find(folder, &cause);
    file->top = top != NULL ? arena_keep(file->arena, realpath(top, NULL), free) : NULL;
    if (file->top == NULL || !g_str_has_prefix(folder, file->top)) {
        file->top = NULL;
        file->why_no_top =
            cause != NULL
                ? arena_text(file->arena, cause->message)
                : arena_printf(file->arena, "%s is outside git's working tree %s", folder, top);
    }
}

/* Sets where the file is, and returns its folder. */
static const char *place(ConfigFile *file, const char *path, GError **error)
{
    g_autofree char *given_folder = g_path_get_dirname(path);
    char *folder = arena_keep(file->arena, realpath(given_folder, NULL), free);
    if (folder == NULL) {
        error_set(error, ERROR_INPUT, "cannot read %s: %s", path, g_strerror(errno));
        return NULL;
    }
    file->config->file_name = arena_keep(file->arena, g_path_get_basename(path), g_free);
    file->path =
        arena_keep(file->arena, g_build_filename(folder, file->config->file_name, NULL), g_free);
    find_repository(file, folder);
    char *below = file->top != NULL ? folder + strlen(file->top) : "";
    file->config->folder = below + (*below == '/');
    return folder;
}

Categories *config_categories(const Pb__Config *config)
{
    Categories *categories = categories_new();
    for (size_t i = 0; i < config->n_categories; i++) {
        const Pb__Category *category = config->categories[i];
        for (size_t j = 0; j < category->n_patterns; j++) {
            categories_add(categories, category->name, category->patterns[j]);
        }
    }
    return categories;
}

void config_file_free(ConfigFile *file)
{
    if (file != NULL) {
        arena_free(file->arena);
    }
}

/* Its bare name if it lies in the current folder. */
static const char *shown_name(const ConfigFile *file, const char *folder)
{
    g_autofree char *current = realpath(".", NULL);
    return g_strcmp0(current, folder) == 0 ? file->config->file_name : file->path;
}

static ConfigFile *load(const char *given, void (*read)(Setting top), GError **error)
{
    g_autofree char *path = locate(given, error);
    g_autoptr(GBytes) saved = path != NULL ? files_read(path, MAX_CONFIG_BYTES, error) : NULL;
    Arena *arena = arena_new();
    g_autoptr(ConfigFile) file =
        arena_value(arena, ConfigFile, {.warnings = arena_list(arena), .arena = arena});
    file->config = arena_value(arena, Pb__Config, PB__CONFIG__INIT);
    const char *folder = saved != NULL ? place(file, path, error) : NULL;
    if (folder == NULL) {
        return NULL;
    }
    Settings settings = {.file = file, .shown = shown_name(file, folder), .folder = folder};
    const Node *top = document_parse(file->arena, settings.shown, saved, error);
    if (top == NULL) {
        return NULL;
    }
    read((Setting){.settings = &settings, .name = "", .key = "", .line = 1, .value = top});
    if (settings.error != NULL) {
        g_propagate_error(error, settings.error);
        return NULL;
    }
    return g_steal_pointer(&file);
}

ConfigFile *config_load(const char *path, GError **error)
{
    return load(path, config_sections_read, error);
}

ConfigFile *config_load_categories(const char *path, GError **error)
{
    return load(path, config_sections_read_categories, error);
}
