/* The tools that start a session, show it and end it. */
#include "cli/mcp/tool.h"
#include "cli/options/goal.h"
#include "client/follow.h"
#include "client/upload.h"
#include "local/home.h"
#include "project/git/checkout.h"
#include "report/session/session.h"
#include "run/toolchain.h"

#include <math.h>

static const char *next_step(Arena *arena, const json_t *session)
{
    if (follow_status(session) == SESSION_RUNNING) {
        return json_get_text(session, "waiting_for") != NULL
                   ? "It is ready for a patch: call `brief`, then `submit_patch`."
                   : "It is at work. `status` with `wait_seconds` waits until it needs a patch.";
    }
    return follow_status(session) == SESSION_PAUSED
               ? arena_printf(arena,
                              "It is paused, and a person can go on with `perfctl resume %s`.",
                              json_get_text(session, "session"))
               : "It has ended.";
}

static bool wait_and_show(ToolCall *call, Client *client, uint64_t default_seconds, GError **error)
{
    json_t *session = wait_for_session(call, client, 0, default_seconds, error);
    if (session == NULL) {
        return false;
    }
    const json_t *hypotheses = json_object_get(session, "hypotheses");
    session_write_status(session, SIZE_MAX, call->out);
    if (json_array_size(hypotheses) > 0) {
        session_write_hypotheses(hypotheses, SIZE_MAX, g_string_append_c(call->out, '\n'));
    }
    const json_t *notes = json_object_get(session, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        g_string_append_printf(call->out, "%s- %s\n", i == 0 ? "\nNotes\n" : "",
                               json_string_value(json_array_get(notes, i)));
    }
    g_string_append_printf(call->out, "\n%s\n", next_step(call->arena, session));
    return true;
}

static bool read_goal(const ToolCall *call, Pb__Goal *goal, GError **error)
{
    const double tps = json_get_figure(call->arguments, "target_tps");
    char tps_text[G_ASCII_DTOSTR_BUF_SIZE];
    const GoalFlags flags = {
        .tps = isnan(tps) ? NULL : g_ascii_dtostr(tps_text, sizeof tps_text, tps),
        .gain = (char *)call_text(call, "target_gain"),
        .budget = (char *)call_text(call, "budget"),
        .wait_for_patches = true,
        .retest = call_flag(call, "retest"),
    };
    if ((flags.tps == NULL) == (flags.gain == NULL)) {
        return error_set(error, ERROR_INPUT,
                         "give either `target_gain`, such as \"20%%\", or `target_tps`");
    }
    return goal_read(&flags, true, goal, error);
}

/* Some clients start a server with almost no environment, which nothing else would show. */
static void write_environment(GString *out)
{
    g_string_append_printf(out,
                           "This server's environment, which its builds get, has PERFCTL_HOME=%s",
                           home_path(NULL));
    for (const char *const *name = toolchain_variables; *name != NULL; name++) {
        const char *value = g_getenv(*name);
        g_string_append_printf(out, ", %s%s%s", *name, value ? "=" : " unset", value ?: "");
    }
    g_string_append(out, ". If the user's shell differs, tell them to have the MCP client pass "
                         "those on, as with Codex's `env_vars`.\n\n");
}

static bool start_session(ToolCall *call, GError **error)
{
    Pb__Goal goal = PB__GOAL__INIT;
    const ConfigFile *file =
        read_goal(call, &goal, error)
            ? upload_check_project(call->arena, call_text(call, "config"), error)
            : NULL;
    const char *revision = call_text(call, "rev");
    g_autofree char *commit =
        file != NULL ? checkout_resolve(file->top, revision ? revision : "HEAD", error) : NULL;
    Client *client = commit != NULL ? client_open(call->arena, error) : NULL;
    if (client != NULL && !client_is_fleet(client)) {
        write_environment(call->out);
    }
    return client != NULL && upload_session(client, file, commit, NULL, NULL, error) &&
           follow_session(client, &(Follow){.mode = FOLLOW_DETACH, .goal = &goal}, error) != NULL &&
           wait_and_show(call, client, WAIT_USUAL_SECONDS, error);
}

const Tool start_session_tool = {
    .name = "start_session",
    .description =
        "Start optimizing the committed source of this project, as its perfctl.yaml describes. "
        "perfctl builds it, measures its transactions per second (TPS), profiles it, tries its "
        "built-in tunings, and then stays open for your patches until the target is reached. "
        "Call `status` first, in case a session is running already.",
    .parameters = PARAMETERS(
        {.name = "target_gain", .description = "The goal over the baseline, such as \"20%\"."},
        {.name = "target_tps", .type = ARGUMENT_NUMBER, .description = "The goal in TPS, instead."},
        {.name = "budget", .description = "End after this long, waiting included, such as \"2h\"."},
        {.name = "rev", .description = "The commit to start from. Default: HEAD."},
        {.name = "config", .description = "The config file. Default: the nearest perfctl.yaml."},
        {.name = "retest",
         .type = ARGUMENT_FLAG,
         .description = "Also measure patches that were rejected on the same code before."},
        PARAMETER_WAIT("45")),
    .run = start_session,
};

static bool status(ToolCall *call, GError **error)
{
    Client *client = call_open_session(call, error);
    return client != NULL && wait_and_show(call, client, 0, error);
}

const Tool status_tool = {
    .name = "status",
    .description =
        "Where a session stands: baseline, best and target TPS, what it is doing, and its "
        "leads and patches. It can wait until the session needs a patch or has ended.",
    .parameters = PARAMETERS(PARAMETER_SESSION, PARAMETER_WAIT("0")),
    .only_reads = true,
    .run = status,
};

static bool finish_session(ToolCall *call, GError **error)
{
    Client *client = call_open_session(call, error);
    const json_t *session =
        client != NULL ? client_show(client, PB__SHOW__TOPIC__SESSION, 0, error) : NULL;
    const Pb__Goal goal = goal_to_finish();
    return session != NULL &&
           (follow_status(session) != SESSION_RUNNING ||
            client_control(client, PB__CONTROL_SESSION__ACTION__RESUME, &goal, error)) &&
           wait_and_show(call, client, WAIT_USUAL_SECONDS, error);
}

const Tool finish_session_tool = {
    .name = "finish_session",
    .description = "Say that no more patches will come. The session tests those queued, measures "
                   "its result afresh against the baseline, and ends. Accepted patches are on the "
                   "git branch that it names.",
    .parameters = PARAMETERS(PARAMETER_SESSION, PARAMETER_WAIT("45")),
    .run = finish_session,
};
