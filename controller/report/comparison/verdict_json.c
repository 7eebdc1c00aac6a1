#include "report/comparison/verdict_json.h"

static json_t *percent(double fraction)
{
    return json_figure(100 * fraction);
}

static json_t *describe(const Decision *decision, const Verdict *verdict)
{
    g_autofree char *summary = verdict_describe(decision, verdict);
    json_t *object = json_object();
    json_object_set_new(object, "verdict", json_text(verdict_name(verdict->kind)));
    json_object_set_new(object, "pairs", json_integer(verdict->pairs));
    json_object_set_new(object, "gain_pct", percent(verdict->gain.estimate));
    json_object_set_new(object, "gain_low_pct", percent(verdict->gain.low));
    json_object_set_new(object, "gain_high_pct", percent(verdict->gain.high));
    json_object_set_new(object, "level_pct", percent(verdict->gain.level));
    json_object_set_new(object, "noise_pct", percent(verdict->noise));
    json_object_set_new(object, "pairs_needed",
                        verdict->pairs_needed > 0 ? json_integer(verdict->pairs_needed)
                                                  : json_null());
    json_object_set_new(object, "noise_needed_pct", percent(verdict->noise_needed));
    json_object_set_new(object, "summary", json_text(summary));
    return object;
}

json_t *verdict_to_json(const Decision *decision, const Verdict *verdict)
{
    if (verdict != NULL) {
        return describe(decision, verdict);
    }
    json_t *object = describe(decision, &(Verdict){0});
    for (void *member = json_object_iter(object); member != NULL;
         member = json_object_iter_next(object, member)) {
        json_object_iter_set_new(object, member, json_null());
    }
    return object;
}
