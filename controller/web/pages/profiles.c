#include "store/documents.h"
#include "web/pages/pages.h"
#include "web/parts/chart.h"
#include "web/parts/parts.h"

#define BUCKETS 60

enum {
    HEIGHT = 220
};

static void add_bucket_times(Arena *arena, const json_t *profiles, const Period *period)
{
    const int64_t span_us = period->until_us - period->since_us;
    FOR_EACH_ROW (bucket, json_object_get(profiles, "buckets")) {
        const int64_t index = (int64_t)json_get_figure(bucket, "bucket");
        const char *since = period_time(arena, period->since_us + span_us * index / BUCKETS);
        const char *until = period_time(arena, period->since_us + span_us * (index + 1) / BUCKETS);
        json_object_update_new((json_t *)bucket,
                               json_pack("{ss ss}", "since", since, "until", until));
    }
}

json_t *profiles_page_load(Visit *visit, GError **error)
{
    Period period;
    if (!period_parse(visit, &period, error)) {
        return NULL;
    }
    const char *since = period_time(visit->arena, period.since_us);
    const char *until = period_time(visit->arena, period.until_us);
    g_autoptr(Txn) txn = pool_begin(visit->pool);
    json_t *profiles = pages_load(txn, visit->arena, PAGE_PROFILES, period.labels, since, until,
                                  G_STRINGIFY(BUCKETS));
    if (!txn_commit(txn, error)) {
        return NULL;
    }
    add_bucket_times(visit->arena, profiles, &period);
    json_object_update_new(
        profiles, json_pack("{ss ss s{so ss? ss?}}", "since", since, "until", until, "filter",
                            "labels", json_loads(period.labels, 0, NULL), "since",
                            visit_text(visit, "since"), "until", visit_text(visit, "until")));
    return profiles;
}

/* A choice of profiles, as the query of a link. */
typedef struct {
    const json_t *labels;
    const char *toggled; /* KEY=VALUE to add to those, or to take out; may be NULL */
    const char *since, *until;
} Choice;

static const char *query_of(const Page *page, Choice choice)
{
    GString *query = g_string_new(NULL);
    g_string_printf(query, "?since=%s", page_escape_url(page, choice.since));
    if (*choice.until != '\0') {
        g_string_append_printf(query, "&until=%s", page_escape_url(page, choice.until));
    }
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach((json_t *)choice.labels, key, value)
    {
        const char *label = arena_printf(page->arena, "%s=%s", key, json_string_value(value));
        if (g_strcmp0(label, choice.toggled) == 0) {
            choice.toggled = NULL;
        } else {
            g_string_append_printf(query, "&label=%s", page_escape_url(page, label));
        }
    }
    if (choice.toggled != NULL) {
        g_string_append_printf(query, "&label=%s", page_escape_url(page, choice.toggled));
    }
    return arena_keep(page->arena, g_string_free(query, FALSE), g_free);
}

static void write_label_form(Page *page, Choice current)
{
    html_add(page,
             "<form class=\"filters\" action=\"/profiles\">"
             "<input type=\"hidden\" name=\"since\" value=\"%s\">"
             "<input type=\"hidden\" name=\"until\" value=\"%s\">",
             current.since, current.until);
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach((json_t *)current.labels, key, value)
    {
        html_add(page, "<input type=\"hidden\" name=\"label\" value=\"%s=%s\">", key,
                 json_string_value(value));
    }
    html_add(page,
             "<input id=\"label\" name=\"label\" aria-label=\"Label\" placeholder=\"service=api\" "
             "pattern=\".+=.+\" title=\"KEY=VALUE\" required><button>Add label</button></form>");
}

static void write_head(Page *page, Choice current)
{
    static const char *const spans[][2] = {
        {"15m", "15 minutes"}, {"1h", "Hour"}, {"6h", "6 hours"}, {"24h", "Day"}, {"168h", "Week"}};
    html_section(page, "head", "head split", NULL, NULL);
    html_add(page, "<h1>Profiles</h1>");
    write_label_form(page, current);
    html_add(page, "<nav class=\"tabs\" aria-label=\"Time range\">");
    for (size_t i = 0; i < G_N_ELEMENTS(spans); i++) {
        const bool is_current = g_str_equal(current.since, spans[i][0]) && *current.until == '\0';
        html_add(page, "<a href=\"/profiles%s\" aria-current=\"%s\">%s</a>",
                 query_of(page, (Choice){current.labels, NULL, spans[i][0], ""}),
                 is_current ? "true" : "false", spans[i][1]);
    }
    html_add(page, "</nav>");
}

static void write_label(Page *page, Choice choice, const char *label, bool is_chosen)
{
    choice.toggled = label;
    html_add(page, "<a href=\"/profiles%s\" aria-current=\"%s\">%s</a>", query_of(page, choice),
             is_chosen ? "true" : "false", label);
}

static void write_labels(Page *page, const json_t *profiles, Choice current)
{
    html_section(page, "labels", "", NULL, NULL);
    html_add(page, "<nav class=\"tabs chips\" aria-label=\"Labels\">");
    GPtrArray *chosen = arena_list(page->arena);
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach((json_t *)current.labels, key, value)
    {
        char *label = arena_printf(page->arena, "%s=%s", key, json_string_value(value));
        g_ptr_array_add(chosen, label);
        write_label(page, current, label, true);
    }
    FOR_EACH_ROW (known, json_object_get(profiles, "known_labels")) {
        if (!g_ptr_array_find_with_equal_func(chosen, json_string_value(known), g_str_equal,
                                              NULL)) {
            write_label(page, current, json_string_value(known), false);
        }
    }
    html_add(page, "</nav>");
}

static void draw_bucket(const Chart *chart, const json_t *bucket, Choice choice)
{
    const Page *page = chart->page;
    choice.since = row_text(bucket, "since");
    choice.until = row_text(bucket, "until");
    const Mark mark = {
        .x = (json_get_figure(bucket, "bucket") + 0.5) / BUCKETS,
        .y = json_get_figure(bucket, "cores"),
        .bar_width = 1.0 / BUCKETS,
        .class = "after",
        .tip = arena_printf(
            page->arena, "%.2f cores\nfrom %.10s %.8s UTC\n%s", json_get_figure(bucket, "cores"),
            choice.since, choice.since + sizeof "2026-03-01",
            wording_count((uint64_t)json_get_figure(bucket, "samples"), "sample", "samples").text),
        .link = arena_printf(page->arena, "/profiles%s", query_of(page, choice)),
    };
    chart_mark(chart, &mark);
}

static void write_timeline(Page *page, const json_t *profiles, Choice current)
{
    const json_t *buckets = json_object_get(profiles, "buckets");
    Range range = {0, 0};
    FOR_EACH_ROW (bucket, buckets) {
        range_include(&range, json_get_figure(bucket, "cores"));
    }
    html_section(page, "timeline", "card", "CPU over time",
                 "Cores in use by one process, on average. Choose a bar to look closer.");
    const Chart chart = chart_begin(page, "Cores in use over time", range, AXIS_NUMBER, HEIGHT);
    FOR_EACH_ROW (bucket, buckets) {
        draw_bucket(&chart, bucket, current);
    }
    chart_end(&chart);
    html_add(page, "<p class=\"ends note\">");
    html_time(page, json_get_text(profiles, "since"));
    html_time(page, json_get_text(profiles, "until"));
    html_add(page, "</p>");
}

static void write_nothing(Page *page, const json_t *profiles)
{
    const char *latest = json_get_text(profiles, "latest_at");
    html_section(page, "timeline", "card", NULL, NULL);
    html_empty(page, latest != NULL ? "No profiles fit this choice" : "No continuous profiles yet",
               "Sample a running service at a low rate. A profile arrives with each interval.",
               "perfctl profile --continuous --pid N --label service=api");
    if (latest != NULL) {
        html_add(page,
                 "<p class=\"note\"><a href=\"/profiles?since=%s\">The latest of all</a> is from ",
                 page_escape_url(page, latest));
        html_time(page, latest);
        html_add(page, ".</p>");
    }
}

void profiles_page_write(Page *page, const json_t *profiles)
{
    const json_t *filter = json_object_get(profiles, "filter");
    const char *until = row_text(filter, "until");
    const Choice current = {
        .labels = json_object_get(filter, "labels"),
        .since = json_get_text(filter, "since") ?: (*until != '\0' ? "" : "1h"),
        .until = until,
    };
    page->title = "Profiles";
    write_head(page, current);
    write_labels(page, profiles, current);
    if (json_array_size(json_object_get(profiles, "buckets")) == 0) {
        write_nothing(page, profiles);
        return;
    }
    write_timeline(page, profiles, current);
    const char *address =
        arena_printf(page->arena, "/profiles/flame.svg%s", query_of(page, current));
    const FlameView views[] = {
        {"This period", address},
        {"Against the period before", arena_printf(page->arena, "%s&diff=1", address)},
    };
    parts_flames(page, views, G_N_ELEMENTS(views), NULL);
    /* An open page draws again when its section changes. */
    html_add(page, "<p hidden>%s</p>", row_text(profiles, "edition"));
}
