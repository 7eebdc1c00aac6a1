#include "cli/setup/init.h"

#include "base/log.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "project/prerequisites.h"

#include <string.h>

#define DRY_RUN_TIMEOUT_NS (10 * NS_PER_SECOND)

enum {
    MOST_LISTED = 12,
};

typedef struct {
    const GPtrArray *products;
    const GPtrArray *programs; /* the likeliest first */
    bool is_clear;
} Built;

static Built look_at_build(const Setup *setup)
{
    const ProjectCopy *copy = &setup->copy;
    g_autofree char *here = g_get_current_dir();
    g_autofree char *name = g_path_get_basename(here);
    const ProgramHints hints = {.project = name,
                                .wants_benchmark =
                                    setup->draft.run == NULL && !setup->draft.service,
                                .wants_server = setup->draft.service != NULL};
    Built built = {.products = products_list(copy->arena, copy->built, copy->source)};
    built.programs =
        products_programs(copy->arena, copy->built, built.products, hints, &built.is_clear);
    return built;
}

/* A build that fails, or makes no program, is ERROR_INPUT. Unless it `is_last`, that is also told,
 * since the error may never be. */
static bool try_build(Setup *setup, const char *command, bool is_last, Built *built, GError **error)
{
    log_info("Building a copy: %s", command);
    g_auto(JobResult) result = {0};
    if (!project_copy_build(&setup->copy, command, &result, error)) {
        return false;
    }
    if (!job_succeeded(&result)) {
        if (!is_last) {
            init_tell_failure("Trying another way", &result);
        }
        return error_set(error, ERROR_INPUT, "in a clean copy of the commit, `%s` %s:\n%s", command,
                         result.ending, result.tail);
    }
    *built = look_at_build(setup);
    if (built->programs->len == 0 && setup->draft.binary == NULL) {
        if (!is_last) {
            log_info("Trying another way, since that made no program.");
        }
        return error_set(error, ERROR_INPUT,
                         "`%s` made no program; a library needs one that exercises it. The "
                         "build printed:\n%s",
                         command, result.tail);
    }
    log_info("Built in %s.", units_duration(result.usage.wall_ns).text);
    setup->draft.build = command;
    return true;
}

/* Keeps the first failure, which is that of the likeliest command. */
static bool try_recipes(Setup *setup, const GArray *recipes, Built *built, GError **error)
{
    g_autoptr(GError) first = NULL;
    for (guint i = 0; recipes->data != NULL && i < 2 * recipes->len; i++) {
        const BuildRecipe *recipe = &g_array_index(recipes, BuildRecipe, i / 2);
        const char *command = i % 2 == 0 ? recipe->command : recipe->fallback;
        const bool is_last = i / 2 == recipes->len - 1 && (i % 2 == 1 || !recipe->fallback);
        g_autoptr(GError) cause = NULL;
        if (command != NULL && try_build(setup, command, is_last, built, &cause)) {
            setup->tests = recipe->tests;
            return true;
        }
        if (cause != NULL && error_kind(cause) != ERROR_INPUT) {
            return error_pass_on(error, &cause);
        }
        first = first ?: g_steal_pointer(&cause);
    }
    return first != NULL ? error_pass_on(error, &first)
                         : error_set(error, ERROR_INPUT,
                                     "found no committed Makefile, CMakeLists.txt, meson.build, "
                                     "configure.ac or Cargo.toml in this folder");
}

static bool find_build(Setup *setup, const GArray *recipes, Built *built, GError **error)
{
    g_autoptr(GError) cause = NULL;
    bool done = setup->draft.build != NULL
                    ? try_build(setup, setup->draft.build, true, built, &cause)
                    : try_recipes(setup, recipes, built, &cause);
    while (!done && setup->may_ask && error_kind(cause) == ERROR_INPUT) {
        log_warning("%s", cause->message);
        g_clear_error(&cause);
        const char *command =
            tryout_ask(setup->copy.tryout, "What do you type to build it?", NULL, &cause);
        done = command != NULL && try_build(setup, command, true, built, &cause);
    }
    if (!done && error_kind(cause) == ERROR_INPUT) {
        g_autofree char *fix = prerequisites_fix_for_output(cause->message);
        return error_set(error, ERROR_INPUT, "%s\n%s%s", cause->message,
                         fix != NULL ? "To install what it lacks: " : "",
                         fix ?: "Say how to build it with --build COMMAND.");
    }
    return done || error_pass_on(error, &cause);
}

static const char *list_programs(const Setup *setup, const GPtrArray *programs)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < MIN(programs->len, MOST_LISTED); i++) {
        g_autofree char *name =
            text_one_line(project_copy_from_here(&setup->copy, programs->pdata[i]));
        g_string_append_printf(list, "\n  %2u  %s", i + 1, name);
    }
    if (programs->len > MOST_LISTED) {
        g_string_append_printf(list, "\n      and %u more", programs->len - MOST_LISTED);
    }
    return arena_text(setup->copy.arena, list->str);
}

/* The program that `name` stands for: its path, libtool's script for it, or its bare name. */
static const char *find_program(const Setup *setup, const GPtrArray *programs, const char *name)
{
    const char *path = project_copy_from_top(&setup->copy, name);
    const char *same_name = NULL;
    for (guint i = programs->len; i-- > 0;) {
        g_autoptr(GString) program = g_string_new(programs->pdata[i]);
        g_string_replace(program, ".libs/", "", 0);
        g_autofree char *base = g_path_get_basename(program->str);
        if (g_str_equal(programs->pdata[i], path) || g_str_equal(program->str, path)) {
            return programs->pdata[i];
        }
        same_name = g_str_equal(base, name) ? programs->pdata[i] : same_name;
    }
    return same_name;
}

/* If `*line` starts a built program by its path, writes {binary} there, and returns the program.
 * With `wanted`, only that one counts. */
static const char *adopt_program(const Setup *setup, const GPtrArray *programs, const char *wanted,
                                 const char **line)
{
    if (*line == NULL || strstr(*line, "{binary}") != NULL) {
        return NULL;
    }
    g_auto(GStrv) words = g_strsplit(*line, " ", -1);
    for (char **word = words; *word != NULL; word++) {
        const char *program = word == words || strchr(*word, '/') != NULL
                                  ? find_program(setup, programs, *word)
                                  : NULL;
        if (program != NULL && (wanted == NULL || g_str_equal(program, wanted))) {
            g_free(*word);
            *word = g_strdup("{binary}");
            *line = arena_keep(setup->copy.arena, g_strjoinv(" ", words), g_free);
            return program;
        }
    }
    return NULL;
}

static const char *ask_for_program(const Setup *setup, const GPtrArray *programs, GError **error)
{
    log_info("The build made:%s", list_programs(setup, programs));
    for (const char *answer;
         (answer = tryout_ask(setup->copy.tryout, "Which one should get faster?", "1", error));) {
        guint64 number = 0;
        const char *program =
            g_ascii_string_to_unsigned(answer, 10, 1, programs->len, &number, NULL)
                ? programs->pdata[number - 1]
                : find_program(setup, programs, answer);
        if (program != NULL) {
            return program;
        }
    }
    return NULL;
}

static const char *check_given_program(const Setup *setup, const Built *built, GError **error)
{
    const char *given = setup->draft.binary;
    const char *program =
        find_program(setup, built->programs, given) ?: project_copy_from_top(&setup->copy, given);
    g_autofree char *path = g_build_filename(setup->copy.built, program, NULL);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        error_set(error, ERROR_INPUT, "--binary: the build made no %s%s%s", given,
                  built->programs->len > 0 ? "; it made" : "",
                  list_programs(setup, built->programs));
        return NULL;
    }
    return program;
}

static const char *guess_program(const Setup *setup, const Built *built, GError **error)
{
    if (built->programs->len > 1 && setup->may_ask) {
        return ask_for_program(setup, built->programs, error);
    }
    if (!built->is_clear) {
        error_set(
            error, ERROR_INPUT, "the build made several programs; name one with --binary%s:%s",
            setup->draft.run != NULL ? ""
                                     : ", or with its workload, as in --run 'PROGRAM input.txt'",
            list_programs(setup, built->programs));
        return NULL;
    }
    if (built->programs->len > 1) {
        log_info("Taking the first of these programs; --binary names another:%s",
                 list_programs(setup, built->programs));
    }
    return built->programs->pdata[0];
}

/* A makefile's `bench` target, or the like, says what to run. */
static bool borrow_run(Setup *setup, const GPtrArray *programs, const char **program,
                       GError **error)
{
    static const char *const targets[] = {"bench", "benchmark", "perf", "run"};
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        g_autofree char *dry_run = g_strdup_printf("make -sn %s", targets[i]);
        g_auto(JobResult) result = {0};
        if (!project_copy_verify(&setup->copy, dry_run, DRY_RUN_TIMEOUT_NS, &result, error)) {
            return false;
        }
        const char *line = arena_text(setup->copy.arena, result.tail);
        const char *found =
            job_succeeded(&result) && strchr(line, '\n') == NULL && strstr(line, " -o ") == NULL
                ? adopt_program(setup, programs, *program, &line)
                : NULL;
        if (found != NULL) {
            log_info("Taking the workload from `make %s`.", targets[i]);
            setup->suggested_run = line;
            *program = found;
            break;
        }
    }
    return true;
}

static bool choose_program(Setup *setup, const Built *built, GError **error)
{
    Draft *draft = &setup->draft;
    const char **line = draft->service != NULL ? &draft->service : &draft->run;
    const char *program = NULL;
    if (draft->binary != NULL && (program = check_given_program(setup, built, error)) == NULL) {
        return false;
    }
    program = adopt_program(setup, built->programs, program, line) ?: program;
    if (draft->run == NULL && draft->service == NULL && strstr(draft->build, "make") != NULL &&
        !borrow_run(setup, built->programs, &program, error)) {
        return false;
    }
    if (program == NULL && (program = guess_program(setup, built, error)) == NULL) {
        return false;
    }
    GPtrArray *outputs =
        products_libraries(setup->copy.arena, setup->copy.built, built->products, program);
    for (guint i = 0; i < outputs->len; i++) {
        outputs->pdata[i] = project_copy_from_here(&setup->copy, outputs->pdata[i]);
    }
    draft->outputs = outputs;
    draft->binary = project_copy_from_here(&setup->copy, program);
    return true;
}

bool init_build(Setup *setup, GError **error)
{
    Draft *draft = &setup->draft;
    if (!g_file_test(setup->copy.here, G_FILE_TEST_IS_DIR)) {
        return error_set(error, ERROR_INPUT,
                         "nothing in this folder is committed, and sessions build from commits; "
                         "commit the source first");
    }
    const GArray *recipes = build_systems_recognize(setup->copy.arena, setup->copy.here);
    const BuildRecipe *likeliest =
        recipes->len > 0 ? &g_array_index(recipes, BuildRecipe, 0) : NULL;
    if (likeliest != NULL) {
        log_info("This project is built with %s.", likeliest->system);
        setup->tests = likeliest->tests;
    }
    if (setup->may_try) {
        Built built = {0};
        return find_build(setup, recipes, &built, error) && choose_program(setup, &built, error);
    }
    draft->build = draft->build ?: likeliest != NULL ? likeliest->command : NULL;
    return (draft->build != NULL && draft->binary != NULL) ||
           error_set(error, ERROR_INPUT, "with --no-trial, give %s",
                     draft->binary == NULL ? "--binary PATH" : "--build COMMAND");
}
