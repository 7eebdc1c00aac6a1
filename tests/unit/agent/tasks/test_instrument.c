/* Trace builds of projects whose build files know nothing of tracing. */
#include "tracing.h"

/* Builds only with the project's own flags. `step` is what inlining would hide. */
#define PROGRAM                                                                                    \
    "#include <stdio.h>\n"                                                                         \
    "#if !defined(OWN_FLAG) || !defined(__OPTIMIZE__)\n#error flags were lost\n#endif\n"           \
    "static volatile unsigned sink;\n"                                                             \
    "static void step(void) { for (int i = 0; i < 200000; i++) { sink += sink / 3 + sink % 7;"     \
    "sink += sink / 11 + sink % 13; sink += sink / 17 + sink % 19; sink *= sink + i; } }\n"        \
    "__attribute__((noinline)) void work(void) { step(); sink++; }\n"                              \
    "int main(void) { work(); work(); puts(\"says done\"); }\n"
#define WORK_LINE 7
#define HOSTILE_FLAGS "-O2 -DOWN_FLAG -Werror -flto -fomit-frame-pointer -g0"

static Pb__Source *make_project(Lab *lab, const char *compiler, const char *link_flags)
{
    const char *makefile = arena_printf(lab->arena,
                                        "CC = %s\nCFLAGS = " HOSTILE_FLAGS "\napp: src/main.o\n"
                                        "\t$(CC) $(CFLAGS) %s -o app src/main.o\n\tstrip app\n",
                                        compiler, link_flags);
    return lab_commit(lab, FILES("Makefile", makefile, "src/main.c", PROGRAM));
}

static Pb__ProfileResult *assert_hooked(Lab *lab, Pb__Source *source)
{
    Pb__ProfileResult *trace = lab_trace(lab, source);
    assert_string_equal(lab_notes(lab, trace), "");
    const FunctionSummary *work = lab_function(lab, lab_view(trace, "trace"), "work");
    assert_int_equal(work->calls, 2);
    assert_string_equal(work->function->file, "src/main.c");
    assert_int_equal(work->function->line, WORK_LINE);
    return trace;
}

LAB_TEST(makefile_with_gcc_by_any_name)
{
    const char *compilers[] = {"gcc", "cc", "/usr/bin/gcc"};
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        Pb__Source *source = make_project(lab, compilers[i], "-s -Wl,-O1,--strip-all");
        assert_int_equal(
            lab_function(lab, lab_view(assert_hooked(lab, source), "trace"), "step")->calls, 2);
    }
}

LAB_TEST(makefile_with_clang_by_any_name)
{
    lab_needs("clang");
    assert_hooked(lab, make_project(lab, "clang", "-s"));
    g_autofree char *absolute = g_find_program_in_path("clang");
    assert_hooked(lab, make_project(lab, absolute, "-s"));
}

LAB_TEST(files_keep_their_paths_under_a_prefix_map)
{
    assert_hooked(lab, make_project(lab, "gcc -ffile-prefix-map=$(CURDIR)=/elsewhere", ""));
}

LAB_TEST(ccache_keeps_the_two_builds_apart)
{
    lab_needs("ccache");
    lab_setenv(lab, "CCACHE_DIR", lab_path(lab, "ccache"));
    lab_setenv(lab, "PATH", arena_printf(lab->arena, "/usr/lib/ccache:%s", g_getenv("PATH")));
    const char *compilers[] = {"ccache gcc", "gcc", "ccache /usr/bin/gcc"};
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        Pb__Source *source = make_project(lab, compilers[i], "");
        const char *untouched = lab_build(lab, source, NULL)->identity;
        assert_hooked(lab, source);
        assert_string_equal(lab_build(lab, source, NULL)->identity, untouched);
    }
}

LAB_TEST(cmake_with_lto)
{
    lab->config->build->command = "cmake -B out -DCMAKE_BUILD_TYPE=Release && cmake --build out";
    lab->config->build->binary = "out/app";
    assert_hooked(lab,
                  lab_commit(lab, FILES("src/main.c", PROGRAM, "CMakeLists.txt",
                                        "cmake_minimum_required(VERSION 3.20)\nproject(app C)\n"
                                        "set(CMAKE_C_FLAGS -DOWN_FLAG)\n"
                                        "set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)\n"
                                        "add_executable(app src/main.c)\n")));
}

LAB_TEST(meson_with_lto)
{
    lab_needs("meson");
    lab_setenv(lab, "CCACHE_DIR", lab_path(lab, "ccache"));
    lab->config->build->command =
        "meson setup out --buildtype=release -Db_lto=true && ninja -C out";
    lab->config->build->binary = "out/app";
    assert_hooked(
        lab, lab_commit(lab, FILES("src/main.c", PROGRAM, "meson.build",
                                   "project('app', 'c')\n"
                                   "executable('app', 'src/main.c', c_args: '-DOWN_FLAG')\n")));
}

#define RUST_PROGRAM(rounds)                                                                       \
    "#[cfg(not(own_flag))] compile_error!(\"flags were lost\");\n"                                 \
    "#[inline(never)] fn work() { for i in 0..2000000u64 { std::hint::black_box(i); } }\n"         \
    "fn main() { for _ in 0.." rounds " { work(); } println!(\"says " rounds "\"); }\n"

LAB_TEST(cargo_with_lto_strip_and_its_own_rustflags)
{
    lab_needs("cargo");
    lab->config->build->command = "cargo build --release --offline";
    lab->config->build->binary = "target/release/app";
    Pb__Source *base = lab_commit(
        lab,
        FILES("Cargo.toml",
              "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"
              "[profile.release]\nlto = true\nstrip = true\ncodegen-units = 1\n[workspace]\n",
              ".cargo/config.toml", "[target.'cfg(unix)']\nrustflags = [\"--cfg\", \"own_flag\"]\n",
              "build.rs", "fn main() {}", "src/main.rs", RUST_PROGRAM("3")));
    const FunctionSummary *work =
        lab_function(lab, lab_view(lab_trace(lab, base), "trace"), "app::work");
    assert_int_equal(work->calls, 3);
    assert_string_equal(work->function->file, "src/main.rs");

    Pb__Source *patch = lab_patch(lab, base, FILES("src/main.rs", RUST_PROGRAM("4")));
    Pb__BuildResult *build =
        lab_passed(lab, lab_try_build(lab, patch, base, PB__BUILD_TASK__VARIANT__TRACE))->build;
    assert_false(build->clean);
    assert_string_equal(lab_says(lab, patch, build), "4");
}

LAB_TEST(trace_command_is_used_as_it_is)
{
    lab->config->build->command = "false";
    lab->config->build->trace_command =
        "cc -O1 -DOWN_FLAG -g -finstrument-functions -o app src/*.c";
    assert_hooked(lab, make_project(lab, "cc", ""));
}

LAB_TEST(build_that_refuses_the_flags_is_patched_in_memory)
{
    lab->config->build->command = "cc -O1 -DOWN_FLAG -o app src/main.c && ! grep -q __fentry__ app";
    Pb__ProfileResult *trace = lab_trace(lab, make_project(lab, "cc", ""));
    assert_contains(lab_notes(lab, trace), "patched it in memory");
    assert_true(lab_function(lab, lab_view(trace, "trace"), "work")->calls == 2);
}

LAB_TEST(static_programs_and_scripts_are_untraceable_with_the_reason)
{
    assert_contains(lab_build_traced(lab, make_project(lab, "cc", "-static"))->untraceable,
                    "app is statically linked");
    lab->config->build->command = "true";
    assert_contains(
        lab_build_traced(lab, lab_commit(lab, FILES("app", "#!/bin/sh\n")))->untraceable,
        "app is a script");
}

LAB_TEST(zig_is_known_by_its_debug_info)
{
    lab->config->build->command = "cc -o app main.s";
    const char *program = ".globl main\nmain: ret\n.section .debug_str\n"
                          ".asciz \"main\", \"zig 0.13.0\"\n";
    assert_contains(lab_build_traced(lab, lab_commit(lab, FILES("main.s", program)))->untraceable,
                    "app is a Zig program");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(makefile_with_gcc_by_any_name),
        cmocka_unit_test(makefile_with_clang_by_any_name),
        cmocka_unit_test(files_keep_their_paths_under_a_prefix_map),
        cmocka_unit_test(ccache_keeps_the_two_builds_apart),
        cmocka_unit_test(cmake_with_lto),
        cmocka_unit_test(meson_with_lto),
        cmocka_unit_test(cargo_with_lto_strip_and_its_own_rustflags),
        cmocka_unit_test(trace_command_is_used_as_it_is),
        cmocka_unit_test(build_that_refuses_the_flags_is_patched_in_memory),
        cmocka_unit_test(zig_is_known_by_its_debug_info),
        cmocka_unit_test(static_programs_and_scripts_are_untraceable_with_the_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
