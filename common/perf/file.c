#include "perf/file.h"

#include "base/files.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAGIC "PERFILE2"

enum {
    UNUSED_INODE_BITS_START = 48,
};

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

bool perf_file_mend(const char *path, GError **error)
{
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
