#include "run/benchmark/metric.h"

#include "base/command/choice.h"
#include "run/benchmark/preset.h"
#include "run/pattern.h"

bool metric_check(const char *metric, GError **error)
{
    if (g_str_equal(metric, METRIC_WALL) || preset_find(metric) != NULL) {
        return true;
    }
    g_autoptr(GPtrArray) names = preset_names();
    g_ptr_array_add(names, METRIC_WALL);
    const ChoiceHint hint = choice_hint(metric, (const char *const *)names->pdata);
    if (*hint.text != '\0' && strchr(metric, '(') == NULL) {
        return error_set(error, ERROR_INPUT, "there is no metric '%s'%s", metric, hint.text);
    }
    g_autoptr(GRegex) regex = pattern_for_metric(metric, error);
    return regex != NULL;
}

bool digest_check(const char *pattern, GError **error)
{
    g_autoptr(GRegex) regex = pattern_for_digest(pattern, error);
    return regex != NULL;
}

bool readings_have_result(const GArray *readings)
{
    FOR_EACH_READING (reading, readings) {
        if (reading->is_result) {
            return true;
        }
    }
    return false;
}

Reading *readings_find(const GArray *readings, const char *metric, bool is_result)
{
    FOR_EACH_READING (reading, readings) {
        if (reading->is_result == is_result && g_str_equal(reading->metric, metric)) {
            return reading;
        }
    }
    return NULL;
}

void reading_clear(Reading *reading)
{
    g_clear_pointer(&reading->text, g_free);
    g_clear_pointer(&reading->line, g_free);
}

void digest_append(Digest *digest, const Digest *more)
{
    if (more->matches == 0) {
        return;
    }
    g_autofree char *hashes = g_strconcat(digest->hash, more->hash, NULL);
    const Digest both = {
        .matches = digest->matches + more->matches,
        .hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, hashes, -1),
        .excerpt =
            g_strconcat(digest->excerpt, digest->matches > 0 ? "\n" : "", more->excerpt, NULL),
    };
    digest_clear(digest);
    *digest = both;
}

void digest_clear(Digest *digest)
{
    g_clear_pointer(&digest->hash, g_free);
    g_clear_pointer(&digest->excerpt, g_free);
}
