/* Quiets a host, and puts it back. What was found is synced to a journal in the state folder before
 * anything changes, so untuning works after a crash at any point. Both wait for a measurement in
 * progress, and go on past a setting that fails.
 *
 * Both return an array with an object for each setting that they tried to change:
 * {name, path, from, to, error}, where `error` is null if it was changed. */
#pragma once

#include "base/error.h"
#include "base/json.h"

typedef struct {
    const char *root;        /* "/", except in tests */
    const char *const *keep; /* the names of settings to leave alone */
    bool dry_run;            /* only report */
} QuietingRequest;

/* Tuning again keeps the values that were found first. */
json_t *quieting_apply(const char *state_folder, const QuietingRequest *request, GError **error);

/* What could not be put back stays in the journal, for another try. */
json_t *quieting_restore(const char *state_folder, GError **error);
