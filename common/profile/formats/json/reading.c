#include "profile/formats/json/reading.h"

enum {
    FIRST_MADE_UP_ID = 5 * 1000 * 1000, /* above any that Linux gives */
};

bool reading_choose_cost(Reading *reading, const char *const *costs, GError **error)
{
    const int cost = format_choose_cost(reading->options, costs, 0, error);
    if (cost >= 0) {
        reading->profile->cost = profile_text(reading->profile, costs[cost]);
        reading->profile->unit =
            g_str_equal(costs[cost], "samples") ? PROFILE_UNIT_SAMPLES : PROFILE_UNIT_NS;
    }
    return cost >= 0;
}

FunctionId reading_function(Reading *reading, Span name, Span file, double line)
{
    const uint32_t number = value_index(line) != UINT32_MAX ? value_index(line) : 0;
    g_autofree char *url = span_is_empty(file) ? NULL : span_copy(file);
    g_autofree char *local =
        span_starts_with(file, "file:") ? g_filename_from_uri(url, NULL, NULL) : NULL;
    const char *path = local ?: url;
    g_autofree char *base = span_is_empty(name) && path != NULL ? g_path_get_basename(path) : NULL;
    g_autofree char *symbol = base != NULL ? g_strdup_printf("(anonymous %s:%u)", base, number)
                              : span_is_empty(name) ? g_strdup("(anonymous)")
                                                    : span_copy(name);
    const FunctionId id = profile_intern(reading->profile, symbol, path);
    frames_locate_lowest(reading->profile, id, path, number);
    return id;
}

LineId reading_line(Reading *reading, FunctionId function, double line)
{
    const char *file = reading->profile->functions[function].file;
    return value_index(line) != UINT32_MAX
               ? profile_line(reading->profile, function, file, value_index(line))
               : LINE_NONE;
}

ProfileThread *reading_new_thread(Reading *reading, uint32_t pid)
{
    const unsigned count = reading->profile->threads->len;
    ProfileThread *thread = NULL;
    while (reading->profile->threads->len == count) {
        thread = profile_thread(reading->profile, reading->last_made_up_id++, pid);
    }
    return thread;
}

ProfileThread *reading_thread(Reading *reading, Span pid, Span tid)
{
    GString *both = reading->name;
    span_text(pid, both);
    g_string_append_len(g_string_append_c(both, ' '), tid.start, (gssize)span_length(tid));
    const Span key = {both->str, both->str + both->len};
    Profile *profile = reading->profile;
    const uint32_t known = lexicon_find(reading->threads, key);
    if (known != LEXICON_NONE) {
        return profile_thread(profile, known, 0);
    }
    const uint32_t process = value_index(value_number(pid));
    const uint32_t id = span_is_empty(tid) ? process % UINT32_MAX : value_index(value_number(tid));
    const unsigned count = profile->threads->len;
    ProfileThread *thread =
        id != UINT32_MAX ? profile_thread(profile, id, process % UINT32_MAX) : NULL;
    /* samply writes 7.1 for thread 7 after an exec. */
    if (thread == NULL || (profile->threads->len == count && thread->pid != process)) {
        thread = reading_new_thread(reading, process % UINT32_MAX);
    }
    lexicon_add(reading->threads, key, thread->tid);
    if (id == UINT32_MAX) {
        reading_name_thread(reading, thread, tid);
    }
    return thread;
}

void reading_name_thread(Reading *reading, ProfileThread *thread, Span name)
{
    g_autofree char *text = span_copy(value_text(name, reading->name));
    thread->name = profile_text(reading->profile, text);
}

typedef bool (*DocumentReader)(Reading *reading, Span document, GError **error);

static DocumentReader choose_reader(Span document)
{
    static const struct {
        const char *list;
        DocumentReader read;
    } readers[] = {
        {"nodes", cpuprofile_read},
        {"traceEvents", trace_events_read},
        {"profiles", speedscope_read},
        {"threads", firefox_read},
    };
    Span items = value_items(document), first;
    if (value_next(&items, &first)) {
        return span_is_empty(value_get(first, "ph")) ? NULL : trace_events_read;
    }
    for (Span members = value_members(document), key, value;
         value_next_member(&members, &key, &value);) {
        for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
            if (value_is(key, readers[i].list) && *value.start == '[') {
                return readers[i].read;
            }
        }
    }
    return NULL;
}

static bool read_document(Reading *reading, Span document, GError **error)
{
    bool is_cut = false;
    if (!value_check(document, &is_cut, error)) {
        return false;
    }
    document = span_trim(document);
    const DocumentReader read = choose_reader(document);
    /* A bare list of events need not be closed. */
    if (is_cut && read == trace_events_read) {
        if (*document.start == '{' || strchr(",}", document.end[-1]) == NULL) {
            profile_warn(reading->profile, "the trace is cut short, so its end is missing");
        }
    } else if (is_cut) {
        return error_set(error, ERROR_INPUT, "the JSON is cut short. Save or copy it again");
    }
    if (read == NULL) {
        g_autofree char *known = format_list();
        return error_set(error, ERROR_INPUT, "this JSON is not a profile. %s", known);
    }
    if (!read(reading, document, error)) {
        return false;
    }
    frames_guess_pids(reading->profile);
    return true;
}

static Profile *json_read(InStream *input, const ProfileOptions *options, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_NS);
    Reading reading = {
        .arena = arena,
        .options = options,
        .profile = profile,
        .stacks = stacks_new(arena, profile),
        .name = arena_string(arena),
        .file = arena_string(arena),
        .threads = lexicon_new(arena),
        .last_made_up_id = FIRST_MADE_UP_ID,
    };
    Span document;
    return format_read_whole(input, &document, error) && read_document(&reading, document, error)
               ? g_steal_pointer(&profile)
               : NULL;
}

/* Collapsed stacks may start with a bracket too, but no key follows it. */
static bool json_recognize(Span start)
{
    span_skip_spaces(&start);
    while (span_take(&start, "[")) {
        span_skip_spaces(&start);
    }
    const bool is_object = span_take(&start, "{");
    span_skip_spaces(&start);
    return is_object && span_starts_with(start, "\"");
}

const ProfileFormat json_format = {
    "V8's .cpuprofile, Chrome's trace events, speedscope's JSON, Firefox's and samply's profiles",
    false, json_recognize, json_read};
