/* perfctl mcp: the Model Context Protocol, in both its forms: the revisions up to 2025-11-25, which
 * begin with `initialize`, and the later one, in which each request names its revision. */
#include "base/log.h"
#include "base/text/units.h"
#include "cli/commands.h"
#include "cli/mcp/channel.h"
#include "cli/mcp/tool.h"

#include <signal.h>
#include <unistd.h>

#define META_KEY(name) "io.modelcontextprotocol/" name

#define LARGEST_BATCH 500

enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    INVALID_PARAMS = -32602,
    UNSUPPORTED_VERSION = -32022,
    CACHE_FOR_MS = 60 * 60 * 1000,
    MOST_AT_ONCE = 16,
    MAX_WAIT_SECONDS = 50, /* some clients give up on a call after a minute */
};

/* The tool calls that are under way, each on a thread, so that the server keeps answering. */
typedef struct {
    Channel *channel;
    uint64_t max_wait_ns;
    GThreadPool *threads;
    GMutex mutex;
    GPtrArray *open; /* of Running *, under the mutex */
} Calls;

typedef struct {
    json_t *request;
    json_t *result;
    Responses *responses;
    ToolCall call;
    atomic_bool is_canceled;
} Running;

static void run_call(void *data, void *owner)
{
    g_autofree Running *running = data;
    Calls *calls = owner;
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) out = running->call.out = g_string_new(NULL);
    if (!running->is_canceled && !tool_run(&running->call, &error)) {
        g_string_append(out, error->message);
    }
    g_mutex_lock(&calls->mutex);
    g_ptr_array_remove_fast(calls->open, running);
    g_mutex_unlock(&calls->mutex);
    json_object_set_new(running->result, "content",
                        json_pack("[{ss so}]", "type", "text", "text", json_text(out->str)));
    json_object_set_new(running->result, "isError", json_boolean(error != NULL));
    if (!running->is_canceled) {
        responses_add_result(running->responses, json_object_get(running->request, "id"),
                             g_steal_pointer(&running->result));
    }
    responses_unref(running->responses);
    json_decref(running->result);
    json_decref(running->request);
}

/* Runs the `tools/call` request. Its result is `blank`, which this takes, with the content added.
 * A tool's failure is a result too, for the model to read. */
static void calls_begin(Calls *calls, const Tool *tool, const json_t *request, json_t *blank,
                        Responses *responses)
{
    json_t *copy = json_deep_copy(request); /* so that no two threads share a count */
    const json_t *params = json_object_get(copy, "params");
    Running *running = g_new(Running, 1);
    *running = (Running){
        .request = copy,
        .result = blank,
        .responses = responses_ref(responses),
        .call = {.tool = tool,
                 .arguments = json_object_get(params, "arguments"),
                 .channel = calls->channel,
                 .began_ns = units_now_ns(),
                 .max_wait_ns = calls->max_wait_ns,
                 .progress_token =
                     json_object_get(json_object_get(params, "_meta"), "progressToken")},
    };
    g_mutex_lock(&calls->mutex);
    g_ptr_array_add(calls->open, running);
    g_mutex_unlock(&calls->mutex);
    g_thread_pool_push(calls->threads, running, NULL);
}

/* The request gets no response. An unknown id is ignored. */
static void calls_cancel(Calls *calls, const json_t *id)
{
    g_mutex_lock(&calls->mutex);
    for (guint i = 0; i < calls->open->len; i++) {
        Running *running = calls->open->pdata[i];
        if (json_equal(json_object_get(running->request, "id"), id)) {
            running->is_canceled = true;
            running->call.should_stop = true;
        }
    }
    g_mutex_unlock(&calls->mutex);
}

/* Cuts their waits short, and returns once all are answered. */
static void calls_finish(Calls *calls)
{
    g_mutex_lock(&calls->mutex);
    for (guint i = 0; i < calls->open->len; i++) {
        ((Running *)calls->open->pdata[i])->call.should_stop = true;
    }
    g_mutex_unlock(&calls->mutex);
    g_thread_pool_free(calls->threads, FALSE, TRUE);
    g_mutex_clear(&calls->mutex);
}

static const char STATELESS_VERSION[] = "2026-07-28";

/* The newest first. */
static const char *const HANDSHAKE_VERSIONS[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                                 "2024-11-05", NULL};

static const char INSTRUCTIONS[] =
    "perfctl measures this project's benchmark and keeps only patches that are provably faster and "
    "behave the same. Check `status`, and `start_session` if none is running. Then repeat: read "
    "`brief`, write one change, `submit_patch`, `wait_for_verdict`. Accepted patches are commits "
    "on the branch perfctl/SESSION, and later ones are tested on top of them; the working tree is "
    "never changed. The session ends by itself at its target; otherwise call `finish_session`.";

#define TOOL_ADDRESS(name) &name##_tool,
static const Tool *const TOOLS[] = {MCP_TOOLS(TOOL_ADDRESS)};

typedef struct {
    Calls *calls;
    Responses *responses;
    json_t *message;
    json_t *id;
    const json_t *params;
    bool is_stateless;
} Request;

static json_t *server_info(void)
{
    return json_pack("{ss ss}", "name", "perfctl", "version", PERFCTL_VERSION);
}

static json_t *blank_result(const Request *request)
{
    return request->is_stateless ? json_pack("{ss s{so}}", "resultType", "complete", "_meta",
                                             META_KEY("serverInfo"), server_info())
                                 : json_object();
}

/* Takes `fields`, which never change while the program does not. */
static void respond(const Request *request, json_t *fields)
{
    json_t *result = blank_result(request);
    json_object_update_new(result, fields);
    if (request->is_stateless) {
        json_object_update_new(result,
                               json_pack("{si ss}", "ttlMs", CACHE_FOR_MS, "cacheScope", "public"));
    }
    responses_add_result(request->responses, request->id, result);
}

static void refuse(const Request *request, int code, const char *what, const char *name)
{
    g_autofree char *message = g_strconcat(what, name, NULL);
    responses_add_error(request->responses, request->id, code, message, NULL);
}

static void initialize(const Request *request)
{
    const char *wanted = json_get_text(request->params, "protocolVersion");
    if (wanted == NULL) {
        refuse(request, INVALID_PARAMS, "`initialize` needs a `protocolVersion`", NULL);
        return;
    }
    respond(request,
            json_pack("{ss s{s{}} so ss}", "protocolVersion",
                      g_strv_contains(HANDSHAKE_VERSIONS, wanted) ? wanted : HANDSHAKE_VERSIONS[0],
                      "capabilities", "tools", "serverInfo", server_info(), "instructions",
                      INSTRUCTIONS));
}

static json_t *all_versions(void)
{
    json_t *versions = json_pack("[s]", STATELESS_VERSION);
    for (const char *const *version = HANDSHAKE_VERSIONS; *version != NULL; version++) {
        json_array_append_new(versions, json_string(*version));
    }
    return versions;
}

static void discover(const Request *request)
{
    respond(request, json_pack("{so s{s{}} ss}", "supportedVersions", all_versions(),
                               "capabilities", "tools", "instructions", INSTRUCTIONS));
}

static void ping(const Request *request)
{
    responses_add_result(request->responses, request->id, blank_result(request));
}

static void list_tools(const Request *request)
{
    json_t *tools = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(TOOLS); i++) {
        json_array_append_new(tools, tool_describe(TOOLS[i]));
    }
    respond(request, json_pack("{so}", "tools", tools));
}

static void call_tool(const Request *request)
{
    const char *name = json_get_text(request->params, "name");
    const json_t *arguments = json_object_get(request->params, "arguments");
    if (name == NULL || (arguments && !json_is_object(arguments) && !json_is_null(arguments))) {
        refuse(request, INVALID_PARAMS, "`tools/call` needs a `name`, and `arguments` as an object",
               NULL);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(TOOLS); i++) {
        if (g_str_equal(TOOLS[i]->name, name)) {
            calls_begin(request->calls, TOOLS[i], request->message, blank_result(request),
                        request->responses);
            return;
        }
    }
    refuse(request, INVALID_PARAMS, "Unknown tool: ", name);
}

static void answer(Request *request, const char *method)
{
    static const struct {
        const char *name;
        void (*answer)(const Request *request);
    } methods[] = {{"initialize", initialize},
                   {"server/discover", discover},
                   {"ping", ping},
                   {"tools/list", list_tools},
                   {"tools/call", call_tool}};
    const json_t *meta = json_object_get(request->params, "_meta");
    const char *version = json_get_text(meta, META_KEY("protocolVersion"));
    request->is_stateless = g_strcmp0(version, STATELESS_VERSION) == 0;
    if (version != NULL && !request->is_stateless &&
        !g_strv_contains(HANDSHAKE_VERSIONS, version)) {
        responses_add_error(
            request->responses, request->id, UNSUPPORTED_VERSION, "Unsupported protocol version",
            json_pack("{so ss}", "supported", all_versions(), "requested", version));
        return;
    }
    if (request->is_stateless
            ? !json_is_object(json_object_get(meta, META_KEY("clientCapabilities")))
            : g_str_equal(method, "server/discover")) {
        refuse(request, INVALID_PARAMS,
               "`_meta` needs an object as " META_KEY("clientCapabilities") ", and as " META_KEY(
                   "protocolVersion") " ",
               STATELESS_VERSION);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
        if (g_str_equal(methods[i].name, method)) {
            methods[i].answer(request);
            return;
        }
    }
    refuse(request, METHOD_NOT_FOUND, "Method not found: ", method);
}

static void handle(Calls *calls, Responses *responses, json_t *message)
{
    json_t *id = json_object_get(message, "id");
    const char *method = json_get_text(message, "method");
    const bool has_valid_id = json_is_string(id) || json_is_number(id);
    Request request = {.calls = calls,
                       .responses = responses,
                       .message = message,
                       .id = has_valid_id ? id : NULL,
                       .params = json_object_get(message, "params")};
    if (method == NULL &&
        (json_object_get(message, "result") || json_object_get(message, "error"))) {
        return; /* a response, though we asked nothing */
    }
    if (method == NULL || (id != NULL && !has_valid_id) ||
        g_strcmp0(json_get_text(message, "jsonrpc"), "2.0") != 0) {
        refuse(&request, INVALID_REQUEST,
               "A request needs \"jsonrpc\": \"2.0\", a `method`, and a string or number as `id`",
               NULL);
    } else if (id != NULL) {
        answer(&request, method);
    } else if (g_str_equal(method, "notifications/cancelled")) {
        calls_cancel(calls, json_object_get(request.params, "requestId"));
    }
}

static bool serve_line(Calls *calls)
{
    g_autoptr(json_t) message = NULL;
    g_autoptr(GError) problem = NULL;
    if (!channel_read(calls->channel, &message, &problem)) {
        return false;
    }
    const size_t batch_size = json_array_size(message);
    const bool fits = batch_size <= LARGEST_BATCH;
    g_autoptr(Responses) responses = responses_new(calls->channel, batch_size > 0 && fits);
    if (message == NULL) {
        responses_add_error(responses, NULL, PARSE_ERROR, problem->message, NULL);
    } else if (!fits) {
        responses_add_error(
            responses, NULL, INVALID_REQUEST,
            "the batch has more requests than the limit of " G_STRINGIFY(LARGEST_BATCH), NULL);
    } else if (batch_size == 0) {
        handle(calls, responses, message);
    }
    for (size_t i = 0; fits && i < batch_size; i++) {
        handle(calls, responses, json_array_get(message, i));
    }
    return true;
}

static bool run(Invocation *invocation, GError **error)
{
    const char *project = NULL;
    const char *max_wait = NULL;
    uint64_t max_wait_ns = MAX_WAIT_SECONDS * NS_PER_SECOND;
    const GOptionEntry options[] = {
        OPTION_TEXT("project", &project, "The folder to work in (default: the current one)", "DIR"),
        OPTION_TEXT("max-wait", &max_wait, "The longest that a tool waits (default: 50s)", "TIME"),
        {0},
    };
    if (!command_parse(invocation, options, 0, 0, error) ||
        !option_read("--max-wait", max_wait, units_parse_duration, &max_wait_ns, error)) {
        return false;
    }
    if (project != NULL && chdir(project) != 0) {
        return error_set(error, ERROR_INPUT, "--project: there is no folder %s to enter", project);
    }
    if (isatty(STDIN_FILENO)) {
        log_info("This serves a coding agent, which should start it. Ctrl-D ends it.");
    }
    signal(SIGPIPE, SIG_IGN);
    Calls calls = {.channel = channel_open(invocation->arena, error),
                   .max_wait_ns = max_wait_ns,
                   .open = arena_list(invocation->arena)};
    if (calls.channel == NULL) {
        return false;
    }
    g_mutex_init(&calls.mutex);
    calls.threads = g_thread_pool_new(run_call, &calls, MOST_AT_ONCE, FALSE, NULL);
    while (serve_line(&calls)) {
    }
    calls_finish(&calls);
    return true;
}

const Command mcp_command = {
    .name = "mcp",
    .summary = "Serve the Model Context Protocol to a coding agent, on standard input and output",
    .examples = "  claude mcp add perfctl -- perfctl mcp\n"
                "  codex mcp add --env CC=clang perfctl -- perfctl mcp --project ~/src/ledger\n",
    .run = run,
};
