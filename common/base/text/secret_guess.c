/* What looks like a secret. A wrong guess mangles logs and rejects honest patches, so a name alone
 * is never enough: the value must also be unlike ordinary text. */
#include "base/text/secrets.h"

#define WORD_START "(?<![A-Z])"
#define WORD_END "(?![A-Z])"

/* GITHUB_TOKEN, PGPASSWORD, MYSQL_PWD; but not TOKENIZERS_PARALLELISM or PWD. */
#define SURE_NAME                                                                                  \
    "(?i)(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|WEBHOOK|(API|ACCESS|PRIVATE|SECRET)[_.-]?"       \
    "KEY)" WORD_END "|[_.-](PASS|PWD|PW)$"

/* These words have everyday meanings too, as in SORT_KEY. */
#define LIKELY_NAME                                                                                \
    "(?i)" WORD_START "(KEYS?|TOKENS|SECRETS|AUTH|AUTHORIZATION|CREDS|CREDENTIALS?|BEARER|COOKIE|" \
    "JWT|PAT|PASS|SALT|DSN)" WORD_END

/* It says something about a secret: SSH_AUTH_SOCK, PASSWORD_FILE. */
#define DESCRIBING_NAME                                                                            \
    "(?i)[_.-](FILE|PATH|DIR|HOME|SOCK|SOCKET|(?<!WEBHOOK.)UR[LI]|ENDPOINT|HOST|PORT|NAME|USER|"   \
    "USERNAME|TYPE|MODE|METHOD|FORMAT|PATTERN|PREFIX|ALGORITHM|SIZE|LENGTH|COUNT|LIMIT|MAX|MIN|"   \
    "TTL|TIMEOUT|CMD|COMMAND)$"

/* A path (though base64 may start with a slash too), or what stands for a value. */
#define NO_VALUE                                                                                   \
    "^(?!(?=.*[A-Z])[A-Za-z0-9+/=]{20,}$)[~.]*/|^[\\w./-]+\\.(pem|key|crt|json|txt)$|"             \
    "^\\$[({]|^\\$[A-Z_]+$|^<.*>$|^\\*+$|\\{(seed|port)\\}|\\{secret[:}]"

/* Words, or a number. */
#define PLAIN_VALUE "^([A-Za-z_. -]*|[0-9_.,-]*)$"

#define NO_PLACEHOLDER "(?![$<{*]|%[sv(])"
#define URL_BYTE "[^\\s\"'`<>\\\\@\\x00]"
#define URL_USER "[^\\s\"'<>:/?\\[\\x00]*"
#define NO_PORT "(?!\\d*[/?,;])"

/* Each is matched where a URL's scheme ends. A password may hold an @ that was not escaped. */
#define URL_PASSWORD                                                                               \
    "\\A://" URL_USER ":" NO_PORT NO_PLACEHOLDER "(" URL_BYTE "+(?:@(?:(?![/?,])" URL_BYTE ")*)*)" \
    "@"
#define URL_PARAMETER                                                                              \
    "\\A://[^\\s\"'<>]*?[?&;](?i:password|passwd|pwd)=" NO_PLACEHOLDER "([^\\s\"'`<>\\\\&;\\x00]+" \
    ")"

#define KNOWN_TOKEN                                                                                \
    "(?<![\\w-])(sk-(?=[\\w-]{0,99}\\d)[\\w-]{32,}|[sr]k_live_\\w{16,}|gh[pousr]_\\w{36,}|"        \
    "github_pat_\\w{36,}|glpat-[\\w-]{20,}|xox[abpr]-\\d[\\w-]{20,}|AKIA[0-9A-Z]{16}\\b|"          \
    "AIza[\\w-]{35}\\b)|-----BEGIN [A-Z ]*PRIVATE KEY-----\\s+([A-Za-z0-9+/=\\s]{40,}+)-----END"

#define QUOTED "\"([^\"\\n]*)\"|'([^'\\n]*)'"
#define LISTED                                                                                     \
    "(?m)^[ \\t]*(?:export |declare -x )?([\\w.-]+)[ \\t]*=[ \\t]*(?|" QUOTED                      \
    "|(.*?)(?:[ \\t]+#.*|[ \\t\\r]*)$)"
#define ASSIGNED "(?<![\\w.-])(?|--([\\w-]+) +(?!-)|-*([\\w.-]+)=)(?|" QUOTED "|([^\\s\"'`;&|)]+))"

#define LISTING_PATH "(^|/)(\\.envrc|[^/]*\\.env|\\.env\\.(?!example|sample|template|dist)[^/]+)$"

typedef struct {
    size_t plain, mixed; /* the fewest bytes of a value that is all words or digits, or neither */
} Lengths;

/* "postgres" and "changeme" are too short for the first, and "ed25519" is for the second. */
static const Lengths UNDER_SURE_NAME = {.plain = 9, .mixed = 6};
static const Lengths UNDER_LIKELY_NAME = {.plain = 16, .mixed = 10};

enum {
    LONGEST_URL = 2048,
    SHORTEST_LINE = 16,
};

/* Compiled once. */
#define REGEX(pattern)                                                                             \
    ({                                                                                             \
        static GRegex *compiled;                                                                   \
        if (g_once_init_enter(&compiled)) {                                                        \
            g_once_init_leave(&compiled,                                                           \
                              g_regex_new(pattern, G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, NULL));    \
        }                                                                                          \
        compiled;                                                                                  \
    })

#define MATCHES(pattern, text) g_regex_match(REGEX(pattern), text, 0, NULL)

static GMatchInfo *search(const GRegex *regex, Span text)
{
    GMatchInfo *match = NULL;
    g_regex_match_full(regex, text.start ?: "", (gssize)span_length(text), 0, 0, &match, NULL);
    return match;
}

static bool is_shorter(const char *value, Lengths least)
{
    return strlen(value) < (MATCHES(PLAIN_VALUE, value) ? least.plain : least.mixed);
}

bool secret_name_is_suspect(const char *name)
{
    return (MATCHES(SURE_NAME, name) || MATCHES(LIKELY_NAME, name)) &&
           !MATCHES(DESCRIBING_NAME, name);
}

bool secret_is_trivial(const char *value)
{
    return is_shorter(value, UNDER_SURE_NAME);
}

static void add_password(GArray *passwords, const GRegex *regex, Span url)
{
    g_autoptr(GMatchInfo) match = search(regex, url);
    int start = 0;
    int end = 0;
    if (g_match_info_matches(match) && g_match_info_fetch_pos(match, 1, &start, &end)) {
        const Span password = {url.start + start, url.start + end};
        g_array_append_val(passwords, password);
    }
}

GArray *secret_url_passwords(Span text)
{
    GArray *passwords = g_array_new(false, false, sizeof(Span));
    for (const char *at; (at = span_find(text, "://")) != NULL; text.start = at + 1) {
        Span rest = {at, at + MIN(text.end - at, LONGEST_URL)};
        const Span url = span_take_word(&rest);
        if (span_find(url, "@") != NULL) {
            add_password(passwords, REGEX(URL_PASSWORD), url);
        }
        if (span_find(url, "=") != NULL) {
            add_password(passwords, REGEX(URL_PARAMETER), url);
        }
    }
    return passwords;
}

/* Also as a URL, a C or JSON string and a shell would write it, and each long line by itself. */
static void add_forms(Secrets *secrets, const char *name, const char *value)
{
    secrets_add(secrets, name, value);
    if (secret_is_trivial(value)) {
        return;
    }
    g_autofree char *in_url = g_uri_escape_string(value, NULL, false);
    g_autofree char *in_string = g_strescape(value, NULL);
    g_autoptr(GString) in_quotes = g_string_new(value);
    g_string_replace(in_quotes, "'", "'\\''", 0);
    secrets_add(secrets, name, in_url);
    secrets_add(secrets, name, in_string);
    secrets_add(secrets, name, in_quotes->str);
    for (Span rest = span_of(value); !span_is_empty(rest);) {
        g_autofree char *line = span_copy(span_trim(span_take_line(&rest)));
        if (strlen(line) >= SHORTEST_LINE && !g_str_has_prefix(line, "-----")) {
            secrets_add(secrets, name, line);
        }
    }
}

void secrets_add_evident(Secrets *secrets, Span text)
{
    g_autoptr(GArray) passwords = secret_url_passwords(text);
    for (guint i = 0; i < passwords->len; i++) {
        g_autofree char *password = span_copy(g_array_index(passwords, Span, i));
        g_autofree char *decoded = g_uri_unescape_string(password, NULL);
        secrets_add(secrets, "password", password);
        add_forms(secrets, "password", decoded ?: password);
    }
    g_autoptr(GMatchInfo) match = search(REGEX(KNOWN_TOKEN), text);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *key = g_match_info_fetch(match, g_match_info_get_match_count(match) - 1);
        add_forms(secrets, "key", key);
    }
}

static void add_if_secret(Secrets *secrets, const char *name, const char *value, Lengths least)
{
    if (!MATCHES(DESCRIBING_NAME, name) && !is_shorter(value, least) && !MATCHES(NO_VALUE, value) &&
        strstr(name, value) == NULL) {
        add_forms(secrets, name, value);
    }
}

void secrets_add_command(Secrets *secrets, const char *line)
{
    g_autoptr(GMatchInfo) match = search(REGEX(ASSIGNED), span_of(line));
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *value = g_match_info_fetch(match, 2);
        if (MATCHES(SURE_NAME, name)) {
            add_if_secret(secrets, name, value, UNDER_SURE_NAME);
        }
    }
    secrets_add_evident(secrets, span_of(line));
}

void secrets_add_variable(Secrets *secrets, const char *name, const char *value)
{
    if (MATCHES(SURE_NAME, name)) {
        add_if_secret(secrets, name, value, UNDER_SURE_NAME);
    } else if (MATCHES(LIKELY_NAME, name)) {
        add_if_secret(secrets, name, value, UNDER_LIKELY_NAME);
    }
    secrets_add_command(secrets, value);
}

void secrets_add_environment(Secrets *secrets, char *const *env)
{
    for (; env != NULL && *env != NULL; env++) {
        g_autofree char *name = g_strndup(*env, strcspn(*env, "="));
        if ((*env)[strlen(name)] == '=') {
            secrets_add_variable(secrets, name, *env + strlen(name) + 1);
        }
    }
}

void secrets_add_listing(Secrets *secrets, Span text)
{
    g_autoptr(GMatchInfo) match = search(REGEX(LISTED), text);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *value = g_match_info_fetch(match, 2);
        secrets_add_variable(secrets, name, value);
    }
    secrets_add_evident(secrets, text);
}

bool secrets_is_listing_path(const char *path)
{
    return MATCHES(LISTING_PATH, path);
}
