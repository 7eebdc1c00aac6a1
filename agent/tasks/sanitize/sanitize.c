/* The sanitize task: what sanitizers find in a patch and not in the commit beneath it.
 * docs/reference/sanitizers.md has the rules. */
#include "run/benchmark/seed.h"
#include "tasks/sanitize/environment.h"
#include "tasks/sanitize/pass.h"
#include "workspace/cache.h"

#include <string.h>
#include <sys/personality.h>

#define QUERY_PERSONALITY 0xffffffff

enum {
    REPORTS_SHOWN = 2,
    ITEMS_LISTED = 20,
};

struct Sanitizing {
    Attempt *attempt;
    Patch *patch;
    Pb__SanitizeResult *result;
    GPtrArray *checked, *notes; /* the result's */
    const char *log;            /* the command that shows it */
    bool is_futile;             /* no further pass can tell anything */
    bool has_listed_globals;
    const GPtrArray *unexecuted; /* as coverage_unexecuted gives them */
};

#define NOTE(all, ...)                                                                             \
    g_ptr_array_add((all)->notes, arena_printf((all)->attempt->arena, __VA_ARGS__))

static void note_list(const Sanitizing *all, const char *label, const GPtrArray *items)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < MIN(items->len, ITEMS_LISTED); i++) {
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", (const char *)items->pdata[i]);
    }
    if (items->len > ITEMS_LISTED) {
        g_string_append_printf(list, " and %u more", items->len - ITEMS_LISTED);
    }
    if (items->len > 0) {
        NOTE(all, "%s: %s.", label, list->str);
    }
}

static void doubt(const Pass *pass, const char *clause)
{
    const Attempt *attempt = pass->all->attempt;
    Pb__SanitizeResult *result = pass->all->result;
    result->doubt =
        result->doubt
            ?: arena_printf(
                   attempt->arena,
                   "The best commit can be checked with %s, and the patch cannot: %s (see %s).",
                   pass->name, clause, pass->all->log);
}

/* Builds both versions, and says whether they can be run. */
static bool build_both(Pass *pass, bool *is_ready, GError **error)
{
    Sanitizing *all = pass->all;
    const Symbols *before = &pass->before.symbols;
    const Symbols *after = &pass->after.symbols;
    if (*all->attempt->config->build->command == '\0') {
        pass->obstacle = "there is no `build.command` to add them to";
        return true;
    }
    if (!specimen_build(&pass->before, error)) {
        return false;
    }
    if (before->is_go && !pass->finds_races) {
        pass->only_counts = true;
        const bool done = !before->has_go_counters || specimen_build(&pass->after, error);
        *is_ready = after->has_go_counters;
        return done;
    }
    if (pass->before.build_failure != NULL || !before->has_runtime) {
        pass->obstacle =
            pass->before.build_failure
                ?: "it has no program from gcc, clang, rustc or go that takes a sanitizer";
        return true;
    }
    if (!specimen_build(&pass->after, error)) {
        return false;
    }
    const char *obstacle = pass->after.build_failure;
    if (obstacle == NULL && !after->has_runtime) {
        obstacle = "its build leaves them out";
    } else if (obstacle == NULL && after->has_own_malloc && !before->has_own_malloc) {
        obstacle = "it has a malloc of its own";
    }
    *is_ready = obstacle == NULL;
    if (obstacle != NULL) {
        doubt(pass, obstacle);
        all->is_futile = true;
    } else if (after->has_own_malloc && !pass->finds_races) {
        NOTE(all,
             "The program has a malloc of its own, so errors on the heap were not looked for.");
    }
    return true;
}

static char *describe(const Attempt *attempt, const GPtrArray *reports)
{
    const Report *first = reports->pdata[0];
    const Place *place = &first->places[0];
    GString *text = arena_string(attempt->arena);
    g_string_printf(text, "With sanitizers, %s shows an error that the best commit lacks: %s",
                    first->command == COMMAND_VERIFY   ? "behavior.verify"
                    : attempt->config->n_workloads > 0 ? "a workload"
                                                       : "the benchmark",
                    first->kind);
    if (place->line.file != NULL) {
        g_string_append_printf(text, " in %s (%s:%u)", place->function, place->line.file,
                               place->line.number);
    }
    if (attempt->seed != 0) {
        g_string_append_printf(text, ", with seed %u", attempt->seed);
    }
    g_string_append_c(text, '.');
    for (guint i = 0; i < MIN(reports->len, REPORTS_SHOWN); i++) {
        g_string_append_printf(text, "\n%s%s", i > 0 ? "\n" : "",
                               ((const Report *)reports->pdata[i])->text);
    }
    if (reports->len > REPORTS_SHOWN) {
        g_string_append_printf(text, "\n\nIt has %u more.", reports->len - REPORTS_SHOWN);
    }
    return text->str;
}

static void conclude(Pass *pass)
{
    Sanitizing *all = pass->all;
    const GPtrArray *reports = pass_new_reports(pass);
    if (reports->len > 0) {
        all->result->finding = describe(all->attempt, reports);
        all->is_futile = true;
        return;
    }
    for (UserCommand command = 0; command < COMMAND_COUNT; command++) {
        const Ending *ending = &pass->after.endings[command];
        if (pass_fails_alone(pass, command)) {
            doubt(pass, ending->failure);
        } else if (command == COMMAND_BENCHMARK) {
            pass->obstacle = ending->failure;
        } else if (ending->failure != NULL) {
            NOTE(all,
                 "With %s, %s, and the best commit fails too, so that run was not checked to its "
                 "end (see %s).",
                 pass->name, ending->failure, all->log);
        }
    }
    if (pass->after.endings[COMMAND_BENCHMARK].failure == NULL) {
        char *names = arena_text(all->attempt->arena, pass->sanitizers);
        while (names != NULL) {
            g_ptr_array_add(all->checked, strsep(&names, ","));
        }
    }
    if (pass->after.reports.opaque != NULL) {
        NOTE(all,
             "Races that involve %s were not judged, since a sanitizer cannot see how it orders "
             "threads.",
             pass->after.reports.opaque);
    }
    if (!all->has_listed_globals) {
        all->has_listed_globals = true;
        note_list(all, "New writable globals, which threads that call this code would share",
                  symbols_new_globals(all->attempt->arena, &pass->before.symbols,
                                      &pass->after.symbols, all->patch));
    }
}

static bool list_unexecuted(Pass *pass, GError **error)
{
    Sanitizing *all = pass->all;
    Specimen *after = &pass->after;
    if (after->coverage == NULL || all->result->finding != NULL ||
        after->endings[COMMAND_BENCHMARK].failure != NULL) {
        return true;
    }
    const GPtrArray *lines = coverage_unexecuted(after->coverage);
    if ((lines == NULL || lines->len > 0) && all->attempt->config->benchmark->service != NULL &&
        !pass->only_counts && !specimen_count_server(after, error)) {
        return false;
    }
    all->unexecuted = coverage_unexecuted(after->coverage);
    return true;
}

static void note_unexecuted(const Sanitizing *all)
{
    if (all->unexecuted != NULL) {
        note_list(all, "Changed lines that nothing executed", all->unexecuted);
    } else if (all->checked->len > 0 && patch_changes_code(all->patch)) {
        NOTE(all, "Which of the changed lines ran could not be counted.");
    }
}

static Specimen new_specimen(const Sanitizing *all, Version version, char *const *env)
{
    Arena *arena = all->attempt->arena;
    return (Specimen){all->attempt, env,
                      .reports = {arena, all->patch, version, .list = arena_list(arena)}};
}

static bool run_pass(Pass *pass, GError **error)
{
    Sanitizing *all = pass->all;
    Coverage *coverage = pass->finds_races ? NULL : coverage_new(all->attempt, all->patch);
    char *const *env = environment_for_build(
        all->attempt, pass->sanitizers, coverage != NULL ? coverage_flags(coverage) : NULL, error);
    pass->before = new_specimen(all, BEFORE, env);
    pass->after = new_specimen(all, AFTER, env);
    pass->after.coverage = coverage;
    bool is_ready = false;
    if (env == NULL || !build_both(pass, &is_ready, error)) {
        return false;
    }
    if (!is_ready) {
        return true;
    }
    if (pass->only_counts) {
        return pass_run_patch(pass, error) && list_unexecuted(pass, error);
    }
    if (!pass_run_patch(pass, error) || !pass_compare(pass, error)) {
        return false;
    }
    all->result->doubt = all->result->doubt ?: (char *)patch_evasion(all->patch);
    conclude(pass);
    return list_unexecuted(pass, error);
}

/* What no sanitizer has seen is not accepted, unless none has anything to say about it. */
static void settle_obstacle(const Pass *pass)
{
    Sanitizing *all = pass->all;
    Arena *arena = all->attempt->arena;
    if (pass->obstacle == NULL) {
        return;
    }
    all->is_futile = true;
    char *cause = arena_printf(
        arena, "It was not checked with %s, since the best commit cannot be either: %s (see %s).",
        pass->name, pass->obstacle, all->log);
    const bool suits = !pass->before.symbols.has_rust || strstr(pass->sanitizers, "address");
    if (!suits || !patch_needs_sanitizers(all->patch)) {
        g_ptr_array_add(all->notes, cause);
    } else if (all->result->doubt == NULL) {
        all->result->doubt =
            arena_printf(arena, "%s To do without that check, %s.", cause,
                         pass->finds_races ? "leave `thread` out of the list `behavior.sanitizers`"
                                           : "set `behavior.sanitizers: false`");
    }
}

/* UBSan breaks some builds, and cannot go on after every kind of old error. */
static bool fall_back_to_address(Pass *memory, GError **error)
{
    Sanitizing *all = memory->all;
    const char *obstacle = memory->obstacle;
    g_ptr_array_set_size(all->notes, 0);
    all->has_listed_globals = false;
    *memory = (Pass){all, .sanitizers = "address", .name = "the address sanitizer"};
    if (!run_pass(memory, error)) {
        return false;
    }
    if (memory->obstacle == NULL) {
        NOTE(all,
             "It was not checked with the undefined sanitizer, under which the best commit "
             "fails: %s (see %s).",
             obstacle, all->log);
    }
    return true;
}

static bool check_memory(Pass *memory, GError **error)
{
    const Pb__Behavior *wanted = memory->all->attempt->config->behavior;
    if (!run_pass(memory, error)) {
        return false;
    }
    const bool may_help =
        wanted->sanitize_address && wanted->sanitize_undefined &&
        (memory->before.build_failure != NULL || memory->before.symbols.has_runtime);
    if (memory->obstacle != NULL && may_help && !fall_back_to_address(memory, error)) {
        return false;
    }
    settle_obstacle(memory);
    return true;
}

static bool run_passes(Sanitizing *all, GError **error)
{
    const Pb__Behavior *wanted = all->attempt->config->behavior;
    Pass memory = {all, .sanitizers = "address,undefined",
                   .name = "the address and undefined sanitizers"};
    Pass races = {all, .sanitizers = "thread", .name = "the thread sanitizer", .finds_races = true};
    if (wanted->sanitize_address != wanted->sanitize_undefined) {
        memory.sanitizers = wanted->sanitize_address ? "address" : "undefined";
        memory.name = arena_printf(all->attempt->arena, "the %s sanitizer", memory.sanitizers);
    }
    if ((wanted->sanitize_address || wanted->sanitize_undefined) && !check_memory(&memory, error)) {
        return false;
    }
    const Reports *seen = &memory.after.reports;
    if (all->is_futile || !wanted->sanitize_thread || (seen->has_started && !seen->has_threads)) {
        return true;
    }
    /* Its standard library comes without the instrumentation, so every lock would look like a race.
     */
    if (memory.after.symbols.has_rust) {
        NOTE(all, "Data races in Rust were not looked for.");
        return true;
    }
    if (!run_pass(&races, error)) {
        return false;
    }
    settle_obstacle(&races);
    return true;
}

static bool has_seeds(const Pb__Config *config)
{
    bool has_any = config->benchmark->has_seeds;
    for (size_t i = 0; i < config->n_workloads; i++) {
        has_any |= config->workloads[i]->has_seeds;
    }
    return has_any;
}

static bool run(Attempt *attempt, GError **error)
{
    const Pb__SanitizeTask *task = attempt->task->sanitize;
    Arena *arena = attempt->arena;
    const char *folders[VERSION_COUNT] = {cache_source(attempt->work, task->parent, error)};
    folders[AFTER] =
        folders[BEFORE] != NULL ? cache_source(attempt->work, task->source, error) : NULL;
    if (folders[AFTER] == NULL) {
        return false;
    }
    Pb__SanitizeResult *result = arena_value(arena, Pb__SanitizeResult, PB__SANITIZE_RESULT__INIT);
    Sanitizing all = {
        attempt,
        patch_new(arena, folders, task->hunks, task->n_hunks),
        result,
        arena_list(arena),
        arena_list(arena),
        .log = arena_printf(arena, "`perfctl task log %" G_GUINT64_FORMAT "`", attempt->task->id)};
    attempt->seed = has_seeds(attempt->config) ? seed_draw() : 0;

    /* Runtimes older than the kernel die where it spreads addresses widely. This thread's children
     * inherit the setting. */
    const int usual = personality(QUERY_PERSONALITY);
    personality((unsigned)usual | ADDR_NO_RANDOMIZE);
    const bool done = run_passes(&all, error);
    personality((unsigned)usual);
    if (!done) {
        return false;
    }
    note_unexecuted(&all);
    if (all.checked->len == 0 && all.notes->len == 0 && result->doubt == NULL) {
        NOTE(&all, "None of the chosen sanitizers suits this program.");
    }
    result->checked = (char **)all.checked->pdata;
    result->n_checked = all.checked->len;
    result->notes = (char **)all.notes->pdata;
    result->n_notes = all.notes->len;
    attempt->result->kind_case = PB__TASK_RESULT__KIND_SANITIZE;
    attempt->result->sanitize = result;
    return true;
}

static void list_inputs(const Pb__Task *task, GPtrArray *blobs)
{
    blobs_add_source(blobs, task->sanitize->source);
    blobs_add_source(blobs, task->sanitize->parent);
    for (size_t i = 0; i <= task->config->n_workloads; i++) {
        const Pb__Benchmark *workload =
            i == 0 ? task->config->benchmark : task->config->workloads[i - 1];
        for (size_t j = 0; j < workload->n_fixtures; j++) {
            blobs_add(blobs, workload->fixtures[j]->blob);
        }
    }
}

const TaskKind sanitize_task = {
    .kind = PB__TASK__KIND_SANITIZE,
    .name = "sanitize",
    .list_inputs = list_inputs,
    .run = run,
};
