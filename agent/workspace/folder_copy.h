/* Makes one folder equal to another at the cost of their differences. Files count as equal if
 * their sizes, modes and modification times are; copies keep all three. Links are not followed,
 * and sockets, pipes and devices are left out. */
#pragma once

#include "base/files.h"

#include <stdint.h>
#include <sys/stat.h>

enum {
    LARGE_FILE_BYTES = 8 << 20,
};

/* Zero is the default of every field. */
typedef struct {
    bool overlay; /* keep what only the destination has */
    /* A folder of the same layout, whose equal files are hard-linked rather than copied.
     * Only for trees in which no file is ever written again. */
    const char *share;
    /* Also replace files whose inodes changed after this time (ns since the epoch), which catches
     * a writer who puts the modification time back. */
    int64_t distrust_after_ns;
    GHashTable *except; /* the full paths of what is not copied */
    bool flush;         /* write large copies to disk now, rather than during what comes next */
} CopyOptions;

bool folder_copy(const char *from, const char *to, CopyOptions options, GError **error);

/* What a copy held right after folder_copy, for undoing changes to it again and again, at the cost
 * of one quick look at each file. */
typedef struct Inventory Inventory;

Inventory *inventory_take(const char *copy, GError **error);
void inventory_free(Inventory *inventory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inventory, inventory_free)

/* Does what folder_copy would, if `from` is still as it was. Takes no `overlay` or `share`. After a
 * failure, the inventory can only be freed. */
bool inventory_restore(Inventory *inventory, const char *from, const char *to, CopyOptions options,
                       GError **error);

int64_t timespec_ns(struct timespec time);
