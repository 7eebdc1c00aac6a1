/* Where threads are blocked, and for how long. perf sees every context switch, if it may watch the
 * kernel. Otherwise the sleeping threads are polled. */
#include "base/text/units.h"
#include "capture/findings.h"
#include "capture/kind.h"
#include "capture/profilers/call_graph.h"
#include "capture/sleepers.h"
#include "capture/subject.h"
#include "perf/file.h"
#include "perf/perf.h"
#include "profile/formats/packed.h"
#include "profile/sources.h"
#include "run/process/procfs.h"

#define SWITCHES "perf.data"
#define POLLED "offcpu.profile"

enum {
    DEFAULT_HERTZ = 99,
    BUFFER_PAGES = 1024, /* switches come in bursts, each with a copy of the stack */
};

static bool record_switches(Capture *capture, GError **error)
{
    /* Every wait ends in the C library, which seldom has frame pointers. */
    const char *call_graph = capture->request->call_graph ?: "dwarf";
    const char *pages = arena_printf(capture->arena, "%u", perf_buffer_pages(BUFFER_PAGES));
    const char *const options[] = {"-e",
                                   "context-switches",
                                   "-c",
                                   "1",
                                   "--switch-events",
                                   "--clockid",
                                   "monotonic",
                                   "--call-graph",
                                   call_graph,
                                   "--mmap-pages",
                                   pages,
                                   capture->request->kernel ? NULL : "--user-callchains",
                                   NULL};
    capture->method =
        arena_printf(capture->arena, "perf: every context switch, --call-graph %s", call_graph);
    capture->raw = capture_path(capture, SWITCHES);
    g_autofree char *pid = g_strdup_printf("%d", capture->pid);
    g_autoptr(Perf) perf = perf_record(pid, options, capture->raw, error);
    return perf != NULL && subject_follow(capture, error) &&
           perf_complete(perf, capture->raw, error);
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
    if (request->frequency > 0 ||
        (!needs_perf && call_graph_defies_dwarf(subject_program(capture, NULL)))) {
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
