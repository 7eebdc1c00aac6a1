#include "client/follow.h"

#include "base/log.h"
#include "base/text/units.h"
#include "client/proposer.h"
#include "client/upload.h"
#include "project/git/checkout.h"
#include "project/git/result_branch.h"
#include "project/patch/patch.h"
#include "run/host_lock.h"
#include "wire/message.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

enum {
    POLL_EVERY_MS = 100,
    POLLS_PER_SCAN = 5,
};

static const int64_t SETTLED_AFTER_US = G_USEC_PER_SEC / 2;

typedef enum {
    INTAKE_ALL,
    INTAKE_SETTLED, /* not a file that may still be being written */
} IntakeScope;

typedef struct {
    Client *client;
    const Follow *follow;
    GHashTable *seen; /* each patch file's name, size and time, as one string */
    Proposer *proposer;
    Pb__PollSession poll;
    Pb__Branch *branch; /* as last seen */
    bool at_rest;
    bool awaits_proposer;
    bool has_news;
    bool has_seen_enough;
    uint64_t began_ns;
} Follower;

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal_number G_GNUC_UNUSED)
{
    interrupted = true;
}

/* A second Ctrl-C ends the client at once. */
static void catch_interrupt(void)
{
    const struct sigaction action = {.sa_handler = note_interrupt,
                                     .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
}

const char *follow_repository(const Client *client)
{
    const Pb__SessionFacts *facts = client->facts;
    if (checkout_has_commit(facts->repository, facts->baseline_commit)) {
        return facts->repository;
    }
    const char *top = arena_keep(client->arena, checkout_top(), g_free);
    return top != NULL && checkout_has_commit(top, facts->baseline_commit) ? top : NULL;
}

static bool bring_branch_home(const Follower *follower, GError **error)
{
    const Pb__SessionFacts *facts = follower->client->facts;
    const char *top = follow_repository(follower->client);
    if (top == NULL) {
        return error_set(error, ERROR_FAILED,
                         "%s does not have the baseline commit; run this in a clone that has %.12s",
                         facts->repository, facts->baseline_commit);
    }
    const char *commit = follower->branch->commit;
    if (result_branch_is_current(top, facts->session, commit)) {
        return true;
    }
    g_autoptr(GBytes) pack = client_fetch(follower->client, follower->branch->pack, error);
    return pack != NULL && result_branch_update(top, facts->session, commit, pack, error);
}

static bool shows_events(const Follower *follower)
{
    return follower->follow->mode == FOLLOW_WATCH || follower->follow->mode == FOLLOW_RUN;
}

static void show_news(Follower *follower, const Pb__SessionNews *news)
{
    for (size_t i = 0; i < news->n_events; i++) {
        const Pb__Event *event = news->events[i];
        follower->poll.after_event = event->number;
        if (shows_events(follower)) {
            log_write(event->warning ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO, "%s", event->text);
        }
    }
    if (shows_events(follower)) {
        const unsigned seconds = (unsigned)((units_now_ns() - follower->began_ns) / NS_PER_SECOND);
        const char *progress = proposer_progress(follower->proposer, news->progress);
        g_autofree char *line =
            g_strdup_printf("[%u:%02u] %s", seconds / 60, seconds % 60, progress);
        log_progress(line);
    }
}

static bool poll_once(Follower *follower, GError **error)
{
    const Pb__ClientReply *reply =
        client_ask(follower->client, REQUEST(POLL_SESSION, poll_session, &follower->poll), error);
    if (reply == NULL) {
        return false;
    }
    const Pb__SessionNews *news = reply->session_news;
    follower->poll.has_generation = true;
    follower->poll.generation = news->generation;
    follower->has_news = news->has_at_rest;
    follower->at_rest = news->has_at_rest ? news->at_rest : follower->at_rest;
    follower->awaits_proposer =
        news->has_at_rest ? news->awaits_proposer : follower->awaits_proposer;
    show_news(follower, news);
    const Follow *follow = follower->follow;
    follower->has_seen_enough =
        follow->has_seen_enough != NULL && follow->has_seen_enough(follow->context, news);
    if (news->branch != NULL && (follower->branch == NULL ||
                                 !g_str_equal(follower->branch->commit, news->branch->commit))) {
        follower->branch =
            arena_keep(follower->client->arena, message_copy(&news->branch->base), message_free);
        /* Trouble here is reported once, when this is done again at the end. */
        bring_branch_home(follower, NULL);
    }
    return true;
}

static bool control(Follower *follower, Pb__ControlSession__Action action, const Pb__Goal *goal,
                    GError **error)
{
    follower->at_rest = false;
    return client_control(follower->client, action, goal, error);
}

static bool is_due(const Follower *follower, const char *path, IntakeScope scope)
{
    struct stat status;
    if (!(g_str_has_suffix(path, ".patch") || g_str_has_suffix(path, ".diff")) ||
        stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return false;
    }
    const int64_t changed_us =
        status.st_ctim.tv_sec * G_USEC_PER_SEC + status.st_ctim.tv_nsec / 1000;
    const bool settled =
        status.st_size > 0 && ABS(g_get_real_time() - changed_us) > SETTLED_AFTER_US;
    return (scope == INTAKE_ALL || settled) &&
           g_hash_table_add(follower->seen,
                            g_strdup_printf("%" PRId64 " %" PRId64 " %s", changed_us,
                                            (int64_t)status.st_size, path));
}

static bool offer(const Follower *follower, const char *path, const char *name, int *added,
                  GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(GBytes) patch = files_read(path, PATCH_MAX_BYTES, &problem);
    if (patch == NULL) {
        log_warning("%s; it is left out", problem->message);
        return true;
    }
    if (patch_is_cover_letter(patch)) {
        return true;
    }
    Pb__AddHypothesis add = PB__ADD_HYPOTHESIS__INIT;
    add.file_name = (char *)name;
    const Pb__HypothesisAdded *reply =
        upload_patch(follower->client, follower->client->facts->repository, patch, add, error);
    *added += reply != NULL && reply->is_new;
    return reply != NULL;
}

/* Offers the files in `hypotheses.patches` that are new or changed since the last scan, because the
 * controller never reads a user's files. Gives how many the session did not have, or -1. A file
 * that cannot be read gets a warning. */
static int intake_scan(const Follower *follower, IntakeScope scope, GError **error)
{
    const Pb__SessionFacts *facts = follower->client->facts;
    if (facts->config->patches == NULL) {
        return 0;
    }
    g_autofree char *project = g_build_filename(facts->repository, facts->config->folder, NULL);
    g_autofree char *folder = g_canonicalize_filename(facts->config->patches, project);
    int added = 0;
    g_auto(GStrv) names = files_list(folder, NULL);
    for (char **name = names; names != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        if (**name != '.' && is_due(follower, path, scope) &&
            !offer(follower, path, *name, &added, error)) {
            return -1;
        }
    }
    if (added > 0) {
        log_info("Added %d patch%s from %s.", added, added == 1 ? "" : "es", folder);
    }
    return added;
}

static bool set_running(Follower *follower, GError **error)
{
    return intake_scan(follower, INTAKE_ALL, error) >= 0 &&
           control(follower, PB__CONTROL_SESSION__ACTION__RESUME, follower->follow->goal, error);
}

static bool awaited_is_judged(const Follower *follower)
{
    const unsigned number = follower->follow->until_hypothesis;
    return number != 0 && follower->has_news && client_sees_verdict(follower->client, number);
}

static bool await_rest(Follower *follower, GError **error)
{
    const FollowMode mode = follower->follow->mode;
    for (unsigned polls = 1; poll_once(follower, error); polls++) {
        if (follower->at_rest || mode == FOLLOW_GLANCE || follower->has_seen_enough ||
            awaited_is_judged(follower) || (interrupted && mode == FOLLOW_WATCH)) {
            return true;
        }
        if (interrupted) {
            interrupted = false;
            log_info("Pausing. `perfctl resume %s` goes on from here.", follower->poll.session);
            if (!control(follower, PB__CONTROL_SESSION__ACTION__PAUSE, NULL, error)) {
                return false;
            }
        }
        if (shows_events(follower) && !proposer_tend(follower->proposer, follower->awaits_proposer,
                                                     follower->has_news, error)) {
            return false;
        }
        if (shows_events(follower) && polls % POLLS_PER_SCAN == 0) {
            /* Only a session that has just been canceled refuses, and the next poll says so. */
            intake_scan(follower, INTAKE_SETTLED, NULL);
        }
        poll(NULL, 0, POLL_EVERY_MS);
    }
    return false;
}

SessionStatus follow_status(const json_t *session)
{
    return (SessionStatus)names_find(session_status_names, json_get_text(session, "status"));
}

/* A patch that arrived just as the session ran out of them still gets its turn. */
static bool has_late_patches(const Follower *follower, const json_t *session)
{
    return follower->follow->mode == FOLLOW_RUN &&
           follow_status(session) == SESSION_GAP_REMAINING &&
           intake_scan(follower, INTAKE_ALL, NULL) > 0;
}

static json_t *follow_to_end(Follower *follower, GError **error)
{
    for (;;) {
        if (follower->follow->mode != FOLLOW_DETACH && !await_rest(follower, error)) {
            return NULL;
        }
        json_t *session = client_show(follower->client, PB__SHOW__TOPIC__SESSION, 0, error);
        if (session == NULL || !has_late_patches(follower, session)) {
            return session;
        }
        if (!control(follower, PB__CONTROL_SESSION__ACTION__RESUME, NULL, error)) {
            return NULL;
        }
    }
}

json_t *follow_session(Client *client, const Follow *follow, GError **error)
{
    if (follow->mode != FOLLOW_GLANCE && !host_lock_refuse_in_proposer(error)) {
        return NULL;
    }
    g_autoptr(Proposer) proposer = proposer_new(client);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Follower follower = {.client = client,
                         .follow = follow,
                         .seen = seen,
                         .proposer = proposer,
                         .poll = PB__POLL_SESSION__INIT,
                         .began_ns = units_now_ns()};
    follower.poll.session = client->facts->session;
    follower.poll.after_event = follow->mode == FOLLOW_WATCH ? 0 : client->facts->last_event;
    if (shows_events(&follower)) {
        catch_interrupt();
    }
    if ((follow->mode == FOLLOW_RUN || follow->mode == FOLLOW_DETACH) &&
        !set_running(&follower, error)) {
        return NULL;
    }
    json_t *session = follow_to_end(&follower, error);
    log_progress(NULL);
    g_autoptr(GError) problem = NULL;
    if (session != NULL && follower.branch != NULL && !bring_branch_home(&follower, &problem)) {
        log_warning("the branch perfctl/%s was not updated: %s", client->facts->session,
                    problem->message);
    }
    return session;
}
