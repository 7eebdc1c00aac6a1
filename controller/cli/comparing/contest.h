/* Measures commands on this host, in rounds, until their comparison is settled. */
#pragma once

#include "base/error.h"
#include "report/comparison/comparison.h"

/* Everything here is borrowed. */
typedef struct {
    const char *const *commands; /* shell lines, at least two */
    const char *const *names;    /* for the first of them, or NULL */
    const char *metric;          /* as for metric_check */
    const char *prepare;         /* runs before every run, untimed; or NULL */
    const char *cpus;
    uint64_t timeout_ns;
    bool warm_up;
    int cancel_fd;
} ContestPlan;

typedef struct Contest Contest;

/* `terms` is a comparison without sides. */
Contest *contest_new(const ContestPlan *plan, const Comparison *terms);
void contest_free(Contest *contest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Contest, contest_free)

/* Holds the host lock meanwhile, and shows progress. A run that fails is an error. */
bool contest_run(Contest *contest, GError **error);

/* The whole rounds so far, also after an error. It lives as long as the contest. */
const Comparison *contest_comparison(const Contest *contest);
