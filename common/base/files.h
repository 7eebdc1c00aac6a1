/* Files and folders. Every error names the path. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <sys/types.h>

/* `g_auto(Fd) fd = open(...)` closes at the end of the scope. */
typedef int Fd;
void fd_close(Fd *fd);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fd, fd_close)

/* Whether a read would not block. False for -1. */
bool fd_is_readable(int fd);

/* Writes all of it, or returns false with errno set. */
bool fd_write_all(int fd, const void *data, size_t length);

/* The same for a socket, whose closed end raises no signal. */
bool fd_send_all(int fd, const void *data, size_t length);

/* The real path that it was opened at; NULL for -1. The caller frees it. */
char *fd_path(int fd);

/* Reads to the end, or returns NULL with errno set (EFBIG past `limit` bytes).
 * A NUL follows the data, so it can be used as a string. */
GBytes *fd_read_all(int fd, size_t limit);

/* As fd_read_all. A missing, unreadable or oversized file is ERROR_INPUT. */
GBytes *files_read(const char *path, size_t limit, GError **error);

/* A file that a user typed or saved, as text_decode gives it. */
char *files_read_text(const char *path, size_t limit, GError **error);

/* A number in /proc/sys, or `absent`. */
int files_read_setting(const char *path, int absent);

/* Replaces the file atomically, and syncs it. */
bool files_write(const char *path, const void *data, size_t length, mode_t mode, GError **error);

/* Writes a result where a user asked for it, as the shell's `>` would, so that links, pipes and
 * devices work. "-" is stdout. A path that cannot be opened is ERROR_INPUT. */
bool files_write_output(const char *path, const GString *content, GError **error);

/* Whether both paths lead to one regular file. Either may be NULL. */
bool files_are_same(const char *a, const char *b);

/* Whether `path` is `folder` or lies below it, by their spelling. All lie within "". */
bool files_is_within(const char *path, const char *folder);

/* The same for any of a list that is ended by NULL. */
bool files_is_within_any(const char *path, char *const *folders);

/* Two names of one folder. All zero: none. */
typedef struct {
    const char *from, *to;
} FolderMove;

/* `path` under the second name, if it lies under the first. */
char *folder_move_apply(Arena *arena, FolderMove move, const char *path);

/* Makes the folder and its parents, if they are missing. */
bool files_make_folder(const char *path, mode_t mode, GError **error);

/* The names in a folder, sorted bytewise. */
GStrv files_list(const char *folder, GError **error);

/* The paths from `root` of its files and links, sorted. Unreadable folders are skipped. */
GPtrArray *tree_list(const char *root);

/* The path from `folder` to `name`, which both start at one top. The caller frees it. */
char *files_spell_from(const char *folder, const char *name);

/* Removes a file or a whole tree, read-only folders too, and follows no link.
 * A missing path is no error. */
bool files_remove(const char *path, GError **error);

/* Takes an exclusive lock that lasts until the returned descriptor closes, and that children do
 * not inherit. If another holds it for `wait_ms` (forever, if negative): -1, ERROR_UNAVAILABLE. */
Fd files_lock(const char *path, int wait_ms, GError **error);

/* Whether any process holds files_lock on `path`. Asking disturbs no one. */
bool files_is_locked(const char *path);

/* The path of another of our programs, which is installed beside the running one. */
char *files_sibling_program(const char *name, GError **error);

/* The path of a new private folder, removed with its contents when freed. */
typedef char Scratch;
Scratch *scratch_new(const char *parent, GError **error);
void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)

/* The folder, opened and locked for as long as the Scratch lasts. */
int scratch_fd(const Scratch *scratch);

/* Whether `path` is that of a Scratch whose process was killed. */
bool scratch_is_abandoned(const char *path);
