#include "tasks/sanitize/reports.h"
#include "fuzz.h"

FUZZ_TARGET(data, size)
{
    g_autoptr(Arena) arena = arena_new();
    const Patch *patch = patch_new(arena, (const char *[]){"/dev/null", "/dev/null"}, NULL, 0);
    Reports reports = {arena, patch, AFTER, .list = arena_list(arena)};
    reports_read(&reports, COMMAND_BENCHMARK, arena_keep(arena, g_strndup(data, size), g_free));
    for (guint i = 0; i < reports.list->len; i++) {
        g_assert(g_utf8_validate(((const Report *)reports.list->pdata[i])->text, -1, NULL));
    }
    reports_new_in(&reports, &reports);
}
