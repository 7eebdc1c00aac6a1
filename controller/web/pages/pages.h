/* The pages. Each has a function that loads its document, which the visit's arena owns, and one
 * that writes it. */
#pragma once

#include "web/parts/html.h"
#include "web/visit.h"

json_t *sessions_page_load(Visit *visit, GError **error);
void sessions_page_write(Page *page, const json_t *document);

/* Operands: the session. */
json_t *session_page_load(Visit *visit, GError **error);
void session_page_write(Page *page, const json_t *session);

/* Operands: the session and the number. */
json_t *hypothesis_page_load(Visit *visit, GError **error);
void hypothesis_page_write(Page *page, const json_t *hypothesis);

json_t *fleet_page_load(Visit *visit, GError **error);
void fleet_page_write(Page *page, const json_t *fleet);

json_t *history_page_load(Visit *visit, GError **error);
void history_page_write(Page *page, const json_t *history);

json_t *profiles_page_load(Visit *visit, GError **error);
void profiles_page_write(Page *page, const json_t *profiles);

/* The lists on a session's page. Each writes one section, or nothing if it has nothing to say. */

void session_tables_profile(Page *page, const json_t *session);
void session_tables_hypotheses(Page *page, const json_t *session);
void session_tables_tunings(Page *page, const json_t *session);
void session_tables_leads(Page *page, const json_t *session);

/* For a session that only measures commits. */
void session_tables_bisection(Page *page, const json_t *session);
void session_tables_comparisons(Page *page, const json_t *session);
