#include "base/text/secrets.h"
#include "unit.h"

static void assert_masked(const char *variable, const char *text, const char *expected)
{
    g_autoptr(Secrets) secrets = secrets_new();
    secrets_add_environment(secrets, (char *[]){(char *)variable, NULL});
    g_autofree char *masked = secrets_mask(secrets, text);
    assert_string_equal(masked, expected);
}

TEST(secret_looking_variables_are_masked)
{
    static const char *const cases[][2] = {
        {"API_KEY", "made-up-1"},
        {"PGPASSWORD", "hunter2"},
        {"MYSQL_PWD", "swordfish"},
        {"db_pass", "made up words"},
        {"GITHUB_TOKEN_2", "0123456789abcdef"},
        {"AWS_SECRET_ACCESS_KEY", "/MadeUp0123456789+abcdefghij"},
        {"SIGNING_KEY", "a1b2c3d4e5f6"},
        {"SLACK_WEBHOOK_URL", "https://hooks.invalid/T0/B0/x1"},
        {"apiKey", "$made+up"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *variable = g_strjoin("=", cases[i][0], cases[i][1], NULL);
        g_autofree char *expected = g_strdup_printf("%s={secret:%s}", cases[i][0], cases[i][0]);
        assert_masked(variable, variable, expected);
    }
}

TEST(ordinary_values_stay)
{
    static const char *const cases[] = {
        "TOKEN=1",
        "TOKEN=",
        "SSH_AUTH_SOCK=/tmp/ssh-Ab12/agent.42",
        "PWD=/home/ada/project1",
        "OLDPWD=relative/place1",
        "KEYMAP=us-intl-2024",
        "TOKENIZERS_PARALLELISM=false",
        "POSTGRES_PASSWORD=postgres",
        "SORT_KEY=created_at",
        "KEY_TYPE=ecdsa-sha2-nistp256",
        "MAX_TOKENS=1000000",
        "GIT_AUTHOR_NAME=Ada Lovelace the 1st",
        "GOOGLE_APPLICATION_CREDENTIALS=/etc/cloud/account1",
        "TLS_KEY=certs/test1.pem",
        "API_TOKEN=${OTHER_1}",
        "CFLAGS=-O2 -DHASH_KEY=0x9e3779b97f4a7c15",
        "URL=http://localhost:8080/users/ada@example.org",
        "URL=http://localhost:{port}/users/ada@example.org",
        "URL=postgres://%s:%s@host/db ssh://git@host:22/x http://[::1]:80/a@b",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_masked(cases[i], cases[i], cases[i]);
    }
}

TEST(a_url_loses_its_password_even_if_unknown_or_short)
{
    assert_masked("A=1", "to redis://:pw@h/0, 'pg://u:p/w@h/a@b' x://h?password=abc&n=1",
                  "to redis://:{secret}@h/0, 'pg://u:{secret}@h/a@b' x://h?password={secret}&n=1");
    assert_masked("A=1", "pg://u:p@ss@h/a@b", "pg://u:{secret}@h/a@b");
    assert_masked("DB=pg://bench:bench@h", "bench pg://bench:bench@h",
                  "bench pg://bench:{secret:password}@h");
    assert_masked("DB=pg://u:made%2Fup1@h", "made/up1 made%2Fup1",
                  "{secret:password.2} {secret:password}");
}

TEST(other_forms_of_a_value_are_masked)
{
    assert_masked("TOKEN=a\"b c1d", "a%22b%20c1d a\\\"b c1d", "{secret:TOKEN.2} {secret:TOKEN.3}");
    assert_masked("SSH_PRIVATE_KEY=-----BEGIN-----\nMadeUpLine0123456789\n-----END-----",
                  "+MadeUpLine0123456789\n", "+{secret:SSH_PRIVATE_KEY.4}\n");
    assert_masked("JAVA_OPTS=-Xmx1g -Ddb.password=made-up-1", "made-up-1", "{secret:Ddb.password}");
}

TEST(a_cut_leaves_no_piece)
{
    g_autoptr(Secrets) secrets = secrets_new();
    secrets_add(secrets, "K", "QRSTUV123");
    const Span whole = span_of("a QRSTUV123 b");
    for (const char *cut = whole.start; cut <= whole.end; cut++) {
        g_autoptr(GString) both = g_string_new(NULL);
        secrets_append_masked(secrets, both, whole, (Span){whole.start, cut});
        secrets_append_masked(secrets, both, whole, (Span){cut, whole.end});
        assert_null(strpbrk(both->str, "QRSTUV123"));
        assert_true(g_str_has_prefix(both->str, "a {") && g_str_has_suffix(both->str, "} b"));
    }
}

TEST(a_packed_set_puts_the_values_back)
{
    const char *line = "A_TOKEN='made up 1' x --password made-up-1x pg://u:p@h {secret:B} {secret:";
    g_autoptr(Secrets) secrets = secrets_new();
    secrets_add_command(secrets, line);
    g_autofree char *masked = secrets_mask(secrets, line);
    assert_string_equal(masked, "A_TOKEN='{secret:A_TOKEN}' x --password {secret:password} "
                                "pg://u:{secret:password.2}@h {secret:B} {secret:");
    g_autoptr(GBytes) packed = secrets_pack(secrets);
    g_autoptr(Secrets) copy = secrets_new();
    secrets_add_packed(copy, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
    g_autoptr(GString) restored = g_string_new(NULL);
    secrets_append_unmasked(copy, restored, span_of(masked));
    assert_string_equal(restored->str, line);
}

TEST(a_known_value_may_get_the_name_that_a_mark_needs)
{
    g_autoptr(Secrets) secrets = secrets_new();
    secrets_add(secrets, "first", "made-up-1");
    secrets_add(secrets, "second", "made-up-1");
    assert_string_equal(secrets_named(secrets, "second")->value, "made-up-1");
    g_autofree char *masked = secrets_mask(secrets, "made-up-1");
    assert_string_equal(masked, "{secret:first}");
}

TEST(a_listing_is_read_however_it_quotes)
{
    g_autoptr(Secrets) secrets = secrets_new();
    secrets_add_listing(secrets,
                        span_of("A_TOKEN = made up 1 # why\r\nexport B_TOKEN=\"made#up2\"\n"
                                "declare -x C_TOKEN='made-up3'\r\nSIZE=made-up4\n"));
    g_autofree char *masked = secrets_mask(secrets, "made up 1 made#up2 made-up3 made-up4");
    assert_string_equal(masked, "{secret:A_TOKEN} {secret:B_TOKEN} {secret:C_TOKEN} made-up4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secret_looking_variables_are_masked),
        cmocka_unit_test(ordinary_values_stay),
        cmocka_unit_test(a_url_loses_its_password_even_if_unknown_or_short),
        cmocka_unit_test(other_forms_of_a_value_are_masked),
        cmocka_unit_test(a_cut_leaves_no_piece),
        cmocka_unit_test(a_packed_set_puts_the_values_back),
        cmocka_unit_test(a_known_value_may_get_the_name_that_a_mark_needs),
        cmocka_unit_test(a_listing_is_read_however_it_quotes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
