/* A line is "[core,cpus,]value,unit,event,running time,running percent,...". */
#include "capture/counts.h"

#include "base/text/units.h"

#include <math.h>
#include <string.h>

enum {
    MOST_COUNTS = 100000,
    CORE_FIELDS = 2,
};

static const char *read_ipc(double ipc)
{
    return ipc < 1 ? "stalled" : ipc <= 2 ? "typical" : "efficient";
}

static const char *read_cache_misses(double percent)
{
    if (percent < 5) {
        return "excellent";
    }
    return percent <= 10 ? "good" : percent <= 20 ? "acceptable" : "poor";
}

static const char *read_branch_misses(double percent)
{
    return percent < 2 ? "excellent" : percent <= 5 ? "typical" : "poor";
}

static const struct {
    const char *key, *title, *unit, *scale;
    const char *part, *whole, *whole_alias;
    const char *(*read)(double value);
} ratios[] = {
    {"ipc", "Instructions per cycle", "", "under 1 stalled, 1 to 2 typical, over 2 efficient",
     "instructions", "cycles", "cpu-cycles", read_ipc},
    {"cache_miss_pct", "Cache misses", "%", "under 5% excellent, to 10% good, to 20% acceptable",
     "cache-misses", "cache-references", NULL, read_cache_misses},
    {"branch_miss_pct", "Branch misses", "%", "under 2% excellent, to 5% typical", "branch-misses",
     "branches", "branch-instructions", read_branch_misses},
};

typedef struct {
    Arena *arena;
    GArray *counts;
    GHashTable *places; /* in `counts`, from 1, by core and event */
} Parser;

static Count *count_of(const Parser *parser, const char *core, const char *event, const char *unit)
{
    const bool is_user_only = g_str_has_suffix(event, ":u");
    g_autofree char *name = g_strndup(event, strlen(event) - (is_user_only ? strlen(":u") : 0));
    g_autofree char *key = g_strconcat(name, is_user_only ? ":u," : ",", core, NULL);
    unsigned place = GPOINTER_TO_UINT(g_hash_table_lookup(parser->places, key));
    if (place == 0) {
        const Count count = {.core = arena_text(parser->arena, core),
                             .event = arena_text(parser->arena, name),
                             .unit =
                                 arena_text(parser->arena, g_str_equal(unit, "msec") ? "ns" : unit),
                             .is_user_only = is_user_only,
                             .least_running = 1,
                             .values = arena_vector(parser->arena, sizeof(double))};
        g_array_append_val(parser->counts, count);
        place = parser->counts->len;
        g_hash_table_insert(parser->places, g_steal_pointer(&key), GUINT_TO_POINTER(place));
    }
    return &g_array_index(parser->counts, Count, place - 1);
}

/* An event such as cpu/event=0x3c,umask=0/ takes several fields. Moves past them. */
static char *take_event(char ***fields)
{
    GString *event = g_string_new(*(*fields)++);
    for (const char *slash; (slash = strchr(event->str, '/')) != NULL &&
                            strchr(slash + 1, '/') == NULL && **fields != NULL;) {
        g_string_append_printf(event, ",%s", *(*fields)++);
    }
    return g_string_free(event, FALSE);
}

static void parse_line(const Parser *parser, const char *line)
{
    g_auto(GStrv) all = g_strsplit(line, ",", -1);
    const bool has_core = line[0] == 'S';
    if (g_strv_length(all) < (has_core ? CORE_FIELDS : 0) + 3U) {
        return;
    }
    char **fields = all + (has_core ? CORE_FIELDS : 0);
    const char *figure = *fields++;
    const char *unit = *fields++;
    char *end = NULL;
    double value = g_ascii_strtod(figure, &end) * (g_str_equal(unit, "msec") ? NS_PER_MS : 1);
    const bool is_number = end != figure && *end == '\0' && isfinite(value) && value >= 0;
    if (!is_number && figure[0] != '<') {
        return;
    }
    g_autofree char *event = take_event(&fields);
    Count *count = count_of(parser, has_core ? all[0] : NULL, event, unit);
    const double running = g_strv_length(fields) >= 2 ? g_ascii_strtod(fields[1], NULL) / 100 : 1;
    const bool is_supported = !g_str_equal(figure, "<not supported>");
    /* What is "not counted" although it had a counter all the time belongs to an idle process. */
    if (is_number || (is_supported && running == 1)) {
        value = is_number ? value : 0;
        g_array_append_val(count->values, value);
        count->least_running = MIN(count->least_running, running);
    }
    count->absence = count->values->len > 0 ? NULL : is_supported ? "not counted" : "not supported";
}

static void summarize(Count *count)
{
    const double *values = (const double *)count->values->data;
    const unsigned runs = count->values->len;
    double sum = 0;
    count->least = count->most = NAN;
    for (unsigned i = 0; i < runs; i++) {
        sum += values[i];
        count->least = fmin(count->least, values[i]);
        count->most = fmax(count->most, values[i]);
    }
    count->mean = runs > 0 ? sum / runs : NAN;
    double squares = 0;
    for (unsigned i = 0; i < runs; i++) {
        squares += pow(values[i] - count->mean, 2);
    }
    count->deviation = runs > 1 ? sqrt(squares / (runs - 1)) : NAN;
}

const GArray *counts_parse(Arena *arena, const char *text, GError **error)
{
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Parser parser = {arena, arena_vector(arena, sizeof(Count)), places};
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line != NULL && parser.counts->len < MOST_COUNTS; line++) {
        parse_line(&parser, g_strstrip(*line));
    }
    for (unsigned i = 0; i < parser.counts->len; i++) {
        summarize(&g_array_index(parser.counts, Count, i));
    }
    if (parser.counts->len == 0) {
        error_set(error, ERROR_FAILED, "`perf stat` printed no counts");
        return NULL;
    }
    return parser.counts;
}

/* A hybrid CPU counts cpu_core/cycles/ and cpu_atom/cycles/. perf scales each as if the program
 * had been on that kind of core throughout, so they cannot be added; each kind is read apart. */
static char *sibling_event(const char *event, const char *name, const char *sibling)
{
    const char *at = strchr(event, '/') != NULL ? strchr(event, '/') + 1 : event;
    if (sibling == NULL || !g_str_has_prefix(at, name) || strchr("/:", at[strlen(name)]) == NULL) {
        return NULL;
    }
    return g_strdup_printf("%.*s%s%s", (int)(at - event), event, sibling, at + strlen(name));
}

static double mean_beside(const GArray *counts, const Count *part, const char *name,
                          const char *sibling)
{
    g_autofree char *event = sibling_event(part->event, name, sibling);
    for (unsigned i = 0; event != NULL && i < counts->len; i++) {
        const Count *count = &g_array_index(counts, Count, i);
        if (g_str_equal(count->event, event) && g_strcmp0(count->core, part->core) == 0 &&
            count->is_user_only == part->is_user_only) {
            return count->mean;
        }
    }
    return NAN;
}

const GArray *counts_interpret(Arena *arena, const GArray *counts)
{
    GArray *readings = arena_vector(arena, sizeof(CountReading));
    for (size_t r = 0; r < G_N_ELEMENTS(ratios); r++) {
        for (unsigned i = 0; i < counts->len; i++) {
            const Count *part = &g_array_index(counts, Count, i);
            const double whole =
                fmax(mean_beside(counts, part, ratios[r].part, ratios[r].whole),
                     mean_beside(counts, part, ratios[r].part, ratios[r].whole_alias));
            const double value = part->mean * (*ratios[r].unit == '%' ? 100 : 1) / whole;
            if (!isfinite(value)) {
                continue;
            }
            const char *slash = strchr(part->event, '/');
            const char *core =
                part->core == NULL && slash != NULL
                    ? arena_printf(arena, "%.*s", (int)(slash - part->event), part->event)
                    : part->core;
            const CountReading reading = {
                core,  ratios[r].key,        ratios[r].title, ratios[r].unit, ratios[r].scale,
                value, ratios[r].read(value)};
            g_array_append_val(readings, reading);
        }
    }
    return readings;
}
