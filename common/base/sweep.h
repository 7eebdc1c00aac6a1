/* Frees files and folders by age and size, for `gc` on a controller and on an agent. */
#pragma once

#include "base/arena.h"
#include "base/command/command.h"
#include "base/json.h"

#include <stdint.h>

typedef struct {
    uint64_t older_than_ns;
    uint64_t max_bytes; /* younger things go too, the oldest first, until a place is this small */
    bool dry_run;
} SweepRule;

typedef struct {
    char *older_than, *max_size;
    gboolean dry_run;
} SweepFlags;

/* clang-format off */
#define SWEEP_FLAGS(flags) \
    OPTION_TEXT("older-than", &(flags)->older_than, "Free what was last used this long ago (7d)", "TIME"), \
    OPTION_TEXT("max-size", &(flags)->max_size, "Then free the oldest, until this much is left", "SIZE"), \
    OPTION_FLAG("dry-run", &(flags)->dry_run, "Only say what would be freed")
/* clang-format on */

bool sweep_flags_read(const SweepFlags *flags, SweepRule *rule, GError **error);

/* Something that may go. */
typedef struct {
    const char *kind; /* "builds" */
    const char *path;
    int64_t used_at; /* seconds since the epoch */
    uint64_t bytes;  /* set by sweep_free, like the next */
    bool is_freed;
} Disposable;

/* An empty report: {dry_run, freed_bytes, freed: [{place, kind, count, bytes}], notes: [text]}. */
json_t *sweep_report_new(bool dry_run);
void sweep_report_note(json_t *report, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds what another report says. */
void sweep_report_merge(json_t *report, const json_t *other);

void sweep_report_print(const json_t *report, bool as_json);

/* The disk space that a file or a tree takes. Each name of a hard link counts for its share. */
uint64_t sweep_measure(const char *path);

/* Frees those of `items` (an array of Disposable, which it sorts) that the rule picks from a place
 * of `place_bytes` in all, and reports them. What cannot be removed gets a note. */
void sweep_free(GArray *items, const char *place, uint64_t place_bytes, const SweepRule *rule,
                json_t *report);
