/* The programs that a session needs on this host, and how to install those that are missing. */
#pragma once

#include "project/config/config.h"

/* The folder that holds initdb and postgres: the one on PATH, else the newest that a package
 * installed. The error says how to install one. */
char *prerequisites_postgres_folder(GError **error);

typedef struct {
    char *name;
    char *path;          /* NULL if it is missing */
    const char *purpose; /* "records traces" */
    const char *package; /* Debian's; NULL if unknown */
    bool required;       /* false: a session goes on without it, and loses something */
} Prerequisite;

/* What to do about a tool that is missing. */
char *prerequisite_fix(const Prerequisite *tool);

/* Looks for git, uftrace, perf, PostgreSQL (unless PERFCTL_DATABASE_URL is set), and the programs
 * that the commands in `file` (which may be NULL) start with. Returns an array of Prerequisite. */
GArray *prerequisites_survey(const ConfigFile *file);

/* The shell line that installs `packages` (separated by spaces), for this user. */
char *prerequisites_install_command(const char *packages);

/* The same for a known program that a failed command's output says is missing, or NULL. */
char *prerequisites_fix_for_output(const char *output);

/* Logs a warning for each optional tool that is missing. If a required one is, fails with
 * ERROR_INPUT and the command that installs it. */
bool prerequisites_check(const ConfigFile *file, GError **error);
