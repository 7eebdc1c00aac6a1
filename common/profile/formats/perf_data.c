/* perf.data. Only perf knows all that unwinding its samples takes, so `perf script` reads it. */
#include "base/files.h"
#include "base/spawn.h"
#include "base/text/text.h"
#include "profile/formats/formats.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    QUOTED_BYTES = 64 * 1024,
    QUOTED_COLUMNS = 400,
};

/* perf seeks in its input, so what was piped or compressed is first written out, to a file without
 * a name. Returns the file's descriptor, or -1. */
static Fd open_seekable(InStream *input, GError **error)
{
    const char *path = stream_plain_file(input);
    g_auto(Fd) fd = -1;
    if (path != NULL) {
        fd = open(path, O_RDONLY | O_CLOEXEC);
    } else {
        g_autofree char *name = g_build_filename(g_get_tmp_dir(), "perf-data-XXXXXX", NULL);
        fd = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, 0600);
        unlink(name);
    }
    bool is_ready = fd >= 0;
    for (Span part; path == NULL && is_ready && !span_is_empty(part = stream_peek(input, 1));) {
        is_ready = fd_write_all(fd, part.start, span_length(part));
        stream_skip(input, span_length(part));
    }
    if (!is_ready) {
        error_set_errno(error, "cannot be handed to perf through %s", path ?: g_get_tmp_dir());
        return -1;
    }
    return g_steal_fd(&fd);
}

typedef struct {
    pid_t pid;
    Fd text;    /* its stdout */
    Fd remarks; /* its stderr, in memory */
} Script;

static bool script_start(Script *script, int data, GError **error)
{
    int ends[2];
    script->remarks = memfd_create("perf-remarks", MFD_CLOEXEC);
    if (script->remarks < 0 || pipe2(ends, O_CLOEXEC) != 0) {
        return error_set_errno(error, "cannot start perf");
    }
    g_auto(Fd) its_end = ends[1];
    script->text = ends[0];
    g_auto(GStrv) env = spawn_tool_environment();
    /* --force reads a recording of another user's, as any other input can be. */
    const Spawn spawn = {
        .argv = ARGV(spawn_tool("perf", NULL), "script", "--input", "/dev/stdin", "--force", "--ns",
                     "--no-inline", "--no-demangle", "--fields",
                     "comm,pid,tid,time,period,event,ip,sym,dso", "--show-lost-events",
                     "--show-switch-events"),
        .env = env,
        .in = data,
        .out = its_end,
        .err = script->remarks,
    };
    g_autoptr(GError) cause = NULL;
    script->pid = spawn_start(&spawn, &cause);
    return script->pid > 0 ||
           error_set(error, ERROR_FAILED,
                     "reading perf.data takes perf: %s. Install linux-perf, or name the program "
                     "in PERF",
                     cause->message);
}

static char *script_remarks(const Script *script)
{
    g_autofree char *text = g_malloc0(QUOTED_BYTES + 1);
    if (pread(script->remarks, text, QUOTED_BYTES, 0) <= 0) {
        return g_strdup("it gave no reason");
    }
    g_autofree char *line = text_one_line(g_strstrip(text));
    return text_shorten(line, QUOTED_COLUMNS);
}

/* Takes the profile, which is NULL if its text was refused. */
static Profile *script_finish(Script *script, Profile *read, GError **error)
{
    g_autoptr(Profile) profile = read;
    if (profile == NULL) {
        kill(script->pid, SIGKILL);
    }
    int status = 0;
    waitpid(script->pid, &status, 0);
    if (profile == NULL || (status == 0 && profile->threads->len > 0)) {
        return g_steal_pointer(&profile);
    }
    g_autofree char *remarks = script_remarks(script);
    if (profile->threads->len > 0) {
        profile_warn(profile, "`perf script` failed part of the way through: %s", remarks);
        return g_steal_pointer(&profile);
    }
    if (status == 0) {
        error_set(error, ERROR_INPUT,
                  "the recording holds no samples. Record for longer, or with a higher -F");
    } else {
        error_set(error, ERROR_INPUT, "`perf script` cannot read it: %s", remarks);
    }
    return NULL;
}

static Profile *perf_data_read(InStream *input, const ProfileOptions *options, GError **error)
{
    g_auto(Fd) data = open_seekable(input, error);
    Script script = {.text = -1, .remarks = -1};
    Profile *profile = NULL;
    if (data >= 0 && script_start(&script, data, error)) {
        g_autoptr(InStream) text = stream_of_fd(g_steal_fd(&script.text));
        profile = script_finish(&script, perf_script_format.read(text, options, error), error);
    }
    fd_close(&script.text);
    fd_close(&script.remarks);
    return profile;
}

static bool perf_data_recognize(Span start)
{
    return span_starts_with(start, "PERFILE2") || span_starts_with(start, "2ELIFREP");
}

const ProfileFormat perf_data_format = {"perf.data", true, perf_data_recognize, perf_data_read};
