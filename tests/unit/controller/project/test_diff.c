/* However a change is written and saved, it gives the same tree, or a refusal with the cause. */
#include "lab.h"

/* Beside the repository stand `old` and `new`: its files before and after the edits of text. */
static const char HISTORY[] =
    "mkdir src; seq 30 >src/a.c; printf '1\\r\\n2\\r\\n3\\r\\n' >dos.c; seq 40 80 >moved.c; "
    "printf 'one \\ntwo\\t\\nthree\\n\\n\\n' >'z ü.c'; seq 100 140 >model.c; echo gone >gone.c; "
    "echo all: | tee Makefile >../Makefile; echo : >run.sh; printf '\\0\\1' >data.bin; "
    "git add ..; git commit -qm baseline; git checkout -qb idea; "
    "mkdir ../../old ../../new; cp -r ../* ../../old; "
    "sed -i s/^5$/five/ src/a.c; git commit -qam 'Fünf' -m 'Only in tests: this matters'; "
    "sed -i s/^6$/six/ src/a.c; sed -i 's/2/two\\r\\ntoo/' dos.c; sed -i s/three/3/ z*; rm gone.c; "
    "mkdir fresh; echo new | tee a.c fresh/b.c >src/Makefile; echo b: >>Makefile; "
    "git add .; git commit -qm text; git tag text; cp -r ../* ../../new; "
    "git mv moved.c 'src/mö ved.c'; cp model.c copy.c; echo 141 >>copy.c; chmod +x run.sh; "
    "ln -s src/a.c link; printf '\\0\\2' >data.bin; touch empty; "
    "git add .; git commit -qm rest; git checkout -q main";

static int open_lab(void **state)
{
    *state = lab_new(HISTORY);
    return 0;
}

static void assert_gives(const Lab *lab, const char *script, GBytes *tree)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *made =
        apply_patch(lab->mirror, lab->mirror->baseline, "app", shell(lab, script), NULL, &error);
    if (made == NULL || !g_str_has_prefix(g_bytes_get_data(tree, NULL), made)) {
        fail_msg("`%s` gives %s", script, made != NULL ? "another tree" : error->message);
    }
}

static void assert_all_give(const Lab *lab, const char *revision, const char *const *scripts)
{
    GBytes *tree = shell(lab, arena_printf(lab->arena, "git rev-parse '%s^{tree}'", revision));
    for (; *scripts != NULL; scripts++) {
        assert_gives(lab, *scripts, tree);
    }
}

#define GIT_DIFF "git diff --binary main idea "
#define MAILS "git format-patch --stdout main..idea "
#define PLAIN_DIFF "cd ../..; diff -urN old new "

TEST(git_may_write_it_in_any_way)
{
    assert_all_give(*state, "idea",
                    ARGV(GIT_DIFF, GIT_DIFF "--no-prefix", GIT_DIFF "--relative",
                         GIT_DIFF "--relative --no-prefix -C -C", GIT_DIFF "--no-renames --stat",
                         GIT_DIFF "--src-prefix=i/ --dst-prefix=work/", GIT_DIFF "--color",
                         "git -c core.quotePath=false diff --binary -C -C main idea",
                         "git log --reverse -p --binary main..idea", MAILS "--cover-letter",
                         MAILS "--signature='- me' --base=main", MAILS "--attach"));
}

TEST(diff_may_compare_any_two_folders)
{
    assert_all_give(*state, "text",
                    ARGV(PLAIN_DIFF "|| true", "cd ../..; diff -urN old/app new/app || true",
                         "cd ../../new/app; diff -urN ../../old/app . || true",
                         "cd ../../new/app; diff -urN ../../old/app/ ./ | sed '/^+++/s,\\./,,'",
                         "cd ../../old; diff -urN . \"$PWD/../new\" || true",
                         "cd ../..; TZ=EST5 diff -urN old new | sed 's/^--- old/&.orig/'",
                         PLAIN_DIFF "| sed '/^[-+][-+][-+] /s/\\t/    /'"));
}

TEST(git_may_compare_any_two_folders)
{
    assert_all_give(*state, "text",
                    ARGV("cd ../..; git diff --no-index old new || true",
                         "cd ../..; git diff --no-index \"$PWD/old/app\" \"$PWD/new/app\" || true",
                         "cd ../../new/app; git diff --no-index ../../old/app . || true"));
    shell(*state, "mkdir '../../a b'; git -C .. archive idea | tar -xC '../../a b'");
    assert_all_give(
        *state, "idea",
        ARGV("cd ../..; git diff --no-index --binary old 'a b' || true",
             "cd ../..; git diff --no-index --binary --no-renames old/app 'a b/app' || true"));
}

TEST(it_may_be_saved_in_any_way)
{
    static const char *const savings[] = {
        "sed '1s/^/\\xef\\xbb\\xbf/'",
        "sed 's/$/\\r/'",
        "sed 's/\\r*$/\\r/'",
        "tr -d '\\r'",
        "sed 's/[ \\t]*$//'",
        "sed 's/$/  /'",
        "head -c -1",
        "(printf 'Caf\\351\\n'; cat)",
        "tr -d '\\r' | tr '\\n' '\\r'",
        "printf %s \"$(sed 's/[ \\t]*$//')\"",
        "(printf '# Faster\\n\\n```diff\\n'; cat; printf '```\\n\\n- a note\\n')",
        "(printf '1. Apply:\\n\\n'; sed 's/^/    /')",
    };
    const Lab *lab = *state;
    GBytes *all = shell(lab, "git rev-parse 'idea^{tree}'");
    GBytes *text = shell(lab, "git rev-parse 'text^{tree}'");
    for (size_t i = 0; i < G_N_ELEMENTS(savings); i++) {
        assert_gives(lab, arena_printf(lab->arena, MAILS "--no-signature | %s", savings[i]), all);
        assert_gives(lab, arena_printf(lab->arena, PLAIN_DIFF "| %s", savings[i]), text);
    }
}

TEST(a_new_file_alone_goes_where_its_folder_is)
{
    const Lab *lab = *state;
    GBytes *tree = patch_from(lab, "echo new >src/Makefile; git add .; git write-tree");
    for (const char *const *script =
             ARGV(GIT_DIFF "--no-prefix -- src/Makefile", GIT_DIFF "--relative -- src/Makefile",
                  GIT_DIFF "-- src/Makefile | sed 's/$/\\r/'",
                  "cd ../../new/app; diff -u /dev/null src/Makefile || true",
                  "cd ../..; diff -uN old/app/src/Makefile \"$PWD/new/app/src/Makefile\" || true");
         *script != NULL; script++) {
        assert_gives(lab, *script, tree);
    }
}

TEST(a_byte_order_mark_neither_hides_a_file_nor_recodes_one)
{
    const Lab *lab = *state;
    const char *change = "chmod +x Makefile; printf 'caf\\351\\n' >x.c; git add .; ";
    GBytes *tree = shell(lab, arena_printf(lab->arena, "%s git write-tree", change));
    assert_gives(lab, "printf '\\357\\273\\277'; git diff HEAD; git reset -q --hard", tree);
}

TEST(no_patch_is_applied_in_part)
{
    static const char *const cases[][2] = {
        {"git diff main idea", "data.bin differ`. The file's content is not in the patch"},
        {"cd ../..; diff -ur old new || true", "is `Only in new/app: a.c`"},
        {"cd ../..; diff -uN old/app new/app || true", "`Common subdirectories: "},
        {PLAIN_DIFF "|| diff top/app/data.bin top/Makefile || true", "`Binary files "},
        {"echo 'diff --git one two'; echo 'old mode 100644'", "does not name two paths"},
        {GIT_DIFF "-- copy.c | sed 's/+1,42/+1,41/'", "Line 6 of the patch is `@@ -0,0 +1,41 @@`"},
        {GIT_DIFF "-- copy.c | head -n -1", "cut short"},
        {GIT_DIFF "-- a.c copy.c | sed '/^@@ -0,0 +1,42/,$d'", "No @@ line follows"},
        {GIT_DIFF "-- a.c; echo '@@ ... @@'; echo +more", "lacks its line numbers"},
        {GIT_DIFF "-- a.c; echo ...; echo '@@ @@'; echo +more", "Stray lines"},
        {GIT_DIFF "| sed '/^literal/{n;s/.$//}'", "corrupt binary patch"},
        {GIT_DIFF "-- a.c; echo 'Submodule lib 0123456..789abcd:'", "change a submodule"},
        {MAILS "| sed 's/: 8bit/: quoted-printable/'", "mail program"},
        {"echo x >lost.c; diff -u lost.c /dev/null || true", "lost.c: does not exist"},
        {GIT_DIFF "--word-diff -- src/a.c", "without --word-diff"},
        {GIT_DIFF "| iconv -t UTF-16", "convert it with `iconv -f UTF-16 -t UTF-8`"},
        {GIT_DIFF "-- a.c; " GIT_DIFF "-- copy.c | iconv -t UTF-16BE",
         "Line 8 of the patch is not"},
        {"git log -p --binary main..idea", "add --reverse"},
        {"cd ../..; diff -crN old new || true", "holds no diff"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_contains(refusal(*state, cases[i][0]), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(git_may_write_it_in_any_way),
        cmocka_unit_test(diff_may_compare_any_two_folders),
        cmocka_unit_test(git_may_compare_any_two_folders),
        cmocka_unit_test(it_may_be_saved_in_any_way),
        cmocka_unit_test(a_new_file_alone_goes_where_its_folder_is),
        cmocka_unit_test(a_byte_order_mark_neither_hides_a_file_nor_recodes_one),
        cmocka_unit_test(no_patch_is_applied_in_part),
    };
    return cmocka_run_group_tests(tests, open_lab, close_lab);
}
