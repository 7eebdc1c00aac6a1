/* perfctl export */
#include "cli/exporting/export.h"
#include "base/log.h"
#include "base/text/terminal.h"
#include "cli/commands.h"
#include "client/output.h"
#include "project/export/branches.h"
#include "report/row.h"

typedef struct {
    const char *name;
    GPtrArray *changes; /* of AcceptedChange */
} PlannedBranch;

static GArray *plan_branches(const Export *export, const char *name, GPtrArray *changes)
{
    GArray *plans = arena_vector(export->arena, sizeof(PlannedBranch));
    if (!export->is_separate) {
        return g_array_append_vals(plans, &(PlannedBranch){name, changes}, 1);
    }
    for (guint i = 0; i < changes->len; i++) {
        AcceptedChange *change = changes->pdata[i];
        const PlannedBranch plan = {arena_printf(export->arena, "%s-%u", name, change->number),
                                    arena_list(export->arena)};
        g_ptr_array_add(plan.changes, change);
        g_array_append_val(plans, plan);
    }
    return plans;
}

/* All names are checked before any time is spent. */
static bool make_branches(const Export *export, const GArray *plans, GError **error)
{
    const PlannedBranch *plan = (const PlannedBranch *)plans->data;
    bool ok = true;
    for (guint i = 0; ok && i < plans->len; i++) {
        ok = branch_is_free(export->replay->top, plan[i].name, export->replay->mirror->baseline,
                            error);
    }
    for (guint i = 0; ok && i < plans->len; i++) {
        ok = export_make_branch(export, plan[i].name, plan[i].changes, error);
    }
    return ok;
}

static void write_descriptions(const json_t *document, size_t width G_GNUC_UNUSED, GString *out)
{
    const json_t *branches = json_object_get(document, "branches");
    FOR_EACH_ROW (branch, branches) {
        if (json_array_size(branches) > 1) {
            g_string_append_printf(out, "%s<!-- Branch %zu of %zu -->\n",
                                   branch_index > 0 ? "\n" : "", branch_index + 1,
                                   json_array_size(branches));
        }
        g_string_append(out, row_text(branch, "description"));
    }
}

static bool is_proven(const json_t *document)
{
    const json_t *branches = json_object_get(document, "branches");
    bool proven = json_array_size(branches) > 0;
    FOR_EACH_ROW (change, json_object_get(document, "left_out")) {
        proven =
            proven && json_get_text(change, "advice") == NULL; /* a tuning that was asked for */
    }
    FOR_EACH_ROW (branch, branches) {
        proven = proven && row_flag(json_object_get(branch, "measured"), "is_faster");
    }
    return proven;
}

/* Tunings go last, since a patch may have been made for a build file as it was. */
static GPtrArray *list_changes(const Export *export, GError **error)
{
    GPtrArray *changes = export_list_patches(export, error);
    GPtrArray *tuned = changes != NULL ? export_list_tunings(export, error) : NULL;
    if (tuned == NULL) {
        return NULL;
    }
    static const char *const hint =
        "--with-tunings puts its tunings into the project's build files";
    const char *id = row_text(export->session, "session");
    if (export->with_tunings) {
        g_ptr_array_extend(changes, tuned, NULL, NULL);
    } else if (tuned->len > 0 && changes->len > 0) {
        log_info("This exports only the patches of session %s; %s.", id, hint);
    }
    if (changes->len == 0) {
        error_set(error, ERROR_INPUT, "session %s has accepted no patch; %s", id,
                  tuned->len > 0 ? hint : "there is nothing to export");
        return NULL;
    }
    return changes;
}

static bool run(Invocation *invocation, GError **error)
{
    const char *name = NULL;
    const char *session = NULL;
    gboolean separate = FALSE;
    gboolean with_tunings = FALSE;
    const GOptionEntry options[] = {
        OPTION_TEXT("branch", &name, "The branch to make, which must not exist", "NAME"),
        OPTION_FLAG("separate", &separate,
                    "Make a branch NAME-N for each change that stands alone"),
        OPTION_FLAG("with-tunings", &with_tunings,
                    "Put accepted tunings into the project's build files"),
        OPTION_SESSION(&session),
        OPTION_JSON(&invocation->json),
        {0},
    };
    if (!command_parse(invocation, options, 0, 1, error)) {
        return false;
    }
    if (name == NULL || *name == '\0') {
        return error_set(error, ERROR_INPUT, "name the branch to make, with --branch NAME");
    }
    Export export = {.is_separate = separate, .with_tunings = with_tunings};
    GPtrArray *changes =
        export_open(&export, invocation->arena, session ?: invocation->arguments[0], error)
            ? list_changes(&export, error)
            : NULL;
    if (changes == NULL || !make_branches(&export, plan_branches(&export, name, changes), error)) {
        return false;
    }
    invocation->status = is_proven(export.document) ? EXIT_DONE : EXIT_GOAL_MISSED;
    return output_document(invocation, export.document, write_descriptions);
}

const Command export_command = {
    .name = "export",
    .operands = "[SESSION]",
    .summary = "Make a branch for upstream, measure it afresh, and print its pull request",
    .examples = "  perfctl export --branch faster-parser > pull-request.md\n"
                "  perfctl export 3fa9 --branch faster --separate --with-tunings\n",
    .run = run,
};
