/* A tuning, written as a project's own build files would say it. The edits are a guess, which only
 * a build and a measurement can confirm. */
#pragma once

#include "base/arena.h"
#include "project/tuning_advice.h"

/* PGO takes two builds, so it becomes a script, which gives each its flags in a variable. */
#define PGO_SCRIPT "build-with-pgo.sh"
#define PGO_VARIABLE "PGO_FLAGS"

typedef struct {
    BuildTool tool;
    const char *command; /* that builds */
    const Tuning *tuning;
    const char *value; /* as in tuning/set.h */
} BuildEdit;

/* The text of the tool's top file with the tuning in it; NULL if that has no place for it. The
 * arena owns it. */
const char *build_files_edit(Arena *arena, const BuildEdit *edit, const char *text);
