#include "run/sandbox/sandbox.h"

#include "base/process.h"
#include "run/sandbox/view.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/openat2.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MAY(name) (UINT64_C(1) << CAP_##name)

/* Root goes on owning its files and choosing its users and priorities. None of it reaches out. */
#define USUAL_CAPABILITIES                                                                         \
    (MAY(CHOWN) | MAY(DAC_OVERRIDE) | MAY(FOWNER) | MAY(FSETID) | MAY(KILL) | MAY(SETGID) |        \
     MAY(SETUID) | MAY(SETPCAP) | MAY(SETFCAP) | MAY(NET_BIND_SERVICE) | MAY(NET_RAW) |            \
     MAY(IPC_LOCK) | MAY(IPC_OWNER) | MAY(SYS_CHROOT) | MAY(SYS_NICE) | MAY(SYS_RESOURCE) |        \
     MAY(AUDIT_WRITE) | MAY(PERFMON))

enum {
    PARANOID_FOR_ALL_BUT_ADMINS = 3, /* Debian's own level of kernel.perf_event_paranoid */
};

struct Sandbox {
    Arena *arena;
    GArray *places;
    GArray *shares;
    const char *layers;
    pid_t holder; /* our child, whose own is the sandbox's first process */
    Fd socket;
    Fd root;
    const char *root_path;
    Joining joining;
    ino_t first_inode; /* see next_inode */
};

static bool send_plan(const Sandbox *sandbox, const SandboxSpec *spec)
{
    GString *texts = arena_string(sandbox->arena);
    Mount *mounts = arena_array(sandbox->arena, Mount, sandbox->places->len);
    for (guint i = 0; i < sandbox->places->len; i++) {
        const Place *place = &g_array_index(sandbox->places, Place, i);
        mounts[i].kind = place->kind;
        mounts[i].mode = place->mode;
        mounts[i].is_required = place->is_required;
        for (MountText text = 0; text < TEXT_COUNT; text++) {
            mounts[i].texts[text] = (uint32_t)texts->len;
            g_string_append_c(g_string_append(texts, place->texts[text]), '\0');
        }
    }
    MountPlan *head = arena_array(sandbox->arena, MountPlan, 1);
    head->mount_count = sandbox->places->len;
    head->text_size = (uint32_t)texts->len;
    head->has_network = spec->has_network;
    head->skips_flushes = !spec->is_timed;
    return fd_send_all(sandbox->socket, head, sizeof *head) &&
           fd_send_all(sandbox->socket, mounts, head->mount_count * sizeof *mounts) &&
           fd_send_all(sandbox->socket, texts->str, texts->len);
}

static const char *way_to_allow(void)
{
    if (files_read_setting("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", 0) == 1) {
        return "give perf-runner the AppArmor profile that user namespaces need here: install the "
               "package perf-agent, or copy share/perfctl/perf-runner.apparmor into "
               "/etc/apparmor.d and run `sudo systemctl reload apparmor`";
    }
    if (files_read_setting("/proc/sys/kernel/unprivileged_userns_clone", 1) == 0) {
        return "run `sudo sysctl kernel.unprivileged_userns_clone=1`";
    }
    if (files_read_setting("/proc/sys/user/max_user_namespaces", 1) == 0) {
        return "run `sudo sysctl user.max_user_namespaces=10000`";
    }
    return "use Linux 5.12 or later, and start a container with `--security-opt "
           "seccomp=unconfined --security-opt apparmor=unconfined --security-opt "
           "systempaths=unconfined`";
}

const char *sandbox_advice(void)
{
    g_autofree char *advice = g_strconcat(
        way_to_allow(), ". Or set `sandbox: off` in perfctl.yaml, and a patch can harm this host",
        NULL);
    return g_intern_string(advice);
}

static bool refuse(const Sandbox *sandbox, const Holding *holding, GError **error)
{
    const char *what = "make namespaces";
    if (holding->state == NO_MOUNT && holding->mount < sandbox->places->len) {
        what = arena_printf(sandbox->arena, "mount %s",
                            g_array_index(sandbox->places, Place, holding->mount).path);
    }
    return error_set(error, ERROR_FAILED, "the host %s allows no sandbox (cannot %s: %s)",
                     g_get_host_name(), what, g_strerror(holding->cause));
}

static bool start_holder(Sandbox *sandbox, GError **error)
{
    g_autofree char *program = files_sibling_program("perf-runner", error);
    int ends[2];
    if (program == NULL) {
        return false;
    }
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return error_set_errno(error, "cannot run %s", program);
    }
    sandbox->socket = ends[0];
    g_auto(Fd) theirs = ends[1];
    const Spawn spawn = {.argv = ARGV(program, HOLDER_VERSION),
                         .env = (char *const[]){NULL},
                         .in = -1,
                         .out = -1,
                         .err = -1,
                         .extra = theirs,
                         .group = SPAWN_IN_OWN_SESSION};
    sandbox->holder = spawn_start(&spawn, error);
    return sandbox->holder > 0;
}

static uint64_t capabilities_for(const SandboxSpec *spec)
{
    const bool needs_admin =
        spec->profiles && files_read_setting("/proc/sys/kernel/perf_event_paranoid", 0) >=
                              PARANOID_FOR_ALL_BUT_ADMINS;
    return USUAL_CAPABILITIES | (spec->has_network ? 0 : MAY(NET_ADMIN)) |
           (spec->profiles ? MAY(SYS_PTRACE) | MAY(SYSLOG) : 0) |
           (needs_admin ? MAY(SYS_ADMIN) : 0);
}

static bool furnish(Sandbox *sandbox, const SandboxSpec *spec, GError **error)
{
    sandbox->places = view_plan(sandbox->arena, spec);
    Holding holding;
    if (!send_plan(sandbox, spec) ||
        TEMP_FAILURE_RETRY(recv(sandbox->socket, &holding, sizeof holding, MSG_WAITALL)) !=
            sizeof holding) {
        return error_set(error, ERROR_FAILED, "perf-runner ended while it made a sandbox");
    }
    if (holding.state != HOLDING) {
        return refuse(sandbox, &holding, error);
    }
    sandbox->joining.process = holding.process;
    sandbox->joining.namespaces = holding.namespaces;
    sandbox->joining.capabilities = capabilities_for(spec);
    sandbox->joining.nests = spec->nests;
    sandbox->root_path = arena_printf(sandbox->arena, "/proc/%d/root", holding.process);
    sandbox->root = open(sandbox->root_path, O_PATH | O_CLOEXEC);
    return sandbox->root >= 0 || error_set_errno(error, "cannot look into the sandbox");
}

/* Opening a file for writing copies it. */
static void copy_files(const Sandbox *sandbox, const GPtrArray *files)
{
    for (guint i = 0; files != NULL && i < files->len; i++) {
        const char *path = arena_path(sandbox->arena, sandbox->root_path, files->pdata[i]);
        if (view_place_of(sandbox->places, files->pdata[i])->kind == MOUNT_LAYER) {
            close(open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
        }
    }
}

/* The layers in memory number their files in turn. Each call takes a number. */
static ino_t next_inode(const Sandbox *sandbox)
{
    g_autofree char *memory =
        g_strdup_printf("/proc/%d/fd/%d", sandbox->joining.process, HOLDER_MEMORY_FD);
    g_auto(Fd) file = open(memory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    struct stat status;
    return fstat(file, &status) == 0 ? status.st_ino : 0;
}

bool sandbox_used_memory(const Sandbox *sandbox)
{
    return next_inode(sandbox) != sandbox->first_inode + 1;
}

Sandbox *sandbox_new(const SandboxSpec *spec, GError **error)
{
    Arena *arena = arena_new();
    g_autoptr(Sandbox) sandbox = arena_array(arena, Sandbox, 1);
    sandbox->arena = arena;
    sandbox->socket = sandbox->root = -1;
    sandbox->layers = arena_text(arena, spec->layers);
    sandbox->shares = arena_vector(arena, sizeof(Share));
    for (guint i = 0; spec->shares != NULL && i < spec->shares->len; i++) {
        const Share *given = &g_array_index(spec->shares, Share, i);
        const Share share = {arena_text(arena, given->path), arena_text(arena, given->seen_as),
                             given->is_writable};
        g_array_append_vals(sandbox->shares, &share, share.seen_as != NULL);
    }
    const bool has_room = spec->layers == NULL || (files_remove(spec->layers, error) &&
                                                   files_make_folder(spec->layers, 0700, error));
    if (!has_room || !start_holder(sandbox, error) || !furnish(sandbox, spec, error)) {
        return NULL;
    }
    copy_files(sandbox, spec->files);
    sandbox->first_inode = next_inode(sandbox);
    return g_steal_pointer(&sandbox);
}

Sandbox *sandbox_require(const SandboxSpec *spec, GError **error)
{
    g_autoptr(GError) cause = NULL;
    Sandbox *sandbox = sandbox_new(spec, &cause);
    if (sandbox == NULL && error_kind(cause) == ERROR_FAILED) {
        error_set(error, ERROR_FAILED, "%s; %s", cause->message, sandbox_advice());
    } else if (sandbox == NULL) {
        error_pass_on(error, &cause);
    }
    return sandbox;
}

void sandbox_free(Sandbox *sandbox)
{
    fd_close(&sandbox->root);
    if (sandbox->holder > 0) {
        shutdown(sandbox->socket, SHUT_RDWR);
        TEMP_FAILURE_RETRY(waitpid(sandbox->holder, NULL, 0));
    }
    fd_close(&sandbox->socket);
    if (sandbox->layers != NULL) {
        files_remove(sandbox->layers, NULL); /* or else the next sandbox does */
    }
    arena_free(sandbox->arena);
}

const Joining *sandbox_joining(const Sandbox *sandbox)
{
    static const Joining none;
    return sandbox != NULL ? &sandbox->joining : &none;
}

char *sandbox_translate(const Sandbox *sandbox, const char *text)
{
    GString *seen = g_string_new(text);
    for (guint i = 0; sandbox != NULL && i < sandbox->shares->len; i++) {
        const Share *share = &g_array_index(sandbox->shares, Share, i);
        g_string_replace(seen, share->path, share->seen_as, 0);
    }
    return g_string_free(seen, false);
}

Fd sandbox_open(const Sandbox *sandbox, const char *path, int flags)
{
    const struct open_how how = {.flags = (unsigned)(O_PATH | O_CLOEXEC | flags),
                                 .resolve = RESOLVE_IN_ROOT};
    if (sandbox == NULL) {
        return open(path, (int)how.flags);
    }
    Fd fd = -1;
    do { /* it gives up on ".." if anything on the host is renamed meanwhile */
        fd = (Fd)syscall(SYS_openat2, sandbox->root, path, &how, sizeof how);
    } while (fd < 0 && errno == EAGAIN);
    return fd;
}

char *sandbox_find(const Sandbox *sandbox, const char *path)
{
    g_auto(Fd) fd = sandbox_open(sandbox, path, 0);
    g_autofree char *seen = fd_path(fd);
    if (seen == NULL || sandbox == NULL) {
        return g_steal_pointer(&seen);
    }
    for (guint i = 0; i < sandbox->shares->len; i++) {
        const Share *share = &g_array_index(sandbox->shares, Share, i);
        if (files_is_within(seen, share->seen_as)) {
            return g_strconcat(share->path, seen + strlen(share->seen_as), NULL);
        }
    }
    return g_strconcat(sandbox->root_path, seen, NULL);
}

bool sandbox_can_write(const Sandbox *sandbox, const char *folder)
{
    const Place *place = view_place_of(sandbox->places, folder);
    if (place->kind != MOUNT_LAYER || (sandbox->joining.namespaces & CLONE_NEWUSER) == 0) {
        return place->kind != MOUNT_READ_ONLY;
    }
    for (g_autofree char *step = g_strdup(folder); strlen(step) > strlen(place->path);
         *strrchr(step, '/') = '\0') {
        struct stat status;
        if (stat(step, &status) == 0 &&
            (status.st_uid != geteuid() || status.st_gid != getegid())) {
            return false;
        }
    }
    return true;
}

bool sandbox_hides(const Sandbox *sandbox, const char *path)
{
    return view_place_of(sandbox->places, path)->hides;
}

/* An overlay marks a folder that was removed and made again. */
static bool is_remade(const char *folder)
{
    char mark = 0;
    return (lgetxattr(folder, "user.overlay.opaque", &mark, 1) > 0 ||
            lgetxattr(folder, "trusted.overlay.opaque", &mark, 1) > 0) &&
           mark == 'y';
}

WriteKind sandbox_kind_of_new(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) ? WRITE_CREATED_FOLDER
                                                                : WRITE_CREATED;
}

static void list_layer(const char *upper, const char *folder, WriteVisitor visit, void *context)
{
    g_auto(GStrv) names = files_list(upper, NULL);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *copy = g_build_filename(upper, *name, NULL);
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        struct stat now;
        struct stat before;
        if (lstat(copy, &now) != 0) {
            continue;
        }
        const bool is_whiteout = S_ISCHR(now.st_mode) && now.st_rdev == 0;
        if (lstat(path, &before) != 0) {
            is_whiteout ? (void)0 : visit(context, path, sandbox_kind_of_new(copy));
        } else if (is_whiteout || S_ISDIR(now.st_mode) != S_ISDIR(before.st_mode) ||
                   is_remade(copy)) {
            visit(context, path, WRITE_REMOVED);
        } else if (S_ISDIR(now.st_mode) && now.st_mode == before.st_mode) {
            list_layer(copy, path, visit, context);
        } else {
            visit(context, path, WRITE_CHANGED);
        }
    }
}

static void list_made_up(const Sandbox *sandbox, const char *folder, WriteVisitor visit,
                         void *context)
{
    g_autofree char *seen = g_strconcat(sandbox->root_path, folder, NULL);
    g_auto(GStrv) names = files_list(seen, NULL);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        if (view_place_of(sandbox->places, path)->path == folder && access(path, F_OK) != 0) {
            g_autofree char *copy = g_build_filename(seen, *name, NULL);
            visit(context, path, sandbox_kind_of_new(copy));
        }
    }
}

static void list_copy(const Sandbox *sandbox, const char *path, WriteVisitor visit, void *context)
{
    g_autofree char *copy = g_strconcat(sandbox->root_path, path, NULL);
    struct stat now;
    struct stat before;
    if (lstat(copy, &now) != 0) {
        visit(context, path, WRITE_REMOVED);
    } else if (lstat(path, &before) != 0 || now.st_mtim.tv_sec != before.st_mtim.tv_sec ||
               now.st_mtim.tv_nsec != before.st_mtim.tv_nsec) {
        visit(context, path, WRITE_CHANGED);
    }
}

void sandbox_list_writes(const Sandbox *sandbox, WriteVisitor visit, void *context)
{
    for (guint i = 0; i < sandbox->places->len; i++) {
        const Place *place = &g_array_index(sandbox->places, Place, i);
        if (place->is_made_up) {
            list_made_up(sandbox, place->path, visit, context);
        } else if (place->kind == MOUNT_COPY) {
            list_copy(sandbox, place->path, visit, context);
        }
        if (place->kind != MOUNT_LAYER || place->path == NULL) {
            continue;
        }
        g_autofree char *in_memory = g_strdup_printf("/proc/%d/fd/%d/" MEMORY_LAYER,
                                                     sandbox->joining.process, HOLDER_MEMORY_FD, i);
        const bool is_on_disk = *place->texts[TEXT_UPPER] != '\0' && access(in_memory, F_OK) != 0;
        list_layer(is_on_disk ? place->texts[TEXT_UPPER] + strlen(HOST_ROOT) : in_memory,
                   place->path, visit, context);
    }
}
