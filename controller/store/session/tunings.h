/* The built-in tunings of a session. */
#pragma once

#include "base/arena.h"
#include "proto/config.pb-c.h"
#include "store/store.h"
#include "tuning/table.h"

typedef struct {
    const Tuning *tuning;
    const char *skipped; /* the reason; NULL if it is to be tried */
    double expected_gain;
    const char *value;        /* as in tuning/set.h */
    const char *keep;         /* how to have it without perfctl */
    const Pb__Search *search; /* in place of those two, for a tuning with options */
} TuningPlan;

/* Adds it after those that the session has, with a hypothesis unless it is skipped. */
void tunings_add(Txn *txn, const char *session, const TuningPlan *plan);

/* Notes what a race has chosen for a hypothesis, with tuned_advice's text. For variables, call it
 * for each: their advice adds up, and the title stays. */
void tunings_set_choice(Txn *txn, const char *session, int hypothesis, const char *setting,
                        const char *advice);

/* For a trial that is being accepted. If it brings an allocator: skips the settings of the malloc
 * that this replaces, and expects little more from other allocators. */
void tunings_note_accepted(Txn *txn, const char *session);

/* The CPU of the session's measure host, as in tuning/set.h. NULL if it is unknown. */
const char *tunings_measure_cpu(Txn *txn, Arena *arena, const char *session);

/* For a project that compiles for the CPU that builds it: warns unless `builder`, an agent's name,
 * has the measure host's. */
void tunings_warn_of_native(Txn *txn, const char *session, const char *builder);
