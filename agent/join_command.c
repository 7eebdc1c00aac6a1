#include "agent/commands.h"
#include "base/files.h"
#include "base/log.h"
#include "wire/join.h"

static bool run(Invocation *invocation, GError **error)
{
    const char *given_folder = NULL;
    const GOptionEntry options[] = {OPTION_STATE_DIR(&given_folder), {0}};
    Token token;
    if (!command_parse(invocation, options, 1, 1, error) ||
        !token_read(invocation->arguments[0], TOKEN_FOR_AGENT, &token, error)) {
        return false;
    }
    const char *folder = state_folder_path(invocation->arena, given_folder);
    g_autofree char *key = g_build_filename(folder, "agent.key", NULL);
    g_autofree char *address = g_build_filename(folder, "controller", NULL);
    g_autofree char *lock = g_build_filename(folder, "agent.lock", NULL);
    g_autoptr(Pb__Welcome) welcome =
        files_make_folder(folder, 0700, error) ? wire_join(&token, key, address, error) : NULL;
    if (welcome == NULL) {
        return false;
    }
    log_info("Joined %s as the agent %s, with its key in %s.", token.controller.endpoint,
             welcome->name, folder);
    log_info(files_is_locked(lock) ? "Restart the agent that runs there, which has the old key."
                                   : "Start it with `perf-agent run`, or as a service.");
    return true;
}

const Command join_command = {
    .name = "join",
    .operands = "TOKEN",
    .summary = "Make this agent's key, and have a controller admit it",
    .examples = "  perf-agent join perfctl-agent-...\n"
                "  perf-agent join - < token.txt       # keeps the token out of `ps`\n",
    .run = run,
};
