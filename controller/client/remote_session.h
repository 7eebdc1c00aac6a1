/* A fleet's session, as seen from this machine: it may have been started on another, or by a
 * colleague, and the controller's paths mean nothing here. */
#pragma once

#include "base/arena.h"
#include "client/client.h"

/* Adds what lets the controller tell this clone's project from others. */
void remote_session_describe_clone(Arena *arena, Pb__FindSession *find);

/* A copy that borrows from `facts`. Its repository is the current clone, if that has the baseline.
 * A colleague's session loses the settings that would read files or run commands here. */
const Pb__SessionFacts *remote_session_adopt(Arena *arena, const Pb__SessionFacts *facts,
                                             const char *user);

/* Copies the session's finished artifacts into this home, and points the document's paths there.
 * The document is a session, or a list of its artifacts. */
bool remote_session_fetch_artifacts(Client *client, const char *session, json_t *document,
                                    GError **error);
