/* A revision's profile as rows for queries, and the files that a session made. */
#pragma once

#include "capture/kind.h"
#include "profile/analysis/summary.h"
#include "proto/task.pb-c.h"
#include "store/store.h"

/* The profile of one kind in a task's result, which may be NULL. NULL unless it has views. */
const Pb__KindProfile *profiles_find(const Pb__TaskResult *result, const CaptureKind *kind);

/* Stores the categories and the hottest functions. The summary is of samples unless `is_traced`.
 * `transactions` is 0 if unknown. */
void profiles_store(Txn *txn, const char *session, int revision, const Summary *summary,
                    bool is_traced, uint64_t transactions);

typedef struct {
    const char *name;
    const char *blob;
    bool is_folder;   /* the blob is an archive */
    const char *path; /* of a copy on the controller's host, or NULL */
} Artifact;

/* Replaces one of the same name. */
void profiles_add_artifact(Txn *txn, const char *session, const Artifact *artifact);
