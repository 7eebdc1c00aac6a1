/* Every perf-agent command. Each is defined in its own file. */
#pragma once

#include "base/command.h"

extern const Command run_command;

/* Its value is a string that the caller frees. */
#define OPTION_STATE_DIR(text)                                                                     \
    {                                                                                              \
        "state-dir", 0, 0, G_OPTION_ARG_FILENAME, text, "Where the agent keeps its files",         \
            "FOLDER"                                                                               \
    }

/* The absolute path of `given`, or else of the default: /var/lib/perf-agent for root, and
 * $XDG_STATE_HOME/perf-agent for others. */
char *state_folder_path(const char *given);
