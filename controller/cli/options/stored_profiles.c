#include "cli/options/stored_profiles.h"

#include "base/log.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "client/client.h"
#include "profile/formats/packed.h"
#include "profile/sources.h"
#include "report/period.h"

typedef struct {
    GPtrArray *labels; /* of Pb__Variable * */
    int64_t since_us, until_us;

    /* Set by fetch. */
    char *title;
    uint64_t covered_ns;
} Period;

static bool is_given(const StoredChoice *choice)
{
    return choice->labels != NULL || choice->since != NULL || choice->until != NULL;
}

static bool check_order(const Period *period, const char *since, const char *until, GError **error)
{
    return period->until_us == 0 || period->since_us < period->until_us ||
           error_set(error, ERROR_INPUT, "%s must be earlier than %s, as 2h is earlier than 1h",
                     since, until);
}

static bool parse_periods(Arena *arena, const StoredFlags *flags, Period *chosen, Period *base,
                          GError **error)
{
    const int64_t now_us = g_get_real_time();
    *chosen = (Period){.labels = arena_list(arena)};
    if (!profile_labels_parse(arena, "--label", flags->main.labels, chosen->labels, error) ||
        !period_parse_time("--since", flags->main.since, now_us, &chosen->since_us, error) ||
        !period_parse_time("--until", flags->main.until, now_us, &chosen->until_us, error) ||
        !check_order(chosen, "--since", "--until", error)) {
        return false;
    }
    const bool has_own_range = flags->base.since != NULL || flags->base.until != NULL;
    if (has_own_range && flags->main.since == NULL && flags->main.until == NULL) {
        return error_set(error, ERROR_INPUT,
                         "the base would be compared with all intervals, its own included; say "
                         "which are the others with --since or --until");
    }
    *base = (Period){.labels = arena_list(arena),
                     .since_us = has_own_range ? 0 : chosen->since_us,
                     .until_us = has_own_range ? chosen->since_us : chosen->until_us};
    return profile_labels_parse(arena, "--label", flags->main.labels, base->labels, error) &&
           profile_labels_parse(arena, "--diff-label", flags->base.labels, base->labels, error) &&
           period_parse_time("--diff-since", flags->base.since, now_us, &base->since_us, error) &&
           period_parse_time("--diff-until", flags->base.until, now_us, &base->until_us, error) &&
           check_order(base, "--diff-since", "--diff-until (or else --since)", error);
}

static const char *time_text(Arena *arena, int64_t us)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(us / G_USEC_PER_SEC);
    return time != NULL ? arena_keep(arena, g_date_time_format(time, "%F %T"), g_free) : "?";
}

static char *labels_text(const GPtrArray *labels)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < labels->len; i++) {
        const Pb__Variable *label = labels->pdata[i];
        g_string_append_printf(text, "%s%s=%s", i > 0 ? ", " : "", label->name, label->value);
    }
    return text_one_line(text->str);
}

static Profile *fetch(Arena *arena, Client *client, Period *period, GError **error)
{
    Pb__SumIntervals request = PB__SUM_INTERVALS__INIT;
    request.labels = (Pb__Variable **)period->labels->pdata;
    request.n_labels = period->labels->len;
    request.since_us = period->since_us;
    request.until_us = period->until_us;
    const Pb__ClientReply *reply =
        client_ask(client, REQUEST(SUM_INTERVALS, sum_intervals, &request), error);
    if (reply == NULL) {
        return NULL;
    }
    const Pb__IntervalSum *sum = reply->interval_sum;
    g_autofree char *labels =
        period->labels->len > 0 ? labels_text(period->labels) : g_strdup("any labels");
    if (sum->profile == NULL) {
        error_set(
            error, ERROR_INPUT,
            sum->intervals > 0
                ? "the continuous profiles with %s hold no samples in that time; the process was "
                  "idle"
                : "there is no continuous profile with %s in that time. `perfctl profile "
                  "--continuous` stores them, and `perfctl sql 'SELECT labels, min(started_at), "
                  "max(finished_at) FROM perfctl.continuous_profiles GROUP BY 1'` lists them",
            labels);
        return NULL;
    }
    period->covered_ns = sum->covered_ns;
    period->title =
        arena_printf(arena, "%s from %s to %s", labels, time_text(arena, sum->started_at_us),
                     time_text(arena, sum->finished_at_us));
    log_info("%s: %s samples in %s interval%s.", period->title, units_count(sum->samples).text,
             units_count(sum->intervals).text, sum->intervals == 1 ? "" : "s");
    g_autoptr(GBytes) packed = client_fetch(client, arena_text(arena, sum->profile), error);
    Profile *profile = packed != NULL ? profile_unpack(packed, error) : NULL;
    if (profile != NULL) {
        sources_strip(profile, (const char *const[]){".", NULL});
    }
    return arena_keep(arena, profile, (GDestroyNotify)profile_free);
}

static bool check_sources(const StoredFlags *flags, const ProfileInput *input, const char *path,
                          GError **error)
{
    if (path != NULL && (is_given(&flags->main) || is_given(&flags->base))) {
        return error_set(
            error, ERROR_INPUT,
            "labels and times choose continuous profiles instead of a file, so leave out %s", path);
    }
    if (path == NULL && !is_given(&flags->main)) {
        return error_set(error, ERROR_INPUT,
                         "expected INPUT, or else --label, --since or --until for continuous "
                         "profiles; see --help");
    }
    return input->base_path == NULL || !is_given(&flags->base) ||
           error_set(error, ERROR_INPUT,
                     "--diff names a file to compare with, so it cannot go with "
                     "--diff-label, --diff-since or --diff-until");
}

bool stored_profiles_load(const StoredFlags *flags, ProfileInput *input, const char *path,
                          GError **error)
{
    if (!check_sources(flags, input, path, error)) {
        return false;
    }
    if (path != NULL) {
        return profile_input_check(input, error) && profile_input_load(input, path, error);
    }
    Arena *arena = input->arena;
    g_autoptr(Arena) visit = arena_new();
    Period chosen;
    Period base;
    Client *client =
        parse_periods(arena, flags, &chosen, &base, error) && profile_input_check(input, error)
            ? client_open(visit, error)
            : NULL;
    Profile *profile = client != NULL ? fetch(arena, client, &chosen, error) : NULL;
    if (profile == NULL) {
        return false;
    }
    if (is_given(&flags->base)) {
        input->base = fetch(arena, client, &base, error);
        const char *note = NULL;
        if (input->base == NULL || !period_match_length(arena, input->base, base.covered_ns,
                                                        chosen.covered_ns, &note, error)) {
            return error_prefix(error, "the base: ");
        }
        if (note != NULL) {
            log_info("%s", note);
        }
        input->base_path = base.title;
    }
    return profile_input_adopt(input, profile, chosen.title, error);
}
