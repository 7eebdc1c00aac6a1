#include "run/metric.h"

#include "run/pattern.h"

bool metric_check(const char *metric, GError **error)
{
    if (g_str_equal(metric, METRIC_WALL)) {
        return true;
    }
    g_autoptr(GRegex) regex = pattern_for_metric(metric, error);
    return regex != NULL;
}

bool digest_check(const char *pattern, GError **error)
{
    g_autoptr(GRegex) regex = pattern_for_digest(pattern, error);
    return regex != NULL;
}

void reading_clear(Reading *reading)
{
    g_clear_pointer(&reading->text, g_free);
    g_clear_pointer(&reading->line, g_free);
}

void digest_clear(Digest *digest)
{
    g_clear_pointer(&digest->hash, g_free);
    g_clear_pointer(&digest->excerpt, g_free);
}
