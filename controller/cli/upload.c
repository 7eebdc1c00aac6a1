#include "cli/upload.h"

#include "base/log.h"
#include "blob/archive.h"
#include "project/checkout.h"
#include "project/git.h"
#include "project/tools.h"

#include <string.h>
#include <unistd.h>

enum {
    PATHS_NAMED = 3
};

typedef struct {
    Client *client;
    const ConfigFile *file;
    Arena *arena;
    GPtrArray *notes;
} Upload;

ConfigFile *upload_check_project(const char *path, GError **error)
{
    g_autoptr(ConfigFile) file = config_load(path, error);
    if (file == NULL || !tools_check(file, error)) {
        return NULL;
    }
    if (file->top == NULL) {
        error_set(error, ERROR_INPUT,
                  "%s is not in a git repository; run `git init`, and commit the source",
                  file->path);
        return NULL;
    }
    return g_steal_pointer(&file);
}

/* Takes the name that a packing function returned. */
static char *send_blob(const Upload *upload, char *blob, GError **error)
{
    arena_keep(upload->arena, blob, g_free);
    return blob != NULL && client_upload(upload->client, blob, error) ? blob : NULL;
}

static char *send_files(const Upload *upload, const char *commit, GError **error)
{
    const ConfigFile *file = upload->file;
    g_autoptr(Scratch) scratch = scratch_new(client_scratch(upload->client), error);
    if (scratch == NULL ||
        !checkout_export_files(file->top, commit, scratch, upload->notes, error)) {
        return NULL;
    }
    g_autofree char *folder = g_build_filename(scratch, file->config->folder, NULL);
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR)) {
        error_set(error, ERROR_INPUT,
                  "commit %.12s has nothing in %s, where the commands run; commit that folder",
                  commit, file->config->folder);
        return NULL;
    }
    return send_blob(upload, blob_pack_folder(client_blobs(upload->client), scratch, error), error);
}

static char *send_pack(const Upload *upload, const char *commit, GError **error)
{
    g_autofree char *path = g_build_filename(client_scratch(upload->client), "pack", NULL);
    if (!checkout_export_pack(upload->file->top, commit, path, error)) {
        return NULL;
    }
    return send_blob(upload, blob_store_put_file(client_blobs(upload->client), path, error), error);
}

static Pb__Snapshot *send_snapshot(const Upload *upload, const char *commit, GError **error)
{
    Pb__Snapshot *snapshot = arena_value(upload->arena, Pb__Snapshot, PB__SNAPSHOT__INIT);
    snapshot->commit = (char *)commit;
    snapshot->tree = send_files(upload, commit, error);
    return snapshot->tree != NULL ? snapshot : NULL;
}

static bool send_fixtures(const Upload *upload, GError **error)
{
    const Pb__Benchmark *benchmark = upload->file->config->benchmark;
    for (size_t i = 0; i < benchmark->n_fixtures; i++) {
        Pb__Fixture *fixture = benchmark->fixtures[i];
        if (access(fixture->source, R_OK) != 0) {
            return error_set(error, ERROR_INPUT, "cannot read %s, the fixture `%s`",
                             fixture->source, fixture->name);
        }
        fixture->blob = send_blob(
            upload, blob_pack_as(client_blobs(upload->client), fixture->source, "fixture", error),
            error);
        if (fixture->blob == NULL) {
            return error_prefix(error, "the fixture `%s`: ", fixture->name);
        }
    }
    return true;
}

static bool is_at_or_below(const char *path, const char *other)
{
    return g_str_has_prefix(path, other) &&
           (path[strlen(other)] == '\0' || path[strlen(other)] == '/');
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
    for (size_t i = 0; i < config->benchmark->n_fixtures; i++) {
        found = found || is_at_or_below(path, config->benchmark->fixtures[i]->source);
    }
    return found;
}

static bool note_uncommitted(const Upload *upload, GError **error)
{
    g_auto(GStrv) paths = checkout_uncommitted(upload->file->top, error);
    g_autoptr(GString) named = g_string_new(NULL);
    unsigned count = 0;
    for (char **path = paths; paths != NULL && *path != NULL; path++) {
        if (!is_read_in_place(upload->file, *path) && count++ < PATHS_NAMED) {
            g_string_append_printf(named, "%s%s", count > 1 ? ", " : "", *path);
        }
    }
    if (count > PATHS_NAMED) {
        g_string_append_printf(named, " and %u more", count - PATHS_NAMED);
    }
    if (count > 0) {
        g_ptr_array_add(
            upload->notes,
            g_strdup_printf("There are uncommitted changes, which are not measured: %s.",
                            named->str));
    }
    return paths != NULL;
}

static bool send_commits(const Upload *upload, Pb__CreateSession *request, const char *commit,
                         const char *contender, GError **error)
{
    request->baseline = send_snapshot(upload, commit, error);
    if (request->baseline == NULL) {
        return false;
    }
    if (contender != NULL) {
        request->contender = send_snapshot(upload, contender, error);
        return request->contender != NULL;
    }
    request->baseline->pack = send_pack(upload, commit, error);
    return request->baseline->pack != NULL;
}

static char *author_detail(const Upload *upload, const char *variable, const char *setting)
{
    char *value = g_getenv(variable) != NULL ? g_strdup(g_getenv(variable))
                                             : checkout_setting(upload->file->top, setting);
    arena_keep(upload->arena, value, g_free);
    return value != NULL && *value != '\0' ? value : NULL;
}

const Pb__SessionFacts *upload_session(Client *client, const ConfigFile *file, const char *commit,
                                       const char *contender, GError **error)
{
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < file->warnings->len; i++) {
        g_ptr_array_add(notes, g_strdup(file->warnings->pdata[i]));
    }
    const Upload upload = {client, file, file->arena, notes};
    Pb__CreateSession request = PB__CREATE_SESSION__INIT;
    log_progress("Uploading the source");
    if (!note_uncommitted(&upload, error) ||
        !send_commits(&upload, &request, commit, contender, error) ||
        !send_fixtures(&upload, error)) {
        return NULL;
    }
    g_autoptr(GBytes) environment = git_join_records((const char *const *)environ);
    request.session = arena_printf(upload.arena, "%08x", g_random_int());
    request.repository = file->top;
    request.config = file->config;
    request.has_environment = true;
    request.environment.data = (uint8_t *)g_bytes_get_data(environment, &request.environment.len);
    request.author_name = author_detail(&upload, "GIT_AUTHOR_NAME", "user.name");
    request.author_email = author_detail(&upload, "GIT_AUTHOR_EMAIL", "user.email");
    request.n_notes = notes->len;
    request.notes = (char **)notes->pdata;
    if (client_ask(client, REQUEST(CREATE_SESSION, create_session, &request), error) == NULL) {
        return NULL;
    }
    for (guint i = 0; i < notes->len; i++) {
        log_warning("%s", (const char *)notes->pdata[i]);
    }
    return client_find_session(client, request.session, error);
}
