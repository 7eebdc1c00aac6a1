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

/* Operands: the session. */
json_t *source_page_load(Visit *visit, GError **error);
void source_page_write(Page *page, const json_t *document);

json_t *fleet_page_load(Visit *visit, GError **error);
void fleet_page_write(Page *page, const json_t *fleet);

json_t *history_page_load(Visit *visit, GError **error);
void history_page_write(Page *page, const json_t *history);

json_t *profiles_page_load(Visit *visit, GError **error);
void profiles_page_write(Page *page, const json_t *profiles);
