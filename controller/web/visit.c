#include "web/visit.h"

#include "base/text/units.h"
#include "store/continuous.h"
#include "store/documents.h"
#include "store/session/sessions.h"

#include <inttypes.h>
#include <string.h>

static const GPtrArray *visit_texts(const Visit *visit, const char *name)
{
    GPtrArray *values = arena_list(visit->arena);
    for (guint i = 0; i < visit->query->len; i += 2) {
        char *value = visit->query->pdata[i + 1];
        if (g_str_equal(visit->query->pdata[i], name) && *value != '\0') {
            g_ptr_array_add(values, value);
        }
    }
    return values;
}

const char *visit_text(const Visit *visit, const char *name)
{
    const GPtrArray *values = visit_texts(visit, name);
    return values->len > 0 ? values->pdata[0] : NULL;
}

bool visit_refuse(Visit *visit, const char *name, const char *expected, GError **error)
{
    visit->is_malformed = true;
    return error_set(error, ERROR_INPUT, "the parameter '%s' must be %s", name, expected);
}

bool visit_number(Visit *visit, const char *name, uint64_t least, uint64_t most, uint64_t *value,
                  GError **error)
{
    const char *text = visit_text(visit, name);
    return text == NULL || g_ascii_string_to_unsigned(text, 10, least, most, value, NULL) ||
           visit_refuse(visit, name,
                        arena_printf(visit->arena, "a whole number from %" PRIu64 " to %" PRIu64,
                                     least, most),
                        error);
}

const char *load_session_id(const Visit *visit, Txn *txn)
{
    return sessions_find(txn, visit->arena, visit->operands[0]);
}

json_t *load_shown(const Visit *visit, Txn *txn, Pb__Show__Topic topic, const char *session,
                   const char *number)
{
    Pb__Show show = PB__SHOW__INIT;
    show.topic = topic;
    show.session = (char *)session;
    show.number = number != NULL ? g_ascii_strtoull(number, NULL, 10) : 0;
    const char *text = documents_show(txn, visit->arena, &show);
    return text != NULL
               ? arena_keep(visit->arena, json_loads(text, 0, NULL), (GDestroyNotify)json_decref)
               : NULL;
}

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
