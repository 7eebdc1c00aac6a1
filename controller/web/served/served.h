/* What the dashboard serves besides pages and their documents. */
#pragma once

#include "web/visit.h"

/* A session and its hypotheses as one page that needs nothing else. It holds no task's log.
 * Operands: the session. */
bool serve_report(Visit *visit, GString *out, GError **error);

/* Operands: the task. */
bool serve_log(Visit *visit, GString *out, GError **error);

/* Operands: the session and the artifact's name. */
bool serve_artifact(Visit *visit, GString *out, GError **error);

/* In Prometheus's text format. */
bool serve_metrics(Visit *visit, GString *out, GError **error);
