#include "client/upload.h"

#include "base/log.h"
#include "client/own_secrets.h"
#include "project/git/checkout.h"
#include "project/git/git.h"
#include "project/patch/checkout_patch.h"
#include "project/patch/screen.h"
#include "project/prerequisites.h"
#include "project/snapshot.h"
#include "wire/masking.h"
#include "wire/message.h"
#include "wire/workloads.h"

#include <unistd.h>

typedef struct {
    Client *client;
    const ConfigFile *file;
    Arena *arena;
    GPtrArray *notes;
} Upload;

ConfigFile *upload_load_project(Arena *arena, const char *path, GError **error)
{
    ConfigFile *file =
        arena_keep(arena, config_load(path, error), (GDestroyNotify)config_file_free);
    if (file != NULL && file->top == NULL) {
        error_set(error, ERROR_INPUT, "%s", file->why_no_top);
        return NULL;
    }
    return file;
}

ConfigFile *upload_check_project(Arena *arena, const char *path, GError **error)
{
    ConfigFile *file = upload_load_project(arena, path, error);
    /* A fleet builds with its agents' tools, and has its own database. */
    return file != NULL && (client_expects_fleet() || prerequisites_check(file, error)) ? file
                                                                                        : NULL;
}

ConfigFile *upload_frozen_project(const Client *client, const char *top)
{
    Arena *arena = client->arena;
    return arena_value(
        arena, ConfigFile,
        {.config = arena_keep(arena, g_memdup2(client->facts->config, sizeof(Pb__Config)), g_free),
         .top = (char *)top,
         .warnings = arena_list(arena),
         .arena = arena});
}

static char *send_pack(const Upload *upload, const char *commit, GError **error)
{
    g_autofree char *path = g_build_filename(upload->client->scratch, "pack", NULL);
    if (!checkout_export_pack(upload->file->top, commit, path, error)) {
        return NULL;
    }
    char *blob =
        arena_keep(upload->arena, blob_store_put_file(upload->client->blobs, path, error), g_free);
    return blob != NULL && client_upload(upload->client, blob, error) ? blob : NULL;
}

static Pb__Snapshot *send_snapshot(const Upload *upload, const char *commit, GError **error)
{
    Pb__Snapshot *snapshot = arena_value(upload->arena, Pb__Snapshot, PB__SNAPSHOT__INIT);
    snapshot->commit = (char *)commit;
    snapshot->tree = snapshot_pack_files(upload->file, commit, upload->client->scratch,
                                         upload->client->blobs, upload->notes, error);
    return snapshot->tree != NULL && client_upload(upload->client, snapshot->tree, error) ? snapshot
                                                                                          : NULL;
}

static bool send_fixtures(const Upload *upload, GError **error)
{
    if (!snapshot_pack_fixtures(upload->file, upload->client->blobs, upload->notes, error)) {
        return false;
    }
    g_autoptr(GPtrArray) fixtures = workloads_fixtures(upload->file->config);
    for (guint i = 0; i < fixtures->len; i++) {
        const Pb__Fixture *fixture = fixtures->pdata[i];
        if (!client_upload(upload->client, fixture->blob, error)) {
            return error_prefix(error, "the fixture `%s`: ", fixture->name);
        }
    }
    return true;
}

static bool send_commits(const Upload *upload, Pb__CreateSession *request, const char *commit,
                         const char *contender, GError **error)
{
    request->baseline = send_snapshot(upload, commit, error);
    if (request->baseline == NULL) {
        return false;
    }
    if (request->series != NULL) {
        return true;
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

/* `request` gives the fields that set its kind of session apart. */
static bool create_session(Client *client, const ConfigFile *file, const char *commit,
                           const char *contender, Pb__CreateSession request, GError **error)
{
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < file->warnings->len; i++) {
        g_ptr_array_add(notes, g_strdup(file->warnings->pdata[i]));
    }
    const Upload upload = {client, file, file->arena, notes};
    log_progress("Uploading the source");
    const bool is_frozen = file->path == NULL;
    if (!(is_frozen || snapshot_note_uncommitted(file, notes, error)) ||
        !send_commits(&upload, &request, commit, contender, error) ||
        !(is_frozen || send_fixtures(&upload, error))) {
        return false;
    }
    g_autoptr(GBytes) environment = git_join_records((const char *const *)environ);
    request.session = arena_printf(upload.arena, "%08x", g_random_int());
    request.repository = file->top;
    request.config = file->config;
    request.has_environment = true;
    request.environment.data = (uint8_t *)g_bytes_get_data(environment, &request.environment.len);
    g_autoptr(GBytes) secrets =
        own_secrets_to_share(file->top, file->config, client_is_fleet(client));
    request.has_secrets = true;
    request.secrets.data = (uint8_t *)g_bytes_get_data(secrets, &request.secrets.len);
    request.author_name = author_detail(&upload, "GIT_AUTHOR_NAME", "user.name");
    request.author_email = author_detail(&upload, "GIT_AUTHOR_EMAIL", "user.email");
    request.n_notes = notes->len;
    request.notes = (char **)notes->pdata;
    if (client_ask(client, REQUEST(CREATE_SESSION, create_session, &request), error) == NULL) {
        return false;
    }
    log_warnings(notes);
    return client_find_session(client, request.session, error);
}

bool upload_session(Client *client, const ConfigFile *file, const char *commit,
                    const char *contender, Pb__Series *series, GError **error)
{
    Pb__CreateSession request = PB__CREATE_SESSION__INIT;
    request.series = series;
    return create_session(client, file, commit, contender, request, error);
}

bool upload_sequel(Client *client, const char *top, const char *commit, GError **error)
{
    Pb__CreateSession request = PB__CREATE_SESSION__INIT;
    request.carries = client->facts->session;
    return own_secrets_are_complete(client->facts, error) &&
           create_session(client, upload_frozen_project(client, top), commit, NULL, request, error);
}

Pb__Snapshot *upload_snapshot(Client *client, const ConfigFile *file, const char *commit,
                              GError **error)
{
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    return send_snapshot(&(Upload){client, file, file->arena, notes}, commit, error);
}

/* A secret that the patch brings in never leaves this host. One that it has from the user's commit
 * must, for the patch to fit. */
static Pb__AddHypothesis screened(Arena *arena, GBytes *patch, const Pb__AddHypothesis *given)
{
    g_autoptr(Secrets) own = secrets_in_force();
    g_autoptr(Secrets) secrets = secrets_new();
    secrets_add_all(secrets, own);
    const Screening screening = patch_screen(arena, patch, secrets);
    Pb__AddHypothesis request =
        *(Pb__AddHypothesis *)arena_keep(arena, message_mask(&given->base, secrets), message_free);
    request.fingerprint = arena_keep(arena, patch_fingerprint(given), g_free);
    request.secret_finding = (char *)screening.finding;
    request.patch.data = (uint8_t *)g_bytes_get_data(
        screening.finding != NULL ? screening.masked : patch, &request.patch.len);
    GBytes *held = arena_keep(arena, secrets_pack(screening.held), (GDestroyNotify)g_bytes_unref);
    request.secrets.data = (uint8_t *)g_bytes_get_data(held, &request.secrets.len);
    request.has_secrets = screening.finding == NULL;
    return request;
}

const Pb__HypothesisAdded *upload_patch(Client *client, const char *top, GBytes *patch,
                                        Pb__AddHypothesis request, GError **error)
{
    if (!own_secrets_are_complete(client->facts, error)) {
        return NULL;
    }
    g_autoptr(Arena) arena = arena_new();
    request.session = client->facts->session;
    request.patch.data = (uint8_t *)g_bytes_get_data(patch, &request.patch.len);
    request = screened(arena, patch, &request);
    g_autoptr(GBytes) pack = top != NULL && request.secret_finding == NULL
                                 ? checkout_originals(top, patch, client->facts->baseline_commit)
                                 : NULL;
    g_autofree char *originals =
        pack == NULL ? NULL
                     : blob_store_put_bytes(client->blobs, g_bytes_get_data(pack, NULL),
                                            g_bytes_get_size(pack), error);
    if (pack != NULL && (originals == NULL || !client_upload(client, originals, error))) {
        return NULL;
    }
    request.originals = originals;
    const Pb__ClientReply *reply =
        client_ask(client, REQUEST(ADD_HYPOTHESIS, add_hypothesis, &request), error);
    return reply != NULL ? reply->hypothesis_added : NULL;
}

const Pb__HypothesisAdded *upload_knobs(Client *client, const char *top, const char *text,
                                        GError **error)
{
    Pb__AddHypothesis request = PB__ADD_HYPOTHESIS__INIT;
    g_autoptr(GError) cause = NULL;
    request.search =
        config_parse_knobs(client->arena, text, top, client->facts->config->folder, &cause);
    if (request.search == NULL) {
        error_set(error, ERROR_INPUT, "%s", cause != NULL ? cause->message : "no knob is named");
        return NULL;
    }
    g_autoptr(GBytes) no_patch = g_bytes_new_static("", 0);
    return upload_patch(client, NULL, no_patch, request, error);
}
