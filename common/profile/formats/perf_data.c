/* perf.data. Only perf knows all that unwinding its samples takes, so `perf script` reads it. */
#include "base/text/text.h"
#include "perf/perf.h"
#include "profile/formats/formats.h"

#include <fcntl.h>
#include <unistd.h>

enum {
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

/* Waits for perf, whose text has given `profile`. */
static bool finish_script(Profiler *script, Profile *profile, const ProfileOptions *options,
                          GError **error)
{
    g_autofree char *said = NULL;
    if (profiler_finish(script, -1, &said) == 0) {
        return profile->threads->len > 0 ||
               error_set(error, ERROR_INPUT,
                         "the recording holds no samples. Record for longer, or with a higher -F");
    }
    g_autofree char *line = text_one_line(said);
    g_autofree char *remarks = text_shorten(line, QUOTED_COLUMNS);
    if (profile->threads->len == 0 || options->needs_all) {
        return error_set(error, ERROR_INPUT, "`perf script` cannot read it: %s", remarks);
    }
    profile_warn(profile, "`perf script` failed part of the way through: %s", remarks);
    return true;
}

static Profile *perf_data_read(InStream *input, const ProfileOptions *options, GError **error)
{
    g_auto(Fd) data = open_seekable(input, error);
    int ends[2];
    if (data < 0 || (pipe2(ends, O_CLOEXEC) != 0 && !error_set_errno(error, "cannot start perf"))) {
        return NULL;
    }
    g_autoptr(GError) cause = NULL;
    g_autoptr(Profiler) script = perf_script(data, ends[1], &cause);
    close(ends[1]);
    g_autoptr(InStream) text = stream_of_fd(ends[0]);
    if (script == NULL) {
        error_set(error, ERROR_FAILED,
                  "reading perf.data takes perf: %s. Install linux-perf, or name the program in "
                  "PERF",
                  cause->message);
        return NULL;
    }
    g_autoptr(Profile) profile = perf_script_format.read(text, options, error);
    return profile != NULL && finish_script(script, profile, options, error)
               ? g_steal_pointer(&profile)
               : NULL;
}

static bool perf_data_recognize(Span start)
{
    return span_starts_with(start, "PERFILE2") || span_starts_with(start, "2ELIFREP");
}

const ProfileFormat perf_data_format = {"perf.data", true, perf_data_recognize, perf_data_read};
