/* Private to this folder: the code that the recorded processes had in memory, as it was mapped and
 * unmapped over time. */
#pragma once

#include "perf/data.h"
#include "profile/binary.h"
#include "profile/go_table.h"

typedef enum {
    MODULE_FILE,
    MODULE_JIT,
    MODULE_KERNEL,
    MODULE_NONE, /* stands for addresses that nothing was mapped at */
} ModuleKind;

typedef struct {
    ModuleKind kind;
    const char *path;     /* as recorded */
    const char *build_id; /* or NULL */
    uint64_t inode;
    uint32_t pid;      /* of a process that had it */
    GHashTable *sites; /* by offset */
    double samples;    /* that were taken in it */

    /* Read when they are first needed. */
    bool is_open, has_read_dwarf;
    Binary *binary;     /* NULL if it is gone or was replaced */
    Binary *debug_file; /* or NULL */
    GArray *symbols;
    uint64_t shift; /* from a kernel's recorded addresses to those of its symbols */
    DebugInfo *debug_info;
    const GoTable *go_table;
    Dwarf_CFI *rules;
} Module;

/* An address that a stack has, with what has been found out about it. */
typedef struct {
    Module *module;
    uint64_t offset; /* in a file; otherwise the address */
    const struct UnwindRule *rule;
    uint32_t first_frame, frame_count;
} Site;

typedef struct Modules Modules;
typedef struct Space Space;

Modules *modules_new(Arena *arena, const PerfData *data);

/* Follows a record of a mapping, a fork or an exec. */
void modules_follow(Modules *modules, const PerfRecord *record);

/* A process's addresses as they are now. */
Space *modules_space(Modules *modules, uint32_t pid);

/* Never NULL. `space` is NULL for the kernel's. */
Site *modules_site(Modules *modules, const Space *space, uint64_t address);

/* By an address that counts from the start of a file's image in memory. `build_id` may be NULL. */
Site *modules_image_site(Modules *modules, const char *path, const char *build_id,
                         uint64_t address);

/* Opens the site's module. Gives the address as its symbols and its debug information count. */
uint64_t modules_open(Modules *modules, const Site *site);

/* Of a module that is open; NULL if it has none. */
DebugInfo *modules_debug_info(Modules *modules, Module *module);

/* The paths of the modules that have samples, and are gone or were rebuilt since. */
GPtrArray *modules_missing(const Modules *modules);
