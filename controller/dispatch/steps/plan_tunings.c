/* Decides which built-in tunings a session tries, and in what order. */
#include "dispatch/steps/turn.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "capture/runtimes/runtime.h"
#include "dispatch/steps/tuned.h"
#include "profile/threads.h"
#include "project/tuning_advice.h"
#include "store/fleet/results.h"
#include "store/session/tunings.h"

#include <string.h>

#define IN_FILE "already in use, by " TUNING_FILE

/* Without a profile, allocators come after the first compiler tunings and before the rest. */
static const double USUAL_ALLOCATION_SHARE = 0.05;
/* Less is a stray sample or two, such as any program's start may draw. */
static const double LEAST_ALLOCATION_NS = 2 * NS_PER_MS;

/* Each value that is searched costs a build, and a briefer program is mostly its own start. */
static const double LEAST_SEARCHED_NS = 20 * NS_PER_MS;
/* A function with less tells nothing of where the time goes. */
static const double LEAST_HOT_SHARE = 0.01;

enum {
    HOT_FILES = 2,
};

typedef struct {
    const Turn *turn;
    const Pb__TuningSurvey *survey;
    const TuningSet *in_use;
    AdviceSetting advice;
    const char *cpu;   /* the measure host's, as in tuning/set.h, or NULL */
    double allocating; /* the share of time */
    bool has_one_thread;
    bool is_brief;
    GPtrArray *hot_files; /* of HotFile, hottest first */
} Situation;

typedef struct {
    const char *path;
    double share;
    bool is_library;
} HotFile;

/* A trace build shows the project's flags, unless it has a command of its own. */
static bool read_facts(Situation *situation, GError **error)
{
    const Turn *turn = situation->turn;
    const char *id = turn->session->id;
    g_autoptr(Txn) txn = turn_read(turn);
    const Pb__TaskResult *build =
        turn->setup->config->build->trace_command == NULL
            ? results_find(txn, turn->arena, id, 0, PURPOSE_TRACE_BUILD, MAIN_WORKLOAD)
            : NULL;
    build =
        build != NULL ? build : results_find(txn, turn->arena, id, 0, PURPOSE_BUILD, MAIN_WORKLOAD);
    static const Pb__TuningSurvey empty = PB__TUNING_SURVEY__INIT;
    situation->survey =
        build != NULL && build->build->survey != NULL ? build->build->survey : &empty;
    situation->cpu = tunings_measure_cpu(txn, turn->arena, id);
    for (size_t i = 0; i < situation->survey->n_compilers; i++) {
        const int compiler = names_find(compiler_names, situation->survey->compilers[i]);
        if (compiler >= 0) {
            situation->advice.uses[compiler] = true;
        }
    }
    return txn_commit(txn, error);
}

/* Without its debug symbols, the C library shows only malloc's entry points by name. */
static double allocation_share(const Profile *profile)
{
    g_autoptr(GPtrArray) threads = threads_all(profile);
    g_autoptr(Summary) summary = summary_new(profile, threads, NULL);
    g_autoptr(GRegex) entry =
        g_regex_new("^(__libc_)?(malloc|calloc|realloc|c?free)(@.*)?$", G_REGEX_RAW, 0, NULL);
    double within_entries = 0;
    double in_category = 0;
    for (guint i = 0; i < summary->functions->len; i++) {
        const FunctionSummary *function = summary->functions->pdata[i];
        within_entries += g_regex_match(entry, function->name, 0, NULL) ? function->total : 0;
        in_category += g_str_equal(function->category, ALLOCATION_CATEGORY) ? function->self : 0;
    }
    const double allocating_ns = MAX(within_entries, in_category);
    return allocating_ns < LEAST_ALLOCATION_NS ? 0 : MIN(1, allocating_ns / summary->active);
}

static int by_share(const void *a, const void *b)
{
    const double first = (*(HotFile *const *)a)->share;
    const double second = (*(HotFile *const *)b)->share;
    return (first < second) - (first > second);
}

static void find_hot_files(Situation *situation, const Summary *summary)
{
    Arena *arena = situation->turn->arena;
    GHashTable *by_path = arena_table(arena, g_str_hash, g_str_equal);
    for (guint i = 0; i < summary->functions->len; i++) {
        const FunctionSummary *function = summary->functions->pdata[i];
        const char *path = function->function->file;
        if (path == NULL || !(shares_best(&function->share) >= LEAST_HOT_SHARE)) {
            continue;
        }
        HotFile *file = g_hash_table_lookup(by_path, path);
        if (file == NULL) {
            file = arena_value(arena, HotFile,
                               {path, .is_library = function_is_library(function->function)});
            g_hash_table_insert(by_path, (char *)path, file);
            g_ptr_array_add(situation->hot_files, file);
        }
        file->share += shares_best(&function->share);
    }
    g_ptr_array_sort(situation->hot_files, by_share);
}

/* By the samples where there are any, since a trace does not show the C library. */
static bool read_profile(Situation *situation, GError **error)
{
    const Revision *best = situation->turn->session->best;
    situation->allocating = USUAL_ALLOCATION_SHARE;
    situation->hot_files = arena_list(situation->turn->arena);
    if (best->work[PURPOSE_TRACE].status != WORK_DONE) {
        return true;
    }
    const Survey *survey = turn_survey(situation->turn, best, error);
    if (survey == NULL) {
        return false;
    }
    const Profile *samples = survey->samples;
    situation->allocating = samples != NULL
                                ? allocation_share(samples)
                                : MAX(allocation_share(survey->traced), USUAL_ALLOCATION_SHARE);
    situation->has_one_thread =
        survey->tabled->threads->len == 1 && (samples == NULL || samples->threads->len == 1);
    situation->is_brief = survey->summary->active < LEAST_SEARCHED_NS ||
                          situation->turn->session->baseline->wall_ns < LEAST_SEARCHED_NS;
    find_hot_files(situation, survey->summary);
    return true;
}

static bool is_chosen(const Pb__Config *config, const Tuning *tuning)
{
    for (size_t i = 0; i < config->n_tunings; i++) {
        if (g_str_equal(config->tunings[i], tuning->name)) {
            return true;
        }
    }
    return false;
}

static const char *surveyed_obstacle(const Pb__TuningSurvey *survey, const char *name)
{
    for (size_t i = 0; i < survey->n_obstacles; i++) {
        if (g_str_equal(survey->obstacles[i]->name, name)) {
            return survey->obstacles[i]->value;
        }
    }
    return NULL;
}

static const char *starting_line(const Situation *situation)
{
    const Pb__Benchmark *benchmark = situation->turn->setup->config->benchmark;
    return benchmark->service != NULL ? benchmark->service->command : benchmark->run;
}

static bool is_named(const Runtime *runtime, const char *name)
{
    return runtime != NULL && g_str_equal(runtime->name, name);
}

/* The profile also sees through a script that starts it. */
static bool runs_on(const Situation *situation, const char *runtime)
{
    bool runs = is_named(runtime_of_command(starting_line(situation)), runtime) ||
                (situation->advice.uses[COMPILER_GO] && is_named(&go_runtime, runtime));
    for (guint i = 0; i < situation->hot_files->len; i++) {
        const HotFile *file = situation->hot_files->pdata[i];
        runs = runs || is_named(runtime_of_source(file->path), runtime);
    }
    return runs;
}

static const char *runtime_obstacle(const Situation *situation, const Tuning *tuning)
{
    if (!runs_on(situation, tuning->runtime)) {
        return "the program does not use that runtime";
    }
    for (char **entry = situation->in_use->variables; entry != NULL && *entry != NULL; entry++) {
        if (text_matches(tuning->in_use, *entry)) {
            return IN_FILE;
        }
    }
    const char *set_inline = arena_printf(situation->turn->arena, "%s=", tuning->variable);
    return strstr(starting_line(situation), set_inline) != NULL
               ? arena_printf(situation->turn->arena,
                              "the command sets %s itself; move that to `benchmark.env`",
                              tuning->variable)
               : NULL;
}

static const char *launch_obstacle(const Situation *situation, const Tuning *tuning)
{
    const Tuning *rival = tuning_set_rival(situation->in_use, tuning);
    if (strstr(starting_line(situation), "{binary}") == NULL) {
        return "the benchmark does not start the program as {binary}";
    }
    if (rival != NULL && !tuning_displaces(tuning, rival)) {
        return arena_printf(situation->turn->arena, "%s has replaced glibc's malloc", rival->name);
    }
    return tuning->needs_threads && situation->has_one_thread ? "the program has one thread" : NULL;
}

static const char *why_skipped(const Situation *situation, const Tuning *tuning)
{
    if (tuning_set_value(situation->in_use, tuning) != NULL) {
        return IN_FILE;
    }
    if (!is_chosen(situation->turn->setup->config, tuning)) {
        return tuning->opt_in ? arena_printf(situation->turn->arena,
                                             "not allowed; `hypotheses.tunings: {allow: [%s]}` "
                                             "allows it",
                                             tuning->name)
                              : "left out by `hypotheses.tunings`";
    }
    const char *obstacle = surveyed_obstacle(situation->survey, tuning->name);
    if (obstacle != NULL) {
        return obstacle;
    }
    if (tuning->kind == TUNING_CPU && situation->cpu == NULL) {
        return "the measure host does not tell its CPU";
    }
    if (tuning->kind == TUNING_RUNTIME) {
        return runtime_obstacle(situation, tuning);
    }
    if (tuning->options != NULL && situation->is_brief) {
        return "the program computes too briefly for a search to pay";
    }
    return tuning_needs_launcher(tuning) ? launch_obstacle(situation, tuning) : NULL;
}

static void add_value(Arena *arena, GPtrArray *knobs, const Tuning *tuning, const char *name,
                      const char *value)
{
    Pb__Knob *knob = NULL;
    for (guint i = 0; i < knobs->len; i++) {
        knob = g_str_equal(((Pb__Knob *)knobs->pdata[i])->name, name) ? knobs->pdata[i] : knob;
    }
    if (knob == NULL) {
        knob = arena_value(arena, Pb__Knob, PB__KNOB__INIT);
        knob->name = arena_text(arena, name);
        knob->tuning = (char *)tuning->name;
        g_ptr_array_add(knobs, knob);
    }
    char **values = arena_array(arena, char *, knob->n_values + 1);
    for (size_t i = 0; i < knob->n_values; i++) {
        values[i] = knob->values[i];
    }
    values[knob->n_values++] = (char *)value;
    knob->values = values;
}

/* Leaves out headers, and files whose names cannot be part of a value. */
static void add_for_files(const Situation *situation, GPtrArray *knobs, const Tuning *tuning,
                          const TuningOption *option)
{
    Arena *arena = situation->turn->arena;
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < situation->hot_files->len && g_hash_table_size(names) < HOT_FILES; i++) {
        const HotFile *file = situation->hot_files->pdata[i];
        g_autofree char *name = g_path_get_basename(file->path);
        const char *value =
            arena_printf(arena, "%s%c%s", option->value, TUNING_FILE_IN_VALUE, name);
        if (!file->is_library && tuning_find_option(tuning, value) != NULL &&
            g_hash_table_add(names, g_strdup(name))) {
            add_value(arena, knobs, tuning, name, value);
        }
    }
}

/* A race picks the fastest, so a value that the memory guard would hold must not run. */
static Pb__Search *search_for(const Situation *situation, const Tuning *tuning)
{
    Arena *arena = situation->turn->arena;
    GPtrArray *knobs = arena_list(arena);
    const Limit memory = limits_find(situation->turn->setup->config, GUARD_MEMORY);
    for (const TuningOption *option = tuning->options; option->value != NULL; option++) {
        if (surveyed_obstacle(situation->survey, option->value) != NULL ||
            (memory.is_on && option->memory > memory.share)) {
            continue;
        }
        if (option->knob != NULL) {
            add_value(arena, knobs, tuning, option->knob, option->value);
        } else {
            add_for_files(situation, knobs, tuning, option);
        }
    }
    Pb__Search *search = arena_value(arena, Pb__Search, PB__SEARCH__INIT);
    search->knobs = (Pb__Knob **)knobs->pdata;
    search->n_knobs = knobs->len;
    return search;
}

static TuningPlan plan_for(const Situation *situation, const Tuning *tuning)
{
    const bool has_rival = tuning_set_rival(situation->in_use, tuning) != NULL;
    TuningPlan plan = {
        .tuning = tuning,
        .skipped = why_skipped(situation, tuning),
        .expected_gain = tuning_expected_gain(tuning, has_rival ? 0 : situation->allocating),
    };
    if (situation->survey->unoptimized) {
        plan.expected_gain = MAX(plan.expected_gain, 1 / (1 - tuning->saves_unoptimized) - 1);
    }
    if (plan.skipped == NULL && tuning->options != NULL) {
        plan.search = search_for(situation, tuning);
        plan.skipped = plan.search->n_knobs > 0 ? NULL
                       : tuning->kind == TUNING_RUNTIME
                           ? "it needs more than `guards.memory` allows"
                           : "the project's build leaves none to try";
    } else if (plan.skipped == NULL) {
        plan.value = tuning->kind == TUNING_CPU ? situation->cpu : TUNING_ON;
        plan.keep = arena_keep(situation->turn->arena,
                               advice_write(&situation->advice, tuning, plan.value), g_free);
    }
    return plan;
}

static int by_expected_gain(const void *a, const void *b)
{
    const double first = ((const TuningPlan *)a)->expected_gain;
    const double second = ((const TuningPlan *)b)->expected_gain;
    return (first < second) - (first > second);
}

static bool store_plans(const Turn *turn, const GArray *plans, GError **error)
{
    g_autoptr(GString) tried = g_string_new(NULL);
    g_autoptr(Txn) txn = turn_write(turn);
    for (guint i = 0; i < plans->len; i++) {
        const TuningPlan *plan = &g_array_index(plans, TuningPlan, i);
        tunings_add(txn, turn->session->id, plan);
        if (plan->skipped == NULL) {
            g_string_append_printf(tried, "%s%s", tried->len > 0 ? ", " : "", plan->tuning->name);
        }
    }
    turn_say(turn, txn, "Built-in tunings to try: %s.", tried->len > 0 ? tried->str : "none");
    return txn_commit(txn, error);
}

bool step_plan_tunings(const Turn *turn, GError **error)
{
    const Pb__Config *config = turn->setup->config;
    g_auto(TuningSet) in_use = {0};
    Situation situation = {.turn = turn, .in_use = &in_use, .advice.config = config};
    const Mirror *mirror = turn_mirror(turn, error);
    if (mirror == NULL || !read_facts(&situation, error) || !read_profile(&situation, error) ||
        !tuned_read(turn, mirror, turn->session->best->commit, &in_use, error)) {
        return false;
    }
    situation.advice.tool = advice_build_tool(mirror, config);
    GArray *plans = arena_vector(turn->arena, sizeof(TuningPlan));
    for (const Tuning *tuning = tunings; tuning->name != NULL; tuning++) {
        const TuningPlan plan = plan_for(&situation, tuning);
        g_array_append_val(plans, plan);
    }
    g_array_sort(plans, by_expected_gain);
    return store_plans(turn, plans, error);
}

const char *tuned_advice(const Turn *turn, const char *setting, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(setting, "=", 2);
    if (g_str_has_prefix(setting, TUNING_ENV_PREFIX) && parts[1] != NULL) {
        return arena_keep(turn->arena,
                          advice_for_variable(parts[0] + strlen(TUNING_ENV_PREFIX), parts[1]),
                          g_free);
    }
    const Tuning *tuning = tuning_find(parts[0]);
    if (tuning == NULL || parts[1] == NULL) {
        error_set(error, ERROR_INPUT, "`%s` sets no tuning that this perfctl has.", setting);
        return NULL;
    }
    Situation situation = {.turn = turn, .advice.config = turn->setup->config};
    const Mirror *mirror = turn_mirror(turn, error);
    if (mirror == NULL || !tuning_check_value(tuning, parts[1], error) ||
        !read_facts(&situation, error)) {
        return NULL;
    }
    situation.advice.tool = advice_build_tool(mirror, turn->setup->config);
    return arena_keep(turn->arena, advice_write(&situation.advice, tuning, parts[1]), g_free);
}
