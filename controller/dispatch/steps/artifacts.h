/* The artifacts that a step makes: files at once, and rows with the step's transaction. Private to
 * dispatch/. */
#pragma once

#include "dispatch/steps/turn.h"
#include "report/flame/flame.h"

typedef struct Artifacts Artifacts;

/* The turn's arena owns it. */
Artifacts *artifacts_new(const Turn *turn);

bool artifacts_add_file(Artifacts *artifacts, const char *name, const GString *content,
                        GError **error);

/* For a folder that an agent has uploaded. */
void artifacts_add_folder(Artifacts *artifacts, const char *name, const char *blob);

/* Adds STEM.svg, and STEM.folded unless it is a difference. The default subtitle names the step's
 * revision. */
bool artifacts_draw(Artifacts *artifacts, const char *stem, const Profile *profile,
                    const GPtrArray *threads, FlameOptions options, GError **error);

void artifacts_store(const Artifacts *artifacts, Txn *txn);
