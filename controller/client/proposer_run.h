/* One run of the proposer, from making its workbench to its patch. It needs no link to the
 * controller, so it can take a thread of its own. */
#pragma once

#include "project/proposer/answer.h"
#include "project/proposer/workbench.h"

typedef struct {
    WorkbenchOptions bench;
    const char *session;
    const char *brief;
    ProtobufCBinaryData failed_patch; /* empty unless it is a repair */
    int cancel_fd;
} ProposerOrder;

typedef struct {
    Answer answer;
    GBytes *patch;        /* with the answer's description as its message; or NULL */
    const char *no_patch; /* why, in that case */
    const char *log;      /* a blob */
} ProposerOutcome;

/* Whatever the proposer does is an outcome, which the arena owns. Errors are ERROR_CANCELED, and
 * trouble of our own. */
bool proposer_run(const ProposerOrder *order, Arena *arena, ProposerOutcome *outcome,
                  GError **error);
