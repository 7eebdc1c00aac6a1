#include "cli/setup/init.h"

#include "base/log.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "run/benchmark/preset.h"
#include "run/pattern.h"

#include <string.h>

#define BARE_RUN "{binary}"
/* A program that nobody said how to run may be a server. */
#define BARE_RUN_TIMEOUT_NS (60 * NS_PER_SECOND)
/* Below this, a run measures little but the start of a process. */
#define SHORTEST_RUN_NS (10 * NS_PER_MS)
/* A program that computes for longer has done more than print its help. */
#define MOST_CPU_FOR_HELP_NS (100 * NS_PER_MS)
/* Tests run for every change, so slow ones are used only if nothing else checks it. */
#define QUICK_TESTS_NS (20 * NS_PER_SECOND)
#define SLOW_TESTS_NS (600 * NS_PER_SECOND)
/* Files that tell of a run, or speed up the next, rather than hold its results. */
#define BYPRODUCT                                                                                  \
    "(^|/)(\\.\\w|__pycache__/|gmon\\.out$)|\\.(log|pid|lock|tmp|gcda|profraw)$|cache|timing"
/* The start of a program's help. */
#define USAGE "\\A(?:.*\\n){0,5}[ \\t]*(?:usage|synopsis)\\b"
#define TESTS "^(t|testsuite|testdata|(\\w+[-_]|unit|run)?tests?([-_.][\\w.-]+)?)\\z"

enum {
    MOST_FILES = 4,
    SHOWN_WIDTH = 100,
};

/* A run that fails is ERROR_INPUT. */
static const SampleRun *try_run(const Setup *setup, GError **error)
{
    const Draft *draft = &setup->draft;
    const bool is_bare = g_str_equal(draft->run, BARE_RUN);
    log_info("Running: %s", is_bare ? draft->binary : draft->run);
    const SampleRun *run =
        project_copy_run(&setup->copy, draft, is_bare ? BARE_RUN_TIMEOUT_NS : 0, error);
    if (run != NULL && !job_succeeded(&run->result)) {
        error_set(error, ERROR_INPUT, "%s%s %s%s%s", is_bare ? draft->binary : "the benchmark",
                  is_bare ? ", with no arguments," : "", run->result.ending,
                  *run->result.tail != '\0' ? ":\n" : ".", run->result.tail);
        return NULL;
    }
    return run;
}

/* As try_run, for a line that was not given by a flag, and so may only print the help. */
static const SampleRun *try_guessed_run(const Setup *setup, GError **error)
{
    const SampleRun *run = try_run(setup, error);
    if (run != NULL && g_str_equal(setup->draft.run, BARE_RUN) &&
        run->result.usage.user_ns < MOST_CPU_FOR_HELP_NS &&
        g_regex_match_simple(USAGE, run->output, G_REGEX_RAW | G_REGEX_CASELESS, 0)) {
        error_set(error, ERROR_INPUT, "%s, with no arguments, only says how to use it:\n%s",
                  setup->draft.binary, run->result.tail);
        return NULL;
    }
    return run;
}

static const SampleRun *find_run(Setup *setup, GError **error)
{
    Draft *draft = &setup->draft;
    const bool is_given = draft->run != NULL;
    const char *question = draft->service != NULL
                               ? "What puts load on the server? Write {port} for its port."
                               : "What runs a typical workload? Write {binary} for the program.";
    const char *likeliest = draft->run ?: setup->suggested_run ?: BARE_RUN;
    for (bool asks = setup->may_ask && !is_given;; asks = true) {
        draft->run = asks ? tryout_ask(setup->copy.tryout, question,
                                       draft->service ? NULL : likeliest, error)
                          : likeliest;
        if (draft->run == NULL) {
            return NULL;
        }
        g_autoptr(GError) cause = NULL;
        const SampleRun *run = (is_given ? try_run : try_guessed_run)(setup, &cause);
        if (run != NULL || error_kind(cause) != ERROR_INPUT) {
            return run ?: (error_pass_on(error, &cause), NULL);
        }
        if (!setup->may_ask) {
            error_set(error, ERROR_INPUT, "%s\n%s", cause->message,
                      is_given ? "A run gets only committed files, the program and its libraries. "
                                 "If it needs more, add --no-trial, and then list that under "
                                 "build.outputs or benchmark.fixtures."
                               : "Say how to run a typical workload, as in --run '{binary} "
                                 "input.txt'; for a server, add --service.");
            return NULL;
        }
        log_warning("%s", cause->message);
    }
}

static const char *preset_in(const char *line)
{
    g_auto(GStrv) words = g_strsplit_set(line, " /;&|", -1);
    for (char **word = words; *word != NULL; word++) {
        if (preset_find(*word) != NULL && !preset_find(*word)->is_suite) {
            return preset_find(*word)->name;
        }
    }
    return NULL;
}

static bool choose_metric(Setup *setup, const SampleRun *run, GError **error)
{
    Draft *draft = &setup->draft;
    const char *given = draft->metric;
    draft->metric = given ?: preset_in(draft->run);
    if (draft->metric == NULL && run != NULL) {
        draft->metric = arena_keep(setup->copy.arena, output_guess_metric(run->output), g_free);
    }
    draft->metric = draft->metric ?: METRIC_WALL;
    if (run == NULL || given == NULL || g_str_equal(given, METRIC_WALL) || preset_find(given)) {
        return true;
    }
    g_autoptr(GRegex) pattern = pattern_for_metric(given, error);
    return pattern != NULL && (g_regex_match(pattern, run->output, 0, NULL) ||
                               error_set(error, ERROR_INPUT,
                                         "--metric: the run printed nothing that matches '%s':\n%s",
                                         given, run->result.tail));
}

/* A committed file may be an input too, and behavior.files are removed before each run. */
static bool may_be_result(const ProjectCopy *copy, const char *name)
{
    g_autofree char *committed = g_build_filename(copy->here, name, NULL);
    return g_utf8_validate(name, -1, NULL) && !g_file_test(committed, G_FILE_TEST_EXISTS) &&
           !g_regex_match_simple(BYPRODUCT, name, G_REGEX_CASELESS, 0);
}

static const GPtrArray *steady_files(const ProjectCopy *copy, const SampleRun *first,
                                     const SampleRun *second)
{
    GPtrArray *files = arena_list(copy->arena);
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(first->files), (GCompareFunc)strcmp);
    for (const GList *name = names; name != NULL && files->len < MOST_FILES; name = name->next) {
        if (may_be_result(copy, name->data) &&
            g_strcmp0(g_hash_table_lookup(first->files, name->data),
                      g_hash_table_lookup(second->files, name->data)) == 0) {
            g_ptr_array_add(files, name->data);
        }
    }
    return files;
}

static bool check_digest(const char *digest, const SampleRun *first, const SampleRun *second,
                         GError **error)
{
    g_autofree char *one = output_guess_matches(digest, first->output);
    g_autofree char *two = output_guess_matches(digest, second->output);
    if (*one == '\0' || !g_str_equal(one, two)) {
        return error_set(error, ERROR_INPUT, "--digest: '%s' matches %s:\n%s", digest,
                         *one == '\0' ? "nothing that the run printed" : "output that varies",
                         first->result.tail);
    }
    const char *last = strrchr(g_strchomp(one), '\n');
    g_autofree char *line = text_one_line(last != NULL ? last + 1 : one);
    g_autofree char *shown = text_shorten(line, SHOWN_WIDTH);
    log_info("Two runs agree on the output to check, which ends: %s", shown);
    return true;
}

/* What a load generator prints alike each time says nothing of the server. */
static bool compare_runs(Setup *setup, const SampleRun *first, GError **error)
{
    Draft *draft = &setup->draft;
    if (setup->unchecked || (draft->service != NULL && draft->digest == NULL)) {
        return true;
    }
    if (draft->digest == NULL && g_hash_table_size(first->files) > 0) {
        g_usleep(G_USEC_PER_SEC); /* so that a file with the time of day in it differs */
    }
    const SampleRun *second = try_run(setup, error);
    if (second == NULL) {
        return false;
    }
    if (draft->digest == NULL) {
        Arena *arena = setup->copy.arena;
        draft->digest =
            arena_keep(arena, output_guess_digest(first->output, second->output), g_free);
        draft->files = steady_files(&setup->copy, first, second);
    }
    return draft->digest == NULL || check_digest(draft->digest, first, second, error);
}

static bool try_tests(Setup *setup, GError **error)
{
    Draft *draft = &setup->draft;
    if (setup->unchecked || setup->tests == NULL || draft->verify != NULL) {
        return true;
    }
    const uint64_t limit_ns = draft_checks_behavior(draft) ? QUICK_TESTS_NS : SLOW_TESTS_NS;
    log_info("Trying the tests, for at most %s: %s", units_duration(limit_ns).text, setup->tests);
    g_auto(JobResult) result = {0};
    if (!project_copy_verify(&setup->copy, setup->tests, limit_ns, &result, error)) {
        return false;
    }
    *(job_succeeded(&result) ? &draft->verify : &draft->suggested_verify) = setup->tests;
    if (!job_succeeded(&result)) {
        init_tell_failure("The tests are left out", &result);
    }
    return true;
}

static bool require_check(Setup *setup, GError **error)
{
    static const char lacking[] = "found no repeatable output, file or test that would show that a "
                                  "change broke the program";
    if (setup->unchecked || draft_checks_behavior(&setup->draft)) {
        return true;
    }
    if (!setup->may_ask) {
        return error_set(error, ERROR_INPUT,
                         "%s; give --verify COMMAND or --digest PATTERN, or --unchecked to accept "
                         "any change that is faster",
                         setup->may_try ? lacking : "with --no-trial, no check can be found");
    }
    log_warning("%s", lacking);
    const char *answer =
        tryout_ask(setup->copy.tryout,
                   "What command must pass? With none, any faster change is accepted.", "", error);
    setup->draft.verify = answer != NULL && *answer != '\0' ? answer : NULL;
    return answer != NULL;
}

/* A patch must not pass the tests by changing them. */
static void protect_tests(Setup *setup)
{
    const ProjectCopy *copy = &setup->copy;
    GPtrArray *paths = arena_list(copy->arena);
    g_auto(GStrv) names = setup->draft.verify != NULL ? files_list(copy->here, NULL) : NULL;
    for (char **name = names; name != NULL && *name != NULL; name++) {
        if (g_regex_match_simple(TESTS, *name, G_REGEX_RAW | G_REGEX_CASELESS, 0)) {
            g_ptr_array_add(paths, arena_text(copy->arena, *name));
        }
    }
    setup->draft.protect = paths;
}

static bool fill_benchmark(Setup *setup, GError **error)
{
    Draft *draft = &setup->draft;
    if (draft->service != NULL && draft->run == NULL && !setup->may_ask) {
        return error_set(error, ERROR_INPUT,
                         "--service needs the load to put on it, as in --run 'wrk -d2s "
                         "http://127.0.0.1:{port}/'");
    }
    if (!setup->may_try) {
        draft->run = draft->run ?: BARE_RUN;
        draft->verify = draft->verify ?: draft->digest || setup->unchecked ? NULL : setup->tests;
        return choose_metric(setup, NULL, error) && require_check(setup, error);
    }
    const SampleRun *run = find_run(setup, error);
    if (run == NULL) {
        return false;
    }
    setup->run_is_brief = run->result.usage.wall_ns < SHORTEST_RUN_NS;
    if (setup->run_is_brief) {
        log_warning("a run took only %s, too little to show a gain; give benchmark.run more work",
                    units_duration(run->result.usage.wall_ns).text);
    }
    return choose_metric(setup, run, error) && compare_runs(setup, run, error) &&
           try_tests(setup, error) && require_check(setup, error);
}

bool init_benchmark(Setup *setup, GError **error)
{
    if (!fill_benchmark(setup, error)) {
        return false;
    }
    protect_tests(setup);
    return true;
}
