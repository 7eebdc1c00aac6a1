/* What to change in a project's own build, or where it is started, to have a tuning without
 * perfctl. */
#pragma once

#include "project/git/mirror.h"
#include "proto/config.pb-c.h"
#include "tuning/table.h"

typedef enum {
    BUILD_TOOL_CARGO,
    BUILD_TOOL_CMAKE,
    BUILD_TOOL_MESON,
    BUILD_TOOL_AUTOTOOLS,
    BUILD_TOOL_MAKE,
    BUILD_TOOL_OTHER,
} BuildTool;

/* By the build command, or else by the baseline's files. */
BuildTool advice_build_tool(const Mirror *mirror, const Pb__Config *config);

/* The name of its top file, or NULL. */
const char *advice_build_file(BuildTool tool);

/* The one that a build command uses. The caller frees it. */
char *advice_cargo_profile(const char *command);

/* A shell substitution that gives the llvm-profdata of the compiler's own LLVM. */
const char *advice_profile_merger(Compiler compiler);

typedef struct {
    const Pb__Config *config;
    BuildTool tool;
    bool uses[COMPILER_COUNT];
} AdviceSetting;

/* A few lines of plain text, without a last newline. */
char *advice_write(const AdviceSetting *setting, const Tuning *tuning, const char *value);

/* One line, for a variable under `env`. */
char *advice_for_variable(const char *name, const char *value);
