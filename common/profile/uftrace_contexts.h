/* Private to the uftrace reader: one thread's calling contexts while its file is being read, keyed
 * by raw addresses. Every call costs one look-up here, so a context fills half a cache line and
 * holds its own counters. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t key;    /* which function */
    uint32_t parent; /* the caller's id; 0 for an outermost frame */
    uint32_t id;     /* from 1, in order of creation; 0 marks a free slot */
    uint64_t calls, total;
} Context;

typedef struct {
    Context *slots;
    unsigned shift; /* 64 less the bits of a slot's index */
    uint32_t count;
} Contexts;

void contexts_init(Contexts *contexts);
void contexts_clear(Contexts *contexts);

/* Where a search starts. */
static inline size_t contexts_home(unsigned shift, uint32_t parent, uint64_t key)
{
    return (key * UINT64_C(0x9e3779b97f4a7c15) + parent * UINT64_C(0xd6e8feb86659fd93)) >> shift;
}

/* NULL if it is not there. */
static inline Context *contexts_find(const Contexts *contexts, uint32_t parent, uint64_t key)
{
    size_t at = contexts_home(contexts->shift, parent, key);
    for (;; at = (at + 1) & (UINT64_MAX >> contexts->shift)) {
        Context *context = &contexts->slots[at];
        if (G_LIKELY(context->key == key && context->parent == parent)) {
            return context;
        }
        if (context->id == 0) {
            return NULL;
        }
    }
}

/* Adds one that is not there, which moves the others. `key` is never 0. */
Context *contexts_add(Contexts *contexts, uint32_t parent, uint64_t key);

/* All of them as an array indexed by id, which the caller frees. */
Context *contexts_list(const Contexts *contexts);
