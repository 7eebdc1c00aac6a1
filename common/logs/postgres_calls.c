#include "logs/postgres_calls.h"

#include "base/text/units.h"

#include <math.h>

/* Processes share a slot only if their ids differ by a multiple of this. */
#define SLOTS 65536U

/* The steps that wait for an execute: of one process, or without process ids, of one query. */
typedef struct {
    LogGroup *query; /* NULL if there are none, or only durations without a statement */
    double ns;
    uint32_t pid;
    uint32_t binds;
    uint32_t bare_durations; /* with log_statement, a parse and a bind are logged so */
    PostgresStep untimed_step;
    LogGroup *untimed; /* a statement that was logged by itself, and awaits its duration; or NULL */
} Waiting;

struct PostgresCalls {
    LogSummary *summary;
    Waiting *slots;
    uint32_t first_used, end_of_used;
    uint64_t without_statement;
};

PostgresCalls *postgres_calls_new(Arena *arena, LogSummary *summary)
{
    Waiting *slots = arena_array(arena, Waiting, SLOTS);
    return arena_value(arena, PostgresCalls, {summary, slots, .first_used = SLOTS});
}

/* A bind whose execute was too quick to be logged is still a call. A parse by itself prepares a
 * statement for later, so it only adds time. */
static void stop_waiting(PostgresCalls *calls, Waiting *waiting)
{
    for (uint32_t i = 0; i < waiting->binds; i++) {
        log_summary_count(calls->summary, waiting->query, waiting->ns / waiting->binds);
    }
    if (waiting->query != NULL && waiting->binds == 0) {
        waiting->query->durations.total += waiting->ns;
    }
    calls->without_statement += waiting->bare_durations;
    *waiting = (Waiting){.pid = waiting->pid};
}

/* Of several binds, it is not known which is this execute's, so it takes their mean. */
static void execute(PostgresCalls *calls, Waiting *waiting, double ns)
{
    const double before = waiting->ns / MAX(waiting->binds, 1);
    log_summary_count(calls->summary, waiting->query, before + ns);
    if (waiting->binds > 1) {
        waiting->binds--;
        waiting->ns -= before;
    } else {
        *waiting = (Waiting){.pid = waiting->pid};
    }
}

static void add_step(PostgresCalls *calls, Waiting *waiting, const PostgresEntry *entry)
{
    const bool starts_over = entry->pid != 0 && entry->step != STEP_EXECUTE && waiting->binds > 0;
    if (waiting->query != entry->query || waiting->untimed != NULL || starts_over) {
        stop_waiting(calls, waiting);
    }
    calls->summary->matched++;
    waiting->query = entry->query;
    if (entry->step == STEP_SIMPLE || entry->step == STEP_EXECUTE) {
        execute(calls, waiting, entry->ns);
    } else if (entry->step == STEP_FETCH) {
        entry->query->durations.total += entry->ns;
    } else {
        waiting->ns += entry->ns;
        waiting->binds += entry->step == STEP_BIND;
    }
}

static Waiting *find_waiting(PostgresCalls *calls, const PostgresEntry *entry)
{
    const bool is_whole = entry->query != NULL && !isnan(entry->ns);
    const uint32_t slot = (entry->pid == 0 && is_whole ? entry->query->id + 1 : entry->pid) % SLOTS;
    calls->first_used = MIN(calls->first_used, slot);
    calls->end_of_used = MAX(calls->end_of_used, slot + 1);
    Waiting *waiting = &calls->slots[slot];
    if (waiting->pid != entry->pid) {
        stop_waiting(calls, waiting);
        waiting->pid = entry->pid;
    }
    return waiting;
}

/* It makes a whole entry of the statement before it, or else may be the next one's parse or bind.
 */
static void add_bare_duration(PostgresCalls *calls, Waiting *waiting, double ns)
{
    if (waiting->untimed != NULL) {
        PostgresEntry entry = {waiting->pid, waiting->untimed_step,
                               g_steal_pointer(&waiting->untimed), ns};
        if (waiting->bare_durations > 0 && entry.step == STEP_EXECUTE) {
            calls->summary->matched += waiting->bare_durations;
            entry.ns += waiting->ns;
            *waiting = (Waiting){.pid = waiting->pid};
        } else if (waiting->bare_durations > 0) {
            stop_waiting(calls, waiting);
        }
        add_step(calls, find_waiting(calls, &entry), &entry);
        return;
    }
    if (waiting->query != NULL || waiting->bare_durations == 2) {
        stop_waiting(calls, waiting);
    }
    waiting->ns += ns;
    waiting->bare_durations++;
}

void postgres_calls_add(PostgresCalls *calls, const PostgresEntry *entry)
{
    Waiting *waiting = find_waiting(calls, entry);
    if (entry->query == NULL) {
        add_bare_duration(calls, waiting, entry->ns);
    } else if (!isnan(entry->ns)) {
        add_step(calls, waiting, entry);
    } else {
        if (waiting->untimed != NULL) {
            stop_waiting(calls, waiting);
        }
        waiting->untimed = entry->query;
        waiting->untimed_step = entry->step;
    }
}

void postgres_calls_fail(PostgresCalls *calls, uint32_t pid)
{
    stop_waiting(calls, find_waiting(calls, &(PostgresEntry){.pid = pid}));
}

void postgres_calls_finish(PostgresCalls *calls)
{
    LogSummary *summary = calls->summary;
    for (uint32_t i = calls->first_used; i < calls->end_of_used; i++) {
        stop_waiting(calls, &calls->slots[i]);
    }
    /* A statement that was only ever parsed counts once. */
    for (unsigned i = 0; i < summary->groups->len; i++) {
        LogGroup *query = summary->groups->pdata[i];
        const double ns = query->durations.total;
        if (query->durations.count == 0 && ns > 0) {
            query->durations.total = 0;
            log_summary_count(summary, query, ns);
        }
    }
    if (calls->without_statement > 0) {
        log_summary_warn(summary,
                         "durations without a statement were left out: %s. With "
                         "log_min_duration_statement = 0, PostgreSQL logs the two together",
                         units_count(calls->without_statement).text);
    }
}
