/* Beginning, finding, watching and steering a session. */
#include "dispatch/requests/requests.h"

#include "dispatch/vault.h"
#include "project/git/mirror.h"
#include "store/fleet/queue.h"
#include "store/fleet/results.h"
#include "store/session/assignments.h"
#include "store/session/hypotheses.h"
#include "store/session/memory.h"
#include "store/session/openings.h"
#include "store/session/revisions.h"
#include "store/session/rework.h"
#include "store/session/series.h"
#include "store/session/sessions.h"
#include "wire/masking.h"
#include "wire/message.h"

static bool makes_commits(const Pb__CreateSession *request)
{
    return request->contender == NULL && request->series == NULL;
}

static bool make_data_folder(const Services *services, const Pb__CreateSession *request,
                             GError **error)
{
    g_autofree char *folder = services_session_path(services, request->session, NULL);
    g_autofree char *mirror = services_session_path(services, request->session, SESSION_MIRROR);
    g_autoptr(GBytes) environment =
        g_bytes_new_static(request->environment.data, request->environment.len);
    return files_make_folder(folder, 0700, error) &&
           (!makes_commits(request) ||
            mirror_create(mirror, request->baseline->commit, services->blobs,
                          request->baseline->pack, error)) &&
           (!request->has_environment || services->is_fleet ||
            vault_keep_environment(services, request->session, environment, error));
}

/* Keeps the session's secrets in its vault, and gives the request as rows may hold it. */
static const Pb__CreateSession *put_secrets_away(const Exchange *exchange, GError **error)
{
    const Pb__CreateSession *request = exchange->request->create_session;
    Arena *arena = exchange->arena;
    g_autoptr(Secrets) secrets = secrets_new();
    config_add_secrets(request->config, secrets);
    secrets_add_packed(secrets, request->secrets.data, request->secrets.len);
    Pb__CreateSession *masked = arena_keep(arena, g_memdup2(request, sizeof *request), g_free);
    masked->config = arena_keep(arena, config_mask(request->config, secrets), message_free);
    masked->notes = arena_array(arena, char *, request->n_notes);
    for (size_t i = 0; i < request->n_notes; i++) {
        masked->notes[i] = arena_keep(arena, secrets_mask(secrets, request->notes[i]), g_free);
    }
    return vault_keep_secrets(exchange->services, request->session, secrets, error) ? masked : NULL;
}

/* The patches of the session that a new one carries on, as commits in each one's mirror. */
typedef struct {
    const char *const *old, *const *adopted;
} CarriedCommits;

static const Mirror *open_mirror(const Exchange *exchange, const char *session,
                                 const char *baseline, GError **error)
{
    g_autofree char *folder = services_session_path(exchange->services, session, SESSION_MIRROR);
    return arena_keep(exchange->arena, mirror_open(folder, baseline, error),
                      (GDestroyNotify)mirror_free);
}

static bool carry_files(const Exchange *exchange, CarriedCommits *commits, GError **error)
{
    const Pb__CreateSession *request = exchange->request->create_session;
    g_autoptr(Txn) txn = store_read(exchange->services->store);
    const SessionSetup *setup = sessions_setup(txn, exchange->arena, request->carries);
    sessions_refuse_if_over(txn, request->carries);
    commits->old = rework_patch_commits(txn, exchange->arena, request->carries);
    if (!txn_commit(txn, error)) {
        return false;
    }
    g_clear_pointer(&txn, txn_free);
    const Mirror *from = open_mirror(exchange, setup->id, setup->baseline_commit, error);
    const Mirror *to =
        from != NULL ? open_mirror(exchange, request->session, request->baseline->commit, error)
                     : NULL;
    commits->adopted =
        to != NULL ? arena_keep(exchange->arena, mirror_adopt(to, from, commits->old, error),
                                (GDestroyNotify)g_strfreev)
                   : NULL;
    g_autoptr(Secrets) secrets = vault_secrets(exchange->services, setup->id);
    return commits->adopted != NULL &&
           vault_keep_secrets(exchange->services, request->session, secrets, error);
}

bool request_create_session(Exchange *exchange, GError **error)
{
    const Services *services = exchange->services;
    const Pb__CreateSession *request = exchange->request->create_session;
    if (!names_is_session_id(request->session) ||
        !requests_has_snapshot(services, request->baseline) ||
        (request->contender != NULL && !requests_has_snapshot(services, request->contender)) ||
        (makes_commits(request) && !blob_store_has(services->blobs, request->baseline->pack))) {
        return error_set(error, ERROR_INPUT,
                         "a session needs an id of 8 hex digits, and its commit uploaded");
    }
    request = make_data_folder(services, request, error) ? put_secrets_away(exchange, error) : NULL;
    CarriedCommits carried = {0};
    if (request == NULL || (request->carries != NULL && !carry_files(exchange, &carried, error))) {
        return false;
    }
    g_autoptr(Txn) txn = store_begin(services->store);
    if (sessions_create(txn, request)) {
        starters_note(txn, request->session, exchange->user.name, request->client_host);
        openings_set_cap(txn, request);
        if (request->series != NULL) {
            series_begin(txn, request->session, request->series);
        }
        if (request->carries != NULL) {
            rework_carry(txn, request->carries, request->session);
            rework_replace_patch_commits(txn, request->session, carried.old, carried.adopted);
            exchange->changed_session = request->carries;
        }
        for (size_t i = 0; i < request->n_notes; i++) {
            sessions_tell(txn, request->session, EVENT_WARNING, request->notes[i]);
        }
    }
    return txn_commit(txn, error);
}

/* Of StoredBuild. It reads whole blobs, so no transaction may be open meanwhile. */
static const GArray *find_lost_builds(const Exchange *exchange, const char *session, GError **error)
{
    g_autoptr(Txn) txn = store_read(exchange->services->store);
    const GArray *suspected = builds_suspected(txn, exchange->arena, session);
    if (!txn_commit(txn, error)) {
        return NULL;
    }
    g_clear_pointer(&txn, txn_free);
    GArray *lost = arena_vector(exchange->arena, sizeof(StoredBuild));
    for (guint i = 0; i < suspected->len; i++) {
        const StoredBuild *build = &g_array_index(suspected, StoredBuild, i);
        if (!blob_store_check(exchange->services->blobs, build->outputs, NULL)) {
            g_array_append_vals(lost, build, 1);
        }
    }
    return lost;
}

static void try_again(Txn *txn, const char *session, const GArray *lost_builds)
{
    for (guint i = 0; i < lost_builds->len; i++) {
        builds_retire(txn, &g_array_index(lost_builds, StoredBuild, i));
        sessions_tell(txn, session, EVENT_NOTE,
                      "A build was lost or damaged on the controller, and was made again.");
    }
    queue_retire_failure(txn, session);
}

static Pb__Config *true_config(const Exchange *exchange, const SessionSetup *setup)
{
    g_autoptr(Secrets) secrets = vault_secrets(exchange->services, setup->id);
    return arena_keep(exchange->arena, config_unmask(setup->config, secrets), message_free);
}

/* A backup has no vault, so the client that resumes a restored session fills it again. */
static bool regain_secrets(const Exchange *exchange, GError **error)
{
    const Pb__ControlSession *request = exchange->request->control_session;
    g_autoptr(Secrets) given = secrets_new();
    secrets_add_packed(given, request->secrets.data, request->secrets.len);
    return !names_is_session_id(request->session) ||
           vault_keep_secrets(exchange->services, request->session, given, error);
}

static bool resume(const Exchange *exchange, const char *session, const Pb__Goal *goal,
                   GError **error)
{
    const GArray *lost_builds = find_lost_builds(exchange, session, error);
    if (lost_builds == NULL) {
        return false;
    }
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    assignments_resume(txn, session);
    const SessionStatus status = sessions_intervene(txn, session);
    sessions_refuse_if_over(txn, session);
    if (status == SESSION_FAILED) {
        try_again(txn, session, lost_builds);
    }
    revisions_take_final(txn, session); /* a stored session may still have the estimate */
    sessions_set_goal(txn, session, goal);
    if (goal != NULL) {
        openings_set_goal(txn, session, goal);
        if (status == SESSION_TARGET_REACHED && !goal->has_target_tps && !goal->has_target_gain) {
            hypotheses_insist(txn, session);
        }
    }
    if (goal != NULL && goal->retest) {
        memory_retest_all(txn, session);
    }
    if (status != SESSION_RUNNING) {
        sessions_set_status(txn, session, SESSION_RUNNING, NULL);
    }
    return txn_commit(txn, error);
}

bool request_control_session(Exchange *exchange, GError **error)
{
    const Pb__ControlSession *request = exchange->request->control_session;
    exchange->changed_session = request->session;
    if (request->action == PB__CONTROL_SESSION__ACTION__RESUME) {
        return regain_secrets(exchange, error) &&
               resume(exchange, request->session, request->goal, error);
    }
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    const SessionStatus status = sessions_intervene(txn, request->session);
    if (request->action == PB__CONTROL_SESSION__ACTION__PAUSE && status == SESSION_RUNNING) {
        sessions_set_status(txn, request->session, SESSION_PAUSED, NULL);
    } else if (request->action == PB__CONTROL_SESSION__ACTION__CANCEL &&
               (status == SESSION_RUNNING || status == SESSION_PAUSED)) {
        sessions_set_status(txn, request->session, SESSION_CANCELED, NULL);
    }
    return txn_commit(txn, error);
}

bool request_find_session(Exchange *exchange, GError **error)
{
    g_autoptr(Txn) txn = store_read(exchange->services->store);
    const Pb__FindSession *request = exchange->request->find_session;
    const char *id = request->prefix != NULL
                         ? sessions_find(txn, exchange->arena, request->prefix)
                         : starters_find_latest(txn, exchange->arena, exchange->user.name, request);
    const SessionSetup *setup = sessions_setup(txn, exchange->arena, id);
    const uint64_t last_event = sessions_last_event(txn, id);
    const char *started_by = starters_name(txn, exchange->arena, id);
    if (!txn_commit(txn, error)) {
        return false;
    }
    Pb__SessionFacts *facts =
        arena_value(exchange->arena, Pb__SessionFacts, PB__SESSION_FACTS__INIT);
    facts->session = (char *)setup->id;
    facts->repository = (char *)setup->repository;
    facts->config = true_config(exchange, setup);
    facts->baseline_commit = (char *)setup->baseline_commit;
    facts->last_event = last_event;
    facts->started_by = (char *)started_by;
    exchange->reply.kind_case = PB__CLIENT_REPLY__KIND_SESSION_FACTS;
    exchange->reply.session_facts = facts;
    return true;
}

/* The socket loop has already begun the reply, with what only it knows. */
bool request_poll_session(Exchange *exchange, GError **error)
{
    g_autoptr(Txn) txn = store_read(exchange->services->store);
    sessions_news(txn, exchange->arena, exchange->request->poll_session,
                  exchange->reply.session_news);
    return txn_commit(txn, error);
}
