/* Runs a trusted tool, such as git, as a child that inherits no stray descriptor, blocked signal or
 * ignored signal. Users' commands go through run/ instead, which also times them and ends their
 * process trees. Safe from any thread. */
#pragma once

#include "base/files.h"

/* An argument list: `.argv = ARGV("git", "status")`. */
#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef enum {
    SPAWN_IN_OUR_GROUP,
    SPAWN_IN_OWN_GROUP,   /* out of Ctrl-C's reach */
    SPAWN_IN_OWN_SESSION, /* and without a terminal */
} SpawnGroup;

typedef struct {
    const char *const *argv; /* the first is looked up on this process's PATH */
    const char *folder;      /* NULL: the current one */
    char *const *env;        /* NULL: this process's */
    int in, out, err;        /* -1: /dev/null */
    int extra;               /* if above 0, becomes descriptor 3 */
    SpawnGroup group;
} Spawn;

/* The child's id, or -1. Reaping it is up to the caller. */
pid_t spawn_start(const Spawn *spawn, GError **error);

/* The program to run for a tool such as "perf": the one that its name in capitals names in `env`
 * (NULL: this process's), or else the tool itself. */
const char *spawn_tool(const char *tool, char *const *env);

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

/* Waits for its end. Fails only if the tool cannot be started. */
bool process_run(const Process *process, ProcessResult *result, GError **error);

/* Its stdout. A status other than 0 is an error that quotes its stderr. */
GBytes *process_output(const Process *process, GError **error);

/* As process_output, as a string without the last newline. */
char *process_text(const Process *process, GError **error);

/* Lets a command clean up after Ctrl-C. From now on SIGINT, SIGTERM and SIGHUP do not end this
 * process, but make the result readable. Call it before any thread starts. */
Fd interruption_catch(GError **error);
