#include "footprint/calls.h"

#include "run/process/procfs.h"
#include "run/sandbox/sockets.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ipc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* It starts the commands, and so is watched with them. */
#define RUNNER "perf-runner"

typedef struct Meaning Meaning;

typedef struct {
    Ledger *ledger;
    const Call *call;
    const Meaning *meaning;
} Event;

struct Meaning {
    Trap trap;
    WatchDepth depth;
    void (*enter)(const Event *event);
    Act act;
    bool at;           /* a folder's descriptor comes before each path */
    const char *words; /* for a use of something that is no file */
};

/* Returns how much of it there was. The rest of `data` stays as it is. */
static size_t read_memory(const Event *event, uint64_t address, void *data, size_t size)
{
    g_auto(Fd) memory = procfs_open_memory(event->call->thread);
    if (memory < 0 && errno != ENOENT && errno != ESRCH) {
        event->ledger->blind = "a process hides its memory, or the host forbids reading it";
    }
    const ssize_t length = pread(memory, data, size, (off_t)address);
    return (size_t)MAX(length, 0);
}

static char *read_text(const Event *event, size_t argument)
{
    char text[PATH_MAX];
    return g_strndup(text, read_memory(event, event->call->arguments[argument], text, sizeof text));
}

static char *descriptor_path(const Event *event, int fd)
{
    g_autofree char *link = fd == AT_FDCWD
                                ? g_strdup_printf("/proc/%d/cwd", event->call->thread)
                                : g_strdup_printf("/proc/%d/fd/%d", event->call->thread, fd);
    return g_file_read_link(link, NULL);
}

/* NULL for a pipe and the like. "/proc/self/root/tmp" is "/tmp". */
static char *absolute_path(const Event *event, int folder, const char *path)
{
    const char *step =
        g_str_has_prefix(path, "/proc/") ? strchr(path + strlen("/proc/"), '/') : NULL;
    if (step != NULL && g_str_has_prefix(step, "/root/")) {
        return absolute_path(event, folder, step + strlen("/root"));
    }
    if (step != NULL && g_str_has_prefix(step, "/cwd/")) {
        return absolute_path(event, AT_FDCWD, step + strlen("/cwd/"));
    }
    g_autofree char *base = *path == '/' ? g_strdup("/") : descriptor_path(event, folder);
    return base != NULL && *base == '/' ? g_build_filename(base, path, NULL) : NULL;
}

/* With its links followed, as far as it exists. Links in /proc and /dev would lead to this
 * process's files. */
static char *resolve(const Sandbox *sandbox, const char *path, int flags)
{
    if (g_str_has_prefix(path, "/proc/") || g_str_has_prefix(path, "/dev/fd/") ||
        g_str_has_prefix(path, "/dev/std") || g_str_equal(path, "/")) {
        return g_canonicalize_filename(path, "/");
    }
    g_auto(Fd) fd = sandbox_open(sandbox, path, flags);
    if (fd >= 0) {
        return fd_path(fd);
    }
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *real = resolve(sandbox, folder, 0);
    return g_canonicalize_filename(g_str_has_suffix(path, "/") ? "." : name, real ?: folder);
}

static size_t path_width(const Event *event)
{
    return event->meaning->at ? 2 : 1;
}

/* What the arguments from `first` on name; NULL if only a descriptor, which was seen before. */
static char *path_from(const Event *event, size_t first, int flags)
{
    g_autofree char *text = read_text(event, first + path_width(event) - 1);
    const int folder = event->meaning->at ? (int)event->call->arguments[first] : AT_FDCWD;
    g_autofree char *path = *text != '\0' ? absolute_path(event, folder, text) : NULL;
    return path != NULL ? resolve(event->ledger->sandbox, path, flags) : NULL;
}

static void note(const Event *event, const char *path, Act act)
{
    const bool is_skipped = path != NULL && event->ledger->skips_system && act == ACT_READ &&
                            g_str_has_prefix(path, "/usr/");
    if (path != NULL && !is_skipped) {
        ledger_note(event->ledger, path, act);
    }
}

static void note_look(const Event *event, const char *how)
{
    Ledger *ledger = event->ledger;
    g_autofree char *program = procfs_text(event->call->thread, event->call->thread, "comm");
    g_autofree char *look = g_strjoin(" ", program ?: "it", how, NULL);
    if (g_strcmp0(program, RUNNER) != 0 && !g_hash_table_contains(ledger->looks, look)) {
        g_hash_table_add(ledger->looks, arena_text(ledger->arena, look));
    }
}

static void enter_name(const Event *event)
{
    g_autofree char *path = path_from(event, 0, O_NOFOLLOW);
    note(event, path, event->meaning->act);
}

/* As enter_name, for a call that goes through a link. */
static void enter_target(const Event *event)
{
    g_autofree char *path = path_from(event, 0, 0);
    note(event, path, event->meaning->act);
}

static void enter_probe(const Event *event)
{
    enter_name(event);
    enter_target(event);
}

static void note_open(const Event *event, uint64_t flags)
{
    g_autofree char *path = path_from(event, 0, (int)flags & O_NOFOLLOW);
    const bool creates = (flags & O_CREAT) != 0;
    event->ledger->flushes += (flags & O_DSYNC) != 0;
    if (path == NULL || (flags & O_TMPFILE) == O_TMPFILE) {
        return;
    }
    if (g_str_has_prefix(path, "/proc/") && g_str_has_suffix(path, "/status")) {
        note_look(event, "reads /proc/self/status");
    }
    if (creates && (flags & O_EXCL) != 0) {
        note(event, path, ACT_MAKE);
    } else if (creates && (flags & O_TRUNC) != 0) {
        note(event, path, ACT_REPLACE);
    } else if (creates || (flags & O_ACCMODE) != O_RDONLY) {
        note(event, path, creates ? ACT_ENSURE : ACT_UPDATE);
    }
    if ((flags & O_ACCMODE) != O_WRONLY) {
        note(event, path, flags & (O_PATH | O_DIRECTORY) ? ACT_PROBE : ACT_READ);
    }
}

static void enter_open(const Event *event)
{
    note_open(event, event->call->arguments[path_width(event)]);
}

static void enter_open_how(const Event *event)
{
    uint64_t flags = 0;
    read_memory(event, event->call->arguments[2], &flags, sizeof flags);
    note_open(event, flags);
}

static void enter_execute(const Event *event)
{
    Ledger *ledger = event->ledger;
    g_autofree char *path = path_from(event, 0, 0);
    struct stat status;
    if (path == NULL || g_str_has_suffix(path, "/" RUNNER)) {
        return;
    }
    note(event, path, ACT_READ);
    if (g_hash_table_contains(ledger->programs, path) || stat(path, &status) != 0) {
        return;
    }
    g_hash_table_add(ledger->programs, arena_text(ledger->arena, path));
    if ((status.st_mode & S_ISUID) != 0 && status.st_uid != geteuid()) {
        ledger->refused = arena_printf(
            ledger->arena, "runs %s, which gets its privileges only with `sandbox: off`", path);
    }
}

static void enter_listing(const Event *event)
{
    g_autofree char *path = descriptor_path(event, (int)event->call->arguments[0]);
    note(event, path != NULL && *path == '/' ? path : NULL, ACT_LIST);
}

/* A rename or a hard link. What was kept can then be read under its new name. */
static void enter_new_name(const Event *event)
{
    g_autofree char *from = path_from(event, 0, O_NOFOLLOW);
    g_autofree char *to = path_from(event, path_width(event), O_NOFOLLOW);
    g_auto(Fd) source = from != NULL ? sandbox_open(event->ledger->sandbox, from, O_NOFOLLOW) : -1;
    if (source >= 0) {
        note(event, from, ACT_READ);
        note(event, from, event->meaning->act);
        note(event, to, ACT_REPLACE);
    }
}

/* An output that is a link brings the file that it leads to, which no command need open. */
static void enter_symlink(const Event *event)
{
    g_autofree char *path = path_from(event, 1, O_NOFOLLOW);
    g_autofree char *text = read_text(event, 0);
    g_autofree char *target = *text == '/' ? resolve(event->ledger->sandbox, text, 0) : NULL;
    note(event, path, ACT_MAKE);
    note(event, target, ACT_READ);
}

static void note_peer(const Event *event, const char *words)
{
    event->ledger->used_network = true;
    ledger_note_words(event->ledger, words);
}

/* On this host, only a port that was open before can be another program's. */
static void note_port(const Event *event, int family, const void *address, uint16_t port)
{
    char host[INET6_ADDRSTRLEN] = "";
    inet_ntop(family, address, host, sizeof host);
    const bool is_local =
        g_regex_match_simple("^(::1?|(::ffff:)?(127\\..*|0\\.0\\.0\\.0))$", host, 0, 0);
    bool is_foreign = !is_local && port != 0;
    for (guint i = 0; is_local && i < event->ledger->listeners->len; i++) {
        is_foreign |= g_array_index(event->ledger->listeners, Listener, i).port == port;
    }
    g_autofree char *words = g_strdup_printf("port %u of %s", port, is_local ? "this host" : host);
    if (is_foreign) {
        note_peer(event, words);
    }
}

static void note_socket(const Event *event, char *name)
{
    if (*name != '\0') {
        g_autofree char *path = absolute_path(event, AT_FDCWD, name);
        g_autofree char *real = path != NULL ? resolve(event->ledger->sandbox, path, 0) : NULL;
        note(event, real, ACT_READ);
        return;
    }
    *name = '@';
    g_autofree char *words = g_strconcat("the socket ", name, NULL);
    if (g_ptr_array_find_with_equal_func((GPtrArray *)event->ledger->socket_names, name,
                                         g_str_equal, NULL)) {
        note_peer(event, words);
    }
}

static void enter_address(const Event *event)
{
    const uint64_t *given = event->call->arguments + (event->meaning->trap.needs_argument ?: 1);
    union {
        struct sockaddr_storage any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
        struct sockaddr_un local;
    } address = {0};
    read_memory(event, given[0], &address, MIN((uint32_t)given[1], sizeof address.local));
    if (address.any.ss_family == AF_INET) {
        note_port(event, AF_INET, &address.four.sin_addr, ntohs(address.four.sin_port));
    } else if (address.any.ss_family == AF_INET6) {
        note_port(event, AF_INET6, &address.six.sin6_addr, ntohs(address.six.sin6_port));
    } else if (address.any.ss_family == AF_UNIX) {
        note_socket(event, address.local.sun_path);
    }
}

static void enter_words(const Event *event)
{
    ledger_note_words(event->ledger, event->meaning->words);
}

static void enter_ipc(const Event *event)
{
    if ((key_t)event->call->arguments[0] != IPC_PRIVATE) {
        enter_words(event);
    }
}

/* They may outlast the reset of the run's own folder, so they count there too. */
static void enter_attribute(const Event *event)
{
    g_autofree char *name = read_text(event, 1);
    g_autofree char *words = g_strconcat("the extended attribute ", name, NULL);
    if (g_str_has_prefix(name, "user.") || g_str_has_prefix(name, "trusted.")) {
        ledger_note_words(event->ledger, words);
    }
}

static void enter_flush(const Event *event)
{
    event->ledger->flushes +=
        event->call->number != SYS_msync || (event->call->arguments[2] & MS_SYNC) != 0;
}

static void enter_io_uring(const Event *event)
{
    event->ledger->used_io_uring = true;
}

static void enter_prctl(const Event *event)
{
    if ((int)event->call->arguments[0] == PR_GET_SECCOMP) {
        note_look(event, "asks whether its system calls are filtered");
    }
}

/* clang-format off */
#define BRIEF(call, ...) {{SYS_##call, 0, 0}, WATCH_BRIEFLY, .enter = __VA_ARGS__}
#define CLOSE(call, ...) {{SYS_##call, 0, 0}, WATCH_CLOSELY, .enter = __VA_ARGS__}
/* clang-format on */

/* These lead to files or stores under names that cannot be followed. */
#define DETOUR(call) CLOSE(call, enter_words, .words = "the system call " #call)

/* clang-format off */
static const Meaning MEANINGS[] = {
#ifdef SYS_open /* newer architectures have only the calls that take a folder */
    BRIEF(open, enter_open),
    BRIEF(creat, enter_target, ACT_REPLACE),
    BRIEF(mkdir, enter_name, ACT_MAKE),
    BRIEF(mknod, enter_name, ACT_MAKE),
    BRIEF(unlink, enter_name, ACT_REMOVE),
    BRIEF(rmdir, enter_name, ACT_REMOVE),
    BRIEF(chmod, enter_target, ACT_UPDATE),
    BRIEF(chown, enter_target, ACT_UPDATE),
    BRIEF(utimes, enter_target, ACT_UPDATE),
    BRIEF(rename, enter_new_name, ACT_REMOVE),
    BRIEF(link, enter_new_name, ACT_PROBE),
    BRIEF(symlink, enter_symlink),
    CLOSE(stat, enter_probe),
    CLOSE(access, enter_probe),
    CLOSE(lstat, enter_name),
    CLOSE(readlink, enter_name),
    CLOSE(getdents, enter_listing),
#endif
    BRIEF(openat, enter_open, .at = true),
    BRIEF(openat2, enter_open_how, .at = true),
    BRIEF(execve, enter_execute),
    BRIEF(execveat, enter_execute, .at = true),
    BRIEF(mkdirat, enter_name, ACT_MAKE, true),
    BRIEF(mknodat, enter_name, ACT_MAKE, true),
    BRIEF(unlinkat, enter_name, ACT_REMOVE, true),
    BRIEF(truncate, enter_target, ACT_UPDATE),
    BRIEF(fchmodat, enter_target, ACT_UPDATE, true),
    BRIEF(fchownat, enter_name, ACT_UPDATE, true),
    BRIEF(utimensat, enter_name, ACT_UPDATE, true),
    BRIEF(renameat, enter_new_name, ACT_REMOVE, true),
    BRIEF(renameat2, enter_new_name, ACT_REMOVE, true),
    BRIEF(linkat, enter_new_name, ACT_PROBE, true),
    BRIEF(symlinkat, enter_symlink, .at = true),
    BRIEF(connect, enter_address),
    {{SYS_sendto, 4, 0}, WATCH_BRIEFLY, .enter = enter_address},
    CLOSE(newfstatat, enter_probe, .at = true),
    CLOSE(statx, enter_probe, .at = true),
    CLOSE(faccessat, enter_probe, .at = true),
    CLOSE(faccessat2, enter_probe, .at = true),
    CLOSE(readlinkat, enter_name, .at = true),
    CLOSE(chdir, enter_target),
    CLOSE(getdents64, enter_listing),
    CLOSE(shmget, enter_ipc, .words = "System V shared memory"),
    CLOSE(semget, enter_ipc, .words = "System V semaphores"),
    CLOSE(msgget, enter_ipc, .words = "System V queues"),
    CLOSE(setxattr, enter_attribute),
    CLOSE(lsetxattr, enter_attribute),
    CLOSE(fsetxattr, enter_attribute),
    CLOSE(getxattr, enter_attribute),
    CLOSE(lgetxattr, enter_attribute),
    CLOSE(fgetxattr, enter_attribute),
    CLOSE(fsync, enter_flush),
    CLOSE(fdatasync, enter_flush),
    CLOSE(sync, enter_flush),
    CLOSE(syncfs, enter_flush),
    CLOSE(msync, enter_flush),
    CLOSE(io_uring_setup, enter_io_uring),
    CLOSE(prctl, enter_prctl),
    DETOUR(mq_open),
    DETOUR(add_key),
    DETOUR(request_key),
    DETOUR(keyctl),
    DETOUR(mount),
    DETOUR(open_tree),
    DETOUR(chroot),
    DETOUR(pivot_root),
    DETOUR(open_by_handle_at),
    DETOUR(pidfd_getfd),
    DETOUR(process_vm_readv),
    DETOUR(bpf),
};
/* clang-format on */

static void visit(void *context, const Call *call)
{
    Ledger *ledger = context;
    ledger->calls++;
    if (call->number == CALL_OF_FOREIGNER) {
        ledger->blind = "a 32-bit program runs";
    }
    for (size_t i = 0; i < G_N_ELEMENTS(MEANINGS); i++) {
        if (MEANINGS[i].trap.number == call->number) {
            MEANINGS[i].enter(&(Event){ledger, call, &MEANINGS[i]});
        }
    }
}

Interceptor *calls_watch(Ledger *ledger, WatchDepth depth)
{
    if (depth == WATCH_NOTHING) {
        return NULL;
    }
    ledger->skips_system = depth == WATCH_BRIEFLY;
    ledger->listeners = sockets_listening(ledger->arena, getpid());
    ledger->socket_names = sockets_with_names(ledger->arena);
    g_autoptr(GArray) traps = g_array_new(false, false, sizeof(Trap));
    for (size_t i = 0; i < G_N_ELEMENTS(MEANINGS); i++) {
        g_array_append_vals(traps, &MEANINGS[i].trap, MEANINGS[i].depth <= depth);
    }
    return interceptor_new(traps, visit, ledger);
}
