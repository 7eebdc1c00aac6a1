/* Patterns for glob() and fnmatch(). */
#pragma once

/* The pattern that fits only `text`. The caller frees it. */
char *globs_escape(const char *text);
