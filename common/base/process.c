#include "base/process.h"

#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Memory files rather than pipes: nothing can fill up, so nothing needs polling. */
static Fd memory_file(GBytes *content)
{
    g_auto(Fd) fd = memfd_create("stream", MFD_CLOEXEC);
    gsize length = 0;
    const void *data = content != NULL ? g_bytes_get_data(content, &length) : NULL;
    return fd >= 0 && fd_write_all(fd, data, length) && lseek(fd, 0, SEEK_SET) == 0
               ? g_steal_fd(&fd)
               : -1;
}

static GBytes *read_back(int fd)
{
    return lseek(fd, 0, SEEK_SET) == 0 ? fd_read_all(fd, SIZE_MAX) : NULL;
}

void process_result_clear(ProcessResult *result)
{
    g_clear_pointer(&result->out, g_bytes_unref);
    g_clear_pointer(&result->err, g_free);
}

bool process_run(const Process *process, ProcessResult *result, GError **error)
{
    g_auto(Fd) in = memory_file(process->input);
    g_auto(Fd) err = memory_file(NULL);
    g_auto(Fd) out =
        process->output_path == NULL
            ? memory_file(NULL)
            : open(process->output_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (in < 0 || out < 0 || err < 0) {
        return error_set_errno(error, "cannot run %s", process->argv[0]);
    }
    const Spawn spawn = {process->argv, process->folder, process->env,
                         .in = in,      .out = out,      .err = err};
    const pid_t child = spawn_start(&spawn, error);
    if (child < 0) {
        return false;
    }
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) {
        return error_set_errno(error, "cannot wait for %s", process->argv[0]);
    }
    result->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    result->out = process->output_path == NULL ? read_back(out) : g_bytes_new_static("", 0);
    g_autoptr(GBytes) said = read_back(err);
    if (result->out == NULL || said == NULL) {
        return error_set_errno(error, "cannot read the output of %s", process->argv[0]);
    }
    result->err = g_strchomp(g_strdup(g_bytes_get_data(said, NULL)));
    return true;
}

GBytes *process_output(const Process *process, GError **error)
{
    g_auto(ProcessResult) result = {0};
    if (!process_run(process, &result, error)) {
        return NULL;
    }
    if (result.status != 0) {
        g_autofree char *line = g_strjoinv(" ", (char **)process->argv);
        error_set(error, ERROR_FAILED, "`%s` ended with status %d%s%s", line, result.status,
                  *result.err != '\0' ? ":\n" : "", result.err);
        return NULL;
    }
    return g_steal_pointer(&result.out);
}

char *process_text(const Process *process, GError **error)
{
    g_autoptr(GBytes) out = process_output(process, error);
    if (out == NULL) {
        return NULL;
    }
    gsize length = 0;
    const char *text = g_bytes_get_data(out, &length);
    return g_strndup(text, length > 0 && text[length - 1] == '\n' ? length - 1 : length);
}

static void plan_files(posix_spawn_file_actions_t *actions, const Spawn *spawn)
{
    const int sources[] = {spawn->in, spawn->out, spawn->err, spawn->extra};
    const int count = spawn->extra > 0 ? 4 : 3;
    posix_spawn_file_actions_init(actions);
    for (int fd = 0; fd < count; fd++) {
        if (sources[fd] >= 0) {
            posix_spawn_file_actions_adddup2(actions, sources[fd], fd);
        } else {
            posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDWR, 0);
        }
    }
    posix_spawn_file_actions_addclosefrom_np(actions, count);
    if (spawn->folder != NULL) {
        posix_spawn_file_actions_addchdir_np(actions, spawn->folder);
    }
}

static void plan_signals(posix_spawnattr_t *attributes, SpawnGroup group)
{
    static const short group_flags[] = {
        [SPAWN_IN_OUR_GROUP] = 0,
        [SPAWN_IN_OWN_GROUP] = POSIX_SPAWN_SETPGROUP,
        [SPAWN_IN_OWN_SESSION] = POSIX_SPAWN_SETSID,
    };
    sigset_t signals;
    posix_spawnattr_init(attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setflags(attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | group_flags[group]);
}

pid_t spawn_start(const Spawn *spawn, GError **error)
{
    g_autofree char *line = g_strjoinv(" ", (char **)spawn->argv);
    log_debug("running %s", line);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    plan_files(&actions, spawn);
    plan_signals(&attributes, spawn->group);
    pid_t child = -1;
    const int cause = posix_spawnp(&child, spawn->argv[0], &actions, &attributes,
                                   (char *const *)spawn->argv, spawn->env ?: environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (cause != 0) {
        errno = cause;
        error_set_errno(error, "cannot run %s", spawn->argv[0]);
        return -1;
    }
    return child;
}

const char *spawn_tool(const char *tool, char *const *env)
{
    g_autofree char *variable = g_ascii_strup(tool, -1);
    const char *named = g_environ_getenv((char **)(env ?: environ), variable);
    return named != NULL && *named != '\0' ? named : tool;
}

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
