#include "run/benchmark/host_state.h"

#include "base/files.h"
#include "base/text/units.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const uint64_t TICK_NS = 10 * NS_PER_MS;

typedef enum {
    SOURCE_STAT,
    SOURCE_PRESSURE,
    SOURCE_LOAD,
    SOURCE_GOVERNOR,
    SOURCE_COUNT,
} Source;

/* Totals since boot; NaN where unknown. */
typedef struct {
    uint64_t taken_ns;
    double wanted_ns;
    double stolen_ns;
    double stalled_ns;
    double suspended_ns;
} Totals;

struct HostWatch {
    Fd sources[SOURCE_COUNT];
    Totals totals;
    bool has_state;
    HostState state;
};

typedef struct {
    char text[256];
} Line;

HostWatch *host_watch_new(const char *root, unsigned cpu)
{
    g_autofree char *governor =
        g_strdup_printf("sys/devices/system/cpu/cpu%u/cpufreq/scaling_governor", cpu);
    const char *names[SOURCE_COUNT] = {"proc/stat", "proc/pressure/cpu", "proc/loadavg", governor};
    HostWatch *watch = g_new0(HostWatch, 1);
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        g_autofree char *path = g_build_filename(root, names[source], NULL);
        watch->sources[source] = open(path, O_RDONLY | O_CLOEXEC);
    }
    return watch;
}

void host_watch_free(HostWatch *watch)
{
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        fd_close(&watch->sources[source]);
    }
    g_free(watch);
}

static Line first_line(const HostWatch *watch, Source source)
{
    Line line = {0};
    if (pread(watch->sources[source], line.text, sizeof line.text - 1, 0) > 0) {
        line.text[strcspn(line.text, "\n")] = '\0';
    }
    return line;
}

/* The number at `*text`, which moves past it; NaN if there is none. */
static double next_number(char **text)
{
    const char *start = *text;
    const double value = g_ascii_strtod(start, text);
    return *text != start ? value : NAN;
}

static void read_cpu_times(const HostWatch *watch, Totals *totals)
{
    enum {
        IDLE = 3,
        IO_WAIT = 4,
        STEAL = 7
    };
    Line line = first_line(watch, SOURCE_STAT);
    char *next = line.text + strcspn(line.text, " ");
    const double unit_ns = (double)NS_PER_SECOND / (double)sysconf(_SC_CLK_TCK);
    for (int field = 0; field <= STEAL; field++) {
        const double ns = next_number(&next) * unit_ns;
        totals->wanted_ns += field == IDLE || field == IO_WAIT ? 0 : ns;
        totals->stolen_ns = ns;
    }
}

static Totals read_totals(const HostWatch *watch)
{
    struct timespec since_boot;
    clock_gettime(CLOCK_BOOTTIME, &since_boot);
    Totals totals = {.taken_ns = units_now_ns()};
    totals.suspended_ns = since_boot.tv_sec * 1e9 + since_boot.tv_nsec - (double)totals.taken_ns;
    read_cpu_times(watch, &totals);
    Line pressure = first_line(watch, SOURCE_PRESSURE);
    const char *stalled = strstr(pressure.text, "total=");
    totals.stalled_ns = stalled != NULL ? g_ascii_strtod(stalled + 6, NULL) * NS_PER_US : NAN;
    return totals;
}

static bool is_stale(const Totals *totals)
{
    return units_now_ns() - totals->taken_ns >= TICK_NS;
}

void host_watch_start(HostWatch *watch)
{
    if (is_stale(&watch->totals)) {
        watch->totals = read_totals(watch);
    }
}

static HostState state_between(const HostWatch *watch, const Totals *before, const Totals *after)
{
    const double wanted = after->wanted_ns - before->wanted_ns;
    const double stolen = after->stolen_ns - before->stolen_ns;
    const double stalled = after->stalled_ns - before->stalled_ns;
    Line load = first_line(watch, SOURCE_LOAD);
    HostState state = {
        .steal_pct = 100 * stolen / fmax(wanted, 1),
        .cpu_pressure_pct = 100 * stalled / fmax(after->taken_ns - before->taken_ns, stalled + 1),
        .load = next_number(&(char *){load.text}),
        .wanted_ns = fmax(wanted, 0),
        .stolen_ns = fmax(stolen, 0),
        .suspended_ns = fmax(after->suspended_ns - before->suspended_ns, 0),
    };
    g_strlcpy(state.governor, first_line(watch, SOURCE_GOVERNOR).text, sizeof state.governor);
    return state;
}

HostState host_watch_stop(HostWatch *watch)
{
    if (watch->has_state && !is_stale(&watch->totals)) {
        watch->state.wanted_ns = watch->state.stolen_ns = watch->state.suspended_ns = 0;
        return watch->state;
    }
    const Totals before = watch->totals;
    watch->totals = read_totals(watch);
    watch->state = state_between(watch, &before, &watch->totals);
    watch->has_state = true;
    return watch->state;
}
