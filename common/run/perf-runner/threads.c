#include "threads.h"

#include "run/process/process_tree.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

static bool has_running_thread(pid_t process)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *listing = opendir(path);
    bool runs = false;
    for (const struct dirent *entry = NULL;
         !runs && listing != NULL && (entry = readdir(listing)) != NULL;) {
        const pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        ThreadState state;
        runs = thread > 0 && thread_state_read(thread, &state) && state.is_running;
    }
    if (listing != NULL) {
        closedir(listing);
    }
    return runs;
}

static bool any_runs(Threads *threads)
{
    Conduct *conduct = threads->conduct;
    bool runs = false;
    uint32_t count = 0;
    family_refresh(&threads->family);
    for (size_t i = 0; i < threads->family.count; i++) {
        const Process *each = &threads->family.all[i];
        ThreadState state;
        if (each->parent == 0 || !thread_state_read(each->pid, &state) || state.has_ended) {
            continue;
        }
        runs = runs || state.is_running || (state.threads > 1 && has_running_thread(each->pid));
        count += state.threads;
        conduct->has_threads |= state.threads > 1;
        conduct->escapes |=
            (state.group != threads->group && !threads->is_confined) || kill(each->pid, 0) != 0;
    }
    conduct->most_threads = MAX(conduct->most_threads, count);
    threads->count = count;
    return runs;
}

/* One look can miss work that is handed from a later thread to an earlier one. */
bool threads_all_wait(Threads *threads)
{
    bool wait = true;
    for (int look = 0; wait && look < 2; look++) {
        wait = !any_runs(threads);
    }
    return wait;
}

void threads_signal(Threads *threads, int signal_number)
{
    kill(-threads->group, signal_number);
    for (size_t i = 0; threads->is_confined && i < threads->family.count; i++) {
        if (threads->family.all[i].parent != 0) {
            kill(threads->family.all[i].pid, signal_number);
        }
    }
}
