#include "project/snapshot.h"

#include "base/log.h"
#include "base/process.h"
#include "base/text/text.h"
#include "blob/archive.h"
#include "project/git/checkout.h"
#include "project/program.h"
#include "project/shell_paths.h"
#include "wire/workloads.h"

#include <string.h>
#include <unistd.h>

enum {
    PATHS_NAMED = 3
};

static bool is_at_or_below(const char *path, const char *other)
{
    return g_str_has_prefix(path, other) &&
           (path[strlen(other)] == '\0' || path[strlen(other)] == '/');
}

/* Whether `path` holds, lies in or matches `listed`. */
static bool overlaps(const char *path, const char *listed)
{
    g_autofree char *one = g_canonicalize_filename(path, "/");
    g_autofree char *other = g_canonicalize_filename(listed, "/");
    return is_at_or_below(one, other) || is_at_or_below(other, one) ||
           text_matches_glob(other, one);
}

static bool comes_with_run(const Pb__Config *config, const char *path)
{
    bool comes = config_builds_binary(config) && overlaps(path, config->build->binary);
    for (size_t i = 0; i < config->build->n_outputs; i++) {
        comes = comes || overlaps(path, config->build->outputs[i]);
    }
    for (size_t i = 0; i < config->benchmark->n_fixtures; i++) {
        comes = comes || overlaps(path, config->benchmark->fixtures[i]->name);
    }
    for (size_t i = 0; i < config->behavior->n_files; i++) {
        comes = comes || overlaps(path, config->behavior->files[i]);
    }
    return comes;
}

/* An input that git ignores is no uncommitted change, and the program would only say that it finds
 * no such file. `benchmark.prepare` may make anything. */
static void note_lacking_inputs(const ConfigFile *file, const char *exported, GPtrArray *notes)
{
    const Pb__Benchmark *benchmark = file->config->benchmark;
    g_autofree char *own = g_build_filename(file->top, file->config->folder, NULL);
    g_autofree char *lines = g_strjoin(
        "\n", benchmark->run, benchmark->service ? benchmark->service->command : NULL, NULL);
    g_auto(GStrv) paths = shell_paths_lacking(benchmark->prepare ? NULL : lines, own, exported);
    for (char **path = paths; *path != NULL; path++) {
        if (!comes_with_run(file->config, *path)) {
            g_ptr_array_add(notes, g_strdup_printf("The benchmark names %s, which is not in the "
                                                   "commit. If a run reads it, commit it, or list "
                                                   "it under `benchmark.fixtures`.",
                                                   *path));
        }
    }
}

char *snapshot_pack_files(const ConfigFile *file, const char *commit, const char *scratch,
                          BlobStore *blobs, GPtrArray *notes, GError **error)
{
    g_autoptr(Scratch) top = scratch_new(scratch, error);
    if (top == NULL || !checkout_export_files(file->top, commit, top, notes, error)) {
        return NULL;
    }
    g_autofree char *folder = g_build_filename(top, file->config->folder, NULL);
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR)) {
        error_set(error, ERROR_INPUT,
                  "commit %.12s has nothing in %s, where the commands run; commit that folder",
                  commit, file->config->folder);
        return NULL;
    }
    note_lacking_inputs(file, folder, notes);
    return arena_keep(file->arena, blob_pack_folder(blobs, top, error), g_free);
}

/* A link is shipped as a link, so one with an absolute target leads out of the run's copy. */
static void note_absolute_link(const Pb__Fixture *fixture, GPtrArray *notes)
{
    const Process find = {
        .argv = ARGV("find", "-H", fixture->source, "-lname", "/*", "-print", "-quit")};
    g_autofree char *link = process_text(&find, NULL);
    if (link != NULL && *link != '\0') {
        g_ptr_array_add(notes, g_strdup_printf("The fixture `%s` holds the absolute link %s. What "
                                               "that leads to is neither shipped nor restored, and "
                                               "runs may change it.",
                                               fixture->name, link));
    }
}

bool snapshot_pack_fixtures(const ConfigFile *file, BlobStore *blobs, GPtrArray *notes,
                            GError **error)
{
    g_autoptr(GPtrArray) fixtures = workloads_fixtures(file->config);
    g_autoptr(GHashTable) packed = g_hash_table_new(g_str_hash, g_str_equal); /* by source */
    for (guint i = 0; i < fixtures->len; i++) {
        Pb__Fixture *fixture = fixtures->pdata[i];
        fixture->blob = g_hash_table_lookup(packed, fixture->source);
        if (fixture->blob != NULL) {
            continue;
        }
        if (access(fixture->source, R_OK) != 0) {
            return error_set(error, ERROR_INPUT, "cannot read %s, the fixture `%s`",
                             fixture->source, fixture->name);
        }
        note_absolute_link(fixture, notes);
        log_progress(arena_printf(file->arena, "Packing the fixture %s", fixture->name));
        fixture->blob =
            arena_keep(file->arena, blob_pack_as(blobs, fixture->source, "fixture", error), g_free);
        if (fixture->blob == NULL) {
            return error_prefix(error, "the fixture `%s`: ", fixture->name);
        }
        g_hash_table_insert(packed, fixture->source, fixture->blob);
    }
    return true;
}

/* The config, the patches and the fixtures are read from where they lie, committed or not. */
static bool is_read_in_place(const ConfigFile *file, const char *relative)
{
    g_autofree char *path = g_build_filename(file->top, relative, NULL);
    g_autofree char *folder = g_path_get_dirname(file->path);
    const Pb__Config *config = file->config;
    g_autofree char *patches =
        config->patches ? g_canonicalize_filename(config->patches, folder) : NULL;
    bool found = g_str_equal(path, file->path) ||
                 (patches != NULL && is_at_or_below(path, patches) &&
                  (g_str_has_suffix(path, ".patch") || g_str_has_suffix(path, ".diff")));
    g_autoptr(GPtrArray) fixtures = workloads_fixtures(config);
    for (guint i = 0; i < fixtures->len; i++) {
        found = found || is_at_or_below(path, ((const Pb__Fixture *)fixtures->pdata[i])->source);
    }
    return found;
}

bool snapshot_note_uncommitted(const ConfigFile *file, GPtrArray *notes, GError **error)
{
    g_auto(GStrv) paths = checkout_uncommitted(file->top, error);
    g_autoptr(GString) named = g_string_new(NULL);
    unsigned count = 0;
    for (char **path = paths; paths != NULL && *path != NULL; path++) {
        if (!is_read_in_place(file, *path) && count++ < PATHS_NAMED) {
            g_string_append_printf(named, "%s%s", count > 1 ? ", " : "", *path);
        }
    }
    if (count > PATHS_NAMED) {
        g_string_append_printf(named, " and %u more", count - PATHS_NAMED);
    }
    if (count > 0) {
        g_ptr_array_add(
            notes, g_strdup_printf("There are uncommitted changes, which are not measured: %s.",
                                   named->str));
    }
    return paths != NULL;
}
