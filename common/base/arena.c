#include "base/arena.h"

typedef struct {
    void *pointer;
    GDestroyNotify destroy;
} Kept;

struct Arena {
    GArray *kept;
};

Arena *arena_new(void)
{
    Arena *arena = g_new(Arena, 1);
    arena->kept = g_array_new(FALSE, FALSE, sizeof(Kept));
    return arena;
}

void arena_free(Arena *arena)
{
    for (guint i = arena->kept->len; i-- > 0;) {
        const Kept *kept = &g_array_index(arena->kept, Kept, i);
        kept->destroy(kept->pointer);
    }
    g_array_unref(arena->kept);
    g_free(arena);
}

void *arena_keep(Arena *arena, void *pointer, GDestroyNotify destroy)
{
    if (pointer != NULL) {
        const Kept kept = {pointer, destroy};
        g_array_append_val(arena->kept, kept);
    }
    return pointer;
}

char *arena_text(Arena *arena, const char *text)
{
    return arena_keep(arena, g_strdup(text), g_free);
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_keep(arena, text, g_free);
}

char *arena_path(Arena *arena, const char *folder, const char *name)
{
    return arena_keep(arena, g_build_filename(folder, name, NULL), g_free);
}

GString *arena_string(Arena *arena)
{
    return arena_keep(arena, g_string_new(NULL), (GDestroyNotify)g_autoptr_cleanup_gstring_free);
}

GPtrArray *arena_list(Arena *arena)
{
    return arena_keep(arena, g_ptr_array_new_null_terminated(1, NULL, TRUE),
                      (GDestroyNotify)g_ptr_array_unref);
}

GArray *arena_vector(Arena *arena, size_t element_size)
{
    return arena_keep(arena, g_array_new(FALSE, TRUE, (guint)element_size),
                      (GDestroyNotify)g_array_unref);
}

GHashTable *arena_table(Arena *arena, GHashFunc hash, GEqualFunc equal)
{
    return arena_keep(arena, g_hash_table_new(hash, equal), (GDestroyNotify)g_hash_table_unref);
}
