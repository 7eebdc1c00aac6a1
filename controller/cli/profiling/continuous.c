#include "cli/profiling/continuous.h"

#include "base/interruption.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text/units.h"
#include "capture/kinds/cpu.h"
#include "capture/subject.h"
#include "cli/options/profile_labels.h"
#include "cli/profiling/interval_sampler.h"
#include "local/home.h"
#include "run/process/procfs.h"

#include <stdio.h>

#define USUAL_INTERVAL_NS (60 * NS_PER_SECOND)
#define LEAST_COVERAGE 0.01

enum {
    USUAL_HERTZ = 19,
};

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
    g_autoptr(json_t) document =
        json_pack("{sI sI si}", "intervals", (json_int_t)sampler->intervals, "samples",
                  (json_int_t)sampler->samples, "waiting", waiting);
    if (json) {
        json_print(document);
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
    g_autofree char *parent = home_path(HOME_SCRATCH);
    g_autoptr(Scratch) folder = claim >= 0 ? scratch_new(parent, error) : NULL;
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
    g_autoptr(json_t) document = json_pack("{si}", "intervals", waiting);
    if (json) {
        json_print(document);
    } else {
        printf("Intervals that were waiting: %u. None is now.\n", waiting);
    }
    return true;
}
