/* Turns the best revision's samples, trace and extra profiles (see trace.also) into pictures, rows
 * and leads. */
#include "base/text/units.h"
#include "capture/findings.h"
#include "capture/kind.h"
#include "capture/kinds/cpu.h"
#include "dispatch/steps/artifacts.h"
#include "dispatch/steps/turn.h"
#include "loop/leads.h"
#include "profile/kernel.h"
#include "profile/names.h"
#include "profile/threads.h"
#include "report/analysis/analysis.h"
#include "store/session/hypotheses.h"
#include "store/session/openings.h"
#include "store/session/revisions.h"

/* A survey, and what comes of it. The turn's arena owns all. */
typedef struct {
    const Turn *turn;
    const Survey *survey;
    Artifacts *artifacts;

    GArray *leads;    /* of Lead */
    GPtrArray *notes; /* of sentences */

    /* The part of the workers' time in which they are stalled, as far as the leads account for it.
     */
    double stalled;
} Surveying;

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
static const char *short_name(Arena *arena, const Finding *finding)
{
    const char *path = arena_keep(arena, name_path(finding->function), g_free);
    return *path != '\0' ? path : finding->function;
}

static Lead lead_of(const Surveying *surveying, const Finding *finding, double share,
                    GString *detail)
{
    Arena *arena = surveying->turn->arena;
    g_string_append_printf(detail, " %.1f%%", 100 * share);
    const double gain =
        leads_append_estimate(detail, share, LEADS_IMPROVEMENT_FRACTION,
                              &surveying->turn->session->unit, surveying->turn->step.revision->tps);
    g_string_append_printf(detail, " The heaviest stack:\n  %s", finding->stack);
    const char **targets = arena_array(arena, const char *, 2);
    targets[0] = finding->function;
    return (Lead){.detail = arena_text(arena, detail->str),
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

/* Returns the part of the workers' time that those leads' stalls take, in a run of `wall_ns`. */
static double finding_leads_of_waits(const Surveying *surveying, const GArray *findings,
                                     uint64_t wall_ns)
{
    Arena *arena = surveying->turn->arena;
    double stalled = 0;
    for (unsigned i = 0, added = 0; i < findings->len && added < MOST_LEADS; i++) {
        const Finding *finding = &g_array_index(findings, Finding, i);
        const double share =
            MIN(finding->weight / finding->threads / (double)MAX(wall_ns, 1), MOST_SHARE);
        if (share < LEAST_WAIT_SHARE ||
            !(finding->is_stall || g_str_equal(finding->cause, "condition")) ||
            !is_workers(surveying->survey->tabled, finding->function)) {
            continue;
        }
        g_autoptr(GString) detail = g_string_new(NULL);
        g_string_printf(detail, "Off-CPU: %u %s blocked for %s in %s (%s). Of their time, that is",
                        finding->threads, finding->threads == 1 ? "thread was" : "threads were",
                        units_duration(finding->weight).text, finding->function, finding->cause);
        Lead lead = lead_of(surveying, finding, share, detail);
        lead.key = lead.category =
            arena_printf(arena, "Blocked in %s (%s)", finding->function, finding->cause);
        lead.title =
            arena_printf(arena, "Wait less in %s (%s)", short_name(arena, finding), finding->cause);
        lead.self_ns = finding->weight;
        g_array_append_val(surveying->leads, lead);
        stalled += finding->is_stall ? share : 0;
        added++;
    }
    return MIN(stalled, MOST_SHARE);
}

static char *describe_other_costs(Arena *arena, const AnalysisFindings *lists, size_t count)
{
    GString *text = arena_string(arena);
    for (const AnalysisFindings *list = lists + 1; list < lists + count; list++) {
        if (list->findings->len > 0) {
            const Finding *first = &g_array_index(list->findings, Finding, 0);
            g_string_append_printf(text, "\n%s: %s of %s by %s.", list->title,
                                   units_bytes(first->weight).text,
                                   units_bytes(first->weight / first->share).text, first->function);
        }
    }
    return text->str;
}

/* The first list is by the number of allocations. */
static void finding_leads_of_memory(const Surveying *surveying, const AnalysisFindings *lists,
                                    size_t count)
{
    Arena *arena = surveying->turn->arena;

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
            lead_of(surveying, finding,
                    MIN(cost_ns / profile_active(surveying->survey->leading), MOST_SHARE), detail);
        lead.key = lead.category = arena_printf(arena, "Allocations in %s", finding->function);
        lead.title = arena_printf(arena, "Allocate less in %s", short_name(arena, finding));
        lead.detail = arena_printf(arena, "%s%s", lead.detail,
                                   i == 0 ? describe_other_costs(arena, lists, count) : "");
        lead.self_ns = cost_ns;
        g_array_append_val(surveying->leads, lead);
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

static bool draw_extra(const Surveying *surveying, const char *kind, const CaptureView *view,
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

static bool take_extra(Surveying *surveying, const CaptureKind *kind, const Pb__KindProfile *extra,
                       GError **error)
{
    Arena *arena = surveying->turn->arena;
    GArray *lists = arena_vector(arena, sizeof(AnalysisFindings));
    for (size_t i = 0; i < extra->n_views && kind->views[i].title != NULL; i++) {
        const Profile *profile = turn_load_profile(surveying->turn, extra->views[i], error);
        if (profile == NULL ||
            !draw_extra(surveying, kind->name, &kind->views[i], profile, error)) {
            return false;
        }
        g_autoptr(GPtrArray) threads = threads_all(profile);
        const AnalysisFindings list = {kind->views[i].title, profile,
                                       kind->explain(arena, profile, threads)};
        g_array_append_val(lists, list);
    }

    const AnalysisFindings *list = (const AnalysisFindings *)lists->data;
    if (kind == &offcpu_kind) {
        surveying->stalled = finding_leads_of_waits(surveying, list->findings, extra->wall_ns);
    } else {
        finding_leads_of_memory(surveying, list, lists->len);
    }
    return write_report(surveying, kind->name, lists, error);
}

static void note_failure(const Surveying *surveying, const Pb__KindProfile *profile)
{
    Arena *arena = surveying->turn->arena;

    const char *lack = g_str_equal(profile->kind, cpu_kind.name)
                           ? "There are no samples to check the trace against"
                       : g_str_equal(profile->kind, trace_kind.name)
                           ? "There is no trace, and so no count of calls"
                           : arena_printf(arena, "There is no %s profile", profile->kind);
    const char *hint = profile->cause == PB__KIND_PROFILE__CAUSE__RUN
                           ? " `perfctl task log ID` of the trace shows why."
                           : "";
    g_ptr_array_add(surveying->notes, arena_printf(arena, "%s: %s.%s", lack,
                                                   profile->failure ?: "it is empty", hint));
}

/* Adds the extra profiles' graphs, reports, leads and notes. */
static bool survey_extras(Surveying *surveying, GError **error)
{
    const Turn *turn = surveying->turn;
    const Survey *survey = surveying->survey;
    double share = 0;
    const char *obstacle = work_trace_obstacle(turn->session, turn->step.revision);
    if (obstacle != NULL) {
        note_failure(surveying, &(Pb__KindProfile){.kind = (char *)trace_kind.name,
                                                   .failure = (char *)obstacle});
    }
    if (survey->traced != NULL && findings_workers_mostly_block(survey->traced, &share)) {
        g_ptr_array_add(surveying->notes,
                        arena_printf(turn->arena,
                                     "The workers are mostly blocked (%.0f%% of their time), so "
                                     "their waits were profiled off-CPU too.",
                                     100 * share));
    }
    for (size_t i = 0; i < survey->result->n_profiles; i++) {
        const Pb__KindProfile *profile = survey->result->profiles[i];
        const CaptureKind *kind = capture_kind_find(profile->kind, NULL);
        if (kind == NULL || profile->n_views == 0) {
            note_failure(surveying, profile);
        } else if (kind->joins_sessions && !take_extra(surveying, kind, profile, error)) {
            return false;
        }
    }
    return true;
}

/* Their gains shrink if workers are mostly stalled. */
static void survey_add_cpu_leads(const Surveying *surveying, const GArray *cpu_leads)
{
    for (unsigned i = 0; i < cpu_leads->len; i++) {
        Lead lead = g_array_index(cpu_leads, Lead, i);
        if (surveying->stalled > MOSTLY) {
            lead.expected_gain *= 1 - surveying->stalled;
            lead.detail = arena_printf(surveying->turn->arena,
                                       "%s\nThe workers are stalled for %.0f%% of their time, so "
                                       "only the rest of that gain is expected.",
                                       lead.detail, 100 * surveying->stalled);
        }
        g_array_append_val(surveying->leads, lead);
    }
}

enum {
    FUNCTIONS_IN_ANALYSIS = 30,
    CATEGORIES_ANNOUNCED = 3,
    KERNEL_SAMPLES = 30, /* fewer may be those of any program's start */
};

/* A smaller gain would not show in a picture. */
static const double GAIN_WORTH_DRAWING = 0.03;

static const double KERNEL_WORTH_TELLING = 0.1;

static GPtrArray *main_thread(const Profile *profile)
{
    return threads_only(threads_main(profile));
}

static GPtrArray *one_worker(const Profile *profile)
{
    return threads_only(threads_typical_worker(profile));
}

static bool draw(const Surveying *surveying, const char *stem,
                 GPtrArray *(*choose)(const Profile *), FlameOptions options, GError **error)
{
    const Survey *survey = surveying->survey;
    /* A main thread that only waits has no samples. */
    const bool is_unseen =
        choose == main_thread && threads_main(survey->leading)->role != ROLE_MAIN;
    if (is_unseen && survey->traced == NULL) {
        return true;
    }
    const Profile *profile = is_unseen ? survey->traced : survey->leading;
    g_autoptr(GPtrArray) threads = choose(profile);
    options.categories = survey->options.categories;
    options.fold_below_ns = profile == survey->traced ? options.fold_below_ns : 0;
    return artifacts_draw(surveying->artifacts, stem, profile, threads, options, error);
}

static void add_recording(const Surveying *surveying, const char *name)
{
    if (surveying->survey->trace != NULL) {
        artifacts_add_folder(surveying->artifacts, name, surveying->survey->trace->recording);
    }
}

static bool write_analysis(const Surveying *surveying, const char *name, const GPtrArray *threads,
                           AnalysisStyle style, void (*write)(const Analysis *, GString *),
                           GError **error)
{
    const Analysis analysis = {
        .profile = surveying->survey->tabled,
        .threads = threads,
        .summary = surveying->survey->options,
        .top = FUNCTIONS_IN_ANALYSIS,
        .transactions = (double)surveying->turn->setup->config->benchmark->trace_transactions,
        .style = style,
    };
    g_autoptr(GString) text = g_string_new(NULL);
    write(&analysis, text);
    return artifacts_add_file(surveying->artifacts, name, text, error);
}

static bool draw_baseline(const Surveying *surveying, GError **error)
{
    g_autoptr(GPtrArray) worker = one_worker(surveying->survey->tabled);
    add_recording(surveying, "uftrace.data");
    return draw(surveying, "flamegraph-workers", threads_workers,
                (FlameOptions){.title = "Workers", .fold_below_ns = 100 * NS_PER_US}, error) &&
           draw(surveying, "flamegraph-main", main_thread,
                (FlameOptions){.title = "Main thread", .fold_below_ns = NS_PER_MS}, error) &&
           draw(surveying, "flamegraph-worker-detail", one_worker,
                (FlameOptions){.title = "One worker, in full detail"}, error) &&
           write_analysis(surveying, "callgraph-worker.txt", worker, ANALYSIS_TEXT,
                          analysis_write_graph, error) &&
           write_analysis(surveying, "profile.md", NULL, ANALYSIS_MARKDOWN, analysis_write, error);
}

static bool draw_result(const Surveying *surveying, GError **error)
{
    const Session *session = surveying->turn->session;
    add_recording(surveying, "uftrace-final.data");
    if (!write_analysis(surveying, "profile-final.md", NULL, ANALYSIS_MARKDOWN, analysis_write,
                        error)) {
        return false;
    }
    return session->best->tps <= session->baseline->tps * (1 + GAIN_WORTH_DRAWING) ||
           draw(surveying, "flamegraph-workers-final", threads_workers,
                (FlameOptions){.title = "Workers, with the accepted changes",
                               .fold_below_ns = 100 * NS_PER_US},
                error);
}

/* "The kernel takes 35% of the CPU time: page faults 30%, system calls 4%." */
static void note_kernel(const Surveying *surveying)
{
    const Profile *samples = surveying->survey->samples;
    g_autoptr(GPtrArray) threads = threads_all(samples);
    g_autoptr(Summary) summary = summary_new(samples, threads, NULL);
    g_autoptr(GString) causes = g_string_new(NULL);
    double share = 0;
    for (guint i = 0; i < summary->categories->len; i++) {
        const CategorySummary *category = summary->categories->pdata[i];
        if (!g_str_has_prefix(category->name, KERNEL_CATEGORY)) {
            continue;
        }
        share += category->share.traced;
        const char *cause = strchr(category->name, ':');
        if (cause != NULL && category->share.traced >= KERNEL_WORTH_TELLING / 10) {
            g_string_append_printf(causes, "%c%s %.0f%%", causes->len > 0 ? ',' : ':', cause + 1,
                                   100 * category->share.traced);
        }
    }
    if (share >= KERNEL_WORTH_TELLING && profile_sample_count(samples) * share >= KERNEL_SAMPLES) {
        g_ptr_array_add(
            surveying->notes,
            arena_printf(surveying->turn->arena, "The kernel takes %.0f%% of the CPU time%s.%s",
                         100 * share, causes->str,
                         cpu_misses_kernel(samples)
                             ? " That is by the run's own accounting, since perf may sample the "
                               "kernel only with kernel.perf_event_paranoid at 1 or less."
                             : ""));
    }
}

static void announce(const Surveying *surveying, Txn *txn)
{
    const Turn *turn = surveying->turn;
    const Survey *survey = surveying->survey;
    const GPtrArray *categories = survey->summary->categories;
    g_autoptr(GString) hottest = g_string_new(NULL);
    for (guint i = 0; i < MIN(categories->len, CATEGORIES_ANNOUNCED); i++) {
        const CategorySummary *category = categories->pdata[i];
        g_string_append_printf(hottest, "%s%s %.0f%%", i > 0 ? ", " : "", category->name,
                               100 * shares_best(&category->share));
    }
    const bool is_baseline = turn->step.revision == turn->session->baseline;
    turn_say(turn, txn, "%s %s.", is_baseline ? "The time goes to" : "  The time now goes to",
             hottest->str);
    const Pb__ProfileResult *result = survey->result;
    if (is_baseline && survey->trace != NULL && survey->trace->has_slowdown) {
        const double slowdown = survey->trace->slowdown;
        sessions_tell(txn, turn->session->id, EVENT_NOTE,
                      arena_printf(turn->arena, "Tracing slowdown: %.2fx%s.", slowdown,
                                   slowdown < 1 ? ", which is lost in the noise" : ""));
    }
    for (size_t i = 0; is_baseline && i < result->n_notes; i++) {
        sessions_tell(txn, turn->session->id, EVENT_NOTE, result->notes[i]);
    }
    for (guint i = 0; is_baseline && i < surveying->notes->len; i++) {
        sessions_tell(txn, turn->session->id, EVENT_NOTE, surveying->notes->pdata[i]);
    }
    for (guint i = 0; i < survey->tabled->warnings->len; i++) {
        sessions_tell(txn, turn->session->id, EVENT_WARNING, survey->tabled->warnings->pdata[i]);
    }
}

bool step_survey(const Turn *turn, GError **error)
{
    const char *id = turn->session->id;
    const Revision *revision = turn->step.revision;
    Surveying surveying = {turn, turn_survey(turn, revision, error), artifacts_new(turn),
                           .leads = arena_vector(turn->arena, sizeof(Lead)),
                           .notes = arena_list(turn->arena)};
    if (surveying.survey == NULL ||
        !(revision == turn->session->baseline ? draw_baseline : draw_result)(&surveying, error) ||
        !survey_extras(&surveying, error)) {
        return false;
    }
    const Survey *survey = surveying.survey;
    if (survey->samples != NULL) {
        note_kernel(&surveying);
    }
    const guint most_new = surveying.leads->len + LEADS_NEW_PER_PROFILE;
    const LeadSource source = {survey->leading, turn_ownership(turn, survey), survey->summary,
                               &turn->session->unit, revision->tps};
    survey_add_cpu_leads(&surveying, leads_find(turn->arena, &source));

    g_autoptr(Txn) txn = turn_write(turn);
    artifacts_store(surveying.artifacts, txn);
    profiles_store(txn, id, revision->number, survey->summary, survey->traced != NULL,
                   turn->setup->config->benchmark->trace_transactions);
    hypotheses_set_leads(txn, id, surveying.leads, most_new);
    if (surveying.leads->len == 0 && turn->session->rules.proposer != NULL) {
        openings_add_blind_lead(txn, id);
    }
    revisions_set_surveyed(txn, id, revision->number);
    announce(&surveying, txn);
    return txn_commit(txn, error);
}
