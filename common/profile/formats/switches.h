/* Time off the CPU, from `perf record -e context-switches -c 1 --switch-events`. From each switch
 * out to the next switch in is charged to the thread's last stack. Private to this folder. */
#pragma once

#include "base/arena.h"
#include "profile/formats/perf_heading.h"
#include "profile/profile.h"

typedef struct Switches Switches;

/* Whether each sample of this event is a thread leaving its core. */
bool switches_are_sampled_by(Span event);

Switches *switches_new(Arena *arena);

void switches_add_sample(Switches *switches, const ProfileThread *thread, NodeId stack);

typedef enum {
    SWITCH_IN,
    SWITCH_OUT,
    SWITCH_PREEMPTED,
} SwitchKind;

void switches_add(Switches *switches, uint32_t tid, uint64_t now_ns, SwitchKind kind);

/* Records were lost, so any thread may have woken unseen. */
void switches_add_loss(Switches *switches);

/* Takes any record of `perf script` that is no sample. */
void switches_add_record(Switches *switches, const PerfHeading *heading);

/* If there were switch records, turns the profile's counts into blocked time. Waits that are still
 * open last until `ended_ns`, or if that is 0, until the last record. */
void switches_settle(Switches *switches, uint64_t ended_ns, Profile *profile);
