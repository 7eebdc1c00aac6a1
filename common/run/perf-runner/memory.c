/* A page that several processes share must count once, which takes their proportional sizes. The
 * kernel walks page tables for those, so they are read seldom. In between, each follows its
 * process's anonymous memory, which costs next to nothing to read. */
#include "memory.h"

#include "family.h"
#include "reaper.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    SHORTEST_PAUSE_NS = 5000000,
    LONGEST_PAUSE_NS = 50000000,
    PAUSES_IN_TIME_SO_FAR = 8,
    /* A pause lasts at least this many times as long as the reading before it took. */
    PAUSE_PER_COST = 100,
    /* A sum that could exceed the known peak by no more than this is not worth a walk. */
    NEGLIGIBLE_BYTES = 3 << 20,
};

struct MemorySampler {
    pthread_t thread;
    sem_t stop;
    Family processes;
    int64_t peak;
    uint64_t next_walk_ns;
};

static void read_part(pid_t process, const char *part, char *text, size_t size)
{
    snprintf(text, size, "/proc/%d/%s", process, part);
    read_file(text, text, size);
}

static void read_sizes(Process *process)
{
    char text[128];
    read_part(process->pid, "statm", text, sizeof text);
    char *field = text + strcspn(text, " "); /* past the size of its address space */
    const int64_t page = getpagesize();
    process->resident = strtoll(field, &field, 10) * page;
    const int64_t anonymous = process->resident - strtoll(field, NULL, 10) * page;
    process->own = MAX(MIN(process->own + anonymous - process->anonymous, process->resident), 0);
    process->anonymous = anonymous;
}

/* A new process may share all that its parent has. An orphan may share anything. */
static void discount_inheritance(const Family *processes, Process *process)
{
    const Process *parent = family_find(processes, process->parent);
    const bool is_orphan = parent == NULL || parent->parent == 0;
    process->own = is_orphan ? 0 : MAX(process->own - parent->anonymous, 0);
    process->is_new = false;
}

/* As between vfork and exec, when both would report the same pages as theirs alone. A true fork
 * starts with fewer pages of files than its parent has. */
static bool borrows_address_space(const Family *processes, const Process *process)
{
    const Process *parent = family_find(processes, process->parent);
    return parent != NULL &&
           parent->resident - parent->anonymous == process->resident - process->anonymous &&
           llabs(parent->resident - process->resident) < NEGLIGIBLE_BYTES;
}

static void walk_page_tables(MemorySampler *sampler)
{
    static const char KEY[] = "\nPss:";
    const uint64_t start_ns = thread_cpu_ns();
    for (size_t i = 0; i < sampler->processes.count; i++) {
        Process *process = &sampler->processes.all[i];
        if (process->parent == 0 || borrows_address_space(&sampler->processes, process)) {
            continue;
        }
        char text[512];
        read_part(process->pid, "smaps_rollup", text, sizeof text);
        const char *size = strstr(text, KEY);
        read_sizes(process);
        if (size != NULL) {
            process->own = strtoll(size + strlen(KEY), NULL, 10) * 1024;
        }
    }
    sampler->next_walk_ns = monotonic_ns() + PAUSE_PER_COST * (thread_cpu_ns() - start_ns);
}

/* Returns the most that the sum can be. */
static int64_t follow_sizes(MemorySampler *sampler)
{
    Family *processes = &sampler->processes;
    int64_t most = 0;
    family_refresh(processes);
    for (Process *each = processes->all; each < processes->all + processes->count; each++) {
        if (each->parent != 0) {
            read_sizes(each);
            most += each->resident;
            sampler->peak = MAX(sampler->peak, each->resident);
        }
    }
    for (Process *each = processes->all; each < processes->all + processes->count; each++) {
        if (each->parent != 0 && each->is_new) {
            discount_inheritance(processes, each);
        }
    }
    return most;
}

/* Returns how long to pause at least. */
static uint64_t sample(MemorySampler *sampler)
{
    const uint64_t start_ns = thread_cpu_ns();
    const int64_t most = follow_sizes(sampler);
    const uint64_t cost_ns = thread_cpu_ns() - start_ns;
    if (most > sampler->peak + NEGLIGIBLE_BYTES && monotonic_ns() >= sampler->next_walk_ns) {
        walk_page_tables(sampler);
    }
    int64_t sum = 0;
    for (size_t i = 0; i < sampler->processes.count; i++) {
        sum += sampler->processes.all[i].own;
    }
    sampler->peak = MAX(sampler->peak, sum);
    return PAUSE_PER_COST * cost_ns;
}

static bool is_stopped_within(MemorySampler *sampler, uint64_t pause_ns)
{
    const uint64_t end_ns = monotonic_ns() + pause_ns;
    const struct timespec end = {(time_t)(end_ns / 1000000000), (long)(end_ns % 1000000000)};
    return sem_clockwait(&sampler->stop, CLOCK_MONOTONIC, &end) == 0;
}

static void *keep_sampling(void *data)
{
    MemorySampler *sampler = data;
    const uint64_t start_ns = monotonic_ns();
    for (uint64_t pause_ns = SHORTEST_PAUSE_NS; !is_stopped_within(sampler, pause_ns);) {
        const uint64_t affordable_ns = sample(sampler);
        const uint64_t so_far_ns = monotonic_ns() - start_ns;
        const uint64_t usual_ns =
            MIN(SHORTEST_PAUSE_NS + so_far_ns / PAUSES_IN_TIME_SO_FAR, LONGEST_PAUSE_NS);
        /* Early on it is worth more, since a short run would otherwise get no look at its peak. */
        pause_ns = MAX(usual_ns, MIN(affordable_ns, so_far_ns / 2));
    }
    return NULL;
}

MemorySampler *memory_sampler_start(void)
{
    MemorySampler *sampler = calloc(1, sizeof *sampler);
    if (sampler == NULL) {
        return NULL;
    }
    sampler->processes = family_start();
    sem_init(&sampler->stop, 0, 0);
    if (pthread_create(&sampler->thread, NULL, keep_sampling, sampler) != 0) {
        free(sampler->processes.all);
        free(sampler);
        return NULL;
    }
    return sampler;
}

void memory_sampler_stop(MemorySampler *sampler, Usage *usage)
{
    if (sampler != NULL) {
        sem_post(&sampler->stop);
        pthread_join(sampler->thread, NULL);
        usage->peak_memory_bytes = MAX(usage->peak_memory_bytes, (uint64_t)sampler->peak);
        free(sampler->processes.all);
        free(sampler);
    }
}
