#include "cli/profiling/interval_sampler.h"

#include "base/log.h"
#include "base/text/units.h"
#include "capture/coverage.h"
#include "capture/kinds/cpu.h"
#include "capture/subject.h"
#include "perf/file.h"
#include "profile/formats/load.h"
#include "profile/formats/packed.h"
#include "profile/merge.h"

#include <math.h>
#include <stdio.h>

#define FIRST_LOOK_NS (200 * NS_PER_MS)

enum {
    /* Two perfs at once must fit the locked memory that a plain user is allowed for one. */
    MOST_HERTZ_FOR_SMALL_BUFFERS = 99,
    MOST_RAISED_HERTZ = 999,
    MOST_FAILURES_IN_A_ROW = 5,
};

/* Each interval has a perf of its own, so that its file tells of all threads and mappings. One that
 * is watched only in part is sampled faster then, and its weights are scaled to the whole. */
typedef struct {
    double coverage;
    unsigned hertz;
    int64_t started_at_us;
    uint64_t started_ns;

    Perf *perf; /* NULL until it is watched */
    char *token, *path;
    uint64_t part_ns; /* how long it should be watched */
    uint64_t attached_ns, detached_ns;
} Interval;

static void interval_clear(Interval *interval)
{
    perf_free(interval->perf);
    if (interval->path != NULL) {
        remove(interval->path);
    }
    g_free(interval->token);
    g_free(interval->path);
    *interval = (Interval){0};
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Interval, interval_clear)

static bool attach(const IntervalSampler *sampler, Interval *interval, GError **error)
{
    const CaptureRequest *request = sampler->capture->request;
    const unsigned raised =
        (unsigned)MIN(request->frequency / interval->coverage, MOST_RAISED_HERTZ);
    interval->hertz = raised > request->frequency ? raised | 1U : request->frequency;
    g_autofree char *rate = g_strdup_printf("--freq=%u", interval->hertz);
    g_autoptr(GPtrArray) options = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    g_ptr_array_extend(options, (GPtrArray *)sampler->options, NULL, NULL);
    g_ptr_array_add(options, rate);
    if (interval->hertz <= MOST_HERTZ_FOR_SMALL_BUFFERS && request->call_graph == NULL) {
        g_ptr_array_add(options, "--mmap-pages=128K");
    }
    interval->token = g_uuid_string_random();
    interval->path = g_build_filename(sampler->capture->folder, interval->token, NULL);
    interval->perf = cpu_start(sampler->capture, options, interval->path, error);
    interval->attached_ns = units_now_ns();
    return interval->perf != NULL;
}

static bool begin(const IntervalSampler *sampler, double coverage, Interval *interval,
                  GError **error)
{
    interval->coverage = coverage;
    const bool is_ready = coverage < 1 || attach(sampler, interval, error);
    interval->started_at_us = g_get_real_time();
    interval->started_ns = units_now_ns();
    return is_ready;
}

/* Returns whether the sampling goes on. A wait ends early if the data grows too large. */
static bool wait_until(Capture *capture, uint64_t time_ns)
{
    subject_wait(capture, time_ns - MIN(time_ns, units_now_ns()));
    capture->end = capture->end == CAPTURE_TOO_LARGE ? CAPTURE_RUNNING : capture->end;
    return capture->end == CAPTURE_RUNNING;
}

/* The part lies at random, so that work which recurs is seen as often as it should be. The first
 * is at once, so that even a short run has one. */
static bool watch_part(const IntervalSampler *sampler, Interval *interval, GError **error)
{
    interval->part_ns = (uint64_t)((double)sampler->interval_ns * interval->coverage);
    const double place = sampler->intervals > 0 ? g_random_double() : 0;
    const uint64_t delay_ns =
        (uint64_t)((double)(sampler->interval_ns - interval->part_ns) * place);
    if (!wait_until(sampler->capture, interval->started_ns + delay_ns)) {
        return true;
    }
    if (!attach(sampler, interval, error)) {
        return false;
    }
    wait_until(sampler->capture, interval->attached_ns + interval->part_ns);
    interval->detached_ns = units_now_ns();
    return perf_stop(interval->perf, error);
}

/* perf samples a little before and after the part. If the end of the run leaves next to nothing of
 * the part, those few samples must not be taken for its rate. */
static double scale_to_whole(const Interval *interval, uint64_t length_ns)
{
    const uint64_t watched_ns = interval->detached_ns - interval->attached_ns;
    return (double)length_ns / (double)MAX(watched_ns, MIN(interval->part_ns, length_ns));
}

static GBytes *pack_samples(const Interval *interval, uint64_t length_ns, uint64_t *samples,
                            GError **error)
{
    g_autoptr(Profile) profile = profile_load(interval->path, NULL, error);
    if (profile == NULL) {
        return NULL;
    }
    double ns = 0;
    for (unsigned i = 0; i < profile->threads->len; i++) {
        ns += ((const ProfileThread *)profile->threads->pdata[i])->active;
    }
    *samples = (uint64_t)llround(ns * interval->hertz / NS_PER_SECOND);
    if (interval->coverage < 1) {
        profile_scale(profile, scale_to_whole(interval, length_ns));
    }
    return profile_pack(profile);
}

/* It lasts until `next` starts. One that was never watched is not stored, or it would seem idle. */
static bool store(IntervalSampler *sampler, const Interval *interval, const Interval *next,
                  GError **error)
{
    if (interval->perf == NULL) {
        return true;
    }
    if (!perf_complete(interval->perf, interval->path, error)) {
        return false;
    }
    Pb__AddInterval message = sampler->pattern;
    message.token = interval->token;
    message.started_at_us = interval->started_at_us;
    message.finished_at_us = MAX(next->started_at_us, interval->started_at_us);
    g_autoptr(GBytes) packed = NULL;
    if (!perf_file_is_empty(interval->path)) {
        packed = pack_samples(interval, next->started_ns - interval->started_ns, &message.samples,
                              error);
        if (packed == NULL) {
            return false;
        }
        message.has_profile = true;
        message.profile.data = (uint8_t *)g_bytes_get_data(packed, &message.profile.len);
    }
    if (!interval_spool_add(&message, error)) {
        return false;
    }
    interval_sender_wake(&sampler->sender);
    sampler->intervals++;
    sampler->samples += message.samples;
    return true;
}

/* `activity` is the last reading, and becomes this one. */
static double choose_coverage(const IntervalSampler *sampler, Activity *activity, double last)
{
    if (sampler->coverage > 0) {
        return sampler->coverage;
    }
    const Activity before = *activity;
    *activity = coverage_read_activity(sampler->capture->pid);
    return coverage_affordable(before, *activity, last);
}

/* The next perf is at work before the last is stopped, so that whole intervals leave no gap. */
static bool move_on(IntervalSampler *sampler, Interval *current, double coverage, GError **error)
{
    g_auto(Interval) ended = *current;
    *current = (Interval){0};
    const bool has_begun = begin(sampler, coverage, current, error);
    return store(sampler, &ended, current, has_begun ? error : NULL) && has_begun;
}

bool interval_sampler_run(IntervalSampler *sampler, GError **error)
{
    Capture *capture = sampler->capture;
    Activity activity = coverage_read_activity(capture->pid);
    if (!subject_release(capture, error)) {
        return false;
    }
    subject_wait(capture, sampler->coverage > 0 ? 0 : FIRST_LOOK_NS);
    g_auto(Interval) current = {.coverage = 1};
    for (int failures = 0; capture->end == CAPTURE_RUNNING;) {
        g_autoptr(GError) trouble = NULL;
        move_on(sampler, &current, choose_coverage(sampler, &activity, current.coverage), &trouble);
        if (current.coverage < 1) {
            watch_part(sampler, &current, trouble == NULL ? &trouble : NULL);
        }
        failures = trouble != NULL && !fd_is_readable(capture->pid_fd) ? failures + 1 : 0;
        if (failures == MOST_FAILURES_IN_A_ROW || (failures > 0 && sampler->intervals == 0)) {
            return error_pass_on(error, &trouble);
        }
        if (failures > 0) {
            log_warning("an interval is lost: %s", trouble->message);
        }
        wait_until(capture, current.started_ns + sampler->interval_ns);
    }
    const Interval end = {.started_at_us = g_get_real_time(), .started_ns = units_now_ns()};
    return store(sampler, &current, &end, error);
}
