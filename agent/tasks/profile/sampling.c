/* A session's samples: enough of them, and with the time in the kernel. */
#include "base/text/units.h"
#include "capture/kinds/cpu.h"
#include "profile/analysis/ownership.h"
#include "profile/code_lines.h"
#include "profile/kernel.h"
#include "profile/merge.h"
#include "tasks/profile/profiling.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#define LONGEST_SAMPLING_NS (60 * NS_PER_SECOND)

/* Of the wanted samples: another run is not worth the rest. */
#define ENOUGH 0.75

/* A patch's profile holds up its verdict. Once it has this part of them, which makes the standard
 * error a point at most, it gets no run that would take sampling past so many runs' time. */
#define FAIR 0.25
#define RUNS_FOR_A_PATCH 6

#define MOSTLY_OWN 0.7

/* From this share of the CPU time, page faults are worth a run that samples them. */
#define NOTABLE_FAULTS 0.05
#define LEAST_FAULTS_NS (10.0 * NS_PER_MS)

enum {
    /* With these, a share of 50% is within a point 19 times in 20, and smaller ones more often. */
    WANTED_SAMPLES = 10000,
    MOST_RUNS = 6,
    HOPELESS_RUNS = 50, /* a program that would need more is not repeated */
    FAULT_HERTZ = 4999,
    TIMED_PAGES = 2048,
};

static bool read_wanted(const Attempt *attempt, uint64_t *count, GError **error)
{
    const char *setting = g_environ_getenv(attempt->env, "PERFCTL_SAMPLES");
    *count = WANTED_SAMPLES;
    return setting == NULL || units_parse_count(setting, count, error) ||
           error_prefix(error, "PERFCTL_SAMPLES: ");
}

/* Another run's threads have other ids, but start in the same order. */
static void renumber_like(Profile *part, const Profile *sum)
{
    uint32_t lowest[] = {UINT32_MAX, UINT32_MAX};
    const Profile *const both[] = {sum, part};
    for (size_t side = 0; side < G_N_ELEMENTS(both); side++) {
        for (unsigned i = 0; i < both[side]->threads->len; i++) {
            lowest[side] = MIN(lowest[side], ((ProfileThread *)both[side]->threads->pdata[i])->pid);
        }
    }
    for (unsigned i = 0; i < part->threads->len; i++) {
        ProfileThread *thread = part->threads->pdata[i];
        thread->tid += lowest[0] - lowest[1];
        thread->pid += lowest[0] - lowest[1];
    }
}

/* One more run. Leaves `part` NULL if that gives nothing: the first has given enough to go on. */
static bool record_again(const Profiling *profiling, const Entry *entry, CaptureRequest request,
                         Profile **part, GError **error)
{
    Pb__KindProfile message = PB__KIND_PROFILE__INIT;
    Entry again = {entry->kind, request, &message, arena_list(profiling->attempt->arena)};
    if (!starts_record(profiling, &again, error)) {
        return false;
    }
    *part = again.views->len > 0 ? again.views->pdata[0] : NULL;
    if (*part != NULL) {
        renumber_like(*part, entry->views->pdata[0]);
    }
    return true;
}

/* Gives the weights and totals of one run, and the number of all samples. */
static void average(Profile *sum, unsigned runs, double samples)
{
    profile_scale(sum, sum->unit == PROFILE_UNIT_NS ? 1.0 / runs : 1);
    for (unsigned i = 0; i < sum->totals->len; i++) {
        ProfileTotal *total = &g_array_index(sum->totals, ProfileTotal, i);
        total->value = g_str_equal(total->name, TOTAL_SAMPLES) ? samples : total->value / runs;
    }
    if (isnan(profile_total(sum, TOTAL_SAMPLES))) {
        profile_add_total(sum, TOTAL_SAMPLES, PROFILE_UNIT_SAMPLES, samples);
    }
}

static bool wants_another(const Profiling *profiling, double wanted_part, unsigned runs,
                          uint64_t began_ns)
{
    const uint64_t then_ns = (units_now_ns() - began_ns) / runs * (runs + 1);
    const bool is_hurried = !profiling->attempt->task->is_baseline &&
                            then_ns > RUNS_FOR_A_PATCH * profiling->plain.usage.wall_ns;
    return runs < MOST_RUNS && then_ns < LONGEST_SAMPLING_NS &&
           wanted_part * HOPELESS_RUNS >= runs && wanted_part < (is_hurried ? FAIR : ENOUGH);
}

static bool repeat(const Profiling *profiling, const Entry *entry, uint64_t began_ns,
                   GError **error)
{
    Profile *sum = entry->views->pdata[0];
    const double wanted = (double)entry->request.wanted_samples;
    double samples = profile_sample_count(sum);
    unsigned runs = 1;
    for (; wants_another(profiling, samples / wanted, runs, began_ns); runs++) {
        Profile *part = NULL;
        if (!record_again(profiling, entry, entry->request, &part, error)) {
            return false;
        }
        if (part == NULL) {
            break;
        }
        samples += profile_sample_count(part);
        if (!profile_add(sum, part, error)) {
            return false;
        }
    }
    average(sum, runs, round(samples));
    attempt_log(profiling->attempt, "# %.0f samples, from %u run%s", samples, runs,
                runs == 1 ? "" : "s");
    return profile_finish(sum, error);
}

static double cpu_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * NS_PER_SECOND + (double)now.tv_nsec;
}

/* What the first touch of a page costs on this host, with giving it back. */
static double time_fault(void)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const double began_ns = cpu_now_ns();
    char *pages =
        mmap(NULL, TIMED_PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) {
        return 0;
    }
    madvise(pages, TIMED_PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < TIMED_PAGES; i++) {
        ((volatile char *)pages)[i * page] = 1;
    }
    munmap(pages, TIMED_PAGES * page);
    return (cpu_now_ns() - began_ns) / TIMED_PAGES;
}

/* Turns samples of page faults into that much time in the kernel, below the code that faulted. */
static void weigh_faults(Profile *faults, double ns)
{
    const FunctionId frame = kernel_intern(faults, KERNEL_FAULTS);
    profile_scale(faults, ns / profile_active(faults));
    faults->unit = PROFILE_UNIT_NS;
    g_array_set_size(faults->totals, 0);
    g_ptr_array_set_size(faults->warnings, 0);
    for (unsigned i = 0; i < faults->threads->len; i++) {
        ProfileThread *thread = faults->threads->pdata[i];
        CallTree *tree = thread->tree;
        for (NodeId id = tree->count - 1; id > NODE_ROOT; id--) {
            const double self = tree->nodes[id].self;
            const NodeId leaf = self > 0 ? call_tree_child(tree, id, frame, NULL) : NODE_NONE;
            if (leaf != NODE_NONE) {
                tree->nodes[id].self = 0;
                tree->nodes[leaf].self = self;
            }
        }
        uint32_t count = 0;
        const LineWeight *weighed = thread_lines(thread, &count);
        g_autofree LineWeight *lines = g_memdup2(weighed, count * sizeof *lines);
        thread_forget_lines(thread);
        for (uint32_t line = 0; line < count; line++) {
            thread_weigh_line(thread, lines[line].line, 0, lines[line].total);
        }
    }
}

/* Any user may sample where page faults happen, though not how long they take. Takes what they
 * account for off `kernel_ns`. */
static bool add_faults(const Profiling *profiling, const Entry *entry, double *kernel_ns,
                       GError **error)
{
    Profile *sum = entry->views->pdata[0];
    const double least_ns =
        MAX(NOTABLE_FAULTS * (profile_active(sum) + *kernel_ns), LEAST_FAULTS_NS);
    const double ns = *kernel_ns < least_ns
                          ? 0
                          : MIN(*kernel_ns, profile_total(sum, TOTAL_FAULTS) * time_fault());
    /* A runtime does not tell where its faults are. */
    if (ns < least_ns || profiling->samples_whole_line) {
        return true;
    }
    CaptureRequest request = entry->request;
    request.event = "page-faults";
    request.frequency = MIN(request.frequency, FAULT_HERTZ);
    Profile *faults = NULL;
    if (!record_again(profiling, entry, request, &faults, error)) {
        return false;
    }
    if (faults == NULL) {
        return true;
    }
    weigh_faults(faults, ns);
    faults->cost = profile_text(faults, sum->cost);
    *kernel_ns -= ns;
    return profile_add(sum, faults, error);
}

/* The kernel tells system time from user time only by ticks, so a short run's may be far too long.
 * It is no more than the time that has no samples. */
static bool add_kernel(const Profiling *profiling, const Entry *entry, GError **error)
{
    Profile *sum = entry->views->pdata[0];
    const double system_ns = profile_total(sum, TOTAL_SYSTEM);
    double kernel_ns =
        MIN(system_ns, system_ns + profile_total(sum, TOTAL_USER) - profile_active(sum));
    /* The accounts of a whole line may be largely those of a compiler or a harness. */
    const bool is_shared = profiling->samples_whole_line &&
                           profile_active(sum) < MOSTLY_OWN * profile_total(sum, TOTAL_USER);
    if (!cpu_misses_kernel(sum) || !(kernel_ns > 0) || is_shared) {
        return true;
    }
    if (!add_faults(profiling, entry, &kernel_ns, error)) {
        return false;
    }
    const double active = profile_active(sum);
    const FunctionId frame = kernel_intern(sum, KERNEL_UNSAMPLED);
    for (unsigned i = 0; kernel_ns >= 1 && i < sum->threads->len; i++) {
        ProfileThread *thread = sum->threads->pdata[i];
        const NodeId node = call_tree_child(thread->tree, NODE_ROOT, frame, error);
        if (node == NODE_NONE) {
            return false;
        }
        thread->tree->nodes[node].self = round(kernel_ns * thread->active / active);
    }
    return profile_finish(sum, error);
}

bool sampling_record(const Profiling *profiling, Entry *entry, GError **error)
{
    const uint64_t began_ns = units_now_ns();
    return read_wanted(profiling->attempt, &entry->request.wanted_samples, error) &&
           starts_record(profiling, entry, error) &&
           (entry->views->len == 0 ||
            (repeat(profiling, entry, began_ns, error) && add_kernel(profiling, entry, error)));
}
