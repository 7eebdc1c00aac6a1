#include "project/patch/protect.h"

#include "base/text/text.h"
#include "project/patch/changes.h"
#include "project/program.h"
#include "project/shell_paths.h"
#include "tuning/set.h"
#include "wire/workloads.h"

#include <fnmatch.h>
#include <string.h>

/* A script with such a path measures or tests the program, or makes its input. */
#define HARNESS                                                                                    \
    "(?i)(^|[/_.-])(\\w*bench\\w*|perf|tests?|spec|check|verify|run|load|gen|generate|measure|"    \
    "harness|driver|workloads?|fixtures?)\\d*($|[/_.-])"

enum {
    MOST_LINK_HOPS = 8
};

/* A command may name the program's own source, which is what patches are for. */
typedef enum {
    SPARES_NOTHING,
    SPARES_CODE_INSIDE,     /* a folder that a run is given may hold source too */
    SPARES_CODE_UNDER_TEST, /* `cc test.c lib.c` names both the test and what it tests */
} Sparing;

typedef struct {
    const char *pattern; /* from the repository's top, without a leading slash */
    const char *why;
    Sparing sparing;
} Guard;

static bool parts_match(char *const *pattern, char *const *path)
{
    if (*pattern == NULL) {
        return true; /* a folder covers all that it holds */
    }
    if (g_str_equal(*pattern, "**")) {
        return parts_match(pattern + 1, path) || (*path != NULL && parts_match(pattern, path + 1));
    }
    return *path != NULL && (g_str_equal(*pattern, *path) || fnmatch(*pattern, *path, 0) == 0) &&
           parts_match(pattern + 1, path + 1);
}

static bool covers(const char *pattern, const char *path)
{
    g_auto(GStrv) pattern_parts = g_strsplit(pattern, "/", -1);
    g_auto(GStrv) path_parts = g_strsplit(path, "/", -1);
    return parts_match(pattern_parts, path_parts);
}

static const char *from_top(Arena *arena, const char *folder, const char *path)
{
    g_autofree char *base = g_strconcat("/", folder, NULL);
    g_autofree char *absolute = g_canonicalize_filename(path, base);
    return arena_text(arena, absolute + 1);
}

/* As in .gitignore, a wildcard without a slash, such as *.lua, holds at any depth. */
static const char *user_pattern(Arena *arena, const Pb__Config *config, const char *glob)
{
    const bool any_depth = strchr(glob, '/') == NULL && strpbrk(glob, "*?[") != NULL;
    return from_top(arena, config->folder, any_depth ? arena_printf(arena, "**/%s", glob) : glob);
}

static void add_guard(GArray *guards, const char *pattern, const char *why, Sparing sparing)
{
    const Guard guard = {pattern, why, sparing};
    g_array_append_val(guards, guard);
}

static void guard_named(Arena *arena, GArray *guards, const Pb__Config *config, const char *key,
                        const char *command)
{
    g_auto(GStrv) paths = shell_paths(command != NULL ? command : "");
    const char *why = arena_printf(arena, "`%s` names it", key);
    for (char **path = paths; *path != NULL; path++) {
        const char *pattern = from_top(arena, config->folder, *path);
        /* "." or "*" would protect the whole project, which a command only runs in. */
        if (!covers(pattern, from_top(arena, config->folder, config->file_name))) {
            add_guard(guards, pattern, why,
                      g_str_has_prefix(key, "benchmark.") ? SPARES_CODE_INSIDE
                                                          : SPARES_CODE_UNDER_TEST);
        }
    }
}

static void guard_workload(Arena *arena, GArray *guards, const Pb__Config *config,
                           const Pb__Benchmark *workload)
{
    const char *section = workload->workload != NULL
                              ? arena_printf(arena, "workloads.%s", workload->workload)
                              : "benchmark";
    const Pb__Service *service = workload->service ?: &(Pb__Service)PB__SERVICE__INIT;
    const struct {
        const char *key, *line;
    } commands[] = {{"run", workload->run},
                    {"trace_run", workload->trace_run},
                    {"train_run", workload->train_run},
                    {"prepare", workload->prepare},
                    {"service", service->command},
                    {"service", service->stop}};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        guard_named(arena, guards, config, arena_printf(arena, "%s.%s", section, commands[i].key),
                    commands[i].line);
    }
    for (size_t i = 0; i < workload->n_env; i++) {
        guard_named(arena, guards, config, arena_printf(arena, "%s.env", section),
                    arena_keep(arena, g_shell_quote(workload->env[i]->value), g_free));
    }
}

static const char *in_project(const Pb__Config *config, const char *path)
{
    return path + (g_str_has_prefix(path, config->folder) ? strlen(config->folder) : 0);
}

static bool has_other_scripts(const Pb__Config *config, const GArray *entries)
{
    for (guint i = 0; entries != NULL && i < entries->len; i++) {
        const char *path = g_array_index(entries, GitEntry, i).path;
        if (changes_is_script(path) && !text_matches(HARNESS, in_project(config, path))) {
            return true;
        }
    }
    return false;
}

/* Where no binary is built, a script that the benchmark starts is the program under test, unless
 * it is a harness around the project's other scripts. */
static void release_scripts(Arena *arena, GArray *guards, const Pb__Config *config,
                            const GArray *entries)
{
    const Pb__Benchmark *benchmark = config->benchmark;
    const bool may_be_harness =
        *config->build->command != '\0' || has_other_scripts(config, entries);
    g_auto(GStrv) started = shell_paths_started(
        benchmark->service != NULL ? benchmark->service->command : benchmark->run);
    for (char **script = started; *script != NULL; script++) {
        const char *path = from_top(arena, config->folder, *script);
        const bool is_harness = may_be_harness && text_matches(HARNESS, in_project(config, path));
        for (guint i = guards->len; !is_harness && i-- > 0;) {
            const Guard *guard = &g_array_index(guards, Guard, i);
            if (guard->sparing != SPARES_NOTHING && g_str_equal(guard->pattern, path)) {
                g_array_remove_index(guards, i);
            }
        }
    }
}

/* `entries` are the baseline's, or NULL. */
static GArray *configured_guards(Arena *arena, const Pb__Config *config, const GArray *entries)
{
    GArray *guards = arena_vector(arena, sizeof(Guard));
    add_guard(guards, from_top(arena, config->folder, config->file_name),
              "it is the session's config", SPARES_NOTHING);
    if (config->notes != NULL) {
        add_guard(guards, from_top(arena, config->folder, config->notes->path),
                  "it is `hypotheses.notes`", SPARES_NOTHING);
    }
    for (size_t i = 0; i < config->n_protect; i++) {
        add_guard(guards, user_pattern(arena, config, config->protect[i]),
                  arena_printf(arena, "`protect` has %s", config->protect[i]), SPARES_NOTHING);
    }
    FOR_EACH_WORKLOAD (workload, config) {
        guard_workload(arena, guards, config, workload);
    }
    guard_named(arena, guards, config, "behavior.verify", config->behavior->verify);
    if (!config_builds_binary(config)) {
        release_scripts(arena, guards, config, entries);
    }
    return guards;
}

/* What follows the link in a guarded path that leads through it: "" if the link itself is
 * guarded, NULL if the guard has nothing to do with it. */
static const char *rest_after_link(const Guard *guard, const char *link)
{
    if (covers(guard->pattern, link)) {
        return "";
    }
    const size_t length = strlen(link);
    return g_str_has_prefix(guard->pattern, link) && guard->pattern[length] == '/'
               ? guard->pattern + length
               : NULL;
}

static bool follow_link(Arena *arena, GArray *guards, guint first, guint end, const Mirror *mirror,
                        const GitEntry *link, GError **error)
{
    for (guint i = first; i < end; i++) {
        const Guard guard = g_array_index(guards, Guard, i);
        const char *rest = rest_after_link(&guard, link->path);
        if (rest == NULL) {
            continue;
        }
        g_autofree char *target =
            git_text(mirror->git, ARGV("cat-file", "blob", link->object), NULL, error);
        if (target == NULL) {
            return false;
        }
        g_autofree char *folder = g_path_get_dirname(link->path);
        if (!g_path_is_absolute(target)) {
            add_guard(guards, from_top(arena, folder, arena_printf(arena, "%s%s", target, rest)),
                      arena_printf(arena, "the link %s leads to it, and %s", link->path, guard.why),
                      guard.sparing);
        }
    }
    return true;
}

static bool follow_links(Arena *arena, GArray *guards, const Mirror *mirror, const GArray *entries,
                         GError **error)
{
    for (guint hop = 0, first = 0; hop < MOST_LINK_HOPS && first < guards->len; hop++) {
        const guint end = guards->len;
        for (guint i = 0; i < entries->len; i++) {
            const GitEntry *entry = &g_array_index(entries, GitEntry, i);
            if (entry->mode == GIT_MODE_LINK &&
                !follow_link(arena, guards, first, end, mirror, entry, error)) {
                return false;
            }
        }
        first = end;
    }
    return true;
}

static bool spares(const Guard *guard, const Pb__Config *config, const char *path)
{
    if (guard->sparing != SPARES_NOTHING && !config_builds_binary(config) &&
        changes_is_script(path)) {
        return !g_str_equal(guard->pattern, path) &&
               !text_matches(HARNESS, in_project(config, path));
    }
    if (guard->sparing == SPARES_NOTHING || !changes_is_code(path)) {
        return false;
    }
    if (guard->sparing == SPARES_CODE_INSIDE) {
        return !g_str_equal(guard->pattern, path);
    }
    return !g_regex_match_simple("test|check|spec|verif|valid|fuzz|(^|/)t[/.]",
                                 in_project(config, path), G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static bool is_unprotected(Arena *arena, const Pb__Config *config, const char *path)
{
    for (size_t i = 0; i < config->n_unprotect; i++) {
        if (covers(user_pattern(arena, config, config->unprotect[i]), path)) {
            return true;
        }
    }
    return false;
}

static const char *why_protected(Arena *arena, const GArray *guards, const Pb__Config *config,
                                 const char *path)
{
    if (is_unprotected(arena, config, path)) {
        return NULL;
    }
    for (guint i = 0; i < guards->len; i++) {
        const Guard *guard = &g_array_index(guards, Guard, i);
        if (rest_after_link(guard, path) != NULL && !spares(guard, config, path)) {
            return guard->why;
        }
    }
    return NULL;
}

static bool guards_any(const Guard *guard, const Pb__Config *config, const GArray *entries)
{
    for (guint i = 0; entries != NULL && i < entries->len; i++) {
        const char *path = g_array_index(entries, GitEntry, i).path;
        if (rest_after_link(guard, path) != NULL && !spares(guard, config, path)) {
            return true;
        }
    }
    return false;
}

GPtrArray *protect_list(Arena *arena, const Mirror *mirror, const Pb__Config *config)
{
    g_autoptr(GArray) entries = git_list_tree(mirror->git, mirror->baseline, NULL);
    const GArray *guards = configured_guards(arena, config, entries);
    GPtrArray *lines = arena_list(arena);
    g_ptr_array_add(lines, (char *)from_top(arena, config->folder, TUNING_FILE));
    for (guint i = 0; i < guards->len; i++) {
        const Guard *guard = &g_array_index(guards, Guard, i);
        if ((guard->sparing == SPARES_NOTHING || guards_any(guard, config, entries)) &&
            !g_ptr_array_find_with_equal_func(lines, guard->pattern, g_str_equal, NULL)) {
            g_ptr_array_add(lines, (char *)guard->pattern);
        }
    }
    return lines;
}

bool protect_check(const Mirror *mirror, const Pb__Config *config, const char *const *paths,
                   GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GArray) entries = git_list_tree(mirror->git, mirror->baseline, error);
    GArray *guards = configured_guards(arena, config, entries);
    if (entries == NULL || !follow_links(arena, guards, mirror, entries, error)) {
        return false;
    }
    for (; *paths != NULL; paths++) {
        if (covers(from_top(arena, config->folder, TUNING_FILE), *paths)) {
            return error_set(error, ERROR_INPUT,
                             "The patch changes %s, which only built-in tunings may change. "
                             "`hypotheses.tunings` chooses among them.",
                             *paths);
        }
        const char *why = why_protected(arena, guards, config, *paths);
        if (why != NULL) {
            return error_set(error, ERROR_INPUT,
                             "The patch changes %s, which is protected: %s. To allow that, list "
                             "it under `unprotect`.",
                             *paths, why);
        }
    }
    return true;
}

/* The goals that test or benchmark, such as `check` or `bench-large`, that a line gives to make. */
static GStrv judging_goals(const char *line)
{
    g_autoptr(GStrvBuilder) goals = g_strv_builder_new();
    g_auto(GStrv) commands = g_strsplit_set(line, ";&|\n", -1);
    for (char **command = commands; *command != NULL; command++) {
        g_auto(GStrv) words = g_strsplit_set(*command, " \t'\"()", -1);
        bool is_make = false;
        for (char **word = words; *word != NULL; word++) {
            if (is_make && text_matches("^\\w[\\w-]*$", *word) &&
                text_matches("test|check|verif|valid|bench", *word)) {
                g_strv_builder_add(goals, *word);
            }
            is_make = is_make || text_matches("(^|/)g?make$", *word);
        }
    }
    return g_strv_builder_end(goals);
}

static bool is_program_part(const char *word)
{
    return (changes_is_code(word) || text_matches("\\.[oa]$|^-l\\w+$|^-pthread$", word)) &&
           !text_matches("test|bench", word);
}

/* The words of the rules for `goal`, unexpanded, less the sources, objects and libraries of the
 * program under test, which a refactoring may have to change. "" if there is no such rule. */
static char *rule_essence(const char *makefile, const char *goal)
{
    g_autoptr(GString) text = g_string_new(makefile);
    g_string_replace(text, "\r\n", "\n", 0);
    g_string_replace(text, "\\\n", " ", 0);
    g_autofree char *header = g_strdup_printf("^([^\\s:=#]+ +)*%s( +[^\\s:=]+)* *:(?!=)", goal);
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    GString *essence = g_string_new(NULL);
    bool is_in_rule = false;
    for (char **line = lines; *line != NULL; line++) {
        if (text_matches("^\\s*(#|$)", *line)) {
            continue;
        }
        is_in_rule = **line == '\t' ? is_in_rule : text_matches(header, *line);
        g_auto(GStrv) words = g_strsplit_set(is_in_rule ? *line : "", " \t", -1);
        for (char **word = words; *word != NULL; word++) {
            if (**word != '\0' && !is_program_part(*word)) {
                g_string_append_printf(essence, "%s ", *word);
            }
        }
    }
    return g_string_free(essence, FALSE);
}

/* The one that make would read in `tree`, or "". NULL on an error. `*path` is left alone if there
 * is none. */
static const char *read_makefile(Arena *arena, const Mirror *mirror, const Pb__Config *config,
                                 const char *tree, const char **path, GError **error)
{
    static const char *const names[] = {"GNUmakefile", "makefile", "Makefile"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *name = from_top(arena, config->folder, names[i]);
        g_autoptr(GBytes) content = NULL;
        if (!git_read_file(mirror->git, tree, name, &content, error)) {
            return NULL;
        }
        if (content != NULL) {
            *path = name;
            return arena_text(arena, g_bytes_get_data(content, NULL));
        }
    }
    return "";
}

bool protect_check_rules(const Mirror *mirror, const Pb__Config *config, const char *before,
                         const char *after, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const char *lines = config->behavior->verify ?: "";
    FOR_EACH_WORKLOAD (workload, config) {
        lines = arena_printf(arena, "%s\n%s", workload->run, lines);
    }
    g_auto(GStrv) goals = judging_goals(lines);
    if (*goals == NULL) {
        return true;
    }
    const char *path = NULL;
    const char *was = read_makefile(arena, mirror, config, before, &path, error);
    const char *is = was != NULL ? read_makefile(arena, mirror, config, after, &path, error) : NULL;
    for (char **goal = goals; is != NULL && *goal != NULL; goal++) {
        g_autofree char *old = rule_essence(was, *goal);
        g_autofree char *new = rule_essence(is, *goal);
        if (!g_str_equal(old, new) && !is_unprotected(arena, config, path)) {
            return error_set(error, ERROR_INPUT,
                             "The patch changes the rule for `make %s` in %s, which judges it. To "
                             "allow that, list the file under `unprotect`.",
                             *goal, path);
        }
    }
    return is != NULL;
}
