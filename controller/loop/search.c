#include "loop/search.h"

#include <math.h>
#include <string.h>

enum {
    ALTERNATIVES = 2, /* for each knob of the leader */
    /* A search enters at most this many choices for each value, and a few more. */
    CHOICES_PER_VALUE = 2,
    SPARE_CHOICES = 4,
};

/* What one value gained alone. */
typedef struct {
    size_t knob;
    unsigned value;
    double gain;
} Effect;

typedef struct {
    Arena *arena;
    const Pb__Search *search;
    const GArray *tried;
    GArray *effects; /* of Effect, the largest first; also of each knob left as it is */
    GPtrArray *next;
} Searching;

unsigned search_count_moved(const Pb__Search *search, Choice choice)
{
    unsigned count = 0;
    for (size_t i = 0; i < search->n_knobs; i++) {
        count += choice[i] != 0;
    }
    return count;
}

const char *search_describe(Arena *arena, const Pb__Search *search, Choice choice)
{
    GString *text = arena_string(arena);
    for (size_t i = 0; i < search->n_knobs; i++) {
        const Pb__Knob *knob = search->knobs[i];
        if (choice[i] != 0) {
            g_string_append_printf(text, "%s%s%s%s", text->len > 0 ? ", " : "",
                                   knob->tuning != NULL ? "" : knob->name,
                                   knob->tuning != NULL ? "" : "=", knob->values[choice[i] - 1]);
        }
    }
    return text->str;
}

/* `base` may be NULL, for all knobs as they are. */
static Choice moved(const Searching *searching, Choice base, size_t knob, unsigned value)
{
    unsigned *choice = arena_array(searching->arena, unsigned, searching->search->n_knobs);
    if (base != NULL) {
        memcpy(choice, base, searching->search->n_knobs * sizeof *choice);
    }
    choice[knob] = value;
    return choice;
}

static void offer(const Searching *searching, Choice choice)
{
    const size_t size = searching->search->n_knobs * sizeof *choice;
    bool is_new = choice != NULL && search_count_moved(searching->search, choice) > 0;
    for (guint i = 0; is_new && i < searching->tried->len; i++) {
        is_new = memcmp(choice, g_array_index(searching->tried, Tried, i).choice, size) != 0;
    }
    if (is_new) {
        g_ptr_array_add(searching->next, (unsigned *)choice);
    }
}

static int largest_first(const void *a, const void *b)
{
    const double first = ((const Effect *)a)->gain;
    const double second = ((const Effect *)b)->gain;
    return (first < second) - (first > second);
}

static GArray *find_effects(const Searching *searching)
{
    GArray *effects = arena_vector(searching->arena, sizeof(Effect));
    for (size_t knob = 0; knob < searching->search->n_knobs; knob++) {
        g_array_append_vals(effects, &(Effect){knob, 0, 0}, 1);
        for (guint i = 0; i < searching->tried->len; i++) {
            const Tried *tried = &g_array_index(searching->tried, Tried, i);
            if (tried->choice[knob] != 0 && isfinite(tried->gain) &&
                search_count_moved(searching->search, tried->choice) == 1) {
                const Effect effect = {knob, tried->choice[knob], tried->gain};
                g_array_append_val(effects, effect);
            }
        }
    }
    g_array_sort(effects, largest_first);
    return effects;
}

/* The knob's value of that rank, from 0 for the best, leaving out the value `but`; or NULL. */
static const Effect *ranked(const Searching *searching, size_t knob, unsigned rank, unsigned but)
{
    for (guint i = 0; i < searching->effects->len; i++) {
        const Effect *effect = &g_array_index(searching->effects, Effect, i);
        if (effect->knob == knob && effect->value != but && rank-- == 0) {
            return effect;
        }
    }
    return NULL;
}

/* The best value of each knob that gained more than `least`. */
static Choice combined(const Searching *searching, double least)
{
    Choice choice = NULL;
    for (size_t knob = 0; knob < searching->search->n_knobs; knob++) {
        const Effect *best = ranked(searching, knob, 0, 0);
        if (best != NULL && best->gain > least) {
            choice = moved(searching, choice, knob, best->value);
        }
    }
    return choice;
}

/* Some knobs help only together: all at their first values, all at their second, and so on. */
static void offer_all_moved(const Searching *searching)
{
    for (guint i = 0; i < searching->effects->len; i++) {
        const unsigned value = g_array_index(searching->effects, Effect, i).value;
        Choice choice = NULL;
        size_t first = G_MAXSIZE;
        for (guint j = 0; value != 0 && j < searching->effects->len; j++) {
            const Effect *effect = &g_array_index(searching->effects, Effect, j);
            if (effect->value == value) {
                choice = moved(searching, choice, effect->knob, value);
                first = MIN(first, j);
            }
        }
        offer(searching, first == i ? choice : NULL);
    }
}

static void offer_neighbors(const Searching *searching, Choice leader)
{
    for (unsigned rank = 0; rank < ALTERNATIVES; rank++) {
        for (size_t knob = 0; knob < searching->search->n_knobs; knob++) {
            const Effect *other = ranked(searching, knob, rank, leader[knob]);
            offer(searching, other != NULL ? moved(searching, leader, knob, other->value) : NULL);
        }
    }
}

GPtrArray *search_next(const Session *session, const Pb__Search *search, const GArray *tried,
                       Choice leader, bool brief)
{
    Searching searching = {session->arena, search, tried, .next = arena_list(session->arena)};
    GPtrArray *next = searching.next;
    unsigned most = SPARE_CHOICES;
    for (size_t knob = 0; knob < search->n_knobs; knob++) {
        for (unsigned value = 1; value <= search->knobs[knob]->n_values; value++) {
            offer(&searching, moved(&searching, NULL, knob, value));
            most += CHOICES_PER_VALUE;
        }
    }
    if (next->len > 0 || leader == NULL) {
        return next;
    }
    searching.effects = find_effects(&searching);
    const double min_gain = session->rules.decision.min_gain;
    const Choice clear = combined(&searching, min_gain);
    const Choice any = combined(&searching, 0);
    offer(&searching, clear);
    if (any != NULL &&
        (clear == NULL || search_count_moved(search, any) > search_count_moved(search, clear))) {
        offer(&searching, any);
    }
    if (!brief && next->len == 0 && clear == NULL) {
        offer_all_moved(&searching);
    }
    if (!brief && next->len == 0) {
        offer_neighbors(&searching, leader);
    }
    g_ptr_array_set_size(next, (gint)MIN(next->len, most - MIN(most, tried->len)));
    return next;
}
