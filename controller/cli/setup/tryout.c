#include "cli/setup/tryout.h"

#include "base/process.h"
#include "base/text/text.h"
#include "local/home.h"
#include "run/host_lock.h"
#include "run/server/service.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum {
    LONGEST_ANSWER = 4096, /* a terminal's longest line */
};

Tryout *tryout_open(Arena *arena, GError **error)
{
    Scratch *folder = home_prepare(error) ? scratch_new(home_path(HOME_SCRATCH), error) : NULL;
    if (folder == NULL) {
        return NULL;
    }
    Tryout *tryout =
        arena_value(arena, Tryout, {arena, folder, interruption_catch(NULL), runner_new()});
    arena_keep(arena, &tryout->interruption, (GDestroyNotify)fd_close);
    arena_keep(arena, folder, (GDestroyNotify)scratch_free);
    arena_keep(arena, tryout->runner, (GDestroyNotify)runner_free);
    return tryout;
}

bool tryout_run(const Tryout *tryout, Job job, JobResult *result, GError **error)
{
    g_autoptr(HostLock) lock =
        host_lock_await(HOST_LOCK_SHARED, tryout->interruption,
                        "Waiting for a measurement on this host to end.", error);
    job.cancel_fd = tryout->interruption;
    return lock != NULL && service_run(tryout->runner, &job, result, error);
}

bool tryout_can_ask(void)
{
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

const char *tryout_ask(const Tryout *tryout, const char *question, const char *fallback,
                       GError **error)
{
    g_autofree char *shown = text_one_line(fallback ?: "");
    while (true) {
        fprintf(stderr, "%s%s%s%s ", question, *shown ? " [" : "", shown, *shown ? "]" : "");
        struct pollfd events[] = {{STDIN_FILENO, POLLIN, 0}, {tryout->interruption, POLLIN, 0}};
        char answer[LONGEST_ANSWER + 1] = {0};
        if (TEMP_FAILURE_RETRY(poll(events, G_N_ELEMENTS(events), -1)) < 0 ||
            events[1].revents != 0 || read(STDIN_FILENO, answer, LONGEST_ANSWER) <= 0) {
            fputc('\n', stderr);
            error_set(error, ERROR_CANCELED, "canceled");
            return NULL;
        }
        if (*g_strstrip(answer) != '\0' || fallback != NULL) {
            return arena_text(tryout->arena, *answer != '\0' ? answer : fallback);
        }
    }
}
