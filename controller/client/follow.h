/* Watching a session: its events on stderr, its patch folder, its proposer, and its branch brought
 * home. */
#pragma once

#include "client/output.h"
#include "loop/names.h"

typedef enum {
    FOLLOW_GLANCE, /* look once */
    FOLLOW_SETTLE, /* wait, silently, until it is at rest */
    FOLLOW_WATCH,  /* show it until it is at rest; Ctrl-C only stops watching */
    FOLLOW_DETACH, /* offer the patch folder, set it running, and leave it */
    FOLLOW_RUN,    /* set it running and show it; Ctrl-C pauses it */
} FollowMode;

typedef struct {
    FollowMode mode;
    const Pb__Goal *goal;      /* for the modes that set it running; may be NULL */
    unsigned until_hypothesis; /* if set, leave as soon as this one has been judged */
    /* If set, it is shown each poll's news, and says whether to leave. */
    bool (*has_seen_enough)(void *context, const Pb__SessionNews *news);
    void *context;
} Follow;

/* Gives the session's document as it is at the end. */
json_t *follow_session(Client *client, const Follow *follow, GError **error);

/* Where the session was started, or else the current repository if it is a clone of that; or NULL.
 */
const char *follow_repository(const Client *client);

SessionStatus follow_status(const json_t *session);
