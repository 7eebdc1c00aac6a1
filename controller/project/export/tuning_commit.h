/* A commit that gives a project a tuning without perfctl. */
#pragma once

#include "project/export/replay.h"
#include "proto/config.pb-c.h"
#include "tuning/table.h"

/* Its one ReplayedCommit on top of `onto`. `value` is as in tuning/set.h. If the project has no
 * place for it: ERROR_INPUT, with a sentence. */
const GArray *tuning_commit(const Replay *replay, const Pb__Config *config, const char *onto,
                            const Tuning *tuning, const char *value, GError **error);

/* The command that builds both the replay's baseline and `commit`, each in its own way. */
char *tuning_commit_build_command(const Replay *replay, const Pb__Config *config,
                                  const char *commit);
