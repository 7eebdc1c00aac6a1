#include "agent/agent.h"
#include "agent/commands.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text/units.h"
#include "host/affinity.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PREDECESSOR_WAIT_MS = 5000,
    QUIT_SECONDS = 3,
};

#define DEFAULT_IDLE_TIME "10s"

char *state_folder_path(Arena *arena, const char *given)
{
    if (given != NULL) {
        return arena_keep(arena, g_canonicalize_filename(given, NULL), g_free);
    }
    return arena_path(arena, geteuid() == 0 ? "/var/lib" : g_get_user_state_dir(), "perf-agent");
}

/* Keeps tasks from the agent's key. The key file is root's. The agent reads it, and then becomes
 * another user for good, in a process whose memory that user's other processes cannot read. So
 * neither a task nor the agent, led by a link that a task has left, can open the file. */

static bool check_root_owns(const char *path, GError **error)
{
    struct stat status;
    return (stat(path, &status) == 0 && status.st_uid == 0) ||
           error_set(error, ERROR_INPUT,
                     "--user: %s is not root's, so tasks could get at the key; remove it, and run "
                     "`perf-agent join` as root",
                     path);
}

static bool give_folder(const char *state_folder, const char *folder, const struct passwd *user,
                        GError **error)
{
    return (chmod(state_folder, 0711) == 0 && (mkdir(folder, 0700) == 0 || errno == EEXIST) &&
            lchown(folder, user->pw_uid, user->pw_gid) == 0) ||
           error_set_errno(error, "cannot give %s to %s", folder, user->pw_name);
}

static bool switch_to(const struct passwd *user, GError **error)
{
    return (initgroups(user->pw_name, user->pw_gid) == 0 && setgid(user->pw_gid) == 0 &&
            setuid(user->pw_uid) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 && chdir("/") == 0) ||
           error_set_errno(error, "cannot become the user %s", user->pw_name);
}

/* Call it as root, before any thread starts. The agent's folder becomes the one in it that the
 * user may write to. */
static bool service_user_become(const char *name, AgentSetup *setup, GError **error)
{
    const struct passwd *user = getpwnam(name);
    if (geteuid() != 0 || user == NULL || user->pw_uid == 0) {
        return error_set(error, ERROR_INPUT,
                         geteuid() != 0 ? "--user: only root can become %s"
                         : user == NULL
                             ? "--user: there is no user %s; add it with `useradd --system`"
                             : "--user: %s is root; name a user without privileges",
                         name);
    }
    const char *state = setup->folder;
    setup->folder = arena_path(setup->arena, state, "tasks");
    const char *home = arena_path(setup->arena, setup->folder, "home");
    g_setenv("HOME", home, TRUE);
    g_setenv("USER", name, TRUE);
    g_setenv("LOGNAME", name, TRUE);
    return check_root_owns(state, error) &&
           check_root_owns(arena_path(setup->arena, state, "agent.key"), error) &&
           give_folder(state, setup->folder, user, error) && switch_to(user, error) &&
           files_make_folder(home, 0700, error);
}

static int quit_fd = -1;

/* A task that is slow to notice, as while packing a large tree, is cut short by the alarm. That is
 * as safe as any crash, and the runner still ends the task's processes. */
static void on_quit_signal(int number G_GNUC_UNUSED)
{
    const int cause = errno;
    eventfd_write(quit_fd, 1);
    alarm(QUIT_SECONDS);
    errno = cause;
}

static bool catch_quit_signals(GError **error)
{
    quit_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (quit_fd < 0) {
        return error_set_errno(error, "cannot watch for signals");
    }
    const struct sigaction action = {.sa_handler = on_quit_signal, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    return true;
}

static bool load_identity(AgentSetup *setup, GError **error)
{
    g_autofree char *key = g_build_filename(setup->folder, "agent.key", NULL);
    g_autofree char *address = g_build_filename(setup->folder, "controller", NULL);
    if (access(address, F_OK) != 0 && errno == ENOENT) {
        return error_set(error, ERROR_INPUT,
                         "%s names no controller; run `perf-agent join TOKEN` first, with a token "
                         "from `perfctl agent enroll`",
                         setup->folder);
    }
    return wire_address_load(address, &setup->controller, error) &&
           wire_key_pair_load(key, &setup->keys, error);
}

static bool serve(AgentSetup setup, const char *user, GError **error)
{
    if (!load_identity(&setup, error)) {
        return false;
    }
    g_auto(Fd) lock =
        files_lock(arena_path(setup.arena, setup.folder, "agent.lock"), PREDECESSOR_WAIT_MS, error);
    if (lock < 0) {
        return error_prefix(error, "each agent needs a --state-dir of its own: ");
    }
    if (user != NULL && !service_user_become(user, &setup, error)) {
        return false;
    }
    setup.blob_folder = arena_path(setup.arena, setup.folder, "blobs");
    g_autoptr(BlobStore) blobs = blob_store_open(setup.blob_folder, error);
    if (blobs == NULL || !catch_quit_signals(error)) {
        return false;
    }
    const char *nearby = arena_path(setup.arena, setup.folder, "controller-blobs");
    g_autoptr(BlobStore) controller_blobs =
        g_file_test(nearby, G_FILE_TEST_IS_DIR) ? blob_store_open(nearby, NULL) : NULL;
    setup.controller_blobs = controller_blobs;
    setup.blobs = blobs;
    setup.quit_fd = quit_fd;
    return agent_run(&setup, error);
}

static bool read_idle_time(const char *text, uint64_t *ns, GError **error)
{
    if (!units_parse_duration(text, ns, error)) {
        return error_prefix(error, "--idle-time: ");
    }
    return (*ns >= NS_PER_SECOND && *ns <= UINT64_MAX / 4) ||
           error_set(error, ERROR_INPUT, "--idle-time must be a second or more, and not centuries");
}

static bool run(Invocation *invocation, GError **error)
{
    const char *given_folder = NULL;
    const char *cpus = NULL;
    const char *user = NULL;
    gboolean exit_when_idle = FALSE;
    const char *idle_time = NULL;
    const GOptionEntry options[] = {
        OPTION_STATE_DIR(&given_folder),
        OPTION_TEXT("cpus", &cpus, "Pin benchmarks to these CPUs, and keep all else off them",
                    "LIST"),
        OPTION_TEXT("user", &user,
                    "Read the key as root, then become this user, whose tasks cannot", "NAME"),
        OPTION_FLAG("exit-when-idle", &exit_when_idle,
                    "Leave once there is no task, and no session at work measures here"),
        OPTION_TEXT("idle-time", &idle_time,
                    "As --exit-when-idle, after this long rather than " DEFAULT_IDLE_TIME, "TIME"),
        {0},
    };
    if (!command_parse(invocation, options, 0, 0, error) ||
        (cpus != NULL && !affinity_keep_off(cpus, error))) {
        return false;
    }
    uint64_t idle_ns = 0;
    if ((exit_when_idle || idle_time != NULL) &&
        !read_idle_time(idle_time ?: DEFAULT_IDLE_TIME, &idle_ns, error)) {
        return false;
    }
    log_init(invocation->program->name, LOG_STYLE_DAEMON);
    Arena *arena = invocation->arena;
    return serve(
        (AgentSetup){arena, state_folder_path(arena, given_folder), cpus, .idle_ns = idle_ns}, user,
        error);
}

const Command run_command = {
    .name = "run",
    .operands = "",
    .summary = "Do a controller's tasks, until SIGTERM or SIGINT",
    .examples = "  perf-agent run --state-dir /var/lib/perf-agent\n"
                "  perf-agent run --cpus 2-3\n"
                "  sudo perf-agent run --user perf-agent\n"
                "  perf-agent run --exit-when-idle\n",
    .run = run,
};
