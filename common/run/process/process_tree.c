#include "run/process/process_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* In /proc/PID/stat, counted from 1. */
enum {
    FIELD_PARENT = 4,
    FIELD_GROUP = 5,
    FIELD_SESSION = 6,
    FIELD_THREADS = 20,
};

bool thread_state_read(pid_t thread, ThreadState *state)
{
    char text[512];
    snprintf(text, sizeof text, "/proc/%d/task/%d/stat", thread, thread);
    const int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    const ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';

    /* "pid (name) state parent group session ...", where the name may hold anything. */
    char *field = strrchr(text, ')');
    if (field == NULL || strlen(field) < 4) {
        return false;
    }
    const bool is_zombie = field[2] == 'Z' || field[2] == 'X';
    state->is_running = field[2] == 'R';
    long long values[FIELD_THREADS + 1];
    field += strlen(") Z");
    for (int i = FIELD_PARENT; i <= FIELD_THREADS; i++) {
        values[i] = strtoll(field, &field, 10);
    }
    /* A first thread that has left before the others is a zombie too. */
    state->has_ended = is_zombie && values[FIELD_THREADS] <= 1;
    state->parent = (pid_t)values[FIELD_PARENT];
    state->group = (pid_t)values[FIELD_GROUP];
    state->threads = (unsigned)values[FIELD_THREADS];
    state->session = (pid_t)values[FIELD_SESSION];
    return true;
}

pid_t process_tree_parent(pid_t process)
{
    ThreadState state;
    return thread_state_read(process, &state) && !state.has_ended ? state.parent : 0;
}

int process_tree_signal(pid_t parent, pid_t session, int signal_number)
{
    DIR *listing = opendir("/proc");
    if (listing == NULL) {
        return 0;
    }
    const pid_t self = getpid();
    int signaled = 0;
    for (const struct dirent *entry = NULL; (entry = readdir(listing)) != NULL;) {
        const pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        ThreadState state;
        if (process <= 0 || process == self || process == session ||
            !thread_state_read(process, &state)) {
            continue;
        }
        /* One that has ended counts only as a child, which the caller is about to reap. */
        const bool child = parent != 0 && state.parent == parent;
        if ((child || state.session == session) && kill(process, signal_number) == 0 &&
            (child || !state.has_ended)) {
            signaled++;
        }
    }
    closedir(listing);
    return signaled;
}
