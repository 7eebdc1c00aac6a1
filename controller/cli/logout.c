/* perfctl logout */
#include "base/files.h"
#include "base/log.h"
#include "cli/commands.h"
#include "client/link.h"
#include "local/home.h"

static bool run(Invocation *invocation, GError **error)
{
    g_autofree char *key = home_path(HOME_LOGIN_KEY);
    g_autofree char *address = home_path(HOME_LOGIN);
    const bool was_logged_in = link_is_logged_in();
    if (!command_parse(invocation, NULL, 0, 0, error) || !files_remove(address, error) ||
        !files_remove(key, error)) {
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
    .run = run,
};
