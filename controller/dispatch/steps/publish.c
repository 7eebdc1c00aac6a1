/* The result branch: the accepted commits, and on top of them one with the session's record.
 * That one is made anew each time, so that it never stands between two accepted commits. */
#include "dispatch/steps/turn.h"

#include "dispatch/steps/artifacts.h"
#include "project/git/result_branch.h"
#include "report/session/session.h"
#include "store/documents.h"
#include "store/session/rework.h"

#include <inttypes.h>
#include <math.h>

#define RECORD_NAME RECORD_STEM ".md"

typedef struct {
    int64_t edition;
    Authorship authorship;
    const char *json;
    const char *const *abandoned; /* commits */
    Artifacts *artifacts;
    const char *commit;
    const char *pack;
} Publication;

static bool read_session(const Turn *turn, Publication *publication, GError **error)
{
    Pb__Show show = PB__SHOW__INIT;
    show.topic = PB__SHOW__TOPIC__SESSION;
    show.session = (char *)turn->session->id;
    g_autoptr(Txn) txn = turn_read(turn);
    publication->edition = sessions_edition(txn, turn->session->id);
    publication->authorship = turn_authorship(turn, txn);
    publication->abandoned = rework_abandoned_commits(txn, turn->arena, turn->session->id);
    publication->json = documents_show(txn, turn->arena, &show);
    return txn_commit(txn, error);
}

/* Whether the best commit has nothing there, or only an earlier session's record. */
static bool is_vacant(const Turn *turn, const Mirror *mirror, const char *path)
{
    const char *best = turn->session->best->commit;
    g_autofree char *entry = git_text(mirror->git, ARGV("ls-tree", best, "--", path), NULL, NULL);
    g_autoptr(GBytes) content = NULL;
    return entry != NULL &&
           (*entry == '\0' ||
            (git_read_file(mirror->git, best, path, &content, NULL) && content != NULL &&
             session_is_record(g_bytes_get_data(content, NULL))));
}

static char *tree_with_record(const Turn *turn, const Mirror *mirror, const GString *record,
                              GError **error)
{
    const char *best = turn->session->best->commit;
    g_autoptr(GBytes) content = g_bytes_new(record->str, record->len);
    g_autofree char *docs = git_text(mirror->git, ARGV("ls-tree", best, "--", "docs"), NULL, error);
    if (docs == NULL) {
        return NULL;
    }
    /* `docs` may be a file, a link or a submodule. */
    const char *folder = *docs == '\0' || g_str_has_prefix(docs, "040000 ") ? "docs/" : "";
    const char *path = arena_printf(turn->arena, "%s" RECORD_NAME, folder);
    if (!is_vacant(turn, mirror, path)) {
        path = arena_printf(turn->arena, "%s" RECORD_STEM "-%s.md", folder, turn->session->id);
    }
    return mirror_tree_with_file(mirror, best, path, content, error);
}

static bool commit_record(const Turn *turn, Publication *publication, GError **error)
{
    g_autoptr(json_t) session = json_loads(publication->json, 0, NULL);
    g_autoptr(GString) record = g_string_new(NULL);
    session_write_record(session, record);
    const Mirror *mirror = turn_mirror(turn, error);
    g_autofree char *tree = mirror != NULL ? tree_with_record(turn, mirror, record, error) : NULL;
    if (tree == NULL) {
        return false;
    }
    const char *message =
        arena_printf(turn->arena, RECORD_SUBJECT "%s\n\n" RECORD_EDITION ": %" PRId64 "\n",
                     turn->session->id, publication->edition);
    for (const char *const *commit = publication->abandoned; *commit != NULL; commit++) {
        message = arena_printf(turn->arena, "%s" RECORD_ABANDONS ": %s\n", message, *commit);
    }
    g_autofree char *commit = mirror_commit(mirror, tree, turn->session->best->commit, message,
                                            &publication->authorship, error);
    g_autofree char *pack =
        commit != NULL ? mirror_export_pack(mirror, commit, turn->services->blobs, error) : NULL;
    if (pack == NULL) {
        return false;
    }
    publication->commit = arena_text(turn->arena, commit);
    publication->pack = arena_text(turn->arena, pack);
    return artifacts_add_file(publication->artifacts, RECORD_NAME, record, error);
}

bool step_publish(const Turn *turn, GError **error)
{
    const Session *session = turn->session;
    Publication publication = {.artifacts = artifacts_new(turn)};
    if (!read_session(turn, &publication, error)) {
        return false;
    }
    /* Failing here must not end the session, which would only call for another edition. The next
     * change tries again. */
    g_autoptr(GError) problem = NULL;
    if (session->kind == SESSION_OPTIMIZE && !isnan(session->baseline->tps)) {
        commit_record(turn, &publication, &problem);
    }
    g_autoptr(Txn) txn = turn_write(turn);
    if (problem != NULL) {
        sessions_tell(
            txn, session->id, EVENT_WARNING,
            arena_printf(turn->arena,
                         "The result branch could not be updated; `perfctl resume %s` tries "
                         "again: %s",
                         session->id, problem->message));
    }
    artifacts_store(publication.artifacts, txn);
    sessions_set_published(txn, session->id, publication.edition, publication.commit,
                           publication.pack);
    return txn_commit(txn, error);
}
