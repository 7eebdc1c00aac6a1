#include "profile/formats/uftrace/kernel_events.h"

#include "base/files.h"

#include <linux/perf_event.h>
#include <string.h>
#include <unistd.h>

#define PERF_TRAILER_SIZE 16

static uint32_t u32_at(const char *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static uint64_t u64_at(const char *bytes)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static MomentKind switch_kind(uint16_t misc)
{
    if ((misc & PERF_RECORD_MISC_SWITCH_OUT) == 0) {
        return MOMENT_RESUMED;
    }
    return (misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0 ? MOMENT_PREEMPTED : MOMENT_IDLE;
}

static Task *note_alive(Tasks *tasks, uint32_t tid, uint64_t time)
{
    Task *task = tasks_add(tasks, tid);
    task->last_time = MAX(task->last_time, time);
    return task;
}

static void parse_perf_record(Tasks *tasks, struct perf_event_header header, const char *body)
{
    size_t size = header.size - sizeof header;
    if (header.type == PERF_RECORD_SWITCH && size >= PERF_TRAILER_SIZE) {
        Moment moment = {.time = u64_at(body + 8), .kind = switch_kind(header.misc)};
        g_array_append_val(note_alive(tasks, u32_at(body + 4), moment.time)->moments, moment);
    } else if (header.type == PERF_RECORD_COMM && size > 8 + PERF_TRAILER_SIZE) {
        uint64_t time = u64_at(body + size - 8);
        Task *task = note_alive(tasks, u32_at(body + 4), time);
        if (time >= task->name_time) {
            g_free(task->name);
            task->name = g_strndup(body + 8, size - 8 - PERF_TRAILER_SIZE);
            task->name_time = time;
        }
    } else if ((header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT) && size >= 24) {
        Task *task = note_alive(tasks, u32_at(body + 8), u64_at(body + 16));
        if (header.type == PERF_RECORD_FORK && task->parent_pid != 0) {
            task->parent_tid = u32_at(body + 12);
            task->fork_time = u64_at(body + 16);
        }
    } else if (header.type == PERF_RECORD_LOST && size >= 16) {
        tasks->lost_switches += u64_at(body + 8);
    }
}

bool kernel_events_read(Tasks *tasks, const Recording *recording, const char *name)
{
    enum {
        CAPACITY = 2 * UINT16_MAX
    };
    g_auto(Fd) fd = recording_open_file(recording, name);
    g_autofree char *buffer = g_malloc(CAPACITY);
    size_t held = 0;
    for (ssize_t got; fd >= 0 && (got = read(fd, buffer + held, CAPACITY - held)) > 0;) {
        held += (size_t)got;
        size_t at = 0;
        for (struct perf_event_header header; at + sizeof header <= held; at += header.size) {
            memcpy(&header, buffer + at, sizeof header);
            if (header.size < sizeof header) {
                return false;
            }
            if (at + header.size > held) {
                break;
            }
            parse_perf_record(tasks, header, buffer + at + sizeof header);
        }
        held -= at;
        memmove(buffer, buffer + at, held);
    }
    return fd >= 0 && held == 0;
}
