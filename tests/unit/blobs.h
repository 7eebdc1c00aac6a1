/* Scratch folders and blob stores for tests. */
#pragma once

#include "blob/store.h"
#include "unit.h"

#include <fcntl.h>
#include <unistd.h>

/* A path in `folder`, good until the end of the full expression. */
typedef struct {
    char text[1024];
} TestPath;

static inline TestPath path_in(const char *folder, const char *name)
{
    TestPath path;
    g_snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

static inline Scratch *test_scratch(void)
{
    Scratch *scratch = scratch_new(g_get_tmp_dir(), NULL);
    assert_non_null(scratch);
    return scratch;
}

static inline BlobStore *test_store(const char *folder, const char *name)
{
    BlobStore *store = blob_store_open(path_in(folder, name).text, NULL);
    assert_non_null(store);
    return store;
}

/* Bytes that do not compress, the same for the same length. */
static inline GBytes *random_bytes(size_t length)
{
    GRand *random = g_rand_new_with_seed((guint32)length);
    guint32 *words = g_new(guint32, length / 4 + 1);
    for (size_t i = 0; i <= length / 4; i++) {
        words[i] = g_rand_int(random);
    }
    g_rand_free(random);
    return g_bytes_new_take(words, length);
}

static inline char *put_random(BlobStore *store, size_t length)
{
    g_autoptr(GBytes) content = random_bytes(length);
    char *name = blob_store_put_bytes(store, g_bytes_get_data(content, NULL), length, NULL);
    assert_non_null(name);
    return name;
}

static inline void assert_holds_random(BlobStore *store, const char *name, size_t length)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) expected = random_bytes(length);
    g_autoptr(GBytes) found = blob_store_get_bytes(store, name, SIZE_MAX, &error);
    assert_no_error(error);
    assert_true(g_bytes_equal(found, expected));
}

/* Flips the bits of one byte of a stored blob. */
static inline void damage_blob(const char *store_folder, const char *name, off_t offset)
{
    g_auto(Fd) fd = open(path_in(store_folder, name).text, O_RDWR | O_CLOEXEC);
    unsigned char byte = 0;
    assert_int_equal(pread(fd, &byte, 1, offset), 1);
    byte = (unsigned char)~byte;
    assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
}

/* Checks and clears the error. */
#define assert_error(error, kind, part)                                                            \
    do {                                                                                           \
        assert_contains((error) != NULL ? (error)->message : NULL, part);                          \
        assert_int_equal(error_kind(error), kind);                                                 \
        g_clear_error(&(error));                                                                   \
    } while (0)
