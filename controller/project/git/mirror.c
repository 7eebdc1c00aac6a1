#include "project/git/mirror.h"

#include "blob/archive.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    SHA1_DIGITS = 40
};

static bool write_line(const char *folder, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    return files_write(path, line, strlen(line), 0600, error);
}

static bool init_empty(const Git *git, const char *folder, const char *baseline, GError **error)
{
    const char *format =
        strlen(baseline) == SHA1_DIGITS ? "--object-format=sha1" : "--object-format=sha256";
    return git_run(git, ARGV("init", "--quiet", "--bare", "--template=", format), NULL, error) &&
           write_line(folder, "shallow", baseline, error);
}

static bool fill_new_mirror(const char *folder, const char *baseline, BlobStore *blobs,
                            const char *pack, GError **error)
{
    g_autoptr(Git) git = git_open_isolated(folder);
    g_autofree char *pack_path = g_build_filename(folder, "objects/pack/pack-baseline.pack", NULL);
    return init_empty(git, folder, baseline, error) &&
           /* A commit must be on disk before the row that names it. */
           git_run(git, ARGV("config", "core.fsync", "objects"), NULL, error) &&
           blob_store_get_file(blobs, pack, pack_path, error) &&
           git_run(git, ARGV("index-pack", pack_path), NULL, error) &&
           git_run(git, ARGV("cat-file", "-e", baseline), NULL, error);
}

bool mirror_create(const char *folder, const char *baseline, BlobStore *blobs, const char *pack,
                   GError **error)
{
    if (g_file_test(folder, G_FILE_TEST_EXISTS)) {
        return true;
    }
    g_autofree char *parent = g_path_get_dirname(folder);
    g_autoptr(Scratch) scratch = scratch_new(parent, error);
    return scratch != NULL && fill_new_mirror(scratch, baseline, blobs, pack, error) &&
           (rename(scratch, folder) == 0 || g_file_test(folder, G_FILE_TEST_EXISTS) ||
            error_set_errno(error, "cannot create %s", folder));
}

Mirror *mirror_open(const char *folder, const char *baseline, GError **error)
{
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR)) {
        error_set(error, ERROR_FAILED,
                  "%s is missing; was this session started under another PERFCTL_HOME?", folder);
        return NULL;
    }
    Mirror *mirror = g_new(Mirror, 1);
    *mirror = (Mirror){git_open_isolated(folder), g_strdup(folder), g_strdup(baseline)};
    return mirror;
}

Mirror *mirror_borrow(const char *folder, const char *top, const char *baseline, GError **error)
{
    g_autoptr(Git) own = git_open(top);
    g_autofree char *objects = git_text(
        own, ARGV("rev-parse", "--path-format=absolute", "--git-path", "objects"), NULL, error);
    g_autoptr(Git) git = git_open_isolated(folder);
    return objects != NULL && files_make_folder(folder, 0700, error) &&
                   init_empty(git, folder, baseline, error) &&
                   write_line(folder, "objects/info/alternates", objects, error)
               ? mirror_open(folder, baseline, error)
               : NULL;
}

void mirror_free(Mirror *mirror)
{
    git_free(mirror->git);
    g_free(mirror->folder);
    g_free(mirror->baseline);
    g_free(mirror);
}

bool mirror_import(const Mirror *mirror, BlobStore *blobs, const char *pack, GError **error)
{
    g_autoptr(GBytes) objects = blob_store_get_bytes(blobs, pack, G_MAXINT32, error);
    return objects != NULL && git_run(mirror->git, ARGV("unpack-objects", "-q"), objects, error);
}

char *mirror_commit(const Mirror *mirror, const char *tree, const char *parent, const char *message,
                    const Authorship *authorship, GError **error)
{
    const bool is_user = authorship->name != NULL && authorship->email != NULL;
    g_autofree char *date = g_strdup_printf("@%" PRId64 " +0000", authorship->date);
    g_autoptr(Git) git = git_open_isolated(mirror->folder);
    git_setenv(git, "GIT_AUTHOR_NAME", is_user ? authorship->name : GIT_COMMITTER_NAME);
    git_setenv(git, "GIT_AUTHOR_EMAIL", is_user ? authorship->email : GIT_COMMITTER_EMAIL);
    git_setenv(git, "GIT_AUTHOR_DATE", date);
    git_setenv(git, "GIT_COMMITTER_NAME", GIT_COMMITTER_NAME);
    git_setenv(git, "GIT_COMMITTER_EMAIL", GIT_COMMITTER_EMAIL);
    git_setenv(git, "GIT_COMMITTER_DATE", date);
    g_autofree char *peeled = g_strconcat(tree, "^{tree}", NULL);
    g_autoptr(GBytes) input = g_bytes_new(message, strlen(message));
    return git_text(git, ARGV("commit-tree", "-p", parent, peeled), input, error);
}

GStrv mirror_adopt(const Mirror *mirror, const Mirror *other, const char *const *commits,
                   GError **error)
{
    g_autoptr(GString) wanted = g_string_new(NULL);
    for (const char *const *commit = commits; *commit != NULL; commit++) {
        g_string_append_printf(wanted, "%s^^{tree}\n%s^{tree}\n", *commit, *commit);
    }
    g_autoptr(GBytes) names = g_bytes_new_static(wanted->str, wanted->len);
    g_autofree char *listed =
        git_text(other->git, ARGV("cat-file", "--batch-check=%(objectname)"), names, error);
    g_autoptr(GBytes) list = listed != NULL ? g_bytes_new_static(listed, strlen(listed)) : NULL;
    g_autofree char *pack = g_build_filename(mirror->folder, "objects/pack/pack", NULL);
    if (list == NULL ||
        !git_run(other->git, ARGV("pack-objects", "--quiet", "--revs", "--non-empty", pack), list,
                 error)) {
        return NULL;
    }
    g_auto(GStrv) trees = g_strsplit(listed, "\n", -1);
    g_autoptr(GStrvBuilder) copies = g_strv_builder_new();
    for (char **tree = trees; tree[0] != NULL && tree[1] != NULL; tree += 2) {
        const Authorship nobody = {0};
        g_autofree char *parent =
            mirror_commit(mirror, tree[0], mirror->baseline, "Originals\n", &nobody, error);
        g_autofree char *copy =
            parent != NULL ? mirror_commit(mirror, tree[1], parent, "Patch\n", &nobody, error)
                           : NULL;
        if (copy == NULL) {
            return NULL;
        }
        g_strv_builder_add(copies, copy);
    }
    return g_strv_builder_end(copies);
}

char *mirror_tree_with(const Mirror *mirror, const char *commit, GBytes *entries, GError **error)
{
    g_autoptr(Scratch) scratch = scratch_new(mirror->folder, error);
    if (scratch == NULL) {
        return NULL;
    }
    g_autoptr(Git) git = git_with_index(mirror->git, scratch);
    return git_run(git, ARGV("read-tree", commit), NULL, error) &&
                   git_run(git, ARGV("update-index", "-z", "--index-info"), entries, error)
               ? git_text(git, ARGV("write-tree"), NULL, error)
               : NULL;
}

char *mirror_tree_with_file(const Mirror *mirror, const char *commit, const char *path,
                            GBytes *content, GError **error)
{
    g_autofree char *object =
        git_text(mirror->git, ARGV("hash-object", "-w", "--stdin"), content, error);
    if (object == NULL) {
        return NULL;
    }
    g_autofree char *entry = g_strdup_printf("100644 %s\t%s", object, path);
    g_autoptr(GBytes) entries = git_join_records(ARGV(entry));
    return mirror_tree_with(mirror, commit, entries, error);
}

static GStrv filtered_paths(const Mirror *mirror, const char *from, const char *to,
                            const char *filter, GError **error)
{
    return git_records(
        mirror->git, ARGV("diff-tree", "-r", "-z", "--no-renames", "--name-only", filter, from, to),
        NULL, error);
}

GStrv mirror_changed_paths(const Mirror *mirror, const char *from, const char *to, GError **error)
{
    return filtered_paths(mirror, from, to, "--diff-filter=ADMT", error);
}

/* As a checkout would write them, with the line endings that .gitattributes asks for. */
static char *pack_files(const Mirror *mirror, const char *commit, const char *const *paths,
                        BlobStore *blobs, GError **error)
{
    g_autoptr(Scratch) scratch = scratch_new(mirror->folder, error);
    if (scratch == NULL) {
        return NULL;
    }
    g_autofree char *files = g_build_filename(scratch, "files", NULL);
    g_autoptr(Git) git = git_with_index(mirror->git, scratch);
    git_set_work_tree(git, files);
    g_autoptr(GBytes) list = git_join_records(paths);
    if (!files_make_folder(files, 0755, error) ||
        !git_run(git, ARGV("read-tree", commit), NULL, error) ||
        !git_run(git, ARGV("checkout-index", "-z", "--stdin"), list, error)) {
        return NULL;
    }
    return blob_pack_folder(blobs, files, error);
}

char *mirror_export_changes(const Mirror *mirror, const char *commit, BlobStore *blobs,
                            GBytes **deleted, GError **error)
{
    g_auto(GStrv) gone = filtered_paths(mirror, mirror->baseline, commit, "--diff-filter=D", error);
    g_auto(GStrv) written =
        gone != NULL ? filtered_paths(mirror, mirror->baseline, commit, "--diff-filter=AMT", error)
                     : NULL;
    if (written == NULL) {
        return NULL;
    }
    *deleted = git_join_records((const char *const *)gone);
    return pack_files(mirror, commit, (const char *const *)written, blobs, error);
}

GBytes *mirror_pack(const Mirror *mirror, const char *commit, GError **error)
{
    char *range = g_strdup_printf("%s\n^%s\n", commit, mirror->baseline);
    g_autoptr(GBytes) input = g_bytes_new_take(range, strlen(range));
    return git_output(mirror->git, ARGV("pack-objects", "--quiet", "--revs", "--stdout"), input,
                      error);
}

char *mirror_export_pack(const Mirror *mirror, const char *commit, BlobStore *blobs, GError **error)
{
    g_autoptr(GBytes) pack = mirror_pack(mirror, commit, error);
    return pack == NULL ? NULL
                        : blob_store_put_bytes(blobs, g_bytes_get_data(pack, NULL),
                                               g_bytes_get_size(pack), error);
}
