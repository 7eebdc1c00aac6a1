#include "cli/setup/init.h"

#include "base/log.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "run/benchmark/preset.h"
#include "run/benchmark/seed.h"

#include <string.h>

/* Tests run for every change, so those that take far longer than a build are used only if
 * nothing else checks it. */
#define QUICK_TESTS_NS (20 * NS_PER_SECOND)
#define SLOW_TESTS_NS (600 * NS_PER_SECOND)
/* Files that tell of a run, or speed up the next, rather than hold its results. */
#define BYPRODUCT                                                                                  \
    "(^|/)(\\.\\w|__pycache__/|gmon\\.out$)|\\.(log|pid|lock|tmp|gcda|profraw)$|cache|timing"
/* How test tools that found nothing to do report their success. */
#define NO_TESTS_RAN "(?m)^Ran 0 tests|^\\S+ tests 0$"

enum {
    MOST_FILES = 4,
    SHOWN_WIDTH = 100,
};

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

/* A coarse timing may be the same twice, though a faster program would change it. So would a slower
 * one, and a stalled run tells it from data that only looks like a timing. */
static bool add_stalled_run(const Setup *setup, const SampleRun *first, Printed *printed,
                            GError **error)
{
    if (!output_guess_has_doubts(printed)) {
        return true;
    }
    log_info("Running it slowed down, to tell its timings from its results.");
    const SampleRun *run = project_copy_run(
        &setup->copy, &setup->draft,
        (RunOrder){.seed = SEED_STEADY,
                   .stalls = true,
                   .timeout_ns = 10 * first->result.usage.wall_ns + QUICK_TESTS_NS},
        error);
    printed->outputs[2] = run != NULL && job_succeeded(&run->result) ? run->output : NULL;
    return run != NULL;
}

/* In a long output, a rate that not even a stall has moved is a part of the data. */
static bool metric_is_data(const Printed *printed)
{
    g_autofree char *first = output_guess_matches(printed->metric, printed->outputs[0]);
    bool is_data = !g_str_equal(printed->metric, METRIC_DEFAULT) &&
                   text_matches("\\A(?:\\n*.+\\n){4}", printed->outputs[0]);
    for (const char *const *output = printed->outputs; is_data && *output != NULL; output++) {
        g_autofree char *other = output_guess_matches(printed->metric, *output);
        is_data = g_str_equal(first, other);
    }
    return is_data;
}

static bool guess_checks(Setup *setup, const SampleRun *first, const SampleRun *second,
                         GError **error)
{
    Draft *draft = &setup->draft;
    const bool is_pattern = !g_str_equal(draft->metric, METRIC_WALL) && !preset_find(draft->metric);
    const Usage *usage = &first->result.usage;
    Printed printed = {.outputs = {first->output, second->output},
                       .metric = is_pattern ? draft->metric : NULL,
                       .cpu_ns = usage->user_ns + usage->system_ns};
    if (preset_find(draft->metric) != NULL || preset_recognize(first->output) != NULL) {
        draft->digest = arena_keep(setup->copy.arena, output_guess_checksums(&printed), g_free);
        return true;
    }
    if (!add_stalled_run(setup, first, &printed, error)) {
        return false;
    }
    if (is_pattern && setup->metric_is_guessed && metric_is_data(&printed)) {
        draft->metric = METRIC_WALL;
        printed.metric = NULL;
    }
    draft->digest = arena_keep(setup->copy.arena, output_guess_digest(&printed), g_free);
    draft->files = steady_files(&setup->copy, first, second);
    return true;
}

/* A session gives each pair a new seed, and the checks must find something in every run. */
static bool try_other_input(const Setup *setup, const SampleRun *first, RunOrder order,
                            const char *input, GError **error)
{
    const Draft *draft = &setup->draft;
    const SampleRun *run = init_try_run(setup, order, error);
    if (run == NULL) {
        return error_prefix(error, "with %s, ", input);
    }
    g_autofree char *before = output_guess_matches(draft->digest ?: "^$", first->output);
    g_autofree char *after = output_guess_matches(draft->digest ?: "^$", run->output);
    if (draft->digest != NULL && *after == '\0') {
        return error_set(
            error, ERROR_INPUT,
            "with %s, nothing matches the digest '%s'; give one that suits both with --digest",
            input, draft->digest);
    }
    bool is_same = draft->digest == NULL || g_str_equal(before, after);
    for (guint i = 0; draft->files != NULL && i < draft->files->len; i++) {
        const char *name = draft->files->pdata[i];
        const char *hash = g_hash_table_lookup(run->files, name);
        if (hash == NULL) {
            return error_set(
                error, ERROR_INPUT,
                "with %s, the run does not write %s; have every run write the same files", input,
                name);
        }
        is_same = is_same && g_strcmp0(hash, g_hash_table_lookup(first->files, name)) == 0;
    }
    if (is_same && draft_checks_behavior(draft) && draft->verify == NULL) {
        log_warning("with %s the results are the same, so a patch could know them", input);
    }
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
    const SampleRun *second = init_try_run(setup, (RunOrder){.seed = SEED_STEADY}, error);
    return second != NULL && (draft->digest != NULL || guess_checks(setup, first, second, error)) &&
           (draft->digest == NULL || check_digest(draft->digest, first, second, error));
}

static bool try_other_inputs(const Setup *setup, const SampleRun *first, GError **error)
{
    const RunOrder seeded = {.seed = seed_derive(1)};
    const RunOrder second = {.line = setup->draft.workload, .seed = SEED_STEADY};
    return (!draft_has_seed(&setup->draft) ||
            try_other_input(setup, first, seeded, "another seed", error)) &&
           (second.line == NULL ||
            try_other_input(setup, first, second, "the second workload", error));
}

static bool try_tests(Setup *setup, GError **error)
{
    Draft *draft = &setup->draft;
    if (setup->unchecked || setup->recipe.tests == NULL || draft->verify != NULL) {
        return true;
    }
    const uint64_t limit_ns =
        draft_checks_behavior(draft) ? MAX(QUICK_TESTS_NS, 2 * setup->build_ns) : SLOW_TESTS_NS;
    log_info("Trying the tests, for at most %s: %s", units_duration(limit_ns).text,
             setup->recipe.tests);
    g_auto(JobResult) result = {0};
    if (!project_copy_verify(&setup->copy, setup->recipe.tests, limit_ns, &result, error)) {
        return false;
    }
    if (text_matches(NO_TESTS_RAN, result.tail)) {
        log_info("The tests are left out, since that ran none.");
        return true;
    }
    *(job_succeeded(&result) ? &draft->verify : &draft->suggested_verify) = setup->recipe.tests;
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

bool init_behavior(Setup *setup, const SampleRun *first, GError **error)
{
    Draft *draft = &setup->draft;
    if (first == NULL) {
        draft->verify = draft->verify
                            ?: draft->digest || setup->unchecked ? NULL
                                                                 : setup->recipe.tests;
        return require_check(setup, error);
    }
    return compare_runs(setup, first, error) && try_other_inputs(setup, first, error) &&
           try_tests(setup, error) && require_check(setup, error);
}
