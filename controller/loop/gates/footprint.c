#include "loop/gates/footprint.h"

#include "base/text/text.h"

#include <string.h>

enum {
    MOST_NAMED = 5,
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

static void add_thing(Arena *arena, GPtrArray *things, GHashTable *by_name,
                      const Pb__Reached *thing)
{
    Pb__Reached *namesake = g_hash_table_lookup(by_name, thing->name);
    if (namesake == NULL) {
        namesake = arena_keep(arena, g_memdup2(thing, sizeof *thing), g_free);
        g_hash_table_insert(by_name, namesake->name, namesake);
        g_ptr_array_add(things, namesake);
    }
    namesake->uses |= thing->uses;
    namesake->changed |= thing->changed;
}

void footprint_add(Arena *arena, Pb__Footprint *sum, const Pb__Footprint *part)
{
    GPtrArray *things = arena_list(arena);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < sum->n_things + part->n_things; i++) {
        add_thing(arena, things, by_name,
                  i < sum->n_things ? sum->things[i] : part->things[i - sum->n_things]);
    }
    sum->things = (Pb__Reached **)things->pdata;
    sum->n_things = things->len;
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
