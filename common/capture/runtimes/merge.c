/* Puts the stacks that runtimes recorded in the place of perf's. */
#include "capture/runtimes/runtime.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "profile/analysis/categories.h"
#include "profile/formats/load.h"
#include "profile/formats/packed.h"
#include "profile/merge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The share of samples from which it is said that a runtime's names are missing. */
#define NOTABLE_SHARE 0.2

/* What perf saw of one process. */
typedef struct {
    uint32_t pid;
    const Runtime *runtime; /* or NULL */
    const char *home;       /* the folder that the runtime is installed in */
    double all;
    double unnamed; /* in functions without a symbol */
    double native;  /* under the user's own machine code, such as an extension module */
    Profile *own;   /* what the runtime recorded, or NULL */
} Member;

typedef struct {
    Capture *capture;
    Profile *samples;
    GPtrArray *members;
    GHashTable *owners; /* a module to its Runtime, or to NULL */
} Merger;

static Member *find_member(const Merger *merger, uint32_t pid)
{
    for (unsigned i = merger->members->len; i-- > 0;) {
        Member *member = merger->members->pdata[i];
        if (member->pid == pid) {
            return member;
        }
    }
    return NULL;
}

static const Runtime *owner_of(const Merger *merger, const char *module)
{
    void *owner = NULL;
    if (module != NULL && !g_hash_table_lookup_extended(merger->owners, module, NULL, &owner)) {
        owner = (void *)runtime_of_module(module);
        g_hash_table_insert(merger->owners, (void *)module, owner);
    }
    return owner;
}

static void find_runtime(const Merger *merger, const CallTree *tree, Member *member)
{
    for (NodeId id = 1; id < tree->count && member->runtime == NULL; id++) {
        const char *module = merger->samples->functions[tree->nodes[id].function].module;
        member->runtime = owner_of(merger, module);
        if (member->runtime != NULL) {
            g_autofree char *folder = g_path_get_dirname(module);
            member->home = arena_keep(merger->capture->arena, g_path_get_dirname(folder), g_free);
        }
    }
}

static bool is_native(const Member *member, const Function *function)
{
    const char *module = function->module;
    return module != NULL && module[0] == '/' && module[1] != '/' &&
           !g_str_has_suffix(module, ".map") && !g_str_has_prefix(module, "/memfd:") &&
           !files_is_within(module, member->home) && !function_is_library(function);
}

static void weigh_thread(const Merger *merger, const CallTree *tree, Member *member)
{
    g_autofree bool *under_native = g_new0(bool, tree->count);
    for (NodeId id = 1; id < tree->count; id++) {
        const CallNode *node = &tree->nodes[id];
        const Function *function = &merger->samples->functions[node->function];
        under_native[id] = under_native[node->parent] || is_native(member, function);
        member->native += under_native[id] ? node->self : 0;
        const bool is_unnamed = function->symbol[0] == '[' && !function_is_library(function) &&
                                owner_of(merger, function->module) != NULL;
        member->unnamed += is_unnamed ? node->self : 0;
    }
}

static void survey(const Merger *merger)
{
    const GPtrArray *threads = merger->samples->threads;
    for (unsigned i = 0; i < threads->len; i++) {
        const ProfileThread *thread = threads->pdata[i];
        Member *member = find_member(merger, thread->pid);
        if (member == NULL) {
            member = arena_value(merger->capture->arena, Member, {.pid = thread->pid});
            g_ptr_array_add(merger->members, member);
        }
        member->all += thread->active;
        find_runtime(merger, thread->tree, member);
    }
    for (unsigned i = 0; i < threads->len; i++) {
        const ProfileThread *thread = threads->pdata[i];
        Member *member = find_member(merger, thread->pid);
        if (member->runtime != NULL) {
            weigh_thread(merger, thread->tree, member);
        }
    }
}

/* A script that only drives the user's machine code is better seen through perf. */
static bool is_driver(const Member *member)
{
    return member->native > member->all / 2;
}

/* A file without samples, or one that a killed process left half written, is passed over. */
static bool read_file(const Merger *merger, const RuntimeSetup *setup, const char *name,
                      GError **error)
{
    g_auto(GStrv) numbers = text_find_all("\\d+", span_of(name));
    Member *member = numbers[0] != NULL ? find_member(merger, strtoul(numbers[0], NULL, 10)) : NULL;
    if (member == NULL || member->runtime == NULL || is_driver(member)) {
        return true;
    }
    g_autofree char *path = g_build_filename(setup->folder, name, NULL);
    g_autoptr(Profile) part = profile_load(path, &(ProfileOptions){.skip_sources = true}, NULL);
    if (part == NULL) {
        return true;
    }
    if (part->unit == PROFILE_UNIT_SAMPLES) {
        profile_scale(part, (double)NS_PER_SECOND / setup->hertz);
        part->unit = PROFILE_UNIT_NS;
    }
    for (unsigned i = 0; i < part->threads->len; i++) {
        ProfileThread *thread = part->threads->pdata[i];
        thread->tid = thread->tid ?: strtoul(numbers[1] ?: numbers[0], NULL, 10);
        thread->pid = member->pid;
    }
    if (member->own == NULL) {
        member->own =
            arena_keep(setup->arena, profile_new(PROFILE_UNIT_NS), (GDestroyNotify)profile_free);
    }
    return profile_add(member->own, part, error);
}

static bool read_files(const Merger *merger, const Runtime *runtime, GError **error)
{
    const RuntimeSetup setup = runtime_setup(runtime, merger->capture);
    g_auto(GStrv) names = runtime->suffix != NULL ? files_list(setup.folder, NULL) : NULL;
    for (char **name = names; name != NULL && *name != NULL; name++) {
        if (g_str_has_suffix(*name, runtime->suffix) && !read_file(merger, &setup, *name, error)) {
            return false;
        }
    }
    return true;
}

static ProfileThread *find_thread(const Profile *profile, uint32_t tid)
{
    for (unsigned i = 0; i < profile->threads->len; i++) {
        ProfileThread *thread = profile->threads->pdata[i];
        if (thread->tid == tid) {
            return thread;
        }
    }
    return NULL;
}

static void fold_collector(Profile *samples, ProfileThread *thread)
{
    const FunctionId function = profile_intern(samples, "(garbage collector)", "[runtime]");
    thread_empty(thread);
    const NodeId node = call_tree_child(thread->tree, NODE_ROOT, function, NULL);
    thread->tree->nodes[node].self = thread->active;
}

/* Empties those of perf's threads that the runtime's profile stands for, and gives their time. */
static double make_room(const Merger *merger, const Member *member)
{
    const Runtime *runtime = member->runtime;
    double replaced = 0;
    for (unsigned i = 0; i < merger->samples->threads->len; i++) {
        ProfileThread *thread = merger->samples->threads->pdata[i];
        if (thread->pid != member->pid) {
            continue;
        }
        ProfileThread *own = find_thread(member->own, thread->tid);
        if (runtime->helpers != NULL && text_matches(runtime->helpers, thread->name)) {
            thread_empty(thread);
            if (own != NULL) {
                thread_empty(own);
            }
        } else if (own != NULL) {
            own->name = *own->name != '\0' ? own->name : profile_text(member->own, thread->name);
            replaced += thread->active;
            thread_empty(thread);
        } else if (runtime->collectors != NULL && text_matches(runtime->collectors, thread->name)) {
            fold_collector(merger->samples, thread);
        }
    }
    return replaced;
}

/* A runtime samples by the clock, also while a thread waits for a core. So its profile is shrunk
 * to the CPU time that perf saw. Gives the number of its samples. */
static double fit(const Merger *merger, const Member *member)
{
    const Runtime *runtime = member->runtime;
    const RuntimeSetup setup = runtime_setup(runtime, merger->capture);
    if (runtime->tidy != NULL) {
        runtime->tidy(&setup, member->own);
    }
    const double replaced = make_room(merger, member);
    double recorded = 0;
    for (unsigned i = 0; i < member->own->threads->len; i++) {
        CallTree *tree = ((ProfileThread *)member->own->threads->pdata[i])->tree;
        for (NodeId id = 0; id < tree->count; id++) {
            tree->nodes[id].idle = 0;
            recorded += tree->nodes[id].self;
        }
    }
    const double starting =
        runtime->starting_ns != NULL ? runtime->starting_ns(&setup, (pid_t)member->pid) : NAN;
    if (recorded > 0) {
        profile_scale(member->own, fmin(replaced, fmax(recorded, replaced - starting)) / recorded);
    }
    return fmin(recorded, replaced) * setup.hertz / NS_PER_SECOND;
}

static Profile *add_up(const Merger *merger, GError **error)
{
    g_autoptr(Profile) sum = profile_new(merger->samples->unit);
    bool is_added = profile_add(sum, merger->samples, error);
    for (unsigned i = 0; is_added && i < merger->members->len; i++) {
        Profile *own = ((const Member *)merger->members->pdata[i])->own;
        if (own != NULL) {
            own->cost = profile_text(own, sum->cost);
            own->measure = profile_text(own, sum->measure);
            own->charges_callers = sum->charges_callers;
            g_array_set_size(own->totals, 0);
            is_added = profile_add(sum, own, error);
        }
    }
    return is_added && profile_finish(sum, error) ? g_steal_pointer(&sum) : NULL;
}

/* Notes what is missing of a runtime's. Gives its share of the samples. */
static double explain(const Merger *merger, const Runtime *runtime)
{
    double all = 0;
    double its = 0;
    double nameless = 0;
    bool has_recorded = false;
    for (unsigned i = 0; i < merger->members->len; i++) {
        const Member *member = merger->members->pdata[i];
        all += member->all;
        if (member->runtime == runtime && (runtime->suffix == NULL || !is_driver(member))) {
            its += member->all;
            nameless += runtime->suffix == NULL ? member->unnamed
                        : member->own == NULL   ? member->all
                                                : 0;
            has_recorded |= member->own != NULL;
        }
    }
    Capture *capture = merger->capture;
    if (has_recorded && capture->method != NULL) {
        capture->method =
            arena_printf(capture->arena, "%s, and %s's stacks", capture->method, runtime->name);
    }
    if (nameless > NOTABLE_SHARE * all) {
        const char *note = arena_printf(
            capture->arena, "%.0f%% of the samples are in %s, whose functions have no names. %s",
            100 * nameless / all, runtime->name,
            runtime->suffix == NULL || runtimes_are_wanted(capture->request)
                ? runtime->advice
                : "To see them, leave out --call-graph, --event and --kernel.");
        /* Nobody reads an unattended capture's notes. */
        if (capture->request->is_unattended) {
            profile_warn(merger->samples, "%s", note);
        } else {
            capture_note(capture, "%s", note);
        }
    }
    return its / all;
}

/* perf's file alone would not give this profile again. */
static bool replace_raw(Capture *capture, const Profile *profile, GError **error)
{
    if (capture->raw == NULL) {
        return true;
    }
    g_autoptr(GBytes) packed = profile_pack(profile);
    capture->raw = capture_path(capture, "cpu.profile");
    return files_write(capture->raw, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), 0644,
                       error);
}

bool runtimes_merge(Capture *capture, Profile **samples, const Runtime **leading, GError **error)
{
    const Merger merger = {capture, *samples, arena_list(capture->arena),
                           arena_table(capture->arena, NULL, NULL)};
    survey(&merger);
    *leading = NULL;
    double most = 0;
    double sum = 0;
    for (const Runtime *const *runtime = runtimes; *runtime != NULL; runtime++) {
        if (!read_files(&merger, *runtime, error)) {
            return false;
        }
        const double share = explain(&merger, *runtime);
        *leading = share > most ? *runtime : *leading;
        most = MAX(most, share);
        sum += share;
    }
    *leading = sum > 0.5 ? *leading : NULL;
    bool has_own = false;
    double count = 0;
    for (unsigned i = 0; i < merger.members->len; i++) {
        const Member *member = merger.members->pdata[i];
        if (member->own != NULL) {
            count += fit(&merger, member);
            has_own = true;
        }
    }
    if (!has_own) {
        return true;
    }
    g_autoptr(Profile) before = *samples;
    profile_recount(before, count);
    *samples = add_up(&merger, error);
    return *samples != NULL && replace_raw(capture, *samples, error);
}
