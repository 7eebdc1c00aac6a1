#include "base/command.h"

#include "base/log.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static bool usage_error(const Invocation *invocation, const char *problem, GError **error)
{
    return error_set(error, ERROR_INPUT, "%s; see `%s %s --help`", problem, invocation->program,
                     invocation->command->name);
}

/* GLib's complaint, with the nearest right option if it is about a misspelled one. */
static char *option_problem(const GError *cause, const GOptionEntry *options)
{
    const char *typed = strstr(cause->message, "--");
    if (cause->code != G_OPTION_ERROR_UNKNOWN_OPTION || typed == NULL) {
        return g_strdup(cause->message);
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (; options != NULL && options->long_name != NULL; options++) {
        g_ptr_array_add(names, (char *)options->long_name);
    }
    g_ptr_array_add(names, NULL);
    g_autofree char *name = g_strndup(typed + 2, strcspn(typed + 2, "="));
    const char *nearest = text_nearest(name, (const char *const *)names->pdata);
    return nearest == NULL
               ? g_strdup_printf("unknown option --%s", name)
               : g_strdup_printf("unknown option --%s (did you mean --%s?)", name, nearest);
}

static GOptionContext *option_context(const Invocation *invocation, const GOptionEntry *options)
{
    const Command *command = invocation->command;
    g_autofree char *name = g_strdup_printf("%s %s", invocation->program, command->name);
    g_set_prgname(name);
    GOptionContext *context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, command->summary);
    if (command->examples != NULL) {
        g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
        g_option_context_set_description(context, examples);
    }
    if (options != NULL) {
        g_option_context_add_main_entries(context, options, NULL);
    }
    return context;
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

bool command_parse(Invocation *invocation, const GOptionEntry *options, unsigned least,
                   unsigned most, GError **error)
{
    g_autoptr(GOptionContext) context = option_context(invocation, options);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, invocation->program);
    g_strv_builder_addv(builder, (const char **)invocation->arguments);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &words, &cause)) {
        g_autofree char *problem = option_problem(cause, options);
        return usage_error(invocation, problem, error);
    }
    g_strfreev(invocation->arguments);
    invocation->arguments = operands_of(words);

    const unsigned count = g_strv_length(invocation->arguments);
    if (count >= least && count <= most) {
        return true;
    }
    g_autofree char *problem =
        count < least ? g_strdup_printf("expected %s", invocation->command->operands)
                      : g_strdup_printf("unexpected argument '%s'", invocation->arguments[most]);
    return usage_error(invocation, problem, error);
}

static bool is_in_group(const Command *command, const char *group)
{
    return g_str_has_prefix(command->name, group) && command->name[strlen(group)] == ' ';
}

/* Lists the commands of `group`, or all for NULL. */
static void print_commands(FILE *stream, const char *program, const Command *const *commands,
                           const char *group)
{
    fprintf(stream, "Usage: %s COMMAND [OPTION...]\n\nCommands:\n", program);
    for (; *commands != NULL; commands++) {
        if ((*commands)->summary != NULL && (group == NULL || is_in_group(*commands, group))) {
            fprintf(stream, "  %-18s %s\n", (*commands)->name, (*commands)->summary);
        }
    }
    fprintf(stream, "\n`%s COMMAND --help` shows a command's options and examples.\n", program);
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
        if (is_in_group(*commands, word)) {
            return true;
        }
    }
    return false;
}

static bool asks_for_help(const char *word)
{
    return g_strv_contains((const char *const[]){"--help", "-h", "help", NULL}, word);
}

static void report_unknown(const char *program, const Command *const *commands, const char *name)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (; *commands != NULL; commands++) {
        const char *known = (*commands)->name;
        g_ptr_array_add(names, g_strndup(known, strcspn(known, strchr(name, ' ') ? "" : " ")));
    }
    g_ptr_array_add(names, NULL);
    const char *nearest = text_nearest(name, (const char *const *)names->pdata);
    if (nearest != NULL) {
        log_error("unknown command '%s'; did you mean `%s %s`?", name, program, nearest);
    } else {
        log_error("unknown command '%s'; see `%s --help`", name, program);
    }
}

static ExitStatus run_command(const char *program, const Command *command, char **arguments)
{
    Invocation invocation = {program, command, g_strdupv(arguments), EXIT_DONE};
    g_autoptr(GError) error = NULL;
    const bool ran =
        command->run(&invocation, &error) && (fflush(stdout) == 0 || errno == EPIPE ||
                                              error_set_errno(&error, "cannot write the output"));
    g_strfreev(invocation.arguments);
    log_progress(NULL);
    if (ran) {
        return invocation.status;
    }
    log_error("%s", error->message);
    return error_kind(error) == ERROR_INPUT ? EXIT_BAD_INPUT : EXIT_FAILED;
}

/* GLib would turn its help into ASCII, since no locale is ever set. */
static void print_as_utf8(const char *text)
{
    fputs(text, stdout);
}

ExitStatus command_main(const char *program, const char *about, const Command *const *commands,
                        char **argv)
{
    log_init(program, LOG_STYLE_COMMAND);
    g_set_print_handler(print_as_utf8);
    if (g_strcmp0(argv[1], "--version") == 0) {
        printf("%s %s\n", program, PERFCTL_VERSION);
        return EXIT_DONE;
    }
    const char *group = argv[1] != NULL && is_group(commands, argv[1]) ? argv[1] : NULL;
    char **last_word = argv + (group != NULL ? 2 : 1);
    if (*last_word == NULL || asks_for_help(*last_word)) {
        FILE *stream = *last_word == NULL ? stderr : stdout;
        fprintf(stream, "%s\n\n", about);
        print_commands(stream, program, commands, group);
        return *last_word == NULL ? EXIT_BAD_INPUT : EXIT_DONE;
    }
    g_autofree char *name = g_strjoin(" ", argv[1], group != NULL ? *last_word : NULL, NULL);
    const Command *command = find_command(commands, name);
    if (command == NULL) {
        report_unknown(program, commands, name);
        return EXIT_BAD_INPUT;
    }
    return run_command(program, command, last_word + 1);
}
