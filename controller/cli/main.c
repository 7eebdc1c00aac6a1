#include "cli/commands.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/* OpenSSL, which libpq uses on several threads, sometimes loses a few kB of its one-time state. */
const char *__lsan_default_suppressions(void)
{
    return "leak:libcrypto.so";
}
#endif

#define COMMAND_ADDRESS(name) &name##_command,

static const Command *const commands[] = {PERFCTL_COMMANDS(COMMAND_ADDRESS) NULL};

int main(int argc G_GNUC_UNUSED, char **argv)
{
    static const Program program = {
        "perfctl", "Makes a program faster, one proven change at a time.", commands};
    return (int)command_main(&program, argv);
}
