#include "agent/spool.h"

#include "base/files.h"
#include "base/log.h"

#include <unistd.h>

static char *spool_path(const char *folder)
{
    return g_build_filename(folder, "spooled-result", NULL);
}

void spool_save(const char *folder, const Pb__TaskResult *result)
{
    g_autofree char *path = spool_path(folder);
    g_autoptr(GError) error = NULL;
    if (!message_save(&result->base, path, &error)) {
        log_warning("the result would not survive a crash: %s", error->message);
    }
}

Pb__TaskResult *spool_load(const char *folder)
{
    g_autofree char *path = spool_path(folder);
    if (access(path, F_OK) != 0) {
        return NULL;
    }
    g_autoptr(GBytes) packed = files_read(path, WIRE_MAX_MESSAGE, NULL);
    Pb__TaskResult *result = message_of_bytes(&pb__task_result__descriptor, packed);
    if (result == NULL) {
        log_warning("%s cannot be read, and is dropped", path);
        unlink(path);
    }
    return result;
}

void spool_drop(const char *folder)
{
    g_autofree char *path = spool_path(folder);
    unlink(path);
}
