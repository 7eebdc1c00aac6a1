/* Private to the uftrace reader: streams every thread's file through a replay, files in parallel.
 */
#pragma once

#include "profile/formats/uftrace/replay.h"
#include "profile/formats/uftrace/resolver.h"

typedef enum {
    SCAN_WHOLE,
    SCAN_CUT_SHORT, /* ends inside a record */
    SCAN_DAMAGED,   /* goes on with something that is no record */
    SCAN_UNREADABLE,
} ScanEnding;

typedef struct {
    const Task *task;
    Replayed replayed;
    ScanEnding ending;
    uint64_t size, used; /* bytes */
} Scan;

/* An array of Scan, one for each recorded task, in their order. Fails if the tree is too large. */
GArray *scan_files(const Recording *recording, const Tasks *tasks, Resolver *resolver,
                   uint64_t min_time_ns, GError **error);
