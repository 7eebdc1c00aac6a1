#include "unit.h"

#include "project/patch/patch.h"

#include <math.h>

static PatchMessage read_message(Arena *arena, const char *text)
{
    g_autoptr(GBytes) patch = g_bytes_new(text, strlen(text));
    return patch_read_message(arena, patch);
}

TEST(a_mailed_patch_gives_its_subject_body_targets_and_gain)
{
    g_autoptr(Arena) arena = arena_new();
    const PatchMessage message = read_message(
        arena, "From 0000 Mon Sep 17 00:00:00 2001\r\n"
               "From: perfctl <perfctl@localhost>\r\n"
               "Subject: [PATCH v2 1/3] =?UTF-8?q?Spare=2010=20=C2=B5s=20(5%)=20in=20?=\r\n"
               " =?UTF-8?q?tx=5Fsize?=\r\n"
               "MIME-Version: 1.0\r\n"
               "\r\n"
               "It was computed twice.\r\n"
               "\r\n"
               "target: tx_size, Map<K, V>::get\r\n"
               "Target: hash\r\n"
               "Expected-Gain: +7.5 %\r\n"
               "---\r\n"
               "+Target: not_this\r\n");
    assert_string_equal(message.title, "Spare 10 µs (5%) in tx_size");
    assert_string_equal(message.body, "It was computed twice.");
    g_autofree char *targets = g_strjoinv("|", (char **)message.targets->pdata);
    assert_string_equal(targets, "tx_size|Map<K, V>::get|hash");
    assert_float_equal(message.expected_gain, 0.075, 1e-9);
}

TEST(a_mail_may_fold_and_encode_its_headers)
{
    g_autoptr(Arena) arena = arena_new();
    const PatchMessage message =
        read_message(arena, "From 0000 Mon Sep 17 00:00:00 2001\n"
                            "From: =?UTF-8?q?A=20long=20n=C3=A4me?=\n <a@perfctl.invalid>\n"
                            "Subject: [PATCH] From =?ISO-8859-1?B?Y2Fm6Q==?= [core]\n on\n"
                            "Content-Type: text/plain; charset=ISO-8859-1\n\n"
                            "Spare 1 \xb5s.\n\n  Indented.\n---\n");
    assert_string_equal(message.title, "From café [core] on");
    assert_string_equal(message.body, "Spare 1 µs.\n\n  Indented.");
    assert_null(message.problem);
}

TEST(a_message_in_an_unknown_encoding_is_left_out_with_the_cause)
{
    g_autoptr(Arena) arena = arena_new();
    for (const char *const *text =
             (const char *const[]){"Subject: Caf\xe9\nTarget: f\n", "Caf\xe9\nTarget: f\n", NULL};
         *text != NULL; text++) {
        const PatchMessage message = read_message(arena, *text);
        assert_null(message.title);
        assert_string_equal(message.targets->pdata[0], "f");
        assert_contains(message.problem, "iconv -f");
    }
    assert_contains(
        read_message(arena, "Subject: A\nContent-Type: text/plain; charset=none\n\nB\n").problem,
        "cannot convert from none");
}

TEST(a_bare_diff_is_titled_by_its_file_name)
{
    g_autoptr(Arena) arena = arena_new();
    const PatchMessage message = read_message(arena, "--- a/x.c\n+++ b/x.c\n");
    assert_null(message.title);
    assert_int_equal(message.targets->len, 0);
    assert_string_equal(patch_title_from_name(arena, "01-cache_size.patch"), "Cache size");
    assert_string_equal(patch_title_from_name(arena, "01.patch"), "01");
}

TEST(a_bare_diff_is_titled_after_its_files)
{
    static const char *const cases[][2] = {
        {"--- a/src/x.c\r\n+++ b/src/x.c\r\n", "Change x.c"},
        {"--- old.c\n+++ my file.c\t2024/01/02\n--- a/y\n+++ b/y\n", "Change my file.c and more"},
        {"--- a/x\n+++ /dev/null\n", "Untitled patch"},
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GBytes) patch = g_bytes_new_static(cases[i][0], strlen(cases[i][0]));
        assert_string_equal(patch_title_from_diff(arena, patch), cases[i][1]);
    }
}

TEST(a_gain_that_is_no_percentage_is_reported)
{
    g_autoptr(Arena) arena = arena_new();
    const PatchMessage message = read_message(arena, "Expected-Gain: lots\n\ndiff --git a/x b/x\n");
    assert_true(isnan(message.expected_gain));
    assert_contains(message.problem, "Expected-Gain: lots");
}

TEST(a_result_commit_gives_the_message_that_it_wraps)
{
    g_autoptr(Arena) arena = arena_new();
    const PatchMessage message = read_message(
        arena, "commit 0123456789\nAuthor: A B <a@b>\nDate:   today\n\n"
               "    Optimize with \"Optimize f: +5.0% TPS (1 -> 2)\": +9.0% TPS (1 -> 2)\n\n"
               "    Optimize f: +5.0% TPS (1 -> 2)\n\n    Cache it\n\n    Why.\n\n    Faster,\n    "
               "really.\n\n"
               "    Perfctl-Session: 0a\n\n    Faster.\n\n      memory\n      cpu\n\n    "
               "Perfctl-Session: 1b\n");
    assert_string_equal(message.title, "Cache it");
    assert_string_equal(message.body, "Why.");
    assert_string_equal(message.author, "A B");
    assert_string_equal(message.email, "a@b");
    assert_string_equal(message.date, "today");
}

TEST(markdown_and_git_show_give_their_titles)
{
    g_autoptr(Arena) arena = arena_new();
    assert_null(read_message(arena, "```diff\n--- a/x\n+++ b/x\n```\n").title);
    const PatchMessage page =
        read_message(arena, "\xef\xbb\xbf## Spare 1 µs\n\n```diff\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n"
                            "-caf\xe9\n+tea\n```\n");
    assert_string_equal(page.title, "Spare 1 µs");
    assert_string_equal(page.body, "");
    assert_string_equal(read_message(arena, "\033[33mcommit 0123456789\033[m\nAuthorDate: today\n\n"
                                            "    Cache it\n\n\033[1mdiff --git a/x b/x\033[m\n")
                            .title,
                        "Cache it");
}

static bool is_cover_letter(const char *text)
{
    g_autoptr(GBytes) patch = g_bytes_new(text, strlen(text));
    return patch_is_cover_letter(patch);
}

TEST(a_cover_letter_is_known_by_its_subject)
{
    assert_true(is_cover_letter("From 0\nSubject: [PATCH v2 00/12] Speed\n\n a.c | 2 +-\n"));
    assert_false(is_cover_letter("From 0\nSubject: [PATCH v2 10/12] Speed\n"));
    assert_false(is_cover_letter("Subject: [PATCH 0/1] Speed\n\nSubject: [PATCH 1/1] Cache\n"));
    assert_false(is_cover_letter(""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mailed_patch_gives_its_subject_body_targets_and_gain),
        cmocka_unit_test(a_mail_may_fold_and_encode_its_headers),
        cmocka_unit_test(a_message_in_an_unknown_encoding_is_left_out_with_the_cause),
        cmocka_unit_test(a_bare_diff_is_titled_by_its_file_name),
        cmocka_unit_test(a_bare_diff_is_titled_after_its_files),
        cmocka_unit_test(a_gain_that_is_no_percentage_is_reported),
        cmocka_unit_test(a_result_commit_gives_the_message_that_it_wraps),
        cmocka_unit_test(markdown_and_git_show_give_their_titles),
        cmocka_unit_test(a_cover_letter_is_known_by_its_subject),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
