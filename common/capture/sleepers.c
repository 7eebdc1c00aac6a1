#include "capture/sleepers.h"

#include "base/text/units.h"
#include "capture/subject.h"
#include "capture/unwinder.h"
#include "run/process/procfs.h"

#include <string.h>

#define LISTING_INTERVAL_NS (100 * NS_PER_MS)

enum {
    /* Polling rests this many times as long as it works, however many threads there are. */
    LEAST_REST = 4,
    FEW_POLLS = 20,
};

typedef struct {
    CallTree *tree;
    NodeId node;
} Sleeper;

typedef struct {
    Profile *profile;
    GHashTable *unwinders; /* by pid */
    GHashTable *delays;    /* by tid: the uint64_t nanoseconds that it had waited for a core */
    GArray *sleepers;      /* those of the last poll */
    GArray *frames;        /* of FunctionId */
} Poller;

static NodeId node_of(CallTree *tree, const GArray *frames)
{
    NodeId node = NODE_ROOT;
    for (unsigned i = frames->len; i-- > 0 && node != NODE_NONE;) {
        node = call_tree_child(tree, node, g_array_index(frames, FunctionId, i), NULL);
    }
    return node;
}

static ProfileThread *thread_of(const Poller *poller, pid_t pid, pid_t tid)
{
    ProfileThread *thread = profile_thread(poller->profile, (uint32_t)tid, (uint32_t)pid);
    g_autofree char *name = procfs_text(pid, tid, "comm");
    thread->name = profile_text(poller->profile, name) ?: thread->name;
    return thread;
}

static void add_delay(const Poller *poller, pid_t pid, pid_t tid)
{
    g_autofree char *times = procfs_text(pid, tid, "schedstat");
    const char *field = times != NULL ? strchr(times, ' ') : NULL;
    if (field == NULL) {
        return;
    }
    const uint64_t delay_ns = g_ascii_strtoull(field, NULL, 10);
    const uint64_t *before = g_hash_table_lookup(poller->delays, GINT_TO_POINTER(tid));
    if (before != NULL && delay_ns > *before) {
        CallTree *tree = thread_of(poller, pid, tid)->tree;
        const FunctionId queue = profile_intern(poller->profile, "[waiting for a core]", NULL);
        const NodeId node = call_tree_child(tree, NODE_ROOT, queue, NULL);
        if (node != NODE_NONE) {
            tree->nodes[node].preempted += (double)(delay_ns - *before);
        }
    }
    g_hash_table_insert(poller->delays, GINT_TO_POINTER(tid),
                        g_memdup2(&delay_ns, sizeof delay_ns));
}

static void poll_process(const Poller *poller, pid_t pid)
{
    Unwinder *unwinder = g_hash_table_lookup(poller->unwinders, GINT_TO_POINTER(pid));
    if (unwinder == NULL) {
        unwinder = unwinder_new(pid, poller->profile);
        g_hash_table_insert(poller->unwinders, GINT_TO_POINTER(pid), unwinder);
    }
    g_autoptr(GArray) tids = procfs_threads(pid);
    for (unsigned i = 0; i < tids->len; i++) {
        const pid_t tid = g_array_index(tids, pid_t, i);
        if (unwinder_take_stack(unwinder, tid, poller->frames)) {
            CallTree *tree = thread_of(poller, pid, tid)->tree;
            const Sleeper sleeper = {tree, node_of(tree, poller->frames)};
            g_array_append_vals(poller->sleepers, &sleeper, sleeper.node != NODE_NONE);
        }
        add_delay(poller, pid, tid);
    }
}

static void charge_sleepers(const Poller *poller, uint64_t ns)
{
    for (unsigned i = 0; i < poller->sleepers->len; i++) {
        const Sleeper *sleeper = &g_array_index(poller->sleepers, Sleeper, i);
        sleeper->tree->nodes[sleeper->node].self += (double)ns;
    }
    g_array_set_size(poller->sleepers, 0);
}

static gboolean has_ended(void *pid, void *unwinder G_GNUC_UNUSED, void *live)
{
    const GArray *pids = live;
    for (unsigned i = 0; i < pids->len; i++) {
        if (g_array_index(pids, pid_t, i) == GPOINTER_TO_INT(pid)) {
            return FALSE;
        }
    }
    return TRUE;
}

/* Random, so that the polls cannot keep step with a timer of the program's. */
static uint64_t next_pause_ns(uint64_t period_ns, uint64_t worked_ns)
{
    const uint64_t rest_ns = MIN(worked_ns * LEAST_REST, NS_PER_SECOND / 10 + worked_ns);
    return (uint64_t)((double)MAX(period_ns - MIN(worked_ns, period_ns), rest_ns) *
                      g_random_double_range(0.5, 1.5));
}

Profile *sleepers_poll(Capture *capture, uint64_t period_ns)
{
    g_autoptr(GHashTable) unwinders =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)unwinder_free);
    g_autoptr(GHashTable) delays = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) sleepers = g_array_new(FALSE, FALSE, sizeof(Sleeper));
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FunctionId));
    const Poller poller = {profile_new(PROFILE_UNIT_NS), unwinders, delays, sleepers, frames};
    poller.profile->measure = profile_text(poller.profile, "blocked");
    poller.profile->charges_callers = true;

    g_autoptr(GArray) pids = NULL;
    uint64_t listed_ns = 0;
    uint64_t last_worked_ns = 0;
    unsigned polls = 0;
    for (bool goes_on = subject_wait(capture, period_ns); goes_on; polls++) {
        const uint64_t began_ns = units_now_ns();
        if (pids == NULL || began_ns - listed_ns > MIN(LISTING_INTERVAL_NS, capture->wall_ns / 2)) {
            g_clear_pointer(&pids, g_array_unref);
            pids = subject_processes(capture);
            g_hash_table_foreach_remove(unwinders, has_ended, pids);
            listed_ns = began_ns;
        }
        for (unsigned i = 0; i < pids->len; i++) {
            poll_process(&poller, g_array_index(pids, pid_t, i));
        }
        /* A poll that had to load symbols is slow only once. A long rest after it would make one
         * glimpse stand for much of the run. */
        const uint64_t worked_ns = units_now_ns() - began_ns;
        goes_on = subject_wait(capture, next_pause_ns(period_ns, MIN(worked_ns, last_worked_ns)));
        last_worked_ns = worked_ns;
        charge_sleepers(&poller, units_now_ns() - began_ns);
    }
    if (polls > 0 && polls < FEW_POLLS) {
        capture_note(capture, "With only %u poll%s, the shares are rough. Record for longer.",
                     polls, polls == 1 ? "" : "s");
    }
    return poller.profile;
}
