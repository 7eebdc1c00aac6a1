/* The flags that each source file was really compiled with, whatever build system chose them. */
#include "base/files.h"
#include "base/json.h"
#include "base/text/text.h"
#include "tasks/review/review.h"
#include "workspace/cache.h"
#include "workspace/folder_copy.h"
#include "workspace/shims.h"

#define NOTES_FOLDER ".perfctl-commands"

/* The weakest and the strongest stances among some compilations. */
typedef struct {
    Stances least, most;
} Range;

/* A source file, which a build may compile more than once. */
typedef struct {
    Language language;
    const char *path;
    bool has_main;
    Stances stances;
} Compilation;

struct Commands {
    GArray *compilations;
    GHashTable *ranges[LANGUAGE_COUNT]; /* by the path of a source, and of each folder above it */
};

static GStrv recording_environment(const Attempt *attempt, GError **error)
{
    Arena *arena = attempt->arena;
    const char *stage = attempt->work->stage;
    const char *notes = arena_path(arena, stage, NOTES_FOLDER);
    const Shims shims = {"record.sh", arena_path(arena, stage, "shims"), "^$",
                         "PERFCTL_RECORDING_SHIMS"};
    GStrv env =
        files_make_folder(notes, 0755, error) ? shims_install(&shims, attempt->env, error) : NULL;
    if (env == NULL) {
        return NULL;
    }
    /* clang splits its edits at spaces. */
    const char *edits = arena_printf(arena, "# +-Qunused-arguments +-gen-cdb-fragment-path +%s",
                                     strchr(notes, ' ') == NULL ? notes : NOTES_FOLDER);
    env = g_environ_setenv(env, "CCC_OVERRIDE_OPTIONS", edits, true);
    env = g_environ_setenv(env, "PERFCTL_COMMANDS", notes, true);
    env = g_environ_setenv(env, "CCACHE_DISABLE", "1", true);
    return g_environ_setenv(env, "SCCACHE_RECACHE", "1", true);
}

static bool build(const Attempt *attempt, const Pb__Source *source, GError **error)
{
    WorkFolder *work = attempt->work;
    const Pb__Build *settings = attempt->config->build;
    attempt_progress(attempt, "building %.8s from scratch, to see its flags", source->commit);
    const char *files = cache_source(work, source, error);
    if (files == NULL || !files_remove(work->stage, error) ||
        !folder_copy(files, work->tree, (CopyOptions){0}, error)) {
        return false;
    }
    g_auto(GStrv) env = recording_environment(attempt, error);
    const Job job = {.line = settings->command,
                     .folder = arena_path(attempt->arena, work->tree, attempt->config->folder),
                     .env = env,
                     .timeout_ns = settings->timeout_ns};
    return env != NULL && attempt_require(attempt, "build.command", job, error);
}

/* The folder, the tool and its arguments, from a note of record.sh's or of clang's. */
static GPtrArray *read_note(Arena *arena, const char *path)
{
    GPtrArray *words = arena_list(arena);
    g_autoptr(GBytes) note = review_read(path);
    gsize size = 0;
    const char *text = note != NULL ? g_bytes_get_data(note, &size) : "";
    if (*text != '{') {
        for (gsize at = 0; at < size; at += strlen(text + at) + 1) {
            g_ptr_array_add(words, arena_text(arena, text + at));
        }
        return words;
    }
    g_autoptr(json_t) entry = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
    g_ptr_array_add(words, arena_text(arena, json_get_text(entry, "directory") ?: ""));
    FOR_EACH_ROW (word, json_object_get(entry, "arguments")) {
        g_ptr_array_add(words, arena_text(arena, json_string_value(word) ?: ""));
    }
    return words;
}

/* Joins "-D" and "NDEBUG", and splits "-Wp,-DA,-DB". */
static GPtrArray *normalize(Arena *arena, char **words, Language language)
{
    GPtrArray *flags = arena_list(arena);
    for (; *words != NULL; words++) {
        const bool is_codegen = language == LANGUAGE_RUST &&
                                (g_str_equal(*words, "-C") || g_str_equal(*words, "--codegen"));
        if ((is_codegen || g_str_equal(*words, "-D") || g_str_equal(*words, "-U")) && words[1]) {
            g_ptr_array_add(flags,
                            arena_printf(arena, "%s%s", is_codegen ? "-C" : *words, words[1]));
            words++;
            continue;
        }
        const char *separators = g_str_has_prefix(*words, "-Wp,") ? "," : "";
        for (char *rest = *words; rest != NULL;) {
            g_ptr_array_add(flags, strsep(&rest, separators));
        }
    }
    return flags;
}

/* What it compiles: "-" for stdin. NULL if it makes no code of the program's, as with a query, a
 * build script of Cargo's, or a test that CMake or Meson makes of the compiler. Nor do Go's calls
 * count, which depend on what its cache holds. */
static char *find_source(char **words, Language language)
{
    g_autofree char *line = g_strjoinv("\n", words);
    if (text_matches("(?m)\\A.*/(CMakeFiles|meson-private)(/|$)|^(-E|-fsyntax-only|proc-macro|"
                     "build_script_\\w+|--print.*)$|/go-build",
                     line)) {
        return NULL;
    }
    return text_find(
        language == LANGUAGE_RUST
            ? "(?m)\\n([^-\\n].*\\.rs)$"
            : "(?m)(?<!\\n-o|\\n-include)\\n([^-\\n].*\\.(?:c|cc|cpp|cxx|c\\+\\+|C|ii?|"
              "mm?)|-)$",
        line);
}

/* Sources that are gone after the build were mostly a configure script's tests. */
static void read_compilation(const Review *review, const char *note, GArray *lasting, GArray *gone)
{
    Arena *arena = review->attempt->arena;
    char **words = (char **)read_note(arena, note)->pdata;
    if (words[0] == NULL || words[1] == NULL) {
        return;
    }
    const Language language = g_str_equal(words[1], "rustc") ? LANGUAGE_RUST : LANGUAGE_C;
    g_autofree char *source = find_source(words, language);
    if (source == NULL || !g_path_is_absolute(words[0])) {
        return;
    }
    const char *path = arena_keep(arena, g_canonicalize_filename(source, words[0]), g_free);
    const char *inside = strstr(path, WORK_TREE_SUFFIX "/");
    path = inside != NULL ? inside + strlen(WORK_TREE_SUFFIX "/") : path;
    g_autofree char *place = g_canonicalize_filename(path, review->attempt->work->tree);
    g_autoptr(GBytes) content = review_read(place);
    const GPtrArray *flags = normalize(arena, words + 2, language);
    const Compilation compilation = {
        language, path,
        .has_main = content != NULL &&
                    text_matches("\\b(int|fn)\\s+main\\s*\\(", g_bytes_get_data(content, NULL)),
        .stances =
            safeguards_read(review->safeguards, language, (const char *const *)flags->pdata)};
    g_array_append_val(content != NULL || language == LANGUAGE_RUST ? lasting : gone, compilation);
}

/* The folder above; NULL above the top, which is "". */
static const char *parent_of(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/') ?: path;
    return *path != '\0' ? arena_printf(arena, "%.*s", (int)(slash - path), path) : NULL;
}

static void add_to_ranges(Arena *arena, Commands *commands, const Compilation *compilation)
{
    GHashTable *ranges = commands->ranges[compilation->language];
    const Stances *own = &compilation->stances;
    for (const char *path = compilation->path; path != NULL; path = parent_of(arena, path)) {
        Range *range = g_hash_table_lookup(ranges, path) ?: arena_value(arena, Range, {*own, *own});
        g_hash_table_insert(ranges, (char *)path, range);
        for (size_t i = 0; i < SAFEGUARD_COUNT; i++) {
            if (own->to[i].level < range->least.to[i].level) {
                range->least.to[i] = own->to[i];
            } else if (own->to[i].level > range->most.to[i].level) {
                range->most.to[i] = own->to[i];
            }
        }
    }
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const Compilation *)a)->path, ((const Compilation *)b)->path);
}

Commands *commands_record(const Review *review, const Pb__Source *source, GError **error)
{
    if (!build(review->attempt, source, error)) {
        return NULL;
    }
    Arena *arena = review->attempt->arena;
    const char *stage = review->attempt->work->stage;
    GArray *lasting = arena_vector(arena, sizeof(Compilation));
    GArray *gone = arena_vector(arena, sizeof(Compilation));
    g_autoptr(GPtrArray) names = tree_list(stage);
    for (guint i = 0; i < names->len; i++) {
        if (strstr(names->pdata[i], NOTES_FOLDER "/") != NULL) {
            read_compilation(review, arena_path(arena, stage, names->pdata[i]), lasting, gone);
        }
    }
    Commands *commands =
        arena_value(arena, Commands, {.compilations = lasting->len > 0 ? lasting : gone});
    g_array_sort(commands->compilations, by_path);
    for (Language language = 0; language < LANGUAGE_COUNT; language++) {
        commands->ranges[language] = arena_table(arena, g_str_hash, g_str_equal);
    }
    for (guint i = 0; i < commands->compilations->len; i++) {
        add_to_ranges(arena, commands, &g_array_index(commands->compilations, Compilation, i));
    }
    return commands;
}

static const Range *range_of(const Commands *commands, const Compilation *compilation)
{
    return g_hash_table_lookup(commands->ranges[compilation->language], compilation->path);
}

static bool has_all_sources(const Commands *commands, const Commands *of)
{
    for (guint i = 0; i < of->compilations->len; i++) {
        if (range_of(commands, &g_array_index(of->compilations, Compilation, i)) == NULL) {
            return false;
        }
    }
    return true;
}

/* A new source must be no weaker than the weakest of its nearest neighbors. */
static const Stances *neighbors_least(Arena *arena, const Commands *before,
                                      const Compilation *added)
{
    static const Stances usual = {0};
    for (const char *path = added->path; path != NULL; path = parent_of(arena, path)) {
        const Range *range = g_hash_table_lookup(before->ranges[added->language], path);
        if (range != NULL) {
            return &range->least;
        }
    }
    return &usual;
}

bool commands_compare(const Review *review, const Commands *before, const Commands *after)
{
    /* Then a new source with a `main` is another program, such as one that generates a table. */
    const bool only_adds = before->compilations->len > 0 && has_all_sources(after, before);
    for (guint i = 0; i < after->compilations->len; i++) {
        const Compilation *compilation = &g_array_index(after->compilations, Compilation, i);
        const Range *was = range_of(before, compilation);
        const Range *is = range_of(after, compilation);
        if (was != NULL) {
            review_note_falls(review, compilation->path, &was->least, &is->least);
            review_note_falls(review, compilation->path, &was->most, &is->most);
        } else if (!(only_adds && compilation->has_main)) {
            review_note_falls(review, compilation->path,
                              neighbors_least(review->attempt->arena, before, compilation),
                              &is->least);
        }
    }
    return after->compilations->len > 0 || before->compilations->len == 0;
}
