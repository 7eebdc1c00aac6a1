#include "profile/uftrace_contexts.h"

#define FIRST_BITS 6

/* Small tables are kept sparse, since a collision costs a mispredicted branch. */
#define SPARSE_SLOTS (1U << 17)

static size_t slot_count(const Contexts *contexts)
{
    return (size_t)1 << (64 - contexts->shift);
}

static void allocate(Contexts *contexts, unsigned shift)
{
    contexts->shift = shift;
    contexts->slots = g_aligned_alloc0(slot_count(contexts), sizeof(Context), sizeof(Context));
}

void contexts_init(Contexts *contexts)
{
    contexts->count = 0;
    allocate(contexts, 64 - FIRST_BITS);
}

void contexts_clear(Contexts *contexts)
{
    g_clear_pointer(&contexts->slots, g_aligned_free);
}

static Context *place(Contexts *contexts, const Context *context)
{
    size_t at = contexts_home(contexts->shift, context->parent, context->key);
    while (contexts->slots[at].id != 0) {
        at = (at + 1) % slot_count(contexts);
    }
    contexts->slots[at] = *context;
    return &contexts->slots[at];
}

static void grow(Contexts *contexts)
{
    Contexts old = *contexts;
    allocate(contexts, old.shift - 1);
    for (size_t at = 0; at < slot_count(&old); at++) {
        if (old.slots[at].id != 0) {
            place(contexts, &old.slots[at]);
        }
    }
    contexts_clear(&old);
}

Context *contexts_add(Contexts *contexts, uint32_t parent, uint64_t key)
{
    size_t slots = slot_count(contexts);
    if (contexts->count >= (slots < SPARSE_SLOTS ? slots / 8 : slots / 2)) {
        grow(contexts);
    }
    return place(contexts, &(Context){.key = key, .parent = parent, .id = ++contexts->count});
}

Context *contexts_list(const Contexts *contexts)
{
    Context *list = g_new0(Context, contexts->count + 1);
    for (size_t at = 0; at < slot_count(contexts); at++) {
        if (contexts->slots[at].id != 0) {
            list[contexts->slots[at].id] = contexts->slots[at];
        }
    }
    return list;
}
