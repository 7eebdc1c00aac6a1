#include "local/cluster.h"

#include "base/arena.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text/units.h"
#include "local/home.h"
#include "project/prerequisites.h"
#include "store/roles.h"
#include "store/store.h"

#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOG_NAME "postgres"

enum {
    PING_EVERY_US = 10 * 1000,
    RESTART_EVERY_US = 200 * 1000,
    LONGEST_VERSION = 64,
};

/* A PostgreSQL cluster opens only under the major version that made it. */

/* The first number in the text, or 0. */
static long major_in(const char *text)
{
    return text != NULL ? strtol(text + strcspn(text, G_CSET_DIGITS), NULL, 10) : 0;
}

static long version_of(const char *programs)
{
    g_autofree char *server = g_build_filename(programs, "postgres", NULL);
    g_autofree char *text = process_text(&(Process){.argv = ARGV(server, "--version")}, NULL);
    return major_in(text);
}

static char *upgrade_steps(const char *data, long made_by)
{
    g_autofree char *folder = g_path_get_dirname(data);
    g_autofree char *quoted = g_shell_quote(folder);
    return g_strdup_printf("  perfctl db backup perfctl.backup && perfctl shutdown\n"
                           "  mv %s %s-%ld\n"
                           "  perfctl db restore perfctl.backup",
                           quoted, quoted, made_by);
}

/* The folder of the programs for the cluster in `data`, which need not exist yet: the usual ones,
 * or else a packaged version that fits. The error has the steps to upgrade. */
static char *cluster_version_programs(const char *data, GError **error)
{
    g_autofree char *usual = prerequisites_postgres_folder(error);
    g_autofree char *path = g_build_filename(data, "PG_VERSION", NULL);
    g_autofree char *text = usual != NULL ? files_read_text(path, LONGEST_VERSION, NULL) : NULL;
    const long made_by = major_in(text);
    const long installed = made_by > 0 ? version_of(usual) : 0;
    if (installed == 0 || installed == made_by) {
        return g_steal_pointer(&usual);
    }
    g_autofree char *steps = upgrade_steps(data, made_by);
    g_autofree char *packaged = g_strdup_printf("/usr/lib/postgresql/%ld/bin", made_by);
    if (version_of(packaged) == made_by) {
        log_warning("the private database stays on PostgreSQL %ld, which made it. To move it to "
                    "%ld:\n%s",
                    made_by, installed, steps);
        return g_steal_pointer(&packaged);
    }
    error_set(error, ERROR_FAILED,
              "PostgreSQL %ld made the database in %s, and version %ld cannot open it; it was left "
              "untouched. To upgrade it, install the package postgresql-%ld, or put that version's "
              "programs first on PATH for the first of these lines:\n%s",
              made_by, data, installed, made_by, steps);
    return NULL;
}

/* Recovery after a crash may take a while. */
static const uint64_t START_PATIENCE_NS = 120 * NS_PER_SECOND;

/* The server of a controller that was killed needs a moment to follow it. */
static const uint64_t PREDECESSOR_PATIENCE_NS = 15 * NS_PER_SECOND;

typedef struct {
    Arena *arena;
    const char *programs;
    const char *folder;
    const char *data;
    const char *address; /* where it also listens, for the read-only login; "" for nowhere */
    const char *port;
    Child child;
} Cluster;

static bool choose_user(Cluster *cluster, GError **error)
{
    if (geteuid() != 0) {
        return true;
    }
    const struct passwd *user = getpwnam("postgres");
    if (user == NULL) {
        return error_set(error, ERROR_FAILED,
                         "PostgreSQL refuses to run as root, and there is no user `postgres`; add "
                         "one with `useradd --system postgres`, or set PERFCTL_DATABASE_URL");
    }
    cluster->child.uid = user->pw_uid;
    cluster->child.gid = user->pw_gid;
    return true;
}

static bool make_own_folder(const Cluster *cluster, const char *path, GError **error)
{
    return files_make_folder(path, 0700, error) &&
           (cluster->child.uid == 0 || chown(path, cluster->child.uid, cluster->child.gid) == 0 ||
            error_set_errno(error, "cannot give %s to the user postgres", path));
}

/* The outermost folder on the way to the cluster that its user may not enter, or NULL. */
static const char *closed_folder(const Cluster *cluster)
{
    const char *closed = NULL;
    const char *path = arena_keep(cluster->arena, realpath(cluster->folder, NULL), free);
    for (; cluster->child.uid != 0 && path != NULL && !g_str_equal(path, "/");
         path = arena_keep(cluster->arena, g_path_get_dirname(path), g_free)) {
        struct stat status;
        if (stat(path, &status) == 0 && status.st_uid != cluster->child.uid &&
            !(status.st_mode & (status.st_gid == cluster->child.gid ? S_IXGRP : S_IXOTH))) {
            closed = path;
        }
    }
    return closed;
}

static bool explain_failure(const Cluster *cluster, const char *what, GError **error)
{
    const char *closed = closed_folder(cluster);
    if (closed != NULL) {
        return error_set(error, ERROR_FAILED,
                         "PostgreSQL refuses to run as root, and its own user `postgres` cannot "
                         "reach %s, because it may not enter %s. Set PERFCTL_HOME to a folder "
                         "that it can reach (the default is /var/lib/perfctl-local), or set "
                         "PERFCTL_DATABASE_URL",
                         cluster->folder, closed);
    }
    g_autofree char *tail = home_log_tail(LOG_NAME);
    return error_set(error, ERROR_FAILED, "cannot %s the private database; %s", what, tail);
}

/* Under another name first, so that an interrupted initdb leaves nothing that looks like data. */
static bool create(const Cluster *cluster, GError **error)
{
    const char *fresh = arena_printf(cluster->arena, "%s.new", cluster->data);
    Child options = cluster->child;
    options.argv =
        ARGV(arena_printf(cluster->arena, "%s/initdb", cluster->programs), "--pgdata", fresh,
             "--username=perfctl", "--auth=trust", "--encoding=UTF8", "--locale=C");
    Child *initdb = files_remove(fresh, error) ? child_start(cluster->arena, options, error) : NULL;
    if (initdb == NULL) {
        return false;
    }
    if (!child_wait(initdb)) {
        return explain_failure(cluster, "create", error);
    }
    return rename(fresh, cluster->data) == 0 ||
           error_set_errno(error, "cannot create %s", cluster->data);
}

static bool await_answer(const Cluster *cluster, Child *server, const char *url, GError **error)
{
    const uint64_t began = units_now_ns();
    const char *pid_file = arena_printf(cluster->arena, "%s/postmaster.pid", cluster->data);
    for (bool contested = g_file_test(pid_file, G_FILE_TEST_EXISTS); !store_server_answers(url);
         g_usleep(PING_EVERY_US)) {
        const uint64_t waited = units_now_ns() - began;
        if (child_is_running(server) && waited < START_PATIENCE_NS) {
            continue;
        }
        if (!contested || waited > PREDECESSOR_PATIENCE_NS) {
            return explain_failure(cluster, "start", error);
        }
        contested = g_file_test(pid_file, G_FILE_TEST_EXISTS);
        g_usleep(RESTART_EVERY_US);
        child_keep_running(server);
    }
    return true;
}

static bool read_listening(Cluster *cluster, GError **error)
{
    const char *given = g_getenv("PERFCTL_DATABASE_LISTEN") ?: "";
    if (*given != '\0' && !g_regex_match_simple("^[\\w.:-]+:\\d{1,5}$", given, G_REGEX_RAW, 0)) {
        return error_set(error, ERROR_INPUT,
                         "PERFCTL_DATABASE_LISTEN is '%s'; write it as 127.0.0.1:5433", given);
    }
    const char *colon = strrchr(given, ':');
    cluster->address =
        arena_printf(cluster->arena, "%.*s", colon ? (int)(colon - given) : 0, given);
    cluster->port = colon != NULL ? colon + 1 : "5432";
    return true;
}

/* The socket's folder is closed to others. From the network, only the read-only login gets in. */
static bool write_admissions(const Cluster *cluster, const char *path, GError **error)
{
    g_autofree char *reader = role_name(ROLE_READER, "postgres");
    const char *text = arena_printf(
        cluster->arena, "local all all trust\nhost postgres %s all scram-sha-256\n", reader);
    return files_write(path, text, strlen(text), 0600, error) &&
           (cluster->child.uid == 0 || lchown(path, cluster->child.uid, cluster->child.gid) == 0 ||
            error_set_errno(error, "cannot give %s to the user postgres", path));
}

static Child *start_server(const Cluster *cluster, const char *sockets, GError **error)
{
    Child options = cluster->child;
    const char *admissions = arena_printf(cluster->arena, "%s/pg_hba.conf", sockets);
    /* A timed checkpoint would write for minutes, in the middle of a measurement. The one at
     * shutdown does instead. */
    options.argv =
        ARGV(arena_printf(cluster->arena, "%s/postgres", cluster->programs), "-D", cluster->data,
             "-k", sockets, "-p", cluster->port,
             arena_printf(cluster->arena, "--listen_addresses=%s", cluster->address),
             arena_printf(cluster->arena, "--hba_file=%s", admissions), "--shared_buffers=32MB",
             "--checkpoint_timeout=1d", "--autovacuum_naptime=10min");
    return write_admissions(cluster, admissions, error)
               ? child_start(cluster->arena, options, error)
               : NULL;
}

Child *cluster_start(Arena *arena, const char *runtime, const char **url, GError **error)
{
    Cluster cluster = {
        .arena = arena,
        .folder = home_path(HOME_POSTGRES),
        .child = {.name = LOG_NAME, .stop_signal = SIGINT},
    };
    cluster.data = arena_printf(arena, "%s/data", cluster.folder);
    cluster.programs = arena_keep(arena, cluster_version_programs(cluster.data, error), g_free);
    const char *sockets = arena_printf(arena, "%s/db", runtime);
    if (cluster.programs == NULL || !read_listening(&cluster, error) ||
        !choose_user(&cluster, error) || !make_own_folder(&cluster, cluster.folder, error) ||
        !make_own_folder(&cluster, sockets, error) ||
        !(g_file_test(cluster.data, G_FILE_TEST_EXISTS) || create(&cluster, error))) {
        return NULL;
    }
    *url =
        arena_printf(arena, "host=%s port=%s dbname=postgres user=perfctl", sockets, cluster.port);
    Child *server = start_server(&cluster, sockets, error);
    return server != NULL && await_answer(&cluster, server, *url, error) ? server : NULL;
}
