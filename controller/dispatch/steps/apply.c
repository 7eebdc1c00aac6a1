/* Makes a candidate: a commit of one patch, or of several on a retry, on top of the best. */
#include "dispatch/steps/tuned.h"
#include "dispatch/steps/turn.h"
#include "dispatch/vault.h"
#include "project/patch/changes.h"
#include "project/patch/protect.h"
#include "store/session/memory.h"
#include "store/session/parents.h"
#include "store/session/revisions.h"
#include "wire/message.h"
#include "wire/workloads.h"

#include <string.h>

static void add_text(GChecksum *hash, const char *text)
{
    g_checksum_update(hash, (const guchar *)text, (gssize)strlen(text) + 1);
}

static void add_message(GChecksum *hash, const ProtobufCMessage *message)
{
    g_autoptr(GBytes) packed = message_pack(message);
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, packed);
    add_text(hash, digest);
}

static void add_compiler_settings(GChecksum *hash, const Turn *turn)
{
    static const char *const names[] = {
        "CC",      "CXX",       "CFLAGS", "CPPFLAGS",         "CXXFLAGS",
        "LDFLAGS", "RUSTFLAGS", "RUSTC",  "RUSTUP_TOOLCHAIN", "LD_PRELOAD"};
    g_auto(GStrv) environment = vault_variables(turn->services, turn->session->id);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *value = g_environ_getenv(environment, names[i]);
        add_text(hash, value != NULL ? value : "");
    }
}

/* What a trial would find out, as a hash for the memory of rejected patches. It covers the files of
 * the best commit and of `tree`, whatever commits or patches led to them; the config's build,
 * benchmark, behavior and decision; and the compiler settings in the session's environment. */
static const char *experiment_name(const Turn *turn, const Mirror *mirror, const char *tree,
                                   GError **error)
{
    const char *best = arena_printf(turn->arena, "%s^{tree}", turn->session->best->commit);
    g_autofree char *trees = git_text(mirror->git, ARGV("rev-parse", best, tree), NULL, error);
    if (trees == NULL) {
        return NULL;
    }
    const Pb__Config *config = turn->setup->config;
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    add_text(hash, trees);
    add_text(hash, config->folder);
    add_message(hash, &config->build->base);
    FOR_EACH_WORKLOAD (workload, config) {
        add_message(hash, &workload->base);
    }
    add_message(hash, &config->behavior->base);
    add_message(hash, &config->decision->base);
    add_compiler_settings(hash, turn);
    return arena_text(turn->arena, g_checksum_get_string(hash));
}

typedef struct {
    const Turn *turn;
    const Mirror *mirror;
    Authorship authorship;
    const char *tree;         /* with the patches taken so far */
    const GPtrArray *offered; /* of const Proposal * */
    GPtrArray *taken;         /* likewise */
    Reason reason;            /* why the last one was not taken */
    const char *detail;
    const char *experiment;
    const Memory *memory; /* of the rejection that makes it needless, or NULL */
} Candidate;

static bool read_proposals(Candidate *candidate, GError **error)
{
    const Turn *turn = candidate->turn;
    g_autoptr(Txn) txn = turn_read(turn);
    candidate->authorship = turn_authorship(turn, txn);
    candidate->offered = turn_proposals(turn, txn, turn->step.hypotheses);
    return txn_commit(txn, error);
}

/* The patch's own fault is a reason to leave it out; anything else is an error. */
static bool leave_out(Candidate *candidate, Reason reason, GError **cause, GError **error)
{
    candidate->reason = reason;
    candidate->detail = arena_text(candidate->turn->arena, (*cause)->message);
    return error_kind(*cause) == ERROR_INPUT || error_pass_on(error, cause);
}

static bool take_patch(Candidate *candidate, Proposal *proposal, GError **error)
{
    const Pb__Config *config = candidate->turn->setup->config;
    g_autoptr(GError) cause = NULL;
    const char *tree =
        turn_patched_tree(candidate->turn, candidate->mirror, candidate->tree, proposal, &cause);
    g_auto(GStrv) paths =
        tree != NULL ? mirror_changed_paths(candidate->mirror, candidate->tree, tree, &cause)
                     : NULL;
    if (paths == NULL) {
        return leave_out(candidate, REASON_DOES_NOT_APPLY, &cause, error);
    }
    if (*paths == NULL) {
        error_set(&cause, ERROR_INPUT, "The best commit so far already has this change.");
        return leave_out(candidate, REASON_SAME_BINARY, &cause, error);
    }
    if (!protect_check(candidate->mirror, config, (const char *const *)paths, &cause) ||
        !protect_check_rules(candidate->mirror, config, candidate->tree, tree, &cause)) {
        return leave_out(candidate, REASON_PROTECTED_PATH, &cause, error);
    }
    candidate->tree = tree;
    g_ptr_array_add(candidate->taken, proposal);
    return true;
}

/* One of several that are tried together must not undo another. */
static bool take_settings(Candidate *candidate, Proposal *proposal, GError **error)
{
    g_autoptr(GError) cause = NULL;
    const char *tree = tuned_tree(candidate->turn, candidate->mirror, candidate->tree,
                                  proposal->settings, candidate->taken->len == 0, &cause);
    if (tree == NULL) {
        return leave_out(candidate, REASON_DROPPED, &cause, error);
    }
    candidate->tree = tree;
    g_ptr_array_add(candidate->taken, proposal);
    return true;
}

/* Each adds a proposal to the candidate's tree, or leaves it out. */
static bool (*const TAKE[])(Candidate *candidate, Proposal *proposal, GError **error) = {
    [CHANGE_PATCH] = take_patch,
    [CHANGE_SETTINGS] = take_settings,
};

/* Leaves the patch out after all, if it was rejected on the same code before. */
static bool consult_memory(Candidate *candidate, GError **error)
{
    const Turn *turn = candidate->turn;
    if (candidate->taken->len == 0) {
        return true;
    }
    candidate->experiment = experiment_name(turn, candidate->mirror, candidate->tree, error);
    if (candidate->experiment == NULL || turn->step.is_retry) {
        return candidate->experiment != NULL;
    }
    const Proposal *proposal = candidate->taken->pdata[0];
    g_autoptr(Txn) txn = turn_read(turn);
    const Memory *memory = candidate->memory =
        memory_recall(txn, turn->arena, turn->session->id, proposal->number, candidate->experiment);
    if (memory != NULL) {
        g_ptr_array_set_size(candidate->taken, 0);
        candidate->reason = memory->reason;
        candidate->detail = arena_printf(
            turn->arena,
            "Not measured again: it was rejected on the same code as #%d of session %s, and "
            "`perfctl resume %s --retest` overrules that. %s",
            memory->number, memory->session, turn->session->id, memory->detail);
    }
    return txn_commit(txn, error);
}

static int add_revision(const Candidate *candidate, Txn *txn, int hypothesis,
                        const Pb__Source *source, bool changes_run_files)
{
    const char *id = candidate->turn->session->id;
    const int revision = revisions_add(txn, id, hypothesis, source, changes_run_files);
    memory_note_experiment(txn, id, revision, candidate->experiment);
    return revision;
}

static bool commit_candidate(const Candidate *candidate, Pb__Source *source,
                             bool *changes_run_files, GError **error)
{
    const Turn *turn = candidate->turn;
    const char *best = turn->session->best->commit;
    const Proposal *first = candidate->taken->pdata[0];
    g_auto(GStrv) paths = mirror_changed_paths(candidate->mirror, best, candidate->tree, error);
    if (paths == NULL) {
        return false;
    }
    *changes_run_files = *candidate->turn->setup->config->build->command == '\0' ||
                         changes_reach_runs((const char *const *)paths);
    const char *message = arena_printf(turn->arena, "Try #%d %s\n", first->number, first->title);
    source->commit = arena_keep(turn->arena,
                                mirror_commit(candidate->mirror, candidate->tree, best, message,
                                              &candidate->authorship, error),
                                g_free);
    if (source->commit == NULL) {
        return false;
    }
    GBytes *deleted = NULL;
    source->changes = arena_keep(turn->arena,
                                 mirror_export_changes(candidate->mirror, source->commit,
                                                       turn->services->blobs, &deleted, error),
                                 g_free);
    if (arena_keep(turn->arena, deleted, (GDestroyNotify)g_bytes_unref) != NULL) {
        source->deleted.data = (uint8_t *)g_bytes_get_data(deleted, &source->deleted.len);
    }
    return source->changes != NULL;
}

static void announce(const Candidate *candidate, Txn *txn)
{
    const Turn *turn = candidate->turn;
    if (turn->step.is_retry) {
        for (guint i = 0; i < candidate->taken->len; i++) {
            const Proposal *proposal = candidate->taken->pdata[i];
            turn_say(turn, txn, "%s #%d %s", i == 0 ? "Trying once more" : "  together with",
                     proposal->number, proposal->title);
        }
        return;
    }
    turn_announce_trial(turn, txn, turn->step.hypotheses->pdata[0]);
}

static void store_candidate(const Candidate *candidate, Txn *txn, const Pb__Source *source,
                            bool changes_run_files)
{
    const Turn *turn = candidate->turn;
    const char *id = turn->session->id;
    for (guint i = 0; turn->step.is_retry && i < candidate->offered->len; i++) {
        hypotheses_mark_retried(txn, id, ((const Proposal *)candidate->offered->pdata[i])->number);
    }
    announce(candidate, txn);
    int revision = 0;
    for (guint i = 0; i < candidate->taken->len; i++) {
        const Proposal *proposal = candidate->taken->pdata[i];
        if (i == 0) {
            revision = add_revision(candidate, txn, proposal->number, source, changes_run_files);
            memory_count_trials(txn, id, revision);
        }
        hypotheses_start_trial(txn, id, proposal->number, revision);
    }
    if (candidate->taken->len == 0 && !turn->step.is_retry) {
        const Proposal *proposal = candidate->offered->pdata[0];
        hypotheses_reject(txn, id, proposal->number, candidate->reason, candidate->detail);
        if (candidate->memory != NULL) {
            memory_note_recalled(txn, id, proposal->number, candidate->memory);
        } else {
            hypotheses_set_gates(txn, id, proposal->number, 0,
                                 loop_refused_gates(turn->session, candidate->detail));
        }
        turn_say(turn, txn, "  rejected (%s): %s", reason_names[candidate->reason],
                 candidate->detail);
        parents_requeue_children(txn, id);
    }
}

/* A patch that is left out now is judged when its turn comes, on what is then the best. */
static void store_ahead(const Candidate *candidate, Txn *txn, const Pb__Source *source,
                        bool changes_run_files)
{
    const char *id = candidate->turn->session->id;
    const int number = ((const Proposal *)candidate->offered->pdata[0])->number;
    ahead_note_applied(txn, id, number,
                       candidate->taken->len > 0
                           ? add_revision(candidate, txn, number, source, changes_run_files)
                           : 0);
}

bool step_apply(const Turn *turn, GError **error)
{
    Candidate candidate = {.turn = turn,
                           .mirror = turn_mirror(turn, error),
                           .tree = turn->session->best->commit,
                           .taken = arena_list(turn->arena)};
    if (candidate.mirror == NULL || !read_proposals(&candidate, error)) {
        return false;
    }
    for (guint i = 0; i < candidate.offered->len; i++) {
        Proposal *proposal = candidate.offered->pdata[i];
        if (!TAKE[proposal->change](&candidate, proposal, error)) {
            return false;
        }
    }
    if (!consult_memory(&candidate, error)) {
        return false;
    }
    Pb__Source source = PB__SOURCE__INIT;
    bool changes_run_files = false;
    if (candidate.taken->len > 0 &&
        !commit_candidate(&candidate, &source, &changes_run_files, error)) {
        return false;
    }
    g_autoptr(Txn) txn = turn_write(turn);
    (turn->step.ahead ? store_ahead : store_candidate)(&candidate, txn, &source, changes_run_files);
    return txn_commit(txn, error);
}
