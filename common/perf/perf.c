#include "perf/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAGIC "PERFILE2"

enum {
    UNUSED_INODE_BITS_START = 48,
};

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
    const uint64_t allowed = (free_kib * 1024 + limit.rlim_cur / sysconf(_SC_NPROCESSORS_ONLN)) /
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

Profiler *perf_script(int data, int text, GError **error)
{
    g_autofree char *program = find_perf(error);
    /* --force reads a recording of another user's, as any other input can be. */
    const char *const *argv =
        ARGV(program, "script", "--input", "/dev/stdin", "--force", "--ns", "--no-inline",
             "--no-demangle", "--fields", "comm,pid,tid,time,period,event,ip,sym,dso",
             "--show-lost-events", "--show-switch-events");
    return program != NULL ? profiler_start(argv, data, text, error) : NULL;
}

/* The little of perf.data that is handled without perf. */

typedef struct {
    uint64_t offset, size;
} Section;

typedef struct {
    char magic[8];
    uint64_t size, attribute_size;
    Section attributes, data;
} FileHeader;

/* The start of a record of type FORK, COMM or MMAP2. */
typedef struct {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t parent; /* in FORK */
    uint64_t address, length, page_offset;
    uint32_t major, minor;
    uint64_t inode; /* in MMAP2 */
} Record;

typedef struct {
    uint64_t time;
    Record *record;
} TimedRecord;

static bool is_relevant(const struct perf_event_header *header)
{
    switch (header->type) {
    case PERF_RECORD_COMM:
        return (header->misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
    case PERF_RECORD_MMAP2:
        return (header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) == 0 &&
               header->size >= sizeof(Record);
    default:
        return header->type == PERF_RECORD_FORK;
    }
}

static bool is_recording(const uint8_t *file, size_t size)
{
    const FileHeader *header = (const FileHeader *)file;
    return size >= sizeof *header + PERF_ATTR_SIZE_VER0 &&
           memcmp(header->magic, MAGIC, sizeof header->magic) == 0 &&
           header->attributes.offset <= size - PERF_ATTR_SIZE_VER0 && header->data.offset <= size &&
           header->data.size <= size - header->data.offset;
}

/* Steps `offset`, from 0, through a recording's records. */
static bool next_record(const uint8_t *file, uint64_t *offset, struct perf_event_header *header)
{
    const Section data = ((const FileHeader *)file)->data;
    *offset = *offset == 0 ? data.offset : *offset + header->size;
    const uint64_t left = data.offset + data.size - *offset;
    if (left < sizeof *header) {
        return false;
    }
    memcpy(header, file + *offset, sizeof *header);
    return header->size >= sizeof *header && header->size <= left;
}

/* How far before a record's end its time starts; 0 if records have none. */
static size_t time_distance(const uint8_t *file)
{
    struct perf_event_attr event = {0};
    memcpy(&event, file + ((const FileHeader *)file)->attributes.offset, PERF_ATTR_SIZE_VER0);
    const uint64_t last_fields = PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    return event.sample_id_all && (event.sample_type & PERF_SAMPLE_TIME) != 0
               ? sizeof(uint64_t) * (size_t)__builtin_popcountll(event.sample_type & last_fields)
               : 0;
}

static int by_time(const void *left, const void *right)
{
    const TimedRecord *a = left;
    const TimedRecord *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

/* The file holds them core by core. */
static GArray *records_in_order(uint8_t *file, size_t distance)
{
    GArray *records = g_array_new(FALSE, FALSE, sizeof(TimedRecord));
    struct perf_event_header header;
    for (uint64_t offset = 0; next_record(file, &offset, &header);) {
        if (is_relevant(&header) && header.size >= 2 * sizeof header + distance &&
            offset % sizeof(uint64_t) == 0) {
            TimedRecord timed = {.record = (Record *)(file + offset)};
            memcpy(&timed.time, file + offset + header.size - distance, sizeof timed.time);
            g_array_append_val(records, timed);
        }
    }
    g_array_sort(records, by_time);
    return records;
}

static void count_execs(const GArray *records)
{
    g_autoptr(GHashTable) execs = g_hash_table_new(NULL, NULL); /* by pid, with its ancestors' */
    for (unsigned i = 0; i < records->len; i++) {
        Record *record = g_array_index(records, TimedRecord, i).record;
        const uint32_t type = record->header.type;
        const uint32_t source = type == PERF_RECORD_FORK ? record->parent : record->pid;
        const unsigned count =
            GPOINTER_TO_UINT(g_hash_table_lookup(execs, GUINT_TO_POINTER(source)));
        if (type == PERF_RECORD_MMAP2) {
            record->inode ^= record->inode != 0 ? (uint64_t)count << UNUSED_INODE_BITS_START : 0;
        } else {
            g_hash_table_insert(execs, GUINT_TO_POINTER(record->pid),
                                GUINT_TO_POINTER(count + (type == PERF_RECORD_COMM)));
        }
    }
}

/* Mends the file for perf's DWARF unwinder. perf 6.1 keeps a process's mappings across exec, and
 * takes a library's lowest mapping for its base. So whenever a shell's libc lay below that of the
 * program that it became, which is half of the time, every stack ends in libc.
 *
 * What was mapped after each exec gets another inode number here, by which perf tells it from
 * what came before. A file of an unknown layout stays as it is. */
bool perf_complete(Perf *perf, const char *path, GError **error)
{
    if (!perf_stop(perf, error)) {
        return false;
    }
    g_auto(Fd) fd = open(path, O_RDWR | O_CLOEXEC);
    const off_t size = fd >= 0 ? lseek(fd, 0, SEEK_END) : -1;
    uint8_t *file =
        size > 0 ? mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
    if (file == MAP_FAILED) {
        return error_set_errno(error, "perf left no usable %s", path);
    }
    const size_t distance = is_recording(file, (size_t)size) ? time_distance(file) : 0;
    if (distance > 0) {
        g_autoptr(GArray) records = records_in_order(file, distance);
        count_execs(records);
    }
    munmap(file, (size_t)size);
    return true;
}

bool perf_file_is_empty(const char *path)
{
    g_autoptr(GMappedFile) mapping = g_mapped_file_new(path, FALSE, NULL);
    const uint8_t *file = mapping != NULL ? (uint8_t *)g_mapped_file_get_contents(mapping) : NULL;
    if (file == NULL || !is_recording(file, g_mapped_file_get_length(mapping))) {
        return false;
    }
    struct perf_event_header header;
    for (uint64_t offset = 0; next_record(file, &offset, &header);) {
        if (header.type == PERF_RECORD_SAMPLE) {
            return false;
        }
    }
    return true;
}
