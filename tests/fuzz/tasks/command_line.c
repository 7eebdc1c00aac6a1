#include "fuzz.h"
#include "run/process/shell_line.h"

FUZZ_TARGET(data, size)
{
    g_autofree char *line = g_strndup(data, size);
    g_autofree char *filled = command_line_fill(line, "/a b/it's $odd");
    g_assert(strstr(line, "{binary}") != NULL || g_str_equal(line, filled));
}
