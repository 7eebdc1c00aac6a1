#include "web/period.h"

#include "base/text/units.h"
#include "store/continuous.h"

#include <string.h>

static bool parse_time(Visit *visit, const char *name, int64_t now_us, int64_t *us, GError **error)
{
    const char *text = visit_text(visit, name);
    if (text == NULL) {
        return true;
    }
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, utc);
    uint64_t ago_ns = 0;
    if (time != NULL) {
        *us = g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time);
    } else if (units_parse_duration(text, &ago_ns, NULL)) {
        *us = now_us - (int64_t)(ago_ns / NS_PER_US);
    } else {
        return visit_refuse(visit, name,
                            "a span such as 2h, or a time such as 2026-03-01T09:00:00Z", error);
    }
    *us = CLAMP(*us, 0, CONTINUOUS_LAST_US);
    return true;
}

static const char *parse_labels(Visit *visit, GError **error)
{
    const GPtrArray *given = visit_texts(visit, "label");
    g_autoptr(json_t) labels = json_object();
    for (guint i = 0; i < given->len; i++) {
        const char *label = given->pdata[i];
        const char *sign = strchr(label, '=');
        if (sign == NULL) {
            visit_refuse(visit, "label", "a key and a value, such as service=api", error);
            return NULL;
        }
        json_object_setn_new(labels, label, (size_t)(sign - label), json_string(sign + 1));
    }
    return arena_keep(visit->arena, json_dumps(labels, JSON_COMPACT), g_free);
}

bool period_parse(Visit *visit, Period *period, GError **error)
{
    const int64_t now_us = g_get_real_time();
    *period = (Period){.labels = parse_labels(visit, error), .until_us = now_us};
    if (period->labels == NULL || !parse_time(visit, "until", now_us, &period->until_us, error)) {
        return false;
    }
    period->since_us = MAX(0, period->until_us - G_TIME_SPAN_HOUR);
    return parse_time(visit, "since", now_us, &period->since_us, error) &&
           (period->until_us - period->since_us >= G_TIME_SPAN_MILLISECOND ||
            visit_refuse(visit, "since", "earlier than 'until'", error));
}

const char *period_time(Arena *arena, int64_t us)
{
    g_autoptr(GDateTime) whole = g_date_time_new_from_unix_utc(us / G_USEC_PER_SEC);
    g_autoptr(GDateTime) time = g_date_time_add(whole, us % G_USEC_PER_SEC);
    return arena_keep(arena, g_date_time_format_iso8601(time), g_free);
}
