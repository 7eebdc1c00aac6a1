/* perfctl login */
#include "base/log.h"
#include "cli/commands.h"
#include "local/home.h"
#include "wire/join.h"

static bool run(Invocation *invocation, GError **error)
{
    Token token;
    if (!command_parse(invocation, NULL, 1, 1, error) ||
        !token_read(invocation->arguments[0], TOKEN_FOR_USER, &token, error) ||
        !home_prepare(error)) {
        return false;
    }
    g_autofree char *key = home_path(HOME_LOGIN_KEY);
    g_autofree char *address = home_path(HOME_LOGIN);
    g_autoptr(Pb__Welcome) welcome = wire_join(&token, key, address, error);
    if (welcome != NULL) {
        log_info("Logged in to %s as %s. Sessions run there until `perfctl logout`.",
                 token.controller.endpoint, welcome->name);
    }
    return welcome != NULL;
}

const Command login_command = {
    .name = "login",
    .operands = "TOKEN",
    .summary = "Use a team's controller from now on",
    .examples = "  perfctl login perfctl-user-...\n"
                "  perfctl login - < token.txt       # keeps the token out of `ps`\n",
    .run = run,
};
