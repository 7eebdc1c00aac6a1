#include "cli/setup/init.h"

#include "base/log.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "run/benchmark/preset.h"
#include "run/benchmark/seed.h"
#include "run/pattern.h"

#include <string.h>

/* A program that nobody said how to run may be a server. */
#define BARE_RUN_TIMEOUT_NS (60 * NS_PER_SECOND)
/* Below this, a run measures little but the start of a process. */
#define SHORTEST_RUN_NS (10 * NS_PER_MS)
/* Above this, a verdict takes more than ten minutes. */
#define LONGEST_RUN_NS (30 * NS_PER_SECOND)
/* A program that computes for longer has done more than print its help. */
#define MOST_CPU_FOR_HELP_NS (100 * NS_PER_MS)
/* The start of a program's help. */
#define USAGE "\\A(?:.*\\n){0,5}[ \\t]*(?:usage|synopsis)\\b"
/* A line that starts a program and tells it nothing. */
#define NO_ARGUMENTS "^(?:java .*|\\w+ (?:-m )?)?(?:\\{binary\\}|[\\w./-]+)$"

static const char *shown_line(const Draft *draft, const char *line)
{
    return g_str_equal(line, BARE_RUN) ? draft->binary : line;
}

static bool is_bare_guess(const Setup *setup)
{
    const char *line = setup->draft.run;
    return g_str_equal(line, BARE_RUN) ||
           (g_strcmp0(line, setup->recipe.run) == 0 && text_matches(NO_ARGUMENTS, line) &&
            !text_matches("(?i)bench|jmh", line));
}

const SampleRun *init_try_run(const Setup *setup, RunOrder order, GError **error)
{
    const Draft *draft = &setup->draft;
    const bool is_bare = order.line == NULL && is_bare_guess(setup);
    const char *shown = shown_line(draft, order.line ?: draft->run);
    g_autofree char *with_seed = seed_fill(order.seed, shown);
    log_info("Running: %s", with_seed);
    order.timeout_ns = is_bare ? BARE_RUN_TIMEOUT_NS : 0;
    const SampleRun *run = project_copy_run(&setup->copy, draft, order, error);
    if (run != NULL && !job_succeeded(&run->result)) {
        error_set(error, ERROR_INPUT, "%s%s %s%s%s", is_bare ? shown : "the benchmark",
                  is_bare ? ", with no arguments," : "", run->result.ending,
                  *run->result.tail != '\0' ? ":\n" : ".", run->result.tail);
        return NULL;
    }
    return run;
}

/* A line that was not given by a flag may only print the help. */
static const SampleRun *try_first_run(const Setup *setup, bool is_given, GError **error)
{
    const Draft *draft = &setup->draft;
    if (draft->binary == NULL && strstr(draft->run, "{binary}") != NULL) {
        error_set(error, ERROR_INPUT,
                  "no binary is built, so name the script in place of {binary}");
        return NULL;
    }
    const SampleRun *run = init_try_run(setup, (RunOrder){.seed = SEED_STEADY}, error);
    const bool is_guess = run != NULL && !is_given && is_bare_guess(setup);
    if (is_guess && draft->binary == NULL && !text_matches("\\S", run->output) &&
        g_hash_table_size(run->files) == 0) {
        error_set(error, ERROR_INPUT, "%s prints and writes nothing, as a library would",
                  draft->run);
        return NULL;
    }
    if (is_guess && run->result.usage.user_ns < MOST_CPU_FOR_HELP_NS &&
        g_regex_match_simple(USAGE, run->output, G_REGEX_RAW | G_REGEX_CASELESS, 0)) {
        error_set(error, ERROR_INPUT, "%s, with no arguments, only says how to use it:\n%s",
                  shown_line(draft, draft->run), run->result.tail);
        return NULL;
    }
    return run;
}

static const char *workload_question(const Draft *draft)
{
    return draft->service != NULL ? "What puts load on the server? Write {port} for its port."
           : draft->binary != NULL
               ? "What runs a typical workload? Write {binary} for the program, and {seed} for a "
                 "number to make its input from."
               : "What runs a typical workload? Write {seed} for a number to make its input from.";
}

static const char *workload_advice(const Draft *draft)
{
    return draft->binary != NULL
               ? "Say how to run a typical workload, as in --run '{binary} input.txt'; for a "
                 "server, add --service."
               : "Say how to run a typical workload, as in --run 'python3 app.py input.txt'; for a "
                 "server, add --service.";
}

static const SampleRun *find_run(Setup *setup, GError **error)
{
    Draft *draft = &setup->draft;
    const bool is_given = draft->run != NULL;
    const char *likeliest = draft->run ?: setup->recipe.run;
    for (bool asks = setup->may_ask && !is_given;; asks = true) {
        const char *line = asks ? tryout_ask(setup->copy.tryout, workload_question(draft),
                                             draft->service ? NULL : likeliest, error)
                                : likeliest;
        if (line == NULL) {
            return NULL;
        }
        draft->run = line;
        g_autoptr(GError) cause = NULL;
        const SampleRun *run = try_first_run(setup, is_given, &cause);
        if (run != NULL || error_kind(cause) != ERROR_INPUT) {
            return run ?: (error_pass_on(error, &cause), NULL);
        }
        if (!setup->may_ask) {
            error_set(error, ERROR_INPUT, "%s\n%s", cause->message,
                      is_given ? "A run gets only committed files, the program and its libraries. "
                                 "If it needs more, add --no-trial, and then list that under "
                                 "build.outputs or benchmark.fixtures."
                               : workload_advice(draft));
            return NULL;
        }
        log_warning("%s", cause->message);
    }
}

/* One fixed input lets a patch be right, or fast, for that input alone. A harness or a load
 * generator brings inputs of its own. Runs the benchmark again if the answer has changed it. */
static const SampleRun *vary_input(Setup *setup, const SampleRun *run, GError **error)
{
    Draft *draft = &setup->draft;
    if (draft_has_seed(draft) || draft->workload != NULL || draft->service != NULL ||
        preset_recognize(run->output) != NULL) {
        return run;
    }
    const char *answer = "";
    if (setup->may_ask && !g_str_has_suffix(draft->run, BARE_RUN)) {
        answer = tryout_ask(setup->copy.tryout,
                            "A patch could suit this one input only. Give the line with {seed} for "
                            "a number to make its input from, or a line with a second input, or "
                            "nothing:",
                            "", error);
    }
    if (answer == NULL) {
        return NULL;
    }
    if (seed_is_mentioned(answer)) {
        draft->run = answer;
        return try_first_run(setup, true, error);
    }
    draft->workload = *answer != '\0' ? answer : NULL;
    if (draft->workload == NULL) {
        log_warning("the benchmark has one fixed input, which a patch could be made to suit; put "
                    "{seed} in --run where a number can choose the input, or give a second input "
                    "with --workload COMMAND");
    }
    return run;
}

/* A tool that the line starts by the metric's name. `go` may do much else. */
static const Preset *preset_in(const char *line)
{
    g_auto(GStrv) words = g_strsplit_set(line, " /;&|", -1);
    for (char **word = words; *word != NULL; word++) {
        const Preset *preset = preset_find(*word);
        if (preset != NULL && (!preset->is_suite || preset->names_commands)) {
            return preset;
        }
    }
    return NULL;
}

static const char *guess_metric(const Setup *setup, const SampleRun *run)
{
    const char *line = setup->draft.run;
    const Preset *preset = preset_in(line) ?: preset_recognize(run != NULL ? run->output : "");
    if (preset != NULL) {
        return preset->name;
    }
    if (run == NULL) {
        return line == setup->recipe.run ? setup->recipe.metric : NULL;
    }
    return arena_keep(setup->copy.arena, output_guess_metric(run->output), g_free);
}

static void list_results(Setup *setup, const Preset *suite, const char *output)
{
    Arena *arena = setup->copy.arena;
    GArray *readings = arena_vector(arena, sizeof(Reading));
    PresetReader *reader = preset_reader_new(arena, suite);
    preset_reader_read(reader, STREAM_OUT, output, strlen(output));
    preset_reader_finish(reader, readings);
    if (readings->len > 1) {
        log_info("Reading its %u results as %s.", readings->len, suite->name);
        setup->draft.first_result =
            arena_keep(arena, text_one_line(g_array_index(readings, Reading, 0).metric), g_free);
    }
}

static bool choose_metric(Setup *setup, const SampleRun *run, GError **error)
{
    Draft *draft = &setup->draft;
    const char *given = draft->metric;
    setup->metric_is_guessed = given == NULL;
    draft->metric = given ?: guess_metric(setup, run) ?: METRIC_WALL;
    const Preset *preset = preset_find(draft->metric);
    if (run != NULL && preset != NULL && preset->is_suite) {
        list_results(setup, preset, run->output);
    }
    if (run == NULL || given == NULL || g_str_equal(given, METRIC_WALL) || preset != NULL) {
        return true;
    }
    g_autoptr(GRegex) pattern = pattern_for_metric(given, error);
    return pattern != NULL && (g_regex_match(pattern, run->output, 0, NULL) ||
                               error_set(error, ERROR_INPUT,
                                         "--metric: the run printed nothing that matches '%s':\n%s",
                                         given, run->result.tail));
}

static void judge_length(Setup *setup, uint64_t wall_ns)
{
    setup->run_is_brief = wall_ns < SHORTEST_RUN_NS;
    if (setup->run_is_brief) {
        log_warning("a run took only %s, too little to show a gain; give benchmark.run more work",
                    units_duration(wall_ns).text);
    } else if (wall_ns > LONGEST_RUN_NS) {
        log_warning(
            "a run took %s, and a verdict needs from 16 to 120; give benchmark.run less work",
            units_duration(wall_ns).text);
    }
}

bool init_benchmark(Setup *setup, GError **error)
{
    Draft *draft = &setup->draft;
    if (draft->service != NULL && draft->run == NULL && !setup->may_ask) {
        return error_set(error, ERROR_INPUT,
                         "--service needs the load to put on it, as in --run 'wrk -d2s "
                         "http://127.0.0.1:{port}/'");
    }
    if (draft->run == NULL && setup->recipe.run == NULL && !setup->may_ask) {
        return error_set(error, ERROR_INPUT, "found no benchmark, and no one script to start.\n%s",
                         workload_advice(draft));
    }
    const SampleRun *run = NULL;
    if (setup->may_try) {
        run = find_run(setup, error);
        run = run != NULL ? vary_input(setup, run, error) : NULL;
        if (run == NULL) {
            return false;
        }
        judge_length(setup, run->result.usage.wall_ns);
    }
    draft->run = draft->run ?: setup->recipe.run;
    if (!choose_metric(setup, run, error) || !init_behavior(setup, run, error)) {
        return false;
    }
    draft->protect = protection_list(setup);
    return true;
}
