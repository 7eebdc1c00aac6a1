/* The requests of clients that run a session's proposer. */
#include "dispatch/requests/requests.h"

#include "project/git/mirror.h"
#include "store/session/assignments.h"
#include "store/session/openings.h"
#include "store/session/profiles.h"
#include "store/session/sessions.h"

#include <math.h>

static bool renew(Exchange *exchange, GError **error)
{
    const Pb__TakeAssignment *request = exchange->request->take_assignment;
    Pb__Assignment *reply = exchange->reply.assignment;
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    assignments_attend(txn, request->session);
    reply->has_number = assignments_renew(txn, request->session, requests_number(request->number));
    reply->number = request->number;
    return txn_commit(txn, error);
}

static bool describe(Exchange *exchange, const SessionSetup *setup,
                     const ProposerAssignment *assignment, GError **error)
{
    const Services *services = exchange->services;
    Pb__Assignment *reply = exchange->reply.assignment;
    reply->has_number = reply->has_hypothesis = true;
    reply->number = (uint32_t)assignment->number;
    reply->hypothesis = (uint32_t)assignment->hypothesis;
    reply->name = (char *)assignment->name;
    reply->commit = (char *)assignment->commit;
    if (assignment->failed_patch != NULL) {
        reply->has_failed_patch = true;
        reply->failed_patch.data =
            (uint8_t *)g_bytes_get_data(assignment->failed_patch, &reply->failed_patch.len);
    }
    g_autofree char *folder = services_session_path(services, setup->id, SESSION_MIRROR);
    g_autoptr(Mirror) mirror = mirror_open(folder, setup->baseline_commit, error);
    if (mirror != NULL) {
        reply->pack =
            arena_keep(exchange->arena,
                       mirror_export_pack(mirror, reply->commit, services->blobs, error), g_free);
    }
    return reply->pack != NULL;
}

/* Gives its number, or 0 if there is nothing to begin now. */
static int begin(Exchange *exchange, Txn *txn, const Pb__Config *config)
{
    const Pb__TakeAssignment *request = exchange->request->take_assignment;
    const Pb__Proposer *proposer = config->proposer;
    g_autoptr(Session) session = session_new(request->session);
    openings_load(txn, session);
    const Opening *opening =
        proposals_choose(&session->openings, proposer, config->decision->min_gain,
                         openings_outlook(txn, session->id));
    const int number = opening == NULL
                           ? 0
                           : assignments_begin(txn, session->id, opening, request->holder,
                                               MIN(proposer->candidates,
                                                   proposals_left(&session->openings, proposer)),
                                               proposer->max_proposals);
    const ProposerAssignment *assignment =
        number != 0 ? assignments_find(txn, exchange->arena, session->id, number) : NULL;
    if (assignment != NULL) {
        const char *verb = assignment->improves               ? "improve"
                           : assignment->failed_patch != NULL ? "repair"
                                                              : "work on";
        sessions_tell(txn, session->id, EVENT_PROGRESS,
                      arena_printf(exchange->arena, "Asking the proposer to %s %s %s", verb,
                                   assignment->name, assignment->title));
        exchange->changed_session = request->session;
    }
    return number;
}

static bool take(Exchange *exchange, GError **error)
{
    const Pb__TakeAssignment *request = exchange->request->take_assignment;
    Arena *arena = exchange->arena;
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    const SessionSetup *setup = sessions_setup(txn, arena, request->session);
    assignments_attend(txn, request->session);
    const int number = setup == NULL ? 0 : assignments_held_by(txn, request->session, request->holder) ?: begin(exchange, txn, setup->config);
    const ProposerAssignment *assignment =
        number != 0 ? assignments_find(txn, arena, request->session, number) : NULL;
    if (!txn_commit(txn, error)) {
        return false;
    }
    g_clear_pointer(&txn, txn_free);
    return assignment == NULL || describe(exchange, setup, assignment, error);
}

bool request_take_assignment(Exchange *exchange, GError **error)
{
    exchange->reply.kind_case = PB__CLIENT_REPLY__KIND_ASSIGNMENT;
    exchange->reply.assignment = arena_value(exchange->arena, Pb__Assignment, PB__ASSIGNMENT__INIT);
    return (exchange->request->take_assignment->has_number ? renew : take)(exchange, error);
}

static void keep_file(const Exchange *exchange, Txn *txn, const char *blob, const char *ending)
{
    const Pb__ReportAssignment *report = exchange->request->report_assignment;
    if (blob != NULL && blob_store_has(exchange->services->blobs, blob)) {
        const char *name = arena_printf(exchange->arena, "proposal-%u%s", report->number, ending);
        profiles_add_artifact(txn, report->session, &(Artifact){.name = name, .blob = blob});
    }
}

/* The end of a run, as a client reports it. */
typedef struct {
    const Pb__ReportAssignment *report;
    const ProposerAssignment *assignment;
    SessionStatus status;
    unsigned parallel;
    Arena *arena;
} Outcome;

static void tell_no_patch(Txn *txn, const Outcome *outcome)
{
    const Pb__ReportAssignment *report = outcome->report;
    g_autoptr(GString) text = g_string_new(report->no_patch);
    g_string_replace(text, "\n", "\n    ", 0);
    const bool has_company = outcome->parallel > 1;
    sessions_tell(
        txn, report->session, EVENT_PROGRESS,
        arena_printf(outcome->arena, "  %s%s%s: %s", has_company ? outcome->assignment->name : "",
                     has_company ? ", " : "", report->failed ? "failed" : "no patch", text->str));
}

/* What fails again, such as an agent that is not logged in, needs a person. One mishap may end all
 * runs that are at work. */
static void store_failure(Txn *txn, const Outcome *outcome)
{
    const Pb__ReportAssignment *report = outcome->report;
    const char *session = report->session;
    const int failures = assignments_end_failed(txn, session, outcome->assignment->number);
    if (failures > 0) {
        tell_no_patch(txn, outcome);
    }
    if (failures > (int)outcome->parallel && outcome->status == SESSION_RUNNING) {
        g_autofree char *detail = g_strdup_printf(
            "The proposer failed %d times in a row, and #%d stays open. `perfctl artifact get "
            "proposal-%u.log --session %s` has its whole output.\n%s",
            failures, outcome->assignment->hypothesis, report->number, session, report->no_patch);
        sessions_set_status(txn, session, SESSION_PAUSED, detail);
    }
}

static void store_cost(Txn *txn, const Outcome *outcome)
{
    const Pb__ReportAssignment *report = outcome->report;
    const bool is_known = report->has_cost_usd && report->cost_usd >= 0;
    if (assignments_set_cost(txn, report->session, outcome->assignment->number,
                             is_known ? report->cost_usd : NAN) &&
        !is_known && !report->given_back) {
        sessions_tell(
            txn, report->session, EVENT_WARNING,
            "A run of the proposer did not tell its cost, so the cap on cost does not count it. "
            "Claude Code needs `--output-format json`; a script can write `cost_usd` in its "
            "answer.");
    }
}

void requests_add_knobs(Txn *txn, const char *session, int assignment, const Pb__Search *search)
{
    const int number =
        search != NULL ? assignments_add_search(txn, session, assignment, search) : 0;
    g_autofree char *text = number != 0 ? g_strdup_printf("  knobs to search: #%d", number) : NULL;
    sessions_tell(txn, session, EVENT_PROGRESS, text);
}

static void store_outcome(Txn *txn, const Outcome *outcome)
{
    const Pb__ReportAssignment *report = outcome->report;
    const ProposerAssignment *assignment = outcome->assignment;
    const char *session = report->session;
    Arena *arena = outcome->arena;
    store_cost(txn, outcome);
    requests_add_knobs(txn, session, assignment->number, report->search);
    for (size_t i = 0; i < report->n_warnings; i++) {
        sessions_tell(txn, session, EVENT_WARNING,
                      arena_printf(arena, "#%d: %s", assignment->hypothesis, report->warnings[i]));
    }
    for (size_t i = 0; i < report->n_ideas; i++) {
        const Pb__Idea *idea = report->ideas[i];
        const int number = openings_add_idea(txn, session, assignment->hypothesis, idea);
        sessions_tell(txn, session, EVENT_PROGRESS,
                      number ? arena_printf(arena, "  new lead #%d %s", number, idea->title)
                             : NULL);
    }
    if (report->given_back) {
        assignments_give_back(txn, session, assignment->number);
    } else if (report->no_patch != NULL && report->failed) {
        store_failure(txn, outcome);
    } else if (report->no_patch != NULL &&
               assignments_end_empty(txn, session, assignment->number, report->no_patch) &&
               report->search == NULL) {
        tell_no_patch(txn, outcome);
    }
}

bool request_report_assignment(Exchange *exchange, GError **error)
{
    const Pb__ReportAssignment *report = exchange->request->report_assignment;
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    const SessionStatus status = sessions_intervene(txn, report->session);
    const ProposerAssignment *assignment =
        assignments_find(txn, exchange->arena, report->session, requests_number(report->number));
    const SessionSetup *setup = sessions_setup(txn, exchange->arena, report->session);
    if (assignment != NULL && setup != NULL && setup->config->proposer != NULL) {
        keep_file(exchange, txn, report->brief, "-brief.md");
        keep_file(exchange, txn, report->log, ".log");
        store_outcome(txn, &(Outcome){report, assignment, status, setup->config->proposer->parallel,
                                      exchange->arena});
    }
    exchange->changed_session = report->session;
    return txn_commit(txn, error);
}
