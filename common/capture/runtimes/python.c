/* Python has no sampler of its own before 3.15, so its running threads are stopped for a moment and
 * read from outside. Nothing is loaded into it. */
#include "capture/runtimes/runtime.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "capture/pause.h"
#include "capture/runtimes/cpython.h"
#include "profile/code_lines.h"
#include "profile/formats/packed.h"
#include "run/process/procfs.h"

#include <string.h>

#define SUFFIX ".profile"

typedef struct {
    pid_t pid;
    char *path;
    uint64_t period_ns;
    Profile *profile;
    CPython *python;
    GHashTable *charged; /* a tid to its CPU time at its last sample */
    GArray *threads, *functions, *lines;
} Sampler;

static bool owns(const char *module)
{
    return text_matches("/(python[.\\d]*[dt]?|libpython[^/]*)$", module);
}

static void *attach(const RuntimeSetup *setup, pid_t pid)
{
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_NS);
    CPython *python = cpython_open(pid, profile);
    if (python == NULL) {
        return NULL;
    }
    const Sampler sampler = {
        .pid = pid,
        .path =
            g_strdup_printf("%s/%d.%" G_GUINT64_FORMAT SUFFIX, setup->folder, pid, units_now_ns()),
        .period_ns = NS_PER_SECOND / setup->hertz,
        .profile = g_steal_pointer(&profile),
        .python = python,
        .charged = g_hash_table_new(NULL, NULL),
        .threads = g_array_new(FALSE, FALSE, sizeof(PythonThread)),
        .functions = g_array_new(FALSE, FALSE, sizeof(FunctionId)),
        .lines = g_array_new(FALSE, FALSE, sizeof(LineId)),
    };
    return g_memdup2(&sampler, sizeof sampler);
}

/* Also false for a tid that is not the process's. */
static bool is_running(pid_t pid, pid_t tid)
{
    g_autofree char *status = procfs_text(pid, tid, "stat");
    const char *name_end = status != NULL ? strrchr(status, ')') : NULL;
    return name_end != NULL && g_str_has_prefix(name_end, ") R");
}

/* The CPU time that the thread has used since its last sample, where the kernel tells. */
static uint64_t take_weight(const Sampler *sampler, pid_t tid)
{
    g_autofree char *times = procfs_text(sampler->pid, tid, "schedstat");
    const uint64_t now_ns = g_ascii_strtoull(times ?: "", NULL, 10);
    const uint64_t before_ns =
        GPOINTER_TO_SIZE(g_hash_table_lookup(sampler->charged, GINT_TO_POINTER(tid)));
    g_hash_table_insert(sampler->charged, GINT_TO_POINTER(tid), GSIZE_TO_POINTER(now_ns));
    return before_ns > 0 && now_ns >= before_ns ? now_ns - before_ns : sampler->period_ns;
}

static void add_stack(const Sampler *sampler, pid_t tid, double weight)
{
    ProfileThread *thread = profile_thread(sampler->profile, tid, sampler->pid);
    NodeId node = NODE_ROOT;
    for (unsigned i = sampler->functions->len; i-- > 0 && node != NODE_NONE;) {
        node = call_tree_child(thread->tree, node, g_array_index(sampler->functions, FunctionId, i),
                               NULL);
    }
    if (node != NODE_NONE && node != NODE_ROOT) {
        thread->tree->nodes[node].self += weight;
        thread_weigh_stack(thread, (const LineId *)sampler->lines->data, sampler->lines->len,
                           weight);
    }
}

static bool sample(void *attached)
{
    const Sampler *sampler = attached;
    if (!cpython_threads(sampler->python, sampler->threads)) {
        return false;
    }
    for (unsigned i = 0; i < sampler->threads->len; i++) {
        const PythonThread *thread = &g_array_index(sampler->threads, PythonThread, i);
        Pause pause;
        if (is_running(sampler->pid, thread->tid) && pause_begin(&pause, thread->tid)) {
            cpython_stack(sampler->python, thread, sampler->functions, sampler->lines);
            const uint64_t weight = take_weight(sampler, thread->tid);
            pause_end(&pause);
            add_stack(sampler, thread->tid, (double)weight);
        }
    }
    return true;
}

static void detach(void *attached)
{
    g_autofree Sampler *sampler = attached;
    if (profile_finish(sampler->profile, NULL)) {
        g_autoptr(GBytes) packed = profile_pack(sampler->profile);
        g_file_set_contents_full(sampler->path, g_bytes_get_data(packed, NULL),
                                 (gssize)g_bytes_get_size(packed), G_FILE_SET_CONTENTS_NONE, 0644,
                                 NULL);
    }
    cpython_free(sampler->python);
    profile_free(sampler->profile);
    g_hash_table_unref(sampler->charged);
    g_array_unref(sampler->threads);
    g_array_unref(sampler->functions);
    g_array_unref(sampler->lines);
    g_free(sampler->path);
}

const Runtime python_runtime = {
    .name = "Python",
    .commands = "\\b(python[.\\d]*|pytest|pip3?)\\b",
    .most_hertz = 3989,
    .advice =
        "It must be CPython 3.11 to 3.14 with its GIL, started as `python`, and one that this "
        "user may trace: with --pid, that takes kernel.yama.ptrace_scope at 0.",
    .sources = "\\.py$",
    .tips = "loops that a built-in, a set or a dict would do, look-ups of attributes and globals "
            "in a loop, many small calls, and strings built with `+=`. A line's time includes the "
            "built-ins that it calls",
    .owns = owns,
    .attach = attach,
    .sample = sample,
    .detach = detach,
    .suffix = SUFFIX,
};
