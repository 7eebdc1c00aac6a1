#include "logs/timers.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "logs/log_clock.h"
#include "logs/log_lines.h"
#include "logs/timer_finder.h"

enum {
    RECENT_BLOCKS = 8, /* so many may be in progress at once */
    LONGEST_LABEL = 80,
};

typedef struct {
    int64_t number; /* from 0 */
    char label[LONGEST_LABEL];
    size_t length;
} Block;

typedef struct {
    const TimerOptions *options;
    LogSummary *summary;
    TimerFinder finder;
    LogClock clock;
    GString *unescaped, *plain;
    uint64_t untimed;

    LogPattern *block_pattern;
    Block recent[RECENT_BLOCKS];
    const Block *block; /* NULL before the first */
    int64_t block_count;
    bool has_block_lines;
} Reader;

static Span label_of(const Block *block)
{
    return (Span){block->label, block->label + block->length};
}

static void enter_block(Reader *reader, Span label)
{
    label = span_shorten(label, LONGEST_LABEL);
    for (int64_t back = 1; !span_is_empty(label) && back <= MIN(RECENT_BLOCKS, reader->block_count);
         back++) {
        reader->block = &reader->recent[(reader->block_count - back) % RECENT_BLOCKS];
        if (span_equals(label, label_of(reader->block))) {
            return;
        }
    }
    Block *block = &reader->recent[reader->block_count % RECENT_BLOCKS];
    block->number = reader->block_count++;
    block->length = span_length(label);
    memcpy(block->label, label.start, block->length);
    reader->block = block;
}

static bool read_block_line(Reader *reader, Span line)
{
    LogPattern *pattern = reader->block_pattern;
    if (pattern == NULL || !log_pattern_match(pattern, line, line.start)) {
        return false;
    }
    reader->has_block_lines = true;
    enter_block(reader,
                log_pattern_group_count(pattern) > 0 ? log_pattern_group(pattern, 1) : span_of(""));
    return true;
}

/* The first timer settles how the run is split. */
static Timeline *start_timeline(const Reader *reader)
{
    if (reader->block_pattern != NULL) {
        return timeline_new(AXIS_BLOCKS, 1);
    }
    return reader->options->every_ms > 0 || reader->clock.has_time
               ? timeline_new(AXIS_TIME, reader->options->every_ms)
               : timeline_new(AXIS_CALLS, 1);
}

static void add_timer(Reader *reader, const Timer *timer)
{
    LogSummary *summary = reader->summary;
    LogGroup *stage = log_summary_find(summary, timer->stage)
                          ?: log_summary_add(summary, timer->stage, timer->stage);
    Timeline *timeline = summary->timeline = summary->timeline ?: start_timeline(reader);
    const Axis axis = timeline->axis;
    if (axis == AXIS_BLOCKS) {
        if (reader->block == NULL) {
            const bool has_labels = log_pattern_group_count(reader->block_pattern) > 0;
            enter_block(reader, span_of(has_labels ? "start" : ""));
        }
        timeline_add(timeline, stage->id, reader->block->number, timer->ns,
                     label_of(reader->block));
    } else if (axis == AXIS_CALLS) {
        timeline_add(timeline, stage->id, (int64_t)stage->durations.count, timer->ns, span_of(""));
    } else if (reader->clock.has_time) {
        timeline_add(timeline, stage->id, reader->clock.ms, timer->ns, span_of(""));
    } else {
        reader->untimed++;
    }
    log_summary_count(summary, stage, timer->ns);
}

/* `json` is the line as it was logged if that is JSON, or else empty. */
static void read_clock(Reader *reader, Span json, Span before_timer)
{
    static const char *const keys[] = {
        "ts",      "time", "timestamp", "@timestamp",           "t",
        "asctime", "date", "datetime",  "__REALTIME_TIMESTAMP", NULL};
    const Timeline *timeline = reader->summary->timeline;
    if (reader->block_pattern == NULL && (timeline == NULL || timeline->axis == AXIS_TIME)) {
        Span text = before_timer;
        if (!span_is_empty(json) && !log_json_find(json, keys, &text)) {
            log_json_find_message(json, &text);
        }
        log_clock_read(&reader->clock, text);
    }
}

static bool read_timers(Reader *reader, Span text, Span json)
{
    bool found = false;
    Timer timer;
    for (const char *from = text.start; timer_finder_next(&reader->finder, text, &from, &timer);) {
        if (!found) {
            read_clock(reader, json, (Span){text.start, timer.start});
        }
        add_timer(reader, &timer);
        found = true;
    }
    return found;
}

static Span decoded(Reader *reader, Span json)
{
    const Span text = log_json_unescape(json, reader->unescaped);
    return text.start == json.start ? text : colors_strip(text, reader->plain);
}

/* Patterns see the whole line without its escapes, and anchored ones also its message alone. */
static bool read_json_line(Reader *reader, Span line)
{
    const Span text = decoded(reader, line);
    const bool starts_block = read_block_line(reader, text);
    Span message;
    if (!starts_block && reader->block_pattern != NULL &&
        log_pattern_has_anchors(reader->block_pattern) && log_json_find_message(line, &message)) {
        read_block_line(reader, span_trim(message));
    }
    if (read_timers(reader, text, line)) {
        return true;
    }
    Timer timer;
    if (timer_finder_in_members(&reader->finder, line, &timer)) {
        read_clock(reader, line, line);
        add_timer(reader, &timer);
        return true;
    }
    const LogPattern *pattern = reader->finder.pattern;
    return pattern != NULL && log_pattern_has_anchors(pattern) &&
           log_json_find_message(line, &message) &&
           read_timers(reader, span_trim(decoded(reader, message)), line);
}

static bool read_line(Reader *reader, Span line)
{
    if (log_json_is_object(line)) {
        return read_json_line(reader, line);
    }
    read_block_line(reader, line);
    return read_timers(reader, line, span_of(""));
}

static bool check_split(const Reader *reader, GError **error)
{
    if (reader->block_pattern != NULL && !reader->has_block_lines) {
        return error_set(error, ERROR_INPUT, "no line matches --block '%s'",
                         reader->options->block);
    }
    if (reader->untimed > 0 && !reader->clock.has_time) {
        return error_set(error, ERROR_INPUT,
                         "its timer lines start with no time, so --every cannot split them. Use "
                         "--block, or neither");
    }
    if (reader->untimed > 0) {
        log_summary_warn(reader->summary, "timers before the first time are only in the totals: %s",
                         units_count(reader->untimed).text);
    }
    return true;
}

static void find_trends(LogSummary *summary)
{
    timeline_finish(summary->timeline);
    for (unsigned i = 0; i < summary->groups->len; i++) {
        LogGroup *stage = summary->groups->pdata[i];
        stage->trend = trend_of(summary->timeline, stage->id, summary->groups->len);
    }
}

static bool prepare(Reader *reader, Arena *arena, GError **error)
{
    const TimerOptions *options = reader->options;
    if (!timer_finder_init(&reader->finder, arena, options, error)) {
        return error_prefix(error, "--pattern: ");
    }
    reader->block_pattern =
        options->block != NULL ? log_pattern_new(arena, options->block, error) : NULL;
    return options->block == NULL || reader->block_pattern != NULL ||
           error_prefix(error, "--block: ");
}

LogSummary *timers_read(InStream *input, const TimerOptions *options, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(LogSummary) summary = log_summary_new(TIMERS_MAX_STAGES);
    Reader reader = {.options = options,
                     .summary = summary,
                     .unescaped = arena_string(arena),
                     .plain = arena_string(arena)};
    if (!prepare(&reader, arena, error)) {
        return NULL;
    }
    LogLines lines = log_lines_of(arena, input, summary);
    timer_finder_preview(&reader.finder, stream_peek(input, 1));
    for (Span line; log_lines_next(&lines, &line);) {
        summary->matched += read_line(&reader, line);
        if (reader.finder.spelling.has_garbled_time) {
            error_set(error, ERROR_INPUT, "the time on line %s %s",
                      units_count(summary->lines).text, text_fault(line, NULL) ?: "cannot be read");
            return NULL;
        }
    }
    if (!log_lines_check(&lines, error) || (summary->matched > 0 && !check_split(&reader, error))) {
        return NULL;
    }
    timer_finder_warn(&reader.finder, summary);
    if (summary->timeline != NULL) {
        find_trends(summary);
    }
    log_summary_finish(summary);
    return g_steal_pointer(&summary);
}

const LogGroup *timers_worst_stage(const LogSummary *summary)
{
    const LogGroup *worst = NULL;
    double most = 0;
    for (unsigned i = 0; i < summary->groups->len; i++) {
        const LogGroup *stage = summary->groups->pdata[i];
        const double added =
            (stage->trend.end_ns - stage->trend.start_ns) * (double)stage->durations.count;
        if (stage->trend.degrades && added > most) {
            worst = stage;
            most = added;
        }
    }
    return worst;
}

bool timers_parse_unit(const char *text, double *unit_ns, GError **error)
{
    Span rest = span_of(text);
    return (log_take_unit(&rest, unit_ns) && *unit_ns > 0 && span_is_empty(rest)) ||
           error_set(error, ERROR_INPUT, "'%s' is no unit of time. Use ns, us, ms or s", text);
}
