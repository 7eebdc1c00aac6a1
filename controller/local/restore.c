/* Files first and rows last, as everywhere: an interrupted restore can simply be repeated. */
#include "local/backup.h"

#include "base/log.h"
#include "blob/archive.h"
#include "blob/bundle.h"
#include "local/controller_process.h"
#include "local/home.h"
#include "loop/names.h"
#include "store/dump.h"

#include <stdio.h>
#include <unistd.h>

static bool take_blobs(const ControllerProcess *process, BundleReader *bundle, const json_t *count,
                       BlobStore *store, GError **error)
{
    for (json_int_t i = 0; i < json_integer_value(count); i++) {
        if (fd_is_readable(process->options.stop_fd)) {
            return error_set(error, ERROR_CANCELED, "canceled");
        }
        if (!bundle_reader_take(bundle, store, error)) {
            return false;
        }
    }
    return true;
}

/* One that is there already is this session's own, from this backup or from after it. */
static bool restore_folder(const ControllerProcess *process, BlobStore *own, const char *session,
                           const char *blob, GError **error)
{
    if (!names_is_session_id(session)) {
        return error_set(error, ERROR_INPUT, "it names a session '%.20s', which cannot be",
                         session);
    }
    const char *parent = controller_process_path(process, "sessions");
    const char *folder = arena_printf(process->arena, "%s/%s", parent, session);
    if (g_file_test(folder, G_FILE_TEST_EXISTS)) {
        return true;
    }
    g_autoptr(Scratch) draft = scratch_new(parent, error);
    return draft != NULL && blob_unpack(own, blob, draft, UINT64_MAX, error) &&
           (rename(draft, folder) == 0 || error_set_errno(error, "cannot create %s", folder));
}

static bool restore(const ControllerProcess *process, BundleReader *bundle, const json_t *manifest,
                    GError **error)
{
    g_autoptr(Scratch) scratch = scratch_new(controller_process_path(process, HOME_SCRATCH), error);
    g_autoptr(BlobStore) own = scratch != NULL ? blob_store_open(scratch, error) : NULL;
    g_autoptr(BlobStore) home =
        own != NULL ? blob_store_open(controller_process_path(process, "blobs"), error) : NULL;
    log_progress("Checking and copying the files");
    if (home == NULL ||
        !take_blobs(process, bundle, json_object_get(manifest, "own"), own, error) ||
        !take_blobs(process, bundle, json_object_get(manifest, "blobs"), home, error)) {
        return false;
    }
    const char *session = NULL;
    const json_t *blob = NULL;
    json_object_foreach(json_object_get(manifest, "folders"), session, blob)
    {
        if (!restore_folder(process, own, session, json_string_value(blob), error)) {
            return false;
        }
    }
    syncfs(scratch_fd(scratch));
    log_progress("Loading the database");
    return dump_load(process->options.database_url, json_object_get(manifest, "database"), own,
                     controller_process_path(process, "sessions"), error);
}

static json_t *read_manifest(const BundleReader *bundle, GError **error)
{
    g_autoptr(json_t) manifest = json_loads(bundle_reader_manifest(bundle), 0, NULL);
    if (json_integer_value(json_object_get(manifest, "format")) != BACKUP_FORMAT) {
        error_set(error, ERROR_INPUT, "its format is that of a newer perfctl; upgrade this one");
        return NULL;
    }
    return dump_check(json_object_get(manifest, "database"), error) ? g_steal_pointer(&manifest)
                                                                    : NULL;
}

json_t *backup_restore(const char *path, const char *database_url, GError **error)
{
    g_autoptr(BundleReader) bundle = bundle_reader_open(path, error);
    g_autoptr(json_t) manifest = bundle != NULL ? read_manifest(bundle, error) : NULL;
    g_auto(ControllerProcess) process = {0};
    const bool restored = manifest != NULL && home_prepare(error) &&
                          controller_process_claim_home(&process, error) &&
                          controller_process_open(&process, database_url, error) &&
                          dump_check_vacant(process.options.database_url, error) &&
                          restore(&process, bundle, manifest, error) &&
                          files_remove(controller_process_path(&process, HOME_SERVED), error);
    return restored ? g_steal_pointer(&manifest) : NULL;
}
