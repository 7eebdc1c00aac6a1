/* The two halves of a session's extra profile, which tasks/extras.c runs as a task's commands. */
#include "agent/commands.h"
#include "base/interruption.h"
#include "base/text/units.h"
#include "capture/kind.h"
#include "profile/formats/packed.h"
#include "profile/merge.h"

#include <signal.h>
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

static bool record_run(Invocation *invocation, GError **error)
{
    const char *preload = NULL;
    const char *max_size = NULL;
    const GOptionEntry options[] = {
        OPTION_TEXT("preload", &preload, "The command's LD_PRELOAD", "LIBRARIES"),
        OPTION_TEXT("max-size", &max_size, "End the recording at this much raw data", "SIZE"),
        {0},
    };
    CaptureRequest request = {0};
    if (!command_parse(invocation, options, OWN_OPERANDS + 1, G_MAXUINT, error) ||
        !units_parse_bytes(max_size ?: "0", &request.max_bytes, error)) {
        return false;
    }
    g_auto(GStrv) env = g_get_environ();
    if (preload != NULL && *preload != '\0') {
        env = g_environ_setenv(env, "LD_PRELOAD", preload, TRUE);
    }
    request.env = env;
    request.command = (const char *const *)invocation->arguments + OWN_OPERANDS;
    const CaptureKind *kind = capture_kind_find(invocation->arguments[0], error);
    const char *folder = invocation->arguments[1];
    g_auto(Fd) stop = kind != NULL ? interruption_catch(error) : -1;
    g_auto(Capture) capture = capture_new(&request, folder, stop);
    if (stop < 0 || !files_make_folder(folder, 0755, error) ||
        !capture_record(kind, &capture, error)) {
        return false;
    }
    invocation->status = pass_on_ending(&capture);
    return true;
}

const Command record_command = {
    .name = "record",
    .operands = "KIND FOLDER -- COMMAND...",
    .run = record_run,
};

/* A start of the program that left nothing, such as one for --version, is passed over. */
static Profile *read_starts(const CaptureKind *kind, const char *cost, const char *top,
                            GStrv starts, GError **error)
{
    g_autoptr(Profile) sum = NULL;
    g_autoptr(GError) trouble = NULL;
    for (char **start = starts; *start != NULL; start++) {
        g_autofree char *folder = g_build_filename(top, *start, NULL);
        const CaptureRequest request = {0};
        g_auto(Capture) capture = capture_new(&request, folder, -1);
        g_clear_error(&trouble);
        g_autoptr(Profile) part = kind->read(&capture, &(ProfileOptions){.cost = cost}, &trouble);
        sum = sum == NULL && part != NULL ? profile_new(part->unit) : sum;
        if (part != NULL && !profile_add(sum, part, error)) {
            return NULL;
        }
    }
    if (sum == NULL) {
        error_set(error, ERROR_FAILED, "%s",
                  trouble != NULL ? trouble->message : "the program was never started");
        return NULL;
    }
    return profile_finish(sum, error) ? g_steal_pointer(&sum) : NULL;
}

/* Writes each view of all starts beside their folder, as FOLDER.0, FOLDER.1, ... */
static bool digest_run(Invocation *invocation, GError **error)
{
    if (!command_parse(invocation, NULL, OWN_OPERANDS, OWN_OPERANDS, error)) {
        return false;
    }
    const char *top = invocation->arguments[1];
    const CaptureKind *kind = capture_kind_find(invocation->arguments[0], error);
    g_auto(GStrv) starts = kind != NULL ? files_list(top, error) : NULL;
    for (int i = 0; starts != NULL && kind->views != NULL && kind->views[i].title != NULL; i++) {
        g_autoptr(Profile) profile = read_starts(kind, kind->views[i].cost, top, starts, error);
        g_autoptr(GBytes) packed = profile != NULL ? profile_pack(profile) : NULL;
        g_autofree char *path = g_strdup_printf("%s.%d", top, i);
        if (packed == NULL || !files_write(path, g_bytes_get_data(packed, NULL),
                                           g_bytes_get_size(packed), 0644, error)) {
            return false;
        }
    }
    return starts != NULL;
}

const Command digest_command = {
    .name = "digest",
    .operands = "KIND FOLDER",
    .run = digest_run,
};
