/* PROGRAM manual: the part of its man page that lists the commands. The build puts it together
 * with the rest, which is in docs/man. */
#include "base/command/help.h"

#include <stdio.h>
#include <string.h>

static void print_command(const Program *program, const Command *command, Arena *arena)
{
    puts(".SS");
    roff_print_line(arena_printf(arena, "%s %s %s", program->name, command->name,
                                 command_synopsis(command, arena)));
    roff_print_line(arena_printf(arena, "%s.", command->summary));
    const GArray *options = command_options(command, arena);
    for (guint i = 0; i < options->len; i++) {
        const GOptionEntry *option = &g_array_index(options, GOptionEntry, i);
        roff_print_definition(command_option_synopsis(option, arena), option->description);
    }
    g_auto(GStrv) examples = g_strsplit(command->examples, "\n", -1);
    puts(".PP\n.EX");
    for (char **line = examples; *line != NULL && **line != '\0'; line++) {
        roff_print_line(*line);
    }
    puts(".EE");
}

static bool run(Invocation *invocation, GError **error)
{
    if (!command_parse(invocation, NULL, 0, 0, error)) {
        return false;
    }
    g_autoptr(Arena) arena = arena_new();
    for (const Command *const *command = invocation->program->commands; *command != NULL;
         command++) {
        if ((*command)->summary != NULL) {
            print_command(invocation->program, *command, arena);
        }
    }
    return true;
}

const Command manual_command = {.name = "manual", .run = run};

void roff_print_line(const char *text)
{
    static const char special[] = "\\-'~^";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ti", "\\(ha"};
    bool bold = false;
    fputs("\\&", stdout);
    for (; *text != '\0'; text++) {
        const char *found = strchr(special, *text);
        if (*text == '`') {
            bold = !bold;
            fputs(bold ? "\\fB" : "\\fP", stdout);
        } else if (found != NULL) {
            fputs(escapes[found - special], stdout);
        } else {
            putchar(*text);
        }
    }
    putchar('\n');
}

void roff_print_definition(const char *term, const char *meaning)
{
    puts(".TP\n.B");
    roff_print_line(term);
    roff_print_line(meaning);
}
