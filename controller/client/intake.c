#include "client/intake.h"

#include "base/log.h"
#include "project/patch/checkout_patch.h"
#include "project/patch/patch.h"

#include <inttypes.h>
#include <sys/stat.h>

static const int64_t SETTLED_AFTER_US = G_USEC_PER_SEC / 2;

struct Intake {
    Client *client;
    const char *folder; /* NULL if there is none to scan */
    GHashTable *seen;   /* each file's name, size and time, as one string */
};

Intake *intake_new(Client *client)
{
    const Pb__SessionFacts *facts = client->facts;
    Intake *intake = arena_value(client->arena, Intake, {.client = client});
    intake->seen =
        arena_keep(client->arena, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                   (GDestroyNotify)g_hash_table_unref);
    if (facts->config->patches != NULL) {
        g_autofree char *project = g_build_filename(facts->repository, facts->config->folder, NULL);
        intake->folder = arena_keep(
            client->arena, g_canonicalize_filename(facts->config->patches, project), g_free);
    }
    return intake;
}

static bool is_due(const Intake *intake, const char *path, IntakeScope scope)
{
    struct stat status;
    if (!(g_str_has_suffix(path, ".patch") || g_str_has_suffix(path, ".diff")) ||
        stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return false;
    }
    const int64_t changed_us =
        status.st_ctim.tv_sec * G_USEC_PER_SEC + status.st_ctim.tv_nsec / 1000;
    const bool settled =
        status.st_size > 0 && ABS(g_get_real_time() - changed_us) > SETTLED_AFTER_US;
    return (scope == INTAKE_ALL || settled) &&
           g_hash_table_add(intake->seen, g_strdup_printf("%" PRId64 " %" PRId64 " %s", changed_us,
                                                          (int64_t)status.st_size, path));
}

const Pb__HypothesisAdded *intake_offer(Client *client, const char *top, GBytes *patch,
                                        Pb__AddHypothesis request, GError **error)
{
    g_autoptr(GBytes) pack = checkout_originals(top, patch, client->facts->baseline_commit);
    g_autofree char *originals =
        pack == NULL ? NULL
                     : blob_store_put_bytes(client->blobs, g_bytes_get_data(pack, NULL),
                                            g_bytes_get_size(pack), error);
    if (pack != NULL && (originals == NULL || !client_upload(client, originals, error))) {
        return NULL;
    }
    request.session = client->facts->session;
    request.patch.data = (uint8_t *)g_bytes_get_data(patch, &request.patch.len);
    request.originals = originals;
    const Pb__ClientReply *reply =
        client_ask(client, REQUEST(ADD_HYPOTHESIS, add_hypothesis, &request), error);
    return reply != NULL ? reply->hypothesis_added : NULL;
}

static bool offer(const Intake *intake, const char *path, const char *name, int *added,
                  GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(GBytes) patch = files_read(path, PATCH_MAX_BYTES, &problem);
    if (patch == NULL) {
        log_warning("%s; it is left out", problem->message);
        return true;
    }
    if (patch_is_cover_letter(patch)) {
        return true;
    }
    Pb__AddHypothesis add = PB__ADD_HYPOTHESIS__INIT;
    add.file_name = (char *)name;
    const Pb__HypothesisAdded *reply =
        intake_offer(intake->client, intake->client->facts->repository, patch, add, error);
    *added += reply != NULL && reply->is_new;
    return reply != NULL;
}

int intake_scan(Intake *intake, IntakeScope scope, GError **error)
{
    int added = 0;
    g_auto(GStrv) names = intake->folder != NULL ? files_list(intake->folder, NULL) : NULL;
    for (char **name = names; names != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(intake->folder, *name, NULL);
        if (**name != '.' && is_due(intake, path, scope) &&
            !offer(intake, path, *name, &added, error)) {
            return -1;
        }
    }
    if (added > 0) {
        log_info("Added %d patch%s from %s.", added, added == 1 ? "" : "es", intake->folder);
    }
    return added;
}
