/* What an agent does with a task. The agent's core fetches task_inputs, takes the host lock as
 * task_owns_host says, calls task_run on a worker thread, and uploads task_outputs. */
#pragma once

#include "base/arena.h"
#include "blob/store.h"
#include "proto/task.pb-c.h"

typedef struct {
    const Pb__Task *task;
    BlobStore *blobs;         /* holds the task's inputs, and receives its outputs */
    const char *state_folder; /* absolute; tasks keep their files under "work" in it */
    Arena *arena;             /* owns everything that the result points to */
    int log_fd;               /* receives the commands and what they printed */
    int cancel_fd;            /* becomes readable, and stays so, to stop the task; -1: never */
    /* May be NULL. Called on the task's thread with one short line, never during a timed run. */
    void (*progress)(const char *text, void *data);
    void *progress_data;
    const char *cpus; /* a list such as "2-3,6" to pin benchmarks to; NULL: anywhere */
} TaskContext;

/* Such as "build". */
const char *task_kind_name(const Pb__Task *task);

/* The blobs that must be in the store before task_run, each once. The strings are the task's. */
GPtrArray *task_inputs(const Pb__Task *task);

/* Whether the task needs the host lock exclusively. All others need it shared. */
bool task_owns_host(const Pb__Task *task);

/* Does the task, and fills in all of `result` but its log. Whatever goes wrong is reported in
 * the result. Tasks that share a state folder take turns. The task's secrets are masked in the
 * result, and stay in force, since the log still has them in its command lines. */
void task_run(const TaskContext *context, Pb__TaskResult *result);

/* The blobs that a result names, its log included, each once. The strings are the result's. */
GPtrArray *task_outputs(const Pb__TaskResult *result);
