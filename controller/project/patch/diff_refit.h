/* Gives a patch back the line ends that it lost or gained when it was saved or pasted. */
#pragma once

#include "project/patch/diff_names.h"

/* The patch with the trailing white space that its old lines have in `tree`, and with its new lines
 * ending in CRLF or LF as those do. A hunk that is not found there stays as it is. */
GBytes *diff_refit(const Git *git, const char *tree, const PathGuess *guess, GError **error);
