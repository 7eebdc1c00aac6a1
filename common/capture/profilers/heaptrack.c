#include "capture/profilers/heaptrack.h"

#include "base/profiler.h"
#include "capture/subject.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_SCRIPT = 1 << 20,
    GDB_PATIENCE_MS = 120000,
};

/* A call into a thread that holds a lock of the allocator, the loader or heaptrack would deadlock
 * it. So the thread first returns from all of those. */
static const char TO_SAFE_POINT[] =
    "handle all nostop noprint pass\n"
    "define check\n"
    "  pipe backtrace 100 | grep -qE 'libheaptrack|libunwind|/ld-|[ _](malloc|calloc|realloc|"
    "c?free|memalign|aligned_alloc|fork|dlopen|dlclose|dl_iterate_phdr) .* from '\n"
    "end\n"
    "check\n"
    "while $_shell_exitcode == 0\n"
    "  finish\n"
    "  check\n"
    "end\n";

/* The script names its folders relative to itself: LIB_REL_PATH="../lib/heaptrack". */
static const char *part_path(Arena *arena, const char *script, const char *text,
                             const char *variable, const char *name)
{
    g_autofree char *start = g_strconcat("\n", variable, "=\"", NULL);
    const char *value = strstr(text, start);
    value = value != NULL ? value + strlen(start) : "";
    g_autofree char *home = g_path_get_dirname(script);
    g_autofree char *path =
        g_strdup_printf("%s/%.*s/%s", home, (int)strcspn(value, "\""), value, name);
    return arena_keep(arena, realpath(path, NULL), free);
}

bool heaptrack_find(Arena *arena, Heaptrack *heaptrack, GError **error)
{
    g_autofree char *found = profiler_find("heaptrack", "heaptrack", error);
    const char *script = found != NULL ? arena_keep(arena, realpath(found, NULL), free) : NULL;
    g_autoptr(GBytes) content = found != NULL ? files_read(found, LONGEST_SCRIPT, error) : NULL;
    if (content == NULL) {
        return false;
    }
    const char *text = g_bytes_get_data(content, NULL);
    *heaptrack = (Heaptrack){
        part_path(arena, script, text, "LIB_REL_PATH", "libheaptrack_preload.so"),
        part_path(arena, script, text, "LIB_REL_PATH", "libheaptrack_inject.so"),
        part_path(arena, script, text, "LIBEXEC_REL_PATH", "heaptrack_interpret"),
    };
    return (heaptrack->preload != NULL && heaptrack->inject != NULL &&
            heaptrack->interpreter != NULL) ||
           error_set(error, ERROR_FAILED,
                     "heaptrack's libraries are not where %s says; install it again", script);
}

static bool call_safely(const Capture *capture, const char *gdb, const char *calls, GError **error)
{
    const char *script = capture_path(capture, "calls.gdb");
    g_autofree char *text = g_strconcat(TO_SAFE_POINT, calls, NULL);
    if (!files_write(script, text, strlen(text), 0600, error)) {
        return false;
    }
    const char *pid = arena_printf(capture->arena, "%d", capture->pid);
    g_autoptr(Profiler) tool =
        profiler_start(ARGV(gdb, GDB_OPTIONS, "-p", pid, "-x", script), -1, -1, error);
    g_autofree char *said = NULL;
    return tool != NULL &&
           (profiler_finish(tool, GDB_PATIENCE_MS, &said) == 0 ||
            error_set(error, ERROR_FAILED, "gdb could not call heaptrack in process %s:\n%s", pid,
                      said));
}

/* The process may be another user's, or have a /tmp of its own. Sets `path` to the one that it
 * knows, after `root`. */
static Fd make_shared_file(const Capture *capture, const char *root, char **path, GError **error)
{
    *path = arena_printf(capture->arena, "%s/tmp/heaptrack-XXXXXX", root);
    g_auto(Fd) fd = g_mkstemp_full(*path, O_RDWR | O_CLOEXEC, 0600);
    const char *process = arena_printf(capture->arena, "/proc/%d", capture->pid);
    struct stat owner;
    if (fd < 0 || stat(process, &owner) != 0 || fchown(fd, owner.st_uid, (gid_t)-1) != 0) {
        error_set_errno(error, "cannot make a file in the /tmp of process %d", capture->pid);
        return -1;
    }
    return g_steal_fd(&fd);
}

static bool inject(const Capture *capture, const char *gdb, const Heaptrack *heaptrack,
                   const char *path, GError **error)
{
    g_autofree char *library = g_strescape(heaptrack->inject, NULL);
    g_autofree char *calls =
        g_strdup_printf("call ((void *(*)(const char *, int))dlopen)(\"%s\", 2)\n"
                        "call ((void (*)(const char *))heaptrack_inject)(\"%s\")\n",
                        library, path);
    return call_safely(capture, gdb, calls, error);
}

bool heaptrack_attach(Capture *capture, const Heaptrack *heaptrack, const char *raw_path,
                      GError **error)
{
    g_autofree char *gdb = profiler_find("gdb", "gdb", error);
    if (gdb == NULL) {
        return error_prefix(error, "heaptrack needs gdb to enter a running process: ");
    }
    const char *root = arena_printf(capture->arena, "/proc/%d/root", capture->pid);
    char *path = NULL;
    g_auto(Fd) file = subject_check_traceable(capture, error)
                          ? make_shared_file(capture, root, &path, error)
                          : -1;
    if (file < 0) {
        return false;
    }
    const bool injected = inject(capture, gdb, heaptrack, path + strlen(root), error);
    unlink(path);

    /* Through this link, the size limit applies to the file. */
    const char *link = capture_path(capture, "shared");
    const char *held = arena_printf(capture->arena, "/proc/%d/fd/%d", getpid(), file);
    if (!injected ||
        (symlink(held, link) != 0 && !error_set_errno(error, "cannot make %s", link))) {
        return false;
    }
    subject_follow(capture, NULL);
    g_autoptr(GError) trouble = NULL;
    if (capture->end != CAPTURE_SUBJECT_ENDED &&
        !call_safely(capture, gdb, "call ((void (*)(void))heaptrack_stop)()\n", &trouble) &&
        !fd_is_readable(capture->pid_fd)) {
        capture_note(capture, "heaptrack may still be at work in the process: %s",
                     trouble->message);
    }
    const bool copied = profiler_convert(ARGV("cat"), held, raw_path, error);
    unlink(link);
    return copied;
}
