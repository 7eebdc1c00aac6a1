#include "logs/query_groups.h"

/* Of a key, and of the text that is shown. */
#define LONGEST_SHAPE 4096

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
