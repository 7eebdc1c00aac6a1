#include "perf/perf.h"

#include "perf/data.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* perf runs `cat` as its command, once its events are on. So an echo through `line` says that it
 * is ready, and closing the line ends it. */
struct Perf {
    Profiler *tool;
    Fd line;
};

static char *find_perf(GError **error)
{
    return profiler_find("perf", "linux-perf", error);
}

/* 0 or an errno. The event counts nothing. Whether all of a machine may be watched follows from
 * the setting, unless this user is one to whom it does not apply. */
static int try_scope(pid_t pid, PerfScope scope, int paranoia)
{
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = true,
        .exclude_kernel = scope == PERF_SCOPE_USER,
        .exclude_hv = true,
        .namespaces = scope == PERF_SCOPE_MACHINE && paranoia > 0, /* needs CAP_PERFMON */
    };
    g_auto(Fd) fd = (int)syscall(SYS_perf_event_open, &event, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd >= 0 ? 0 : errno;
}

bool perf_check(pid_t pid, PerfScope scope, GError **error)
{
    static const struct {
        const char *subject;
        int paranoia;
    } scopes[] = {
        [PERF_SCOPE_USER] = {"a program", 2},
        [PERF_SCOPE_KERNEL] = {"the kernel", 1},
        [PERF_SCOPE_MACHINE] = {"whole cores", 0},
    };
    g_autofree char *perf = find_perf(error);
    if (perf == NULL) {
        return false;
    }
    const int paranoia = files_read_setting("/proc/sys/kernel/perf_event_paranoid", 0);
    if (try_scope(0, scope, paranoia) == 0) {
        return try_scope(pid, scope, paranoia) != EACCES ||
               error_set(error, ERROR_FAILED,
                         "perf may not watch process %d, which is privileged or another user's. "
                         "Run perfctl as that user, or as root",
                         pid);
    }
    if (paranoia > scopes[scope].paranoia && geteuid() != 0) {
        return error_set(error, ERROR_FAILED,
                         "perf may not watch %s for this user. Run perfctl as root, or allow it "
                         "with `sudo sysctl kernel.perf_event_paranoid=%d` (it is %d)",
                         scopes[scope].subject, scopes[scope].paranoia, paranoia);
    }
    return error_set(error, ERROR_FAILED,
                     "perf may not watch %s here. In a container, allow perf_event_open (docker "
                     "run --cap-add PERFMON)",
                     scopes[scope].subject);
}

unsigned perf_buffer_pages(unsigned wanted)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    const uint64_t free_kib = files_read_setting("/proc/sys/kernel/perf_event_mlock_kb", 0);
    /* Not their sum: another perf of this user may have taken what is free. */
    const uint64_t allowed = MAX(free_kib * 1024, limit.rlim_cur / sysconf(_SC_NPROCESSORS_ONLN)) /
                             (uint64_t)sysconf(_SC_PAGESIZE);
    const bool is_bound = geteuid() != 0 && limit.rlim_cur != RLIM_INFINITY;
    /* Each buffer has one more page, for its heading. */
    while (is_bound && wanted > 1 && wanted + 1 > allowed) {
        wanted /= 2;
    }
    return wanted;
}

static Perf *perf_start(const char *const *arguments, const char *const *options, GError **error)
{
    g_autofree char *program = find_perf(error);
    int ends[2];
    if (program == NULL || (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 &&
                            !error_set_errno(error, "cannot start perf"))) {
        return NULL;
    }
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, program);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_strv_builder_addv(builder, (const char **)options);
    g_strv_builder_add_many(builder, "--", "cat", NULL);
    g_auto(GStrv) argv = g_strv_builder_end(builder);

    g_autoptr(Perf) perf = g_new0(Perf, 1);
    perf->line = ends[0];
    perf->tool = profiler_start((const char *const *)argv, ends[1], ends[1], error);
    close(ends[1]);
    if (perf->tool == NULL) {
        return NULL;
    }
    char echo = 1;
    send(perf->line, "", 1, MSG_NOSIGNAL);
    while (echo != '\0' && recv(perf->line, &echo, 1, 0) == 1) {
    }
    return echo == '\0' || perf_stop(perf, error) ? g_steal_pointer(&perf) : NULL;
}

bool perf_stop(Perf *perf, GError **error)
{
    if (perf->line < 0) {
        return true;
    }
    shutdown(perf->line, SHUT_WR);
    g_autofree char *said = NULL;
    const int status = profiler_finish(perf->tool, -1, &said);
    fd_close(&perf->line);
    /* When the process ends first, perf ends `cat`, and then itself by the same signal. */
    if (status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM)) {
        return true;
    }
    const char *usage = strstr(said, "\n Usage: perf");
    if (usage != NULL) {
        said[usage - said] = '\0';
    }
    return error_set(error, usage != NULL ? ERROR_INPUT : ERROR_FAILED, "perf failed:\n%s",
                     g_strchomp(said));
}

void perf_free(Perf *perf)
{
    if (perf != NULL) {
        fd_close(&perf->line);
        profiler_free(perf->tool);
        g_free(perf);
    }
}

Perf *perf_record(const char *pids, const char *const *options, const char *path, GError **error)
{
    return perf_start(ARGV("record", "--no-buildid", "--no-buildid-cache", "--no-bpf-event", "-o",
                           path, "-p", pids),
                      options, error);
}

Perf *perf_stat(pid_t pid, bool per_core, const char *events, const char *path, GError **error)
{
    g_autofree char *id = g_strdup_printf("%d", pid);
    return perf_start(ARGV("stat", "-x,", "-o", path, "-e", events),
                      per_core ? ARGV("-a", "--per-core") : ARGV("-p", id), error);
}

bool perf_file_is_empty(const char *path)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(InStream) input = stream_open(path, NULL);
    const PerfData *data = input != NULL ? perf_data_open(arena, input, NULL) : NULL;
    PerfRecord record = {0};
    for (size_t i = 0; data != NULL && i < data->record_count && record.type != PERF_RECORD_SAMPLE;
         i++) {
        perf_data_record(data, i, &record);
    }
    return data != NULL && !data->is_cut && record.type != PERF_RECORD_SAMPLE;
}
