/* Which agent gets which queued task. Pure: no socket, SQL or clock. */
#pragma once

#include "dispatch/fleet/lease.h"

/* An agent, connected or not. */
typedef struct {
    const Host *host;
    bool present;
    bool idle;
    bool left;
    uint64_t silent_ns;
    const char *session;  /* whose task it holds, or NULL */
    uint64_t measured_at; /* when it was last given a measurement */
} Seat;

typedef enum {
    PLACEMENT_WAIT,
    PLACEMENT_GIVE,
    PLACEMENT_LOSE_MEASURE_HOST, /* the session's is gone, and another can serve */
} PlacementKind;

typedef struct {
    PlacementKind kind;
    const QueuedTask *task;
    size_t seat;             /* who is given it */
    bool pins_changed;       /* by giving it */
    const char *waiting_for; /* NULL if only for its turn */
} Placement;

typedef struct {
    const GArray *tasks; /* of QueuedTask; their pins are updated */
    Seat *seats;         /* those that are given a task stop being idle */
    size_t seat_count;
    GHashTable *served_at; /* a uint64_t by session: when it was last given a task */
    const Timeouts *timeouts;
} Floor;

/* An array of Placement, which the arena owns. A task may be left out if its session loses its
 * measure host. `*again_ns` is how soon time alone may change the answer, or UINT64_MAX. */
const GArray *placement_decide(const Floor *floor, Arena *arena, uint64_t *again_ns);
