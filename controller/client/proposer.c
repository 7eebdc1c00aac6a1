#include "client/proposer.h"

#include "base/log.h"
#include "base/text/units.h"
#include "client/follow.h"
#include "client/proposer_run.h"
#include "local/home.h"
#include "wire/message.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>

/* Both to renew a lease, and to see whether another client's has lapsed. */
static const uint64_t ASK_EVERY_NS = 2 * NS_PER_SECOND;

typedef struct {
    Arena *arena; /* the thread's until it is done */
    const Pb__Assignment *assignment;
    const char *progress;
    ProposerOrder order;
    GThread *thread;
    atomic_bool is_done;
    ProposerOutcome outcome;
    GError *error;
} Task;

struct Proposer {
    Client *client;
    const Pb__SessionFacts *facts;
    uint64_t holder;
    uint64_t asked_ns;
    char *repository;  /* NULL until it is needed */
    bool stands_aside; /* this client may not run it, and has said so */
    Task *task;
};

static void task_free(Task *task)
{
    fd_close(&task->order.cancel_fd);
    g_clear_error(&task->error);
    arena_free(task->arena);
    g_free(task);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Task, task_free)

Proposer *proposer_new(Client *client, const Pb__SessionFacts *facts)
{
    Proposer *proposer = g_new(Proposer, 1);
    *proposer = (Proposer){.client = client,
                           .facts = facts,
                           .holder = (uint64_t)g_random_int() << 31 ^ g_random_int()};
    return proposer;
}

static bool may_run(Proposer *proposer)
{
    /* The facts name no proposer if the session is another user's (see homecoming.h). */
    if (proposer->repository == NULL && !proposer->stands_aside) {
        const bool has_command = proposer->facts->config->proposer != NULL;
        proposer->repository = has_command ? follow_repository(proposer->facts) : NULL;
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
    take.session = proposer->facts->session;
    take.holder = proposer->holder;
    take.has_number = number != 0;
    take.number = number;
    const Pb__ClientReply *reply =
        client_ask(proposer->client, REQUEST(TAKE_ASSIGNMENT, take_assignment, &take), error);
    proposer->asked_ns = units_now_ns();
    return reply != NULL ? reply->assignment : NULL;
}

static void *work(void *data)
{
    Task *task = data;
    proposer_run(&task->order, task->arena, &task->outcome, &task->error);
    task->is_done = true;
    return NULL;
}

static bool begin(Proposer *proposer, const Pb__Assignment *answer, GError **error)
{
    const Pb__SessionFacts *facts = proposer->facts;
    g_autoptr(Task) task = g_new0(Task, 1);
    Arena *arena = task->arena = arena_new();
    task->order.cancel_fd = eventfd(0, EFD_CLOEXEC);
    if (task->order.cancel_fd < 0) {
        return error_set_errno(error, "cannot start the proposer");
    }
    const Pb__Assignment *assignment = arena_keep(arena, message_copy(&answer->base), message_free);
    g_autoptr(json_t) brief = client_show(proposer->client, PB__SHOW__TOPIC__BRIEF, facts->session,
                                          assignment->hypothesis, error);
    if (brief == NULL || !client_download(proposer->client, assignment->pack, error)) {
        return false;
    }
    task->assignment = assignment;
    task->progress = arena_printf(arena, "The proposer works on #%u", assignment->hypothesis);
    task->order.session = facts->session;
    task->order.brief = arena_text(arena, json_get_text(brief, "markdown"));
    task->order.failed_patch = assignment->failed_patch;
    task->order.bench = (WorkbenchOptions){
        .parent = arena_keep(arena, home_path(HOME_SCRATCH "/proposers"), g_free),
        .repository = proposer->repository,
        .baseline = facts->baseline_commit,
        .commit = assignment->commit,
        .blobs = client_blobs(proposer->client),
        .pack = assignment->pack,
        .config = facts->config,
    };
    task->thread = g_thread_new("proposer", work, task);
    proposer->task = g_steal_pointer(&task);
    return true;
}

static bool report(const Proposer *proposer, const Task *task, GError **error)
{
    Client *client = proposer->client;
    const ProposerOutcome *outcome = &task->outcome;
    Pb__ReportAssignment report = PB__REPORT_ASSIGNMENT__INIT;
    report.session = proposer->facts->session;
    report.number = task->assignment->number;
    report.has_given_back = report.given_back = task->error != NULL;
    if (!report.given_back) {
        const char *brief = task->order.brief;
        report.brief = arena_keep(
            task->arena, blob_store_put_bytes(client_blobs(client), brief, strlen(brief), NULL),
            g_free);
        report.log = (char *)outcome->log;
        report.no_patch = (char *)outcome->no_patch;
        report.ideas = (Pb__Idea **)outcome->answer.ideas->pdata;
        report.n_ideas = outcome->answer.ideas->len;
        report.warnings = (char **)outcome->answer.warnings->pdata;
        report.n_warnings = outcome->answer.warnings->len;
    }
    return (report.brief == NULL || client_upload(client, report.brief, error)) &&
           (report.log == NULL || client_upload(client, report.log, error)) &&
           client_ask(client, REQUEST(REPORT_ASSIGNMENT, report_assignment, &report), error) !=
               NULL;
}

static bool offer_patch(const Proposer *proposer, const Task *task, GError **error)
{
    const Pb__Idea *said = &task->outcome.answer.patch;
    Pb__AddHypothesis add = PB__ADD_HYPOTHESIS__INIT;
    add.session = proposer->facts->session;
    add.patch.data = (uint8_t *)g_bytes_get_data(task->outcome.patch, &add.patch.len);
    add.title = said->title;
    add.targets = said->targets;
    add.n_targets = said->n_targets;
    add.has_expected_gain = said->has_expected_gain;
    add.expected_gain = said->expected_gain;
    add.has_assignment = true;
    add.assignment = task->assignment->number;
    g_autoptr(GError) cause = NULL;
    /* Only a session that has just been canceled refuses, and the next poll says so. */
    return client_ask(proposer->client, REQUEST(ADD_HYPOTHESIS, add_hypothesis, &add), &cause) ||
           error_kind(cause) == ERROR_INPUT || error_pass_on(error, &cause);
}

/* Stops the run, unless it is over. */
static bool finish(Proposer *proposer, GError **error)
{
    g_autoptr(Task) task = g_steal_pointer(&proposer->task);
    eventfd_write(task->order.cancel_fd, 1);
    g_thread_join(task->thread);
    if (!report(proposer, task, error)) {
        return false;
    }
    if (task->error != NULL && error_kind(task->error) != ERROR_CANCELED) {
        return error_set(error, ERROR_FAILED,
                         "cannot run the proposer: %s\nThe session waits; `perfctl resume %s` "
                         "tries again.",
                         task->error->message, proposer->facts->session);
    }
    return task->outcome.patch == NULL || offer_patch(proposer, task, error);
}

bool proposer_tend(Proposer *proposer, bool is_awaited, bool has_news, GError **error)
{
    const Task *task = proposer->task;
    if (task != NULL && task->is_done) {
        return finish(proposer, error);
    }
    const bool is_due = has_news || units_now_ns() - proposer->asked_ns > ASK_EVERY_NS;
    if (!is_due || (task == NULL && !(is_awaited && may_run(proposer)))) {
        return true;
    }
    const Pb__Assignment *answer =
        ask(proposer, task != NULL ? task->assignment->number : 0, error);
    if (answer == NULL) {
        return false;
    }
    if (task != NULL) {
        return answer->has_number || finish(proposer, error);
    }
    return !answer->has_number || begin(proposer, answer, error);
}

const char *proposer_progress(const Proposer *proposer)
{
    return proposer->task != NULL ? proposer->task->progress : NULL;
}

void proposer_free(Proposer *proposer)
{
    if (proposer->task != NULL) {
        finish(proposer, NULL);
    }
    g_free(proposer->repository);
    g_free(proposer);
}
