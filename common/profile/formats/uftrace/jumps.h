/* Private to the uftrace reader: finds false stacks. uftrace follows calls and returns alone. After
 * any other jump or switch of stacks, it records later calls under frames that were left. The
 * evidence is a call under a function whose machine code cannot have made it. */
#pragma once

#include "profile/profile.h"

typedef struct Jumps Jumps;

/* It borrows both. `build_ids` gives a module's build by its path. */
Jumps *jumps_new(const Profile *profile, GHashTable *build_ids);
void jumps_free(Jumps *jumps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Jumps, jumps_free)

/* The outer frame that made the call `id`, if the frame above it cannot have. Otherwise NODE_NONE,
 * also if the code does not tell: it is gone or not x86-64, or the call may be through a pointer.
 */
NodeId jumps_true_caller(Jumps *jumps, const CallTree *tree, NodeId id);
