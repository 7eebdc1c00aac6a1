/* What an agent is given at its start. It outlives all of the agent's parts. */
#pragma once

#include "base/arena.h"
#include "blob/store.h"
#include "wire/keys.h"

typedef struct {
    Arena *arena;       /* owns the parts; for the main thread */
    const char *folder; /* the state folder: absolute, and locked */
    const char *cpus;   /* to pin benchmarks to; NULL: anywhere */
    uint64_t idle_ns;   /* it leaves for good after this long without a task; 0: never */
    WireAddress controller;
    WireKeyPair keys;
    BlobStore *blobs;
    const char *blob_folder;
    BlobStore *controller_blobs; /* for a local agent; otherwise NULL */
    int quit_fd;                 /* becomes readable, and stays so, when the agent is to exit */
} AgentSetup;
