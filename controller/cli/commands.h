/* Every perfctl command, in the order of `perfctl --help`. Each is defined in its own file. */
#pragma once

#include "base/command.h"

/* clang-format off */
#define PERFCTL_COMMANDS(ROW) \
    /* Projects */ \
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

/* The --json option of every command that reports; `flag` points to a gboolean. */
#define OPTION_JSON(flag)                                                                          \
    {                                                                                              \
        "json", 0, 0, G_OPTION_ARG_NONE, flag, "Print one JSON document", NULL                     \
    }

/* An option with a value; `text` points to a string that the caller frees. */
#define OPTION_TEXT(name, text, help, value)                                                       \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME, text, help, value                                       \
    }

#define OPTION_FLAG(name, flag, help)                                                              \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_NONE, flag, help, NULL                                            \
    }
