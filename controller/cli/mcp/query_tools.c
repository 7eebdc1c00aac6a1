/* The tools that pass on what the controller writes in Markdown. */
#include "cli/mcp/tool.h"

static bool show(ToolCall *call, GError **error)
{
    Client *client = call_open_session(call, error);
    if (client == NULL) {
        return false;
    }
    Pb__Show request = PB__SHOW__INIT;
    request.topic = call->tool->topic;
    request.session = client->facts->session;
    request.has_number = true;
    request.number = call_whole(call, "hypothesis", call_whole(call, "top", 0));
    request.function = (char *)call_text(call, "function");
    json_t *answer = client_ask_json(client, REQUEST(SHOW, show, &request), error);
    if (answer != NULL) {
        g_string_append(call->out, json_get_text(answer, "markdown"));
    }
    return answer != NULL;
}

const Tool brief_tool = {
    .name = "brief",
    .description =
        "All you need to write one patch: the remaining gap, a lead's hot functions with "
        "their source, each line's share, callers and callees, the rules, and what was tried "
        "before. Read "
        "it before each patch, since an accepted one changes the code and the profile.",
    .parameters =
        PARAMETERS({.name = "hypothesis",
                    .type = ARGUMENT_WHOLE,
                    .description = "A number from `status`. Default: the best open lead."},
                   PARAMETER_SESSION),
    .only_reads = true,
    .run = show,
    .topic = PB__SHOW__TOPIC__BRIEF,
};

const Tool profile_tool = {
    .name = "profile",
    .description = "Where the best commit so far spends its time: threads, categories and the "
                   "hottest functions, traced beside sampled. Trust the samples where they differ.",
    .parameters = PARAMETERS(
        {.name = "top", .type = ARGUMENT_WHOLE, .description = "How many functions. Default: 25."},
        PARAMETER_SESSION),
    .only_reads = true,
    .run = show,
    .topic = PB__SHOW__TOPIC__PROFILE,
};

const Tool call_graph_tool = {
    .name = "call_graph",
    .description = "One function of the best commit so far, with its cost, calls per transaction, "
                   "callers, callees and source, with each line's share. Without `function`: the "
                   "whole call tree, shortened.",
    .parameters = PARAMETERS(
        {.name = "function", .description = "Such as parse, Host::call, or a glob like *hash*."},
        PARAMETER_SESSION),
    .only_reads = true,
    .run = show,
    .topic = PB__SHOW__TOPIC__CALL_GRAPH,
};

const Tool history_tool = {
    .name = "history",
    .description =
        "Every patch and tuning tried on this project, in this and earlier sessions, with "
        "its measured gain or why it failed.",
    .parameters =
        PARAMETERS({.name = "function", .description = "Only what aimed at this function."},
                   PARAMETER_SESSION),
    .only_reads = true,
    .run = show,
    .topic = PB__SHOW__TOPIC__ATTEMPTS,
};
