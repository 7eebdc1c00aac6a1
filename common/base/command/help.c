#include "base/command/help.h"

#include "base/text/terminal.h"
#include "base/text/text.h"

#include <string.h>

enum {
    USUAL_WIDTH = 100,
    EXAMPLE_INDENT = 6,
    WIDEST_TERM = 26,
    NARROWEST_MEANING = 30,
};

const GArray *command_options(const Command *command, Arena *arena)
{
    Invocation invocation = {.command = command,
                             .arguments = (char *[]){NULL},
                             .described = arena_vector(arena, sizeof(GOptionEntry)),
                             .arena = arena};
    g_autoptr(GError) stopped = NULL;
    command->run(&invocation, &stopped);
    return invocation.described;
}

const char *command_option_synopsis(const GOptionEntry *option, Arena *arena)
{
    const bool has_value = option->arg_description != NULL;
    return arena_printf(arena, "%s--%s%s%s",
                        option->short_name ? arena_printf(arena, "-%c, ", option->short_name) : "",
                        option->long_name, has_value ? "=" : "",
                        has_value ? option->arg_description : "");
}

const char *command_synopsis(const Command *command, Arena *arena)
{
    return command->operands != NULL ? arena_printf(arena, "[OPTION...] %s", command->operands)
                                     : "[OPTION...]";
}

bool command_is_in_group(const Command *command, const char *group)
{
    return g_str_has_prefix(command->name, group) && command->name[strlen(group)] == ' ';
}

static size_t page_width(FILE *stream)
{
    return MIN(terminal_width(stream), USUAL_WIDTH);
}

static void print_wrapped(FILE *stream, const char *text, size_t indent)
{
    g_autofree char *wrapped = text_wrap(text, indent, page_width(stream));
    fprintf(stream, "%s\n", wrapped);
}

/* A term too wide for its column, or any on a narrow terminal, gets a line of its own. */
static void print_definition(FILE *stream, const char *term, size_t column, const char *meaning)
{
    const size_t indent = column + 4 + NARROWEST_MEANING <= page_width(stream) ? column + 4 : 6;
    const size_t used = 2 + strlen(term);
    fprintf(stream, "  %s%s%*s", term, used + 2 > indent ? "\n" : "",
            (int)(used + 2 > indent ? indent : indent - used), "");
    print_wrapped(stream, meaning, indent);
}

static bool is_shown(const GOptionEntry *option)
{
    return !(option->flags & G_OPTION_FLAG_HIDDEN);
}

static void print_options(const GOptionEntry *options, Arena *arena)
{
    size_t column = 0;
    for (const GOptionEntry *option = options; option->long_name != NULL; option++) {
        const size_t width = strlen(command_option_synopsis(option, arena));
        column = is_shown(option) && width <= WIDEST_TERM ? MAX(column, width) : column;
    }
    puts("\nOptions:");
    for (const GOptionEntry *option = options; option->long_name != NULL; option++) {
        if (is_shown(option)) {
            print_definition(stdout, command_option_synopsis(option, arena), column,
                             option->description);
        }
    }
}

/* The last space outside quotes that leaves room for a backslash, or NULL. */
static const char *last_break(const char *line, size_t room)
{
    const char *found = NULL;
    char quote = '\0';
    for (const char *at = line + strspn(line, " "); *at != '\0' && (size_t)(at - line) + 2 <= room;
         at++) {
        if (*at == quote || (quote == '\0' && (*at == '\'' || *at == '"'))) {
            quote = quote == '\0' ? *at : '\0';
        }
        found = *at == ' ' && quote == '\0' && at[1] != '\\' ? at : found;
    }
    return found;
}

/* A line that is too wide stays one that a shell takes: its comment goes above it. */
static void print_example(char *line, size_t width)
{
    char *comment = strlen(line) > width ? strstr(line, "  # ") : NULL;
    if (comment != NULL) {
        puts(comment);
        *comment = '\0';
    }
    const char *rest = line;
    int indent = 0;
    for (const char *end; strlen(rest) + (size_t)indent > width &&
                          (end = last_break(rest, width - MIN(width, (size_t)indent))) != NULL;
         rest = end + 1, indent = EXAMPLE_INDENT) {
        printf("%*s%.*s \\\n", indent, "", (int)(end - rest), rest);
    }
    printf("%*s%s\n", indent, "", rest);
}

void command_print_help(const Invocation *invocation, const GOptionEntry *options)
{
    g_autoptr(Arena) arena = arena_new();
    const Command *command = invocation->command;
    terminal_printf("Usage: %s %s %s\n\n", invocation->program->name, command->name,
                    command_synopsis(command, arena));
    print_wrapped(stdout, command->summary != NULL ? command->summary : "For perfctl's own use", 0);
    if (options != NULL && options->long_name != NULL) {
        print_options(options, arena);
    }
    if (command->examples != NULL) {
        puts("\nExamples:");
        g_auto(GStrv) lines = g_strsplit(command->examples, "\n", -1);
        for (char **line = lines; *line != NULL && **line != '\0'; line++) {
            print_example(*line, terminal_width(stdout));
        }
    }
}

void command_print_list(FILE *stream, const Program *program, const char *group)
{
    print_wrapped(stream, program->about, 0);
    fprintf(stream, "\nUsage: %s COMMAND [OPTION...]\n\nCommands:\n", program->name);
    size_t column = 0;
    for (const Command *const *command = program->commands; *command != NULL; command++) {
        column = MAX(column, strlen((*command)->name));
    }
    for (const Command *const *command = program->commands; *command != NULL; command++) {
        if ((*command)->summary != NULL &&
            (group == NULL || command_is_in_group(*command, group))) {
            print_definition(stream, (*command)->name, column, (*command)->summary);
        }
    }
    g_autofree char *hint = g_strdup_printf(
        "`%s COMMAND --help` shows a command's options and examples.", program->name);
    fputc('\n', stream);
    print_wrapped(stream, hint, 0);
}
