#include "cli/comparing/compare_revisions.h"

#include "client/series.h"
#include "client/upload.h"
#include "project/git/checkout.h"
#include "run/process/counters.h"

static uint64_t whole(const json_t *row, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(row, key));
}

static ComparedRun read_run(Arena *arena, const json_t *row)
{
    ComparedRun run = {
        .metric = json_get_figure(row, "tps"),
        .set_aside = arena_text(arena, json_get_text(row, "set_aside")),
        .usage = {.wall_ns = whole(row, "wall_ns"),
                  .user_ns = whole(row, "user_ns"),
                  .system_ns = whole(row, "system_ns"),
                  .peak_memory_bytes = whole(row, "peak_memory_bytes"),
                  .minor_faults = whole(row, "minor_faults"),
                  .major_faults = whole(row, "major_faults"),
                  .voluntary_switches = whole(row, "voluntary_switches"),
                  .involuntary_switches = whole(row, "involuntary_switches")},
        .host = {.steal_pct = json_get_figure(row, "steal_pct"),
                 .cpu_pressure_pct = json_get_figure(row, "cpu_pressure_pct"),
                 .load = json_get_figure(row, "load")},
    };
    const char *governor = json_get_text(row, "governor");
    g_strlcpy(run.host.governor, governor ?: "", sizeof run.host.governor);
    const json_t *counters = json_object_get(row, "counters");
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        run.usage.counted[counter] = json_object_get(counters, counter_name(counter)) != NULL;
        run.usage.counters[counter] = whole(counters, counter_name(counter));
    }
    return run;
}

/* Both sides have the same number of runs, so either sets the comparison's counts. */
static ComparedSide read_side(Arena *arena, const json_t *rows, const char *side,
                              Comparison *comparison)
{
    GArray *counted = arena_vector(arena, sizeof(ComparedRun));
    GArray *set_aside = arena_vector(arena, sizeof(ComparedRun));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (g_str_equal(json_get_text(json_array_get(rows, i), "side"), side)) {
            const ComparedRun run = read_run(arena, json_array_get(rows, i));
            g_array_append_val(run.set_aside != NULL ? set_aside : counted, run);
        }
    }
    comparison->rounds = counted->len;
    comparison->rounds_set_aside = set_aside->len;
    return (ComparedSide){.runs = (void *)counted->data, .set_aside = (void *)set_aside->data};
}

static bool read_sides(Client *client, Arena *arena, const char *const *revisions,
                       const char *const *commits, Comparison *comparison, GError **error)
{
    json_t *rows = client_show(client, PB__SHOW__TOPIC__RUNS, 0, error);
    ComparedSide *sides = arena_array(arena, ComparedSide, 2);
    for (size_t i = 0; i < 2; i++) {
        sides[i] = read_side(arena, rows, i == 0 ? "baseline" : "candidate", comparison);
        sides[i].name = revisions[i];
        sides[i].command = commits[i];
    }
    comparison->sides = sides;
    comparison->side_count = 2;
    /* The session may have gone on past the first pair that would settle it. */
    comparison->decision.min_pairs = MIN(comparison->rounds, comparison->decision.max_pairs);
    return rows != NULL;
}

bool compare_revisions(ConfigFile *file, const char *const *revisions, Comparison *comparison,
                       GError **error)
{
    const char *commits[2];
    for (size_t i = 0; i < G_N_ELEMENTS(commits); i++) {
        commits[i] =
            arena_keep(file->arena, checkout_resolve(file->top, revisions[i], error), g_free);
        if (commits[i] == NULL) {
            return false;
        }
    }
    comparing_adapt_config(file->config, &comparison->decision);
    g_autoptr(Arena) arena = arena_new();
    Client *client = client_open(arena, error);
    if (client == NULL || !upload_session(client, file, commits[0], commits[1], NULL, error)) {
        return false;
    }
    g_autoptr(GError) cause = NULL;
    if (comparing_run(client, &cause) == NULL && error_kind(cause) != ERROR_CANCELED) {
        return error_pass_on(error, &cause);
    }
    return read_sides(client, file->arena, revisions, commits, comparison, error) &&
           (cause == NULL || error_pass_on(error, &cause));
}
