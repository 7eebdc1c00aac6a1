#include "tasks/profile/profiling.h"

#include "profile/analysis/categories.h"
#include "profile/threads.h"

#include <math.h>

/* A function whose code lies in a host function of the measurement build, or the host itself. */
typedef struct {
    const Function *function;
    bool inlined;
    double traced; /* its self time there */
    double given;  /* the samples handed to it so far */
} Member;

typedef struct {
    const Profile *samples;
    Profile *copy;
    GHashTable *hosts;  /* a normalized name to its GArray of Member */
    GHashTable *traced; /* the set of normalized names in the trace */
    double sample_weight;
    double all, moved;
} Division;

static void add_member(GHashTable *hosts, const Function *host, const Function *function,
                       double self)
{
    GArray *members = g_hash_table_lookup(hosts, host->normalized);
    if (members == NULL) {
        members = g_array_new(false, false, sizeof(Member));
        g_hash_table_insert(hosts, (char *)host->normalized, members);
    }
    for (unsigned i = 0; i < members->len; i++) {
        if (g_array_index(members, Member, i).function == function) {
            g_array_index(members, Member, i).traced += self;
            return;
        }
    }
    Member member = {.function = function, .inlined = function != host, .traced = self};
    g_array_append_val(members, member);
}

/* Inlined library code, such as an iterator's, stays with the function that uses it. */
static void find_members(Division *division, const Profile *trace, GHashTable *kept)
{
    g_autoptr(GPtrArray) threads = threads_all(trace);
    g_autoptr(CallTree) tree = threads_merge(trace, threads, NAMING_NORMALIZED);
    g_autofree const Function **hosts = g_new0(const Function *, tree->count);
    g_autofree const Function **members = g_new0(const Function *, tree->count);
    for (NodeId id = 1; id < tree->count; id++) {
        const CallNode *node = &tree->nodes[id];
        const Function *function = &trace->functions[node->function];
        bool is_kept = g_hash_table_contains(kept, function->normalized);
        hosts[id] = is_kept ? function : hosts[node->parent];
        members[id] = is_kept || !function_is_library(function) ? function : members[node->parent];
        if (hosts[id] != NULL && node->self > 0) {
            add_member(division->hosts, hosts[id], members[id], node->self);
        }
        g_hash_table_add(division->traced, (char *)function->normalized);
    }
}

/* The member that is furthest behind its share. Samples stay whole. */
static const Member *take_turn(GArray *members)
{
    Member *next = NULL;
    for (unsigned i = 0; i < members->len; i++) {
        Member *member = &g_array_index(members, Member, i);
        if (next == NULL ||
            (member->given + 0.5) / member->traced < (next->given + 0.5) / next->traced) {
            next = member;
        }
    }
    g_assert(next != NULL);
    next->given++;
    return next;
}

static NodeId add_frame(Profile *copy, CallTree *tree, NodeId caller, const Function *function,
                        GError **error)
{
    if (caller == NODE_NONE) {
        return NODE_NONE;
    }
    FunctionId id = profile_intern(copy, function->symbol, function->module);
    copy->functions[id].file = copy->functions[id].file ?: profile_text(copy, function->file);
    copy->functions[id].line = function->line;
    return call_tree_child(tree, caller, id, error);
}

/* The frame that the trace would charge a sample to. */
static NodeId find_owner(const Division *division, const CallTree *tree, NodeId node)
{
    for (; node != NODE_ROOT; node = tree->nodes[node].parent) {
        const Function *function = &division->samples->functions[tree->nodes[node].function];
        if (g_hash_table_contains(division->traced, function->normalized)) {
            break;
        }
    }
    return node;
}

/* Copies the stack that ends in `leaf`, with `inlined` (unless NULL) put in after `owner`. */
static NodeId copy_stack(Division *division, const CallTree *from, NodeId leaf, NodeId owner,
                         const Function *inlined, CallTree *to, GError **error)
{
    uint32_t depth = from->nodes[leaf].depth;
    g_autofree NodeId *stack = g_new(NodeId, depth);
    for (uint32_t i = depth; i-- > 0; leaf = from->nodes[leaf].parent) {
        stack[i] = leaf;
    }
    NodeId node = NODE_ROOT;
    for (uint32_t i = 0; i < depth; i++) {
        const Function *function = &division->samples->functions[from->nodes[stack[i]].function];
        node = add_frame(division->copy, to, node, function, error);
        if (stack[i] == owner && inlined != NULL) {
            node = add_frame(division->copy, to, node, inlined, error);
        }
    }
    return node;
}

static bool divide_node(Division *division, const CallTree *from, NodeId leaf, CallTree *to,
                        GError **error)
{
    NodeId owner = find_owner(division, from, leaf);
    GArray *members =
        owner == NODE_ROOT
            ? NULL
            : g_hash_table_lookup(
                  division->hosts,
                  division->samples->functions[from->nodes[owner].function].normalized);
    double self = from->nodes[leaf].self;
    long parts = members != NULL ? MAX(lround(self / division->sample_weight), 1) : 1;
    for (long i = 0; i < parts; i++) {
        const Member *member = members != NULL ? take_turn(members) : NULL;
        const Function *inlined = member != NULL && member->inlined ? member->function : NULL;
        NodeId node = copy_stack(division, from, leaf, owner, inlined, to, error);
        if (node == NODE_NONE) {
            return false;
        }
        to->nodes[node].self += self / parts;
        division->moved += inlined != NULL ? self / parts : 0;
    }
    division->all += self;
    return true;
}

static bool divide_thread(Division *division, const ProfileThread *thread, GError **error)
{
    ProfileThread *copy = profile_thread(division->copy, thread->tid, thread->pid);
    copy->name = profile_text(division->copy, thread->name);
    for (NodeId id = 0; id < thread->tree->count; id++) {
        if (thread->tree->nodes[id].self > 0 &&
            !divide_node(division, thread->tree, id, copy->tree, error)) {
            return false;
        }
    }
    return true;
}

Profile *inlining_undo(const Profile *samples, uint64_t period_ns, const Profile *trace,
                       GHashTable *kept, double *moved_share, GError **error)
{
    g_autoptr(Profile) copy = profile_new(samples->unit);
    g_autoptr(GHashTable) traced = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) hosts =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    Division division = {.samples = samples,
                         .copy = copy,
                         .hosts = hosts,
                         .traced = traced,
                         .sample_weight = samples->unit == PROFILE_UNIT_NS ? (double)period_ns : 1};
    find_members(&division, trace, kept);
    for (unsigned i = 0; i < samples->threads->len; i++) {
        if (!divide_thread(&division, samples->threads->pdata[i], error)) {
            return NULL;
        }
    }
    *moved_share = division.moved / division.all;
    return profile_finish(copy, error) ? g_steal_pointer(&copy) : NULL;
}
