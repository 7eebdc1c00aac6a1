#include "cli/options/profile_input.h"

#include "base/log.h"
#include "base/text/units.h"
#include "profile/formats/load.h"
#include "profile/threads.h"
#include "project/config/config.h"

void profile_input_clear(ProfileInput *input)
{
    g_free(input->base_title);
    g_free(input->title);
    g_clear_pointer(&input->threads, g_ptr_array_unref);
    g_clear_pointer(&input->base_threads, g_ptr_array_unref);
    profile_free(input->profile);
    profile_free(input->base);
    categories_free(input->categories);
}

/* Returns an array of uint32_t. */
static GArray *parse_tids(GStrv values, GError **error)
{
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree char *joined = values != NULL ? g_strjoinv(",", values) : g_strdup("");
    g_auto(GStrv) words = g_strsplit(joined, ",", -1);
    for (GStrv word = words; *word != NULL; word++) {
        guint64 number = 0;
        if (!g_ascii_string_to_unsigned(g_strstrip(*word), 10, 0, UINT32_MAX, &number, NULL)) {
            error_set(error, ERROR_INPUT, "--tid takes a thread's number, not '%s'", *word);
            return NULL;
        }
        const uint32_t tid = (uint32_t)number;
        g_array_append_val(tids, tid);
    }
    return g_steal_pointer(&tids);
}

static bool parse_pid(const char *text, uint32_t *pid, GError **error)
{
    guint64 number = 0;
    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 1, UINT32_MAX, &number, NULL)) {
        return error_set(error, ERROR_INPUT, "--pid takes a process's number, not '%s'", text);
    }
    *pid = (uint32_t)number;
    return true;
}

static bool parse_roles(GStrv values, unsigned *roles, GError **error)
{
    for (; values != NULL && *values != NULL; values++) {
        if (!thread_roles_parse(*values, roles, error)) {
            return error_prefix(error, "--role: ");
        }
    }
    return true;
}

/* A broken file that the user did not name must not stand between them and their profile. */
static bool load_categories(ProfileInput *input, GError **error)
{
    g_autofree char *path =
        input->config_path != NULL ? g_strdup(input->config_path) : config_find();
    g_autoptr(GError) cause = NULL;
    g_autoptr(ConfigFile) file = path != NULL ? config_load_categories(path, &cause) : NULL;
    if (cause != NULL && input->config_path != NULL) {
        return error_pass_on(error, &cause);
    }
    if (cause != NULL) {
        log_warning("going on without your categories: %s", cause->message);
    }
    input->categories = file != NULL ? config_categories(file->config) : categories_new();
    return true;
}

static void warn_about(const Profile *profile, const char *title)
{
    for (unsigned i = 0; i < profile->warnings->len; i++) {
        log_warning("%s: %s", title, (const char *)profile->warnings->pdata[i]);
    }
}

/* Another run has other tids, so there the chosen threads' roles stand in for them. */
static GPtrArray *select_base_threads(const ProfileInput *input, const ThreadFilter *filter,
                                      GError **error)
{
    bool names_ids = filter->tid_count > 0 || filter->pid != 0;
    GPtrArray *same = threads_select(input->base, filter, names_ids ? NULL : error);
    if (same != NULL || !names_ids) {
        return same;
    }
    ThreadFilter by_role = {0};
    for (unsigned i = 0; i < input->threads->len; i++) {
        by_role.roles |= ROLE_BIT(((const ProfileThread *)input->threads->pdata[i])->role);
    }
    g_autoptr(GPtrArray) alike = threads_select(input->base, &by_role, error);
    if (alike != NULL && alike->len != input->threads->len) {
        error_set(
            error, ERROR_INPUT,
            "it has other tids, and %u threads like the %u chosen. Use --role instead of --tid",
            alike->len, input->threads->len);
        return NULL;
    }
    return g_steal_pointer(&alike);
}

/* The options as they were understood. */
typedef struct {
    ProfileOptions options;
    ThreadFilter filter;
    GArray *tids;
} Choices;

static void choices_clear(Choices *choices)
{
    g_clear_pointer(&choices->tids, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Choices, choices_clear)

static bool parse_choices(const ProfileInput *input, Choices *choices, GError **error)
{
    static const char *const here[] = {".", NULL};
    choices->options = (ProfileOptions){
        .cost = input->cost, .strip_prefixes = here, .skip_sources = input->skips_sources};
    if (!option_read("--min-time", input->min_time, units_parse_duration,
                     &choices->options.min_time_ns, error)) {
        return false;
    }
    choices->tids = parse_tids(input->tids, error);
    if (choices->tids == NULL) {
        return false;
    }
    choices->filter.tids = (const uint32_t *)choices->tids->data;
    choices->filter.tid_count = choices->tids->len;
    return parse_roles(input->roles, &choices->filter.roles, error) &&
           parse_pid(input->pid, &choices->filter.pid, error);
}

static bool choose(ProfileInput *input, const Choices *choices, const char *title, GError **error)
{
    input->title = g_strdup(title);
    warn_about(input->profile, title);
    input->threads = threads_select(input->profile, &choices->filter, error);
    if (input->threads == NULL || input->base_path == NULL) {
        return input->threads != NULL;
    }
    input->base = input->base ?: profile_load(input->base_path, &choices->options, error);
    if (input->base == NULL) {
        return false;
    }
    warn_about(input->base, stream_title(input->base_path));
    input->base_threads = select_base_threads(input, &choices->filter, error);
    return input->base_threads != NULL || error_prefix(error, "%s: ", input->base_path);
}

bool profile_input_check(const ProfileInput *input, GError **error)
{
    g_auto(Choices) choices = {0};
    return parse_choices(input, &choices, error);
}

bool profile_input_load(ProfileInput *input, const char *path, GError **error)
{
    g_auto(Choices) choices = {0};
    if (!parse_choices(input, &choices, error) || !load_categories(input, error)) {
        return false;
    }
    input->profile = profile_load(path, &choices.options, error);
    return input->profile != NULL && choose(input, &choices, stream_title(path), error);
}

bool profile_input_adopt(ProfileInput *input, Profile *profile, const char *title, GError **error)
{
    input->profile = profile;
    g_auto(Choices) choices = {0};
    return parse_choices(input, &choices, error) && load_categories(input, error) &&
           choose(input, &choices, title, error);
}
