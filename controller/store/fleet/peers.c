#include "store/fleet/peers.h"

#include "base/process.h"
#include "base/text/units.h"
#include "store/sql/db.h"

static const char *kind_name(Pb__PeerRequest__Kind kind)
{
    return kind == PB__PEER_REQUEST__KIND__AGENT ? "agent" : "user";
}

const GArray *peers_admitted(Txn *txn, Arena *arena)
{
    GArray *peers = arena_vector(arena, sizeof(Peer));
    for (Rows row =
             db_query(txn, "SELECT key, kind, name FROM peer WHERE key IS NOT NULL UNION ALL "
                           "SELECT ticket, NULL, name FROM peer "
                           "WHERE ticket_expires_at > now()");
         rows_next(&row);) {
        const char *kind = rows_text(&row, "kind");
        Peer peer = {.kind = kind == NULL                 ? PEER_INVITED
                             : g_str_equal(kind, "agent") ? PEER_AGENT
                                                          : PEER_USER};
        g_strlcpy(peer.name, rows_text(&row, "name"), sizeof peer.name);
        if (wire_key_parse(rows_text(&row, "key"), &peer.key)) {
            g_array_append_val(peers, peer);
        }
    }
    return peers;
}

void peers_add_local_agent(Txn *txn, const char *name, const WireKey *key, const char *role)
{
    db_query(txn,
             "INSERT INTO peer (key, kind, name, roles, joined_at, is_local) "
             "VALUES ($1, 'agent', $2, $3, now(), true) "
             "ON CONFLICT (kind, name) DO UPDATE SET key = $1, roles = $3, is_local = true",
             db_text(key->text), db_text(name), db_texts(ARGV(role)));
}

void peers_retire_local_agents(Txn *txn)
{
    db_query(txn, "UPDATE peer SET key = NULL WHERE is_local");
}

void peers_invite(Txn *txn, Pb__PeerRequest__Kind kind, const Pb__Enroll *enroll)
{
    g_autoptr(Arena) arena = arena_new();
    GPtrArray *roles = arena_list(arena);
    GPtrArray *labels = arena_list(arena);
    for (size_t i = 0; i < enroll->n_roles; i++) {
        g_ptr_array_add(roles, enroll->roles[i]);
    }
    for (size_t i = 0; i < enroll->n_labels; i++) {
        g_ptr_array_add(labels, enroll->labels[i]->name);
        g_ptr_array_add(labels, enroll->labels[i]->value);
    }
    db_query(txn,
             "INSERT INTO peer (kind, name, roles, labels, ticket, ticket_expires_at) "
             "VALUES ($1, $2, ARRAY(SELECT DISTINCT unnest($3::text[]) ORDER BY 1),"
             "        jsonb_object($4::text[]), $5, now() + make_interval(secs => $6)) "
             "ON CONFLICT (kind, name) DO UPDATE SET roles = excluded.roles,"
             "    labels = excluded.labels, is_local = false, ticket = $5,"
             "    ticket_expires_at = excluded.ticket_expires_at",
             db_text(kind_name(kind)), db_text(enroll->name),
             db_texts((const char *const *)roles->pdata),
             db_texts((const char *const *)labels->pdata), db_text(enroll->ticket),
             db_real((double)enroll->valid_ns / NS_PER_SECOND));
}

void peers_join(Txn *txn, const WireKey *ticket, const WireKey *key)
{
    db_query(txn,
             "UPDATE peer SET key = $2, ticket = NULL, ticket_expires_at = NULL, revoked_at = NULL,"
             "    joined_at = now() "
             "WHERE ticket = $1 AND ticket_expires_at > now()",
             db_text(ticket->text), db_text(key->text));
}

Pb__Welcome *peers_welcome(Txn *txn, Arena *arena, const WireKey *key)
{
    Rows row = db_query(txn, "SELECT name FROM peer WHERE key = $1", db_text(key->text));
    if (!rows_next(&row)) {
        error_set(txn_error(txn), ERROR_FAILED, "the token has expired; ask for a new one");
        return NULL;
    }
    Pb__Welcome *welcome = arena_value(arena, Pb__Welcome, PB__WELCOME__INIT);
    welcome->name = arena_text(arena, rows_text(&row, "name"));
    return welcome;
}

void peers_revoke(Txn *txn, Pb__PeerRequest__Kind kind, const char *name)
{
    db_query(
        txn,
        "UPDATE peer SET key = NULL, ticket = NULL, ticket_expires_at = NULL, joined_at = NULL,"
        "    draining = false, revoked_at = coalesce(revoked_at, now()) "
        "WHERE kind = $1 AND name = $2",
        db_text(kind_name(kind)), db_text(name));
}

void peers_set_draining(Txn *txn, const char *agent, bool draining)
{
    db_query(txn, "UPDATE peer SET draining = $2 WHERE kind = 'agent' AND name = $1",
             db_text(agent), db_bool(draining));
}

#define NAMED_ROWS_OF(view)                                                                        \
    "SELECT json_agg(r ORDER BY name) AS document FROM " view " r WHERE name = coalesce($1, name)"

const char *peers_show(Txn *txn, Arena *arena, Pb__PeerRequest__Kind kind, const char *name)
{
    Rows row = db_query(txn,
                        kind == PB__PEER_REQUEST__KIND__AGENT ? NAMED_ROWS_OF("perfctl.agents")
                                                              : NAMED_ROWS_OF("perfctl.users"),
                        db_text(name));
    const char *document = rows_next(&row) ? rows_text(&row, "document") : NULL;
    if (document == NULL && name != NULL) {
        error_set(txn_error(txn), ERROR_INPUT, "there is no %s '%s'; `perfctl %s list` shows them",
                  kind_name(kind), name, kind_name(kind));
    }
    return document != NULL ? arena_text(arena, document) : "[]";
}
