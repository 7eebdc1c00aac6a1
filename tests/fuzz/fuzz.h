/* What every fuzz target needs. A target checks results with g_assert. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

/* `data` is a `const char *` with no NUL after it. A complaint from GLib counts as a crash. */
#define FUZZ_TARGET(data, size)                                                                    \
    static void fuzz_one(const char *(data), size_t(size));                                        \
    int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)                                 \
    {                                                                                              \
        g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);                        \
        fuzz_one((const char *)bytes, count);                                                      \
        return 0;                                                                                  \
    }                                                                                              \
    static void fuzz_one(const char *(data), size_t(size))

/* A parser either succeeds or says what is wrong with the input. Clears the error. */
static inline bool fuzz_check(bool succeeded, GError **error)
{
    g_assert(succeeded == (*error == NULL));
    g_assert(succeeded || error_kind(*error) == ERROR_INPUT);
    g_clear_error(error);
    return succeeded;
}

/* For a parser of files: writes one into the temporary folder, which the test makes private.
 * The path lasts until the next call. */
static inline const char *fuzz_file(const char *name, const char *data, size_t size)
{
    static char path[PATH_MAX];
    g_snprintf(path, sizeof path, "%s/%s", g_get_tmp_dir(), name);
    const bool written =
        g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    g_assert(written);
    return path;
}
