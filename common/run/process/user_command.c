#include "run/process/user_command.h"

#include <stdbool.h>
#include <string.h>

#define PLAIN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._-+"

static const char *const leaking_variables[] = {
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_MAKEFLAGS",
    "CARGO_TARGET_DIR",
    "CDPATH",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_WORK_TREE",
    "MAKELEVEL",
    "OLDPWD",
    "PERFCTL_DATABASE_URL",
    NULL,
};

static const char *const outer_make_variables[] = {"MAKEFLAGS", "MAKEOVERRIDES", "MFLAGS", NULL};

/* Appends `text` so that it means itself within `quote`, which is 0 outside quotes. */
static void append_quoted(GString *line, const char *text, char quote)
{
    for (const char *c = text; *c != '\0'; c++) {
        if (quote == '\'' && *c == '\'') {
            g_string_append(line, "'\\''");
        } else if (quote == 0 && *c == '\n') {
            g_string_append(line, "'\n'");
        } else {
            bool special = quote == 0 ? strchr(PLAIN_CHARACTERS, *c) == NULL && (*c & 0x80) == 0
                                      : quote == '"' && strchr("\"$`\\", *c) != NULL;
            g_string_append(line, special ? "\\" : "");
            g_string_append_c(line, *c);
        }
    }
}

/* The quote that is open after the first `length` bytes, or 0, and where it opened. */
static char open_quote(const char *line, size_t length, size_t *opening)
{
    char quote = 0;
    for (size_t i = 0; i < length; i++) {
        if (line[i] == '\\' && quote != '\'') {
            i++;
        } else if (line[i] == quote) {
            quote = 0;
        } else if (quote == 0 && (line[i] == '\'' || line[i] == '"')) {
            quote = line[i];
            *opening = i;
        }
    }
    return quote;
}

static void append_path(GString *filled, const char *line, size_t at, const char *path)
{
    size_t opening = 0;
    char quote = open_quote(line, at, &opening);
    g_autofree char *before = g_strndup(line, opening);
    if (quote == 0 || !g_regex_match_simple("sh( +-\\w+)* +-\\w*c +$", before, G_REGEX_RAW, 0)) {
        append_quoted(filled, path, quote);
        return;
    }
    g_autoptr(GString) inner = g_string_new(NULL);
    append_path(inner, line + opening + 1, at - opening - 1, path);
    append_quoted(filled, inner->str, quote);
}

char *command_line_fill_as(const char *line, const char *placeholder, const char *path)
{
    GString *filled = g_string_new(NULL);
    const char *rest = line;
    for (const char *found; (found = strstr(rest, placeholder)) != NULL;) {
        g_string_append_len(filled, rest, found - rest);
        append_path(filled, line, (size_t)(found - line), path);
        rest = found + strlen(placeholder);
    }
    return g_string_free(g_string_append(filled, rest), false);
}

char *command_line_fill(const char *line, const char *binary)
{
    return command_line_fill_as(line, "{binary}", binary);
}

static GStrv unset_all(GStrv env, const char *const *names)
{
    for (; *names != NULL; names++) {
        env = g_environ_unsetenv(env, *names);
    }
    return env;
}

GStrv command_environment_confine(GStrv env, const char *ceiling)
{
    /* MAKEFLAGS=-j8 in a profile is the user's choice; what an outer make passes down is not. */
    if (g_environ_getenv(env, "MAKELEVEL") != NULL) {
        env = unset_all(env, outer_make_variables);
    }
    env = unset_all(env, leaking_variables);
    return g_environ_setenv(env, "GIT_CEILING_DIRECTORIES", ceiling, true);
}
