#include "cli/profiling/continuous.h"

#include "base/json.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text/units.h"
#include "capture/capture.h"
#include "capture/coverage.h"
#include "capture/kinds/cpu.h"
#include "capture/subject.h"
#include "cli/profiling/interval_spool.h"
#include "local/home.h"
#include "perf/perf.h"
#include "profile/formats/load.h"
#include "profile/formats/packed.h"
#include "profile/merge.h"
#include "report/period.h"
#include "run/process/procfs.h"

#include <math.h>
#include <stdio.h>

#define USUAL_INTERVAL_NS (60 * NS_PER_SECOND)
#define FIRST_LOOK_NS (200 * NS_PER_MS)
#define LEAST_COVERAGE 0.01

typedef struct {
    Capture *capture;         /* with its subject open; its frequency is the average one */
    const GPtrArray *options; /* from cpu_plan */
    uint64_t interval_ns;
    double coverage;         /* the part of each interval to watch; 0 for what is affordable */
    Pb__AddInterval pattern; /* what all intervals have in common */
    IntervalSender sender;

    uint64_t intervals, samples; /* spooled so far */
} IntervalSampler;

enum {
    USUAL_HERTZ = 19,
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
    if (!perf_stop(interval->perf, error)) {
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

/* Until the capture ends. */
static bool interval_sampler_run(IntervalSampler *sampler, GError **error)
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

static void print_outcome(const IntervalSampler *sampler, bool json)
{
    const unsigned waiting = interval_spool_count();
    if (sampler->capture->end == CAPTURE_SUBJECT_ENDED) {
        log_info("Process %u has ended.", sampler->pattern.pid);
    }
    if (waiting > 0) {
        log_warning(
            "%u intervals wait on disk; the next `perfctl profile --continuous` sends them, "
            "as does `perfctl profile --flush`",
            waiting);
    }
    if (json) {
        json_print_new(json_pack("{sI sI si}", "intervals", (json_int_t)sampler->intervals,
                                 "samples", (json_int_t)sampler->samples, "waiting", waiting));
    } else {
        printf("Intervals: %s. Samples: %s.\n", units_count(sampler->intervals).text,
               units_count(sampler->samples).text);
    }
}

static bool describe(IntervalSampler *sampler, const ContinuousFlags *flags, GError **error)
{
    Arena *arena = sampler->capture->arena;
    const pid_t pid = sampler->capture->request->pid;
    g_autofree char *name = procfs_text(pid, pid, "comm");
    Pb__AddInterval *pattern = &sampler->pattern;
    pattern->pid = (uint32_t)pid;
    pattern->host = (char *)g_get_host_name();
    pattern->program = arena_keep(arena, g_utf8_make_valid(name ?: "", -1), g_free);
    GPtrArray *labels = arena_list(arena);
    profile_labels_set(arena, labels, "host", pattern->host);
    profile_labels_set(arena, labels, "program", pattern->program);
    if (!profile_labels_parse(arena, "--label", flags->labels, labels, error)) {
        return false;
    }
    pattern->labels = (Pb__Variable **)labels->pdata;
    pattern->n_labels = labels->len;
    return true;
}

static bool parse_timing(IntervalSampler *sampler, const ContinuousFlags *flags, GError **error)
{
    if (flags->coverage != NULL &&
        (!units_parse_percent(flags->coverage, &sampler->coverage, NULL) ||
         sampler->coverage < LEAST_COVERAGE || sampler->coverage > 1)) {
        return error_set(error, ERROR_INPUT, "--coverage takes 1%% to 100%%, not '%s'",
                         flags->coverage);
    }
    sampler->interval_ns = USUAL_INTERVAL_NS;
    if (flags->interval != NULL &&
        (!units_parse_duration(flags->interval, &sampler->interval_ns, NULL) ||
         sampler->interval_ns < NS_PER_SECOND)) {
        return error_set(error, ERROR_INPUT, "--interval takes 1s or more, such as 1m, not '%s'",
                         flags->interval);
    }
    return true;
}

static bool run_with_sender(IntervalSampler *sampler, bool json, GError **error)
{
    Capture *capture = sampler->capture;
    sampler->options = subject_open(capture, NULL, error) ? cpu_plan(capture, error) : NULL;
    g_auto(Fd) claim = sampler->options != NULL ? interval_spool_claim(capture->pid, error) : -1;
    g_autoptr(Scratch) folder = claim >= 0 ? scratch_new(home_path(HOME_SCRATCH), error) : NULL;
    if (folder == NULL || !interval_sender_start(&sampler->sender, error)) {
        return false;
    }
    capture->folder = folder;
    log_info("Sampling process %d (%s), and storing a profile every %s. `perfctl analyze --label "
             "program=%s --since 1h` reads them.",
             capture->pid, capture->method, units_duration((double)sampler->interval_ns).text,
             sampler->pattern.labels[1]->value);
    const bool sampled = interval_sampler_run(sampler, error);
    interval_sender_stop(&sampler->sender);
    if (sampled) {
        print_outcome(sampler, json);
    }
    return sampled;
}

bool continuous_run(const ContinuousFlags *flags, const CaptureFlags *given, bool json,
                    GError **error)
{
    CaptureRequest request = given->request;
    if (given->kind != &cpu_kind || request.event != NULL || request.command != NULL) {
        return error_set(error, ERROR_INPUT,
                         "--continuous samples the CPU time of a running process; give it --pid N, "
                         "and no command, --kind or --event");
    }
    request.frequency = request.frequency ?: USUAL_HERTZ;
    request.duration_ns = given->duration != NULL ? request.duration_ns : 0;
    g_auto(Fd) stop = interruption_catch(error);
    g_auto(Capture) capture = capture_new(&request, NULL, stop);
    IntervalSampler sampler = {.capture = &capture, .pattern = PB__ADD_INTERVAL__INIT};
    const bool ran = stop >= 0 && describe(&sampler, flags, error) &&
                     parse_timing(&sampler, flags, error) && run_with_sender(&sampler, json, error);
    subject_close(&capture);
    return ran;
}

bool continuous_flush(bool json, GError **error)
{
    const unsigned waiting = interval_spool_count();
    if (waiting > 0 && !interval_spool_flush(error)) {
        return error_prefix(error, "the intervals stay on disk: ");
    }
    if (json) {
        json_print_new(json_pack("{si}", "intervals", waiting));
    } else {
        printf("Intervals that were waiting: %u. None is now.\n", waiting);
    }
    return true;
}
