#include "agent/commands.h"

#include "base/command/choice.h"
#include "base/log.h"
#include "base/text/text.h"
#include "host/kernel_settings.h"
#include "host/quieting.h"

#include <stdio.h>

/* Fails if a change did. */
static bool report_changes(const json_t *changes, bool json, const char *if_none, GError **error)
{
    if (json) {
        json_print(changes);
    } else if (json_array_size(changes) == 0) {
        puts(if_none);
    }
    size_t failures = 0;
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        const char *from = json_get_text(change, "from");
        if (json_get_text(change, "error") != NULL) {
            log_warning("%s", json_get_text(change, "error"));
            failures++;
        } else if (!json) {
            g_autofree char *line =
                g_strdup_printf("%s: %s -> %s", json_get_text(change, "path"),
                                from != NULL ? from : "unknown", json_get_text(change, "to"));
            g_autofree char *printable = text_one_line(line);
            puts(printable);
        }
    }
    return failures == 0 ||
           error_set(error, ERROR_FAILED, "%zu of %zu settings could not be changed", failures,
                     json_array_size(changes));
}

static bool check_names(GStrv names, GError **error)
{
    g_auto(GStrv) known = kernel_settings_names();
    for (; *names != NULL; names++) {
        unsigned index = 0;
        if (!choice_read("--keep", *names, (const char *const *)known, &index, error)) {
            return false;
        }
        g_free(*names);
        *names = g_strdup(known[index]);
    }
    return true;
}

static bool tune_run(Invocation *invocation, GError **error)
{
    const char *given_folder = NULL;
    const char *given_root = NULL;
    const char *keep = NULL;
    gboolean dry_run = FALSE;
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        OPTION_TEXT("keep", &keep, "Leave these alone: governor, turbo, watchdog, numa, ksm, smt",
                    "NAME,..."),
        OPTION_FLAG("dry-run", &dry_run, "Only show what would change"),
        OPTION_STATE_DIR(&given_folder),
        OPTION_TEXT("root", &given_root, "Where sys/ and proc/ are, if not in /", "FOLDER"),
        OPTION_JSON(&json),
        {0},
    };
    if (!command_parse(invocation, options, 0, 0, error)) {
        return false;
    }
    if (given_root != NULL && !g_file_test(given_root, G_FILE_TEST_IS_DIR)) {
        return error_set(error, ERROR_INPUT, "--root: '%s' is not a folder", given_root);
    }
    g_auto(GStrv) kept = g_strsplit(keep != NULL ? keep : "", ",", -1);
    g_autofree char *folder = state_folder_path(given_folder);
    g_autofree char *root = g_canonicalize_filename(given_root != NULL ? given_root : "/", NULL);
    const QuietingRequest request = {root, (const char *const *)kept, dry_run};
    g_autoptr(json_t) changes =
        check_names(kept, error) ? quieting_apply(folder, &request, error) : NULL;
    if (changes == NULL) {
        return false;
    }
    const bool tuned = report_changes(
        changes, json, "Nothing to change: each setting is quiet already, or this host lacks it.",
        error);
    if (json_array_size(changes) > 0) {
        log_info("%s", dry_run ? "Nothing was changed."
                               : "`perf-agent untune` puts back what was found.");
    }
    return tuned;
}

static bool untune_run(Invocation *invocation, GError **error)
{
    const char *given_folder = NULL;
    gboolean json = FALSE;
    const GOptionEntry options[] = {OPTION_STATE_DIR(&given_folder), OPTION_JSON(&json), {0}};
    if (!command_parse(invocation, options, 0, 0, error)) {
        return false;
    }
    g_autofree char *folder = state_folder_path(given_folder);
    g_autofree char *if_none = g_strdup_printf("Nothing to put back, going by %s.", folder);
    g_autoptr(json_t) changes = quieting_restore(folder, error);
    return changes != NULL && report_changes(changes, json, if_none, error);
}

const Command tune_command = {
    .name = "tune",
    .operands = "",
    .summary = "Quiet this host for measuring, saving the settings that it had",
    .examples = "  perf-agent tune --dry-run\n"
                "  sudo perf-agent tune --keep smt\n",
    .run = tune_run,
};

const Command untune_command = {
    .name = "untune",
    .operands = "",
    .summary = "Put back the settings that `tune` found",
    .examples = "  sudo perf-agent untune\n",
    .run = untune_run,
};
