#include "profile/formats/uftrace/contexts.h"

#include "base/huge_pages.h"

#include <string.h>

#define FIRST_BITS 5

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
    huge_pages_advise(contexts->slots); /* in small pages, every call would miss the TLB */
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

/* A context in a list that has the root first, and callers before their callees. */
typedef struct {
    const Slot *slot;
    uint32_t parent;
    uint32_t size;       /* with its descendants */
    NodeId node, vacant; /* its place in the tree, and the next one for a child */
} Listed;

static const Detail *detail_of(const Contexts *contexts, const Slot *slot)
{
    return &g_array_index(contexts->details, Detail, slot->detail);
}

/* Lists a context after those of its callers that are not listed yet. `places` maps a detail to
 * its index in the list. A path that is its own caller, as only a collision can make it, is cut. */
static void list_with_callers(const Contexts *contexts, const Slot *slot, uint32_t *places,
                              GPtrArray *waiting, GArray *list)
{
    for (; slot->path != 0 && places[slot->detail] == 0;
         slot = slot_for(contexts, detail_of(contexts, slot)->caller)) {
        places[slot->detail] = PLACE_PENDING;
        g_ptr_array_add(waiting, (gpointer)slot);
    }
    bool has_parent = slot->path != 0 && places[slot->detail] != PLACE_PENDING;
    for (uint32_t parent = has_parent ? places[slot->detail] : 0; waiting->len > 0;) {
        Listed listed = {g_ptr_array_steal_index(waiting, waiting->len - 1), parent, 1, 0, 0};
        parent = places[listed.slot->detail] = list->len;
        g_array_append_val(list, listed);
    }
}

static Listed *list_contexts(const Contexts *contexts)
{
    uint32_t count = contexts_count(contexts);
    GArray *list = g_array_set_size(g_array_sized_new(false, true, sizeof(Listed), count + 1), 1);
    g_autofree uint32_t *places = g_new0(uint32_t, count + 1);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    for (uint32_t i = 0; i < count; i++) {
        const Slot *slot = slot_for(contexts, g_array_index(contexts->details, Detail, i).path);
        list_with_callers(contexts, slot, places, waiting, list);
    }
    return (Listed *)g_array_free(list, false);
}

/* Numbers the nodes depth first, so that every later walk reads memory in order. Returns the index
 * in the list of each node. */
static uint32_t *number_nodes(Listed *list, uint32_t count)
{
    for (uint32_t i = count; i > 0; i--) {
        list[list[i].parent].size += list[i].size;
    }
    uint32_t *order = g_new0(uint32_t, count + 1);
    list[0].vacant = 1;
    for (uint32_t i = 1; i <= count; i++) {
        list[i].node = list[list[i].parent].vacant;
        list[i].vacant = list[i].node + 1;
        list[list[i].parent].vacant += list[i].size;
        order[list[i].node] = i;
    }
    return order;
}

/* `known` maps a key to its index plus 1. */
static FunctionId index_of(GArray *keys, GHashTable *known, uint64_t key)
{
    unsigned found = GPOINTER_TO_UINT(g_hash_table_lookup(known, GSIZE_TO_POINTER(key)));
    if (found == 0) {
        found = g_array_append_val(keys, key)->len;
        g_hash_table_insert(known, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(found));
    }
    return found - 1;
}

CallTree *contexts_finish(Contexts *contexts, GArray *keys)
{
    uint32_t count = contexts_count(contexts);
    g_autofree Listed *list = list_contexts(contexts);
    g_autofree uint32_t *order = number_nodes(list, count);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    CallTree *tree = call_tree_new_sized(count + 1);
    for (NodeId id = 1; id <= count; id++) {
        const Slot *slot = list[order[id]].slot;
        const Detail *detail = detail_of(contexts, slot);
        NodeId parent = list[list[order[id]].parent].node;
        call_tree_append(tree, parent, index_of(keys, known, detail->key));
        CallNode *node = &tree->nodes[id];
        node->calls = slot->calls;
        node->idle = (double)detail->idle;
        node->preempted = (double)detail->preempted;
        node->self = (double)(slot->total - detail->idle - detail->preempted);
        tree->nodes[parent].self = MAX(tree->nodes[parent].self - (double)slot->total, 0);
    }
    g_array_unref(contexts->details);
    g_aligned_free(contexts->slots);
    return tree;
}
