/* What is kept of a command's output, however long: its tail, and its start in a log.
 * The secrets in force are masked in both, and only once the command has ended. */
#pragma once

#include "base/arena.h"
#include "run/process/runner.h"

typedef struct Transcript Transcript;

/* `log_fd` as in Job. A log that cannot be written is given up silently. */
Transcript *transcript_new(Arena *arena, int log_fd);

void transcript_add(Transcript *transcript, Stream stream, const char *data, size_t length);

/* Writes the log, and returns JobResult's `tail`. */
char *transcript_finish(Transcript *transcript);
