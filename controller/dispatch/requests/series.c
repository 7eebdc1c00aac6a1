/* The requests of `track`, `history` and `bisect`. */
#include "dispatch/requests/requests.h"

#include "store/session/series.h"
#include "store/session/sessions.h"

bool request_add_commit(Exchange *exchange, GError **error)
{
    const Pb__AddCommit *request = exchange->request->add_commit;
    if (request->blamed_against == NULL &&
        !requests_has_snapshot(exchange->services, request->snapshot)) {
        return error_set(error, ERROR_INPUT, "a commit must be uploaded before it is added");
    }
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    sessions_intervene(txn, request->session);
    series_add_commit(txn, request);
    exchange->changed_session = request->session;
    return txn_commit(txn, error);
}

bool request_show_series(Exchange *exchange, GError **error)
{
    g_autoptr(Txn) txn = store_read(exchange->services->store);
    exchange_reply_text(exchange,
                        series_show(txn, exchange->arena, exchange->request->show_series));
    return txn_commit(txn, error);
}
