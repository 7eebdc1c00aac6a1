#include "logs/timer_finder.h"

#include "base/text/number.h"
#include "base/text/units.h"

#define MARKER "timeCost"
#define MARKER_RARE 4
#define LONGEST_STAGE 200

/* The first group that has no role yet, or 0. */
static unsigned free_group(const TimerFinder *finder)
{
    for (unsigned group = 1; group <= log_pattern_group_count(finder->pattern); group++) {
        if (group != finder->stage_group && group != finder->time_group &&
            group != finder->unit_group) {
            return group;
        }
    }
    return 0;
}

static bool assign_groups(TimerFinder *finder, GError **error)
{
    static const char *const stages[] = {"stage", "name", NULL};
    static const char *const times[] = {"time", "duration", "value", "ms", "us", "ns", "s", NULL};
    static const char *const units[] = {"unit", NULL};
    const LogPattern *pattern = finder->pattern;
    finder->stage_group = log_pattern_find_group(pattern, stages);
    finder->time_group = log_pattern_find_group(pattern, times);
    finder->unit_group = log_pattern_find_group(pattern, units);
    for (const char *const *name = times; *name != NULL; name++) {
        if (log_pattern_find_group(pattern, (const char *const[]){*name, NULL}) != 0) {
            finder->unit_ns = log_unit_of_name(span_of(*name), finder->unit_ns);
        }
    }
    finder->may_swap = finder->stage_group == 0 && finder->time_group == 0;
    finder->stage_group = finder->stage_group ?: free_group(finder);
    finder->time_group = finder->time_group ?: free_group(finder);
    if (finder->time_group == 0 && finder->may_swap) {
        finder->time_group = finder->stage_group;
        finder->stage_group = 0;
    }
    return finder->time_group != 0 ||
           error_set(error, ERROR_INPUT,
                     "it needs a group for the time, as in '(\\w+) took ([\\d.]+)'");
}

bool timer_finder_init(TimerFinder *finder, Arena *arena, const TimerOptions *options,
                       GError **error)
{
    *finder = (TimerFinder){.options = options,
                            .unit_ns = options->unit_ns > 0 ? options->unit_ns : (double)NS_PER_MS,
                            .buffer = arena_string(arena)};
    if (options->pattern == NULL) {
        return true;
    }
    finder->pattern = log_pattern_new(arena, options->pattern, error);
    return finder->pattern != NULL && assign_groups(finder, error);
}

static Span shortened(Span stage)
{
    return span_shorten(span_trim(stage), LONGEST_STAGE);
}

/* The name between the angle brackets that end `before`. It may hold more of them. */
static bool find_stage(Span before, Timer *timer)
{
    while (before.end > before.start && before.end[-1] == ' ') {
        before.end--;
    }
    if (!span_ends_with(before, ">")) {
        return false;
    }
    const char *limit = before.end - MIN(span_length(before), LONGEST_STAGE + 2);
    const char *close = before.end - 1;
    int depth = 1;
    for (const char *at = close; at-- > limit;) {
        depth += (*at == '>' && (at == limit || at[-1] != '-')) - (*at == '<');
        if (depth == 0) {
            timer->stage = span_trim((Span){at + 1, close});
            timer->start = at;
            return !span_is_empty(timer->stage);
        }
    }
    return false;
}

/* ": 12", "=1.5s" or "(us): 300". */
static bool take_cost(TimerFinder *finder, Span *after, double *ns)
{
    double unit = finder->unit_ns;
    if (span_take(after, "(") && !(log_take_unit(after, &unit) && span_take(after, ")"))) {
        return false;
    }
    span_skip_spaces(after);
    if (!span_take(after, ":")) {
        span_take(after, "=");
    }
    span_skip_spaces(after);
    return log_take_duration(after, unit, &finder->spelling, ns);
}

static bool next_marked(TimerFinder *finder, Span line, const char **from, Timer *timer)
{
    for (const char *marker; (marker = log_find((Span){*from, line.end}, MARKER, MARKER_RARE));) {
        Span after = {marker + strlen(MARKER), line.end};
        const bool has_stage = find_stage((Span){*from, marker}, timer);
        const bool found = has_stage && take_cost(finder, &after, &timer->ns);
        *from = after.start;
        if (found) {
            return true;
        }
        finder->unreadable += has_stage;
    }
    return false;
}

/* A group such as (\d+) takes only the start of 0.5 or 1,500. A comma is a separator if the pattern
 * goes on there, or if another stands before the time. */
static Span whole_number(Span time, Span match, Span line)
{
    if (span_is_empty(time) || time.end == line.end || !g_ascii_isdigit(time.end[-1]) ||
        g_ascii_isdigit(*time.end) ||
        (*time.end == ',' &&
         (match.end > time.end || (time.start > line.start && time.start[-1] == ',')))) {
        return time;
    }
    const char *end = time.end + number_find_end(time.end, (size_t)(line.end - time.end), 0);
    return (Span){time.start, end};
}

/* The unit is in its own group, or in the time's, or right after that. */
static bool read_time(TimerFinder *finder, Span time, Span line, double *ns)
{
    time = whole_number(time, log_pattern_group(finder->pattern, 0), line);
    double unit = finder->unit_ns;
    Span unit_text = finder->unit_group != 0
                         ? log_pattern_group(finder->pattern, finder->unit_group)
                         : (Span){time.end, line.end};
    if (!log_take_unit(&unit_text, &unit) && finder->unit_group == 0 && free_group(finder) != 0) {
        unit_text = log_pattern_group(finder->pattern, free_group(finder));
        log_take_unit(&unit_text, &unit);
    }
    time = span_trim(time);
    return log_take_duration(&time, unit, &finder->spelling, ns) &&
           (span_is_empty(time) || !g_ascii_isalnum(*time.start));
}

/* What the pattern matched before the time, without the punctuation that led to it. */
static Span stage_around(Span match, Span time)
{
    Span stage = {match.start, MAX(match.start, time.start)};
    while (stage.end > stage.start &&
           (g_ascii_isspace(stage.end[-1]) || g_ascii_ispunct(stage.end[-1]))) {
        stage.end--;
    }
    while (stage.start < stage.end && *stage.start == '"') {
        stage.start++;
    }
    return stage;
}

static bool read_match(TimerFinder *finder, Span line, Timer *timer)
{
    const Span match = log_pattern_group(finder->pattern, 0);
    const Span time = log_pattern_group(finder->pattern, finder->time_group);
    Span stage = finder->stage_group != 0 ? log_pattern_group(finder->pattern, finder->stage_group)
                                          : stage_around(match, time);
    if (!read_time(finder, time, line, &timer->ns)) {
        if (!finder->may_swap || finder->stage_group == 0 ||
            !read_time(finder, stage, line, &timer->ns)) {
            return false;
        }
        /* The time came first. The second group is its unit, or else the stage. */
        Span rest = time;
        const bool is_unit = log_take_unit(&rest, &(double){0}) && span_is_empty(rest);
        const unsigned third = free_group(finder);
        stage = !is_unit     ? time
                : third != 0 ? log_pattern_group(finder->pattern, third)
                             : stage_around(match, stage);
    }
    timer->stage = span_is_empty(shortened(stage)) ? span_of("time") : shortened(stage);
    timer->start = time.start;
    return true;
}

bool timer_finder_next(TimerFinder *finder, Span line, const char **from, Timer *timer)
{
    if (finder->pattern == NULL) {
        return finder->options->time_key == NULL && next_marked(finder, line, from, timer);
    }
    while (*from < line.end && log_pattern_match(finder->pattern, line, *from)) {
        *from = MAX(log_pattern_group(finder->pattern, 0).end, *from + 1);
        if (read_match(finder, line, timer)) {
            return true;
        }
        finder->unreadable++;
    }
    return false;
}

bool timer_finder_in_members(TimerFinder *finder, Span line, Timer *timer)
{
    static const char *const usual_keys[] = {"stage", "timer", NULL};
    const TimerOptions *options = finder->options;
    const char *time_key = options->time_key ?: MARKER;
    Span time, stage;
    if (finder->pattern != NULL ||
        (options->time_key == NULL && !log_find(line, MARKER, MARKER_RARE)) ||
        !log_json_find(line, (const char *const[]){time_key, NULL}, &time)) {
        return false;
    }
    if (options->stage_key != NULL
            ? !log_json_find(line, (const char *const[]){options->stage_key, NULL}, &stage)
            : !log_json_find(line, usual_keys, &stage) && !log_json_find_message(line, &stage)) {
        return false;
    }
    time = log_json_unescape(time, finder->buffer);
    if (!log_take_duration(&time, log_unit_of_name(span_of(time_key), finder->unit_ns),
                           &finder->spelling, &timer->ns)) {
        finder->unreadable++;
        return false;
    }
    timer->stage = shortened(log_json_unescape(stage, finder->buffer));
    timer->start = line.start;
    return true;
}

void timer_finder_preview(TimerFinder *finder, Span start)
{
    g_autoptr(Arena) arena = arena_new();
    TimerFinder scout;
    timer_finder_init(&scout, arena, finder->options, NULL);
    for (const char *end;
         scout.spelling.decimal_commas == 0 && (end = span_find(start, "\n")) != NULL;
         start.start = end + 1) {
        const char *from = start.start;
        while (timer_finder_next(&scout, (Span){start.start, end}, &from, &(Timer){0})) {
        }
    }
    finder->spelling.decimal_commas = scout.spelling.decimal_commas;
}

void timer_finder_warn(const TimerFinder *finder, LogSummary *summary)
{
    if (finder->unreadable > 0) {
        log_summary_warn(summary, "timers whose time is no number of 0 or more were left out: %s",
                         units_count(finder->unreadable).text);
    }
    if (finder->spelling.decimal_commas > 0 && finder->spelling.taken_to_group > 0) {
        log_summary_warn(summary,
                         "later times have decimal commas, but in %s before them a comma was read "
                         "as grouping thousands; log times with a decimal point",
                         units_count(finder->spelling.taken_to_group).text);
    }
    if (finder->spelling.decimal_commas > 0 && finder->spelling.maybe_grouped > 0) {
        log_summary_warn(summary,
                         "some times have decimal commas, but in %s such as 1.234 the point was "
                         "read as decimal too; log times without thousands separators",
                         units_count(finder->spelling.maybe_grouped).text);
    }
    if (finder->pattern != NULL && log_pattern_failures(finder->pattern) > 0) {
        log_summary_warn(summary, "--pattern backtracks too much, and gave up on some lines: %s",
                         units_count(log_pattern_failures(finder->pattern)).text);
    }
}
