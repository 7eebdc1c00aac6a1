#include "wire/join.h"

#include "base/files.h"
#include "base/text/units.h"
#include "wire/link.h"

static const uint64_t PATIENCE_NS = 15 * NS_PER_SECOND;

static Pb__Welcome *ask(const Token *token, const WireKeyPair *as, const WireKey *key,
                        bool *is_refused, GError **error)
{
    g_autoptr(WireLink) link = wire_link_open(&token->controller, as, error);
    if (link == NULL) {
        return NULL;
    }
    Pb__Join join = PB__JOIN__INIT;
    join.key = (char *)key->text;
    g_autoptr(Pb__Envelope) answer =
        wire_link_call_within(link, WIRE_ENVELOPE(JOIN, join, &join), PATIENCE_NS, error);
    *is_refused = wire_link_is_refused(link);
    if (answer != NULL && answer->body_case != PB__ENVELOPE__BODY_WELCOME) {
        error_set(error, ERROR_FAILED, "the controller's answer does not fit the request");
        return NULL;
    }
    return answer != NULL ? message_copy(&answer->welcome->base) : NULL;
}

static void explain(const Token *token, const GError *cause, bool is_refused, GError **error)
{
    const int64_t overdue = g_get_real_time() / G_USEC_PER_SEC - token->expires_at;
    if (error_kind(cause) == ERROR_UNAVAILABLE) {
        error_set(error, ERROR_FAILED,
                  "%s; check that `perfctl serve` runs and that this host can reach it, and try "
                  "the same token again",
                  cause->message);
    } else if (!is_refused) {
        g_propagate_error(error, g_error_copy(cause));
    } else {
        error_set(error, ERROR_FAILED,
                  "the controller at %s refused the token, which %s; ask for "
                  "a new one",
                  token->controller.endpoint,
                  overdue >= 0 ? "has expired" : "was already used, or was replaced or revoked");
    }
}

/* A refused token may be one that we used ourselves, without hearing the answer. */
static Pb__Welcome *redeem(const Token *token, const WireKeyPair *keys, GError **error)
{
    g_autoptr(GError) cause = NULL;
    bool is_refused = false;
    Pb__Welcome *welcome = ask(token, &token->ticket, &keys->public_key, &is_refused, &cause);
    if (welcome == NULL && error_kind(cause) != ERROR_UNAVAILABLE) {
        welcome = ask(token, keys, &keys->public_key, &(bool){false}, NULL);
    }
    if (welcome == NULL) {
        explain(token, cause, is_refused, error);
    }
    return welcome;
}

Pb__Welcome *wire_join(const Token *token, const char *key_path, const char *address_path,
                       GError **error)
{
    g_autofree char *draft = g_strconcat(key_path, ".new", NULL);
    WireKeyPair keys;
    g_autoptr(Pb__Welcome) welcome =
        wire_key_pair_ensure(draft, &keys, error) ? redeem(token, &keys, error) : NULL;
    const bool saved = welcome != NULL && wire_key_pair_save(&keys, key_path, error) &&
                       wire_address_save(&token->controller, address_path, error) &&
                       files_remove(draft, error);
    return saved ? g_steal_pointer(&welcome) : NULL;
}
