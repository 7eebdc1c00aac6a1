#include "client/client.h"

#include "base/arena.h"
#include "base/text/units.h"
#include "client/own_secrets.h"
#include "local/home.h"
#include "local/launch.h"
#include "project/config/config.h"
#include "project/git/checkout.h"
#include "run/host_lock.h"
#include "wire/masking.h"
#include "wire/message.h"

#include <string.h>

enum {
    LOOK_EVERY_US = 10 * 1000,
    ASK_EVERY_US = 100 * 1000,
};

/* A fleet's session, as seen from this machine: it may have been started on another, or by a
 * colleague, and the controller's paths mean nothing here. */

/* A copy that borrows from `facts`. Its repository is the current clone, if that has the baseline.
 * A colleague's session loses the settings that would read files or run commands here. */
static const Pb__SessionFacts *remote_session_adopt(Arena *arena, const Pb__SessionFacts *facts,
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
        adopted->repository = top ?: arena_keep(arena, g_get_current_dir(), g_free);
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
    g_autofree char *name = blob_store_put_file(client->blobs, path, NULL);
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
            blob_store_get_file(client->blobs, blob, path, error));
}

static bool fetch_all(Client *client, json_t *artifacts, GError **error)
{
    const char *session = client->facts->session;
    if (!is_plain_name(session)) {
        return error_set(error, ERROR_FAILED, "the controller sent a malformed session id");
    }
    g_autofree char *folder = g_build_filename(home_path(HOME_FETCHED), session, NULL);
    for (size_t i = 0; i < json_array_size(artifacts); i++) {
        if (!fetch(client, folder, json_array_get(artifacts, i), error)) {
            return error_prefix(error, "cannot bring the artifacts of %s here: ", session);
        }
    }
    return true;
}

/* Copies the session's finished artifacts into this home, and points the document's paths there.
 * The document is a session, or a list of its artifacts. */
static bool remote_session_fetch_artifacts(Client *client, json_t *document, GError **error)
{
    if (json_is_array(document)) {
        return fetch_all(client, document, error);
    }
    json_t *paths = json_object_get(document, "artifacts");
    if (json_object_size(paths) == 0) {
        return true;
    }
    json_t *artifacts = client_show(client, PB__SHOW__TOPIC__ARTIFACTS, 0, error);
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

static Pb__ClientReply__KindCase reply_kind(const Pb__ClientRequest *request)
{
    switch (request->kind_case) {
    case PB__CLIENT_REQUEST__KIND_GREETING:
        return PB__CLIENT_REPLY__KIND_CONTROLLER_FACTS;
    case PB__CLIENT_REQUEST__KIND_FIND_SESSION:
        return PB__CLIENT_REPLY__KIND_SESSION_FACTS;
    case PB__CLIENT_REQUEST__KIND_POLL_SESSION:
        return PB__CLIENT_REPLY__KIND_SESSION_NEWS;
    case PB__CLIENT_REQUEST__KIND_ADD_HYPOTHESIS:
        return PB__CLIENT_REPLY__KIND_HYPOTHESIS_ADDED;
    case PB__CLIENT_REQUEST__KIND_TAKE_ASSIGNMENT:
        return PB__CLIENT_REPLY__KIND_ASSIGNMENT;
    case PB__CLIENT_REQUEST__KIND_SUM_INTERVALS:
        return PB__CLIENT_REPLY__KIND_INTERVAL_SUM;
    case PB__CLIENT_REQUEST__KIND_SHOW:
    case PB__CLIENT_REQUEST__KIND_SHOW_SERIES:
    case PB__CLIENT_REQUEST__KIND_QUERY:
    case PB__CLIENT_REQUEST__KIND_PEER_REQUEST:
    case PB__CLIENT_REQUEST__KIND_OPEN_DATABASE:
    case PB__CLIENT_REQUEST__KIND_SWEEP:
        return PB__CLIENT_REPLY__KIND_JSON;
    default:
        return PB__CLIENT_REPLY__KIND__NOT_SET;
    }
}

static bool only_reads(const Pb__ClientRequest *request)
{
    const Pb__ClientRequest__KindCase kind = request->kind_case;
    return kind == PB__CLIENT_REQUEST__KIND_GREETING ||
           kind == PB__CLIENT_REQUEST__KIND_SUM_INTERVALS ||
           kind == PB__CLIENT_REQUEST__KIND_FIND_SESSION ||
           kind == PB__CLIENT_REQUEST__KIND_POLL_SESSION || kind == PB__CLIENT_REQUEST__KIND_SHOW ||
           kind == PB__CLIENT_REQUEST__KIND_SHOW_SERIES || kind == PB__CLIENT_REQUEST__KIND_QUERY;
}

const Pb__ClientReply *client_ask(Client *client, const Pb__ClientRequest *request, GError **error)
{
    if (!only_reads(request) && !host_lock_refuse_in_proposer(error)) {
        return NULL;
    }
    Pb__CreateSession create;
    Pb__ClientRequest sent = *request;
    /* Our environment may hold secrets, and a fleet's agents use their own. */
    if (client_is_fleet(client) && request->kind_case == PB__CLIENT_REQUEST__KIND_CREATE_SESSION) {
        create = *request->create_session;
        create.has_environment = false;
        create.client_host = (char *)g_get_host_name();
        sent.create_session = &create;
    }
    g_autoptr(Secrets) secrets = secrets_in_force();
    if (request->kind_case == PB__CLIENT_REQUEST__KIND_REPORT_ASSIGNMENT) {
        sent.report_assignment = arena_keep(
            client->arena, message_mask(&request->report_assignment->base, secrets), message_free);
    }
    Pb__Envelope *answer = link_call(&client->link, &sent, error);
    message_free(client->answer);
    client->answer = answer;
    if (answer != NULL && (answer->body_case != PB__ENVELOPE__BODY_CLIENT_REPLY ||
                           answer->client_reply->kind_case != reply_kind(request))) {
        error_set(error, ERROR_FAILED, "the controller's answer does not fit the request");
        return NULL;
    }
    return answer != NULL ? answer->client_reply : NULL;
}

static bool greet(Client *client, GError **error)
{
    Pb__Greeting greeting = PB__GREETING__INIT;
    const Pb__ClientReply *reply =
        client_ask(client, REQUEST(GREETING, greeting, &greeting), error);
    if (reply == NULL) {
        return false;
    }
    client->public_endpoint = arena_text(client->arena, reply->controller_facts->endpoint);
    client->user = arena_text(client->arena, reply->controller_facts->user);
    if (client_is_fleet(client)) {
        client->link.is_served = true;
        return true;
    }
    const char *database = home_database_id(home_database_url());
    return g_str_equal(reply->controller_facts->database, database) ||
           error_set(error, ERROR_INPUT,
                     "the controller that is running was started with another "
                     "PERFCTL_DATABASE_URL; set the same one, or run `perfctl shutdown` first");
}

static bool open_scratch(Client *client, GError **error)
{
    client->scratch = arena_keep(client->arena, scratch_new(home_path(HOME_SCRATCH), error),
                                 (GDestroyNotify)scratch_free);
    if (client->scratch != NULL) {
        const char *folder = arena_printf(client->arena, "%s/blobs", client->scratch);
        client->blobs = arena_keep(client->arena, blob_store_open(folder, error),
                                   (GDestroyNotify)blob_store_free);
    }
    return client->blobs != NULL;
}

static void hang_up(void *data)
{
    Client *client = data;
    message_free(client->answer);
    link_clear(&client->link);
}

Client *client_open(Arena *arena, GError **error)
{
    Client *client =
        arena_value(arena, Client, {.arena = arena, .link.is_remote = link_is_logged_in()});
    arena_keep(arena, client, hang_up);
    return home_check_owner(error) && greet(client, error) && open_scratch(client, error) ? client
                                                                                          : NULL;
}

Client *client_open_session(Arena *arena, const char *prefix, GError **error)
{
    Client *client = client_open(arena, error);
    return client != NULL && client_find_session(client, prefix, error) ? client : NULL;
}

/* One that was started a moment ago may not have taken its lock yet. */
static bool serve_appears(void)
{
    const uint64_t deadline = units_now_ns() + 2 * NS_PER_SECOND;
    while (!launch_is_reserved() && units_now_ns() < deadline) {
        g_usleep(LOOK_EVERY_US);
    }
    return launch_is_reserved();
}

Client *client_open_served(Arena *arena, GError **error)
{
    if (link_is_logged_in()) {
        return client_open(arena, error);
    }
    /* A local controller answers until it has given way. */
    for (; serve_appears(); g_usleep(ASK_EVERY_US)) {
        Client *client = client_open(arena, error);
        if (client == NULL || client_is_fleet(client)) {
            return client;
        }
        link_clear(&client->link);
    }
    error_set(error, ERROR_FAILED,
              "no `perfctl serve` is running in %s; start it, and run this as the same user "
              "(`sudo -u perfctl perfctl ...` for the packaged service)",
              home_path(NULL));
    return NULL;
}

bool client_expects_fleet(void)
{
    g_autofree char *text = files_read_text(home_path(HOME_SERVED), 4096, NULL);
    return link_is_logged_in() || g_strcmp0(text, HOME_SERVED_UNFINISHED) == 0;
}

bool client_is_fleet(const Client *client)
{
    return client->public_endpoint != NULL;
}

WireAddress client_public_address(const Client *client)
{
    WireAddress address = client->link.address;
    g_strlcpy(address.endpoint, client->public_endpoint, sizeof address.endpoint);
    return address;
}

static json_t *ask_json(Client *client, const Pb__ClientRequest *request, GError **error)
{
    const Pb__ClientReply *reply = client_ask(client, request, error);
    json_error_t problem;
    json_t *document = reply != NULL ? json_loads(reply->json, 0, &problem) : NULL;
    if (reply != NULL && document == NULL) {
        error_set(error, ERROR_FAILED, "the controller sent faulty JSON: %s", problem.text);
    }
    /* A brief quotes source code, in which a fleet's controller does not know our secrets. */
    if (json_get_text(document, "markdown") != NULL) {
        g_autoptr(Secrets) secrets = secrets_in_force();
        g_autofree char *masked = secrets_mask(secrets, json_get_text(document, "markdown"));
        json_object_set_new(document, "markdown", json_text(masked));
    }
    return document;
}

json_t *client_ask_json(Client *client, const Pb__ClientRequest *request, GError **error)
{
    return arena_keep(client->arena, ask_json(client, request, error), (GDestroyNotify)json_decref);
}

static json_t *ask_to_show(Client *client, Pb__Show__Topic topic, uint64_t number, GError **error)
{
    Pb__Show show = PB__SHOW__INIT;
    show.topic = topic;
    show.session =
        client->facts != NULL && topic != PB__SHOW__TOPIC__SESSIONS ? client->facts->session : NULL;
    show.has_number = true;
    show.number = number;
    return ask_json(client, REQUEST(SHOW, show, &show), error);
}

json_t *client_show(Client *client, Pb__Show__Topic topic, uint64_t number, GError **error)
{
    json_t *document = arena_keep(client->arena, ask_to_show(client, topic, number, error),
                                  (GDestroyNotify)json_decref);
    const bool names_files =
        document != NULL && client->link.is_remote &&
        (topic == PB__SHOW__TOPIC__SESSION || topic == PB__SHOW__TOPIC__ARTIFACTS);
    return !names_files || remote_session_fetch_artifacts(client, document, error) ? document
                                                                                   : NULL;
}

bool client_sees_verdict(Client *client, unsigned hypothesis)
{
    g_autoptr(json_t) document = ask_to_show(client, PB__SHOW__TOPIC__HYPOTHESIS, hypothesis, NULL);
    return json_get_text(document, "reason") != NULL;
}

/* The commits of the clone at hand find a session that began in another folder. */
static Pb__SessionFacts *ask_for_session(Client *client, Pb__FindSession find, bool by_commits,
                                         GError **error)
{
    g_auto(GStrv) commits = find.commits =
        by_commits && find.repository != NULL ? ancestry_recent(find.repository) : NULL;
    find.n_commits = commits != NULL ? g_strv_length(commits) : 0;
    const Pb__ClientReply *reply =
        client_ask(client, REQUEST(FIND_SESSION, find_session, &find), error);
    return reply != NULL
               ? arena_keep(client->arena, message_copy(&reply->session_facts->base), message_free)
               : NULL;
}

static bool has_moved_here(const char *repository, const char *baseline, const char *top)
{
    return top != NULL && !g_str_equal(top, repository) &&
           !checkout_has_commit(repository, baseline) && checkout_has_commit(top, baseline);
}

/* Where the repository at `top` was for its newest session, or NULL. */
static const char *find_former_place(Client *client, const char *top)
{
    g_auto(GStrv) commits = ancestry_recent(top);
    g_autoptr(json_t) sessions = ask_to_show(client, PB__SHOW__TOPIC__SESSIONS, 0, NULL);
    for (size_t i = 0; commits != NULL && i < json_array_size(sessions); i++) {
        const char *repository = json_get_text(json_array_get(sessions, i), "repository");
        const char *baseline = json_get_text(json_array_get(sessions, i), "baseline_commit");
        if (g_strv_contains((const char *const *)commits, baseline) &&
            has_moved_here(repository, baseline, top)) {
            return arena_text(client->arena, repository);
        }
    }
    return NULL;
}

/* On one machine each clone has its own sessions, but they follow a repository that moves. */
static const Pb__SessionFacts *find_local(Client *client, Pb__FindSession find, GError **error)
{
    const char *top = find.repository;
    g_autoptr(GError) cause = NULL;
    Pb__SessionFacts *named = ask_for_session(client, find, false, &cause);
    const bool looks_on =
        named == NULL && find.prefix == NULL && top != NULL && error_kind(cause) == ERROR_INPUT;
    find.repository = looks_on ? (char *)find_former_place(client, top) : NULL;
    Pb__SessionFacts *facts =
        find.repository != NULL ? ask_for_session(client, find, false, NULL) : named;
    if (facts != NULL && has_moved_here(facts->repository, facts->baseline_commit, top)) {
        Pb__SessionFacts *moved =
            arena_keep(client->arena, g_memdup2(facts, sizeof *facts), g_free);
        moved->repository = arena_text(client->arena, top);
        return moved;
    }
    if (named == NULL) {
        error_pass_on(error, &cause);
    }
    return named;
}

bool client_find_session(Client *client, const char *prefix, GError **error)
{
    g_autofree char *top = checkout_top();
    Pb__FindSession find = PB__FIND_SESSION__INIT;
    find.prefix = (char *)(prefix ?: g_getenv(PROPOSER_VARIABLE));
    find.repository = top;
    client->is_named = find.prefix != NULL;
    g_autofree char *config = top != NULL && !client->is_named ? config_find() : NULL;
    if (config != NULL && g_str_has_prefix(config, top)) {
        find.config_path = config + strlen(top) + 1;
    }
    const Pb__SessionFacts *facts = NULL;
    if (client_is_fleet(client)) {
        find.client_host = (char *)g_get_host_name();
        facts = ask_for_session(client, find, !client->is_named, error);
        facts = facts != NULL ? remote_session_adopt(client->arena, facts, client->user) : NULL;
    } else {
        facts = find_local(client, find, error);
    }
    if (facts != NULL) {
        facts = own_secrets_regain(client->arena, facts, &client->regained);
        own_secrets_enforce(facts->repository, facts->config);
    }
    client->facts = facts ?: client->facts;
    return facts != NULL;
}

bool client_control(Client *client, Pb__ControlSession__Action action, const Pb__Goal *goal,
                    GError **error)
{
    Pb__ControlSession control = PB__CONTROL_SESSION__INIT;
    control.session = client->facts->session;
    control.action = action;
    control.goal = (Pb__Goal *)goal;
    if (action == PB__CONTROL_SESSION__ACTION__RESUME && client->regained != NULL) {
        if (!own_secrets_are_complete(client->facts, error)) {
            return false;
        }
        control.has_secrets = true;
        control.secrets.data = (uint8_t *)g_bytes_get_data(client->regained, &control.secrets.len);
    }
    return client_ask(client, REQUEST(CONTROL_SESSION, control_session, &control), error) != NULL;
}

bool client_upload(Client *client, const char *blob, GError **error)
{
    return link_transfer(&client->link, (BlobTransfer){client->blobs, blob, .is_upload = true},
                         error);
}

bool client_download(Client *client, const char *blob, GError **error)
{
    return link_transfer(&client->link, (BlobTransfer){client->blobs, blob, .is_upload = false},
                         error);
}

GBytes *client_fetch(Client *client, const char *blob, GError **error)
{
    return client_download(client, blob, error)
               ? blob_store_get_bytes(client->blobs, blob, SIZE_MAX, error)
               : NULL;
}
