#include "tracing.h"

#include "profile/analysis/ownership.h"
#include "profile/formats/load.h"
#include "profile/kernel.h"

#include <sys/stat.h>

#define COMMAND PB__FAILURE__KIND__COMMAND
#define CAUSE(name) PB__KIND_PROFILE__CAUSE__##name

#define SPIN                                                                                       \
    "static volatile unsigned sink;\n#define SPIN(n) for (int i = 0; i < n; i++) sink += i\n"
#define KEPT "__attribute__((noinline)) "
#define SIMPLE SPIN KEPT "void work(void) { SPIN(5000000); }\nint main(void) { work(); }\n"

/* Untraced, `hotspot` takes several times as long as `tiny` and its caller. Hooks reverse that.
 * A second tiny function starts only after the first has filled a probe. */
#define DISTORTED                                                                                  \
    SPIN KEPT                                                                                      \
        "void tiny(void) { sink++; }\n" KEPT "void late(void) { sink--; }\n" KEPT                  \
        "void caller(void) { for (int i = 0; i < 3000000; i++) tiny(); sink++; }\n" KEPT           \
        "void late_caller(void) { for (int i = 0; i < 3000000; i++) late(); sink++; }\n" KEPT      \
        "void hotspot(void) { unsigned x = sink;\n"                                                \
        "for (int i = 0; i < 50000000; i++) x = x * x + i; sink = x; }\n"                          \
        "int main(void) { caller(); late_caller(); hotspot(); }\n"

#define DISTORTED_RUST                                                                             \
    "use std::hint::black_box;\n"                                                                  \
    "#[inline(never)] fn tiny(x: u32) -> u32 { black_box(x) + 1 }\n"                               \
    "#[inline(never)] fn caller() { for i in 0..6000000 { black_box(tiny(i)); } }\n"               \
    "struct Job; impl Job { #[inline(never)] fn hotspot() { let mut x = black_box(1u32);\n"        \
    "for i in 0..50000000 { x = x.wrapping_mul(x).wrapping_add(i); } black_box(x); } }\n"          \
    "fn main() { caller(); Job::hotspot(); }\n"

static Pb__Source *c_project(Lab *lab, const char *program)
{
    lab->config->build->command = "cc -O2 -g -o app main.c";
    return lab_commit(lab, FILES("main.c", program));
}

static Pb__ProfileResult *trace_and_sample(Lab *lab, Pb__Source *source)
{
    Pb__BuildResult *measured = lab_build(lab, source, NULL);
    return lab_passed(lab, lab_try_trace(lab, source, lab_build_traced(lab, source), measured))
        ->trace;
}

static bool perf_works(Lab *lab)
{
    g_auto(ProcessResult) result = {0};
    Process perf = {.argv = ARGV("perf", "record", "-NB", "-e", "cpu-clock:u", "-o",
                                 lab_path(lab, "perf.data"), "true")};
    return process_run(&perf, &result, NULL) && result.status == 0;
}

static const char *hottest(Lab *lab, const char *blob)
{
    return ((FunctionSummary *)lab_summary(lab, blob, (SummaryOptions){0})->functions->pdata[0])
        ->name;
}

static void assert_no_samples(const Pb__ProfileResult *result, Pb__KindProfile__Cause cause,
                              const char *words)
{
    const Pb__KindProfile *samples = lab_kind(result, "cpu");
    assert_int_equal(samples->n_views, 0);
    assert_contains(samples->failure, words);
    assert_int_equal(samples->cause, cause);
}

static void assert_truthful(Lab *lab, const Pb__ProfileResult *trace, const char *hotspot)
{
    assert_string_equal(hottest(lab, lab_view(trace, "trace")), hotspot);
    assert_true(lab_kind(trace, "trace")->has_slowdown && lab_kind(trace, "trace")->slowdown > 0);
    assert_contains(lab_notes(lab, trace), "tiny");
    if (perf_works(lab)) {
        /* With what is inlined into it, which depends on the compiler. */
        const char *samples = lab_view(trace, "cpu");
        const FunctionSummary *sampled = lab_function(lab, samples, hotspot);
        assert_true(sampled->total > profile_active(lab_profile(lab, samples)) / 2);
        assert_non_null(sampled->function->file);
    }
}

LAB_TEST(true_hotspot_comes_first_in_c)
{
    Pb__ProfileResult *trace = trace_and_sample(lab, c_project(lab, DISTORTED));
    assert_int_equal(lab_kind(trace, "trace")->n_unhooked, 2);
    assert_string_equal(lab_kind(trace, "trace")->unhooked[0], "late");
    assert_string_equal(lab_kind(trace, "trace")->unhooked[1], "tiny");
    assert_truthful(lab, trace, "hotspot");
}

LAB_TEST(true_hotspot_comes_first_in_rust)
{
    lab_needs("rustc");
    lab->config->build->command = "rustc -O -g app.rs";
    assert_truthful(lab, trace_and_sample(lab, lab_commit(lab, FILES("app.rs", DISTORTED_RUST))),
                    "app::Job::hotspot");
}

LAB_TEST(samples_name_inlined_functions)
{
    if (!perf_works(lab)) {
        skip();
    }
    Pb__ProfileResult *trace = trace_and_sample(
        lab, c_project(lab, SPIN "#define TEN(x) x; x; x; x; x; x; x; x; x; x\n"
                                 "static void large(void) { TEN(SPIN(9000000)); }\n"
                                 "static void small(void) { TEN(SPIN(1000000)); }\n"
                                 "int main(void) { large(); small(); }\n"));
    assert_string_equal(hottest(lab, lab_view(trace, "cpu")), "large");
    assert_true(lab_function(lab, lab_view(trace, "cpu"), "small")->self > 0);
}

LAB_TEST(time_in_the_kernel_is_sampled_or_accounted_for)
{
    if (!perf_works(lab)) {
        skip();
    }
    Pb__ProfileResult *trace = trace_and_sample(
        lab, c_project(lab, "#include <sys/syscall.h>\n#include <unistd.h>\n" SPIN
                            "static char buffer[1 << 20];\n" KEPT
                            "void reads(void) { for (int i = 0; i < 200; i++)\n"
                            "sink += syscall(SYS_getrandom, buffer, sizeof buffer, 0); }\n" KEPT
                            "void work(void) { SPIN(5000000); }\n"
                            "int main(void) { reads(); work(); }\n"));
    const char *first = hottest(lab, lab_view(trace, "cpu"));
    assert_true(g_str_equal(first, "[kernel: getrandom]") || g_str_equal(first, KERNEL_UNSAMPLED));
}

LAB_TEST(a_short_run_is_repeated_and_a_failed_trace_leaves_the_samples)
{
    if (!perf_works(lab)) {
        skip();
    }
    lab_setenv(lab, "UFTRACE", lab_path(lab, "no-uftrace"));
    lab_setenv(lab, "PERFCTL_SAMPLES", "3000");
    Pb__ProfileResult *result = trace_and_sample(
        lab, c_project(lab, "#include <time.h>\n" SPIN
                            "int main(void) { while (clock() < 20000) SPIN(20000); }"));
    assert_contains(lab_kind(result, "trace")->failure, "no-uftrace cannot be run");
    const Profile *samples = lab_profile(lab, lab_view(result, "cpu"));
    assert_true(profile_sample_count(samples) >= 750);
    assert_int_equal(samples->threads->len, 1);
    assert_in_range((uint64_t)profile_active(samples), 12 * NS_PER_MS, 30 * NS_PER_MS);
}

LAB_TEST(hooks_are_removed_whatever_the_linkage)
{
    Pb__Source *source = c_project(lab, DISTORTED);
    lab->config->build->outputs = lab_list(lab, "*.so");
    lab->config->build->n_outputs = 1;
    char *commands[] = {
        "cc -O2 -fno-pie -no-pie -fcf-protection -Wl,-z,ibtplt -o app main.c",
        "cc -O2 -fPIC -shared -o libmain.so main.c && cc -o app -L. -lmain",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        lab->config->build->command = commands[i];
        Pb__ProfileResult *trace = lab_trace(lab, source);
        assert_int_equal(lab_kind(trace, "trace")->n_unhooked, 2);
        assert_string_equal(hottest(lab, lab_view(trace, "trace")), "hotspot");
    }
}

LAB_TEST(spaces_in_every_path_keep_the_symbols)
{
    lab->state = lab_path(lab, "my state");
    lab->config->folder = "my project";
    lab->config->build->command = "mkdir 'my libs' && cc -fPIC -shared -o 'my libs/libwork.so' "
                                  "work.c && cc -o 'my app' main.c -L'my libs' -lwork";
    lab->config->build->binary = "my app";
    lab->config->build->outputs = lab_list(lab, "my libs");
    lab->config->build->n_outputs = 1;
    lab->config->benchmark->trace_run = "{binary} && test -f '../my project/main.c'";
    Pb__ProfileResult *trace = trace_and_sample(
        lab,
        lab_commit(lab, FILES("my project/main.c", "void work(void);\nint main() { work(); }",
                              "my project/work.c", (SPIN "void work(void) { SPIN(20000000); }"))));
    assert_string_equal(lab_function(lab, lab_view(trace, "trace"), "work")->function->file,
                        "my project/work.c");
    assert_string_equal(lab_function(lab, lab_view(trace, "trace"), "main")->function->file,
                        "my project/main.c");
    assert_contains(lab_uftrace_report(lab, trace), " work");
    if (perf_works(lab)) {
        assert_string_equal(hottest(lab, lab_view(trace, "cpu")), "work");
    }
}

LAB_TEST(samples_have_names_where_perf_expects_only_jit_maps)
{
    if (!perf_works(lab)) {
        skip();
    }
    char state[] = "/tmp/perf-XXXXXX";
    lab->state = mkdtemp(state);
    Pb__ProfileResult *trace = trace_and_sample(lab, c_project(lab, DISTORTED));
    files_remove(state, NULL);
    assert_truthful(lab, trace, "hotspot");
}

LAB_TEST(every_start_of_the_binary_is_in_one_recording)
{
    lab->config->benchmark->trace_run = "cd / && {binary} && {binary} | {binary}";
    Pb__ProfileResult *trace = trace_and_sample(lab, c_project(lab, SIMPLE));
    assert_int_equal(lab_function(lab, lab_view(trace, "trace"), "work")->calls, 3);
    assert_true(
        g_regex_match_simple(" 3 +work$", lab_uftrace_report(lab, trace), G_REGEX_MULTILINE, 0));
    g_autoptr(Profile) reopened = profile_load(lab_path(lab, "recording"), NULL, NULL);
    assert_int_equal(reopened->threads->len, 3);
}

LAB_TEST(longjmp_does_not_derail_the_trace)
{
    Pb__Source *source =
        c_project(lab, "#include <setjmp.h>\n" SPIN "static jmp_buf back;\nstatic int jumps;\n" KEPT
                       "void thrower(void) { if (jumps) longjmp(back, 1); sink++; }\n" KEPT
                       "void catcher(void) { if (!setjmp(back)) thrower(); sink++; }\n" KEPT
                       "void work(void) { SPIN(5000000); }\n"
                       "int main(int count, char **words) { jumps = count > 1;\n"
                       "for (int i = 0; i < 900; i++) catcher(); work(); }\n");
    assert_string_equal(lab_notes(lab, lab_trace(lab, source)), "");

    lab->config->benchmark->trace_run = "{binary} jump";
    Pb__ProfileResult *trace = lab_trace(lab, source);
    assert_contains(lab_notes(lab, trace), "thrower");
    assert_int_equal(lab_function(lab, lab_view(trace, "trace"), "work")->calls, 1);
    assert_int_equal(lab_profile(lab, lab_view(trace, "trace"))->warnings->len, 0);
}

LAB_TEST(one_jump_of_any_kind_leaves_no_false_stack)
{
    Pb__ProfileResult *trace = lab_trace(
        lab,
        c_project(lab, SPIN "static void *back[5];\n" KEPT
                            "void thrower(void) { __builtin_longjmp(back, 1); }\n" KEPT
                            "void work(void) { SPIN(5000000); }\n"
                            "int main(void) { if (!__builtin_setjmp(back)) thrower(); work(); }"));
    assert_contains(lab_notes(lab, trace), "count as their callers: thrower.");
    assert_int_equal(lab_function(lab, lab_view(trace, "trace"), "work")->calls, 1);
    assert_int_equal(lab_profile(lab, lab_view(trace, "trace"))->warnings->len, 0);
}

LAB_TEST(size_cap_raises_the_filter_and_says_so)
{
    lab->config->trace->max_bytes = 100000;
    Pb__ProfileResult *trace = lab_trace(
        lab, c_project(lab, "#include <time.h>\n"
                            "static inline __attribute__((always_inline)) long now(void) {\n"
                            "struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t);\n"
                            "return t.tv_sec * 1000000000 + t.tv_nsec; }\n" KEPT
                            "void brief(void) { for (long t = now(); now() < t + 15000;); }\n"
                            "int main(void) { for (int i = 0; i < 10000; i++) brief(); }"));
    assert_true(lab_kind(trace, "trace")->min_time_ns >= 100 * NS_PER_US);
    assert_contains(lab_notes(lab, trace), "size cap of 100 kB");
    assert_true(lab_function(lab, lab_view(trace, "trace"), "main")->total >= 150.0 * NS_PER_MS);
}

LAB_TEST(missing_perf_is_a_note_and_missing_uftrace_a_failure)
{
    Pb__Source *source = c_project(lab, SIMPLE);
    const bool allows_perf = perf_works(lab);
    lab_setenv(lab, "PERF", lab_path(lab, "no-perf"));
    Pb__ProfileResult *trace = trace_and_sample(lab, source);
    assert_no_samples(trace, CAUSE(PROFILER), "no-perf, which is not a program");
    const bool warns_of_waits = strstr(lab_notes(lab, trace), "no context switches") != NULL;
    assert_false(warns_of_waits && allows_perf);

    static const char eventless[] = "#!/bin/sh\ncommand=$1; shift\n"
                                    "exec uftrace \"$command\" --no-event \"$@\"\n";
    assert_true(files_write(lab_path(lab, "eventless"), eventless, strlen(eventless), 0755, NULL));
    lab_setenv(lab, "UFTRACE", lab_path(lab, "eventless"));
    assert_contains(lab_notes(lab, trace_and_sample(lab, source)), "no context switches");

    lab_setenv(lab, "UFTRACE", lab_path(lab, "no-uftrace"));
    Pb__TaskResult *result = lab_try_trace(lab, source, lab_build_traced(lab, source), NULL);
    assert_contains(lab_failed(lab, result, COMMAND), "no-uftrace cannot be run");
}

LAB_TEST(samples_need_no_trace)
{
    if (!perf_works(lab)) {
        skip();
    }
    lab_setenv(lab, "UFTRACE", lab_path(lab, "no-uftrace"));
    lab->config->trace->max_bytes = 1000;
    Pb__Source *source = c_project(lab, DISTORTED);
    Pb__ProfileResult *result =
        lab_passed(lab, lab_try_trace(lab, source, NULL, lab_build(lab, source, NULL)))->trace;
    assert_int_equal(result->n_profiles, 1);
    assert_string_equal(hottest(lab, lab_view(result, "cpu")), "hotspot");
}

LAB_TEST(each_lack_of_samples_has_its_own_cause)
{
    static const struct {
        const char *perf; /* what it does in place of its work */
        const char *trace_run;
        Pb__KindProfile__Cause cause;
        const char *words;
    } cases[] = {
        {"echo not today >&2; exit 1", "{binary}", CAUSE(PROFILER), "perf failed: not today"},
        {"echo not today >&2; exit 1", "{binary} || true", CAUSE(PROFILER), "not today"},
        {"perf \"$@\"; truncate -s 5000 \"$6\"; exit", "{binary}", CAUSE(UNREADABLE),
         "perf.data: the recording is damaged or cut short"},
        {"[ $1 = record ] && shift && exec perf record --delay -1 \"$@\"", "{binary}", CAUSE(EMPTY),
         "too short"},
        {"", "case {binary} in *.sh) ;; *) {binary} ;; esac", CAUSE(RUN), "never started"},
        {"", "{binary} && case {binary} in *.sh) false ;; esac", CAUSE(RUN),
         "the recorded run exited with status 1"},
    };
    if (!perf_works(lab)) {
        skip();
    }
    Pb__Source *source = c_project(lab, DISTORTED);
    lab_setenv(lab, "PERF", lab_path(lab, "my-perf"));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *perf = g_strdup_printf("#!/bin/sh\n%s\nexec perf \"$@\"\n", cases[i].perf);
        assert_true(files_write(lab_path(lab, "my-perf"), perf, strlen(perf), 0755, NULL));
        lab->config->benchmark->trace_run = (char *)cases[i].trace_run;
        assert_no_samples(trace_and_sample(lab, source), cases[i].cause, cases[i].words);
    }
    lab->config->benchmark->trace_run = "{binary}";
    lab->config->build->command = "cc -s -O2 -o app main.c";
    Pb__TaskResult *stripped = lab_try_trace(lab, source, NULL, lab_build(lab, source, NULL));
    assert_contains(lab_failed(lab, stripped, COMMAND), "stripped");
}

LAB_TEST(failing_or_absent_program_is_no_trace)
{
    const char *const cases[][3] = {
        {"#include <stdio.h>\nint main(void) { puts(\"bad input\"); return 7; }", "{binary}",
         "bad input"},
        {"int main(void) { *(volatile int *)0 = 1; }", "{binary}", "the traced benchmark"},
        {SIMPLE, "true", "must start {binary}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Pb__Source *source = c_project(lab, cases[i][0]);
        lab->config->benchmark->trace_run = (char *)cases[i][1];
        Pb__TaskResult *result = lab_try_trace(lab, source, lab_build_traced(lab, source), NULL);
        assert_contains(lab_failed(lab, result, COMMAND), cases[i][2]);
    }
}

LAB_TEST(canceled_trace_leaves_no_shared_memory)
{
    assert_int_equal(mkfifo(lab_path(lab, "cancel"), 0600), 0);
    fd_close(&lab->cancel);
    lab->cancel = open(lab_path(lab, "cancel"), O_RDWR | O_CLOEXEC);
    Pb__Source *source =
        c_project(lab, "#include <stdlib.h>\nint main(void) { return system(\"unset LD_PRELOAD; "
                       "grep -o '/dev/shm/uftrace.*' /proc/$PPID/maps >$LAB/buffers; "
                       "echo >$LAB/cancel; sleep 600\"); }");
    assert_true(lab_try_trace(lab, source, lab_build_traced(lab, source), NULL)->canceled);
    g_auto(GStrv) buffers = g_strsplit(lab_read(lab, "buffers"), "\n", -1);
    assert_true(g_strv_length(buffers) > 1);
    for (char **buffer = buffers; *buffer != NULL; buffer++) {
        assert_false(g_file_test(*buffer, G_FILE_TEST_EXISTS));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(true_hotspot_comes_first_in_c),
        cmocka_unit_test(true_hotspot_comes_first_in_rust),
        cmocka_unit_test(samples_name_inlined_functions),
        cmocka_unit_test(time_in_the_kernel_is_sampled_or_accounted_for),
        cmocka_unit_test(a_short_run_is_repeated_and_a_failed_trace_leaves_the_samples),
        cmocka_unit_test(hooks_are_removed_whatever_the_linkage),
        cmocka_unit_test(spaces_in_every_path_keep_the_symbols),
        cmocka_unit_test(samples_have_names_where_perf_expects_only_jit_maps),
        cmocka_unit_test(every_start_of_the_binary_is_in_one_recording),
        cmocka_unit_test(longjmp_does_not_derail_the_trace),
        cmocka_unit_test(one_jump_of_any_kind_leaves_no_false_stack),
        cmocka_unit_test(size_cap_raises_the_filter_and_says_so),
        cmocka_unit_test(missing_perf_is_a_note_and_missing_uftrace_a_failure),
        cmocka_unit_test(samples_need_no_trace),
        cmocka_unit_test(each_lack_of_samples_has_its_own_cause),
        cmocka_unit_test(failing_or_absent_program_is_no_trace),
        cmocka_unit_test(canceled_trace_leaves_no_shared_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
