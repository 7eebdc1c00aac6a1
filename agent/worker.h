/* Carries one task at a time, on a thread, from fetching its inputs to having delivered the blobs
 * of its spooled result. All of these are for the agent's main thread. */
#pragma once

#include "agent/setup.h"
#include "wire/link.h"

typedef struct Worker Worker;

/* `link` is for its blobs alone. */
Worker *worker_new(const AgentSetup *setup, WireLink *link, GError **error);

/* Stops the task, if there is one, and waits for that. */
void worker_end(Worker *worker);

/* Each needs a worker whose last result was collected. The first copies `task`. The second takes
 * a result that an earlier process spooled, and only delivers it. */
void worker_start(Worker *worker, const Pb__Task *task);
void worker_resume(Worker *worker, Pb__TaskResult *spooled);

/* Makes the task end soon, as canceled. */
void worker_stop(Worker *worker);

/* See courier_redial. */
void worker_redial(Worker *worker);

/* Readable, until the next worker_collect, once the progress has changed or the task has ended. */
int worker_news_fd(const Worker *worker);

/* A few words on what the task is doing. The caller frees them. */
char *worker_progress(Worker *worker);

/* The result, once, when it is ready to be sent; otherwise NULL. Free it with message_free. */
Pb__TaskResult *worker_collect(Worker *worker);
