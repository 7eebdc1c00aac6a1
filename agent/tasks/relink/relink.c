/* The relink task: fresh layouts of both sides of a comparison. Only the files in which the sides
 * differ are linked again. If that cannot be done, it fails with a clause that says why. */
#include "base/text/units.h"
#include "blob/archive.h"
#include "tasks/build/tuned.h"
#include "tasks/relink/kit.h"
#include "workspace/outputs.h"
#include "workspace/shims.h"

#include <sys/stat.h>

enum {
    SIDES = 2,
    /* No further layout is begun past these, so that few are made in vain. */
    BATCH_BYTES = 256 << 20,
    BATCH_SECONDS = 60,
};

typedef struct {
    const Attempt *attempt;
    const Kit *kits[SIDES];
    const char *folder; /* as Pb__Layouts describes it */
    uint64_t bytes;
} Batch;

static void list_inputs(const Pb__Task *task, GPtrArray *blobs)
{
    blobs_add_source(blobs, task->relink->baseline->source);
    blobs_add_source(blobs, task->relink->candidate->source);
    tuned_list_inputs(task->config, task->relink->training, blobs);
}

/* Unshifted, a link must give what the build gave. Shifted, it must not. */
static const char *link_checked(const Batch *batch, const Kit *kit, const char *name, uint64_t seed,
                                GError **error)
{
    const char *made = kit_link(batch->attempt, kit, name, seed, error);
    g_autofree char *hash = made != NULL ? outputs_code_hash(made) : NULL;
    const bool is_same = g_strcmp0(hash, g_hash_table_lookup(kit->hashes, name)) == 0;
    if (made != NULL && (hash == NULL || is_same != (seed == 0))) {
        error_set(error, ERROR_INPUT,
                  is_same ? "%s is compiled as it is linked, as by clang's full LTO"
                          : "%s is not as the linker made it",
                  name);
        return NULL;
    }
    return made;
}

static bool add_file(Batch *batch, unsigned number, unsigned side, const char *name, GError **error)
{
    const Kit *kit = batch->kits[side];
    if (number == 0 && link_checked(batch, kit, name, 0, error) == NULL) {
        return false;
    }
    const uint64_t seed = (batch->attempt->task->relink->seed + 2ULL * number) | 1;
    const char *made = link_checked(batch, kit, name, seed, error);
    struct stat status = {0};
    batch->bytes += made != NULL && stat(made, &status) == 0 ? (uint64_t)status.st_size : 0;
    g_autofree char *place = g_strdup_printf("%s/%u/%u/%s", batch->folder, number, side, name);
    return made != NULL && work_folder_move(made, place, error);
}

static bool add_layout(Batch *batch, unsigned number, GError **error)
{
    attempt_progress(batch->attempt, "linking layout %u", number + 1);
    for (unsigned side = 0; side < SIDES; side++) {
        const Kit *kit = batch->kits[side];
        g_autofree char *folder = g_strdup_printf("%s/%u/%u", batch->folder, number, side);
        if (!files_make_folder(folder, 0755, error)) {
            return false;
        }
        for (guint i = 0; i < kit->names->len; i++) {
            const char *name = kit->names->pdata[i];
            if (g_strcmp0(g_hash_table_lookup(kit->hashes, name),
                          g_hash_table_lookup(batch->kits[1 - side]->hashes, name)) != 0 &&
                !add_file(batch, number, side, name, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool fill(Batch *batch, Pb__Layouts *layouts, GError **error)
{
    const Attempt *attempt = batch->attempt;
    const Pb__RelinkTask *task = attempt->task->relink;
    const uint64_t started_ns = units_now_ns();
    do {
        if (!add_layout(batch, layouts->count++, error)) {
            return false;
        }
    } while (layouts->count < task->count && batch->bytes < BATCH_BYTES &&
             units_now_ns() - started_ns < BATCH_SECONDS * NS_PER_SECOND);
    /* No other batch may have the same blob, since each is removed once it is used. */
    const char *mark = arena_printf(attempt->arena, "%s/seed-%" G_GUINT64_FORMAT, batch->folder,
                                    (guint64)task->seed);
    layouts->blob =
        files_make_folder(mark, 0755, error)
            ? arena_keep(attempt->arena,
                         blob_pack_folder(attempt->work->blobs, batch->folder, error), g_free)
            : NULL;
    return layouts->blob != NULL;
}

static bool run(Attempt *attempt, GError **error)
{
    const Pb__RelinkTask *task = attempt->task->relink;
    const Pb__Program *const programs[SIDES] = {task->baseline, task->candidate};
    Batch batch = {attempt, .folder = arena_path(attempt->arena, attempt->work->tmp, "layouts")};
    if (*attempt->config->build->command == '\0') {
        return error_set(error, ERROR_INPUT, "there is no build.command");
    }
    if (!link_shims_install(attempt->work, attempt->env, error)) {
        return false;
    }
    for (unsigned side = 0; side < SIDES; side++) {
        batch.kits[side] = kit_open(attempt, programs[side], task->training, error);
        if (batch.kits[side] == NULL) {
            return false;
        }
    }
    Pb__Layouts *layouts = arena_value(attempt->arena, Pb__Layouts, PB__LAYOUTS__INIT);
    if (!fill(&batch, layouts, error)) {
        return false;
    }
    blob_store_age(attempt->work->blobs, layouts->blob);
    attempt->result->kind_case = PB__TASK_RESULT__KIND_RELINK;
    attempt->result->relink = layouts;
    return true;
}

static void list_outputs(const Pb__TaskResult *result, GPtrArray *blobs)
{
    blobs_add(blobs, result->relink->blob);
}

const TaskKind relink_task = {
    .kind = PB__TASK__KIND_RELINK,
    .name = "relink",
    .list_inputs = list_inputs,
    .list_outputs = list_outputs,
    .run = run,
};
