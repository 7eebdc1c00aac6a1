#include "project/proposer/answer.h"

#include "base/json.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "project/patch/patch.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_TITLE = 200,
    LONGEST_TEXT = 4000,
    MOST_TARGETS = 20,
    MOST_IDEAS = 5,
    MOST_WARNINGS = 5,
    MOST_DOLLARS = 1000 * 1000,
};

typedef struct {
    Arena *arena;
    GPtrArray *warnings;
} Reading;

static void ignore(const Reading *reading, const char *key, const char *why)
{
    g_autofree char *line = text_one_line(key);
    g_autofree char *shown = text_shorten(line, LONGEST_TITLE);
    if (reading->warnings->len < MOST_WARNINGS) {
        g_ptr_array_add(reading->warnings,
                        arena_printf(reading->arena,
                                     "`%s` in the proposer's answer is ignored: %s.", shown, why));
    }
}

static bool is_absent(const json_t *value)
{
    return value == NULL || json_is_null(value);
}

/* NULL if it is missing or blank. */
static char *read_text(const Reading *reading, const json_t *object, const char *key,
                       size_t longest)
{
    const json_t *value = json_object_get(object, key);
    if (!json_is_string(value)) {
        if (!is_absent(value)) {
            ignore(reading, key, "it must be text");
        }
        return NULL;
    }
    g_autofree char *text = g_strstrip(g_strdup(json_string_value(value)));
    g_autofree char *printable = text_printable(text, -1);
    return *text ? arena_keep(reading->arena, text_shorten(printable, longest), g_free) : NULL;
}

/* A list, or one value alone. */
static json_t *as_list(json_t *value)
{
    return json_is_array(value) ? json_incref(value)
                                : (is_absent(value) ? json_array() : json_pack("[O]", value));
}

static void read_targets(const Reading *reading, const json_t *object, Pb__Idea *idea)
{
    g_autoptr(json_t) names = as_list(json_object_get(object, "targets"));
    GPtrArray *targets = arena_list(reading->arena);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name == NULL || strlen(name) > LONGEST_TEXT) {
            ignore(reading, "targets", "each must be a function's name");
        } else {
            patch_add_targets(reading->arena, targets, name);
        }
    }
    idea->targets = (char **)targets->pdata;
    idea->n_targets = MIN(targets->len, MOST_TARGETS);
}

static void check_keys(const Reading *reading, json_t *object, const char *const *known)
{
    for (void *at = json_object_iter(object); at != NULL; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        if (!g_strv_contains(known, key)) {
            const char *nearest = text_nearest(key, known);
            ignore(reading, key,
                   nearest ? arena_printf(reading->arena, "the key is `%s`", nearest)
                           : "there is no such key");
        }
    }
}

static Pb__Idea read_idea(const Reading *reading, const json_t *object)
{
    Pb__Idea idea = PB__IDEA__INIT;
    idea.title = read_text(reading, object, "title", LONGEST_TITLE);
    idea.detail = read_text(reading, object, "description", LONGEST_TEXT);
    read_targets(reading, object, &idea);
    const json_t *gain = json_object_get(object, "expected_gain");
    idea.has_expected_gain = json_is_string(gain) && units_parse_percent(json_string_value(gain),
                                                                         &idea.expected_gain, NULL);
    if (!idea.has_expected_gain && !is_absent(gain)) {
        ignore(reading, "expected_gain", "it must be a percentage, as in \"5%\"");
    }
    return idea;
}

static void read_ideas(const Reading *reading, json_t *value, GPtrArray *ideas)
{
    g_autoptr(json_t) items = as_list(value);
    for (size_t i = 0; i < MIN(json_array_size(items), MOST_IDEAS); i++) {
        json_t *item = json_array_get(items, i);
        g_autoptr(json_t) object =
            json_is_string(item) ? json_pack("{sO}", "title", item) : json_incref(item);
        check_keys(reading, object,
                   (const char *const[]){"title", "description", "targets", "expected_gain", NULL});
        Pb__Idea *idea = arena_array(reading->arena, Pb__Idea, 1);
        *idea = read_idea(reading, object);
        if (idea->title != NULL) {
            g_ptr_array_add(ideas, idea);
        } else {
            ignore(reading, arena_printf(reading->arena, "hypotheses[%zu]", i), "it has no title");
        }
    }
    if (json_array_size(items) > MOST_IDEAS) {
        ignore(reading, arena_printf(reading->arena, "hypotheses[%d:]", MOST_IDEAS),
               "one run may not add more");
    }
}

static const char *read_no_patch(const Reading *reading, const json_t *object)
{
    const json_t *value = json_object_get(object, "no_patch");
    if (json_is_boolean(value)) {
        return json_is_true(value) ? "no reason given" : NULL;
    }
    return read_text(reading, object, "no_patch", LONGEST_TEXT);
}

static double read_cost(const Reading *reading, const json_t *value)
{
    double dollars = json_is_number(value) ? json_number_value(value) : NAN;
    if (json_is_string(value) && !units_parse_dollars(json_string_value(value), &dollars, NULL)) {
        dollars = NAN;
    }
    if (!is_absent(value) && !(dollars >= 0 && dollars <= MOST_DOLLARS)) {
        ignore(reading, "cost_usd", "it must be a number of dollars, as in 0.42");
        return NAN;
    }
    return dollars;
}

static json_t *load_object(const Reading *reading, const char *text, json_error_t *problem)
{
    json_t *object = json_loads(text, JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, problem);
    if (object != NULL || json_error_code(problem) != json_error_duplicate_key) {
        return object;
    }
    g_autofree char *cause = text_one_line(problem->text);
    g_ptr_array_add(reading->warnings,
                    arena_printf(reading->arena,
                                 "The proposer's answer has a %s; only its last value counts.",
                                 cause));
    return json_loads(text, JSON_DISABLE_EOF_CHECK, problem);
}

/* From the first brace on, since models like to put a code fence around it. */
static json_t *load(const Reading *reading, const char *data, size_t length)
{
    g_autoptr(GError) unreadable = NULL;
    g_autofree char *text = text_decode(data, length, &unreadable);
    const char *start = text != NULL ? strchr(text, '{') : NULL;
    json_error_t problem = {.text = "it holds no object"};
    json_t *object = start != NULL ? load_object(reading, start, &problem) : NULL;
    if (object == NULL) {
        g_autofree char *cause = text_one_line(text != NULL ? problem.text : unreadable->message);
        g_ptr_array_add(reading->warnings,
                        arena_printf(reading->arena,
                                     "The proposer's answer is ignored, as it is not JSON: %s.",
                                     cause));
    }
    return object;
}

Answer answer_parse(Arena *arena, const char *data, size_t length)
{
    const Reading reading = {arena, arena_list(arena)};
    g_autoptr(json_t) object = length > 0 ? load(&reading, data, length) : NULL;
    check_keys(&reading, object,
               (const char *const[]){"title", "description", "targets", "expected_gain",
                                     "hypotheses", "no_patch", "knobs", "cost_usd", NULL});
    Answer answer = {.ideas = arena_list(arena), .warnings = reading.warnings};
    answer.patch = read_idea(&reading, object);
    answer.no_patch = read_no_patch(&reading, object);
    read_ideas(&reading, json_object_get(object, "hypotheses"), answer.ideas);
    json_t *knobs = json_object_get(object, "knobs");
    answer.knobs =
        is_absent(knobs)
            ? NULL
            : arena_keep(arena, json_dumps(knobs, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG)),
                         free);
    answer.cost_usd = read_cost(&reading, json_object_get(object, "cost_usd"));
    return answer;
}

double answer_cost_in_output(const char *data, size_t length)
{
    /* aider breaks its line wherever the terminal ends. */
    g_auto(GStrv) figures = text_find_all("\"total_cost_usd\"\\s*:\\s*(\\d[\\d.eE+-]*)|Cost:\\s+\\$"
                                          "[\\d.]+\\s+message,\\s+\\$([\\d.]+)\\s+session",
                                          (Span){data, data + length});
    const guint count = g_strv_length(figures);
    const double dollars = count > 0 ? g_ascii_strtod(figures[count - 1], NULL) : NAN;
    return dollars <= MOST_DOLLARS ? dollars : NAN;
}
