#include "base/files.h"
#include "base/log.h"
#include "base/terminal.h"
#include "base/units.h"
#include "cli/profile_input.h"
#include "profile/load.h"
#include "report/analysis.h"
#include "report/table.h"

#define DEFAULT_TOP 20

typedef struct {
    /* As typed. */
    ProfileInput input;
    char *top, *sort, *by, *transactions, *samples_path, *function, *output;
    gboolean graph, json;

    Analysis analysis;
    Profile *samples;
    Neighbors *neighbors;
} Request;

static void request_clear(Request *request)
{
    neighbors_free(request->neighbors);
    profile_free(request->samples);
    profile_input_clear(&request->input);
    g_free(request->top);
    g_free(request->sort);
    g_free(request->by);
    g_free(request->transactions);
    g_free(request->samples_path);
    g_free(request->function);
    g_free(request->output);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

/* Leaves `*choice` as it is if `text` is NULL. */
static bool parse_choice(const char *option, const char *text, const char *const *choices,
                         unsigned *choice, GError **error)
{
    for (unsigned i = 0; text != NULL && choices[i] != NULL; i++) {
        if (g_ascii_strcasecmp(text, choices[i]) == 0) {
            *choice = i;
            return true;
        }
    }
    g_autofree char *known = g_strjoinv(", ", (GStrv)choices);
    return text == NULL ||
           error_set(error, ERROR_INPUT, "%s takes one of %s, not '%s'", option, known, text);
}

static bool parse_choices(Request *request, GError **error)
{
    static const char *const orders[] = {[SUMMARY_BY_SELF] = "self",
                                         [SUMMARY_BY_TOTAL] = "total",
                                         [SUMMARY_BY_CALLS] = "calls",
                                         [SUMMARY_BY_SAMPLES] = "samples",
                                         NULL};
    static const char *const groupings[] = {[GROUP_BY_ROLE] = "role",
                                            [GROUP_BY_THREAD] = "thread",
                                            [GROUP_BY_PROCESS] = "process",
                                            [GROUP_ALL] = "all",
                                            NULL};
    unsigned order = SUMMARY_BY_SAMPLES;
    unsigned grouping = GROUP_BY_ROLE;
    if (!parse_choice("--sort", request->sort, orders, &order, error) ||
        !parse_choice("--by", request->by, groupings, &grouping, error)) {
        return false;
    }
    request->analysis.summary.order = order;
    request->analysis.grouping = grouping;
    return true;
}

static bool parse_numbers(Request *request, GError **error)
{
    uint64_t top = DEFAULT_TOP;
    if (request->top != NULL && !units_parse_count(request->top, &top, error)) {
        return error_prefix(error, "--top: ");
    }
    request->analysis.top = top;
    if (request->transactions == NULL) {
        return true;
    }
    if (!units_parse_number(request->transactions, &request->analysis.transactions, error)) {
        return error_prefix(error, "--transactions: ");
    }
    return request->analysis.transactions > 0 ||
           error_set(error, ERROR_INPUT, "--transactions must be above 0");
}

static bool check_output(const Request *request, const char *path, GError **error)
{
    const char *output = request->output;
    if (files_are_same(output, path) || files_are_same(output, request->input.base_path) ||
        files_are_same(output, request->samples_path)) {
        return error_set(error, ERROR_INPUT, "--output would overwrite the input %s", output);
    }
    return !request->json || g_strcmp0(output, "-") != 0 ||
           error_set(error, ERROR_INPUT, "--json and --output - cannot share stdout");
}

static bool load(Request *request, const char *path, GError **error)
{
    ProfileInput *input = &request->input;
    if (!profile_input_load(input, path, error)) {
        return false;
    }
    if (input->base != NULL && input->base->unit != input->profile->unit) {
        return error_set(error, ERROR_INPUT, "%s is in %s and %s in %s, so they cannot be compared",
                         input->base_path, profile_unit_name(input->base->unit), path,
                         profile_unit_name(input->profile->unit));
    }
    if (request->samples_path != NULL) {
        ProfileOptions options = {.strip_prefixes = (const char *const[]){".", NULL}};
        request->samples = profile_load(request->samples_path, &options, error);
        if (request->samples == NULL) {
            return error_prefix(error, "--samples: ");
        }
    }
    request->analysis.profile = input->profile;
    request->analysis.threads = input->threads;
    request->analysis.summary.categories = input->categories;
    request->analysis.summary.samples = request->samples;
    if (request->function != NULL) {
        request->neighbors =
            neighbors_new(input->profile, input->threads, request->function, error);
    }
    return request->function == NULL || request->neighbors != NULL;
}

static DiffSide base_of(const Request *request)
{
    return (DiffSide){request->input.base, request->input.base_threads};
}

/* On a terminal, a view that was asked for stands alone. A document has the overview too. */
static void write_views(const Request *request, AnalysisStyle style, GString *out)
{
    Analysis analysis = request->analysis;
    analysis.style = style;
    analysis.width = terminal_width(stdout);
    bool has_view = request->graph || request->input.base != NULL || request->neighbors != NULL;
    if (!has_view || style == ANALYSIS_MARKDOWN) {
        analysis_write(&analysis, out);
    }
    if (request->input.base != NULL) {
        analysis_write_diff(&analysis, base_of(request), out);
    }
    if (request->neighbors != NULL) {
        analysis_write_neighbors(&analysis, request->neighbors, out);
    }
    if (request->graph) {
        analysis_write_graph(&analysis, out);
    }
}

static bool save_markdown(const Request *request, const char *path, GError **error)
{
    g_autoptr(GString) out = g_string_new("# Profile of ");
    markdown_append_text(out, g_str_equal(path, "-") ? "standard input" : path);
    g_string_append_c(out, '\n');
    write_views(request, ANALYSIS_MARKDOWN, out);
    return files_write_output(request->output, out, error);
}

static bool report(const Request *request, const char *path, GError **error)
{
    if (request->output != NULL && !save_markdown(request, path, error)) {
        return false;
    }
    g_autoptr(GString) out = g_string_new(NULL);
    if (request->json) {
        AnalysisViews views = {request->graph, base_of(request), request->neighbors};
        analysis_write_json(&request->analysis, &views, out);
    } else if (g_strcmp0(request->output, "-") != 0) {
        write_views(request, ANALYSIS_TEXT, out);
    }
    fputs(out->str, stdout);
    if (request->output != NULL && !g_str_equal(request->output, "-")) {
        log_info("Wrote %s", request->output);
    }
    return true;
}

static bool analyze_run(Invocation *invocation, GError **error)
{
    g_auto(Request) request = {0};
    const GOptionEntry options[] = {
        PROFILE_INPUT_OPTIONS(&request.input),
        OPTION_TEXT("top", &request.top, "Functions in each list; 0 for all (20)", "N"),
        OPTION_TEXT("sort", &request.sort, "By self, total, calls or samples (self)", "KEY"),
        OPTION_TEXT("by", &request.by, "One list for each role, thread or process, or all (role)",
                    "GROUP"),
        OPTION_FLAG("graph", &request.graph, "Show the call graph and its critical path"),
        OPTION_TEXT("function", &request.function, "Show this function's callers and callees",
                    "NAME"),
        OPTION_TEXT("samples", &request.samples_path,
                    "Set `perf script` output of the uninstrumented build beside the trace", "F"),
        OPTION_TEXT("transactions", &request.transactions,
                    "Transactions in the run, to show the cost of each", "N"),
        OPTION_TEXT("output", &request.output, "Also write the report as Markdown", "F.md"),
        OPTION_JSON(&request.json),
        {0},
    };
    if (!command_parse(invocation, options, 1, 1, error)) {
        return false;
    }
    const char *path = invocation->arguments[0];
    return parse_choices(&request, error) && parse_numbers(&request, error) &&
           check_output(&request, path, error) && load(&request, path, error) &&
           report(&request, path, error);
}

const Command analyze_command = {
    .name = "analyze",
    .operands = "INPUT",
    .summary = "Show where the time goes in a uftrace recording or another profile",
    .examples = "  perfctl analyze uftrace.data\n"
                "  perfctl analyze uftrace.data --role worker --graph\n"
                "  perfctl analyze uftrace.data --function Host::call\n"
                "  perfctl analyze after.data --diff before.data\n"
                "  perf script | perfctl analyze uftrace.data --samples -\n",
    .run = analyze_run,
};
