/* Copies one regular file in the kernel, with its mode, its modification time and its holes. */
#pragma once

#include "base/error.h"

#include <sys/stat.h>

/* `status` is that of `from`, and `to` must not exist. `flush` writes a large copy to disk now. */
bool file_copy(const char *from, const struct stat *status, const char *to, bool flush,
               GError **error);
