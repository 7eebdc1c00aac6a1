#include "cli/profiling/profile_report.h"

#include "base/log.h"
#include "base/text/terminal.h"
#include "base/text/text.h"
#include "capture/counts.h"
#include "capture/findings.h"
#include "profile/threads.h"
#include "report/analysis/analysis.h"
#include "report/table.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LONGEST_COUNTS = 256 << 20,
};

static bool is_stdout(const char *path)
{
    return g_strcmp0(path, "-") == 0;
}

static bool draws_on_stdout(const FlameFlags *flags)
{
    return is_stdout(flags->svg_path) || is_stdout(flags->stacks_path) ||
           is_stdout(flags->pprof_path);
}

bool profile_report_takes_stdout(const ProfileReport *report)
{
    return report->analysis.json || is_stdout(report->analysis.output) ||
           draws_on_stdout(&report->flame);
}

static bool check_writable(const char *path, GError **error)
{
    if (path == NULL || is_stdout(path)) {
        return true;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    errno = EISDIR;
    return (!g_file_test(path, G_FILE_TEST_IS_DIR) &&
            access(g_file_test(path, G_FILE_TEST_EXISTS) ? path : folder, W_OK) == 0) ||
           error_set(error, ERROR_INPUT, "cannot write %s: %s", path, g_strerror(errno));
}

static bool check_stackless(const ProfileReport *report, GError **error)
{
    const ProfileInput *input = &report->input;
    const bool wants_stacks = flame_flags_name_a_file(&report->flame) || report->analysis.graph ||
                              report->analysis.function != NULL || input->base_path != NULL ||
                              input->tids != NULL || input->roles != NULL || input->cost != NULL;
    return !wants_stacks || error_set(error, ERROR_INPUT,
                                      "--kind %s records no stacks to draw, compare or select; use "
                                      "--kind cpu --event NAME for those",
                                      report->kind->name);
}

/* Puts the one that --cost names first. */
static bool choose_views(ProfileReport *report, GError **error)
{
    const char *cost = report->input.cost;
    const CaptureView *views = report->kind->views;
    g_autoptr(GString) known = g_string_new(NULL);
    for (const CaptureView *view = views; view->title != NULL; view++) {
        const bool is_named = cost != NULL && g_strcmp0(cost, view->cost) == 0;
        g_ptr_array_insert(report->views, is_named ? 0 : -1, (CaptureView *)view);
        g_string_append_printf(known, "%s%s", known->len > 0 ? ", " : "", view->cost ?: "");
    }
    const CaptureView *first = report->views->pdata[0];
    if (cost == NULL || g_strcmp0(cost, first->cost) == 0) {
        return true;
    }
    return views->cost != NULL
               ? error_set(error, ERROR_INPUT, "--cost takes one of %s, not '%s'", known->str, cost)
               : error_set(error, ERROR_INPUT, "--kind %s has only one cost; leave out --cost",
                           report->kind->name);
}

bool profile_report_check(ProfileReport *report, GError **error)
{
    const FlameFlags *flame = &report->flame;
    const AnalyzeFlags *analysis = &report->analysis;
    report->profiles = arena_list(report->input.arena);
    report->views = arena_list(report->input.arena);
    if (draws_on_stdout(flame) && (analysis->json || is_stdout(analysis->output))) {
        return error_set(error, ERROR_INPUT,
                         "the report takes stdout, so name a file instead of -");
    }
    const char *base = report->input.base_path;
    if (base != NULL && access(base, R_OK) != 0) {
        return error_set(error, ERROR_INPUT, "--diff: cannot read %s: %s", base, g_strerror(errno));
    }
    return (report->kind->views != NULL ? choose_views(report, error)
                                        : check_stackless(report, error)) &&
           profile_input_check(&report->input, error) &&
           analyze_flags_check(&report->analysis, error) &&
           flame_flags_check(&report->flame, error) && check_writable(flame->svg_path, error) &&
           check_writable(flame->stacks_path, error) && check_writable(flame->pprof_path, error) &&
           check_writable(analysis->output, error);
}

bool profile_report_read(ProfileReport *report, Capture *capture, GError **error)
{
    if (report->kind->views == NULL) {
        g_autofree char *text = files_read_text(capture->raw, LONGEST_COUNTS, error);
        report->counts = text != NULL ? counts_parse(capture->arena, text, error) : NULL;
        return report->counts != NULL;
    }
    for (unsigned i = 0; i < report->views->len; i++) {
        const ProfileOptions options = {.cost =
                                            ((const CaptureView *)report->views->pdata[i])->cost,
                                        .strip_prefixes = (const char *const[]){".", NULL}};
        Profile *profile = report->kind->read(capture, &options, error);
        if (profile == NULL) {
            return false;
        }
        g_ptr_array_add(report->profiles,
                        arena_keep(report->input.arena, profile, (GDestroyNotify)profile_free));
    }
    return true;
}

static json_t *describe_capture(const ProfileReport *report, const Capture *capture,
                                const char *kept)
{
    static const char *const ends[] = {
        [CAPTURE_SUBJECT_ENDED] = "exited",    [CAPTURE_TIME_UP] = "duration",
        [CAPTURE_INTERRUPTED] = "interrupted", [CAPTURE_TOO_LARGE] = "size",
        [CAPTURE_DEADLOCKED] = "deadlock",
    };
    const int status =
        WIFEXITED(capture->status) ? WEXITSTATUS(capture->status) : 128 + WTERMSIG(capture->status);
    return json_pack("{ss so sI so so so so so}", "kind", report->kind->name, "method",
                     json_text(capture->method), "duration_ns", (json_int_t)capture->wall_ns,
                     "ended", json_text(ends[capture->end]), "exit_status",
                     capture->has_status ? json_integer(status) : json_null(), "deadlock",
                     json_text(capture->deadlock), "kept", json_text(kept), "notes",
                     json_texts(capture->notes));
}

static bool write_counts(const ProfileReport *report, Arena *arena, json_t *document,
                         GError **error)
{
    const GArray *readings = counts_interpret(arena, report->counts);
    const char *output = report->analysis.output;
    g_autoptr(GString) out = g_string_new(NULL);
    if (report->analysis.json) {
        counts_add_json(report->counts, readings, document);
        json_append(out, document);
        fputs(out->str, stdout);
    } else if (!is_stdout(output)) {
        counts_write(report->counts, readings, ANALYSIS_TEXT, out);
        terminal_print(out->str);
    }
    g_string_assign(out, "# Counters of ");
    markdown_append_text(out, report->title);
    counts_write(report->counts, readings, ANALYSIS_MARKDOWN, g_string_append_c(out, '\n'));
    return output == NULL || files_write_output(output, out, error);
}

static void add_findings_json(const AnalysisFindings *list, size_t top, json_t *rows)
{
    for (unsigned i = 0; i < list->findings->len && (top == 0 || i < top); i++) {
        const Finding *finding = &g_array_index(list->findings, Finding, i);
        json_array_append_new(
            rows,
            json_pack("{so so so sb ss sI so si so}", "function", json_text(finding->function),
                      "location", json_text(finding->location), "cause", json_text(finding->cause),
                      "stall", finding->is_stall, "unit", profile_unit_name(list->profile->unit),
                      "weight", (json_int_t)finding->weight, "share_pct",
                      json_figure(100 * finding->share), "threads", (int)finding->threads, "stack",
                      json_text(finding->stack)));
    }
}

/* The input's choice of threads applies to the first view. */
static const GArray *explain(const ProfileReport *report, Arena *arena, json_t *document)
{
    GArray *lists = arena_vector(arena, sizeof(AnalysisFindings));
    json_t *rows = json_array();
    for (unsigned i = 0; i < report->views->len && report->kind->explain != NULL; i++) {
        const Profile *profile = report->profiles->pdata[i];
        g_autoptr(GPtrArray) threads =
            i == 0 ? g_ptr_array_ref(report->input.threads) : threads_all(profile);
        const AnalysisFindings list = {((const CaptureView *)report->views->pdata[i])->title,
                                       profile, report->kind->explain(arena, profile, threads)};
        g_array_append_val(lists, list);
        add_findings_json(&list, report->analysis.analysis.top, rows);
    }
    json_object_set_new(document, "findings", rows);
    return lists;
}

/* "heap.svg" and "peak" give "heap-peak.svg". NULL for what is no regular file, such as stdout. */
static char *path_beside(Arena *arena, const char *path, const char *cost)
{
    if (path == NULL || is_stdout(path) || g_str_has_prefix(path, "/dev/") ||
        !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        return NULL;
    }
    const char *name = strrchr(path, '/') ?: path;
    const char *extension = strrchr(name, '.') ?: strchr(name, '\0');
    return arena_printf(arena, "%.*s-%s%s", (int)(extension - path), path, cost, extension);
}

static bool draw_beside(const ProfileReport *report, Arena *arena, unsigned index, GError **error)
{
    const CaptureView *view = report->views->pdata[index];
    ProfileInput input = {.title = report->input.title,
                          .profile = report->profiles->pdata[index],
                          .categories = report->input.categories};
    g_autoptr(GPtrArray) threads = input.threads = threads_all(input.profile);
    FlameFlags flags = report->flame;
    flags.svg_path = path_beside(arena, flags.svg_path, view->cost);
    flags.stacks_path = path_beside(arena, flags.stacks_path, view->cost);
    flags.pprof_path = NULL;
    flags.options.title = flags.title ?: view->title;
    return threads_main(input.profile)->active == 0 || flame_draw(&flags, &input, NULL, error);
}

static bool draw(ProfileReport *report, Arena *arena, GError **error)
{
    report->flame.options.title =
        report->flame.title ?: ((const CaptureView *)report->views->pdata[0])->title;
    bool drawn = flame_draw(&report->flame, &report->input, NULL, error);
    for (unsigned i = 1; drawn && i < report->views->len && report->input.cost == NULL; i++) {
        drawn = draw_beside(report, arena, i, error);
    }
    return drawn;
}

bool profile_report_write(ProfileReport *report, const Capture *capture, const char *kept,
                          GError **error)
{
    g_autoptr(json_t) document = describe_capture(report, capture, kept);
    if (report->counts != NULL) {
        return write_counts(report, capture->arena, document, error);
    }
    if (!profile_input_adopt(&report->input, report->profiles->pdata[0], report->title, error)) {
        return false;
    }
    const GArray *lists = explain(report, capture->arena, document);
    AnalyzeFlags analysis = report->analysis;
    analysis.extra = document;
    analysis.findings = (const AnalysisFindings *)lists->data;
    analysis.findings_count = lists->len;
    if (capture->deadlock != NULL && profile_report_takes_stdout(report)) {
        log_warning("%s", capture->deadlock);
    } else if (capture->deadlock != NULL) {
        g_autofree char *line = text_one_line(capture->deadlock);
        terminal_printf("%s\n\n", line);
    }
    /* Files come first, since a reader of stdout may leave early. A recording cannot be had again,
     * so the report is printed even if they fail. */
    const bool drawn = draw(report, capture->arena, error);
    return (draws_on_stdout(&report->flame) ||
            analyze_flags_report(&analysis, &report->input, drawn ? error : NULL)) &&
           drawn;
}
