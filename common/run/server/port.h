/* Ports for a benchmark's server. Nothing here connects, since a server would notice that. */
#pragma once

#include "base/files.h"

#include <stdint.h>

#define PORT_PLACEHOLDER "{port}"

typedef struct {
    uint16_t number; /* 0 while there is none */
    Fd reservation;  /* keeps other runs on this host from picking the same */
} Port;

/* Gives up the port, if it has one, and picks another that is free for TCP and UDP. It always has
 * five digits, and lies below those that outgoing connections usually take. */
bool port_renew(Port *port, GError **error);
void port_clear(Port *port);

/* Copies with the number in place of each {port}. They stay as they are while there is none. */
char *port_fill(const Port *port, const char *text);
GStrv port_fill_each(const Port *port, char *const *texts);

/* The set of sockets that await clients on the port, in the network of the process `neighbor`. Each
 * is named as its link in /proc/PID/fd. */
GHashTable *port_listeners(const Port *port, pid_t neighbor);
