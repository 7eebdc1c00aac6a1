/* Telling a full disk from other failures, since it says nothing of the work that it broke. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* What this user may still write to the disk that holds `path`; UINT64_MAX if that is unknown. */
uint64_t disk_free_bytes(const char *path);

/* Fails with ERROR_NO_SPACE if next to nothing is left there. */
bool disk_check_space(const char *path, GError **error);

/* Keeps an eye on the disk that holds a folder, while other programs write to it. What they print
 * proves nothing, and one that runs out of space may remove its files before it ends. */
typedef struct DiskWatch DiskWatch;

/* Borrows `folder`. */
DiskWatch *disk_watch_new(const char *folder);
void disk_watch_free(DiskWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DiskWatch, disk_watch_free)

/* For work that has failed under the watch. If a full disk or quota may be why, it makes `*error`
 * an ERROR_NO_SPACE that says so. */
bool disk_watch_blame(const DiskWatch *watch, GError **error);
