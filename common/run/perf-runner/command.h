/* One command, from its start until its whole tree is gone. */
#pragma once

#include "run/process/runner_protocol.h"

typedef struct {
    const Request *request;
    const char *folder;
    const char *program;
    char **argv;
    char **env;
} Command;

/* Anything on RUNNER_SOCKET, its closing too, cancels the command, and is left there unread.
 * So does `stop_fd`. `child_fd` is a signalfd for SIGCHLD. */
Reply command_run(const Command *command, int child_fd, int stop_fd);
