#include "dispatch/steps/candidate.h"

#include "dispatch/steps/tuned.h"
#include "dispatch/vault.h"
#include "project/patch/changes.h"
#include "project/patch/hunks.h"
#include "project/patch/protect.h"
#include "store/session/memory.h"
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

Candidate candidate_new(const Turn *turn, const Mirror *mirror)
{
    return (Candidate){turn, mirror, turn->session->best->commit, arena_list(turn->arena),
                       .source = PB__SOURCE__INIT};
}

bool candidate_leave_out(Candidate *candidate, Reason reason, GError **cause, GError **error)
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
        return candidate_leave_out(candidate, REASON_DOES_NOT_APPLY, &cause, error);
    }
    if (*paths == NULL) {
        error_set(&cause, ERROR_INPUT, "The best commit so far already has this change.");
        return candidate_leave_out(candidate, REASON_SAME_BINARY, &cause, error);
    }
    if (!protect_check(candidate->mirror, config, (const char *const *)paths, &cause) ||
        !protect_check_rules(candidate->mirror, config, candidate->tree, tree, &cause)) {
        return candidate_leave_out(candidate, REASON_PROTECTED_PATH, &cause, error);
    }
    candidate->tree = tree;
    return true;
}

/* One of several that are tried together must not undo another. */
static bool take_settings(Candidate *candidate, const Proposal *proposal, GError **error)
{
    g_autoptr(GError) cause = NULL;
    const char *tree = tuned_tree(candidate->turn, candidate->mirror, candidate->tree,
                                  proposal->settings, candidate->taken->len == 0, &cause);
    if (tree == NULL) {
        return candidate_leave_out(candidate, REASON_DROPPED, &cause, error);
    }
    candidate->tree = tree;
    return true;
}

bool candidate_take(Candidate *candidate, Proposal *proposal, GError **error)
{
    const char *before = candidate->tree;
    const bool has_settings = proposal->settings[0] != NULL;
    candidate->detail = NULL;
    if ((!has_settings || g_bytes_get_size(proposal->patch) > 0) &&
        !take_patch(candidate, proposal, error)) {
        return false;
    }
    if (has_settings && candidate->detail == NULL && !take_settings(candidate, proposal, error)) {
        return false;
    }
    if (candidate->detail == NULL) {
        g_ptr_array_add(candidate->taken, proposal);
    } else {
        candidate->tree = before;
    }
    return true;
}

static bool describe(Candidate *candidate, GError **error)
{
    const Turn *turn = candidate->turn;
    const char *best = turn->session->best->commit;
    g_auto(GStrv) paths = mirror_changed_paths(candidate->mirror, best, candidate->tree, error);
    const GPtrArray *hunks =
        paths != NULL ? hunks_between(candidate->mirror, best, candidate->tree, turn->arena, error)
                      : NULL;
    if (hunks == NULL) {
        return false;
    }
    candidate->changes_run_files = *turn->setup->config->build->command == '\0' ||
                                   changes_reach_runs((const char *const *)paths);
    for (guint i = 0; i < hunks->len; i++) {
        const Pb__Hunk *hunk = hunks->pdata[i];
        candidate->changed_lines += hunk->before->count + hunk->after->count;
    }
    candidate->experiment = experiment_name(turn, candidate->mirror, candidate->tree, error);
    return candidate->experiment != NULL;
}

bool candidate_commit(Candidate *candidate, const Authorship *authorship, GError **error)
{
    if (candidate->taken->len == 0) {
        return true;
    }
    const Turn *turn = candidate->turn;
    const Proposal *first = candidate->taken->pdata[0];
    const char *message = arena_printf(turn->arena, "Try #%d %s\n", first->number, first->title);
    Pb__Source *source = &candidate->source;
    source->commit =
        arena_keep(turn->arena,
                   mirror_commit(candidate->mirror, candidate->tree, turn->session->best->commit,
                                 message, authorship, error),
                   g_free);
    if (source->commit == NULL || !describe(candidate, error)) {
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

int candidate_store(const Candidate *candidate, Txn *txn)
{
    if (candidate->taken->len == 0) {
        return 0;
    }
    const char *id = candidate->turn->session->id;
    const int revision =
        revisions_add(txn, id, ((const Proposal *)candidate->taken->pdata[0])->number,
                      &candidate->source, candidate->changes_run_files);
    revisions_set_changed_lines(txn, id, revision, candidate->changed_lines);
    memory_note_experiment(txn, id, revision, candidate->experiment);
    return revision;
}
