#include "tasks/build/tuned.h"

#include "base/text/text.h"
#include "profile/elf_file.h"
#include "workspace/launch.h"
#include "workspace/outputs.h"
#include "workspace/paths.h"
#include "workspace/tune.h"

#include <string.h>

#define IN_BUILD "already in use by the project's build"
#define IN_BENCHMARK "already in use by the benchmark"
#define OTHER_COMPILER "does not apply to this project's compiler"
#define OPTIMIZING " -O([1-9sz]|fast)? (?!(.* )?-O0)| -Copt-level=[^0]"

typedef struct {
    const Attempt *attempt;
    const GArray *compilations;
    bool uses[COMPILER_COUNT];
    const ElfFile *binary; /* NULL for a script */
    const char *launch;    /* the libraries, variables and commands that a run starts with */
    const char *allocator; /* why no other can take the place of its own; or NULL */
} Evidence;

static guint count_compilations(const Evidence *evidence, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    guint count = 0;
    for (guint i = 0; i < evidence->compilations->len; i++) {
        count += g_regex_match(
            regex, g_array_index(evidence->compilations, Compilation, i).arguments, 0, NULL);
    }
    return count;
}

static bool section_holds(const ElfFile *binary, const char *name, const char *text)
{
    ElfSection section;
    return binary != NULL && elf_file_find_section(binary, name, &section) &&
           section.bytes != NULL &&
           memmem(section.bytes, section.header.sh_size, text, strlen(text)) != NULL;
}

/* Without a log, the binary tells. GCC signs every one, through the C library's start files. */
static void find_compilers(Evidence *evidence)
{
    const ElfFile *binary = evidence->binary;
    if (binary != NULL && elf_file_find_section(binary, ".go.buildinfo", NULL)) {
        evidence->uses[COMPILER_GO] = *evidence->attempt->config->build->command != '\0';
        return;
    }
    for (guint i = 0; i < evidence->compilations->len; i++) {
        evidence->uses[g_array_index(evidence->compilations, Compilation, i).compiler] = true;
    }
    if (evidence->compilations->len > 0 || binary == NULL) {
        return;
    }
    evidence->uses[COMPILER_RUSTC] = section_holds(binary, ".comment", "rustc");
    evidence->uses[COMPILER_CLANG] = section_holds(binary, ".comment", "clang");
    evidence->uses[COMPILER_GCC] = section_holds(binary, ".comment", "GCC") &&
                                   !evidence->uses[COMPILER_RUSTC] &&
                                   !evidence->uses[COMPILER_CLANG];
}

static bool is_in_most(const Evidence *evidence, const char *pattern)
{
    return pattern != NULL &&
           2 * count_compilations(evidence, pattern) > evidence->compilations->len;
}

static bool any_is_used(const Evidence *evidence, const char *const flags[COMPILER_COUNT])
{
    bool is_used = false;
    for (Compiler compiler = 0; compiler < COMPILER_COUNT; compiler++) {
        is_used |= evidence->uses[compiler] && flags[compiler] != NULL;
    }
    return is_used;
}

static const char *profile_obstacle(const Evidence *evidence)
{
    for (Compiler compiler = COMPILER_CLANG; compiler <= COMPILER_RUSTC; compiler++) {
        g_autoptr(GError) lack = NULL;
        g_autofree char *merger = evidence->uses[compiler]
                                      ? training_find_merger(evidence->attempt, compiler, &lack)
                                      : NULL;
        if (lack != NULL) {
            return arena_printf(evidence->attempt->arena, "not installed: %s", lack->message);
        }
    }
    return NULL;
}

static const char *build_obstacle(const Evidence *evidence, const Tuning *tuning)
{
    /* Options and CPUs have flags of their own, for the compilers that -O3 is for. */
    const Tuning *like =
        tuning->options != NULL || tuning->kind == TUNING_CPU ? tuning_find("o3") : tuning;
    if (!any_is_used(evidence, like->flags)) {
        return any_is_used(evidence, compiler_names) ? OTHER_COMPILER
                                                     : "the build runs no gcc, clang or rustc";
    }
    if (is_in_most(evidence, tuning->in_use)) {
        return IN_BUILD;
    }
    return tuning->kind == TUNING_PROFILE ? profile_obstacle(evidence) : NULL;
}

static const char *option_obstacle(const Evidence *evidence, const TuningOption *option)
{
    if (!any_is_used(evidence, option->flags)) {
        return OTHER_COMPILER;
    }
    if (is_in_most(evidence, option->in_use)) {
        return IN_BUILD;
    }
    if (option->needs != NULL && count_compilations(evidence, option->needs) == 0) {
        return "it would change no code";
    }
    g_autoptr(GPtrArray) libraries =
        option->changes_libraries ? outputs_libraries(evidence->attempt->work->tree) : NULL;
    return libraries != NULL && libraries->len > 0 ? "the project has a shared library" : NULL;
}

/* A program may call its allocator by names that another lacks, so none is put in its place. */
static const char *own_allocator(const Evidence *evidence)
{
    for (const Tuning *allocator = tunings; allocator->name != NULL; allocator++) {
        if (allocator->kind == TUNING_ALLOCATOR &&
            (text_matches(allocator->in_use, evidence->launch) ||
             elf_file_defines(evidence->binary, allocator->symbols))) {
            return arena_printf(evidence->attempt->arena, "the program already uses %s",
                                allocator->name);
        }
    }
    return elf_file_defines(evidence->binary, "^malloc$") ||
                   text_matches("lib[atm]san", evidence->launch)
               ? "the program has a malloc of its own"
               : NULL;
}

/* The runtime whose collector holds the program's objects, or NULL. Such a program may well link
 * malloc, but spends no time in it. */
static const char *collected_runtime(const Evidence *evidence)
{
    static const struct {
        const char *name;
        const char *section; /* each is a sign by itself, or NULL */
        const char *symbol;
        const char *library;
    } runtimes[] = {
        {"Go", ".go.buildinfo", NULL, NULL},
        {"Java", ".svm_heap", NULL, "\\nlibj(li|vm)\\.so"},
        {".NET", "__managedcode", NULL, "\\nlib(coreclr|mono)"},
        {"Haskell", NULL, "^hs_init$", "\\nlibHSrts"},
        {"OCaml", NULL, "^caml_call_gc$", NULL},
        {"Boehm GC", NULL, "^GC_malloc$", "\\nlibgc\\.so"},
    };
    const ElfFile *binary = evidence->binary;
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++) {
        if ((runtimes[i].section && elf_file_find_section(binary, runtimes[i].section, NULL)) ||
            (runtimes[i].symbol && elf_file_defines(binary, runtimes[i].symbol)) ||
            (runtimes[i].library && text_matches(runtimes[i].library, evidence->launch))) {
            return runtimes[i].name;
        }
    }
    return NULL;
}

static const char *run_obstacle(const Evidence *evidence, const Tuning *tuning)
{
    const Attempt *attempt = evidence->attempt;
    if (tuning->kind == TUNING_RUNTIME) {
        return text_matches(tuning->in_use, evidence->launch) ? IN_BENCHMARK : NULL;
    }
    if (evidence->binary == NULL) {
        return "build.binary is no compiled program, so its heap is an interpreter's";
    }
    const char *runtime = collected_runtime(evidence);
    if (runtime != NULL) {
        return arena_printf(attempt->arena, "the program's heap is %s's, not malloc's", runtime);
    }
    if (!elf_file_has_loader(evidence->binary)) {
        return "the binary is not a dynamically linked program";
    }
    if (evidence->allocator != NULL) {
        return evidence->allocator;
    }
    if (text_matches(tuning->in_use, evidence->launch)) {
        return IN_BENCHMARK;
    }
    g_autofree char *library =
        tuning->libraries != NULL ? launch_find_library(tuning, attempt->env) : NULL;
    return tuning->libraries != NULL && library == NULL
               ? arena_printf(attempt->arena, "not installed on the build host (package %s)",
                              tuning->package)
               : NULL;
}

static const char *describe_launch(const Attempt *attempt, const ElfFile *binary)
{
    const Pb__Benchmark *benchmark = attempt->config->benchmark;
    GString *text =
        g_string_new(benchmark->service != NULL ? benchmark->service->command : benchmark->run);
    g_auto(GStrv) needed = binary != NULL ? elf_file_dynamic_texts(binary, DT_NEEDED) : NULL;
    for (char **library = needed; library != NULL && *library != NULL; library++) {
        g_string_append_printf(text, "\n%s", *library);
    }
    for (size_t i = 0; i < benchmark->n_env; i++) {
        g_string_append_printf(text, "\n%s=%s", benchmark->env[i]->name, benchmark->env[i]->value);
    }
    for (char **entry = attempt->env; *entry != NULL; entry++) {
        if (text_matches("^(LD_PRELOAD|GLIBC_TUNABLES|MALLOC_\\w+|GOGC|GOMEMLIMIT|\\w+_OPTIONS)=",
                         *entry)) {
            g_string_append_printf(text, "\n%s", *entry);
        }
    }
    return arena_keep(attempt->arena, g_string_free(text, false), g_free);
}

static void add_obstacle(Arena *arena, GPtrArray *obstacles, const char *name, const char *why)
{
    if (why != NULL) {
        Pb__Variable *obstacle = arena_value(arena, Pb__Variable, PB__VARIABLE__INIT);
        obstacle->name = (char *)name;
        obstacle->value = (char *)why;
        g_ptr_array_add(obstacles, obstacle);
    }
}

static void add_obstacles(const Evidence *evidence, const Tuning *tuning, GPtrArray *obstacles)
{
    Arena *arena = evidence->attempt->arena;
    if (!tuning_changes_build(tuning)) {
        add_obstacle(arena, obstacles, tuning->name, run_obstacle(evidence, tuning));
        return;
    }
    add_obstacle(arena, obstacles, tuning->name, build_obstacle(evidence, tuning));
    for (const TuningOption *option = tuning->options; option != NULL && option->value != NULL;
         option++) {
        add_obstacle(arena, obstacles, option->value, option_obstacle(evidence, option));
    }
}

Pb__TuningSurvey *tuning_survey(const Attempt *attempt, const char *outputs)
{
    Arena *arena = attempt->arena;
    g_autofree char *name = config_path(attempt->config, attempt->config->build->binary, NULL);
    g_autofree char *path = g_build_filename(outputs, name, NULL);
    g_autoptr(ElfFile) binary = elf_file_open(path);
    Evidence evidence = {.attempt = attempt,
                         .compilations = tune_compilations(attempt->work, arena),
                         .binary = binary,
                         .launch = describe_launch(attempt, binary)};
    find_compilers(&evidence);
    evidence.allocator =
        binary != NULL && attempt->config->n_tunings > 0 ? own_allocator(&evidence) : NULL;

    Pb__TuningSurvey *survey = arena_value(arena, Pb__TuningSurvey, PB__TUNING_SURVEY__INIT);
    survey->builds_native = count_compilations(&evidence, tuning_find("native")->in_use) > 0;
    survey->has_unoptimized = true;
    survey->unoptimized =
        !evidence.uses[COMPILER_GO] &&
        2 * count_compilations(&evidence, OPTIMIZING) < evidence.compilations->len;
    survey->compilers = arena_array(arena, char *, COMPILER_COUNT);
    for (Compiler compiler = 0; compiler < COMPILER_COUNT; compiler++) {
        if (evidence.uses[compiler]) {
            survey->compilers[survey->n_compilers++] = (char *)compiler_names[compiler];
        }
    }
    GPtrArray *obstacles = arena_list(arena);
    for (size_t i = 0; i < attempt->config->n_tunings; i++) {
        const Tuning *tuning = tuning_find(attempt->config->tunings[i]);
        if (tuning != NULL) {
            add_obstacles(&evidence, tuning, obstacles);
        }
    }
    survey->obstacles = (Pb__Variable **)obstacles->pdata;
    survey->n_obstacles = obstacles->len;
    return survey;
}
