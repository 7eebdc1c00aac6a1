/* The one door through which patches come, and a person's word on a hypothesis. */
#include "dispatch/requests/requests.h"

#include "base/text/text.h"
#include "dispatch/steps/fixed_input.h"
#include "project/patch/apply.h"
#include "project/patch/patch.h"
#include "store/fleet/queue.h"
#include "store/session/assignments.h"
#include "store/session/memory.h"
#include "store/session/sessions.h"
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

static Proposal read_proposal(Arena *arena, const Pb__AddHypothesis *request, const char **problem)
{
    GBytes *patch = arena_keep(arena, g_bytes_new_static(request->patch.data, request->patch.len),
                               (GDestroyNotify)g_bytes_unref);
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

/* A patch that is known already, or does not fit yet, gets no commit here. Ranking tries again, and
 * tells the patch's fault from git's. */
static bool make_commit(const Exchange *exchange, const char *fingerprint, Proposal *proposal,
                        GError **error)
{
    const Pb__AddHypothesis *request = exchange->request->add_hypothesis;
    const Services *services = exchange->services;
    g_autoptr(Txn) txn = store_read(services->store);
    const SessionSetup *setup = sessions_setup(txn, exchange->arena, request->session);
    const char *best = sessions_best_commit(txn, exchange->arena, request->session);
    const bool is_new = hypotheses_find(txn, request->session, fingerprint) == 0;
    if (!txn_commit(txn, error)) {
        return false;
    }
    g_clear_pointer(&txn, txn_free);
    g_autofree char *folder = services_session_path(services, setup->id, SESSION_MIRROR);
    g_autoptr(Mirror) mirror = mirror_open(folder, setup->baseline_commit, error);
    if (mirror == NULL || (request->originals != NULL &&
                           !mirror_import(mirror, services->blobs, request->originals, error))) {
        return false;
    }
    if (is_new) {
        proposal->commit = arena_keep(
            exchange->arena,
            apply_make_commit(mirror, best, setup->config->folder, proposal->patch, NULL), g_free);
    }
    return true;
}

/* The same for the same patch, whatever the client's repository held at the time. */
static char *fingerprint_of(const Pb__AddHypothesis *request)
{
    Pb__AddHypothesis essence = *request;
    essence.originals = NULL;
    g_autoptr(GBytes) packed = message_pack(&essence.base);
    return g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, packed);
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
    return assignments_end_with(txn, request->session, assignment, &titled, fingerprint);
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

bool request_add_hypothesis(Exchange *exchange, GError **error)
{
    const Pb__AddHypothesis *request = exchange->request->add_hypothesis;
    const char *problem = NULL;
    Proposal proposal = read_proposal(exchange->arena, request, &problem);
    g_autofree char *fingerprint = fingerprint_of(request);
    if (!make_commit(exchange, fingerprint, &proposal, error)) {
        return false;
    }
    Pb__HypothesisAdded *added =
        arena_value(exchange->arena, Pb__HypothesisAdded, PB__HYPOTHESIS_ADDED__INIT);
    exchange->reply.kind_case = PB__CLIENT_REPLY__KIND_HYPOTHESIS_ADDED;
    exchange->reply.hypothesis_added = added;

    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    sessions_lock(txn, request->session);
    added->number = (uint32_t)hypotheses_find(txn, request->session, fingerprint);
    added->is_new = added->number == 0;
    if (added->is_new) {
        added->number = (uint32_t)add_new(exchange, txn, &proposal, problem, fingerprint);
        exchange->changed_session = request->session;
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
    } else if (hypotheses_drop(txn, request->session, number)) {
        queue_stop(txn, request->session);
    }
    exchange->changed_session = request->session;
    return txn_commit(txn, error);
}
