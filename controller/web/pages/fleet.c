#include "store/documents.h"
#include "web/pages/pages.h"
#include "web/parts/chart.h"

/* Up to here a 3% gain can usually be shown, and from there a 10% one takes many pairs. */
static const double QUIET_PCT = 2;
static const double NOISY_PCT = 8;

json_t *fleet_page_load(Visit *visit, GError **error)
{
    g_autoptr(Txn) txn = pool_begin(visit->pool);
    json_t *fleet = pages_load(txn, visit->arena, PAGE_FLEET);
    return txn_commit(txn, error) ? fleet : NULL;
}

static void write_count(Page *page, const char *label, const json_t *agents, const char *status,
                        const char *other_status)
{
    unsigned count = 0;
    FOR_EACH_ROW (agent, agents) {
        count += row_has(agent, "status", status) || row_has(agent, "status", other_status);
    }
    html_stat(page, label, arena_printf(page->arena, "%u", count), NULL, NULL, "");
}

static void write_noise(Page *page, double noise_pct)
{
    html_add(page, "<td class=\"figure noise\">");
    if (isnan(noise_pct)) {
        html_add(page, "-");
    } else {
        html_add(page, "%.1f%%", noise_pct);
        chart_meter(page, noise_pct / (2 * NOISY_PCT),
                    noise_pct <= QUIET_PCT
                        ? "track good"
                        : (noise_pct < NOISY_PCT ? "track unsure" : "track bad"));
    }
    html_add(page, "</td>");
}

static void write_host(Page *page, const json_t *agent)
{
    const double cpus = json_get_figure(agent, "cpu_count");
    html_add(page, "<td class=\"wide name\">%s<p class=\"note\">%s", row_text(agent, "host"),
             row_text(agent, "architecture"));
    if (!isnan(cpus)) {
        html_add(page, ", %s, %s", wording_count((uint64_t)cpus, "CPU", "CPUs").text,
                 units_bytes(json_get_figure(agent, "memory_bytes")).text);
    }
    html_add(page, "</p></td>");
}

static void write_agent(Page *page, const json_t *agent)
{
    html_add(page, "<tr><td class=\"name\"><b>%s</b><p class=\"note\">%s", row_text(agent, "name"),
             page_list(page, agent, "roles"));
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach(json_object_get(agent, "labels"), key, value)
    {
        html_add(page, " <code>%s=%s</code>", key, json_string_value(value) ?: "");
    }
    html_add(page, "</p></td><td>");
    html_badge(page, row_text(agent, "status"), NULL);
    if (json_get_text(agent, "session") != NULL) {
        html_add(page, "<p class=\"note\"><a href=\"/sessions/%s\" data-row>%s</a></p>",
                 row_text(agent, "session"), row_text(agent, "task_label"));
    }
    html_add(page, "</td>");
    write_host(page, agent);
    write_noise(page, json_get_figure(agent, "noise_pct"));
    html_add(page, "<td class=\"figure wide note\">");
    html_time(page, json_get_text(agent, "last_contact_at"));
    html_add(page, "</td></tr>");
}

static void write_agents(Page *page, const json_t *agents)
{
    html_section(page, "agents", "card", "Agents",
                 "Noise is how much one run varied in a host's last measurement.");
    if (json_array_size(agents) == 0) {
        html_empty(page, "No agents yet",
                   "Make a token, and give it to `perf-agent join` on the new host.",
                   "perfctl agent enroll NAME --roles build,measure,trace");
    } else {
        html_begin_table(page, (const char *const[]){"Agent", "Status", "~Host", ">Noise",
                                                     "~>Last contact", NULL});
        FOR_EACH_ROW (agent, agents) {
            write_agent(page, agent);
        }
        html_end_table(page);
    }
}

static void write_queue(Page *page, const json_t *fleet)
{
    const json_t *queue = json_object_get(fleet, "queue");
    const bool is_cut = json_get_figure(fleet, "queued") > (double)json_array_size(queue);
    html_section(page, "queue", "card", "Queue", is_cut ? "Only the oldest are shown." : NULL);
    if (json_array_size(queue) == 0) {
        html_empty(page, "Nothing is waiting", "A session gives the agents work.",
                   "perfctl start --target-gain 20%");
        return;
    }
    html_begin_table(page, (const char *const[]){"Task", "Waits for", "~>Queued", NULL});
    FOR_EACH_ROW (task, queue) {
        html_add(page,
                 "<tr><td class=\"name\"><a href=\"/sessions/%s\" data-row>%s</a>"
                 "<p class=\"note\">%s <code>%s</code></p></td><td>",
                 row_text(task, "session"), row_text(task, "label"), row_text(task, "project"),
                 row_text(task, "session"));
        html_prose(page, row_text(task, "waiting_for"));
        html_add(page, "</td><td class=\"figure wide note\">");
        html_time(page, json_get_text(task, "queued_at"));
        html_add(page, "</td></tr>");
    }
    html_end_table(page);
}

void fleet_page_write(Page *page, const json_t *fleet)
{
    page->title = "Fleet";
    html_section(page, "head", "head", NULL, NULL);
    html_add(page, "<h1>Fleet</h1>");
    const json_t *agents = json_object_get(fleet, "agents");
    html_stats_section(page);
    write_count(page, "At work", agents, "busy", "draining");
    write_count(page, "Idle", agents, "idle", "");
    write_count(page, "Not connected", agents, "away", "left");
    html_stat(page, "Tasks queued", units_count((uint64_t)json_get_figure(fleet, "queued")).text,
              NULL, NULL, "");
    write_agents(page, agents);
    write_queue(page, fleet);
}
