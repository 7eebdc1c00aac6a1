/* One branch: its changes are replayed and measured one by one, and then together. */
#include "cli/exporting/export.h"

#include "base/log.h"
#include "base/text/secrets.h"
#include "project/export/branches.h"
#include "project/export/tuning_commit.h"
#include "report/session/pull_request.h"
#include "wire/masking.h"
#include "wire/message.h"

typedef struct {
    const Export *export;
    const char *tip;
    json_t *changes; /* those that it has */
    json_t *checked; /* the comparison of `tip` with the base under RIGOR_CHECKED, or NULL */
    bool has_one_change;
} Branch;

static const char *last_of(const GPtrArray *commits)
{
    return commits->pdata[commits->len - 1];
}

static bool leave_out(const Export *export, const AcceptedChange *change, const char *reason)
{
    log_warning("#%u is left out. %s", change->number, reason);
    if (change->advice != NULL) {
        log_info("To keep its gain by hand, which this has not checked:\n%s", change->advice);
    }
    json_array_append_new(json_object_get(export->document, "left_out"),
                          json_pack("{sO so so so}", "hypotheses",
                                    json_object_get(change->document, "hypotheses"), "title",
                                    json_text(change->title), "reason", json_text(reason), "advice",
                                    json_text(change->advice)));
    return true;
}

/* Or NULL if the comparison shows a gain. */
static const char *objection(Arena *arena, const json_t *measured)
{
    g_autofree char *gain = measured_gain(measured, NULL);
    return row_flag(measured, "is_faster")
               ? NULL
               : json_get_text(measured, "failure") ?: arena_printf(arena, "Measured afresh, its gain is %s.", gain);
}

static bool keep(Branch *branch, const AcceptedChange *change, const GArray *commits,
                 json_t *measured, GError **error)
{
    const Export *export = branch->export;
    g_autofree char *gain = measured_gain(measured, NULL);
    const char *figure = commits->len > 1
                             ? arena_printf(export->arena, "%s, for the %u commits that end here",
                                            gain, commits->len)
                             : gain;
    const GPtrArray *made = replay_commit(export->replay, branch->tip, commits, figure, error);
    if (made == NULL) {
        return false;
    }
    log_info("  %s", gain);
    branch->tip = last_of(made);
    json_object_set_new(change->document, "commits", json_texts(made));
    json_object_set(change->document, "measured", measured);
    json_array_append(branch->changes, change->document);
    return true;
}

/* In a whole export, later patches rest on a patch, so that stays whatever its figure. */
static bool add_change(Branch *branch, const AcceptedChange *change, GError **error)
{
    const Export *export = branch->export;
    g_autoptr(GError) cause = NULL;
    const GArray *commits =
        change->tuning != NULL
            ? tuning_commit(export->replay, export->file->config, branch->tip, change->tuning,
                            change->value, &cause)
            : replay_change(export->replay, branch->tip, change->accepted, change->patches, &cause);
    const bool is_optional = export->is_separate || change->tuning != NULL;
    if (commits == NULL) {
        return is_optional && error_kind(cause) == ERROR_INPUT
                   ? leave_out(export, change,
                               change->tuning != NULL
                                   ? cause->message
                                   : "It does not apply without the changes before it.")
                   : error_pass_on(error, &cause);
    }
    if (commits->len == 0) {
        return leave_out(export, change, "It changes none of the project's own files.");
    }
    log_info("Measuring #%u %s", change->number, change->title);
    const Rigor rigor = branch->has_one_change || is_optional ? RIGOR_CHECKED : RIGOR_SPEED;
    const GPtrArray *made = replay_commit(export->replay, branch->tip, commits, NULL, error);
    json_t *measured =
        made != NULL ? export_measure(export, branch->tip, last_of(made), rigor, error) : NULL;
    if (measured == NULL) {
        return false;
    }
    const char *against = objection(export->arena, measured);
    if (against != NULL && is_optional) {
        const char *finding = change->tuning != NULL
                                  ? "It does not hold in the project's own build."
                                  : "It does not stand alone.";
        return leave_out(export, change, arena_printf(export->arena, "%s %s", finding, against));
    }
    if (json_get_text(measured, "failure") != NULL) {
        return error_set(error, ERROR_FAILED, "#%u cannot be measured: %s", change->number,
                         against);
    }
    if (against != NULL) {
        log_warning("fresh runs do not confirm the gain of #%u", change->number);
    }
    branch->checked =
        rigor == RIGOR_CHECKED && json_array_size(branch->changes) == 0 ? measured : NULL;
    return keep(branch, change, commits, measured, error);
}

static bool measure_whole(Branch *branch, GError **error)
{
    const Export *export = branch->export;
    if (branch->checked == NULL) {
        log_info("Measuring the whole branch");
        branch->checked = export_measure(export, export->replay->mirror->baseline, branch->tip,
                                         RIGOR_CHECKED, error);
    }
    const char *failure = json_get_text(branch->checked, "failure");
    return branch->checked != NULL &&
           (failure == NULL || error_set(error, ERROR_FAILED, "no branch was made: %s", failure));
}

static void describe(const Branch *branch, const char *name)
{
    const Export *export = branch->export;
    json_t *document = json_pack("{so ss sO sO}", "branch", json_text(name), "commit", branch->tip,
                                 "measured", branch->checked, "changes", branch->changes);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(Secrets) secrets = secrets_in_force();
    Pb__Config *config = config_mask(export_config(export, branch->tip), secrets);
    pull_request_write(document, export->replay->mirror->baseline, config, text);
    message_free(config);
    json_object_set_new(document, "description", json_text(text->str));
    json_array_append_new(json_object_get(export->document, "branches"), document);
}

bool export_make_branch(const Export *export, const char *name, const GPtrArray *changes,
                        GError **error)
{
    g_autoptr(json_t) kept = json_array();
    Branch branch = {.export = export,
                     .tip = export->replay->mirror->baseline,
                     .changes = kept,
                     .has_one_change = changes->len == 1};
    for (guint i = 0; i < changes->len; i++) {
        if (!add_change(&branch, changes->pdata[i], error)) {
            return false;
        }
    }
    if (json_array_size(kept) == 0) {
        return true;
    }
    if (!measure_whole(&branch, error) ||
        !branch_create(export->replay->top, name, branch.tip, error)) {
        return false;
    }
    log_info("Made the branch %s, on top of %.12s.", name, export->replay->mirror->baseline);
    describe(&branch, name);
    return true;
}
