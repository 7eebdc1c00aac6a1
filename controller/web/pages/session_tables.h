/* The lists on a session's page. Each writes one section, or nothing if it has nothing to say. */
#pragma once

#include "web/parts/html.h"

void session_tables_profile(Page *page, const json_t *session);
void session_tables_hypotheses(Page *page, const json_t *session);
void session_tables_tunings(Page *page, const json_t *session);
void session_tables_leads(Page *page, const json_t *session);

/* For a session that only measures commits. */
void session_tables_bisection(Page *page, const json_t *session);
void session_tables_comparisons(Page *page, const json_t *session);
