#include "tasks/build/stop_handler.h"

#include "run/server/service.h"

#include <signal.h>
#include <string.h>

#define LIBRARY "libstop-handler.so"

/* A handler that the program sets later replaces this one. */
static const char SOURCE[] = "#include <signal.h>\n"
                             "#include <stdlib.h>\n"
                             "static void leave(int number) { (void)number; exit(0); }\n"
                             "__attribute__((constructor)) static void install(void)\n"
                             "{\n"
                             "    if (signal(STOP, leave) == SIG_IGN) signal(STOP, SIG_IGN);\n"
                             "}\n";

/* The loader splits LD_PRELOAD at spaces, so the folder goes on its search path. */
static const char SCRIPT[] = "#!/bin/sh\n"
                             "export LD_LIBRARY_PATH=\"${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}\"%s\n"
                             "export LD_PRELOAD=\"${LD_PRELOAD:+$LD_PRELOAD:}" LIBRARY "\"\n"
                             "exec %s \"$@\"\n";

static bool compile(const Attempt *attempt, const char *folder, int signal_number, GError **error)
{
    const char *source = arena_printf(attempt->arena, "%s/stop.c", folder);
    const Job job = {
        .line = arena_printf(attempt->arena,
                             "\"$(command -v cc || command -v gcc || command -v clang)\" -shared "
                             "-fPIC -DSTOP=%d -o " LIBRARY " stop.c",
                             signal_number),
        .folder = folder,
        .env = attempt->env};
    return files_make_folder(folder, 0755, error) &&
           files_write(source, SOURCE, strlen(SOURCE), 0644, error) &&
           attempt_require(attempt, "the C compiler", job, error);
}

const char *stop_handler_wrap(const Attempt *attempt, const char *binary)
{
    const Pb__Service *service = attempt->config->benchmark->service;
    if (service == NULL) {
        return binary;
    }
    /* A command that stops it is most likely a `kill`. */
    const int signal_number = service_signal(service->stop ?: "TERM") ?: SIGTERM;
    const char *folder = arena_printf(attempt->arena, "%s/stop-handler", attempt->work->tmp);
    const char *path = arena_printf(attempt->arena, "%s/server", folder);
    g_autofree char *quoted_folder = g_shell_quote(folder);
    g_autofree char *quoted_binary = g_shell_quote(binary);
    g_autofree char *script = g_strdup_printf(SCRIPT, quoted_folder, quoted_binary);
    g_autoptr(GError) error = NULL;
    if (!compile(attempt, folder, signal_number, &error) ||
        !files_write(path, script, strlen(script), 0755, &error)) {
        attempt_log(attempt, "# the server must exit by itself to write a profile: %s",
                    error->message);
        return binary;
    }
    return path;
}
