#include "client/proposer.h"

#include "base/log.h"
#include "base/text/secrets.h"
#include "base/text/units.h"
#include "client/follow.h"
#include "client/proposer_sandbox.h"
#include "client/upload.h"
#include "local/home.h"
#include "project/config/config.h"
#include "project/proposer/answer.h"
#include "project/proposer/workbench.h"
#include "report/brief/brief.h"
#include "run/host_lock.h"
#include "run/process/shell_line.h"
#include "wire/message.h"

#include <fcntl.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>

enum {
    ANSWER_MAX_BYTES = 1000 * 1000,
    MOST_FILES_NAMED = 3,
};

/* One run of the proposer, from making its workbench to its patch. It needs no link to the
 * controller, so it takes a thread of its own. */
typedef struct {
    Arena *arena; /* the thread's until it is done */
    const Pb__Assignment *assignment;
    WorkbenchOptions options;
    const char *session, *brief;
    int cancel_fd;
    HostShare *share;
    GThread *thread;
    atomic_bool is_done;

    /* While it is at work. */
    const Workbench *bench;
    const char *brief_path, *answer_path, *failed_patch_path, *log_path;

    /* Its outcome. */
    Answer answer;
    GBytes *patch;        /* with the answer's description as its message; or NULL */
    const char *no_patch; /* why, in that case */
    Pb__Search *search;   /* or NULL */
    double cost_usd;      /* or NaN */
    bool failed;          /* it says nothing of its lead */
    const char *log;      /* a blob */
    GError *error;
} Run;

static GStrv environment(const Run *run)
{
    GStrv env = command_environment_confine(g_get_environ(), run->bench->folder);
    const char *const added[][2] = {
        {"PWD", run->bench->top},
        {PROPOSER_VARIABLE, run->session},
        {"PERFCTL_BRIEF", run->brief_path},
        {"PERFCTL_ANSWER", run->answer_path},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(added); i++) {
        env = g_environ_setenv(env, added[i][0], added[i][1], TRUE);
    }
    return env;
}

static char *command_line(const Run *run)
{
    const char *command = run->options.config->proposer->command;
    g_autofree char *with_brief = command_line_fill_as(command, "{brief}", run->brief_path);
    g_autofree char *filled = command_line_fill_as(with_brief, "{answer}", run->answer_path);
    return g_strconcat("exec <\"$PERFCTL_BRIEF\"; ", filled, NULL);
}

static bool write_inputs(const Run *run, GError **error)
{
    const ProtobufCBinaryData failed_patch = run->assignment->failed_patch; /* of a repair */
    return files_write(run->brief_path, run->brief, strlen(run->brief), 0644, error) &&
           files_remove(run->answer_path, error) &&
           (failed_patch.len == 0 ||
            files_write(run->failed_patch_path, failed_patch.data, failed_patch.len, 0644, error));
}

static bool run_command(const Run *run, JobResult *result, GError **error)
{
    g_auto(Fd) log = open(run->log_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (log < 0) {
        return error_set_errno(error, "cannot create %s", run->log_path);
    }
    g_auto(GStrv) env = environment(run);
    g_autofree char *line = command_line(run);
    const Job job = {.line = line,
                     .folder = run->bench->top,
                     .env = env,
                     .timeout_ns = run->options.config->proposer->timeout_ns,
                     .cancel_fd = run->cancel_fd,
                     .log_fd = log};
    return proposer_sandbox_run(run->bench, &run->options, run->share, &job, result, error);
}

static Answer read_answer(const Run *run)
{
    /* Not a pipe, which would never end. */
    const bool is_there = g_file_test(run->answer_path, G_FILE_TEST_IS_REGULAR);
    g_autoptr(GError) problem = NULL;
    g_autoptr(GBytes) bytes =
        is_there ? files_read(run->answer_path, ANSWER_MAX_BYTES, &problem) : NULL;
    g_autoptr(Secrets) secrets = secrets_in_force();
    g_autoptr(GBytes) masked = bytes != NULL ? secrets_mask_bytes(secrets, bytes) : NULL;
    gsize length = 0;
    const char *data = masked != NULL ? g_bytes_get_data(masked, &length) : NULL;
    const Answer answer = answer_parse(run->arena, data, length);
    if (problem != NULL) {
        g_ptr_array_add(
            answer.warnings,
            arena_printf(run->arena, "The proposer's answer is ignored: %s.", problem->message));
    }
    return answer;
}

/* The description goes where a commit's body would. No line of it may pass for part of a diff. */
static GBytes *with_message(const Run *run, const char *description, GBytes *diff)
{
    GString *patch = g_string_new(NULL);
    if (description != NULL) {
        g_autoptr(GRegex) marks = g_regex_new(
            "^(?=diff |---|\\+\\+\\+|\\*\\*\\* |@@|Index: |Only in )", G_REGEX_MULTILINE, 0, NULL);
        g_autofree char *body = g_regex_replace_literal(marks, description, -1, 0, "> ", 0, NULL);
        g_string_printf(patch, "Subject: A proposer's patch\n\n%s\n---\n", body);
    }
    g_string_append_len(patch, g_bytes_get_data(diff, NULL), (gssize)g_bytes_get_size(diff));
    return arena_keep(run->arena, g_string_free_to_bytes(patch), (GDestroyNotify)g_bytes_unref);
}

static const char *with_output(const Run *run, const char *what, const JobResult *result)
{
    return arena_printf(run->arena, "The proposer %s.%s%s", what, *result->tail ? "\n" : "",
                        result->tail);
}

/* They may name what its patch brings in, so they are checked against its copy. */
static Pb__Search *read_knobs(const Run *run)
{
    g_autoptr(GError) problem = NULL;
    Pb__Search *search = run->answer.knobs == NULL
                             ? NULL
                             : config_parse_knobs(run->arena, run->answer.knobs, run->bench->top,
                                                  run->options.config->folder, &problem);
    if (problem != NULL) {
        g_ptr_array_add(run->answer.warnings,
                        arena_printf(run->arena,
                                     "The knobs in the proposer's answer are ignored: %s",
                                     problem->message));
    }
    return search;
}

static double cost_in_log(const Run *run)
{
    g_autoptr(GBytes) log = files_read(run->log_path, G_MAXINT32, NULL);
    return log != NULL ? answer_cost_in_output(g_bytes_get_data(log, NULL), g_bytes_get_size(log))
                       : NAN;
}

/* Gives why there is no patch, or else sets it. */
static const char *take_patch(Run *run, const JobResult *result)
{
    if (run->answer.no_patch != NULL) {
        return arena_printf(run->arena, "The proposer gave up: %s", run->answer.no_patch);
    }
    if (!job_succeeded(result)) {
        run->failed = true;
        return with_output(run, result->ending, result);
    }
    g_autoptr(GError) cause = NULL;
    Harvest harvest = {0};
    if (!harvest_take(run->bench, run->options.config, &harvest, &cause)) {
        return arena_printf(run->arena, "The proposer's changes cannot be taken: %s",
                            cause->message);
    }
    for (guint i = 0; i < MIN(harvest.left_out->len, MOST_FILES_NAMED); i++) {
        g_ptr_array_add(run->answer.warnings, arena_text(run->arena, harvest.left_out->pdata[i]));
    }
    if (g_bytes_get_size(harvest.patch) == 0) {
        return with_output(run, "changed nothing", result);
    }
    run->patch = with_message(run, run->answer.patch.detail, harvest.patch);
    return NULL;
}

/* Whatever the proposer does is an outcome, which the arena owns. Errors are ERROR_CANCELED, and
 * trouble of our own. */
static bool proposer_run(Run *run, GError **error)
{
    g_autoptr(Workbench) bench =
        host_share_take(run->share, error) ? workbench_new(&run->options, error) : NULL;
    if (bench == NULL) {
        return false;
    }
    /* The answer lies in the copy, because a sandboxed agent can write nowhere else. */
    Arena *arena = run->arena;
    run->bench = bench;
    run->brief_path = arena_printf(arena, "%s/brief.md", bench->folder);
    run->answer_path = arena_printf(arena, "%s/" BRIEF_ANSWER_FILE, bench->top);
    run->failed_patch_path = arena_printf(arena, "%s/" BRIEF_FAILED_PATCH_FILE, bench->top);
    run->log_path = arena_printf(arena, "%s/log", bench->folder);
    g_auto(JobResult) result = {0};
    const bool ran = write_inputs(run, error) && run_command(run, &result, error);
    run->answer = read_answer(run);
    run->cost_usd = fmax(run->answer.cost_usd, cost_in_log(run));
    if (!ran) {
        return false;
    }
    run->log =
        arena_keep(arena, blob_store_put_file(run->options.blobs, run->log_path, NULL), g_free);
    run->no_patch = take_patch(run, &result);
    run->search = run->failed ? NULL : read_knobs(run);
    return true;
}

/* Both to renew a lease, and to see whether another client's has lapsed. */
static const uint64_t ASK_EVERY_NS = 2 * NS_PER_SECOND;

struct Proposer {
    Client *client;
    uint64_t asked_ns;
    const char *repository; /* NULL until it is needed */
    bool stands_aside;      /* this client may not run it, and has said so */
    GPtrArray *runs;        /* of Run: those at work */
    GString *progress;
};

static void run_free(Run *run)
{
    host_share_free(run->share);
    fd_close(&run->cancel_fd);
    g_clear_error(&run->error);
    arena_free(run->arena);
    g_free(run);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

Proposer *proposer_new(Client *client)
{
    Proposer *proposer = g_new(Proposer, 1);
    *proposer =
        (Proposer){.client = client, .runs = g_ptr_array_new(), .progress = g_string_new(NULL)};
    return proposer;
}

static bool may_run(Proposer *proposer)
{
    /* The facts name no proposer if the session is another user's (see client.c). */
    if (proposer->repository == NULL && !proposer->stands_aside) {
        const bool has_command = proposer->client->facts->config->proposer != NULL;
        proposer->repository = has_command ? follow_repository(proposer->client) : NULL;
        proposer->stands_aside = proposer->repository == NULL;
        if (proposer->stands_aside) {
            log_warning("the proposer does not run here: leads wait for the user who started the "
                        "session, in a clone that has its baseline commit");
        }
    }
    return !proposer->stands_aside;
}

/* `number` is 0 to ask for a new one. The answer lasts until the client's next request. */
static const Pb__Assignment *ask(Proposer *proposer, uint32_t number, GError **error)
{
    Pb__TakeAssignment take = PB__TAKE_ASSIGNMENT__INIT;
    take.session = proposer->client->facts->session;
    take.holder = (uint64_t)g_random_int() << 31 ^ g_random_int();
    take.has_number = number != 0;
    take.number = number;
    const Pb__ClientReply *reply =
        client_ask(proposer->client, REQUEST(TAKE_ASSIGNMENT, take_assignment, &take), error);
    proposer->asked_ns = units_now_ns();
    return reply != NULL ? reply->assignment : NULL;
}

static void *work(void *data)
{
    Run *run = data;
    proposer_run(run, &run->error);
    host_share_release(run->share);
    run->is_done = true;
    return NULL;
}

static json_t *fetch_brief(Client *client, const Pb__Assignment *assignment, GError **error)
{
    Pb__Show show = PB__SHOW__INIT;
    show.topic = PB__SHOW__TOPIC__BRIEF;
    show.session = client->facts->session;
    show.has_number = show.has_assignment = true;
    show.number = assignment->hypothesis;
    show.assignment = assignment->number;
    return client_ask_json(client, REQUEST(SHOW, show, &show), error);
}

static bool begin(Proposer *proposer, const Pb__Assignment *answer, GError **error)
{
    const Pb__SessionFacts *facts = proposer->client->facts;
    g_autoptr(Run) run = g_new0(Run, 1);
    Arena *arena = run->arena = arena_new();
    run->cancel_fd = eventfd(0, EFD_CLOEXEC);
    run->share = host_share_new(run->cancel_fd);
    run->cost_usd = NAN;
    if (run->cancel_fd < 0) {
        return error_set_errno(error, "cannot start the proposer");
    }
    const Pb__Assignment *assignment = arena_keep(arena, message_copy(&answer->base), message_free);
    json_t *brief = fetch_brief(proposer->client, assignment, error);
    if (brief == NULL || !client_download(proposer->client, assignment->pack, error)) {
        return false;
    }
    run->assignment = assignment;
    run->session = facts->session;
    run->brief = json_get_text(brief, "markdown");
    run->options = (WorkbenchOptions){
        .parent = home_path(HOME_SCRATCH "/proposers"),
        .repository = proposer->repository,
        .baseline = facts->baseline_commit,
        .commit = assignment->commit,
        .blobs = proposer->client->blobs,
        .pack = assignment->pack,
        .config = facts->config,
    };
    run->thread = g_thread_new("proposer", work, run);
    g_ptr_array_add(proposer->runs, g_steal_pointer(&run));
    return true;
}

static bool report(Client *client, const Run *run, GError **error)
{
    Pb__ReportAssignment report = PB__REPORT_ASSIGNMENT__INIT;
    report.session = client->facts->session;
    report.number = run->assignment->number;
    report.has_given_back = report.given_back = run->error != NULL;
    report.has_cost_usd = !isnan(run->cost_usd);
    report.cost_usd = run->cost_usd;
    if (!report.given_back) {
        const char *brief = run->brief;
        report.brief = arena_keep(
            run->arena, blob_store_put_bytes(client->blobs, brief, strlen(brief), NULL), g_free);
        report.log = (char *)run->log;
        report.no_patch = (char *)run->no_patch;
        report.search = run->patch == NULL ? run->search : NULL;
        report.has_failed = report.failed = run->failed;
        report.ideas = (Pb__Idea **)run->answer.ideas->pdata;
        report.n_ideas = run->answer.ideas->len;
        report.warnings = (char **)run->answer.warnings->pdata;
        report.n_warnings = run->answer.warnings->len;
    }
    return (report.brief == NULL || client_upload(client, report.brief, error)) &&
           (report.log == NULL || client_upload(client, report.log, error)) &&
           client_ask(client, REQUEST(REPORT_ASSIGNMENT, report_assignment, &report), error) !=
               NULL;
}

static bool offer_patch(const Proposer *proposer, const Run *run, GError **error)
{
    const Pb__Idea *said = &run->answer.patch;
    Pb__AddHypothesis add = PB__ADD_HYPOTHESIS__INIT;
    add.title = said->title;
    add.targets = said->targets;
    add.n_targets = said->n_targets;
    add.has_expected_gain = said->has_expected_gain;
    add.expected_gain = said->expected_gain;
    add.search = run->search;
    add.has_assignment = true;
    add.assignment = run->assignment->number;
    g_autoptr(GError) cause = NULL;
    /* Only a session that has just been canceled refuses, and the next poll says so. */
    return upload_patch(proposer->client, NULL, run->patch, add, &cause) ||
           error_kind(cause) == ERROR_INPUT || error_pass_on(error, &cause);
}

/* Stops the run, unless it is over. */
static bool finish(Proposer *proposer, guint index, GError **error)
{
    g_autoptr(Run) run = g_ptr_array_steal_index(proposer->runs, index);
    eventfd_write(run->cancel_fd, 1);
    g_thread_join(run->thread);
    if (!report(proposer->client, run, error)) {
        return false;
    }
    if (run->error != NULL && error_kind(run->error) != ERROR_CANCELED) {
        return error_set(error, ERROR_FAILED,
                         "cannot run the proposer: %s\nThe session waits; `perfctl resume %s` "
                         "tries again.",
                         run->error->message, proposer->client->facts->session);
    }
    return run->patch == NULL || offer_patch(proposer, run, error);
}

/* Hands in the runs that are done. If `renews`, it also ends those that are no longer wanted. */
static bool tend_runs(Proposer *proposer, bool renews, GError **error)
{
    for (guint i = 0; i < proposer->runs->len;) {
        const Run *run = proposer->runs->pdata[i];
        bool goes_on = !run->is_done;
        if (goes_on && renews) {
            const Pb__Assignment *answer = ask(proposer, run->assignment->number, error);
            if (answer == NULL) {
                return false;
            }
            goes_on = answer->has_number;
        }
        if (!goes_on && !finish(proposer, i, error)) {
            return false;
        }
        i += goes_on;
    }
    return true;
}

bool proposer_tend(Proposer *proposer, bool is_awaited, bool has_news, GError **error)
{
    const Pb__Proposer *settings = proposer->client->facts->config->proposer;
    /* A trial brings news all the time, and asking as often would disturb it. */
    const bool is_due =
        (has_news && is_awaited) || units_now_ns() - proposer->asked_ns > ASK_EVERY_NS;
    if (!tend_runs(proposer, is_due, error)) {
        return false;
    }
    const bool may_work_ahead =
        settings != NULL && (settings->parallel > 1 || settings->candidates > 1);
    bool asks = is_due && (is_awaited || may_work_ahead) && may_run(proposer);
    while (asks && settings != NULL && proposer->runs->len < settings->parallel) {
        const Pb__Assignment *answer = ask(proposer, 0, error);
        asks = answer != NULL && answer->has_number;
        if (answer == NULL || (asks && !begin(proposer, answer, error))) {
            return false;
        }
    }
    return true;
}

const char *proposer_progress(const Proposer *proposer, const char *other)
{
    GString *text = g_string_assign(proposer->progress, other ?: "");
    for (guint i = 0; i < proposer->runs->len; i++) {
        const Run *run = proposer->runs->pdata[i];
        const char *start = text->len > 0 ? "; the proposer works on " : "The proposer works on ";
        g_string_append_printf(text, "%s%s%s", i == 0 ? start : ", ", run->assignment->name,
                               host_share_waits(run->share) ? " after this measurement" : "");
    }
    return text->str;
}

void proposer_free(Proposer *proposer)
{
    for (guint i = 0; i < proposer->runs->len; i++) {
        eventfd_write(((const Run *)proposer->runs->pdata[i])->cancel_fd, 1);
    }
    while (proposer->runs->len > 0) {
        finish(proposer, 0, NULL);
    }
    g_ptr_array_unref(proposer->runs);
    g_string_free(proposer->progress, TRUE);
    g_free(proposer);
}
