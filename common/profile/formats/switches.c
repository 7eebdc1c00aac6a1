#include "profile/formats/switches.h"

#include "base/text/units.h"

typedef struct {
    CallTree *tree;
    NodeId stack; /* NODE_ROOT once the last sample is used up */
    bool is_out, is_preempted;
    uint64_t out_ns;
} Thread;

struct Switches {
    GHashTable *threads; /* by tid */
    bool has_records;
    uint64_t last_ns;
};

bool switches_are_sampled_by(Span event)
{
    return span_starts_with(event, "context-switches") || span_equals(event, span_of("cs")) ||
           span_starts_with(event, "sched:sched_switch");
}

Switches *switches_new(Arena *arena)
{
    GHashTable *threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    arena_keep(arena, threads, (GDestroyNotify)g_hash_table_unref);
    return arena_value(arena, Switches, {.threads = threads});
}

void switches_add_sample(Switches *switches, const ProfileThread *thread, NodeId stack)
{
    const Thread state = {.tree = thread->tree, .stack = stack};
    g_hash_table_insert(switches->threads, GUINT_TO_POINTER(thread->tid),
                        g_memdup2(&state, sizeof state));
}

static uint64_t ns_of(Span time)
{
    uint64_t ns = 0;
    span_take_decimal(&time, &ns);
    span_take(&time, ".");
    for (uint64_t scale = 1; scale < NS_PER_SECOND; scale *= 10) {
        ns = ns * 10 + (span_is_empty(time) ? 0 : (uint64_t)(*time.start++ - '0'));
    }
    return ns;
}

/* Blocked time is kept as `idle` until the counts in `self` can go. */
static void end_wait(Thread *thread, uint64_t now_ns)
{
    CallNode *node = &thread->tree->nodes[thread->stack];
    if (thread->is_out && thread->stack != NODE_ROOT && now_ns > thread->out_ns) {
        *(thread->is_preempted ? &node->preempted : &node->idle) +=
            (double)(now_ns - thread->out_ns);
    }
    *thread = (Thread){.tree = thread->tree};
}

static void forget_wait(void *tid G_GNUC_UNUSED, void *thread, void *context G_GNUC_UNUSED)
{
    end_wait(thread, 0);
}

void switches_add_loss(Switches *switches)
{
    g_hash_table_foreach(switches->threads, forget_wait, NULL);
}

void switches_add(Switches *switches, uint32_t tid, uint64_t now_ns, SwitchKind kind)
{
    switches->has_records = true;
    switches->last_ns = MAX(switches->last_ns, now_ns);
    Thread *thread = g_hash_table_lookup(switches->threads, GUINT_TO_POINTER(tid));
    if (thread != NULL && kind != SWITCH_IN) {
        thread->is_out = true;
        thread->is_preempted = kind == SWITCH_PREEMPTED;
        thread->out_ns = now_ns;
    } else if (thread != NULL) {
        end_wait(thread, now_ns);
    }
}

void switches_add_record(Switches *switches, const PerfHeading *heading)
{
    Span rest = heading->rest;
    const Span type = span_take_word(&rest);
    if (span_equals(type, span_of("PERF_RECORD_LOST"))) {
        switches_add_loss(switches);
    } else if (span_starts_with(type, "PERF_RECORD_SWITCH")) {
        const bool is_out = span_equals(span_take_word(&rest), span_of("OUT"));
        const bool is_preempted = span_equals(span_take_word(&rest), span_of("preempt"));
        switches_add(switches, heading->tid, ns_of(heading->time),
                     is_preempted ? SWITCH_PREEMPTED
                     : is_out     ? SWITCH_OUT
                                  : SWITCH_IN);
    }
}

void switches_settle(Switches *switches, uint64_t ended_ns, Profile *profile)
{
    if (!switches->has_records) {
        return;
    }
    g_autoptr(GList) threads = g_hash_table_get_values(switches->threads);
    for (const GList *each = threads; each != NULL; each = each->next) {
        Thread *thread = each->data;
        end_wait(thread, ended_ns ?: switches->last_ns);
        for (NodeId id = 0; id < thread->tree->count; id++) {
            CallNode *node = &thread->tree->nodes[id];
            node->self = node->idle;
            node->idle = 0;
        }
    }
    profile->unit = PROFILE_UNIT_NS;
    profile->measure = profile_text(profile, "blocked");
    profile->charges_callers = true;
}
