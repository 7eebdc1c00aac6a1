/* Every perfctl command, in the order of `perfctl --help`. Each is defined in its own file. */
#pragma once

#include "base/command.h"

/* clang-format off */
#define PERFCTL_COMMANDS(ROW) \
    /* Projects */ \
    ROW(check_config) \
    \
    /* Sessions */ \
    \
    /* Profiles */ \
    ROW(analyze) \
    ROW(flame) \
    \
    /* Comparisons */ \
    ROW(compare) \
    ROW(verdict) \
    \
    /* The controller and its data */

/* clang-format on */

#define DECLARE_COMMAND(name) extern const Command name##_command;
PERFCTL_COMMANDS(DECLARE_COMMAND)
#undef DECLARE_COMMAND

/* Ends with NULL. */
extern const Command *const perfctl_commands[];
