/* Runs one command, and times it. */
#pragma once

#include "run/process/runner_protocol.h"

/* One command, from its start until its whole tree is gone. */
typedef struct {
    const Request *request;
    const char *folder;
    const char *program;
    char **argv;
    char **env;
} Command;

typedef struct {
    int child_fd; /* a signalfd for SIGCHLD */
    int stop_fd;  /* cancels the command once it is readable */
    bool is_confined;
} Setting;

/* Takes the requests that come on RUNNER_SOCKET meanwhile. Its closing cancels the command. */
Reply command_run(const Command *command, const Setting *setting);
