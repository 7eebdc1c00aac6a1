#include "project/patch/diff.h"

typedef enum {
    NODE_NONE,
    NODE_FILE,
    NODE_FOLDER,
    NODE_SUBMODULE,
} Node;

typedef struct {
    Arena *arena;
    GHashTable *nodes; /* Node by path from the top */
    PathGuess *guess;
    const char *base; /* the folder that its paths start at; empty for the top */
    const char *copy; /* a folder as `diff` named it, or NULL */
    const char *home; /* the one that it stands for; both are empty or end in a slash */
    unsigned score;   /* how many parts of the paths exist */
} Placer;

static void add_nodes(GHashTable *nodes, const GArray *entries)
{
    for (guint i = 0; i < entries->len; i++) {
        const GitEntry *entry = &g_array_index(entries, GitEntry, i);
        const Node node = entry->mode == GIT_MODE_SUBMODULE ? NODE_SUBMODULE : NODE_FILE;
        bool is_new = g_hash_table_insert(nodes, g_strdup(entry->path), GINT_TO_POINTER(node));
        for (gsize end = strlen(entry->path); is_new && end-- > 0;) {
            is_new =
                entry->path[end] != '/' || g_hash_table_insert(nodes, g_strndup(entry->path, end),
                                                               GINT_TO_POINTER(NODE_FOLDER));
        }
    }
}

/* How far a path leads into the tree. */
typedef struct {
    unsigned depth; /* how many of its parts exist */
    bool is_file;   /* or lies in a submodule, where it may be one */
    const char *submodule;
} Reach;

static Reach follow(const Placer *placer, const char *path)
{
    g_autoptr(GString) walked = g_string_new(placer->base);
    Reach reach = {0};
    for (Node node = NODE_FOLDER; node == NODE_FOLDER && *path != '\0';) {
        const size_t length = strcspn(path, "/");
        g_string_append(walked, walked->len > 0 ? "/" : "");
        g_string_append_len(walked, path, (gssize)length);
        path += length + strspn(path + length, "/");
        void *key = NULL;
        void *value = NULL;
        g_hash_table_lookup_extended(placer->nodes, walked->str, &key, &value);
        node = (Node)GPOINTER_TO_INT(value);
        reach.depth += node != NODE_NONE;
        reach.is_file = node == NODE_SUBMODULE || (node == NODE_FILE && *path == '\0');
        reach.submodule = node == NODE_SUBMODULE ? key : NULL;
    }
    return reach;
}

/* The name without its first part, or NULL. */
static const char *next_end(const char *name)
{
    const char *slash = strchr(name, '/');
    return slash != NULL ? slash + strspn(slash, "/") : NULL;
}

/* The longest end of the name that is a file's path, or NULL. */
static const char *find_end(const Placer *placer, const char *name)
{
    while (!follow(placer, name).is_file) {
        name = next_end(name);
        if (name == NULL) {
            return NULL;
        }
    }
    return name;
}

/* As in `diff -urN a b`, or as people and coding agents imitate git. */
static const char *conventional_path(const DiffFile *file)
{
    const bool old_is = g_str_has_prefix(file->old_name, "a/");
    const bool new_is = g_str_has_prefix(file->new_name, "b/");
    if (new_is &&
        (file->is_new || (old_is && g_str_equal(file->old_name + 1, file->new_name + 1)))) {
        return next_end(file->new_name);
    }
    return old_is && file->is_deleted ? next_end(file->old_name) : NULL;
}

/* NULL if neither name is that of a known file. */
static const char *find_known(const Placer *placer, const DiffFile *file)
{
    const char *conventional = conventional_path(file);
    if (conventional != NULL && follow(placer, conventional).is_file) {
        return conventional;
    }
    const char *old_path = find_end(placer, file->old_name);
    const char *new_path = find_end(placer, file->new_name);
    const bool is_new_deeper =
        new_path != NULL &&
        (old_path == NULL || follow(placer, new_path).depth > follow(placer, old_path).depth);
    return is_new_deeper ? new_path : old_path;
}

static bool is_end_of(const char *end, const char *name)
{
    return g_str_has_suffix(name, end) &&
           (strlen(end) == strlen(name) || name[strlen(name) - strlen(end) - 1] == '/');
}

static void learn_copy(Placer *placer, const char *name, const char *path)
{
    for (const char *end = path; end != NULL; end = next_end(end)) {
        if (is_end_of(end, name)) {
            placer->copy =
                arena_printf(placer->arena, "%.*s", (int)(strlen(name) - strlen(end)), name);
            placer->home = arena_printf(placer->arena, "%.*s", (int)(end - path), path);
            return;
        }
    }
}

/* A new file lies as the known ones do. Without those, it goes into a folder that exists, or where
 * both of its names agree. */
static const char *place_new(const Placer *placer, const DiffFile *file)
{
    g_assert(file->old_name != NULL);
    const char *name = g_str_equal(file->new_name, "/dev/null") ? file->old_name : file->new_name;
    if (placer->copy != NULL && g_str_has_prefix(name, placer->copy) &&
        (*placer->copy != '\0' || strchr("/.", *name) == NULL)) {
        return arena_printf(placer->arena, "%s%s", placer->home, name + strlen(placer->copy));
    }
    if (conventional_path(file) != NULL) {
        return conventional_path(file);
    }
    for (const char *end = name; end != NULL; end = next_end(end)) {
        const bool is_agreed = end != name && is_end_of(end, file->old_name);
        if (is_agreed || (next_end(end) != NULL && follow(placer, end).depth > 0)) {
            return end;
        }
    }
    if (g_path_is_absolute(name) || g_str_has_prefix(name, "../")) {
        return strrchr(name, '/') + 1;
    }
    return g_str_has_prefix(name, "./") ? next_end(name) : name;
}

static void note_path(Placer *placer, const DiffFile *file, const char *path)
{
    const Reach reach = follow(placer, path);
    placer->score += reach.depth;
    if (reach.submodule != NULL || file->is_submodule) {
        placer->guess->submodule =
            arena_text(placer->arena, reach.submodule != NULL ? reach.submodule : path);
    }
}

static bool has_typed_names(const Diff *diff, const DiffFile *file)
{
    return !file->from_git || diff->compares_copies;
}

/* The known file that is changed, or NULL. Git gives a deleted or moved one no name in the copy. */
static const char *find_source(Placer *placer, const DiffFile *file)
{
    if (!has_typed_names(placer->guess->diff, file)) {
        return file->old_name;
    }
    if (file->is_moved || (file->from_git && file->is_deleted)) {
        return find_end(placer, file->old_name) ?: file->old_name;
    }
    const char *path = file->is_new ? NULL : find_known(placer, file);
    if (path != NULL) {
        learn_copy(placer, file->new_name, path);
    }
    return path;
}

static const char *quote(Arena *arena, const char *prefix, const char *path)
{
    g_autofree char *escaped = g_strescape(path, NULL);
    return arena_printf(arena, "\"%s%s\"", prefix, escaped);
}

static void write_move(Arena *arena, Span *line, const char *from, const char *to)
{
    for (const char *const *start = ARGV("rename from ", "copy from ", "rename to ", "copy to ");
         *start != NULL; start++) {
        if (span_starts_with(*line, *start)) {
            const char *path = g_str_has_suffix(*start, "from ") ? from : to;
            *line = span_of(arena_printf(arena, "%s%s", *start, quote(arena, "", path)));
        }
    }
}

/* Makes git take the file `from` one path `to` another, which is the same unless it is moved. */
static void write_header(Arena *arena, const DiffFile *file, const char *from, const char *to,
                         GArray *lines)
{
    const char *old_name = quote(arena, "a/", from);
    const char *new_name = quote(arena, "b/", to);
    if (file->from_git) {
        g_array_index(lines, Span, file->git_line) =
            span_of(arena_printf(arena, "diff --git %s %s", old_name, new_name));
        for (guint i = file->git_line + 1; i < file->details_end; i++) {
            write_move(arena, &g_array_index(lines, Span, i), from, to);
        }
    }
    if (file->hunks->len > 0) {
        Span *names = &g_array_index(lines, Span, file->names_line);
        names[0] = span_of(arena_printf(arena, "--- %s", file->is_new ? "/dev/null" : old_name));
        names[1] =
            span_of(arena_printf(arena, "+++ %s", file->is_deleted ? "/dev/null" : new_name));
    }
}

static char *from_top(const Placer *placer, const char *path)
{
    return arena_keep(placer->arena, g_build_filename(placer->base, path, NULL), g_free);
}

static void place_files(Placer *placer)
{
    PathGuess *guess = placer->guess;
    const GPtrArray *files = guess->diff->files;
    const char **sources = arena_array(placer->arena, const char *, files->len);
    for (guint i = 0; i < files->len; i++) {
        sources[i] = find_source(placer, files->pdata[i]);
    }
    for (guint i = 0; i < files->len; i++) {
        const DiffFile *file = files->pdata[i];
        const char *from = sources[i] != NULL ? sources[i] : place_new(placer, file);
        const char *to = file->new_name;
        if (has_typed_names(guess->diff, file)) {
            to = file->is_moved ? place_new(placer, file) : from;
        }
        note_path(placer, file, from);
        note_path(placer, file, to);
        char *source = from_top(placer, from);
        write_header(placer->arena, file, source, from_top(placer, to), guess->lines);
        g_ptr_array_add(guess->sources, source);
        if (file->original != NULL && !g_hash_table_contains(guess->originals, source)) {
            g_hash_table_insert(guess->originals, source, (char *)file->original);
        }
    }
}

static Placer place(Arena *arena, GHashTable *nodes, const Diff *diff, const char *base)
{
    GArray *lines = arena_keep(arena, g_array_copy(diff->lines), (GDestroyNotify)g_array_unref);
    GHashTable *originals = arena_keep(arena, g_hash_table_new(g_str_hash, g_str_equal),
                                       (GDestroyNotify)g_hash_table_unref);
    Placer placer = {
        .arena = arena,
        .nodes = nodes,
        .guess = arena_value(arena, PathGuess, {diff, lines, arena_list(arena), originals, NULL}),
        .base = base,
    };
    place_files(&placer);
    return placer;
}

GPtrArray *diff_names_place(Arena *arena, const Diff *diff, const GArray *const *trees,
                            const char *folder)
{
    g_autoptr(GHashTable) nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (; *trees != NULL; trees++) {
        add_nodes(nodes, *trees);
    }
    GPtrArray *guesses = arena_list(arena);
    const Placer top = place(arena, nodes, diff, "");
    const Placer inside = *folder != '\0' ? place(arena, nodes, diff, folder) : top;
    if (top.score >= inside.score) {
        g_ptr_array_add(guesses, top.guess);
    }
    if (*folder != '\0' && inside.score >= top.score) {
        /* Git starts at the top wherever it is run, and `diff` where it is run. */
        g_ptr_array_insert(guesses, has_typed_names(diff, diff->files->pdata[0]) ? 0 : -1,
                           inside.guess);
    }
    return guesses;
}
