/* perfctl.yaml: finding it, checking it, and filling in its defaults.
 * Every error is ERROR_INPUT, and names the file, the line, the cause and the fix. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/json.h"
#include "profile/analysis/categories.h"
#include "proto/config.pb-c.h"

typedef struct {
    Pb__Config *config;  /* paths in it are normalized, and may start with ".." */
    char *path;          /* of the file: absolute, with links in its folder resolved */
    char *top;           /* of the repository, likewise; NULL outside one */
    char *why_no_top;    /* then the cause, with the next step */
    GPtrArray *warnings; /* sentences that the caller should show */
    Arena *arena;        /* owns all of the above, and whatever the caller adds to them */
} ConfigFile;

/* The path of the perfctl.yaml in the current folder, or else in the nearest one above it within
 * the repository. NULL if there is none. */
char *config_find(void);

/* `path` is the value of --config: a file, its folder, or NULL for config_find. */
ConfigFile *config_load(const char *path, GError **error);

/* As config_load, for commands that only analyze: reads `categories` and requires nothing else.
 * Only `categories` is set in the result's config. */
ConfigFile *config_load_categories(const char *path, GError **error);

/* Reads what perfctl.yaml has under `knobs`, as YAML or JSON, against the files in `top`. Paths
 * start from `folder` within that. NULL without an error if there are none. */
Pb__Search *config_parse_knobs(Arena *arena, const char *text, const char *top, const char *folder,
                               GError **error);

/* The user's categories, as profiles take them. */
Categories *config_categories(const Pb__Config *config);

void config_file_free(ConfigFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ConfigFile, config_file_free)

/* A config as JSON, shaped like perfctl.yaml. A quantity's key ends in its unit: _ns, _bytes or
 * _pct. Every key is present, and null if it has no value. */
json_t *config_to_json(const Pb__Config *config);
