#include "project/tuning_advice.h"

#include "base/text/text.h"
#include "tuning/set.h"

#include <string.h>

static const struct {
    const char *command;
    const char *file;
} signs[BUILD_TOOL_OTHER] = {
    [BUILD_TOOL_CARGO] = {"\\bcargo\\b", "Cargo.toml"},
    [BUILD_TOOL_CMAKE] = {"\\bcmake\\b", "CMakeLists.txt"},
    [BUILD_TOOL_MESON] = {"\\bmeson\\b", "meson.build"},
    [BUILD_TOOL_AUTOTOOLS] = {"/configure\\b", "configure.ac"},
    [BUILD_TOOL_MAKE] = {"\\bg?make\\b", "Makefile"},
};

const char *advice_build_file(BuildTool tool)
{
    return tool < BUILD_TOOL_OTHER ? signs[tool].file : NULL;
}

BuildTool advice_build_tool(const Mirror *mirror, const Pb__Config *config)
{
    for (BuildTool tool = 0; tool < BUILD_TOOL_OTHER; tool++) {
        if (text_matches(signs[tool].command, config->build->command)) {
            return tool;
        }
    }
    for (BuildTool tool = 0; tool < BUILD_TOOL_OTHER; tool++) {
        g_autofree char *path = g_build_filename(config->folder, signs[tool].file, NULL);
        g_autofree char *object = g_strconcat(mirror->baseline, ":", path, NULL);
        if (git_run(mirror->git, ARGV("cat-file", "-e", object), NULL, NULL)) {
            return tool;
        }
    }
    return BUILD_TOOL_OTHER;
}

/* Where flags go, as the end of a sentence. */
static const char *place_of_flags(BuildTool tool, Compiler compiler)
{
    static const char *const places[] = {
        [BUILD_TOOL_CMAKE] = "add_compile_options() and add_link_options(), before the targets in "
                             "CMakeLists.txt",
        [BUILD_TOOL_MESON] = "add_project_arguments() and add_project_link_arguments() in "
                             "meson.build",
        [BUILD_TOOL_AUTOTOOLS] = "the end of the CFLAGS, CXXFLAGS and LDFLAGS that configure gets "
                                 "(unset, the first two are -g -O2)",
        [BUILD_TOOL_MAKE] = "the end of the Makefile's flags for compiling and for linking "
                            "(CFLAGS, CXXFLAGS, LDFLAGS)",
        [BUILD_TOOL_OTHER] = "the end of every command that compiles or links",
    };
    if (compiler == COMPILER_RUSTC) {
        return tool == BUILD_TOOL_CARGO
                   ? "the project's rustflags (RUSTFLAGS, or .cargo/config.toml)"
                   : "the rustc command";
    }
    return places[tool] != NULL ? places[tool] : places[BUILD_TOOL_OTHER];
}

char *advice_cargo_profile(const char *command)
{
    const bool is_debug = text_matches("cargo +b(?!.* (--release|-r)\\b)", command);
    return text_find("--profile[ =]+([\\w-]+)", command) ?: g_strdup(is_debug ? "dev" : "release");
}

/* Advises on each flag that is for one file, and gives the others, or NULL. */
static char *advise_files(GString *out, const char *flags)
{
    g_auto(GStrv) words = g_strsplit(flags ?: "", " ", -1);
    g_autoptr(GString) others = g_string_new(NULL);
    for (char **word = words; *word != NULL; word++) {
        const char *file = strchr(*word, TUNING_FILE_IN_FLAG);
        if (file != NULL) {
            g_string_append_printf(out, "Compile %s with `%.*s`, after its other flags.\n",
                                   file + 1, (int)(file - *word), *word);
        } else {
            g_string_append_printf(others, " %s", *word);
        }
    }
    return others->len > 0 ? g_strdup(others->str + 1) : NULL;
}

static void advise_flags(GString *out, const AdviceSetting *setting, const Tuning *tuning,
                         const char *value, Compiler compiler)
{
    g_autofree char *all = tuning_flags(tuning, compiler, value);
    g_autofree char *flags = advise_files(out, all);
    const bool is_rust = compiler == COMPILER_RUSTC;
    const char *option = setting->tool == BUILD_TOOL_CMAKE   ? tuning->cmake
                         : setting->tool == BUILD_TOOL_MESON ? tuning->meson
                                                             : NULL;
    if (flags == NULL) {
        return;
    }
    if (is_rust && setting->tool == BUILD_TOOL_CARGO && tuning->cargo != NULL) {
        g_autofree char *profile = advice_cargo_profile(setting->config->build->command);
        g_string_append_printf(out, "Set `%s` under [profile.%s] in the top Cargo.toml.\n",
                               tuning->cargo, profile);
    } else if (!is_rust && option != NULL) {
        g_string_append_printf(out, "Configure with `%s` (perfctl added `%s`).\n", option, flags);
    } else {
        g_string_append_printf(out, "Add `%s` to %s.\n", flags,
                               place_of_flags(setting->tool, compiler));
        if (strstr(flags, "-flto") != NULL) {
            g_string_append_printf(out, "Make any static library with `%s` in place of `ar`.\n",
                                   compiler == COMPILER_GCC ? "gcc-ar" : "llvm-ar");
        }
    }
}

static char *with_profile(const char *flags, const char *path)
{
    GString *text = g_string_new(flags);
    g_string_replace(text, TUNING_PROFILE_PATH, path, 0);
    return g_string_free(text, FALSE);
}

/* As the start of a sentence. */
static char *describe_training(const Pb__Config *config)
{
    const Pb__Benchmark *benchmark = config->benchmark;
    g_autoptr(GString) run = g_string_new(benchmark->train_run ?: benchmark->run);
    g_autofree char *binary = g_strconcat("./", config->build->binary, NULL);
    g_string_replace(run, "{binary}", binary, 0);
    return g_strdup_printf(
        "%s `%s`%s", benchmark->service != NULL ? "Start the server, run" : "Run",
        g_strstrip(run->str), benchmark->service != NULL ? ", and stop the server cleanly" : "");
}

const char *advice_profile_merger(Compiler compiler)
{
    return compiler == COMPILER_RUSTC
               ? "$(command -v \"$(rustc --print=target-libdir)/../bin/llvm-profdata\" || "
                 "rustc -vV | sed -n 's/^LLVM version: \\([0-9]*\\).*/llvm-profdata-\\1/p')"
               : "$(clang -print-prog-name=llvm-profdata || echo llvm-profdata)";
}

/* What follows the training run, as the end of a sentence. */
static char *describe_gathering(BuildTool tool, Compiler compiler)
{
    if (compiler != COMPILER_GCC) {
        return g_strdup_printf(", then `\"%s\" merge -o DIR.profdata DIR`",
                               advice_profile_merger(compiler));
    }
    /* The profiles of configure's test programs, which all have one name, break its next run. */
    return g_strdup(tool == BUILD_TOOL_AUTOTOOLS ? ", then `find DIR -name '*conftest*' -delete`"
                                                 : "");
}

static void advise_profile(GString *out, const AdviceSetting *setting, const Tuning *tuning,
                           Compiler compiler)
{
    g_autofree char *run = describe_training(setting->config);
    const bool merges = compiler != COMPILER_GCC;
    g_autofree char *training = with_profile(tuning->training_flags[compiler], "DIR");
    g_autofree char *using = with_profile(tuning->flags[compiler], merges ? "DIR.profdata" : "DIR");
    g_autofree char *gathering = describe_gathering(setting->tool, compiler);
    g_string_append_printf(
        out,
        "1. Add `%s` to %s, and build from clean. DIR is the absolute path of an empty folder.\n"
        "2. %s%s.\n"
        "3. Build from clean in the same place, with `%s` instead.\n"
        "Repeat all three whenever the source or the flags change.\n",
        training, place_of_flags(setting->tool, compiler), run, gathering, using);
}

static void advise_launch(GString *out, const Tuning *tuning, const char *value)
{
    if (tuning->kind == TUNING_RUNTIME) {
        g_autofree char *line = advice_for_variable(tuning->variable, tuning_words(tuning, value));
        g_string_append_printf(out, "%s%s\n", line,
                               tuning->joins ? " Or give that option on its command line." : "");
        return;
    }
    if (tuning->libraries != NULL) {
        g_string_append_printf(out, "Install %s, and start the program with `LD_PRELOAD=%.*s`.\n",
                               tuning->package, (int)strcspn(tuning->libraries, " "),
                               tuning->libraries);
    }
    if (tuning->variable != NULL) {
        g_string_append_printf(out,
                               "Start the program with `%s`. Join it to any other value of that "
                               "variable with a colon.\n",
                               tuning->variable);
    }
}

char *advice_write(const AdviceSetting *setting, const Tuning *tuning, const char *value)
{
    GString *out = g_string_new(NULL);
    advise_launch(out, tuning, value);
    for (Compiler compiler = 0; tuning_changes_build(tuning) && compiler < COMPILER_COUNT;
         compiler++) {
        if (setting->uses[compiler] && tuning->training_flags[compiler] != NULL) {
            advise_profile(out, setting, tuning, compiler);
        } else if (setting->uses[compiler]) {
            advise_flags(out, setting, tuning, value, compiler);
        }
    }
    return g_strchomp(g_string_free(out, FALSE));
}

char *advice_for_variable(const char *name, const char *value)
{
    g_autofree char *word =
        text_matches("^[\\w.,:=+/-]*\\z", value) ? g_strdup(value) : g_shell_quote(value);
    return g_strdup_printf("Start the program with `%s=%s`.", name, word);
}
