/* The options that say what `perfctl profile` records, and how. */
#pragma once

#include "capture/kind.h"
#include "cli/options/profile_input.h"

typedef struct {
    /* As typed. */
    char *kind_name, *duration, *max_size, *frequency, *event, *call_graph, *repeat, *counters;
    gboolean kernel, gdb, per_core;

    /* Set by capture_flags_check. */
    const CaptureKind *kind;
    CaptureRequest request;
} CaptureFlags;

/* clang-format off */
#define CAPTURE_FLAGS(flags) \
    OPTION_TEXT("kind", &(flags)->kind_name, \
                "What to record (cpu)", "cpu|offcpu|memory|stacks|trace|counters"), \
    OPTION_TEXT("duration", &(flags)->duration, \
                "How long to record; 0 for no limit (30s with --pid, else the whole run)", "30s"), \
    OPTION_TEXT("max-size", &(flags)->max_size, "End the recording at this much raw data (2GB)", \
                "SIZE"), \
    OPTION_TEXT("frequency", &(flags)->frequency, \
                "cpu, stacks: samples a second (99, 10). offcpu: poll at this rate", "HZ"), \
    OPTION_TEXT("event", &(flags)->event, "cpu: the event to sample (cpu-clock)", "EVENT"), \
    OPTION_TEXT("call-graph", &(flags)->call_graph, \
                "cpu, offcpu: fp, dwarf, dwarf,BYTES or lbr (what suits the program)", "HOW"), \
    OPTION_FLAG("kernel", &(flags)->kernel, "cpu, offcpu: show the kernel's frames too"), \
    OPTION_FLAG("gdb", &(flags)->gdb, "stacks: use gdb even if eu-stack is there"), \
    OPTION_TEXT("repeat", &(flags)->repeat, "counters: runs to average (5)", "N"), \
    OPTION_TEXT("counters", &(flags)->counters, "counters: events, as in `perf list`", "A,B"), \
    OPTION_FLAG("per-core", &(flags)->per_core, "counters: count all that runs on each core")
/* clang-format on */

/* Reads the values. `input` has --pid, which here names the subject and is taken away, and
 * --min-time. `command` may be empty, and is borrowed. */
bool capture_flags_check(CaptureFlags *flags, ProfileInput *input, GStrv command, GError **error);
