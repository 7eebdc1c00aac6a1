/* Starts a child that inherits no stray descriptor, blocked signal or ignored signal. Reaping it is
 * up to the caller. Safe from any thread. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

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

/* The child's id, or -1. */
pid_t spawn_start(const Spawn *spawn, GError **error);

/* The program to run for a tool such as "perf": the one that its name in capitals names in `env`
 * (NULL: this process's), or else the tool itself. */
const char *spawn_tool(const char *tool, char *const *env);
