/* Where threads are blocked, and for how long. perf sees every context switch, if it may watch the
 * kernel. Otherwise the sleeping threads are polled. */
#include "base/text/units.h"
#include "capture/findings.h"
#include "capture/kind.h"
#include "capture/subject.h"
#include "capture/unwinder.h"
#include "perf/perf.h"
#include "profile/elf_file.h"
#include "profile/formats/packed.h"
#include "profile/sources.h"
#include "run/process/procfs.h"

#include <string.h>

#define SWITCHES "perf.data"
#define POLLED "offcpu.profile"

#define LISTING_INTERVAL_NS (100 * NS_PER_MS)

enum {
    DEFAULT_HERTZ = 99,
    BUFFER_PAGES = 1024, /* switches come in bursts, each with a copy of the stack */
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

/* Until a released subject's capture ends, charges the time from each poll to the next to the stack
 * of every thread that sleeps. Time spent waiting for a core is the kernel's own figure. The
 * profile is unfinished, and may have no thread. */
static Profile *sleepers_poll(Capture *capture, uint64_t period_ns)
{
    g_autoptr(GHashTable) unwinders =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)unwinder_free);
    g_autoptr(GHashTable) delays = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const Poller poller = {profile_new(PROFILE_UNIT_NS), unwinders, delays,
                           arena_vector(capture->arena, sizeof(Sleeper)),
                           arena_vector(capture->arena, sizeof(FunctionId))};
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

static bool record_switches(Capture *capture, GError **error)
{
    /* Every wait ends in the C library, which seldom has frame pointers. */
    const char *call_graph = capture->request->call_graph ?: "dwarf";
    const char *pages = arena_printf(capture->arena, "%u", perf_buffer_pages(BUFFER_PAGES));
    const char *const *options =
        ARGV("-e", "context-switches", "-c", "1", "--switch-events", "--clockid", "monotonic",
             "--call-graph", call_graph, "--mmap-pages", pages,
             capture->request->kernel ? NULL : "--user-callchains");
    capture->method =
        arena_printf(capture->arena, "perf: every context switch, --call-graph %s", call_graph);
    capture->raw = capture_path(capture, SWITCHES);
    g_autofree char *pid = g_strdup_printf("%d", capture->pid);
    g_autoptr(Perf) perf = perf_record(pid, options, capture->raw, error);
    return perf != NULL && subject_follow(capture, error) && perf_stop(perf, error);
}

static bool record_polls(Capture *capture, GError **error)
{
    const unsigned hertz = capture->request->frequency ?: DEFAULT_HERTZ;
    capture->method = arena_printf(capture->arena, "sleeping threads polled at %u Hz", hertz);
    if (!subject_check_traceable(capture, error) || !subject_release(capture, error)) {
        return false;
    }
    g_autoptr(Profile) profile = sleepers_poll(capture, NS_PER_SECOND / hertz);
    sources_locate(profile, NULL);
    g_autoptr(GBytes) packed = profile_pack(profile);
    capture->raw = capture_path(capture, POLLED);
    return profile->threads->len == 0 || files_write(capture->raw, g_bytes_get_data(packed, NULL),
                                                     g_bytes_get_size(packed), 0644, error);
}

/* Whether a program lacks the index that perf's DWARF unwinder needs, as under gcc -static. */
static bool defies_dwarf(const char *program)
{
    g_autoptr(ElfFile) file = elf_file_open(program);
    return file != NULL && !elf_file_find_section(file, ".eh_frame_hdr", NULL);
}

static bool record(Capture *capture, GError **error)
{
    const CaptureRequest *request = capture->request;
    g_autoptr(GError) obstacle = NULL;
    if (!subject_open(capture, NULL, error)) {
        return false;
    }
    const bool needs_perf = request->kernel || request->call_graph != NULL;
    if (request->frequency > 0 && needs_perf) {
        return error_set(error, ERROR_INPUT,
                         "--frequency polls without perf, so it cannot go with --kernel or "
                         "--call-graph here");
    }
    if (request->frequency > 0 || (!needs_perf && defies_dwarf(subject_program(capture, NULL)))) {
        return record_polls(capture, error);
    }
    if (perf_check(capture->pid, PERF_SCOPE_KERNEL, &obstacle)) {
        return record_switches(capture, error);
    }
    if (needs_perf) {
        g_prefix_error(&obstacle, "leave out --kernel and --call-graph to have waits polled; ");
        return error_pass_on(error, &obstacle);
    }
    capture_note(capture, "These times are estimated from polls. For exact ones: %s.",
                 obstacle->message);
    return record_polls(capture, error);
}

/* A thread that never wakes is never switched, so perf does not see it. */
static void note_unseen(Capture *capture, const Profile *profile)
{
    g_autoptr(GArray) threads = procfs_threads(capture->request->pid);
    if (threads->len > profile->threads->len) {
        capture_note(capture,
                     "%u of its threads slept or ran throughout, and are left out. --frequency 99 "
                     "polls instead, and shows where they sleep.",
                     threads->len - profile->threads->len);
    }
}

static bool explain_no_waits(const Capture *capture, GError **error)
{
    return capture->request->is_unattended
               ? capture_fail_empty(error, "no thread was seen to block")
               : capture_fail_empty(error,
                                    "no thread was seen to block in %s. If the program was busy, "
                                    "try --kind cpu; if "
                                    "it slept throughout, --kind stacks shows where",
                                    units_duration((double)capture->wall_ns).text);
}

static Profile *read_waits(Capture *capture, const ProfileOptions *options, GError **error)
{
    const char *polled = capture_path(capture, POLLED);
    const char *switches = capture_path(capture, SWITCHES);
    if (g_file_test(polled, G_FILE_TEST_EXISTS)) {
        return profile_load(polled, options, error);
    }
    if (!g_file_test(switches, G_FILE_TEST_EXISTS) || perf_file_is_empty(switches)) {
        explain_no_waits(capture, error);
        return NULL;
    }
    ProfileOptions bounded = *options;
    bounded.ended_ns = capture->released_ns + capture->wall_ns;
    Profile *profile = profile_load(switches, &bounded, error);
    if (profile != NULL && capture->request->pid != 0) {
        note_unseen(capture, profile);
    }
    return profile;
}

const CaptureKind offcpu_kind = {
    .name = "offcpu",
    .joins_sessions = true,
    .heeds = HEEDS_FREQUENCY | HEEDS_STACK_OPTIONS,
    .views = (const CaptureView[]){{.title = "Blocked"}, {0}},
    .record = record,
    .read = read_waits,
    .explain = findings_of_waits,
};
