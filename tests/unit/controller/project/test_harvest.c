/* A workbench made of a real repository, and what is taken from it after a shell script. */
#include "unit.h"

#include "project/git/checkout.h"
#include "project/patch/apply.h"
#include "project/proposer/workbench.h"

static const char REPOSITORY[] =
    "export GIT_CONFIG_GLOBAL=/dev/null; "
    "git() { command git -c user.name=T -c user.email=t@perfctl.invalid \"$@\"; }; "
    "mkdir -p top/app top/vendor; cd top/vendor; git init -q; echo 1 >lib.c; git add .; "
    "git commit -qm lib; cd ../app; git init -q ..; seq 20 >a.c; echo b >b.c; echo c >gone.c; "
    "printf 'a\\r\\n' >dos.txt; printf '\\177ELF' >prog; echo 'cache/' >.gitignore; "
    "echo '*.bat eol=crlf' >.gitattributes; echo a >run.bat; git add ..; git commit -qm baseline; "
    "git tag baseline; git rm -q gone.c; echo best >b.c; git commit -qam best; git tag best; "
    "printf 'best\\n^baseline\\n' | git pack-objects -q --revs --stdout >../../pack; "
    "git reset -q --hard baseline";

typedef struct {
    Arena *arena;
    WorkbenchOptions options;
} Lab;

static char *shell(const char *folder, const char *script)
{
    g_autoptr(GError) error = NULL;
    char *output =
        process_text(&(Process){.argv = ARGV("sh", "-ec", script), .folder = folder}, &error);
    assert_no_error(error);
    return output;
}

static int open_lab(void **state)
{
    static Pb__Build build = {.command = "make", .binary = "prog"};
    static char *results[] = {"result.txt"};
    static Pb__Behavior behavior = {.n_files = 1, .files = results};
    static const Pb__Config config = {.folder = "app", .build = &build, .behavior = &behavior};
    Arena *arena = arena_new();
    const char *scratch =
        arena_keep(arena, scratch_new(g_get_tmp_dir(), NULL), (GDestroyNotify)scratch_free);
    g_free(shell(scratch, REPOSITORY));
    const char *top = arena_printf(arena, "%s/top", scratch);
    BlobStore *blobs =
        arena_keep(arena, blob_store_open(arena_printf(arena, "%s/blobs", scratch), NULL),
                   (GDestroyNotify)blob_store_free);
    const char *pack = arena_printf(arena, "%s/pack", scratch);
    const WorkbenchOptions options = {
        .parent = arena_printf(arena, "%s/benches", scratch),
        .repository = top,
        .baseline = arena_keep(arena, checkout_resolve(top, "baseline", NULL), g_free),
        .commit = arena_keep(arena, checkout_resolve(top, "best", NULL), g_free),
        .blobs = blobs,
        .pack = arena_keep(arena, blob_store_put_file(blobs, pack, NULL), g_free),
        .config = &config,
    };
    *state = arena_value(arena, Lab, {arena, options});
    return 0;
}

static int close_lab(void **state)
{
    arena_free(((Lab *)*state)->arena);
    return 0;
}

/* The paths that the script's patch changes on the best commit, or why there is none. */
static const char *outcome_of(const Lab *lab, const char *script)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Workbench) bench = workbench_new(&lab->options, &error);
    assert_no_error(error);
    g_free(shell(arena_printf(lab->arena, "%s/app", bench->top), script));
    Harvest harvest = {0};
    if (harvest_take(bench, lab->options.config, &harvest, &error) &&
        g_bytes_get_size(harvest.patch) == 0) {
        return "";
    }
    const char *best = lab->options.commit;
    g_autofree char *tree =
        error == NULL ? apply_make_commit(bench->mirror, best, "app", harvest.patch, &error) : NULL;
    if (tree == NULL) {
        return arena_text(lab->arena, error->message);
    }
    g_auto(GStrv) paths = mirror_changed_paths(bench->mirror, best, tree, NULL);
    return arena_keep(lab->arena, g_strjoinv(" ", paths), g_free);
}

static void it_starts_as_the_best_commit_with_nothing_changed(void **state)
{
    assert_string_equal(outcome_of(*state,
                                   "grep -q best b.c; test ! -e gone.c -a -e ../vendor/lib.c; "
                                   "test -z \"$(git status -s)\"; git log | grep -q best; "
                                   "touch a.c run.bat"),
                        "");
}

static void every_kind_of_change_is_taken(void **state)
{
    assert_string_equal(
        outcome_of(*state, "git mv a.c 'ä b.c'; rm b.c; mkdir b.c conf.d; echo x >b.c/in.c; "
                           "echo x >conf.d/new; ln -s dos.txt link; printf 'b\\r\\n' >>dos.txt; "
                           "chmod +x run.bat; git commit -qam mine; git checkout -q --detach"),
        "app/a.c app/b.c app/b.c/in.c app/conf.d/new app/dos.txt app/link app/run.bat app/ä b.c");
}

static void what_building_and_running_leave_is_not(void **state)
{
    assert_string_equal(
        outcome_of(*state,
                   "echo 2 >>a.c; echo 2 >>prog; cp prog test_a; echo x >a.d; "
                   "echo x >result.txt; head -c9 /dev/zero >state.db; seq 999999 >dump.txt; "
                   "mkdir -p cache out/cmake CMakeFiles; touch cache/x CMakeFiles/id.c; "
                   "touch out/cmake/CMakeCache.txt out/cmake/config.h CMakeCache.txt"),
        "app/a.c");
}

static void messages_between_perfctl_and_the_proposer_are_not(void **state)
{
    assert_string_equal(outcome_of(*state,
                                   "echo 2 >>a.c; echo {} >perfctl-answer.json; cd ..; "
                                   "echo {} | tee perfctl-answer.json perfctl-failed.patch; "
                                   "git add -A; git commit -qm mine"),
                        "app/a.c");
}

static void what_cannot_be_a_patch_is_refused_with_its_cause(void **state)
{
    assert_non_null(strstr(outcome_of(*state, "echo 2 >../vendor/lib.c"), "submodule vendor"));
    assert_non_null(strstr(outcome_of(*state, "truncate -s 50G a.c"), "app/a.c has"));
    assert_non_null(strstr(outcome_of(*state, "seq 1500000 >a.c"), "the limit is"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_starts_as_the_best_commit_with_nothing_changed),
        cmocka_unit_test(every_kind_of_change_is_taken),
        cmocka_unit_test(what_building_and_running_leave_is_not),
        cmocka_unit_test(messages_between_perfctl_and_the_proposer_are_not),
        cmocka_unit_test(what_cannot_be_a_patch_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, open_lab, close_lab);
}
