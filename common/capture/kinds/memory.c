/* Who allocates, how much, and what is never freed, by heaptrack. */
#include "base/profiler.h"
#include "base/text/units.h"
#include "capture/findings.h"
#include "capture/kind.h"
#include "capture/profilers/heaptrack.h"
#include "capture/subject.h"
#include "profile/elf_file.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define RAW "heaptrack.raw"
#define DATA "heaptrack.data"

enum {
    LONGEST_SHEBANG = 256,
};

/* Whether a name is that of a program whose job is to start another. */
static bool is_launcher(const char *path)
{
    static const char *const names[] = {"sh",      "bash", "dash",  "zsh",  "env",
                                        "time",    "nice", "cargo", "make", "timeout",
                                        "taskset", "sudo", NULL};
    g_autofree char *name = g_path_get_basename(path);
    return g_strv_contains(names, name);
}

/* Such as "#!/bin/sh" and "#!/usr/bin/env python3". */
static bool starts_with_launcher(const char *script)
{
    char line[LONGEST_SHEBANG] = "";
    FILE *file = fopen(script, "re");
    const bool is_script = file != NULL && fscanf(file, "#! %255s", line) == 1;
    if (file != NULL) {
        fclose(file);
    }
    return is_script && is_launcher(line);
}

static bool check_program(const Capture *capture, GError **error)
{
    const char *program = subject_program(capture, error);
    if (program == NULL) {
        return false;
    }
    if (is_launcher(program) || starts_with_launcher(program)) {
        return error_set(
            error, ERROR_INPUT,
            "heaptrack follows only the first program that starts, and %s is a wrapper "
            "around the one that matters. Name that one, or use --pid once it runs",
            program);
    }
    g_autoptr(ElfFile) file = elf_file_open(program);
    return file == NULL || elf_file_has_loader(file) ||
           error_set(error, ERROR_INPUT,
                     "%s is statically linked, so heaptrack cannot load itself into it. Link it "
                     "dynamically, or try --kind cpu --event page-faults",
                     program);
}

static bool run_preloaded(Capture *capture, const Heaptrack *heaptrack, const char *raw,
                          GError **error)
{
    g_auto(GStrv) env = g_strdupv((char **)capture->request->env ?: environ);
    g_autofree char *preloaded =
        g_strjoin(":", heaptrack->preload, g_environ_getenv(env, "LD_PRELOAD"), NULL);
    env = g_environ_setenv(env, "LD_PRELOAD", preloaded, TRUE);
    env = g_environ_setenv(env, "DUMP_HEAPTRACK_OUTPUT", raw, TRUE);
    return subject_open(capture, &(Launch){.env = env}, error) && subject_follow(capture, error);
}

static bool record(Capture *capture, GError **error)
{
    Heaptrack heaptrack;
    const char *raw = capture_path(capture, RAW);
    capture->method = "heaptrack";
    capture->raw = capture_path(capture, DATA);
    if (!heaptrack_find(capture->arena, &heaptrack, error) || !check_program(capture, error)) {
        return false;
    }
    if (capture->request->command != NULL) {
        return run_preloaded(capture, &heaptrack, raw, error);
    }
    capture_note(capture, "Only what was allocated while heaptrack watched is counted, and leaks "
                          "are what was still in use when it stopped.");
    return subject_open(capture, NULL, error) && heaptrack_attach(capture, &heaptrack, raw, error);
}

static bool interpret(const Capture *capture, const char *data, GError **error)
{
    const char *raw = capture_path(capture, RAW);
    if (!g_file_test(raw, G_FILE_TEST_EXISTS)) {
        return capture_fail_empty(
            error, "heaptrack did not start in the program, which may be set-user-ID or "
                   "built for another C library. Try --kind cpu --event page-faults");
    }
    Heaptrack heaptrack;
    return heaptrack_find(capture->arena, &heaptrack, error) &&
           profiler_convert(ARGV(heaptrack.interpreter), raw, data, error) &&
           files_remove(raw, error);
}

static Profile *read_heap(Capture *capture, const ProfileOptions *options, GError **error)
{
    const char *data = capture_path(capture, DATA);
    if (!g_file_test(data, G_FILE_TEST_EXISTS) && !interpret(capture, data, error)) {
        return NULL;
    }
    g_autoptr(GError) cause = NULL;
    Profile *profile = profile_load(data, options, &cause);
    if (profile == NULL) {
        capture_fail_empty(
            error,
            "heaptrack saw no allocation. The program made none or has an allocator of its "
            "own, or it was ended before heaptrack had written the few that it made. Give it "
            "more work, or try --kind cpu --event page-faults (%s)",
            cause->message);
    }
    return profile;
}

const CaptureKind memory_kind = {
    .name = "memory",
    .joins_sessions = true,
    .views = (const CaptureView[]){{"allocations", "Allocations"},
                                   {"bytes", "Bytes allocated"},
                                   {"peak", "In use at the peak"},
                                   {"leaks", "Leaked"},
                                   {0}},
    .record = record,
    .read = read_heap,
    .explain = findings_of_costs,
};
