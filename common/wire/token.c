#include "wire/token.h"

#include "base/files.h"
#include "base/text/text.h"

#include <sodium.h>
#include <string.h>
#include <unistd.h>
#include <zmq.h>

enum {
    KEY_BYTES = 32,
    CHECK_BYTES = 4,
    LONGEST_TEXT = 4096,
    BASE64 = sodium_base64_VARIANT_URLSAFE_NO_PADDING,
};

/* The text is a prefix and this in base64, without the unused end of `endpoint`. */
typedef struct {
    uint8_t check[CHECK_BYTES]; /* of the rest, against slips in copying */
    uint32_t expires_at;        /* big-endian */
    uint8_t server_key[KEY_BYTES];
    uint8_t ticket_secret[KEY_BYTES];
    char endpoint[sizeof((WireAddress *)NULL)->endpoint];
} Packed;

static const struct {
    const char *prefix;
    const char *use;
} KINDS[] = {
    [TOKEN_FOR_USER] = {"perfctl-user-", "a user's token, for `perfctl login`"},
    [TOKEN_FOR_AGENT] = {"perfctl-agent-", "an agent's token, for `perf-agent join`"},
};

static Packed with_check(Packed packed)
{
    uint8_t hash[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(hash, (const uint8_t *)&packed + CHECK_BYTES, sizeof packed - CHECK_BYTES);
    memcpy(packed.check, hash, CHECK_BYTES);
    return packed;
}

char *token_to_text(const Token *token)
{
    Packed packed = {.expires_at = GUINT32_TO_BE(token->expires_at)};
    zmq_z85_decode(packed.server_key, token->controller.server_key.text);
    zmq_z85_decode(packed.ticket_secret, token->ticket.secret_key.text);
    g_strlcpy(packed.endpoint, token->controller.endpoint, sizeof packed.endpoint);
    packed = with_check(packed);
    char text[sodium_base64_ENCODED_LEN(sizeof packed, BASE64)];
    sodium_bin2base64(text, sizeof text, (const uint8_t *)&packed,
                      offsetof(Packed, endpoint) + strlen(packed.endpoint), BASE64);
    return g_strconcat(KINDS[token->kind].prefix, text, NULL);
}

static bool unpack(const char *text, Token *token)
{
    Packed packed = {0};
    if (sodium_base642bin((uint8_t *)&packed, sizeof packed - 1, text, strlen(text), NULL, NULL,
                          NULL, BASE64) != 0 ||
        memcmp(with_check(packed).check, packed.check, CHECK_BYTES) != 0) {
        return false;
    }
    token->expires_at = GUINT32_FROM_BE(packed.expires_at);
    g_strlcpy(token->controller.endpoint, packed.endpoint, sizeof token->controller.endpoint);
    zmq_z85_encode(token->controller.server_key.text, packed.server_key, KEY_BYTES);
    zmq_z85_encode(token->ticket.secret_key.text, packed.ticket_secret, KEY_BYTES);
    return zmq_curve_public(token->ticket.public_key.text, token->ticket.secret_key.text) == 0;
}

/* Without the spaces, line breaks, invisible marks and quotes that chat and mail add. */
static char *without_wrapping(const char *pasted)
{
    g_autofree char *valid = g_utf8_make_valid(pasted, -1);
    g_autoptr(GRegex) wrapping = g_regex_new("[\\s\\h\\p{Cf}\\p{Pi}\\p{Pf}'\"`]", 0, 0, NULL);
    return g_regex_replace_literal(wrapping, valid, -1, 0, "", 0, NULL);
}

bool token_parse(const char *text, TokenKind expected, Token *token, GError **error)
{
    g_autofree char *bare = without_wrapping(text);
    const TokenKind other = expected == TOKEN_FOR_USER ? TOKEN_FOR_AGENT : TOKEN_FOR_USER;
    if (g_str_has_prefix(bare, KINDS[other].prefix)) {
        return error_set(error, ERROR_INPUT, "that is %s", KINDS[other].use);
    }
    if (!g_str_has_prefix(bare, KINDS[expected].prefix)) {
        return error_set(error, ERROR_INPUT,
                         "that is not a token; `perfctl %s enroll NAME` on the controller prints "
                         "one, which starts with %s",
                         expected == TOKEN_FOR_USER ? "user" : "agent", KINDS[expected].prefix);
    }
    token->kind = expected;
    return unpack(bare + strlen(KINDS[expected].prefix), token) ||
           error_set(error, ERROR_INPUT, "the token is cut short or mistyped; copy it again");
}

bool token_read(const char *operand, TokenKind expected, Token *token, GError **error)
{
    if (!g_str_equal(operand, "-")) {
        return token_parse(operand, expected, token, error);
    }
    g_autoptr(GBytes) data = fd_read_all(STDIN_FILENO, LONGEST_TEXT);
    if (data == NULL) {
        return token_parse("", expected, token, error);
    }
    g_autofree char *text =
        text_decode(g_bytes_get_data(data, NULL), g_bytes_get_size(data), error);
    return text != NULL ? token_parse(text, expected, token, error)
                        : error_prefix(error, "standard input: ");
}
