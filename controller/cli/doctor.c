#include "base/files.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text/terminal.h"
#include "base/text/text.h"
#include "cli/commands.h"
#include "cli/setup/checkup.h"
#include "client/client.h"
#include "local/home.h"
#include "run/host_lock.h"

enum {
    STATUS_WIDTH = 9,
    CHECK_WIDTH = 18,
};

static const struct {
    const char *name;
    TerminalStyle style;
} statuses[] = {
    [FINDING_OK] = {"ok", TERMINAL_GREEN},
    [FINDING_NOTE] = {"note", TERMINAL_DIM},
    [FINDING_WARNING] = {"warning", TERMINAL_YELLOW},
    [FINDING_FAILED] = {"failed", TERMINAL_RED},
};

void checkup_add(Checkup *checkup, const char *check, FindingStatus status, const char *fix,
                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *detail = arena_keep(checkup->arena, g_strdup_vprintf(format, arguments), g_free);
    va_end(arguments);
    const Finding finding = {check, status, g_strchomp(detail), fix};
    g_array_append_val(checkup->findings, finding);
}

static void check_config(Checkup *checkup, const char *given)
{
    static const char check[] = "perfctl.yaml";
    g_autofree char *found = given != NULL ? g_strdup(given) : config_find();
    if (found == NULL) {
        checkup_add(checkup, check, FINDING_NOTE, NULL, "none here, so only the host is checked");
        return;
    }
    g_autoptr(GError) error = NULL;
    const ConfigFile *file = checkup->file =
        arena_keep(checkup->arena, config_load(found, &error), (GDestroyNotify)config_file_free);
    if (file == NULL) {
        checkup_add(checkup, check, FINDING_FAILED,
                    "correct it, until `perfctl check-config` passes", "%s", error->message);
    } else if (file->top == NULL) {
        checkup_add(checkup, check, FINDING_FAILED,
                    "put the project in a repository that `git status` accepts", "%s",
                    file->why_no_top);
    } else if (file->warnings->len > 0) {
        checkup_add(checkup, check, FINDING_WARNING, "`perfctl check-config` shows every warning",
                    "%s", (const char *)file->warnings->pdata[0]);
    } else {
        checkup_add(checkup, check, FINDING_OK, NULL, "%s", file->path);
    }
}

static void prepare_scratch(Checkup *checkup)
{
    g_autoptr(GError) error = NULL;
    Scratch *scratch = home_prepare(&error) ? scratch_new(home_path(HOME_SCRATCH), &error) : NULL;
    if (scratch == NULL) {
        checkup_add(checkup, "disk", FINDING_FAILED,
                    "set PERFCTL_HOME to a folder that you can write", "%s", error->message);
    } else {
        checkup->scratch = arena_keep(checkup->arena, scratch, (GDestroyNotify)scratch_free);
    }
}

/* The probes compile and record, which a measurement on this host must not feel. */
static void check_with_probes(Checkup *checkup)
{
    g_autoptr(GError) error = NULL;
    log_progress("Waiting for a measurement on this host");
    g_autoptr(HostLock) lock = host_lock_take(HOST_LOCK_SHARED, -1, &error);
    if (lock == NULL) {
        checkup_add(checkup, "host lock", FINDING_FAILED,
                    "set PERFCTL_HOST_LOCK to a file that every user of this host can write", "%s",
                    error->message);
    }
    log_progress("Trying the compilers and profilers");
    checkup_probes(checkup);
    checkup_counters(checkup);
}

/* Noise comes before the database, whose start would add to it. */
static void check_all(Checkup *checkup, const char *config_path)
{
    check_config(checkup, config_path);
    if (client_expects_fleet()) {
        checkup_fleet(checkup);
        return;
    }
    checkup_tools(checkup);
    prepare_scratch(checkup);
    check_with_probes(checkup);
    checkup_space(checkup);
    log_progress("Measuring noise");
    checkup_noise(checkup);
    log_progress("Asking the database");
    checkup_database(checkup);
    log_progress(NULL);
}

static void print_finding(const Finding *finding)
{
    g_autofree char *fix = finding->fix != NULL ? g_strconcat("\nfix: ", finding->fix, NULL) : NULL;
    g_autofree char *both = g_strconcat(finding->detail, fix, NULL);
    g_autofree char *printable = text_printable(both, -1);
    g_autofree char *check = text_one_line(finding->check);
    g_auto(GStrv) lines = g_strsplit(printable, "\n", -1);
    terminal_printf("%s%-*s%s%-*s %s\n", terminal_style(stdout, statuses[finding->status].style),
                    STATUS_WIDTH, statuses[finding->status].name,
                    terminal_style(stdout, TERMINAL_PLAIN), CHECK_WIDTH - 1, check,
                    lines[0] != NULL ? lines[0] : "");
    for (unsigned i = 1; i < g_strv_length(lines); i++) {
        terminal_printf("%*s%s\n", STATUS_WIDTH + CHECK_WIDTH, "", lines[i]);
    }
}

static json_t *finding_json(const Finding *finding)
{
    return json_pack("{so ss so so}", "check", json_text(finding->check), "status",
                     statuses[finding->status].name, "detail", json_text(finding->detail), "fix",
                     json_text(finding->fix));
}

/* Returns whether nothing failed. */
static bool report(const GArray *findings, bool json)
{
    unsigned counts[G_N_ELEMENTS(statuses)] = {0};
    g_autoptr(json_t) checks = json_array();
    for (unsigned i = 0; i < findings->len; i++) {
        const Finding *finding = &g_array_index(findings, Finding, i);
        counts[finding->status]++;
        if (json) {
            json_array_append_new(checks, finding_json(finding));
        } else {
            print_finding(finding);
        }
    }
    const bool ready = counts[FINDING_FAILED] == 0;
    if (json) {
        json_print_new(json_pack("{sb sO}", "ready", ready, "checks", checks));
    } else {
        terminal_printf("\n%s: %u failed, %u with a warning.\n",
                        ready ? "Ready for sessions" : "Not ready", counts[FINDING_FAILED],
                        counts[FINDING_WARNING]);
    }
    return ready;
}

static bool doctor_run(Invocation *invocation, GError **error)
{
    const char *config_path = NULL;
    const GOptionEntry options[] = {
        OPTION_TEXT("config", &config_path, "Check this project, not the nearest perfctl.yaml",
                    "FILE"),
        OPTION_JSON(&invocation->json),
        {0},
    };
    if (!command_parse(invocation, options, 0, 0, error)) {
        return false;
    }
    Arena *arena = invocation->arena;
    g_autoptr(Runner) runner = runner_new();
    GArray *findings = arena_vector(arena, sizeof(Finding));
    check_all(&(Checkup){.arena = arena, .findings = findings, .runner = runner}, config_path);
    invocation->status = report(findings, invocation->json) ? EXIT_DONE : EXIT_FAILED;
    return true;
}

const Command doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "Check that this host is ready for sessions, and say how to mend it",
    .examples = "  perfctl doctor\n"
                "  perfctl doctor --json | jq '.checks[] | select(.status == \"failed\")'\n",
    .run = doctor_run,
};
