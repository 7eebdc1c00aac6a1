/* Work that would block the socket loop, done on other threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Jobs Jobs;
typedef void (*JobFunction)(void *data);

Jobs *jobs_new(void);

/* Waits for the running jobs and finishes them. Nothing may be submitted from then on. */
void jobs_free(Jobs *jobs);

/* `work` runs on a thread of its own; then `finish` runs inside jobs_finish. */
void jobs_submit(Jobs *jobs, JobFunction work, JobFunction finish, void *data);

/* Readable when jobs_finish has something to do. */
int jobs_fd(const Jobs *jobs);

void jobs_finish(Jobs *jobs);

bool jobs_are_idle(const Jobs *jobs);
