#include "project/export/tuning_commit.h"

#include "base/text/secrets.h"
#include "base/text/text.h"
#include "project/export/build_files.h"
#include "run/benchmark/seed.h"
#include "run/process/shell_line.h"
#include "wire/workloads.h"

#include <string.h>

static const char *path_of(const Replay *replay, const char *name)
{
    return arena_path(replay->arena, replay->folder, name);
}

/* Its mode as git writes it, or "" if there is no such file. */
static const char *mode_of(const Replay *replay, const char *tree, const char *name)
{
    char *mode = git_text(
        replay->mirror->git,
        ARGV("ls-tree", "--format=%(objectmode)", tree, "--", path_of(replay, name)), NULL, NULL);
    return arena_keep(replay->arena, mode, g_free) ?: "";
}

static const char *with_file(const Replay *replay, const char *tree, const char *name,
                             const char *mode, const char *text, GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new_static(text, strlen(text));
    g_autofree char *object =
        git_text(replay->mirror->git, ARGV("hash-object", "-w", "--stdin"), content, error);
    if (object == NULL) {
        return NULL;
    }
    g_autoptr(GBytes) entry = git_join_records(
        ARGV(arena_printf(replay->arena, "%s %s\t%s", mode, object, path_of(replay, name))));
    return arena_keep(replay->arena, mirror_tree_with(replay->mirror, tree, entry, error), g_free);
}

static void append_step(GString *script, const Pb__Config *config, const char *line)
{
    if (line != NULL) {
        g_autofree char *binary = g_strconcat("./", config->build->binary, NULL);
        g_autofree char *filled = command_line_fill(line, binary);
        g_autofree char *seeded = seed_fill(1, filled);
        g_string_append_printf(script, "    %s\n", g_strstrip(seeded));
    }
}

/* On what the session trained on. False if that takes more than the repository has. */
static bool append_training(GString *script, const Pb__Config *config)
{
    FOR_EACH_WORKLOAD (workload, config) {
        if (workload->service != NULL || workload->n_fixtures > 0) {
            return false;
        }
        g_string_append(script, "(\n");
        if (workload->seeds != PB__BENCHMARK__SEEDS__NONE) {
            g_string_append(script, "    export " SEED_VARIABLE "=1\n");
        }
        for (size_t i = 0; i < workload->n_env; i++) {
            g_autofree char *value = g_shell_quote(workload->env[i]->value);
            g_autofree char *line = g_strdup_printf("export %s=%s", workload->env[i]->name, value);
            append_step(script, config, line);
        }
        append_step(script, config, workload->prepare);
        append_step(script, config, workload->train_run ?: workload->run);
        g_string_append(script, ")\n");
    }
    return true;
}

/* Or NULL. */
static const char *write_pgo_script(Arena *arena, const Pb__Config *config, BuildTool tool)
{
    /* Each makes all files be compiled again, with the flags in $1. */
    static const char *const setups[BUILD_TOOL_OTHER] = {
        [BUILD_TOOL_CARGO] = "export RUSTFLAGS=\"${RUSTFLAGS-} $1\"",
        [BUILD_TOOL_CMAKE] = "export " PGO_VARIABLE "=\"$1\"",
        [BUILD_TOOL_AUTOTOOLS] =
            "export " PGO_VARIABLE "=\"$1\"\n    [ ! -e Makefile ] || make clean",
        [BUILD_TOOL_MAKE] = "export " PGO_VARIABLE "=\"$1\" MAKEFLAGS=B"};
    const bool is_rust = tool == BUILD_TOOL_CARGO;
    const char *sign = is_rust ? "-C" : "-f";
    GString *script = arena_string(arena);
    g_string_printf(
        script,
        "#!/bin/sh\n"
        "# Builds with counters, runs the program, and builds again with that profile.\n"
        "set -e\ncd \"$(dirname \"$0\")\"\n"
        "profile=$(mktemp -d)\ntrap 'rm -rf \"$profile\"' EXIT\n\n"
        "build() (\n    %s\n    %s\n)\n\nbuild \"%sprofile-generate=$profile\"\n",
        setups[tool], g_strstrip(arena_text(arena, config->build->command)), sign);
    if (!append_training(script, config)) {
        return NULL;
    }
    g_string_append_printf(
        script,
        "if ls \"$profile\"/*.profraw >/dev/null 2>&1; then\n"
        "    \"${LLVM_PROFDATA:-%s}\" merge -o \"$profile/merged.profdata\" "
        "\"$profile\"/*.profraw\n"
        "    build \"%sprofile-use=$profile/merged.profdata\"\nelse\n    %s\nfi\n",
        advice_profile_merger(is_rust ? COMPILER_RUSTC : COMPILER_CLANG), sign,
        is_rust ? "echo 'The run wrote no profile.' >&2 && exit 1"
                : "build \"-fprofile-use=$profile -fprofile-correction -Wno-missing-profile\"");
    return script->str;
}

static const char *add_pgo_script(const Replay *replay, const Pb__Config *config, BuildTool tool,
                                  const char *tree, GError **error)
{
    const char *script = write_pgo_script(replay->arena, config, tool);
    g_autoptr(Secrets) secrets = secrets_in_force();
    g_autofree char *masked = script != NULL ? secrets_mask(secrets, script) : NULL;
    const char *obstacle = script == NULL ? "Its training needs a server or a fixture"
                           : !g_str_equal(masked, script) ? "Its commands hold a secret"
                           : *mode_of(replay, tree, PGO_SCRIPT) != '\0'
                               ? "The project has a " PGO_SCRIPT " already"
                               : NULL;
    if (obstacle != NULL) {
        error_set(error, ERROR_INPUT, "%s, so no script is written for it.", obstacle);
        return NULL;
    }
    return with_file(replay, tree, PGO_SCRIPT, "100755", script, error);
}

static const char *edit_top_file(const Replay *replay, const char *onto, const BuildEdit *edit,
                                 GError **error)
{
    const char *name = advice_build_file(edit->tool);
    const char *mode = name != NULL ? mode_of(replay, onto, name) : "";
    g_autoptr(GBytes) content = NULL;
    if (g_str_has_prefix(mode, "100") &&
        !git_read_file(replay->mirror->git, onto, path_of(replay, name), &content, error)) {
        return NULL;
    }
    const char *text = content != NULL
                           ? build_files_edit(replay->arena, edit, g_bytes_get_data(content, NULL))
                           : NULL;
    if (text == NULL) {
        error_set(error, ERROR_INPUT, "There is no place for it in %s.",
                  content != NULL ? name : "a build file that perfctl knows");
        return NULL;
    }
    return with_file(replay, onto, name, mode, text, error);
}

static const char *write_message(Arena *arena, const Tuning *tuning, const char *value)
{
    const char *body =
        tuning->kind == TUNING_PROFILE ? PGO_SCRIPT
            " builds twice, and trains in between. A plain build is\nas before."
        : tuning->kind == TUNING_CPU ? arena_printf(arena, "The program then needs %s.", value)
        : tuning->package != NULL
            ? arena_printf(arena, "It needs the library, which Debian has in %s.", tuning->package)
            : "";
    return arena_printf(arena, "%s\n\n%s", tuning->subject ?: tuning->title, body);
}

static const char *find_obstacle(const Tuning *tuning, const char *value)
{
    if (tuning->variable != NULL) {
        return "It belongs where the program is started, not in its build.";
    }
    return strchr(value, TUNING_FILE_IN_VALUE) != NULL
               ? "It has flags for single files, which perfctl does not write."
               : NULL;
}

const GArray *tuning_commit(const Replay *replay, const Pb__Config *config, const char *onto,
                            const Tuning *tuning, const char *value, GError **error)
{
    const char *obstacle = find_obstacle(tuning, value);
    if (obstacle != NULL) {
        error_set(error, ERROR_INPUT, "%s", obstacle);
        return NULL;
    }
    const BuildEdit edit = {advice_build_tool(replay->mirror, config), config->build->command,
                            tuning, value};
    const char *tree = edit_top_file(replay, onto, &edit, error);
    if (tree != NULL && tuning->kind == TUNING_PROFILE) {
        tree = add_pgo_script(replay, config, edit.tool, tree, error);
    }
    const ReplayedCommit commit = {.message = write_message(replay->arena, tuning, value),
                                   .tree = tree};
    return tree != NULL ? g_array_append_val(arena_vector(replay->arena, sizeof commit), commit)
                        : NULL;
}

char *tuning_commit_build_command(const Replay *replay, const Pb__Config *config,
                                  const char *commit)
{
    const bool adds_script = *mode_of(replay, commit, PGO_SCRIPT) != '\0' &&
                             *mode_of(replay, replay->mirror->baseline, PGO_SCRIPT) == '\0';
    return adds_script
               ? arena_printf(replay->arena,
                              "if [ -e " PGO_SCRIPT " ]; then ./" PGO_SCRIPT "; else\n  %s\nfi",
                              g_strstrip(arena_text(replay->arena, config->build->command)))
               : config->build->command;
}
