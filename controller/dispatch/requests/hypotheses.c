/* The one door through which patches come, and a person's word on a hypothesis. */
#include "dispatch/requests/requests.h"

#include "base/text/text.h"
#include "dispatch/steps/fixed_input.h"
#include "dispatch/vault.h"
#include "project/patch/apply.h"
#include "project/patch/lineage.h"
#include "project/patch/patch.h"
#include "project/patch/screen.h"
#include "store/fleet/queue.h"
#include "store/session/assignments.h"
#include "store/session/memory.h"
#include "store/session/openings.h"
#include "store/session/parents.h"
#include "store/session/rework.h"
#include "store/session/searches.h"
#include "store/session/sessions.h"
#include "wire/masking.h"
#include "wire/message.h"

/* Every report of the session repeats it. */
#define LONGEST_TITLE 500

static const char *choose_title(Arena *arena, const Pb__AddHypothesis *request,
                                const PatchMessage *message, GBytes *patch)
{
    if (request->title != NULL && *request->title != '\0') {
        return arena_keep(arena, text_one_line(request->title), g_free);
    }
    if (message->title != NULL) {
        return message->title;
    }
    return request->file_name != NULL ? patch_title_from_name(arena, request->file_name)
                                      : patch_title_from_diff(arena, patch);
}

/* A request, and what of it may be stored. */
typedef struct {
    const SessionSetup *setup;
    const char *best;
    GBytes *patch;              /* with its true values */
    Pb__AddHypothesis *request; /* masked */
    Screening screening;
} Offer;

static Proposal read_proposal(Arena *arena, const Offer *offer, const char **problem)
{
    const Pb__AddHypothesis *request = offer->request;
    GBytes *patch = offer->screening.masked;
    const PatchMessage message = patch_read_message(arena, patch);
    GPtrArray *targets = request->n_targets > 0 ? arena_list(arena) : message.targets;
    for (size_t i = 0; i < request->n_targets; i++) {
        patch_add_targets(arena, targets, request->targets[i]);
    }
    *problem = message.problem;
    return (Proposal){
        .title = arena_keep(
            arena, text_shorten(choose_title(arena, request, &message, patch), LONGEST_TITLE),
            g_free),
        .file_name = request->file_name,
        .patch = patch,
        .targets = (const char *const *)targets->pdata,
        .stated_gain = request->has_expected_gain ? request->expected_gain : message.expected_gain,
    };
}

static bool read_session(const Exchange *exchange, Offer *offer, GError **error)
{
    const char *session = exchange->request->add_hypothesis->session;
    g_autoptr(Txn) txn = store_read(exchange->services->store);
    offer->setup = sessions_setup(txn, exchange->arena, session);
    offer->best = sessions_best_commit(txn, exchange->arena, session);
    return txn_commit(txn, error);
}

/* The client has looked for the secrets that it knows, and this looks for the session's. A patch
 * that may go on leaves its own in the vault, in case it has to be made a commit later. */
static bool screen(const Exchange *exchange, Offer *offer, GError **error)
{
    const Pb__AddHypothesis *request = exchange->request->add_hypothesis;
    const Services *services = exchange->services;
    Arena *arena = exchange->arena;
    g_autoptr(GBytes) given = g_bytes_new_static(request->patch.data, request->patch.len);
    g_autoptr(Secrets) kept = vault_secrets(services, request->session);
    offer->patch = patch_unmask(arena, given, kept);
    g_autoptr(Secrets) secrets = vault_all_known(services, request->session, offer->setup->config);
    secrets_add_packed(secrets, request->secrets.data, request->secrets.len);
    Screening *screening = &offer->screening;
    *screening = patch_screen(arena, offer->patch, secrets);
    offer->request = arena_keep(arena, message_mask(&request->base, secrets), message_free);
    screening->finding = offer->request->secret_finding ?: screening->finding;
    return screening->finding != NULL ||
           vault_keep_secrets(services, request->session, screening->held, error);
}

/* A patch that is known already, or does not fit yet, gets no commit here. Ranking tries again, and
 * tells the patch's fault from git's. */
static bool make_commit(const Exchange *exchange, const Offer *offer, const char *fingerprint,
                        Proposal *proposal, GError **error)
{
    const Pb__AddHypothesis *request = offer->request;
    const Services *services = exchange->services;
    const SessionSetup *setup = offer->setup;
    g_autoptr(Txn) txn = store_read(services->store);
    const bool is_new = hypotheses_find(txn, request->session, fingerprint) == 0;
    if (!txn_commit(txn, error)) {
        return false;
    }
    g_clear_pointer(&txn, txn_free);
    g_autofree char *folder = services_session_path(services, setup->id, SESSION_MIRROR);
    g_autoptr(Mirror) mirror = mirror_open(folder, setup->baseline_commit, error);
    if (mirror == NULL || offer->screening.finding != NULL) {
        return mirror != NULL;
    }
    if (request->originals != NULL &&
        !mirror_import(mirror, services->blobs, request->originals, error)) {
        return false;
    }
    if (is_new) {
        proposal->commit = arena_keep(
            exchange->arena,
            apply_make_commit(mirror, offer->best, setup->config->folder, offer->patch, NULL),
            g_free);
    }
    return true;
}

static int add_proposers_patch(const Exchange *exchange, Txn *txn, const Proposal *proposal,
                               const char *fingerprint)
{
    const Pb__AddHypothesis *request = exchange->request->add_hypothesis;
    const ProposerAssignment *assignment = assignments_find(txn, exchange->arena, request->session,
                                                            requests_number(request->assignment));
    if (assignment == NULL) {
        return 0;
    }
    Proposal titled = *proposal;
    titled.title = request->title != NULL ? proposal->title : assignment->title;
    const int number =
        assignments_end_with(txn, request->session, assignment, &titled, fingerprint);
    requests_add_knobs(txn, request->session, assignment->number, request->search);
    return number;
}

/* It is judged at the door, since what is stored of it can never be a candidate. */
static void reject_for_secret(Txn *txn, Arena *arena, const char *session, int number,
                              const char *finding)
{
    GArray *gates = arena_vector(arena, sizeof(GateRow));
    const GateRow row = {
        .gate = "secret", .title = "No secrets", .outcome = GATE_FAILED, .detail = finding};
    hypotheses_set_gates(txn, session, number, 0, g_array_append_val(gates, row));
    hypotheses_reject(txn, session, number, REASON_SECRET, finding);
    sessions_tell(txn, session, EVENT_PROGRESS,
                  arena_printf(arena, "#%d is rejected (%s): %s", number,
                               reason_names[REASON_SECRET], finding));
}

/* Gives its number. */
static int add_new(const Exchange *exchange, Txn *txn, const Proposal *proposal,
                   const char *problem, const char *fingerprint)
{
    const Pb__AddHypothesis *request = exchange->request->add_hypothesis;
    const SessionStatus status = sessions_intervene(txn, request->session);
    sessions_refuse_if_over(txn, request->session);
    const int number = request->has_assignment
                           ? add_proposers_patch(exchange, txn, proposal, fingerprint)
                           : hypotheses_add(txn, request->session, proposal, fingerprint,
                                            status == SESSION_TARGET_REACHED);
    const Lineage lineage = lineage_read(exchange->arena, proposal->patch);
    parents_note_lineage(txn, request->session, number, lineage.needs, lineage.gives);
    if (request->has_assignment || request->over_mcp) {
        fixed_input_note_agent(txn, exchange->arena, request->session);
    }
    if (request->retest) {
        memory_retest_one(txn, request->session, number);
    }
    if (problem != NULL) {
        sessions_tell(txn, request->session, EVENT_WARNING,
                      arena_printf(exchange->arena, "#%d: %s", number, problem));
    }
    return number;
}

static bool add_knobs(Exchange *exchange, const Pb__AddHypothesis *request, GError **error)
{
    Pb__HypothesisAdded *added = exchange->reply.hypothesis_added;
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    sessions_intervene(txn, request->session);
    sessions_refuse_if_over(txn, request->session);
    added->is_new = searches_add(txn, request->session, request->search) != 0;
    added->number = (uint32_t)searches_find(txn, request->session, request->search);
    exchange->changed_session = exchange->request->add_hypothesis->session;
    return txn_commit(txn, error);
}

bool request_add_hypothesis(Exchange *exchange, GError **error)
{
    const Pb__AddHypothesis *request = exchange->request->add_hypothesis;
    Offer offer = {0};
    if (!read_session(exchange, &offer, error) || !screen(exchange, &offer, error)) {
        return false;
    }
    Pb__HypothesisAdded *added =
        arena_value(exchange->arena, Pb__HypothesisAdded, PB__HYPOTHESIS_ADDED__INIT);
    exchange->reply.kind_case = PB__CLIENT_REPLY__KIND_HYPOTHESIS_ADDED;
    exchange->reply.hypothesis_added = added;
    if (request->search != NULL && !request->has_assignment) {
        return add_knobs(exchange, offer.request, error);
    }
    const char *problem = NULL;
    Proposal proposal = read_proposal(exchange->arena, &offer, &problem);
    g_autofree char *fingerprint = patch_fingerprint(request);
    if (!make_commit(exchange, &offer, fingerprint, &proposal, error)) {
        return false;
    }
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    sessions_lock(txn, request->session);
    added->number = (uint32_t)hypotheses_find(txn, request->session, fingerprint);
    if (added->number == 0 && request->title == NULL && !request->retest &&
        !request->has_assignment) {
        added->number = (uint32_t)rework_find_carried(txn, request->session, proposal.file_name,
                                                      proposal.patch);
    }
    added->is_new = added->number == 0;
    if (added->is_new) {
        added->number = (uint32_t)add_new(exchange, txn, &proposal, problem, fingerprint);
        exchange->changed_session = request->session;
    }
    if (added->is_new && offer.screening.finding != NULL) {
        reject_for_secret(txn, exchange->arena, request->session, (int)added->number,
                          offer.screening.finding);
    }
    return txn_commit(txn, error);
}

bool request_decide_hypothesis(Exchange *exchange, GError **error)
{
    const Pb__DecideHypothesis *request = exchange->request->decide_hypothesis;
    const int number = requests_number(request->number);
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    sessions_intervene(txn, request->session);
    if (request->action == PB__DECIDE_HYPOTHESIS__ACTION__ACCEPT) {
        if (request->is_latest) {
            hypotheses_refuse_if_held_elsewhere(txn, request->session, number);
        }
        sessions_refuse_if_over(txn, request->session);
        hypotheses_waive(txn, request->session, number);
    } else if (request->action == PB__DECIDE_HYPOTHESIS__ACTION__REVERT) {
        rework_revert(txn, request->session, number);
    } else if (hypotheses_drop(txn, request->session, number)) {
        queue_stop(txn, request->session);
    }
    exchange->changed_session = request->session;
    return txn_commit(txn, error);
}
