#include "cli/options/profile_input.h"

#include "base/log.h"
#include "base/text/units.h"
#include "profile/formats/load.h"
#include "profile/threads.h"
#include "project/config/config.h"

static bool parse_tids(ProfileInput *input, GError **error)
{
    GArray *tids = arena_vector(input->arena, sizeof(uint32_t));
    g_autofree char *joined = input->tids != NULL ? g_strjoinv(",", input->tids) : g_strdup("");
    g_auto(GStrv) words = g_strsplit(joined, ",", -1);
    for (GStrv word = words; *word != NULL; word++) {
        guint64 number = 0;
        if (!g_ascii_string_to_unsigned(g_strstrip(*word), 10, 0, UINT32_MAX, &number, NULL)) {
            return error_set(error, ERROR_INPUT, "--tid takes a thread's number, not '%s'", *word);
        }
        const uint32_t tid = (uint32_t)number;
        g_array_append_val(tids, tid);
    }
    input->filter.tids = (const uint32_t *)tids->data;
    input->filter.tid_count = tids->len;
    return true;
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
    input->categories =
        arena_keep(input->arena, file != NULL ? config_categories(file->config) : categories_new(),
                   (GDestroyNotify)categories_free);
    return true;
}

static void warn_about(const Profile *profile, const char *title)
{
    for (unsigned i = 0; i < profile->warnings->len; i++) {
        log_warning("%s: %s", title, (const char *)profile->warnings->pdata[i]);
    }
}

static GPtrArray *select_threads(const ProfileInput *input, const Profile *profile,
                                 const ThreadFilter *filter, GError **error)
{
    return arena_keep(input->arena, threads_select(profile, filter, error),
                      (GDestroyNotify)g_ptr_array_unref);
}

/* Another run has other tids, so there the chosen threads' roles stand in for them. */
static GPtrArray *select_base_threads(const ProfileInput *input, const ThreadFilter *filter,
                                      GError **error)
{
    bool names_ids = filter->tid_count > 0 || filter->pid != 0;
    GPtrArray *same = select_threads(input, input->base, filter, names_ids ? NULL : error);
    if (same != NULL || !names_ids) {
        return same;
    }
    ThreadFilter by_role = {0};
    for (unsigned i = 0; i < input->threads->len; i++) {
        by_role.roles |= ROLE_BIT(((const ProfileThread *)input->threads->pdata[i])->role);
    }
    GPtrArray *alike = select_threads(input, input->base, &by_role, error);
    if (alike != NULL && alike->len != input->threads->len) {
        error_set(
            error, ERROR_INPUT,
            "it has other tids, and %u threads like the %u chosen. Use --role instead of --tid",
            alike->len, input->threads->len);
        return NULL;
    }
    return alike;
}

static Profile *load(const ProfileInput *input, const char *path, GError **error)
{
    return arena_keep(input->arena, profile_load(path, &input->options, error),
                      (GDestroyNotify)profile_free);
}

static bool choose(ProfileInput *input, Profile *profile, const char *title, GError **error)
{
    input->profile = profile;
    input->title = arena_text(input->arena, title);
    warn_about(profile, title);
    input->threads = select_threads(input, profile, &input->filter, error);
    if (input->threads == NULL || input->base_path == NULL) {
        return input->threads != NULL;
    }
    input->base = input->base ?: load(input, input->base_path, error);
    if (input->base == NULL) {
        return false;
    }
    warn_about(input->base, stream_title(input->base_path));
    input->base_threads = select_base_threads(input, &input->filter, error);
    return input->base_threads != NULL || error_prefix(error, "%s: ", input->base_path);
}

bool profile_input_check(ProfileInput *input, GError **error)
{
    static const char *const here[] = {".", NULL};
    input->options = (ProfileOptions){.cost = input->cost,
                                      .strip_prefixes = here,
                                      .skip_sources = input->skips_sources,
                                      .skip_inlined = input->no_inline};
    return option_read("--min-time", input->min_time, units_parse_duration,
                       &input->options.min_time_ns, error) &&
           parse_tids(input, error) && parse_roles(input->roles, &input->filter.roles, error) &&
           parse_pid(input->pid, &input->filter.pid, error);
}

bool profile_input_load(ProfileInput *input, const char *path, GError **error)
{
    Profile *profile = load_categories(input, error) ? load(input, path, error) : NULL;
    return profile != NULL && choose(input, profile, stream_title(path), error);
}

bool profile_input_adopt(ProfileInput *input, Profile *profile, const char *title, GError **error)
{
    return load_categories(input, error) && choose(input, profile, title, error);
}
