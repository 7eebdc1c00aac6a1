/* A backup: the database, the sessions' folders and the blobs of this home, as one bundle. It holds
 * no key, and nothing of the sessions' vaults.
 *
 * Its manifest is {"format": 1, "database": a dump, "folders": {session: blob}, "own": how many
 * blobs of those two come first, "blobs": how many of the home's follow}. */
#pragma once

#include "base/json.h"

#include <stdbool.h>

enum {
    BACKUP_FORMAT = 1,
};

/* Never replaces a file. Stops once `cancel_fd` is readable. Returns the manifest. */
json_t *backup_write(const char *path, const char *database_url, int cancel_fd, GError **error);

/* Into a home in which no controller runs, and whose database is vacant. With no `database_url`,
 * that is the private cluster. Call it before any thread starts. Returns the manifest. */
json_t *backup_restore(const char *path, const char *database_url, GError **error);
