#include "dispatch/requests/requests.h"

bool requests_has_snapshot(const Services *services, const Pb__Snapshot *snapshot)
{
    return g_regex_match_simple("^([0-9a-f]{40}|[0-9a-f]{64})\\z", snapshot->commit, G_REGEX_RAW,
                                0) &&
           blob_store_has(services->blobs, snapshot->tree);
}

void exchange_reply_text(Exchange *exchange, const char *json)
{
    exchange->reply.kind_case = PB__CLIENT_REPLY__KIND_JSON;
    exchange->reply.json = (char *)json;
}

bool exchange_reply_json(Exchange *exchange, json_t *document)
{
    if (document == NULL) {
        return false;
    }
    exchange_reply_text(exchange,
                        arena_keep(exchange->arena, json_dumps(document, JSON_COMPACT), g_free));
    json_decref(document);
    return true;
}

bool requests_answer(Exchange *exchange, GError **error)
{
    static bool (*const answers[])(Exchange *, GError **) = {
        [PB__CLIENT_REQUEST__KIND_CREATE_SESSION] = request_create_session,
        [PB__CLIENT_REQUEST__KIND_CONTROL_SESSION] = request_control_session,
        [PB__CLIENT_REQUEST__KIND_FIND_SESSION] = request_find_session,
        [PB__CLIENT_REQUEST__KIND_POLL_SESSION] = request_poll_session,
        [PB__CLIENT_REQUEST__KIND_ADD_HYPOTHESIS] = request_add_hypothesis,
        [PB__CLIENT_REQUEST__KIND_DECIDE_HYPOTHESIS] = request_decide_hypothesis,
        [PB__CLIENT_REQUEST__KIND_ADD_COMMIT] = request_add_commit,
        [PB__CLIENT_REQUEST__KIND_SHOW_SERIES] = request_show_series,
        [PB__CLIENT_REQUEST__KIND_ADD_INTERVAL] = request_add_interval,
        [PB__CLIENT_REQUEST__KIND_SUM_INTERVALS] = request_sum_intervals,
        [PB__CLIENT_REQUEST__KIND_SHOW] = request_show,
        [PB__CLIENT_REQUEST__KIND_QUERY] = request_query,
        [PB__CLIENT_REQUEST__KIND_OPEN_DATABASE] = request_open_database,
        [PB__CLIENT_REQUEST__KIND_SWEEP] = request_sweep,
        [PB__CLIENT_REQUEST__KIND_TAKE_ASSIGNMENT] = request_take_assignment,
        [PB__CLIENT_REQUEST__KIND_REPORT_ASSIGNMENT] = request_report_assignment,
    };
    const size_t kind = exchange->request->kind_case;
    if (kind >= G_N_ELEMENTS(answers) || answers[kind] == NULL) {
        return error_set(error, ERROR_FAILED, "the controller does not know this request");
    }
    return answers[kind](exchange, error);
}
