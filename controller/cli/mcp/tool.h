/* A tool of the MCP server, and one call of it. Calls run on threads of their own. */
#pragma once

#include "cli/mcp/channel.h"
#include "client/output.h"

#include <stdatomic.h>

typedef enum {
    ARGUMENT_TEXT,
    ARGUMENT_TEXTS,
    ARGUMENT_WHOLE, /* 0 or more */
    ARGUMENT_NUMBER,
    ARGUMENT_FLAG,
} ArgumentType;

typedef struct {
    const char *name;
    ArgumentType type;
    const char *description;
    bool is_required;
} Parameter;

typedef struct Tool Tool;

typedef struct {
    const Tool *tool;
    Arena *arena;            /* lasts while it runs */
    const json_t *arguments; /* checked against the tool's parameters; null counts as absent */
    Channel *channel;
    uint64_t began_ns; /* waits count from here, as the client's patience does */
    uint64_t max_wait_ns;
    json_t *progress_token;  /* or NULL */
    atomic_bool should_stop; /* a wait must end now */
    GString *out;            /* the result, for a model to read */
} ToolCall;

struct Tool {
    const char *name;
    const char *description;
    const Parameter *parameters; /* ended by a NULL name */
    bool only_reads;
    bool (*run)(ToolCall *call, GError **error);
    Pb__Show__Topic topic; /* for one that only passes on a document */
};

#define PARAMETERS(...) ((const Parameter[]){__VA_ARGS__, {0}})

/* clang-format off */
#define PARAMETER_SESSION                                                                          \
    {.name = "session", .description = "Its id. Default: this project's latest."}
/* clang-format on */

/* As `tools/list` describes it. */
json_t *tool_describe(const Tool *tool);

/* Checks the arguments and runs it. */
bool tool_run(ToolCall *call, GError **error);

/* NULL if it is absent or empty, since models fill in optional arguments with "". */
const char *call_text(const ToolCall *call, const char *name);
uint64_t call_whole(const ToolCall *call, const char *name, uint64_t fallback);
bool call_flag(const ToolCall *call, const char *name);

/* Connects, and finds the session that PARAMETER_SESSION names. */
Client *call_open_session(const ToolCall *call, GError **error);

/* A tool's wait for a session. It is bounded, since clients give up on a call after a minute. */

/* clang-format off */
#define PARAMETER_WAIT(default_text)                                                               \
    {.name = "wait_seconds",                                                                       \
     .type = ARGUMENT_WHOLE,                                                                       \
     .description = "The longest to wait; the server may allow less. Default: " default_text "."}
/* clang-format on */

enum {
    WAIT_USUAL_SECONDS = 45
};

/* Returns when the time is up, the call is canceled, or the session has stopped; also once
 * `hypothesis` is judged, or for 0 once the session has nothing to do. Then gives the session's
 * document, with its branch brought home. */
json_t *wait_for_session(const ToolCall *call, Client *client, unsigned hypothesis,
                         uint64_t default_seconds, GError **error);

/* Every tool of the MCP server, in the order that a model would first use them. */

#define MCP_TOOLS(ROW)                                                                             \
    ROW(start_session)                                                                             \
    ROW(status)                                                                                    \
    ROW(brief)                                                                                     \
    ROW(profile)                                                                                   \
    ROW(call_graph)                                                                                \
    ROW(history)                                                                                   \
    ROW(submit_patch)                                                                              \
    ROW(wait_for_verdict)                                                                          \
    ROW(finish_session)

#define DECLARE_TOOL(name) extern const Tool name##_tool;
MCP_TOOLS(DECLARE_TOOL)
#undef DECLARE_TOOL
