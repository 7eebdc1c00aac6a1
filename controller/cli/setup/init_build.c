#include "cli/setup/init.h"

#include "base/log.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "project/prerequisites.h"
#include "project/shell_paths.h"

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

/* The line that starts the program. */
static const char **start_line(Draft *draft)
{
    return draft->service != NULL ? &draft->service : &draft->run;
}

static bool starts_binary(Draft *draft)
{
    return strstr(*start_line(draft) ?: "", "{binary}") != NULL;
}

/* Whether runs can do without a program from the build. */
static bool needs_no_program(Setup *setup, const BuildRecipe *recipe, const Built *built)
{
    Draft *draft = &setup->draft;
    const char *line = *start_line(draft);
    g_auto(GStrv) started = shell_paths_started(line ?: "");
    const bool starts_script = *started != NULL && script_interpreter(*started) != NULL;
    const bool is_told =
        line != NULL && (draft->build != NULL || starts_script) && built->products->len > 0;
    return (recipe->is_scripted || is_told) && !starts_binary(draft);
}

/* A build that fails, or makes no program, is ERROR_INPUT. Unless it `is_last`, that is also told,
 * since the error may never be. */
static bool try_build(Setup *setup, const BuildRecipe *recipe, const char *command, bool is_last,
                      Built *built, GError **error)
{
    if (command != NULL) {
        log_info("Building a copy with %s: %s", recipe->system, command);
    }
    g_auto(JobResult) result = {0};
    if (!project_copy_build(&setup->copy, command, &result, error)) {
        return false;
    }
    if (!job_succeeded(&result)) {
        if (!is_last) {
            init_tell_failure("Trying another way", &result);
        }
        return error_set(error, ERROR_INPUT, "in a clean copy of the commit, `%s` %s:\n%s",
                         command ?: "true", result.ending, result.tail);
    }
    *built = look_at_build(setup);
    if (built->programs->len == 0 && setup->draft.binary == NULL &&
        !needs_no_program(setup, recipe, built)) {
        if (!is_last) {
            log_info("Trying another way, since that made no program.");
        }
        return error_set(error, ERROR_INPUT,
                         "`%s` made no program; a library needs one that exercises it. The "
                         "build printed:\n%s",
                         command ?: "true", result.tail);
    }
    if (command != NULL) {
        log_info("Built in %s.", units_duration(result.usage.wall_ns).text);
    } else {
        log_info("This %s project needs no build step.", recipe->system);
    }
    setup->recipe = *recipe;
    setup->build_ns = result.usage.wall_ns;
    setup->draft.build = command;
    return true;
}

/* The likeliest recipe, less what only its own command would make. */
static BuildRecipe recipe_for_given_build(const GArray *recipes)
{
    BuildRecipe recipe =
        recipes->len > 0 ? g_array_index(recipes, BuildRecipe, 0) : (BuildRecipe){0};
    recipe.system = "your command";
    if (recipe.binary != NULL) {
        recipe.binary = recipe.run = recipe.metric = NULL;
        recipe.outputs = NULL;
    }
    return recipe;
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
        if ((i % 2 == 0 || command != NULL) &&
            try_build(setup, recipe, command, is_last, built, &cause)) {
            return true;
        }
        if (cause != NULL && error_kind(cause) != ERROR_INPUT) {
            return error_pass_on(error, &cause);
        }
        first = first ?: g_steal_pointer(&cause);
    }
    return first != NULL ? error_pass_on(error, &first)
                         : error_set(error, ERROR_INPUT,
                                     "found no committed " PROJECT_MARKS " in this folder");
}

static bool find_build(Setup *setup, const GArray *recipes, Built *built, GError **error)
{
    g_autoptr(GError) cause = NULL;
    const BuildRecipe own = recipe_for_given_build(recipes);
    bool done = setup->draft.build != NULL
                    ? try_build(setup, &own, setup->draft.build, true, built, &cause)
                    : try_recipes(setup, recipes, built, &cause);
    while (!done && setup->may_ask && error_kind(cause) == ERROR_INPUT) {
        log_warning("%s", cause->message);
        g_clear_error(&cause);
        const char *command =
            tryout_ask(setup->copy.tryout, "What do you type to build it?", NULL, &cause);
        done = command != NULL && try_build(setup, &own, command, true, built, &cause);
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
    const char *given = setup->draft.binary ?: setup->recipe.binary;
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
            setup->recipe.run = line;
            *program = found;
            break;
        }
    }
    return true;
}

static GPtrArray *spell_from_here(const Setup *setup, GPtrArray *paths)
{
    for (guint i = 0; i < paths->len; i++) {
        paths->pdata[i] = project_copy_from_here(&setup->copy, paths->pdata[i]);
    }
    return paths;
}

/* An interpreter may read whatever the build has made. Of a compiler's, it loads the libraries. */
static void take_products(Setup *setup, const Built *built)
{
    const ProjectCopy *copy = &setup->copy;
    GPtrArray *libraries = arena_list(copy->arena);
    for (guint i = 0; !setup->recipe.is_scripted && i < built->products->len; i++) {
        if (text_matches("^(?!.*/deps/).*\\.so(\\.\\d+)*$", built->products->pdata[i])) {
            g_ptr_array_add(libraries, built->products->pdata[i]);
        }
    }
    setup->draft.outputs = spell_from_here(
        setup, libraries->len > 0 ? libraries
                                  : products_globs(copy->arena, built->products, copy->source));
    if (setup->draft.outputs->len == 0 && setup->draft.binary == NULL) {
        setup->draft.build = NULL;
    }
}

/* Finds what else a run of the program needs, and the likeliest way to start it. */
static void take_program(Setup *setup, const Built *built, const char *program)
{
    const ProjectCopy *copy = &setup->copy;
    BuildRecipe *recipe = &setup->recipe;
    GPtrArray *outputs = spell_from_here(
        setup, products_libraries(copy->arena, copy->built, built->products, program));
    for (guint i = 0; recipe->outputs != NULL && i < recipe->outputs->len; i++) {
        g_ptr_array_add(outputs, recipe->outputs->pdata[i]);
    }
    setup->draft.outputs = outputs;
    setup->draft.binary = project_copy_from_here(copy, program);
    const char *flags = products_harness_flags(arena_path(copy->arena, copy->built, program));
    if (script_interpreter(program) != NULL) {
        take_products(setup, built);
        recipe->run = arena_printf(copy->arena, "%s {binary}", script_interpreter(program));
    } else if (g_str_has_suffix(program, ".jar")) {
        recipe->run = java_run(copy, built->products, program, outputs);
    } else if (recipe->run == NULL || recipe->is_scripted) {
        recipe->run = flags != NULL ? arena_printf(copy->arena, "{binary} %s", flags) : BARE_RUN;
    }
}

/* A line that names no jar has its own class path. */
static bool runs_without_binary(Setup *setup, const Built *built)
{
    return built->programs->len == 0 ||
           (*start_line(&setup->draft) != NULL && !starts_binary(&setup->draft) &&
            (setup->recipe.is_scripted || products_is_jar(built->programs->pdata[0])));
}

static bool choose_program(Setup *setup, const Built *built, GError **error)
{
    Draft *draft = &setup->draft;
    const char **line = start_line(draft);
    const char *program = NULL;
    if ((draft->binary != NULL || setup->recipe.binary != NULL) &&
        (program = check_given_program(setup, built, error)) == NULL) {
        return false;
    }
    program = adopt_program(setup, built->programs, program, line) ?: program;
    if (*line == NULL && strstr(draft->build ?: "", "make") != NULL &&
        !borrow_run(setup, built->programs, &program, error)) {
        return false;
    }
    if (program == NULL && runs_without_binary(setup, built)) {
        take_products(setup, built);
        return true;
    }
    if (program == NULL && (program = guess_program(setup, built, error)) == NULL) {
        return false;
    }
    adopt_program(setup, built->programs, program, &draft->workload);
    take_program(setup, built, program);
    return true;
}

static bool assume_build(Setup *setup, const GArray *recipes, GError **error)
{
    Draft *draft = &setup->draft;
    const bool is_guessed = draft->build == NULL && recipes->len > 0;
    setup->recipe =
        is_guessed ? g_array_index(recipes, BuildRecipe, 0) : recipe_for_given_build(recipes);
    draft->build = is_guessed ? setup->recipe.command : draft->build;
    draft->binary = draft->binary ?: setup->recipe.binary;
    draft->outputs = setup->recipe.outputs;
    if (draft->binary != NULL && (setup->recipe.is_scripted || setup->recipe.run == NULL)) {
        const char *interpreter = script_interpreter(draft->binary);
        setup->recipe.metric = NULL;
        setup->recipe.run = interpreter != NULL
                                ? arena_printf(setup->copy.arena, "%s {binary}", interpreter)
                                : BARE_RUN;
    }
    if (draft->build == NULL && setup->recipe.is_scripted) {
        return true;
    }
    return (draft->build != NULL && draft->binary != NULL) ||
           error_set(error, ERROR_INPUT, "with --no-trial, give %s",
                     draft->binary == NULL ? "--binary PATH" : "--build COMMAND");
}

bool init_build(Setup *setup, GError **error)
{
    if (!g_file_test(setup->copy.here, G_FILE_TEST_IS_DIR)) {
        return error_set(error, ERROR_INPUT,
                         "nothing in this folder is committed, and sessions build from commits; "
                         "commit the source first");
    }
    const GArray *recipes = build_systems_recognize(&setup->copy, &setup->draft);
    Built built = {0};
    const bool done = setup->may_try ? find_build(setup, recipes, &built, error) &&
                                           choose_program(setup, &built, error)
                                     : assume_build(setup, recipes, error);
    setup->draft.variable = setup->recipe.variable;
    return done;
}
