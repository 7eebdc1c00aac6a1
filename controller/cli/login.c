/* perfctl login and logout */
#include "base/files.h"
#include "base/log.h"
#include "cli/commands.h"
#include "client/link.h"
#include "local/home.h"
#include "wire/join.h"

static bool run_login(Invocation *invocation, GError **error)
{
    Token token;
    if (!command_parse(invocation, NULL, 1, 1, error) ||
        !token_read(invocation->arguments[0], TOKEN_FOR_USER, &token, error) ||
        !home_prepare(error)) {
        return false;
    }
    g_autoptr(Pb__Welcome) welcome =
        wire_join(&token, home_path(HOME_LOGIN_KEY), home_path(HOME_LOGIN), error);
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
    .run = run_login,
};

static bool run_logout(Invocation *invocation, GError **error)
{
    const bool was_logged_in = link_is_logged_in();
    if (!command_parse(invocation, NULL, 0, 0, error) || !home_check_owner(error) ||
        !files_remove(home_path(HOME_LOGIN), error) ||
        !files_remove(home_path(HOME_LOGIN_KEY), error)) {
        return false;
    }
    log_info(was_logged_in ? "Logged out. Sessions run on this machine again."
                           : "You were not logged in.");
    return true;
}

const Command logout_command = {
    .name = "logout",
    .summary = "Forget that controller and the key to it",
    .examples = "  perfctl logout\n",
    .run = run_logout,
};
