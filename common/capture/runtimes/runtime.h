/* The runtimes whose functions perf alone cannot name. To add one, define it in its own file and
 * list it here.
 *
 * perf samples all of a command. A runtime is told through the environment, or is watched from
 * outside, so it makes no difference what starts it. Its own stacks then take the place of perf's
 * for the threads that it knows. */
#pragma once

#include "capture/capture.h"
#include "profile/profile.h"

/* clang-format off */
#define RUNTIMES(ROW) \
    ROW(go) \
    ROW(python) \
    ROW(node) \
    ROW(jvm)

/* clang-format on */

/* What one runtime is given for one recording. */
typedef struct {
    const CaptureRequest *request;
    const char *folder;  /* its own, absolute */
    const char *project; /* where the command starts */
    unsigned hertz;
    Arena *arena;
} RuntimeSetup;

/* Any function but `owns` may be NULL. */
typedef struct {
    const char *name;     /* for messages, and its folder */
    const char *commands; /* a pattern for command lines that use it */
    const char *sources;  /* a pattern for its source files */
    const char *tips;     /* for a brief: what else to look for in them */
    unsigned most_hertz;  /* that its sampler bears; 0 if it has none */
    const char *advice;   /* for a recording that has samples in it, but not its names */

    /* Whether a program or library is the runtime, or has it inside. */
    bool (*owns)(const char *module);

    /* Before a command starts: changes its environment. */
    bool (*prepare)(const RuntimeSetup *setup, GStrv *env, GError **error);

    /* For each process whose program it owns. After NULL it is asked again, a few times. */
    void *(*attach)(const RuntimeSetup *setup, pid_t pid);
    bool (*sample)(void *attached); /* `hertz` times a second; false detaches */
    void (*detach)(void *attached);

    /* Before processes that still run are ended. */
    void (*finish)(const RuntimeSetup *setup);

    /* Of the profiles that it leaves in its folder; NULL if perf's own samples serve. The first
     * number in a file's name is the pid. A second is the tid, unless the file has its own. */
    const char *suffix;

    /* The CPU time that went into starting its recording, or NaN. If that is known, the profile is
     * stretched over the rest of the time, to make up for samples that it missed. */
    double (*starting_ns)(const RuntimeSetup *setup, pid_t pid);

    /* Mends the sum of one process's profiles. */
    void (*tidy)(const RuntimeSetup *setup, Profile *profile);

    /* Patterns for the names of its other threads: those that collect garbage, and those that are
     * left out since they work for the profiler as much as for the program. */
    const char *collectors, *helpers;
} Runtime;

#define DECLARE_RUNTIME(name) extern const Runtime name##_runtime;
RUNTIMES(DECLARE_RUNTIME)
#undef DECLARE_RUNTIME

/* Ends with NULL. */
extern const Runtime *const runtimes[];

/* Each may give NULL. */
const Runtime *runtime_of_module(const char *module);
const Runtime *runtime_of_source(const char *path);
const Runtime *runtime_of_command(const char *line);

/* Whether the request leaves the choice of stacks to us. One that says how perf is to sample gets
 * perf's own. */
bool runtimes_are_wanted(const CaptureRequest *request);

RuntimeSetup runtime_setup(const Runtime *runtime, const Capture *capture);

/* For runtimes: puts words before those that a variable has, and writes a file of runtimes/ into
 * the runtime's folder. The second gives the new path, or NULL. */
void runtime_add_options(GStrv *env, const char *variable, const char *words);
const char *runtime_install(const RuntimeSetup *setup, const char *source, const char *name,
                            GError **error);

/* As subject_open and subject_follow, with every runtime recording at up to `hertz`. */
bool runtimes_open(Capture *capture, unsigned hertz, GError **error);
bool runtimes_follow(Capture *capture, GError **error);

/* Replaces perf's finished `samples` by a profile with what the runtimes recorded, and adds notes
 * on those that recorded nothing. `*leading` becomes the runtime whose processes have most of the
 * samples, or NULL. */
bool runtimes_merge(Capture *capture, Profile **samples, const Runtime **leading, GError **error);
