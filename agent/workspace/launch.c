#include "workspace/launch.h"

#include "base/process.h"
#include "base/text/text.h"
#include "profile/elf_file.h"
#include "workspace/folder_copy.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FOLDER ".perfctl-tuning"
#define SCRIPTS "launchers"
#define VARIABLES "variables"
/* Only for the identity; runs read the source's file. */
#define ENVIRONMENT "environment"
/* Not ".so", which would make it one of the program's own libraries, to be traced. */
#define PRELOAD_SUFFIX ".preload"

/* What the loader would load for `program`, which it then does not run. */
static char *list_libraries(const char *program, const char *preload, char *const *env)
{
    g_auto(GStrv) asking = g_strdupv((char **)env);
    asking = g_environ_setenv(asking, "LD_TRACE_LOADED_OBJECTS", "1", true);
    asking = g_environ_setenv(asking, "LD_PRELOAD", preload, true);
    g_auto(ProcessResult) result = {0};
    if (!process_run(&(Process){.argv = ARGV(program), .env = asking}, &result, NULL)) {
        return g_strdup("");
    }
    return g_strconcat(g_bytes_get_data(result.out, NULL) ?: "", result.err, NULL);
}

/* The path on the line "\tNAME => PATH (0x...)". */
static char *listed_path(const char *listing, const char *name)
{
    g_autofree char *pattern = g_strdup_printf("\t\\Q%s\\E => (/(?s).*?) \\(0x", name);
    return text_find(pattern, listing);
}

char *launch_find_library(const Tuning *tuning, char *const *env)
{
    g_auto(GStrv) names = g_strsplit(tuning->libraries, " ", -1);
    char *path = NULL;
    for (char **name = names; path == NULL && *name != NULL; name++) {
        g_autofree char *listing = list_libraries("/bin/sh", *name, env);
        path = listed_path(listing, *name);
    }
    return path;
}

static bool add_library(const Tuning *tuning, char *const *env, const char *folder, GError **error)
{
    g_autofree char *found = launch_find_library(tuning, env);
    g_autofree char *real = found != NULL ? realpath(found, NULL) : NULL;
    if (real == NULL) {
        return error_set(error, ERROR_INPUT,
                         TUNING_FILE " has %s, which the build host lacks; install %s there",
                         tuning->name, tuning->package);
    }
    g_autofree char *copy = g_strdup_printf("%s/lib%s" PRELOAD_SUFFIX, folder, tuning->name);
    return folder_copy(real, copy, (CopyOptions){0}, error);
}

static bool add_environment(const TuningSet *set, const char *folder, GError **error)
{
    g_auto(GStrv) variables = tuning_set_variables(set, NULL);
    if (variables == NULL) {
        return true;
    }
    g_autofree char *path = g_build_filename(folder, ENVIRONMENT, NULL);
    g_autofree char *text = g_strjoinv("\n", variables);
    return files_make_folder(folder, 0755, error) &&
           files_write(path, text, strlen(text), 0644, error);
}

bool launch_add_to_outputs(const TuningSet *set, char *const *env, const char *outputs,
                           GError **error)
{
    g_autofree char *folder = g_build_filename(outputs, FOLDER, NULL);
    g_autofree char *path = g_build_filename(folder, VARIABLES, NULL);
    g_autoptr(GString) variables = g_string_new(NULL);
    for (const Tuning *tuning = tunings; tuning->name != NULL; tuning++) {
        if (tuning_set_value(set, tuning) == NULL || !tuning_needs_launcher(tuning)) {
            continue;
        }
        if (tuning->variable != NULL) {
            g_string_append_printf(variables, "%s\n", tuning->variable);
        }
        if (!files_make_folder(folder, 0755, error) ||
            !files_write(path, variables->str, variables->len, 0644, error) ||
            (tuning->libraries != NULL && !add_library(tuning, env, folder, error))) {
            return false;
        }
    }
    return add_environment(set, folder, error);
}

bool launch_has_added(const char *tree)
{
    g_autofree char *folder = g_build_filename(tree, FOLDER, NULL);
    return g_file_test(folder, G_FILE_TEST_EXISTS);
}

bool launch_is_tuned(const char *tree)
{
    g_autofree char *path = g_build_filename(tree, FOLDER, VARIABLES, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static char *preload_name(const char *folder)
{
    g_auto(GStrv) names = files_list(folder, NULL);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        if (g_str_has_suffix(*name, PRELOAD_SUFFIX)) {
            return g_strdup(*name);
        }
    }
    return NULL;
}

static bool defines_malloc(const char *path)
{
    g_autoptr(ElfFile) file = elf_file_open(path);
    return file != NULL && elf_file_defines(file, "^malloc$");
}

/* Why the library would not serve the binary, or NULL. */
static char *find_fault(const char *folder, const char *name, const char *binary, char *const *env)
{
    g_autoptr(ElfFile) file = elf_file_open(binary);
    if (file == NULL || !elf_file_has_loader(file)) {
        return g_strdup("the binary is not a dynamically linked program");
    }
    /* Any other would not list libraries, but run the program, and here is no sandbox. */
    ElfSection loader = {0};
    if (!elf_file_find_section(file, ".interp", &loader) || loader.bytes == NULL ||
        memmem(loader.bytes, loader.header.sh_size, "/ld-linux", strlen("/ld-linux")) == NULL) {
        return g_strdup("the binary is not started by glibc's loader");
    }
    if (defines_malloc(binary)) {
        return g_strdup("the binary has a malloc of its own, which comes first");
    }
    g_autofree char *places =
        g_strjoin(":", folder, g_environ_getenv((char **)env, "LD_LIBRARY_PATH"), NULL);
    g_auto(GStrv) asking =
        g_environ_setenv(g_strdupv((char **)env), "LD_LIBRARY_PATH", places, true);
    g_autofree char *listing = list_libraries(binary, name, asking);
    g_autofree char *path = listed_path(listing, name);
    if (path == NULL || strstr(listing, "not found") != NULL) {
        return g_strconcat("this host's loader says\n", listing, NULL);
    }
    return defines_malloc(path) ? NULL : g_strdup("the library has no malloc");
}

bool launch_prove(const char *tree, const char *binary, char *const *env, GError **error)
{
    g_autofree char *folder = g_build_filename(tree, FOLDER, NULL);
    g_autofree char *name = preload_name(folder);
    g_autofree char *fault = name != NULL ? find_fault(folder, name, binary, env) : NULL;
    return fault == NULL || error_set(error, ERROR_INPUT, "the preload of %.*s did not load: %s",
                                      (int)(strlen(name) - strlen(PRELOAD_SUFFIX)), name, fault);
}

static void append_export(GString *script, const char *name, const char *value)
{
    g_autofree char *quoted = g_shell_quote(value);
    g_string_append_printf(script, "export %s=%s\"${%s:+:$%s}\"\n", name, quoted, name, name);
}

static void append_preload(GString *script, const char *folder)
{
    g_autofree char *name = preload_name(folder);
    if (name == NULL) {
        return;
    }
    g_autofree char *path = g_build_filename(folder, name, NULL);
    const bool would_split = strchr(path, ' ') != NULL;
    if (would_split) {
        append_export(script, "LD_LIBRARY_PATH", folder);
    }
    append_export(script, "LD_PRELOAD", would_split ? name : path);
}

static char *mark_path(const WorkFolder *work)
{
    return g_build_filename(work->stage, LAUNCH_MARK, NULL);
}

static char *script_path(const WorkFolder *work, const GString *script, const char *program)
{
    const char *key = work_folder_key(work, script);
    g_autofree char *name = g_path_get_basename(program);
    return g_build_filename(work->tmp, SCRIPTS, key, name, NULL);
}

char *launch_write(const WorkFolder *work, const char *tree, const char *program, GError **error)
{
    g_autofree char *folder = g_build_filename(tree, FOLDER, NULL);
    g_autofree char *list = g_build_filename(folder, VARIABLES, NULL);
    g_autofree char *variables = NULL;
    if (!g_file_get_contents(list, &variables, NULL, error)) {
        return NULL;
    }
    g_autoptr(GString) script = g_string_new("#!/bin/sh\n");
    char *rest = variables;
    for (char *line; (line = strsep(&rest, "\n")) != NULL && strchr(line, '=') != NULL;) {
        const char *name = strsep(&line, "=");
        append_export(script, name, line);
    }
    append_preload(script, folder);
    g_autofree char *mark = mark_path(work);
    g_autofree char *quoted_mark = g_shell_quote(mark);
    g_autofree char *quoted_program = g_shell_quote(program);
    g_string_append_printf(script, "true >%s\nexec %s \"$@\"\n", quoted_mark, quoted_program);

    g_autofree char *path = script_path(work, script, program);
    g_autofree char *parent = g_path_get_dirname(path);
    const bool written = g_file_test(path, G_FILE_TEST_EXISTS) ||
                         (files_make_folder(parent, 0755, error) &&
                          files_write(path, script->str, script->len, 0755, error));
    return written ? g_steal_pointer(&path) : NULL;
}

bool launch_was_used(const WorkFolder *work)
{
    g_autofree char *mark = mark_path(work);
    return unlink(mark) == 0;
}
