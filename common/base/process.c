#include "base/process.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Memory files rather than pipes: nothing can fill up, so nothing needs polling. */
typedef struct {
    Fd in, out, err;
} Streams;

static void streams_close(Streams *streams)
{
    fd_close(&streams->in);
    fd_close(&streams->out);
    fd_close(&streams->err);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Streams, streams_close)

static bool streams_open(Streams *streams, const Process *process)
{
    streams->in = memfd_create("stdin", MFD_CLOEXEC);
    streams->err = memfd_create("stderr", MFD_CLOEXEC);
    streams->out = process->output_path == NULL
                       ? memfd_create("stdout", MFD_CLOEXEC)
                       : open(process->output_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (streams->in < 0 || streams->out < 0 || streams->err < 0) {
        return false;
    }
    return process->input == NULL ||
           (fd_write_all(streams->in, g_bytes_get_data(process->input, NULL),
                         g_bytes_get_size(process->input)) &&
            lseek(streams->in, 0, SEEK_SET) == 0);
}

static GBytes *read_back(int fd)
{
    return lseek(fd, 0, SEEK_SET) == 0 ? fd_read_all(fd, SIZE_MAX) : NULL;
}

void process_result_clear(ProcessResult *result)
{
    g_clear_pointer(&result->out, g_bytes_unref);
    g_clear_pointer(&result->err, g_free);
}

bool process_run(const Process *process, ProcessResult *result, GError **error)
{
    g_auto(Streams) streams = {-1, -1, -1};
    if (!streams_open(&streams, process)) {
        return error_set_errno(error, "cannot run %s", process->argv[0]);
    }
    const Spawn spawn = {.argv = process->argv,
                         .folder = process->folder,
                         .env = process->env,
                         .in = streams.in,
                         .out = streams.out,
                         .err = streams.err};
    const pid_t child = spawn_start(&spawn, error);
    if (child < 0) {
        return false;
    }
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) {
        return error_set_errno(error, "cannot wait for %s", process->argv[0]);
    }
    result->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    result->out = process->output_path == NULL ? read_back(streams.out) : g_bytes_new_static("", 0);
    g_autoptr(GBytes) err = read_back(streams.err);
    if (result->out == NULL || err == NULL) {
        return error_set_errno(error, "cannot read the output of %s", process->argv[0]);
    }
    result->err = g_strchomp(g_strdup(g_bytes_get_data(err, NULL)));
    return true;
}

GBytes *process_output(const Process *process, GError **error)
{
    g_auto(ProcessResult) result = {0};
    if (!process_run(process, &result, error)) {
        return NULL;
    }
    if (result.status != 0) {
        g_autofree char *line = g_strjoinv(" ", (char **)process->argv);
        error_set(error, ERROR_FAILED, "`%s` ended with status %d%s%s", line, result.status,
                  *result.err != '\0' ? ":\n" : "", result.err);
        return NULL;
    }
    return g_steal_pointer(&result.out);
}

char *process_text(const Process *process, GError **error)
{
    g_autoptr(GBytes) out = process_output(process, error);
    if (out == NULL) {
        return NULL;
    }
    gsize length = 0;
    const char *text = g_bytes_get_data(out, &length);
    return g_strndup(text, length > 0 && text[length - 1] == '\n' ? length - 1 : length);
}
