#include "loop/profiles.h"

#include "profile/analysis/ownership.h"
#include "profile/kernel.h"

enum {
    FEW_SAMPLES = 50
};

/* A trace has the time in the kernel under the code that caused it. */
static const double MUCH_UNSAMPLED = 0.33;

const Profile *profiles_leading(Profiles profiles)
{
    const Profile *samples = profiles.samples;
    const bool is_poor = samples == NULL || profile_sample_count(samples) < FEW_SAMPLES ||
                         kernel_unsampled_share(samples) > MUCH_UNSAMPLED;
    return is_poor && profiles.trace != NULL ? profiles.trace : samples;
}

ProfilePair profiles_pair(Profiles before, Profiles after)
{
    const bool has_samples = before.samples != NULL && after.samples != NULL;
    if (before.trace != NULL && after.trace != NULL &&
        (!has_samples || profiles_leading(before) == before.trace)) {
        return (ProfilePair){before.trace, after.trace};
    }
    return has_samples ? (ProfilePair){before.samples, after.samples} : (ProfilePair){0};
}
