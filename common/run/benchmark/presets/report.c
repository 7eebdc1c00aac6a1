#include "run/benchmark/presets/report.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "stats/summary.h"

#include <math.h>

enum {
    LONGEST_NAME = 300,
};

/* All the figures of one name. */
typedef struct {
    Reading last;
    Repeats repeats;
    GArray *values; /* of double, in the base unit */
} Entry;

struct Report {
    Arena *arena;
    GPtrArray *entries;
    GHashTable *by_name;
    GHashTable *units; /* of Unit, by its text */
    const char *failure;
};

Report *report_new(Arena *arena)
{
    return arena_value(arena, Report,
                       {arena, arena_list(arena), arena_table(arena, g_str_hash, g_str_equal),
                        arena_table(arena, g_str_hash, g_str_equal), NULL});
}

Arena *report_arena(const Report *report)
{
    return report->arena;
}

static char *one_line(Report *report, const char *text)
{
    g_autofree char *start = span_copy(span_shorten(span_trim(span_of(text)), LONGEST_NAME));
    return arena_keep(report->arena, text_one_line(start), g_free);
}

static const Unit *find_unit(Report *report, const char *text)
{
    Unit *unit = g_hash_table_lookup(report->units, text);
    if (unit == NULL) {
        unit = arena_array(report->arena, Unit, 1);
        *unit = unit_read(text);
        g_hash_table_insert(report->units, arena_text(report->arena, text), unit);
    }
    return unit;
}

static void add(Report *report, Figure figure, double value)
{
    const Unit *unit = find_unit(report, figure.unit ?: "");
    char *name = one_line(report, figure.name ?: METRIC_THROUGHPUT);
    Entry *entry = g_hash_table_lookup(report->by_name, name);
    if (entry != NULL && !g_str_equal(entry->last.printed.base, unit->base)) {
        name = arena_printf(report->arena, "%s (%s)", name, unit->base);
        entry = g_hash_table_lookup(report->by_name, name);
    }
    if (entry == NULL) {
        entry = arena_value(
            report->arena, Entry,
            {.repeats = figure.repeats, .values = arena_vector(report->arena, sizeof(double))});
        g_hash_table_insert(report->by_name, name, entry);
        g_ptr_array_add(report->entries, entry);
    }
    value *= unit->scale ?: 1;
    g_array_append_val(entry->values, value);
    const double timed_ns = figure.iterations * value;
    entry->last = (Reading){.metric = name,
                            .unit = *unit->base != '\0' ? unit->base : "1/s",
                            .value = value,
                            .better = unit->better,
                            .is_result = !figure.is_latency,
                            .printed = *unit,
                            .timed_ns = entry->last.timed_ns +
                                        (isfinite(timed_ns) && timed_ns > 0 ? timed_ns : 0),
                            .text = one_line(report, figure.number),
                            .line = one_line(report, figure.line),
                            .matches = entry->values->len};
}

void report_add(Report *report, Figure figure)
{
    add(report, figure, g_ascii_strtod(figure.number, NULL));
}

void report_add_value(Report *report, Figure figure, double value)
{
    figure.name = figure.name ?: "";
    figure.number = arena_printf(report->arena, "%g", value);
    figure.line =
        arena_printf(report->arena, "%s: %s %s", figure.name, figure.number, figure.unit ?: "");
    add(report, figure, value);
}

void report_fail(Report *report, const char *line)
{
    report->failure = report->failure ?: one_line(report, line);
}

GPtrArray *report_matches(Report *report, const char *pattern, const char *output)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    const int groups = g_regex_get_capture_count(regex);
    GPtrArray *matches = arena_list(report->arena);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, output, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        GStrv texts = g_new0(char *, groups + 2);
        for (int i = 0; i <= groups; i++) {
            texts[i] = g_match_info_fetch(match, i) ?: g_strdup("");
        }
        g_ptr_array_add(matches, arena_keep(report->arena, texts, (GDestroyNotify)g_strfreev));
    }
    return matches;
}

static void drop_json(void *json)
{
    json_decref(json);
}

const json_t *report_documents(Report *report, const char *output, const char *key)
{
    json_t *found = arena_keep(report->arena, json_array(), drop_json);
    for (Span rest = span_of(output); !span_is_empty(rest); span_take_line(&rest)) {
        if (*rest.start != '{' && *rest.start != '[') {
            continue;
        }
        json_error_t end;
        g_autoptr(json_t) document = json_loadb(
            rest.start, span_length(rest), JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &end);
        if (json_object_get(document, key) != NULL) {
            json_array_append(found, document);
        } else if (json_object_get(json_array_get(document, 0), key) != NULL) {
            json_array_extend(found, document);
        }
        rest.start += document != NULL ? end.position - 1 : 0;
    }
    return found;
}

/* Over equal parts of the work, costs add up, and so do the inverses of rates. */
static double join_parts(const Entry *entry)
{
    const bool is_rate = entry->last.better == BETTER_HIGHER;
    double sum = 0;
    for (guint i = 0; i < entry->values->len; i++) {
        const double value = g_array_index(entry->values, double, i);
        sum += !is_rate ? value : isfinite(value) && value > 0 ? 1 / value : NAN;
    }
    return is_rate ? entry->values->len / sum : sum / entry->values->len;
}

const char *report_finish(Report *report, GArray *readings)
{
    for (guint i = 0; i < report->entries->len; i++) {
        const Entry *entry = report->entries->pdata[i];
        Reading reading = entry->last;
        if (reading.matches > 1 && entry->repeats == REPEATS_MEDIAN) {
            reading.value = summary_median((double *)entry->values->data, entry->values->len);
        } else if (reading.matches > 1 && entry->repeats == REPEATS_PARTS) {
            reading.value = join_parts(entry);
            reading.text = arena_printf(report->arena, "%.2f", reading.value);
            reading.line = arena_printf(
                report->arena, "all the requests of %u tests, over their time", entry->values->len);
            reading.matches = 1;
        }
        g_array_append_val(readings, reading);
    }
    return report->failure;
}

char *filter_join(const char *option, const GPtrArray *names, char *(*form)(const char *name),
                  const char *separator)
{
    g_autoptr(GString) all = g_string_new(NULL);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *one = form(names->pdata[i]);
        g_string_append_printf(all, "%s%s", i > 0 ? separator : "", one);
    }
    g_autofree char *quoted = g_shell_quote(all->str);
    return g_strconcat(option, quoted, NULL);
}

char *filter_exact(const char *name)
{
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    return g_strconcat("^", escaped, "$", NULL);
}
