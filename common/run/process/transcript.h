/* What is kept of a command's output, however long: its tail, and its start in a log. */
#pragma once

#include <glib.h>

typedef struct Transcript Transcript;

/* `log_fd` as in Job. A log that cannot be written is given up silently. */
Transcript *transcript_new(int log_fd);
void transcript_free(Transcript *transcript);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Transcript, transcript_free)

void transcript_add(Transcript *transcript, const char *data, size_t length);

/* Completes the log, and returns JobResult's `tail`. */
char *transcript_finish(Transcript *transcript);
