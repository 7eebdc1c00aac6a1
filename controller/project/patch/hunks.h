/* Which lines differ between two trees. */
#pragma once

#include "base/arena.h"
#include "project/git/mirror.h"
#include "proto/task.pb-c.h"

/* A list of Pb__Hunk, which the arena owns. */
const GPtrArray *hunks_between(const Mirror *mirror, const char *from, const char *to, Arena *arena,
                               GError **error);
