/* An off-CPU profile that needs no perf and no privileges. */
#pragma once

#include "capture/capture.h"
#include "profile/profile.h"

/* Until a released subject's capture ends, charges the time from each poll to the next to the stack
 * of every thread that sleeps. Time spent waiting for a core is the kernel's own figure. The
 * profile is unfinished, and may have no thread. */
Profile *sleepers_poll(Capture *capture, uint64_t period_ns);
