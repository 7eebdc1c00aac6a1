#include "run/server/port.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define TCP_LISTENING "0A"

enum {
    FIRST_PORT = 10000,
    END_PORT = 32768,
    MOST_TRIES = 200,
    /* The fields of a line in /proc/net/tcp and udp. */
    FIELD_ADDRESS = 1,
    FIELD_STATE = 3,
    FIELD_INODE = 9,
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

static void add_listeners(GHashTable *sockets, const char *table, const char *address_end)
{
    const bool is_tcp = strstr(table, "tcp") != NULL;
    FILE *stream = fopen(table, "re");
    if (stream == NULL) {
        return;
    }
    char line[512];
    for (bool heading = true; fgets(line, sizeof line, stream) != NULL; heading = false) {
        const char *fields[FIELD_INODE + 1];
        char *rest = NULL;
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
            fields[i] = strtok_r(i == 0 ? line : NULL, " ", &rest) ?: "";
        }
        /* Listeners come first, and a benchmark may have left thousands of connections. */
        if (is_tcp && !heading && !g_str_equal(fields[FIELD_STATE], TCP_LISTENING)) {
            break;
        }
        if (g_str_has_suffix(fields[FIELD_ADDRESS], address_end)) {
            g_hash_table_add(sockets, g_strdup_printf("socket:[%s]", fields[FIELD_INODE]));
        }
    }
    fclose(stream);
}

GHashTable *port_listeners(const Port *port)
{
    static const char *const tables[] = {"/proc/net/tcp", "/proc/net/tcp6", "/proc/net/udp",
                                         "/proc/net/udp6"};
    GHashTable *sockets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *address_end = g_strdup_printf(":%04X", port->number);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        add_listeners(sockets, tables[i], address_end);
    }
    return sockets;
}
