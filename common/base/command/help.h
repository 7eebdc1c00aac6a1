/* What the table of commands says about itself: --help, shell completion and man pages. */
#pragma once

#include "base/arena.h"
#include "base/command/command.h"

/* Of GOptionEntry, with only names and descriptions. A command declares its options as it runs,
 * so it is run up to its command_parse. */
const GArray *command_options(const Command *command, Arena *arena);

/* "--name=VALUE" or "-o, --output=FILE". */
const char *command_option_synopsis(const GOptionEntry *option, Arena *arena);

/* "[OPTION...] OPERANDS", which follows the command's name. */
const char *command_synopsis(const Command *command, Arena *arena);

bool command_is_in_group(const Command *command, const char *group);

void command_print_help(const Invocation *invocation, const GOptionEntry *options);

/* Lists the commands of `group`, or all for NULL. */
void command_print_list(FILE *stream, const Program *program, const char *group);

/* For every program's table. */
extern const Command completion_command;
extern const Command manual_command;

/* Prints a line of a man page so that it shows as it is, with `backquoted` words in bold. */
void roff_print_line(const char *text);

/* Prints a term, with its meaning indented below it. */
void roff_print_definition(const char *term, const char *meaning);
