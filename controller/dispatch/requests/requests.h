/* Answers the requests of clients that need the database. Runs on a background thread.
 *
 * The answer to the kind `add_commit` is request_add_commit, in the file of its subject. */
#pragma once

#include "base/arena.h"
#include "base/json.h"
#include "dispatch/services.h"
#include "proto/client.pb-c.h"
#include "store/fleet/peers.h"

typedef struct {
    const Services *services;
    Peer user; /* who asks */
    const Pb__ClientRequest *request;
    Arena *arena; /* owns the reply's parts */
    Pb__ClientReply reply;
    const char *changed_session; /* set if that one may have something new to do */
} Exchange;

bool requests_answer(Exchange *exchange, GError **error);

/* The reply is a document: JSON text that outlasts the exchange's reply, or one that this takes.
 * False for NULL. */
void exchange_reply_text(Exchange *exchange, const char *json);
bool exchange_reply_json(Exchange *exchange, json_t *document);

/* Whether it names a commit, and its files are uploaded. */
bool requests_has_snapshot(const Services *services, const Pb__Snapshot *snapshot);

/* A number from a client, within the range of a column. */
static inline int requests_number(uint32_t number)
{
    return (int)MIN(number, INT32_MAX);
}

bool request_create_session(Exchange *exchange, GError **error);
bool request_control_session(Exchange *exchange, GError **error);
bool request_find_session(Exchange *exchange, GError **error);
bool request_poll_session(Exchange *exchange, GError **error);
bool request_add_hypothesis(Exchange *exchange, GError **error);
bool request_decide_hypothesis(Exchange *exchange, GError **error);
bool request_take_assignment(Exchange *exchange, GError **error);
bool request_report_assignment(Exchange *exchange, GError **error);
bool request_add_commit(Exchange *exchange, GError **error);
bool request_show_series(Exchange *exchange, GError **error);
bool request_add_interval(Exchange *exchange, GError **error);
bool request_sum_intervals(Exchange *exchange, GError **error);
bool request_show(Exchange *exchange, GError **error);
bool request_show_brief(Exchange *exchange, GError **error);
bool request_query(Exchange *exchange, GError **error);
bool request_open_database(Exchange *exchange, GError **error);
bool request_sweep(Exchange *exchange, GError **error);

/* Those that a run of the proposer named; `search` may be NULL. */
void requests_add_knobs(Txn *txn, const char *session, int assignment, const Pb__Search *search);
