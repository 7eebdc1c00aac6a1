/* Many allocations with one lifetime, such as the parts of a message being built. */
#pragma once

#include <glib.h>

typedef struct Arena Arena;

Arena *arena_new(void);
void arena_free(Arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, arena_free)

/* Hands `pointer` (which may be NULL) to the arena, and returns it. */
void *arena_keep(Arena *arena, void *pointer, GDestroyNotify destroy);

/* Zeroed. */
#define arena_array(arena, Type, count) ((Type *)arena_keep(arena, g_new0(Type, count), g_free))

/* A copy of an initializer: `arena_value(arena, Pb__Run, PB__RUN__INIT)`. */
#define arena_value(arena, Type, ...)                                                              \
    ((Type *)arena_keep(arena, g_memdup2(&(Type)__VA_ARGS__, sizeof(Type)), g_free))

/* A copy; NULL for NULL. */
char *arena_text(Arena *arena, const char *text);

char *arena_printf(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Joins the two as g_build_filename does. */
char *arena_path(Arena *arena, const char *folder, const char *name);

/* An empty one. */
GString *arena_string(Arena *arena);

/* An empty array of pointers, which it does not own. A NULL always follows the last. */
GPtrArray *arena_list(Arena *arena);

/* An empty array of values. */
GArray *arena_vector(Arena *arena, size_t element_size);

/* An empty table, which owns neither keys nor values. NULL functions compare the pointers. */
GHashTable *arena_table(Arena *arena, GHashFunc hash, GEqualFunc equal);
