#include "agent/commands.h"

#include <unistd.h>

char *state_folder_path(const char *given)
{
    if (given != NULL) {
        return g_canonicalize_filename(given, NULL);
    }
    return g_build_filename(geteuid() == 0 ? "/var/lib" : g_get_user_state_dir(), "perf-agent",
                            NULL);
}
