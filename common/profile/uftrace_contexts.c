#include "profile/uftrace_contexts.h"

#include <string.h>
#include <sys/mman.h>

#define FIRST_BITS 5

/* Slots are visited at random, which would miss the TLB at every call in small pages. */
#define HUGE_PAGE ((size_t)2 << 20)

/* Small tables are kept sparse, since a collision costs a mispredicted branch. */
#define SPARSE_SLOTS (1U << 17)

#define PLACE_PENDING UINT32_MAX

typedef ContextSlot Slot;

typedef struct {
    uint64_t path, caller, key;
    uint64_t idle, preempted;
} Detail;

static size_t slot_count(const Contexts *contexts)
{
    return (size_t)2 << (64 - contexts->shift);
}

static void allocate_slots(Contexts *contexts, unsigned shift)
{
    contexts->shift = shift;
    size_t size = slot_count(contexts) * sizeof(Slot);
    contexts->slots = g_aligned_alloc(size, 1, size >= HUGE_PAGE ? HUGE_PAGE : 2 * sizeof(Slot));
    if (size >= HUGE_PAGE) {
        madvise(contexts->slots, size, MADV_HUGEPAGE);
    }
    memset(contexts->slots, 0, size);
}

void contexts_init(Contexts *contexts)
{
    allocate_slots(contexts, 64 - FIRST_BITS);
    contexts->details = g_array_new(false, false, sizeof(Detail));
}

uint32_t contexts_count(const Contexts *contexts)
{
    return contexts->details->len;
}

/* The path's slot, or the free one where it belongs. */
static Slot *slot_for(const Contexts *contexts, uint64_t path)
{
    size_t at = contexts_home(contexts, path) - contexts->slots;
    while (contexts->slots[at].path != path && contexts->slots[at].path != 0) {
        at = (at + 1) & (slot_count(contexts) - 1);
    }
    return &contexts->slots[at];
}

static void grow(Contexts *contexts)
{
    Contexts old = *contexts;
    allocate_slots(contexts, old.shift - (slot_count(&old) < SPARSE_SLOTS / 2 ? 2 : 1));
    for (size_t at = 0; at < slot_count(&old); at++) {
        if (old.slots[at].path != 0) {
            *slot_for(contexts, old.slots[at].path) = old.slots[at];
        }
    }
    g_aligned_free(old.slots);
}

static Slot *add_slot(Contexts *contexts, const Call *call)
{
    size_t slots = slot_count(contexts);
    if (contexts_count(contexts) >= (slots < SPARSE_SLOTS ? slots / 4 : slots / 2)) {
        grow(contexts);
    }
    Slot *slot = slot_for(contexts, call->path);
    *slot = (Slot){.path = call->path, .detail = contexts_count(contexts)};
    Detail detail = {.path = call->path, .caller = call->caller, .key = call->key};
    g_array_append_val(contexts->details, detail);
    return slot;
}

static Slot *slot_of(Contexts *contexts, const Call *call)
{
    Slot *slot = slot_for(contexts, call->path);
    return slot->path == call->path ? slot : add_slot(contexts, call);
}

void contexts_add_calls(Contexts *contexts, const Call *calls, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Slot *slot = contexts_home(contexts, calls[i].path);
        slot += slot->path != calls[i].path;
        if (G_UNLIKELY(slot->path != calls[i].path)) {
            slot = slot_of(contexts, &calls[i]);
        }
        slot->calls++;
        slot->total += calls[i].duration;
    }
}

void contexts_add_off_cpu(Contexts *contexts, const Call *call, bool is_preempted)
{
    uint32_t index = slot_of(contexts, call)->detail;
    Detail *detail = &g_array_index(contexts->details, Detail, index);
    *(is_preempted ? &detail->preempted : &detail->idle) += call->duration;
}

/* Lists a context after those of its callers that are not listed yet. `places` maps a detail to
 * its index in the list. A path that is its own caller, as only a collision can make it, is cut. */
static void list_with_callers(const Contexts *contexts, const Slot *slot, uint32_t *places,
                              GPtrArray *waiting, GArray *list)
{
    const Detail *details = (const Detail *)contexts->details->data;
    for (; slot->path != 0 && places[slot->detail] == 0;
         slot = slot_for(contexts, details[slot->detail].caller)) {
        places[slot->detail] = PLACE_PENDING;
        g_ptr_array_add(waiting, (gpointer)slot);
    }
    bool has_parent = slot->path != 0 && places[slot->detail] != PLACE_PENDING;
    for (uint32_t parent = has_parent ? places[slot->detail] : 0; waiting->len > 0;) {
        slot = g_ptr_array_steal_index(waiting, waiting->len - 1);
        const Detail *detail = &details[slot->detail];
        Context context = {detail->key, parent,       slot->calls,
                           slot->total, detail->idle, detail->preempted};
        parent = places[slot->detail] = list->len;
        g_array_append_val(list, context);
    }
}

GArray *contexts_finish(Contexts *contexts)
{
    uint32_t count = contexts_count(contexts);
    GArray *list = g_array_set_size(g_array_sized_new(false, true, sizeof(Context), count + 1), 1);
    g_autofree uint32_t *places = g_new0(uint32_t, count + 1);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    for (uint32_t i = 0; i < count; i++) {
        const Slot *slot = slot_for(contexts, g_array_index(contexts->details, Detail, i).path);
        list_with_callers(contexts, slot, places, waiting, list);
    }
    g_array_unref(contexts->details);
    g_aligned_free(contexts->slots);
    return list;
}
