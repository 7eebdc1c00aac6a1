/* A proposer's share of the host. It mostly waits for the network, so it holds the host lock only
 * while its processes use the CPU. If a measurement has the host by then, they are stopped until
 * that lets go. A thread watches them, and also keeps the time limit, which leaves out stops. */
#pragma once

#include "run/process/runner.h"

typedef struct HostShare HostShare;

/* Holds nothing yet. Every wait ends once `cancel_fd` is readable. */
HostShare *host_share_new(int cancel_fd);
void host_share_free(HostShare *share);

/* For the work around a job: waits for the lock, unless it is held. */
bool host_share_take(HostShare *share, GError **error);
void host_share_release(HostShare *share);

/* As runner_run, for a job without callbacks. The lock is held again afterward, unless canceled. */
bool host_share_run(HostShare *share, Runner *runner, const Job *job, JobResult *result,
                    GError **error);

/* Whether it waits for a measurement. Any thread may ask. */
bool host_share_waits(const HostShare *share);
