#include "web/routes.h"

#include "base/log.h"
#include "web/flames.h"
#include "web/pages/pages.h"
#include "web/parts/layout.h"
#include "web/served/served.h"

#include <microhttpd.h>
#include <string.h>

#define HTML "text/html; charset=utf-8"
#define TEXT "text/plain; charset=utf-8"
#define JSON "application/json"
#define SVG "image/svg+xml"
#define API "/api"

/* In a pattern, * stands for one part of the path, and # for one of digits. */
typedef struct {
    const char *pattern;
    const char *tab;
    json_t *(*load)(Visit *visit, GError **error);
    void (*write)(Page *page, const json_t *document);
} PageRoute;

/* Each is also served as JSON, under API. */
static const PageRoute PAGES[] = {
    {"/", "/", sessions_page_load, sessions_page_write},
    {"/sessions", "/", sessions_page_load, sessions_page_write},
    {"/sessions/*", "/", session_page_load, session_page_write},
    {"/sessions/*/hypotheses/#", "/", hypothesis_page_load, hypothesis_page_write},
    {"/sessions/*/source", "/", source_page_load, source_page_write},
    {"/history", "/history", history_page_load, history_page_write},
    {"/profiles", "/profiles", profiles_page_load, profiles_page_write},
    {"/fleet", "/fleet", fleet_page_load, fleet_page_write},
};

typedef struct {
    const char *pattern;
    const char *type; /* NULL: by the name's ending */
    bool (*serve)(Visit *visit, GString *out, GError **error);
} FileRoute;

static const FileRoute FILES[] = {
    {"/sessions/*/flame.svg", SVG, flames_serve_revision},
    {"/sessions/*/report.html", HTML, serve_report},
    {"/sessions/*/artifacts/*", NULL, serve_artifact},
    {"/tasks/#/log", TEXT, serve_log},
    {"/profiles/flame.svg", SVG, flames_serve_period},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", serve_metrics},
};

static const struct {
    const char *name, *type;
} ASSETS[] = {
    {"dashboard.css", "text/css; charset=utf-8"},
    {"dashboard.js", "text/javascript; charset=utf-8"},
    {"live.js", "text/javascript; charset=utf-8"},
    {"icon.svg", SVG},
};

static bool is_number(const char *text)
{
    return g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, NULL, NULL);
}

/* Sets the visit's operands if the path fits. */
static bool match(Visit *visit, const char *pattern, const char *path)
{
    g_auto(GStrv) wanted = g_strsplit(pattern, "/", -1);
    g_auto(GStrv) given = g_strsplit(path, "/", -1);
    if (g_strv_length(wanted) != g_strv_length(given)) {
        return false;
    }
    GPtrArray *operands = arena_list(visit->arena);
    for (size_t i = 0; wanted[i] != NULL; i++) {
        if (*wanted[i] == '*' ? *given[i] != '\0' : *wanted[i] == '#' && is_number(given[i])) {
            g_ptr_array_add(operands, arena_text(visit->arena, given[i]));
        } else if (*wanted[i] == '#' || !g_str_equal(wanted[i], given[i])) {
            return false;
        }
    }
    visit->operands = (const char *const *)operands->pdata;
    return true;
}

static bool is_api(const char *path)
{
    return g_str_has_prefix(path, API "/");
}

static const PageRoute *find_page(Visit *visit, const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(PAGES); i++) {
        if (match(visit, PAGES[i].pattern, path + (is_api(path) ? strlen(API) : 0))) {
            return &PAGES[i];
        }
    }
    return NULL;
}

static const FileRoute *find_file(Visit *visit, const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(FILES); i++) {
        if (match(visit, FILES[i].pattern, path)) {
            return &FILES[i];
        }
    }
    return NULL;
}

bool routes_is_page(const char *path)
{
    g_autoptr(Arena) arena = arena_new();
    return find_page(&(Visit){.arena = arena}, path) != NULL;
}

static void begin_answer(Answer *answer, unsigned status, const char *type)
{
    *answer = (Answer){status, type, LAYOUT_POLICY, g_string_truncate(answer->body, 0)};
}

void routes_refuse(Arena *arena, const char *path, unsigned status, const char *message,
                   Answer *answer)
{
    if (is_api(path)) {
        g_autoptr(json_t) document = json_pack("{so}", "error", json_text(message));
        begin_answer(answer, status, JSON);
        json_append(answer->body, document);
    } else if (find_file(&(Visit){.arena = arena}, path) != NULL || g_str_equal(path, "/healthz")) {
        begin_answer(answer, status, TEXT);
        answer->policy =
            "default-src 'none'; frame-ancestors 'self'"; /* for a flame graph's frame */
        g_string_append_printf(answer->body, "%s\n", message);
    } else {
        g_autoptr(GString) body = g_string_new(NULL);
        Page page = {.out = body, .arena = arena, .title = MHD_get_reason_phrase_for(status)};
        char *sentence = arena_printf(arena, "%s.", message);
        *sentence = g_ascii_toupper(*sentence);
        html_section(&page, "error", "card", NULL, NULL);
        html_empty(&page, page.title, sentence, NULL);
        begin_answer(answer, status, HTML);
        const bool is_let_in = status != MHD_HTTP_UNAUTHORIZED && status != MHD_HTTP_FORBIDDEN;
        layout_write_page(&page, is_let_in ? "" : NULL, NULL, answer->body);
    }
}

static void refuse_for(const Visit *visit, const char *path, const GError *error, Answer *answer)
{
    unsigned status = MHD_HTTP_INTERNAL_SERVER_ERROR;
    if (error_kind(error) == ERROR_INPUT) {
        status = visit->is_malformed ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_NOT_FOUND;
    } else if (error_may_pass(error)) {
        status = MHD_HTTP_SERVICE_UNAVAILABLE;
    } else {
        log_warning("dashboard: %s: %s", path, error->message);
    }
    routes_refuse(visit->arena, path, status, error->message, answer);
}

/* Whoever asks has no token, so the cause, which may name the database, goes to the log. */
static void answer_health(Visit *visit, const char *path, Answer *answer)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Txn) txn = pool_begin(visit->pool);
    if (txn_commit(txn, &error)) {
        begin_answer(answer, MHD_HTTP_OK, TEXT);
        g_string_append(answer->body, "ok\n");
    } else {
        log_debug("dashboard: %s", error->message);
        routes_refuse(visit->arena, path, MHD_HTTP_SERVICE_UNAVAILABLE,
                      "the database does not answer", answer);
    }
}

bool routes_answer_public(Visit *visit, const char *path, Answer *answer)
{
    if (g_str_equal(path, "/healthz")) {
        answer_health(visit, path, answer);
        return true;
    }
    for (size_t i = 0; match(visit, "/static/*", path) && i < G_N_ELEMENTS(ASSETS); i++) {
        if (g_str_equal(visit->operands[0], ASSETS[i].name)) {
            begin_answer(answer, MHD_HTTP_OK, ASSETS[i].type);
            g_string_append(answer->body, layout_asset(ASSETS[i].name));
            return true;
        }
    }
    return false;
}

static bool answer_page(Visit *visit, const PageRoute *route, bool as_json, const char *edition,
                        Answer *answer, GError **error)
{
    const json_t *document = route->load(visit, error);
    if (document == NULL) {
        return false;
    }
    begin_answer(answer, MHD_HTTP_OK, as_json ? JSON : HTML);
    if (as_json) {
        json_append(answer->body, document);
        return true;
    }
    g_autoptr(GString) body = g_string_new(NULL);
    Page page = {.out = body, .arena = visit->arena};
    route->write(&page, document);
    layout_write_page(&page, route->tab, edition, answer->body);
    return true;
}

static const char *type_by_name(const char *name)
{
    if (g_str_has_suffix(name, ".svg")) {
        return SVG;
    }
    return g_regex_match_simple("\\.(md|txt|log|folded)$", name, 0, 0) ? TEXT
                                                                       : "application/octet-stream";
}

static bool answer_file(Visit *visit, const FileRoute *route, const char *path, Answer *answer,
                        GError **error)
{
    begin_answer(answer, MHD_HTTP_OK, route->type ?: type_by_name(path));
    answer->policy =
        arena_printf(visit->arena, "%s; frame-ancestors 'self'", layout_inline_policy());
    return route->serve(visit, answer->body, error);
}

void routes_answer(Visit *visit, const char *path, const char *edition, Answer *answer)
{
    g_autoptr(GError) error = NULL;
    const PageRoute *page = find_page(visit, path);
    const FileRoute *file = page == NULL ? find_file(visit, path) : NULL;
    if (page != NULL) {
        answer_page(visit, page, is_api(path), edition, answer, &error);
    } else if (file != NULL) {
        answer_file(visit, file, path, answer, &error);
    } else {
        error_set(&error, ERROR_INPUT, "there is nothing at %s", path);
    }
    if (error != NULL) {
        refuse_for(visit, path, error, answer);
    }
}
