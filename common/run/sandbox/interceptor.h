/* Shows chosen system calls of a process tree before they happen, through seccomp. That needs no
 * ptrace, so it works beside a debugger or a sanitizer, and other calls run at full speed. */
#pragma once

#include "base/process.h"

#include <stdint.h>

enum {
    CALL_ARGUMENTS = 6,
    /* Stands for the end of a program for another architecture, whose calls are not shown. */
    CALL_OF_FOREIGNER = -1,
};

typedef struct {
    int number;
    unsigned needs_argument; /* if above 0, the index of one that must not be 0 */
    uint32_t ignored_bits;   /* of that one */
} Trap;

typedef struct {
    pid_t thread; /* which waits until the visitor returns */
    int number;
    uint64_t arguments[CALL_ARGUMENTS];
} Call;

/* Called on other threads, one at a time. */
typedef void (*CallVisitor)(void *context, const Call *call);

typedef struct Interceptor Interceptor;

/* `traps` is an array of Trap. */
Interceptor *interceptor_new(const GArray *traps, CallVisitor visit, void *context);

/* The processes must have ended, or their trapped calls fail from now on. */
void interceptor_free(Interceptor *interceptor);

/* As spawn_start. The child and its descendants gain no privileges, as through sudo. Where the host
 * forbids this, they start all the same, and the visitor sees nothing. Calls are shown from the
 * return on. */
pid_t interceptor_spawn(Interceptor *interceptor, const Spawn *spawn, GError **error);
