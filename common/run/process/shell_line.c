#include "run/process/shell_line.h"

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PLAIN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._-+"

static const char DEFAULT_PATH[] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/* Built into the shell, where a program of the same name would act otherwise. */
static const char *const BUILT_IN[] = {
    "alias", "cd",   "command", "echo", "eval", "exec",   "exit",  "hash", "kill", "printf",
    "pwd",   "read", "set",     "time", "type", "ulimit", "umask", "wait", NULL,
};

static char *executable_path(const char *folder, const char *prefix, const char *name)
{
    g_autofree char *given = g_build_filename(prefix, name, NULL);
    g_autofree char *path =
        g_path_is_absolute(given) ? g_steal_pointer(&given) : g_build_filename(folder, given, NULL);
    struct stat status;
    const bool found =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
    return found ? g_steal_pointer(&path) : NULL;
}

char *shell_find_program(const char *name, const char *folder, char *const *env)
{
    if (strchr(name, '/') != NULL) {
        return executable_path(folder, "", name);
    }
    const char *search = g_environ_getenv((char **)env, "PATH");
    g_auto(GStrv) prefixes = g_strsplit(search != NULL ? search : DEFAULT_PATH, ":", -1);
    char *path = NULL;
    for (char **prefix = prefixes; path == NULL && *prefix != NULL; prefix++) {
        path = executable_path(folder, *prefix, name);
    }
    return path;
}

static bool has_shell_syntax(const char *line)
{
    char quote = '\0';
    for (; *line != '\0'; line++) {
        const char *special = quote == '\'' ? "" : quote == '"' ? "$`\\" : "|&;<>()$`\\*?[]#~{}!\n";
        if (strchr(special, *line) != NULL) {
            return true;
        }
        if (*line == quote) {
            quote = '\0';
        } else if (quote == '\0' && (*line == '\'' || *line == '"')) {
            quote = *line;
        }
    }
    return false;
}

GStrv shell_line_words(const char *line, const char *folder, char *const *env)
{
    g_auto(GStrv) words = NULL;
    if (has_shell_syntax(line) || !g_shell_parse_argv(line, NULL, &words, NULL) ||
        strchr(words[0], '=') != NULL || g_strv_contains(BUILT_IN, words[0])) {
        return NULL;
    }
    /* The shell knows its other keywords, and words the error for a missing program. */
    g_autofree char *program = shell_find_program(words[0], folder, env);
    return program != NULL ? g_steal_pointer(&words) : NULL;
}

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
