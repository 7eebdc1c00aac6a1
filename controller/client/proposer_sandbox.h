/* The proposer's sandbox. It has the network, and all that lasts of its work is in its copy of the
 * project and in its own login. */
#pragma once

#include "client/host_share.h"
#include "project/proposer/workbench.h"

/* As host_share_run. With `sandbox: off` it is just that. */
bool proposer_sandbox_run(const Workbench *bench, const WorkbenchOptions *options, HostShare *share,
                          const Job *job, JobResult *result, GError **error);
