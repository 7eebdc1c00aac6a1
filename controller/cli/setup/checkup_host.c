#include "base/files.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text/units.h"
#include "cli/setup/checkup.h"
#include "client/client.h"
#include "local/home.h"
#include "loop/names.h"
#include "run/host_lock.h"
#include "run/process/counters.h"

#include <errno.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MEGABYTE 1e6
#define COMFORTABLE_SHM_BYTES (256 * MEGABYTE)
#define LEAST_DISK_BYTES (200 * MEGABYTE)
#define TYPICAL_TRACE_BYTES (1000 * MEGABYTE)
#define TRACE_COPIES 3 /* recorded, on the agent, on the controller */
#define QUIET_GAIN_PCT 5.0

void checkup_counters(Checkup *checkup)
{
    static const char check[] = "counters";
    g_auto(JobResult) result = {0};
    g_autoptr(GError) error = NULL;
    const Job job = {.argv = ARGV("/bin/sh", "-c", ":"), .counters = hardware_counters};
    if (!runner_run(checkup->runner, &job, &result, &error)) {
        checkup_add(checkup, "runner", FINDING_FAILED,
                    "keep perfctl, perf-agent and perf-runner in one folder", "%s", error->message);
    } else if (result.usage.counted[COUNTER_INSTRUCTIONS]) {
        checkup_add(checkup, check, FINDING_OK, NULL, "runs record hardware counters");
    } else {
        checkup_add(checkup, check, FINDING_NOTE, NULL, "runs record no hardware counters: %s",
                    counters_explain_missing(result.usage.counter_errno));
    }
}

static double free_bytes(const struct statvfs *system)
{
    return (double)system->f_bavail * (double)system->f_frsize;
}

static void check_shared_memory(Checkup *checkup)
{
    static const char path[] = "/dev/shm";
    static const char fix[] =
        "sudo mount -o remount,rw,size=1G /dev/shm, or docker run --shm-size 1g";
    struct statvfs system;
    if (access(path, W_OK) != 0 || statvfs(path, &system) != 0) {
        checkup_add(checkup, path, FINDING_FAILED, fix, "uftrace cannot keep its buffers there: %s",
                    g_strerror(errno));
    } else if (free_bytes(&system) < COMFORTABLE_SHM_BYTES) {
        checkup_add(checkup, path, FINDING_WARNING, fix,
                    "only %s free; a busy trace can fill it and crash the program",
                    units_bytes(free_bytes(&system)).text);
    } else {
        checkup_add(checkup, path, FINDING_OK, NULL, "%s free",
                    units_bytes(free_bytes(&system)).text);
    }
}

static void check_disk(Checkup *checkup)
{
    static const char check[] = "disk";
    static const char fix[] = "free some space, or set PERFCTL_HOME to a folder on another disk";
    const char *home = home_path(NULL);
    struct statvfs system;
    if (checkup->scratch == NULL || statvfs(home, &system) != 0) {
        return;
    }
    const double wanted =
        TRACE_COPIES * (checkup->file != NULL ? (double)checkup->file->config->trace->max_bytes
                                              : TYPICAL_TRACE_BYTES);
    if ((system.f_flag & ST_NOEXEC) != 0) {
        checkup_add(checkup, check, FINDING_FAILED, "set PERFCTL_HOME to a folder on another disk",
                    "%s is mounted noexec, and builds run there", home);
    } else if (free_bytes(&system) < MAX(wanted, LEAST_DISK_BYTES)) {
        checkup_add(checkup, check,
                    free_bytes(&system) < LEAST_DISK_BYTES ? FINDING_FAILED : FINDING_WARNING, fix,
                    "only %s free in %s; one trace can take %s",
                    units_bytes(free_bytes(&system)).text, home, units_bytes(wanted).text);
    } else {
        checkup_add(checkup, check, FINDING_OK, NULL, "%s free in %s",
                    units_bytes(free_bytes(&system)).text, home);
    }
}

void checkup_space(Checkup *checkup)
{
    check_shared_memory(checkup);
    check_disk(checkup);
}

static json_t *survey_noise(GError **error)
{
    g_autofree char *agent = files_sibling_program("perf-agent", error);
    const Process process = {.argv = ARGV(agent, "noise", "--duration", "2s", "--json")};
    g_autofree char *text = agent != NULL ? process_text(&process, error) : NULL;
    json_t *report = text != NULL ? json_loads(text, 0, NULL) : NULL;
    if (text != NULL && report == NULL) {
        error_set(error, ERROR_FAILED, "%s printed no JSON", agent);
    }
    return report;
}

void checkup_noise(Checkup *checkup)
{
    static const char check[] = "noise";
    g_autoptr(GError) error = NULL;
    host_lock_release(host_lock_try(HOST_LOCK_EXCLUSIVE, &error));
    if (error != NULL) {
        checkup_add(checkup, check, FINDING_NOTE, NULL, "not measured, since %s",
                    error_kind(error) == ERROR_UNAVAILABLE ? error->message
                                                           : "the host lock is unusable");
        return;
    }
    g_autoptr(json_t) report = survey_noise(&error);
    if (report == NULL) {
        checkup_add(checkup, check, FINDING_FAILED,
                    "keep perfctl, perf-agent and perf-runner in one folder", "%s", error->message);
        return;
    }
    const double gain = json_get_figure(report, "resolvable_gain_pct");
    const double interleaved =
        json_get_figure(json_object_get(report, "interleaved"), "resolvable_gain_pct");
    const bool is_quiet = MIN(gain, interleaved) <= QUIET_GAIN_PCT;
    const char *fix =
        json_array_size(json_object_get(report, "untuned")) > 0
            ? "stop other work, run `sudo perf-agent tune`, or raise decision.max_pairs"
            : "stop other work, use a dedicated host, or raise decision.max_pairs";
    checkup_add(checkup, check, is_quiet ? FINDING_OK : FINDING_WARNING, is_quiet ? NULL : fix,
                "one run varies by %.1f%%, so %.0f pairs resolve a gain of %.1f%% back to back, "
                "and of %.1f%% interleaved",
                json_get_figure(report, "noise_pct"), json_get_figure(report, "max_pairs"), gain,
                interleaved);
}

void checkup_database(Checkup *checkup)
{
    static const char check[] = "database";
    if (checkup->scratch == NULL) {
        checkup_add(checkup, check, FINDING_NOTE, NULL, "not checked, for lack of a usable home");
        return;
    }
    const bool is_private = home_database_url() == NULL;
    Pb__Query query = PB__QUERY__INIT;
    query.sql = "SELECT current_setting('server_version'), count(*) FROM perfctl.sessions";
    g_autoptr(GError) error = NULL;
    Client *client = client_open(checkup->arena, &error);
    json_t *answer =
        client != NULL ? client_ask_json(client, REQUEST(QUERY, query, &query), &error) : NULL;
    if (answer == NULL) {
        checkup_add(checkup, check, FINDING_FAILED,
                    is_private
                        ? "mend what the message names, or set PERFCTL_DATABASE_URL to use a server"
                        : "correct PERFCTL_DATABASE_URL, or unset it to use a private cluster",
                    "%s", error->message);
        return;
    }
    const json_t *row = json_array_get(json_object_get(answer, "rows"), 0);
    const char *version = json_string_value(json_array_get(row, 0));
    checkup_add(checkup, check, FINDING_OK, NULL,
                "%s answers: PostgreSQL %.*s, sessions stored: %.0f",
                is_private ? "the private cluster" : "PERFCTL_DATABASE_URL",
                version != NULL ? (int)strcspn(version, " ") : 0, version ?: "",
                json_number_value(json_array_get(row, 1)));
}

static bool takes_role(const json_t *agent, const char *role)
{
    const json_t *roles = json_object_get(agent, "roles");
    for (size_t i = 0; i < json_array_size(roles); i++) {
        if (g_strcmp0(json_string_value(json_array_get(roles, i)), role) == 0) {
            return g_strv_contains(ARGV("idle", "busy"), json_get_text(agent, "status"));
        }
    }
    return false;
}

static void check_role(Checkup *checkup, const json_t *agents, const char *role)
{
    g_autoptr(GString) names = g_string_new(NULL);
    FOR_EACH_ROW (agent, agents) {
        if (takes_role(agent, role)) {
            g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "",
                                   json_get_text(agent, "name"));
        }
    }
    const char *check = arena_printf(checkup->arena, "%s agents", role);
    if (names->len > 0) {
        checkup_add(checkup, check, FINDING_OK, NULL, "%s", names->str);
    } else {
        checkup_add(
            checkup, check, FINDING_FAILED,
            arena_printf(checkup->arena,
                         "see `perfctl agent list`, or `perfctl agent enroll NAME --roles %s`",
                         role),
            "none takes tasks, so sessions would wait");
    }
}

void checkup_fleet(Checkup *checkup)
{
    Pb__PeerRequest request = PB__PEER_REQUEST__INIT;
    request.kind = PB__PEER_REQUEST__KIND__AGENT;
    request.action_case = PB__PEER_REQUEST__ACTION_LIST;
    g_autoptr(GError) error = NULL;
    Client *client = client_open_served(checkup->arena, &error);
    json_t *agents =
        client != NULL
            ? client_ask_json(client, REQUEST(PEER_REQUEST, peer_request, &request), &error)
            : NULL;
    if (agents == NULL) {
        checkup_add(checkup, "controller", FINDING_FAILED, "see the log of `perfctl serve`", "%s",
                    error->message);
        return;
    }
    checkup_add(checkup, "controller", FINDING_OK, NULL,
                "%s; its agents build and measure, so this host is not checked",
                client_public_address(client).endpoint);
    for (const char *const *role = host_role_names; *role != NULL; role++) {
        check_role(checkup, agents, *role);
    }
}
