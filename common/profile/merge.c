#include "profile/merge.h"

#include "profile/code_lines.h"

#include <math.h>

static FunctionId *add_functions(Profile *sum, const Profile *part)
{
    FunctionId *ids = g_new(FunctionId, part->function_count + 1);
    for (FunctionId id = 0; id < part->function_count; id++) {
        const Function *from = &part->functions[id];
        ids[id] = profile_intern_at(sum, from->symbol, from->module, from->address);
        Function *to = &sum->functions[ids[id]];
        if (to->file == NULL) {
            to->file = profile_text(sum, from->file);
            to->line = from->line;
        }
        to->is_inlined |= from->is_inlined;
    }
    return ids;
}

static void add_lines(Profile *sum, ProfileThread *to, const Profile *part,
                      const ProfileThread *from, const FunctionId *functions)
{
    uint32_t count = 0;
    const LineWeight *weights = thread_lines(from, &count);
    for (uint32_t i = 0; i < count; i++) {
        const CodeLine *line = &g_array_index(part->lines, CodeLine, weights[i].line);
        thread_weigh_line(to,
                          profile_line(sum, functions[line->function], line->file, line->number),
                          weights[i].self, weights[i].total);
    }
}

static void add_warnings(Profile *sum, const Profile *part)
{
    for (unsigned i = 0; i < part->warnings->len; i++) {
        const char *warning = part->warnings->pdata[i];
        if (!g_ptr_array_find_with_equal_func(sum->warnings, warning, g_str_equal, NULL)) {
            profile_warn(sum, "%s", warning);
        }
    }
}

static void add_totals(Profile *sum, const Profile *part)
{
    for (unsigned i = 0; i < part->totals->len; i++) {
        const ProfileTotal *from = &g_array_index(part->totals, ProfileTotal, i);
        ProfileTotal *to =
            i < sum->totals->len ? &g_array_index(sum->totals, ProfileTotal, i) : NULL;
        if (to == NULL) {
            profile_add_total(sum, from->name, from->unit, from->value);
        } else if (g_str_equal(to->name, from->name)) {
            to->value += from->value;
        }
    }
}

bool profile_add(Profile *sum, const Profile *part, GError **error)
{
    if (sum->unit != part->unit) {
        return error_set(error, ERROR_INPUT, "a profile in %s cannot be added to one in %s",
                         profile_unit_name(part->unit), profile_unit_name(sum->unit));
    }
    g_autofree FunctionId *functions = add_functions(sum, part);
    for (unsigned i = 0; i < part->threads->len; i++) {
        const ProfileThread *from = part->threads->pdata[i];
        ProfileThread *to = profile_thread(sum, from->tid, from->pid);
        to->name = profile_text(sum, from->name);
        if (!call_tree_add(to->tree, from->tree, functions, error)) {
            return false;
        }
        add_lines(sum, to, part, from, functions);
    }
    sum->min_time_ns = MAX(sum->min_time_ns, part->min_time_ns);
    sum->lost_records += part->lost_records;
    sum->cost = profile_text(sum, part->cost);
    sum->measure = profile_text(sum, part->measure);
    sum->charges_callers = part->charges_callers;
    add_totals(sum, part);
    add_warnings(sum, part);
    return true;
}

void profile_scale(Profile *profile, double factor)
{
    for (unsigned i = 0; i < profile->threads->len; i++) {
        ProfileThread *thread = profile->threads->pdata[i];
        const CallTree *tree = thread->tree;
        thread_scale_lines(thread, factor);
        for (NodeId id = 0; id < tree->count; id++) {
            tree->nodes[id].self = round(tree->nodes[id].self * factor);
        }
    }
}

void thread_empty(ProfileThread *thread)
{
    call_tree_free(thread->tree);
    thread->tree = call_tree_new();
    thread_forget_lines(thread);
}

void profile_recount(Profile *profile, double added)
{
    double all = 0;
    double kept = 0;
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const ProfileThread *thread = profile->threads->pdata[i];
        all += thread->active;
        kept += thread->tree->count > 1 ? thread->active : 0;
    }
    for (unsigned i = 0; i < profile->totals->len; i++) {
        ProfileTotal *total = &g_array_index(profile->totals, ProfileTotal, i);
        if (g_str_equal(total->name, TOTAL_SAMPLES)) {
            total->value = total->value * kept / all + added;
        }
    }
}
