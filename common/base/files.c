#include "base/files.h"

#include "base/text/text.h"
#include "base/text/units.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCRATCH_PREFIX "scratch-"

enum {
    READ_CHUNK = 64 * 1024,
    LOCK_RETRY_MS = 10,
};

void fd_close(Fd *fd)
{
    if (*fd >= 0) {
        const int cause = errno;
        close(*fd);
        errno = cause;
        *fd = -1;
    }
}

bool fd_is_readable(int fd)
{
    struct pollfd watched = {.fd = fd, .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&watched, 1, 0)) > 0;
}

bool fd_write_all(int fd, const void *data, size_t length)
{
    for (const char *next = data; length > 0;) {
        const ssize_t written = TEMP_FAILURE_RETRY(write(fd, next, length));
        if (written < 0) {
            return false;
        }
        next += written;
        length -= (size_t)written;
    }
    return true;
}

bool fd_send_all(int fd, const void *data, size_t length)
{
    for (const char *next = data; length > 0;) {
        const ssize_t sent = TEMP_FAILURE_RETRY(send(fd, next, length, MSG_NOSIGNAL));
        if (sent < 0) {
            return false;
        }
        next += sent;
        length -= (size_t)sent;
    }
    return true;
}

char *fd_path(int fd)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    return fd >= 0 ? g_file_read_link(link, NULL) : NULL;
}

GBytes *fd_read_all(int fd, size_t limit)
{
    g_autoptr(GString) data = g_string_new(NULL);
    char chunk[READ_CHUNK];
    ssize_t length = 0;
    while ((length = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) > 0) {
        if ((size_t)length > limit - data->len) {
            errno = EFBIG;
            return NULL;
        }
        g_string_append_len(data, chunk, length);
    }
    return length == 0 ? g_string_free_to_bytes(g_steal_pointer(&data)) : NULL;
}

GBytes *files_read(const char *path, size_t limit, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    GBytes *data = fd >= 0 ? fd_read_all(fd, limit) : NULL;
    if (data == NULL && errno == EFBIG) {
        error_set(error, ERROR_INPUT, "%s is larger than the limit of %s", path,
                  units_bytes(limit).text);
    } else if (data == NULL) {
        error_set(error, ERROR_INPUT, "cannot read %s: %s", path, g_strerror(errno));
    }
    return data;
}

char *files_read_text(const char *path, size_t limit, GError **error)
{
    g_autoptr(GBytes) data = files_read(path, limit, error);
    if (data == NULL) {
        return NULL;
    }
    char *text = text_decode(g_bytes_get_data(data, NULL), g_bytes_get_size(data), error);
    if (text == NULL) {
        g_prefix_error(error, "%s: ", path);
    }
    return text;
}

int files_read_setting(const char *path, int absent)
{
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? (int)g_ascii_strtoll(text, NULL, 10)
                                                        : absent;
}

bool files_write(const char *path, const void *data, size_t length, mode_t mode, GError **error)
{
    return g_file_set_contents_full(path, length > 0 ? data : "", (gssize)length,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    (int)mode, error);
}

bool files_write_output(const char *path, const GString *content, GError **error)
{
    if (g_str_equal(path, "-")) {
        return fwrite(content->str, 1, content->len, stdout) == content->len || errno == EPIPE ||
               error_set_errno(error, "cannot write the output");
    }
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0) {
        return error_set(error, ERROR_INPUT, "cannot write %s: %s", path, g_strerror(errno));
    }
    return fd_write_all(fd, content->str, content->len) ||
           error_set_errno(error, "cannot write %s", path);
}

bool files_is_within(const char *path, const char *folder)
{
    const size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 &&
           (length == 0 || path[length] == '\0' || path[length] == '/');
}

bool files_is_within_any(const char *path, char *const *folders)
{
    while (*folders != NULL && !files_is_within(path, *folders)) {
        folders++;
    }
    return *folders != NULL;
}

char *folder_move_apply(Arena *arena, FolderMove move, const char *path)
{
    return move.from != NULL && files_is_within(path, move.from)
               ? arena_printf(arena, "%s%s", move.to, path + strlen(move.from))
               : arena_text(arena, path);
}

bool files_are_same(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return a != NULL && b != NULL && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool files_make_folder(const char *path, mode_t mode, GError **error)
{
    return g_mkdir_with_parents(path, (int)mode) == 0 ||
           error_set_errno(error, "cannot create the folder %s", path);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

GStrv files_list(const char *folder, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    if (listing == NULL) {
        return NULL;
    }
    GPtrArray *names = g_ptr_array_new();
    for (const char *name = NULL; (name = g_dir_read_name(listing)) != NULL;) {
        g_ptr_array_add(names, g_strdup(name));
    }
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

GPtrArray *tree_list(const char *root)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    char *const roots[] = {(char *)root, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_COMFOLLOW, compare_entries);
    if (walk == NULL) {
        return paths;
    }
    for (FTSENT *entry; (entry = fts_read(walk)) != NULL;) {
        if (entry->fts_level > 0 && (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)) {
            g_ptr_array_add(paths, g_strdup(entry->fts_path + strlen(root) + 1));
        }
    }
    fts_close(walk);
    return paths;
}

char *files_spell_from(const char *folder, const char *name)
{
    GString *spelled = g_string_new(NULL);
    g_auto(GStrv) steps = g_strsplit(folder, "/", -1);
    for (char **step = steps; *step != NULL; step++) {
        size_t length = strlen(*step);
        if (spelled->len == 0 && strncmp(name, *step, length) == 0 && name[length] == '/') {
            name += length + 1;
        } else {
            g_string_append(spelled, "../");
        }
    }
    return g_string_free(g_string_append(spelled, name), false);
}

static bool remove_entry(const FTSENT *entry, GError **error)
{
    if (entry->fts_info == FTS_D) {
        chmod(entry->fts_path, S_IRWXU);
        return true;
    }
    return remove(entry->fts_path) == 0 || errno == ENOENT || errno == ENOTDIR ||
           error_set_errno(error, "cannot remove %s", entry->fts_path);
}

bool files_remove(const char *path, GError **error)
{
    FTS *walk = fts_open((char *const[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (walk == NULL) {
        return error_set_errno(error, "cannot remove %s", path);
    }
    bool removed = true;
    for (const FTSENT *entry = NULL; removed && (entry = fts_read(walk)) != NULL;) {
        removed = remove_entry(entry, error);
    }
    fts_close(walk);
    return removed;
}

Fd files_lock(const char *path, int wait_ms, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0) {
        error_set_errno(error, "cannot open %s", path);
        return -1;
    }
    const struct flock lock = {.l_type = F_WRLCK};
    for (int waited_ms = 0; fcntl(fd, wait_ms < 0 ? F_OFD_SETLKW : F_OFD_SETLK, &lock) != 0;
         waited_ms += LOCK_RETRY_MS) {
        if (errno != EAGAIN && errno != EACCES && errno != EINTR) {
            error_set_errno(error, "cannot lock %s", path);
            return -1;
        }
        if (wait_ms >= 0 && waited_ms >= wait_ms) {
            error_set(error, ERROR_UNAVAILABLE, "another process holds %s", path);
            return -1;
        }
        g_usleep(LOCK_RETRY_MS * 1000);
    }
    return g_steal_fd(&fd);
}

bool files_is_locked(const char *path)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK};
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

char *files_sibling_program(const char *name, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (self == NULL) {
        return NULL;
    }
    g_autofree char *folder = g_path_get_dirname(self);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (access(path, X_OK) != 0) {
        error_set_errno(error, "%s must be installed beside %s", name, self);
        return NULL;
    }
    return g_steal_pointer(&path);
}

/* What a Scratch points into. */
typedef struct {
    Fd lock;
    char path[];
} HeldFolder;

static HeldFolder *held_folder_of(const Scratch *scratch)
{
    return (HeldFolder *)(scratch - offsetof(HeldFolder, path));
}

Scratch *scratch_new(const char *parent, GError **error)
{
    g_autofree char *path = g_build_filename(parent, SCRATCH_PREFIX "XXXXXX", NULL);
    if (!files_make_folder(parent, 0700, error)) {
        return NULL;
    }
    if (g_mkdtemp(path) == NULL) {
        error_set_errno(error, "cannot create a folder in %s", parent);
        return NULL;
    }
    HeldFolder *held = g_malloc(sizeof *held + strlen(path) + 1);
    held->lock = open(path, O_RDONLY | O_CLOEXEC);
    flock(held->lock, LOCK_SH);
    return memcpy(held->path, path, strlen(path) + 1);
}

void scratch_free(Scratch *scratch)
{
    HeldFolder *held = held_folder_of(scratch);
    files_remove(scratch, NULL);
    fd_close(&held->lock);
    g_free(held);
}

int scratch_fd(const Scratch *scratch)
{
    return held_folder_of(scratch)->lock;
}

/* An empty one may be about to be locked. */
bool scratch_is_abandoned(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_auto(GStrv) content = g_str_has_prefix(name, SCRATCH_PREFIX) ? files_list(path, NULL) : NULL;
    g_auto(Fd) folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return content != NULL && *content != NULL && flock(folder, LOCK_EX | LOCK_NB) == 0;
}
