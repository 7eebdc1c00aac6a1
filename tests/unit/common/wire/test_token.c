#include "unit.h"

#include "wire/token.h"

TEST(a_token_survives_chat_and_mail)
{
    Token token = {.kind = TOKEN_FOR_USER, .ticket = wire_key_pair_generate(), .expires_at = 7};
    token.controller =
        (WireAddress){.endpoint = "tcp://127.0.0.1:7450", .server_key = token.ticket.public_key};
    g_autofree char *text = token_to_text(&token);
    const char *const wrappings[] = {
        " %.30s%s\r\n", "%.30s\r\n  %s",       "\u00a0%.30s\u200b%s\u00a0",
        "`%.30s%s`",    "\u201c%.30s%s\u201d", "\ufeff%.30s%s"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrappings); i++) {
        g_autofree char *pasted = g_strdup_printf(wrappings[i], text, text + 30);
        Token read = {0};
        assert_true(token_parse(pasted, TOKEN_FOR_USER, &read, NULL));
        assert_string_equal(read.ticket.secret_key.text, token.ticket.secret_key.text);
        assert_string_equal(read.controller.endpoint, token.controller.endpoint);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_token_survives_chat_and_mail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
