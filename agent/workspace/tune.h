/* Makes an unchanged build command compile with a commit's tunings; tune.sh says how. */
#pragma once

#include "base/arena.h"
#include "tuning/set.h"
#include "workspace/work_folder.h"

/* Where a workspace's tree keeps the profile that it was built with. */
#define TUNE_PROFILE_FOLDER ".perfctl-profile"

typedef enum {
    TUNE_MEASURED,
    TUNE_TRAINING, /* the program writes a profile into tune_training_folder */
    TUNE_TRACED,
} TunePhase;

/* A copy of `env` under which compilers add the flags of `set`, and log the project's own. */
GStrv tune_environment(const WorkFolder *work, const TuningSet *set, TunePhase phase,
                       char *const *env, GError **error);

/* A profile's folder has one entry for each compiler, under its name. */
char *tune_training_folder(const WorkFolder *work);

/* One compilation of a part of the program. Of Rust, only the final crates count. */
typedef struct {
    Compiler compiler;
    const char *tool;      /* as the build named it */
    const char *arguments; /* the project's own, each between spaces */
} Compilation;

/* Those of this task so far, as an array of Compilation. */
GArray *tune_compilations(const WorkFolder *work, Arena *arena);
