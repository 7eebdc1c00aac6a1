#include "capture/profilers/uftrace.h"

#include "base/files.h"
#include "base/text/text.h"
#include "capture/profilers/hooks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define STOP_FILE "stop"

/* uftrace hands its options to the program in such variables, and lets inherited ones pass for
 * options that were not given. One UFTRACE_FILTER would hide most of the program. */
#define FORGET_SETTINGS "unset $(/usr/bin/env | /bin/sed -n 's/^\\(UFTRACE_[A-Z_]*\\)=.*/\\1/p')\n"

#define TIDS_KEY "taskinfo:tids="
#define TID_COUNT_KEY "taskinfo:nr_tid="

enum {
    /* uftrace's own 1,024 hides the work at the bottom of a deep recursion. Each level costs every
     * thread 1 kB of address space. */
    RECORDED_DEPTH = 16384,

    INFO_HEADER_BYTES = 40,
    TEXT_FILE_LIMIT = 256 << 20,
};

static void append_word(GString *line, const char *word)
{
    g_autofree char *quoted = g_shell_quote(word);
    g_string_append_printf(line, " %s", quoted);
}

/* uftrace takes at most three digits on either side of the point. */
static void append_time_filter(GString *line, uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    uint64_t whole = ns;
    uint64_t thousandths = 0;
    for (; whole >= 1000 && unit + 1 < G_N_ELEMENTS(units); unit++) {
        thousandths = whole % 1000;
        whole /= 1000;
    }
    g_string_append_printf(line, " -t %" PRIu64, MIN(whole, 999));
    if (thousandths > 0) {
        g_string_append_printf(line, ".%03" PRIu64, thousandths);
    }
    g_string_append(line, units[unit]);
}

static void append_patching(GString *line, const char *module, bool is_library,
                            GHashTable *unhooked, GHashTable *removed)
{
    g_autofree char *real = realpath(module, NULL);
    g_autofree char *name = g_path_get_basename(real ?: module);
    g_autofree char *scope = is_library ? g_strconcat("@", name, NULL) : g_strdup("");
    g_autofree char *all = g_strconcat("--patch=.", scope, NULL);
    append_word(line, all);

    g_autoptr(GPtrArray) symbols = hooks_find_symbols(module, unhooked, removed);
    for (unsigned i = 0; i < symbols->len; i++) {
        g_autofree char *escaped = g_regex_escape_string(symbols->pdata[i], -1);
        g_autofree char *option = g_strconcat("--unpatch=^", escaped, "$", scope, NULL);
        append_word(line, option);
    }
}

/* Adds the options that one module needs, or edits its file. */
static bool prepare_module(const UftraceSetup *setup, const char *module, bool may_patch,
                           GString *line, GHashTable *removed, GError **error)
{
    if (may_patch && !hooks_are_called(module)) {
        append_patching(line, module, module != setup->binary, setup->unhooked, removed);
        return true;
    }
    return hooks_remove(module, setup->unhooked, removed, error);
}

bool uftrace_prepare(const UftraceSetup *setup, const char *script, GHashTable *removed,
                     GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    append_word(line, setup->tool);
    g_string_append(line, " record --no-pager --color=no --force --demangle=no"
                          " -d \"$folder/$(/bin/date +%s%N)-$$\"");
    g_string_append(line, setup->traces_libraries ? " --nest-libcall" : " --no-libcall");
    g_string_append_printf(line, " --max-stack=%d", RECORDED_DEPTH);
    append_time_filter(line, setup->min_time_ns);
    bool may_patch = !hooks_are_called(setup->binary);
    if (!prepare_module(setup, setup->binary, may_patch, line, removed, error)) {
        return false;
    }
    for (char *const *library = setup->libraries; *library != NULL; library++) {
        if (!g_file_test(*library, G_FILE_TEST_IS_SYMLINK) &&
            !prepare_module(setup, *library, may_patch, line, removed, error)) {
            return false;
        }
    }
    g_autofree char *real = realpath(setup->binary, NULL);
    /* uftrace cannot take white space here, but a link's own name may matter to the program. */
    g_autofree char *named = sandbox_translate(setup->sandbox, setup->binary);
    g_autofree char *unspaced = sandbox_translate(setup->sandbox, real ?: setup->binary);
    append_word(line, strpbrk(named, " \t\n") ? unspaced : named);

    g_autofree char *folder = g_shell_quote(setup->folder);
    g_autofree char *text = g_strdup_printf("#!/bin/sh\nfolder=%s\n"
                                            "[ ! -e \"$folder/" STOP_FILE
                                            "\" ] || exit 1\n" FORGET_SETTINGS "exec%s \"$@\"\n",
                                            folder, line->str);
    return files_remove(setup->folder, error) && files_make_folder(setup->folder, 0700, error) &&
           files_write(script, text, strlen(text), 0700, error);
}

/* The paths of the files in all recordings whose names match a glob, in the order recorded. */
static GPtrArray *find_files(const char *folder, const char *pattern)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) recordings = files_list(folder, NULL);
    for (char **each = recordings; each != NULL && *each != NULL; each++) {
        g_autofree char *recording = g_build_filename(folder, *each, NULL);
        g_auto(GStrv) names = files_list(recording, NULL);
        for (char **name = names; name != NULL && *name != NULL; name++) {
            if (g_pattern_match_simple(pattern, *name)) {
                g_ptr_array_add(paths, g_build_filename(recording, *name, NULL));
            }
        }
    }
    return paths;
}

static uint64_t weigh_files(const char *folder, const char *pattern)
{
    uint64_t bytes = 0;
    g_autoptr(GPtrArray) paths = find_files(folder, pattern);
    for (unsigned i = 0; i < paths->len; i++) {
        struct stat status;
        bytes += stat(paths->pdata[i], &status) == 0 ? (uint64_t)status.st_size : 0;
    }
    return bytes;
}

uint64_t uftrace_recorded_bytes(const char *folder)
{
    return weigh_files(folder, "*.dat");
}

bool uftrace_has_kernel_events(const char *folder)
{
    return weigh_files(folder, "perf-cpu*") > 0;
}

/* The ids in task.txt are of no use, since they may be those of a sandbox. */
static bool is_being_recorded(const char *pid, const char *folder)
{
    g_autofree char *path = g_strdup_printf("/proc/%s/environ", pid);
    g_autofree char *marker = g_strdup_printf("UFTRACE_DIR=%s/", folder);
    g_autofree char *environment = NULL;
    size_t length = 0;
    return g_file_get_contents(path, &environment, &length, NULL) &&
           memmem(environment, length, marker, strlen(marker)) != NULL;
}

void uftrace_stop(const char *folder)
{
    g_autofree char *stop = g_build_filename(folder, STOP_FILE, NULL);
    g_file_set_contents_full(stop, "", 0, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    g_auto(GStrv) pids = files_list("/proc", NULL);
    for (char **pid = pids; pid != NULL && *pid != NULL; pid++) {
        if (g_ascii_isdigit(**pid) && is_being_recorded(*pid, folder)) {
            kill((pid_t)strtol(*pid, NULL, 10), SIGKILL);
        }
    }
}

void uftrace_sweep(const char *folder)
{
    g_autoptr(GPtrArray) maps = find_files(folder, "sid-*.map");
    g_auto(GStrv) buffers = maps->len > 0 ? files_list("/dev/shm", NULL) : NULL;
    for (unsigned i = 0; buffers != NULL && i < maps->len; i++) {
        const char *session = strrchr(maps->pdata[i], '/') + strlen("/sid-");
        g_autofree char *prefix =
            g_strdup_printf("uftrace-%.*s-", (int)(strlen(session) - strlen(".map")), session);
        for (char **name = buffers; *name != NULL; name++) {
            if (g_str_has_prefix(*name, prefix)) {
                g_autofree char *path = g_build_filename("/dev/shm", *name, NULL);
                remove(path);
            }
        }
    }
}

static bool append_file(const char *from, const char *to, GError **error)
{
    g_autoptr(GBytes) content = files_read(from, TEXT_FILE_LIMIT, error);
    if (content == NULL) {
        return false;
    }
    g_auto(Fd) fd = open(to, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    return (fd >= 0 &&
            fd_write_all(fd, g_bytes_get_data(content, NULL), g_bytes_get_size(content))) ||
           error_set_errno(error, "cannot extend %s", to);
}

/* Threads and sessions have unique ids, so their files can simply move. Each file of scheduler
 * events must stay in time order, and so takes the next free number. */
static bool move_recording(const char *from, const char *into, GError **error)
{
    g_auto(GStrv) names = files_list(from, error);
    unsigned cpu = 0;
    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(from, *name, NULL);
        g_autofree char *place = g_build_filename(into, *name, NULL);
        while (g_str_has_prefix(*name, "perf-cpu") && g_file_test(place, G_FILE_TEST_EXISTS)) {
            g_free(place);
            place = g_strdup_printf("%s/perf-cpu%u.dat", into, cpu++);
        }
        if (strcmp(*name, "task.txt") == 0 && !append_file(path, place, error)) {
            return false;
        }
        if (!g_file_test(place, G_FILE_TEST_EXISTS) && rename(path, place) != 0) {
            return error_set_errno(error, "cannot move %s", path);
        }
    }
    return names != NULL;
}

/* The lines of an info file, after its binary header. */
static GStrv info_lines(GBytes *info)
{
    const char *data = g_bytes_get_data(info, NULL);
    return g_strsplit(g_bytes_get_size(info) > INFO_HEADER_BYTES ? data + INFO_HEADER_BYTES : "",
                      "\n", -1);
}

static bool gather_tids(const char *path, GString *tids, GError **error)
{
    g_autoptr(GBytes) info = files_read(path, TEXT_FILE_LIMIT, error);
    g_auto(GStrv) lines = info != NULL ? info_lines(info) : NULL;
    for (char **line = lines; line != NULL && *line != NULL; line++) {
        if (g_str_has_prefix(*line, TIDS_KEY) && (*line)[strlen(TIDS_KEY)] != '\0') {
            g_string_append_printf(tids, "%s%s", tids->len > 0 ? "," : "",
                                   *line + strlen(TIDS_KEY));
        }
    }
    return info != NULL;
}

static bool rewrite_tids(const char *path, const char *tids, GError **error)
{
    g_autoptr(GBytes) info = files_read(path, TEXT_FILE_LIMIT, error);
    if (info == NULL) {
        return false;
    }
    g_auto(GStrv) each = g_strsplit(tids, ",", -1);
    g_auto(GStrv) lines = info_lines(info);
    g_autoptr(GString) text = g_string_new_len(
        g_bytes_get_data(info, NULL), (gssize)MIN(g_bytes_get_size(info), INFO_HEADER_BYTES));
    for (char **line = lines; *line != NULL && line[1] != NULL; line++) {
        if (g_str_has_prefix(*line, TIDS_KEY)) {
            g_string_append_printf(text, TIDS_KEY "%s\n", tids);
        } else if (g_str_has_prefix(*line, TID_COUNT_KEY)) {
            g_string_append_printf(text, TID_COUNT_KEY "%u\n", g_strv_length(each));
        } else {
            g_string_append_printf(text, "%s\n", *line);
        }
    }
    return files_write(path, text->str, text->len, 0644, error);
}

char *uftrace_merge(const char *folder, GError **error)
{
    /* uftrace writes "info" last. */
    g_autoptr(GPtrArray) infos = find_files(folder, "info");
    if (infos->len == 0) {
        error_set(error, ERROR_INPUT, "uftrace completed no recording");
        return NULL;
    }
    g_autofree char *first = g_path_get_dirname(infos->pdata[0]);
    g_autoptr(GString) tids = g_string_new(NULL);
    for (unsigned i = 0; i < infos->len; i++) {
        g_autofree char *recording = g_path_get_dirname(infos->pdata[i]);
        if (!gather_tids(infos->pdata[i], tids, error) ||
            (i > 0 && !move_recording(recording, first, error))) {
            return NULL;
        }
    }
    if (infos->len > 1 && !rewrite_tids(infos->pdata[0], tids->str, error)) {
        return NULL;
    }
    return g_steal_pointer(&first);
}
