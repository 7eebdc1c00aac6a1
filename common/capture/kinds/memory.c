/* Who allocates, how much, and what is never freed, by heaptrack. */
#include "base/profiler.h"
#include "base/text/units.h"
#include "capture/findings.h"
#include "capture/kind.h"
#include "capture/subject.h"
#include "profile/elf_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RAW "heaptrack.raw"
#define DATA "heaptrack.data"

enum {
    LONGEST_SHEBANG = 256,
    LONGEST_SCRIPT = 1 << 20,
    GDB_PATIENCE_MS = 120000,
};

/* heaptrack's parts, used without its script: that one mixes its banners with the program's output,
 * opens a window, and kills an attached program by SIGPIPE if it is killed itself. The paths are
 * the arena's. */
typedef struct {
    const char *preload, *inject, *interpreter;
} Heaptrack;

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

static bool heaptrack_find(Arena *arena, Heaptrack *heaptrack, GError **error)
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

/* Has gdb load heaptrack into an open subject, and stop it when the capture ends. */
static bool heaptrack_attach(Capture *capture, const Heaptrack *heaptrack, const char *raw_path,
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
    g_autofree char *library = g_strescape(heaptrack->inject, NULL);
    g_autofree char *calls =
        g_strdup_printf("call ((void *(*)(const char *, int))dlopen)(\"%s\", 2)\n"
                        "call ((void (*)(const char *))heaptrack_inject)(\"%s\")\n",
                        library, path + strlen(root));
    const bool injected = call_safely(capture, gdb, calls, error);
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

/* Whether a name is that of a program whose job is to start another. */
static bool is_launcher(const char *path)
{
    static const char *const names[] = {"sh",      "bash", "dash",  "zsh",  "env",
                                        "time",    "nice", "cargo", "make", "timeout",
                                        "taskset", "sudo", NULL};
    g_autofree char *name = g_path_get_basename(path);
    return g_strv_contains(names, name);
}

/* Such as "#!/bin/sh" and "#!/usr/bin/env python3". */
static bool starts_with_launcher(const char *script)
{
    char line[LONGEST_SHEBANG] = "";
    FILE *file = fopen(script, "re");
    const bool is_script = file != NULL && fscanf(file, "#! %255s", line) == 1;
    if (file != NULL) {
        fclose(file);
    }
    return is_script && is_launcher(line);
}

static bool check_program(const Capture *capture, GError **error)
{
    const char *program = subject_program(capture, error);
    if (program == NULL) {
        return false;
    }
    if (is_launcher(program) || starts_with_launcher(program)) {
        return error_set(
            error, ERROR_INPUT,
            "heaptrack follows only the first program that starts, and %s is a wrapper "
            "around the one that matters. Name that one, or use --pid once it runs",
            program);
    }
    g_autoptr(ElfFile) file = elf_file_open(program);
    return file == NULL || elf_file_has_loader(file) ||
           error_set(error, ERROR_INPUT,
                     "%s is statically linked, so heaptrack cannot load itself into it. Link it "
                     "dynamically, or try --kind cpu --event page-faults",
                     program);
}

static bool run_preloaded(Capture *capture, const Heaptrack *heaptrack, const char *raw,
                          GError **error)
{
    g_auto(GStrv) env = g_strdupv((char **)capture->request->env ?: environ);
    g_autofree char *preloaded =
        g_strjoin(":", heaptrack->preload, g_environ_getenv(env, "LD_PRELOAD"), NULL);
    env = g_environ_setenv(env, "LD_PRELOAD", preloaded, TRUE);
    env = g_environ_setenv(env, "DUMP_HEAPTRACK_OUTPUT", raw, TRUE);
    return subject_open(capture, &(Launch){.env = env, .misses_forks = true}, error) &&
           subject_follow(capture, error);
}

static bool record(Capture *capture, GError **error)
{
    Heaptrack heaptrack;
    const char *raw = capture_path(capture, RAW);
    capture->method = "heaptrack";
    capture->raw = capture_path(capture, DATA);
    if (!heaptrack_find(capture->arena, &heaptrack, error) || !check_program(capture, error)) {
        return false;
    }
    if (capture->request->command != NULL) {
        return run_preloaded(capture, &heaptrack, raw, error);
    }
    capture_note(capture, "Only what was allocated while heaptrack watched is counted, and leaks "
                          "are what was still in use when it stopped.");
    return subject_open(capture, NULL, error) && heaptrack_attach(capture, &heaptrack, raw, error);
}

static bool interpret(const Capture *capture, const char *data, GError **error)
{
    const char *raw = capture_path(capture, RAW);
    if (!g_file_test(raw, G_FILE_TEST_EXISTS)) {
        return capture_fail_empty(
            error, "heaptrack did not start in the program, which may be set-user-ID or "
                   "built for another C library. Try --kind cpu --event page-faults");
    }
    Heaptrack heaptrack;
    return heaptrack_find(capture->arena, &heaptrack, error) &&
           profiler_convert(ARGV(heaptrack.interpreter), raw, data, error) &&
           files_remove(raw, error);
}

static Profile *read_heap(Capture *capture, const ProfileOptions *options, GError **error)
{
    const char *data = capture_path(capture, DATA);
    if (!g_file_test(data, G_FILE_TEST_EXISTS) && !interpret(capture, data, error)) {
        return NULL;
    }
    g_autoptr(GError) cause = NULL;
    Profile *profile = profile_load(data, options, &cause);
    if (profile == NULL) {
        capture_fail_empty(
            error,
            "heaptrack saw no allocation. The program made none or has an allocator of its "
            "own, or it was ended before heaptrack had written the few that it made. Give it "
            "more work, or try --kind cpu --event page-faults (%s)",
            cause->message);
    }
    return profile;
}

const CaptureKind memory_kind = {
    .name = "memory",
    .joins_sessions = true,
    .views = (const CaptureView[]){{"allocations", "Allocations"},
                                   {"bytes", "Bytes allocated"},
                                   {"peak", "In use at the peak"},
                                   {"leaks", "Leaked"},
                                   {0}},
    .record = record,
    .read = read_heap,
    .explain = findings_of_costs,
};
