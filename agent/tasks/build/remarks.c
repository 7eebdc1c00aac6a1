#include "tasks/build/remarks.h"

#include "base/files.h"
#include "workspace/shims.h"

#include <fcntl.h>
#include <string.h>

/* Later ones are left out. */
#define MOST_BYTES ((size_t)32 << 20)

/* Only those on the project's files, with paths from the repository's top. */
static void add_remarks(char *text, GHashTable *seen, GString *all)
{
    for (char *line; (line = strsep(&text, "\n")) != NULL && all->len < MOST_BYTES;) {
        g_autofree char *file = g_canonicalize_filename(strsep(&line, "\t"), "/");
        const char *top = strstr(file, WORK_TREE_SUFFIX "/");
        if (line != NULL && top != NULL) {
            char *remark = g_strdup_printf("%s\t%s\n", top + strlen(WORK_TREE_SUFFIX "/"), line);
            g_string_append(all, g_hash_table_contains(seen, remark) ? "" : remark);
            g_hash_table_add(seen, remark);
        }
    }
}

char *remarks_store(const Attempt *attempt)
{
    Arena *arena = attempt->arena;
    const char *folder = arena_path(arena, attempt->work->tree, REMARKS_FOLDER);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GString *all = arena_string(arena);
    g_auto(GStrv) names =
        g_file_test(folder, G_FILE_TEST_IS_SYMLINK) ? NULL : files_list(folder, NULL);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        /* A build may have put anything there. */
        g_auto(Fd) fd =
            open(arena_path(arena, folder, *name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        g_autoptr(GBytes) bytes = fd >= 0 ? fd_read_all(fd, MOST_BYTES) : NULL;
        g_autofree char *text = bytes != NULL ? g_strdup(g_bytes_get_data(bytes, NULL)) : NULL;
        add_remarks(text, seen, all);
    }
    return all->len > 0
               ? arena_keep(arena,
                            blob_store_put_bytes(attempt->work->blobs, all->str, all->len, NULL),
                            g_free)
               : NULL;
}
