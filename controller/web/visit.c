#include "web/visit.h"

#include "report/period.h"
#include "store/continuous.h"
#include "store/documents.h"
#include "store/session/sessions.h"

#include <inttypes.h>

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

bool period_parse(Visit *visit, Period *period, GError **error)
{
    const int64_t now_us = g_get_real_time();
    GPtrArray *labels = arena_list(visit->arena);
    int64_t since_us = 0;
    int64_t until_us = now_us;
    visit->is_malformed =
        !profile_labels_parse(visit->arena, "'label'", (GStrv)visit_texts(visit, "label")->pdata,
                              labels, error) ||
        !period_parse_time("'since'", visit_text(visit, "since"), now_us, &since_us, error) ||
        !period_parse_time("'until'", visit_text(visit, "until"), now_us, &until_us, error);
    period->labels = profile_labels_json(visit->arena, (Pb__Variable **)labels->pdata, labels->len);
    period->until_us = MIN(until_us, CONTINUOUS_LAST_US);
    period->since_us = since_us ?: MAX(0, period->until_us - G_TIME_SPAN_HOUR);
    return !visit->is_malformed &&
           (period->until_us - period->since_us >= G_TIME_SPAN_MILLISECOND ||
            visit_refuse(visit, "since", "earlier than 'until'", error));
}

const char *period_time(Arena *arena, int64_t us)
{
    g_autoptr(GDateTime) whole = g_date_time_new_from_unix_utc(us / G_USEC_PER_SEC);
    g_autoptr(GDateTime) time = g_date_time_add(whole, us % G_USEC_PER_SEC);
    return arena_keep(arena, g_date_time_format_iso8601(time), g_free);
}
