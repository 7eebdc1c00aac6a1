#include "web/parts/layout.h"

#include "base/embedded.h"

#include <sodium.h>
#include <string.h>

extern const EmbeddedFile web_files[];
extern const EmbeddedFile report_files[];

static const char LOGO[] =
    "<svg viewBox=\"0 0 24 24\" aria-hidden=\"true\">"
    "<path d=\"M2 20h6v-6h7V8h7\"/><circle cx=\"21\" cy=\"8\" r=\"1.5\"/></svg>";

static const char ICON[] =
    "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'><rect width='24' height='24' "
    "rx='5' fill='#4f46e5'/><path d='M4 18h5v-5.5h5.5V7H20' fill='none' stroke='#fff' "
    "stroke-width='2.5' stroke-linecap='round' stroke-linejoin='round'/></svg>";

const char *layout_asset(const char *name)
{
    return g_str_equal(name, "icon.svg") ? ICON : embedded_text(web_files, name);
}

/* As the browser finds it between the tags: after a line break. */
static void append_hash(GString *policy, const EmbeddedFile *files, const char *name)
{
    g_autofree char *text = g_strconcat("\n", embedded_text(files, name), NULL);
    unsigned char hash[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(hash, (const unsigned char *)text, strlen(text));
    g_autofree char *encoded = g_base64_encode(hash, sizeof hash);
    g_string_append_printf(policy, " 'sha256-%s'", encoded);
}

static void *make_inline_policy(void *unused G_GNUC_UNUSED)
{
    GString *policy = g_string_new("default-src 'none'; base-uri 'none'; form-action 'none'; "
                                   "script-src");
    append_hash(policy, web_files, "dashboard.js");
    append_hash(policy, report_files, "flame/flame.js");
    g_string_append(policy, "; style-src");
    append_hash(policy, web_files, "dashboard.css");
    append_hash(policy, report_files, "flame/flame.css");
    return g_string_free(policy, FALSE);
}

const char *layout_inline_policy(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, make_inline_policy, NULL);
}

static Page begin_document(Page *body, GString *out)
{
    html_end_section(body);
    Page page = {.out = out, .arena = body->arena};
    html_add(&page,
             "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
             "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">"
             "<meta name=\"color-scheme\" content=\"light dark\">"
             "<title>%s &middot; perfctl</title>",
             body->title);
    return page;
}

static void write_tabs(Page *page, const char *current)
{
    static const char *const tabs[][2] = {
        {"/", "Sessions"}, {"/history", "History"}, {"/profiles", "Profiles"}, {"/fleet", "Fleet"}};
    html_add(page, "<nav aria-label=\"Main\">");
    for (size_t i = 0; i < G_N_ELEMENTS(tabs); i++) {
        html_add(page, "<a href=\"%s\" aria-current=\"%s\">%s</a>", tabs[i][0],
                 g_str_equal(tabs[i][0], current) ? "page" : "false", tabs[i][1]);
    }
    html_add(page, "</nav>");
}

void layout_write_page(Page *body, const char *tab, const char *edition, GString *out)
{
    Page page = begin_document(body, out);
    html_add(&page, "<link rel=\"icon\" href=\"/static/icon.svg\">"
                    "<link rel=\"stylesheet\" href=\"/static/dashboard.css\">"
                    "<script defer src=\"/static/dashboard.js\"></script>"
                    "<script defer src=\"/static/live.js\"></script></head>\n<body>"
                    "<a class=\"skip\" href=\"#main\">Skip to the content</a>"
                    "<header><a class=\"brand\" href=\"/\" aria-label=\"perfctl\">");
    g_string_append(out, LOGO);
    html_add(&page, "<span>perfctl</span></a>");
    if (tab != NULL) {
        write_tabs(&page, tab);
    }
    html_add(&page,
             "<span id=\"connection\" role=\"status\"></span></header>\n"
             "<main id=\"main\" tabindex=\"-1\" data-edition=\"%s\">\n",
             edition ?: "");
    g_string_append(out, body->out->str);
    g_string_append(out, "</main></body></html>\n");
}

void layout_write_report(Page *body, GString *out)
{
    Page page = begin_document(body, out);
    html_add(&page, "<meta http-equiv=\"Content-Security-Policy\" content=\"%s\">",
             layout_inline_policy());
    g_string_append_printf(
        out,
        "<style>\n%s</style></head>\n<body class=\"report\"><header><span class=\"brand\">%s"
        "<span>perfctl report</span></span></header>\n<main>\n%s</main>"
        "<script>\n%s</script></body></html>\n",
        layout_asset("dashboard.css"), LOGO, body->out->str, layout_asset("dashboard.js"));
}
