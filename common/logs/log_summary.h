/* What a log's timed lines add up to, by stage or by query. timers.h and queries.h make one. */
#pragma once

#include "base/text/lexicon.h"
#include "logs/durations.h"
#include "logs/sql_shape.h"
#include "logs/timeline.h"
#include "logs/trend.h"

typedef struct {
    const char *name; /* the user's bytes */
    const char *key;  /* the same for the same stage or query in another log */
    uint32_t id;      /* counts from 0, in the order first seen */
    Durations durations;
    Trend trend; /* of a stage */
} LogGroup;

typedef struct {
    uint64_t lines;      /* of the whole log */
    uint64_t matched;    /* those that gave a duration */
    uint64_t statements; /* those that hold only a statement, or more of one */
    GPtrArray *groups;   /* of LogGroup *; when finished, the largest total first */
    GPtrArray *warnings; /* of char * */
    Timeline *timeline;  /* of stages; NULL for queries */

    /* Private. */
    Arena *arena;
    Lexicon *ids;
    size_t name_bytes, duration_bytes;
    uint32_t most_groups;
    LogGroup *overflow;
    bool has_doubted_name;
} LogSummary;

/* Past `most_groups`, or 16 MB of names, all further ones are one group, with a warning. */
LogSummary *log_summary_new(uint32_t most_groups);
void log_summary_free(LogSummary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogSummary, log_summary_free)

/* NULL if there is none, unless there is no room for one more. For use before finishing. */
LogGroup *log_summary_find(const LogSummary *summary, Span key);
LogGroup *log_summary_add(LogSummary *summary, Span key, Span name);

void log_summary_count(LogSummary *summary, LogGroup *group, double ns);

void log_summary_warn(LogSummary *summary, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Drops the groups that were never timed, and ranks the rest. */
void log_summary_finish(LogSummary *summary);

double log_summary_total(const LogSummary *summary);

/* The lines that were of no use. */
uint64_t log_summary_skipped(const LogSummary *summary);

/* Finds or adds the statement's group. `buffer` is scratch space. */
LogGroup *query_group(LogSummary *summary, Span statement, SqlDialect dialect, GString *buffer);
