/* heaptrack's parts, used without its script: that one mixes its banners with the program's output,
 * opens a window, and kills an attached program by SIGPIPE if it is killed itself. */
#pragma once

#include "capture/capture.h"

/* The paths are the arena's. */
typedef struct {
    const char *preload, *inject, *interpreter;
} Heaptrack;

bool heaptrack_find(Arena *arena, Heaptrack *heaptrack, GError **error);

/* Has gdb load heaptrack into an open subject, and stop it when the capture ends. */
bool heaptrack_attach(Capture *capture, const Heaptrack *heaptrack, const char *raw_path,
                      GError **error);
