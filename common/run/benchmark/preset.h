/* The metrics that are named after a load generator. Each knows that tool's report: where its
 * throughput stands, and how it tells of requests that failed. */
#pragma once

#include "base/arena.h"
#include "run/benchmark/metric.h"
#include "run/process/runner.h"

typedef struct Preset Preset;

/* NULL if no preset has that name, in any case. */
const Preset *preset_find(const char *name);
const char *preset_name(const Preset *preset);

/* Of every preset, ended by NULL. The caller frees the array. */
GPtrArray *preset_names(void);

/* Whether the tool, as `line` starts it, runs for a set time rather than making a set number of
 * requests. Returns false if the line does not tell. */
bool preset_tells_duration(const Preset *preset, const char *line, bool *is_fixed);

/* Reads one run's output. */
typedef struct PresetReader PresetReader;
PresetReader *preset_reader_new(Arena *arena, const Preset *preset);

void preset_reader_read(PresetReader *reader, Stream stream, const char *data, size_t length);

/* Fills `reading` as scanner_finish does. Returns the first line that tells of a failure, or NULL.
 */
const char *preset_reader_finish(PresetReader *reader, Reading *reading);
