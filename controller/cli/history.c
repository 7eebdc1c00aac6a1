/* perfctl history */
#include "report/history.h"
#include "cli/commands.h"
#include "client/series.h"
#include "client/upload.h"

static bool run(Invocation *invocation, GError **error)
{
    g_auto(Series) series = {0};
    const char *config = NULL;
    const char *name = NULL;
    const GOptionEntry options[] = {
        OPTION_CONFIG(&config), OPTION_SERIES(&name), OPTION_JSON(&series.command.json), {0}};
    if (!command_parse(invocation, options, 0, 0, error)) {
        return false;
    }
    series.file = upload_load_project(config, error);
    SessionStatus status = SESSION_CANCELED;
    if (series.file == NULL || !series_find_tracked(&series, name, &status, error)) {
        return false;
    }
    g_autoptr(json_t) rows =
        series.command.facts != NULL ? series_document(&series, error) : json_array();
    if (rows != NULL) {
        output_document(rows, series.command.json, history_write);
    }
    return rows != NULL;
}

const Command history_command = {
    .name = "history",
    .summary = "Show the tracked commits' throughput, and where it changed",
    .examples = "  perfctl history\n"
                "  perfctl history --series release --json\n",
    .run = run,
};
