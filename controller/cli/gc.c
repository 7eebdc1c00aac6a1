/* perfctl gc */
#include "base/process.h"
#include "base/sweep.h"
#include "cli/commands.h"
#include "client/client.h"
#include "local/home.h"

/* What killed commands left behind goes at any age. */
static void sweep_scratch(Arena *arena, bool dry_run, json_t *report)
{
    const char *parent = home_path(HOME_SCRATCH);
    g_auto(GStrv) names = files_list(parent, NULL);
    GArray *items = arena_vector(arena, sizeof(Disposable));
    for (char **name = names; name != NULL && *name != NULL; name++) {
        const Disposable item = {.kind = "scratch folders",
                                 .path = arena_printf(arena, "%s/%s", parent, *name)};
        if (scratch_is_abandoned(item.path)) {
            g_array_append_val(items, item);
        }
    }
    sweep_free(items, "client", 0, &(SweepRule){.dry_run = dry_run}, report);
}

/* What goes only if it is asked for. */
typedef struct {
    gboolean close, continuous, unnamed;
} Extras;

static bool sweep_controller(Client *client, const SweepRule *rule, Extras extras, json_t *report,
                             GError **error)
{
    Pb__SweepOrder order = PB__SWEEP_ORDER__INIT;
    order.older_than_ns = rule->older_than_ns;
    order.has_max_bytes = rule->max_bytes != UINT64_MAX;
    order.max_bytes = rule->max_bytes;
    Pb__Sweep request = PB__SWEEP__INIT;
    request.rule = &order;
    request.dry_run = rule->dry_run;
    request.close = extras.close;
    request.has_continuous = request.continuous = extras.continuous;
    request.has_unnamed = request.unnamed = extras.unnamed;
    const json_t *answer = client_ask_json(client, REQUEST(SWEEP, sweep, &request), error);
    sweep_report_merge(report, answer);
    return answer != NULL;
}

/* They share their files, so one stands for all. */
static bool sweep_local_agents(const SweepFlags *flags, json_t *report, GError **error)
{
    g_autofree char *program = files_sibling_program("perf-agent", error);
    if (program == NULL) {
        return false;
    }
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, program, "gc", "--json", "--state-dir",
                            home_path(HOME_AGENTS "/build"), NULL);
    g_strv_builder_add_many(words, flags->older_than ? "--older-than" : NULL, flags->older_than,
                            NULL);
    g_strv_builder_add_many(words, flags->max_size ? "--max-size" : NULL, flags->max_size, NULL);
    g_strv_builder_add_many(words, flags->dry_run ? "--dry-run" : NULL, NULL);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    g_autofree char *text = process_text(&(Process){.argv = (const char *const *)argv}, error);
    g_autoptr(json_t) answer = text != NULL ? json_loads(text, 0, NULL) : NULL;
    sweep_report_merge(report, answer);
    return text != NULL;
}

static bool run(Invocation *invocation, GError **error)
{
    SweepFlags flags = {0};
    Extras extras = {0};
    const GOptionEntry options[] = {
        SWEEP_FLAGS(&flags),
        OPTION_FLAG("close", &extras.close,
                    "Also free what ended sessions of that age need to be resumed"),
        OPTION_FLAG("continuous", &extras.continuous,
                    "Also delete continuous profiles of that age"),
        OPTION_FLAG("unnamed", &extras.unnamed,
                    "Also free blobs of that age that the database does not name"),
        OPTION_JSON(&invocation->json),
        {0}};
    SweepRule rule;
    if (!command_parse(invocation, options, 0, 0, error) ||
        !sweep_flags_read(&flags, &rule, error) || !home_check_owner(error)) {
        return false;
    }
    g_autoptr(json_t) report = sweep_report_new(rule.dry_run);
    /* First, since a full disk may keep the controller from starting. */
    sweep_scratch(invocation->arena, rule.dry_run, report);
    Client *client = client_open(invocation->arena, error);
    if (client == NULL || !sweep_controller(client, &rule, extras, report, error) ||
        (!client_is_fleet(client) && !sweep_local_agents(&flags, report, error))) {
        return false;
    }
    sweep_report_print(report, invocation->json);
    return true;
}

const Command gc_command = {
    .name = "gc",
    .operands = "",
    .summary = "Free old workspaces, traces and builds; results stay",
    .examples = "  perfctl gc --dry-run\n"
                "  perfctl gc --older-than 1d --max-size 20GB\n"
                "  perfctl gc --older-than 90d --close --continuous\n",
    .run = run,
};
