/* The file that `perf record` writes, also to a pipe or with -z: what it says of the recording, and
 * its records in order of time. Safe on any bytes. */
#pragma once

#include "base/arena.h"
#include "base/stream.h"

#include <linux/perf_event.h>

#define PERF_DATA_MAGIC "PERFILE2"

typedef struct {
    struct perf_event_attr settings;
    const char *name; /* "cpu-clock:u" */
} PerfEvent;

typedef struct {
    const char *machine, *release; /* as uname gives them; NULL if the file does not say */
    GHashTable *build_ids;         /* a module's path to its id in hex */
    bool is_cut;                   /* it ends early, or perf was killed */
    size_t record_count;

    /* Private. */
    Arena *arena;
    GPtrArray *events;
    GHashTable *events_by_id;
    GArray *records;
} PerfData;

/* Fails with ERROR_INPUT. */
PerfData *perf_data_open(Arena *arena, InStream *input, GError **error);

/* Lists are of 64-bit words, for perf_word. What was not recorded is empty. */
typedef struct {
    uint64_t address, period;
    Span chain;     /* addresses, leaf first, with a PERF_CONTEXT_ before each side's */
    Span branches;  /* the processor's own call stack: from, to and flags for each call */
    Span registers; /* the program's, one for each bit of sample_regs_user */
    Span stack;     /* bytes, from its stack pointer up */
} PerfSample;

typedef struct {
    uint64_t start, length, offset, inode;
    Span path;
    Span build_id; /* bytes */
} PerfMapping;

typedef struct {
    uint32_t type; /* PERF_RECORD_..., with PERF_RECORD_MMAP for both kinds; 0 if it is damaged */
    uint16_t misc;
    const PerfEvent *event;
    uint32_t pid, tid;
    uint64_t time;

    union {
        PerfSample sample;
        PerfMapping mapping;
        Span name; /* of PERF_RECORD_COMM */
        struct {
            uint32_t pid, tid;
        } parent; /* of PERF_RECORD_FORK */
        uint64_t lost;
    };
} PerfRecord;

void perf_data_record(const PerfData *data, size_t index, PerfRecord *record);

static inline uint64_t perf_word(Span words, size_t index)
{
    uint64_t word = 0;
    memcpy(&word, words.start + index * sizeof word, sizeof word);
    return word;
}

static inline size_t perf_word_count(Span words)
{
    return span_length(words) / sizeof(uint64_t);
}

/* For data.c: reads a whole record of the kernel's. */
void perf_record_parse(const PerfData *data, Span bytes, PerfRecord *record);
