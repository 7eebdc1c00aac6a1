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
    Pb__Envelope *envelope = WIRE_ENVELOPE(TASK_RESULT, task_result, (Pb__TaskResult *)result);
    envelope->version = WIRE_VERSION;
    if (!message_save(&envelope->base, path, &error)) {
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
    Pb__Envelope *envelope = message_of_bytes(&pb__envelope__descriptor, packed);
    /* Another version's would be misread. Its task is then done again. */
    const bool is_ours = envelope != NULL && envelope->version == WIRE_VERSION &&
                         envelope->body_case == PB__ENVELOPE__BODY_TASK_RESULT;
    Pb__TaskResult *result = is_ours ? message_copy(&envelope->task_result->base) : NULL;
    message_free(envelope);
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
