/* perfctl start */
#include "base/log.h"
#include "cli/options/goal.h"
#include "client/follow.h"
#include "client/upload.h"
#include "local/home.h"
#include "project/git/checkout.h"

enum {
    SESSIONS_SEARCHED = 50,
};

static bool agree(const json_t *one, const json_t *other, const char *key)
{
    return g_strcmp0(json_get_text(one, key), json_get_text(other, key)) == 0;
}

static void mention_if_open(const json_t *own, const json_t *other)
{
    const char *id = json_get_text(other, "session");
    if (follow_status(other) == SESSION_RUNNING) {
        log_warning("session %s of this project is still running, and the two will take turns; "
                    "`perfctl cancel %s` ends it",
                    id, id);
    } else if (follow_status(other) == SESSION_PAUSED && agree(own, other, "baseline_commit")) {
        log_info("This starts over. Session %s of the same commit is paused, and `perfctl resume "
                 "%s` goes on with it.",
                 id, id);
    }
}

/* Commands that name no session take the new one, so an earlier one is easily forgotten. */
static void mention_open_sessions(const SessionCommand *command)
{
    g_autoptr(json_t) sessions =
        client_show(command->client, PB__SHOW__TOPIC__SESSIONS, NULL, SESSIONS_SEARCHED, NULL);
    const json_t *own = NULL;
    for (size_t i = 0; i < json_array_size(sessions); i++) {
        const json_t *session = json_array_get(sessions, i);
        if (g_strcmp0(json_get_text(session, "session"), command->facts->session) == 0) {
            own = session;
        } else if (own != NULL && agree(own, session, "repository") &&
                   agree(own, session, "config_path") && agree(own, session, "started_by") &&
                   agree(own, session, "kind")) {
            mention_if_open(own, session);
        }
    }
}

static bool create_session(SessionCommand *command, const ConfigFile *file, const char *revision,
                           GError **error)
{
    g_autofree char *commit = checkout_resolve(file->top, revision, error);
    command->client = commit != NULL ? client_open(error) : NULL;
    if (command->client != NULL) {
        command->facts = upload_session(command->client, file, commit, NULL, error);
    }
    if (command->facts == NULL) {
        return false;
    }
    if (client_is_remote(command->client)) {
        log_info("Session %s: %s at %.12s, on %s", command->facts->session, file->config->name,
                 commit, client_public_address(command->client).endpoint);
        return true;
    }
    g_autofree char *sessions = home_path("sessions");
    log_info("Session %s: %s at %.12s, with its data in %s/%s", command->facts->session,
             file->config->name, commit, sessions, command->facts->session);
    return true;
}

static bool run(Invocation *invocation, GError **error)
{
    g_auto(SessionCommand) command = {0};
    GoalFlags flags = {0};
    const char *config = NULL;
    const char *revision = NULL;
    gboolean detach = FALSE;
    const GOptionEntry options[] = {
        OPTIONS_GOAL(&flags),
        OPTION_CONFIG(&config),
        OPTION_TEXT("rev", &revision, "The commit to start from (default: HEAD)", "REV"),
        OPTION_FLAG("detach", &detach, "Leave the session running, and print its id"),
        OPTION_JSON(&command.json),
        {0},
    };
    Pb__Goal goal = PB__GOAL__INIT;
    if (!command_parse(invocation, options, 0, 0, error) ||
        !goal_read(&flags, true, &goal, error)) {
        return false;
    }
    g_autoptr(ConfigFile) file = upload_check_project(config, error);
    const Follow follow = {.mode = detach ? FOLLOW_DETACH : FOLLOW_RUN, .goal = &goal};
    if (file == NULL || !create_session(&command, file, revision ?: "HEAD", error)) {
        return false;
    }
    mention_open_sessions(&command);
    return follow_and_report(&command, &follow, invocation, error);
}

const Command start_command = {
    .name = "start",
    .summary = "Measure, profile, and test patches until the target is reached",
    .examples = "  perfctl start --target-tps 20000\n"
                "  perfctl start --target-gain 20% --budget 2h --detach\n",
    .run = run,
};
