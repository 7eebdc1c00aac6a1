#include "dispatch/steps/survey_extras.h"

#include "base/text/units.h"
#include "capture/findings.h"
#include "capture/kind.h"
#include "loop/leads.h"
#include "profile/names.h"
#include "profile/threads.h"
#include "report/analysis/analysis.h"

typedef struct {
    Arena *arena;
    const Profile *trace; /* tells which functions are the workers' */
    uint64_t wall_ns;     /* of the run that the findings are from */
    double current_tps;
} LeadGround;

/* A call of malloc and one of free, with their cache misses. It only sets the scale. */
#define ALLOCATION_NS 50.0

#define LEAST_WAIT_SHARE 0.05
#define MOST_SHARE 0.99
#define LEAST_ALLOCATION_SHARE 0.1

enum {
    MOST_LEADS = 3,
    /* What any program allocates while it starts. */
    LEAST_ALLOCATIONS = 100,
};

/* Without generic arguments. */
static const char *short_name(const LeadGround *ground, const Finding *finding)
{
    const char *path = arena_keep(ground->arena, name_path(finding->function), g_free);
    return *path != '\0' ? path : finding->function;
}

static Lead lead_of(const LeadGround *ground, const Finding *finding, double share, GString *detail)
{
    const double gain = share * LEADS_IMPROVEMENT_FRACTION;
    g_string_append_printf(detail,
                           " %.1f%% x %s TPS x an assumed improvement of %.0f%% = +%s TPS. The "
                           "heaviest stack:\n  %s",
                           100 * share, units_number(ground->current_tps).text,
                           100 * LEADS_IMPROVEMENT_FRACTION,
                           units_number(gain * ground->current_tps).text, finding->stack);
    const char **targets = arena_array(ground->arena, const char *, 2);
    targets[0] = finding->function;
    return (Lead){.detail = arena_text(ground->arena, detail->str),
                  .targets = targets,
                  .location = finding->location,
                  .expected_gain = gain};
}

/* A thread that only sleeps between chores is blocked all the time too, and holds up nothing. */
static bool is_workers(const Profile *trace, const char *function)
{
    g_autoptr(GPtrArray) workers = threads_workers(trace);
    for (unsigned i = 0; i < workers->len; i++) {
        const CallTree *tree = ((const ProfileThread *)workers->pdata[i])->tree;
        for (NodeId id = 1; id < tree->count; id++) {
            if (g_str_equal(trace->functions[tree->nodes[id].function].normalized, function)) {
                return true;
            }
        }
    }
    return false;
}

/* Returns the part of the workers' time that those leads' stalls take. */
static double finding_leads_of_waits(const LeadGround *ground, const GArray *findings,
                                     GArray *leads)
{
    double stalled = 0;
    for (unsigned i = 0, added = 0; i < findings->len && added < MOST_LEADS; i++) {
        const Finding *finding = &g_array_index(findings, Finding, i);
        const double share =
            MIN(finding->weight / finding->threads / (double)MAX(ground->wall_ns, 1), MOST_SHARE);
        if (share < LEAST_WAIT_SHARE ||
            !(finding->is_stall || g_str_equal(finding->cause, "condition")) ||
            !is_workers(ground->trace, finding->function)) {
            continue;
        }
        g_autoptr(GString) detail = g_string_new(NULL);
        g_string_printf(detail, "Off-CPU: %u %s blocked for %s in %s (%s). Of their time, that is",
                        finding->threads, finding->threads == 1 ? "thread was" : "threads were",
                        units_duration(finding->weight).text, finding->function, finding->cause);
        Lead lead = lead_of(ground, finding, share, detail);
        lead.category =
            arena_printf(ground->arena, "Blocked in %s (%s)", finding->function, finding->cause);
        lead.title = arena_printf(ground->arena, "Wait less in %s (%s)",
                                  short_name(ground, finding), finding->cause);
        lead.self_ns = finding->weight;
        g_array_append_val(leads, lead);
        stalled += finding->is_stall ? share : 0;
        added++;
    }
    return MIN(stalled, MOST_SHARE);
}

static char *describe_other_costs(Arena *arena, const AnalysisFindings *lists, size_t count)
{
    GString *text = g_string_new(NULL);
    for (const AnalysisFindings *list = lists + 1; list < lists + count; list++) {
        if (list->findings->len > 0) {
            const Finding *first = &g_array_index(list->findings, Finding, 0);
            g_string_append_printf(text, "\n%s: %s of %s by %s.", list->title,
                                   units_bytes(first->weight).text,
                                   units_bytes(first->weight / first->share).text, first->function);
        }
    }
    return arena_keep(arena, g_string_free(text, FALSE), g_free);
}

static double active_ns(const Profile *trace)
{
    double sum = 0;
    for (unsigned i = 0; i < trace->threads->len; i++) {
        sum += ((const ProfileThread *)trace->threads->pdata[i])->active;
    }
    return sum;
}

/* The first list is by the number of allocations. */
static void finding_leads_of_memory(const LeadGround *ground, const AnalysisFindings *lists,
                                    size_t count, GArray *leads)
{
    for (unsigned i = 0; i < MIN(lists->findings->len, MOST_LEADS); i++) {
        const Finding *finding = &g_array_index(lists->findings, Finding, i);
        if (finding->weight < LEAST_ALLOCATIONS ||
            (i > 0 && finding->share < LEAST_ALLOCATION_SHARE)) {
            break;
        }
        const double cost_ns = finding->weight * ALLOCATION_NS;
        g_autoptr(GString) detail = g_string_new(NULL);
        g_string_printf(
            detail,
            "Memory: %s made %s allocations, %.0f%% of all. At an assumed %.0f ns each, "
            "their part of the active time is",
            finding->function, units_count((uint64_t)finding->weight).text, 100 * finding->share,
            ALLOCATION_NS);
        Lead lead =
            lead_of(ground, finding, MIN(cost_ns / active_ns(ground->trace), MOST_SHARE), detail);
        lead.category = arena_printf(ground->arena, "Allocations in %s", finding->function);
        lead.title =
            arena_printf(ground->arena, "Allocate less in %s", short_name(ground, finding));
        lead.detail = arena_printf(ground->arena, "%s%s", lead.detail,
                                   i == 0 ? describe_other_costs(ground->arena, lists, count) : "");
        lead.self_ns = cost_ns;
        g_array_append_val(leads, lead);
    }
}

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
