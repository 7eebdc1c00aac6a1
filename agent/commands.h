/* Every perf-agent command. */
#pragma once

#include "base/command/command.h"

extern const Command join_command;
extern const Command run_command;
extern const Command rehearse_command;
extern const Command gc_command;
extern const Command noise_command;
extern const Command tune_command;
extern const Command untune_command;
extern const Command record_command;
extern const Command digest_command;

#define OPTION_STATE_DIR(text)                                                                     \
    OPTION_TEXT("state-dir", text, "Where the agent keeps its files", "FOLDER")

/* The absolute path of `given`, or else of the default: /var/lib/perf-agent for root, and
 * $XDG_STATE_HOME/perf-agent for others. */
char *state_folder_path(Arena *arena, const char *given);
