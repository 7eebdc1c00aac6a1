/* One step of a session being carried out. Private to dispatch/.
 *
 * Whatever a step does outside SQL (git objects, blobs, files) comes first and may be repeated.
 * One transaction then stores that the step happened. */
#pragma once

#include "dispatch/services.h"
#include "loop/loop.h"
#include "project/git/mirror.h"
#include "proto/task.pb-c.h"
#include "store/session/hypotheses.h"
#include "store/session/profiles.h"
#include "store/session/sessions.h"

enum {
    COMMIT_COLUMNS = 72
};

typedef struct {
    const Services *services;
    const Session *session;
    const SessionSetup *setup;
    Step step;
    Arena *arena; /* the session's; owns whatever the functions below return */
} Turn;

/* For reading. */
Txn *turn_read(const Turn *turn);

/* For storing the step, with its announcement, note and gates. See sessions_guard_step. */
Txn *turn_write(const Turn *turn);

/* Tells whoever watches. */
void turn_say(const Turn *turn, Txn *txn, const char *format, ...) G_GNUC_PRINTF(3, 4);

void turn_announce_trial(const Turn *turn, Txn *txn, const Hypothesis *hypothesis);

const Mirror *turn_mirror(const Turn *turn, GError **error);

Authorship turn_authorship(const Turn *turn, Txn *txn);

/* The Proposal of each Hypothesis. */
const GPtrArray *turn_proposals(const Turn *turn, Txn *txn, const GPtrArray *hypotheses);

/* The tree of `onto` with the patch, after its parents. Each first becomes a commit if it is none
 * yet. Errors are as in project/patch/apply.h. */
const char *turn_patched_tree(const Turn *turn, const Mirror *mirror, const char *onto,
                              Proposal *proposal, GError **error);

/* The targets of all of those, ended by NULL. */
const char *const *turn_targets(const Turn *turn, const GPtrArray *proposals);

const Profile *turn_load_profile(const Turn *turn, const char *blob, GError **error);

/* A revision's profile, analyzed. It has samples, a trace, or both. */
typedef struct {
    const Pb__ProfileResult *result;
    const Pb__KindProfile *trace; /* one of its profiles, or NULL */
    const Profile *traced;        /* or NULL */
    const Profile *samples;       /* or NULL */
    const Profile *leading;       /* the one that leads and expected gains come from */

    /* For tables: the trace with the samples beside it, or else the samples alone. */
    const Profile *tabled;
    SummaryOptions options; /* with the user's categories */
    const Summary *summary; /* of all threads */
} Survey;

/* Of the leading profile. */
const Ownership *turn_ownership(const Turn *turn, const Survey *survey);

/* The revision's PURPOSE_TRACE must be done. */
const Survey *turn_survey(const Turn *turn, const Revision *revision, GError **error);

/* The steps that need more than SQL, each in the file of its name. */
bool step_order(const Turn *turn, GError **error);
bool step_survey(const Turn *turn, GError **error);
bool step_rank(const Turn *turn, GError **error);
bool step_plan_tunings(const Turn *turn, GError **error);
bool step_enter(const Turn *turn, GError **error);
bool step_choose(const Turn *turn, GError **error); /* in enter.c */
bool step_apply(const Turn *turn, GError **error);
bool step_examine(const Turn *turn, GError **error);
bool step_accept(const Turn *turn, GError **error);
bool step_publish(const Turn *turn, GError **error);

/* Those of a series, in series.c. */
bool step_settle_commit(const Turn *turn, GError **error);
bool step_explain(const Turn *turn, GError **error);

/* Any step but STEP_WAIT. */
bool turn_carry_out(const Turn *turn, GError **error);
