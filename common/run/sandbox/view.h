/* Works out the mounts that give a sandbox its view of the host. Private to sandbox/. */
#pragma once

#include "run/sandbox/sandbox.h"

/* One mount. Its paths are as perf-runner has them while it mounts. */
typedef struct {
    const char *path; /* in the view; NULL if it only prepares another */
    MountKind kind;
    mode_t mode;
    bool is_required;
    bool hides;
    bool is_made_up; /* a folder in memory, in which each of the host's entries is a place */
    const char *texts[TEXT_COUNT];
} Place;

/* An array of Place, in the order in which to mount them. */
GArray *view_plan(Arena *arena, const SandboxSpec *spec);

/* The one that shows at `path`. */
const Place *view_place_of(const GArray *places, const char *path);
