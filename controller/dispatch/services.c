#include "dispatch/services.h"

bool services_open(Services *services, Arena *arena, bool database_is_private, const char *owner,
                   GError **error)
{
    const char *url = services->database_url;
    services->sessions_folder = services_path(services, arena, "sessions");
    services->store = arena_keep(arena, store_open(url, error), (GDestroyNotify)store_free);
    if (services->store == NULL) {
        return false;
    }
    const ReaderOptions reader = {
        .url = url, .is_private = database_is_private, .may_fall_back = !services->is_fleet};
    services->reader =
        arena_keep(arena, reader_new(services->store, &reader), (GDestroyNotify)reader_free);
    services->blobs =
        arena_keep(arena, blob_store_open(services_path(services, arena, "blobs"), error),
                   (GDestroyNotify)blob_store_free);
    if (services->blobs == NULL) {
        return false;
    }
    services->dashboard =
        arena_keep(arena, dashboard_new(services->folder, url, services->blobs, owner),
                   (GDestroyNotify)dashboard_free);
    return true;
}

const char *services_path(const Services *services, Arena *arena, const char *name)
{
    return arena_printf(arena, "%s/%s", services->folder, name);
}
