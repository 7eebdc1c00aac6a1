/* Moves a task's blobs over a link of its own, so that heartbeats never queue behind them.
 * Encrypting takes CPU, so it holds the host lock shared, but never while the controller is away:
 * it waits for that, or for room on its disk, however long, and resumes. */
#pragma once

#include "agent/setup.h"
#include "wire/link.h"

typedef struct Courier Courier;

/* `say` is told, on the caller's thread, when a transfer has to wait. */
Courier *courier_new(const AgentSetup *setup, WireLink *link,
                     void (*say)(const char *text, void *data), void *data);

/* From any thread: its connection may be dead, so that its next transfer should make a new one. */
void courier_redial(Courier *courier);

/* `blobs` holds names. Each fails with ERROR_CANCELED once `cancel_fd` is readable. */
bool courier_fetch(Courier *courier, const GPtrArray *blobs, int cancel_fd, GError **error);
bool courier_deliver(Courier *courier, const GPtrArray *blobs, int cancel_fd, GError **error);

/* Delivers one blob if that can be done within a second, without waiting for the host. */
bool courier_deliver_in_haste(Courier *courier, const char *blob);
