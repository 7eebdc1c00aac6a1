#include "cli/setup/init.h"

#include "base/json.h"
#include "base/log.h"
#include "cli/commands.h"
#include "project/config/config.h"
#include "project/git/checkout.h"
#include "project/shell_paths.h"
#include "run/benchmark/metric.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONFIG_NAME "perfctl.yaml"

enum {
    LINES_OF_FAILURE = 4,
};

void init_tell_failure(const char *consequence, const JobResult *result)
{
    g_auto(GStrv) lines = g_strsplit(result->tail, "\n", -1);
    g_autoptr(GString) shown = g_string_new(NULL);
    for (guint i = g_strv_length(lines), count = 0; i-- > 0 && count < LINES_OF_FAILURE;) {
        if (*g_strstrip(lines[i]) != '\0') {
            g_string_prepend(g_string_prepend(shown, lines[i]), "\n  ");
            count++;
        }
    }
    log_info("%s, since that %s%s%s", consequence, result->ending, shown->len > 0 ? ":" : ".",
             shown->str);
}

/* Told before the build, which may take minutes. */
static void warn_of_lacking_inputs(const Setup *setup)
{
    g_autofree char *lines = g_strjoin("\n", setup->draft.run ?: "", setup->draft.workload ?: "",
                                       setup->draft.service, NULL);
    g_auto(GStrv) paths = shell_paths_lacking(lines, ".", setup->copy.here);
    for (char **path = paths; *path != NULL; path++) {
        log_warning("%s is not in the commit, so a run will not find it; if it is an input, "
                    "commit it first",
                    *path);
    }
}

static bool check_place(GError **error)
{
    static const char *const names[] = {CONFIG_NAME, "perfctl.yml"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (lstat(names[i], &(struct stat){0}) == 0) {
            return error_set(error, ERROR_INPUT,
                             "%s is already here, and is left as it is; edit it, or move it away",
                             names[i]);
        }
    }
    return access(".", W_OK) == 0 || error_set_errno(error, "cannot write in this folder");
}

/* Outside a repository the whole folder is copied, which is not for a folder of anything. */
static bool check_project(Arena *arena, const Draft *draft, GError **error)
{
    g_autofree char *top = checkout_top();
    return top != NULL || draft->build != NULL || build_systems_mark(arena, ".") ||
           error_set(error, ERROR_INPUT,
                     "this folder is in no git repository, and has no " PROJECT_MARKS
                     "; go to the project's folder, run `git init`, or give --build COMMAND");
}

static bool check_texts(const GOptionEntry *options, GError **error)
{
    const char *bad = NULL;
    for (const GOptionEntry *option = options; option->long_name != NULL; option++) {
        const char *text = option->arg == G_OPTION_ARG_FILENAME ? *(char **)option->arg_data : NULL;
        if (text != NULL &&
            (text[strspn(text, " \t\n")] == '\0' || !g_utf8_validate(text, -1, NULL))) {
            bad = option->long_name;
        }
    }
    return bad == NULL || error_set(error, ERROR_INPUT, "--%s is empty, or is not UTF-8", bad);
}

static bool check_flags(Setup *setup, GError **error)
{
    Draft *draft = &setup->draft;
    g_autofree char *here = g_get_current_dir();
    if (draft->binary != NULL && g_str_has_prefix(draft->binary, here) &&
        draft->binary[strlen(here)] == '/') {
        draft->binary += strlen(here) + 1;
    }
    if (draft->ready != NULL && draft->service == NULL) {
        return error_set(error, ERROR_INPUT, "--ready goes with --service");
    }
    if (setup->unchecked && draft_checks_behavior(draft)) {
        return error_set(error, ERROR_INPUT, "--unchecked does not go with --digest or --verify");
    }
    return (!draft->metric || metric_check(draft->metric, error) ||
            error_prefix(error, "--metric: ")) &&
           (!draft->digest || digest_check(draft->digest, error) ||
            error_prefix(error, "--digest: ")) &&
           (!draft->ready || digest_check(draft->ready, error) || error_prefix(error, "--ready: "));
}

/* Writes the file, and reads it back. One that would be refused is not left behind. */
static ConfigFile *save(const char *text, GError **error)
{
    g_auto(Fd) fd = open(CONFIG_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) {
        error_set_errno(error, "cannot create " CONFIG_NAME);
        return NULL;
    }
    ConfigFile *file =
        fd_write_all(fd, text, strlen(text)) || error_set_errno(error, "cannot write " CONFIG_NAME)
            ? config_load(CONFIG_NAME, error)
            : NULL;
    if (file == NULL) {
        unlink(CONFIG_NAME);
        g_prefix_error(error, "nothing was written, since it would be wrong: ");
    }
    return file;
}

static void report(const ConfigFile *file, const char *text, const char *next, bool json)
{
    log_warnings(file->warnings);
    if (json) {
        g_autoptr(json_t) document = json_pack("{so}", "file", json_text(file->path));
        json_object_update_new(document, config_to_json(file->config));
        json_print(document);
        return;
    }
    printf("Wrote " CONFIG_NAME ":\n\n%s\nNext: %s\n", text, next);
}

static bool parse_flags(Invocation *invocation, Setup *setup, GError **error)
{
    Draft *draft = &setup->draft;
    gboolean unchecked = FALSE;
    gboolean no_trial = FALSE;
    gboolean no_questions = FALSE;
    const GOptionEntry options[] = {
        OPTION_TEXT("build", &draft->build, "What you type to build it", "COMMAND"),
        OPTION_TEXT("binary", &draft->binary, "The program that should get faster", "PATH"),
        OPTION_TEXT("run", &draft->run, "A typical workload, with {binary} and {seed}", "COMMAND"),
        OPTION_TEXT("workload", &draft->workload, "A second one, with another input", "COMMAND"),
        OPTION_TEXT("metric", &draft->metric,
                    "wall, a harness's or load generator's name, or a pattern", "METRIC"),
        OPTION_TEXT("service", &draft->service, "Starts a server on {port}, for --run to load",
                    "COMMAND"),
        OPTION_TEXT("ready", &draft->ready, "What the server prints once it is ready", "PATTERN"),
        OPTION_TEXT("digest", &draft->digest, "Output that must not change", "PATTERN"),
        OPTION_TEXT("verify", &draft->verify, "A command that must pass", "COMMAND"),
        OPTION_FLAG("unchecked", &unchecked, "Accept any change that is faster"),
        OPTION_FLAG("no-trial", &no_trial, "Build and run nothing"),
        {"yes", 'y', 0, G_OPTION_ARG_NONE, &no_questions, "Ask nothing, even on a terminal", NULL},
        OPTION_JSON(&invocation->json),
        {0},
    };
    const bool parsed = command_parse(invocation, options, 0, 0, error);
    setup->unchecked = unchecked;
    setup->may_try = !no_trial;
    setup->may_ask = !no_questions && !no_trial && tryout_can_ask();
    return parsed && check_texts(options, error) && check_flags(setup, error);
}

static const char *next_step(const Setup *setup)
{
    if (setup->run_is_brief) {
        return "give benchmark.run more work, then perfctl check-config --run";
    }
    return setup->may_try ? "perfctl start --target-gain 15%" : "perfctl check-config --run";
}

static bool init_run(Invocation *invocation, GError **error)
{
    Arena *arena = invocation->arena;
    Setup setup = {0};
    if (!parse_flags(invocation, &setup, error) || !check_place(error) ||
        !check_project(arena, &setup.draft, error)) {
        return false;
    }
    const Tryout *tryout = tryout_open(arena, error);
    if (tryout == NULL || !project_copy_make(&setup.copy, tryout, error)) {
        return false;
    }
    warn_of_lacking_inputs(&setup);
    if (!init_build(&setup, error) || !init_benchmark(&setup, error)) {
        return false;
    }
    g_autofree char *text = draft_write(&setup.draft);
    g_autoptr(ConfigFile) file = save(text, error);
    if (file != NULL) {
        report(file, text, next_step(&setup), invocation->json);
    }
    return file != NULL;
}

const Command init_command = {
    .name = "init",
    .operands = "",
    .summary = "Write a perfctl.yaml for the project in this folder",
    .examples = "  perfctl init\n"
                "  perfctl init --binary src/lua --run '{binary} bench.lua'\n"
                "  perfctl init --run 'python3 app.py --seed {seed}'\n"
                "  perfctl init --service '{binary} --port {port}' \\\n"
                "      --run 'redis-benchmark -p {port} -t set,get -q' --verify 'make test'\n",
    .run = init_run,
};
