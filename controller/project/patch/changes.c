#include "project/patch/changes.h"

#include "base/text/text.h"
#include "project/patch/outline.h"

#include <string.h>

#define COMPILED_SUFFIX "\\.(c|h|cc|hh|cpp|hpp|cxx|hxx|C|H|inl|ipp|tcc|cu|cuh|m|mm|rs|go|zig)$"
#define SCRIPT_SUFFIX "\\.(py|[cm]?[jt]s|rb|p[lm]|lua|php|tcl|awk|R|jl|(ba|z)?sh)$"

bool changes_is_code(const char *path)
{
    return text_matches(COMPILED_SUFFIX, path);
}

bool changes_is_script(const char *path)
{
    return text_matches(SCRIPT_SUFFIX, path);
}

bool changes_has_functions(const char *path)
{
    return changes_is_code(path) || changes_is_script(path) ||
           text_matches("\\.(java|kt|[jt]sx)$", path);
}

bool changes_reach_runs(const char *const *paths)
{
    static const char *const inert =
        "\\.(s|S|asm|mk|cmake|am|ac|ninja|md|rst|adoc)$|(^|/)(GNUmakefile|[Mm]akefile|"
        "CMakeLists\\.txt|meson\\.build|Cargo\\.(toml|lock)|go\\.(mod|sum)|\\.gitignore|"
        "perfctl\\.tuning\\.yaml|"
        "\\.clang-format|(README|LICENSE|COPYING|NEWS|CHANGELOG|CHANGES|AUTHORS|TODO)[^/]*)$";
    for (; *paths != NULL; paths++) {
        if (!changes_is_code(*paths) && !text_matches(inert, *paths)) {
            return true;
        }
    }
    return false;
}

/* A hunk with no old lines adds its text after `first`. */
static bool hunk_touches(const OutlineFunction *function, unsigned first, unsigned count)
{
    return count == 0 ? function->first_line <= first && first < function->last_line
                      : function->first_line < first + count && first <= function->last_line;
}

static void add_touched(GPtrArray *names, const GArray *functions, GBytes *diff)
{
    g_auto(GStrv) ranges =
        text_find_all("(?m)^@@ -(\\d+(?:,\\d+)?) ", span_of(g_bytes_get_data(diff, NULL)));
    for (char **range = ranges; *range != NULL; range++) {
        char *rest = NULL;
        const unsigned first = (unsigned)g_ascii_strtoull(*range, &rest, 10);
        const unsigned count = *rest == ',' ? (unsigned)g_ascii_strtoull(rest + 1, NULL, 10) : 1;
        for (guint i = 0; i < functions->len; i++) {
            const OutlineFunction *function = &g_array_index(functions, OutlineFunction, i);
            if (hunk_touches(function, first, count) &&
                !g_ptr_array_find_with_equal_func(names, function->name, g_str_equal, NULL)) {
                g_ptr_array_add(names, g_strdup(function->name));
            }
        }
    }
}

static bool add_file(GPtrArray *names, const Mirror *mirror, const char *from, const char *to,
                     const char *old_path, const char *new_path, GError **error)
{
    g_autoptr(GBytes) source = NULL;
    if (!git_read_file(mirror->git, from, old_path, &source, error)) {
        return false;
    }
    if (source == NULL) {
        return true; /* a new file, whose functions no profile has seen */
    }
    g_autoptr(GBytes) diff = git_output(
        mirror->git,
        ARGV("diff-tree", "--find-renames", "--unified=0", from, to, "--", old_path, new_path),
        NULL, error);
    if (diff == NULL) {
        return false;
    }
    g_autoptr(GArray) functions =
        outline_functions(old_path, g_bytes_get_data(source, NULL), g_bytes_get_size(source));
    add_touched(names, functions, diff);
    return true;
}

GStrv changes_functions(const Mirror *mirror, const char *from, const char *to, GError **error)
{
    g_auto(GStrv) records = git_records(
        mirror->git, ARGV("diff-tree", "-r", "-z", "--find-renames", "--name-status", from, to),
        NULL, error);
    if (records == NULL) {
        return NULL;
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    /* STATUS, PATH; or for a rename STATUS, OLD, NEW */
    for (char **record = records; *record != NULL;) {
        const int paths = **record == 'R' ? 2 : 1;
        if (changes_has_functions(record[1]) &&
            !add_file(names, mirror, from, to, record[1], record[paths], error)) {
            return NULL;
        }
        record += 1 + paths;
    }
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(g_steal_pointer(&names), FALSE);
}
