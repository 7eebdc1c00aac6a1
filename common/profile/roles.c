/* Threads that spend their time in the same functions form a crew. Roles go to whole crews, so
 * neither names nor the order of creation matter. */
#include "profile/roles.h"

#include "base/text/units.h"

#define SIGNATURE_SIZE 24
#define MAX_CREWS 256

/* Two threads do the same if this much of their time is spent alike. */
#define SAME_WORK 0.4

/* A thread is small below this share of its crew's busiest. A crew is below it of all active time,
 * unless it runs for a millisecond and has a tenth of that share. */
#define SMALL_SHARE 0.01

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
    Signature main_signature = signature_of(threads[0], selves);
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
