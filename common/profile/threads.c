#include "profile/threads.h"

#include "base/command/choice.h"

#define MAX_LISTED 12

static const char *const role_names[ROLE_COUNT + 1] = {"main", "worker", "background", "small"};

const char *thread_role_name(ThreadRole role)
{
    return role_names[role];
}

static bool add_role(const char *word, unsigned *roles, GError **error)
{
    for (unsigned role = 0; role < ROLE_COUNT; role++) {
        g_autofree char *plural = g_strconcat(role_names[role], "s", NULL);
        if (g_ascii_strcasecmp(word, role_names[role]) == 0 ||
            g_ascii_strcasecmp(word, plural) == 0) {
            *roles |= ROLE_BIT(role);
            return true;
        }
    }
    return error_set(error, ERROR_INPUT, "'%s' is no role. Use main, worker, background or small%s",
                     word, choice_hint(word, role_names).text);
}

bool thread_roles_parse(const char *text, unsigned *roles, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    for (GStrv word = words; *word != NULL; word++) {
        if (!add_role(g_strstrip(*word), roles, error)) {
            return false;
        }
    }
    return words[0] != NULL || add_role(text, roles, error);
}

static bool filter_admits(const ThreadFilter *filter, const ProfileThread *thread)
{
    bool listed = filter->tid_count == 0;
    for (size_t i = 0; i < filter->tid_count; i++) {
        listed |= filter->tids[i] == thread->tid;
    }
    unsigned roles = ROLE_BIT(thread->role) | (thread->works ? ROLE_BIT(ROLE_WORKER) : 0);
    return listed && (filter->pid == 0 || filter->pid == thread->pid) &&
           (filter->roles == 0 || (filter->roles & roles) != 0);
}

static char *describe_threads(const Profile *profile)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(profile->threads->len, MAX_LISTED); i++) {
        const ProfileThread *thread = profile->threads->pdata[i];
        g_string_append_printf(text, "%s%u (%s", i > 0 ? ", " : "", thread->tid,
                               thread_role_name(thread->role));
        if (thread->pid != threads_main(profile)->pid) {
            g_string_append_printf(text, ", process %u", thread->pid);
        }
        g_string_append_c(text, ')');
    }
    if (profile->threads->len > MAX_LISTED) {
        g_string_append_printf(text, " and %u more", profile->threads->len - MAX_LISTED);
    }
    return g_string_free(text, false);
}

static bool has_thread(const Profile *profile, uint32_t tid)
{
    for (unsigned i = 0; i < profile->threads->len; i++) {
        if (((const ProfileThread *)profile->threads->pdata[i])->tid == tid) {
            return true;
        }
    }
    return false;
}

GPtrArray *threads_select(const Profile *profile, const ThreadFilter *filter, GError **error)
{
    for (size_t i = 0; i < filter->tid_count; i++) {
        if (!has_thread(profile, filter->tids[i])) {
            g_autofree char *known = describe_threads(profile);
            error_set(error, ERROR_INPUT, "the profile has no thread %u. Its threads are %s",
                      filter->tids[i], known);
            return NULL;
        }
    }
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (unsigned i = 0; i < profile->threads->len; i++) {
        if (filter_admits(filter, profile->threads->pdata[i])) {
            g_ptr_array_add(chosen, profile->threads->pdata[i]);
        }
    }
    if (chosen->len == 0) {
        g_autofree char *known = describe_threads(profile);
        error_set(error, ERROR_INPUT, "no thread fits the selection. The profile's threads are %s",
                  known);
        return NULL;
    }
    return g_steal_pointer(&chosen);
}

GPtrArray *threads_all(const Profile *profile)
{
    return threads_select(profile, &(ThreadFilter){0}, NULL);
}

GPtrArray *threads_workers(const Profile *profile)
{
    return threads_select(profile, &(ThreadFilter){.roles = ROLE_BIT(ROLE_WORKER)}, NULL);
}

GPtrArray *threads_only(const ProfileThread *thread)
{
    GPtrArray *threads = g_ptr_array_new();
    g_ptr_array_add(threads, (gpointer)thread);
    return threads;
}

const ProfileThread *threads_main(const Profile *profile)
{
    return profile->threads->pdata[0];
}

static int compare_active(gconstpointer left, gconstpointer right)
{
    const ProfileThread *a = *(const ProfileThread *const *)left;
    const ProfileThread *b = *(const ProfileThread *const *)right;
    return (a->active > b->active) - (a->active < b->active);
}

const ProfileThread *threads_typical_worker(const Profile *profile)
{
    g_autoptr(GPtrArray) workers = threads_workers(profile);
    g_ptr_array_sort(workers, compare_active);
    return workers->pdata[workers->len / 2];
}

CallTree *threads_merge(const Profile *profile, const GPtrArray *threads, Naming naming)
{
    g_autofree FunctionId *namesakes = profile_namesakes(profile, naming);
    CallTree *tree = call_tree_new();
    for (unsigned i = 0; i < threads->len; i++) {
        call_tree_add(tree, ((const ProfileThread *)threads->pdata[i])->tree, namesakes);
    }
    call_tree_sum(tree);
    return tree;
}

static double active_of(const GPtrArray *threads)
{
    double active = 0;
    for (unsigned i = 0; i < threads->len; i++) {
        active += ((const ProfileThread *)threads->pdata[i])->active;
    }
    return active;
}

static int compare_groups(gconstpointer left, gconstpointer right)
{
    double a = active_of(*(const GPtrArray *const *)left);
    double b = active_of(*(const GPtrArray *const *)right);
    return (a < b) - (a > b);
}

GPtrArray *threads_group(const GPtrArray *threads, ThreadGrouping grouping)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_key = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < threads->len; i++) {
        const ProfileThread *thread = threads->pdata[i];
        const uint32_t keys[] = {[GROUP_BY_ROLE] = thread->role,
                                 [GROUP_BY_THREAD] = thread->tid,
                                 [GROUP_BY_PROCESS] = thread->pid,
                                 [GROUP_ALL] = 0};
        GPtrArray *group = g_hash_table_lookup(by_key, GUINT_TO_POINTER(keys[grouping]));
        if (group == NULL) {
            g_ptr_array_add(groups, group = g_ptr_array_new());
            g_hash_table_insert(by_key, GUINT_TO_POINTER(keys[grouping]), group);
        }
        g_ptr_array_add(group, threads->pdata[i]);
    }
    g_ptr_array_sort(groups, compare_groups);
    return groups;
}
