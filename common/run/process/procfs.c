#include "run/process/procfs.h"

#include "run/process/process_tree.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LONGEST_TEXT = 2048,
    LONGEST_PATH = 96,
};

static char *read_start(const char *path)
{
    char text[LONGEST_TEXT];
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = fd >= 0 ? read(fd, text, sizeof text) : -1;
    return length > 0 ? g_strndup(text, (size_t)length - (text[length - 1] == '\n')) : NULL;
}

char *procfs_text(pid_t pid, pid_t tid, const char *name)
{
    char path[LONGEST_PATH];
    g_snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    return read_start(path);
}

static GArray *list_ids(const char *folder)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries != NULL && (name = g_dir_read_name(entries)) != NULL;) {
        const pid_t id = (pid_t)strtol(name, NULL, 10);
        if (id > 0) {
            g_array_append_val(ids, id);
        }
    }
    return ids;
}

GArray *procfs_threads(pid_t pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
    return list_ids(folder);
}

GArray *procfs_family(void)
{
    GArray *family = g_array_new(FALSE, FALSE, sizeof(Kin));
    g_autoptr(GArray) all = list_ids("/proc");
    for (unsigned i = 0; i < all->len; i++) {
        const pid_t process = g_array_index(all, pid_t, i);
        const Kin kin = {process, process_tree_parent(process)};
        if (kin.parent > 0) {
            g_array_append_val(family, kin);
        }
    }
    return family;
}

GArray *procfs_descendants(pid_t pid)
{
    g_autoptr(GArray) family = procfs_family();
    GArray *found = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_array_append_val(found, pid);
    for (unsigned next = 0; next < found->len; next++) {
        for (unsigned i = 0; i < family->len; i++) {
            Kin *kin = &g_array_index(family, Kin, i);
            if (kin->parent == g_array_index(found, pid_t, next) && kin->process != getpid()) {
                kin->parent = 0;
                g_array_append_val(found, kin->process);
            }
        }
    }
    return g_array_remove_index(found, 0);
}

Fd procfs_open_memory(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool procfs_blocked_call(pid_t pid, pid_t tid, BlockedCall *call)
{
    g_autofree char *text = procfs_text(pid, tid, "syscall");
    if (text == NULL || g_str_has_prefix(text, "running")) {
        return false;
    }
    char *at = text;
    *call = (BlockedCall){.number = strtol(at, &at, 10)};
    for (int i = 0; i < SYSCALL_ARGUMENTS && call->number >= 0; i++) {
        call->arguments[i] = g_ascii_strtoull(at, &at, 16);
    }
    call->stack_pointer = g_ascii_strtoull(at, &at, 16);
    call->program_counter = g_ascii_strtoull(at, &at, 16);
    return call->program_counter != 0;
}
