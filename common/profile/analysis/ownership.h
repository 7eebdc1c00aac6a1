/* Who is to answer for each stack's time: the nearest function that a patch could change. Time in
 * libraries and in the kernel goes to the code that caused it. Functions with one normalized name
 * are one, and go by the number of the first. */
#pragma once

#include "base/arena.h"
#include "profile/merge.h"

/* Totals that a session's samples have besides TOTAL_SAMPLES. They are for one run. */
#define TOTAL_WALL "wall_time"
#define TOTAL_USER "user_time"
#define TOTAL_SYSTEM "system_time"
#define TOTAL_FAULTS "page_faults"
#define TOTAL_MAIN_WAITING "main_thread_waiting"

#define FRAME_NONE UINT32_MAX

typedef struct {
    FunctionId function;
    uint32_t parent;   /* or FRAME_NONE */
    uint32_t end;      /* its callees are the frames between it and this one */
    bool is_outermost; /* no caller is the same function */
    FunctionId owner;  /* or FUNCTION_NONE */
    FunctionId author; /* the same, or the helper in which the time is: see ownership.c */
    const char *cause; /* in a library or the kernel: a built-in category, or NULL */
    double self;
    double urgency; /* of its thread: 1 on the critical path, and less off it */
} Frame;

typedef struct {
    Frame *frames; /* of all threads, depth first */
    uint32_t count;
    const Function **functions; /* by number: the namesake that has a source file, if any has */
    uint32_t function_count;
    double *owned;   /* by number */
    bool *is_helper; /* by number */
    double active;
} Ownership;

/* It borrows from the finished profile. With `counts_cpu`, all threads are equally urgent. */
Ownership *ownership_new(Arena *arena, const Profile *profile, bool counts_cpu);

/* One to compare with `other`: it has the same helpers, and all threads are equally urgent. */
Ownership *ownership_new_like(Arena *arena, const Profile *profile, const Ownership *other);

/* The share of the urgent time that is in `targets` (see name_matches) and in all that they call.
 */
double ownership_share_below(const Ownership *ownership, const char *const *targets);

/* Of all threads. */
double profile_active(const Profile *profile);

/* How many samples a finished profile rests on; infinite for a trace. */
double profile_sample_count(const Profile *profile);
