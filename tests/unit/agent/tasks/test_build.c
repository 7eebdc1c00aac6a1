#include "lab.h"

#include <sys/statvfs.h>
#include <unistd.h>

#define MEASURE PB__BUILD_TASK__VARIANT__MEASURE
#define COMMAND PB__FAILURE__KIND__COMMAND

/* The Makefile knows nothing of value.h. */
#define RULES "app: main.o part.o\n\t$(CC) -o app main.o part.o\n"
#define MAIN                                                                                       \
    "#include <stdio.h>\n#include \"value.h\"\nint part(void);\n"                                  \
    "int main(void) { printf(\"says %d %d\\n\", VALUE, part()); }\n"
#define PART(value) ("#include \"value.h\"\nint part(void) { return " value "; }\n")

static Pb__Source *commit_with(Lab *lab, const char *makefile)
{
    return lab_commit(lab, FILES("Makefile", makefile, "main.c", (MAIN), "part.c", PART("10"),
                                 "value.h", "#ifndef VALUE\n#define VALUE 1\n#endif\n"));
}

static Pb__Source *built_base(Lab *lab)
{
    Pb__Source *base = commit_with(lab, "CFLAGS = -O1 -g\n" RULES);
    assert_true(lab_build(lab, base, NULL)->clean);
    return base;
}

LAB_TEST(one_file_builds_incrementally_to_what_a_clean_build_gives)
{
    Pb__Source *base = built_base(lab);
    Pb__Source *patch = lab_patch(lab, base, FILES("part.c", PART("20")));
    Pb__BuildResult *incremental = lab_build(lab, patch, base);
    assert_false(incremental->clean);
    assert_contains(lab->log, "part.c");
    assert_null(strstr(lab->log, "main.c"));
    assert_string_equal(lab_says(lab, patch, incremental), "1 20");
    Pb__BuildResult *clean = lab_build(lab, patch, NULL);
    assert_string_equal(clean->outputs, incremental->outputs);
    assert_string_equal(clean->identity, incremental->identity);
}

LAB_TEST(rejected_patch_does_not_stay_compiled_in)
{
    Pb__Source *base = built_base(lab);
    lab_build(lab, lab_patch(lab, base, FILES("part.c", PART("66"))), base);
    Pb__Source *next = lab_patch(lab, base, FILES("main.c", "#define VALUE 2\n" MAIN));
    Pb__BuildResult *build = lab_build(lab, next, base);
    assert_false(build->clean);
    assert_string_equal(lab_says(lab, next, build), "2 10");
}

LAB_TEST(changes_that_make_misses_force_a_clean_build)
{
    Pb__Source *base = built_base(lab);
    const struct {
        const char *const *files;
        const char *says;
    } cases[] = {
        {FILES("value.h", "#define VALUE 2\n"), "2 10"},
        {FILES("value.h", "#define VALUE 3\n", "part.c", PART("VALUE")), "3 3"},
        {FILES("Makefile", "CFLAGS = -DVALUE=4\n" RULES), "4 10"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Pb__Source *patch = lab_patch(lab, base, cases[i].files);
        Pb__BuildResult *build = lab_build(lab, patch, base);
        assert_true(build->clean);
        assert_string_equal(lab_says(lab, patch, build), cases[i].says);
    }
}

LAB_TEST(header_is_incremental_only_if_the_dependency_files_are_used)
{
    const char *makefiles[] = {"CFLAGS = -MD\n" RULES "-include *.d\n", "CFLAGS = -MD\n" RULES};
    for (size_t unused = 0; unused < G_N_ELEMENTS(makefiles); unused++) {
        Pb__Source *base = commit_with(lab, makefiles[unused]);
        Pb__Source *patch = lab_patch(lab, base, FILES("value.h", "#define VALUE 2\n"));
        Pb__BuildResult *build = lab_build(lab, patch, base);
        assert_int_equal(build->clean, unused);
        assert_string_equal(lab_says(lab, patch, build), "2 10");

        patch =
            lab_patch(lab, base, FILES("value.h", "#define VALUE 3\n", "part.c", PART("VALUE")));
        build = lab_build(lab, patch, base);
        assert_int_equal(build->clean, unused);
        assert_string_equal(lab_says(lab, patch, build), "3 3");
    }
}

LAB_TEST(included_source_is_treated_as_a_header)
{
    const char *makefiles[] = {"CFLAGS = -MD\n" RULES "-include *.d\n", RULES};
    for (size_t missed = 0; missed < G_N_ELEMENTS(makefiles); missed++) {
        Pb__Source *base = lab_commit(
            lab, FILES("Makefile", makefiles[missed], "main.c", (MAIN), "part.c", PART("VALUE"),
                       "value.h", "#include \"src/one.c\"\n", "src/one.c", "#define VALUE 1\n"));
        Pb__Source *patch = lab_patch(
            lab, base, FILES("src/one.c", "#define VALUE 2\n", "part.c", PART("10 * VALUE")));
        Pb__BuildResult *build = lab_build(lab, patch, base);
        assert_int_equal(build->clean, missed);
        assert_string_equal(lab_says(lab, patch, build), "2 20");
    }
}

LAB_TEST(source_that_the_build_passes_over_forces_a_clean_build)
{
    struct statvfs disk;
    if (statvfs(lab->root, &disk) != 0 || (disk.f_flag & ST_NOATIME) != 0) {
        skip();
    }
    Pb__Source *base =
        commit_with(lab, "app: main.o lib.o\n\t$(CC) -o $@ $^\nlib.o:\n\t$(CC) -c -o $@ part.c\n");
    Pb__Source *patch =
        lab_patch(lab, base, FILES("main.c", ("#define VALUE 2\n" MAIN), "part.c", PART("20")));
    assert_string_equal(lab_says(lab, patch, lab_build(lab, patch, base)), "2 20");
}

LAB_TEST(removed_file_leaves_nothing_behind)
{
    Pb__Source *base = built_base(lab);
    Pb__Source *patch = lab_patch(lab, base, FILES("main.c", MAIN "\n"));
    patch->deleted = (ProtobufCBinaryData){sizeof "part.c", (uint8_t *)"part.c"};
    assert_contains(lab_failed(lab, lab_try_build(lab, patch, base, MEASURE), COMMAND), "part.o");
}

LAB_TEST(moved_lines_keep_the_identity_and_new_code_changes_it)
{
    Pb__Source *base = commit_with(lab, "CFLAGS = -g\n" RULES);
    Pb__BuildResult *before = lab_build(lab, base, NULL);
    Pb__BuildResult *moved = lab_build(
        lab, lab_patch(lab, base, FILES("part.c", "/* why */\n\nint part(void) { return 10; }")),
        base);
    assert_string_not_equal(moved->outputs, before->outputs);
    assert_string_equal(moved->identity, before->identity);
    assert_string_not_equal(
        lab_build(lab, lab_patch(lab, base, FILES("part.c", PART("11"))), base)->identity,
        before->identity);
}

LAB_TEST(new_flags_in_the_environment_get_their_own_workspace)
{
    Pb__Source *base = commit_with(lab, RULES);
    lab_build(lab, base, NULL);
    lab_setenv(lab, "CFLAGS", "-DVALUE=5");
    Pb__Source *patch = lab_patch(lab, base, FILES("part.c", PART("20")));
    assert_string_equal(lab_says(lab, patch, lab_build(lab, patch, base)), "5 20");
}

LAB_TEST(command_that_cannot_run_twice_still_builds_patches)
{
    lab->config->build->command = "mkdir once && make";
    Pb__Source *base = built_base(lab);
    Pb__Source *patch = lab_patch(lab, base, FILES("part.c", PART("20")));
    assert_string_equal(lab_says(lab, patch, lab_build(lab, patch, base)), "1 20");
}

LAB_TEST(compile_error_is_reported_without_a_second_build)
{
    Pb__Source *base = built_base(lab);
    Pb__Source *patch = lab_patch(lab, base, FILES("part.c", PART("oops")));
    const char *detail = lab_failed(lab, lab_try_build(lab, patch, base, MEASURE), COMMAND);
    assert_true(g_str_has_prefix(detail, "build.command exited with status 2\n"));
    assert_contains(detail, "oops");
    assert_null(strstr(lab->log, "from scratch"));
}

LAB_TEST(hanging_build_times_out)
{
    lab->config->build->command = "sleep 600";
    lab->config->build->timeout_ns = 50 * NS_PER_MS;
    lab_failed(lab, lab_try_build(lab, commit_with(lab, RULES), NULL, MEASURE),
               PB__FAILURE__KIND__TIMEOUT);
}

LAB_TEST(missing_binary_names_what_was_made)
{
    lab->config->build->binary = "build/app";
    const char *detail =
        lab_failed(lab, lab_try_build(lab, commit_with(lab, RULES), NULL, MEASURE), COMMAND);
    assert_contains(detail, "no program at build/app");
    assert_contains(detail, "it made app");
}

LAB_TEST(build_sees_no_enclosing_repository_target_folder_or_outer_make)
{
    g_autofree char *made = process_text(&(Process){.argv = ARGV("git", "init", lab->root)}, NULL);
    assert_non_null(made);
    lab_setenv(lab, "CARGO_TARGET_DIR", lab->root);
    lab_setenv(lab, "MAKELEVEL", "1");
    lab_setenv(lab, "MAKEFLAGS", "n");
    lab->config->build->command = "! git rev-parse && test -z \"$CARGO_TARGET_DIR\" && make";
    built_base(lab);
}

LAB_TEST(only_a_few_states_are_kept_and_the_parent_is_one)
{
    lab->config->build->command = "echo >>\"$LAB/builds\"; cp app.c app";
    Pb__Source *base = lab_commit(lab, FILES("app.c", "base"));
    const unsigned patches = 8;
    for (unsigned i = 0; i < patches; i++) {
        lab_build(lab, lab_patch(lab, base, FILES("app.c", arena_printf(lab->arena, "%u", i))),
                  base);
    }
    assert_int_equal(strlen(lab_read(lab, "builds")), 1 + patches);
    g_autofree char *states = process_text(
        &(Process){.argv = ARGV("find", lab->state, "-name", "identity", "-printf", "x")}, NULL);
    assert_string_equal(states, "xxxx");
}

LAB_TEST(a_saved_state_holds_no_copy_of_an_untouched_source)
{
    lab->config->build->command = "cp app.c app; echo edited >edited.c";
    lab_build(lab, lab_commit(lab, FILES("app.c", "base", "edited.c", "source\n")), NULL);
    g_autofree char *shared =
        process_text(&(Process){.argv = ARGV("find", lab->state, "-path", "*/states/*", "-type",
                                             "f", "-links", "+1", "-printf", "%f ")},
                     NULL);
    assert_string_equal(shared, "app.c ");
}

static Pb__TaskResult *verify(Lab *lab, Pb__Source *source, Pb__Source *parent)
{
    Pb__VerifyTask task = {LAB_BASE(verify_task), .source = source, .parent = parent,
                           .timeout_ns = LAB_TIMEOUT_NS};
    return lab_run(lab, (Pb__Task){.kind_case = PB__TASK__KIND_VERIFY, .verify = &task});
}

LAB_TEST(verify_sees_its_commit_and_leaves_no_trace)
{
    lab->config->build->command = "test ! -e litter && make";
    lab->config->behavior->verify = "touch litter; echo junk >part.o; {binary} | grep '1 10'";
    Pb__Source *base = built_base(lab);
    Pb__Source *wrong = lab_patch(lab, base, FILES("part.c", PART("20")));
    assert_contains(lab_failed(lab, verify(lab, wrong, base), COMMAND), "behavior.verify exited");
    lab_passed(lab, verify(lab, base, NULL));
    Pb__Source *next = lab_patch(lab, base, FILES("main.c", "#define VALUE 2\n" MAIN));
    Pb__BuildResult *build = lab_build(lab, next, base);
    assert_false(build->clean);
    assert_string_equal(lab_says(lab, next, build), "2 10");
}

static Pb__Source *library_project(Lab *lab, const char *link_flags)
{
    lab->config->build->command = arena_printf(
        lab->arena,
        "mkdir -p lib && cc -shared -fPIC -Wl,-soname,libpart.so.1 -o lib/libpart.so.1.0 part.c && "
        "ln -sf libpart.so.1.0 lib/libpart.so.1 && ln -sf libpart.so.1.0 lib/libpart.so && "
        "cc -o app main.c -Llib -lpart %s",
        link_flags);
    return commit_with(lab, "");
}

LAB_TEST(each_side_loads_its_own_library)
{
    const char *link_flags[] = {"-Wl,-rpath,$PWD/lib", "-Wl,--disable-new-dtags,-rpath,$PWD/lib",
                                ""};
    lab->config->build->outputs = lab_list(lab, "lib/*.so");
    lab->config->build->n_outputs = 1;
    lab_setenv(lab, "LD_LIBRARY_PATH", lab->root);
    for (size_t i = 0; i < G_N_ELEMENTS(link_flags); i++) {
        Pb__Source *base = library_project(lab, link_flags[i]);
        Pb__BuildResult *before = lab_build(lab, base, NULL);
        lab->config->behavior->verify = "cp lib/libpart.so.1 \"$LAB\""; /* "the system's copy" */
        Pb__Source *patch = lab_patch(lab, base, FILES("part.c", PART("20")));
        Pb__BuildResult *after = lab_build(lab, patch, base);
        lab_passed(lab, verify(lab, patch, base));
        assert_string_not_equal(before->identity, after->identity);
        assert_string_equal(lab_says(lab, base, before), "1 10");
        assert_string_equal(lab_says(lab, patch, after), "1 20");
    }
}

LAB_TEST(baked_in_path_leads_to_the_runs_own_files_on_agents_that_share_work)
{
    lab->config->build->command = "printf '#!/bin/sh\\ncat %s/data' \"$PWD\" >app; chmod +x app";
    Pb__Source *base = lab_commit(lab, FILES("data", "says old"));
    Pb__BuildResult *before = lab_build(lab, base, NULL);
    lab_build(lab, lab_patch(lab, base, FILES("data", "says new")), base);

    lab->state = lab_path(lab, "other");
    assert_true(files_make_folder(lab->state, 0700, NULL));
    assert_int_equal(symlink("../state/work", lab_path(lab, "other/work")), 0);
    assert_string_equal(lab_says(lab, base, before), "old");
}

LAB_TEST(library_left_in_the_workspace_is_refused_by_name)
{
    Pb__Source *base = library_project(lab, "-Wl,-rpath,$PWD/lib");
    const char *detail = lab_failed(lab, lab_try_build(lab, base, NULL, MEASURE), COMMAND);
    assert_contains(detail, "lib/libpart.so.1 from the build workspace");
    assert_contains(detail, "build.outputs");
}

LAB_TEST(plugin_cannot_be_opened_from_the_workspace)
{
    lab->config->build->command =
        "cc -shared -o plugin.so part.c && cc -DPLUGIN=\\\"$PWD/plugin.so\\\" -o app main.c -ldl";
    const char *opener =
        "#include <dlfcn.h>\n#include <stdio.h>\nint main(void) {\n"
        "if (!dlopen(PLUGIN, RTLD_NOW)) return puts(dlerror());\nputs(\"says ok\"); }";
    Pb__Source *base = lab_commit(lab, FILES("part.c", "int part;", "main.c", opener));
    Pb__Program *program = lab_program(lab, base, lab_build(lab, base, NULL));
    const char *detail =
        lab_failed(lab, lab_measure(lab, lab_rounds(lab, program, NULL, 1)), COMMAND);
    assert_contains(detail, "plugin.so");
    assert_contains(detail, "build.outputs");

    lab->config->build->outputs = lab_list(lab, "**/*.so");
    lab->config->build->n_outputs = 1;
    assert_string_equal(lab_says(lab, base, lab_build(lab, base, NULL)), "ok");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_file_builds_incrementally_to_what_a_clean_build_gives),
        cmocka_unit_test(rejected_patch_does_not_stay_compiled_in),
        cmocka_unit_test(changes_that_make_misses_force_a_clean_build),
        cmocka_unit_test(header_is_incremental_only_if_the_dependency_files_are_used),
        cmocka_unit_test(included_source_is_treated_as_a_header),
        cmocka_unit_test(source_that_the_build_passes_over_forces_a_clean_build),
        cmocka_unit_test(removed_file_leaves_nothing_behind),
        cmocka_unit_test(moved_lines_keep_the_identity_and_new_code_changes_it),
        cmocka_unit_test(new_flags_in_the_environment_get_their_own_workspace),
        cmocka_unit_test(command_that_cannot_run_twice_still_builds_patches),
        cmocka_unit_test(compile_error_is_reported_without_a_second_build),
        cmocka_unit_test(hanging_build_times_out),
        cmocka_unit_test(missing_binary_names_what_was_made),
        cmocka_unit_test(build_sees_no_enclosing_repository_target_folder_or_outer_make),
        cmocka_unit_test(only_a_few_states_are_kept_and_the_parent_is_one),
        cmocka_unit_test(a_saved_state_holds_no_copy_of_an_untouched_source),
        cmocka_unit_test(verify_sees_its_commit_and_leaves_no_trace),
        cmocka_unit_test(each_side_loads_its_own_library),
        cmocka_unit_test(baked_in_path_leads_to_the_runs_own_files_on_agents_that_share_work),
        cmocka_unit_test(library_left_in_the_workspace_is_refused_by_name),
        cmocka_unit_test(plugin_cannot_be_opened_from_the_workspace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
