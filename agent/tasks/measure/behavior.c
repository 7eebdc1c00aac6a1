#include "tasks/measure/behavior.h"

#include "tasks/measure/difference.h"
#include "tasks/measure/product.h"

#include <string.h>

enum {
    EXCERPT_BYTES = 2048,
    BASELINE = 0,
    CANDIDATE = 1,
};

struct BehaviorGate {
    Attempt *attempt;
    Pb__MeasureResult *result;
    uint32_t seed;
    GArray *firsts[CANDIDATE + 1]; /* of Product: each side's first run on that seed, or NULL */
};

BehaviorGate *behavior_gate_new(Attempt *attempt, Pb__MeasureResult *result)
{
    BehaviorGate *gate = g_new0(BehaviorGate, 1);
    gate->attempt = attempt;
    gate->result = result;
    return gate;
}

static void forget_runs(BehaviorGate *gate)
{
    g_clear_pointer(&gate->firsts[BASELINE], g_array_unref);
    g_clear_pointer(&gate->firsts[CANDIDATE], g_array_unref);
}

void behavior_gate_free(BehaviorGate *gate)
{
    forget_runs(gate);
    g_free(gate);
}

const GArray *behavior_gate_products(const BehaviorGate *gate)
{
    return gate->firsts[BASELINE] ?: gate->firsts[CANDIDATE];
}

static const Product *product_at(const GArray *products, guint index)
{
    return products != NULL ? &g_array_index(products, Product, index) : NULL;
}

static Pb__Observation *observe(Arena *arena, const Product *product)
{
    Pb__Observation *observation = arena_value(arena, Pb__Observation, PB__OBSERVATION__INIT);
    observation->name = arena_text(arena, product->name);
    observation->hash = arena_text(arena, product->hash);
    observation->excerpt.len = MIN(g_bytes_get_size(product->content), EXCERPT_BYTES);
    observation->excerpt.data = arena_keep(
        arena, g_memdup2(g_bytes_get_data(product->content, NULL), observation->excerpt.len),
        g_free);
    return observation;
}

/* Keeps the first run's products, and notes those that another seed changes. */
static void record(const BehaviorGate *gate, const GArray *products)
{
    Pb__MeasureResult *result = gate->result;
    Arena *arena = gate->attempt->arena;
    if (result->observed == NULL) {
        result->observed = arena_array(arena, Pb__Observation *, products->len + 1);
        for (; result->n_observed < products->len; result->n_observed++) {
            result->observed[result->n_observed] =
                observe(arena, product_at(products, result->n_observed));
        }
    }
    for (guint i = 0; i < products->len; i++) {
        if (strcmp(result->observed[i]->hash, product_at(products, i)->hash) != 0) {
            result->observed[i]->has_follows_seed = result->observed[i]->follows_seed = true;
        }
    }
}

/* What the task says that this run must produce, or NULL. */
static const Pb__Observation *find_expected(const BehaviorGate *gate, const char *name)
{
    const Pb__MeasureTask *task = gate->attempt->task->measure;
    for (size_t i = 0; gate->seed == task->expected_seed && i < task->n_expected; i++) {
        if (strcmp(task->expected[i]->name, name) == 0) {
            return task->expected[i];
        }
    }
    return NULL;
}

static bool fail_different(const Product *expected, bool is_cut, const Product *product,
                           GError **error)
{
    g_autofree char *difference = difference_describe(expected->content, is_cut, product->content);
    if (difference == NULL) {
        return task_fail(error, BEHAVIOR,
                         "%s differs after its beginning: expected hash %.16s, got %.16s",
                         product->name, expected->hash, product->hash);
    }
    return task_fail(error, BEHAVIOR, "%s differs %s", product->name, difference);
}

static bool fail_unexpected(const Pb__Observation *given, const Product *product, GError **error)
{
    g_autoptr(GBytes) excerpt = g_bytes_new_static(given->excerpt.data, given->excerpt.len);
    const Product expected = {.hash = given->hash, .content = excerpt};
    return fail_different(&expected, given->excerpt.len == EXCERPT_BYTES, product, error);
}

static bool fail_missing(const BehaviorGate *gate, const Product *product, const char *output,
                         GError **error)
{
    const Attempt *attempt = gate->attempt;
    const bool was_expected = attempt->task->measure->n_expected > 0 ||
                              gate->result->observed != NULL || attempt->side == CANDIDATE;
    g_autofree char *cause =
        product->is_file ? g_strdup_printf("left no file %s (behavior.files)", product->name)
                         : g_strdup_printf("printed nothing that matches '%s' (" PRODUCT_DIGEST ")",
                                           attempt->config->behavior->digest);
    g_set_error(error, TASK_FAILURE,
                was_expected ? PB__FAILURE__KIND__BEHAVIOR : PB__FAILURE__KIND__COMMAND,
                "the benchmark %s%s%s", cause, *output != '\0' ? "\n" : "", output);
    return false;
}

static bool differs(const Product *earlier, const Product *product)
{
    return earlier != NULL && strcmp(earlier->hash, product->hash) != 0;
}

/* An earlier run shows a difference better than an excerpt does, so it is asked first. */
static bool check(const BehaviorGate *gate, const Product *product, guint index, GError **error)
{
    Attempt *attempt = gate->attempt;
    const Pb__Observation *given = find_expected(gate, product->name);
    const Product *baseline = product_at(gate->firsts[BASELINE], index);
    const Product *candidate = product_at(gate->firsts[CANDIDATE], index);
    if (differs(baseline, product)) {
        return fail_different(baseline, false, product, error);
    }
    if (given != NULL && strcmp(given->hash, product->hash) != 0) {
        return fail_unexpected(given, product, error);
    }
    if (baseline == NULL && differs(candidate, product)) {
        attempt->side = CANDIDATE;
        return fail_different(product, false, candidate, error);
    }
    return true;
}

bool behavior_gate_check(BehaviorGate *gate, const Digest *digest, const char *folder,
                         const char *output, GError **error)
{
    const Attempt *attempt = gate->attempt;
    GArray **first = &gate->firsts[attempt->side > BASELINE];
    g_autoptr(GArray) products = products_collect(attempt->config->behavior, digest, folder);
    if (gate->seed != attempt->seed) {
        forget_runs(gate);
        gate->seed = attempt->seed;
    }
    for (guint i = 0; i < products->len; i++) {
        if (product_at(products, i)->hash == NULL) {
            return fail_missing(gate, product_at(products, i), output, error);
        }
    }
    bool is_same = true;
    for (guint i = 0; is_same && i < products->len; i++) {
        is_same = check(gate, product_at(products, i), i, error);
    }
    if (is_same) {
        record(gate, products);
    }
    *first = *first ?: g_steal_pointer(&products);
    return is_same;
}
