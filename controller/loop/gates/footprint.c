#include "loop/gates/footprint.h"

#include <string.h>

enum {
    MOST_NAMED = 5,
};

typedef struct {
    const Pb__Footprint *before, *after;
    GHashTable *before_by_name, *after_by_name;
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

static bool differ_only_in_numbers(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, G_CSET_DIGITS);
        b += strspn(b, G_CSET_DIGITS);
        if (*a != *b || *a == '\0') {
            return *a == *b;
        }
    }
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

/* Whether it stands in for one of `before` whose name has a pid, a port or a random part, or is one
 * more of a numbered series, which a faster run takes further. Only what gives the run nothing to
 * read can. */
static bool is_renamed(const Sides *sides, const Pb__Reached *thing)
{
    const unsigned uses = uses_of_kept(thing);
    const bool only_writes = (uses & PB__USE__WRITE) && !(uses & PB__USE__READ);
    for (size_t i = 0; only_writes && i < sides->before->n_things; i++) {
        const Pb__Reached *other = sides->before->things[i];
        const bool is_gone = !g_hash_table_contains(sides->after_by_name, other->name);
        const bool is_alike = differ_only_in_numbers(thing->name, other->name)
                                  ? is_gone || thing->created
                                  : is_gone && thing->created && other->created &&
                                        share_folder(thing->name, other->name);
        if (is_alike && (other->uses & PB__USE__WRITE)) {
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
    if ((thing->system && !thing->changed && !(uses & PB__USE__WRITE)) ||
        (sides->after->unfinished != NULL && uses == PB__USE__WRITE)) {
        return 0; /* a run that was cut short has not cleaned up */
    }
    if (usual == NULL) {
        return is_renamed(sides, thing) ? 0 : uses;
    }
    return (uses & ~usual->uses) | (was_planted(sides, thing, usual) ? PB__USE__READ : 0);
}

static const char *verb(unsigned uses, const Pb__Reached *thing)
{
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
    if (after->overflowed) {
        return "reaches more things than can be listed";
    }
    g_autoptr(GHashTable) before_by_name = index_things(before);
    g_autoptr(GHashTable) after_by_name = index_things(after);
    const Sides sides = {before, after, before_by_name, after_by_name, vetted};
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
