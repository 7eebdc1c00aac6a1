/* The hottest functions of a revision, with each line's share. */
#include "profile/analysis/summary.h"
#include "profile/formats/packed.h"
#include "profile/names.h"
#include "profile/threads.h"
#include "project/proposer/excerpt.h"
#include "report/listing.h"
#include "store/documents.h"
#include "store/fleet/results.h"
#include "store/session/profiles.h"
#include "store/session/sessions.h"
#include "web/pages/pages.h"

#include <float.h>
#include <math.h>

enum {
    FUNCTIONS_SHOWN = 8,
    HEAT_LEVELS = 3,
};

static const double LEAST_SHARE_SHOWN = 0.005;

static json_t *listing_as_json(const Listing *listing)
{
    json_t *lines = json_array();
    for (unsigned i = 0; i < listing->rows->len; i++) {
        const ListingRow *row = &g_array_index(listing->rows, ListingRow, i);
        json_array_append_new(lines, json_pack("{sI so so so}", "line", (json_int_t)row->number,
                                               "text", json_text(row->text), "self_pct",
                                               json_figure(100 * row->self), "total_pct",
                                               json_figure(100 * row->total)));
    }
    return json_pack("{so so}", "file", json_text(listing->file), "lines", lines);
}

/* Those with most time in themselves and in the libraries that they call. */
static json_t *list_functions(const Visit *visit, const Profile *samples, SourceFiles *files)
{
    const char *wanted = visit_text(visit, "function");
    const HotLines *lines = hot_lines_new(visit->arena, samples, NULL, NAMING_NORMALIZED);
    Profile charged = *samples;
    charged.charges_callers = true;
    g_autoptr(GPtrArray) threads = threads_all(samples);
    g_autoptr(Summary) summary = summary_new(&charged, threads, NULL);
    json_t *functions = json_array();
    for (unsigned i = 0;
         i < summary->functions->len && json_array_size(functions) < FUNCTIONS_SHOWN; i++) {
        const FunctionSummary *row = summary->functions->pdata[i];
        if (hot_lines_of(lines, row->function) == NULL ||
            (wanted != NULL ? !name_matches(wanted, row->name)
                            : row->self < LEAST_SHARE_SHOWN * summary->active)) {
            continue;
        }
        const GPtrArray *listings = listings_of(visit->arena, files, lines, row->function);
        json_t *parts = json_array();
        for (unsigned j = 0; j < listings->len; j++) {
            json_array_append_new(parts, listing_as_json(listings->pdata[j]));
        }
        json_array_append_new(
            functions, json_pack("{so so so so}", "name", json_text(row->name), "self_pct",
                                 json_figure(100 * row->self / summary->active), "total_pct",
                                 json_figure(100 * row->total / summary->active), "files", parts));
    }
    return functions;
}

static bool add_functions(const Visit *visit, const SessionSetup *setup, const char *blob,
                          json_t *document, GError **error)
{
    Arena *arena = visit->arena;
    g_autoptr(GBytes) bytes = blob_store_get_bytes(visit->blobs, blob, G_MAXINT32, error);
    g_autoptr(Profile) samples = bytes != NULL ? profile_unpack(bytes, error) : NULL;
    if (samples == NULL) {
        return false;
    }
    /* A session whose files were cleared away still has its figures. */
    g_autoptr(Mirror) mirror = mirror_open(
        arena_printf(arena, "%s/" SESSIONS_FOLDER "/%s/" SESSION_MIRROR, visit->folder, setup->id),
        setup->baseline_commit, NULL);
    CommitFiles commit = {mirror, row_text(document, "commit"), setup->config->folder};
    SourceFiles *files =
        mirror != NULL ? source_files_new(arena, commit_files_read, &commit) : NULL;
    json_object_set_new(document, "functions", list_functions(visit, samples, files));
    return true;
}

json_t *source_page_load(Visit *visit, GError **error)
{
    uint64_t asked = UINT64_MAX;
    if (!visit_number(visit, "revision", 0, INT32_MAX, &asked, error)) {
        return NULL;
    }
    g_autoptr(Txn) txn = pool_begin(visit->pool);
    const char *id = load_session_id(visit, txn);
    const SessionSetup *setup = sessions_setup(txn, visit->arena, id);
    json_t *document =
        pages_load(txn, visit->arena, PAGE_SOURCE, id, visit_text(visit, "revision"));
    const json_t *revision = json_object_get(document, "revision");
    const Pb__TaskResult *result =
        json_is_integer(revision)
            ? results_find(txn, visit->arena, id, (int)json_integer_value(revision), PURPOSE_TRACE,
                           MAIN_WORKLOAD)
            : NULL;
    if (!txn_commit(txn, error)) {
        return NULL;
    }
    g_clear_pointer(&txn, txn_free);
    const Pb__KindProfile *samples = profiles_find(result, &cpu_kind);
    return samples == NULL || add_functions(visit, setup, samples->views[0], document, error)
               ? document
               : NULL;
}

/* Against the function's hottest line. */
static int heat_of(const json_t *line, double hottest)
{
    return (int)round(HEAT_LEVELS * sqrt(json_get_figure(line, "total_pct") / hottest));
}

static void write_file(Page *page, const json_t *file)
{
    const json_t *lines = json_object_get(file, "lines");
    double hottest = DBL_MIN;
    FOR_EACH_ROW (line, lines) {
        hottest = fmax(hottest, json_get_figure(line, "total_pct"));
    }
    html_add(page,
             "<div class=\"scroll\" tabindex=\"0\"><table class=\"diff source\"><thead><tr><th "
             "scope=\"col\">Self</th><th scope=\"col\">Total</th><th scope=\"col\">Line</th><th "
             "scope=\"col\">%s</th></tr></thead><tbody>",
             row_text(file, "file"));
    double next = NAN;
    FOR_EACH_ROW (line, lines) {
        const double number = json_get_figure(line, "line");
        if (number > next) {
            html_add(page, "<tr class=\"hunk\"><td></td><td></td><td>&#8942;</td><td></td></tr>");
        }
        html_add(page, "<tr class=\"heat%d\"><td>%s</td><td>%s</td><td>%.0f</td><td>%s</td></tr>",
                 heat_of(line, hottest),
                 listing_share(json_get_figure(line, "self_pct") / 100).text,
                 listing_share(json_get_figure(line, "total_pct") / 100).text, number,
                 row_text(line, "text"));
        next = number + 1;
    }
    html_add(page, "</tbody></table></div>");
}

void source_page_write(Page *page, const json_t *document)
{
    const char *session = row_text(document, "session");
    const json_t *functions = json_object_get(document, "functions");
    page->title = "Hottest lines";
    html_section(page, "head", "head", NULL, NULL);
    html_add(page, "<a class=\"back\" href=\"/sessions/%s\">%s <code>%s</code></a><h1>%s</h1>",
             session, row_text(document, "project"), session, page->title);
    if (json_array_size(functions) == 0) {
        html_section(page, "nothing", "card", NULL, NULL);
        html_empty(page, "No lines",
                   json_get_text(document, "commit") != NULL
                       ? "The samples have no source lines to show here."
                       : "This commit has no profile, or none yet.",
                   NULL);
        return;
    }
    html_add(page,
             "<p class=\"note\">Shares of the CPU time of commit <code>%.12s</code>. Self is in "
             "the line's own code, and Total includes what it calls.</p>",
             row_text(document, "commit"));
    FOR_EACH_ROW (function, functions) {
        html_section(
            page, arena_printf(page->arena, "function-%zu", function_index), "card",
            row_text(function, "name"),
            arena_printf(
                page->arena, "%.1f%% in itself and in libraries, %.1f%% with all that it calls.",
                json_get_figure(function, "self_pct"), json_get_figure(function, "total_pct")));
        FOR_EACH_ROW (file, json_object_get(function, "files")) {
            write_file(page, file);
        }
    }
}
