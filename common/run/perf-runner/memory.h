/* The peak memory of all descendants together. The kernel keeps each process's own peak, but not
 * their sum, so a thread samples that while a command runs. */
#pragma once

#include "run/process/usage.h"

typedef struct MemorySampler MemorySampler;

/* Call before the command starts, with signals blocked. NULL if the host has no thread to spare. */
MemorySampler *memory_sampler_start(void);

/* Frees the sampler, which may be NULL, and raises the peak in `usage` to the largest sum seen. */
void memory_sampler_stop(MemorySampler *sampler, Usage *usage);
