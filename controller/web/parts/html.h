/* What the pages are written with. A page is a function of one JSON document, the same that /api
 * serves, and needs no script to be read. Styles come from classes alone, since the
 * Content-Security-Policy allows no style attribute. */
#pragma once

#include "base/arena.h"
#include "base/json.h"
#include "base/text/units.h"
#include "report/row.h"
#include "report/wording.h"

typedef struct {
    GString *out;
    Arena *arena;
    const char *title; /* for the browser's tab; a page's writer sets it */

    /* Set for a report, which is one file and links to nothing outside itself: the text of each
     * flame graph, by its address in the dashboard. */
    GHashTable *pictures;
    const char *scope;   /* starts the ids of sections, where one file holds several pages */
    const char *closing; /* the end tags of the section that is open */
} Page;

static inline bool page_is_report(const Page *page)
{
    return page->pictures != NULL;
}

/* As printf, with every argument escaped. Only the format may hold markup. */
void html_add(Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* One of perfctl's own sentences, with what stands in backticks set as code. */
void html_prose(Page *page, const char *text);

/* A reason and the output behind it: the first line as prose, the others as they are. */
void html_detail(Page *page, const char *text);

/* An ISO 8601 time, which the script turns into the reader's zone. Nothing for NULL. */
void html_time(Page *page, const char *time);

/* A status as a colored pill. `label` may be NULL for the status's own words. */
void html_badge(Page *page, const char *status, const char *label);

/* A live page is updated one section at a time, by id. `title` and `note` may be NULL. A section
 * lasts until the next one begins, or until html_end_section after the last. */
void html_section(Page *page, const char *id, const char *class, const char *title,
                  const char *note);
void html_end_section(Page *page);

/* Titles end with NULL. One that starts with '>' is aligned right, and one that starts with '~'
 * is left out on a phone; the cells need the classes "figure" and "wide" to match. */
void html_begin_table(Page *page, const char *const *titles);
void html_end_table(Page *page);

/* A section of tiles, and one of them. `unit` and `note` may be NULL. */
void html_stats_section(Page *page);
void html_stat(Page *page, const char *label, const char *value, const char *unit, const char *note,
               const char *tone);

/* What to type to fill an empty page. */
void html_empty(Page *page, const char *title, const char *explanation, const char *command);

/* These last as long as the page. */
const char *page_words(const Page *page, const char *name); /* no_gain gives "no gain" */
const char *page_list(const Page *page, const json_t *row, const char *key);
const char *page_escape_url(const Page *page, const char *text);

/* "good", "bad", "unsure", "busy" or "plain": the class that colors a status. */
const char *status_tone(const char *status);
