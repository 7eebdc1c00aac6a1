/* perfctl mcp */
#include "base/log.h"
#include "cli/commands.h"
#include "cli/mcp/server.h"

#include <signal.h>
#include <unistd.h>

static bool run(Invocation *invocation, GError **error)
{
    const char *project = NULL;
    const GOptionEntry options[] = {
        OPTION_TEXT("project", &project, "The folder to work in (default: the current one)", "DIR"),
        {0},
    };
    if (!command_parse(invocation, options, 0, 0, error)) {
        return false;
    }
    if (project != NULL && chdir(project) != 0) {
        return error_set(error, ERROR_INPUT, "--project: there is no folder %s to enter", project);
    }
    if (isatty(STDIN_FILENO)) {
        log_info("This serves a coding agent, which should start it. Ctrl-D ends it.");
    }
    signal(SIGPIPE, SIG_IGN);
    g_autoptr(Channel) channel = channel_open(error);
    if (channel != NULL) {
        mcp_serve(channel);
    }
    return channel != NULL;
}

const Command mcp_command = {
    .name = "mcp",
    .summary = "Serve the Model Context Protocol to a coding agent, on standard input and output",
    .examples = "  claude mcp add perfctl -- perfctl mcp\n"
                "  codex mcp add perfctl -- perfctl mcp --project ~/src/ledger\n",
    .run = run,
};
