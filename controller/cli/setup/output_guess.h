/* Guesses a benchmark's metric and digest from what it printed. Results are the caller's. */
#pragma once

#include <glib.h>

/* A pattern for the one throughput in `output`. NULL if there is none, or several. */
char *output_guess_metric(const char *output);

/* A pattern for what two runs printed alike, less what looks like a timing or would change with
 * one. NULL if nothing of substance remains. */
char *output_guess_digest(const char *first, const char *second);

/* Every match of a digest pattern, one a line; "" if there is none. */
char *output_guess_matches(const char *pattern, const char *output);
