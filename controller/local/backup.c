#include "local/backup.h"

#include "base/arena.h"
#include "base/log.h"
#include "blob/archive.h"
#include "blob/bundle.h"
#include "dispatch/services.h"
#include "dispatch/vault.h"
#include "local/controller_process.h"
#include "local/home.h"
#include "loop/names.h"
#include "store/dump.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    /* git renames its temporary files while a session runs. */
    PACKING_TRIES = 10,
};

typedef struct {
    Arena *arena;
    BlobStore *own; /* the dump and the packed folders */
    BlobStore *home;
    int cancel_fd;
} Backup;

static bool goes_on(const Backup *backup, GError **error)
{
    return !fd_is_readable(backup->cancel_fd) || error_set(error, ERROR_CANCELED, "canceled");
}

static GPtrArray *list_blobs(Arena *arena, const char *folder, GError **error)
{
    g_auto(GStrv) names = files_list(folder, error);
    GPtrArray *blobs = names != NULL ? arena_list(arena) : NULL;
    for (char **name = names; name != NULL && *name != NULL; name++) {
        if (blob_name_is_valid(*name)) {
            g_ptr_array_add(blobs, arena_text(arena, *name));
        }
    }
    return blobs;
}

static char *pack_session(const Backup *backup, const char *folder, GError **error)
{
    g_auto(GStrv) names = files_list(folder, error);
    GPtrArray *wanted = arena_list(backup->arena);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        if (!g_str_has_prefix(*name, VAULT_ENVIRONMENT) &&
            !g_str_has_prefix(*name, VAULT_SECRETS) && !g_str_has_prefix(*name, "scratch-")) {
            g_ptr_array_add(wanted, *name);
        }
    }
    char *blob = NULL;
    for (int left = PACKING_TRIES; names != NULL && blob == NULL && left-- > 0;) {
        blob = blob_pack_paths(backup->own, folder, (const char *const *)wanted->pdata,
                               left == 0 ? error : NULL);
    }
    return arena_keep(backup->arena, blob, g_free);
}

static json_t *pack_sessions(const Backup *backup, GError **error)
{
    const char *parent = home_path("sessions");
    g_auto(GStrv) sessions = files_list(parent, error);
    g_autoptr(json_t) folders = sessions != NULL ? json_object() : NULL;
    for (char **session = sessions; session != NULL && *session != NULL; session++) {
        if (!names_is_session_id(*session)) {
            continue;
        }
        const char *folder = arena_printf(backup->arena, "%s/%s", parent, *session);
        const char *blob = goes_on(backup, error) ? pack_session(backup, folder, error) : NULL;
        if (blob == NULL) {
            return NULL;
        }
        json_object_set_new(folders, *session, json_string(blob));
    }
    return g_steal_pointer(&folders);
}

/* One damaged blob would make the whole backup unfit to restore. */
static void leave_out_damaged(const Backup *backup, GPtrArray *blobs)
{
    for (guint i = blobs->len; i-- > 0 && goes_on(backup, NULL);) {
        g_autoptr(GError) damage = NULL;
        if (!blob_store_check(backup->home, blobs->pdata[i], &damage) &&
            error_kind(damage) == ERROR_UNAVAILABLE) {
            log_warning("left out of the backup: %s", damage->message);
            g_ptr_array_remove_index_fast(blobs, i);
        }
    }
}

static bool add_blobs(const Backup *backup, BundleWriter *writer, BlobStore *store,
                      const GPtrArray *blobs, GError **error)
{
    for (guint i = 0; i < blobs->len; i++) {
        if (!goes_on(backup, error) || !bundle_writer_add(writer, store, blobs->pdata[i], error)) {
            return false;
        }
    }
    return true;
}

/* Files come before the rows that name them, and only gc removes any. So all that the dump names is
 * there afterward. */
static json_t *write_bundle(Backup *backup, const char *url, int fd, const char *path,
                            GError **error)
{
    Arena *arena = backup->arena;
    const char *blobs = home_path("blobs");
    g_autoptr(Scratch) scratch = scratch_new(home_path(HOME_SCRATCH), error);
    g_autoptr(BlobStore) own = backup->own = scratch ? blob_store_open(scratch, error) : NULL;
    g_autoptr(BlobStore) home = backup->home = own != NULL ? blob_store_open(blobs, error) : NULL;
    log_progress("Reading the database");
    g_autoptr(json_t) dump = home != NULL ? dump_take(url, own, error) : NULL;
    log_progress("Copying the sessions' files");
    g_autoptr(json_t) folders = dump != NULL ? pack_sessions(backup, error) : NULL;
    const GPtrArray *own_blobs = folders != NULL ? list_blobs(arena, scratch, error) : NULL;
    GPtrArray *home_blobs = own_blobs != NULL ? list_blobs(arena, blobs, error) : NULL;
    if (home_blobs == NULL) {
        return NULL;
    }
    leave_out_damaged(backup, home_blobs);
    g_autoptr(json_t) manifest =
        json_pack("{si sO sO si si}", "format", BACKUP_FORMAT, "database", dump, "folders", folders,
                  "own", (int)own_blobs->len, "blobs", (int)home_blobs->len);
    g_autofree char *text = json_dumps(manifest, JSON_COMPACT);
    g_autoptr(BundleWriter) writer = bundle_writer_new(fd, path, text, error);
    const bool written = writer != NULL && add_blobs(backup, writer, own, own_blobs, error) &&
                         add_blobs(backup, writer, home, home_blobs, error) &&
                         bundle_writer_finish(writer, error);
    return written ? g_steal_pointer(&manifest) : NULL;
}

static bool publish(int fd, const char *draft, const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_auto(Fd) folder = open(parent, O_RDONLY | O_CLOEXEC);
    const bool done = fsync(fd) == 0 &&
                      (renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) == 0 ||
                       (errno == EINVAL && link(draft, path) == 0)) &&
                      (folder < 0 || fsync(folder) == 0);
    return done || error_set_errno(error, "cannot write %s", path);
}

json_t *backup_write(const char *path, const char *database_url, int cancel_fd, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK)) {
        error_set(error, ERROR_INPUT, "%s exists, and is never overwritten; name a new file", path);
        return NULL;
    }
    g_auto(Fd) lock = upkeep_take_turn(home_path(UPKEEP_LOCK), error);
    g_autofree char *draft = g_strconcat(path, ".unfinished-XXXXXX", NULL);
    g_auto(Fd) fd = lock >= 0 ? g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600) : -1;
    if (fd < 0) {
        if (lock >= 0) {
            error_set(error, ERROR_INPUT, "cannot create %s: %s", path, g_strerror(errno));
        }
        return NULL;
    }
    g_autoptr(Arena) arena = arena_new();
    Backup backup = {.arena = arena, .cancel_fd = cancel_fd};
    g_autoptr(json_t) manifest = write_bundle(&backup, database_url, fd, path, error);
    const bool written = manifest != NULL && publish(fd, draft, path, error);
    unlink(draft);
    return written ? g_steal_pointer(&manifest) : NULL;
}

/* Files first and rows last, as everywhere: an interrupted restore can simply be repeated. */

static bool take_blobs(int stop_fd, BundleReader *bundle, const json_t *count, BlobStore *store,
                       GError **error)
{
    for (json_int_t i = 0; i < json_integer_value(count); i++) {
        if (fd_is_readable(stop_fd)) {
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
    const char *parent = home_path("sessions");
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
    g_autoptr(Scratch) scratch = scratch_new(home_path(HOME_SCRATCH), error);
    g_autoptr(BlobStore) own = scratch != NULL ? blob_store_open(scratch, error) : NULL;
    g_autoptr(BlobStore) home = own != NULL ? blob_store_open(home_path("blobs"), error) : NULL;
    log_progress("Checking and copying the files");
    if (home == NULL ||
        !take_blobs(process->options.stop_fd, bundle, json_object_get(manifest, "own"), own,
                    error) ||
        !take_blobs(process->options.stop_fd, bundle, json_object_get(manifest, "blobs"), home,
                    error)) {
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
                     home_path("sessions"), error);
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
    g_autoptr(Arena) arena = arena_new();
    ControllerProcess process = {.arena = arena};
    const bool restored =
        manifest != NULL && home_prepare(error) && controller_process_claim_home(&process, error) &&
        controller_process_open(&process, database_url, error) &&
        dump_check_vacant(process.options.database_url, error) &&
        restore(&process, bundle, manifest, error) && files_remove(home_path(HOME_SERVED), error);
    return restored ? g_steal_pointer(&manifest) : NULL;
}
