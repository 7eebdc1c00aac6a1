/* Keeps a backup and a gc apart. */
#pragma once

#include "base/files.h"

/* In the controller's folder. */
#define UPKEEP_LOCK "upkeep.lock"

/* Takes that lock, or fails if it stays held. */
Fd upkeep_take_turn(const char *lock_path, GError **error);
