/* What sandbox.c and perf-runner say to each other. Plain C, since perf-runner shares it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The one argument of a perf-runner that holds a sandbox open, until descriptor 3 closes. */
#define HOLDER_VERSION "--hold=" PERFCTL_VERSION

/* While it mounts, its root is a folder in memory that has these two. The second then becomes the
 * root. */
#define HOST_ROOT "/host"
#define VIEW_ROOT "/view"

/* In that folder, by its mount's index: what was written to a layer that is not on the disk. */
#define MEMORY_LAYER "upper-%u"

enum {
    HOLDER_MEMORY_FD = 4, /* keeps that folder open */
};

typedef enum {
    MOUNT_EMPTY, /* a folder in memory */
    MOUNT_READ_ONLY,
    MOUNT_WRITABLE,
    MOUNT_LAYER, /* an overlay; read-only instead if its file system takes none */
    MOUNT_COPY,  /* of a file, into a folder in memory */
    MOUNT_LINK,
    MOUNT_PROCESSES,
    MOUNT_TERMINALS,
} MountKind;

typedef enum {
    TEXT_SOURCE,
    TEXT_TARGET,
    TEXT_UPPER, /* of a layer on the disk, with the scratch folder that the kernel wants; or "" */
    TEXT_SCRATCH,
    TEXT_COUNT,
} MountText;

typedef struct {
    MountKind kind;
    mode_t mode;
    bool is_required;           /* any other may fail, since its source may just have gone */
    uint32_t texts[TEXT_COUNT]; /* where each starts among the plan's */
} Mount;

/* Followed by its mounts, and then by `text_size` bytes of strings. */
typedef struct {
    uint32_t mount_count;
    uint32_t text_size;
    bool has_network;
    bool skips_flushes;
} MountPlan;

typedef enum {
    HOLDING,
    NO_NAMESPACES,
    NO_MOUNT,
} HolderState;

/* The answer to a plan. */
typedef struct {
    HolderState state;
    int cause;      /* an errno */
    uint32_t mount; /* the index of the one that failed */
    pid_t process;  /* the first of the sandbox, as the host numbers it */
    int namespaces; /* of CLONE_NEW... */
} Holding;

/* The first message to a perf-runner that serves. */
typedef struct {
    pid_t process; /* whose sandbox to join; 0 for none */
    int namespaces;
    uint64_t capabilities; /* all that root's commands keep */
    bool nests;            /* instead, they are root of namespaces of their own */
} Joining;
