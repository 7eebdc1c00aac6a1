/* What a session needs and no row or backup may hold: the environment that a local one began with,
 * and the values behind the marks in its config and patches. They are files in its data folder,
 * encrypted with a key of this home. One that cannot be read is as if it were absent. */
#pragma once

#include "base/text/secrets.h"
#include "dispatch/services.h"

/* A backup leaves out the files whose names start so. */
#define VAULT_ENVIRONMENT "environment"
#define VAULT_SECRETS "secrets"

/* NAME=value entries, each ended by a NUL. Only the first call for a session counts. */
bool vault_keep_environment(const Services *services, const char *session, GBytes *environment,
                            GError **error);

/* Or NULL. */
GBytes *vault_environment(const Services *services, const char *session);

/* The same as a list, which may be empty. */
GStrv vault_variables(const Services *services, const char *session);

/* Adds to those that it has. */
bool vault_keep_secrets(const Services *services, const char *session, const Secrets *secrets,
                        GError **error);

Secrets *vault_secrets(const Services *services, const char *session);

/* All that the controller knows to be secret in a session: first the vault's, then those of
 * `config` and the session's environment, which an older session's vault lacks, and its own. */
Secrets *vault_all_known(const Services *services, const char *session, const Pb__Config *config);
