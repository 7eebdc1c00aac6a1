/* What a run produced that must not change: its digest, and each of `behavior.files`. */
#pragma once

#include "proto/config.pb-c.h"
#include "run/benchmark/metric.h"

#define PRODUCT_DIGEST "behavior.digest"

typedef struct {
    const char *name;
    bool is_file;
    char *hash; /* NULL if it is not there */
    /* The beginning of the digest, a whole file, or a line for each file of a folder. It stays
     * readable when the run's folder is reset. */
    GBytes *content;
} Product;

/* Of Product: the digest first, then the files in the config's order. */
GArray *products_collect(const Pb__Behavior *behavior, const Digest *digest, const char *folder);

/* NULL unless `path` is a regular file that can be read. */
GBytes *product_map_file(const char *path);
