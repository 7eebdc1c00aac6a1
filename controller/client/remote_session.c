#include "client/remote_session.h"

#include "local/home.h"
#include "project/git/ancestry.h"
#include "project/git/checkout.h"

#include <string.h>

void remote_session_describe_clone(Arena *arena, Pb__FindSession *find)
{
    find->client_host = (char *)g_get_host_name();
    GStrv commits = find->repository != NULL ? ancestry_recent(find->repository) : NULL;
    if (commits != NULL) {
        find->commits = arena_keep(arena, commits, (GDestroyNotify)g_strfreev);
        find->n_commits = g_strv_length(find->commits);
    }
}

const Pb__SessionFacts *remote_session_adopt(Arena *arena, const Pb__SessionFacts *facts,
                                             const char *user)
{
    Pb__SessionFacts *adopted = arena_keep(arena, g_memdup2(facts, sizeof *facts), g_free);
    adopted->config = arena_keep(arena, g_memdup2(facts->config, sizeof *facts->config), g_free);
    const bool is_own = facts->started_by == NULL || g_strcmp0(facts->started_by, user) == 0;
    char *top = arena_keep(arena, checkout_top(), g_free);
    const bool is_here = top != NULL && checkout_has_commit(top, facts->baseline_commit);
    const bool is_where_it_began =
        !is_here && is_own && checkout_has_commit(facts->repository, facts->baseline_commit);
    if (!is_where_it_began) {
        adopted->repository = top != NULL ? top : arena_keep(arena, g_get_current_dir(), g_free);
    }
    if (!is_own || !(is_here || is_where_it_began)) {
        adopted->config->patches = NULL;
        adopted->config->proposer = NULL;
    }
    return adopted;
}

static bool is_plain_name(const char *name)
{
    return name != NULL && *name != '\0' && *name != '.' && strchr(name, '/') == NULL;
}

static bool holds_blob(Client *client, const char *path, const char *blob)
{
    g_autofree char *name = blob_store_put_file(client_blobs(client), path, NULL);
    return g_strcmp0(name, blob) == 0;
}

static bool fetch(Client *client, const char *folder, json_t *artifact, GError **error)
{
    const char *name = json_get_text(artifact, "name");
    const char *blob = json_get_text(artifact, "blob");
    if (json_get_text(artifact, "path") == NULL || !is_plain_name(name)) {
        json_object_set_new(artifact, "path", json_null());
        return true;
    }
    g_autofree char *path = g_build_filename(folder, name, NULL);
    json_object_set_new(artifact, "path", json_text(path));
    return holds_blob(client, path, blob) ||
           (blob_name_check(blob, error) && files_make_folder(folder, 0700, error) &&
            client_download(client, blob, error) &&
            blob_store_get_file(client_blobs(client), blob, path, error));
}

static bool fetch_all(Client *client, const char *session, json_t *artifacts, GError **error)
{
    if (!is_plain_name(session)) {
        return error_set(error, ERROR_FAILED, "the controller sent a malformed session id");
    }
    g_autofree char *parent = home_path(HOME_FETCHED);
    g_autofree char *folder = g_build_filename(parent, session, NULL);
    for (size_t i = 0; i < json_array_size(artifacts); i++) {
        if (!fetch(client, folder, json_array_get(artifacts, i), error)) {
            return error_prefix(error, "cannot bring the artifacts of %s here: ", session);
        }
    }
    return true;
}

bool remote_session_fetch_artifacts(Client *client, const char *session, json_t *document,
                                    GError **error)
{
    if (json_is_array(document)) {
        return fetch_all(client, session, document, error);
    }
    json_t *paths = json_object_get(document, "artifacts");
    if (json_object_size(paths) == 0) {
        return true;
    }
    g_autoptr(json_t) artifacts =
        client_show(client, PB__SHOW__TOPIC__ARTIFACTS, session, 0, error);
    json_object_clear(paths);
    for (size_t i = 0; i < json_array_size(artifacts); i++) {
        json_t *artifact = json_array_get(artifacts, i);
        if (json_get_text(artifact, "path") != NULL) {
            json_object_set(paths, json_get_text(artifact, "name"),
                            json_object_get(artifact, "path"));
        }
    }
    return artifacts != NULL;
}
