/* What surrounds a page's sections, and the Content-Security-Policy that goes with it. */
#pragma once

#include "web/parts/html.h"

/* For the dashboard's pages: nothing but its own files. */
#define LAYOUT_POLICY                                                                              \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src "        \
    "'self'; "                                                                                     \
    "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

/* For reports and flame graphs, which hold their scripts and styles: exactly ours, by hash. */
const char *layout_inline_policy(void);

/* The dashboard's stylesheet, its icon, or one of its scripts. */
const char *layout_asset(const char *name);

/* `tab` is the address of the current one, or NULL for a page without tabs. A page with an
 * `edition` keeps itself up to date. */
void layout_write_page(Page *body, const char *tab, const char *edition, GString *out);

void layout_write_report(Page *body, GString *out);
