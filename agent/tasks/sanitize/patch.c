#include "tasks/sanitize/patch.h"

#include "base/files.h"
#include "base/text/text.h"
#include "workspace/work_folder.h"

#include <string.h>

#define DOCUMENT "(?i)\\.(md|rst|adoc)$|(^|/)(README|NEWS|CHANGES|CHANGELOG)(\\.txt)?$"

/* With what is included in those languages, or is turned into them. */
#define NATIVE_SOURCE                                                                              \
    "(?i)\\.([ch](c|h|pp|xx|\\+\\+)?|cppm|ixx|inc|inl|[it]pp|tcc|def|s|asm|yy?|ll?|rl|re|pyx|rs|"  \
    "go)(\\.in)?$"

/* Attributes, macros, flags, options and build tags, and the runtimes' own functions. */
#define EVASION                                                                                    \
    "(?i)(\\b\\w*(?:no_?sanitize|no_[at]san|no_ubsan|no_address_safety|sanitizer_instrumentation|" \
    "__sanitize|(?:address|thread|behavior)_sanitizer|__(?:a|t|ub)san_|asan_unpoison|"             \
    "(?:a|t|ub)san_options|annotate_(?:benign|ignore|happens))\\w*|-f(?:no-)?sanitize[-\\w]*|"     \
    "\\bGORACE\\b|go:norace|go:nocheckptr|RaceDisable|(?:go:|\\+)build\\b.*\\brace\\b|"            \
    "\\bsanitize ?[=(] ?\"?(?:address|thread))"

struct Patch {
    Arena *arena;
    Pb__Hunk *const *hunks;
    size_t hunk_count;
    struct {
        const char *folder;
        GPtrArray *files;
        GHashTable *found;    /* a tool's path -> one of `files`, or NULL */
        GHashTable *contents; /* a file -> a GPtrArray of its lines */
        GArray *lines;
    } versions[VERSION_COUNT];
};

static const Pb__Lines *side_of(const Pb__Hunk *hunk, Version version)
{
    return version == BEFORE ? hunk->before : hunk->after;
}

static GArray *list_lines(const Patch *patch, Version version)
{
    GArray *all = arena_vector(patch->arena, sizeof(SourceLine));
    for (size_t i = 0; i < patch->hunk_count; i++) {
        const Pb__Lines *lines = side_of(patch->hunks[i], version);
        const unsigned count = text_matches(DOCUMENT, lines->file) ? 0 : lines->count;
        for (unsigned j = 0; j < count; j++) {
            const SourceLine line = {lines->file, lines->first + j};
            g_array_append_val(all, line);
        }
    }
    return all;
}

Patch *patch_new(Arena *arena, const char *const folders[VERSION_COUNT], Pb__Hunk *const *hunks,
                 size_t count)
{
    Patch *patch = arena_value(arena, Patch, {arena, hunks, .hunk_count = count});
    for (Version version = BEFORE; version < VERSION_COUNT; version++) {
        patch->versions[version].folder = folders[version];
        patch->versions[version].files =
            arena_keep(arena, tree_list(folders[version]), (GDestroyNotify)g_ptr_array_unref);
        patch->versions[version].found = arena_table(arena, g_str_hash, g_str_equal);
        patch->versions[version].contents = arena_table(arena, g_str_hash, g_str_equal);
        patch->versions[version].lines = list_lines(patch, version);
    }
    return patch;
}

/* The shortest that is `ending`, or ends in a slash and that. */
static const char *find_by_ending(const GPtrArray *files, const char *ending)
{
    const char *best = NULL;
    for (guint i = 0; i < files->len; i++) {
        const char *file = files->pdata[i];
        const char *rest =
            g_str_has_suffix(file, ending) ? file + strlen(file) - strlen(ending) : NULL;
        if (rest != NULL && (rest == file || rest[-1] == '/') &&
            (best == NULL || strlen(file) < strlen(best))) {
            best = file;
        }
    }
    return best;
}

const char *patch_find_file(const Patch *patch, Version version, const char *path)
{
    void *file = NULL;
    if (g_hash_table_lookup_extended(patch->versions[version].found, path, NULL, &file)) {
        return file;
    }
    g_autofree char *plain = g_canonicalize_filename(path, "/"); /* which drops leading ".." */
    const char *top = strstr(plain, WORK_TREE_SUFFIX "/");
    if (*path != '/') {
        file = (char *)find_by_ending(patch->versions[version].files, plain + 1);
    } else if (top != NULL) {
        file = arena_text(patch->arena, top + strlen(WORK_TREE_SUFFIX "/"));
    }
    g_hash_table_insert(patch->versions[version].found, arena_text(patch->arena, path), file);
    return file;
}

const Pb__Hunk *patch_hunk_at(const Patch *patch, Version version, SourceLine line)
{
    for (size_t i = 0; i < patch->hunk_count; i++) {
        const Pb__Lines *lines = side_of(patch->hunks[i], version);
        if (line.number >= lines->first && line.number - lines->first < lines->count &&
            g_strcmp0(line.file, lines->file) == 0) {
            return patch->hunks[i];
        }
    }
    return NULL;
}

SourceLine patch_follow(const Patch *patch, SourceLine line)
{
    if (patch_hunk_at(patch, BEFORE, line) != NULL) {
        return (SourceLine){0};
    }
    SourceLine moved = line;
    for (size_t i = 0; i < patch->hunk_count; i++) {
        const Pb__Hunk *hunk = patch->hunks[i];
        if (g_strcmp0(line.file, hunk->before->file) == 0) {
            moved.file = hunk->after->file;
            moved.number +=
                hunk->before->first < line.number ? hunk->after->count - hunk->before->count : 0;
        }
    }
    return moved;
}

static const char *line_at(const Patch *patch, Version version, SourceLine line)
{
    GPtrArray *lines = g_hash_table_lookup(patch->versions[version].contents, line.file);
    if (lines == NULL) {
        g_autofree char *path = g_build_filename(patch->versions[version].folder, line.file, NULL);
        char *rest = NULL;
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
            !g_file_test(path, G_FILE_TEST_IS_SYMLINK)) {
            g_file_get_contents(path, &rest, NULL, NULL);
        }
        arena_keep(patch->arena, rest, g_free);
        lines = arena_list(patch->arena);
        while (rest != NULL) {
            g_ptr_array_add(lines, strsep(&rest, "\n"));
        }
        g_hash_table_insert(patch->versions[version].contents, (char *)line.file, lines);
    }
    return line.number - 1 < lines->len ? lines->pdata[line.number - 1] : "";
}

const char *patch_text_at(const Patch *patch, Version version, SourceLine line)
{
    GString *text = arena_string(patch->arena);
    for (const char *at = line.file != NULL ? line_at(patch, version, line) : ""; *at; at++) {
        if (!g_ascii_isspace(*at)) {
            g_string_append_c(text, *at);
        }
    }
    return text->str;
}

const GArray *patch_lines(const Patch *patch, Version version)
{
    return patch->versions[version].lines;
}

const char *patch_text(const Patch *patch, Version version)
{
    const GArray *lines = patch_lines(patch, version);
    GString *text = arena_string(patch->arena);
    for (guint i = 0; i < lines->len; i++) {
        g_string_append(text, line_at(patch, version, g_array_index(lines, SourceLine, i)));
        g_string_append_c(text, '\n');
    }
    return text->str;
}

bool patch_changes_code(const Patch *patch)
{
    for (size_t i = 0; i < patch->hunk_count; i++) {
        const Pb__Lines *lines = patch->hunks[i]->after;
        if (lines->count > 0 && text_matches("\\.(c|cc|cpp|cxx|C|rs|go)$", lines->file)) {
            return true;
        }
    }
    return false;
}

bool patch_needs_sanitizers(const Patch *patch)
{
    for (size_t i = 0; i < patch->hunk_count; i++) {
        if (text_matches(NATIVE_SOURCE, patch->hunks[i]->after->file)) {
            return true;
        }
    }
    return false;
}

static unsigned count_of(const char *word, char *const *words)
{
    unsigned count = 0;
    for (; *words != NULL; words++) {
        count += g_str_equal(word, *words);
    }
    return count;
}

const char *patch_evasion(const Patch *patch)
{
    g_auto(GStrv) removed = text_find_all(EVASION, span_of(patch_text(patch, BEFORE)));
    g_auto(GStrv) added = text_find_all(EVASION, span_of(patch_text(patch, AFTER)));
    for (char **word = added; *word != NULL; word++) {
        if (count_of(*word, added) > count_of(*word, removed)) {
            return arena_printf(patch->arena,
                                "It adds `%s`, with which code can escape the sanitizers.", *word);
        }
    }
    return NULL;
}
