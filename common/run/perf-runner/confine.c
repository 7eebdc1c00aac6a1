#include "confine.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Descriptors stand for the folders, whose names may hold the commas that options are split at. */
#define LAYER_OPTIONS                                                                              \
    "lowerdir=" HOST_ROOT "/proc/self/fd/%d,upperdir=" HOST_ROOT "/proc/self/fd/%d,"               \
    "workdir=" HOST_ROOT "/proc/self/fd/%d,index=off,metacopy=off%s%s"

enum {
    CAPABILITY_BITS = 64
};

typedef struct {
    MountPlan head;
    Mount *mounts;
    char *texts;
    bool has_own_users;
} Plan;

static bool write_setting(const char *path, const char *text)
{
    const int fd = open(path, O_WRONLY | O_CLOEXEC);
    const bool written = fd >= 0 && write(fd, text, strlen(text)) > 0;
    close(fd);
    return written;
}

/* In it this process has every capability, and only its own ids exist. */
static bool unshare_users(int namespaces)
{
    char user[32];
    char group[32];
    snprintf(user, sizeof user, "%u %u 1", geteuid(), geteuid());
    snprintf(group, sizeof group, "%u %u 1", getegid(), getegid());
    return unshare(CLONE_NEWUSER | namespaces) == 0 &&
           write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", user) && write_setting("/proc/self/gid_map", group);
}

static bool raise_loopback(void)
{
    const struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const bool raised = ioctl(fd, SIOCSIFFLAGS, &request) == 0;
    close(fd);
    return raised;
}

/* Whether it worked shows when it is used. */
static void make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
}

static void make_place(char *path, bool is_folder)
{
    if (access(path, F_OK) != 0) {
        make_parents(path);
        is_folder ? mkdir(path, 0755) : mknod(path, S_IFREG | 0644, 0);
    }
}

static bool bind_mount(const char *source, const char *target, bool is_writable)
{
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    return mount(source, target, NULL, MS_BIND | MS_REC, NULL) == 0 &&
           (is_writable ||
            mount_setattr(AT_FDCWD, target, AT_RECURSIVE, &read_only, sizeof read_only) == 0);
}

static bool copy_file(const char *source, const char *target)
{
    const int from = open(source, O_RDONLY | O_CLOEXEC);
    const int to = open(target, O_WRONLY | O_CLOEXEC);
    ssize_t sent = 1;
    while (sent > 0) {
        sent = sendfile(to, from, NULL, INT_MAX);
    }
    struct stat status;
    const bool copied = sent == 0 && fstat(from, &status) == 0 &&
                        fchmod(to, status.st_mode & ACCESSPERMS) == 0 &&
                        futimens(to, (struct timespec[]){status.st_atim, status.st_mtim}) == 0;
    close(from);
    close(to);
    return copied;
}

static bool overlay(const Plan *plan, char *const *texts, const char *upper, const char *scratch)
{
    struct stat lower;
    if (stat(texts[TEXT_SOURCE], &lower) != 0) {
        return false;
    }
    /* The overlay's top takes its owner and mode from the upper folder. */
    mkdir(upper, 0700);
    mkdir(scratch, 0700);
    if ((!plan->has_own_users && chown(upper, lower.st_uid, lower.st_gid) != 0) ||
        chmod(upper, (lower.st_mode & ALLPERMS) | S_IRWXU) != 0) {
        return false;
    }
    const int fds[] = {open(texts[TEXT_SOURCE], O_PATH), open(upper, O_PATH),
                       open(scratch, O_PATH)};
    char options[256];
    snprintf(options, sizeof options, LAYER_OPTIONS, fds[0], fds[1], fds[2],
             plan->has_own_users ? ",userxattr" : "", plan->head.skips_flushes ? ",volatile" : "");
    const bool mounted = mount("overlay", texts[TEXT_TARGET], "overlay", 0, options) == 0;
    for (size_t i = 0; i < sizeof fds / sizeof *fds; i++) {
        close(fds[i]);
    }
    return mounted;
}

/* Some file systems cannot be the upper folder, as NFS, and some not the lower, as FAT. */
static bool mount_layer(const Plan *plan, uint32_t index, char *const *texts)
{
    char upper[32];
    char scratch[32];
    snprintf(upper, sizeof upper, "/" MEMORY_LAYER, index);
    snprintf(scratch, sizeof scratch, "/scratch-%u", index);
    return (*texts[TEXT_UPPER] != '\0' &&
            overlay(plan, texts, texts[TEXT_UPPER], texts[TEXT_SCRATCH])) ||
           overlay(plan, texts, upper, scratch) ||
           (!plan->mounts[index].is_required &&
            bind_mount(texts[TEXT_SOURCE], texts[TEXT_TARGET], false));
}

static bool carry_out(const Plan *plan, uint32_t index)
{
    const Mount *step = &plan->mounts[index];
    char *texts[TEXT_COUNT];
    for (MountText i = 0; i < TEXT_COUNT; i++) {
        texts[i] = plan->texts + step->texts[i];
    }
    char *target = texts[TEXT_TARGET];
    if (step->kind == MOUNT_LINK) {
        make_parents(target);
        return symlink(texts[TEXT_SOURCE], target) == 0;
    }
    make_place(target, S_ISDIR(step->mode));
    char mode[16];
    snprintf(mode, sizeof mode, "mode=%o", (step->mode & ALLPERMS) | S_IRWXU);
    switch (step->kind) {
    case MOUNT_EMPTY:
        return mount("tmpfs", target, "tmpfs", 0, mode) == 0;
    case MOUNT_LAYER:
        return mount_layer(plan, index, texts);
    case MOUNT_COPY:
        return copy_file(texts[TEXT_SOURCE], target);
    case MOUNT_PROCESSES:
        return mount("proc", target, "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0;
    case MOUNT_TERMINALS:
        return mount("devpts", target, "devpts", 0, "ptmxmode=666,mode=620") == 0;
    default:
        return bind_mount(texts[TEXT_SOURCE], target, step->kind == MOUNT_WRITABLE);
    }
}

/* Makes the mount that this process is in the namespace's root, and drops all others. */
static bool pivot_here(void)
{
    return syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 &&
           chdir("/") == 0;
}

/* Whoever joins a namespace starts at its root, which in a chroot is not this process's yet. */
static bool detach_from_host(void)
{
    struct statx own;
    struct statx top;
    const int root = open("/", O_PATH);
    if (statx(root, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &own) != 0 ||
        setns(open("/proc/self/ns/mnt", O_RDONLY), CLONE_NEWNS) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &top) != 0) {
        return false;
    }
    if (own.stx_mnt_id == top.stx_mnt_id && own.stx_ino == top.stx_ino) {
        return true;
    }
    const int copy = open_tree(root, "", OPEN_TREE_CLONE | AT_RECURSIVE | AT_EMPTY_PATH);
    return move_mount(copy, "", AT_FDCWD, "/", MOVE_MOUNT_F_EMPTY_PATH) == 0 && fchdir(copy) == 0 &&
           pivot_here();
}

static bool move_host_aside(void)
{
    return detach_from_host() && mount("tmpfs", "/tmp", "tmpfs", 0, NULL) == 0 &&
           mkdir("/tmp" HOST_ROOT, 0755) == 0 &&
           syscall(SYS_pivot_root, "/tmp", "/tmp" HOST_ROOT) == 0 &&
           dup2(open("/", O_RDONLY), HOLDER_MEMORY_FD) >= 0;
}

static HolderState furnish(const Plan *plan, uint32_t *failed)
{
    if ((!plan->head.has_network && !raise_loopback()) || !move_host_aside()) {
        return NO_NAMESPACES;
    }
    for (*failed = 0; *failed < plan->head.mount_count; ++*failed) {
        if (!carry_out(plan, *failed) && plan->mounts[*failed].is_required) {
            return NO_MOUNT;
        }
    }
    return chdir(VIEW_ROOT) == 0 && pivot_here() &&
                   syscall(SYS_close_range, HOLDER_MEMORY_FD + 1, ~0U, 0) == 0
               ? HOLDING
               : NO_NAMESPACES;
}

/* Returns its id in the host's /proc, which is still in place. The sandbox's ids go on from there,
 * since programs count on theirs to differ from run to run. */
static pid_t take_id_from_host(void)
{
    char text[16] = "";
    if (readlink("/proc/self", text, sizeof text - 1) > 0) {
        write_setting("/proc/sys/kernel/ns_last_pid", text);
    }
    return (pid_t)strtol(text, NULL, 10);
}

static int answer(int socket, Holding holding)
{
    holding.cause = errno;
    char byte = 0;
    if (send(socket, &holding, sizeof holding, MSG_NOSIGNAL) > 0 && holding.state == HOLDING) {
        signal(SIGCHLD, SIG_IGN); /* reaps what a killed perf-runner leaves */
        TEMP_FAILURE_RETRY(recv(socket, &byte, 1, 0));
    }
    return EXIT_SUCCESS;
}

static bool receive_all(int socket, void *data, size_t size)
{
    return data != NULL && recv(socket, data, size, MSG_WAITALL) == (ssize_t)size;
}

static int hold(int socket, Plan *plan)
{
    Holding holding = {.state = NO_NAMESPACES,
                       .namespaces = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC |
                                     (plan->head.has_network ? 0 : CLONE_NEWNET)};
    /* Root stays among the host's users if it may, or it could not sample the kernel. */
    plan->has_own_users = unshare(holding.namespaces) != 0;
    const pid_t first = !plan->has_own_users || unshare_users(holding.namespaces) ? fork() : -1;
    if (first > 0) {
        close(socket);
        TEMP_FAILURE_RETRY(waitpid(first, NULL, 0));
        return EXIT_SUCCESS;
    }
    if (first == 0) {
        holding.namespaces |= plan->has_own_users ? CLONE_NEWUSER : 0;
        holding.process = take_id_from_host();
        holding.state = furnish(plan, &holding.mount);
    }
    return answer(socket, holding);
}

int confine_hold(int socket)
{
    Plan plan = {0};
    if (!receive_all(socket, &plan.head, sizeof plan.head)) {
        return EXIT_FAILURE;
    }
    umask(0);
    plan.mounts = calloc(plan.head.mount_count, sizeof(Mount));
    plan.texts = malloc(plan.head.text_size);
    const int status = receive_all(socket, plan.mounts, plan.head.mount_count * sizeof(Mount)) &&
                               receive_all(socket, plan.texts, plan.head.text_size)
                           ? hold(socket, &plan)
                           : EXIT_FAILURE;
    free(plan.mounts);
    free(plan.texts);
    return status;
}

/* This process keeps its own capabilities, which also keeps commands from tracing it. */
static bool limit_commands(const Joining *joining)
{
    if (joining->nests && geteuid() == 0) {
        return unshare_users(CLONE_NEWNS); /* which locks the mounts */
    }
    for (int bit = 0; bit < CAPABILITY_BITS; bit++) {
        if ((joining->capabilities >> bit & 1) == 0 && prctl(PR_CAPBSET_DROP, bit) != 0 &&
            errno != EINVAL) {
            return false;
        }
    }
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

pid_t confine_fork(const Joining *joining)
{
    if (joining->process == 0) {
        return fork();
    }
    /* The parent goes on seeing the host's /proc, which its own ids belong to. */
    const int outer = joining->namespaces & (CLONE_NEWUSER | CLONE_NEWPID);
    const int holder = (int)syscall(SYS_pidfd_open, joining->process, 0);
    const pid_t child = holder >= 0 && setns(holder, outer) == 0 ? fork() : -1;
    if (child == 0 && (setns(holder, joining->namespaces & ~outer) != 0 || setsid() < 0 ||
                       !limit_commands(joining))) {
        perror("perf-runner: cannot enter the sandbox");
        _exit(EXIT_FAILURE);
    }
    close(holder);
    return child;
}
