#include "workspace/outputs.h"

#include "base/files.h"
#include "base/text/text.h"
#include "profile/elf_file.h"
#include "workspace/folder_copy.h"
#include "workspace/paths.h"

#include <fnmatch.h>
#include <glob.h>
#include <sodium.h>
#include <string.h>
#include <unistd.h>

enum {
    LISTED_PROGRAMS = 8,
};

typedef struct {
    const WorkFolder *work;
    const Sandbox *sandbox;
    const Pb__Config *config;
    const char *folder;
} Collection;

/* Where a path from the tree's top led for the build, whose links may leave the tree. */
static char *follow(const Collection *collection, const char *name)
{
    g_autofree char *path = g_build_filename(collection->work->tree, name, NULL);
    return sandbox_find(collection->sandbox, path) ?: g_strdup("");
}

static bool collect_entry(const Collection *collection, const char *name, GError **error);

/* A relative link within the tree stays one, and brings its target. Any other is replaced by the
 * file that it leads to. */
static bool collect_link(const Collection *collection, const char *name, const char *path,
                         const char *copy, GError **error)
{
    g_autofree char *text = g_file_read_link(path, error);
    if (text == NULL) {
        return false;
    }
    const char *tree = collection->work->tree;
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *target = g_canonicalize_filename(text, parent);
    g_autofree char *real = follow(collection, name);
    bool inside = g_str_has_prefix(target, tree) && target[strlen(tree)] == '/' &&
                  g_file_test(target, G_FILE_TEST_EXISTS);
    if (g_file_test(real, G_FILE_TEST_IS_REGULAR) && (!inside || g_path_is_absolute(text))) {
        return folder_copy(real, copy, (CopyOptions){.share = real}, error);
    }
    return folder_copy(path, copy, (CopyOptions){0}, error) &&
           (!inside || collect_entry(collection, target + strlen(tree) + 1, error));
}

static bool collect_folder(const Collection *collection, const char *name, const char *path,
                           GError **error)
{
    g_auto(GStrv) children = files_list(path, error);
    for (char **child = children; child != NULL && *child != NULL; child++) {
        g_autofree char *inner = g_build_filename(name, *child, NULL);
        if (!collect_entry(collection, inner, error)) {
            return false;
        }
    }
    return children != NULL;
}

static bool collect_entry(const Collection *collection, const char *name, GError **error)
{
    g_autofree char *above = g_path_get_dirname(name);
    g_autofree char *real_above = follow(collection, above);
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *path = g_build_filename(real_above, base, NULL);
    g_autofree char *copy = g_build_filename(collection->folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(copy);
    struct stat status;
    if (lstat(copy, &status) == 0 && !S_ISDIR(status.st_mode)) {
        return true;
    }
    if (lstat(path, &status) != 0) {
        return error_set_errno(error, "cannot read %s", path);
    }
    if (S_ISDIR(status.st_mode)) {
        return files_make_folder(copy, 0755, error) &&
               collect_folder(collection, name, path, error);
    }
    return files_make_folder(parent, 0755, error) &&
           (S_ISLNK(status.st_mode) ? collect_link(collection, name, path, copy, error)
                                    : folder_copy(path, copy, (CopyOptions){.share = path}, error));
}

/* glob() knows no "**", so those patterns are tried on every file. */
static GPtrArray *match_anywhere(const char *tree, const char *pattern)
{
    g_autoptr(GString) loose = g_string_new(pattern);
    g_string_replace(loose, "**/", "*", 0);
    GPtrArray *names = tree_list(tree);
    for (unsigned i = names->len; i-- > 0;) {
        if (fnmatch(loose->str, names->pdata[i], 0) != 0) {
            g_ptr_array_remove_index_fast(names, i);
        }
    }
    return names;
}

static GPtrArray *match(const Collection *collection, const char *typed, GError **error)
{
    const char *tree = collection->work->tree;
    g_autofree char *folder = globs_escape(collection->config->folder);
    g_autofree char *pattern = config_path(&(Pb__Config){.folder = folder}, typed, error);
    if (pattern == NULL || strstr(typed, "**") != NULL) {
        return pattern != NULL ? match_anywhere(tree, pattern) : NULL;
    }
    g_autofree char *top = globs_escape(tree);
    g_autofree char *full = g_build_filename(top, pattern, NULL);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    glob_t found = {0};
    if (glob(full, GLOB_BRACE, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++) {
            g_ptr_array_add(names, g_strdup(found.gl_pathv[i] + strlen(tree) + 1));
        }
    }
    globfree(&found);
    return names;
}

static bool collect_matches(const Collection *collection, const char *typed, GError **error)
{
    g_autoptr(GPtrArray) names = match(collection, typed, error);
    for (unsigned i = 0; names != NULL && i < names->len; i++) {
        if (!collect_entry(collection, names->pdata[i], error)) {
            return false;
        }
    }
    return names != NULL || error_prefix(error, "build.outputs: ");
}

static bool is_library_name(const char *path)
{
    return g_regex_match_simple("\\.so(\\.[0-9][^/]*)?$", path, G_REGEX_RAW, 0);
}

static bool is_build_tool_litter(const char *name)
{
    return g_regex_match_simple("(^|/)(CMakeFiles|meson-private|deps|build-script-\\w+|"
                                "build_script_[-\\w]+)(/|$)",
                                name, G_REGEX_RAW, 0);
}

static bool fail_without_binary(const Collection *collection, GError **error)
{
    if (*collection->config->build->command == '\0') {
        return error_set(error, ERROR_INPUT,
                         "the commit has no %s (build.binary), and no build.command makes it",
                         collection->config->build->binary);
    }
    g_autoptr(GString) found = g_string_new(NULL);
    g_autoptr(GPtrArray) names = tree_list(collection->work->tree);
    for (unsigned i = 0, listed = 0; i < names->len && listed < LISTED_PROGRAMS; i++) {
        g_autofree char *path = g_build_filename(collection->work->tree, names->pdata[i], NULL);
        g_autoptr(ElfFile) file = access(path, X_OK) == 0 ? elf_file_open(path) : NULL;
        if (file != NULL && !is_library_name(path) && !is_build_tool_litter(names->pdata[i])) {
            g_autofree char *spelled =
                files_spell_from(collection->config->folder, names->pdata[i]);
            g_string_append_printf(found, "%s%s", listed++ > 0 ? ", " : "", spelled);
        }
    }
    return error_set(
        error, ERROR_INPUT, "the build succeeded but made no program at %s (build.binary); %s%s",
        collection->config->build->binary,
        found->len > 0 ? "it made " : "it made no program anywhere in the repository", found->str);
}

static bool collect_binary(const Collection *collection, GError **error)
{
    const char *typed = collection->config->build->binary;
    if (*typed == '\0') {
        return files_make_folder(collection->folder, 0755, error);
    }
    g_autofree char *name = config_path(collection->config, typed, error);
    if (name == NULL) {
        return error_prefix(error, "build.binary: ");
    }
    g_autofree char *path = follow(collection, name);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        return fail_without_binary(collection, error);
    }
    return collect_entry(collection, name, error);
}

GPtrArray *outputs_libraries(const char *folder)
{
    GPtrArray *names = tree_list(folder);
    for (unsigned i = names->len; i-- > 0;) {
        if (strstr(names->pdata[i], ".so") == NULL || !is_library_name(names->pdata[i])) {
            g_ptr_array_remove_index(names, i);
        }
    }
    return names;
}

static const char *find_by_base_name(const GPtrArray *paths, const char *wanted)
{
    g_autofree char *base = g_path_get_basename(wanted);
    for (unsigned i = 0; i < paths->len; i++) {
        g_autofree char *other = g_path_get_basename(paths->pdata[i]);
        if (strcmp(base, other) == 0) {
            return paths->pdata[i];
        }
    }
    return NULL;
}

static bool is_same_file(const WorkFolder *work, const char *name, const char *other)
{
    g_autofree char *first = realpath(arena_path(work->arena, work->tree, name), NULL);
    g_autofree char *second = realpath(arena_path(work->arena, work->tree, other), NULL);
    return first != NULL && g_strcmp0(first, second) == 0;
}

/* Without this, a run would fail, or quietly load the system's library of the same name. */
static bool check_needed(const Collection *collection, const GPtrArray *built, const char *user,
                         const char *needed, GError **error)
{
    const char *library = find_by_base_name(built, needed);
    g_autoptr(GPtrArray) taken = library != NULL ? outputs_libraries(collection->folder) : NULL;
    if (library == NULL || find_by_base_name(taken, needed) != NULL) {
        return true;
    }
    for (unsigned i = 0; i < taken->len; i++) {
        if (is_same_file(collection->work, library, taken->pdata[i])) {
            return collect_entry(collection, library, error); /* a link that bears the soname */
        }
    }
    g_autofree char *spelled_user = files_spell_from(collection->config->folder, user);
    g_autofree char *spelled = files_spell_from(collection->config->folder, library);
    return error_set(error, ERROR_INPUT,
                     "%s would load %s from the build workspace, which no run may do; add that "
                     "library to build.outputs",
                     spelled_user, spelled);
}

static bool check_libraries(const Collection *collection, const GPtrArray *built, GError **error)
{
    g_autoptr(GPtrArray) users = tree_list(collection->folder);
    for (unsigned i = 0; built->len > 0 && i < users->len; i++) {
        g_autofree char *path = g_build_filename(collection->folder, users->pdata[i], NULL);
        g_autoptr(ElfFile) file = elf_file_open(path);
        g_auto(GStrv) needs = file != NULL ? elf_file_dynamic_texts(file, DT_NEEDED) : NULL;
        for (char **needed = needs; needed != NULL && *needed != NULL; needed++) {
            if (!check_needed(collection, built, users->pdata[i], *needed, error)) {
                return false;
            }
        }
    }
    return true;
}

/* The libraries on the stage that the commit does not hold itself. */
static GPtrArray *built_libraries(const WorkFolder *work, const char *source)
{
    GPtrArray *names = outputs_libraries(work->tree);
    for (unsigned i = names->len; i-- > 0;) {
        g_autofree char *committed = g_build_filename(source, names->pdata[i], NULL);
        if (g_file_test(committed, G_FILE_TEST_EXISTS)) {
            g_ptr_array_remove_index(names, i);
        }
    }
    return names;
}

bool outputs_collect(const WorkFolder *work, const Sandbox *sandbox, const Pb__Config *config,
                     const char *source, const char *folder, GError **error)
{
    const Collection collection = {work, sandbox, config, folder};
    if (!files_remove(folder, error) || !collect_binary(&collection, error)) {
        return false;
    }
    for (size_t i = 0; i < config->build->n_outputs; i++) {
        if (!collect_matches(&collection, config->build->outputs[i], error)) {
            return false;
        }
    }
    g_autoptr(GPtrArray) built = built_libraries(work, source);
    return check_libraries(&collection, built, error);
}

static void hash_piece(const void *data, size_t length, void *state)
{
    crypto_generichash_update(state, (const unsigned char *)&length, sizeof length);
    crypto_generichash_update(state, data, length);
}

static bool hash_entry(crypto_generichash_state *state, const char *path, GError **error)
{
    g_autofree char *target = g_file_read_link(path, NULL);
    if (target != NULL) {
        hash_piece(target, strlen(target), state);
        return true;
    }
    g_autoptr(ElfFile) elf = elf_file_open(path);
    if (elf != NULL && elf_file_visit_essence(elf, hash_piece, state)) {
        return true;
    }
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
    if (file != NULL) {
        hash_piece(g_mapped_file_get_contents(file) ?: "", g_mapped_file_get_length(file), state);
    }
    return file != NULL;
}

static char *hash_finish(crypto_generichash_state *state)
{
    unsigned char hash[crypto_generichash_BYTES];
    crypto_generichash_final(state, hash, sizeof hash);
    char hex[2 * sizeof hash + 1];
    return g_strdup(sodium_bin2hex(hex, sizeof hex, hash, sizeof hash));
}

char *outputs_identity(const char *folder, GError **error)
{
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, crypto_generichash_BYTES);
    g_autoptr(GPtrArray) names = tree_list(folder);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        hash_piece(names->pdata[i], strlen(names->pdata[i]), &state);
        if (!hash_entry(&state, path, error)) {
            return NULL;
        }
    }
    return hash_finish(&state);
}

/* A file of debug info alone has a .text without bytes, and a packed program has no sections. */
static bool is_linked_code(const ElfFile *file)
{
    ElfSection text = {0};
    return (file->header.e_type == ET_EXEC || file->header.e_type == ET_DYN) &&
           (!elf_file_find_section(file, ".text", &text) || text.bytes != NULL);
}

char *outputs_code_hash(const char *path)
{
    g_autoptr(ElfFile) file =
        g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? NULL : elf_file_open(path);
    if (file == NULL || !is_linked_code(file)) {
        return NULL;
    }
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, crypto_generichash_BYTES);
    if (!elf_file_visit_essence(file, hash_piece, &state)) {
        hash_piece(file->bytes, file->length, &state);
    }
    return hash_finish(&state);
}

GHashTable *outputs_code(const char *folder)
{
    GHashTable *hashes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) names = tree_list(folder);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        char *hash = outputs_code_hash(path);
        if (hash != NULL) {
            g_hash_table_insert(hashes, g_strdup(names->pdata[i]), hash);
        }
    }
    return hashes;
}

char *outputs_code_identity(const char *folder)
{
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, crypto_generichash_BYTES);
    g_autoptr(GPtrArray) names = tree_list(folder);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        g_autofree char *hash = outputs_code_hash(path);
        if (hash != NULL) {
            hash_piece(hash, strlen(hash), &state);
        }
    }
    return hash_finish(&state);
}
