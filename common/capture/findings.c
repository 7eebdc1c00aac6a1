#include "capture/findings.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "profile/analysis/categories.h"
#include "profile/sources.h"

#include <string.h>

#define NOTABLE_WAIT_NS (20.0 * NS_PER_MS)

enum {
    MOST_FINDINGS = 100,
    MOST_FRAMES = 32,
};

typedef struct {
    const char *name;
    bool is_stall;
    const char *const *globs; /* of library functions */
} Wait;

#define GLOBS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The first that fits any frame below the user's own code wins. */
static const Wait waits[] = {
    {"lock", true,
     GLOBS("*lll_lock_wait*", "*pthread_mutex_*lock*", "*pthread_rwlock_*lock*", "*_contended",
           "*::lock_slow", "*::lock_*_slow", "*Mutex::Lock*", "*mtx_lock", "flock", "lockf*")},
    {"join", false,
     GLOBS("*pthread_*join*", "*::join", "*wait4", "*waitpid", "*waitid", "*system", "pclose")},
    {"condition", false,
     GLOBS("*pthread_cond_*wait*", "*Condvar*", "*sem_*wait*", "*arrier*wait*", "*::park*",
           "*mpmc*", "*mpsc*", "*futex_wait_until*")},
    {"event", false,
     GLOBS("*epoll_*wait*", "*poll", "*select", "*accept", "*accept4", "*sig*wait*", "*pause",
           "*sigsuspend")},
    {"sleep", true, GLOBS("*sleep*")},
    {"I/O", true,
     GLOBS("*read", "*readv", "*pread64", "*write", "*writev", "*pwrite64", "*sync", "*recv",
           "*recvfrom", "*recvmsg", "*send", "*sendto", "*sendmsg", "*sendfile*", "*connect",
           "*open", "*open64", "*openat*")},
    {"other", false, GLOBS("*")},
};

typedef enum {
    GROUP_WAITS,
    GROUP_COSTS,
    GROUP_STACKS,
} Grouping;

typedef struct {
    Finding finding;
    const CallTree *tree; /* of the last thread that added to it */

    /* Its heaviest stack. */
    const CallTree *best_tree;
    NodeId best;
} Tally;

/* A static program has the C library inside, and Rust programs have their locks. */
static bool is_library(const Function *function)
{
    static const char *const globs[] = {
        "__*",          "pthread_*",     "*sleep",    "syscall",        "futex_*", "epoll_*",
        "parking_lot*", "<parking_lot*", "lock_api*", "crossbeam_*::*", "absl::*", NULL};
    for (const char *const *glob = globs; *glob != NULL; glob++) {
        if (text_matches_glob(*glob, function->normalized) && function->file == NULL) {
            return true;
        }
    }
    return function_is_library(function);
}

/* Where all frames are a library's, the leaf. */
static NodeId owner_of(const CallTree *tree, NodeId leaf, const bool *libraries)
{
    NodeId id = leaf;
    while (id != NODE_ROOT && libraries[tree->nodes[id].function]) {
        id = tree->nodes[id].parent;
    }
    return id != NODE_ROOT ? id : leaf;
}

static const Wait *wait_of(const char *name)
{
    /* start_thread is no read. */
    if (g_str_has_suffix(name, "thread")) {
        return &waits[G_N_ELEMENTS(waits) - 1];
    }
    for (const Wait *wait = waits;; wait++) {
        for (const char *const *glob = wait->globs; *glob != NULL; glob++) {
            if (text_matches_glob(*glob, name)) {
                return wait;
            }
        }
    }
}

static const Wait *wait_below(const Profile *profile, const CallTree *tree, NodeId leaf,
                              const bool *libraries)
{
    const Wait *best = &waits[G_N_ELEMENTS(waits) - 1];
    for (NodeId id = leaf; id != NODE_ROOT && libraries[tree->nodes[id].function];
         id = tree->nodes[id].parent) {
        const Wait *wait = wait_of(profile->functions[tree->nodes[id].function].normalized);
        best = MIN(best, wait);
    }
    return best;
}

static char *stack_text(const Profile *profile, const CallTree *tree, NodeId leaf, unsigned most)
{
    GString *text = g_string_new(NULL);
    NodeId id = leaf;
    for (unsigned count = 0; id != NODE_ROOT && count < most; count++) {
        g_string_append_printf(text, "%s%s", count > 0 ? " < " : "",
                               profile->functions[tree->nodes[id].function].normalized);
        id = tree->nodes[id].parent;
    }
    return g_string_free(g_string_append(text, id != NODE_ROOT ? " < ..." : ""), FALSE);
}

typedef struct {
    Arena *arena;
    const Profile *profile;
    Grouping grouping;
    const bool *libraries; /* by FunctionId */
    GHashTable *tallies;   /* by a text that stands for the group */
    double total;
} Survey;

static void add_stack(Survey *survey, const CallTree *tree, NodeId leaf)
{
    const Profile *profile = survey->profile;
    const NodeId owner = owner_of(tree, leaf, survey->libraries);
    const Function *function = &profile->functions[tree->nodes[owner].function];
    const Wait *wait =
        survey->grouping != GROUP_COSTS ? wait_below(profile, tree, leaf, survey->libraries) : NULL;
    const char *cause = wait != NULL ? wait->name : profile->cost;
    g_autofree char *key = survey->grouping == GROUP_STACKS
                               ? stack_text(profile, tree, leaf, PROFILE_MAX_DEPTH)
                               : g_strconcat(function->normalized, " ", cause, NULL);
    Tally *tally = g_hash_table_lookup(survey->tallies, key);
    if (tally == NULL) {
        tally = g_new0(Tally, 1);
        tally->finding =
            (Finding){.function = arena_text(survey->arena, function->normalized),
                      .location = arena_keep(survey->arena, function_location(function), g_free),
                      .cause = arena_text(survey->arena, cause),
                      .is_stall = wait != NULL && wait->is_stall,
                      .is_of_stack = survey->grouping == GROUP_STACKS};
        g_hash_table_insert(survey->tallies, g_steal_pointer(&key), tally);
    }
    const double weight = tree->nodes[leaf].self;
    if (tally->best_tree == NULL || weight > tally->best_tree->nodes[tally->best].self) {
        tally->best_tree = tree;
        tally->best = leaf;
    }
    tally->finding.weight += weight;
    tally->finding.threads += tally->tree != tree;
    tally->tree = tree;
    survey->total += weight;
}

static int by_interest(const void *left, const void *right, void *grouping)
{
    const Finding *a = &((const Tally *)left)->finding;
    const Finding *b = &((const Tally *)right)->finding;
    if (*(const Grouping *)grouping == GROUP_WAITS && a->is_stall != b->is_stall) {
        return b->is_stall - a->is_stall;
    }
    if (a->weight != b->weight) {
        return a->weight < b->weight ? 1 : -1;
    }
    return a->is_stall != b->is_stall ? b->is_stall - a->is_stall
                                      : strcmp(a->function, b->function);
}

static const GArray *find(Arena *arena, const Profile *profile, const GPtrArray *threads,
                          Grouping grouping)
{
    g_autofree bool *libraries = g_new(bool, profile->function_count + 1);
    for (FunctionId id = 0; id < profile->function_count; id++) {
        libraries[id] = is_library(&profile->functions[id]);
    }
    g_autoptr(GHashTable) tallies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Survey survey = {arena, profile, grouping, libraries, tallies, 0};
    for (unsigned i = 0; i < threads->len; i++) {
        const CallTree *tree = ((const ProfileThread *)threads->pdata[i])->tree;
        for (NodeId id = 1; id < tree->count; id++) {
            if (tree->nodes[id].self > 0) {
                add_stack(&survey, tree, id);
            }
        }
    }
    g_autoptr(GList) ranked =
        g_list_sort_with_data(g_hash_table_get_values(tallies), by_interest, &grouping);
    GArray *findings = arena_vector(arena, sizeof(Finding));
    for (const GList *at = ranked; at != NULL && findings->len < MOST_FINDINGS; at = at->next) {
        const Tally *tally = at->data;
        Finding finding = tally->finding;
        finding.share = finding.weight / survey.total;
        finding.stack = arena_keep(
            arena, stack_text(profile, tally->best_tree, tally->best, MOST_FRAMES), g_free);
        g_array_append_val(findings, finding);
    }
    return findings;
}

const GArray *findings_of_waits(Arena *arena, const Profile *profile, const GPtrArray *threads)
{
    return find(arena, profile, threads, GROUP_WAITS);
}

const GArray *findings_of_costs(Arena *arena, const Profile *profile, const GPtrArray *threads)
{
    return find(arena, profile, threads, GROUP_COSTS);
}

const GArray *findings_of_stacks(Arena *arena, const Profile *profile, const GPtrArray *threads)
{
    return find(arena, profile, threads, GROUP_STACKS);
}

bool findings_workers_mostly_block(const Profile *trace, double *share)
{
    double idle = 0;
    double active = 0;
    for (unsigned i = 0; i < trace->threads->len; i++) {
        const ProfileThread *thread = trace->threads->pdata[i];
        idle += thread->works ? thread->idle : 0;
        active += thread->works ? thread->active : 0;
    }
    if (share != NULL) {
        *share = idle / (idle + active);
    }
    return idle > active && idle > NOTABLE_WAIT_NS;
}
