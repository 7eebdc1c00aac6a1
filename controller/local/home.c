#include "local/home.h"

#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/sweep.h"
#include "run/host_lock.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SERVICE_HOME "/var/lib/perfctl" /* of the packaged service and its user */

enum {
    LARGEST_LOG = 8 * 1024 * 1024,
    TAIL_BYTES = 1200,
    AGENTS_KEEP_BYTES = 32 << 20,
};

static const char *nonempty_variable(const char *name)
{
    const char *value = g_getenv(name);
    return value != NULL && *value != '\0' ? value : NULL;
}

static char *home_folder(void)
{
    if (nonempty_variable("PERFCTL_HOME") != NULL) {
        return g_canonicalize_filename(g_getenv("PERFCTL_HOME"), NULL);
    }
    struct passwd entry;
    struct passwd *user = NULL;
    char strings[4096];
    getpwuid_r(geteuid(), &entry, strings, sizeof strings, &user);
    if (user != NULL && g_str_equal(user->pw_dir, SERVICE_HOME)) {
        return g_strdup(SERVICE_HOME);
    }
    /* PostgreSQL refuses root, and the user that it runs as instead cannot enter /root. */
    return geteuid() == 0 ? g_strdup("/var/lib/perfctl-local")
                          : g_build_filename(g_get_user_state_dir(), "perfctl", NULL);
}

const char *home_path(const char *name)
{
    g_autofree char *folder = home_folder();
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_intern_string(path);
}

bool home_check_owner(GError **error)
{
    /* A home that anyone may write to is the user's who has its keys. */
    const char *const parts[] = {home_path(NULL), home_path("keys")};
    for (size_t i = 0; geteuid() == 0 && i < G_N_ELEMENTS(parts); i++) {
        struct stat status;
        if (stat(parts[i], &status) == 0 && status.st_uid != 0) {
            const struct passwd *user = getpwuid(status.st_uid);
            g_autofree char *name =
                user != NULL ? g_strdup(user->pw_name) : g_strdup_printf("#%u", status.st_uid);
            return error_set(error, ERROR_INPUT,
                             "PERFCTL_HOME, %s, belongs to the user %s, who could not use it after "
                             "root had; run perfctl as that user (`sudo -u '%s'`), or give root a "
                             "home of its own",
                             parts[0], name, name);
        }
    }
    return true;
}

bool home_prepare(GError **error)
{
    if (!home_check_owner(error)) {
        return false;
    }
    const char *folder = home_path(NULL);
    const mode_t mode = geteuid() == 0 ? 0711 : 0700;
    g_auto(GStrv) names = files_make_folder(folder, mode, error) ? files_list(folder, error) : NULL;
    if (names == NULL) {
        return error_prefix(error, "PERFCTL_HOME is not usable: ");
    }
    /* An empty one is all ours, so root may let PostgreSQL pass through. What is in it is closed.
     */
    if (*names == NULL && chmod(folder, mode) != 0) {
        return error_set_errno(error, "PERFCTL_HOME is not usable: cannot own %s", folder);
    }
    const char *const closed[] = {"keys", "blobs", "sessions", HOME_LOGS, HOME_AGENTS};
    for (size_t i = 0; i < G_N_ELEMENTS(closed); i++) {
        if (!files_make_folder(home_path(closed[i]), 0700, error)) {
            return error_prefix(error, "PERFCTL_HOME is not usable: ");
        }
    }
    return true;
}

static const char *log_path(const char *name)
{
    g_autofree char *file = g_strdup_printf(HOME_LOGS "/%s.log", name);
    return home_path(file);
}

int home_open_log(const char *name, GError **error)
{
    const char *path = log_path(name);
    g_autofree char *old_path = g_strconcat(path, ".old", NULL);
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size > LARGEST_LOG) {
        rename(path, old_path);
    }
    const int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0) {
        error_set_errno(error, "cannot write %s", path);
    }
    return fd;
}

char *home_log_tail(const char *name)
{
    const char *path = log_path(name);
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    const bool is_cut = fd >= 0 && lseek(fd, -TAIL_BYTES, SEEK_END) > 0;
    g_autoptr(GBytes) tail = fd >= 0 ? fd_read_all(fd, LARGEST_LOG) : NULL;
    const char *text = tail != NULL ? g_bytes_get_data(tail, NULL) : "";
    const char *line_end = is_cut ? strchr(text, '\n') : NULL;
    return g_strchomp(
        g_strdup_printf("%s ends:\n%s", path, line_end != NULL ? line_end + 1 : text));
}

/* It is not worth waiting for another home's measurement. */
static bool host_is_free(void)
{
    g_autoptr(HostLock) lock = host_lock_try(HOST_LOCK_SHARED, NULL);
    return lock != NULL;
}

void home_trim_agents(void)
{
    if (!host_is_free() || sweep_measure(home_path(HOME_AGENTS)) <= AGENTS_KEEP_BYTES) {
        return;
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *program = files_sibling_program("perf-agent", &error);
    g_autofree char *size = g_strdup_printf("--max-size=%d", AGENTS_KEEP_BYTES);
    const Process gc = {.argv = ARGV(program, "gc", "--state-dir", home_path(HOME_AGENTS "/build"),
                                     size, "--keep-slow-builds")};
    g_autofree char *report = program != NULL ? process_text(&gc, &error) : NULL;
    if (report == NULL) {
        log_warning("the agents' files were not freed: %s", error->message);
    }
}

const char *home_database_url(void)
{
    return nonempty_variable("PERFCTL_DATABASE_URL");
}

const char *home_database_id(const char *url)
{
    g_autofree char *id =
        url != NULL ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, url, -1) : NULL;
    return g_intern_string(id ?: "");
}
