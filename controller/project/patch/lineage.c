#include "project/patch/lineage.h"

#include "base/text/text.h"
#include "project/patch/diff.h"
#include "project/patch/patch.h"

#define LINE "(?m)^"

/* As many digits as git ever abbreviates to. Zeros stand for no file. */
#define HASH "(?!0{7})([0-9a-f]{7})"

static void add_hashes(Arena *arena, GPtrArray *marks, const char *pattern, Span text)
{
    g_auto(GStrv) hashes = text_find_all(pattern, text);
    for (char **hash = hashes; *hash != NULL; hash++) {
        g_ptr_array_add(marks, arena_text(arena, *hash));
    }
}

Lineage lineage_read(Arena *arena, GBytes *patch)
{
    g_autoptr(GBytes) restored = diff_text_restore(patch);
    const char *data = g_bytes_get_data(restored, NULL) ?: "";
    const Span text = {data, data + g_bytes_get_size(restored)};
    GPtrArray *needs = arena_list(arena);
    GPtrArray *gives = arena_list(arena);
    add_hashes(arena, needs, LINE "(?:index|" PATCH_RANGE_HEADER ":) " HASH, text);
    add_hashes(arena, gives,
               LINE "(?:(?:index|" PATCH_RANGE_HEADER ":) \\w+\\.\\.|From |commit )" HASH, text);
    g_auto(GStrv) places =
        text_find_all(LINE "Subject: \\[[^]\\n]*?\\b(\\d{1,6}/\\d{1,6})\\]", text);
    for (char **place = places; *place != NULL; place++) {
        char *rest = NULL;
        const int position = (int)g_ascii_strtoll(*place, &rest, 10);
        g_ptr_array_add(gives, arena_printf(arena, "%d%s", position, rest));
        if (place == places) {
            g_ptr_array_add(needs, arena_printf(arena, "%d%s", position - 1, rest));
        }
    }
    return (Lineage){(const char *const *)needs->pdata, (const char *const *)gives->pdata};
}
