/* Where a proposer works: a copy of one commit, in a git repository that shares nothing with the
 * user's. What it changed is found with another repository, which it is not shown, so it may do
 * anything to its own. */
#pragma once

#include "base/arena.h"
#include "project/git/mirror.h"
#include "proto/config.pb-c.h"

typedef struct {
    Arena *arena;
    const char *folder; /* holds all of the below, and has room for the caller's files */
    const char *top;    /* of the copy */
    const Mirror *mirror;
    const Git *observer; /* the mirror, with the copy as its working tree */
    const char *before;  /* the tree of the copy's files as they were */
} Workbench;

typedef struct {
    const char *parent;     /* the folder for workbenches; abandoned ones in it are removed */
    const char *repository; /* the user's, which has the baseline */
    const char *baseline;
    const char *commit;
    BlobStore *blobs;
    const char *pack; /* what `commit` adds to the baseline */
    const Pb__Config *config;
} WorkbenchOptions;

Workbench *workbench_new(const WorkbenchOptions *options, GError **error);

/* Removes its files. */
void workbench_free(Workbench *workbench);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workbench, workbench_free)

typedef struct {
    GBytes *patch;       /* empty if nothing changed */
    GPtrArray *left_out; /* sentences on new files that may have been meant for the patch */
} Harvest;

/* Takes what the proposer changed, without what building and running left there. The workbench owns
 * the result. A patch above PATCH_MAX_BYTES is an error. */
bool harvest_take(const Workbench *workbench, const Pb__Config *config, Harvest *harvest,
                  GError **error);
