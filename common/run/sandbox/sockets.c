#include "run/sandbox/sockets.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define TCP_LISTENING "0A"

/* The fields of a line in each table. */
enum {
    INET_ADDRESS = 1,
    INET_STATE = 3,
    INET_INODE = 9,
    UNIX_NAME = 7,
    LONGEST_LINE = 512,
};

/* The last field takes the rest of the line. */
static bool read_fields(FILE *table, char *line, const char **fields, size_t count)
{
    if (table == NULL || fgets(line, LONGEST_LINE, table) == NULL) {
        return false;
    }
    char *rest = NULL;
    for (size_t i = 0; i < count; i++) {
        fields[i] = strtok_r(i == 0 ? line : NULL, i + 1 < count ? " \n" : "\n", &rest) ?: "";
    }
    return true;
}

static void add_listeners(GArray *listeners, pid_t process, const char *protocol)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/net/%s", process, protocol);
    FILE *table = fopen(path, "re");
    char line[LONGEST_LINE];
    const char *fields[INET_INODE + 1];
    while (read_fields(table, line, fields, G_N_ELEMENTS(fields))) {
        const char *port = strchr(fields[INET_ADDRESS], ':');
        if (port == NULL) {
            continue; /* the heading */
        }
        /* Listeners come first, and a benchmark may have left thousands of connections. */
        if (*protocol == 't' && !g_str_equal(fields[INET_STATE], TCP_LISTENING)) {
            break;
        }
        const Listener listener = {(uint16_t)g_ascii_strtoull(port + 1, NULL, 16),
                                   g_ascii_strtoull(fields[INET_INODE], NULL, 10)};
        g_array_append_val(listeners, listener);
    }
    g_clear_pointer(&table, fclose);
}

GArray *sockets_listening(Arena *arena, pid_t process)
{
    static const char *const protocols[] = {"tcp", "tcp6", "udp", "udp6"};
    GArray *listeners = arena_vector(arena, sizeof(Listener));
    for (size_t i = 0; i < G_N_ELEMENTS(protocols); i++) {
        add_listeners(listeners, process, protocols[i]);
    }
    return listeners;
}

static GPtrArray *names_starting(Arena *arena, const char *initials)
{
    GPtrArray *names = arena_list(arena);
    GHashTable *seen = arena_table(arena, g_str_hash, g_str_equal);
    FILE *table = fopen("/proc/net/unix", "re");
    char line[LONGEST_LINE];
    const char *fields[UNIX_NAME + 1];
    while (read_fields(table, line, fields, G_N_ELEMENTS(fields))) {
        const char *name = fields[UNIX_NAME];
        if (*name != '\0' && strchr(initials, *name) != NULL &&
            !g_hash_table_contains(seen, name)) {
            g_ptr_array_add(names, arena_text(arena, name));
            g_hash_table_add(seen, names->pdata[names->len - 1]);
        }
    }
    g_clear_pointer(&table, fclose);
    return names;
}

GPtrArray *sockets_with_names(Arena *arena)
{
    return names_starting(arena, "/@");
}

GPtrArray *sockets_with_paths(Arena *arena)
{
    return names_starting(arena, "/");
}
