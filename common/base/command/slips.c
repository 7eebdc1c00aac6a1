#include "base/command/slips.h"

#include "base/log.h"
#include "base/text/text.h"

#include <string.h>

/* The commands whose last word is `word`, as in "`perfctl agent enroll` or `perfctl user enroll`".
 */
static char *commands_ending_in(const Program *program, const char *word)
{
    g_autoptr(GString) found = g_string_new(NULL);
    for (const Command *const *command = program->commands; *command != NULL; command++) {
        const char *space = strchr((*command)->name, ' ');
        if (space != NULL && (*command)->summary != NULL && g_str_equal(space + 1, word)) {
            g_string_append_printf(found, "%s`%s %s`", found->len > 0 ? " or " : "", program->name,
                                   (*command)->name);
        }
    }
    return found->len > 0 ? g_strdup(found->str) : NULL;
}

/* Only the last word counts, since a shared first one would make any two names look alike. */
static char *nearest_command(const Program *program, const char *name)
{
    const char *space = strchr(name, ' ');
    const size_t shared = space != NULL ? (size_t)(space + 1 - name) : 0;
    g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    for (const Command *const *command = program->commands; *command != NULL; command++) {
        const char *known = (*command)->name;
        if ((*command)->summary != NULL && strncmp(known, name, shared) == 0) {
            g_ptr_array_add(words, g_strndup(known + shared, strcspn(known + shared, " ")));
        }
    }
    if (space == NULL) {
        g_ptr_array_add(words, g_strdup("--help"));
        g_ptr_array_add(words, g_strdup("--version"));
    }
    const char *nearest = text_nearest(name + shared, (const char *const *)words->pdata);
    return nearest != NULL
               ? g_strdup_printf("`%s %.*s%s`", program->name, (int)shared, name, nearest)
               : NULL;
}

/* What other tools call one of the commands. */
static char *synonym_of(const Program *program, const char *word)
{
    static const char *const synonyms[][2] = {
        {"run", "start"},     {"optimize", "start"}, {"stop", "pause"},     {"results", "report"},
        {"merge", "report"},  {"ls", "list"},        {"record", "profile"}, {"diff", "compare"},
        {"bench", "compare"}, {"dashboard", "ui"},   {"clean", "gc"},       {"start", "run"}};
    for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++) {
        for (const Command *const *command = program->commands; *command != NULL; command++) {
            if (g_str_equal(word, synonyms[i][0]) &&
                g_str_equal((*command)->name, synonyms[i][1])) {
                return g_strdup_printf("`%s %s`", program->name, (*command)->name);
            }
        }
    }
    return NULL;
}

void command_report_unknown(const Program *program, const char *name)
{
    g_autofree char *meant = commands_ending_in(program, name) ?: synonym_of(program, name) ?: nearest_command(program, name);
    const char *space = strchr(name, ' ');
    if (meant != NULL) {
        log_error("unknown command '%s'; did you mean %s?", name, meant);
    } else if (*name == '-') {
        log_error("the command comes first, and options such as %s after it; see `%s --help`", name,
                  program->name);
    } else {
        log_error("unknown command '%s'; see `%s %.*s--help`", name, program->name,
                  space != NULL ? (int)(space + 1 - name) : 0, name);
    }
}

char *command_option_problem(const GError *cause, const GOptionEntry *options)
{
    const char *typed = strchr(cause->message, '-');
    if (cause->code != G_OPTION_ERROR_UNKNOWN_OPTION || typed == NULL) {
        return g_strdup_printf("%c%s", g_ascii_tolower(*cause->message), cause->message + 1);
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    g_ptr_array_add(names, "help");
    for (; options != NULL && options->long_name != NULL; options++) {
        if (!(options->flags & G_OPTION_FLAG_HIDDEN)) {
            g_ptr_array_add(names, (char *)options->long_name);
        }
    }
    g_autofree char *name = g_strndup(typed, strcspn(typed, "="));
    const char *nearest = text_nearest(name + strspn(name, "-"), (const char *const *)names->pdata);
    return nearest == NULL
               ? g_strdup_printf("unknown option %s", name)
               : g_strdup_printf("unknown option %s (did you mean --%s?)", name, nearest);
}

static const GOptionEntry *option_named_by(const char *word, const GOptionEntry *options)
{
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    for (; options != NULL && options->long_name != NULL; options++) {
        if (g_str_has_prefix(name, "--") && g_str_equal(name + 2, options->long_name)) {
            return options;
        }
    }
    return NULL;
}

char *command_check_words(char *const *words, const GOptionEntry *options)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (; *words != NULL && !g_str_equal(*words, "--"); words++) {
        const GOptionEntry *option = option_named_by(*words, options);
        if (option == NULL) {
            continue;
        }
        const bool has_value = strchr(*words, '=') != NULL;
        if (option->arg == G_OPTION_ARG_NONE && has_value) {
            return g_strdup_printf("--%s takes no value; give it alone, or leave it out",
                                   option->long_name);
        }
        if (option->arg == G_OPTION_ARG_FILENAME && !g_hash_table_add(seen, (void *)option)) {
            log_warning("--%s is given more than once, and only the last counts",
                        option->long_name);
        }
        words +=
            !has_value && words[1] != NULL &&
            (option->arg == G_OPTION_ARG_FILENAME || option->arg == G_OPTION_ARG_FILENAME_ARRAY);
    }
    return NULL;
}
