#include "cli/profiling/interval_spool.h"

#include "base/log.h"
#include "client/client.h"
#include "local/home.h"
#include "wire/message.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOLDER "intervals"
#define SUFFIX ".interval"

enum {
    /* Also keeps a local controller from leaving and being started again for each interval. */
    RETRY_MS = 20000,
    LAST_TRY_MS = 30000,
    ENVELOPE_BYTES = 1024,
};

Fd interval_spool_claim(pid_t pid, GError **error)
{
    const char *folder = home_path(FOLDER);
    if (!home_prepare(error) || !files_make_folder(folder, 0700, error)) {
        return -1;
    }
    g_autofree char *path = g_strdup_printf("%s/%d.lock", folder, pid);
    g_autoptr(GError) cause = NULL;
    const Fd lock = files_lock(path, 0, &cause);
    if (lock < 0 && error_kind(cause) == ERROR_UNAVAILABLE) {
        error_set(error, ERROR_FAILED,
                  "process %d is being profiled continuously already; end that profiler first",
                  pid);
    } else if (lock < 0) {
        error_pass_on(error, &cause);
    }
    return lock;
}

bool interval_spool_add(const Pb__AddInterval *interval, GError **error)
{
    g_autofree char *path =
        g_strdup_printf("%s/%016" G_GINT64_FORMAT "-%s" SUFFIX, home_path(FOLDER),
                        interval->started_at_us, interval->token);
    return message_save(&interval->base, path, error);
}

/* Their paths, oldest first. */
static GPtrArray *list_waiting(void)
{
    const char *folder = home_path(FOLDER);
    g_auto(GStrv) names = files_list(folder, NULL);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        if (g_str_has_suffix(*name, SUFFIX)) {
            g_ptr_array_add(paths, g_build_filename(folder, *name, NULL));
        }
    }
    return paths;
}

unsigned interval_spool_count(void)
{
    g_autoptr(GPtrArray) paths = list_waiting();
    return paths->len;
}

static bool send_file(Client *client, const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = files_read(path, WIRE_MAX_MESSAGE - ENVELOPE_BYTES, error);
    if (bytes == NULL) {
        return false;
    }
    Pb__AddInterval *interval = message_of_bytes(&pb__add_interval__descriptor, bytes);
    const bool sent =
        interval != NULL
            ? client_ask(client, REQUEST(ADD_INTERVAL, add_interval, interval), error) != NULL
            : error_set(error, ERROR_INPUT, "it is damaged");
    message_free(interval);
    return sent;
}

/* One that can never be stored must not hold up the others. */
static bool send_all(Client *client, GError **error)
{
    g_autoptr(GPtrArray) paths = list_waiting();
    for (unsigned i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        g_autofree char *aside = g_strconcat(path, ".refused", NULL);
        g_autoptr(GError) cause = NULL;
        if (send_file(client, path, &cause)) {
            unlink(path);
        } else if (error_kind(cause) != ERROR_INPUT) {
            return error_pass_on(error, &cause);
        } else if (rename(path, aside) == 0) {
            log_warning("an interval is set aside as %s: %s", aside, cause->message);
        }
    }
    return true;
}

bool interval_spool_flush(GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Client *client = client_open(arena, error);
    return client != NULL && send_all(client, error);
}

typedef struct {
    bool is_served; /* then an outage is to be waited out, not met with a local controller */
    bool is_failing;
} Sender;

static void try_sending(Sender *sender)
{
    if (sender->is_served && interval_spool_count() == 0) {
        return;
    }
    g_autoptr(GError) trouble = NULL;
    g_autoptr(Arena) arena = arena_new();
    Client *client =
        sender->is_served ? client_open_served(arena, &trouble) : client_open(arena, &trouble);
    sender->is_served |= client != NULL && client_is_fleet(client);
    const bool is_failing = client == NULL || !send_all(client, &trouble);
    if (is_failing && !sender->is_failing) {
        log_warning("keeping the intervals on disk until the controller takes them: %s",
                    trouble->message);
    } else if (!is_failing && sender->is_failing) {
        log_info("The controller has taken the intervals that were kept.");
    }
    sender->is_failing = is_failing;
}

/* Takes all wake-ups that have come. False once the line is closed. */
static bool await_news(int line)
{
    poll(&(struct pollfd){line, POLLIN, 0}, 1, RETRY_MS);
    char news = 0;
    ssize_t length = 1;
    while (length > 0) {
        length = recv(line, &news, 1, MSG_DONTWAIT);
    }
    return length < 0;
}

/* Unlike SIG_IGN, a handler is not inherited. */
static void ignore_signal(int number G_GNUC_UNUSED)
{
}

G_NORETURN static void become_sender(int line)
{
    /* Ctrl-C and a service manager's SIGTERM are for the sampler, which has one more to send. A
     * controller that is started from here must not inherit blocked signals. */
    setsid();
    const struct sigaction carry_on = {.sa_handler = ignore_signal, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &carry_on, NULL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    Sender sender = {0};
    do {
        try_sending(&sender);
    } while (await_news(line));
    if (interval_spool_count() > 0) {
        try_sending(&sender);
    }
    _exit(0);
}

bool interval_sender_start(IntervalSender *sender, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return error_set_errno(error, "cannot start sending");
    }
    g_auto(Fd) far_end = ends[1];
    *sender = (IntervalSender){fork(), ends[0]};
    if (sender->pid == 0) {
        /* The claim on the process must end with the sampler. */
        dup3(far_end, STDIN_FILENO, O_CLOEXEC);
        closefrom(STDERR_FILENO + 1);
        become_sender(STDIN_FILENO);
    }
    return sender->pid > 0 || error_set_errno(error, "cannot start sending");
}

void interval_sender_wake(const IntervalSender *sender)
{
    send(sender->line, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void interval_sender_stop(IntervalSender *sender)
{
    shutdown(sender->line, SHUT_WR);
    if (poll(&(struct pollfd){sender->line, POLLIN, 0}, 1, LAST_TRY_MS) == 0) {
        kill(sender->pid, SIGKILL);
    }
    waitpid(sender->pid, NULL, 0);
    fd_close(&sender->line);
}
