#include "report/session/pull_request.h"

#include "base/text/text.h"
#include "report/metrics.h"
#include "report/session/cells.h"
#include "run/benchmark/metric.h"
#include "run/benchmark/seed.h"
#include "run/process/shell_line.h"

char *measured_gain(const json_t *row, const char *key)
{
    const json_t *measured = key != NULL ? json_object_get(row, key) : row;
    g_autofree char *gain = cell_measured_gain(measured, NULL);
    return g_strdup_printf("%s%s in %.0f pairs of runs",
                           row_flag(measured, "is_faster") ? "" : "not proven: ", gain ?: "unknown",
                           json_get_figure(measured, "pairs"));
}

static void write_result(const json_t *branch, const char *base, const Pb__Config *config,
                         GString *out)
{
    const json_t *changes = json_object_get(branch, "changes");
    const json_t *measured = json_object_get(branch, "measured");
    const bool is_faster = row_flag(measured, "is_faster");
    if (json_array_size(changes) == 1) {
        markdown_append(out, "## ", row_text(json_array_get(changes, 0), "title"), "\n\n");
    } else {
        markdown_append(out, is_faster ? "## Speed up " : "## Changes to ", config->name, "\n\n");
    }
    const RateUnit unit = row_unit(measured);
    const double before = json_get_figure(measured, "tps_before");
    const double after = json_get_figure(measured, "tps_after");
    g_autofree char *gain = measured_gain(measured, NULL);
    g_string_append_printf(out, "%sAgainst %.12s, the gain on the benchmark below is **%s**. ",
                           is_faster ? "" : "**Fresh runs do not show a gain.** ", base, gain);
    if (rate_is_tps(&unit) && g_str_equal(config->benchmark->metric, METRIC_WALL)) {
        const double work_ns = (double)MAX(config->benchmark->transactions, 1) * NS_PER_SECOND;
        g_string_append_printf(out, "The median run goes from %s to %s.",
                               units_duration(work_ns / before).text,
                               units_duration(work_ns / after).text);
    } else {
        markdown_append(out, "The median goes from ", rate_text(&unit, before).text, " to ");
        markdown_append(out, "", rate_text(&unit, after).text, ".");
    }
    g_string_append(out, " A gain is a rise in speed: +100% is half the time.\n");
}

static char *commits_cell(const json_t *change, const char *key)
{
    GString *text = g_string_new(NULL);
    FOR_EACH_ROW (commit, json_object_get(change, key)) {
        g_string_append_printf(text, "%s%.12s", commit_index > 0 ? ", " : "",
                               json_string_value(commit));
    }
    return g_string_free(text, FALSE);
}

static void write_changes(const json_t *changes, GString *out)
{
    static const Column columns[] = {{"Change", cell_text, "title"},
                                     {"Commits", commits_cell, "commits"},
                                     {"Gain over the changes before it", measured_gain, "measured"},
                                     {0}};
    if (json_array_size(changes) > 1) {
        g_autoptr(Table) table = columns_table(columns, changes, NULL, false);
        g_string_append(out, "\n### Changes\n\n");
        table_write_markdown(table, out);
    }
}

static void write_guards(const json_t *metrics, GString *out)
{
    metrics_write_markdown("\n### Guards: what must not get worse\n\n", metrics, out);
    FOR_EACH_ROW (metric, metrics) {
        if (json_get_text(metric, "doubt") != NULL) {
            markdown_append(out, "\n**", row_text(metric, "doubt"), "**\n");
        }
    }
}

static void write_behavior(const Pb__Behavior *behavior, GString *out)
{
    for (size_t i = 0; i < behavior->n_files; i++) {
        markdown_append(out, "- ", behavior->files[i],
                        " was the same before and after, in every run.\n");
    }
    if (behavior->digest != NULL) {
        g_string_append(out, "- The result that the benchmark prints was the same before and "
                             "after, in every run.\n");
    } else if (behavior->n_files == 0) {
        g_string_append(out, "- The benchmark's output was not checked.\n");
    }
    g_string_append(out, behavior->verify != NULL ? "- The tests below pass.\n"
                                                  : "- No tests were run.\n");
}

/* The sanitizers' gate also tells which lines never ran. */
static void write_gates(const json_t *change, GString *out)
{
    FOR_EACH_ROW (gate, json_object_get(change, "gates")) {
        const bool is_sanitizers = row_has(gate, "gate", "sanitizers");
        if (is_sanitizers || row_flag(gate, "waived")) {
            const bool has_run =
                !is_sanitizers || row_has(gate, "outcome", "passed") || row_flag(gate, "waived");
            markdown_append(out, "- *", row_text(change, "title"), "*: ");
            markdown_append(
                out, has_run ? "" : "No sanitizer ran, and untested lines were not counted. ",
                row_text(gate, "detail"), "\n");
        }
    }
}

/* As indented code, where no text is markup. */
static void write_command(const char *purpose, const char *command, const Pb__Config *config,
                          GString *out)
{
    if (command == NULL || *command == '\0') {
        return;
    }
    g_autofree char *binary =
        g_strconcat(*config->build->binary != '/' ? "./" : "", config->build->binary, NULL);
    g_autofree char *filled = command_line_fill(command, binary);
    g_autofree char *text = seed_fill(1, filled);
    g_string_append_printf(out, "    # %s\n    ", purpose);
    columns_append_indented(out, g_strchomp(text), 4);
}

static void write_commands(const Pb__Config *config, GString *out)
{
    const Pb__Benchmark *benchmark = config->benchmark;
    if (*config->folder != '\0') {
        g_autofree char *folder = g_shell_quote(config->folder);
        g_autofree char *command = g_strconcat("cd ", folder, NULL);
        write_command("Go to the project", command, config, out);
    }
    write_command("Build", config->build->command, config, out);
    write_command("Test", config->behavior->verify, config, out);
    g_autoptr(GString) variables = g_string_new(NULL);
    for (size_t i = 0; i < benchmark->n_env; i++) {
        g_autofree char *value = g_shell_quote(benchmark->env[i]->value);
        g_string_append_printf(variables, "export %s=%s\n", benchmark->env[i]->name, value);
    }
    write_command("Set the environment", variables->str, config, out);
    write_command("Prepare each run", benchmark->prepare, config, out);
    write_command("Start the server",
                  benchmark->service != NULL ? benchmark->service->command : NULL, config, out);
    write_command("Run the benchmark", benchmark->run, config, out);
    for (size_t i = 0; i < benchmark->n_fixtures; i++) {
        markdown_append(out, "\nIt reads ", benchmark->fixtures[i]->name,
                        ", which is not in the repository.\n");
    }
}

static void write_method(const json_t *branch, const char *base, const Pb__Config *config,
                         GString *out)
{
    g_string_append(out, "\n### To repeat the measurement\n\nOn each of the two commits:\n\n");
    write_commands(config, out);
    g_string_append(out, "\nBoth were built from scratch, and run in pairs");
    const char *host = json_get_text(json_object_get(branch, "measured"), "host");
    markdown_append(out, host != NULL ? ", on " : "", host ?: "", ". ");
    if (config->decision->rule == PB__DECISION__RULE__PAIRED) {
        g_string_append_printf(out, "Ranges are %.4g%% confidence intervals. ",
                               100 - 200 * config->decision->false_accept);
    }
    g_autofree char *path = g_build_filename(config->folder, config->file_name, NULL);
    markdown_append(out, "With those commands in ", path, ", this does it all:\n\n");
    g_string_append_printf(out, "    perfctl compare --revs %.12s %.12s\n", base,
                           row_text(branch, "commit"));
}

void pull_request_write(const json_t *branch, const char *base, const Pb__Config *config,
                        GString *out)
{
    const json_t *changes = json_object_get(branch, "changes");
    write_result(branch, base, config, out);
    write_changes(changes, out);
    write_guards(json_object_get(json_object_get(branch, "measured"), "metrics"), out);
    g_string_append(out, "\n### What was checked\n\n");
    write_behavior(config->behavior, out);
    FOR_EACH_ROW (change, changes) {
        write_gates(change, out);
    }
    g_string_append(
        out, "\nWhere sanitizers ran, any changed line that no run executed is named above.\n");
    write_method(branch, base, config, out);
    markdown_disarm_references(out);
}
