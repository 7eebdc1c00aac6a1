#include "tasks/measure/layouts.h"

#include "blob/archive.h"

static const char *folder_of(const Attempt *attempt)
{
    return arena_path(attempt->arena, attempt->work->tmp, "layouts");
}

bool layouts_unpack(const Attempt *attempt, GError **error)
{
    const Pb__Layouts *layouts = attempt->task->measure->layouts;
    if (layouts == NULL) {
        return true;
    }
    const bool done =
        blob_unpack_received(attempt->work->blobs, layouts->blob, folder_of(attempt), error);
    blob_store_age(attempt->work->blobs, layouts->blob);
    return done;
}

void layouts_choose(const Attempt *attempt, const GPtrArray *folders, unsigned round)
{
    const Pb__Layouts *layouts = attempt->task->measure->layouts;
    for (guint side = 0; layouts != NULL && side < folders->len; side++) {
        run_folder_set_layout(folders->pdata[side],
                              arena_printf(attempt->arena, "%s/%u/%u", folder_of(attempt),
                                           layouts->used + round, side));
    }
}
