/* A program's command line: a table of commands, each with its own options. */
#pragma once

#include "base/error.h"

typedef enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_GOAL_MISSED = 3,
} ExitStatus;

typedef struct Command Command;

/* One use of a command. `arguments` holds what follows the command's name. */
typedef struct {
    const char *program;
    const Command *command;
    GStrv arguments;
    ExitStatus status; /* a command that ran well but missed its goal sets this */
} Invocation;

struct Command {
    const char *name;     /* one word, or two: "hypothesis add" */
    const char *operands; /* for help: "[SESSION]" */
    const char *summary;  /* one line; NULL hides the command */
    const char *examples; /* lines for --help */
    bool (*run)(Invocation *invocation, GError **error);
};

/* Takes the options out of `invocation->arguments`, which leaves between `least` and `most`
 * operands there. Answers --help and exits. Declare text options as G_OPTION_ARG_FILENAME, which
 * passes bytes through whatever the locale. */
bool command_parse(Invocation *invocation, const GOptionEntry *options, unsigned least,
                   unsigned most, GError **error);

/* All of main(): finds the command in a table ended by NULL, runs it, and reports its error. */
ExitStatus command_main(const char *program, const char *about, const Command *const *commands,
                        char **argv);
