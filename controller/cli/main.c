#include "cli/commands.h"

#define COMMAND_ADDRESS(name) &name##_command,

static const Command *const commands[] = {PERFCTL_COMMANDS(COMMAND_ADDRESS) NULL};

int main(int argc G_GNUC_UNUSED, char **argv)
{
    static const Program program = {
        "perfctl", "Makes a program faster, one proven change at a time.", commands};
    return (int)command_main(&program, argv);
}
