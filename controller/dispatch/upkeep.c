#include "dispatch/upkeep.h"

enum {
    TURN_WAIT_MS = 3000
};

Fd upkeep_take_turn(const char *lock_path, GError **error)
{
    g_autoptr(GError) cause = NULL;
    const Fd lock = files_lock(lock_path, TURN_WAIT_MS, &cause);
    if (lock < 0) {
        error_set(error, ERROR_FAILED, "%s",
                  error_kind(cause) == ERROR_UNAVAILABLE
                      ? "a backup or a gc is under way; try again once it has ended"
                      : cause->message);
    }
    return lock;
}
