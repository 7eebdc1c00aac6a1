/* A new perfctl.yaml. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Texts are borrowed, and NULL where the file should leave a key out. Lists may be NULL too. */
typedef struct {
    const char *build;
    const char *binary;
    const GPtrArray *outputs;
    const char *run;
    const char *metric;
    const char *service;
    const char *ready;
    const char *digest;
    const GPtrArray *files;
    const char *verify;
    const char *suggested_verify; /* written as a comment */
    const GPtrArray *protect;
} Draft;

bool draft_checks_behavior(const Draft *draft);

/* The file's text, with `behavior: unchecked` if it has no check. Texts must be UTF-8. */
char *draft_write(const Draft *draft);
