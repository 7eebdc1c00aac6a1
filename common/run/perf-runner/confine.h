/* The sandbox, as far as it needs a process with one thread. sandbox/sandbox.h describes it. */
#pragma once

#include "run/sandbox/protocol.h"

/* Makes the namespaces and mounts that `socket` asks for, and is their first process until that
 * closes. Returns an exit status. */
int confine_hold(int socket);

/* As fork, with the child in the sandbox, if there is one. The child exits if it cannot enter. */
pid_t confine_fork(const Joining *joining);
