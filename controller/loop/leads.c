#include "loop/leads.h"

#include "base/text/units.h"
#include "profile/kernel.h"
#include "profile/names.h"
#include "profile/sources.h"

#include <math.h>
#include <string.h>

enum {
    TARGETS_PER_LEAD = 4,
    LONGEST_NAME_IN_TITLE = 70,
};

/* Less of a lead's time is not worth naming. */
static const double LEAST_PART = 0.05;

/* Shares that differ by less are the same to a reader. */
static const double NOTABLE_RATIO = 1.2;

double leads_append_estimate(GString *detail, double share, double improvement,
                             const RateUnit *unit, double tps)
{
    const double gain = share * improvement;
    if (rate_is_tps(unit)) {
        g_string_append_printf(detail, " x %s TPS x an assumed improvement of %.0f%% = +%s TPS.",
                               units_number(tps).text, 100 * improvement,
                               units_number(gain * tps).text);
    } else {
        g_string_append_printf(detail, " x an assumed improvement of %.0f%% = %s (%s).",
                               100 * improvement, units_gain(100 * gain).text,
                               rate_change(unit, tps, tps * (1 + gain)).text);
    }
    return gain;
}

/* Returns the expected gain. */
static double describe_share(GString *out, const Place *place, const LeadSource *source)
{
    const double share = place->whole.share;
    g_string_append_printf(out, "%.1f%% of active time%s", 100 * share,
                           isinf(profile_sample_count(source->profile)) ? "" : " (sampled)");
    if (place->urgent_share * NOTABLE_RATIO < share) {
        g_string_append(out, ", but on a thread that the run hardly waits for");
    }
    if (fmax(share, place->urgent_share) > NOTABLE_RATIO * fmin(share, place->urgent_share)) {
        g_string_append_printf(out, ". Of the critical path it counts as %.1f%%",
                               100 * place->urgent_share);
    }
    const double improvement =
        LEADS_IMPROVEMENT_FRACTION * (place->kind == PLACE_FUNCTION ? 1 : PLACES_SPREAD_FACTOR);
    return leads_append_estimate(out, place->urgent_share, improvement, source->unit, source->tps);
}

/* The parts that are worth naming, a line each. Returns how many those are. */
static guint describe_parts(GString *out, const char *heading, const Place *place,
                            const GArray *parts)
{
    guint count = 0;
    for (; count < MIN(parts->len, TARGETS_PER_LEAD); count++) {
        const Part *part = &g_array_index(parts, Part, count);
        if (part->share < LEAST_PART * place->whole.share) {
            break;
        }
        g_autofree char *location = part->function ? function_location(part->function) : NULL;
        g_string_append_printf(out, "%s\n  %s", count == 0 ? heading : "", part->name);
        if (location != NULL) {
            g_string_append_printf(out, " (%s)", location);
        }
        g_string_append_printf(out, ": %.1f%%", 100 * part->share);
    }
    return count;
}

static void describe_kernel(GString *out, const Place *place, const Profile *profile)
{
    const double faults = profile_total(profile, TOTAL_FAULTS);
    const bool is_of_faults = g_str_equal(place->whole.name, KERNEL_FAULTS_CATEGORY);
    if (is_of_faults && faults > 0) {
        g_string_append_printf(out,
                               "\nA run has %s page faults. Each is the first touch of a page, so "
                               "use less memory, or reuse it; a quicker allocator saves none.",
                               units_count((uint64_t)faults).text);
    } else if (place->functions->len == 0 && kernel_unsampled_share(profile) > 0) {
        g_string_append(out, "\nThis user may not sample the kernel, so the share is from the "
                             "run's own accounting, and the code that caused it is unknown. Look "
                             "for system calls.");
    }
}

static const char *title_of(Arena *arena, const Place *place)
{
    const char *name = place->whole.name;
    if (place->kind == PLACE_CAUSE && g_str_has_prefix(name, KERNEL_CATEGORY)) {
        name = arena_printf(arena, "the kernel%s", name + strlen(KERNEL_CATEGORY));
    } else if (strlen(name) > LONGEST_NAME_IN_TITLE) {
        const char *path = arena_keep(arena, name_path(name), g_free);
        name = *path != '\0' ? path : name;
    }
    return arena_printf(arena, LEAD_TITLE_PREFIX "%s%s", name,
                        place->kind == PLACE_SUBTREE ? " and its callees" : "");
}

/* Its category is there, and the trace's file and line if the samples have none. */
static const FunctionSummary *row_of(const Summary *summary, const Function *function)
{
    for (guint i = 0; function != NULL && i < summary->functions->len; i++) {
        const FunctionSummary *row = summary->functions->pdata[i];
        if (g_str_equal(row->name, function->normalized)) {
            return row;
        }
    }
    return NULL;
}

static Lead make_lead(Arena *arena, const Place *place, const LeadSource *source)
{
    GString *detail = arena_string(arena);
    const double gain = describe_share(detail, place, source);
    const bool is_cause = place->kind == PLACE_CAUSE;
    const guint named = describe_parts(
        detail, is_cause ? " Caused by:" : " With the library time that each causes:", place,
        place->functions);
    if (is_cause) {
        describe_kernel(detail, place, source->profile);
    } else {
        describe_parts(detail, "\nOf that, in libraries and the kernel:", place, place->causes);
    }
    const Function *first = place->whole.function;
    GPtrArray *targets = arena_list(arena);
    if (first != NULL) {
        g_ptr_array_add(targets, (char *)first->normalized);
    }
    for (guint i = 0; i < named && targets->len < TARGETS_PER_LEAD; i++) {
        const Part *part = &g_array_index(place->functions, Part, i);
        if (part->function != place->whole.function) {
            g_ptr_array_add(targets, (char *)part->name);
        }
        first = first ?: part->function;
    }
    const FunctionSummary *row = row_of(source->summary, first);
    first = row != NULL && row->function->file != NULL ? row->function : first;
    return (Lead){
        .key = arena_printf(arena, "%s %s", place->kind == PLACE_SUBTREE ? "below" : "in",
                            place->whole.name),
        .category = row != NULL && !is_cause ? row->category : place->whole.name,
        .title = title_of(arena, place),
        .detail = detail->str,
        .targets = (const char *const *)targets->pdata,
        .location = first != NULL ? arena_keep(arena, function_location(first), g_free) : NULL,
        .is_overall = is_cause,
        .self_ns = source->profile->unit == PROFILE_UNIT_NS
                       ? place->whole.share * source->ownership->active
                       : 0,
        .expected_gain = gain,
    };
}

const GArray *leads_find(Arena *arena, const LeadSource *source)
{
    const GArray *places = places_find(arena, source->ownership);
    GArray *leads = arena_vector(arena, sizeof(Lead));
    for (guint i = 0; i < places->len; i++) {
        const Lead lead = make_lead(arena, &g_array_index(places, Place, i), source);
        g_array_append_val(leads, lead);
    }
    return leads;
}
