#include "cli/mcp/tool.h"

#include "base/text/units.h"
#include "client/follow.h"

#include <math.h>

static const struct {
    const char *schema;
    const char *words;
} TYPES[] = {
    [ARGUMENT_TEXT] = {"{\"type\": \"string\"}", "a string"},
    [ARGUMENT_TEXTS] = {"{\"type\": \"array\", \"items\": {\"type\": \"string\"}}",
                        "an array of strings"},
    [ARGUMENT_WHOLE] = {"{\"type\": \"integer\", \"minimum\": 0}", "a whole number, 0 or more"},
    [ARGUMENT_NUMBER] = {"{\"type\": \"number\"}", "a number"},
    [ARGUMENT_FLAG] = {"{\"type\": \"boolean\"}", "true or false"},
};

json_t *tool_describe(const Tool *tool)
{
    json_t *properties = json_object();
    json_t *required = json_array();
    for (const Parameter *parameter = tool->parameters; parameter->name != NULL; parameter++) {
        json_t *schema = json_loads(TYPES[parameter->type].schema, 0, NULL);
        json_object_set_new(schema, "description", json_string(parameter->description));
        json_object_set_new(properties, parameter->name, schema);
        if (parameter->is_required) {
            json_array_append_new(required, json_string(parameter->name));
        }
    }
    return json_pack("{ss ss s{ss so so sb} s{sb sb sb}}", "name", tool->name, "description",
                     tool->description, "inputSchema", "type", "object", "properties", properties,
                     "required", required, "additionalProperties", false, "annotations",
                     "readOnlyHint", tool->only_reads, "destructiveHint", false, "openWorldHint",
                     false);
}

static bool has_type(const json_t *value, ArgumentType type)
{
    const double number = json_number_value(value);
    switch (type) {
    case ARGUMENT_TEXT:
        return json_is_string(value);
    case ARGUMENT_WHOLE:
        return json_is_number(value) && number >= 0 && number == floor(number);
    case ARGUMENT_NUMBER:
        return json_is_number(value);
    case ARGUMENT_FLAG:
        return json_is_boolean(value);
    default:
        for (size_t i = 0; i < json_array_size(value); i++) {
            if (!json_is_string(json_array_get(value, i))) {
                return false;
            }
        }
        return json_is_array(value);
    }
}

static bool check_arguments(const Tool *tool, const json_t *arguments, GError **error)
{
    g_autoptr(json_t) unknown = json_deep_copy(arguments);
    g_autoptr(GString) known = g_string_new(NULL);
    for (const Parameter *parameter = tool->parameters; parameter->name != NULL; parameter++) {
        json_object_del(unknown, parameter->name);
        g_string_append_printf(known, "%s%s", known->len > 0 ? ", " : "", parameter->name);
    }
    if (json_object_size(unknown) > 0) {
        return error_set(error, ERROR_INPUT, "%s has no argument `%s`; it takes %s", tool->name,
                         json_object_iter_key(json_object_iter(unknown)), known->str);
    }
    for (const Parameter *parameter = tool->parameters; parameter->name != NULL; parameter++) {
        const json_t *value = json_object_get(arguments, parameter->name);
        const bool is_absent = value == NULL || json_is_null(value);
        if (is_absent ? parameter->is_required : !has_type(value, parameter->type)) {
            return error_set(error, ERROR_INPUT, "`%s` must be %s. %s", parameter->name,
                             TYPES[parameter->type].words, parameter->description);
        }
    }
    return true;
}

bool tool_run(ToolCall *call, GError **error)
{
    g_autoptr(Arena) arena = call->arena = arena_new();
    return check_arguments(call->tool, call->arguments, error) && call->tool->run(call, error);
}

const char *call_text(const ToolCall *call, const char *name)
{
    const char *text = json_get_text(call->arguments, name);
    return text != NULL && *text != '\0' ? text : NULL;
}

uint64_t call_whole(const ToolCall *call, const char *name, uint64_t fallback)
{
    const double value = json_get_figure(call->arguments, name);
    return isnan(value) ? fallback : (uint64_t)fmin(value, INT32_MAX);
}

bool call_flag(const ToolCall *call, const char *name)
{
    return json_is_true(json_object_get(call->arguments, name));
}

Client *call_open_session(const ToolCall *call, GError **error)
{
    return client_open_session(call->arena, call_text(call, "session"), error);
}

static const uint64_t PROGRESS_EVERY_NS = 2 * NS_PER_SECOND;

typedef struct {
    const ToolCall *call;
    bool is_for_verdict;
    uint64_t limit_ns, progress_due_ns;
} Wait;

/* Also tells the progress to a client that asked for it. */
static bool has_waited_enough(void *context, const Pb__SessionNews *news)
{
    Wait *wait = context;
    const ToolCall *call = wait->call;
    const uint64_t waited_ns = units_now_ns() - call->began_ns;
    if (waited_ns >= wait->limit_ns || call->should_stop) {
        return true;
    }
    if (call->progress_token != NULL && waited_ns >= wait->progress_due_ns) {
        wait->progress_due_ns = waited_ns + PROGRESS_EVERY_NS;
        channel_write(call->channel,
                      json_pack("{ss ss s{sO sf sf so}}", "jsonrpc", "2.0", "method",
                                "notifications/progress", "params", "progressToken",
                                call->progress_token, "progress", (double)waited_ns / NS_PER_SECOND,
                                "total", (double)wait->limit_ns / NS_PER_SECOND, "message",
                                json_text(news->progress ?: "Waiting")));
    }
    return !wait->is_for_verdict && news->has_at_rest &&
           (news->awaits_patches || news->awaits_proposer);
}

json_t *wait_for_session(const ToolCall *call, Client *client, unsigned hypothesis,
                         uint64_t default_seconds, GError **error)
{
    const uint64_t seconds = call_whole(call, "wait_seconds", default_seconds);
    Wait wait = {call, hypothesis != 0, MIN(seconds * NS_PER_SECOND, call->max_wait_ns), 0};
    const Follow follow = {.mode = FOLLOW_SETTLE,
                           .until_hypothesis = hypothesis,
                           .has_seen_enough = has_waited_enough,
                           .context = &wait};
    /* A verdict may be newer than the wait's last news of the branch. */
    return seconds == 0 || follow_session(client, &follow, error) != NULL
               ? follow_session(client, &(Follow){.mode = FOLLOW_GLANCE}, error)
               : NULL;
}
