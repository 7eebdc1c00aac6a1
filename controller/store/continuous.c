#include "store/continuous.h"

#include "base/text/units.h"
#include "store/sql/db.h"

#define TIME_OF(parameter) "(timestamptz 'epoch' + " parameter "::bigint * interval '1 us')"
#define MICROSECONDS_OF(column) "(extract(epoch FROM " column ") * 1000000)::bigint"

void continuous_add(Txn *txn, const ContinuousInterval *interval)
{
    db_query(txn,
             "INSERT INTO continuous_profile (token, labels, host, program, pid, samples, cpu_ns,"
             "                                hottest, blob, started_at, finished_at) "
             "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, " TIME_OF("$10") ", " TIME_OF(
                 "$11") ") "
                        "ON CONFLICT (token) DO NOTHING",
             db_text(interval->token), db_text(interval->labels), db_text(interval->host),
             db_text(interval->program), db_integer(interval->pid),
             db_integer((int64_t)interval->samples), db_integer((int64_t)interval->cpu_ns),
             db_text(interval->hottest), db_text(interval->blob),
             db_integer(interval->started_at_us), db_integer(interval->finished_at_us));
}

ContinuousMatch continuous_find(Txn *txn, Arena *arena, const ContinuousFilter *filter)
{
    /* clang-format off */
    Rows row = db_query(txn,
        "SELECT blob, samples, cpu_ns, " MICROSECONDS_OF("started_at") " AS started, "
                                         MICROSECONDS_OF("finished_at") " AS finished "
        "FROM continuous_profile "
        "WHERE labels @> $1::jsonb AND started_at >= " TIME_OF("$2")
        "  AND started_at < coalesce(" TIME_OF("$3") ", 'infinity') "
        "ORDER BY started_at, id",
        db_text(filter->labels ?: "{}"), db_integer(filter->since_us),
        db_integer_if(filter->until_us != 0, filter->until_us));
    /* clang-format on */
    ContinuousMatch match = {.blobs = arena_list(arena)};
    while (rows_next(&row)) {
        const int64_t started = rows_integer(&row, "started");
        const int64_t finished = rows_integer(&row, "finished");
        if (match.intervals++ == 0) {
            match.started_at_us = started;
        }
        match.finished_at_us = MAX(match.finished_at_us, finished);
        match.covered_ns += (uint64_t)(finished - started) * NS_PER_US;
        match.samples += (uint64_t)rows_integer(&row, "samples");
        match.cpu_ns += (uint64_t)rows_integer(&row, "cpu_ns");
        if (rows_text(&row, "blob") != NULL) {
            g_ptr_array_add(match.blobs, arena_text(arena, rows_text(&row, "blob")));
        }
    }
    return match;
}
