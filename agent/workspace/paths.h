/* Paths in a project. Returned ones are the caller's; one that leads outside is ERROR_INPUT. */
#pragma once

#include "base/error.h"
#include "proto/config.pb-c.h"

/* A path from the config's folder as one from the repository's top, without "." and "..". */
char *config_path(const Pb__Config *config, const char *path, GError **error);

/* The full path of `relative` in `root`, to write or remove. It may pass through no link. */
char *path_within(const char *root, const char *relative, GError **error);
