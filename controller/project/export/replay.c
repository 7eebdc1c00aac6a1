#include "project/export/replay.h"

#include "base/log.h"
#include "base/text/text.h"
#include "project/git/result_branch.h"
#include "project/patch/apply.h"
#include "project/patch/diff.h"
#include "project/patch/patch.h"
#include "tuning/set.h"

#include <string.h>

static const Authorship NOBODY = {0};

static const char *kept(const Replay *replay, char *text)
{
    return arena_keep(replay->arena, text, g_free);
}

static const char *ask(const Replay *replay, const char *const *arguments, GError **error)
{
    return kept(replay, git_text(replay->mirror->git, arguments, NULL, error));
}

const Replay *replay_open(Arena *arena, const char *top, const char *scratch, const char *baseline,
                          const char *folder, GError **error)
{
    g_autoptr(Git) git = git_open(top);
    g_autofree char *line = git_text(
        git,
        ARGV("rev-list", "--no-walk", "--no-commit-header", "--format=%P %ce %s", baseline, "--"),
        NULL, NULL);
    g_autofree char *parent =
        text_find("^(\\w+) " GIT_COMMITTER_EMAIL " " RECORD_SUBJECT, line ?: "");
    Mirror *mirror = mirror_borrow(scratch, top, parent ?: baseline, error);
    return arena_keep(arena, mirror, (GDestroyNotify)mirror_free) != NULL
               ? arena_value(arena, Replay, {arena, top, mirror, folder})
               : NULL;
}

static const char *tree_of(const Replay *replay, const char *commit, GError **error)
{
    return ask(replay, ARGV("rev-parse", arena_printf(replay->arena, "%s^{tree}", commit)), error);
}

static bool is_ours(const Replay *replay, const char *path)
{
    return g_str_equal(path, arena_path(replay->arena, replay->folder, TUNING_FILE)) ||
           text_matches("^(docs/)?" RECORD_STEM "(-[0-9a-f]{8})?\\.md$", path);
}

/* The commit's sibling, which leaves perfctl's files as their parent has them. */
static const char *without_our_files(const Replay *replay, const char *commit, GError **error)
{
    const Mirror *mirror = replay->mirror;
    const char *parent = arena_printf(replay->arena, "%s^", commit);
    g_auto(GStrv) paths = mirror_changed_paths(mirror, parent, commit, error);
    if (paths == NULL) {
        return NULL;
    }
    GPtrArray *entries = arena_list(replay->arena);
    for (char **path = paths; *path != NULL; path++) {
        if (!is_ours(replay, *path)) {
            continue;
        }
        const char *entry = ask(replay, ARGV("ls-tree", "-z", parent, "--", *path), error);
        if (entry == NULL) {
            return NULL;
        }
        g_ptr_array_add(entries, *entry != '\0'
                                     ? (char *)entry
                                     : arena_printf(replay->arena, "0 %s\t%s", commit, *path));
    }
    if (entries->len == 0) {
        return commit;
    }
    g_autoptr(GBytes) list = git_join_records((const char *const *)entries->pdata);
    g_autofree char *tree = mirror_tree_with(mirror, commit, list, error);
    return tree != NULL ? kept(replay, mirror_commit(mirror, tree, parent, "Own\n", &NOBODY, error))
                        : NULL;
}

/* The tree of `onto` with what `commit` changes. */
static const char *merged(const Replay *replay, const char *onto, const char *commit,
                          GError **error)
{
    const char *own = without_our_files(replay, commit, error);
    return own != NULL ? kept(replay, apply_commit(replay->mirror, onto, own, error)) : NULL;
}

/* Follows the commits that patches were made from. */
typedef struct {
    const Replay *replay;
    GArray *commits;      /* of ReplayedCommit */
    const char *tree;     /* after them; NULL once one has not fit */
    const char *previous; /* the last one as a commit, on what it was made for */
} Retracing;

/* `source` has its change, or is NULL if it fits nowhere. */
static void add_commit(Retracing *retracing, ReplayedCommit commit, const char *source)
{
    const char *before = retracing->tree;
    retracing->previous = source;
    retracing->tree = commit.tree =
        before != NULL && source != NULL ? merged(retracing->replay, before, source, NULL) : NULL;
    if (commit.tree == NULL || !g_str_equal(commit.tree, before)) {
        g_array_append_val(retracing->commits, commit);
    }
}

/* False unless the patch names commits that the repository still has. */
static bool retrace_range(Retracing *retracing, GBytes *patch)
{
    enum {
        HASH,
        AUTHOR,
        EMAIL,
        DATE,
        MESSAGE,
        FIELD_COUNT
    };
    const Replay *replay = retracing->replay;
    g_autoptr(GMatchInfo) header =
        diff_text_search("\\A" PATCH_RANGE_HEADER ": ([0-9a-f]+\\.\\.[0-9a-f]+)$", patch);
    g_autofree char *range = header != NULL ? g_match_info_fetch(header, 1) : NULL;
    g_autoptr(Git) git = git_open(replay->top);
    g_auto(GStrv) fields =
        range == NULL ? NULL
                      : git_records(git,
                                    ARGV("rev-list", "--reverse", "--topo-order", "--no-merges",
                                         "--no-commit-header", "--encoding=UTF-8",
                                         "--format=%H%x00%an%x00%ae%x00%aD%x00%B%x00", range, "--"),
                                    NULL, NULL);
    const guint count = fields != NULL ? g_strv_length(fields) / FIELD_COUNT : 0;
    for (size_t i = 0; i < count; i++) {
        char **field = fields + i * FIELD_COUNT;
        add_commit(retracing,
                   (ReplayedCommit){arena_text(replay->arena, field[AUTHOR]),
                                    arena_text(replay->arena, field[EMAIL]),
                                    arena_text(replay->arena, field[DATE]),
                                    patch_own_message(replay->arena, field[MESSAGE]), NULL},
                   arena_text(replay->arena, g_strstrip(field[HASH])));
    }
    return count > 0;
}

/* As a session does it, or else on the commit before it in its series. */
static const char *fit(const Retracing *retracing, GBytes *patch)
{
    const Replay *replay = retracing->replay;
    const Mirror *mirror = replay->mirror;
    g_autofree char *tip =
        retracing->tree != NULL
            ? mirror_commit(mirror, retracing->tree, mirror->baseline, "Tip\n", &NOBODY, NULL)
            : NULL;
    char *commit = tip != NULL ? apply_make_commit(mirror, tip, replay->folder, patch, NULL) : NULL;
    if (tip != NULL && commit == NULL && retracing->previous != NULL) {
        commit = apply_make_commit(mirror, retracing->previous, replay->folder, patch, NULL);
    }
    return kept(replay, commit);
}

static void retrace_text(Retracing *retracing, const TitledPatch *patch)
{
    Arena *arena = retracing->replay->arena;
    const GPtrArray *parts = patch_split(arena, patch->patch);
    for (guint i = 0; i < parts->len; i++) {
        const PatchMessage message = patch_read_message(arena, parts->pdata[i]);
        const char *title = message.email != NULL ? message.title ?: patch->title : patch->title;
        add_commit(retracing,
                   (ReplayedCommit){message.author, message.email, message.date,
                                    arena_printf(arena, "%s\n\n%s", title, message.body), NULL},
                   fit(retracing, parts->pdata[i]));
    }
}

/* One commit by the first author, with all the messages. */
static void squash(const Replay *replay, GArray *commits, const char *title, const char *tree)
{
    GString *message = arena_string(replay->arena);
    for (guint i = 0; i < commits->len; i++) {
        g_string_append_printf(message, "%s\n\n",
                               g_array_index(commits, ReplayedCommit, i).message);
    }
    if (commits->len > 1) {
        log_warning("the %u commits of \"%s\" do not apply one by one here, so they are joined",
                    commits->len, title);
    }
    ReplayedCommit whole =
        commits->len > 0 ? g_array_index(commits, ReplayedCommit, 0) : (ReplayedCommit){0};
    whole.message = commits->len > 0 ? message->str : title;
    whole.tree = tree;
    g_array_set_size(commits, 0);
    g_array_append_val(commits, whole);
}

const GArray *replay_change(const Replay *replay, const char *onto, const char *accepted,
                            const GArray *patches, GError **error)
{
    Retracing retracing = {.replay = replay,
                           .commits = arena_vector(replay->arena, sizeof(ReplayedCommit)),
                           .tree = tree_of(replay, onto, error)};
    const char *wanted = retracing.tree != NULL ? merged(replay, onto, accepted, error) : NULL;
    if (wanted == NULL || g_str_equal(wanted, retracing.tree)) {
        return wanted != NULL ? retracing.commits : NULL;
    }
    for (guint i = 0; i < patches->len; i++) {
        const TitledPatch *patch = &g_array_index(patches, TitledPatch, i);
        if (!retrace_range(&retracing, patch->patch)) {
            retrace_text(&retracing, patch);
        }
    }
    /* What was tested counts, whatever the patches' texts say. */
    if (g_strcmp0(retracing.tree, wanted) != 0) {
        squash(replay, retracing.commits, g_array_index(patches, TitledPatch, 0).title, wanted);
    }
    return retracing.commits;
}

/* Git is told who the user is. Then the author's own details follow, as far as it takes them. */
static Git *open_as(const Replay *replay, const ReplayedCommit *commit)
{
    g_autoptr(Git) own = git_open(replay->top);
    git_configure(own, "user.useConfigOnly=true");
    Git *git = git_open_isolated(replay->mirror->folder);
    for (const char *const *role = ARGV("AUTHOR", "COMMITTER"); *role != NULL; role++) {
        const char *variable = arena_printf(replay->arena, "GIT_%s_IDENT", *role);
        const char *user = kept(replay, git_text(own, ARGV("var", variable), NULL, NULL)) ?: "";
        git_setenv(git, arena_printf(replay->arena, "GIT_%s_NAME", *role),
                   kept(replay, text_find("^(.+) <", user)) ?: GIT_COMMITTER_NAME);
        git_setenv(git, arena_printf(replay->arena, "GIT_%s_EMAIL", *role),
                   kept(replay, text_find(" <(.*)>", user)) ?: GIT_COMMITTER_EMAIL);
    }
    const char *const details[][2] = {{"GIT_AUTHOR_NAME", commit->author},
                                      {"GIT_AUTHOR_EMAIL", commit->email},
                                      {"GIT_AUTHOR_DATE", commit->date}};
    for (size_t i = 0; i < G_N_ELEMENTS(details) && details[i][1] != NULL; i++) {
        g_autoptr(Git) tried = git_with_index(git, replay->mirror->folder);
        git_setenv(tried, details[i][0], details[i][1]);
        if (git_run(tried, ARGV("var", "GIT_AUTHOR_IDENT"), NULL, NULL)) {
            git_setenv(git, details[i][0], details[i][1]);
        }
    }
    return git;
}

static const char *make_commit(const Replay *replay, const char *parent,
                               const ReplayedCommit *commit, const char *figure, GError **error)
{
    g_autoptr(Git) git = open_as(replay, commit);
    const char *text =
        arena_printf(replay->arena, "%s\n", g_strchomp(arena_text(replay->arena, commit->message)));
    g_autoptr(GBytes) own = g_bytes_new_static(text, strlen(text));
    g_autoptr(GBytes) message =
        figure == NULL
            ? g_bytes_ref(own)
            : git_output(git,
                         ARGV("interpret-trailers", "--no-divider", "--trailer",
                              arena_printf(replay->arena, PATCH_GAIN_TRAILER ": %s", figure)),
                         own, error);
    return message != NULL
               ? kept(replay, git_text(git, ARGV("commit-tree", "-p", parent, commit->tree),
                                       message, error))
               : NULL;
}

const GPtrArray *replay_commit(const Replay *replay, const char *onto, const GArray *commits,
                               const char *figure, GError **error)
{
    GPtrArray *made = arena_list(replay->arena);
    for (guint i = 0; onto != NULL && i < commits->len; i++) {
        onto = make_commit(replay, onto, &g_array_index(commits, ReplayedCommit, i),
                           i + 1 == commits->len ? figure : NULL, error);
        g_ptr_array_add(made, (char *)onto);
    }
    g_autoptr(GBytes) pack = onto != NULL ? mirror_pack(replay->mirror, onto, error) : NULL;
    g_autoptr(Git) git = git_open_as_owner(replay->top);
    return pack != NULL && git_run(git, ARGV("unpack-objects", "-q"), pack, error) ? made : NULL;
}
