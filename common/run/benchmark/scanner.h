/* Finds the metric and the digest in one run's output, in bounded memory. Nothing is matched while
 * the benchmark runs, unless it prints more than 8 MB to one stream. */
#pragma once

#include "base/arena.h"
#include "run/benchmark/metric.h"
#include "run/process/runner.h"

typedef struct Scanner Scanner;

/* The patterns are from run/pattern.h. They are borrowed, and either may be NULL. */
Scanner *scanner_new(Arena *arena, const GRegex *metric, const GRegex *digest);

/* An OutputReader, whose context is the scanner. */
void scanner_read(void *context, Stream stream, const char *data, size_t length);

/* `reading` gets the match that counts, if there is one, with a value that is in its `printed`
 * unit, and may be unusable. Fails if a pattern was too costly to match. */
bool scanner_finish(Scanner *scanner, Reading *reading, Digest *digest, GError **error);

/* Words scanner_finish's error, to follow "the benchmark". */
char *scanner_blame(const GError *cause);
