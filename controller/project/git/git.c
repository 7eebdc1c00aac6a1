#include "project/git/git.h"

#include "base/arena.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct Git {
    char *folder;
    GStrv env;
    GStrv command; /* the words before a command's arguments */
};

static GStrv join_words(const char *const *first, const char *const *second)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_addv(words, (const char **)first);
    g_strv_builder_addv(words, (const char **)second);
    return g_strv_builder_end(words);
}

void git_configure(Git *git, const char *setting)
{
    g_auto(GStrv) before = git->command;
    git->command = join_words((const char *const *)before, ARGV("-c", setting));
}

void git_setenv(Git *git, const char *name, const char *value)
{
    git->env = g_environ_setenv(git->env, name, value, TRUE);
}

static Git *git_new(const char *folder, GStrv env, const char *const *command)
{
    Git *git = g_new(Git, 1);
    *git = (Git){g_strdup(folder), env, g_strdupv((char **)command)};
    return git;
}

Git *git_open(const char *folder)
{
    /* A hook that runs perfctl passes the first on, and they would point git elsewhere. The others
     * change what even plumbing reads and writes. */
    static const char *const misleading[] = {"GIT_DIR",    "GIT_WORK_TREE",  "GIT_INDEX_FILE",
                                             "GIT_PREFIX", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
                                             "GIT_CONFIG", "GIT_DIFF_OPTS"};
    Git *git = git_new(folder, g_get_environ(), ARGV("git"));
    for (size_t i = 0; i < G_N_ELEMENTS(misleading); i++) {
        git->env = g_environ_unsetenv(git->env, misleading[i]);
    }
    /* Otherwise `git status` would refresh the user's index. */
    git_setenv(git, "GIT_OPTIONAL_LOCKS", "0");
    /* Even read-tree and update-ref run hooks. */
    git_configure(git, "core.hooksPath=/dev/null");
    return git;
}

Git *git_open_as_owner(const char *folder)
{
    struct stat status;
    if (geteuid() != 0 || stat(folder, &status) != 0 || status.st_uid == 0) {
        return git_open(folder);
    }
    g_autofree char *user = g_strdup_printf("--reuid=%u", status.st_uid);
    g_autofree char *group = g_strdup_printf("--regid=%u", status.st_gid);
    g_autoptr(Git) git = git_open(folder);
    g_auto(GStrv) as_root = git->command;
    git->command =
        join_words(ARGV("setpriv", user, group, "--clear-groups"), (const char *const *)as_root);
    /* In a container, the way to the folder is often root's alone. */
    return git_run(git, ARGV("rev-parse", "--show-toplevel"), NULL, NULL) ? g_steal_pointer(&git)
                                                                          : git_open(folder);
}

Git *git_open_isolated(const char *folder)
{
    Git *git = git_new(folder, g_new0(char *, 1), ARGV("git"));
    git_setenv(git, "PATH", g_getenv("PATH") != NULL ? g_getenv("PATH") : "/usr/bin:/bin");
    git_setenv(git, "GIT_DIR", folder);
    git_setenv(git, "GIT_CONFIG_NOSYSTEM", "1");
    git_setenv(git, "GIT_ATTR_NOSYSTEM", "1");
    git_setenv(git, "GIT_LITERAL_PATHSPECS", "1");
    return git;
}

Git *git_with_index(const Git *git, const char *scratch)
{
    Git *copy = git_new(git->folder, g_strdupv(git->env), (const char *const *)git->command);
    g_autofree char *index = g_build_filename(scratch, "index", NULL);
    git_setenv(copy, "GIT_INDEX_FILE", index);
    return copy;
}

void git_set_work_tree(Git *git, const char *folder)
{
    git_setenv(git, "GIT_WORK_TREE", folder);
    g_free(git->folder);
    git->folder = g_strdup(folder);
}

void git_free(Git *git)
{
    g_free(git->folder);
    g_strfreev(git->env);
    g_strfreev(git->command);
    g_free(git);
}

/* The arena owns the result. */
static Process *git_process(Arena *arena, const Git *git, const char *const *arguments,
                            GBytes *input)
{
    GStrv argv = join_words((const char *const *)git->command, arguments);
    return arena_value(arena, Process,
                       {arena_keep(arena, argv, (GDestroyNotify)g_strfreev), git->folder, git->env,
                        .input = input});
}

GBytes *git_output(const Git *git, const char *const *arguments, GBytes *input, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return process_output(git_process(arena, git, arguments, input), error);
}

char *git_text(const Git *git, const char *const *arguments, GBytes *input, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return process_text(git_process(arena, git, arguments, input), error);
}

bool git_try(const Git *git, const char *const *arguments, GBytes *input, ProcessResult *result,
             GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return process_run(git_process(arena, git, arguments, input), result, error);
}

bool git_save(const Git *git, const char *const *arguments, GBytes *input, const char *path,
              GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Process *process = git_process(arena, git, arguments, input);
    process->output_path = path;
    g_autoptr(GBytes) output = process_output(process, error);
    return output != NULL;
}

bool git_run(const Git *git, const char *const *arguments, GBytes *input, GError **error)
{
    return git_save(git, arguments, input, NULL, error);
}

GStrv git_records(const Git *git, const char *const *arguments, GBytes *input, GError **error)
{
    g_autoptr(GBytes) output = git_output(git, arguments, input, error);
    if (output == NULL) {
        return NULL;
    }
    gsize length = 0;
    const char *data = g_bytes_get_data(output, &length);
    g_autoptr(GStrvBuilder) records = g_strv_builder_new();
    for (gsize at = 0; at < length; at += strlen(data + at) + 1) {
        g_strv_builder_add(records, data + at);
    }
    return g_strv_builder_end(records);
}

bool git_read_file(const Git *git, const char *tree, const char *path, GBytes **content,
                   GError **error)
{
    g_autofree char *object = g_strconcat(tree, ":", path, NULL);
    g_autoptr(GError) cause = NULL;
    *content = git_output(git, ARGV("cat-file", "blob", object), NULL, &cause);
    if (*content != NULL) {
        return true;
    }
    g_autoptr(GArray) entries = git_list_tree(git, tree, error);
    for (guint i = 0; entries != NULL && i < entries->len; i++) {
        if (g_str_equal(g_array_index(entries, GitEntry, i).path, path)) {
            return error_pass_on(error, &cause);
        }
    }
    return entries != NULL;
}

GBytes *git_join_records(const char *const *paths)
{
    GString *joined = g_string_new(NULL);
    for (; *paths != NULL; paths++) {
        g_string_append_len(joined, *paths, (gssize)strlen(*paths) + 1);
    }
    return g_string_free_to_bytes(joined);
}

GStrv git_list_filters(const Git *git, const char *const *paths, GError **error)
{
    g_autoptr(GBytes) list = git_join_records(paths);
    g_auto(GStrv) records =
        git_records(git, ARGV("check-attr", "--cached", "-z", "--stdin", "filter"), list, error);
    if (records == NULL) {
        return NULL;
    }
    g_autoptr(GStrvBuilder) filters = g_strv_builder_new();
    /* PATH, "filter", VALUE */
    for (char **record = records; *record != NULL; record += 3) {
        g_strv_builder_add(filters, record[2]);
    }
    return g_strv_builder_end(filters);
}

static void entry_clear(void *entry)
{
    g_free(((GitEntry *)entry)->object);
    g_free(((GitEntry *)entry)->path);
}

GArray *git_list_tree(const Git *git, const char *commit, GError **error)
{
    g_auto(GStrv) records =
        git_records(git, ARGV("ls-tree", "-r", "-z", "--full-tree", commit), NULL, error);
    if (records == NULL) {
        return NULL;
    }
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(GitEntry));
    g_array_set_clear_func(entries, entry_clear);
    for (char **record = records; *record != NULL; record++) {
        /* MODE SP TYPE SP OBJECT TAB PATH */
        char *tab = strchr(*record, '\t');
        *tab = '\0';
        const GitEntry entry = {(unsigned)g_ascii_strtoull(*record, NULL, 8),
                                g_strdup(strrchr(*record, ' ') + 1), g_strdup(tab + 1)};
        g_array_append_val(entries, entry);
    }
    return entries;
}
