/* Builds commits in one workspace, incrementally wherever that cannot keep stale code. */
#pragma once

#include "tasks/attempt.h"

typedef struct Builder Builder;

typedef struct {
    const char *what; /* its key in the config */
    const char *command;
    char *const *env;
    const char *profile;    /* or NULL: a folder that a clean build gets as TUNE_PROFILE_FOLDER */
    const char *trained_on; /* or NULL: sets its workspace apart from others with those flags */
} Recipe;

typedef struct {
    const char *outputs; /* a folder; this and the identity live until the next build */
    const char *identity;
    bool clean;
    const char *blob; /* of the outputs, if they are packed already; otherwise NULL */
} Built;

/* The recipe of the measurement build, before any tuning. */
Recipe recipe_untouched(const Attempt *attempt);

/* Puts the recipe's workspace on the stage until it is freed. Borrows what the recipe points to. */
Builder *builder_new(const Attempt *attempt, Recipe recipe, GError **error);
void builder_free(Builder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Builder, builder_free)

/* Builds `source`, from the state of `parent` unless that is NULL, and saves its state. */
bool builder_build(Builder *builder, const Pb__Source *source, const Pb__Source *parent,
                   Built *built, GError **error);

/* Whether the state of `saved` is at hand, and has all that building `source` would make. */
bool builder_has_state(const Builder *builder, const Pb__Source *source, const Pb__Source *saved);

/* Leaves the tree as building `source` did, building it only if no state is saved. */
bool builder_restore(Builder *builder, const Pb__Source *source, const Pb__Source *parent,
                     GError **error);
