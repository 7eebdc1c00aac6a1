/* The secrets that a client knows of: its config's, its environment's, and those in the .env files
 * of its checkout. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/text/secrets.h"
#include "proto/client.pb-c.h"

/* Puts them in force. `top` is the repository's. */
void own_secrets_enforce(const char *top, const Pb__Config *config);

/* Packed: those that a new session gets. A fleet's gets only those that the config has anyway. */
GBytes *own_secrets_to_share(const char *top, const Pb__Config *config, bool is_fleet);

/* A restored session's config has marks whose values the controller lacks. This gives the facts
 * with those that the config file or the environment has now, and sets `regained` to them, packed.
 * The arena owns both. */
const Pb__SessionFacts *own_secrets_regain(Arena *arena, const Pb__SessionFacts *facts,
                                           GBytes **regained);

/* Fails if a mark is left, since the session could then neither run nor tell a patch's secrets. */
bool own_secrets_are_complete(const Pb__SessionFacts *facts, GError **error);
