/* The requests that only read, and are answered in JSON. */
#include "dispatch/requests/requests.h"

#include "base/text/units.h"
#include "store/documents.h"
#include "wire/message.h"

#include <string.h>

enum {
    LARGEST_DOCUMENT = WIRE_MAX_MESSAGE - 1024, /* leaves room for the envelope */
};

static bool show_rows(Exchange *exchange, GError **error)
{
    g_autoptr(Txn) txn = store_read(exchange->services->store);
    const char *document = documents_show(txn, exchange->arena, exchange->request->show);
    if (!txn_commit(txn, error)) {
        return false;
    }
    const size_t size = strlen(document);
    if (size > LARGEST_DOCUMENT) {
        return error_set(error, ERROR_INPUT,
                         "there is %s to show, which is past the limit of %s. All of it is "
                         "stored: read it in parts with `perfctl sql`, or see `perfctl ui`",
                         units_bytes((double)size).text, units_bytes(LARGEST_DOCUMENT).text);
    }
    exchange_reply_text(exchange, document);
    return true;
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
