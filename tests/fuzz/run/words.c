/* The small parsers of one line: commands that need no shell, and CPU lists. */
#include "fuzz.h"
#include "run/process/cpu_list.h"
#include "run/process/shell_line.h"

FUZZ_TARGET(data, size)
{
    g_autofree char *line = g_strndup(data, size);
    g_auto(GStrv) words = shell_line_words(line, "/", (char *const[]){"PATH=/usr/bin", NULL});
    g_assert(words == NULL || words[0] != NULL);

    GError *error = NULL;
    cpu_set_t cpus;
    if (fuzz_check(cpu_list_parse(line, &cpus, &error), &error)) {
        g_assert(CPU_COUNT(&cpus) > 0);
    }
}
