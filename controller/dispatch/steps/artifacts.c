#include "dispatch/steps/artifacts.h"

struct Artifacts {
    const Turn *turn;
    GArray *artifacts; /* of Artifact */
};

Artifacts *artifacts_new(const Turn *turn)
{
    return arena_value(turn->arena, Artifacts, {turn, arena_vector(turn->arena, sizeof(Artifact))});
}

bool artifacts_add_file(Artifacts *artifacts, const char *name, const GString *content,
                        GError **error)
{
    const Turn *turn = artifacts->turn;
    g_autofree char *folder =
        services_session_path(turn->services, turn->session->id, SESSION_ARTIFACTS);
    Artifact artifact = {.name = arena_text(turn->arena, name),
                         .path = arena_printf(turn->arena, "%s/%s", folder, name)};
    if (!files_make_folder(folder, 0755, error) ||
        !files_write(artifact.path, content->str, content->len, 0644, error)) {
        return false;
    }
    artifact.blob = arena_keep(
        turn->arena, blob_store_put_bytes(turn->services->blobs, content->str, content->len, error),
        g_free);
    if (artifact.blob == NULL) {
        return false;
    }
    g_array_append_val(artifacts->artifacts, artifact);
    return true;
}

void artifacts_add_folder(Artifacts *artifacts, const char *name, const char *blob)
{
    const Artifact artifact = {.name = name, .blob = blob, .is_folder = true};
    g_array_append_val(artifacts->artifacts, artifact);
}

bool artifacts_draw(Artifacts *artifacts, const char *stem, const Profile *profile,
                    const GPtrArray *threads, FlameOptions options, GError **error)
{
    const Turn *turn = artifacts->turn;
    if (options.subtitle == NULL) {
        options.subtitle = arena_printf(turn->arena, "%s at %.12s", turn->setup->config->name,
                                        turn->step.revision->commit);
    }
    g_autoptr(FlameGraph) graph = flame_graph_new(profile, threads, &options, error);
    if (graph == NULL) {
        return false;
    }
    g_autoptr(GString) svg = g_string_new(NULL);
    flame_graph_write_svg(graph, svg);
    if (!artifacts_add_file(artifacts, arena_printf(turn->arena, "%s.svg", stem), svg, error)) {
        return false;
    }
    if (options.base != NULL) {
        return true;
    }
    g_autoptr(GString) stacks = g_string_new(NULL);
    flame_graph_write_stacks(graph, stacks);
    return artifacts_add_file(artifacts, arena_printf(turn->arena, "%s.folded", stem), stacks,
                              error);
}

void artifacts_store(const Artifacts *artifacts, Txn *txn)
{
    for (guint i = 0; i < artifacts->artifacts->len; i++) {
        profiles_add_artifact(txn, artifacts->turn->session->id,
                              &g_array_index(artifacts->artifacts, Artifact, i));
    }
}
