/* A session's accepted changes on their way to branches of the user's. The client's arena owns all.
 * docs/reference/export.md describes the JSON. */
#pragma once

#include "client/client.h"
#include "project/config/config.h"
#include "project/export/replay.h"
#include "tuning/table.h"

typedef struct {
    Client *client; /* each comparison turns it to a session of its own */
    Arena *arena;
    const json_t *session;
    const ConfigFile *file;
    const Replay *replay;
    bool is_separate, with_tunings;
    json_t *document; /* what the command prints */
} Export;

/* What one trial accepted. */
typedef struct {
    unsigned number; /* of the hypothesis that names it */
    const char *title;
    const char *accepted; /* its commit on the result branch */
    GArray *patches;      /* of TitledPatch */
    const Tuning *tuning; /* in place of those two; or NULL */
    const char *value;    /* its value */
    const char *advice;   /* how to keep its gain by hand */
    json_t *document;
} AcceptedChange;

/* Finds the session, and brings its commits into the repository. */
bool export_open(Export *export, Arena *arena, const char *session, GError **error);

/* Of AcceptedChange, in the order accepted; without tunings. */
GPtrArray *export_list_patches(const Export *export, GError **error);

/* Likewise, those that are in effect. */
GPtrArray *export_list_tunings(const Export *export, GError **error);

/* Replays and measures the changes, and adds them to the document: as a branch, which it makes, or
 * as left out. */
bool export_make_branch(const Export *export, const char *name, const GPtrArray *changes,
                        GError **error);

typedef enum {
    RIGOR_SPEED,   /* for trees that the session has checked */
    RIGOR_CHECKED, /* also results, tests, workloads and guards */
} Rigor;

/* The config by which `commit` is compared. */
Pb__Config *export_config(const Export *export, const char *commit);

/* Compares two commits from clean builds, as `compare --revs` does. If one does not build, run or
 * pass, the result's `failure` says so. */
json_t *export_measure(const Export *export, const char *before, const char *after, Rigor rigor,
                       GError **error);
