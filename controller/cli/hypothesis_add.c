/* perfctl hypothesis add */
#include "base/log.h"
#include "base/text/terminal.h"
#include "base/text/units.h"
#include "cli/commands.h"
#include "client/follow.h"
#include "client/upload.h"
#include "project/git/checkout.h"
#include "project/patch/checkout_patch.h"
#include "project/patch/patch.h"

typedef struct {
    char *patch, *revision, *title, *gain, *session, *knobs;
    GStrv targets;
    gboolean retest;
} Flags;

static GBytes *patch_of_revision(const char *revision, GError **error)
{
    g_autofree char *top = checkout_find(".", error);
    if (top == NULL) {
        g_prefix_error(error, "--rev: ");
        return NULL;
    }
    g_autoptr(GBytes) patch = checkout_patch(top, revision, error);
    if (patch != NULL && g_bytes_get_size(patch) > PATCH_MAX_BYTES) {
        error_set(error, ERROR_INPUT, "%s makes a patch that is larger than the limit of %s",
                  revision, units_bytes(PATCH_MAX_BYTES).text);
        return NULL;
    }
    return g_steal_pointer(&patch);
}

static GBytes *read_patch(const Flags *flags, GError **error)
{
    if ((flags->patch == NULL) == (flags->revision == NULL)) {
        error_set(error, ERROR_INPUT,
                  "give either --patch FILE (- for standard input) or --rev REV");
        return NULL;
    }
    if (flags->revision != NULL) {
        return patch_of_revision(flags->revision, error);
    }
    const char *path = g_str_equal(flags->patch, "-") ? "/dev/stdin" : flags->patch;
    g_autoptr(GBytes) patch = files_read(path, PATCH_MAX_BYTES, error);
    if (patch != NULL && g_bytes_get_size(patch) == 0) {
        error_set(error, ERROR_INPUT, "the patch %s is empty", flags->patch);
        return NULL;
    }
    return g_steal_pointer(&patch);
}

static bool report(Client *client, Pb__HypothesisAdded added, bool as_json, GError **error)
{
    json_t *hypothesis = client_show(client, PB__SHOW__TOPIC__HYPOTHESIS, added.number, error);
    if (hypothesis == NULL) {
        return false;
    }
    json_object_del(hypothesis, "patch_base64");
    if (as_json) {
        json_print(hypothesis);
    } else if (added.is_new) {
        terminal_printf("Added hypothesis %u to session %s.\n", added.number,
                        client->facts->session);
    } else {
        terminal_printf("Session %s has that already, as hypothesis %u (%s).\n",
                        client->facts->session, added.number, json_get_text(hypothesis, "status"));
    }
    if (g_strcmp0(json_get_text(hypothesis, "reason"), reason_names[REASON_SECRET]) == 0) {
        log_warning("it is rejected. %s", json_get_text(hypothesis, "detail"));
    } else if (added.is_new &&
               !g_str_equal(json_get_text(hypothesis, "session_status"), "running")) {
        log_info("The session is not running; `perfctl resume %s` tests it.",
                 client->facts->session);
    }
    return true;
}

static void note_earlier_commits(const char *top, const char *revision, const char *baseline)
{
    const unsigned ahead = checkout_commits_ahead(top, revision, baseline);
    if (ahead > 1) {
        log_warning("%s is %u commits ahead of the baseline, and only the last is taken; "
                    "`--rev %.12s..%s` takes them all",
                    revision, ahead, baseline, revision);
    }
}

static bool add(const Invocation *invocation, const Flags *flags, GError **error)
{
    Pb__AddHypothesis request = PB__ADD_HYPOTHESIS__INIT;
    request.has_expected_gain = flags->gain != NULL;
    if (!option_read("--expected-gain", flags->gain, units_parse_percent, &request.expected_gain,
                     error)) {
        return false;
    }
    g_autoptr(GBytes) patch = read_patch(flags, error);
    Client *client =
        patch != NULL ? client_open_session(invocation->arena, flags->session, error) : NULL;
    if (client == NULL) {
        return false;
    }
    const bool from_file = flags->patch != NULL && !g_str_equal(flags->patch, "-");
    g_autofree char *file_name = from_file ? g_path_get_basename(flags->patch) : NULL;
    request.file_name = file_name;
    request.title = flags->title;
    request.has_retest = request.retest = flags->retest;
    request.targets = flags->targets;
    request.n_targets = flags->targets != NULL ? g_strv_length(flags->targets) : 0;
    g_autofree char *top = flags->revision != NULL ? checkout_top() : NULL;
    if (top != NULL) {
        note_earlier_commits(top, flags->revision, client->facts->baseline_commit);
    }
    const Pb__HypothesisAdded *added =
        upload_patch(client, top ?: client->facts->repository, patch, request, error);
    return added != NULL && report(client, *added, invocation->json, error);
}

static bool add_knobs(const Invocation *invocation, const Flags *flags, GError **error)
{
    if (flags->patch || flags->revision || flags->title || flags->gain || flags->targets ||
        flags->retest) {
        return error_set(error, ERROR_INPUT, "--knobs takes no patch, and no option about one");
    }
    Client *client = client_open_session(invocation->arena, flags->session, error);
    const Pb__HypothesisAdded *added =
        client != NULL ? upload_knobs(client, follow_repository(client) ?: ".", flags->knobs, error)
                       : NULL;
    return added != NULL && report(client, *added, invocation->json, error);
}

static bool run(Invocation *invocation, GError **error)
{
    Flags flags = {0};
    const GOptionEntry options[] = {
        OPTION_TEXT("patch", &flags.patch,
                    "From git diff, git format-patch or diff -u; - for stdin", "FILE"),
        OPTION_TEXT("rev", &flags.revision, "What one commit changes, or a range A..B", "REV"),
        OPTION_TEXT("knobs", &flags.knobs,
                    "Instead of a patch: knobs to search, as in perfctl.yaml", "YAML"),
        OPTION_TEXT("title", &flags.title, "Instead of the patch's subject", "TEXT"),
        OPTION_TEXTS("target", &flags.targets,
                     "A function that it speeds up (default: those that it changes)", "FUNCTION"),
        OPTION_TEXT("expected-gain", &flags.gain, "Sets its place in the queue", "5%"),
        OPTION_FLAG("retest", &flags.retest,
                    "Measure it even if it was rejected on the same code before"),
        OPTION_SESSION(&flags.session),
        OPTION_JSON(&invocation->json),
        {0},
    };
    if (!command_parse(invocation, options, 0, 1, error)) {
        return false;
    }
    if (flags.patch != NULL && invocation->arguments[0] != NULL) {
        return error_set(error, ERROR_INPUT, "name one patch, with or without --patch");
    }
    flags.patch = flags.patch ?: invocation->arguments[0];
    return (flags.knobs != NULL ? add_knobs : add)(invocation, &flags, error);
}

const Command hypothesis_add_command = {
    .name = "hypothesis add",
    .operands = "[FILE]",
    .summary = "Give a session a patch to test",
    .examples = "  perfctl hypothesis add cache-the-size.patch\n"
                "  git diff | perfctl hypothesis add --patch - --title 'Cache the size'\n"
                "  perfctl hypothesis add --rev my-branch --target tx_size --expected-gain 5%\n",
    .run = run,
};
