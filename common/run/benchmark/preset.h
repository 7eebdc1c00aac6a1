/* The metrics that are named after a load generator or a benchmark harness. Each knows that tool's
 * report: where its figures stand, and how it tells of failures. They are the files in presets/. */
#pragma once

#include "base/arena.h"
#include "run/benchmark/metric.h"
#include "run/process/runner.h"

typedef struct Report Report;

typedef struct {
    const char *name;
    /* A harness: it prints named results, and picks its own number of iterations. */
    bool is_suite;
    /* Its results are named after commands, which may differ between the sides. */
    bool names_commands;
    /* Adds what it finds in some whole lines of one stream, as a rule all of them. */
    void (*read)(Report *report, const char *output);
    const char *advice;  /* for when it finds nothing; may be NULL, as may all that follow */
    const char *failure; /* a pattern for a line that tells of one */

    /* Patterns for the command. */
    const char *fixed_work, *fixed_duration;
    const char *report_file; /* its group is a file that gets the report */

    /* A pattern for a command or an output whose figures are wrong, and why they are. */
    const char *unsound, *why_unsound;

    /* To run only some results: `filter` gives the arguments for their names, which replace the
     * first match of `filter_place` in the command. Any match of `old_filter` goes first. */
    char *(*filter)(const GPtrArray *names);
    const char *filter_place, *old_filter;

    /* A pattern for the parts of a source file that say what is timed, or that print as it does. */
    const char *definition;
} Preset;

/* NULL if no preset has that name, in any case. */
const Preset *preset_find(const char *name);

/* Of every preset, ended by NULL. The caller frees the array. */
GPtrArray *preset_names(void);

/* The preset that finds figures in a run's output, or NULL. */
const Preset *preset_recognize(const char *output);

/* Whether the tool, as `line` starts it, runs for a set time rather than making a set number of
 * requests. Returns false if the line does not tell. */
bool preset_tells_duration(const Preset *preset, const char *line, bool *is_fixed);

/* Fails with ERROR_INPUT if it starts any of the tools in a way that gives wrong figures. */
bool preset_check_command(const char *line, GError **error);

/* A command that should run only the results with these names; NULL if there is no telling. */
char *preset_narrow(const Preset *preset, const char *line, const GPtrArray *names);

/* Reads one run's output. */
typedef struct PresetReader PresetReader;
PresetReader *preset_reader_new(Arena *arena, const Preset *preset);

void preset_reader_read(PresetReader *reader, Stream stream, const char *data, size_t length);

/* Appends Readings, whose names and texts are the arena's: a suite's results, or the "throughput"
 * and any latencies. Returns why the run does not count, to follow "the benchmark", or NULL. */
const char *preset_reader_finish(PresetReader *reader, GArray *readings);
