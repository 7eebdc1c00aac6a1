#include "host/quieting.h"

#include "base/files.h"
#include "host/kernel_settings.h"
#include "run/host_lock.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* `entries` holds {name, path, value}, in the order changed. */
typedef struct {
    char *path;
    json_t *entries;
    Fd lock;
    HostLock *host;
} Journal;

static void journal_clear(Journal *journal)
{
    host_lock_release(journal->host);
    fd_close(&journal->lock);
    json_decref(journal->entries);
    g_free(journal->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Journal, journal_clear)

static bool entries_are_sound(const json_t *entries)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (json_get_text(entry, "path") == NULL || json_get_text(entry, "value") == NULL) {
            return false;
        }
    }
    return json_is_array(entries);
}

static bool journal_open(Journal *journal, const char *folder, GError **error)
{
    g_autofree char *lock_path = g_build_filename(folder, "tuning.lock", NULL);
    journal->path = g_build_filename(folder, "tuning.json", NULL);
    journal->lock = files_make_folder(folder, 0700, error) ? files_lock(lock_path, -1, error) : -1;
    journal->host = journal->lock >= 0 ? host_lock_take(HOST_LOCK_SHARED, -1, error) : NULL;
    if (journal->host == NULL) {
        return false;
    }
    journal->entries =
        access(journal->path, F_OK) == 0 ? json_load_file(journal->path, 0, NULL) : json_array();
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
    for (size_t i = 0; i < json_array_size(journal->entries); i++) {
        if (g_str_equal(json_get_text(json_array_get(journal->entries, i), "path"), path)) {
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

json_t *quieting_apply(const char *state_folder, const QuietingRequest *request, GError **error)
{
    g_auto(Journal) journal = {.lock = -1};
    if (!request->dry_run && !journal_open(&journal, state_folder, error)) {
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

json_t *quieting_restore(const char *state_folder, GError **error)
{
    g_auto(Journal) journal = {.lock = -1};
    if (!journal_open(&journal, state_folder, error)) {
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
