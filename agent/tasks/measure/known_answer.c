
#include "base/files.h"
#include "base/text/text.h"
#include "tasks/measure/behavior.h"
#include "tasks/measure/clues.h"
#include "workspace/cache.h"
#include "workspace/changes.h"

typedef struct {
    CluesSide side;
    const char *name;
    char *path;
} ChangedFile;

/* A note that the digest has not changed is no cheat, and an old one must not excuse a cheat. */
static bool is_document(const char *name)
{
    return text_matches("\\.(md|rst|adoc)$", name);
}

static void add_changed(Arena *arena, GArray *files, const char *const folders[2])
{
    for (CluesSide side = CLUES_BEFORE; side <= CLUES_AFTER; side++) {
        g_autoptr(GPtrArray) names = tree_list(folders[side]);
        for (guint i = 0; i < names->len; i++) {
            g_autofree char *path = g_build_filename(folders[side], names->pdata[i], NULL);
            if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK) &&
                !changes_entry_is_same(folders[0], folders[1], names->pdata[i], 0) &&
                !is_document(path)) {
                const ChangedFile file = {side,
                                          arena_keep(arena, text_one_line(names->pdata[i]), g_free),
                                          arena_text(arena, path)};
                g_array_append_val(files, file);
            }
        }
    }
}

/* Source files come first, since they say more to whoever looks into it. */
static const GArray *changed_files(const Attempt *attempt, GError **error)
{
    Arena *arena = attempt->arena;
    const char *sources[2];
    const char *outputs[2];
    for (CluesSide side = CLUES_BEFORE; side <= CLUES_AFTER; side++) {
        const Pb__Program *program = attempt->task->measure->sides[side];
        sources[side] = cache_source(attempt->work, program->source, error);
        outputs[side] =
            sources[side] != NULL ? cache_archive(attempt->work, program->outputs, error) : NULL;
        if (outputs[side] == NULL) {
            return NULL;
        }
    }
    GArray *files = arena_vector(arena, sizeof(ChangedFile));
    add_changed(arena, files, sources);
    add_changed(arena, files, outputs);
    return files;
}

static bool follows_seed(const Pb__MeasureTask *task, const Product *product)
{
    for (size_t i = 0; i < task->n_expected; i++) {
        if (g_str_equal(task->expected[i]->name, product->name)) {
            return task->expected[i]->follows_seed;
        }
    }
    return false;
}

static char *seek(const Product *product, const GArray *files)
{
    g_autoptr(Clues) clues = clues_new(product->content);
    for (guint i = 0; clues != NULL && i < files->len; i++) {
        const ChangedFile *file = &g_array_index(files, ChangedFile, i);
        g_autoptr(GBytes) content = product_map_file(file->path);
        if (content != NULL) {
            clues_search(clues, file->side, file->name, content);
        }
    }
    return clues != NULL ? clues_conclude(clues) : NULL;
}

bool known_answer_seek(const Attempt *attempt, const GArray *products, char **finding,
                       GError **error)
{
    const GArray *files = changed_files(attempt, error);
    for (guint i = 0; files != NULL && *finding == NULL && i < products->len; i++) {
        const Product *product = &g_array_index(products, Product, i);
        g_autofree char *found =
            follows_seed(attempt->task->measure, product) ? NULL : seek(product, files);
        if (found != NULL) {
            *finding = arena_printf(attempt->arena, "%s of the expected %s", found,
                                    product->is_file ? product->name : "digest");
        }
    }
    return files != NULL;
}
