/* The dashboard's flame graphs, drawn when they are asked for. */
#pragma once

#include "web/parts/html.h"
#include "web/visit.h"

/* Of a revision's trace, or of its difference from `base` unless that is NaN. */
const char *flames_address(const Page *page, const char *session, double revision, double base);

/* Operands: the session. Query: revision, base, width. */
bool flames_serve_revision(Visit *visit, GString *out, GError **error);

/* Of continuous profiles. The query is that of their page, with `diff` and `width`. */
bool flames_serve_period(Visit *visit, GString *out, GError **error);

/* In pixels, from the start tag of a picture. */
int flames_height(const char *svg);
