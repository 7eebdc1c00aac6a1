/* Seeds, from which a benchmark makes its input. Each has ten digits, so that no command line
 * changes its length, and fits a signed 32-bit integer. 0 stands for none. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define SEED_VARIABLE "PERFCTL_SEED"

/* For traces and PGO's training, which must do the same work every time. */
#define SEED_STEADY UINT32_C(1234567891)

/* One that no patch can foresee. */
uint32_t seed_draw(void);

/* Always the same one for the same number. */
uint32_t seed_derive(uint64_t number);

/* Whether `text`, which may be NULL, has {seed} or names the variable. */
bool seed_is_mentioned(const char *text);

/* A copy with the number in place of each {seed}. The shell's own ${seed} stays. */
char *seed_fill(uint32_t seed, const char *text);

/* A copy with each value filled, and the variable set. */
GStrv seed_fill_environment(uint32_t seed, char *const *env);
