/* What the controller reads of a patch, and of a command line. */
#include "project/patch/patch.h"
#include "fuzz.h"
#include "project/shell_paths.h"

FUZZ_TARGET(data, size)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    const PatchMessage message = patch_read_message(arena, bytes);
    g_assert(message.title == NULL || g_utf8_validate(message.title, -1, NULL));

    g_autofree char *line = g_strndup(data, size);
    g_strfreev(shell_paths(line));
    patch_title_from_name(arena, line);
}
