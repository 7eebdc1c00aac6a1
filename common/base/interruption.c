#include "base/interruption.h"

#include <signal.h>
#include <sys/signalfd.h>

Fd interruption_catch(GError **error)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    struct sigaction hangup;
    /* nohup ignores it, but a blocked signal arrives even so. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) {
        sigaddset(&signals, SIGHUP);
    }
    const Fd fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0) {
        error_set_errno(error, "cannot catch signals");
        return -1;
    }
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return fd;
}
