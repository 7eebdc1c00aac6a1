#include "base/command/command.h"

#include "base/command/help.h"
#include "base/log.h"
#include "base/text/text.h"
#include "base/text/units.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

/* Reports that there is no command `name`, with the nearest that there is. */
static void command_report_unknown(const Program *program, const char *name)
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

/* GLib's complaint, with the nearest right option if it is about a misspelled one. */
static char *command_option_problem(const GError *cause, const GOptionEntry *options)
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

/* What GLib lets pass: refuses --switch=no, which it would take for yes, and warns of an option
 * whose second value replaces its first. Returns the problem, or NULL. */
static char *command_check_words(char *const *words, const GOptionEntry *options)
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

static bool usage_error(const Invocation *invocation, const char *problem, GError **error)
{
    return error_set(error, ERROR_INPUT, "%s; see `%s %s --help`", problem,
                     invocation->program->name, invocation->command->name);
}

static GOptionContext *option_context(const GOptionEntry *options, gboolean *wants_help)
{
    const GOptionEntry help[] = {{"help", 'h', 0, G_OPTION_ARG_NONE, wants_help, NULL, NULL}, {0}};
    GOptionContext *context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, help, NULL);
    if (options != NULL) {
        g_option_context_add_main_entries(context, options, NULL);
    }
    return context;
}

static bool describe(const Invocation *invocation, const GOptionEntry *options, GError **error)
{
    for (; options != NULL && options->long_name != NULL; options++) {
        GOptionEntry copy = {.long_name = arena_text(invocation->arena, options->long_name),
                             .short_name = options->short_name,
                             .arg = options->arg,
                             .description = arena_text(invocation->arena, options->description),
                             .arg_description =
                                 arena_text(invocation->arena, options->arg_description)};
        if (!(options->flags & G_OPTION_FLAG_HIDDEN)) {
            g_array_append_val(invocation->described, copy);
        }
    }
    return error_set(error, ERROR_CANCELED, "it was only asked for its options");
}

/* Everything but the program's name and the "--" that GLib leaves before dashed operands. */
static GStrv operands_of(GStrv parsed)
{
    g_autoptr(GStrvBuilder) operands = g_strv_builder_new();
    bool separated = false;
    for (char **word = parsed + 1; *word != NULL; word++) {
        if (!separated && g_str_equal(*word, "--")) {
            separated = true;
        } else {
            g_strv_builder_add(operands, *word);
        }
    }
    return g_strv_builder_end(operands);
}

/* The usage line that follows shows a small limit, but not that of a list. */
static char *describe_excess(const char *argument, unsigned most)
{
    return most > 2 ? g_strdup_printf("unexpected argument '%s'; the limit is %u", argument, most)
                    : g_strdup_printf("unexpected argument '%s'", argument);
}

static void keep_values(Arena *arena, const GOptionEntry *options)
{
    for (; options != NULL && options->long_name != NULL; options++) {
        if (options->arg == G_OPTION_ARG_FILENAME) {
            arena_keep(arena, *(char **)options->arg_data, g_free);
        } else if (options->arg == G_OPTION_ARG_FILENAME_ARRAY) {
            arena_keep(arena, *(GStrv *)options->arg_data, (GDestroyNotify)g_strfreev);
        }
    }
}

bool command_parse(Invocation *invocation, const GOptionEntry *options, unsigned least,
                   unsigned most, GError **error)
{
    if (invocation->described != NULL) {
        return describe(invocation, options, error);
    }
    gboolean wants_help = FALSE;
    g_autoptr(GOptionContext) context = option_context(options, &wants_help);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, invocation->program->name);
    g_strv_builder_addv(builder, (const char **)invocation->arguments);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &words, &cause)) {
        g_autofree char *problem = command_option_problem(cause, options);
        return usage_error(invocation, problem, error);
    }
    keep_values(invocation->arena, options);
    g_autofree char *slip = command_check_words(invocation->arguments, options);
    if (slip != NULL) {
        return usage_error(invocation, slip, error);
    }
    if (wants_help) {
        command_print_help(invocation, options);
        exit(EXIT_DONE);
    }
    g_strfreev(invocation->arguments);
    invocation->arguments = operands_of(words);

    const unsigned count = g_strv_length(invocation->arguments);
    if (count >= least && count <= most) {
        return true;
    }
    g_autofree char *problem = count < least
                                   ? g_strdup_printf("expected %s", invocation->command->operands)
                                   : describe_excess(invocation->arguments[most], most);
    return usage_error(invocation, problem, error);
}

bool option_read_whole(const char *option, const char *text, unsigned most, unsigned *value,
                       GError **error)
{
    uint64_t count = *value;
    if (text != NULL && (!units_parse_count(text, &count, NULL) || count < 1 || count > most)) {
        return error_set(error, ERROR_INPUT, "%s takes a whole number from 1 to %s, not '%s'",
                         option, units_count(most).text, text);
    }
    *value = (unsigned)count;
    return true;
}

static const Command *find_command(const Command *const *commands, const char *name)
{
    for (; *commands != NULL; commands++) {
        if (g_str_equal((*commands)->name, name)) {
            return *commands;
        }
    }
    return NULL;
}

static bool is_group(const Command *const *commands, const char *word)
{
    for (; *commands != NULL; commands++) {
        if (command_is_in_group(*commands, word)) {
            return true;
        }
    }
    return false;
}

static bool asks_for_help(const char *word)
{
    return g_strv_contains((const char *const[]){"--help", "-h", "help", NULL}, word);
}

/* A reader that left is no fault. A large write fails at once, and leaves nothing to flush. */
static bool finish_output(GError **error)
{
    if (fflush(stdout) != 0) {
        return errno == EPIPE || error_set_errno(error, "cannot write the output");
    }
    const bool is_file = lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0;
    return !ferror(stdout) || !is_file ||
           error_set(error, ERROR_FAILED, "cannot write all of the output; is the disk full?");
}

static ExitStatus run_command(const Program *program, const Command *command, char **arguments)
{
    Arena *arena = arena_new();
    Invocation invocation = {
        .program = program, .command = command, .arguments = g_strdupv(arguments), .arena = arena};
    g_autoptr(GError) error = NULL;
    bool ran = command->run(&invocation, &error);
    arena_free(arena); /* first, since a closed pipe may end the process */
    ran = ran && finish_output(&error);
    g_strfreev(invocation.arguments);
    log_progress(NULL);
    if (ran) {
        return invocation.status;
    }
    log_error("%s", error->message);
    return error_kind(error) == ERROR_INPUT ? EXIT_BAD_INPUT : EXIT_FAILED;
}

static ExitStatus dispatch(const Program *program, char **argv)
{
    const Command *const *commands = program->commands;
    const char *group = argv[1] != NULL && is_group(commands, argv[1]) ? argv[1] : NULL;
    char **last_word = argv + (group != NULL ? 2 : 1);
    if (*last_word == NULL || asks_for_help(*last_word)) {
        command_print_list(*last_word == NULL ? stderr : stdout, program, group);
        return *last_word == NULL ? EXIT_BAD_INPUT : EXIT_DONE;
    }
    g_autofree char *name = g_strjoin(" ", argv[1], group != NULL ? *last_word : NULL, NULL);
    const Command *command = find_command(commands, name);
    if (command == NULL) {
        command_report_unknown(program, name);
        return EXIT_BAD_INPUT;
    }
    return run_command(program, command, last_word + 1);
}

ExitStatus command_main(const Program *program, char **argv)
{
    const Command *const *commands = program->commands;
    log_init(program->name, LOG_STYLE_COMMAND);
    g_set_prgname(program->name);
    if (argv[1] != NULL &&
        g_strv_contains((const char *const[]){"--version", "-V", "version", NULL}, argv[1])) {
        printf("%s %s\n", program->name, PERFCTL_VERSION);
        return EXIT_DONE;
    }
    if (argv[1] != NULL && argv[2] != NULL && asks_for_help(argv[1])) {
        /* `help start` is `start --help`. */
        const bool has_two = is_group(commands, argv[2]) && argv[3] != NULL;
        return dispatch(program, (char *[]){argv[0], argv[2], has_two ? argv[3] : "--help",
                                            has_two ? "--help" : NULL, NULL});
    }
    return dispatch(program, argv);
}
