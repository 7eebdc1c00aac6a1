#include "capture/accounts.h"

#include "base/text/units.h"
#include "profile/analysis/ownership.h"

#include <string.h>

#define FILE_NAME "accounts"

typedef struct {
    double hertz, wall_ns, user_ns, system_ns, faults, main_waiting_ns;
} Accounts;

bool accounts_save(const Capture *capture, GError **error)
{
    const struct rusage *usage = &capture->usage;
    const Accounts accounts = {
        .hertz = capture->request->frequency,
        .wall_ns = (double)capture->wall_ns,
        .user_ns = capture_ns(usage->ru_utime),
        .system_ns = capture_ns(usage->ru_stime),
        .faults = (double)(usage->ru_minflt + usage->ru_majflt),
        .main_waiting_ns =
            (double)(capture->wall_ns - MIN(capture->main_busy_ns, capture->wall_ns)),
    };
    return files_write(capture_path(capture, FILE_NAME), (const char *)&accounts, sizeof accounts,
                       0644, error);
}

void accounts_add_totals(const Capture *capture, Profile *profile)
{
    g_autofree char *bytes = NULL;
    gsize size = 0;
    Accounts accounts;
    if (!g_file_get_contents(capture_path(capture, FILE_NAME), &bytes, &size, NULL) ||
        size != sizeof accounts) {
        return;
    }
    memcpy(&accounts, bytes, size);
    if (g_str_has_prefix(profile->cost ?: "", "cpu-clock")) {
        profile_add_total(profile, TOTAL_SAMPLES, PROFILE_UNIT_SAMPLES,
                          profile_active(profile) * accounts.hertz / NS_PER_SECOND);
    }
    profile_add_total(profile, TOTAL_WALL, PROFILE_UNIT_NS, accounts.wall_ns);
    profile_add_total(profile, TOTAL_USER, PROFILE_UNIT_NS, accounts.user_ns);
    profile_add_total(profile, TOTAL_SYSTEM, PROFILE_UNIT_NS, accounts.system_ns);
    profile_add_total(profile, TOTAL_FAULTS, PROFILE_UNIT_EVENTS, accounts.faults);
    profile_add_total(profile, TOTAL_MAIN_WAITING, PROFILE_UNIT_NS, accounts.main_waiting_ns);
}
