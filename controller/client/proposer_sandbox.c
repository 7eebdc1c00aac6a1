#include "client/proposer_sandbox.h"

#include "base/log.h"
#include "base/text/text.h"
#include "local/home.h"
#include "run/sandbox/private.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* From the home: the login of an agent that private_logins does not know. */
#define CREDENTIALS "(?i)^/\\.(?!git|ssh|docker).*(auth|credential|token|login)[^/]*$"

/* What perfctl's commands, which work in there, do not need of its home. */
static const char *const UNNEEDED[] = {HOME_AGENTS, HOME_POSTGRES, HOME_CONTROLLER_KEY,
                                       HOME_SESSIONS_KEY};

enum {
    LARGEST_LOGIN = 64 << 20,
};

/* A login's folder is shared with the host. A file cannot be, as it is replaced by renaming, so it
 * is copied out afterward. */
typedef struct {
    const Sandbox *sandbox;
    const char *home;
    GPtrArray *logins;
    int64_t started_us;
} Keeping;

static bool was_changed_meanwhile(const Keeping *keeping, const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 &&
           status.st_ctim.tv_sec * G_USEC_PER_SEC + status.st_ctim.tv_nsec / 1000 >
               keeping->started_us;
}

static void copy_out(const Keeping *keeping, const char *path)
{
    g_autofree char *copy = sandbox_find(keeping->sandbox, path);
    g_autofree char *folder = g_path_get_dirname(path);
    struct stat status;
    if (copy == NULL || stat(copy, &status) != 0 || !S_ISREG(status.st_mode) ||
        was_changed_meanwhile(keeping, path)) {
        return;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) content = files_read(copy, LARGEST_LOGIN, &error);
    if (content == NULL || !files_make_folder(folder, 0700, &error) ||
        !files_write(path, g_bytes_get_data(content, NULL), g_bytes_get_size(content),
                     status.st_mode & ACCESSPERMS, &error)) {
        log_warning("the proposer's %s is not kept: %s", path, error->message);
    }
}

static void keep_login(void *context, const char *path, WriteKind kind)
{
    const Keeping *keeping = context;
    char *const *logins = (char *const *)keeping->logins->pdata;
    const bool is_refreshed = kind == WRITE_CHANGED && files_is_within(path, keeping->home) &&
                              text_matches(CREDENTIALS, path + strlen(keeping->home));
    if (is_refreshed || files_is_within_any(path, logins)) {
        copy_out(keeping, path);
    }
    g_autofree char *made =
        kind == WRITE_CREATED_FOLDER ? sandbox_find(keeping->sandbox, path) : NULL;
    g_autoptr(GPtrArray) names = made != NULL ? tree_list(made) : NULL;
    for (guint i = 0; names != NULL && i < names->len; i++) {
        g_autofree char *inner = g_build_filename(path, names->pdata[i], NULL);
        if (files_is_within_any(inner, logins)) {
            copy_out(keeping, inner);
        }
    }
}

static char *real_path(Arena *arena, const char *path)
{
    return arena_keep(arena, realpath(path, NULL), free) ?: arena_text(arena, path);
}

/* perfctl's commands tell a running controller by its locks. */
static GArray *list_shares(const Workbench *bench, const Pb__Sandbox *settings,
                           const char *checkout, const Keeping *keeping)
{
    GArray *shares =
        private_writable(bench->arena, settings->writable, settings->n_writable, keeping->home);
    const Share own[] = {{.path = bench->top, .is_writable = true},
                         {.path = home_path(HOME_CONTROLLER_LOCK)},
                         {.path = home_path(HOME_SERVE_LOCK)}};
    g_array_append_vals(shares, own, G_N_ELEMENTS(own));
    for (guint i = 0; i < keeping->logins->len; i++) {
        const Share login = {keeping->logins->pdata[i], .is_writable = true};
        g_array_append_vals(shares, &login, g_file_test(login.path, G_FILE_TEST_IS_DIR));
    }
    /* Some agents keep their worktrees beside their logins. */
    const Share kept = {.path = real_path(bench->arena, checkout)};
    g_array_append_vals(shares, &kept,
                        files_is_within_any(kept.path, (char *const *)keeping->logins->pdata));
    return shares;
}

bool proposer_sandbox_run(const Workbench *bench, const WorkbenchOptions *options, HostShare *share,
                          const Job *job, JobResult *result, GError **error)
{
    static const Pb__Sandbox usual = PB__SANDBOX__INIT;
    const Pb__Sandbox *settings = options->config->sandbox ?: &usual;
    Arena *arena = bench->arena;
    Keeping keeping = {.home = real_path(arena, g_get_home_dir()),
                       .logins = private_logins(arena, job->env),
                       .started_us = g_get_real_time()};
    for (guint i = 0; i < keeping.logins->len; i++) {
        keeping.logins->pdata[i] = real_path(arena, keeping.logins->pdata[i]);
    }
    GPtrArray *folders = arena_list(arena);
    g_ptr_array_add(folders, (char *)home_path(NULL));
    g_ptr_array_add(folders, (char *)g_get_tmp_dir());
    g_ptr_array_extend(folders, keeping.logins, NULL, NULL);
    GPtrArray *hidden = arena_list(arena);
    for (size_t i = 0; i < G_N_ELEMENTS(UNNEEDED); i++) {
        g_ptr_array_add(hidden, (char *)home_path(UNNEEDED[i]));
    }
    const SandboxSpec spec = {.shares = list_shares(bench, settings, options->repository, &keeping),
                              .hidden = hidden,
                              .home = keeping.home,
                              .folders = folders,
                              .has_network = true,
                              .layers = arena_path(arena, bench->folder, "layers"),
                              .nests = true};
    g_autoptr(Sandbox) sandbox = settings->off ? NULL : sandbox_require(&spec, error);
    g_autoptr(Runner) runner = runner_new();
    runner_confine(runner, sandbox, NULL);
    const bool ran =
        (settings->off || sandbox != NULL) && host_share_run(share, runner, job, result, error);
    if (sandbox != NULL) {
        keeping.sandbox = sandbox;
        sandbox_list_writes(sandbox, keep_login, &keeping);
    }
    return ran;
}
