/* The tool calls that are under way, each on a thread, so that the server keeps answering. */
#pragma once

#include "cli/mcp/tool.h"

typedef struct Calls Calls;

Calls *calls_new(Channel *channel);

/* Cuts their waits short, and returns once all are answered. */
void calls_free(Calls *calls);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Calls, calls_free)

/* Runs the `tools/call` request. Its result is `blank`, which this takes, with the content added.
 * A tool's failure is a result too, for the model to read. */
void calls_begin(Calls *calls, const Tool *tool, const json_t *request, json_t *blank,
                 Responses *responses);

/* The request gets no response. An unknown id is ignored. */
void calls_cancel(Calls *calls, const json_t *id);
