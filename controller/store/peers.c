#include "store/peers.h"

#include "store/db.h"

void peers_enroll(Txn *txn, const Peer *peer, const char *const *roles)
{
    db_query(txn,
             "INSERT INTO peer (key, kind, name, roles) VALUES ($1, $2, $3, $4) "
             "ON CONFLICT (kind, name) DO UPDATE SET key = $1, roles = $4",
             db_text(peer->key.text), db_text(peer->kind == PEER_AGENT ? "agent" : "user"),
             db_text(peer->name), db_texts(roles));
}

const GArray *peers_all(Txn *txn, Arena *arena)
{
    GArray *peers = arena_vector(arena, sizeof(Peer));
    for (Rows row = db_query(txn, "SELECT key, kind = 'agent' AS is_agent, name FROM peer");
         rows_next(&row);) {
        Peer peer = {.kind = rows_bool(&row, "is_agent") ? PEER_AGENT : PEER_USER,
                     .name = arena_text(arena, rows_text(&row, "name"))};
        if (wire_key_parse(rows_text(&row, "key"), &peer.key)) {
            g_array_append_val(peers, peer);
        }
    }
    return peers;
}

void peers_note_agent(Txn *txn, const char *name, const Pb__AgentStatus *status)
{
    db_query(txn,
             "UPDATE peer SET host = $2, architecture = $3, version = $4, connected_at = now() "
             "WHERE kind = 'agent' AND name = $1",
             db_text(name), db_text(status->host), db_text(status->architecture),
             db_text(status->version));
}
