/* go test -bench. Of each benchmark, its ns/op. */
#include "run/benchmark/presets/report.h"

#include "base/text/text.h"

/* A package, a name, or figures. What a benchmark prints itself comes between the last two. */
static const char PIECE[] = "^pkg: (\\S+)|^(Benchmark[^a-z\\s]?\\S*)(?=\\s)|"
                            "(?:^|(?<=\\s))(\\d+)[ \\t]+(?:\\S+ \\S+[ \\t]+)*?" NUMBER " ns/op.*";

/* The length of the "-8" that ends every name, and only tells the host's number of CPUs. */
static size_t shared_suffix(const GArray *figures)
{
    g_autofree char *suffix =
        figures->len > 0 ? text_find("(-\\d+)$", g_array_index(figures, Figure, 0).name) : NULL;
    for (guint i = 0; suffix != NULL && i < figures->len; i++) {
        if (!g_str_has_suffix(g_array_index(figures, Figure, i).name, suffix)) {
            return 0;
        }
    }
    return suffix != NULL ? strlen(suffix) : 0;
}

static void read_output(Report *report, const char *output)
{
    Arena *arena = report_arena(report);
    GArray *figures = arena_vector(arena, sizeof(Figure));
    GHashTable *packages = arena_table(arena, g_str_hash, g_str_equal); /* by name: the first */
    char *package = "";
    char *name = NULL;
    FOR_EACH_MATCH (found, report, PIECE, output) {
        if (*found[1] != '\0') {
            package = found[1];
        } else if (*found[2] != '\0') {
            name = found[2];
        } else if (name != NULL) {
            char *first = g_hash_table_lookup(packages, name) ?: package;
            g_hash_table_insert(packages, name, first);
            const Figure figure = {
                g_str_equal(first, package) ? name : arena_printf(arena, "%s.%s", package, name),
                found[4], "ns/op", .line = arena_printf(arena, "%s %s", name, found[0]),
                .iterations = g_ascii_strtod(found[3], NULL)};
            g_array_append_val(figures, figure);
        }
    }
    const size_t suffix = shared_suffix(figures);
    for (guint i = 0; i < figures->len; i++) {
        Figure figure = g_array_index(figures, Figure, i);
        figure.name = arena_printf(arena, "%.*s", (int)(strlen(figure.name) - suffix), figure.name);
        report_add(report, figure);
    }
}

/* Each level of a name is matched by itself. */
static char *name_pattern(const char *name)
{
    g_autofree char *plain = text_find("(Benchmark.*?)(?:-\\d+)?$", name);
    g_autofree char *escaped = g_regex_escape_string(plain ?: name, -1);
    GString *pattern = g_string_new(escaped);
    g_string_replace(pattern, "/", "$/^", 0);
    g_string_append(g_string_prepend_c(pattern, '^'), "(-[0-9]+)?$");
    return g_string_free(pattern, FALSE);
}

static char *filter(const GPtrArray *names)
{
    return filter_join("-test.run '^$' -test.bench ", names, name_pattern, "|");
}

const Preset go_preset = {
    .name = "go",
    .is_suite = true,
    .read = read_output,
    .advice = "pass `-bench .` to go test, or `-test.bench .` to a test binary",
    .failure = "--- FAIL: |^FAIL\\b|^panic: ",
    .filter = filter,
    .filter_place = " --?(?:test\\.)?bench[= ]+" ARGUMENT,
    .old_filter = " --?(?:test\\.)?run[= ]+" ARGUMENT,
    .definition = FILE_WITH("\\*testing\\.B\\b") "|" PRINTING("ns/op"),
};
