/* How busy the host was during a run. The kernel counts in ticks of 10 ms, so shorter runs share
 * one reading. */
#pragma once

#include <glib.h>

/* NaN or "" where the host does not tell. */
typedef struct {
    double steal_pct;        /* of the CPU time that was wanted, what the hypervisor withheld */
    double cpu_pressure_pct; /* of the time, some task waited for a CPU */
    double load;             /* the one-minute average */
    char governor[32];
    /* For adding up over several runs; 0 if unknown. */
    double wanted_ns;
    double stolen_ns;
    double suspended_ns; /* how long the machine slept */
} HostState;

typedef struct HostWatch HostWatch;

/* `root` holds proc/ and sys/: "/", except in tests. The governor is that of `cpu`. */
HostWatch *host_watch_new(const char *root, unsigned cpu);
void host_watch_free(HostWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostWatch, host_watch_free)

void host_watch_start(HostWatch *watch);

/* The state since host_watch_start. */
HostState host_watch_stop(HostWatch *watch);
