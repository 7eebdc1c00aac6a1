/* The steps of `perfctl init`. Each fills in the part of the draft that flags left open: by
 * looking and trying where it can, else by asking, else it fails and names the flag. */
#pragma once

#include "base/arena.h"
#include "cli/setup/tryout.h"

#define BARE_RUN "{binary}"

/* The flags for a short run of each harness. A verdict needs many. */
#define GO_BENCHMARK_FLAGS "-test.run=NONE -test.bench . -test.benchtime 100ms"
#define GOOGLE_BENCHMARK_FLAGS "--benchmark_min_time=0.1"
#define CRITERION_FLAGS                                                                            \
    "--bench --noplot --warm-up-time 0.1 --measurement-time 0.3 --nresamples 1001"

/* The file in which JMH lists the benchmarks. */
#define JMH_LIST "META-INF/BenchmarkList"

/* A new perfctl.yaml. */

/* Texts are borrowed, and NULL where the file should leave a key out. Lists may be NULL too. */
typedef struct {
    const char *build;
    const char *binary;
    const GPtrArray *outputs;
    const char *run;
    const char *metric;
    const char *first_result; /* of a suite; written as a comment */
    const char *variable;     /* NAME=value, for each run */
    const char *workload;     /* a second one */
    const char *service;
    const char *ready;
    const char *digest;
    const GPtrArray *files;
    const char *verify;
    const char *suggested_verify; /* written as a comment */
    const GPtrArray *protect;
} Draft;

bool draft_checks_behavior(const Draft *draft);

/* Whether its measured runs get a seed. */
bool draft_has_seed(const Draft *draft);

/* A word for a shell line, in quotes only if it needs them. */
const char *draft_quote(Arena *arena, const char *word);

/* The file's text, with `behavior: unchecked` if it has no check. Texts must be UTF-8. */
char *draft_write(const Draft *draft);

/* A copy of the project in the current folder, for `perfctl init` to build and run. Like an agent,
 * it runs every command at one path, and gives a run only what the config will. */

typedef struct {
    const Tryout *tryout;
    Arena *arena;           /* owns all that these functions return */
    const char *source;     /* the commit's files, or the folder's if there is no commit */
    const char *below;      /* the current folder, from the top of each of these */
    const char *here;       /* the current folder in `source` */
    const GPtrArray *files; /* the paths from `here` */
    const char *stage;      /* where commands run */
    const char *built;      /* what the last build left */
} ProjectCopy;

bool project_copy_make(ProjectCopy *copy, const Tryout *tryout, GError **error);

/* The paths of the files in a folder, if they are UTF-8. */
GPtrArray *project_files(Arena *arena, const char *folder);

/* Between a path from the top and one from the current folder. */
char *project_copy_from_top(const ProjectCopy *copy, const char *path);
char *project_copy_from_here(const ProjectCopy *copy, const char *path);

/* Builds from the source. Without a line, the source is all that the build leaves. */
bool project_copy_build(const ProjectCopy *copy, const char *line, JobResult *result,
                        GError **error);

/* Runs a command over what the build left. */
bool project_copy_verify(const ProjectCopy *copy, const char *line, uint64_t timeout_ns,
                         JobResult *result, GError **error);

typedef struct {
    JobResult result;
    const char *output; /* as patterns see it: stdout, stderr, and then the server's */
    GHashTable *files;  /* the hashes of those that it wrote, by path from the current folder */
} SampleRun;

typedef struct {
    const char *line; /* in place of the draft's; or NULL */
    uint64_t timeout_ns;
    uint32_t seed;
    bool stalls; /* it is stopped most of the time, which changes whatever it has timed */
} RunOrder;

/* Runs the draft's benchmark. */
SampleRun *project_copy_run(const ProjectCopy *copy, const Draft *draft, RunOrder order,
                            GError **error);

/* The kinds of project that `perfctl init` recognizes. */

/* All but `system` may be NULL. */
typedef struct {
    const char *system;   /* "CMake" */
    const char *command;  /* makes an optimized build, from a clean copy or over an earlier one */
    const char *fallback; /* to try if that fails */
    const char *tests;    /* runs the project's tests after it */
    const char *settings; /* the files that say which tests those are, as `protect` takes them */
    bool is_scripted;     /* runs need no binary */

    /* Where these are known before the build: */
    const char *binary;
    const GPtrArray *outputs;
    const char *run;
    const char *metric;   /* of that run */
    const char *variable; /* as in Draft */
} BuildRecipe;

#define PROJECT_MARKS                                                                              \
    "Makefile, CMakeLists.txt, meson.build, configure.ac, Cargo.toml, go.mod, pom.xml, "           \
    "build.gradle, pyproject.toml or package.json"

/* Whether a file in the folder shows it to be a project's. */
bool build_systems_mark(Arena *arena, const char *folder);

/* An array of BuildRecipe, the likeliest first. The arena owns it. */
GArray *build_systems_recognize(const ProjectCopy *copy, const Draft *given);

/* The program that runs a script, by its name; or NULL. */
const char *script_interpreter(const char *path);

/* The line that starts a jar among the `products`, as {binary}. Adds what it needs to `outputs`. */
const char *java_run(const ProjectCopy *copy, const GPtrArray *products, const char *jar,
                     GPtrArray *outputs);

typedef struct {
    ProjectCopy copy;
    Draft draft;
    BuildRecipe recipe; /* the one in use; init_build adds the likeliest `run` */
    uint64_t build_ns;
    bool may_ask;
    bool may_try; /* false: nothing is built or run */
    bool unchecked;
    bool metric_is_guessed;
    bool run_is_brief; /* too brief to show a gain */
} Setup;

/* build.command, build.binary and build.outputs. */
bool init_build(Setup *setup, GError **error);

/* benchmark, workloads and behavior. */
bool init_benchmark(Setup *setup, GError **error);

/* Runs the benchmark once. A run that fails is ERROR_INPUT. */
const SampleRun *init_try_run(const Setup *setup, RunOrder order, GError **error);

/* The part of init_benchmark that finds `behavior`. `first` is a run on SEED_STEADY, or NULL if
 * nothing may be tried. */
bool init_behavior(Setup *setup, const SampleRun *first, GError **error);

/* The project's tests and harnesses, for `protect`. */
const GPtrArray *protection_list(const Setup *setup);

/* Says that a command which init chose came to nothing, with the last lines that it printed. */
void init_tell_failure(const char *consequence, const JobResult *result);

/* Guesses a benchmark's metric and digest from what it printed. Results are the caller's. */

/* A pattern for the one throughput in `output`. NULL if there is none, or several. */
char *output_guess_metric(const char *output);

/* What runs on the same input have printed. */
typedef struct {
    const char *outputs[4]; /* two or three, ended by NULL */
    const char *metric;     /* the pattern that reads the figure, or NULL */
    uint64_t cpu_ns;        /* of one run */
} Printed;

/* Whether a line that they print alike has the look of a timing, and so may be alike by chance. */
bool output_guess_has_doubts(const Printed *printed);

/* A pattern for every line that they print alike, but the metric's, and for the results in other
 * lines. NULL if that would be no more than a banner. */
char *output_guess_digest(const Printed *printed);

/* The same for the output of a harness, which says nothing of the program: a pattern only for the
 * checksums that it has. NULL if there is none. */
char *output_guess_checksums(const Printed *printed);

/* Every match of a digest pattern, one a line; "" if there is none. */
char *output_guess_matches(const char *pattern, const char *output);

/* What a build made, and which of it is likely the program to measure. Lists hold paths from the
 * top of a tree, and are the arena's. */

/* The files and links in `tree` that `source` does not have as they are, sorted. */
GPtrArray *products_list(Arena *arena, const char *tree, const char *source);

/* What speaks for one program over another. */
typedef struct {
    const char *project; /* its name */
    bool wants_benchmark;
    bool wants_server;
} ProgramHints;

/* The programs among `products`, the likeliest first. `is_clear` is whether that one stands out. */
GPtrArray *products_programs(Arena *arena, const char *tree, const GPtrArray *products,
                             ProgramHints hints, bool *is_clear);

/* The shared libraries among `products` that `program` loads, directly or not. */
GPtrArray *products_libraries(Arena *arena, const char *tree, const GPtrArray *products,
                              const char *program);

/* Globs for the products that scripts may need: whole folders where the source has none. */
GPtrArray *products_globs(Arena *arena, const GPtrArray *products, const char *source);

/* Whether it is a project's own jar, by its path. */
bool products_is_jar(const char *path);

bool products_file_holds(const char *path, const char *text);

/* The flags that have a program run its harness's benchmarks; NULL if it has none. */
const char *products_harness_flags(const char *path);
