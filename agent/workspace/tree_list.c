#include "workspace/tree_list.h"

#include <fts.h>
#include <string.h>

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

GPtrArray *tree_list(const char *root)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    char *const roots[] = {(char *)root, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_COMFOLLOW, compare_entries);
    if (walk == NULL) {
        return paths;
    }
    for (FTSENT *entry; (entry = fts_read(walk)) != NULL;) {
        if (entry->fts_level > 0 && (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)) {
            g_ptr_array_add(paths, g_strdup(entry->fts_path + strlen(root) + 1));
        }
    }
    fts_close(walk);
    return paths;
}
