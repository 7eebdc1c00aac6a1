/* Patches on their way from a real repository into a session's mirror. */
#include "lab.h"

#include "project/patch/changes.h"
#include "project/patch/checkout_patch.h"
#include "project/patch/protect.h"

static const char SOURCE[] = "int parse(void)\n{\n    return 1;\n}\n\n"
                             "int check(void)\n{\n    return 2;\n}\n";

static int open_lab(void **state)
{
    g_autofree char *script =
        g_strdup_printf("printf '%s' >new; sed s/parse/read/ new >a.c; git add a.c; "
                        "git commit -qm old; git tag old; mv new a.c; "
                        "printf 'a\\r\\nb\\r\\n' >dos.txt; git add .; git commit -qm baseline",
                        SOURCE);
    *state = lab_new(script);
    return 0;
}

static const char *content(const Lab *lab, const char *tree, const char *name)
{
    const char *object = arena_printf(lab->arena, "%s:app/%s", tree, name);
    return arena_keep(lab->arena,
                      git_text(lab->mirror->git, ARGV("cat-file", "blob", object), NULL, NULL),
                      g_free);
}

TEST(diff_u_may_name_a_copy_on_either_side)
{
    const Lab *lab = *state;
    for (const char *const *script =
             ARGV("sed s/1/5/ a.c >a.c.new; ! diff -u a.c a.c.new",
                  "sed s/1/5/ a.c >../fast.c; ! diff -u \"$PWD/a.c\" ../fast.c",
                  "cp a.c slow.c; sed -i s/1/5/ a.c; ! diff -u slow.c \"$PWD/a.c\"");
         *script != NULL; script++) {
        const char *tree = applied(lab, lab->mirror->baseline, patch_from(lab, *script), NULL);
        assert_contains(content(lab, tree, "a.c"), "return 5;");
    }
}

TEST(a_patch_may_have_colors_or_no_context)
{
    const Lab *lab = *state;
    const char *shifted =
        applied(lab, lab->mirror->baseline,
                patch_from(lab, "sed -i '1i /* a */\\n/* b */' a.c; git diff"), NULL);
    for (const char *const *flags = ARGV("--color", "-U0", "--color -U0"); *flags != NULL;
         flags++) {
        GBytes *patch = patch_from(
            lab, arena_printf(lab->arena, "sed -i '7a first();' a.c; git diff %s", *flags));
        for (const char *const *onto = ARGV(lab->mirror->baseline, shifted); *onto != NULL;
             onto++) {
            assert_contains(content(lab, applied(lab, *onto, patch, NULL), "a.c"),
                            "check(void)\n{\nfirst();\n    return 2;");
        }
    }
}

TEST(lines_without_context_go_where_their_numbers_say_or_nowhere)
{
    const Lab *lab = *state;
    const char *baseline = lab->mirror->baseline;
    const char *edited =
        applied(lab, baseline, patch_from(lab, "sed -i s/1/5/ a.c; git diff"), NULL);
    GBytes *conflicting = patch_from(lab, "sed -i '2a first();' a.c; git diff -U0");
    g_autofree char *tree = apply_patch(lab->mirror, edited, "app", conflicting, NULL, NULL);
    assert_null(tree);

    const char *added =
        applied(lab, baseline, patch_from(lab, "seq 3 >n.txt; git add .; git diff --cached"), NULL);
    GBytes *later = patch_from(lab, "seq 3 >n.txt; git add .; sed -i '1a x' n.txt; git diff -U0");
    assert_string_equal(content(lab, applied(lab, added, later, NULL), "n.txt"), "1\nx\n2\n3");
}

TEST(a_patch_that_lost_its_carriage_returns_still_applies)
{
    const Lab *lab = *state;
    GBytes *patch = patch_from(lab, "sed -i s/b/c/ dos.txt; git diff | tr -d '\\r'");
    assert_string_equal(content(lab, applied(lab, lab->mirror->baseline, patch, NULL), "dos.txt"),
                        "a\r\nc\r");
}

TEST(a_rename_targets_only_what_it_edits_and_later_patches_follow_it)
{
    const Lab *lab = *state;
    const char *baseline = lab->mirror->baseline;
    const char *renamed = applied(
        lab, baseline, patch_from(lab, "git mv a.c b.c; sed -i s/2/6/ b.c; git diff HEAD"), NULL);
    g_auto(GStrv) targets = changes_functions(lab->mirror, baseline, renamed, NULL);
    assert_string_equal(arena_keep(lab->arena, g_strjoinv(",", targets), g_free), "check");

    const char *both = applied(lab, renamed, patch_from(lab, "sed -i s/1/5/ a.c; git diff"), NULL);
    assert_contains(content(lab, both, "b.c"), "return 5;");
    assert_contains(content(lab, both, "b.c"), "return 6;");
    assert_null(content(lab, both, "a.c"));
    assert_null(apply_patch(lab->mirror, renamed, "app",
                            patch_from(lab, "sed -i s/2/7/ a.c; git diff"), NULL, NULL));
}

static void send_originals(const Lab *lab, GBytes *patch)
{
    g_autoptr(GBytes) pack = checkout_originals(lab->top, patch, lab->mirror->baseline);
    g_autofree char *blob = blob_store_put_bytes(lab->blobs, g_bytes_get_data(pack, NULL),
                                                 g_bytes_get_size(pack), NULL);
    assert_true(mirror_import(lab->mirror, lab->blobs, blob, NULL));
}

TEST(a_range_that_forked_earlier_is_merged_and_undoes_nothing)
{
    const Lab *lab = *state;
    const char *baseline = lab->mirror->baseline;
    shell(lab, "git checkout -q -b idea old; sed -i s/1/5/ a.c; git commit -qam one; "
               "sed -i s/2/6/ a.c; git commit -qam two; git checkout -q main");
    assert_int_equal(checkout_commits_ahead(lab->top, "idea", baseline), 2);
    g_autoptr(GBytes) patch = checkout_patch(lab->top, "main..idea", NULL);
    g_autoptr(GBytes) dotted = checkout_patch(lab->top, "main...idea", NULL);
    assert_true(g_bytes_equal(patch, dotted));
    assert_null(checkout_patch(lab->top, "main..old", NULL));

    send_originals(lab, patch);
    bool fits = true;
    const char *tree = applied(lab, baseline, patch, &fits);
    assert_false(fits);
    assert_contains(content(lab, tree, "a.c"), "int parse(void)\n{\n    return 5;");
    assert_contains(content(lab, tree, "a.c"), "return 6;");
    assert_non_null(content(lab, tree, "dos.txt"));
    assert_null(
        checkout_originals(lab->top, patch_from(lab, "sed -i s/1/5/ a.c; git diff"), baseline));
}

TEST(a_patch_for_a_copy_that_another_adds_does_not_change_the_model)
{
    const Lab *lab = *state;
    const char *baseline = lab->mirror->baseline;
    shell(lab, "git checkout -qb copies; cp a.c model; (echo; seq 9; cat model) >>a.c; rm model; "
               "git commit -qam copy; sed -i '22s/1/5/' a.c; git commit -qam edit; "
               "git checkout -q main");
    g_autoptr(GBytes) copy = checkout_patch(lab->top, "copies^", NULL);
    GBytes *edit = shell(lab, "git diff -U1 copies^ copies");
    send_originals(lab, edit);
    g_autofree char *commit = apply_make_commit(lab->mirror, baseline, "app", edit, NULL);
    g_autofree char *best = apply_make_commit(lab->mirror, baseline, "app", copy, NULL);
    bool has_base = true;
    assert_true(apply_has_base(lab->mirror, baseline, commit, &has_base, NULL));
    assert_false(has_base);
    assert_true(apply_has_base(lab->mirror, best, commit, &has_base, NULL));
    assert_true(has_base);
    g_autofree char *tree = apply_commit(lab->mirror, best, commit, NULL);
    assert_true(g_str_has_prefix(
        g_bytes_get_data(shell(lab, "git rev-parse 'copies^{tree}'"), NULL), tree));
}

TEST(a_refusal_gives_its_cause_in_one_line)
{
    assert_contains(refusal(*state, "true"), "holds no diff");
    const char *stale = refusal(*state, "sed -i s/1/5/ a.c; git diff | sed 's/return 1/return 9/'");
    assert_contains(stale, "so far: patch failed: app/a.c:1; ");
    assert_null(strchr(stale, '\n'));
}

/* What applying gives while `git COMMAND` runs `fault` instead. */
static ErrorKind kind_under(const Lab *lab, const char *command, const char *fault,
                            const char *onto, GBytes *patch)
{
    const char *path = arena_text(lab->arena, g_getenv("PATH"));
    shell(lab, arena_printf(lab->arena,
                            "mkdir -p ../../bin; cd ../../bin; printf '#!/bin/sh\\n"
                            "case \" $* \" in *\" %s \"*) %s;; esac\\nexec %%s \"$@\"\\n' "
                            "\"$(command -v git)\" >git; chmod +x git",
                            command, fault));
    g_setenv("PATH", arena_printf(lab->arena, "%s/../bin:%s", lab->top, path), TRUE);
    g_autoptr(GError) error = NULL;
    g_autofree char *tree = apply_patch(lab->mirror, onto, "app", patch, NULL, &error);
    g_setenv("PATH", path, TRUE);
    assert_null(tree);
    return error_kind(error);
}

TEST(a_failure_of_git_is_not_the_fault_of_the_patch)
{
    const Lab *lab = *state;
    const char *renamed =
        applied(lab, lab->mirror->baseline, patch_from(lab, "git mv a.c b.c; git diff HEAD"), NULL);
    GBytes *patch = patch_from(lab, "sed -i s/1/5/ a.c; git diff");
    const char *baseline = lab->mirror->baseline;
    GBytes *stale = patch_from(lab, "sed -i s/1/5/ a.c; git diff | sed 's/return 1/return 9/'");
    for (const char *const *fault = ARGV("kill -9 $$", "echo fatal: Out of memory >&2; exit 128");
         *fault != NULL; fault++) {
        assert_int_equal(kind_under(lab, "merge-tree", *fault, renamed, patch), ERROR_FAILED);
        assert_int_equal(kind_under(lab, "cat-file", *fault, baseline, stale), ERROR_FAILED);
        assert_int_equal(kind_under(lab, "apply", *fault, renamed, patch), ERROR_FAILED);
    }
    assert_int_equal(kind_under(lab, "merge-tree", "exit 1", renamed, patch), ERROR_FAILED);
}

TEST(binary_content_past_its_limit_is_not_unpacked)
{
    assert_contains(refusal(*state, "head -c9 /dev/zero >zeros; git add .; git diff --cached "
                                    "--binary | sed 's/^literal 9/literal 9000000000/'"),
                    "more than the limit of");
}

static const char *tree_with(const Lab *lab, const char *onto, const char *file, const char *text)
{
    const char *script =
        arena_printf(lab->arena, "printf '%s' >%s; git add .; git diff --cached", text, file);
    return applied(lab, onto, patch_from(lab, script), NULL);
}

static void a_patch_may_change_the_makefile_but_not_its_test_rule(void **state)
{
    static const struct {
        const char *file, *text;
        bool is_allowed;
    } cases[] = {
        {"Makefile", "X=-O3\\nlint test: a.o b.o\\n\\tcc test.c a.o b.o -lm\\n\\t./a.out\\n", true},
        {"Makefile", "lint test: a.o\\n\\tcc test.c a.o\\n\\t./a.out || true\\n", false},
        {"Makefile", "lint test: a.o\\n\\tcc test.c a.o\\n\\t-./a.out\\n", false},
        {"Makefile", "lint test: a.o\\n\\tcc a.c a.o\\n\\t./a.out\\n", false},
        {"GNUmakefile", "test:\\n", false},
    };
    const Lab *lab = *state;
    Pb__Config config = PB__CONFIG__INIT;
    config.folder = "app";
    config.benchmark = &(Pb__Benchmark){.run = "{binary}"};
    config.behavior = &(Pb__Behavior){.verify = "make -j2 test"};
    const char *baseline = lab->mirror->baseline;
    const char *before =
        tree_with(lab, baseline, "Makefile", "lint test: a.o\\n\\tcc test.c a.o\\n\\t./a.out\\n");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *onto = g_str_equal(cases[i].file, "Makefile") ? baseline : before;
        const char *after = tree_with(lab, onto, cases[i].file, cases[i].text);
        assert_int_equal(protect_check_rules(lab->mirror, &config, before, after, NULL),
                         cases[i].is_allowed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(diff_u_may_name_a_copy_on_either_side),
        cmocka_unit_test(a_patch_may_have_colors_or_no_context),
        cmocka_unit_test(lines_without_context_go_where_their_numbers_say_or_nowhere),
        cmocka_unit_test(a_patch_that_lost_its_carriage_returns_still_applies),
        cmocka_unit_test(a_rename_targets_only_what_it_edits_and_later_patches_follow_it),
        cmocka_unit_test(a_range_that_forked_earlier_is_merged_and_undoes_nothing),
        cmocka_unit_test(a_patch_for_a_copy_that_another_adds_does_not_change_the_model),
        cmocka_unit_test(a_refusal_gives_its_cause_in_one_line),
        cmocka_unit_test(a_failure_of_git_is_not_the_fault_of_the_patch),
        cmocka_unit_test(binary_content_past_its_limit_is_not_unpacked),
        cmocka_unit_test(a_patch_may_change_the_makefile_but_not_its_test_rule),
    };
    return cmocka_run_group_tests(tests, open_lab, close_lab);
}
