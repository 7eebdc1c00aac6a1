/* What to do about one agent, from the row that it holds, what it last said, and the time.
 * Pure: no socket, SQL or clock. Every message that it asks for is safe to lose or to repeat. */
#pragma once

#include "store/fleet/schedule.h"

typedef struct {
    uint64_t lease_ns;   /* an agent that is silent for this long loses its task */
    uint64_t give_up_ns; /* and after this long, its sessions may move to another measure host */
} Timeouts;

#define TIMEOUTS_DEFAULT ((Timeouts){UINT64_C(40000000000), UINT64_C(300000000000)})

/* One attempt at one task; id 0 for none. */
typedef struct {
    uint64_t id;
    uint32_t attempt;
} AttemptId;

bool attempt_id_equal(AttemptId a, AttemptId b);

/* What a status says. */
typedef struct {
    uint64_t instance;
    uint64_t sequence;
    AttemptId works_on;
    bool leaving;
} AgentWord;

typedef enum {
    LEASE_WAIT,
    LEASE_OFFER,     /* it is idle, and may be given a task */
    LEASE_SEND_TASK, /* the one that it holds */
    LEASE_SEND_STOP, /* for what it works on */
    LEASE_RETURN,    /* its task goes back to the queue, through no fault of the task's */
    LEASE_LOSE,      /* it died or fell silent with its task */
} LeaseAction;

/* All zero but `heard_at`, for an agent that this controller has not heard from. */
typedef struct {
    AttemptId held;         /* its running row */
    uint64_t held_instance; /* the process that was given that */
    bool stopping;
    bool never_sent; /* it cannot know of that row */

    bool was_heard;
    AgentWord word;
    uint64_t heard_at;
    bool unreachable; /* the last message to it could not be sent */

    LeaseAction told; /* last, on its present connection; LEASE_WAIT for nothing */
    AttemptId told_of;
    uint64_t told_at;
} Lease;

/* Takes in a status, and gives false for one that a later one has overtaken. */
bool lease_hear(Lease *lease, const AgentWord *word, bool on_new_connection, uint64_t now);

bool lease_is_present(const Lease *lease, const Timeouts *timeouts, uint64_t now);

LeaseAction lease_next(const Lease *lease, const Timeouts *timeouts, uint64_t now);

/* Each notes what was done. */
void lease_note_claim(Lease *lease, AttemptId attempt);
void lease_note_told(Lease *lease, LeaseAction action, bool was_sent, uint64_t now);
void lease_note_release(Lease *lease);
void lease_note_acknowledgment(Lease *lease, AttemptId attempt);

/* Whether a task gets another attempt, now that its agent is lost or has had trouble of its own.
 * `before` does not count this time. */
bool lease_retries_loss(const Setbacks *before);
bool lease_retries_trouble(const Setbacks *before, bool may_pass, const Timeouts *timeouts);
