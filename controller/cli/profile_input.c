#include "cli/profile_input.h"

#include "base/log.h"
#include "base/units.h"
#include "profile/load.h"
#include "profile/threads.h"
#include "project/config.h"

void profile_input_clear(ProfileInput *input)
{
    g_strfreev(input->tids);
    g_strfreev(input->roles);
    g_free(input->pid);
    g_free(input->min_time);
    g_free(input->base_path);
    g_free(input->config_path);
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
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (cause != NULL) {
        log_warning("going on without your categories: %s", cause->message);
    }
    input->categories = categories_new();
    for (size_t i = 0; file != NULL && i < file->config->n_categories; i++) {
        const Pb__Category *category = file->config->categories[i];
        for (size_t j = 0; j < category->n_patterns; j++) {
            categories_add(input->categories, category->name, category->patterns[j]);
        }
    }
    return true;
}

static Profile *load_profile(const char *path, const ProfileOptions *options, GError **error)
{
    Profile *profile = profile_load(path, options, error);
    for (unsigned i = 0; profile != NULL && i < profile->warnings->len; i++) {
        log_warning("%s: %s", path, (const char *)profile->warnings->pdata[i]);
    }
    return profile;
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

bool profile_input_load(ProfileInput *input, const char *path, GError **error)
{
    ProfileOptions options = {.strip_prefixes = (const char *const[]){".", NULL}};
    if (input->min_time != NULL &&
        !units_parse_duration(input->min_time, &options.min_time_ns, error)) {
        return error_prefix(error, "--min-time: ");
    }
    ThreadFilter filter = {0};
    g_autoptr(GArray) tids = parse_tids(input->tids, error);
    if (tids == NULL || !parse_roles(input->roles, &filter.roles, error) ||
        !parse_pid(input->pid, &filter.pid, error) || !load_categories(input, error)) {
        return false;
    }
    filter.tids = (const uint32_t *)tids->data;
    filter.tid_count = tids->len;

    input->profile = load_profile(path, &options, error);
    input->threads = input->profile != NULL ? threads_select(input->profile, &filter, error) : NULL;
    if (input->threads == NULL || input->base_path == NULL) {
        return input->threads != NULL;
    }
    input->base = load_profile(input->base_path, &options, error);
    if (input->base == NULL) {
        return false;
    }
    input->base_threads = select_base_threads(input, &filter, error);
    return input->base_threads != NULL || error_prefix(error, "%s: ", input->base_path);
}
