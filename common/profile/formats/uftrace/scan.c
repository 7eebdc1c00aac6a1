#include "profile/formats/uftrace/scan.h"

#include "base/files.h"
#include "profile/formats/uftrace/payloads.h"
#include "profile/tree.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* Small enough to stay in a core's cache between the kernel's copy and our pass. */
#define BUFFER_SIZE (192 * 1024)

/* The slow path sees at least this much, where the file has it: a record, its payload, the next. */
#define LOOKAHEAD (UINT16_MAX + 64)

/* uftrace's own limit on the arguments of a call is 1 kB. */
#define MAX_ARGUMENT_BYTES 4096

#define MAX_SCANNERS 16

typedef struct {
    const Recording *recording;
    Resolver *resolver;
    const PayloadRules *rules;
    ReplayLimits limits;
    GPtrArray *queue; /* of Scan *, the largest file first */
    atomic_uint next;
} ScanQueue;

typedef struct {
    ScanQueue *shared;
    Scan *scan;
    Replay *replay;
    GHashTable *fields[2]; /* a key to the fields of its arguments; of its return value */
    Fd fd;
    uint8_t *buffer;
    const uint8_t *at, *end;
    uint64_t offset; /* in the file, of `end` */
    bool drained;
} Scanner;

static bool is_too_large(ScanQueue *shared)
{
    return atomic_load_explicit(&shared->limits.contexts, memory_order_relaxed) > PROFILE_MAX_NODES;
}

static size_t bytes_held(const Scanner *scanner)
{
    return scanner->end - scanner->at;
}

static void hold_at_least(Scanner *scanner, size_t wanted)
{
    while (bytes_held(scanner) < wanted && !scanner->drained) {
        size_t held = bytes_held(scanner);
        memmove(scanner->buffer, scanner->at, held);
        ssize_t got = read(scanner->fd, scanner->buffer + held, BUFFER_SIZE - held);
        if (got < 0 && errno != EINTR) {
            scanner->scan->ending = SCAN_UNREADABLE;
        }
        scanner->drained = got == 0 || scanner->scan->ending == SCAN_UNREADABLE;
        scanner->at = scanner->buffer;
        scanner->end = scanner->buffer + held + MAX(got, 0);
        scanner->offset += MAX(got, 0);
    }
}

/* Whether a payload of `size` would be followed by a likely record, or by the end of the file. */
static bool ends_well(const Scanner *scanner, size_t size)
{
    if (size + sizeof(Record) > bytes_held(scanner)) {
        return scanner->drained && size <= bytes_held(scanner);
    }
    return replay_expects(scanner->replay, *(const Record *)(scanner->at + size));
}

static const GArray *fields_of(Scanner *scanner, uint64_t key, bool is_return)
{
    GArray *fields = g_hash_table_lookup(scanner->fields[is_return], GSIZE_TO_POINTER(key));
    if (fields == NULL) {
        Resolved function = resolver_find(scanner->shared->resolver, scanner->scan->task->pid,
                                          replay_time_of(scanner->replay, key), KEY_ADDRESS(key));
        fields = payload_rules_fields(scanner->shared->rules, function, is_return);
        g_hash_table_insert(scanner->fields[is_return], GSIZE_TO_POINTER(key), fields);
    }
    return fields;
}

/* The rules rest on uftrace's own way of demangling. Where they fail, the next record is sought. */
static size_t call_payload_size(Scanner *scanner, uint64_t key, bool is_return)
{
    size_t size =
        payload_size(fields_of(scanner, key, is_return), scanner->at, bytes_held(scanner));
    if (ends_well(scanner, size)) {
        return size;
    }
    for (size_t guess = 0; guess <= MAX_ARGUMENT_BYTES; guess += 8) {
        if (guess + sizeof(Record) <= bytes_held(scanner) && ends_well(scanner, guess)) {
            return guess;
        }
    }
    return size;
}

static size_t event_payload_size(const Scanner *scanner)
{
    size_t length = bytes_held(scanner) >= 2 ? scanner->at[0] | scanner->at[1] << 8 : 0;
    return (2 + length + 7) / 8 * 8;
}

/* Takes one record that the fast path would not, with its payload. */
static ScanEnding take_record(Scanner *scanner)
{
    Record record = *(const Record *)scanner->at;
    if (!RECORD_IS_SOUND(record.word)) {
        return SCAN_DAMAGED;
    }
    scanner->at += sizeof record;
    uint64_t key = replay_step(scanner->replay, record);
    RecordType type = RECORD_TYPE(record.word);
    if ((record.word & RECORD_MORE) == 0 || type == RECORD_LOST) {
        return SCAN_WHOLE;
    }
    hold_at_least(scanner, LOOKAHEAD);
    size_t size = type == RECORD_EVENT ? event_payload_size(scanner)
                                       : call_payload_size(scanner, key, type == RECORD_EXIT);
    if (size > bytes_held(scanner)) {
        return scanner->drained ? SCAN_CUT_SHORT : SCAN_DAMAGED;
    }
    scanner->at += size;
    return SCAN_WHOLE;
}

static void take_records(Scanner *scanner)
{
    Scan *scan = scanner->scan;
    while (scan->ending == SCAN_WHOLE && !is_too_large(scanner->shared)) {
        hold_at_least(scanner, sizeof(Record));
        const Record *first = (const Record *)scanner->at;
        const Record *end = first + bytes_held(scanner) / sizeof(Record);
        if (first == end) {
            scan->ending = bytes_held(scanner) > 0 ? SCAN_CUT_SHORT : scan->ending;
            return;
        }
        const Record *stop = replay_run(scanner->replay, first, end);
        scanner->at = (const uint8_t *)stop;
        ScanEnding ending = stop < end ? take_record(scanner) : SCAN_WHOLE;
        scan->ending = MAX(scan->ending, ending);
    }
}

static Fd open_calls(const Recording *recording, const Task *task)
{
    g_autofree char *name = g_strdup_printf("%u.dat", task->tid);
    return recording_open_file(recording, name);
}

static void scan_file(ScanQueue *shared, Scan *scan, uint8_t *buffer)
{
    g_auto(Fd) fd = open_calls(shared->recording, scan->task);
    g_autoptr(GHashTable) arguments =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) returns = g_hash_table_new_similar(arguments);
    Scanner scanner = {
        .shared = shared,
        .scan = scan,
        .replay = replay_new(scan->task, &shared->limits),
        .fields = {arguments, returns},
        .fd = fd,
        .at = buffer,
        .end = buffer,
    };
    scanner.buffer = buffer;
    take_records(&scanner);
    scan->used = scanner.offset - bytes_held(&scanner);
    scan->replayed = replay_finish(scanner.replay, scan->ending == SCAN_WHOLE);
}

static gpointer work_through(gpointer context)
{
    ScanQueue *shared = context;
    uint8_t *buffer = g_aligned_alloc(1, BUFFER_SIZE, 4096);
    for (unsigned i; (i = atomic_fetch_add(&shared->next, 1)) < shared->queue->len;) {
        scan_file(shared, shared->queue->pdata[i], buffer);
    }
    g_aligned_free(buffer);
    return NULL;
}

static void run_job(ScanQueue *shared)
{
    unsigned count = MIN(MIN(g_get_num_processors(), MAX_SCANNERS), shared->queue->len);
    GThread *others[MAX_SCANNERS] = {0};
    for (unsigned i = 1; i < count; i++) {
        others[i] = g_thread_try_new("scan", work_through, shared, NULL);
    }
    work_through(shared);
    for (unsigned i = 1; i < count; i++) {
        g_clear_pointer(&others[i], g_thread_join);
    }
}

static int compare_sizes(gconstpointer left, gconstpointer right)
{
    const Scan *a = *(const Scan *const *)left;
    const Scan *b = *(const Scan *const *)right;
    return (a->size < b->size) - (a->size > b->size);
}

static void scan_clear(gpointer pointer)
{
    replayed_clear(&((Scan *)pointer)->replayed);
}

GArray *scan_files(const Recording *recording, const Tasks *tasks, Resolver *resolver,
                   uint64_t min_time_ns, GError **error)
{
    g_autoptr(GArray) scans = g_array_new(false, true, sizeof(Scan));
    g_array_set_clear_func(scans, scan_clear);
    g_array_set_size(scans, tasks->recorded->len);
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    for (unsigned i = 0; i < scans->len; i++) {
        Scan *scan = &g_array_index(scans, Scan, i);
        scan->task = tasks->recorded->pdata[i];
        g_auto(Fd) fd = open_calls(recording, scan->task);
        struct stat status;
        scan->size = fd >= 0 && fstat(fd, &status) == 0 ? status.st_size : 0;
        g_ptr_array_add(queue, scan);
    }
    g_ptr_array_sort(queue, compare_sizes);

    const PayloadRules *rules = payload_rules_new(recording);
    ScanQueue shared = {recording, resolver, rules, {min_time_ns, recording->max_depth, 0},
                        queue,     0};
    run_job(&shared);
    if (is_too_large(&shared)) {
        call_tree_refuse_size(error);
        return NULL;
    }
    return g_steal_pointer(&scans);
}
