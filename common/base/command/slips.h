/* Private to the command line: what a user may have meant by words that it does not know. */
#pragma once

#include "base/command/command.h"

/* Reports that there is no command `name`, with the nearest that there is. */
void command_report_unknown(const Program *program, const char *name);

/* GLib's complaint, with the nearest right option if it is about a misspelled one. */
char *command_option_problem(const GError *cause, const GOptionEntry *options);

/* What GLib lets pass: refuses --switch=no, which it would take for yes, and warns of an option
 * whose second value replaces its first. Returns the problem, or NULL. */
char *command_check_words(char *const *words, const GOptionEntry *options);
