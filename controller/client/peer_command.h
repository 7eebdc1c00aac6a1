/* What the commands for agents and for users share. */
#pragma once

#include "base/command/command.h"
#include "client/client.h"

/* The whole of a command that lists them, or that acts on the one that it names and shows it. */
bool peer_command_run(Invocation *invocation, Pb__PeerRequest__Kind kind,
                      Pb__PeerRequest__ActionCase action, GError **error);
