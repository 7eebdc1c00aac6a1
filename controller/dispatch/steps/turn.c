#include "dispatch/steps/turn.h"

#include "base/text/units.h"
#include "dispatch/vault.h"
#include "loop/profiles.h"
#include "profile/formats/packed.h"
#include "profile/threads.h"
#include "project/config/config.h"
#include "project/patch/apply.h"
#include "project/patch/screen.h"
#include "store/fleet/results.h"
#include "store/session/metrics.h"

Txn *turn_read(const Turn *turn)
{
    return store_read(turn->services->store);
}

Txn *turn_write(const Turn *turn)
{
    Txn *txn = store_begin_for(turn->services->store, STORE_STEP);
    sessions_guard_step(txn, turn->session);
    sessions_tell(txn, turn->session->id, EVENT_PROGRESS, turn->step.announcement);
    sessions_tell(txn, turn->session->id, EVENT_NOTE, turn->step.note);
    sessions_tell(txn, turn->session->id, EVENT_NOTE, turn->step.remark);
    const GPtrArray *tested = session_under_test(turn->session);
    for (guint i = 0; turn->step.gates != NULL && i < tested->len; i++) {
        hypotheses_set_gates(txn, turn->session->id, ((const Hypothesis *)tested->pdata[i])->number,
                             turn->session->candidate->number, turn->step.gates);
    }
    metrics_store(txn, turn->session->id, &turn->step.metrics);
    return txn;
}

void turn_say(const Turn *turn, Txn *txn, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    sessions_tell(txn, turn->session->id, EVENT_PROGRESS, text);
}

void turn_announce_trial(const Turn *turn, Txn *txn, const Hypothesis *hypothesis)
{
    const double expected = hypothesis->expected_gain;
    turn_say(turn, txn, "Testing #%d %s%s", hypothesis->number, hypothesis->title,
             expected > 0
                 ? arena_printf(turn->arena, " (expected %s)", units_gain(100 * expected).text)
                 : "");
}

const Mirror *turn_mirror(const Turn *turn, GError **error)
{
    g_autofree char *folder =
        services_session_path(turn->services, turn->session->id, SESSION_MIRROR);
    return arena_keep(turn->arena, mirror_open(folder, turn->setup->baseline_commit, error),
                      (GDestroyNotify)mirror_free);
}

Authorship turn_authorship(const Turn *turn, Txn *txn)
{
    return (Authorship){turn->setup->author_name, turn->setup->author_email,
                        sessions_commit_date(txn, turn->session->id)};
}

const GPtrArray *turn_proposals(const Turn *turn, Txn *txn, const GPtrArray *hypotheses)
{
    GPtrArray *proposals = arena_list(turn->arena);
    for (guint i = 0; i < hypotheses->len; i++) {
        const Hypothesis *hypothesis = hypotheses->pdata[i];
        g_ptr_array_add(proposals, hypotheses_proposal(txn, turn->arena, turn->session->id,
                                                       hypothesis->number));
    }
    return proposals;
}

/* `onto` is the best commit, or a tree with further patches. */
static bool make_commit(const Turn *turn, const Mirror *mirror, const char *onto,
                        Proposal *proposal, GError **error)
{
    const char *best = turn->session->best->commit;
    g_autofree char *base = g_str_equal(onto, best) ? g_strdup(best)
                                                    : mirror_commit(mirror, onto, best, "Parents\n",
                                                                    &(Authorship){0}, error);
    if (base == NULL) {
        return false;
    }
    g_autoptr(Secrets) secrets = vault_secrets(turn->services, turn->session->id);
    GBytes *patch = patch_unmask(turn->arena, proposal->patch, secrets);
    proposal->commit = arena_keep(
        turn->arena, apply_make_commit(mirror, base, turn->setup->config->folder, patch, error),
        g_free);
    if (proposal->commit == NULL) {
        return false;
    }
    /* It holds whatever becomes of this step. */
    g_autoptr(Txn) txn = store_begin_for(turn->services->store, STORE_STEP);
    sessions_lock(txn, turn->session->id);
    hypotheses_set_commit(txn, turn->session->id, proposal);
    return txn_commit(txn, error);
}

const char *turn_patched_tree(const Turn *turn, const Mirror *mirror, const char *onto,
                              Proposal *proposal, GError **error)
{
    for (guint i = 0; onto != NULL && i < proposal->parents->len; i++) {
        onto = turn_patched_tree(turn, mirror, onto, proposal->parents->pdata[i], error);
    }
    return onto != NULL &&
                   (proposal->commit != NULL || make_commit(turn, mirror, onto, proposal, error))
               ? arena_keep(turn->arena, apply_commit(mirror, onto, proposal->commit, error),
                            g_free)
               : NULL;
}

const char *const *turn_targets(const Turn *turn, const GPtrArray *proposals)
{
    GPtrArray *targets = arena_list(turn->arena);
    for (guint i = 0; i < proposals->len; i++) {
        const Proposal *proposal = proposals->pdata[i];
        for (const char *const *target = proposal->targets; *target != NULL; target++) {
            g_ptr_array_add(targets, (char *)*target);
        }
    }
    return (const char *const *)targets->pdata;
}

const Profile *turn_load_profile(const Turn *turn, const char *blob, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) bytes = blob_store_get_bytes(turn->services->blobs, blob, G_MAXINT32, &cause);
    if (bytes == NULL) {
        /* No one else holds a copy, so waiting would not bring it back. */
        error_set(error, ERROR_FAILED, "cannot read a stored profile: %s", cause->message);
        return NULL;
    }
    return arena_keep(turn->arena, profile_unpack(bytes, error), (GDestroyNotify)profile_free);
}

static const Pb__TaskResult *find_result(const Turn *turn, const Revision *revision, GError **error)
{
    g_autoptr(Txn) txn = turn_read(turn);
    const Pb__TaskResult *result = results_find(txn, turn->arena, turn->session->id,
                                                revision->number, PURPOSE_TRACE, MAIN_WORKLOAD);
    const bool is_whole =
        txn_commit(txn, error) &&
        (profiles_find(result, &cpu_kind) != NULL || profiles_find(result, &trace_kind) != NULL ||
         error_set(error, ERROR_FAILED, "the stored profile of %.12s is damaged",
                   revision->commit));
    return is_whole ? result : NULL;
}

static bool load_first_view(const Turn *turn, const Pb__KindProfile *kind, const Profile **profile,
                            GError **error)
{
    return kind == NULL || (*profile = turn_load_profile(turn, kind->views[0], error)) != NULL;
}

const Survey *turn_survey(const Turn *turn, const Revision *revision, GError **error)
{
    const Pb__TaskResult *result = find_result(turn, revision, error);
    if (result == NULL) {
        return NULL;
    }
    Survey *survey = arena_value(turn->arena, Survey,
                                 {result->trace, .trace = profiles_find(result, &trace_kind)});
    if (!load_first_view(turn, survey->trace, &survey->traced, error) ||
        !load_first_view(turn, profiles_find(result, &cpu_kind), &survey->samples, error)) {
        return NULL;
    }
    survey->leading = profiles_leading((Profiles){survey->samples, survey->traced});
    survey->tabled = survey->traced ?: survey->samples;
    survey->options = (SummaryOptions){
        .categories = arena_keep(turn->arena, config_categories(turn->setup->config),
                                 (GDestroyNotify)categories_free),
        .samples = survey->traced != NULL ? survey->samples : NULL,
        .order = SUMMARY_BY_SAMPLES,
    };
    g_autoptr(GPtrArray) threads = threads_all(survey->tabled);
    survey->summary =
        arena_keep(turn->arena, summary_new(survey->tabled, threads, &survey->options),
                   (GDestroyNotify)summary_free);
    return survey;
}

const Ownership *turn_ownership(const Turn *turn, const Survey *survey)
{
    return ownership_new(turn->arena, survey->leading, turn->session->rules.figure == FIGURE_CPU);
}
