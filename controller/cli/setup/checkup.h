/* The checks of `perfctl doctor`. Each tries the real thing where it can, and adds its findings. */
#pragma once

#include "project/config/config.h"
#include "run/process/runner.h"

typedef enum {
    FINDING_OK,
    FINDING_NOTE,    /* not checked, or worth knowing; sessions lose nothing */
    FINDING_WARNING, /* sessions work, and lose something */
    FINDING_FAILED,  /* sessions do not work */
} FindingStatus;

typedef struct {
    const char *check;
    FindingStatus status;
    const char *detail;
    const char *fix; /* set for every warning and failure */
} Finding;

typedef struct {
    Arena *arena;           /* owns the findings' text */
    GArray *findings;       /* of Finding */
    const ConfigFile *file; /* NULL without a valid one */
    const char *scratch;    /* a private folder; NULL if the home cannot hold one */
    Runner *runner;
} Checkup;

void checkup_add(Checkup *checkup, const char *check, FindingStatus status, const char *fix,
                 const char *format, ...) G_GNUC_PRINTF(5, 6);

/* checkup_toolchain.c */
void checkup_tools(Checkup *checkup);
void checkup_probes(Checkup *checkup);

/* checkup_host.c */
void checkup_counters(Checkup *checkup);
void checkup_space(Checkup *checkup);
void checkup_noise(Checkup *checkup);
void checkup_database(Checkup *checkup);

/* In place of all those where sessions run on a fleet. */
void checkup_fleet(Checkup *checkup);
