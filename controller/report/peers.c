#include "report/peers.h"

#include "base/text/units.h"
#include "report/columns.h"

#include <math.h>

static char *cell_labels(const json_t *row, const char *key)
{
    GString *text = g_string_new(NULL);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(row, key), name, value)
    {
        g_string_append_printf(text, "%s%s=%s", text->len > 0 ? " " : "", name,
                               json_string_value(value));
    }
    return g_string_free(text, text->len == 0);
}

static char *cell_age(const json_t *row, const char *key)
{
    const char *text = json_get_text(row, key);
    g_autoptr(GDateTime) then = text != NULL ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    if (then == NULL) {
        return NULL;
    }
    const int64_t seconds = MAX(0, g_get_real_time() / G_USEC_PER_SEC - g_date_time_to_unix(then));
    return seconds < 60 ? g_strdup_printf("%d s ago", (int)seconds)
                        : g_strdup_printf("%s ago", units_duration(seconds * 1e9).text);
}

static char *cell_machine(const json_t *row, const char *key G_GNUC_UNUSED)
{
    const double cpus = json_get_figure(row, "cpu_count");
    const char *architecture = json_get_text(row, "architecture");
    return architecture == NULL || isnan(cpus)
               ? g_strdup(architecture)
               : g_strdup_printf("%s, %.0f CPU%s, %s", architecture, cpus, cpus == 1 ? "" : "s",
                                 units_bytes(json_get_figure(row, "memory_bytes")).text);
}

static char *cell_task(const json_t *row, const char *key)
{
    const char *session = json_get_text(row, "session");
    return session != NULL ? g_strdup_printf("%s %s", session, json_get_text(row, key)) : NULL;
}

static bool has_spoken(const json_t *agent)
{
    return json_get_text(agent, "host") != NULL && json_get_text(agent, "joined_at") != NULL;
}

void peers_write_agents(const json_t *agents, size_t width, GString *out)
{
    static const Column work[] = {
        {"Agent", cell_text, "name"},          {"Status", cell_text, "status"},
        {"Roles", cell_list, "roles"},         {"~Labels", cell_labels, "labels"},
        {">Noise", cell_percent, "noise_pct"}, {">Last contact", cell_age, "last_contact_at"},
        {"~Task", cell_task, "task_label"},    {0},
    };
    static const Column hosts[] = {
        {"Agent", cell_text, "name"},      {"~Host", cell_text, "host"},
        {"Machine", cell_machine, NULL},   {"~CPU", cell_text, "cpu_model"},
        {"~System", cell_text, "os"},      {"C library", cell_text, "libc"},
        {"Version", cell_text, "version"}, {0},
    };
    if (!columns_write("", work, agents, NULL, width, out)) {
        g_string_append(out, "No agents yet; `perfctl agent enroll` adds one.\n");
    }
    columns_write("\n", hosts, agents, has_spoken, width, out);
}

void peers_write_users(const json_t *users, size_t width, GString *out)
{
    static const Column columns[] = {
        {"User", cell_text, "name"},
        {"Status", cell_text, "status"},
        {"Joined", cell_time, "joined_at"},
        {"Token expires", cell_time, "token_expires_at"},
        {0},
    };
    if (!columns_write("", columns, users, NULL, width, out)) {
        g_string_append(out, "No users yet; `perfctl user enroll` adds one.\n");
    }
}
