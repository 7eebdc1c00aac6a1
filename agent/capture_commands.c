/* The two commands that a profile task runs for a capture of the measurement build. */
#include "agent/commands.h"
#include "base/process.h"
#include "base/text/units.h"
#include "capture/accounts.h"
#include "capture/kind.h"
#include "profile/formats/packed.h"
#include "profile/merge.h"
#include "tasks/profile/starts.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OWN_OPERANDS = 2,
};

/* Whoever started the script is to see the program's own ending. */
static ExitStatus pass_on_ending(const Capture *capture)
{
    if (capture->has_status && WIFSIGNALED(capture->status)) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        raise(WTERMSIG(capture->status));
    }
    return capture->has_status ? WEXITSTATUS(capture->status) : EXIT_DONE;
}

/* Leaves the error for the task, which sees these commands' output mixed with the user's. */
static bool complain(const char *top, const GError *trouble)
{
    g_autofree char *path = g_strdup_printf(STARTS_COMPLAINT, top);
    files_write(path, trouble->message, strlen(trouble->message), 0644, NULL);
    return false;
}

static bool record_run(Invocation *invocation, GError **error)
{
    const char *preload = NULL;
    const char *max_size = NULL;
    const char *call_graph = NULL;
    const char *event = NULL;
    int frequency = 0;
    const GOptionEntry options[] = {
        OPTION_TEXT("preload", &preload, "The command's LD_PRELOAD", "LIBRARIES"),
        OPTION_TEXT("max-size", &max_size, "End the recording at this much raw data", "SIZE"),
        OPTION_TEXT("call-graph", &call_graph, "As for `perf record`", "HOW"),
        OPTION_TEXT("event", &event, "As for `perf record`", "EVENT"),
        {"frequency", 0, 0, G_OPTION_ARG_INT, &frequency, "Samples a second", "HZ"},
        {0},
    };
    CaptureRequest request = {.is_unattended = true};
    if (!command_parse(invocation, options, OWN_OPERANDS + 1, G_MAXUINT, error) ||
        !units_parse_bytes(max_size ?: "0", &request.max_bytes, error)) {
        return false;
    }
    g_auto(GStrv) env = g_get_environ();
    if (preload != NULL && *preload != '\0') {
        env = g_environ_setenv(env, "LD_PRELOAD", preload, TRUE);
    }
    request.env = env;
    request.frequency = (unsigned)frequency;
    request.call_graph = call_graph;
    request.event = event;
    request.command = (const char *const *)invocation->arguments + OWN_OPERANDS;
    const CaptureKind *kind = capture_kind_find(invocation->arguments[0], error);
    const char *top = invocation->arguments[1];
    g_autofree char *folder = g_strdup_printf("%s/%d", top, getpid());
    g_auto(Fd) stop = kind != NULL ? interruption_catch(error) : -1;
    g_auto(Capture) capture = capture_new(&request, folder, stop);
    if (stop < 0 || !files_make_folder(folder, 0755, error) ||
        !capture_record(kind, &capture, error) || !accounts_save(&capture, error)) {
        return complain(top, *error);
    }
    invocation->status = pass_on_ending(&capture);
    return true;
}

const Command record_command = {
    .name = "record",
    .operands = "KIND FOLDER -- COMMAND...",
    .run = record_run,
};

/* A start of the program in which nothing was seen, such as one for --version, is passed over. */
static Profile *read_starts(const CaptureKind *kind, const CaptureView *view, const char *top,
                            GError **error)
{
    g_auto(GStrv) starts = files_list(top, error);
    g_autoptr(Profile) sum = NULL;
    for (char **start = starts; start != NULL && *start != NULL; start++) {
        g_autofree char *folder = g_build_filename(top, *start, NULL);
        g_autoptr(GError) trouble = NULL;
        g_autoptr(Profile) part = capture_read(kind, folder, view, &trouble);
        if (part == NULL && (trouble->domain != CAPTURE_EMPTY || (sum == NULL && !start[1]))) {
            error_pass_on(error, &trouble);
            return NULL;
        }
        sum = sum == NULL && part != NULL ? profile_new(part->unit) : sum;
        if (part != NULL && !profile_add(sum, part, error)) {
            return NULL;
        }
    }
    if (starts != NULL && sum == NULL) {
        error_set(error, ERROR_INPUT, "%s holds no recording", top);
    }
    return sum != NULL && profile_finish(sum, error) ? g_steal_pointer(&sum) : NULL;
}

/* Misses its goal if nothing was seen in any start. */
static bool digest_run(Invocation *invocation, GError **error)
{
    if (!command_parse(invocation, NULL, OWN_OPERANDS, OWN_OPERANDS, error)) {
        return false;
    }
    const char *top = invocation->arguments[1];
    const CaptureKind *kind = capture_kind_find(invocation->arguments[0], error);
    for (unsigned i = 0; kind != NULL && kind->views != NULL && kind->views[i].title != NULL; i++) {
        g_autoptr(GError) trouble = NULL;
        g_autoptr(Profile) profile = read_starts(kind, &kind->views[i], top, &trouble);
        if (profile == NULL) {
            complain(top, trouble);
            invocation->status = EXIT_GOAL_MISSED;
            return trouble->domain == CAPTURE_EMPTY || error_pass_on(error, &trouble);
        }
        g_autoptr(GBytes) packed = profile_pack(profile);
        g_autofree char *path = g_strdup_printf(STARTS_VIEW, top, i);
        if (!files_write(path, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), 0644,
                         error)) {
            return complain(top, *error);
        }
    }
    return kind != NULL;
}

const Command digest_command = {
    .name = "digest",
    .operands = "KIND FOLDER",
    .run = digest_run,
};
