#include "profile/formats/load.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "profile/formats/formats.h"
#include "profile/sources.h"

/* How much of a file tells its format. */
#define RECOGNIZED_BYTES (PROFILE_MAX_LINE + 1)

#define FORMAT_ADDRESS(name) &name##_format,
static const ProfileFormat *const formats[] = {PROFILE_FORMATS(FORMAT_ADDRESS)};

static const ProfileOptions default_options;

int format_choose_cost(const ProfileOptions *options, const char *const *names, int usual,
                       GError **error)
{
    if (options->cost == NULL) {
        return usual;
    }
    for (int i = 0; names[i] != NULL; i++) {
        if (g_ascii_strcasecmp(names[i], options->cost) == 0) {
            return i;
        }
    }
    g_autofree char *known = g_strjoinv(", ", (GStrv)names);
    error_set(error, ERROR_INPUT, "it has no cost '%s'. Choose one of: %s", options->cost, known);
    return -1;
}

bool format_read_whole(InStream *input, Span *content, GError **error)
{
    *content = stream_peek(input, PROFILE_MAX_WHOLE + 1);
    return span_length(*content) <= PROFILE_MAX_WHOLE ||
           error_set(error, ERROR_INPUT, "unpacked, it is larger than the limit of %s",
                     units_bytes((double)PROFILE_MAX_WHOLE).text);
}

char *format_list(void)
{
    GString *list = g_string_new("These can be read, also compressed by gzip, zstd, bzip2 or xz: a "
                                 "uftrace recording's folder");
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_string_append_printf(list, ", %s", formats[i]->name);
    }
    return g_string_free(list, FALSE);
}

static const ProfileFormat *recognize(InStream *input, GError **error)
{
    if (span_is_empty(stream_peek(input, 1))) {
        error_set(error, ERROR_INPUT, "the input is empty");
        return NULL;
    }
    bool is_text = false;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (!formats[i]->is_binary && !is_text) {
            stream_expect_text(input);
            is_text = true;
        }
        if (formats[i]->recognize(stream_peek(input, RECOGNIZED_BYTES))) {
            return formats[i];
        }
    }
    g_autofree char *known = format_list();
    error_set(error, ERROR_INPUT, "this is not a profile. %s", known);
    return NULL;
}

/* Sums no longer tell single calls apart, so only stacks whose whole time is short are folded. */
static void fold_short_stacks(Profile *profile, uint64_t min_time_ns)
{
    if (profile->unit != PROFILE_UNIT_NS) {
        profile_warn(profile, "the time filter is ignored, since the profile counts %s",
                     profile_unit_name(profile->unit));
        return;
    }
    profile->min_time_ns = MAX(profile->min_time_ns, min_time_ns);
    for (unsigned i = 0; i < profile->threads->len; i++) {
        ProfileThread *thread = profile->threads->pdata[i];
        g_autoptr(CallTree) whole = thread->tree;
        call_tree_sum(whole);
        thread->tree = call_tree_fold(whole, (double)min_time_ns);
    }
}

/* Takes what a reader returned. */
static Profile *finish(Profile *read, const ProfileOptions *options, GError **error)
{
    g_autoptr(Profile) profile = read;
    if (profile == NULL || !profile_finish(profile, error)) {
        return NULL;
    }
    if (options->cost != NULL && profile->cost == NULL) {
        error_set(error, ERROR_INPUT, "it has only one cost, in %s, so '%s' cannot be chosen",
                  profile_unit_name(profile->unit), options->cost);
        return NULL;
    }
    sources_strip(profile, options->strip_prefixes);
    return g_steal_pointer(&profile);
}

/* A fault of the stream comes first, since it explains whatever the reader made of the rest. */
static Profile *check_stream(Profile *read, const InStream *input, GError *cause, GError **error)
{
    static const char cut[] = "the compressed data is cut short";
    g_autoptr(Profile) profile = read;
    g_autoptr(GError) owned = cause;
    if (!stream_check(input, error)) {
        return NULL;
    }
    if (profile == NULL) {
        error_pass_on(error, &owned);
        if (stream_was_cut(input)) {
            g_prefix_error(error, "%s, and ", cut);
        }
    } else if (stream_was_cut(input)) {
        profile_warn(profile, "%s, so the end of the profile is missing", cut);
    }
    return g_steal_pointer(&profile);
}

static void doubt_names(Profile *profile)
{
    for (FunctionId id = 0; id < profile->function_count; id++) {
        const char *symbol = profile->functions[id].symbol;
        const char *fault = text_fault(span_of(symbol), NULL);
        if (fault != NULL) {
            g_autofree char *shown = text_one_line(symbol);
            profile_warn(profile, "the name '%s' %s", shown, fault);
            return;
        }
    }
}

static Profile *read_stream(InStream *input, const ProfileOptions *options, GError **error)
{
    GError *cause = NULL;
    const ProfileFormat *format = recognize(input, &cause);
    Profile *profile = format != NULL ? format->read(input, options, &cause) : NULL;
    if (profile == NULL) {
        stream_blame_encoding(input, &cause);
    } else if (!format->is_binary) {
        doubt_names(profile);
    }
    profile = check_stream(profile, input, cause, error);
    if (profile != NULL && options->min_time_ns > 0) {
        fold_short_stacks(profile, options->min_time_ns);
    }
    /* These two bring their own lines, and the modules now in place may be other builds. */
    if (profile != NULL && !options->skip_sources && format != &packed_format &&
        format != &perf_data_format) {
        sources_locate(profile, NULL);
    }
    return finish(profile, options, error);
}

static Profile *load_file(const char *path, const ProfileOptions *options, GError **error)
{
    g_autoptr(InStream) input = stream_open(path, error);
    return input != NULL ? read_stream(input, options, error) : NULL;
}

Profile *profile_load(const char *path, const ProfileOptions *options, GError **error)
{
    options = options != NULL ? options : &default_options;
    bool is_folder = !g_str_equal(path, "-") && g_file_test(path, G_FILE_TEST_IS_DIR);
    Profile *profile = is_folder ? finish(uftrace_read(path, options, error), options, error)
                                 : load_file(path, options, error);
    if (profile == NULL) {
        g_prefix_error(error, "%s: ", stream_title(path));
    }
    return profile;
}
