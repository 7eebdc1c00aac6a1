/* perfctl task list and log */
#include "base/log.h"
#include "base/text/text.h"
#include "cli/commands.h"
#include "client/output.h"

#include <unistd.h>

const Command task_list_command = {
    .name = "task list",
    .operands = "[SESSION]",
    .summary = "List a session's builds, measurements and traces",
    .examples = "  perfctl task list\n",
    .run = session_command_list,
    .variant = PB__SHOW__TOPIC__TASKS,
};

static void print_log(json_t *task, GBytes *log, bool as_json)
{
    gsize length = 0;
    const char *data = log != NULL ? g_bytes_get_data(log, &length) : NULL;
    g_autofree char *printable = text_printable(length > 0 ? data : "", (gssize)length);
    if (as_json) {
        json_object_set_new(task, "log", json_text(log != NULL ? printable : NULL));
        json_print(task);
    } else if (log == NULL) {
        log_info("This task is %s, and has no log; one arrives with its result.",
                 json_get_text(task, "status"));
    } else if (isatty(STDOUT_FILENO)) {
        fputs(printable, stdout);
    } else if (length > 0) {
        fwrite(data, 1, length, stdout);
    }
}

static bool run_log(Invocation *invocation, GError **error)
{
    const GOptionEntry options[] = {OPTION_JSON(&invocation->json), {0}};
    uint64_t id = 0;
    if (!command_parse(invocation, options, 1, 1, error) ||
        !output_parse_number(invocation->arguments[0], "task", &id, error)) {
        return false;
    }
    Client *client = client_open(invocation->arena, error);
    json_t *task = client != NULL ? client_show(client, PB__SHOW__TOPIC__TASK, id, error) : NULL;
    const char *blob = json_get_text(task, "log");
    g_autoptr(GBytes) log = blob != NULL ? client_fetch(client, blob, error) : NULL;
    if (task == NULL || (blob != NULL && log == NULL)) {
        return false;
    }
    print_log(task, log, invocation->json);
    return true;
}

const Command task_log_command = {
    .name = "task log",
    .operands = "ID",
    .summary = "Show the commands that a task ran, and what they printed",
    .examples = "  perfctl task log 12\n",
    .run = run_log,
};
