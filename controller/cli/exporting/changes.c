/* What a session has accepted. */
#include "cli/exporting/export.h"

#include "client/follow.h"
#include "client/own_secrets.h"
#include "client/upload.h"
#include "project/git/checkout.h"
#include "project/patch/screen.h"
#include "report/row.h"
#include "tuning/set.h"
#include "wire/workloads.h"

/* The session's own config, unless `gc` may have freed its fixtures. */
static const ConfigFile *find_config(const Export *export, const char *top, GError **error)
{
    g_autoptr(GPtrArray) fixtures = workloads_fixtures(export->client->facts->config);
    const bool is_over = row_has(export->session, "status", "canceled") ||
                         json_get_text(export->session, "closed_at") != NULL;
    if (is_over && fixtures->len > 0) {
        return upload_load_project(
            export->arena, arena_path(export->arena, top, row_text(export->session, "config_path")),
            error);
    }
    return own_secrets_are_complete(export->client->facts, error)
               ? upload_frozen_project(export->client, top)
               : NULL;
}

bool export_open(Export *export, Arena *arena, const char *session, GError **error)
{
    export->arena = arena;
    Client *client = export->client = client_open_session(arena, session, error);
    export->session =
        client != NULL ? follow_session(client, &(Follow){.mode = FOLLOW_GLANCE}, error) : NULL;
    if (export->session == NULL) {
        return false;
    }
    const Pb__SessionFacts *facts = client->facts;
    if (!row_has(export->session, "kind", "optimize")) {
        return error_set(error, ERROR_INPUT,
                         "session %s only compares commits; name one from `perfctl list`",
                         facts->session);
    }
    const char *top = follow_repository(client);
    if (top == NULL || !checkout_has_commit(top, row_text(export->session, "best_commit"))) {
        return error_set(error, ERROR_FAILED,
                         "the latest results of session %s are not in this repository; run "
                         "`perfctl status %s` in a clone that has %.12s, and export there",
                         facts->session, facts->session, facts->baseline_commit);
    }
    export->file = find_config(export, top, error);
    export->replay = export->file != NULL
                         ? replay_open(arena, top, arena_path(arena, client->scratch, "export.git"),
                                       facts->baseline_commit, facts->config->folder, error)
                         : NULL;
    if (export->replay == NULL) {
        return false;
    }
    export->document =
        arena_keep(arena,
                   json_pack("{ss ss s[] s[]}", "session", facts->session, "base",
                             export->replay->mirror->baseline, "branches", "left_out"),
                   (GDestroyNotify)json_decref);
    return true;
}

static bool has_patch(const AcceptedChange *change, unsigned number)
{
    FOR_EACH_ROW (listed, json_object_get(change->document, "hypotheses")) {
        if (json_integer_value(listed) == number) {
            return true;
        }
    }
    return false;
}

/* Once, after its parents, and only if it belongs to the change. */
static bool add_patch(const Export *export, AcceptedChange *change, unsigned number, GError **error)
{
    json_t *hypothesis = client_show(export->client, PB__SHOW__TOPIC__HYPOTHESIS, number, error);
    const char *encoded = json_get_text(hypothesis, "patch_base64");
    if (encoded == NULL || !row_has(hypothesis, "commit", change->accepted) ||
        has_patch(change, number)) {
        return hypothesis != NULL;
    }
    json_t *numbers = json_object_get(change->document, "hypotheses");
    json_array_append_new(numbers, json_integer(number));
    FOR_EACH_ROW (parent, json_object_get(hypothesis, "parents")) {
        if (!add_patch(export, change, (unsigned)json_integer_value(parent), error)) {
            return false;
        }
    }
    gsize length = 0;
    guchar *data = g_base64_decode(encoded, &length);
    g_autoptr(GBytes) masked = g_bytes_new_take(data, length);
    g_autoptr(Secrets) secrets = secrets_in_force();
    const TitledPatch patch = {row_text(hypothesis, "title"),
                               patch_unmask(export->arena, masked, secrets)};
    g_array_append_val(change->patches, patch);
    change->number = number;
    json_object_set(change->document, "gates", json_object_get(hypothesis, "gates"));
    return true;
}

/* After those of its hypotheses that are not merely another's parents. */
static void name_change(const Export *export, AcceptedChange *change)
{
    const json_t *hypotheses = json_object_get(export->session, "hypotheses");
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    FOR_EACH_ROW (hypothesis, hypotheses) {
        FOR_EACH_ROW (parent, json_object_get(hypothesis, "parents")) {
            if (row_has(hypothesis, "commit", change->accepted)) {
                g_hash_table_add(parents, GINT_TO_POINTER(json_integer_value(parent)));
            }
        }
    }
    GString *title = arena_string(export->arena);
    FOR_EACH_ROW (hypothesis, hypotheses) {
        const json_int_t number = json_integer_value(json_object_get(hypothesis, "number"));
        if (row_has(hypothesis, "commit", change->accepted) &&
            has_patch(change, (unsigned)number) &&
            !g_hash_table_contains(parents, GINT_TO_POINTER(number))) {
            g_string_append_printf(title, "%s%s", title->len > 0 ? "; " : "",
                                   row_text(hypothesis, "title"));
        }
    }
    change->title = title->str;
    json_object_set_new(change->document, "title", json_text(change->title));
}

static AcceptedChange *read_change(const Export *export, const char *commit, GError **error)
{
    Arena *arena = export->arena;
    AcceptedChange *change =
        arena_value(arena, AcceptedChange,
                    {.accepted = arena_text(arena, commit),
                     .patches = arena_vector(arena, sizeof(TitledPatch)),
                     .document = arena_keep(arena, json_pack("{s[]}", "hypotheses"),
                                            (GDestroyNotify)json_decref)});
    FOR_EACH_ROW (hypothesis, json_object_get(export->session, "hypotheses")) {
        if (row_has(hypothesis, "commit", commit) &&
            !add_patch(export, change, (unsigned)json_get_figure(hypothesis, "number"), error)) {
            return NULL;
        }
    }
    name_change(export, change);
    return change;
}

GPtrArray *export_list_patches(const Export *export, GError **error)
{
    const char *range =
        arena_printf(export->arena, "%s..%s", row_text(export->session, "baseline_commit"),
                     row_text(export->session, "best_commit"));
    g_autofree char *listed = git_text(export->replay->mirror->git,
                                       ARGV("rev-list", "--reverse", range, "--"), NULL, error);
    if (listed == NULL) {
        return NULL;
    }
    GPtrArray *changes = arena_list(export->arena);
    g_auto(GStrv) commits = g_strsplit(listed, "\n", -1);
    for (char **commit = commits; *commit != NULL; commit++) {
        AcceptedChange *change = read_change(export, *commit, error);
        if (change == NULL) {
            return NULL;
        }
        if (change->patches->len > 0) {
            g_ptr_array_add(changes, change);
        }
    }
    return changes;
}

static AcceptedChange *read_tuning(const Export *export, const json_t *row, const TuningSet *set)
{
    static const Tuning variables = {.name = "env", .variable = ""};
    const bool is_env = row_has(row, "name", variables.name);
    const Tuning *tuning = is_env ? &variables : tuning_find(row_text(row, "name"));
    const char *value = is_env ? TUNING_ON
                        : tuning != NULL && row_flag(row, "in_effect")
                            ? tuning_set_value(set, tuning)
                            : NULL;
    if (value == NULL) {
        return NULL;
    }
    const unsigned number = (unsigned)json_get_figure(row, "hypothesis");
    const char *title = tuning->subject ?: row_text(row, "title");
    json_t *document =
        json_pack("{s[i] ss s[]}", "hypotheses", (int)number, "title", title, "gates");
    return arena_value(
        export->arena, AcceptedChange,
        {.number = number,
         .title = title,
         .tuning = tuning,
         .value = arena_text(export->arena, value),
         .advice = row_text(row, "keep"),
         .document = arena_keep(export->arena, document, (GDestroyNotify)json_decref)});
}

GPtrArray *export_list_tunings(const Export *export, GError **error)
{
    const Replay *replay = export->replay;
    g_autoptr(GBytes) file = NULL;
    g_auto(TuningSet) set = {0};
    if (!git_read_file(replay->mirror->git, row_text(export->session, "best_commit"),
                       arena_path(export->arena, replay->folder, TUNING_FILE), &file, error) ||
        (file != NULL && !tuning_set_parse(file, &set, error))) {
        return NULL;
    }
    GPtrArray *changes = arena_list(export->arena);
    FOR_EACH_ROW (row, json_object_get(export->session, "tunings")) {
        AcceptedChange *change = read_tuning(export, row, &set);
        if (change != NULL) {
            g_ptr_array_add(changes, change);
        }
    }
    return changes;
}
