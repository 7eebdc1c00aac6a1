#include "client/proposer_run.h"

#include "project/proposer/harvest.h"
#include "report/brief/brief.h"
#include "run/host_lock.h"
#include "run/process/runner.h"
#include "run/process/shell_line.h"

#include <fcntl.h>
#include <string.h>

enum {
    ANSWER_MAX_BYTES = 1000 * 1000,
    MOST_FILES_NAMED = 3,
};

typedef struct {
    const ProposerOrder *order;
    Arena *arena;
    const Workbench *bench;
    const char *brief_path, *answer_path, *failed_patch_path, *log_path;
} Run;

static GStrv environment(const Run *run)
{
    GStrv env = command_environment_confine(g_get_environ(), run->bench->folder);
    const char *const added[][2] = {
        {"PWD", run->bench->project},
        {PROPOSER_VARIABLE, run->order->session},
        {"PERFCTL_BRIEF", run->brief_path},
        {"PERFCTL_ANSWER", run->answer_path},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(added); i++) {
        env = g_environ_setenv(env, added[i][0], added[i][1], TRUE);
    }
    return env;
}

static char *command_line(const Run *run)
{
    const char *command = run->order->bench.config->proposer->command;
    g_autofree char *with_brief = command_line_fill_as(command, "{brief}", run->brief_path);
    g_autofree char *filled = command_line_fill_as(with_brief, "{answer}", run->answer_path);
    return g_strconcat("exec <\"$PERFCTL_BRIEF\"; ", filled, NULL);
}

static bool write_inputs(const Run *run, GError **error)
{
    const ProposerOrder *order = run->order;
    return files_write(run->brief_path, order->brief, strlen(order->brief), 0644, error) &&
           files_remove(run->answer_path, error) &&
           (order->failed_patch.len == 0 ||
            files_write(run->failed_patch_path, order->failed_patch.data, order->failed_patch.len,
                        0644, error));
}

static bool run_command(const Run *run, JobResult *result, GError **error)
{
    g_auto(Fd) log = open(run->log_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (log < 0) {
        return error_set_errno(error, "cannot create %s", run->log_path);
    }
    g_auto(GStrv) env = environment(run);
    g_autofree char *line = command_line(run);
    g_autoptr(Runner) runner = runner_new();
    const Job job = {.line = line,
                     .folder = run->bench->project,
                     .env = env,
                     .timeout_ns = run->order->bench.config->proposer->timeout_ns,
                     .cancel_fd = run->order->cancel_fd,
                     .log_fd = log};
    return runner_run(runner, &job, result, error);
}

static Answer read_answer(const Run *run)
{
    /* Not a pipe, which would never end. */
    const bool is_there = g_file_test(run->answer_path, G_FILE_TEST_IS_REGULAR);
    g_autoptr(GError) problem = NULL;
    g_autoptr(GBytes) bytes =
        is_there ? files_read(run->answer_path, ANSWER_MAX_BYTES, &problem) : NULL;
    gsize length = 0;
    const char *data = bytes != NULL ? g_bytes_get_data(bytes, &length) : NULL;
    const Answer answer = answer_parse(run->arena, data, length);
    if (problem != NULL) {
        g_ptr_array_add(
            answer.warnings,
            arena_printf(run->arena, "The proposer's answer is ignored: %s.", problem->message));
    }
    return answer;
}

/* The description goes where a commit's body would. No line of it may pass for part of a diff. */
static GBytes *with_message(const Run *run, const char *description, GBytes *diff)
{
    GString *patch = g_string_new(NULL);
    if (description != NULL) {
        g_autoptr(GRegex) marks = g_regex_new(
            "^(?=diff |---|\\+\\+\\+|\\*\\*\\* |@@|Index: |Only in )", G_REGEX_MULTILINE, 0, NULL);
        g_autofree char *body = g_regex_replace_literal(marks, description, -1, 0, "> ", 0, NULL);
        g_string_printf(patch, "Subject: A proposer's patch\n\n%s\n---\n", body);
    }
    g_string_append_len(patch, g_bytes_get_data(diff, NULL), (gssize)g_bytes_get_size(diff));
    return arena_keep(run->arena, g_string_free_to_bytes(patch), (GDestroyNotify)g_bytes_unref);
}

static const char *with_output(const Run *run, const char *what, const JobResult *result)
{
    return arena_printf(run->arena, "The proposer %s.%s%s", what, *result->tail ? "\n" : "",
                        result->tail);
}

/* Gives why there is no patch, or else sets it. */
static const char *take_patch(const Run *run, const JobResult *result, ProposerOutcome *outcome)
{
    if (outcome->answer.no_patch != NULL) {
        return arena_printf(run->arena, "The proposer gave up: %s", outcome->answer.no_patch);
    }
    if (!job_succeeded(result)) {
        return with_output(run, result->ending, result);
    }
    g_autoptr(GError) cause = NULL;
    Harvest harvest = {0};
    if (!files_remove(run->answer_path, &cause) || !files_remove(run->failed_patch_path, &cause) ||
        !harvest_take(run->bench, run->order->bench.config, &harvest, &cause)) {
        return arena_printf(run->arena, "The proposer's changes cannot be taken: %s",
                            cause->message);
    }
    for (guint i = 0; i < MIN(harvest.left_out->len, MOST_FILES_NAMED); i++) {
        g_ptr_array_add(outcome->answer.warnings,
                        arena_text(run->arena, harvest.left_out->pdata[i]));
    }
    if (g_bytes_get_size(harvest.patch) == 0) {
        return with_output(run, "changed nothing", result);
    }
    outcome->patch = with_message(run, outcome->answer.patch.detail, harvest.patch);
    return NULL;
}

bool proposer_run(const ProposerOrder *order, Arena *arena, ProposerOutcome *outcome,
                  GError **error)
{
    g_autoptr(HostLock) lock = host_lock_take(HOST_LOCK_SHARED, order->cancel_fd, error);
    g_autoptr(Workbench) bench = lock != NULL ? workbench_new(&order->bench, error) : NULL;
    if (bench == NULL) {
        return false;
    }
    /* The answer lies in its own folder, because a sandboxed agent can write nowhere else. */
    const Run run = {
        .order = order,
        .arena = arena,
        .bench = bench,
        .brief_path = arena_printf(arena, "%s/brief.md", bench->folder),
        .answer_path = arena_printf(arena, "%s/" BRIEF_ANSWER_FILE, bench->project),
        .failed_patch_path = arena_printf(arena, "%s/" BRIEF_FAILED_PATCH_FILE, bench->top),
        .log_path = arena_printf(arena, "%s/log", bench->folder),
    };
    g_auto(JobResult) result = {0};
    if (!write_inputs(&run, error) || !run_command(&run, &result, error)) {
        return false;
    }
    outcome->log =
        arena_keep(arena, blob_store_put_file(order->bench.blobs, run.log_path, NULL), g_free);
    outcome->answer = read_answer(&run);
    outcome->no_patch = take_patch(&run, &result, outcome);
    return true;
}
