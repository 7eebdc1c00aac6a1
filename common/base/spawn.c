#include "base/spawn.h"

#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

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
