#include "cli/options/analyze_flags.h"

#include "base/command/choice.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text/terminal.h"
#include "base/text/units.h"
#include "report/table.h"

#include <sys/stat.h>

#define DEFAULT_TOP 20
#define LARGEST_SOURCE ((size_t)64 << 20)

static bool parse_choices(AnalyzeFlags *flags, GError **error)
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
    if (!choice_read("--sort", flags->sort, orders, &order, error) ||
        !choice_read("--by", flags->by, groupings, &grouping, error)) {
        return false;
    }
    flags->analysis.summary.order = order;
    flags->analysis.grouping = grouping;
    return true;
}

static bool parse_numbers(AnalyzeFlags *flags, GError **error)
{
    uint64_t top = DEFAULT_TOP;
    if (!option_read("--top", flags->top, units_parse_count, &top, error) ||
        !option_read("--transactions", flags->transactions, units_parse_number,
                     &flags->analysis.transactions, error)) {
        return false;
    }
    flags->analysis.top = top;
    return flags->transactions == NULL || flags->analysis.transactions > 0 ||
           error_set(error, ERROR_INPUT, "--transactions must be above 0");
}

bool analyze_flags_check(AnalyzeFlags *flags, GError **error)
{
    if (flags->json && g_strcmp0(flags->output, "-") == 0) {
        return error_set(error, ERROR_INPUT, "--json and --output - cannot share stdout");
    }
    return parse_choices(flags, error) && parse_numbers(flags, error);
}

/* On a terminal, a view that was asked for stands alone. A document has the overview too. */
static void write_views(const AnalyzeFlags *flags, Analysis analysis, const AnalysisViews *views,
                        AnalysisStyle style, GString *out)
{
    analysis.style = style;
    analysis.width = terminal_width(stdout);
    bool has_view = views->graph || views->base.profile != NULL || views->neighbors != NULL;
    if (!has_view || style == ANALYSIS_MARKDOWN) {
        for (size_t i = 0; i < flags->findings_count; i++) {
            analysis_write_findings(&analysis, &flags->findings[i], out);
        }
        analysis_write(&analysis, out);
    }
    if (views->base.profile != NULL) {
        analysis_write_diff(&analysis, views->base, out);
    }
    if (views->neighbors != NULL) {
        analysis_write_neighbors(&analysis, views->neighbors, out);
    }
    if (views->graph) {
        analysis_write_graph(&analysis, out);
    }
}

static bool report(const AnalyzeFlags *flags, const Analysis *analysis, const AnalysisViews *views,
                   const char *title, GError **error)
{
    if (flags->output != NULL) {
        g_autoptr(GString) markdown = g_string_new("# Profile of ");
        markdown_append_text(markdown, title);
        write_views(flags, *analysis, views, ANALYSIS_MARKDOWN, g_string_append_c(markdown, '\n'));
        if (!files_write_output(flags->output, markdown, error)) {
            return false;
        }
    }
    g_autoptr(GString) out = g_string_new(NULL);
    if (flags->json) {
        analysis_write_json(analysis, views, out);
        fputs(out->str, stdout);
    } else if (g_strcmp0(flags->output, "-") != 0) {
        write_views(flags, *analysis, views, ANALYSIS_TEXT, out);
        terminal_print(out->str);
    }
    if (flags->output != NULL && !g_str_equal(flags->output, "-")) {
        log_info("Wrote %s", flags->output);
    }
    return true;
}

/* `title` is the profile's path, if it is a file. */
static char *read_source(void *title, const char *file)
{
    struct stat source, profile;
    if (stat(file, &source) != 0 || !S_ISREG(source.st_mode)) {
        return NULL;
    }
    if (stat(title, &profile) == 0 && source.st_mtime > profile.st_mtime) {
        log_warning("%s is newer than the profile, so its lines may have moved", file);
    }
    g_autoptr(GBytes) text = files_read(file, LARGEST_SOURCE, NULL);
    return text != NULL ? g_strdup(g_bytes_get_data(text, NULL)) : NULL;
}

bool analyze_flags_report(const AnalyzeFlags *flags, const ProfileInput *input, GError **error)
{
    if (input->base != NULL && input->base->unit != input->profile->unit) {
        return error_set(error, ERROR_INPUT, "%s is in %s and %s in %s, so they cannot be compared",
                         input->base_path, profile_unit_name(input->base->unit), input->title,
                         profile_unit_name(input->profile->unit));
    }
    g_autoptr(Neighbors) neighbors = NULL;
    if (flags->function != NULL &&
        !(neighbors = neighbors_new(input->profile, input->threads, flags->function, error))) {
        return false;
    }
    Analysis analysis = flags->analysis;
    analysis.profile = input->profile;
    analysis.threads = input->threads;
    analysis.summary.categories = input->categories;
    analysis.files = source_files_new(input->arena, read_source, (char *)input->title);
    analysis.summary.samples = flags->samples;
    const AnalysisViews views = {
        flags->graph, {input->base, input->base_threads}, neighbors, flags->extra};
    return report(flags, &analysis, &views, input->title, error);
}
