#include "run/process/cpu_list.h"

static bool parse_cpu(char *text, guint64 *cpu)
{
    return g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, CPU_SETSIZE - 1, cpu, NULL);
}

static bool add_range(const char *range, cpu_set_t *cpus)
{
    g_auto(GStrv) ends = g_strsplit(range, "-", 2);
    guint64 first = 0;
    guint64 last = 0;
    if (ends[0] == NULL || !parse_cpu(ends[0], &first) ||
        !parse_cpu(ends[ends[1] != NULL ? 1 : 0], &last) || last < first) {
        return false;
    }
    for (guint64 cpu = first; cpu <= last; cpu++) {
        CPU_SET(cpu, cpus);
    }
    return true;
}

bool cpu_list_parse(const char *text, cpu_set_t *cpus, GError **error)
{
    CPU_ZERO(cpus);
    g_auto(GStrv) ranges = g_strsplit(text, ",", -1);
    bool valid = ranges[0] != NULL;
    for (char **range = ranges; valid && *range != NULL; range++) {
        valid = add_range(*range, cpus);
    }
    return valid || error_set(error, ERROR_INPUT, "'%s' is not a list of CPUs such as 2,4-7", text);
}
