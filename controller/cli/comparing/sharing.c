#include "cli/comparing/sharing.h"

#include "base/text/text.h"
#include "run/process/procfs.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* Nothing lasts in these. */
#define STATELESS "^/dev/(null|zero|tty|u?random|std(out|err)|fd/[12])$"

static const int TRAPPED[] = {
#ifdef SYS_open
    SYS_creat,     SYS_mkdir,    SYS_unlink,    SYS_rmdir,    SYS_rename,         SYS_link,
    SYS_symlink,
#endif
    SYS_openat2,   SYS_mkdirat,  SYS_unlinkat,  SYS_renameat, SYS_renameat2,      SYS_linkat,
    SYS_symlinkat, SYS_truncate, SYS_utimensat, SYS_flock,    SYS_bind,           SYS_connect,
    SYS_shmget,    SYS_semget,   SYS_msgget,    SYS_mq_open,  SYS_io_uring_setup, SYS_execve};

static void read_memory(const Call *call, size_t argument, void *data, size_t size)
{
    g_auto(Fd) memory = procfs_open_memory(call->thread);
    G_GNUC_UNUSED const ssize_t length =
        pread(memory, data, size, (off_t)call->arguments[argument]);
}

/* The path is the argument `first`. */
static const char *judge_open(Arena *arena, const Call *call, size_t first)
{
    char path[PATH_MAX] = "";
    read_memory(call, first, path, sizeof path - 1);
    g_autofree char *name = text_one_line(path);
    return text_matches(STATELESS, name) ? NULL : arena_printf(arena, "writes %s", name);
}

/* The C library tries the socket of a name cache that most hosts do not have. */
static bool leads_nowhere(const Call *call)
{
    struct sockaddr_un address = {0};
    read_memory(call, 1, &address, sizeof address - 1);
    return address.sun_family == AF_UNIX && *address.sun_path == '/' &&
           access(address.sun_path, F_OK) != 0;
}

static const char *judge(Arena *arena, const Call *call)
{
    switch (call->number) {
#ifdef SYS_open
    case SYS_open:
        return judge_open(arena, call, 0);
#endif
    case SYS_openat:
        return judge_open(arena, call, 1);
    case SYS_connect:
        return leads_nowhere(call) ? NULL : "makes a connection";
    case CALL_OF_FOREIGNER:
        return "is a 32-bit program, which cannot be watched";
    default:
        return "changes files, or takes a lock or an address";
    }
}

static bool starts_setuid(const Call *call)
{
    char path[PATH_MAX] = "";
    struct stat status;
    read_memory(call, 0, path, sizeof path - 1);
    return stat(path, &status) == 0 && (status.st_mode & S_ISUID) != 0 &&
           status.st_uid != geteuid();
}

static void visit(void *context, const Call *call)
{
    Sharing *sharing = context;
    sharing->has_seen = true;
    if (call->number != SYS_execve) {
        sharing->finding = sharing->finding ?: judge(sharing->arena, call);
    } else if (starts_setuid(call)) {
        sharing->has_run_setuid = true;
        sharing->finding = "runs as another user";
    }
}

Interceptor *sharing_watch(Sharing *sharing)
{
    g_autoptr(GArray) traps = g_array_new(false, false, sizeof(Trap));
    /* perf-runner must be able to read /proc, and so end the command, after we have died. */
    const uint32_t reading = ~(uint32_t)(O_ACCMODE | O_CREAT);
#ifdef SYS_open
    g_array_append_vals(traps, &(Trap){SYS_open, 1, reading}, 1);
#endif
    g_array_append_vals(traps, &(Trap){SYS_openat, 2, reading}, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(TRAPPED); i++) {
        g_array_append_vals(traps, &(Trap){.number = TRAPPED[i]}, 1);
    }
    return interceptor_new(traps, visit, sharing);
}
