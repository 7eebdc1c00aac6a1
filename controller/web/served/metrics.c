#include "store/documents.h"
#include "web/parts/html.h"
#include "web/served/served.h"

#include <inttypes.h>
#include <math.h>

/* One sample for each row of a list in the document. */
typedef struct {
    const char *name, *help;
    const char *rows;
    const char *label, *second_label; /* the second may be NULL */
    const char *value;                /* NULL: 1 */
    double scale;
} Gauge;

static const Gauge GAUGES[] = {
    {"sessions", "Stored sessions.", "sessions", "kind", "status", "value", 1},
    {"hypotheses", "Stored hypotheses, without leads.", "hypotheses", "status", NULL, "value", 1},
    {"tasks_queued", "Tasks that wait for an agent.", "tasks", "role", NULL, "queued", 1},
    {"tasks_running", "Tasks that an agent holds.", "tasks", "role", NULL, "running", 1},
    {"queue_wait_seconds", "How long the oldest queued task has waited.", "tasks", "role", NULL,
     "waited", 1},
    {"agent_status", "1 for each agent, with its status.", "agents", "agent", "status", NULL, 1},
    {"agent_noise_ratio", "How much one run varied in the agent's last measurement.", "agents",
     "agent", NULL, "noise_pct", 0.01},
    {"agent_last_contact_timestamp_seconds", "When the agent was last heard.", "agents", "agent",
     NULL, "contact", 1},
};

static void write_label(const json_t *row, const char *label, GString *out)
{
    g_autoptr(GString) text = g_string_new(row_text(row, label));
    g_string_replace(text, "\\", "\\\\", 0);
    g_string_replace(text, "\"", "\\\"", 0);
    g_string_replace(text, "\n", "\\n", 0);
    g_string_append_printf(out, "%s=\"%s\"", label, text->str);
}

static void write_sample(const Gauge *gauge, const json_t *row, GString *out)
{
    const double value = gauge->value != NULL ? json_get_figure(row, gauge->value) : 1;
    if (isnan(value)) {
        return;
    }
    g_string_append_printf(out, "perfctl_%s{", gauge->name);
    write_label(row, gauge->label, out);
    if (gauge->second_label != NULL) {
        write_label(row, gauge->second_label, g_string_append_c(out, ','));
    }
    g_string_append_printf(out, "} %.15g\n", value * gauge->scale);
}

static void write_refusals(const WireCounts *counts, GString *out)
{
    g_string_append_printf(
        out,
        "# HELP perfctl_messages_refused_total What the controller's socket turned away.\n"
        "# TYPE perfctl_messages_refused_total counter\n"
        "perfctl_messages_refused_total{reason=\"key\"} %" PRIu64 "\n"
        "perfctl_messages_refused_total{reason=\"malformed\"} %" PRIu64 "\n"
        "perfctl_messages_refused_total{reason=\"oversized\"} %" PRIu64 "\n",
        counts->refused_keys, counts->malformed, counts->oversized);
}

bool serve_metrics(Visit *visit, GString *out, GError **error)
{
    g_autoptr(Txn) txn = pool_begin(visit->pool);
    const json_t *counts = pages_load(txn, visit->arena, PAGE_METRICS);
    if (!txn_commit(txn, error)) {
        return false;
    }
    g_string_append(out, "# HELP perfctl_build_info The controller's version.\n"
                         "# TYPE perfctl_build_info gauge\n"
                         "perfctl_build_info{version=\"" PERFCTL_VERSION "\"} 1\n");
    write_refusals(&visit->refused, out);
    for (size_t i = 0; i < G_N_ELEMENTS(GAUGES); i++) {
        const Gauge *gauge = &GAUGES[i];
        g_string_append_printf(out, "# HELP perfctl_%s %s\n# TYPE perfctl_%s gauge\n", gauge->name,
                               gauge->help, gauge->name);
        FOR_EACH_ROW (row, json_object_get(counts, gauge->rows)) {
            write_sample(gauge, row, out);
        }
    }
    return true;
}
