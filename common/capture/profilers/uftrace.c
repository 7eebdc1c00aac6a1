#include "capture/profilers/uftrace.h"

#include "base/files.h"
#include "capture/profilers/hooks.h"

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

enum {
    /* uftrace's own 1,024 hides the work at the bottom of a deep recursion. Each level costs every
     * thread 1 kB of address space. */
    RECORDED_DEPTH = 16384,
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
    g_string_append(line, " record --no-pager --color=no --force --no-libcall --demangle=no"
                          " -d \"$folder/$(/bin/date +%s%N)-$$\"");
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
    append_word(line, real != NULL && strpbrk(setup->binary, " \t\n") ? real : setup->binary);

    g_autofree char *folder = g_shell_quote(setup->folder);
    g_autofree char *text = g_strdup_printf("#!/bin/sh\nfolder=%s\n"
                                            "[ ! -e \"$folder/" STOP_FILE
                                            "\" ] || exit 1\n" FORGET_SETTINGS "exec%s \"$@\"\n",
                                            folder, line->str);
    return files_remove(setup->folder, error) && files_make_folder(setup->folder, 0700, error) &&
           files_write(script, text, strlen(text), 0700, error);
}

GPtrArray *uftrace_find_files(const char *folder, const char *pattern)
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
    g_autoptr(GPtrArray) paths = uftrace_find_files(folder, pattern);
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

/* An id in task.txt may have passed to an unrelated process since. */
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
    g_autoptr(GRegex) process =
        g_regex_new("^(?:SESS|FORK) \\S+ pid=(\\d+)", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GPtrArray) lists = uftrace_find_files(folder, "task.txt");
    for (unsigned i = 0; i < lists->len; i++) {
        g_autofree char *text = NULL;
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_file_get_contents(lists->pdata[i], &text, NULL, NULL)) {
            continue;
        }
        for (g_regex_match(process, text, 0, &match); g_match_info_matches(match);
             g_match_info_next(match, NULL)) {
            g_autofree char *pid = g_match_info_fetch(match, 1);
            if (is_being_recorded(pid, folder)) {
                kill((pid_t)strtol(pid, NULL, 10), SIGKILL);
            }
        }
    }
}

void uftrace_sweep(const char *folder)
{
    g_autoptr(GPtrArray) maps = uftrace_find_files(folder, "sid-*.map");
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
