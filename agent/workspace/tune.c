#include "workspace/tune.h"

#include "workspace/shims.h"

#include <string.h>

static const char *const flag_variables[] = {"PERFCTL_GCC_FLAGS", "PERFCTL_CLANG_FLAGS",
                                             "PERFCTL_RUSTC_FLAGS"};

char *tune_training_folder(const WorkFolder *work)
{
    return g_build_filename(work->tmp, "profile", NULL);
}

static char *log_path(const WorkFolder *work)
{
    return g_build_filename(work->tmp, "compilations", NULL);
}

static char *flags_in_phase(const TuningSet *set, const Tuning *tuning, Compiler compiler,
                            TunePhase phase)
{
    const char *value = tuning_set_value(set, tuning);
    if (value == NULL || (phase == TUNE_TRACED && !tuning->in_traces)) {
        return NULL;
    }
    return phase == TUNE_TRAINING && tuning->kind == TUNING_PROFILE
               ? g_strdup(tuning->training_flags[compiler])
               : tuning_flags(tuning, compiler, value);
}

/* One a line, since a path may hold spaces. */
static char *list_flags(const WorkFolder *work, const TuningSet *set, Compiler compiler,
                        TunePhase phase)
{
    GString *list = g_string_new(NULL);
    for (const Tuning *tuning = tunings; tuning->name != NULL; tuning++) {
        g_autofree char *flags = flags_in_phase(set, tuning, compiler, phase);
        if (flags != NULL) {
            g_string_append_printf(list, "%s\n", g_strdelimit(flags, " ", '\n'));
        }
    }
    g_autofree char *folder = phase == TUNE_TRAINING
                                  ? tune_training_folder(work)
                                  : g_build_filename(work->tree, TUNE_PROFILE_FOLDER, NULL);
    g_autofree char *profile = g_build_filename(folder, compiler_names[compiler], NULL);
    g_string_replace(list, TUNING_PROFILE_PATH, profile, 0);
    return g_string_free(list, false);
}

/* Reaches a clang that is named by its absolute path. */
static GStrv add_clang_edits(GStrv env)
{
    g_autofree char *earlier = g_strdup(g_environ_getenv(env, "CCC_OVERRIDE_OPTIONS") ?: "");
    g_auto(GStrv) flags =
        g_strsplit(g_environ_getenv(env, flag_variables[COMPILER_CLANG]), "\n", -1);
    g_autoptr(GString) edits = g_string_new(*earlier != '\0' ? earlier : "#");
    g_string_append(edits, " +-Qunused-arguments +-Wno-error");
    for (char **flag = flags; *flag != NULL && **flag != '\0'; flag++) {
        if (!g_str_has_prefix(*flag, "-O") || strchr(*flag, TUNING_FILE_IN_FLAG) == NULL) {
            g_string_append_printf(edits, " +%s", *flag);
        }
    }
    env = g_environ_setenv(env, "PERFCTL_NEXT_CLANG_EDITS", earlier, true);
    return *flags != NULL ? g_environ_setenv(env, "CCC_OVERRIDE_OPTIONS", edits->str, true) : env;
}

GStrv tune_environment(const WorkFolder *work, const TuningSet *set, TunePhase phase,
                       char *const *env, GError **error)
{
    g_autofree char *folder = g_build_filename(work->folder, "tuning-shims", NULL);
    g_autofree char *log = log_path(work);
    const Shims shims = {"tune.sh", folder, "^ar$|^ranlib$", "PERFCTL_TUNING_SHIMS"};
    GStrv result = shims_install(&shims, env, error);
    if (result == NULL) {
        return NULL;
    }
    bool adds_flags = false;
    for (Compiler compiler = 0; compiler <= COMPILER_RUSTC; compiler++) {
        g_autofree char *flags = list_flags(work, set, compiler, phase);
        result = g_environ_setenv(result, flag_variables[compiler], flags, true);
        adds_flags |= *flags != '\0';
    }
    result = g_environ_setenv(result, "PERFCTL_COMPILER_LOG", log, true);
    result = g_environ_setenv(result, "PERFCTL_NEXT_RUSTC_WRAPPER",
                              g_environ_getenv((char **)env, "RUSTC_WRAPPER") ?: "", true);
    return add_clang_edits(adds_flags ? environment_bypass_caches(result) : result);
}

GArray *tune_compilations(const WorkFolder *work, Arena *arena)
{
    GArray *compilations = arena_vector(arena, sizeof(Compilation));
    g_autofree char *path = log_path(work);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    char *rest = arena_keep(arena, text, g_free);
    for (char *line; (line = strsep(&rest, "\n")) != NULL;) {
        const char *name = strsep(&line, "\t");
        const char *tool = strsep(&line, "\t");
        for (Compiler compiler = 0; line != NULL && compiler < COMPILER_COUNT; compiler++) {
            if (strcmp(name, compiler_names[compiler]) == 0) {
                const Compilation compilation = {compiler, tool, line};
                g_array_append_val(compilations, compilation);
            }
        }
    }
    return compilations;
}
