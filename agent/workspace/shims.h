/* Puts a script in the place of the compilers, however a build command calls them. */
#pragma once

#include "base/error.h"
#include "workspace/work_folder.h"

typedef struct {
    const char *script;   /* the name of the embedded file */
    const char *folder;   /* where it and its links go */
    const char *others;   /* a pattern for the names of further tools that it stands in for */
    const char *variable; /* tells it its folder */
} Shims;

/* A copy of `env` whose PATH, COMPILER_PATH and RUSTC_WRAPPER lead to the script first. */
GStrv shims_install(const Shims *shims, char *const *env, GError **error);

/* Takes `env`, and gives it back with `entry` at the head of a list such as PATH. */
GStrv environment_put_first(GStrv env, const char *variable, const char *entry);

/* Takes `env`, and gives it back with compiler caches off. One in front of a script would not see
 * the flags that it adds. */
GStrv environment_bypass_caches(GStrv env);

/* In the tree of an instrumented build: a file for each call of a compiler. See shim.sh. */
#define REMARKS_FOLDER ".perfctl-remarks"

/* Makes an unchanged build command produce a program that uftrace can follow; shim.sh says how.
 * A copy of `env` under which compilers add hooks and debug info, and nothing is stripped. */
GStrv instrument_environment(const WorkFolder *work, char *const *env, GError **error);

/* The same without hooks, so that the code is that of the measurement build. */
GStrv lines_environment(const WorkFolder *work, char *const *env, GError **error);

/* Puts link.sh in the place of the linkers. Its relinks need that too. */
bool link_shims_install(const WorkFolder *work, char *const *env, GError **error);

/* A copy of `env` under which those note each link in `links`, a folder right on the stage. */
GStrv link_environment(const WorkFolder *work, const char *links, char *const *env);
