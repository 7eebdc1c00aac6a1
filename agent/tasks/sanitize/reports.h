/* What sanitizers and Go's race detector report, and which of it a patch has brought. */
#pragma once

#include "tasks/sanitize/patch.h"

typedef enum {
    COMMAND_VERIFY,
    COMMAND_BENCHMARK, /* and every other workload */
    COMMAND_COUNT,
} UserCommand;

/* The innermost frame of a stack that lies in the project, or else the innermost of all. */
typedef struct {
    const char *function; /* NULL if there is no stack */
    SourceLine line;
} Place;

typedef struct {
    const char *kind;     /* "heap-use-after-free", "signed integer overflow", "data race" */
    Place places[2];      /* a race has two accesses */
    const char *variable; /* the global that a race is on, or NULL */
    const char *text;     /* the error and its stacks */
    UserCommand command;  /* that first showed it */
} Report;

/* What the runs of one version have reported. */
typedef struct {
    Arena *arena;
    const Patch *patch;
    Version version;
    GPtrArray *list;       /* of Report, each once */
    bool has_memory_error; /* from AddressSanitizer */
    bool has_started;      /* AddressSanitizer has logged a start */
    bool has_threads;      /* and a second thread */
    const char *opaque;    /* a threading library whose races were left out, or NULL */
} Reports;

/* Adds those in a log, or in a program's output. Cuts `text` into lines. */
void reports_read(Reports *reports, UserCommand command, char *text);

/* The reports of `after` that none of `before` accounts for. */
GPtrArray *reports_new_in(const Reports *after, const Reports *before);
