#include "tasks/measure/product.h"

#include "base/files.h"

#include <sodium.h>
#include <string.h>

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

static Product digest_product(const Digest *digest)
{
    const char *excerpt = digest->excerpt ?: "";
    return (Product){
        .name = PRODUCT_DIGEST,
        .hash = digest->matches > 0 ? g_strdup(digest->hash) : NULL,
        .content = g_bytes_new(excerpt, strlen(excerpt)),
    };
}

GArray *products_collect(const Pb__Behavior *behavior, const Digest *digest, const char *folder)
{
    GArray *products = g_array_new(false, false, sizeof(Product));
    g_array_set_clear_func(products, product_clear);
    if (behavior->digest != NULL) {
        const Product product = digest_product(digest);
        g_array_append_val(products, product);
    }
    for (size_t i = 0; i < behavior->n_files; i++) {
        const Product product = file_product(folder, behavior->files[i]);
        g_array_append_val(products, product);
    }
    return products;
}
