/* A program's command line: a table of commands, each with its own options. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <stdio.h>

typedef enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_GOAL_MISSED = 3,
} ExitStatus;

typedef struct Command Command;

typedef struct {
    const char *name;
    const char *about;              /* one sentence */
    const Command *const *commands; /* ended by NULL */
} Program;

/* One use of a command. `arguments` holds what follows the command's name. */
typedef struct {
    const Program *program;
    const Command *command;
    GStrv arguments;
    ExitStatus status; /* a command that ran well but missed its goal sets this */
    gboolean json;     /* for OPTION_JSON */

    /* If set, command_parse only copies the options there, and fails. */
    GArray *described;
    Arena *arena; /* lasts as long as the command, and owns the values of its options */
} Invocation;

struct Command {
    const char *name;     /* one word, or two: "hypothesis add" */
    const char *operands; /* for help: "[SESSION]" */
    const char *summary;  /* one line; NULL hides the command */
    const char *examples; /* lines for --help */
    bool (*run)(Invocation *invocation, GError **error);
    int variant; /* tells apart the commands that share a `run` */
};

/* The --json option of every command that reports; `flag` points to a gboolean. */
/* clang-format off */
#define OPTION_JSON(flag) {"json", 0, 0, G_OPTION_ARG_NONE, flag, "Print one JSON document", NULL}

/* An option with a value; `text` points to a NULL string. */
#define OPTION_TEXT(name, text, help, value) {name, 0, 0, G_OPTION_ARG_FILENAME, text, help, value}

/* One that may be repeated; `texts` points to a NULL GStrv. */
#define OPTION_TEXTS(name, texts, help, value)                                                     \
    {name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, texts, help, value}

#define OPTION_FLAG(name, flag, help) {name, 0, 0, G_OPTION_ARG_NONE, flag, help, NULL}
/* clang-format on */

/* Takes the options out of `invocation->arguments`, which leaves between `least` and `most`
 * operands there. Answers --help and exits. Declare text options as G_OPTION_ARG_FILENAME, which
 * passes bytes through whatever the locale. A command does nothing before this call. */
bool command_parse(Invocation *invocation, const GOptionEntry *options, unsigned least,
                   unsigned most, GError **error);

/* Reads an option's value with a parser such as units_parse_count, whose error then names the
 * option. Without `text` it succeeds, and leaves the value as it is. */
#define option_read(option, text, parse, value, error)                                             \
    ((text) == NULL || parse(text, value, error) || error_prefix(error, "%s: ", option))

/* The same for a whole number from 1 to `most`. */
bool option_read_whole(const char *option, const char *text, unsigned most, unsigned *value,
                       GError **error);

/* All of main(): finds the command, runs it, and reports its error. */
ExitStatus command_main(const Program *program, char **argv);
