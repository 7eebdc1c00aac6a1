#include "dispatch/fleet/lease.h"

#include "base/text/units.h"

enum {
    MOST_LOSSES = 5,
    MOST_LASTING_TROUBLES = 3,
    /* Longer than one, so that another measure host can take over first. */
    GIVE_UPS_OF_PASSING_TROUBLE = 3,
    REPEATS_PER_LEASE = 4,
};

/* Agents may take this long to notice that a controller is back. */
static const uint64_t REDIAL_NS = 6 * NS_PER_SECOND;

bool attempt_id_equal(AttemptId a, AttemptId b)
{
    return a.id == b.id && a.attempt == b.attempt;
}

bool lease_hear(Lease *lease, const AgentWord *word, bool on_new_connection, uint64_t now)
{
    const bool same_process = lease->was_heard && word->instance == lease->word.instance;
    if (same_process && word->sequence <= lease->word.sequence) {
        return false;
    }
    if (on_new_connection || !same_process || lease->unreachable) {
        lease->told = LEASE_WAIT;
    }
    lease->was_heard = true;
    lease->word = *word;
    lease->heard_at = now;
    lease->unreachable = false;
    return true;
}

static bool is_silent(const Lease *lease, const Timeouts *timeouts, uint64_t now)
{
    return now - lease->heard_at > timeouts->lease_ns + (lease->was_heard ? 0 : REDIAL_NS);
}

bool lease_is_present(const Lease *lease, const Timeouts *timeouts, uint64_t now)
{
    return lease->was_heard && !lease->unreachable && !lease->word.leaving &&
           !is_silent(lease, timeouts, now);
}

static AttemptId subject_of(const Lease *lease, LeaseAction action)
{
    return action == LEASE_SEND_TASK ? lease->held : lease->word.works_on;
}

static LeaseAction tell(const Lease *lease, LeaseAction action, const Timeouts *timeouts,
                        uint64_t now)
{
    const bool just_told = lease->told == action &&
                           attempt_id_equal(lease->told_of, subject_of(lease, action)) &&
                           now - lease->told_at < timeouts->lease_ns / REPEATS_PER_LEASE;
    return just_told || !lease_is_present(lease, timeouts, now) ? LEASE_WAIT : action;
}

static LeaseAction next_for_holder(const Lease *lease, const Timeouts *timeouts, uint64_t now)
{
    if (lease->never_sent && !lease_is_present(lease, timeouts, now)) {
        return LEASE_RETURN;
    }
    if (is_silent(lease, timeouts, now)) {
        return lease->word.leaving ? LEASE_RETURN : LEASE_LOSE;
    }
    if (!lease->was_heard) {
        return LEASE_WAIT;
    }
    /* Even after a restart, or while leaving: then it has the result in its spool. */
    if (attempt_id_equal(lease->word.works_on, lease->held)) {
        return lease->stopping ? tell(lease, LEASE_SEND_STOP, timeouts, now) : LEASE_WAIT;
    }
    if (lease->word.instance != lease->held_instance) {
        return LEASE_LOSE;
    }
    if (lease->word.leaving) {
        return LEASE_RETURN;
    }
    return tell(lease, lease->word.works_on.id != 0 ? LEASE_SEND_STOP : LEASE_SEND_TASK, timeouts,
                now);
}

LeaseAction lease_next(const Lease *lease, const Timeouts *timeouts, uint64_t now)
{
    if (lease->held.id != 0) {
        return next_for_holder(lease, timeouts, now);
    }
    if (lease->word.works_on.id != 0) {
        return tell(lease, LEASE_SEND_STOP, timeouts, now);
    }
    return lease_is_present(lease, timeouts, now) ? LEASE_OFFER : LEASE_WAIT;
}

void lease_note_claim(Lease *lease, AttemptId attempt)
{
    lease->held = attempt;
    lease->held_instance = lease->word.instance;
    lease->stopping = false;
    lease->never_sent = true;
}

void lease_note_told(Lease *lease, LeaseAction action, bool was_sent, uint64_t now)
{
    lease->told = action;
    lease->told_of = subject_of(lease, action);
    lease->told_at = now;
    lease->unreachable = !was_sent;
    lease->never_sent &= !(was_sent && action == LEASE_SEND_TASK);
}

void lease_note_release(Lease *lease)
{
    lease->held = (AttemptId){0};
    lease->stopping = lease->never_sent = false;
}

/* The next task follows the acknowledgment on one connection, so it need not wait for a status. */
void lease_note_acknowledgment(Lease *lease, AttemptId attempt)
{
    if (attempt_id_equal(lease->word.works_on, attempt)) {
        lease->word.works_on = (AttemptId){0};
    }
}

bool lease_retries_loss(const Setbacks *before)
{
    return before->losses + 1 < MOST_LOSSES;
}

bool lease_retries_trouble(const Setbacks *before, bool may_pass, const Timeouts *timeouts)
{
    return before->troubles + 1 < MOST_LASTING_TROUBLES ||
           (may_pass && before->troubled_ns / GIVE_UPS_OF_PASSING_TROUBLE < timeouts->give_up_ns);
}
