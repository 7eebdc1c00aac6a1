#include "run/process/shell_line.h"

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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
