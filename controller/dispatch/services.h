/* What the controller's threads share. Each part is safe from any of them. */
#pragma once

#include "base/arena.h"
#include "base/files.h"
#include "blob/store.h"
#include "project/git/mirror.h"
#include "store/sql/reader.h"
#include "web/dashboard.h"

typedef struct {
    Store *store;
    Reader *reader;
    BlobStore *blobs;
    Dashboard *dashboard;
    const char *database_url;
    const char *folder;          /* as in ControllerOptions */
    const char *sessions_folder; /* holds each session's data folder */
    bool is_fleet;               /* its users and agents may be other people and hosts */
} Services;

/* What a session's data folder holds, besides its vault and its mirror. */
#define SESSION_ARTIFACTS "artifacts"

/* Opens the parts that `services` does not have yet: it comes with `database_url`, `folder` and
 * `is_fleet`. The arena owns them. `owner` is the key of the controller's own account. */
bool services_open(Services *services, Arena *arena, bool database_is_private, const char *owner,
                   GError **error);

/* Of a session's data folder, or with `name` of something in it. The caller frees it. */
static inline char *services_session_path(const Services *services, const char *session,
                                          const char *name)
{
    return g_build_filename(services->sessions_folder, session, name, NULL);
}

/* Keeps a backup and a gc apart. It is in the controller's folder. */
#define UPKEEP_LOCK "upkeep.lock"

/* Takes that lock, or fails if it stays held. */
Fd upkeep_take_turn(const char *lock_path, GError **error);
