/* perfctl start, status, watch, pause, resume, finish, cancel, list and report */
#include "report/session/session.h"
#include "base/log.h"
#include "base/text/units.h"
#include "cli/bisect.h"
#include "cli/commands.h"
#include "cli/options/goal.h"
#include "client/follow.h"
#include "client/output.h"
#include "client/upload.h"
#include "local/home.h"
#include "project/git/checkout.h"
#include "run/host_lock.h"

enum {
    SESSIONS_SEARCHED = 50,
};

#define USUAL_LIMIT 50

static void free_space(Client *client)
{
    const json_t *running = client_show(client, PB__SHOW__TOPIC__RUNNING, 0, NULL);
    if (running != NULL && json_array_size(running) == 0) {
        home_trim_agents();
    }
}

/* The end of start, resume and watch: follows, prints the summary, and sets the exit status. */
static bool follow_and_report(Client *client, const Follow *follow, Invocation *invocation,
                              GError **error)
{
    json_t *session = follow_session(client, follow, error);
    if (session == NULL) {
        return false;
    }
    const SessionStatus status = follow_status(session);
    const bool detached = follow->mode == FOLLOW_DETACH;
    if (detached && !invocation->json) {
        log_info("It runs in the background; `perfctl watch %s` follows it.",
                 client->facts->session);
        if (client->facts->config->proposer != NULL) {
            log_info("The proposer runs only while that, or `perfctl resume %s`, does.",
                     client->facts->session);
        }
        puts(client->facts->session);
    } else if (invocation->json || json_is_number(json_object_get(session, "baseline_tps"))) {
        fputs(invocation->json ? "" : "\n", stdout);
        output_document(invocation, session, session_write_summary);
    }
    if (!detached && !client_is_fleet(client) &&
        (status == SESSION_TARGET_REACHED || status == SESSION_GAP_REMAINING)) {
        free_space(client);
    }
    if (!detached && status == SESSION_FAILED) {
        return error_set(error, ERROR_FAILED,
                         "%s\n`perfctl task list %s` and `perfctl task log ID` show more.",
                         json_get_text(session, "detail"), client->facts->session);
    }
    if (!detached && status == SESSION_CANCELED) {
        return error_set(error, ERROR_FAILED, "session %s was canceled", client->facts->session);
    }
    if (!detached && (status == SESSION_GAP_REMAINING || status == SESSION_PAUSED)) {
        invocation->status = EXIT_GOAL_MISSED;
    }
    return true;
}

/* All of status, pause and cancel. The command's variant is an action to take first, or 0. */
static bool run_status(Invocation *invocation, GError **error)
{
    const Pb__ControlSession__Action action = invocation->command->variant;
    Client *client = session_command_parse(invocation, error);
    if (client == NULL || (action != 0 && !client_control(client, action, NULL, error))) {
        return false;
    }
    const json_t *session = follow_session(
        client, &(Follow){.mode = action != 0 ? FOLLOW_SETTLE : FOLLOW_GLANCE}, error);
    if (session != NULL && action != 0 && follow_status(session) != SESSION_PAUSED &&
        follow_status(session) != SESSION_CANCELED) {
        log_warning("session %s had already ended", client->facts->session);
    }
    return output_document(invocation, session, session_write_status);
}

static bool agree(const json_t *one, const json_t *other, const char *key)
{
    return g_strcmp0(json_get_text(one, key), json_get_text(other, key)) == 0;
}

static void mention_if_open(const json_t *own, const json_t *other)
{
    const char *id = json_get_text(other, "session");
    if (follow_status(other) == SESSION_RUNNING) {
        log_warning("session %s of this project is still running, and the two will take turns; "
                    "`perfctl cancel %s` ends it",
                    id, id);
    } else if (follow_status(other) == SESSION_PAUSED && agree(own, other, "baseline_commit")) {
        log_info("This starts over. Session %s of the same commit is paused, and `perfctl resume "
                 "%s` goes on with it.",
                 id, id);
    }
}

/* Commands that name no session take the new one, so an earlier one is easily forgotten. */
static void mention_open_sessions(Client *client)
{
    json_t *sessions = client_show(client, PB__SHOW__TOPIC__SESSIONS, SESSIONS_SEARCHED, NULL);
    const json_t *own = NULL;
    FOR_EACH_ROW (session, sessions) {
        if (g_strcmp0(json_get_text(session, "session"), client->facts->session) == 0) {
            own = session;
        } else if (own != NULL && agree(own, session, "repository") &&
                   agree(own, session, "config_path") && agree(own, session, "started_by") &&
                   agree(own, session, "kind")) {
            mention_if_open(own, session);
        }
    }
}

static void announce(const Client *client, const ConfigFile *file, const char *commit)
{
    if (client->link.is_remote) {
        log_info("Session %s: %s at %.12s, on %s", client->facts->session, file->config->name,
                 commit, client_public_address(client).endpoint);
    } else {
        log_info("Session %s: %s at %.12s, with its data in %s/%s", client->facts->session,
                 file->config->name, commit, home_path("sessions"), client->facts->session);
    }
}

static bool run_start(Invocation *invocation, GError **error)
{
    GoalFlags flags = {0};
    const char *config = NULL;
    const char *revision = NULL;
    gboolean detach = FALSE;
    const GOptionEntry options[] = {
        OPTIONS_GOAL(&flags),
        OPTION_CONFIG(&config),
        OPTION_TEXT("rev", &revision, "The commit to start from (default: HEAD)", "REV"),
        OPTION_FLAG("detach", &detach, "Leave the session running, and print its id"),
        OPTION_JSON(&invocation->json),
        {0},
    };
    Pb__Goal goal = PB__GOAL__INIT;
    if (!command_parse(invocation, options, 0, 0, error) ||
        !goal_read(&flags, true, &goal, error)) {
        return false;
    }
    const ConfigFile *file = upload_check_project(invocation->arena, config, error);
    g_autofree char *commit =
        file != NULL ? checkout_resolve(file->top, revision ?: "HEAD", error) : NULL;
    Client *client = commit != NULL ? client_open(invocation->arena, error) : NULL;
    if (client == NULL || !upload_session(client, file, commit, NULL, NULL, error)) {
        return false;
    }
    announce(client, file, commit);
    mention_open_sessions(client);
    const Follow follow = {.mode = detach ? FOLLOW_DETACH : FOLLOW_RUN, .goal = &goal};
    return follow_and_report(client, &follow, invocation, error);
}

const Command start_command = {
    .name = "start",
    .summary = "Measure, profile, and test patches until the target is reached",
    .examples = "  perfctl start --target-tps 20000\n"
                "  perfctl start --target-gain 20% --budget 2h --detach\n",
    .run = run_start,
};

const Command status_command = {
    .name = "status",
    .operands = "[SESSION]",
    .summary = "Show where a session stands",
    .examples = "  perfctl status\n"
                "  perfctl status 3fa9 --json\n",
    .run = run_status,
};

static bool run_watch(Invocation *invocation, GError **error)
{
    Client *client = session_command_parse(invocation, error);
    return client != NULL &&
           follow_and_report(client, &(Follow){.mode = FOLLOW_WATCH}, invocation, error);
}

const Command watch_command = {
    .name = "watch",
    .operands = "[SESSION]",
    .summary = "Follow a session to its end; Ctrl-C leaves it running",
    .examples = "  perfctl watch\n",
    .run = run_watch,
};

const Command pause_command = {
    .name = "pause",
    .operands = "[SESSION]",
    .summary = "Stop a session's work, so that it can be resumed",
    .examples = "  perfctl pause\n",
    .run = run_status,
    .variant = PB__CONTROL_SESSION__ACTION__PAUSE,
};

/* The figures of a session all refer to its baseline, so another baseline takes another session. */
static bool carry_onto(Client *client, const json_t *session, const char *revision, GError **error)
{
    const Pb__SessionFacts *old = client->facts;
    if (!row_has(session, "kind", "optimize")) {
        return error_set(error, ERROR_INPUT,
                         "session %s only compares commits, so --onto does not apply",
                         old->session);
    }
    const char *top = follow_repository(client) ?: old->repository;
    g_autofree char *commit = checkout_resolve(top, revision, error);
    if (commit == NULL) {
        return error_prefix(error, "--onto: ");
    }
    if (g_str_equal(commit, old->baseline_commit)) {
        log_info("%s is the baseline already.", revision);
        return true;
    }
    if (!host_lock_refuse_in_proposer(error) || !upload_sequel(client, top, commit, error)) {
        return false;
    }
    log_info("Session %s carries on session %s, from %.12s. The old one and its branch stay.",
             client->facts->session, old->session, commit);
    return true;
}

static bool run_resume(Invocation *invocation, GError **error)
{
    GoalFlags flags = {0};
    const char *onto = NULL;
    gboolean detach = FALSE;
    const GOptionEntry options[] = {
        OPTIONS_GOAL(&flags),
        OPTION_TEXT("onto", &onto, "Carry its patches to this commit, as a new session", "REV"),
        OPTION_FLAG("detach", &detach, "Leave the session running, and print its id"),
        OPTION_JSON(&invocation->json),
        {0},
    };
    Pb__Goal goal = PB__GOAL__INIT;
    if (!command_parse(invocation, options, 0, 1, error) ||
        !goal_read(&flags, false, &goal, error)) {
        return false;
    }
    const Follow follow = {.mode = detach ? FOLLOW_DETACH : FOLLOW_RUN, .goal = &goal};
    Client *client = client_open_session(invocation->arena, invocation->arguments[0], error);
    const json_t *session =
        client != NULL ? client_show(client, PB__SHOW__TOPIC__SESSION, 0, error) : NULL;
    if (session != NULL && onto != NULL && !carry_onto(client, session, onto, error)) {
        return false;
    }
    if (!row_has(session, "kind", "bisect")) {
        return session != NULL && follow_and_report(client, &follow, invocation, error);
    }
    return detach ? error_set(error, ERROR_INPUT,
                              "this command chooses a bisection's commits, so it cannot --detach")
                  : output_document(invocation, bisect_resume(client, session, error),
                                    session_write_summary);
}

const Command resume_command = {
    .name = "resume",
    .operands = "[SESSION]",
    .summary = "Go on with a paused session, or with an ended one that has new patches",
    .examples = "  perfctl resume\n"
                "  perfctl resume 3fa9 --target-gain 50% --budget 1h\n"
                "  perfctl resume --onto origin/main\n",
    .run = run_resume,
};

static bool run_finish(Invocation *invocation, GError **error)
{
    const Pb__Goal goal = goal_to_finish();
    Client *client = session_command_parse(invocation, error);
    return client != NULL && follow_and_report(client, &(Follow){.mode = FOLLOW_RUN, .goal = &goal},
                                               invocation, error);
}

const Command finish_command = {
    .name = "finish",
    .operands = "[SESSION]",
    .summary = "Wait for no more patches or proposals: test those queued, and measure the result",
    .examples = "  perfctl finish\n",
    .run = run_finish,
};

const Command cancel_command = {
    .name = "cancel",
    .operands = "[SESSION]",
    .summary = "End a session for good; its results stay",
    .examples = "  perfctl cancel 3fa9\n",
    .run = run_status,
    .variant = PB__CONTROL_SESSION__ACTION__CANCEL,
};

static bool run_list(Invocation *invocation, GError **error)
{
    gboolean all = FALSE;
    const char *limit_text = NULL;
    const GOptionEntry options[] = {
        OPTION_TEXT("limit", &limit_text,
                    "How many (default: " G_STRINGIFY(USUAL_LIMIT) ", or all with --json)", "N"),
        OPTION_FLAG("all", &all, "Every session"),
        OPTION_JSON(&invocation->json),
        {0},
    };
    uint64_t limit = USUAL_LIMIT;
    if (!command_parse(invocation, options, 0, 0, error)) {
        return false;
    }
    if (limit_text != NULL &&
        (!units_parse_count(limit_text, &limit, NULL) || limit < 1 || limit > G_MAXINT32)) {
        return error_set(error, ERROR_INPUT,
                         "--limit: '%s' is not a whole number from 1 up; --all lists every session",
                         limit_text);
    }
    /* A script would not notice that some are missing. */
    all |= invocation->json && limit_text == NULL;
    Client *client = client_open(invocation->arena, error);
    json_t *sessions =
        client != NULL ? client_show(client, PB__SHOW__TOPIC__SESSIONS, all ? 0 : limit + 1, error)
                       : NULL;
    if (sessions == NULL) {
        return false;
    }
    const bool has_more = !all && json_array_remove(sessions, limit) == 0;
    output_document(invocation, sessions, session_write_list);
    if (has_more && limit_text == NULL) {
        log_info("These are the newest %d sessions; --all lists them all.", USUAL_LIMIT);
    }
    return true;
}

const Command list_command = {
    .name = "list",
    .summary = "List the sessions, newest first",
    .examples = "  perfctl list --limit 5\n"
                "  perfctl list --json\n",
    .run = run_list,
};

static bool write_page(Client *client, const char *path, GError **error)
{
    json_t *made = client_show(client, PB__SHOW__TOPIC__REPORT_PAGE, 0, error);
    return made != NULL && save_blob(path, client, json_get_text(made, "blob"), error);
}

static bool run_report(Invocation *invocation, GError **error)
{
    const char *prefix = NULL;
    const char *html = NULL;
    gboolean markdown = FALSE;
    const GOptionEntry options[] = {
        OPTION_TEXT("html", &html, "Write one self-contained page; - for stdout", "FILE"),
        OPTION_FLAG("markdown", &markdown, "Print a description for a pull request"),
        OPTION_SESSION(&prefix),
        OPTION_JSON(&invocation->json),
        {0},
    };
    if (!command_parse(invocation, options, 0, 1, error)) {
        return false;
    }
    if (markdown + invocation->json + (g_strcmp0(html, "-") == 0) > 1) {
        return error_set(error, ERROR_INPUT,
                         "--markdown, --json and --html - all go to stdout; choose one");
    }
    Client *client =
        client_open_session(invocation->arena, prefix ?: invocation->arguments[0], error);
    const json_t *session =
        client != NULL ? follow_session(client, &(Follow){.mode = FOLLOW_GLANCE}, error) : NULL;
    if (session == NULL || (html != NULL && !write_page(client, html, error))) {
        return false;
    }
    if (markdown) {
        g_autoptr(GString) text = g_string_new(NULL);
        session_write_description(session, SIZE_MAX, text);
        fputs(text->str, stdout);
    } else if (html == NULL || invocation->json) {
        output_document(invocation, session, session_write_summary);
    }
    return true;
}

const Command report_command = {
    .name = "report",
    .operands = "[SESSION]",
    .summary = "Show a session's result, hypotheses, leads and artifacts",
    .examples = "  perfctl report\n"
                "  perfctl report 3fa9 --json\n"
                "  perfctl report --html report.html --markdown > description.md\n",
    .run = run_report,
};
