#include "family.h"

#include "run/process/process_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

void read_file(const char *path, char *text, size_t size)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = fd >= 0 ? read(fd, text, size - 1) : 0;
    text[MAX(length, 0)] = '\0';
    if (fd >= 0) {
        close(fd);
    }
}

static long newest_pid(void)
{
    char text[128];
    read_file("/proc/loadavg", text, sizeof text);
    return strtol(strrchr(text, ' ') ?: text, NULL, 10);
}

/* Listing them all is most of the cost. A process has its pid a moment before it is listed,
 * so each change counts twice. If even the command's start changed nothing, the kernel does not
 * tell. */
static bool may_have_new_processes(Family *family)
{
    const long newest = newest_pid();
    const bool has_changed = newest != family->recent_pids[0];
    family->recent_pids[0] = family->recent_pids[1];
    family->recent_pids[1] = newest;
    return has_changed || newest == family->first_pid;
}

static int by_pid(const void *a, const void *b)
{
    return ((const Process *)a)->pid - ((const Process *)b)->pid;
}

const Process *family_find(const Family *family, pid_t pid)
{
    return family->count == 0 ? NULL
                              : bsearch(&(Process){.pid = pid}, family->all, family->count,
                                        sizeof(Process), by_pid);
}

static pid_t parent_if_descendant(pid_t process)
{
    const pid_t parent = process_tree_parent(process);
    pid_t ancestor = parent;
    while (ancestor != 0 && ancestor != getpid()) {
        ancestor = process_tree_parent(ancestor);
    }
    return ancestor != 0 ? parent : 0;
}

/* Lists all processes anew. Those of the first listing are not the command's. */
static void list(Family *family)
{
    Family now = *family;
    now.all = NULL;
    now.count = 0;
    size_t room = 0;
    DIR *listing = opendir("/proc");
    for (const struct dirent *entry = NULL; listing != NULL && (entry = readdir(listing));) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (now.count == room) {
            room = 2 * room + 64;
            Process *larger = reallocarray(now.all, room, sizeof(Process));
            if (larger == NULL) {
                break;
            }
            now.all = larger;
        }
        const Process *known = family_find(family, pid);
        if (known != NULL) {
            now.all[now.count++] = *known;
        } else if (pid > 0) {
            const pid_t parent = family->count > 0 ? parent_if_descendant(pid) : 0;
            now.all[now.count++] = (Process){.pid = pid, .parent = parent, .is_new = true};
        }
    }
    if (listing != NULL) {
        closedir(listing);
    }
    free(family->all);
    *family = now;
}

Family family_start(void)
{
    Family family = {0};
    list(&family);
    family.first_pid = newest_pid();
    return family;
}

void family_refresh(Family *family)
{
    if (may_have_new_processes(family)) {
        list(family);
    }
}
