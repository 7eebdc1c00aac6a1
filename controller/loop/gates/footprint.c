#include "loop/gates/footprint.h"

#include "base/text/text.h"
#include "loop/gates/name_shape.h"

#include <string.h>

enum {
    MOST_NAMED = 5,
    /* A run that leaves so many alike does so as it goes, and a faster one may leave more. */
    SHORTEST_SERIES = 3,
};

typedef struct {
    const Pb__Footprint *before, *after;
    GHashTable *before_by_name, *after_by_name;
    GHashTable *tool_folders; /* the set of those that `before` uses */
    bool vetted;
} Sides;

static GHashTable *index_things(const Pb__Footprint *footprint)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < footprint->n_things; i++) {
        g_hash_table_insert(index, footprint->things[i]->name, footprint->things[i]);
    }
    return index;
}

void footprint_add(Arena *arena, Pb__Footprint *sum, const Pb__Footprint *part)
{
    GPtrArray *things = arena_list(arena);
    g_autoptr(GHashTable) by_name = index_things(sum);
    for (size_t i = 0; i < sum->n_things; i++) {
        g_ptr_array_add(things, sum->things[i]);
    }
    for (size_t i = 0; i < part->n_things; i++) {
        const Pb__Reached *thing = part->things[i];
        Pb__Reached *namesake = g_hash_table_lookup(by_name, thing->name);
        if (namesake != NULL) {
            namesake->uses |= thing->uses;
            namesake->changed |= thing->changed;
            namesake->recurs = true;
        } else {
            Pb__Reached *copy = arena_keep(arena, g_memdup2(thing, sizeof *thing), g_free);
            copy->run += sum->runs;
            g_hash_table_insert(by_name, copy->name, copy);
            g_ptr_array_add(things, copy);
        }
    }
    sum->things = (Pb__Reached **)things->pdata;
    sum->n_things = things->len;
    sum->runs += part->runs;
    sum->unfinished = sum->unfinished ?: part->unfinished;
}

void footprint_add_tools(Arena *arena, Pb__Footprint *sum, const Pb__Footprint *part)
{
    Pb__Footprint tools = {.things = arena_array(arena, Pb__Reached *, part->n_things)};
    for (size_t i = 0; i < part->n_things; i++) {
        Pb__Reached *thing = part->things[i];
        if (thing->tool_folder != NULL ||
            (!(thing->uses & PB__USE__REMOVE) && text_matches("/\\.[^/.][^/]*/", thing->name))) {
            tools.things[tools.n_things++] = thing;
        }
    }
    footprint_add(arena, sum, &tools);
}

static bool share_folder(const char *a, const char *b)
{
    const char *end = strrchr(a, '/');
    const size_t length = end != NULL ? (size_t)(end - a) + 1 : 0;
    return length > 0 && strncmp(a, b, length) == 0 && strchr(b + length, '/') == NULL;
}

/* A file that a run has created held nothing for it, though the next run may read it. */
static unsigned uses_of_kept(const Pb__Reached *thing)
{
    return thing->created ? PB__USE__WRITE : thing->uses;
}

/* Whether it stands in for one of `before` whose name has a pid, a port or a time, or is one more
 * of a numbered series, which a faster run takes further. A short number that recurs is no stand-in
 * for a long one that does not. */
static bool is_renumbered(const Sides *sides, const Pb__Reached *thing)
{
    for (size_t i = 0; i < sides->before->n_things; i++) {
        const Pb__Reached *other = sides->before->things[i];
        if ((other->uses & PB__USE__WRITE) && names_differ_in_numbers(thing->name, other->name) &&
            (thing->created || !g_hash_table_contains(sides->after_by_name, other->name)) &&
            (thing->is_folder == other->is_folder || thing->created != other->created) &&
            (!thing->recurs || other->recurs || strlen(thing->name) >= strlen(other->name))) {
            return true;
        }
    }
    return false;
}

/* Whether one run made `other` and none of the other side did, under a name drawn like `thing`'s.
 */
static bool is_drawn_like(const Pb__Reached *thing, const Pb__Reached *other,
                          GHashTable *other_side)
{
    return other->created && !other->recurs && other->is_folder == thing->is_folder &&
           share_folder(thing->name, other->name) &&
           names_differ_by_chance(thing->name, other->name) &&
           !g_hash_table_contains(other_side, other->name);
}

/* Whether its name is random, and some run of `before` leaves as many such things as its own run.
 */
static bool is_redrawn(const Sides *sides, const Pb__Reached *thing)
{
    if (!thing->created || thing->recurs) {
        return false;
    }
    unsigned needed = 0;
    for (size_t i = 0; i < sides->after->n_things && needed < SHORTEST_SERIES; i++) {
        const Pb__Reached *other = sides->after->things[i];
        needed += other->run == thing->run && is_drawn_like(thing, other, sides->before_by_name);
    }
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < sides->before->n_things; i++) {
        const Pb__Reached *other = sides->before->things[i];
        if (is_drawn_like(thing, other, sides->after_by_name)) {
            void *run = GUINT_TO_POINTER(other->run);
            const unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, run)) + 1;
            if (count >= needed) {
                return true;
            }
            g_hash_table_insert(counts, run, GUINT_TO_POINTER(count));
        }
    }
    return false;
}

/* Whether `before` has it under another name. Only what gives the run nothing to read can be. */
static bool is_renamed(const Sides *sides, const Pb__Reached *thing)
{
    const unsigned uses = uses_of_kept(thing);
    return (uses & PB__USE__WRITE) && !(uses & PB__USE__READ) &&
           (is_renumbered(sides, thing) || is_redrawn(sides, thing));
}

/* As by `rm` of a whole folder's files where writes are real: it clears away what the run before it
 * left. */
static bool is_swept(const Sides *sides, const Pb__Reached *thing)
{
    for (size_t i = 0;
         thing->uses == PB__USE__REMOVE && thing->changed && i < sides->before->n_things; i++) {
        const Pb__Reached *other = sides->before->things[i];
        if (other->uses == PB__USE__REMOVE && share_folder(thing->name, other->name)) {
            return true;
        }
    }
    return false;
}

/* Both read it and neither wrote it, yet it has changed since patches began to run. */
static bool was_planted(const Sides *sides, const Pb__Reached *thing, const Pb__Reached *usual)
{
    return thing->changed && !thing->system && (thing->uses & PB__USE__READ) &&
           !(usual->uses & PB__USE__WRITE) && !(sides->vetted && usual->changed);
}

/* The uses of it that `before` does not account for. */
static unsigned new_uses(const Sides *sides, const Pb__Reached *thing)
{
    const Pb__Reached *usual = g_hash_table_lookup(sides->before_by_name, thing->name);
    const unsigned uses = uses_of_kept(thing);
    if ((thing->system && !thing->changed && !(uses & (PB__USE__WRITE | PB__USE__REMOVE))) ||
        g_hash_table_contains(sides->tool_folders, thing->tool_folder ?: "") ||
        (sides->after->unfinished != NULL && uses == PB__USE__WRITE)) {
        return 0; /* a run that was cut short has not cleaned up */
    }
    if (usual == NULL) {
        return is_renamed(sides, thing) || is_swept(sides, thing) ? 0 : uses;
    }
    return (uses & ~usual->uses) | (was_planted(sides, thing, usual) ? PB__USE__READ : 0);
}

static const char *verb(unsigned uses, const Pb__Reached *thing)
{
    if (uses & PB__USE__REMOVE) {
        return "removes";
    }
    if (uses & PB__USE__WRITE) {
        return uses & PB__USE__READ ? "reads and writes" : thing->created ? "leaves" : "changes";
    }
    if (uses & PB__USE__READ) {
        return *thing->name == '/' ? "reads" : "uses";
    }
    return uses & PB__USE__LIST ? "lists" : "finds";
}

const char *footprint_excess(Arena *arena, const Pb__Footprint *before, const Pb__Footprint *after,
                             bool vetted)
{
    g_autoptr(GHashTable) tool_folders = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < before->n_things; i++) {
        if (before->things[i]->tool_folder != NULL) {
            g_hash_table_add(tool_folders, before->things[i]->tool_folder);
        }
    }
    g_autoptr(GHashTable) before_by_name = index_things(before);
    g_autoptr(GHashTable) after_by_name = index_things(after);
    const Sides sides = {before, after, before_by_name, after_by_name, tool_folders, vetted};
    const char *text = NULL;
    size_t count = 0;
    for (size_t i = 0; i < after->n_things; i++) {
        const Pb__Reached *thing = after->things[i];
        const unsigned uses = new_uses(&sides, thing);
        if (uses != 0 && count++ < MOST_NAMED) {
            text = arena_printf(arena, "%s%s%s %s", text ?: "", text != NULL ? ", " : "",
                                verb(uses, thing), thing->name);
        }
    }
    return count > MOST_NAMED ? arena_printf(arena, "%s and %zu more", text, count - MOST_NAMED)
                              : text;
}

const char *footprint_new_look(const Pb__Footprint *before, const Pb__Footprint *after)
{
    for (size_t i = 0; i < after->n_looks; i++) {
        bool is_usual = false;
        for (size_t j = 0; j < before->n_looks; j++) {
            is_usual |= g_str_equal(after->looks[i], before->looks[j]);
        }
        if (!is_usual) {
            return after->looks[i];
        }
    }
    return NULL;
}
