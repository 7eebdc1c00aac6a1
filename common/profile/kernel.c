#include "profile/kernel.h"

#include <string.h>

#define MODULE "[kernel]"
#define SOME_CALL "[kernel: system calls]"
#define OTHER "[kernel: other]"

FunctionId kernel_intern(Profile *profile, const char *frame)
{
    return profile_intern(profile, frame, MODULE);
}

/* The frame for what runs below a kernel function; FUNCTION_NONE if its name does not tell. */
static FunctionId cause_of(Profile *profile, const char *name)
{
    if (strstr(name, "page_fault") != NULL || g_str_equal(name, "handle_mm_fault")) {
        return kernel_intern(profile, KERNEL_FAULTS);
    }
    const char *call = strstr(name, "_sys_"); /* __x64_sys_read, __arm64_sys_read */
    if (call != NULL && g_str_has_prefix(name, "__")) {
        g_autofree char *frame = g_strdup_printf("[kernel: %s]", call + strlen("_sys_"));
        return kernel_intern(profile, frame);
    }
    const bool enters = g_str_has_prefix(name, "entry_SYSCALL") || strstr(name, "do_syscall") ||
                        g_str_equal(name, "el0_svc");
    return enters ? kernel_intern(profile, SOME_CALL) : FUNCTION_NONE;
}

static void fold_thread(Profile *profile, ProfileThread *thread)
{
    g_autoptr(CallTree) whole = thread->tree;
    CallTree *tree = thread->tree = call_tree_new();
    g_autofree NodeId *places = g_new0(NodeId, whole->count);
    g_autofree FunctionId *causes = g_new(FunctionId, whole->count); /* none outside the kernel */
    const FunctionId other = kernel_intern(profile, OTHER);
    const FunctionId some_call = kernel_intern(profile, SOME_CALL);
    causes[NODE_ROOT] = FUNCTION_NONE;
    for (NodeId id = 1; id < whole->count; id++) {
        const CallNode *node = &whole->nodes[id];
        const Function function = profile->functions[node->function];
        FunctionId cause = causes[node->parent];
        if (cause == FUNCTION_NONE && g_str_has_prefix(function.module ?: "", "[kernel")) {
            cause = other;
        }
        if (cause == other || cause == some_call) {
            const FunctionId told = cause_of(profile, function.symbol);
            cause = told != FUNCTION_NONE ? told : cause;
        }
        causes[id] = cause;
        places[id] = cause != FUNCTION_NONE
                         ? places[node->parent]
                         : call_tree_child(tree, places[node->parent], node->function, NULL);
        if (node->self > 0) {
            const NodeId leaf = cause != FUNCTION_NONE
                                    ? call_tree_child(tree, places[id], cause, NULL)
                                    : places[id];
            tree->nodes[leaf].self += node->self;
        }
    }
}

void kernel_fold(Profile *profile)
{
    for (unsigned i = 0; i < profile->threads->len; i++) {
        fold_thread(profile, profile->threads->pdata[i]);
    }
}

const char *kernel_category(const Function *function)
{
    if (g_strcmp0(function->module, MODULE) != 0) {
        return NULL;
    }
    if (g_str_equal(function->symbol, OTHER) || g_str_equal(function->symbol, KERNEL_UNSAMPLED)) {
        return KERNEL_CATEGORY;
    }
    return g_str_equal(function->symbol, KERNEL_FAULTS) ? KERNEL_FAULTS_CATEGORY
                                                        : KERNEL_CATEGORY ": system calls";
}

double kernel_unsampled_share(const Profile *profile)
{
    double unsampled = 0;
    double active = 0;
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const CallTree *tree = ((const ProfileThread *)profile->threads->pdata[i])->tree;
        active += tree->nodes[NODE_ROOT].active;
        for (NodeId id = 1; id < tree->count; id++) {
            const CallNode *node = &tree->nodes[id];
            if (node->depth == 1 &&
                g_str_equal(profile->functions[node->function].symbol, KERNEL_UNSAMPLED)) {
                unsampled += node->self;
            }
        }
    }
    return active > 0 ? unsampled / active : 0;
}
