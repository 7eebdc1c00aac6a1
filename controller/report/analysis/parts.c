#include "report/analysis/parts.h"

#include "base/text/text.h"
#include "profile/sources.h"
#include "report/wording.h"

#include <math.h>

#define GRAPH_LINES_PER_TOP 5

GPtrArray *analysis_threads(const Analysis *analysis)
{
    return analysis->threads != NULL ? g_ptr_array_ref((GPtrArray *)analysis->threads)
                                     : threads_all(analysis->profile);
}

const HotLines *analysis_lines(Arena *arena, const Analysis *analysis)
{
    const Profile *samples = analysis->summary.samples;
    return analysis->profile->lines->len == 0 && samples != NULL
               ? hot_lines_new(arena, samples, NULL, NAMING_NORMALIZED)
               : hot_lines_new(arena, analysis->profile, analysis->threads, NAMING_NORMALIZED);
}

size_t analysis_shown(const Analysis *analysis, size_t count)
{
    return analysis->top > 0 ? MIN(analysis->top, count) : count;
}

size_t analysis_graph_limit(const Analysis *analysis)
{
    return MIN(analysis->top, PROFILE_MAX_NODES) * GRAPH_LINES_PER_TOP;
}

char *analysis_group_title(const Analysis *analysis, const GPtrArray *group)
{
    const ProfileThread *first = group->pdata[0];
    const char *role = thread_role_name(first->role);
    if (first->tid == 0 && group->len == 1) {
        return g_strdup("the profile");
    }
    if (analysis->grouping == GROUP_BY_PROCESS) {
        return g_strdup_printf("process %u (%s)", first->pid, first->name);
    }
    if (group->len == 1 && *first->name == '\0') {
        return g_strdup_printf("%s thread %u", role, first->tid);
    }
    if (group->len == 1) {
        return g_strdup_printf("%s thread %u (%s)", role, first->tid, first->name);
    }
    return analysis->grouping == GROUP_BY_ROLE ? g_strdup_printf("%u %s threads", group->len, role)
                                               : g_strdup_printf("%u threads", group->len);
}

Formatted analysis_amount(ProfileUnit unit, double weight)
{
    switch (unit) {
    case PROFILE_UNIT_NS:
        return wording_duration(weight);
    case PROFILE_UNIT_BYTES:
        return units_bytes(weight);
    default:
        return wording_amount(weight);
    }
}

Formatted analysis_weight(const Analysis *analysis, double weight)
{
    return analysis_amount(analysis->profile->unit, weight);
}

Formatted analysis_percent(double fraction)
{
    Formatted formatted = {"-"};
    if (isfinite(fraction)) {
        g_snprintf(formatted.text, sizeof formatted.text, "%.1f%%", fraction * 100);
    }
    return formatted;
}

void analysis_add_place(Table *table, const Function *function)
{
    g_autofree char *location = function_location(function);
    table_add(table, location);
}

static void add_paragraph(const Analysis *analysis, GString *out, const char *markdown_prefix,
                          const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    if (out->len > 0 && !g_str_has_suffix(out->str, "\n\n")) {
        g_string_append_c(out, '\n');
    }
    if (analysis->style == ANALYSIS_MARKDOWN) {
        markdown_append(out, markdown_prefix, text, "");
    } else {
        g_autofree char *line = text_one_line(text);
        g_string_append(out, line);
    }
    g_string_append_c(out, '\n');
}

void analysis_heading(const Analysis *analysis, GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_paragraph(analysis, out, "## ", format, arguments);
    va_end(arguments);
}

void analysis_note(const Analysis *analysis, GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_paragraph(analysis, out, "", format, arguments);
    va_end(arguments);
}

void analysis_table(const Analysis *analysis, const Table *table, GString *out, const char *format,
                    ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_paragraph(analysis, out, "## ", format, arguments);
    va_end(arguments);
    if (analysis->style == ANALYSIS_MARKDOWN) {
        g_string_append_c(out, '\n');
        table_write_markdown(table, out);
    } else {
        table_write_text(table, "  ", analysis->width > 0 ? analysis->width : SIZE_MAX, out);
    }
}
