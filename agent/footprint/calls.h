/* The system calls that reach outside a folder, and what each enters in a ledger. */
#pragma once

#include "footprint/ledger.h"
#include "run/sandbox/interceptor.h"

typedef enum {
    WATCH_NOTHING,
    WATCH_BRIEFLY, /* only what opens, writes or connects, which slows a build little */
    WATCH_CLOSELY,
} WatchDepth;

/* An interceptor that fills the ledger; NULL for WATCH_NOTHING. */
Interceptor *calls_watch(Ledger *ledger, WatchDepth depth);
