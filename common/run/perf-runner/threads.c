#include "threads.h"

#include "run/process/process_tree.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum {
    CALL_WORDS = 7,
    VDSO_BYTES = 8192,
};

typedef bool (*ThreadTest)(pid_t thread);

static bool has_thread(pid_t process, ThreadTest test)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *listing = opendir(path);
    bool found = false;
    for (const struct dirent *entry = NULL;
         !found && listing != NULL && (entry = readdir(listing)) != NULL;) {
        const pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        found = thread > 0 && test(thread);
    }
    if (listing != NULL) {
        closedir(listing);
    }
    return found;
}

static bool any_thread(const Threads *threads, ThreadTest test)
{
    bool found = false;
    for (size_t i = 0; !found && i < threads->family.count; i++) {
        found = threads->family.all[i].parent != 0 && has_thread(threads->family.all[i].pid, test);
    }
    return found;
}

static bool is_running(pid_t thread)
{
    ThreadState state;
    return thread_state_read(thread, &state) && state.is_running;
}

/* The call's number and six arguments; or -1, the stack pointer and the program counter. */
static int read_call(pid_t thread, uint64_t *words)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/syscall", thread);
    read_file(text, text, sizeof text);
    int count = 0;
    for (char *at = text, *end = NULL; count < CALL_WORDS; at = end, count++) {
        words[count] = strtoull(at, &end, 0);
        if (end == at) {
            break;
        }
    }
    return count;
}

static bool awaits_timer(pid_t thread)
{
    uint64_t words[CALL_WORDS];
    return read_call(thread, words) == CALL_WORDS &&
           (words[0] == SYS_nanosleep || words[0] == SYS_clock_nanosleep ||
            (words[0] == SYS_futex && words[4] != 0));
}

/* The kernel's code for that is mapped into each process. */
static bool reads_clock(pid_t thread)
{
    uint64_t words[CALL_WORDS];
    uint64_t vector[128] = {0};
    if (read_call(thread, words) != 3) {
        return false;
    }
    snprintf((char *)vector, sizeof vector, "/proc/%d/auxv", thread);
    read_file((char *)vector, (char *)vector, sizeof vector);
    size_t at = 0;
    while (at < 126 && vector[at] != AT_NULL && vector[at] != AT_SYSINFO_EHDR) {
        at += 2;
    }
    return vector[at] == AT_SYSINFO_EHDR && words[2] - vector[at + 1] < VDSO_BYTES;
}

bool threads_await_timer(const Threads *threads)
{
    return threads->count > 1 && any_thread(threads, awaits_timer);
}

bool threads_read_clock(const Threads *threads)
{
    return any_thread(threads, reads_clock);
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
        runs = runs || state.is_running || (state.threads > 1 && has_thread(each->pid, is_running));
        count += state.threads;
        conduct->has_threads |= state.threads > 1;
        conduct->escapes |= (state.group != threads->group && !threads->is_confined) ||
                            (kill(each->pid, 0) != 0 && errno == EPERM); /* not if it just ended */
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
