#include "base/interruption.h"

#include <signal.h>
#include <sys/signalfd.h>

Fd interruption_catch(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    const Fd fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (fd >= 0) {
        sigprocmask(SIG_BLOCK, &signals, NULL);
    }
    return fd;
}
