/* Choosing some of a finished profile's threads, and merging them into one tree. */
#pragma once

#include "profile/profile.h"

#define ROLE_BIT(role) (1U << (role))

/* A thread must meet every condition that is set. All zero selects every thread. */
typedef struct {
    const uint32_t *tids;
    size_t tid_count;
    uint32_t pid;
    unsigned roles; /* ROLE_BITs. ROLE_WORKER also selects a main thread that `works`. */
} ThreadFilter;

/* A selection is an array of `const ProfileThread *`, never empty, which the caller unrefs.
 * If nothing matches, or a tid is unknown: NULL, and an ERROR_INPUT that says what there is. */
GPtrArray *threads_select(const Profile *profile, const ThreadFilter *filter, GError **error);

/* Selections that cannot fail. */
GPtrArray *threads_all(const Profile *profile);
GPtrArray *threads_workers(const Profile *profile);
GPtrArray *threads_only(const ProfileThread *thread);

const ProfileThread *threads_main(const Profile *profile);

/* The worker with the median active time. */
const ProfileThread *threads_typical_worker(const Profile *profile);

/* One summed tree, in which functions with the same name are one (see profile_namesakes).
 * Draw `self` and `active` for time on the CPU; `idle` and `preempted` are kept apart. */
CallTree *threads_merge(const Profile *profile, const GPtrArray *threads, Naming naming);

/* "main", "worker", "background" or "small". */
const char *thread_role_name(ThreadRole role);

/* Adds a role as users type it, or several with commas between, to a set of ROLE_BITs. */
bool thread_roles_parse(const char *text, unsigned *roles, GError **error);

typedef enum {
    GROUP_BY_ROLE,
    GROUP_BY_THREAD,
    GROUP_BY_PROCESS,
    GROUP_ALL,
} ThreadGrouping;

/* Splits a selection into an array of selections, the most active first. */
GPtrArray *threads_group(const GPtrArray *threads, ThreadGrouping grouping);

/* For profile_finish: sets each thread's `role` and `works`. The trees are summed, and the main
 * thread, if any, is first. */
void roles_assign(Profile *profile);
