/* The tools that hand in a patch and bring back its verdict. None can waive a gate. */
#include "base/text/units.h"
#include "cli/mcp/tool.h"
#include "client/follow.h"
#include "client/upload.h"
#include "project/patch/checkout_patch.h"
#include "project/patch/patch.h"
#include "report/session/session.h"

#include <string.h>

static GBytes *read_patch(const ToolCall *call, const char *top, GError **error)
{
    const char *text = call_text(call, "patch");
    const char *path = call_text(call, "patch_file");
    const char *revision = call_text(call, "rev");
    if ((text != NULL) + (path != NULL) + (revision != NULL) != 1) {
        error_set(error, ERROR_INPUT, "give exactly one of `patch`, `patch_file` and `rev`");
        return NULL;
    }
    if (revision != NULL) {
        return checkout_patch(top, revision, error);
    }
    if (path != NULL && !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        error_set(error, ERROR_INPUT, "there is no file %s; give its absolute path", path);
        return NULL;
    }
    if (path != NULL) {
        return files_read(path, PATCH_MAX_BYTES, error);
    }
    char *whole = g_strconcat(text, g_str_has_suffix(text, "\n") ? "" : "\n", NULL);
    return g_bytes_new_take(whole, strlen(whole));
}

static bool read_details(const ToolCall *call, Pb__AddHypothesis *request, GError **error)
{
    const json_t *targets = json_object_get(call->arguments, "targets");
    request->n_targets = json_array_size(targets);
    request->targets = arena_array(call->arena, char *, request->n_targets + 1);
    for (size_t i = 0; i < request->n_targets; i++) {
        request->targets[i] = (char *)json_string_value(json_array_get(targets, i));
    }
    request->title = (char *)call_text(call, "title");
    request->has_over_mcp = request->over_mcp = true;
    request->has_retest = request->retest = call_flag(call, "retest");
    const char *gain = call_text(call, "expected_gain");
    request->has_expected_gain = gain != NULL;
    return gain == NULL || units_parse_percent(gain, &request->expected_gain, error) ||
           error_prefix(error, "`expected_gain`: ");
}

static bool show_verdict(ToolCall *call, Client *client, unsigned number, uint64_t default_seconds,
                         GError **error)
{
    json_t *session = wait_for_session(call, client, number, default_seconds, error);
    if (session == NULL) {
        return false;
    }
    /* Numbers start at 1 and have no gaps. */
    const json_t *hypothesis = json_array_get(json_object_get(session, "hypotheses"), number - 1);
    session_write_hypothesis(hypothesis, SIZE_MAX, call->out);
    session_write_status(session, SIZE_MAX, g_string_append_c(call->out, '\n'));
    if (json_get_text(hypothesis, "reason") == NULL) {
        g_string_append(call->out, follow_status(session) == SESSION_RUNNING
                                       ? "\nNo verdict yet: call `wait_for_verdict`.\n"
                                       : "\nNo verdict will come until a person runs `perfctl "
                                         "resume`, since the session is not running.\n");
    }
    return true;
}

/* One that ran out of patches or reached its target goes on. A pause, a failure and a spent budget
 * are for a person to overrule. */
static bool wake_session(Client *client, GError **error)
{
    json_t *session = client_show(client, PB__SHOW__TOPIC__SESSION, 0, error);
    if (session == NULL) {
        return false;
    }
    const SessionStatus status = follow_status(session);
    const bool has_budget = json_is_number(json_object_get(session, "budget_ns"));
    const bool may_go_on =
        status == SESSION_TARGET_REACHED || (status == SESSION_GAP_REMAINING && !has_budget);
    return !may_go_on || client_control(client, PB__CONTROL_SESSION__ACTION__RESUME, NULL, error);
}

static const Pb__HypothesisAdded *send_change(const ToolCall *call, Client *client,
                                              Pb__AddHypothesis request, GError **error)
{
    const char *top = follow_repository(client) ?: ".";
    if (call_text(call, "knobs") != NULL) {
        return upload_knobs(client, top, call_text(call, "knobs"), error);
    }
    g_autoptr(GBytes) patch = read_patch(call, top, error);
    if (patch != NULL &&
        (g_bytes_get_size(patch) == 0 || g_bytes_get_size(patch) > PATCH_MAX_BYTES)) {
        error_set(error, ERROR_INPUT, "the patch has %s; it may be neither empty nor above %s",
                  units_bytes((double)g_bytes_get_size(patch)).text,
                  units_bytes(PATCH_MAX_BYTES).text);
        return NULL;
    }
    return patch != NULL ? upload_patch(client, top, patch, request, error) : NULL;
}

static bool submit_patch(ToolCall *call, GError **error)
{
    Pb__AddHypothesis request = PB__ADD_HYPOTHESIS__INIT;
    if (call_text(call, "knobs") &&
        (call_text(call, "patch") || call_text(call, "patch_file") || call_text(call, "rev"))) {
        return error_set(error, ERROR_INPUT,
                         "give `knobs` in a call of their own, without a patch");
    }
    Client *client = read_details(call, &request, error) ? call_open_session(call, error) : NULL;
    const Pb__HypothesisAdded *answer =
        client != NULL ? send_change(call, client, request, error) : NULL;
    if (answer == NULL) {
        return false;
    }
    const Pb__HypothesisAdded added = *answer;
    g_string_append_printf(call->out, "%s hypothesis %u.\n\n",
                           added.is_new ? "Added as" : "The session has that already, as",
                           added.number);
    return (!added.is_new || wake_session(client, error)) &&
           show_verdict(call, client, added.number, 0, error);
}

const Tool submit_patch_tool = {
    .name = "submit_patch",
    .description =
        "Have one change built, checked for identical behavior, and measured against the best "
        "commit so far. It is kept only if it is provably faster. Make the diff against the "
        "session's baseline or its branch, with this one change alone in it. You need not commit: "
        "`git diff --no-index /dev/null FILE` shows a new file, and `git apply -R` takes a change "
        "back. Gives the "
        "hypothesis's number, for `wait_for_verdict`.",
    .parameters = PARAMETERS(
        {.name = "patch", .description = "A unified diff, as `git diff` prints it."},
        {.name = "patch_file", .description = "Instead: the path of a file that holds one."},
        {.name = "rev", .description = "Instead: a commit of the repository, or a range A..B."},
        {.name = "knobs",
         .description = "Instead: constants or variables whose values are searched, as JSON text "
                        "in the shape that a brief shows under `knobs`."},
        {.name = "title", .description = "What it does, as a commit subject."},
        {.name = "targets",
         .type = ARGUMENT_TEXTS,
         .description = "Functions whose time it lowers. Default: those that it changes."},
        {.name = "expected_gain", .description = "Sets its place in the queue, such as \"5%\"."},
        {.name = "retest",
         .type = ARGUMENT_FLAG,
         .description = "Measure it even if it was rejected on the same code before."},
        PARAMETER_SESSION, PARAMETER_WAIT("0")),
    .run = submit_patch,
};

static bool wait_for_verdict(ToolCall *call, GError **error)
{
    const unsigned number = (unsigned)call_whole(call, "hypothesis", 0);
    Client *client = call_open_session(call, error);
    const json_t *hypothesis =
        client != NULL ? client_show(client, PB__SHOW__TOPIC__HYPOTHESIS, number, error) : NULL;
    if (g_strcmp0(json_get_text(hypothesis, "source"), "profile") == 0) {
        return error_set(error, ERROR_INPUT,
                         "hypothesis %u is a lead, with no patch to judge; give the number that "
                         "`submit_patch` returned",
                         number);
    }
    return hypothesis != NULL && show_verdict(call, client, number, WAIT_USUAL_SECONDS, error);
}

const Tool wait_for_verdict_tool = {
    .name = "wait_for_verdict",
    .description =
        "Wait until a patch is judged: accepted, rejected (with the build error, the difference in "
        "behavior, a sanitizer's report or the measured gain), inconclusive, or held for a person "
        "(hard_coded, "
        "outside_state, clock_mismatch, weakened). If the time runs out "
        "first, call it again. Run nothing heavy meanwhile: it would disturb the measurement.",
    .parameters = PARAMETERS({.name = "hypothesis",
                              .type = ARGUMENT_WHOLE,
                              .description = "The number that `submit_patch` gave.",
                              .is_required = true},
                             PARAMETER_SESSION, PARAMETER_WAIT("45")),
    .only_reads = true,
    .run = wait_for_verdict,
};
