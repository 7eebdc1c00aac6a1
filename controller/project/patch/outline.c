#include "project/patch/outline.h"

#include "base/log.h"
#include "base/process.h"
#include "base/text/text.h"

#include <stdlib.h>
#include <string.h>

/* A line of ctags's output has these, with tabs between. */
#define TAG_FORMAT "--_xformat=%l\t%K\t%n\t%{end}\t%{scopeKind}\t%{scope}\t%N"
enum {
    LANGUAGE,
    KIND,
    LINE,
    END,
    SCOPE_KIND,
    SCOPE,
    NAME,
    FIELD_COUNT
};

#define MORE_SUFFIXES "--langmap=C++:+.ipp.tcc,JavaScript:+.cjs,TypeScript:+.tsx.mts.cts"

typedef struct {
    char **text;
    unsigned count;
} Lines;

static const char *line_at(Lines lines, unsigned number)
{
    return lines.text[number - 1];
}

static bool is_function(char *const *tag, const char *line)
{
    if (g_str_has_prefix(tag[NAME], "__anon") || g_str_has_prefix(tag[NAME], "AnonymousFunction")) {
        return false;
    }
    /* ctags takes `const f = () => ...` for a constant. */
    if (g_str_has_suffix(tag[LANGUAGE], "Script") && text_matches("=>|\\bfunction\\b", line)) {
        return !g_str_equal(tag[KIND], "class");
    }
    return g_strv_contains(ARGV("function", "func", "method", "generator", "getter", "setter",
                                "subroutine", "singletonMethod"),
                           tag[KIND]) ||
           (g_str_equal(tag[KIND], "member") && g_str_equal(tag[LANGUAGE], "Python"));
}

static char *name_of(char *const *tag)
{
    GString *name = g_string_new(tag[NAME]);
    if (text_matches("^operator \\W", name->str)) {
        g_string_replace(name, " ", "", 0);
    }
    const char *outer = g_strrstr(tag[SCOPE], "::");
    const char *class = outer != NULL ? outer + strlen("::") : tag[SCOPE];
    if (g_str_equal(tag[LANGUAGE], "C++") && text_matches("^(class|struct)$", tag[SCOPE_KIND]) &&
        !g_str_has_prefix(class, "__anon")) {
        g_string_prepend(g_string_prepend(name, "::"), class);
    }
    return g_string_free(name, FALSE);
}

static size_t indent_of(const char *line)
{
    return strspn(line, " \t");
}

/* ctags gives the line of the name. A type, a template or an annotation may stand above it. */
static unsigned find_start(Lines lines, unsigned named)
{
    unsigned first = named;
    while (first > 1 && indent_of(line_at(lines, first - 1)) == indent_of(line_at(lines, named)) &&
           text_matches("^\\s*(@\\w|(template\\b|__attribute__)[^;{}]*$|"
                        "(?!end\\b)\\w[\\w\\s:<>,*&]*[\\w>*&]\\s*$)",
                        line_at(lines, first - 1))) {
        first--;
    }
    return first;
}

/* For some languages, such as Rust and JavaScript, ctags gives no end. Indentation then does. */
static unsigned find_end(Lines lines, unsigned named)
{
    const size_t indent = indent_of(line_at(lines, named));
    unsigned last = named;
    for (unsigned number = named + 1; number <= lines.count; number++) {
        const char *line = line_at(lines, number);
        const char *code = line + indent_of(line);
        if (*code == '\0' || *code == '\r') {
            continue;
        }
        if (indent_of(line) <= indent && !text_matches("^([){]|where\\b)", code)) {
            return indent_of(line) == indent && text_matches("^(}|end\\b)", code) ? number : last;
        }
        last = number;
    }
    return last;
}

typedef void AddTag(GArray *found, char *const *tag, Lines lines, unsigned named);

static void add_type(GArray *types, char *const *tag, Lines lines, unsigned named)
{
    OutlineFunction type = {NULL, named, strtoul(tag[END], NULL, 10)};
    if (g_strv_contains(ARGV("struct", "union", "class"), tag[KIND])) {
        type.last_line = type.last_line >= named ? type.last_line : find_end(lines, named);
        type.name = g_strdup(tag[NAME]);
    }
    /* As in `typedef struct {...} name;`. */
    for (guint i = 0; g_str_equal(tag[KIND], "typedef") && !type.name && i < types->len; i++) {
        if (g_array_index(types, OutlineFunction, i).last_line == named) {
            type = g_array_index(types, OutlineFunction, i);
            type.name = g_strdup(tag[NAME]);
        }
    }
    g_array_append_vals(types, &type, type.name != NULL);
}

static void add_function(GArray *functions, char *const *tag, Lines lines, unsigned named)
{
    if (is_function(tag, line_at(lines, named))) {
        const unsigned end = strtoul(tag[END], NULL, 10);
        const OutlineFunction function = {name_of(tag), find_start(lines, named),
                                          end >= named ? end : find_end(lines, named)};
        g_array_append_val(functions, function);
    }
}

/* ctags reads only files, so it gets a copy under a harmless name with the same suffix. */
static char *list_tags(const char *path, const char *source, size_t length, GError **error)
{
    g_autoptr(Scratch) folder = scratch_new(g_get_tmp_dir(), error);
    g_autofree char *suffix = text_find("(\\.[\\w+]{1,9})\\z", path);
    g_autofree char *copy = g_strdup_printf("%s/source%s", folder ?: "", suffix ?: "");
    if (folder == NULL || !g_file_set_contents_full(copy, source, (gssize)length,
                                                    G_FILE_SET_CONTENTS_NONE, 0600, error)) {
        return NULL;
    }
    return process_text(
        &(Process){.argv = ARGV(spawn_tool("ctags", NULL), "--quiet", "--options=NONE",
                                MORE_SUFFIXES, "--sort=no", "-x", TAG_FORMAT, copy)},
        error);
}

static void function_clear(void *function)
{
    g_free(((OutlineFunction *)function)->name);
}

static int by_first_line(const void *left, const void *right)
{
    const OutlineFunction *a = left;
    const OutlineFunction *b = right;
    return (a->first_line > b->first_line) - (a->first_line < b->first_line);
}

static GArray *outline(const char *path, const char *source, size_t length, AddTag *add)
{
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(OutlineFunction));
    g_array_set_clear_func(functions, function_clear);
    g_autoptr(GError) error = NULL;
    g_autofree char *tags = list_tags(path, source, length, &error);
    if (tags == NULL) {
        log_warning("cannot find the functions in %s, which takes universal-ctags: %s", path,
                    error->message);
        return functions;
    }
    g_autofree char *text = g_strndup(source, length);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_auto(GStrv) records = g_strsplit(tags, "\n", -1);
    const Lines numbered = {lines, g_strv_length(lines)};
    for (char **record = records; *record != NULL; record++) {
        g_auto(GStrv) tag = g_strsplit(*record, "\t", FIELD_COUNT);
        const unsigned named = g_strv_length(tag) == FIELD_COUNT ? strtoul(tag[LINE], NULL, 10) : 0;
        if (named > 0 && named <= numbered.count) {
            add(functions, tag, numbered, named);
        }
    }
    g_array_sort(functions, by_first_line);
    return functions;
}

GArray *outline_functions(const char *path, const char *source, size_t length)
{
    return outline(path, source, length, add_function);
}

GArray *outline_types(const char *path, const char *source, size_t length)
{
    return outline(path, source, length, add_type);
}
