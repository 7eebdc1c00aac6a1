/* The CPU profile of gperftools' libprofiler, in words of the program's size:
 *
 *     0, 3, 0, the period in microseconds, 0
 *     for each stack: a count, a depth, and that many addresses, leaf first
 *     0, 1, 0
 *
 * The text of /proc/self/maps follows. */
#include "base/text/units.h"
#include "perf/cursor.h"
#include "profile/formats/formats.h"
#include "profile/formats/frames.h"
#include "profile/formats/perf/site_frames.h"

enum {
    MOST_MAPPINGS = 10 * 1000,
};

typedef struct {
    size_t word_size;
    double weight; /* of a sample */
    double samples;
    SiteFrames sites;
    GArray *frames, *lines;
} Reader;

/* 0 if this is no such profile. */
static size_t word_size_of(Span start)
{
    for (size_t size = 4; size <= 8; size += 4) {
        Cursor in = {start, false};
        const uint64_t first = cursor_number(&in, size);
        const uint64_t header_words = cursor_number(&in, size);
        if (first == 0 && header_words == 3 && cursor_number(&in, size) == 0 && !in.is_short) {
            return size;
        }
    }
    return 0;
}

/* False at the end of the stacks, and if `in` is cut short. */
static bool take_stack(Cursor *in, size_t word_size, uint64_t *count, Cursor *addresses)
{
    *count = cursor_number(in, word_size);
    const uint64_t depth = cursor_number(in, word_size);
    *addresses = (Cursor){cursor_take(in, depth, word_size), false};
    return *count > 0 && !in->is_short;
}

/* "7f10c000-7f10d000 r-xp 00001000 08:01 1234 /usr/lib/libz.so.1" */
static bool parse_mapping(Span line, PerfMapping *mapping)
{
    uint64_t end = 0;
    span_skip_spaces(&line);
    if (!span_take_hex(&line, &mapping->start) || !span_take(&line, "-") ||
        !span_take_hex(&line, &end) || span_find(span_take_word(&line), "x") == NULL) {
        return false;
    }
    Span offset = span_take_word(&line);
    span_take_word(&line);
    span_take_word(&line);
    mapping->length = end - mapping->start;
    mapping->path = span_trim(line);
    return span_take_hex(&offset, &mapping->offset) && !span_is_empty(mapping->path);
}

static bool read_mappings(Modules *modules, Span text, GError **error)
{
    size_t count = 0;
    while (!span_is_empty(text) && count <= MOST_MAPPINGS) {
        PerfRecord record = {.type = PERF_RECORD_MMAP, .mapping = {0}};
        if (parse_mapping(span_take_line(&text), &record.mapping)) {
            modules_follow(modules, &record);
            count++;
        }
    }
    if (count > MOST_MAPPINGS) {
        return error_set(error, ERROR_INPUT, "there are more mappings of code than the limit of %s",
                         units_count(MOST_MAPPINGS).text);
    }
    return count > 0 || error_set(error, ERROR_INPUT,
                                  "it is cut short, and lacks the map that gives addresses their "
                                  "names. Let the program exit by itself, or call ProfilerStop");
}

static bool add_stack(Reader *reader, uint64_t count, Cursor addresses, GError **error)
{
    Modules *modules = reader->sites.modules;
    Profile *profile = reader->sites.profile;
    reader->samples += (double)count;
    /* A caller's address is the one after its call. */
    for (uint64_t back = 0; !span_is_empty(addresses.rest); back = 1) {
        Site *site = modules_site(modules, modules_space(modules, 0),
                                  cursor_number(&addresses, reader->word_size) - back);
        site->module->samples += back == 0 ? (double)count : 0;
        const SiteFrame *frames = site_frames(&reader->sites, site);
        for (uint32_t i = 0; i < site->frame_count; i++) {
            g_array_append_val(reader->lines, frames[i].line);
            if (!frames_push(reader->frames, frames[i].function, error)) {
                return false;
            }
        }
    }
    ProfileThread *thread = profile_thread(profile, 0, 0);
    CallNode *leaf = frames_take_stack(profile, thread, reader->frames, error);
    if (leaf == NULL) {
        return false;
    }
    leaf->self += (double)count * reader->weight;
    frames_take_lines(thread, reader->lines, (double)count * reader->weight);
    return profile_check_size(profile, error);
}

static bool read_stacks(Reader *reader, Cursor in, GError **error)
{
    uint64_t count = 0;
    Cursor addresses, end = in;
    while (take_stack(&end, reader->word_size, &count, &addresses)) {
    }
    if (!read_mappings(reader->sites.modules, end.is_short ? span_of("") : end.rest, error)) {
        return false;
    }
    while (take_stack(&in, reader->word_size, &count, &addresses)) {
        if (!add_stack(reader, count, addresses, error)) {
            return false;
        }
    }
    return true;
}

static Profile *gperftools_read(InStream *input, const ProfileOptions *options, GError **error)
{
    static const char *const costs[] = {"cpu", "samples", NULL};
    const int cost = format_choose_cost(options, costs, 0, error);
    Cursor in = {0};
    if (cost < 0 || !format_read_whole(input, &in.rest, error)) {
        return NULL;
    }
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) profile = profile_new(cost == 0 ? PROFILE_UNIT_NS : PROFILE_UNIT_SAMPLES);
    profile->cost = profile_text(profile, costs[cost]);
    Reader reader = {.word_size = word_size_of(in.rest) ?: 8,
                     .frames = arena_vector(arena, sizeof(FunctionId)),
                     .lines = arena_vector(arena, sizeof(LineId))};
    reader.sites = site_frames_start(arena, profile, options, &reader.samples);
    cursor_take(&in, 3, reader.word_size);
    const double period_ns = (double)cursor_number(&in, reader.word_size) * 1e3;
    cursor_take(&in, 1, reader.word_size);
    reader.weight = cost == 0 ? period_ns : 1;
    if (!read_stacks(&reader, in, error)) {
        return NULL;
    }
    site_frames_warn(&reader.sites);
    return g_steal_pointer(&profile);
}

static bool gperftools_recognize(Span start)
{
    return word_size_of(start) != 0;
}

const ProfileFormat gperftools_format = {"gperftools' CPU profiles", true, gperftools_recognize,
                                         gperftools_read};
