/* perfctl ui */
#include "base/log.h"
#include "base/text/text.h"
#include "cli/commands.h"
#include "client/output.h"

#include <string.h>
#include <unistd.h>

static bool is_set(const char *variable)
{
    return *(g_getenv(variable) ?: "") != '\0';
}

/* Without a display, xdg-open would start a text browser in this terminal. */
static void open_browser(const char *url)
{
    if (!is_set("BROWSER") && !is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY")) {
        log_info("Open this address in a browser.");
        return;
    }
    g_autofree char *program = g_strdup(is_set("BROWSER") ? g_getenv("BROWSER") : "xdg-open");
    program[strcspn(program, ":")] = '\0';
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) problem = NULL;
    if (g_shell_parse_argv(program, NULL, &words, &problem)) {
        g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
        g_strv_builder_addv(builder, (const char **)words);
        g_strv_builder_add(builder, url);
        g_auto(GStrv) argv = g_strv_builder_end(builder);
        g_spawn_async(NULL, argv, NULL,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
                      NULL, NULL, NULL, &problem);
    }
    if (problem != NULL) {
        log_warning("cannot start a browser, so open the address yourself: %s", problem->message);
    }
}

static void explain_tunnel(const char *reason, const json_t *invitation)
{
    const int port = (int)json_get_figure(invitation, "port");
    g_autofree char *host = text_one_line(json_get_text(invitation, "host"));
    log_info("%s Reach it through a tunnel:\n  ssh -N -L %d:127.0.0.1:%d %s", reason, port, port,
             host);
}

static void lead_there(const Client *client, const json_t *invitation, bool may_open)
{
    const bool is_loopback = json_is_true(json_object_get(invitation, "loopback"));
    const bool is_elsewhere = client->link.is_remote &&
                              g_strcmp0(json_get_text(invitation, "host"), g_get_host_name()) != 0;
    if (is_loopback && is_elsewhere) {
        explain_tunnel("This address works only on the controller's host.", invitation);
    } else if (is_loopback && is_set("SSH_CONNECTION") && !is_set("BROWSER")) {
        explain_tunnel("This address works only on this host.", invitation);
    } else if (may_open) {
        open_browser(json_get_text(invitation, "url"));
    }
}

static bool run(Invocation *invocation, GError **error)
{
    gboolean no_open = FALSE;
    const GOptionEntry options[] = {OPTION_FLAG("no-open", &no_open, "Only print the address"),
                                    OPTION_JSON(&invocation->json),
                                    {0}};
    if (!command_parse(invocation, options, 0, 1, error)) {
        return false;
    }
    Client *client = client_open(invocation->arena, error);
    const char *prefix = invocation->arguments[0];
    const json_t *invitation =
        client != NULL && (prefix == NULL || client_find_session(client, prefix, error))
            ? client_show(client, PB__SHOW__TOPIC__DASHBOARD, 0, error)
            : NULL;
    if (invitation == NULL) {
        return false;
    }
    if (invocation->json) {
        json_print(invitation);
        return true;
    }
    g_autofree char *url = text_one_line(json_get_text(invitation, "url"));
    puts(url);
    fflush(stdout);
    lead_there(client, invitation, !no_open && isatty(STDOUT_FILENO));
    return true;
}

const Command ui_command = {
    .name = "ui",
    .operands = "[SESSION]",
    .summary = "Open the dashboard, and print its address",
    .examples = "  perfctl ui\n"
                "  perfctl ui 3fa9 --no-open\n"
                "  perfctl ui --json | jq -r .token\n",
    .run = run,
};
