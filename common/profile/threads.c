#include "profile/threads.h"

#include "base/command/choice.h"
#include "base/text/units.h"

#define MAX_LISTED 12

#define SIGNATURE_SIZE 24
#define MAX_CREWS 256

/* Two threads do the same if this much of their time is spent alike. */
#define SAME_WORK 0.4

/* A thread is small below this share of its crew's busiest. A crew is below it of all active time,
 * unless it runs for a millisecond and has a tenth of that share. */
#define SMALL_SHARE 0.01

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
        call_tree_add(tree, ((const ProfileThread *)threads->pdata[i])->tree, namesakes, NULL);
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

/* Threads that spend their time in the same functions form a crew. Roles go to whole crews, so
 * neither names nor the order of creation matter. */

/* A thread's hottest functions, with their shares of the time in all of them. */
typedef struct {
    FunctionId functions[SIGNATURE_SIZE];
    double shares[SIGNATURE_SIZE];
} Signature;

typedef struct {
    Signature signature;
    double active, busiest;
    unsigned size;
} Crew;

static void signature_offer(Signature *signature, FunctionId function, double self)
{
    size_t at = SIGNATURE_SIZE;
    for (; at > 0 && signature->shares[at - 1] < self; at--) {
        if (at < SIGNATURE_SIZE) {
            signature->shares[at] = signature->shares[at - 1];
            signature->functions[at] = signature->functions[at - 1];
        }
    }
    if (at < SIGNATURE_SIZE) {
        signature->shares[at] = self;
        signature->functions[at] = function;
    }
}

/* `selves` is scratch space by FunctionId, all zero before and after. */
static Signature signature_of(const ProfileThread *thread, double *selves)
{
    const CallTree *tree = thread->tree;
    for (NodeId id = 1; id < tree->count; id++) {
        selves[tree->nodes[id].function] += tree->nodes[id].self;
    }
    Signature signature = {0};
    for (NodeId id = 1; id < tree->count; id++) {
        FunctionId function = tree->nodes[id].function;
        signature_offer(&signature, function, selves[function]);
        selves[function] = 0;
    }
    double sum = 0;
    for (size_t i = 0; i < SIGNATURE_SIZE; i++) {
        sum += signature.shares[i];
    }
    for (size_t i = 0; i < SIGNATURE_SIZE && sum > 0; i++) {
        signature.shares[i] /= sum;
    }
    return signature;
}

static double signature_overlap(const Signature *a, const Signature *b)
{
    double overlap = 0;
    for (size_t i = 0; i < SIGNATURE_SIZE && a->shares[i] > 0; i++) {
        for (size_t j = 0; j < SIGNATURE_SIZE && b->shares[j] > 0; j++) {
            overlap += a->functions[i] == b->functions[j] ? MIN(a->shares[i], b->shares[j]) : 0;
        }
    }
    return overlap;
}

/* Returns the index of the crew that the thread joined or founded. */
static unsigned join_crew(GArray *crews, const ProfileThread *thread, const Signature *signature)
{
    unsigned at = 0;
    while (at < crews->len && at < MAX_CREWS - 1 &&
           signature_overlap(&g_array_index(crews, Crew, at).signature, signature) < SAME_WORK) {
        at++;
    }
    if (at == crews->len) {
        g_array_set_size(crews, at + 1);
    }
    Crew *crew = &g_array_index(crews, Crew, at);
    if (thread->active >= crew->busiest) {
        crew->busiest = thread->active;
        crew->signature = *signature;
    }
    crew->active += thread->active;
    crew->size++;
    return at;
}

/* How strong a crew's claim to be the workers is. A pool counts for more than a lone thread. */
static double crew_claim(const Crew *crew)
{
    return crew->size > 1 ? crew->active * 3 : crew->active;
}

static double small_limit(ProfileUnit unit, double all_active)
{
    double share = all_active * SMALL_SHARE;
    return unit == PROFILE_UNIT_NS ? CLAMP((double)NS_PER_MS, share / 10, share) : share;
}

static ThreadRole crew_role(const Crew *crew, double best_claim, double main_active, double small)
{
    if (crew->active <= small) {
        return ROLE_SMALL;
    }
    /* The main thread often sets things up at length for a pool, so then its time counts for less.
     */
    double main_claim = crew->size > 1 ? main_active / 2 : main_active;
    return crew_claim(crew) >= MAX(best_claim, main_claim) * 0.4 ? ROLE_WORKER : ROLE_BACKGROUND;
}

/* A main thread that only waits has no samples, and then another one is first. Where the input
 * names no process, that one was even taken for it, but its stacks start in the thread library. */
static bool is_main(const Profile *profile, const ProfileThread *thread)
{
    for (NodeId id = 1; thread->tid != 0 && id < thread->tree->count; id++) {
        const CallNode *node = &thread->tree->nodes[id];
        if (node->depth <= 2 &&
            g_str_equal(profile->functions[node->function].normalized, "start_thread")) {
            return false;
        }
    }
    return thread->tid == thread->pid || thread->pid == 0;
}

void roles_assign(Profile *profile)
{
    ProfileThread **threads = (ProfileThread **)profile->threads->pdata;
    g_autofree double *selves = g_new0(double, profile->function_count + 1);
    g_autofree unsigned *crew_of = g_new0(unsigned, profile->threads->len);
    g_autoptr(GArray) crews = g_array_new(false, true, sizeof(Crew));
    const bool has_main = is_main(profile, threads[0]);
    const unsigned first_other = has_main ? 1 : 0;
    const double main_active = has_main ? threads[0]->active : 0;
    double all_active = main_active;
    for (unsigned i = first_other; i < profile->threads->len; i++) {
        Signature signature = signature_of(threads[i], selves);
        crew_of[i] = join_crew(crews, threads[i], &signature);
        all_active += threads[i]->active;
    }

    double best_claim = 0;
    for (unsigned i = 0; i < crews->len; i++) {
        best_claim = MAX(best_claim, crew_claim(&g_array_index(crews, Crew, i)));
    }

    double small = small_limit(profile->unit, all_active);
    Signature main_signature = crews->len > 0 ? signature_of(threads[0], selves) : (Signature){0};
    bool has_workers = false;
    bool main_joins_in = false;
    for (unsigned i = first_other; i < profile->threads->len; i++) {
        const Crew *crew = &g_array_index(crews, Crew, crew_of[i]);
        bool lags = threads[i]->active < crew->busiest * SMALL_SHARE;
        threads[i]->role = lags ? ROLE_SMALL : crew_role(crew, best_claim, main_active, small);
        threads[i]->works = threads[i]->role == ROLE_WORKER;
        has_workers |= threads[i]->works;
        main_joins_in |= threads[i]->works && main_active >= crew->busiest / 4 &&
                         signature_overlap(&crew->signature, &main_signature) >= 2 * SAME_WORK;
    }
    if (has_main) {
        threads[0]->role = ROLE_MAIN;
        threads[0]->works = main_joins_in;
    }
    threads[0]->works |= !has_workers;
}
