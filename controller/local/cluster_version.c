#include "local/cluster_version.h"

#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "project/prerequisites.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_VERSION = 64,
};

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

char *cluster_version_programs(const char *data, GError **error)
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
