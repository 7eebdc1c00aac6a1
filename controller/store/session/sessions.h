/* Sessions' own rows, and what they tell whoever watches them. */
#pragma once

#include "base/arena.h"
#include "loop/session.h"
#include "proto/client.pb-c.h"
#include "store/store.h"

/* Adds a paused session with its baseline. False if it is there already. */
bool sessions_create(Txn *txn, const Pb__CreateSession *request);

/* What a session was started with. */
typedef struct {
    const char *id;
    const char *repository;
    Pb__Config *config;
    const char *baseline_commit;
    const char *author_name; /* or NULL */
    const char *author_email;
} SessionSetup;

/* These fail the transaction with ERROR_INPUT, and give NULL, if there is no such session. */
const char *sessions_find(Txn *txn, Arena *arena, const char *prefix);
SessionSetup *sessions_setup(Txn *txn, Arena *arena, const char *id);

/* The ids of those that are running, still have a task at work, or whose branch is behind. */
GStrv sessions_unsettled(Txn *txn);

/* Makes the transaction the only one that changes the session, until it ends. sessions_guard_step
 * and sessions_intervene do that too. */
void sessions_lock(Txn *txn, const char *id);

/* Pauses every running session that no other transaction holds, and gives whether there was one. */
bool sessions_pause_all(Txn *txn);

/* At a controller's start: time without one counts toward no budget. */
void sessions_restart_clocks(Txn *txn);

/* Opens every transaction that stores a step. It fails with ERROR_CANCELED if a user or another
 * step has changed the session since `session` was loaded. The other step may be this very one,
 * whose commit landed after its connection was lost. */
void sessions_guard_step(Txn *txn, const Session *session);

/* Opens every transaction in which a user changes a session, and gives its status. Fails with
 * ERROR_INPUT if there is none. */
SessionStatus sessions_intervene(Txn *txn, const char *id);

/* Fails the transaction with ERROR_INPUT if it can never run again: it is canceled or closed. */
void sessions_refuse_if_over(Txn *txn, const char *id);

/* Any status but running stops its tasks. One that ends it puts patches under test back to
 * pending. */
void sessions_set_status(Txn *txn, const char *id, SessionStatus status, const char *detail);

/* Changes the fields that `goal` (which may be NULL) has. A spent budget is granted once more. */
void sessions_set_goal(Txn *txn, const char *id, const Pb__Goal *goal);

/* NULL if there is no such session. */
const char *sessions_best_commit(Txn *txn, Arena *arena, const char *id);

/* The date for commits, in seconds: when it was last measured, so that a retry gets the same. */
int64_t sessions_commit_date(Txn *txn, const char *id);

/* The edition of what the branch should show. */
int64_t sessions_edition(Txn *txn, const char *id);

/* With a NULL commit, the branch stays as it is. */
void sessions_set_published(Txn *txn, const char *id, int64_t edition, const char *commit,
                            const char *pack);

typedef enum {
    EVENT_PROGRESS,
    EVENT_NOTE,    /* also goes into the report, once */
    EVENT_WARNING, /* likewise */
} EventKind;

/* Does nothing for NULL. */
void sessions_tell(Txn *txn, const char *id, EventKind kind, const char *text);

uint64_t sessions_last_event(Txn *txn, const char *id);

/* Fills in the events after `after_event`, the branch, and `at_rest`. */
void sessions_news(Txn *txn, Arena *arena, const Pb__PollSession *request, Pb__SessionNews *news);

/* Who started each session, and where. */

/* `host` is NULL for a local controller's session. */
void starters_note(Txn *txn, const char *session, const char *user, const char *host);

/* The user's own latest session of a project: one begun in the same folder of the same host, or
 * else from one of the commits that the request lists. Never a colleague's, since a command such as
 * `cancel` acts on what this finds. */
const char *starters_find_latest(Txn *txn, Arena *arena, const char *user,
                                 const Pb__FindSession *request);

const char *starters_name(Txn *txn, Arena *arena, const char *session);
