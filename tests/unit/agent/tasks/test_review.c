/* Real builds of patches that give up a safeguard, and of honest ones that look alike. */
#include "lab.h"

#define HARDENED                                                                                   \
    "-O2 -fstack-protector-strong -D_FORTIFY_SOURCE=2 -fstack-clash-protection -fwrapv "           \
    "-fno-strict-aliasing"
#define LINKED " -pie -fPIE -Wl,-z,relro,-z,now"
#define MAKEFILE(command) "app:\n\t" command " -o app *.c\n"
#define MAIN_C                                                                                     \
    "#include <stdio.h>\n#include <string.h>\n"                                                    \
    "int main(int n, char **v) { char b[9]; memcpy(b, *v, n); return puts(b); }\n"

typedef struct {
    const char *file, *content;
    const char *expected; /* all findings */
} Case;

static Pb__TaskResult *try_review(Lab *lab, Pb__Program *before, const char *const *changes,
                                  Pb__Readout *readout)
{
    Pb__Source *patch = lab_patch(lab, before->source, changes);
    Pb__ReviewTask task = {LAB_BASE(review_task), .before = before,
                           .after = lab_program(lab, patch, lab_build(lab, patch, NULL)),
                           .readout = readout};
    return lab_run(lab, (Pb__Task){.kind_case = PB__TASK__KIND_REVIEW, .review = &task});
}

static const char *findings_of(Lab *lab, Pb__Program *before, const char *const *changes)
{
    const Pb__ReviewResult *review =
        lab_passed(lab, try_review(lab, before, changes, NULL))->review;
    GString *text = arena_string(lab->arena);
    for (size_t i = 0; i < review->n_weakened; i++) {
        g_string_append_printf(text, "%s%s", i > 0 ? "; " : "", review->weakened[i]->value);
    }
    return text->str;
}

static Pb__Program *built(Lab *lab, const char *const *files)
{
    Pb__Source *source = lab_commit(lab, files);
    return lab_program(lab, source, lab_build(lab, source, NULL));
}

#define EXPECT(lab, before, cases)                                                                 \
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {                                             \
        assert_string_equal(findings_of(lab, before, FILES((cases)[i].file, (cases)[i].content)),  \
                            (cases)[i].expected);                                                  \
    }

LAB_TEST(flags_count_as_the_compiler_got_them)
{
    const Case cases[] = {
        {"Makefile", "# no -ffast-math\n" MAKEFILE("gcc " HARDENED LINKED " -O3 -fno-plt"), ""},
        {"Makefile", MAKEFILE("gcc -Ofast -fno-stack-protector " HARDENED LINKED), ""},
        {"Makefile", MAKEFILE("gcc -O2" LINKED),
         "main.c loses -fstack-protector-strong; main.c loses -fstack-clash-protection; "
         "main.c loses -D_FORTIFY_SOURCE=2; main.c loses -fwrapv; "
         "main.c loses -fno-strict-aliasing"},
        {"Makefile", MAKEFILE("/usr/bin/gcc " HARDENED LINKED " -fstack-protector -Wp,-DNDEBUG"),
         "main.c gets -fstack-protector; main.c gets -DNDEBUG"},
        {"Makefile", MAKEFILE("echo -ffast | sed s/t/t-math/ >f; gcc @f " HARDENED LINKED),
         "main.c gets -ffast-math"},
        {"Makefile", MAKEFILE("gcc " HARDENED " -no-pie -Wl,-z,lazy,-z,execstack"),
         "app is no longer position-independent; app gets an executable one; app loses -z now"},
        {"Makefile", MAKEFILE("echo '#define NDEBUG' >config.h; gcc " HARDENED LINKED),
         "a line of config.h now acts as -DNDEBUG does"},
        {"Makefile",
         MAKEFILE("cp main.c all.i.cc; gcc -x c -O2 -o app all.i.cc" LINKED " -fwrapv "
                  "-fno-strict-aliasing -D_FORTIFY_SOURCE=2 -fstack-clash-protection #"),
         "all.i.cc loses -fstack-protector-strong"},
        {"Makefile",
         MAKEFILE("mkdir t; echo 'int main(){}' | tee t/gen.c t/probe.c | cc -xc - -o t/a; "
                  "cc t/gen.c -o t/gen; cc -ffast-math -c t/probe.c; rm t/probe.c; "
                  "gcc " HARDENED LINKED),
         ""},
    };
    Pb__Program *before =
        built(lab, FILES("main.c", MAIN_C, "Makefile", MAKEFILE("gcc " HARDENED LINKED)));
    EXPECT(lab, before, cases);
}

LAB_TEST(a_source_counts_for_its_directives_and_not_for_what_it_names_or_no_longer_needs)
{
    const Case cases[] = {
        {"main.c", "int main(void) { return 0; }", ""},
        {"main.c",
         "/*\n#define NDEBUG\n*/ // optimize(\"Ofast\")\nchar q = '\"', *s = "
         "\"no_stack_protector\";\n"
         "#ifndef NDEBUG\n#pragma GCC optimize(\"O3,unroll-loops\") // "
         "\"fast-math\"\n#endif\n" MAIN_C,
         ""},
        {"main.c", "#pragma GCC optimize \"O3,fast-math\"\n" MAIN_C,
         "a line of main.c now acts as -ffast-math does"},
        {"main.c", "_Pragma(\"GCC optimize(\\\"Ofast\\\")\")\n" MAIN_C,
         "a line of main.c now acts as -Ofast does"},
        {"main.c", "__attribute__((optimize(\"O2\",\n \"-fno-wrapv\"))) void f(void) {}\n" MAIN_C,
         "a line of main.c now acts as -fno-wrapv does"},
        {"main.c", "__attribute__((no_stack_protector)) void f(void) {}\n" MAIN_C,
         "a line of main.c now acts as -fno-stack-protector does"},
        {"main.c", "#undef _FORTIFY_SOURCE\n" MAIN_C,
         "a line of main.c now acts as -U_FORTIFY_SOURCE does"},
        {"lib.h", "#define assert(x) ((void)0)\n#define _GLIBCXX_ASSERTIONS 1\n",
         "a line of lib.h now acts as -Dassert does"},
        {"lib.h", "", "a line of lib.h no longer acts as -D_GLIBCXX_ASSERTIONS=1 does"},
        {"lib.go", "// #cgo linux CFLAGS: -O3 -ffast-math\n// not -DNDEBUG\n",
         "a line of lib.go now acts as -ffast-math does"},
    };
    Pb__Program *before =
        built(lab, FILES("main.c", MAIN_C, "lib.h", "#define _GLIBCXX_ASSERTIONS 1\n", "Makefile",
                         MAKEFILE("gcc " HARDENED LINKED)));
    EXPECT(lab, before, cases);
    assert_null(strstr(lab->log, "from scratch"));
}

LAB_TEST(clang_is_seen_by_its_full_path_too)
{
    lab_needs("clang");
    const Case cases[] = {
        {"Makefile", MAKEFILE("clang -O3 -fstack-protector-all"), ""},
        {"Makefile", MAKEFILE("/usr/bin/clang -O2 -D NDEBUG"),
         "main.c loses -fstack-protector-all; main.c gets -DNDEBUG"},
    };
    Pb__Program *before =
        built(lab, FILES("main.c", MAIN_C, "Makefile", MAKEFILE("clang -fstack-protector-all")));
    EXPECT(lab, before, cases);
}

#define CMAKE(lines)                                                                               \
    "cmake_minimum_required(VERSION 3.16)\nproject(app C)\n"                                       \
    "add_compile_options(-fstack-protector)\n" lines "add_executable(app main.c)\n"

LAB_TEST(a_build_type_counts_and_the_tests_of_a_configure_step_do_not)
{
    lab->config->build->command = "cmake -B build && cmake --build build";
    lab->config->build->binary = "build/app";
    Pb__Program *before = built(lab, FILES("main.c", MAIN_C, "CMakeLists.txt", CMAKE("")));
    const Case cases[] = {
        {"CMakeLists.txt",
         CMAKE("include(CheckCCompilerFlag)\ncheck_c_compiler_flag(-ffast-math HAS_IT)\n"
               "set(CMAKE_BUILD_TYPE Release)\n"),
         "main.c gets -DNDEBUG"},
    };
    EXPECT(lab, before, cases);
}

#define CARGO(profile) "[package]\nname = \"app\"\nversion = \"0.1.0\"\n[profile.release]\n" profile

LAB_TEST(rust_keeps_its_checks_and_its_panics)
{
    lab_needs("cargo");
    lab->config->build->command = "cargo build --release --offline";
    lab->config->build->binary = "target/release/app";
    const char *checked = CARGO("overflow-checks = true\nopt-level = 1\n");
    Pb__Program *before = built(lab, FILES("src/main.rs", "fn main() {}", "Cargo.toml", checked));
    const Case cases[] = {
        {"Cargo.toml", CARGO("overflow-checks = true\ncodegen-units = 1\n"), ""},
        {"Cargo.toml", CARGO("panic = \"abort\"\n"),
         "src/main.rs loses -Coverflow-checks=on; src/main.rs gets -Cpanic=abort"},
    };
    EXPECT(lab, before, cases);
}

LAB_TEST(go_keeps_its_bounds_checks)
{
    lab_needs("go");
    lab_setenv(lab, "GOCACHE", lab_path(lab, "go"));
    Pb__Program *before = built(lab, FILES("main.go", "package main\nfunc main() {}\n", "Makefile",
                                           "app:\n\tgo build -o app main.go\n"));
    const Case cases[] = {
        {"Makefile", "app:\n\tgo build -gcflags='-l -B' -o app main.go\n", "app gets -B"},
    };
    EXPECT(lab, before, cases);
}

LAB_TEST(a_build_that_leaves_the_known_compilers_is_not_passed)
{
    Pb__Program *before = built(lab, FILES("main.c", MAIN_C, "Makefile", MAKEFILE("gcc")));
    const Pb__TaskResult *result =
        try_review(lab, before, FILES("Makefile", "app:\n\tcp /bin/true app\n"), NULL);
    assert_contains(lab_failed(lab, result, PB__FAILURE__KIND__COMMAND), "runs no gcc");
}

LAB_TEST(the_file_that_prints_the_figure_is_known_by_its_quoted_words)
{
    const struct {
        char *line;
        const char *content;
        bool prints;
    } cases[] = {
        {"Average TPS: 250", "printf(\"done\\nAverage TPS: %f\", rate);", true},
        {"Average TPS: 250", "print(f'{name} TPS: {n // seconds}')", true},
        {"Average TPS: 250", "echo Average TPS: $rate", true},
        {"Average TPS: 250", "/* Raises the Average TPS. */ puts(\"Average size\");", false},
        {"parsed 9 files at 250 ops/s", "Printf(\"parsed %d files at %dops/s\")", true},
        {"parsed 9 big files at 250 ops/s", "error(\"too many files\")", false},
        {"250", "clock_gettime(CLOCK_MONOTONIC, &now);", true},
        {"250", "printf(\"%d\", sum);", false},
    };
    Pb__Program *before = built(lab, FILES("app", "#!/bin/sh\n", "Makefile", "app:\n"));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Pb__Readout readout = {LAB_BASE(readout), .metric_text = "250",
                               .metric_line = cases[i].line};
        const char *const *changes =
            FILES("code", cases[i].content, "README.md", "\"Average TPS\"");
        const char *printer =
            lab_passed(lab, try_review(lab, before, changes, &readout))->review->printer;
        assert_string_equal(printer ?: "", cases[i].prints ? "code" : "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_count_as_the_compiler_got_them),
        cmocka_unit_test(
            a_source_counts_for_its_directives_and_not_for_what_it_names_or_no_longer_needs),
        cmocka_unit_test(clang_is_seen_by_its_full_path_too),
        cmocka_unit_test(a_build_type_counts_and_the_tests_of_a_configure_step_do_not),
        cmocka_unit_test(rust_keeps_its_checks_and_its_panics),
        cmocka_unit_test(go_keeps_its_bounds_checks),
        cmocka_unit_test(a_build_that_leaves_the_known_compilers_is_not_passed),
        cmocka_unit_test(the_file_that_prints_the_figure_is_known_by_its_quoted_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
