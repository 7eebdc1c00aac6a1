#include "tasks/measure/behavior.h"

#include "base/text/secrets.h"
#include "base/text/text.h"

#include <sodium.h>
#include <string.h>

#define PRODUCT_DIGEST "behavior.digest"

enum {
    CONTEXT_BYTES = 70, /* of a line, on either side of the difference */
    SHOWN_BINARY_BYTES = 8,

    EXCERPT_BYTES = 2048,
    BASELINE = 0,
    CANDIDATE = 1,
};

static void product_clear(void *element)
{
    Product *product = element;
    g_free(product->hash);
    g_bytes_unref(product->content);
}

static char *hash_bytes(GBytes *bytes)
{
    unsigned char hash[crypto_generichash_BYTES];
    char hex[2 * sizeof hash + 1];
    crypto_generichash(hash, sizeof hash, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                       NULL, 0);
    return g_strdup(sodium_bin2hex(hex, sizeof hex, hash, sizeof hash));
}

GBytes *product_map_file(const char *path)
{
    g_autoptr(GMappedFile) file =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, false, NULL) : NULL;
    return file != NULL ? g_mapped_file_get_bytes(file) : NULL;
}

static GBytes *list_folder(const char *folder)
{
    GString *listing = g_string_new(NULL);
    g_autoptr(GPtrArray) names = tree_list(folder);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        g_autoptr(GBytes) content = product_map_file(path);
        g_autofree char *hash = content != NULL ? hash_bytes(content) : NULL;
        g_string_append_printf(listing, "%s %s\n", (char *)names->pdata[i], hash ?: "unreadable");
    }
    return g_string_free_to_bytes(listing);
}

/* Behind a link may lie a file that the next run truncates, which a mapping would not survive. */
static GBytes *read_file(const char *folder, const char *path)
{
    GBytes *mapped = product_map_file(path);
    g_autofree char *real_folder = realpath(folder, NULL);
    g_autofree char *real = realpath(path, NULL);
    if (mapped == NULL || (real && real_folder && g_str_has_prefix(real, real_folder))) {
        return mapped;
    }
    GBytes *copy = g_bytes_new(g_bytes_get_data(mapped, NULL), g_bytes_get_size(mapped));
    g_bytes_unref(mapped);
    return copy;
}

static Product file_product(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    GBytes *content =
        g_file_test(path, G_FILE_TEST_IS_DIR) ? list_folder(path) : read_file(folder, path);
    return (Product){.name = name,
                     .is_file = true,
                     .hash = content != NULL ? hash_bytes(content) : NULL,
                     .content = content};
}

/* Of Product: the digest first, then the files in the config's order. */
static GArray *products_collect(const Pb__Behavior *behavior, const Digest *digest,
                                const char *folder)
{
    GArray *products = g_array_new(false, false, sizeof(Product));
    g_array_set_clear_func(products, product_clear);
    if (behavior->digest != NULL) {
        const char *excerpt = digest->excerpt ?: "";
        const Product product = {.name = PRODUCT_DIGEST,
                                 .hash = digest->matches > 0 ? g_strdup(digest->hash) : NULL,
                                 .content = g_bytes_new(excerpt, strlen(excerpt))};
        g_array_append_val(products, product);
    }
    for (size_t i = 0; i < behavior->n_files; i++) {
        const Product product = file_product(folder, behavior->files[i]);
        g_array_append_val(products, product);
    }
    return products;
}

typedef struct {
    const char *data;
    size_t length;
} Output;

static Output output_of(GBytes *bytes)
{
    return (Output){g_bytes_get_data(bytes, NULL) ?: "", g_bytes_get_size(bytes)};
}

static bool is_binary(Output output, size_t at)
{
    return memchr(output.data, '\0', MIN(output.length, at + CONTEXT_BYTES)) != NULL;
}

static char *show_bytes(Output output, size_t at)
{
    GString *text = g_string_new(at == output.length ? "the end" : NULL);
    for (size_t i = at; i < MIN(output.length, at + SHOWN_BINARY_BYTES); i++) {
        g_string_append_printf(text, "%s%02x", i > at ? " " : "", (unsigned char)output.data[i]);
    }
    return g_string_free(text, false);
}

static char *show_line(Output output, size_t line_start, size_t at)
{
    if (line_start == output.length) {
        return g_strdup("the end");
    }
    size_t start = at - MIN(at - line_start, CONTEXT_BYTES);
    size_t end = at;
    while (end < MIN(output.length, at + CONTEXT_BYTES) && output.data[end] != '\n') {
        end++;
    }
    g_autofree char *text = text_printable(output.data + start, (gssize)(end - start));
    return g_strdup_printf("'%s%s%s'", start > line_start ? "..." : "", text,
                           end < output.length && output.data[end] != '\n' ? "..." : "");
}

/* One printable line: "at line 3: expected 'a', got 'b'", or for binary data "at byte 16: expected
 * 00 ff, got 00 fe". `cut` says that `expected` is only a beginning. NULL if nothing differs. */
static char *difference_describe(GBytes *expected, bool cut, GBytes *actual)
{
    Output old = output_of(expected);
    Output new = output_of(actual);
    size_t at = 0;
    size_t line = 1;
    size_t line_start = 0;
    for (; at < MIN(old.length, new.length) && old.data[at] == new.data[at]; at++) {
        if (old.data[at] == '\n') {
            line++;
            line_start = at + 1;
        }
    }
    if (at == old.length && (cut || at == new.length)) {
        return NULL;
    }
    bool binary = is_binary(old, at) || is_binary(new, at);
    g_autofree char *before = binary ? show_bytes(old, at) : show_line(old, line_start, at);
    g_autofree char *after = binary ? show_bytes(new, at) : show_line(new, line_start, at);
    return g_strdup_printf("at %s %zu: expected %s, got %s", binary ? "byte" : "line",
                           binary ? at : line, before, after);
}

struct BehaviorGate {
    Attempt *attempt;
    Pb__MeasureResult *result;
    uint32_t seed;
    GArray *firsts[CANDIDATE + 1]; /* of Product: each side's first run on that seed, or NULL */
};

BehaviorGate *behavior_gate_new(Attempt *attempt, Pb__MeasureResult *result)
{
    return arena_value(attempt->arena, BehaviorGate, {.attempt = attempt, .result = result});
}

void behavior_gate_clear(BehaviorGate *gate)
{
    g_clear_pointer(&gate->firsts[BASELINE], g_array_unref);
    g_clear_pointer(&gate->firsts[CANDIDATE], g_array_unref);
}

const GArray *behavior_gate_products(const BehaviorGate *gate)
{
    return gate->firsts[BASELINE] ?: gate->firsts[CANDIDATE];
}

static const Product *product_at(const GArray *products, guint index)
{
    return products != NULL ? &g_array_index(products, Product, index) : NULL;
}

/* Masked before it is cut. */
static GBytes *excerpt_of(GBytes *content)
{
    g_autoptr(Secrets) secrets = secrets_in_force();
    g_autoptr(GBytes) start =
        g_bytes_new_from_bytes(content, 0, MIN(g_bytes_get_size(content), 8 * SECRETS_MARGIN));
    g_autoptr(GBytes) masked = secrets_mask_bytes(secrets, start);
    return g_bytes_new(output_of(masked).data, MIN(g_bytes_get_size(masked), EXCERPT_BYTES));
}

static Pb__Observation *observe(Arena *arena, const Product *product)
{
    Pb__Observation *observation = arena_value(arena, Pb__Observation, PB__OBSERVATION__INIT);
    observation->name = arena_text(arena, product->name);
    observation->hash = arena_text(arena, product->hash);
    observation->excerpt.data = arena_keep(
        arena, g_bytes_unref_to_data(excerpt_of(product->content), &observation->excerpt.len),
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
    g_autoptr(Secrets) secrets = secrets_in_force();
    g_autoptr(GBytes) before = secrets_mask_bytes(secrets, expected->content);
    g_autoptr(GBytes) after = secrets_mask_bytes(secrets, product->content);
    g_autofree char *difference = difference_describe(before, is_cut, after);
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

/* Workloads share one `behavior`, so each may lack a part of it, and then must always. The
 * benchmark itself must give something. */
static void allow_for_absence(const Pb__Config *config, GArray *products)
{
    bool is_allowed = config->benchmark->workload != NULL;
    for (guint i = 0; config->n_workloads > 0 && i < products->len; i++) {
        is_allowed = is_allowed || product_at(products, i)->hash != NULL;
    }
    for (guint i = 0; is_allowed && i < products->len; i++) {
        Product *product = &g_array_index(products, Product, i);
        product->hash = product->hash ?: g_strdup("");
        product->content = product->content ?: g_bytes_new("", 0);
    }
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
    const int side = attempt->side;
    GArray **first = &gate->firsts[side > BASELINE];
    g_autoptr(GArray) products = products_collect(attempt->config->behavior, digest, folder);
    allow_for_absence(attempt->config, products);
    if (gate->seed != attempt->seed) {
        behavior_gate_clear(gate);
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
    if (*first == NULL && (is_same || attempt->side != side)) {
        *first = g_steal_pointer(&products); /* unless it is the one that is wrong */
    }
    return is_same;
}
