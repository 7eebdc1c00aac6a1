#include "logs/log_summary.h"

#include "base/text/text.h"
#include "base/text/units.h"

#define MOST_NAME_BYTES ((size_t)16 << 20)
#define OVERFLOW_NAME "(all others)"

/* Of a key, and of the text that is shown. */
#define LONGEST_SHAPE 4096

LogSummary *log_summary_new(uint32_t most_groups)
{
    Arena *arena = arena_new();
    LogSummary *summary = g_new(LogSummary, 1);
    *summary = (LogSummary){.groups = arena_list(arena),
                            .warnings = arena_list(arena),
                            .arena = arena,
                            .ids = lexicon_new(arena),
                            .most_groups = most_groups};
    return summary;
}

void log_summary_free(LogSummary *summary)
{
    g_clear_pointer(&summary->timeline, timeline_free);
    arena_free(summary->arena);
    g_free(summary);
}

LogGroup *log_summary_find(const LogSummary *summary, Span key)
{
    const uint32_t id = lexicon_find(summary->ids, key);
    return id != LEXICON_NONE ? summary->groups->pdata[id] : summary->overflow;
}

static void doubt_name(LogSummary *summary, Span name)
{
    const char *fault = summary->has_doubted_name ? NULL : text_fault(name, NULL);
    if (fault != NULL) {
        log_summary_warn(summary, "a name near line %s %s", units_count(summary->lines).text,
                         fault);
        summary->has_doubted_name = true;
    }
}

LogGroup *log_summary_add(LogSummary *summary, Span key, Span name)
{
    LogGroup *group = arena_value(summary->arena, LogGroup, {.id = summary->groups->len});
    arena_keep(summary->arena, &group->durations, (GDestroyNotify)durations_clear);
    g_ptr_array_add(summary->groups, group);
    summary->name_bytes += span_length(key) + span_length(name);
    if (group->id < summary->most_groups && summary->name_bytes <= MOST_NAME_BYTES) {
        doubt_name(summary, name);
        group->name = arena_keep(summary->arena, span_copy(name), g_free);
        group->key = lexicon_add(summary->ids, key, group->id);
        return group;
    }
    group->key = group->name = OVERFLOW_NAME;
    log_summary_warn(summary, "only the first %s names are told apart; later ones are in %s",
                     units_count(group->id).text, OVERFLOW_NAME);
    return summary->overflow = group;
}

void log_summary_count(LogSummary *summary, LogGroup *group, double ns)
{
    durations_add(&group->durations, ns, &summary->duration_bytes);
}

void log_summary_warn(LogSummary *summary, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(summary->warnings,
                    arena_keep(summary->arena, g_strdup_vprintf(format, arguments), g_free));
    va_end(arguments);
}

static int compare_groups(gconstpointer left, gconstpointer right)
{
    const Durations *a = &(*(const LogGroup *const *)left)->durations;
    const Durations *b = &(*(const LogGroup *const *)right)->durations;
    return a->total != b->total ? (a->total < b->total) - (a->total > b->total)
                                : (a->count < b->count) - (a->count > b->count);
}

void log_summary_finish(LogSummary *summary)
{
    GPtrArray *groups = summary->groups;
    g_ptr_array_sort(groups, compare_groups);
    while (groups->len > 0 && ((LogGroup *)groups->pdata[groups->len - 1])->durations.count == 0) {
        g_ptr_array_remove_index(groups, groups->len - 1);
    }
}

double log_summary_total(const LogSummary *summary)
{
    double total = 0;
    for (unsigned i = 0; i < summary->groups->len; i++) {
        total += ((const LogGroup *)summary->groups->pdata[i])->durations.total;
    }
    return total;
}

uint64_t log_summary_skipped(const LogSummary *summary)
{
    return summary->lines - summary->matched - summary->statements;
}

/* A long key ends in a hash of all of it. */
static Span shorten_key(Span key, GString *buffer)
{
    if (span_length(key) <= LONGEST_SHAPE) {
        return key;
    }
    g_autofree char *hash =
        g_compute_checksum_for_data(G_CHECKSUM_MD5, (const guchar *)key.start, span_length(key));
    g_string_append(g_string_truncate(buffer, LONGEST_SHAPE), hash);
    return (Span){buffer->str, buffer->str + buffer->len};
}

LogGroup *query_group(LogSummary *summary, Span statement, SqlDialect dialect, GString *buffer)
{
    const Span key = shorten_key(sql_shape(statement, dialect, SHAPE_KEY, buffer), buffer);
    LogGroup *group = log_summary_find(summary, key);
    if (group != NULL) {
        return group;
    }
    g_autoptr(GString) name = g_string_new(NULL);
    const Span shape = sql_shape(statement, dialect, SHAPE_READABLE, name);
    const size_t length = span_length(shape);
    g_string_truncate(name, span_length(span_shorten(shape, LONGEST_SHAPE)));
    g_string_append(name, length > LONGEST_SHAPE ? "..." : length == 0 ? "(empty)" : "");
    return log_summary_add(summary, key, span_of(name->str));
}
