#include "parsed.h"

static const ProfileThread *thread_at(const Profile *profile, unsigned index)
{
    return profile->threads->pdata[index];
}

TEST(clock_periods_are_nanoseconds_by_thread)
{
    g_autoptr(Profile) profile =
        parse_text("tx worker 2 50/52   784.541288841:    1000 cpu-clock:u: \n"
                   "\t            14d3 verify.constprop.0 (/opt/my app (v2)/ledger)\n"
                   "\t            2297 run (/opt/my app (v2)/ledger)\n\n"
                   "perf-exec 50/50   784.6:    10 cpu-clock:u: \n\t 1 main (/bin/l)\n\n"
                   "ledger 50/50   784.7:    20 cpu-clock:u: \n\t 1 main (/bin/l)\n");
    assert_int_equal(profile->unit, PROFILE_UNIT_NS);
    assert_string_equal(thread_at(profile, 0)->name, "ledger");
    assert_stacks(profile, 0, "main=30");
    assert_string_equal(thread_at(profile, 1)->name, "tx worker 2");
    assert_int_equal(thread_at(profile, 1)->tid, 52);
    assert_int_equal(thread_at(profile, 1)->pid, 50);
    assert_stacks(profile, 1, "run|verify.constprop.0=1000");
    assert_string_equal(profile->functions[0].module, "/opt/my app (v2)/ledger");
}

TEST(default_fields_are_read)
{
    g_autoptr(Profile) profile =
        parse_text("# ========\n# captured on : today\n#\n"
                   "b 9 [001]  14.5:    250000 cycles:P: \n\t 1 other+0x1 (/b)\n\n"
                   "a 7 [000]  14.5:    250000 cycles:P: \n"
                   "\t 1531 Vec<[u8; 32]>::operator()+0x71 (inlined)\n  vec.h:10\n"
                   "\t 1531 (anonymous namespace)::f(int (*)(int))+0x71 (/a (deleted))\n"
                   "\t 7f00 [unknown] (/usr/lib/libz.so.1)\n"
                   "\tffffffff [unknown] ([unknown])\n\n");
    assert_int_equal(profile->unit, PROFILE_UNIT_SAMPLES);
    assert_int_equal(thread_at(profile, 0)->tid, 7);
    assert_stacks(profile, 0,
                  "[unknown]|[libz.so.1]|(anonymous namespace)::f(int (*)(int))|"
                  "Vec<[u8; 32]>::operator()=1");
    assert_int_equal(profile->warnings->len, 0);
}

TEST(samples_may_have_one_frame_or_none)
{
    g_autoptr(Profile) profile =
        parse_text("    my app 7  1.5:  25 task-clock:      562c1b7d4531 find+0x71 (/a)\n"
                   "    my app 7  1.6:  25 task-clock:      562c1b7d4531 add (/a)\n"
                   "    my app 7  1.7:  25 task-clock: \n");
    assert_stacks(profile, 0, "find=25 add=25 [unknown]=25");
    g_autoptr(Profile) bare = parse_text("  7  1.5:   401000 main\n  7  1.6:  25  401000 main\n");
    assert_stacks(bare, 0, "main=2");
}

TEST(an_event_will_do_for_the_time)
{
    g_autoptr(Profile) profile =
        parse_text("worker 2 100 cycles:\n401000 work (/a)\n402000 main (/a)\n\n"
                   "worker 2 100 [003] cycles: \n   401000 Stub: x (/a)\n   402000 main (/a)\n");
    assert_string_equal(thread_at(profile, 0)->name, "worker 2");
    assert_int_equal(thread_at(profile, 0)->tid, 100);
    assert_stacks(profile, 0, "main|work=1 main|Stub: x=1");
    assert_int_equal(profile->warnings->len, 0);
    g_autoptr(Profile) flat = parse_text("  app   100     250000 cpu-clock:  401000 work (/a)\n");
    assert_int_equal(thread_at(flat, 0)->tid, 100);
    assert_stacks(flat, 0, "work=250000");
}

TEST(what_java_inlines_is_a_frame)
{
#define SAMPLE                                                                                     \
    "java 7 1.0: cycles: \n\t 1 P::operator->(A::B) (/libjvm.so)\n\t 3 RegExp:a->b "               \
    "(/tmp/perf-7.map)\n"                                                                          \
    "\t 2 LA;::f->LB;::<init>->LC;::<init>+0x4b (/tmp/perf-7.map)\n\n"
    g_autoptr(Profile) profile = parse_text(SAMPLE SAMPLE);
    assert_stacks(profile, 0, "LA;::f|LB;::<init>|LC;::<init>|RegExp:a->b|P::operator->(A::B)=2");
}

TEST(what_is_left_out_is_reported)
{
    g_autoptr(Profile) profile = parse_text("a 7 0.0: PERF_RECORD_COMM: a:7/7\n"
                                            "a 7 1.0: 5 instructions:u: \n\t 1 f (/a)\n\n"
                                            "a 7 1.1: PERF_RECORD_SWITCH OUT preempt\n"
                                            "a 7 1.2: 9 cache-misses:u: \n\t 1 g (/a)\n\n"
                                            "a 7 1.3: PERF_RECORD_LOST lost 12\n"
                                            "Warning: something\n\t 1 h (/a)\n");
    assert_int_equal(profile->unit, PROFILE_UNIT_INSTRUCTIONS);
    assert_stacks(profile, 0, "f=5");
    assert_int_equal(profile->lost_records, 12);
    assert_contains(profile->warnings->pdata[0], "not those of cache-misses:u");
    assert_contains(profile->warnings->pdata[1], "lost 12");
    assert_contains(profile->warnings->pdata[2], "line 10 ");
}

TEST(both_kinds_of_core_count)
{
    g_autoptr(Profile) profile = parse_text("a 7 1.0: 5 cpu_atom/cycles/P: \n\t 1 f (/a)\n\n"
                                            "a 7 1.1: 5 cpu_core/cycles/P: \n\t 1 f (/a)\n\n");
    assert_stacks(profile, 0, "f=2");
}

TEST(too_deep_a_sample_is_refused)
{
    g_autoptr(GString) text = g_string_new("a 7 1.0: 5 cycles: \n");
    for (unsigned i = 0; i <= PROFILE_MAX_DEPTH; i++) {
        g_string_append(text, "\t 1 f (/a)\n");
    }
    assert_refused(text->str, "deeper than the limit");
}

TEST(samples_weigh_by_their_periods)
{
    g_autoptr(Profile) profile = parse_text("a 7 1.0: 1 cycles: \n\t 1 f (/a)\n\n"
                                            "a 7 1.1: 1 cycles: \n\t 1 f (/a)\n\n"
                                            "a 7 1.2: 10 cycles: \n\t 2 g (/a)\n\n");
    assert_stacks(profile, 0, "f=0.5 g=2.5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_weigh_by_their_periods),
        cmocka_unit_test(clock_periods_are_nanoseconds_by_thread),
        cmocka_unit_test(default_fields_are_read),
        cmocka_unit_test(samples_may_have_one_frame_or_none),
        cmocka_unit_test(an_event_will_do_for_the_time),
        cmocka_unit_test(what_java_inlines_is_a_frame),
        cmocka_unit_test(what_is_left_out_is_reported),
        cmocka_unit_test(both_kinds_of_core_count),
        cmocka_unit_test(too_deep_a_sample_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
