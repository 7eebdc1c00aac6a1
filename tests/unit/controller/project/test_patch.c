#include "unit.h"

#include "project/patch.h"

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

TEST(a_bare_diff_is_titled_by_its_file_name)
{
    g_autoptr(Arena) arena = arena_new();
    const PatchMessage message = read_message(arena, "--- a/x.c\n+++ b/x.c\n");
    assert_null(message.title);
    assert_int_equal(message.targets->len, 0);
    assert_string_equal(patch_title_from_name(arena, "01-cache_size.patch"), "Cache size");
    assert_string_equal(patch_title_from_name(arena, "01.patch"), "01");
}

TEST(a_gain_that_is_no_percentage_is_reported)
{
    g_autoptr(Arena) arena = arena_new();
    const PatchMessage message = read_message(arena, "Expected-Gain: lots\n\ndiff --git a/x b/x\n");
    assert_true(isnan(message.expected_gain));
    assert_contains(message.problem, "Expected-Gain: lots");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mailed_patch_gives_its_subject_body_targets_and_gain),
        cmocka_unit_test(a_bare_diff_is_titled_by_its_file_name),
        cmocka_unit_test(a_gain_that_is_no_percentage_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
