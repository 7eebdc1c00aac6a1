/* Copies one commit out of the user's repository, whose top folder is `top`. */
#pragma once

#include "base/error.h"

/* Writes the commit's files, with submodule and LFS contents, into the new folder `folder`.
 * Adds a sentence to `warnings` for what cannot be had, such as a submodule that is not checked
 * out. */
bool checkout_export_files(const char *top, const char *commit, const char *folder,
                           GPtrArray *warnings, GError **error);

/* Writes a git pack of the commit and its files, without history. */
bool checkout_export_pack(const char *top, const char *commit, const char *path, GError **error);
