#include "dispatch/steps/finding_leads.h"

#include "base/text/units.h"
#include "loop/leads.h"
#include "profile/names.h"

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

double finding_leads_of_waits(const LeadGround *ground, const GArray *findings, GArray *leads)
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

void finding_leads_of_memory(const LeadGround *ground, const AnalysisFindings *lists, size_t count,
                             GArray *leads)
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
