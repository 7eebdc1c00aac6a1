/* The calls that name files. */
#include "footprint/meaning.h"

#include <stdlib.h>
#include <string.h>

/* With the links in its folders followed, as far as those are still there. Links in /proc would
 * lead to this process's files. */
static char *resolve_folders(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    if (g_str_has_prefix(path, "/proc/") || g_str_has_prefix(path, "/dev/fd/") ||
        g_str_equal(folder, path)) {
        return g_canonicalize_filename(path, "/");
    }
    g_autofree char *real = realpath(folder, NULL) ?: resolve_folders(folder);
    return g_canonicalize_filename(g_str_has_suffix(path, "/") ? "." : name, real);
}

/* "/proc/self/root/tmp" is "/tmp". */
static char *absolute_path(const Event *event, const char *folder, const char *path)
{
    const char *step =
        g_str_has_prefix(path, "/proc/") ? strchr(path + strlen("/proc/"), '/') : NULL;
    if (step != NULL && g_str_has_prefix(step, "/root/")) {
        return absolute_path(event, folder, step + strlen("/root"));
    }
    if (step != NULL && g_str_has_prefix(step, "/cwd/")) {
        return absolute_path(event, *event->thread->folder, step + strlen("/cwd/"));
    }
    g_autofree char *joined = g_build_filename(*path == '/' ? "/" : folder, path, NULL);
    return resolve_folders(joined);
}

static size_t path_width(const Meaning *meaning)
{
    return meaning->at ? 2 : 1;
}

/* What the arguments from `first` on name: a path, a descriptor, or both. Or NULL. */
static char *path_from(const Event *event, const Meaning *meaning, size_t first)
{
    const char *const *arguments = event->call->arguments + first;
    const bool has_descriptor = *arguments[0] != '"';
    g_autofree char *base = has_descriptor ? strace_descriptor_path(arguments[0]) : NULL;
    g_autofree char *path =
        meaning->at || !has_descriptor ? strace_string(arguments[path_width(meaning) - 1]) : NULL;
    if (path == NULL || *path == '\0') {
        return g_steal_pointer(&base);
    }
    return absolute_path(event, base ?: *event->thread->folder, path);
}

/* Any other failure tells that it is there. */
static void note(const Event *event, const char *path, Act act)
{
    const bool missed = event_failed_with(event, "ENOENT") || event_failed_with(event, "ENOTDIR");
    if (path != NULL) {
        ledger_note(event->ledger, path, event->succeeded ? act : missed ? ACT_MISS : ACT_PROBE);
    }
}

static void enter_name(const Event *event, const Meaning *meaning)
{
    g_autofree char *path = path_from(event, meaning, 0);
    note(event, path, meaning->act);
}

/* As enter_name, for a call that may go through a link. */
static void enter_target(const Event *event, const Meaning *meaning)
{
    if (meaning->act == ACT_PROBE && g_str_equal(event->call->arguments[1], "\"\"")) {
        return; /* fstat */
    }
    g_autofree char *path = path_from(event, meaning, 0);
    const bool may_follow = path != NULL && !g_str_has_prefix(path, "/proc/") &&
                            !g_str_has_prefix(path, "/dev/") &&
                            g_file_test(path, G_FILE_TEST_IS_SYMLINK);
    g_autofree char *target = may_follow ? realpath(path, NULL) : NULL;
    note(event, path, meaning->act);
    note(event, target, meaning->act);
}

void event_note_open(const Event *event, const char *name, const char *flags)
{
    if (strstr(flags, "O_PATH") != NULL) {
        note(event, name, ACT_PROBE);
        return;
    }
    const bool creates = strstr(flags, "O_CREAT") != NULL;
    if (creates && strstr(flags, "O_EXCL") != NULL) {
        note(event, name, ACT_MAKE);
    } else if (strstr(flags, "O_TRUNC") != NULL) {
        note(event, name, ACT_REPLACE);
    } else if (creates || strstr(flags, "O_RDONLY") == NULL) {
        note(event, name, creates ? ACT_ENSURE : ACT_UPDATE);
    }
    if (strstr(flags, "O_WRONLY") == NULL) {
        note(event, name, ACT_READ);
    }
}

static void enter_open(const Event *event, const Meaning *meaning)
{
    const char *flags = event->call->arguments[path_width(meaning)];
    g_autofree char *path = strchr(event->call->result, '<') != NULL
                                ? strace_descriptor_path(event->call->result)
                                : path_from(event, meaning, 0);
    if (event->succeeded && (strstr(flags, "O_SYNC") != NULL || strstr(flags, "O_DSYNC") != NULL)) {
        event->ledger->flushes++;
    }
    if (path == NULL || strstr(flags, "O_TMPFILE") != NULL) {
        return;
    }
    if (g_str_has_prefix(path, "/proc/") && g_str_has_suffix(path, "/status")) {
        event_note_look(event, "reads /proc/self/status");
    }
    event_note_open(event, path, flags);
}

static void enter_execute(const Event *event, const Meaning *meaning)
{
    enter_target(event, meaning);
    g_autofree char *path = event->succeeded ? path_from(event, meaning, 0) : NULL;
    if (path != NULL) {
        event->thread->program =
            arena_keep(event->ledger->arena, g_path_get_basename(path), g_free);
    }
}

static void enter_change_folder(const Event *event, const Meaning *meaning)
{
    enter_target(event, meaning);
    char *path = event->succeeded ? path_from(event, meaning, 0) : NULL;
    if (path != NULL) {
        *event->thread->folder = arena_keep(event->ledger->arena, path, g_free);
    }
}

/* A rename or a hard link. What was kept can then be read under its new name. */
static void enter_new_name(const Event *event, const Meaning *meaning)
{
    g_autofree char *from = path_from(event, meaning, 0);
    g_autofree char *to = path_from(event, meaning, path_width(meaning));
    note(event, from, ACT_READ);
    note(event, from, meaning->act);
    if (event_has(event, 4, "RENAME_EXCHANGE")) {
        note(event, to, ACT_READ);
    }
    if (!event_failed_with(event, "ENOENT")) {
        note(event, to, ACT_REPLACE);
    }
}

/* The link may be gone before enter_target can follow it. */
static void enter_symlink(const Event *event, const Meaning *meaning)
{
    g_autofree char *target = strace_string(event->call->arguments[0]);
    g_autofree char *path = path_from(event, meaning, 1);
    note(event, path, ACT_MAKE);
    if (event->succeeded && target != NULL && path != NULL) {
        g_autofree char *folder = g_path_get_dirname(path);
        g_autofree char *absolute = absolute_path(event, folder, target);
        if (g_file_test(absolute, G_FILE_TEST_EXISTS)) {
            note(event, absolute, ACT_PROBE);
        }
    }
}

/* Attributes may outlast the reset of the run's own folder, so they count there too. */
static void enter_attribute(const Event *event, const Meaning *meaning)
{
    g_autofree char *path = path_from(event, meaning, 0);
    if (path == NULL || !event->succeeded || event_has(event, 1, "\"security.") ||
        event_has(event, 1, "\"system.") ||
        (meaning->act == ACT_LIST && *event->call->result == '0')) {
        return;
    }
    g_autofree char *all = g_strconcat("the extended attributes of ", path, NULL);
    g_autofree char *one =
        g_strdup_printf("the attribute %s of %s", event->call->arguments[1], path);
    if (meaning->act == ACT_UPDATE) {
        note(event, path, ACT_UPDATE);
        ledger_note_passing(event->ledger, all);
        ledger_note_passing(event->ledger, one);
    } else {
        note(event, meaning->act == ACT_LIST ? all : one, ACT_READ);
    }
}

const Meaning file_meanings[] = {
    {"open", enter_open, ACT_READ, false},
    {"openat,openat2", enter_open, ACT_READ, true},
    {"creat", enter_name, ACT_REPLACE, false},
    {"stat,stat64,access", enter_target, ACT_PROBE, false},
    {"newfstatat,fstatat64,statx,faccessat,faccessat2", enter_target, ACT_PROBE, true},
    {"lstat,lstat64,readlink", enter_name, ACT_PROBE, false},
    {"readlinkat", enter_name, ACT_PROBE, true},
    {"name_to_handle_at", enter_target, ACT_READ, true},
    {"getdents,getdents64", enter_name, ACT_LIST, false},
    {"execve", enter_execute, ACT_READ, false},
    {"execveat", enter_execute, ACT_READ, true},
    {"chdir,fchdir", enter_change_folder, ACT_PROBE, false},
    {"mkdir,mknod", enter_name, ACT_MAKE, false},
    {"mkdirat,mknodat", enter_name, ACT_MAKE, true},
    {"unlink,rmdir", enter_name, ACT_REMOVE, false},
    {"unlinkat", enter_name, ACT_REMOVE, true},
    {"truncate,ftruncate,chmod,fchmod,chown,lchown,fchown,utime,utimes", enter_target, ACT_UPDATE,
     false},
    {"fchmodat,fchmodat2,fchownat,futimesat,utimensat", enter_target, ACT_UPDATE, true},
    {"rename", enter_new_name, ACT_REMOVE, false},
    {"renameat,renameat2", enter_new_name, ACT_REMOVE, true},
    {"link", enter_new_name, ACT_UPDATE, false},
    {"linkat", enter_new_name, ACT_UPDATE, true},
    {"symlink", enter_symlink, ACT_MAKE, false},
    {"symlinkat", enter_symlink, ACT_MAKE, true},
    {"getxattr,lgetxattr,fgetxattr", enter_attribute, ACT_READ, false},
    {"listxattr,llistxattr,flistxattr", enter_attribute, ACT_LIST, false},
    {"setxattr,lsetxattr,fsetxattr", enter_attribute, ACT_UPDATE, false},
    {0},
};
