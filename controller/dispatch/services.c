#include "dispatch/services.h"

bool services_open(Services *services, Arena *arena, bool database_is_private, const char *owner,
                   GError **error)
{
    const char *url = services->database_url;
    services->sessions_folder = arena_path(arena, services->folder, SESSIONS_FOLDER);
    services->store = arena_keep(arena, store_open(url, error), (GDestroyNotify)store_free);
    if (services->store == NULL) {
        return false;
    }
    const ReaderOptions reader = {
        .url = url, .is_private = database_is_private, .may_fall_back = !services->is_fleet};
    services->reader =
        arena_keep(arena, reader_new(services->store, &reader), (GDestroyNotify)reader_free);
    services->blobs =
        arena_keep(arena, blob_store_open(arena_path(arena, services->folder, "blobs"), error),
                   (GDestroyNotify)blob_store_free);
    if (services->blobs == NULL) {
        return false;
    }
    services->dashboard =
        arena_keep(arena, dashboard_new(services->folder, url, services->blobs, owner),
                   (GDestroyNotify)dashboard_free);
    return true;
}

enum {
    TURN_WAIT_MS = 3000
};

Fd upkeep_take_turn(const char *lock_path, GError **error)
{
    g_autoptr(GError) cause = NULL;
    const Fd lock = files_lock(lock_path, TURN_WAIT_MS, &cause);
    if (lock < 0) {
        error_set(error, ERROR_FAILED, "%s",
                  error_kind(cause) == ERROR_UNAVAILABLE
                      ? "a backup or a gc is under way; try again once it has ended"
                      : cause->message);
    }
    return lock;
}
