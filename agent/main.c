#include "agent/commands.h"
#include "base/command/help.h"

int main(int argc G_GNUC_UNUSED, char **argv)
{
    static const Command *const commands[] = {
        &join_command,   &run_command,        &gc_command,       &noise_command,
        &tune_command,   &untune_command,     &rehearse_command, &record_command,
        &digest_command, &completion_command, &manual_command,   NULL,
    };
    static const Program program = {
        "perf-agent", "Builds, measures and traces for a perfctl controller.", commands};
    return (int)command_main(&program, argv);
}
