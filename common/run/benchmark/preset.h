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

/* Reads one run's output. */
typedef struct PresetReader PresetReader;
PresetReader *preset_reader_new(Arena *arena, const Preset *preset);

void preset_reader_read(PresetReader *reader, Stream stream, const char *data, size_t length);

/* Appends Readings, whose names and texts are the arena's: a suite's results, or the "throughput"
 * and any latencies. Returns the first line that tells of a failure, or NULL. */
const char *preset_reader_finish(PresetReader *reader, GArray *readings);
