/* The options of every command that draws a flame graph, and the files that they ask for.
 *
 *     FlameFlags flags = {0};
 *     const GOptionEntry options[] = {FLAME_FLAGS(&flags), {0}};
 *     command_parse(...); flame_flags_check(&flags, error);
 *     then call flame_draw. */
#pragma once

#include "base/command/command.h"
#include "cli/options/profile_input.h"
#include "report/flame/flame.h"

typedef struct {
    /* As typed. A path may be "-" for stdout. */
    char *svg_path, *stacks_path, *pprof_path;
    char *width, *height, *title, *min_width;
    gboolean inverted;

    FlameOptions options; /* set by flame_flags_check */
} FlameFlags;

/* clang-format off */
#define FLAME_FLAGS(flags) \
    OPTION_TEXT("flamegraph", &(flags)->svg_path, "Write the flame graph here (- for stdout)", \
                "F.svg"), \
    OPTION_TEXT("flamegraph-stacks", &(flags)->stacks_path, \
                "Write collapsed stacks here (- for stdout)", "F.folded"), \
    OPTION_TEXT("pprof", &(flags)->pprof_path, "Write the profile here for pprof (- for stdout)", \
                "F.pb.gz"), \
    OPTION_TEXT("flamegraph-width", &(flags)->width, "The picture's width (a browser's window, or else 1200)", "PIXELS"), \
    OPTION_TEXT("flamegraph-height", &(flags)->height, \
                "Its height (800, or what deep stacks need)", "PIXELS"), \
    OPTION_TEXT("title", &(flags)->title, "Its title", "TEXT"), \
    OPTION_TEXT("min-width", &(flags)->min_width, \
                "Leave out narrower frames: pixels, or a share such as 0.5% (0.1)", "WIDTH"), \
    OPTION_FLAG("inverted", &(flags)->inverted, "Draw the root on top (an icicle graph)")
/* clang-format on */

/* Reads the values. Call it before any long work, so that a typo costs no time. */
bool flame_flags_check(FlameFlags *flags, GError **error);

bool flame_flags_name_a_file(const FlameFlags *flags);

/* Writes the files that were named, if any, and logs their paths. `total` (or NULL) receives the
 * picture's weight. */
bool flame_draw(const FlameFlags *flags, const ProfileInput *input, double *total, GError **error);
