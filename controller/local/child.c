#include "local/child.h"

#include "base/files.h"
#include "base/log.h"
#include "local/home.h"

#include <grp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STOP_PATIENCE_MS = 15000,
    STOP_POLL_MS = 2,
    CANNOT_START = 126,
};

/* Between fork and exec. */
static void become_child(void *data)
{
    const Child *child = data;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(child->stop_signal, SIG_DFL);
    if (child->uid != 0 &&
        (setgroups(0, NULL) != 0 || setgid(child->gid) != 0 || setuid(child->uid) != 0)) {
        _exit(CANNOT_START);
    }
    /* After setuid, which clears it. */
    if (prctl(PR_SET_PDEATHSIG, child->stop_signal) != 0 || getppid() != child->parent) {
        _exit(CANNOT_START);
    }
}

static bool spawn(Child *child, GError **error)
{
    g_auto(Fd) log = home_open_log(child->name, error);
    return log >= 0 &&
           g_spawn_async_with_fds("/", (char **)child->argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
                                  become_child, child, &child->pid, -1, log, log, error);
}

static void reap(Child *child, int flags)
{
    if (child->pid != 0 && TEMP_FAILURE_RETRY(waitpid(child->pid, &child->status, flags)) != 0) {
        child->pid = 0;
    }
}

bool child_is_running(Child *child)
{
    reap(child, WNOHANG);
    return child->pid != 0;
}

bool child_wait(Child *child)
{
    reap(child, 0);
    return child->status == 0;
}

void child_keep_running(Child *child)
{
    g_autoptr(GError) error = NULL;
    if (!child_is_running(child)) {
        log_warning("%s has ended; starting it again", child->name);
        if (!spawn(child, &error)) {
            log_error("cannot start %s: %s", child->name, error->message);
        }
    }
}

void child_signal_stop(const Child *child)
{
    if (child->pid != 0) {
        kill(child->pid, child->stop_signal);
    }
}

static void stop(void *data)
{
    Child *child = data;
    child_signal_stop(child);
    for (int waited_ms = 0; child_is_running(child); waited_ms += STOP_POLL_MS) {
        if (waited_ms == STOP_PATIENCE_MS) {
            kill(child->pid, SIGKILL);
        }
        g_usleep(STOP_POLL_MS * 1000);
    }
}

Child *child_start(Arena *arena, Child options, GError **error)
{
    options.argv = arena_keep(arena, g_strdupv((char **)options.argv), (GDestroyNotify)g_strfreev);
    options.parent = getpid();
    Child *child = arena_keep(arena, g_memdup2(&options, sizeof options), g_free);
    return spawn(child, error) ? arena_keep(arena, child, stop) : NULL;
}
