#include "cli/mcp/calls.h"

enum {
    MOST_AT_ONCE = 16
};

struct Calls {
    Channel *channel;
    GThreadPool *threads;
    GMutex mutex;
    GPtrArray *open; /* of Running *, under the mutex */
};

typedef struct {
    const Tool *tool;
    json_t *request;
    json_t *result;
    Responses *responses;
    ToolCall call;
    atomic_bool is_canceled;
} Running;

static void run(void *data, void *owner)
{
    g_autofree Running *running = data;
    Calls *calls = owner;
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) out = running->call.out = g_string_new(NULL);
    if (!running->is_canceled && !tool_run(running->tool, &running->call, &error)) {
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

Calls *calls_new(Channel *channel)
{
    Calls *calls = g_new(Calls, 1);
    *calls = (Calls){.channel = channel,
                     .threads = g_thread_pool_new(run, calls, MOST_AT_ONCE, FALSE, NULL),
                     .open = g_ptr_array_new()};
    g_mutex_init(&calls->mutex);
    return calls;
}

void calls_begin(Calls *calls, const Tool *tool, const json_t *request, json_t *blank,
                 Responses *responses)
{
    json_t *copy = json_deep_copy(request); /* so that no two threads share a count */
    const json_t *params = json_object_get(copy, "params");
    Running *running = g_new(Running, 1);
    *running = (Running){
        .tool = tool,
        .request = copy,
        .result = blank,
        .responses = responses_ref(responses),
        .call = {.arguments = json_object_get(params, "arguments"),
                 .channel = calls->channel,
                 .progress_token =
                     json_object_get(json_object_get(params, "_meta"), "progressToken")},
    };
    g_mutex_lock(&calls->mutex);
    g_ptr_array_add(calls->open, running);
    g_mutex_unlock(&calls->mutex);
    g_thread_pool_push(calls->threads, running, NULL);
}

void calls_cancel(Calls *calls, const json_t *id)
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

void calls_free(Calls *calls)
{
    g_mutex_lock(&calls->mutex);
    for (guint i = 0; i < calls->open->len; i++) {
        ((Running *)calls->open->pdata[i])->call.should_stop = true;
    }
    g_mutex_unlock(&calls->mutex);
    g_thread_pool_free(calls->threads, FALSE, TRUE);
    g_ptr_array_unref(calls->open);
    g_mutex_clear(&calls->mutex);
    g_free(calls);
}
