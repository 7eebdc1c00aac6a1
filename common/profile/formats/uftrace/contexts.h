/* Private to the uftrace reader: one thread's calling contexts while its file is being read.
 *
 * A context is known by its path, a 63-bit hash of the keys on its stack. Unlike a node of a tree,
 * a path needs no memory to be found, so the look-ups of many calls can overlap. The chance that
 * any two of a million contexts share a path is 1 in 18 million. */
#pragma once

#include "profile/tree.h"

#define PATH_ROOT UINT64_C(0x243f6a8885a308d3)

/* Never 0. */
static inline uint64_t path_extend(uint64_t caller, uint64_t key)
{
    uint64_t product = (caller ^ key) * UINT64_C(0x9e3779b97f4a7c15);
    return (product ^ product >> 29) | 1;
}

/* One finished call. */
typedef struct {
    uint64_t path, duration;
    uint64_t caller; /* a path */
    uint64_t key;    /* which function */
} Call;

/* What every call touches. Two fill a cache line. */
typedef struct {
    uint64_t path; /* 0 if the slot is free */
    uint64_t calls, total;
    uint32_t detail;
} ContextSlot;

/* Private; here so that the hot loop can prefetch. */
typedef struct {
    ContextSlot *slots;
    unsigned shift;  /* 64 less the bits of a pair's index */
    GArray *details; /* in order of creation */
} Contexts;

void contexts_init(Contexts *contexts);
uint32_t contexts_count(const Contexts *contexts);

/* The pair of slots where the search for a path starts. Prefetch it well before adding a call. */
static inline ContextSlot *contexts_home(const Contexts *contexts, uint64_t path)
{
    return &contexts->slots[(path >> contexts->shift) * 2];
}

void contexts_add_calls(Contexts *contexts, const Call *calls, size_t count);

/* Adds time off the CPU, of `call->duration`, to a call that has not finished yet. */
void contexts_add_off_cpu(Contexts *contexts, const Call *call, bool is_preempted);

/* Clears them, and returns them as a tree. Its functions are indexes into `keys`, an empty array of
 * uint64_t that gets each key once. */
CallTree *contexts_finish(Contexts *contexts, GArray *keys);
