#include "base/profiler.h"

#include "base/text/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LONGEST_QUOTE = 1500,
    AFTER_SIGTERM_MS = 5000,
};

struct Profiler {
    pid_t pid; /* 0 once it is finished */
    Fd log;
};

/* The process groups of those that are unfinished. */
static GSList *groups;
G_LOCK_DEFINE_STATIC(groups);

bool profiler_owns(pid_t pid)
{
    G_LOCK(groups);
    const bool owns = g_slist_find(groups, GINT_TO_POINTER(getpgid(pid))) != NULL;
    G_UNLOCK(groups);
    return owns;
}

char *profiler_find(const char *name, const char *package, GError **error)
{
    const char *program = spawn_tool(name, NULL);
    char *path = g_find_program_in_path(program);
    if (path == NULL && program != name) {
        g_autofree char *variable = g_ascii_strup(name, -1);
        error_set(error, ERROR_FAILED,
                  "%s is set to %s, which is not a program; correct or unset it", variable,
                  program);
    } else if (path == NULL) {
        error_set(error, ERROR_FAILED, "%s is not on PATH; install it (apt install %s)", name,
                  package);
    }
    return path;
}

/* Its output is parsed, so it must not fetch symbols over the network, write 1,5 for 1.5, or heed a
 * ~/.perfconfig, which can turn every stack upside down. */
static GStrv plain_environment(void)
{
    GStrv env = g_environ_setenv(g_get_environ(), "DEBUGINFOD_URLS", "", TRUE);
    env = g_environ_setenv(env, "LC_ALL", "C", TRUE);
    return g_environ_setenv(env, "PERF_CONFIG", "/dev/null", TRUE);
}

Profiler *profiler_start(const char *const *argv, int input, int output, GError **error)
{
    g_autoptr(Profiler) tool = g_new0(Profiler, 1);
    tool->log = memfd_create("log", MFD_CLOEXEC);
    if (tool->log < 0) {
        error_set_errno(error, "cannot run %s", argv[0]);
        return NULL;
    }
    g_auto(GStrv) env = plain_environment();
    const Spawn spawn = {.argv = argv,
                         .env = env,
                         .in = input,
                         .out = output >= 0 ? output : tool->log,
                         .err = tool->log,
                         .group = SPAWN_IN_OWN_GROUP};
    tool->pid = spawn_start(&spawn, error);
    if (tool->pid <= 0) {
        return NULL;
    }
    G_LOCK(groups);
    groups = g_slist_prepend(groups, GINT_TO_POINTER(tool->pid));
    G_UNLOCK(groups);
    return g_steal_pointer(&tool);
}

static char *last_words(int log)
{
    char text[LONGEST_QUOTE];
    const off_t size = lseek(log, 0, SEEK_END);
    const ssize_t length = pread(log, text, sizeof text, MAX(size - LONGEST_QUOTE, 0));
    return length > 0 ? g_strstrip(text_printable(text, length)) : g_strdup("it gave no reason");
}

int profiler_finish(Profiler *tool, int patience_ms, char **said)
{
    g_auto(Fd) pid_fd = pidfd_open(tool->pid, 0);
    struct pollfd end = {pid_fd, POLLIN, 0};
    const bool is_late = pid_fd >= 0 && poll(&end, 1, patience_ms) == 0;
    if (is_late && kill(tool->pid, SIGTERM) == 0 && poll(&end, 1, AFTER_SIGTERM_MS) == 0) {
        kill(-tool->pid, SIGKILL);
    }
    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(tool->pid, &status, 0));
    G_LOCK(groups);
    groups = g_slist_remove(groups, GINT_TO_POINTER(tool->pid));
    G_UNLOCK(groups);
    tool->pid = 0;
    if (said != NULL) {
        *said = last_words(tool->log);
    }
    return is_late ? -1 : status;
}

void profiler_free(Profiler *tool)
{
    if (tool == NULL) {
        return;
    }
    if (tool->pid > 0) {
        profiler_finish(tool, 0, NULL);
    }
    fd_close(&tool->log);
    g_free(tool);
}

bool profiler_convert(const char *const *argv, const char *from, const char *to, GError **error)
{
    g_auto(Fd) input = open(from ?: "/dev/null", O_RDONLY | O_CLOEXEC);
    g_auto(Fd) output = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (input < 0 || output < 0) {
        return error_set_errno(error, "cannot open %s", output < 0 ? to : from);
    }
    g_autoptr(Profiler) tool = profiler_start(argv, input, output, error);
    g_autofree char *said = NULL;
    return tool != NULL && (profiler_finish(tool, -1, &said) == 0 ||
                            error_set(error, ERROR_FAILED, "%s failed:\n%s", argv[0], said));
}
