/* Runs a trusted tool, such as git, to its end. Users' commands go through run/ instead, which
 * also times them and ends their process trees. Safe from any thread. */
#pragma once

#include "base/spawn.h"

typedef struct {
    const char *const *argv; /* the first is looked up on this process's PATH */
    const char *folder;      /* NULL: the current one */
    char *const *env;        /* NULL: this process's */
    GBytes *input;           /* NULL: none */
    const char *output_path; /* if set, stdout goes to this file */
} Process;

typedef struct {
    int status;  /* the exit status, or 128 plus the signal */
    GBytes *out; /* a NUL follows the data */
    char *err;   /* without trailing white space */
} ProcessResult;

void process_result_clear(ProcessResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProcessResult, process_result_clear)

/* Fails only if the tool cannot be started. */
bool process_run(const Process *process, ProcessResult *result, GError **error);

/* Its stdout. A status other than 0 is an error that quotes its stderr. */
GBytes *process_output(const Process *process, GError **error);

/* As process_output, as a string without the last newline. */
char *process_text(const Process *process, GError **error);
