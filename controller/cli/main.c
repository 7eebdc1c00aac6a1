#include "cli/commands.h"

int main(int argc G_GNUC_UNUSED, char **argv)
{
    return (int)command_main("perfctl", "Makes a program faster, one proven change at a time.",
                             perfctl_commands, argv);
}
