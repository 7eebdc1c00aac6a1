/* The requests that only read, and are answered in JSON. */
#include "dispatch/requests.h"

#include "store/documents.h"

static bool show_rows(Exchange *exchange, GError **error)
{
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    exchange_reply_text(exchange, documents_show(txn, exchange->arena, exchange->request->show));
    return txn_commit(txn, error);
}

static json_t *make_report(Dashboard *dashboard, const char *session, GError **error)
{
    g_autofree char *blob = dashboard_make_report(dashboard, session ?: "", error);
    return blob != NULL ? json_pack("{ss}", "blob", blob) : NULL;
}

bool request_show(Exchange *exchange, GError **error)
{
    Dashboard *dashboard = exchange->services->dashboard;
    const Pb__Show *show = exchange->request->show;
    switch (show->topic) {
    case PB__SHOW__TOPIC__BRIEF:
    case PB__SHOW__TOPIC__PROFILE:
    case PB__SHOW__TOPIC__CALL_GRAPH:
    case PB__SHOW__TOPIC__ATTEMPTS:
        return request_show_brief(exchange, error);
    case PB__SHOW__TOPIC__DASHBOARD:
        return exchange_reply_json(
            exchange, dashboard_invite(dashboard, exchange->user.key.text, show->session, error));
    case PB__SHOW__TOPIC__REPORT_PAGE:
        return exchange_reply_json(exchange, make_report(dashboard, show->session, error));
    default:
        return show_rows(exchange, error);
    }
}

bool request_query(Exchange *exchange, GError **error)
{
    const Pb__Query *query = exchange->request->query;
    return exchange_reply_json(
        exchange, reader_query(exchange->services->reader, query->sql, query->timeout_ns, error));
}
