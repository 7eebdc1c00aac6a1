/* The built-in tunings: ways to build or start a program that leave its source and its meaning
 * alone. Another one is one more entry in table.c. */
#pragma once

#include <stdbool.h>

typedef enum {
    COMPILER_GCC,
    COMPILER_CLANG,
    COMPILER_RUSTC,
    COMPILER_GO,
    COMPILER_COUNT,
} Compiler;

/* Ended by NULL. */
extern const char *const compiler_names[];

typedef enum {
    TUNING_FLAGS,
    TUNING_PROFILE,      /* flags that name a profile, which a training run writes */
    TUNING_CPU,          /* flags that follow from the measure host's CPU */
    TUNING_ALLOCATOR,    /* a preloaded library that replaces malloc, and any other allocator */
    TUNING_GLIBC_MALLOC, /* a setting of the malloc that allocators replace */
    TUNING_RUNTIME,      /* a setting of a language's runtime, which reads it from a variable */
} TuningKind;

/* Stands for the profile's path in flags. */
#define TUNING_PROFILE_PATH "{profile}"

/* In an option's value, and in its flags, each comes before the name of the one file that it is
 * for: O3:lvm.c, -O3@lvm.c. */
#define TUNING_FILE_IN_VALUE ':'
#define TUNING_FILE_IN_FLAG '@'

/* One of the values among which a tuning is searched. */
typedef struct {
    const char *knob; /* those of one knob exclude each other; NULL: it is for a file, its knob */
    const char *value;
    const char *flags[COMPILER_COUNT];
    const char *words; /* for the runtime's variable */
    double memory;     /* how much more of it the program may need, as a fraction */

    /* Patterns for a compiler's arguments, or NULL. */
    const char *in_use;
    const char *needs;
    bool changes_libraries; /* it alters how a shared library's symbols are bound */
} TuningOption;

typedef struct {
    const char *name; /* in perfctl.yaml and perfctl.tuning.yaml */
    const char *title;
    const char *subject; /* of a commit in the project's own build files, if the title is none */
    TuningKind kind;
    bool opt_in;        /* tried only where the config allows it */
    bool in_traces;     /* its flags leave the hooks of a trace build where they are */
    bool needs_threads; /* it can do nothing for a single thread */
    bool joins;         /* its runtime's variable holds other words too */

    /* Rough shares of time that it saves, for ordering: in allocation, and in everything else. */
    double saves_allocating;
    double saves_elsewhere;
    double saves_unoptimized; /* of all time, if it turns optimization on; others then do better */

    const TuningOption *options; /* or NULL; ended by one without a value */

    /* Of a change to the build. A compiler without flags is left alone. */
    const char *flags[COMPILER_COUNT];
    const char *training_flags[COMPILER_COUNT];
    const char *cmake; /* each build tool's own word for it, where there is one */
    const char *meson;
    const char *cargo;

    /* Of a change to the run. */
    const char *libraries; /* the names that it goes by, separated by spaces */
    const char *package;   /* brings the first of them, in every release of Debian */
    const char *variable;  /* NAME=value, which is joined to an earlier value by a colon */

    /* Of a TUNING_RUNTIME, whose `variable` is only a name. */
    const char *runtime; /* as capture/runtimes names it */

    /* A pattern for a compiler's arguments, or for the benchmark's environment and command, that
     * shows a project to have it already. */
    const char *in_use;
    const char *symbols; /* of an allocator: a pattern for those that show it to be linked in */
} Tuning;

/* Ended by an entry without a name. */
extern const Tuning tunings[];

/* Or NULL. */
const Tuning *tuning_find(const char *name);

/* Ended by NULL. */
const char *const *tuning_names(void);

/* If not, it changes how the program is started. */
bool tuning_changes_build(const Tuning *tuning);

/* Whether `other` has no effect, or no place, beside `tuning`. */
bool tuning_displaces(const Tuning *tuning, const Tuning *other);

/* As a fraction, for a program that spends `allocating` of its time on allocation. */
double tuning_expected_gain(const Tuning *tuning, double allocating);

/* Whether it reaches the program through the launcher that {binary} then stands for. */
bool tuning_needs_launcher(const Tuning *tuning);

/* The option that one part of a value names, or NULL. */
const TuningOption *tuning_find_option(const Tuning *tuning, const char *part);
