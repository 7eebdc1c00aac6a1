/* perfctl start */
#include "base/log.h"
#include "cli/options/goal.h"
#include "client/follow.h"
#include "client/upload.h"
#include "local/home.h"
#include "project/checkout.h"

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
    g_auto(GoalFlags) flags = {0};
    g_autofree char *config = NULL;
    g_autofree char *revision = NULL;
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
    return file != NULL &&
           create_session(&command, file, revision != NULL ? revision : "HEAD", error) &&
           follow_and_report(&command, &follow, invocation, error);
}

const Command start_command = {
    .name = "start",
    .summary = "Measure, profile, and test patches until the target is reached",
    .examples = "  perfctl start --target-tps 20000\n"
                "  perfctl start --target-gain 20% --budget 2h --detach\n",
    .run = run,
};
