#include "cli/commands.h"

#define COMMAND_ADDRESS(name) &name##_command,

const Command *const perfctl_commands[] = {PERFCTL_COMMANDS(COMMAND_ADDRESS) NULL};
