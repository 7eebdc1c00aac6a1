/* The calls that reach sockets and the kernel's own stores, that flush, or that show a watch. */
#include "footprint/meaning.h"

#include <stdlib.h>
#include <string.h>

#define PORT_MARK "port=htons("

static unsigned long port_in(const char *address)
{
    const char *mark = strstr(address, PORT_MARK);
    return mark != NULL ? strtoul(mark + strlen(PORT_MARK), NULL, 10) : 0;
}

/* NULL for an address that no other program can be behind. */
static char *socket_name(const Event *event, bool is_own)
{
    const char *address = event->call->arguments[1];
    g_autofree char *text = strace_string(address);
    if (text == NULL) {
        return NULL;
    }
    if (strstr(address, "sun_path=@") != NULL) {
        return g_strconcat("the socket @", text, NULL);
    }
    if (strstr(address, "sun_path=") != NULL) {
        return g_canonicalize_filename(text, *event->thread->folder);
    }
    const bool is_local = is_own || strstr(text, "127.") == text || g_str_has_prefix(text, "::") ||
                          g_str_equal(text, "0.0.0.0");
    return port_in(address) != 0
               ? g_strdup_printf("port %lu of %s", port_in(address), is_local ? "this host" : text)
               : NULL;
}

/* A port goes with its process, and a socket's file stays. */
static void enter_own_socket(const Event *event, const Meaning *meaning)
{
    g_autofree char *name = socket_name(event, true);
    if (name == NULL || !event->succeeded) {
        return;
    }
    if (*name != '/') {
        ledger_forget(event->ledger, name); /* a client may knock until its server is up */
        ledger_note_passing(event->ledger, name);
    } else if (meaning->act == ACT_MAKE) {
        ledger_note(event->ledger, name, ACT_MAKE);
    }
}

static void enter_connect(const Event *event, const Meaning *meaning)
{
    g_autofree char *name = socket_name(event, false);
    if (name != NULL && (event->succeeded || event_failed_with(event, "EINPROGRESS"))) {
        ledger_note(event->ledger, name, meaning->act);
    }
}

/* Watching each datagram for its address would slow a server down too much. */
static void enter_socket(const Event *event, const Meaning *meaning)
{
    if (event->succeeded && event_has(event, 1, "SOCK_DGRAM") && !event_has(event, 0, "NETLINK")) {
        ledger_note(event->ledger, "a datagram socket", meaning->act);
    }
}

static void enter_queue(const Event *event, const Meaning *meaning)
{
    g_autofree char *queue = strace_string(event->call->arguments[0]);
    g_autofree char *name = g_strconcat("the message queue /", queue, NULL);
    if (meaning->act != ACT_REMOVE) {
        event_note_open(event, name, event->call->arguments[1]);
    } else if (event->succeeded) {
        ledger_note(event->ledger, name, ACT_REMOVE);
    }
}

/* "shm 7": the calls of each kind begin alike. */
static char *ipc_key(const Event *event, const char *id)
{
    return g_strdup_printf("%.3s %s", event->call->name, id);
}

static void enter_ipc_get(const Event *event, const Meaning *meaning)
{
    if (!event->succeeded && !event_failed_with(event, "EEXIST")) {
        return;
    }
    const bool is_private = event_has(event, 0, "IPC_PRIVATE");
    char *name = g_strdup_printf("System V %.3s %s", event->call->name,
                                 is_private ? event->call->result : event->call->arguments[0]);
    const size_t flags = *event->call->arguments[2] != '\0' ? 2 : 1;
    if (event->succeeded && (is_private || event_has(event, flags, "IPC_CREAT"))) {
        ledger_note(event->ledger, name,
                    is_private || event_has(event, flags, "IPC_EXCL") ? ACT_MAKE : ACT_ENSURE);
    }
    ledger_note(event->ledger, name, meaning->act);
    g_hash_table_insert(event->ipc_names, ipc_key(event, event->call->result), name);
}

static void enter_ipc_use(const Event *event, const Meaning *meaning)
{
    g_autofree char *key = ipc_key(event, event->call->arguments[0]);
    g_autofree char *unnamed = g_strconcat("System V ", key, NULL);
    const char *name = g_hash_table_lookup(event->ipc_names, key);
    const bool removes = event_has(event, 1, "IPC_RMID") || event_has(event, 2, "IPC_RMID");
    if (event->succeeded && (removes || name == NULL)) {
        ledger_note(event->ledger, name ?: unnamed, removes ? ACT_REMOVE : meaning->act);
    }
}

static void enter_keyring(const Event *event, const Meaning *meaning)
{
    if (event->succeeded) {
        ledger_note(event->ledger, "the kernel's keyrings", meaning->act);
    }
}

/* Calls that lead to files or stores under names that the watch cannot follow. */
static void enter_detour(const Event *event, const Meaning *meaning)
{
    g_autofree char *name = g_strconcat("the system call ", event->call->name, NULL);
    if (event->succeeded) {
        ledger_note(event->ledger, name, meaning->act);
    }
}

static void enter_other_memory(const Event *event, const Meaning *meaning)
{
    g_autofree char *path = g_strdup_printf("/proc/%s/mem", event->call->arguments[0]);
    if (event->succeeded) {
        ledger_note(event->ledger, path, meaning->act);
    }
}

static void enter_flush(const Event *event, const Meaning *meaning G_GNUC_UNUSED)
{
    event->ledger->flushes += event->succeeded && !event_has(event, 2, "MS_ASYNC");
}

static void enter_io_uring(const Event *event, const Meaning *meaning G_GNUC_UNUSED)
{
    event->ledger->used_io_uring |= event->succeeded;
}

static void enter_look(const Event *event, const Meaning *meaning G_GNUC_UNUSED)
{
    if (g_str_equal(event->call->name, "ptrace")) {
        event_note_look(event, "calls ptrace");
    } else if (event_has(event, 0, "PR_GET_SECCOMP") ||
               event_has(event, 0, "PR_GET_NO_NEW_PRIVS")) {
        event_note_look(event, "asks whether its system calls are filtered");
    } else if (event_has(event, 0, "PR_SET_DUMPABLE") && event_has(event, 1, "DISABLE")) {
        event_note_look(event, "hides its memory from a tracer");
    }
}

const Meaning other_meanings[] = {
    {"bind", enter_own_socket, ACT_MAKE, false},
    {"getsockname", enter_own_socket, ACT_PROBE, false},
    {"connect", enter_connect, ACT_READ, false},
    {"socket", enter_socket, ACT_READ, false},
    {"mq_open", enter_queue, ACT_READ, false},
    {"mq_unlink", enter_queue, ACT_REMOVE, false},
    {"shmget,semget,msgget", enter_ipc_get, ACT_READ, false},
    {"shmat,shmctl,semctl,msgctl", enter_ipc_use, ACT_READ, false},
    {"add_key", enter_keyring, ACT_UPDATE, false},
    {"request_key,keyctl", enter_keyring, ACT_READ, false},
    {"mount,open_tree,chroot,pivot_root,setns", enter_detour, ACT_READ, false},
    {"open_by_handle_at,pidfd_getfd,bpf", enter_detour, ACT_READ, false},
    {"process_vm_readv", enter_other_memory, ACT_READ, false},
    {"fsync,fdatasync,sync,syncfs,msync", enter_flush, ACT_MISS, false},
    {"io_uring_setup", enter_io_uring, ACT_MISS, false},
    {"ptrace,prctl", enter_look, ACT_MISS, false},
    {0},
};
