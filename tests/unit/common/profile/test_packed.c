#include "profile/formats/packed.h"
#include "profile_bytes.h"
#include "sketch.h"

static GBytes *packed_example(void)
{
    g_autoptr(Profile) profile =
        sketch("main;_ZN4Host4callEv@/bin/app#/build/src/host.cc 0.25, main;log 1e19 | run 7");
    profile->min_time_ns = 10000;
    profile->functions[1].line = 88;
    profile_warn(profile, "cut \xff short");
    ProfileThread *thread = profile_thread(profile, 2, 1);
    thread->name = "worker";
    thread->tree->nodes[1].idle = 30;
    thread->tree->nodes[1].preempted = 4;
    return profile_pack(profile);
}

TEST(a_profile_survives_packing)
{
    g_autoptr(GBytes) bytes = packed_example();
    g_autoptr(Profile) profile = profile_unpack(bytes, NULL);
    const ProfileThread *thread = profile->threads->pdata[1];
    assert_string_equal(thread->name, "worker");
    assert_true(thread->active == 7 && thread->idle == 30 && thread->preempted == 4);
    assert_string_equal(profile->functions[1].name, "Host::call");
    assert_int_equal(profile->functions[1].line, 88);
    assert_near(threads_main(profile)->tree->nodes[2].self, 0.25);
    assert_string_equal(profile->warnings->pdata[0], "cut \xff short");
    g_autoptr(GBytes) again = profile_pack(profile);
    assert_true(g_bytes_equal(bytes, again));
}

TEST(it_opens_as_a_file_with_options)
{
    g_autoptr(GBytes) bytes = packed_example();
    ProfileOptions options = {.min_time_ns = 20000,
                              .strip_prefixes = (const char *const[]){"/bui", "/build/", NULL}};
    g_autoptr(Profile) profile = profile_parse(bytes, &options, NULL);
    assert_string_equal(profile->functions[1].file, "src/host.cc");
    assert_int_equal(profile->min_time_ns, 20000);
    assert_int_equal(threads_main(profile)->tree->count, 3);
}

TEST(every_shorter_copy_is_refused)
{
    g_autoptr(GBytes) bytes = packed_example();
    for (size_t length = 0; length < g_bytes_get_size(bytes); length++) {
        g_autoptr(GBytes) part = g_bytes_new(g_bytes_get_data(bytes, NULL), length);
        g_autoptr(GError) error = NULL;
        assert_null(profile_unpack(part, &error));
        assert_int_equal(error_kind(error), ERROR_INPUT);
    }
}

TEST(a_newer_version_is_named)
{
    static const char newer[] = "\x89perfctl profile\n\x04";
    g_autoptr(GBytes) bytes = g_bytes_new_static(newer, strlen(newer));
    g_autoptr(GError) error = NULL;
    assert_null(profile_unpack(bytes, &error));
    assert_contains(error->message, "version 4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_survives_packing),
        cmocka_unit_test(it_opens_as_a_file_with_options),
        cmocka_unit_test(every_shorter_copy_is_refused),
        cmocka_unit_test(a_newer_version_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
