#include "tasks/sanitize/coverage.h"

#include "base/embedded.h"
#include "base/json.h"
#include "tasks/sanitize/environment.h"
#include "workspace/folder_copy.h"

#include <string.h>

#define NOTES ".gcno"
#define COUNTS ".gcda"

extern const EmbeddedFile tasks_files[];

typedef enum {
    LINE_WITHOUT_CODE,
    LINE_UNEXECUTED,
    LINE_EXECUTED,
} LineState;

struct Coverage {
    const Attempt *attempt;
    const Patch *patch;
    const char *notes;   /* a folder */
    const char *command; /* which writes the file "counts" on the stage */
    GHashTable *states;  /* "FILE:LINE" of each changed line -> its LineState * */
    bool has_counts;     /* the benchmark has, for some line of the project */
};

static char *key_of(SourceLine line)
{
    return g_strdup_printf("%s:%u", line.file, line.number);
}

Coverage *coverage_new(const Attempt *attempt, const Patch *patch)
{
    Arena *arena = attempt->arena;
    const GArray *lines = patch_lines(patch, AFTER);
    GHashTable *states = arena_table(arena, g_str_hash, g_str_equal);
    LineState *all = arena_array(arena, LineState, lines->len);
    for (guint i = 0; i < lines->len; i++) {
        g_hash_table_insert(states,
                            arena_keep(arena, key_of(g_array_index(lines, SourceLine, i)), g_free),
                            &all[i]);
    }
    return arena_value(
        arena, Coverage,
        {attempt, patch, arena_path(arena, attempt->work->tmp, "notes"), .states = states});
}

/* A file is compiled anew whenever it changes, so what earlier patches counted does no harm. */
const char *coverage_flags(const Coverage *coverage)
{
    const GArray *lines = patch_lines(coverage->patch, AFTER);
    GString *flags = arena_string(coverage->attempt->arena);
    g_string_append(flags, "-fprofile-arcs -ftest-coverage -fprofile-update=atomic "
                           "-fprofile-filter-files=^$");
    const char *last = NULL;
    for (guint i = 0; i < lines->len; i++) {
        const char *file = g_array_index(lines, SourceLine, i).file;
        if (g_strcmp0(file, last) != 0) {
            g_autofree char *name = g_path_get_basename(file);
            g_string_append_printf(
                flags, ";%s$", g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_", '.'));
        }
        last = file;
    }
    return flags->str;
}

static bool copy_file(const char *from, const char *to, const char *name, GError **error)
{
    g_autofree char *original = g_build_filename(from, name, NULL);
    g_autofree char *copy = g_build_filename(to, name, NULL);
    g_autofree char *parent = g_path_get_dirname(copy);
    return files_make_folder(parent, 0755, error) &&
           folder_copy(original, copy, (CopyOptions){0}, error);
}

bool coverage_begin(Coverage *coverage, const Symbols *symbols, GError **error)
{
    Arena *arena = coverage->attempt->arena;
    const char *tree = coverage->attempt->work->tree;
    const bool is_clang = symbols->clang_version > 0;
    const char *compiler = symbols->is_go      ? "go"
                           : symbols->has_rust ? "rustc"
                           : is_clang          ? "clang"
                                               : "gcc";
    g_autofree char *folder = g_shell_quote(coverage->attempt->config->folder);
    coverage->command =
        arena_printf(arena, "sh ../counts.sh %s %u %s >../counts", compiler,
                     is_clang ? symbols->clang_version : symbols->gcc_version, folder);
    g_autoptr(GPtrArray) names = tree_list(tree);
    bool done = files_make_folder(coverage->notes, 0755, error);
    for (guint i = 0; done && i < names->len; i++) {
        if (g_str_has_suffix(names->pdata[i], NOTES)) {
            done = copy_file(tree, coverage->notes, names->pdata[i], error);
        } else if (g_str_has_suffix(names->pdata[i], COUNTS)) {
            done = files_remove(arena_path(arena, tree, names->pdata[i]), error);
        }
    }
    return done;
}

static void add_count(Coverage *coverage, SourceLine line, bool has_run)
{
    g_autofree char *key = line.file != NULL ? key_of(line) : NULL;
    LineState *state = key != NULL ? g_hash_table_lookup(coverage->states, key) : NULL;
    coverage->has_counts |= key != NULL;
    if (state != NULL) {
        *state = MAX(*state, has_run ? LINE_EXECUTED : LINE_UNEXECUTED);
    }
}

static void read_json(Coverage *coverage, const char *text)
{
    g_autoptr(json_t) document = json_loads(text, 0, NULL);
    const json_t *files = json_object_get(document, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *entry = json_array_get(files, i);
        const json_t *lines = json_object_get(entry, "lines");
        const char *file =
            patch_find_file(coverage->patch, AFTER, json_get_text(entry, "file") ?: "/");
        for (size_t j = 0; j < json_array_size(lines); j++) {
            const json_t *line = json_array_get(lines, j);
            const json_int_t number = json_integer_value(json_object_get(line, "line_number"));
            add_count(coverage, (SourceLine){file, (unsigned)number},
                      json_number_value(json_object_get(line, "count")) != 0);
        }
    }
}

static void read_counts(Coverage *coverage, char *text)
{
    const char *file = NULL;
    while (text != NULL) {
        char *line = strsep(&text, "\n");
        if (*line == '{') {
            read_json(coverage, line);
        } else if (g_str_has_prefix(line, "file:")) {
            file = patch_find_file(coverage->patch, AFTER, line + strlen("file:"));
        } else if (g_str_has_prefix(line, "lcount:")) {
            const guint64 number = g_ascii_strtoull(line + strlen("lcount:"), &line, 10);
            add_count(coverage, (SourceLine){file, (unsigned)number}, !g_str_equal(line, ",0"));
        }
    }
}

bool coverage_collect(Coverage *coverage, bool is_run_folder, GError **error)
{
    const Attempt *attempt = coverage->attempt;
    const WorkFolder *work = attempt->work;
    const Job job = {.line = coverage->command,
                     .folder = work->tree,
                     .env = attempt->env,
                     .timeout_ns = attempt->config->build->timeout_ns};
    const char *script = embedded_text(tasks_files, "sanitize/counts.sh");
    const char *script_path = arena_path(attempt->arena, work->stage, "counts.sh");
    g_auto(JobResult) result = {0};
    if (!g_file_set_contents_full(script_path, script, -1, G_FILE_SET_CONTENTS_NONE, 0644, error) ||
        (is_run_folder &&
         !folder_copy(coverage->notes, work->tree, (CopyOptions){.overlay = true}, error)) ||
        !attempt_run(attempt, job, &result, error)) {
        return false;
    }
    g_autofree char *path = g_build_filename(work->stage, "counts", NULL);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    const bool had_counts = coverage->has_counts;
    read_counts(coverage, text);
    coverage->has_counts = is_run_folder ? coverage->has_counts : had_counts;
    return files_remove(path, error) && files_remove(environment_counters(attempt), error);
}

/* A range goes on over lines without code. */
GPtrArray *coverage_unexecuted(const Coverage *coverage)
{
    Arena *arena = coverage->attempt->arena;
    const GArray *lines = patch_lines(coverage->patch, AFTER);
    GPtrArray *ranges = arena_list(arena);
    SourceLine start = {0};
    for (guint i = 0, previous = 0; i < lines->len; i++) {
        const SourceLine line = g_array_index(lines, SourceLine, i);
        g_autofree char *key = key_of(line);
        const LineState state = *(LineState *)g_hash_table_lookup(coverage->states, key);
        if (state == LINE_EXECUTED || line.number != previous + 1 ||
            g_strcmp0(line.file, start.file) != 0) {
            start.file = NULL;
        }
        if (state == LINE_UNEXECUTED && start.file == NULL) {
            start = line;
            g_ptr_array_add(ranges, arena_text(arena, key));
        } else if (state == LINE_UNEXECUTED) {
            ranges->pdata[ranges->len - 1] =
                arena_printf(arena, "%s:%u-%u", line.file, start.number, line.number);
        }
        previous = line.number;
    }
    return coverage->has_counts ? ranges : NULL;
}
