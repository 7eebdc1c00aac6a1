/* The kernel's records, as perf_event_open(2) lays them out. */
#include "perf/cursor.h"
#include "perf/data.h"

#define WORD sizeof(uint64_t)

/* Newer than some headers. */
#define FORMAT_LOST (1U << 4)
#define BRANCH_COUNTERS (1U << 19)

/* What ends a record that is no sample. */
#define TRAILER                                                                                    \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |                 \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static size_t count_bits(uint64_t bits)
{
    size_t count = 0;
    for (; bits != 0; bits &= bits - 1) {
        count++;
    }
    return count;
}

static uint64_t take_if(Cursor *in, uint64_t is_present)
{
    return is_present != 0 ? cursor_u64(in) : 0;
}

/* All events of a file have their id in one place. perf's own records have none. */
static const PerfEvent *find_event(const PerfData *data, uint32_t type, Span body)
{
    const PerfEvent *first = data->events->pdata[0];
    const uint64_t fields = first->settings.sample_type;
    if (data->events->len == 1 || (fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) == 0) {
        return first;
    }
    const uint64_t beside = type == PERF_RECORD_SAMPLE ? PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                             PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
                                                       : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    const size_t distance = (fields & PERF_SAMPLE_IDENTIFIER) ? 0 : count_bits(fields & beside);
    const size_t words = perf_word_count(body);
    if (distance >= words) {
        return first;
    }
    const uint64_t id =
        perf_word(body, type == PERF_RECORD_SAMPLE ? distance : words - 1 - distance);
    return g_hash_table_lookup(data->events_by_id, GSIZE_TO_POINTER(id)) ?: first;
}

static void take_task(Cursor *in, PerfRecord *record)
{
    record->pid = cursor_u32(in);
    record->tid = cursor_u32(in);
}

static void take_task_and_time(Cursor *in, uint64_t fields, PerfRecord *record)
{
    if (fields & PERF_SAMPLE_TID) {
        take_task(in, record);
    }
    record->time = take_if(in, fields & PERF_SAMPLE_TIME);
}

static void skip_counts(Cursor *in, uint64_t format)
{
    const uint64_t count = (format & PERF_FORMAT_GROUP) ? cursor_u64(in) : 1;
    cursor_take(
        in, count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)),
        WORD);
    cursor_take(in, count, WORD * (1 + count_bits(format & (PERF_FORMAT_ID | FORMAT_LOST))));
}

static Span take_branches(Cursor *in, uint64_t kinds)
{
    const uint64_t count = cursor_u64(in);
    take_if(in, kinds & PERF_SAMPLE_BRANCH_HW_INDEX);
    const Span branches = cursor_take(in, count, 3 * WORD);
    cursor_take(in, (kinds & BRANCH_COUNTERS) ? count : 0, WORD);
    return (kinds & PERF_SAMPLE_BRANCH_CALL_STACK) ? branches : (Span){0};
}

static void take_sample(Cursor *in, PerfRecord *record)
{
    const struct perf_event_attr *settings = &record->event->settings;
    const uint64_t fields = settings->sample_type;
    PerfSample *sample = &record->sample;
    take_if(in, fields & PERF_SAMPLE_IDENTIFIER);
    sample->address = take_if(in, fields & PERF_SAMPLE_IP);
    take_task_and_time(in, fields, record);
    cursor_take(in,
                count_bits(fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                     PERF_SAMPLE_CPU)),
                WORD);
    sample->period = (fields & PERF_SAMPLE_PERIOD) ? cursor_u64(in) : settings->sample_period;
    if (fields & PERF_SAMPLE_READ) {
        skip_counts(in, settings->read_format);
    }
    sample->chain = cursor_take(in, take_if(in, fields & PERF_SAMPLE_CALLCHAIN), WORD);
    if (fields & PERF_SAMPLE_RAW) {
        cursor_take(in, cursor_u32(in), 1);
    }
    if (fields & PERF_SAMPLE_BRANCH_STACK) {
        sample->branches = take_branches(in, settings->branch_sample_type);
    }
    const uint64_t abi = take_if(in, fields & PERF_SAMPLE_REGS_USER);
    if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
        const Span registers = cursor_take(in, count_bits(settings->sample_regs_user), WORD);
        sample->registers = abi == PERF_SAMPLE_REGS_ABI_64 ? registers : (Span){0};
    }
    const Span room = cursor_take(in, take_if(in, fields & PERF_SAMPLE_STACK_USER), 1);
    const uint64_t used = take_if(in, span_length(room));
    sample->stack = (Span){room.start, room.start + MIN(used, span_length(room))};
}

static void take_mapping(Cursor *in, PerfRecord *record)
{
    PerfMapping *mapping = &record->mapping;
    take_task(in, record);
    mapping->start = cursor_u64(in);
    mapping->length = cursor_u64(in);
    mapping->offset = cursor_u64(in);
    if (record->type == PERF_RECORD_MMAP2) {
        Cursor file = {cursor_take(in, 4, WORD), false};
        if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
            mapping->build_id = cursor_take(&file, cursor_u32(&file) & 0xff, 1);
        } else {
            cursor_u64(&file); /* the device */
            mapping->inode = cursor_u64(&file);
        }
    }
    mapping->path = cursor_text(in->rest);
    record->type = PERF_RECORD_MMAP;
}

static void take_other(Cursor *in, PerfRecord *record)
{
    const struct perf_event_attr *settings = &record->event->settings;
    const size_t length =
        settings->sample_id_all * count_bits(settings->sample_type & TRAILER) * WORD;
    if (length <= span_length(in->rest)) {
        Cursor trailer = {{in->rest.end - length, in->rest.end}, false};
        take_task_and_time(&trailer, settings->sample_type, record);
    }
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        take_mapping(in, record);
        break;
    case PERF_RECORD_COMM:
        take_task(in, record);
        record->name = cursor_text(in->rest);
        break;
    case PERF_RECORD_FORK:
        record->pid = cursor_u32(in);
        record->parent.pid = cursor_u32(in);
        record->tid = cursor_u32(in);
        record->parent.tid = cursor_u32(in);
        break;
    case PERF_RECORD_LOST:
        cursor_u64(in);
        record->lost = cursor_u64(in);
        break;
    default:
        break;
    }
}

void perf_record_parse(const PerfData *data, Span bytes, PerfRecord *record)
{
    Cursor in = {bytes, false};
    memset(record, 0, sizeof *record);
    record->type = cursor_u32(&in);
    record->misc = (uint16_t)cursor_u32(&in);
    record->event = find_event(data, record->type, in.rest);
    (record->type == PERF_RECORD_SAMPLE ? take_sample : take_other)(&in, record);
    record->type = in.is_short ? 0 : record->type;
}
