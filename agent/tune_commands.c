#include "agent/commands.h"
#include "base/command/choice.h"
#include "base/files.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text/text.h"
#include "host/kernel_settings.h"
#include "run/host_lock.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Quiets a host, and puts it back. What was found is synced to a journal in the state folder before
 * anything changes, so untuning works after a crash at any point. Tuning and untuning wait for a
 * measurement in progress, and go on past a setting that fails.
 *
 * Both return an array with an object for each setting that they tried to change:
 * {name, path, from, to, error}, where `error` is null if it was changed. */

typedef struct {
    const char *root;        /* "/", except in tests */
    const char *const *keep; /* the names of settings to leave alone */
    bool dry_run;            /* only report */
} QuietingRequest;

/* `entries` holds {name, path, value}, in the order changed. */
typedef struct {
    const char *path;
    json_t *entries;
} Journal;

static bool entries_are_sound(const json_t *entries)
{
    FOR_EACH_ROW (entry, entries) {
        if (json_get_text(entry, "path") == NULL || json_get_text(entry, "value") == NULL) {
            return false;
        }
    }
    return json_is_array(entries);
}

/* The arena holds the locks, and owns the journal's parts. */
static bool journal_open(Journal *journal, Arena *arena, const char *folder, GError **error)
{
    Fd *lock = arena_keep(arena, arena_value(arena, Fd, {-1}), (GDestroyNotify)fd_close);
    if (!files_make_folder(folder, 0700, error) ||
        (*lock = files_lock(arena_path(arena, folder, "tuning.lock"), -1, error)) < 0 ||
        !arena_keep(arena, host_lock_take(HOST_LOCK_SHARED, -1, error),
                    (GDestroyNotify)host_lock_release)) {
        return false;
    }
    journal->path = arena_path(arena, folder, "tuning.json");
    journal->entries = arena_keep(
        arena,
        access(journal->path, F_OK) == 0 ? json_load_file(journal->path, 0, NULL) : json_array(),
        (GDestroyNotify)json_decref);
    return entries_are_sound(journal->entries) ||
           error_set(error, ERROR_INPUT,
                     "%s is damaged; restart the host, which resets its settings, and remove it",
                     journal->path);
}

static bool journal_save(const Journal *journal, GError **error)
{
    if (json_array_size(journal->entries) == 0) {
        return files_remove(journal->path, error);
    }
    g_autofree char *text = json_dumps(journal->entries, JSON_INDENT(2));
    return files_write(journal->path, text, strlen(text), 0600, error);
}

static bool journal_has(const Journal *journal, const char *path)
{
    FOR_EACH_ROW (entry, journal->entries) {
        if (g_str_equal(json_get_text(entry, "path"), path)) {
            return true;
        }
    }
    return false;
}

static json_t *change_json(const KernelSetting *setting, const char *to, const GError *failure)
{
    return json_pack("{so so so so so}", "name", json_text(setting->name), "path",
                     json_text(setting->path), "from", json_text(setting->value), "to",
                     json_text(to), "error", json_text(failure != NULL ? failure->message : NULL));
}

static GArray *kernel_settings_to_change(const QuietingRequest *request)
{
    GArray *settings = kernel_settings_find_noisy(request->root);
    for (unsigned i = settings->len; i-- > 0;) {
        if (g_strv_contains(request->keep, g_array_index(settings, KernelSetting, i).name)) {
            g_array_remove_index(settings, i);
        }
    }
    return settings;
}

static bool record(Journal *journal, const GArray *settings, GError **error)
{
    for (unsigned i = 0; i < settings->len; i++) {
        const KernelSetting *setting = &g_array_index(settings, KernelSetting, i);
        if (!journal_has(journal, setting->path) &&
            json_array_append_new(journal->entries,
                                  json_pack("{ss ss ss}", "name", setting->name, "path",
                                            setting->path, "value", setting->value)) != 0) {
            return error_set(error, ERROR_INPUT, "cannot record %s: it is not UTF-8",
                             setting->path);
        }
    }
    return journal_save(journal, error);
}

/* Tuning again keeps the values that were found first. */
static json_t *quieting_apply(const char *state_folder, const QuietingRequest *request,
                              GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Journal journal;
    if (!request->dry_run && !journal_open(&journal, arena, state_folder, error)) {
        return NULL;
    }
    g_autoptr(GArray) settings = kernel_settings_to_change(request);
    if (!request->dry_run && !record(&journal, settings, error)) {
        return NULL;
    }
    json_t *changes = json_array();
    for (unsigned i = 0; i < settings->len; i++) {
        const KernelSetting *setting = &g_array_index(settings, KernelSetting, i);
        g_autoptr(GError) failure = NULL;
        if (!request->dry_run) {
            kernel_setting_write(setting->path, setting->quiet, &failure);
        }
        json_array_append_new(changes, change_json(setting, setting->quiet, failure));
    }
    return changes;
}

/* Returns whether the entry is settled. A setting that is gone, as after a change of kernel, is. */
static bool restore_entry(const json_t *entry, json_t *changes)
{
    char *path = (char *)json_get_text(entry, "path");
    const char *found = json_get_text(entry, "value");
    g_autofree char *now = kernel_setting_read(path);
    if (g_strcmp0(now, found) == 0 || access(path, F_OK) != 0) {
        return true;
    }
    g_autoptr(GError) failure = NULL;
    kernel_setting_write(path, found, &failure);
    const KernelSetting setting = {
        .name = json_get_text(entry, "name"), .path = path, .value = now};
    json_array_append_new(changes, change_json(&setting, found, failure));
    return failure == NULL;
}

/* What could not be put back stays in the journal, for another try. */
static json_t *quieting_restore(const char *state_folder, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Journal journal;
    if (!journal_open(&journal, arena, state_folder, error)) {
        return NULL;
    }
    g_autoptr(json_t) changes = json_array();
    for (size_t i = json_array_size(journal.entries); i-- > 0;) {
        if (restore_entry(json_array_get(journal.entries, i), changes)) {
            json_array_remove(journal.entries, i);
        }
    }
    return journal_save(&journal, error) ? g_steal_pointer(&changes) : NULL;
}

/* Fails if a change did. */
static bool report_changes(const json_t *changes, bool json, const char *if_none, GError **error)
{
    if (json) {
        json_print(changes);
    } else if (json_array_size(changes) == 0) {
        puts(if_none);
    }
    size_t failures = 0;
    FOR_EACH_ROW (change, changes) {
        if (json_get_text(change, "error") != NULL) {
            log_warning("%s", json_get_text(change, "error"));
            failures++;
        } else if (!json) {
            g_autofree char *line = g_strdup_printf("%s: %s -> %s", json_get_text(change, "path"),
                                                    json_get_text(change, "from") ?: "unknown",
                                                    json_get_text(change, "to"));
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
    g_auto(GStrv) kept = g_strsplit(keep ?: "", ",", -1);
    const char *folder = state_folder_path(invocation->arena, given_folder);
    g_autofree char *root = g_canonicalize_filename(given_root ?: "/", NULL);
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
    const char *folder = state_folder_path(invocation->arena, given_folder);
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
