#include "report/period.h"

#include "base/json.h"
#include "base/text/units.h"
#include "profile/formats/packed.h"
#include "profile/merge.h"

#include <math.h>
#include <string.h>

/* Periods that differ by less are compared as they are. */
#define NOTABLE_DIFFERENCE 0.01

enum {
    LONGEST_LABEL = 256,
};

/* GLib wants the hour, minute and second, where people leave them out. */
static GDateTime *parse_date(const char *text)
{
    g_autoptr(GRegex) no_seconds =
        g_regex_new("[T ]\\d\\d:\\d\\d\\K(?![:\\d])", G_REGEX_RAW, 0, NULL);
    g_autofree char *whole = strpbrk(text, "T ") == NULL
                                 ? g_strconcat(text, "T00:00:00", NULL)
                                 : g_regex_replace_literal(no_seconds, text, -1, 0, ":00", 0, NULL);
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    return g_date_time_new_from_iso8601(whole, local);
}

bool period_parse_time(const char *option, const char *text, int64_t now_us, int64_t *us,
                       GError **error)
{
    if (text == NULL) {
        return true;
    }
    g_autoptr(GDateTime) time = parse_date(text);
    g_autofree char *span =
        g_strndup(text, strlen(text) - (g_str_has_suffix(text, " ago") ? strlen(" ago") : 0));
    uint64_t ago_ns = 0;
    if (time == NULL && !g_str_equal(text, "now") && !units_parse_duration(span, &ago_ns, NULL)) {
        return error_set(
            error, ERROR_INPUT,
            "%s takes a span before now such as 2h, or a time such as '2026-03-01 09:00' "
            "or 2026-03-01T09:00:00Z, not '%s'",
            option, text);
    }
    *us = time != NULL
              ? g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time)
              : now_us - (int64_t)(ago_ns / NS_PER_US);
    *us = MAX(*us, 1);
    return true;
}

void profile_labels_set(Arena *arena, GPtrArray *labels, const char *key, const char *value)
{
    unsigned at = 0;
    while (at < labels->len && !g_str_equal(((Pb__Variable *)labels->pdata[at])->name, key)) {
        at++;
    }
    if (at == labels->len) {
        g_ptr_array_add(labels, arena_value(arena, Pb__Variable, PB__VARIABLE__INIT));
    }
    Pb__Variable *label = labels->pdata[at];
    label->name = arena_text(arena, key);
    label->value = arena_text(arena, value);
}

static bool check(const char *option, const char *text, GError **error)
{
    if (!g_utf8_validate(text, -1, NULL) || strlen(text) > LONGEST_LABEL ||
        !g_regex_match_simple("^[\\w./-]+=\\P{Cc}+\\z", text, 0, 0)) {
        return error_set(error, ERROR_INPUT,
                         "%s takes KEY=VALUE of up to %d bytes, such as service=api, not '%s'",
                         option, LONGEST_LABEL, text);
    }
    return !g_regex_match_simple(", *[\\w./-]+=", text, 0, 0) ||
           error_set(error, ERROR_INPUT, "'%s' looks like several labels; repeat %s for each", text,
                     option);
}

bool profile_labels_parse(Arena *arena, const char *option, GStrv typed, GPtrArray *labels,
                          GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (; typed != NULL && *typed != NULL; typed++) {
        if (!check(option, *typed, error)) {
            return false;
        }
        const char *sign = strchr(*typed, '=');
        char *key = arena_printf(arena, "%.*s", (int)(sign - *typed), *typed);
        if (!g_hash_table_add(seen, key)) {
            return error_set(error, ERROR_INPUT, "%s names %s twice; a label has one value", option,
                             key);
        }
        profile_labels_set(arena, labels, key, sign + 1);
    }
    return true;
}

const char *profile_labels_json(Arena *arena, Pb__Variable *const *labels, size_t count)
{
    g_autoptr(json_t) object = json_object();
    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = g_utf8_make_valid(labels[i]->name, -1);
        json_object_set_new(object, name, json_text(labels[i]->value));
    }
    return arena_keep(arena, json_dumps(object, JSON_COMPACT), g_free);
}

static bool add_blob(BlobStore *blobs, const char *blob, Profile *sum, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) bytes = blob_store_get_bytes(blobs, blob, G_MAXINT32, &cause);
    g_autoptr(Profile) part = bytes != NULL ? profile_unpack(bytes, &cause) : NULL;
    if (part == NULL) {
        profile_warn(sum, "an interval is left out: %s", cause->message);
        return true;
    }
    return profile_add(sum, part, error) && profile_check_size(sum, error);
}

Profile *period_add_up(Arena *arena, BlobStore *blobs, const GPtrArray *parts, GError **error)
{
    Profile *sum = arena_keep(arena, profile_new(PROFILE_UNIT_NS), (GDestroyNotify)profile_free);
    for (unsigned i = 0; i < parts->len; i++) {
        if (!add_blob(blobs, parts->pdata[i], sum, error)) {
            return NULL;
        }
    }
    return profile_finish(sum, error) ? sum : NULL;
}

bool period_match_length(Arena *arena, Profile *base, uint64_t own_ns, uint64_t other_ns,
                         const char **note, GError **error)
{
    const double factor = (double)other_ns / (double)MAX(own_ns, 1);
    *note = NULL;
    if (fabs(factor - 1) < NOTABLE_DIFFERENCE) {
        return true;
    }
    *note =
        arena_printf(arena, "The base covers %s, and is scaled to the other's %s.",
                     units_duration((double)own_ns).text, units_duration((double)other_ns).text);
    profile_scale(base, factor);
    return profile_finish(base, error);
}
