#include "base/command/command.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text/terminal.h"
#include "base/text/units.h"
#include "cli/comparing/contest.h"
#include "cli/options/decision_flags.h"
#include "client/upload.h"
#include "report/comparison/comparison.h"
#include "report/row.h"
#include "run/benchmark/pairing.h"
#include "run/benchmark/preset.h"
#include "wire/decision.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_COMMANDS = 100
};

typedef enum {
    COMPARE_JSON,
    COMPARE_MARKDOWN,
    COMPARE_CSV,
    COMPARE_FORMAT_COUNT,
} CompareFormat;

/* Where a comparison goes: to stdout in one format, and to files in any. By CompareFormat. */
typedef struct {
    gboolean printed[COMPARE_FORMAT_COUNT];
    char *paths[COMPARE_FORMAT_COUNT];
} CompareOutput;

static void write_json(const Comparison *comparison, GString *out)
{
    g_autoptr(json_t) document = comparison_to_json(comparison);
    json_append(out, document);
}

static void (*const WRITERS[COMPARE_FORMAT_COUNT])(const Comparison *, GString *) = {
    [COMPARE_JSON] = write_json,
    [COMPARE_MARKDOWN] = comparison_write_markdown,
    [COMPARE_CSV] = comparison_write_csv,
};

static bool check_path(const char *path, GError **error)
{
    if (g_str_equal(path, "-") || g_file_test(path, G_FILE_TEST_IS_DIR)) {
        return error_set(error, ERROR_INPUT, "cannot export to '%s'; name a file", path);
    }
    g_autofree char *folder = g_path_get_dirname(path);
    return access(access(path, F_OK) == 0 ? path : folder, W_OK) == 0 ||
           error_set(error, ERROR_INPUT, "cannot write %s: %s", path, g_strerror(errno));
}

/* Call it before measuring, so that a typo costs no time. */
static bool compare_output_check(const CompareOutput *output, GError **error)
{
    int printed = 0;
    for (CompareFormat format = 0; format < COMPARE_FORMAT_COUNT; format++) {
        printed += output->printed[format];
        if (output->paths[format] != NULL && !check_path(output->paths[format], error)) {
            return false;
        }
    }
    return printed <= 1 || error_set(error, ERROR_INPUT,
                                     "only one of --json, --markdown and --csv can be printed; "
                                     "--export-json and the like write the others to files");
}

static void print_comparison(const CompareOutput *output, const Comparison *comparison)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (CompareFormat format = 0; format < COMPARE_FORMAT_COUNT; format++) {
        if (output->printed[format]) {
            WRITERS[format](comparison, text);
        }
    }
    if (text->len == 0) {
        comparison_write_text(comparison, terminal_width(stdout), text);
        terminal_print(text->str);
    } else {
        fputs(text->str, stdout);
    }
    fflush(stdout);
}

static void enforce_limit(const Comparison *comparison, Invocation *invocation)
{
    for (size_t side = 1; side < comparison->side_count; side++) {
        g_autofree char *sentence = NULL;
        const LimitCheck check = comparison_check_limit(comparison, side, &sentence);
        if (check == LIMIT_PASSED) {
            log_error("`%s` is slower than --fail-if-slower allows", comparison->sides[side].name);
            invocation->status = EXIT_GOAL_MISSED;
        } else if (check == LIMIT_UNCLEAR) {
            log_warning("`%s` passes --fail-if-slower only for lack of evidence; raise --max-pairs "
                        "or the limit",
                        comparison->sides[side].name);
        }
        g_autoptr(json_t) metrics = comparison_metrics(comparison, side);
        FOR_EACH_ROW (metric, metrics) {
            if (json_get_text(metric, "doubt") != NULL) {
                log_error("`%s` does not pass its guards", comparison->sides[side].name);
                invocation->status = EXIT_GOAL_MISSED;
                break;
            }
        }
    }
}

/* Prints and saves. Sets the invocation's status if a side is over the slowdown limit. */
static bool compare_output_write(const CompareOutput *output, const Comparison *comparison,
                                 Invocation *invocation, GError **error)
{
    /* Files go first, so that a closed pipe cannot lose them; the report is printed regardless. */
    bool saved = true;
    for (CompareFormat format = 0; saved && format < COMPARE_FORMAT_COUNT; format++) {
        if (output->paths[format] != NULL) {
            g_autoptr(GString) text = g_string_new(NULL);
            WRITERS[format](comparison, text);
            saved = files_write_output(output->paths[format], text, error);
        }
    }
    print_comparison(output, comparison);
    if (!isnan(comparison->slowdown_limit)) {
        enforce_limit(comparison, invocation);
    }
    return saved;
}

/* As typed. */
typedef struct {
    char *metric, *goal, *better, *runs, *limit, *prepare, *timeout, *cpus, *seed, *config,
        *pairing;
    GStrv names;
    gboolean lower_is_better, no_warm_up, revisions;
    DecisionFlags decision;
    CompareOutput output;
} Flags;

static bool parse_flags(Invocation *invocation, Flags *flags, GError **error)
{
    const GOptionEntry options[] = {
        OPTION_FLAG("revs", &flags->revisions,
                    "Build two commits, and compare the project's benchmark on them"),
        OPTION_TEXT("config", &flags->config, "With --revs: the config file", "FILE"),
        OPTION_TEXT("metric", &flags->metric,
                    "Compare the number that this pattern's group finds in the output, or the "
                    "figures of a tool such as wrk or go",
                    "METRIC"),
        OPTION_TEXT("goal", &flags->goal,
                    "Judge by these of a harness's results, or by p99, memory or cpu", "GLOB"),
        OPTION_TEXT("better", &flags->better, "higher or lower, if the metric's unit does not tell",
                    "WAY"),
        OPTION_FLAG("lower-is-better", &flags->lower_is_better, "The same as --better lower"),
        OPTION_TEXT("fail-if-slower", &flags->limit,
                    "Exit with 3 if a command is slower than the first by more", "PERCENT"),
        OPTION_TEXT("runs", &flags->runs, "Run each command exactly this often", "N"),
        DECISION_FLAGS(&flags->decision),
        OPTION_TEXT("pairing", &flags->pairing,
                    "Whether the commands take turns or run back to back (auto)",
                    "auto|interleaved|sequential"),
        OPTION_TEXT("prepare", &flags->prepare, "Run this before every run, untimed", "COMMAND"),
        OPTION_TEXT("timeout", &flags->timeout, "Fail if one run takes longer", "DURATION"),
        OPTION_TEXT("cpus", &flags->cpus, "Pin the commands to CPUs such as 2,4-7", "LIST"),
        OPTION_FLAG("no-warm-up", &flags->no_warm_up, "Count each command's first run too"),
        OPTION_TEXT("seed", &flags->seed, "Repeat an earlier comparison's order of runs", "N"),
        OPTION_TEXTS("name", &flags->names,
                     "Name the commands in the report; once for each, in order", "NAME"),
        OPTION_JSON(&flags->output.printed[COMPARE_JSON]),
        OPTION_FLAG("markdown", &flags->output.printed[COMPARE_MARKDOWN], "Print Markdown"),
        OPTION_FLAG("csv", &flags->output.printed[COMPARE_CSV],
                    "Print the pairs, as `verdict` reads them"),
        OPTION_TEXT("export-json", &flags->output.paths[COMPARE_JSON], "Also write JSON here", "F"),
        OPTION_TEXT("export-markdown", &flags->output.paths[COMPARE_MARKDOWN],
                    "Also write Markdown here", "F"),
        OPTION_TEXT("export-csv", &flags->output.paths[COMPARE_CSV], "Also write the pairs here",
                    "F"),
        {0},
    };
    return command_parse(invocation, options, 2, MOST_COMMANDS, error) &&
           compare_output_check(&flags->output, error);
}

static bool read_decision(const Flags *flags, Decision *decision, GError **error)
{
    if (!decision_flags_read(&flags->decision, decision, error)) {
        return false;
    }
    const bool has_range = flags->decision.min_pairs != NULL || flags->decision.max_pairs != NULL;
    if (decision->rule == RULE_MEDIAN3 && (flags->runs != NULL || has_range)) {
        return error_set(error, ERROR_INPUT,
                         "--rule median3 always takes three runs of each command");
    }
    if (flags->runs == NULL) {
        return true;
    }
    if (has_range) {
        return error_set(error, ERROR_INPUT, "give either --runs or --min-pairs and --max-pairs");
    }
    if (!decision_flags_read_pairs("--runs", flags->runs, &decision->max_pairs, error)) {
        return false;
    }
    decision->min_pairs = decision->max_pairs;
    return true;
}

static bool is_by_wall(const char *metric, const char *goal)
{
    return g_str_equal(metric, METRIC_WALL) && goal_kind(goal) == GOAL_RESULTS;
}

static bool read_terms(const Flags *flags, Comparison *terms, GError **error)
{
    const char *metric = flags->metric ?: METRIC_WALL;
    *terms = (Comparison){.by_wall = is_by_wall(metric, flags->goal),
                          .decision = DECISION_DEFAULT,
                          .slowdown_limit = NAN,
                          .seed = g_random_int()};
    if (!metric_check(metric, error)) {
        return error_prefix(error, "--metric: ");
    }
    return option_read("--fail-if-slower", flags->limit, units_parse_percent,
                       &terms->slowdown_limit, error) &&
           option_read("--seed", flags->seed, units_parse_count, &terms->seed, error);
}

/* A limit that could never be shown to be passed would let every slowdown through. */
static bool check_limit(const Comparison *terms, size_t commands, GError **error)
{
    Comparison planned = *terms;
    planned.side_count = commands;
    const Decision decision = comparison_decision(&planned);
    const unsigned fewest = verdict_fewest_pairs(&decision);
    return isnan(terms->slowdown_limit) || decision.max_pairs >= fewest ||
           error_set(error, ERROR_INPUT,
                     "--fail-if-slower takes at least %u runs of each command, not %u", fewest,
                     decision.max_pairs);
}

static bool read_spec(Arena *arena, const Flags *flags, BenchmarkSpec *spec, GError **error)
{
    *spec = (BenchmarkSpec){.metric = flags->metric ?: METRIC_WALL, .goal = flags->goal};
    /* Commands that are only timed may print unlike things, such as a p99 in just one. */
    spec->goal_only = g_str_equal(spec->metric, METRIC_WALL);
    Better *better = arena_value(arena, Better, {BETTER_LOWER});
    spec->better = flags->better != NULL || flags->lower_is_better ? better : NULL;
    if (flags->better != NULL && flags->lower_is_better) {
        return error_set(error, ERROR_INPUT, "give --better or --lower-is-better, not both");
    }
    return (goal_check(spec->goal, spec->metric, error) || error_prefix(error, "--goal: ")) &&
           (better_read(flags->better, spec->metric, better, error) ||
            error_prefix(error, "--better: "));
}

static bool read_plan(const Flags *flags, GStrv commands, ContestPlan *plan, GError **error)
{
    *plan = (ContestPlan){.commands = (const char *const *)commands,
                          .names = (const char *const *)flags->names,
                          .prepare = flags->prepare,
                          .cpus = flags->cpus,
                          .warm_up = !flags->no_warm_up,
                          .pairing = PB__PAIRING_CHOICE__AUTO};
    for (char **command = commands; *command != NULL; command++) {
        if ((*command)[strspn(*command, " \t\n")] == '\0') {
            return error_set(error, ERROR_INPUT, "command %td is empty", command - commands + 1);
        }
        if (!preset_check_command(*command, error)) {
            return false;
        }
        if (g_regex_match_simple("^\\S+\\.(csv|json|md)$", *command, G_REGEX_RAW, 0)) {
            return error_set(error, ERROR_INPUT,
                             "'%s' is no command; to write a file, use --export-json, "
                             "--export-markdown or --export-csv",
                             *command);
        }
    }
    if (flags->names != NULL && g_strv_length(flags->names) > g_strv_length(commands)) {
        return error_set(error, ERROR_INPUT, "there are more names than commands");
    }
    return pairing_choice_read("--pairing", flags->pairing, &plan->pairing, error) &&
           option_read("--timeout", flags->timeout, units_parse_duration, &plan->timeout_ns, error);
}

/* The test holds wherever it stops, so an interruption, as `cause` may be, loses nothing. */
static bool conclude(Invocation *invocation, const Flags *flags, const Comparison *comparison,
                     GError **cause, GError **error)
{
    if (*cause != NULL && error_kind(*cause) != ERROR_CANCELED) {
        return error_pass_on(error, cause);
    }
    if (comparison->rounds > 0 &&
        !compare_output_write(&flags->output, comparison, invocation, error)) {
        return false;
    }
    return *cause == NULL || error_set(error, ERROR_CANCELED, "interrupted after %zu whole round%s",
                                       comparison->rounds, comparison->rounds == 1 ? "" : "s");
}

static bool run_commands(Invocation *invocation, const Flags *flags, Comparison *terms,
                         GError **error)
{
    ContestPlan plan;
    if (flags->config != NULL) {
        return error_set(error, ERROR_INPUT, "--config goes with --revs");
    }
    if (!read_decision(flags, &terms->decision, error) ||
        !check_limit(terms, g_strv_length(invocation->arguments), error) ||
        !read_plan(flags, invocation->arguments, &plan, error) ||
        !read_spec(invocation->arena, flags, &plan.benchmark, error)) {
        return false;
    }
    g_auto(Fd) interruption = plan.cancel_fd = interruption_catch(NULL);
    g_autoptr(GError) cause = NULL;
    contest_run(invocation->arena, &plan, terms, &cause);
    return conclude(invocation, flags, terms, &cause, error);
}

static void name_revisions(Arena *arena, GStrv names, Comparison *comparison)
{
    ComparedSide *sides = arena_keep(
        arena, g_memdup2(comparison->sides, comparison->side_count * sizeof *sides), g_free);
    for (size_t i = 0; names != NULL && i < comparison->side_count && names[i] != NULL; i++) {
        sides[i].name = names[i];
    }
    comparison->sides = sides;
}

static bool run_revisions(Invocation *invocation, const Flags *flags, Comparison *terms,
                          GError **error)
{
    if (g_strv_length(invocation->arguments) != 2) {
        return error_set(error, ERROR_INPUT, "--revs takes two revisions, the baseline first");
    }
    if (flags->names != NULL && g_strv_length(flags->names) > 2) {
        return error_set(error, ERROR_INPUT, "there are more names than revisions");
    }
    if (flags->metric || flags->prepare || flags->timeout || flags->cpus || flags->seed ||
        flags->goal || flags->better || flags->lower_is_better || flags->no_warm_up) {
        return error_set(error, ERROR_INPUT,
                         "with --revs, `benchmark` in perfctl.yaml says how to run and what to "
                         "read; only the options for the verdict and the output apply");
    }
    ConfigFile *file = upload_check_project(invocation->arena, flags->config, error);
    if (file == NULL) {
        return false;
    }
    terms->by_wall = is_by_wall(file->config->benchmark->metric, file->config->benchmark->goal);
    terms->decision = decision_from_message(file->config->decision);
    terms->seed = 0;
    file->config->has_pairing = true;
    if (!read_decision(flags, &terms->decision, error) || !check_limit(terms, 2, error) ||
        !pairing_choice_read("--pairing", flags->pairing, &file->config->pairing, error)) {
        return false;
    }
    g_autoptr(GError) cause = NULL;
    compare_revisions(file, (const char *const *)invocation->arguments, terms, &cause);
    name_revisions(invocation->arena, flags->names, terms);
    return conclude(invocation, flags, terms, &cause, error);
}

static bool compare_run(Invocation *invocation, GError **error)
{
    Flags flags = {0};
    Comparison terms;
    return parse_flags(invocation, &flags, error) && read_terms(&flags, &terms, error) &&
           (flags.revisions ? run_revisions : run_commands)(invocation, &flags, &terms, error);
}

const Command compare_command = {
    .name = "compare",
    .operands = "(COMMAND COMMAND... | --revs A B)",
    .summary = "Compare commands with the first, in random order, until the verdict is clear",
    .examples = "  perfctl compare 'gzip -c big.log' 'zstd -c big.log'\n"
                "  perfctl compare ./old ./new --metric 'Average TPS: ([0-9.,]+)'\n"
                "  perfctl compare ./old ./new --fail-if-slower 2% --export-markdown report.md\n"
                "  perfctl compare --revs main HEAD --fail-if-slower 2%\n",
    .run = compare_run,
};
