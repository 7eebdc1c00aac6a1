#include "run/server/port.h"

#include "run/sandbox/sockets.h"

#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    FIRST_PORT = 10000,
    END_PORT = 32768,
    MOST_TRIES = 200,
};

static Fd reserve(uint16_t number)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "perf-agent-port-%u", number);
    Fd fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        fd_close(&fd);
    }
    return fd;
}

/* Without SO_REUSEADDR, so that it is free even for a server that does not set that. */
static bool is_free(uint16_t number, int type)
{
    const struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons(number)};
    const struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = htons(number)};
    g_auto(Fd) fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);
    if (bind(fd, (const struct sockaddr *)&four, sizeof four) != 0) {
        return false;
    }
    fd_close(&fd);
    fd = socket(AF_INET6, type | SOCK_CLOEXEC, 0);
    return bind(fd, (const struct sockaddr *)&six, sizeof six) == 0 || errno != EADDRINUSE;
}

bool port_renew(Port *port, GError **error)
{
    for (unsigned i = 0; i < MOST_TRIES; i++) {
        port_clear(port);
        port->number = (uint16_t)g_random_int_range(FIRST_PORT, END_PORT);
        port->reservation = reserve(port->number);
        if (port->reservation >= 0 && is_free(port->number, SOCK_STREAM) &&
            is_free(port->number, SOCK_DGRAM)) {
            return true;
        }
    }
    error_set_errno(error, "cannot find a free port for the server");
    port_clear(port);
    return false;
}

void port_clear(Port *port)
{
    if (port->number != 0) {
        fd_close(&port->reservation);
        port->number = 0;
    }
}

char *port_fill(const Port *port, const char *text)
{
    GString *filled = g_string_new(text);
    if (port->number != 0) {
        g_autofree char *number = g_strdup_printf("%u", port->number);
        g_string_replace(filled, PORT_PLACEHOLDER, number, 0);
    }
    return g_string_free(filled, false);
}

GStrv port_fill_each(const Port *port, char *const *texts)
{
    GStrv filled = g_new0(char *, g_strv_length((char **)texts) + 1);
    for (size_t i = 0; texts[i] != NULL; i++) {
        filled[i] = port_fill(port, texts[i]);
    }
    return filled;
}

GHashTable *port_listeners(const Port *port, pid_t neighbor)
{
    g_autoptr(Arena) arena = arena_new();
    const GArray *all = sockets_listening(arena, neighbor);
    GHashTable *sockets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < all->len; i++) {
        const Listener *listener = &g_array_index(all, Listener, i);
        if (listener->port == port->number) {
            g_hash_table_add(sockets, g_strdup_printf("socket:[%" PRIu64 "]", listener->inode));
        }
    }
    return sockets;
}
