/* The requests of clients that run a session's proposer. */
#include "dispatch/requests/requests.h"

#include "project/git/mirror.h"
#include "store/session/assignments.h"
#include "store/session/openings.h"
#include "store/session/profiles.h"
#include "store/session/sessions.h"

enum {
    FAILURES_THAT_PAUSE = 2
};

static bool renew(Exchange *exchange, GError **error)
{
    const Pb__TakeAssignment *request = exchange->request->take_assignment;
    Pb__Assignment *reply = exchange->reply.assignment;
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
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

static bool take(Exchange *exchange, GError **error)
{
    const Pb__TakeAssignment *request = exchange->request->take_assignment;
    Arena *arena = exchange->arena;
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    const SessionSetup *setup = sessions_setup(txn, arena, request->session);
    bool is_new = false;
    const int number = assignments_take(txn, request->session, request->holder, &is_new);
    const ProposerAssignment *assignment =
        number != 0 ? assignments_find(txn, arena, request->session, number) : NULL;
    if (assignment != NULL && is_new) {
        sessions_tell(txn, request->session, EVENT_PROGRESS,
                      arena_printf(arena, "Asking the proposer to %s #%d %s",
                                   assignment->failed_patch != NULL ? "repair" : "work on",
                                   assignment->hypothesis, assignment->title));
        exchange->changed_session = request->session;
    }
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

static void tell_no_patch(Txn *txn, const Pb__ReportAssignment *report)
{
    g_autoptr(GString) text = g_string_new(report->no_patch);
    g_string_replace(text, "\n", "\n    ", 0);
    g_string_prepend(text, report->failed ? "  failed: " : "  no patch: ");
    sessions_tell(txn, report->session, EVENT_PROGRESS, text->str);
}

/* What fails twice, such as an agent that is not logged in, needs a person. */
static void store_failure(Txn *txn, const Pb__ReportAssignment *report, int hypothesis,
                          SessionStatus status)
{
    const char *session = report->session;
    const int failures = assignments_end_failed(txn, session, requests_number(report->number));
    if (failures > 0) {
        tell_no_patch(txn, report);
    }
    if (failures >= FAILURES_THAT_PAUSE && status == SESSION_RUNNING) {
        g_autofree char *detail = g_strdup_printf(
            "The proposer failed %d times in a row, and #%d stays open. `perfctl artifact get "
            "proposal-%u.log --session %s` has its whole output.\n%s",
            failures, hypothesis, report->number, session, report->no_patch);
        sessions_set_status(txn, session, SESSION_PAUSED, detail);
    }
}

static void store_outcome(const Exchange *exchange, Txn *txn, const ProposerAssignment *assignment,
                          SessionStatus status)
{
    const Pb__ReportAssignment *report = exchange->request->report_assignment;
    const char *session = report->session;
    Arena *arena = exchange->arena;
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
        store_failure(txn, report, assignment->hypothesis, status);
    } else if (report->no_patch != NULL &&
               assignments_end_empty(txn, session, assignment->number, report->no_patch)) {
        tell_no_patch(txn, report);
    }
}

bool request_report_assignment(Exchange *exchange, GError **error)
{
    const Pb__ReportAssignment *report = exchange->request->report_assignment;
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    const SessionStatus status = sessions_intervene(txn, report->session);
    const ProposerAssignment *assignment =
        assignments_find(txn, exchange->arena, report->session, requests_number(report->number));
    if (assignment != NULL) {
        keep_file(exchange, txn, report->brief, "-brief.md");
        keep_file(exchange, txn, report->log, ".log");
        store_outcome(exchange, txn, assignment, status);
    }
    exchange->changed_session = report->session;
    return txn_commit(txn, error);
}
