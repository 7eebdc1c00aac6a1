#include "tasks/behavior.h"

#include "tasks/difference.h"
#include "workspace/mirror.h"

#include <sodium.h>
#include <string.h>
#include <unistd.h>

#define DIGEST_NAME "behavior.digest"

enum {
    EXCERPT_BYTES = 2048,
};

struct BehaviorGate {
    const Attempt *attempt;
    Pb__MeasureResult *result;
    GPtrArray *observed; /* of the first run; the arena's */
    bool past_first_run;
};

/* One thing that a run produced. */
typedef struct {
    const char *name;
    char *hash;      /* NULL if it is not there */
    GBytes *content; /* whole for a file, the beginning for the digest */
    char *path;      /* NULL for the digest */
} Product;

static void product_clear(Product *product)
{
    g_free(product->hash);
    g_bytes_unref(product->content);
    g_free(product->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Product, product_clear)

BehaviorGate *behavior_gate_new(const Attempt *attempt, Pb__MeasureResult *result)
{
    BehaviorGate *gate = g_new0(BehaviorGate, 1);
    gate->attempt = attempt;
    gate->result = result;
    gate->observed =
        arena_keep(attempt->arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    return gate;
}

void behavior_gate_free(BehaviorGate *gate)
{
    g_free(gate);
}

static char *hash_bytes(GBytes *bytes)
{
    unsigned char hash[crypto_generichash_BYTES];
    char hex[2 * sizeof hash + 1];
    crypto_generichash(hash, sizeof hash, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                       NULL, 0);
    return g_strdup(sodium_bin2hex(hex, sizeof hex, hash, sizeof hash));
}

static GBytes *map_file(const char *path)
{
    g_autoptr(GMappedFile) file =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, false, NULL) : NULL;
    return file != NULL ? g_mapped_file_get_bytes(file) : NULL;
}

/* A folder's content is a line for each of its files. */
static GBytes *list_folder(const char *folder)
{
    GString *listing = g_string_new(NULL);
    g_autoptr(GPtrArray) names = tree_list(folder);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        g_autoptr(GBytes) content = map_file(path);
        g_autofree char *hash = content != NULL ? hash_bytes(content) : NULL;
        g_string_append_printf(listing, "%s %s\n", (char *)names->pdata[i], hash ?: "unreadable");
    }
    return g_string_free_to_bytes(listing);
}

static Product file_product(const char *folder, const char *name)
{
    Product product = {.name = name, .path = g_build_filename(folder, name, NULL)};
    product.content = g_file_test(product.path, G_FILE_TEST_IS_DIR) ? list_folder(product.path)
                                                                    : map_file(product.path);
    product.hash = product.content != NULL ? hash_bytes(product.content) : NULL;
    return product;
}

static Product digest_product(const Digest *digest)
{
    const char *excerpt = digest->excerpt ?: "";
    return (Product){
        .name = DIGEST_NAME,
        .hash = digest->matches > 0 ? g_strdup(digest->hash) : NULL,
        .content = g_bytes_new(excerpt, strlen(excerpt)),
    };
}

static void record(BehaviorGate *gate, const Product *product)
{
    Arena *arena = gate->attempt->arena;
    Pb__Observation *observation = arena_value(arena, Pb__Observation, PB__OBSERVATION__INIT);
    observation->name = arena_text(arena, product->name);
    observation->hash = arena_text(arena, product->hash);
    observation->excerpt.len = MIN(g_bytes_get_size(product->content), EXCERPT_BYTES);
    observation->excerpt.data = arena_keep(
        arena, g_memdup2(g_bytes_get_data(product->content, NULL), observation->excerpt.len),
        g_free);
    g_ptr_array_add(gate->observed, observation);
    gate->result->observed = (Pb__Observation **)gate->observed->pdata;
    gate->result->n_observed = gate->observed->len;
}

static const Pb__Observation *find_expected(const BehaviorGate *gate, const char *name)
{
    const Pb__MeasureTask *task = gate->attempt->task->measure;
    bool given = task->n_expected > 0;
    Pb__Observation *const *all = given ? task->expected : gate->result->observed;
    for (size_t i = 0; i < (given ? task->n_expected : gate->result->n_observed); i++) {
        if (strcmp(all[i]->name, name) == 0) {
            return all[i];
        }
    }
    return NULL;
}

/* Where a whole file with this hash is kept, to show a difference past its excerpt. */
static char *specimen_path(const BehaviorGate *gate, const char *hash)
{
    g_autofree char *name = g_uri_escape_string(hash, NULL, false);
    return g_strdup_printf("%s/specimen-%s", gate->attempt->work->tmp, name);
}

static bool fail_different(const BehaviorGate *gate, const Product *product,
                           const Pb__Observation *expected, GError **error)
{
    g_autofree char *specimen = specimen_path(gate, expected->hash);
    g_autoptr(GBytes) whole = map_file(specimen);
    g_autoptr(GBytes) excerpt = g_bytes_new_static(expected->excerpt.data, expected->excerpt.len);
    bool cut = whole == NULL && expected->excerpt.len == EXCERPT_BYTES;
    g_autofree char *difference = difference_describe(whole ?: excerpt, cut, product->content);
    if (difference == NULL) {
        return task_fail(error, BEHAVIOR,
                         "%s differs after its beginning: expected hash %.16s, got %.16s",
                         product->name, expected->hash, product->hash);
    }
    return task_fail(error, BEHAVIOR, "%s differs %s", product->name, difference);
}

static bool fail_missing(const BehaviorGate *gate, const Product *product, bool was_expected,
                         const char *output, GError **error)
{
    g_autofree char *cause =
        product->path != NULL
            ? g_strdup_printf("left no file %s (behavior.files)", product->name)
            : g_strdup_printf("printed nothing that matches '%s' (" DIGEST_NAME ")",
                              gate->attempt->config->behavior->digest);
    g_set_error(error, TASK_FAILURE,
                was_expected ? PB__FAILURE__KIND__BEHAVIOR : PB__FAILURE__KIND__COMMAND,
                "the benchmark %s%s%s", cause, *output != '\0' ? "\n" : "", output);
    return false;
}

static bool check(BehaviorGate *gate, const Product *product, const char *output, GError **error)
{
    const Pb__Observation *expected = find_expected(gate, product->name);
    if (product->hash == NULL) {
        return fail_missing(gate, product, expected != NULL, output, error);
    }
    if (expected != NULL && strcmp(expected->hash, product->hash) != 0) {
        return fail_different(gate, product, expected, error);
    }
    if (!gate->past_first_run) {
        record(gate, product);
        g_autofree char *specimen = specimen_path(gate, product->hash);
        if (product->path != NULL && link(product->path, specimen) != 0) {
            attempt_log(gate->attempt, "# only the beginning of %s can be shown", product->name);
        }
    }
    return true;
}

bool behavior_gate_check(BehaviorGate *gate, const Digest *digest, const char *folder,
                         const char *output, GError **error)
{
    const Pb__Behavior *behavior = gate->attempt->config->behavior;
    if (behavior->digest != NULL) {
        g_auto(Product) product = digest_product(digest);
        if (!check(gate, &product, output, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < behavior->n_files; i++) {
        g_auto(Product) product = file_product(folder, behavior->files[i]);
        if (!check(gate, &product, output, error)) {
            return false;
        }
    }
    gate->past_first_run = true;
    return true;
}
