#include "project/prerequisites.h"

#include "base/log.h"
#include "base/process.h"
#include "base/text/text.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *package_of(const char *program)
{
    static const char *const namesakes[] = {
        "autoconf", "automake", "bison",    "cargo", "clang", "cmake",      "flex",
        "g++",      "gcc",      "gfortran", "meson", "perl",  "pkg-config", "python3",
        "rustc",    "scons",    "sysbench", "wrk",   NULL};
    /* A host without make has no compiler either. */
    static char *others[] = {"aclocal=automake",
                             "autoreconf=autoconf",
                             "bazel=bazel-bootstrap",
                             "c++=g++",
                             "cc=gcc",
                             "clang++=clang",
                             "ctest=cmake",
                             "go=golang-go",
                             "libtoolize=libtool",
                             "make=build-essential",
                             "ninja=ninja-build",
                             "node=nodejs",
                             "pgbench=postgresql",
                             "redis-benchmark=redis-tools",
                             "redis-cli=redis-tools",
                             NULL};
    return g_strv_contains(namesakes, program) ? g_intern_string(program)
                                               : g_environ_getenv(others, program);
}

char *prerequisites_install_command(const char *packages)
{
    return g_strdup_printf("%sapt-get install %s", geteuid() == 0 ? "" : "sudo ", packages);
}

char *prerequisites_fix_for_output(const char *output)
{
    g_auto(GStrv) names =
        text_find_all("([\\w.+-]+): (?:[Cc]ommand )?not found|exec \"([\\w.+-]+)\": No such file|"
                      "make[][\\d]*: ([\\w.+-]+): No such file",
                      span_of(output));
    for (char **name = names; *name != NULL; name++) {
        g_autofree char *path = g_find_program_in_path(*name);
        if (path == NULL && package_of(*name) != NULL) {
            return prerequisites_install_command(package_of(*name));
        }
    }
    return NULL;
}

static bool holds_postgres(const char *folder)
{
    g_autofree char *server = g_build_filename(folder, "postgres", NULL);
    g_autofree char *initdb = g_build_filename(folder, "initdb", NULL);
    return access(server, X_OK) == 0 && access(initdb, X_OK) == 0;
}

static char *postgres_on_path(void)
{
    g_autofree char *initdb = g_find_program_in_path("initdb");
    g_autofree char *real = initdb != NULL ? realpath(initdb, NULL) : NULL;
    g_autofree char *folder = real != NULL ? g_path_get_dirname(real) : NULL;
    return folder != NULL && holds_postgres(folder) ? g_steal_pointer(&folder) : NULL;
}

static char *newest_packaged_postgres(void)
{
    glob_t found = {0};
    glob("{/usr/lib/postgresql/*,/usr/pgsql-*,/usr/local/pgsql}/bin", GLOB_BRACE, NULL, &found);
    const char *newest = NULL;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *folder = found.gl_pathv[i];
        if (holds_postgres(folder) && (newest == NULL || strverscmp(folder, newest) > 0)) {
            newest = folder;
        }
    }
    char *folder = g_strdup(newest);
    globfree(&found);
    return folder;
}

char *prerequisites_postgres_folder(GError **error)
{
    char *folder = postgres_on_path();
    folder = folder != NULL ? folder : newest_packaged_postgres();
    if (folder == NULL) {
        g_autofree char *command = prerequisites_install_command("postgresql");
        error_set(error, ERROR_INPUT,
                  "PostgreSQL's server programs are missing; run `%s`, or set PERFCTL_DATABASE_URL",
                  command);
    }
    return folder;
}

static void tool_clear(void *data)
{
    Prerequisite *tool = data;
    g_free(tool->name);
    g_free(tool->path);
}

/* Finds the program `name`, unless it has been looked for. */
static void look_for(GArray *tools, const char *name, Prerequisite tool)
{
    for (unsigned i = 0; i < tools->len; i++) {
        if (g_str_equal(g_array_index(tools, Prerequisite, i).name, name)) {
            return;
        }
    }
    tool.name = g_strdup(name);
    tool.path = g_find_program_in_path(name);
    g_array_append_val(tools, tool);
}

/* A variable that names another build of a tool stands for it, and no package mends that. */
static void look_for_overridable(GArray *tools, const char *name, Prerequisite tool)
{
    const char *program = spawn_tool(name, NULL);
    tool.package = program == name ? tool.package : NULL;
    look_for(tools, program, tool);
}

static bool is_shell_builtin(const char *word)
{
    return g_strv_contains(ARGV("alias", "cd", "exit", "getopts", "jobs", "kill", "local", "read",
                                "readonly", "return", "set", "shift", "time", "times", "trap",
                                "ulimit", "umask", "unset", "wait"),
                           word);
}

/* After these, the rest of a line may be conditional, or may see other programs. */
static bool ends_certainty(const char *word)
{
    return g_str_has_prefix(word, "PATH=") ||
           g_strv_contains(ARGV("!", ".", "[", "case", "command", "eval", "export", "for",
                                "function", "hash", "if", "source", "test", "type", "until",
                                "which", "while", "{"),
                           word);
}

/* The first of a command's words after its variables and `exec`; NULL if there is none. */
static const char *program_word(GStrv words)
{
    while (*words != NULL && !ends_certainty(*words) &&
           (g_str_equal(*words, "exec") ||
            g_regex_match_simple("^\\w+=[^'\"`(\\\\]*$", *words, 0, 0))) {
        words++;
    }
    return *words;
}

/* The programs that a shell line is sure to start by name: the first word of each command that
 * `&&`, `;` or a new line brings, up to the first thing that only a shell could follow. */
static void look_for_commands(GArray *tools, const char *line, const char *purpose)
{
    g_auto(GStrv) commands = g_regex_split_simple("&&|;|\\n", line != NULL ? line : "", 0, 0);
    for (char **command = commands; *command != NULL; command++) {
        g_auto(GStrv) words = g_regex_split_simple("\\s+", g_strstrip(*command), 0, 0);
        const char *word = program_word(words) ?: "";
        if (ends_certainty(word) || strstr(*command, "||") != NULL ||
            strstr(*command, "()") != NULL) {
            return;
        }
        if (!is_shell_builtin(word) && g_regex_match_simple("^\\w[\\w.+-]*$", word, 0, 0)) {
            look_for(
                tools, word,
                (Prerequisite){.purpose = purpose, .package = package_of(word), .required = true});
        }
        if (strpbrk(*command, "'\"`(<#\\") != NULL) {
            return;
        }
    }
}

static bool sets_path(const Pb__Benchmark *benchmark)
{
    for (size_t i = 0; i < benchmark->n_env; i++) {
        if (g_str_equal(benchmark->env[i]->name, "PATH")) {
            return true;
        }
    }
    return false;
}

static void look_for_project_tools(GArray *tools, const Pb__Config *config)
{
    look_for_commands(tools, config->build->command, "is run by build.command");
    look_for_commands(tools, config->build->trace_command, "is run by build.trace_command");
    look_for_commands(tools, config->behavior->verify, "is run by behavior.verify");
    if (!sets_path(config->benchmark)) {
        look_for_commands(tools, config->benchmark->prepare, "is run by benchmark.prepare");
        look_for_commands(tools, config->benchmark->run, "is run by benchmark.run");
        look_for_commands(tools, config->benchmark->trace_run, "is run by benchmark.trace_run");
        look_for_commands(tools, config->benchmark->train_run, "is run by benchmark.train_run");
    }
    for (size_t i = 0; i < config->n_workloads; i++) {
        if (!sets_path(config->workloads[i])) {
            look_for_commands(tools, config->workloads[i]->prepare, "is run by a workload");
            look_for_commands(tools, config->workloads[i]->run, "is run by a workload");
        }
    }
}

GArray *prerequisites_survey(const ConfigFile *file)
{
    GArray *tools = g_array_new(FALSE, FALSE, sizeof(Prerequisite));
    g_array_set_clear_func(tools, tool_clear);
    look_for(tools, "git",
             (Prerequisite){.purpose = "keeps the patches", .package = "git", .required = true});
    look_for_overridable(
        tools, "uftrace",
        (Prerequisite){.purpose = "records traces", .package = "uftrace", .required = true});
    look_for_overridable(
        tools, "perf",
        (Prerequisite){.purpose = "samples the real build, to correct what tracing distorts",
                       .package = "linux-perf"});
    look_for_overridable(
        tools, "ctags",
        (Prerequisite){.purpose = "finds functions in the source", .package = "universal-ctags"});
    const char *url = getenv("PERFCTL_DATABASE_URL");
    if (url == NULL || *url == '\0') {
        const Prerequisite postgres = {g_strdup("PostgreSQL"), prerequisites_postgres_folder(NULL),
                                       "stores the sessions", "postgresql", true};
        g_array_append_val(tools, postgres);
    }
    if (file != NULL) {
        look_for_project_tools(tools, file->config);
    }
    return tools;
}

char *prerequisite_fix(const Prerequisite *tool)
{
    return tool->package != NULL
               ? prerequisites_install_command(tool->package)
               : g_strdup("install it, put its folder on PATH, or correct its name");
}

bool prerequisites_check(const ConfigFile *file, GError **error)
{
    g_autoptr(GArray) tools = prerequisites_survey(file);
    g_autoptr(GString) missing = g_string_new(NULL);
    g_autoptr(GString) packages = g_string_new(NULL);
    for (unsigned i = 0; i < tools->len; i++) {
        const Prerequisite *tool = &g_array_index(tools, Prerequisite, i);
        g_autofree char *fix = prerequisite_fix(tool);
        if (tool->path == NULL && !tool->required) {
            log_warning("%s, which %s, is missing: %s", tool->name, tool->purpose, fix);
        } else if (tool->path == NULL && tool->package == NULL) {
            g_string_append_printf(missing, "\n  %s, which %s: %s", tool->name, tool->purpose, fix);
        } else if (tool->path == NULL) {
            g_string_append_printf(missing, "\n  %s, which %s", tool->name, tool->purpose);
            g_string_append_printf(packages, "%s%s", packages->len > 0 ? " " : "", tool->package);
        }
    }
    if (packages->len > 0) {
        g_autofree char *command = prerequisites_install_command(packages->str);
        g_string_append_printf(missing, "\nTo install:\n  %s", command);
    }
    return missing->len == 0 ||
           error_set(error, ERROR_INPUT, "a session needs tools that are missing:%s", missing->str);
}
