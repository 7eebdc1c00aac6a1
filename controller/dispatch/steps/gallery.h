/* The artifacts that a step makes: files at once, and rows with the step's transaction. Private to
 * dispatch/. */
#pragma once

#include "dispatch/steps/turn.h"
#include "report/flame/flame.h"

typedef struct Gallery Gallery;

/* The turn's arena owns it. */
Gallery *gallery_new(const Turn *turn);

bool gallery_add_file(Gallery *gallery, const char *name, const GString *content, GError **error);

/* For a folder that an agent has uploaded. */
void gallery_add_folder(Gallery *gallery, const char *name, const char *blob);

/* Adds STEM.svg, and STEM.folded unless it is a difference. The default subtitle names the step's
 * revision. */
bool gallery_draw(Gallery *gallery, const char *stem, const Profile *profile,
                  const GPtrArray *threads, FlameOptions options, GError **error);

void gallery_store(const Gallery *gallery, Txn *txn);
