/* A real repository, with the project in its folder `app`, and a session's mirror of it. */
#pragma once

#include "unit.h"

#include "base/arena.h"
#include "base/files.h"
#include "project/git/checkout.h"
#include "project/patch/apply.h"

typedef struct {
    Arena *arena;
    const char *top;
    BlobStore *blobs;
    const Mirror *mirror;
} Lab;

/* Runs in `app`, and gives the output. */
static inline GBytes *shell(const Lab *lab, const char *script)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *line = g_strconcat("set -e; mkdir -p app; cd app; ", script, NULL);
    GBytes *output =
        process_output(&(Process){.argv = ARGV("sh", "-c", line), .folder = lab->top}, &error);
    assert_no_error(error);
    return arena_keep(lab->arena, output, (GDestroyNotify)g_bytes_unref);
}

static inline GBytes *patch_from(const Lab *lab, const char *script)
{
    GBytes *patch = shell(lab, script);
    shell(lab, "git reset -q --hard; git clean -qfd ..");
    return patch;
}

/* `script` commits the baseline. */
static inline Lab *lab_new(const char *script)
{
    g_setenv("GIT_CONFIG_GLOBAL", "/dev/null", TRUE);
    g_unsetenv("GIT_DIR");
    g_unsetenv("GIT_INDEX_FILE");
    Arena *arena = arena_new();
    const char *scratch =
        arena_keep(arena, scratch_new(g_get_tmp_dir(), NULL), (GDestroyNotify)scratch_free);
    Lab *lab = arena_value(arena, Lab, {arena, arena_printf(arena, "%s/top", scratch), NULL, NULL});
    assert_true(files_make_folder(lab->top, 0700, NULL));
    shell(lab, "git init -q -b main ..; git config user.name T; "
               "git config user.email t@perfctl.invalid");
    shell(lab, script);
    const char *baseline = arena_keep(arena, checkout_resolve(lab->top, "HEAD", NULL), g_free);
    const char *pack = arena_printf(arena, "%s/pack", scratch);
    const char *folder = arena_printf(arena, "%s/mirror", scratch);
    lab->blobs = arena_keep(arena, blob_store_open(arena_printf(arena, "%s/blobs", scratch), NULL),
                            (GDestroyNotify)blob_store_free);
    assert_true(checkout_export_pack(lab->top, baseline, pack, NULL));
    g_autofree char *blob = blob_store_put_file(lab->blobs, pack, NULL);
    assert_true(mirror_create(folder, baseline, lab->blobs, blob, NULL));
    lab->mirror =
        arena_keep(arena, mirror_open(folder, baseline, NULL), (GDestroyNotify)mirror_free);
    return lab;
}

static inline int close_lab(void **state)
{
    arena_free(((Lab *)*state)->arena);
    return 0;
}

/* As a session does it for a patch that arrives when the tree `onto` is the best. */
static inline char *apply_patch(const Mirror *mirror, const char *onto, const char *folder,
                                GBytes *patch, bool *fits, GError **error)
{
    g_autofree char *best =
        mirror_commit(mirror, onto, mirror->baseline, "Best", &(Authorship){0}, NULL);
    g_autofree char *commit = apply_make_commit(mirror, best, folder, patch, error);
    return commit != NULL && (fits == NULL || apply_has_base(mirror, best, commit, fits, error))
               ? apply_commit(mirror, best, commit, error)
               : NULL;
}

static inline const char *applied(const Lab *lab, const char *onto, GBytes *patch, bool *fits)
{
    g_autoptr(GError) error = NULL;
    char *tree = apply_patch(lab->mirror, onto, "app", patch, fits, &error);
    assert_no_error(error);
    return arena_keep(lab->arena, tree, g_free);
}

static inline const char *refusal(const Lab *lab, const char *script)
{
    g_autoptr(GError) error = NULL;
    assert_null(apply_patch(lab->mirror, lab->mirror->baseline, "app", patch_from(lab, script),
                            NULL, &error));
    assert_int_equal(error_kind(error), ERROR_INPUT);
    return arena_text(lab->arena, error->message);
}
