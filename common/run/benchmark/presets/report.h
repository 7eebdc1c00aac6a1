/* What a preset uses to read a tool's output, and where it puts what it finds. */
#pragma once

#include "base/json.h"
#include "run/benchmark/preset.h"

/* For patterns: a number as C prints it. */
#define NUMBER "([-+]?(?:[0-9][0-9.]*(?:[eE][-+]?[0-9]+)?|inf|nan))"
/* The rest of a command, up to an option. */
#define THEN_OPTION "\\s(?:[^;&|]*\\s)?"
/* The value of an option, which may be in quotes. */
#define OPTION_VALUE "[= ]+['\"]?([^\\s'\";&|]+)"

/* An argument of a shell line. */
#define ARGUMENT "(?:'[^']*'|\"[^\"]*\"|[^\\s'\";&|])+"
#define AFTER_BINARY "\\{binary\\}['\"]?\\K"
/* In a source file: a block in braces, for a pattern that begins with WITH_BLOCKS. */
#define WITH_BLOCKS "(?(DEFINE)(?<block>\\{(?:[^{}]++|(?&block))*+\\}))"
#define BLOCK "[^{;]*+(?&block)"
/* All of a file that has a match of the pattern. */
#define FILE_WITH(pattern) "\\A(?s:(?=.*?(?:" pattern ")).*)"
/* A statement that prints the text. */
#define PRINTING(text) "(?:[\"`]|\\becho |\\bprintf ')[^\\n]*" text "[^;\\n]*"

/* What counts when a name comes more than once. */
typedef enum {
    REPEATS_MEDIAN,
    REPEATS_LAST,
    REPEATS_PARTS, /* each is of an equal part of the work */
} Repeats;

/* One figure, as printed. The texts are copied. */
typedef struct {
    const char *name; /* a result's; NULL for the throughput */
    const char *number;
    const char *unit; /* NULL for none */
    const char *line;
    Repeats repeats;
    bool is_latency;   /* it is no result: "latency" for the mean, "p50", "p95" or "p99" */
    double iterations; /* that a harness timed; 0 if it does not tell */
} Figure;

Report *report_new(Arena *arena);
Arena *report_arena(const Report *report);

void report_add(Report *report, Figure figure);

/* For a figure out of JSON, which has no `number` and no `line`. */
void report_add_value(Report *report, Figure figure, double value);

/* Keeps the first line that it is given. */
void report_fail(Report *report, const char *line);

/* Each match of a pattern in which ^ and $ fit at every line, as the texts of the whole and of each
 * group. A group that took no part is empty. */
GPtrArray *report_matches(Report *report, const char *pattern, const char *output);

#define FOR_EACH_MATCH(groups, report, pattern, output)                                            \
    for (char ***groups##_next = (char ***)report_matches(report, pattern, output)->pdata,         \
              **(groups);                                                                          \
         groups##_next != NULL && ((groups) = *groups##_next) != NULL; groups##_next++)

/* A JSON array of the objects that have `key`, out of all documents that begin a line. */
const json_t *report_documents(Report *report, const char *output, const char *key);

/* As preset_reader_finish. */
const char *report_finish(Report *report, GArray *readings);

/* For a Preset's filter: `option`, and then as one argument the names as `form` gives them. */
char *filter_join(const char *option, const GPtrArray *names, char *(*form)(const char *name),
                  const char *separator);

/* Such a form: a regular expression that fits only the name. */
char *filter_exact(const char *name);
