#include "dispatch/steps/survey_extras.h"

#include "capture/kind.h"
#include "dispatch/steps/finding_leads.h"
#include "profile/threads.h"
#include "report/analysis/analysis.h"

#define MOSTLY 0.5

enum {
    FUNCTIONS_IN_REPORT = 20,
};

static const char *suffix(const Turn *turn)
{
    return turn->step.revision == turn->session->baseline ? "" : "-final";
}

static bool draw(const Surveying *surveying, const char *kind, const CaptureView *view,
                 const Profile *profile, GError **error)
{
    const FlameOptions options = {.title = view->title,
                                  .categories = surveying->survey->options.categories};
    g_autoptr(GPtrArray) threads = threads_all(profile);
    g_autofree char *subject = g_strjoin("-", "flamegraph", kind, view->cost, NULL);
    g_autofree char *stem = g_strconcat(subject, suffix(surveying->turn), NULL);
    return artifacts_draw(surveying->artifacts, stem, profile, threads, options, error);
}

static bool write_report(const Surveying *surveying, const char *kind, const GArray *lists,
                         GError **error)
{
    const AnalysisFindings *list = (const AnalysisFindings *)lists->data;
    const Analysis analysis = {.profile = list->profile,
                               .summary = {.categories = surveying->survey->options.categories},
                               .top = FUNCTIONS_IN_REPORT,
                               .style = ANALYSIS_MARKDOWN};
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < lists->len; i++) {
        analysis_write_findings(&analysis, &list[i], text);
    }
    analysis_write(&analysis, text);
    g_autofree char *name = g_strdup_printf("profile-%s%s.md", kind, suffix(surveying->turn));
    return artifacts_add_file(surveying->artifacts, name, text, error);
}

static bool take_extra(const Surveying *surveying, const CaptureKind *kind,
                       const Pb__KindProfile *extra, Extras *extras, GError **error)
{
    Arena *arena = surveying->turn->arena;
    GArray *lists = arena_vector(arena, sizeof(AnalysisFindings));
    for (size_t i = 0; i < extra->n_views && kind->views[i].title != NULL; i++) {
        const Profile *profile = turn_load_profile(surveying->turn, extra->views[i], error);
        if (profile == NULL || !draw(surveying, kind->name, &kind->views[i], profile, error)) {
            return false;
        }
        g_autoptr(GPtrArray) threads = threads_all(profile);
        const AnalysisFindings list = {kind->views[i].title, profile,
                                       kind->explain(arena, profile, threads)};
        g_array_append_val(lists, list);
    }
    const LeadGround ground = {arena, surveying->survey->traced, extra->wall_ns,
                               surveying->turn->step.revision->tps};
    const AnalysisFindings *list = (const AnalysisFindings *)lists->data;
    if (kind == &offcpu_kind) {
        extras->stalled = finding_leads_of_waits(&ground, list->findings, extras->leads);
    } else {
        finding_leads_of_memory(&ground, list, lists->len, extras->leads);
    }
    return write_report(surveying, kind->name, lists, error);
}

static void note_blocked_workers(Arena *arena, const Survey *survey, const Extras *extras)
{
    double share = 0;
    if (findings_workers_mostly_block(survey->traced, &share)) {
        g_ptr_array_add(extras->notes,
                        arena_printf(arena,
                                     "The workers are mostly blocked (%.0f%% of their time), so "
                                     "their waits were profiled off-CPU too.",
                                     100 * share));
    }
}

static void note_failure(Arena *arena, const Pb__KindProfile *profile, const Extras *extras)
{
    const char *lack = g_str_equal(profile->kind, cpu_kind.name)
                           ? "There are no samples to check the trace against"
                           : arena_printf(arena, "There is no %s profile", profile->kind);
    const char *hint = profile->cause == PB__KIND_PROFILE__CAUSE__RUN
                           ? " `perfctl task log ID` of the trace shows why."
                           : "";
    g_ptr_array_add(extras->notes, arena_printf(arena, "%s: %s.%s", lack,
                                                profile->failure ?: "it is empty", hint));
}

bool survey_extras(const Surveying *surveying, Extras *extras, GError **error)
{
    const Turn *turn = surveying->turn;
    const Survey *survey = surveying->survey;
    *extras = (Extras){arena_vector(turn->arena, sizeof(Lead)), arena_list(turn->arena), 0};
    note_blocked_workers(turn->arena, survey, extras);
    for (size_t i = 0; i < survey->result->n_profiles; i++) {
        const Pb__KindProfile *profile = survey->result->profiles[i];
        const CaptureKind *kind = capture_kind_find(profile->kind, NULL);
        if (kind == NULL || profile->n_views == 0) {
            note_failure(turn->arena, profile, extras);
        } else if (kind->joins_sessions && !take_extra(surveying, kind, profile, extras, error)) {
            return false;
        }
    }
    return true;
}

const GArray *survey_extras_join(Arena *arena, const Extras *extras, const GArray *cpu_leads)
{
    GArray *all = arena_vector(arena, sizeof(Lead));
    g_array_append_vals(all, extras->leads->data, extras->leads->len);
    for (unsigned i = 0; i < cpu_leads->len; i++) {
        Lead lead = g_array_index(cpu_leads, Lead, i);
        if (extras->stalled > MOSTLY) {
            lead.expected_gain *= 1 - extras->stalled;
            lead.detail = arena_printf(arena,
                                       "%s\nThe workers are stalled for %.0f%% of their time, so "
                                       "only the rest of that gain is expected.",
                                       lead.detail, 100 * extras->stalled);
        }
        g_array_append_val(all, lead);
    }
    return all;
}
