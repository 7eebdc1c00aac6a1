/* PostgreSQL's timed statements, in its stderr, syslog, csvlog and jsonlog formats. Private to this
 * folder.
 *
 *     PREFIX [412] LOG:  duration: 1.5 ms  statement: SELECT ...     and more lines after tabs
 *     PREFIX [412] LOG:  duration: 0.2 ms  bind S_1: SELECT ...      or parse, or execute
 *     PREFIX [412] LOG:  statement: SELECT ...                       with log_statement, and then
 *     PREFIX [412] LOG:  duration: 1.5 ms                            from the same process
 *
 * A parse and a bind are part of the execute that follows them. */
#pragma once

#include "logs/log_summary.h"

typedef struct PostgresLog PostgresLog;

PostgresLog *postgres_log_new(Arena *arena, LogSummary *summary);

/* Whether the line was more of the statement before it. If not, that statement has ended. */
bool postgres_log_continue(PostgresLog *log, Span line);

/* Reads a line that continues nothing. */
void postgres_log_read(PostgresLog *log, Span line);

/* Reads a message that has no prefix, as in jsonlog. */
void postgres_log_read_message(PostgresLog *log, Span severity, Span message, uint32_t pid);

void postgres_log_finish(PostgresLog *log);
