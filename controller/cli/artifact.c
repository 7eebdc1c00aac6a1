/* perfctl artifact list and get */
#include "base/log.h"
#include "blob/archive.h"
#include "cli/commands.h"
#include "client/output.h"

const Command artifact_list_command = {
    .name = "artifact list",
    .operands = "[SESSION]",
    .summary = "List a session's flame graphs, reports and recordings",
    .examples = "  perfctl artifact list\n",
    .run = session_command_list,
    .variant = PB__SHOW__TOPIC__ARTIFACTS,
};

static const json_t *find_artifact(const json_t *artifacts, const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    FOR_EACH_ROW (artifact, artifacts) {
        if (g_str_equal(json_get_text(artifact, "name"), name)) {
            return artifact;
        }
        g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "",
                               json_get_text(artifact, "name"));
    }
    error_set(error, ERROR_INPUT, "the session has no artifact '%s'; it has %s", name,
              names->len > 0 ? names->str : "none yet");
    return NULL;
}

static bool save_folder(const char *path, Client *client, const char *blob, GError **error)
{
    g_auto(GStrv) present = files_list(path, NULL);
    if (g_str_equal(path, "-") ||
        (present != NULL ? *present != NULL : g_file_test(path, G_FILE_TEST_EXISTS))) {
        return error_set(error, ERROR_INPUT,
                         "this artifact is a folder, and %s is in its way; name a new or empty "
                         "folder with -o",
                         path);
    }
    if (!client_download(client, blob, error) ||
        !blob_unpack_received(client->blobs, blob, path, error)) {
        return false;
    }
    log_info("Wrote %s", path);
    return true;
}

static bool get(Client *client, const char *name, const char *output, GError **error)
{
    json_t *artifacts = client_show(client, PB__SHOW__TOPIC__ARTIFACTS, 0, error);
    const json_t *artifact = artifacts != NULL ? find_artifact(artifacts, name, error) : NULL;
    if (artifact == NULL) {
        return false;
    }
    if (json_get_text(artifact, "freed_at") != NULL) {
        return error_set(error, ERROR_FAILED,
                         "`perfctl gc` freed %s on %.10s; the profile and the flame graphs made "
                         "from it remain",
                         name, json_get_text(artifact, "freed_at"));
    }
    const bool is_folder = json_is_true(json_object_get(artifact, "is_folder"));
    g_autofree char *path = !is_folder && g_file_test(output, G_FILE_TEST_IS_DIR)
                                ? g_build_filename(output, name, NULL)
                                : g_strdup(output);
    return (is_folder ? save_folder : save_blob)(path, client, json_get_text(artifact, "blob"),
                                                 error);
}

static bool run_get(Invocation *invocation, GError **error)
{
    const char *session = NULL;
    const char *output = NULL;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Where to put it (default: its name, here); - for stdout", "PATH"},
        OPTION_SESSION(&session),
        {0},
    };
    Client *client = command_parse(invocation, options, 1, 1, error)
                         ? client_open_session(invocation->arena, session, error)
                         : NULL;
    return client != NULL &&
           get(client, invocation->arguments[0], output ?: invocation->arguments[0], error);
}

const Command artifact_get_command = {
    .name = "artifact get",
    .operands = "NAME",
    .summary = "Copy an artifact, or unpack a raw recording",
    .examples = "  perfctl artifact get flamegraph-workers.svg\n"
                "  perfctl artifact get uftrace.data -o before.data\n",
    .run = run_get,
};
