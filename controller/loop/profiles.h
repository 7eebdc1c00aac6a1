/* Which of a revision's profiles to go by. */
#pragma once

#include "profile/profile.h"

/* Either may be NULL. */
typedef struct {
    const Profile *samples;
    const Profile *trace;
} Profiles;

/* The samples, unless they are few, or miss much that the trace has. */
const Profile *profiles_leading(Profiles profiles);

typedef struct {
    const Profile *before, *after;
} ProfilePair;

/* Two of one kind, by the same rule. Both are NULL if there are none. */
ProfilePair profiles_pair(Profiles before, Profiles after);
