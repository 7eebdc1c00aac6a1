/* Where {binary} is no compiled program that the run starts, as with Python, a jar or `go test`,
 * there is nothing for a script to stand in for. The samples are then of the whole command line. */
#include "base/text/units.h"
#include "profile/analysis/categories.h"
#include "profile/merge.h"
#include "run/server/service.h"
#include "tasks/profile/profiling.h"

#include <string.h>

/* Less is only a shell or an interpreter that starts up. */
#define LEAST_CPU_NS (20 * NS_PER_MS)
#define LEAST_OWN_SHARE 0.05

bool whole_line_is_needed(const Attempt *attempt, bool is_compiled)
{
    const Pb__Benchmark *benchmark = attempt->config->benchmark;
    const char *line =
        benchmark->service != NULL ? benchmark->service->command : benchmark->trace_run;
    return !is_compiled || strstr(line, "{binary}") == NULL;
}

bool whole_line_is_worthwhile(const PlainRun *plain)
{
    return plain->usage.user_ns + plain->usage.system_ns >= LEAST_CPU_NS;
}

static const char *behind(const Attempt *attempt, const char *shell, const char *line)
{
    g_autofree char *program = g_shell_quote(attempt_seen_path(attempt, shell));
    g_autofree char *quoted = g_shell_quote(line);
    return arena_printf(attempt->arena, "exec %s -c %s", program, quoted);
}

Job whole_line_job(const Attempt *attempt, const RunFolder *run, const char *shell)
{
    Job job = profiling_job(attempt, run, run_folder_place(run)->binary);
    if (job.service == NULL) {
        job.line = behind(attempt, shell, job.line);
        return job;
    }
    Service *server = arena_array(attempt->arena, Service, 1);
    *server = *job.service;
    server->command = behind(attempt, shell, server->command);
    job.service = server;
    return job;
}

static bool is_projects(const Function *function)
{
    const char *place = function->file ?: function->module ?: "/";
    return !function_is_library(function) &&
           (!g_path_is_absolute(place) || strstr(place, WORK_TREE_SUFFIX "/") != NULL);
}

/* The time under the project's own functions. */
static double own_time(const CallTree *tree, const bool *is_own)
{
    double own = 0;
    g_autofree bool *is_below = g_new0(bool, tree->count);
    for (NodeId id = 1; id < tree->count; id++) {
        const CallNode *node = &tree->nodes[id];
        is_below[id] = is_below[node->parent] || is_own[node->function];
        own += is_below[id] ? node->self : 0;
    }
    return own;
}

/* Empties the processes without any, and gives the share of it in the others. */
static double keep_own_processes(Profile *samples, const bool *is_own)
{
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    double own = 0;
    for (unsigned i = 0; i < samples->threads->len; i++) {
        const ProfileThread *thread = samples->threads->pdata[i];
        const double time = own_time(thread->tree, is_own);
        own += time;
        if (time > 0) {
            g_hash_table_add(pids, GUINT_TO_POINTER(thread->pid));
        }
    }
    double kept = 0;
    for (unsigned i = 0; i < samples->threads->len; i++) {
        ProfileThread *thread = samples->threads->pdata[i];
        if (g_hash_table_contains(pids, GUINT_TO_POINTER(thread->pid))) {
            kept += thread->active;
        } else {
            thread_empty(thread);
        }
    }
    profile_recount(samples, 0);
    return kept > 0 ? own / kept : 0;
}

Profile *whole_line_sift(Profile *samples, GError **error)
{
    g_autoptr(Profile) all = samples;
    g_autofree bool *is_own = g_new(bool, all->function_count + 1);
    for (FunctionId id = 0; id < all->function_count; id++) {
        Function *function = &all->functions[id];
        is_own[id] = is_projects(function);
        if (!is_own[id] && function->module != NULL && !function_is_library(function)) {
            g_autofree char *name = g_path_get_basename(function->module);
            g_autofree char *library = g_strdup_printf("[%s]", name);
            function->module = profile_text(all, library);
        }
    }
    if (keep_own_processes(all, is_own) < LEAST_OWN_SHARE) {
        error_set(error, ERROR_FAILED, "next to none are in the project's own functions. %s",
                  all->warnings->len > 0
                      ? (const char *)all->warnings->pdata[0]
                      : "Those are known in compiled code, Python, Node and Java");
        return NULL;
    }
    /* A copy, since functions are known by their modules. */
    g_autoptr(Profile) own = profile_new(all->unit);
    return profile_add(own, all, error) && profile_finish(own, error) ? g_steal_pointer(&own)
                                                                      : NULL;
}
