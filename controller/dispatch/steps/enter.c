/* A search's choices of values, as entrants of its race and at last as its change. */
#include "base/text/text.h"
#include "dispatch/steps/candidate.h"
#include "dispatch/steps/tuned.h"
#include "dispatch/vault.h"
#include "loop/search.h"
#include "project/patch/protect.h"
#include "project/patch/screen.h"
#include "project/patch/substitute.h"
#include "store/session/searches.h"
#include "store/session/tunings.h"

static const char *const *settings_of(Arena *arena, const Pb__Search *search, Choice choice)
{
    GPtrArray *settings = arena_list(arena);
    const char *tuning = NULL;
    for (size_t i = 0; i < search->n_knobs; i++) {
        const Pb__Knob *knob = search->knobs[i];
        const char *value = choice[i] != 0 ? knob->values[choice[i] - 1] : NULL;
        if (value != NULL && knob->env != NULL) {
            g_ptr_array_add(settings, arena_printf(arena, "env.%s=%s", knob->env, value));
        } else if (value != NULL && knob->tuning != NULL) {
            tuning =
                arena_printf(arena, "%s%s%s", tuning ?: knob->tuning, tuning ? "+" : "=", value);
        }
    }
    if (tuning != NULL) {
        g_ptr_array_add(settings, (char *)tuning);
    }
    return (const char *const *)settings->pdata;
}

/* The best commit's files with the chosen values. A knob that is not to be found: ERROR_INPUT. */
static const char *edited_tree(const Turn *turn, const Mirror *mirror, const Pb__Search *search,
                               Choice choice, GError **error)
{
    const char *tree = turn->session->best->commit;
    for (size_t i = 0; tree != NULL && i < search->n_knobs; i++) {
        const Pb__Knob *knob = search->knobs[i];
        if (choice[i] != 0 && knob->file != NULL) {
            g_autofree char *path =
                g_build_filename("/", turn->setup->config->folder, knob->file, NULL);
            g_autofree char *plain = g_canonicalize_filename(path, NULL);
            const Substitution edit = {plain + 1, knob->pattern, knob->values[choice[i] - 1]};
            tree = arena_keep(turn->arena, substitute(mirror, tree, &edit, error), g_free);
        }
    }
    return tree;
}

/* As a patch that has come through the door: a commit, and a text without secrets. */
static bool set_patch(Candidate *candidate, const char *tree, Proposal *change, GError **error)
{
    const Turn *turn = candidate->turn;
    const char *id = turn->session->id;
    const char *best = turn->session->best->commit;
    g_autoptr(GBytes) diff = git_output(
        candidate->mirror->git, ARGV("diff-tree", "-r", "-p", "--binary", best, tree), NULL, error);
    if (diff == NULL) {
        return false;
    }
    g_autoptr(Secrets) secrets = vault_all_known(turn->services, id, turn->setup->config);
    const Screening screening = patch_screen(turn->arena, diff, secrets);
    if (screening.finding != NULL) {
        candidate->reason = REASON_SECRET;
        return error_set(error, ERROR_INPUT, "%s", screening.finding);
    }
    change->patch =
        arena_keep(turn->arena, g_bytes_ref(screening.masked), (GDestroyNotify)g_bytes_unref);
    if (g_bytes_get_size(diff) == 0) {
        return true;
    }
    change->commit = arena_keep(
        turn->arena,
        mirror_commit(candidate->mirror, tree, best, "Knobs\n", &(Authorship){0}, error), g_free);
    return change->commit != NULL && vault_keep_secrets(turn->services, id, screening.held, error);
}

/* With ERROR_INPUT, the candidate has the reason. */
static Proposal *change_of(Candidate *candidate, Choice choice, GError **error)
{
    const Turn *turn = candidate->turn;
    const Hypothesis *hypothesis = turn->step.hypotheses->pdata[0];
    const Pb__Search *search = hypothesis->search;
    candidate->reason = REASON_PROTECTED_PATH;
    for (size_t i = 0; i < search->n_knobs; i++) {
        if (choice[i] != 0 && search->knobs[i]->env != NULL &&
            !protect_check_variable(candidate->mirror, turn->setup->config,
                                    turn->session->best->commit, search->knobs[i]->env, error)) {
            return NULL;
        }
    }
    Proposal *change = arena_value(
        turn->arena, Proposal,
        {.number = hypothesis->number,
         .title = arena_printf(turn->arena, "Set %s", search_describe(turn->arena, search, choice)),
         .parents = arena_list(turn->arena),
         .settings = settings_of(turn->arena, search, choice)});
    candidate->reason = REASON_DOES_NOT_APPLY;
    const char *tree = edited_tree(turn, candidate->mirror, search, choice, error);
    return tree != NULL && set_patch(candidate, tree, change, error) ? change : NULL;
}

static bool make_entrant(Candidate *candidate, Choice choice, GError **error)
{
    g_autoptr(GError) cause = NULL;
    Proposal *change = change_of(candidate, choice, &cause);
    if (change == NULL) {
        return candidate_leave_out(candidate, candidate->reason, &cause, error);
    }
    if (change->commit != NULL || change->settings[0] != NULL) {
        if (!candidate_take(candidate, change, error) ||
            !candidate_commit(candidate, &(Authorship){0}, error)) {
            return false;
        }
    }
    if (candidate->detail == NULL && candidate->changed_lines == 0) {
        g_ptr_array_set_size(candidate->taken, 0);
        candidate->reason = REASON_SAME_BINARY;
        candidate->detail = "That is its value already.";
    }
    return true;
}

bool step_enter(const Turn *turn, GError **error)
{
    const GPtrArray *choices = turn->step.choices;
    const Mirror *mirror = turn_mirror(turn, error);
    if (mirror == NULL) {
        return false;
    }
    Candidate *candidates = arena_array(turn->arena, Candidate, choices->len);
    for (guint i = 0; i < choices->len; i++) {
        candidates[i] = candidate_new(turn, mirror);
        if (!make_entrant(&candidates[i], choices->pdata[i], error)) {
            return false;
        }
    }
    g_autoptr(Txn) txn = turn_write(turn);
    for (guint i = 0; i < choices->len; i++) {
        const Entrant entrant = {.hypothesis = turn->step.hypotheses->pdata[0],
                                 .choice = choices->pdata[i],
                                 .refusal = candidates[i].detail,
                                 .reason = candidates[i].reason};
        searches_add_entrant(txn, turn->session->id, &entrant,
                             candidate_store(&candidates[i], txn));
    }
    return txn_commit(txn, error);
}

bool step_choose(const Turn *turn, GError **error)
{
    const Entrant *winner = turn->step.entrant;
    Candidate candidate = candidate_new(turn, turn_mirror(turn, error));
    Proposal *change =
        candidate.mirror != NULL ? change_of(&candidate, winner->choice, error) : NULL;
    if (change == NULL) {
        return false;
    }
    GPtrArray *advice = arena_list(turn->arena);
    for (const char *const *setting = change->settings; *setting != NULL; setting++) {
        const char *text = tuned_advice(turn, *setting, error);
        if (text == NULL) {
            return false;
        }
        g_ptr_array_add(advice, (char *)text);
    }
    change->message =
        arena_keep(turn->arena, text_wrap(turn->step.detail, 0, COMMIT_COLUMNS), g_free);
    g_autoptr(Txn) txn = turn_write(turn);
    for (guint i = 0; i < advice->len; i++) {
        tunings_set_choice(txn, turn->session->id, change->number, change->settings[i],
                           advice->pdata[i]);
    }
    searches_choose(txn, turn->session->id, change, winner->revision->number);
    return txn_commit(txn, error);
}
